//! A live view on a canvas, which `index.html` drives. `crates/infinity-viewer/web/build` builds it.
#![cfg(target_family = "wasm")]

use infinity_engine::{Engine, LiveView, Scene, Screen, Size, wgpu};
use wasm_bindgen::prelude::*;

/// A scene on a canvas.
#[wasm_bindgen]
pub struct Fractal {
    device: wgpu::Device,
    queue: wgpu::Queue,
    surface: wgpu::Surface<'static>,
    view: LiveView,
    scene: Scene,
    size: Size,
}

#[wasm_bindgen]
impl Fractal {
    /// Shows a built-in place, at the canvas's size.
    pub async fn create(canvas: web_sys::HtmlCanvasElement, place: &str) -> Result<Fractal, JsError> {
        let size = Size::new(canvas.width(), canvas.height())?;
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle());
        let adapter = instance.request_adapter(&Default::default()).await?;
        let (device, queue) = adapter.request_device(&Default::default()).await?;
        let surface = instance.create_surface(wgpu::SurfaceTarget::Canvas(canvas))?;
        let config = surface.get_default_config(&adapter, size.width(), size.height());
        let config = config.ok_or_else(|| JsError::new("the adapter cannot draw to a canvas"))?;
        surface.configure(&device, &config);
        let view = LiveView::new(&Engine::new(&device, &queue), config.format)?;
        Ok(Self { device, queue, surface, view, scene: Scene::place(place)?, size })
    }

    /// Zooms by `factor` about a pixel.
    pub fn zoom(&mut self, x: f64, y: f64, factor: f64) -> Result<(), JsError> {
        Ok(self.scene.viewport.zoom_about(Screen::from(self.size).at_pixel(x, y), factor)?)
    }

    /// Draws one frame. Returns whether the picture will still change.
    pub fn draw(&mut self) -> Result<bool, JsError> {
        let wgpu::CurrentSurfaceTexture::Success(frame) = self.surface.get_current_texture() else { return Ok(true) };
        let mut encoder = self.device.create_command_encoder(&Default::default());
        self.view.prepare(&mut encoder, &self.scene, self.size)?;
        let view = &frame.texture.create_view(&Default::default());
        let color =
            wgpu::RenderPassColorAttachment { view, depth_slice: None, resolve_target: None, ops: Default::default() };
        let pass = wgpu::RenderPassDescriptor { color_attachments: &[Some(color)], ..Default::default() };
        self.view.draw(&mut encoder.begin_render_pass(&pass));
        self.queue.submit([encoder.finish()]);
        Ok(self.view.needs_frame())
    }
}
