//! The viewer in a browser.

mod bookmarks;
mod files;
mod output;
mod startup;

pub use bookmarks::{Bookmark, Bookmarks};
use eframe::egui::Context;
pub use files::InputFile;
pub use output::Output;
pub use send_wrapper::SendWrapper as MainThreadOnly;
pub use startup::start;
use wasm_bindgen::{JsCast, JsValue, UnwrapThrowExt};

pub const IS_WEB: bool = true;

pub fn set_title(_: &Context, title: &str) {
    get_document().set_title(title);
}

fn get_window() -> web_sys::Window {
    web_sys::window().expect_throw("the viewer must run in a page")
}

fn get_document() -> web_sys::Document {
    get_window().document().expect_throw("the page has no document")
}

fn describe_exception(exception: JsValue) -> String {
    exception.unchecked_into::<js_sys::Object>().to_string().into()
}

/// Converts an exception from writing `target`.
fn to_write_error(target: &str) -> impl FnOnce(JsValue) -> infinity_engine::Error {
    move |exception| infinity_engine::Error::Write {
        path: target.into(),
        cause: std::io::Error::other(describe_exception(exception)),
    }
}
