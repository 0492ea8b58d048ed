//! Live views under a headless host. They are here rather than in `tests/` to read their fields.

mod flat;
mod recovery;
mod surfaces;

use std::time::{Duration, Instant};

use wgpu::{TextureFormat, TextureUsages};

use super::*;
use crate::accuracy;
use crate::geometry::Size;
use crate::gpu::kernel::Target;
use crate::gpu::readback::READBACK_USAGE;
use crate::plan::Precision;
use crate::samples::field::Field;
use crate::samples::texel::Texel;
use crate::scene::Scene;

struct TestRng(fastrand::Rng);

impl TestRng {
    fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    fn sample_uniform(&mut self, min: f64, max: f64) -> f64 {
        min + (max - min) * self.0.f64()
    }

    fn sample_below(&mut self, count: u32) -> u32 {
        self.0.u32(..count)
    }
}

fn create_size(width: u32, height: u32) -> Size {
    Size::new(width, height).unwrap()
}

fn load_scene(name: &str) -> Scene {
    Scene::place(name).unwrap()
}

fn assert_accurate(field: &Field, scene: &Scene, sample_count: u32) {
    let expected_samples = accuracy::compute_expected_samples(scene, field.size(), sample_count).unwrap();
    let report = accuracy::check(&expected_samples, |x, y| field.smooth(x, y), Precision::Auto);
    assert!(report.passed() && report.resolved_count > 0, "{report} at {}\n{scene}", field.size());
}

/// The maximum absolute difference between corresponding channels of `a` and `b`.
fn get_max_difference(a: &[u8], b: &[u8]) -> u8 {
    assert_eq!(a.len(), b.len());
    a.iter().zip(b).map(|(a, b)| a.abs_diff(*b)).max().unwrap()
}

const FORMAT: TextureFormat = TextureFormat::Rgba8Unorm;

struct Host {
    device: wgpu::Device,
    queue: wgpu::Queue,
    engine: Engine,
}

impl Host {
    fn new() -> Self {
        Self::with_features_and_limits(wgpu::Features::empty(), wgpu::Limits::default())
    }

