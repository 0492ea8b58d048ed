//! A live view in an egui panel: `cargo run --release --example egui`.

use std::sync::Arc;

use eframe::egui::{self, mutex::Mutex};
use eframe::egui_wgpu::{Callback, CallbackResources, CallbackTrait, ScreenDescriptor};
use infinity_engine::{Engine, LiveView, Palette, Scene, Screen, Size, wgpu};

/// One frame of the view, in egui's own encoder and pass.
struct ViewCallback {
    view: Arc<Mutex<LiveView>>,
    scene: Scene,
    size: Size,
    context: egui::Context,
}

impl CallbackTrait for ViewCallback {
    fn prepare(
        &self,
        _: &wgpu::Device,
        _: &wgpu::Queue,
        _: &ScreenDescriptor,
        encoder: &mut wgpu::CommandEncoder,
        _: &mut CallbackResources,
    ) -> Vec<wgpu::CommandBuffer> {
        let mut view = self.view.lock();
        let was_busy = view.needs_frame();
        if let Err(error) = view.prepare(encoder, &self.scene, self.size) {
            eprintln!("{error}");
        }
        // One more frame after the last shows the final status.
        if was_busy || view.needs_frame() {
            self.context.request_repaint();
        }
        Vec::new()
    }

    fn paint(&self, _: egui::PaintCallbackInfo, pass: &mut wgpu::RenderPass<'static>, _: &CallbackResources) {
        self.view.lock().draw(pass);
    }
}

struct Explorer {
    view: Arc<Mutex<LiveView>>,
    scene: Scene,
}

impl Explorer {
    fn show_controls(&mut self, ui: &mut egui::Ui) -> infinity_engine::Result<()> {
        let status = self.view.lock().status().clone();
        ui.add(egui::ProgressBar::new(status.fraction).text(format!("{:?}", status.phase)));
        ui.label(format!("{} iterations", status.diagnostics.iterations));
        ui.add(egui::Slider::new(&mut self.scene.appearance.relief, 0.0..=1.0).text("relief"));
        let appearance = &mut self.scene.appearance;
        egui::ComboBox::from_label("palette").selected_text(appearance.palette.name().unwrap_or("")).show_ui(
            ui,
            |ui| {
                for palette in Palette::names().flat_map(Palette::named) {
                    let name = palette.name().unwrap_or("");
                    ui.selectable_value(&mut appearance.palette, palette, name);
                }
            },
        );
        ui.separator();
        for name in Scene::place_names() {
            if ui.button(name).clicked() {
                self.scene.viewport = Scene::place(name)?.viewport;
                self.scene.julia = Scene::place(name)?.julia;
            }
        }
        Ok(())
    }

    fn show_view(&mut self, ui: &mut egui::Ui) -> infinity_engine::Result<()> {
        let (rect, response) = ui.allocate_exact_size(ui.available_size(), egui::Sense::drag());
        let scale = ui.pixels_per_point();
        let pixels = (rect.max * scale).round() - (rect.min * scale).round();
        let screen = Screen { size: Size::new(pixels.x as u32, pixels.y as u32)?, pixels_per_point: scale.into() };
        // A pan by whole pixels keeps every sample that stays in view. A move past a limit changes nothing.
        let drag = (response.drag_delta() * scale).round();
        let _ = self.scene.viewport.pan(screen.by_pixels(drag.x.into(), drag.y.into()));
        let zoom = ui.input(|input| input.zoom_delta() * (input.smooth_scroll_delta.y / 200.0).exp());
        if let Some(cursor) = response.hover_pos().map(|cursor| cursor - rect.min).filter(|_| zoom != 1.0) {
            let _ = self.scene.viewport.zoom_about(screen.at_point(cursor.x.into(), cursor.y.into()), zoom.into());
        }
        let callback = ViewCallback {
            view: self.view.clone(),
            scene: self.scene.clone(),
            size: screen.size,
            context: ui.ctx().clone(),
        };
        ui.painter().add(Callback::new_paint_callback(rect, callback));
        Ok(())
    }
}

impl eframe::App for Explorer {
    fn ui(&mut self, ui: &mut egui::Ui, _: &mut eframe::Frame) {
        let controls = egui::Panel::left("controls").show(ui, |ui| self.show_controls(ui)).inner;
        if let Err(error) = controls.and(egui::CentralPanel::default().show(ui, |ui| self.show_view(ui)).inner) {
            eprintln!("{error}");
        }
    }
}

fn main() -> eframe::Result {
    let create = |creation: &eframe::CreationContext| {
        let state = creation.wgpu_render_state.as_ref().ok_or("eframe is not on wgpu")?;
        let view = LiveView::new(&Engine::new(&state.device, &state.queue), state.target_format)?;
        Ok(Box::new(Explorer { view: Arc::new(Mutex::new(view)), scene: Scene::default() }) as Box<dyn eframe::App>)
    };
    eframe::run_native("infinity-engine in egui", Default::default(), Box::new(create))
}
