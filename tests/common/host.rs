//! A headless application that owns a wgpu device, and survives its loss.
#![allow(dead_code, reason = "each test file uses a subset")]

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use infinity_engine::{LiveView, Scene, Size, wgpu};

pub const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8Unorm;
pub const DEPTH_FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Depth32Float;

/// Calls `poll` until it returns `true`.
pub fn wait_until(mut poll: impl FnMut() -> bool) {
    const TIMEOUT: Duration = Duration::from_secs(120);
    let start_time = Instant::now();
    while !poll() {
        assert!(start_time.elapsed() < TIMEOUT, "timeout after {TIMEOUT:?}");
        std::thread::sleep(Duration::from_millis(1));
    }
}

pub struct Host {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    is_lost: Arc<AtomicBool>,
}

impl Host {
    pub fn new() -> Self {
        Self::with_limits(wgpu::Limits::default())
    }

    pub fn with_limits(required_limits: wgpu::Limits) -> Self {
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle().with_env());
        let adapter = pollster::block_on(instance.request_adapter(&Default::default())).unwrap();
        let descriptor = wgpu::DeviceDescriptor { required_limits, ..Default::default() };
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor)).unwrap();
        let is_lost = Arc::new(AtomicBool::new(false));
        let flag = is_lost.clone();
        device.set_device_lost_callback(move |_, _| flag.store(true, Ordering::SeqCst));
        Self { device, queue, is_lost }
    }

    pub fn is_lost(&self) -> bool {
        self.is_lost.load(Ordering::SeqCst)
    }

    /// Submits the commands of `record`, and waits until they have run or the device is lost.
    pub fn submit(&self, record: impl FnOnce(&mut wgpu::CommandEncoder)) {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        record(&mut encoder);
        self.queue.submit([encoder.finish()]);
        let (sender, receiver) = std::sync::mpsc::channel();
        self.queue.on_submitted_work_done(move || sender.send(()).unwrap_or_default());
        self.poll_until(|| receiver.try_recv().is_ok());
    }

    /// Polls with empty submissions, because `Device::poll` panics if the device is lost.
    fn poll_until(&self, is_done: impl Fn() -> bool) {
        wait_until(|| {
            self.queue.submit([]);
            is_done() || self.is_lost()
        });
    }

    /// Prepares frames until `view` needs no more, or the device is lost.
    pub fn prepare_until_done(&self, view: &mut LiveView, scene: &Scene, size: Size) {
        wait_until(|| {
            self.submit(|encoder| view.prepare(encoder, scene, size).unwrap());
            !view.needs_frame() || self.is_lost()
        });
    }

    pub fn create_readback_buffer(&self, size: u64) -> wgpu::Buffer {
        let usage = wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::MAP_READ;
        self.device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false })
    }

    /// `None` if the device is lost.
    pub fn read_buffer(&self, buffer: &wgpu::Buffer) -> Option<Vec<u8>> {
        if self.is_lost() {
            return None;
        }
        let (sender, receiver) = std::sync::mpsc::channel();
        buffer.map_async(wgpu::MapMode::Read, .., move |result| sender.send(result).unwrap_or_default());
        self.poll_until(|| receiver.try_recv().is_ok());
        (!self.is_lost()).then(|| buffer.get_mapped_range(..).unwrap().to_vec())
    }

    /// The RGBA bytes that `draw` leaves in a pass of [`FORMAT`], or `None` if the device is lost.
    pub fn draw_to_bytes(
        &self,
        size: Size,
        has_depth: bool,
        draw: impl FnOnce(&mut wgpu::RenderPass),
    ) -> Option<Vec<u8>> {
        if self.is_lost() {
            return None;
        }
        let extent = wgpu::Extent3d { width: size.width(), height: size.height(), depth_or_array_layers: 1 };
        let create_texture = |format| {
            self.device.create_texture(&wgpu::TextureDescriptor {
                label: None,
                size: extent,
                mip_level_count: 1,
                sample_count: 1,
                dimension: wgpu::TextureDimension::D2,
                format,
                usage: wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::COPY_SRC,
                view_formats: &[],
            })
        };
        let color_texture = create_texture(FORMAT);
        let color_view = color_texture.create_view(&Default::default());
        let depth_view = has_depth.then(|| create_texture(DEPTH_FORMAT).create_view(&Default::default()));
        let pass = wgpu::RenderPassDescriptor {
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: &color_view,
                depth_slice: None,
                resolve_target: None,
                ops: Default::default(),
            })],
            depth_stencil_attachment: depth_view.as_ref().map(|view| wgpu::RenderPassDepthStencilAttachment {
                view,
                depth_ops: Some(wgpu::Operations { load: wgpu::LoadOp::Clear(1.0), store: wgpu::StoreOp::Discard }),
                stencil_ops: None,
            }),
            ..Default::default()
        };
        let row_bytes = 4 * size.width();
        let row_stride = row_bytes.next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
        let buffer = self.create_readback_buffer((row_stride * size.height()).into());
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(row_stride), ..Default::default() };
        self.submit(|encoder| {
            draw(&mut encoder.begin_render_pass(&pass));
            let target = wgpu::TexelCopyBufferInfo { buffer: &buffer, layout };
            encoder.copy_texture_to_buffer(color_texture.as_image_copy(), target, extent);
        });
        let bytes = self.read_buffer(&buffer)?;
        Some(bytes.chunks(row_stride as usize).flat_map(|row| &row[..row_bytes as usize]).copied().collect())
    }
}
