//! An export, which renders on a device of its own, and which the browser downloads.

use eframe::egui::Ui;
use infinity_engine::export::encode_png;
use infinity_engine::{Backend, Depth, Executor, Options, Renderer, Scene, Size, Task};
use wasm_bindgen::{JsCast, JsValue};

use super::{get_document, to_write_error};
use crate::notices::Notices;
use crate::theme;

const FILE_NAME: &str = "infinity.png";

#[derive(Default)]
pub struct Output {}

impl Output {
    /// The browser numbers a download whose name is taken.
    pub fn suggest_name(&mut self) {}

    pub fn exists(&self) -> bool {
        false
    }

    /// The task returns the name of the file.
    pub fn start(&self, scene: Scene, size: Size) -> Task<String> {
        Executor::default().spawn(move |progress| async move {
            let mut renderer = Renderer::new_async(Options::default().with_backend(Backend::Gpu)).await?;
            renderer.set_progress(progress);
            let mut plan = renderer.plan_async(&scene, size).await?;
            let image = renderer.render_tile_async(&mut plan, size.into(), Depth::Eight).await?;
            download(&encode_png(image, plan.scene())?).map_err(to_write_error(FILE_NAME))?;
            Ok(FILE_NAME.into())
        })
    }

    /// Returns `false`, since it has no text field to lose the focus.
    pub fn show(&mut self, ui: &mut Ui, _: &mut Notices) -> bool {
        ui.label(theme::create_secondary_text("A .png download. It holds this location: open it here to continue."));
        false
    }
}

fn download(bytes: &[u8]) -> Result<(), JsValue> {
    let blob = web_sys::Blob::new_with_u8_array_sequence(&js_sys::Array::of1(&js_sys::Uint8Array::from(bytes)))?;
    let link: web_sys::HtmlAnchorElement = get_document().create_element("a")?.dyn_into()?;
    link.set_href(&web_sys::Url::create_object_url_with_blob(&blob)?);
    link.set_download(FILE_NAME);
    link.click();
    web_sys::Url::revoke_object_url(&link.href())
}
