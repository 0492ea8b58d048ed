//! The viewer in a window.

mod files;
mod movie;
mod output;
mod shader_file;
mod startup;

use eframe::egui::{Context, ViewportCommand};
pub use files::InputFile;
pub use infinity_engine::{Bookmark, Bookmarks};
pub use movie::MoviePanel;
pub use output::Output;
pub use startup::start;

/// Everything that egui holds must be `Send` and `Sync`, which natively it is.
pub type MainThreadOnly<T> = Box<T>;

pub const IS_WEB: bool = false;

pub fn set_title(context: &Context, title: &str) {
    context.send_viewport_cmd(ViewportCommand::Title(title.into()));
}
