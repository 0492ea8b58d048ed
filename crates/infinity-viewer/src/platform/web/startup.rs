//! Starts the viewer on the canvas of `web/index.html`.

use std::process::ExitCode;

use wasm_bindgen::{JsCast, JsValue, UnwrapThrowExt};

use super::{Bookmarks, describe_exception, get_document};
use crate::app::Viewer;
use crate::fractal_view::create_wgpu_options;
use crate::notices::Notices;
use crate::opening::load_last_view;

fn get_element(id: &str) -> web_sys::Element {
    get_document().get_element_by_id(id).expect_throw(&format!("the page has no element with id `{id}`"))
}

async fn run() -> Result<(), JsValue> {
    let mut notices = Notices::default();
    let scene = load_last_view(&Bookmarks, &mut notices);
    let create = move |creation: &eframe::CreationContext| {
        Ok(Box::new(Viewer::new(creation, scene, Bookmarks, notices)?) as Box<dyn eframe::App>)
    };
    let options = eframe::WebOptions { wgpu_options: create_wgpu_options(), ..Default::default() };
    eframe::WebRunner::new().start(get_element("canvas").dyn_into()?, options, Box::new(create)).await
}

pub fn start() -> ExitCode {
    drop(eframe::WebLogger::init(log::LevelFilter::Info));
    wasm_bindgen_futures::spawn_local(async {
        match run().await {
            Ok(()) => get_element("message").remove(),
            Err(exception) => get_element("message").set_text_content(Some(&format!(
                "The viewer could not start on WebGPU: {}",
                describe_exception(exception)
            ))),
        }
    });
    ExitCode::SUCCESS
}
