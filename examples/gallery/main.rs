//! The fractal as surfaces in a room: `cargo run --release --example gallery`.
//!
//! Scroll or hold the up and down arrows to walk to the print, until 5 cm of it fills the view, and
//! closer. The left and right arrows orbit it.

#[path = "../common/mod.rs"]
mod common;
mod room;

use common::{App, Host, Result};
use infinity_engine::{Engine, Target, wgpu};
use room::{DEPTH, Room};
use winit::event::{MouseScrollDelta, WindowEvent};
use winit::keyboard::{Key, NamedKey};

struct Gallery {
    room: Room,
    depth: Option<wgpu::Texture>,
    distance: f64,
    degrees: f64,
}

impl App for Gallery {
    fn new(host: &Host) -> Result<Self> {
        let target = Target { format: host.config.format, samples: 1, depth: Some(DEPTH) };
        let room = Room::new(&host.device, &host.queue, &Engine::new(&host.device, &host.queue), target)?;
        Ok(Self { room, depth: None, distance: 9.0, degrees: 20.0 })
    }

    fn handle_input(&mut self, host: &Host, event: &WindowEvent) -> Result {
        let (forward, right) = match event {
            WindowEvent::MouseWheel { delta: MouseScrollDelta::LineDelta(_, lines), .. } => (f64::from(*lines), 0.0),
            WindowEvent::MouseWheel { delta: MouseScrollDelta::PixelDelta(pixels), .. } => (pixels.y / 50.0, 0.0),
            WindowEvent::KeyboardInput { event, .. } if event.state.is_pressed() => match event.logical_key {
                Key::Named(NamedKey::ArrowUp) => (0.3, 0.0),
                Key::Named(NamedKey::ArrowDown) => (-0.3, 0.0),
                Key::Named(NamedKey::ArrowLeft) => (0.0, -1.0),
                Key::Named(NamedKey::ArrowRight) => (0.0, 1.0),
                _ => return Ok(()),
            },
            _ => return Ok(()),
        };
        self.distance = (self.distance * 0.9_f64.powf(forward)).clamp(1e-9, 10.0);
        // Keep the camera between the side walls.
        let max_degrees = (4.5 / self.distance).min(0.99).asin().to_degrees();
        self.degrees = (self.degrees + right).clamp(-max_degrees, max_degrees);
        host.window.set_title(&format!("{:.3e} m from the print", self.distance));
        host.window.request_redraw();
        Ok(())
    }

    fn record_frame(&mut self, host: &Host, encoder: &mut wgpu::CommandEncoder, view: &wgpu::TextureView) -> Result {
        self.room.prepare(encoder, host.size()?, self.distance, self.degrees)?;
        let size = view.texture().size();
        self.depth.take_if(|depth| depth.size() != size);
        let depth = self.depth.get_or_insert_with(|| {
            host.device.create_texture(&wgpu::TextureDescriptor {
                label: Some("depth"),
                size,
                mip_level_count: 1,
                sample_count: 1,
                dimension: wgpu::TextureDimension::D2,
                format: DEPTH,
                usage: wgpu::TextureUsages::RENDER_ATTACHMENT,
                view_formats: &[],
            })
        });
        let color =
            wgpu::RenderPassColorAttachment { view, depth_slice: None, resolve_target: None, ops: Default::default() };
        self.room.draw(&mut encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(color)],
            depth_stencil_attachment: Some(wgpu::RenderPassDepthStencilAttachment {
                view: &depth.create_view(&Default::default()),
                depth_ops: Some(wgpu::Operations { load: wgpu::LoadOp::Clear(0.0), store: wgpu::StoreOp::Discard }),
                stencil_ops: None,
            }),
            ..Default::default()
        }));
        if self.room.needs_frame() {
            host.window.request_redraw();
        }
        Ok(())
    }
}

fn main() -> Result {
    common::run::<Gallery>()
}
