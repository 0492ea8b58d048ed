//! A live view in a bare window. Drag to pan and scroll to zoom: `cargo run --release --example winit [PLACE]`.

mod common;

use common::{App, Host, Result};
use infinity_engine::{Engine, LiveView, Scene, Screen, wgpu};
use winit::dpi::PhysicalPosition;
use winit::event::{MouseScrollDelta, WindowEvent};

struct Explorer {
    view: LiveView,
    scene: Scene,
    cursor: PhysicalPosition<f64>,
    is_dragging: bool,
}

impl App for Explorer {
    fn new(host: &Host) -> Result<Self> {
        let view = LiveView::new(&Engine::new(&host.device, &host.queue), host.config.format)?;
        let scene = std::env::args().nth(1).map_or(Ok(Scene::default()), |name| Scene::place(&name))?;
        Ok(Self { view, scene, cursor: PhysicalPosition::default(), is_dragging: false })
    }

    fn handle_input(&mut self, host: &Host, event: &WindowEvent) -> Result {
        let screen = Screen::from(host.size()?);
        let viewport = &mut self.scene.viewport;
        let PhysicalPosition { x, y } = self.cursor;
        // A move past a limit is rejected, and changes nothing.
        let _ = match *event {
            WindowEvent::MouseInput { state, .. } => {
                self.is_dragging = state.is_pressed();
                return Ok(());
            }
            WindowEvent::CursorMoved { position, .. } => {
                // A pan by whole pixels keeps every sample that stays in view.
                self.cursor = PhysicalPosition::new(position.x.round(), position.y.round());
                if !self.is_dragging {
                    return Ok(());
                }
                viewport.pan(screen.by_pixels(self.cursor.x - x, self.cursor.y - y))
            }
            WindowEvent::MouseWheel { delta, .. } => {
                let lines = match delta {
                    MouseScrollDelta::LineDelta(_, lines) => lines.into(),
                    MouseScrollDelta::PixelDelta(pixels) => pixels.y / 50.0,
                };
                viewport.zoom_about(screen.at_pixel(x, y), 1.25_f64.powf(lines))
            }
            _ => return Ok(()),
        };
        host.window.request_redraw();
        Ok(())
    }

    fn record_frame(&mut self, host: &Host, encoder: &mut wgpu::CommandEncoder, view: &wgpu::TextureView) -> Result {
        self.view.prepare(encoder, &self.scene, host.size()?)?;
        let color =
            wgpu::RenderPassColorAttachment { view, depth_slice: None, resolve_target: None, ops: Default::default() };
        let pass = wgpu::RenderPassDescriptor { color_attachments: &[Some(color)], ..Default::default() };
        self.view.draw(&mut encoder.begin_render_pass(&pass));
        if self.view.needs_frame() {
            host.window.request_redraw();
        }
        Ok(())
    }
}

fn main() -> Result {
    common::run::<Explorer>()
}
