//! A live view, drawn in egui's own encoder and pass.

use std::sync::Arc;
use std::time::Duration;

use eframe::egui::{Context, PaintCallbackInfo, Rect, Ui, mutex::Mutex};
use eframe::egui_wgpu::{
    Callback, CallbackResources, CallbackTrait, RenderState, ScreenDescriptor, WgpuConfiguration, WgpuSetupCreateNew,
};
use infinity_engine::{Engine, Error, LiveStatus, LiveView, Phase, Result, Scene, Screen, Size, wgpu};

use crate::platform::{IS_WEB, MainThreadOnly};

#[derive(Clone)]
pub struct FractalView(MainThreadOnly<Arc<Mutex<Shared>>>);

struct Shared {
    view: LiveView,
    /// The scene last passed to `prepare`, which the status describes.
    prepared: Option<Scene>,
    error: Option<Error>,
}

/// Requests the adapter's own limits, and timestamps where it has them.
pub fn create_wgpu_options() -> WgpuConfiguration {
    let device_descriptor = Arc::new(|adapter: &wgpu::Adapter| wgpu::DeviceDescriptor {
        required_features: adapter.features() & wgpu::Features::TIMESTAMP_QUERY,
        required_limits: adapter.limits(),
        ..Default::default()
    });
    let wgpu_setup = WgpuSetupCreateNew { device_descriptor, ..WgpuSetupCreateNew::without_display_handle() }.into();
    WgpuConfiguration { wgpu_setup, ..Default::default() }
}

/// The pixels that `rect` covers.
pub fn get_screen_for_rect(context: &Context, rect: Rect) -> Result<Screen> {
    let scale = context.pixels_per_point();
    let pixels = (rect.max * scale).round() - (rect.min * scale).round();
    Ok(Screen { size: Size::new(pixels.x as u32, pixels.y as u32)?, pixels_per_point: scale.into() })
}

impl FractalView {
    /// A view that uses this `fraction` of the frame time budget.
    pub fn new(engine: &Engine, state: &RenderState, fraction: f32) -> Result<Self> {
        let mut view = LiveView::new(engine, state.target_format)?;
        // On a software adapter, drawing alone exceeds the hardware budget.
        let is_software = state.adapter.get_info().device_type == wgpu::DeviceType::Cpu;
        view.set_budget(Duration::from_millis(if is_software { 80 } else { 10 }).mul_f32(fraction));
        view.set_antialiasing(if is_software { 4 } else { 16 });
        Ok(Self(MainThreadOnly::new(Arc::new(Mutex::new(Shared { view, prepared: None, error: None })))))
    }

    pub fn show(&self, ui: &Ui, rect: Rect, scene: Scene) {
        if let Ok(Screen { size, .. }) = get_screen_for_rect(ui.ctx(), rect) {
            let paint = PaintCallback { fractal_view: self.clone(), scene, size, context: ui.ctx().clone() };
            ui.painter().add(Callback::new_paint_callback(rect, paint));
        }
    }

    pub fn status(&self) -> LiveStatus {
        self.0.lock().view.status().clone()
    }

    pub fn take_error(&self) -> Option<Error> {
        self.0.lock().error.take()
    }

    /// Whether every pixel of `scene` has been iterated.
    pub fn has_rendered(&self, scene: &Scene) -> bool {
        let shared = self.0.lock();
        shared.prepared.as_ref() == Some(scene) && matches!(shared.view.status().phase, Phase::Smoothing | Phase::Done)
    }

    /// `scene` with its color range and iteration limit pinned as they are shown.
    pub fn pin_scene(&self, scene: &Scene) -> Scene {
        let mut pinned = scene.clone();
        let rendered = self.has_rendered(scene);
        let is_same_view =
            |displayed: &Scene| (&displayed.viewport, &displayed.julia) == (&scene.viewport, &scene.julia);
        if let Some(displayed) = self.0.lock().view.snapshot().filter(is_same_view) {
            pinned.appearance.range = scene.appearance.range.or(displayed.appearance.range);
            // Until then the limit may be that of a shallower view.
            pinned.iterations = if rendered { displayed.iterations } else { scene.iterations };
        }
        pinned
    }
}

struct PaintCallback {
    fractal_view: FractalView,
    scene: Scene,
    size: Size,
    context: Context,
}

impl CallbackTrait for PaintCallback {
    fn prepare(
        &self,
        _: &wgpu::Device,
        _: &wgpu::Queue,
        _: &ScreenDescriptor,
        encoder: &mut wgpu::CommandEncoder,
        _: &mut CallbackResources,
    ) -> Vec<wgpu::CommandBuffer> {
        let shared = &mut *self.fractal_view.0.lock();
        let was_busy = shared.view.needs_frame();
        shared.error = shared.view.prepare(encoder, &self.scene, self.size).err();
        let is_new = shared.prepared.replace(self.scene.clone()).as_ref() != Some(&self.scene);
        if shared.view.status().phase == Phase::Planning && !IS_WEB {
            // Repaint less often, to leave CPU time for the reference orbit. In a browser, frames compute it.
            self.context.request_repaint_after(Duration::from_millis(40));
        } else if was_busy || is_new || shared.view.needs_frame() {
            self.context.request_repaint();
        }
        Vec::new()
    }

    fn paint(&self, _: PaintCallbackInfo, pass: &mut wgpu::RenderPass<'static>, _: &CallbackResources) {
        self.fractal_view.0.lock().view.draw(pass);
    }
}