    fn with_features_and_limits(required_features: wgpu::Features, required_limits: wgpu::Limits) -> Self {
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle());
        let adapter = pollster::block_on(instance.request_adapter(&Default::default())).unwrap();
        let descriptor = wgpu::DeviceDescriptor { required_features, required_limits, ..Default::default() };
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor)).unwrap();
        Self { engine: Engine::new(&device, &queue), device, queue }
    }

    /// A view that stops at one sample per pixel, so that its field is that of the pixels' centers.
    fn create_view(&self) -> LiveView {
        let mut view = LiveView::new(&self.engine, FORMAT).unwrap();
        view.set_antialiasing(1);
        view.set_budget(Duration::from_millis(50));
        view
    }

    fn submit<T>(&self, record: impl FnOnce(&mut wgpu::CommandEncoder) -> T) -> T {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let value = record(&mut encoder);
        self.queue.submit([encoder.finish()]);
        self.device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
        value
    }

    fn render_frame(&self, view: &mut LiveView, scene: &Scene, size: Size) {
        self.submit(|encoder| view.prepare(encoder, scene, size)).unwrap();
    }

    fn render_until_done(&self, view: &mut LiveView, scene: &Scene, size: Size) {
        wait_until(|| {
            self.render_frame(view, scene, size);
            !view.needs_frame()
        });
    }

    fn read_buffer(&self, byte_size: u64, copy: impl FnOnce(&mut wgpu::CommandEncoder, &wgpu::Buffer)) -> Vec<u8> {
        let buffer = self.engine.gpu.create_buffer("readback", byte_size, READBACK_USAGE);
        self.submit(|encoder| copy(encoder, &buffer));
        buffer.map_async(wgpu::MapMode::Read, .., Result::unwrap);
        self.device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
        buffer.get_mapped_range(..).unwrap().to_vec()
    }

    fn read_field(&self, session: &session::Session) -> Field {
        assert_eq!(session.tracker.status.diagnostics.gpu_failure, None);
        let allocation = session.renderers[0].gpu_frames.as_ref().unwrap().allocation.as_ref().unwrap();
        let size = allocation.progressive.grid;
        let layout = allocation.buffers.layout;
        let byte_size = size.area() * layout.byte_size() as u64;
        let texels = &allocation.buffers.full.texels;
        let bytes = self
            .read_buffer(byte_size, |encoder, buffer| encoder.copy_buffer_to_buffer(texels, 0, buffer, 0, byte_size));
        Field { size, layout, texels: bytemuck::pod_collect_to_vec(&bytes) }
    }

    fn read_view_field(&self, view: &LiveView) -> Field {
        self.read_field(&view.session)
    }

    fn read_texture(&self, texture: &wgpu::Texture) -> Vec<u8> {
        let row_bytes = texture.width() * texture.format().block_copy_size(None).unwrap();
        let row_stride = row_bytes.next_multiple_of(256);
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(row_stride), ..Default::default() };
        let bytes = self.read_buffer((row_stride * texture.height()).into(), |encoder, buffer| {
            let target = wgpu::TexelCopyBufferInfo { buffer, layout };
            encoder.copy_texture_to_buffer(texture.as_image_copy(), target, texture.size());
        });
        bytes.chunks(row_stride as usize).flat_map(|row| &row[..row_bytes as usize]).copied().collect()
    }

    fn read_pixels(&self, view: &mut LiveView) -> Vec<u8> {
        self.read_texture(self.submit(|encoder| view.draw_to_texture(encoder)).unwrap().texture())
    }

    /// The pixels that `draw` renders to the attachments of `target`. The depth attachment is cleared to `depth`.
    fn draw_and_read(
        &self,
        target: Target,
        size: Size,
        depth: f32,
        draw: impl FnOnce(&mut wgpu::RenderPass),
    ) -> Vec<u8> {
        let create_texture = |format, sample_count, usage| {
            let texture = self.device.create_texture(&wgpu::TextureDescriptor {
                label: None,
                size: wgpu::Extent3d { width: size.width(), height: size.height(), depth_or_array_layers: 1 },
                mip_level_count: 1,
                sample_count,
                dimension: wgpu::TextureDimension::D2,
                format,
                usage: TextureUsages::RENDER_ATTACHMENT | usage,
                view_formats: &[],
            });
            texture.create_view(&Default::default())
        };
        let resolved = create_texture(target.format, 1, TextureUsages::COPY_SRC);
        let multisampled =
            (target.samples > 1).then(|| create_texture(target.format, target.samples, TextureUsages::empty()));
        let depth_view = target.depth.map(|format| create_texture(format, target.samples, TextureUsages::empty()));
        let mut color = present::get_cleared_attachment(multisampled.as_ref().unwrap_or(&resolved)).unwrap();
        color.resolve_target = multisampled.as_ref().map(|_| &resolved);
        let depth_ops = Some(wgpu::Operations { load: wgpu::LoadOp::Clear(depth), store: wgpu::StoreOp::Store });
        let pass = wgpu::RenderPassDescriptor {
            color_attachments: &[Some(color)],
            depth_stencil_attachment: depth_view.as_ref().map(|view| wgpu::RenderPassDepthStencilAttachment {
                view,
                depth_ops,
                stencil_ops: None,
            }),
            ..Default::default()
        };
        self.submit(|encoder| draw(&mut encoder.begin_render_pass(&pass)));
        self.read_texture(resolved.texture())
    }
}

/// Calls `poll` until it returns `true`.
fn wait_until(mut poll: impl FnMut() -> bool) {
    const TIMEOUT: Duration = Duration::from_secs(300);
    let start_time = Instant::now();
    while !poll() {
        assert!(start_time.elapsed() < TIMEOUT, "timeout after {TIMEOUT:?}");
        std::thread::sleep(Duration::from_micros(500));
    }
}

#[test]
fn views_are_send_and_sync() {
    fn assert_send_sync<T: Send + Sync>() {}
    assert_send_sync::<(Engine, LiveView, Surface, Capture)>();
}

#[test]
fn timestamps_that_resolve_late_reach_the_pacer() {
    let mut host = Host::with_features_and_limits(wgpu::Features::TIMESTAMP_QUERY, Default::default());
    std::sync::Arc::get_mut(&mut host.engine.gpu).unwrap().resolves_timestamps_late = true;
    let scene = Scene::place("bench-e14").unwrap();
    let mut view = host.create_view();
    view.set_antialiasing(4);
    host.render_until_done(&mut view, &scene, Size::new(96, 54).unwrap());
    assert_eq!(view.status().diagnostics.gpu_failure, None);
    assert_eq!(view.status().last_frame.overhead, None);
    assert!(view.session.renderers[0].gpu_frames.as_ref().unwrap().pacer.timed_frame_count >= 3);
}
