//! A headless host that times its frames.

use std::time::{Duration, Instant};

use infinity_engine::{Engine, Size, Target, wgpu};

use crate::Result;

pub struct Host {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub engine: Engine,
}

pub struct Attachments {
    color: wgpu::TextureView,
    depth: Option<wgpu::TextureView>,
}

/// One frame, as the host sees it.
pub struct FrameTimes {
    pub prepare: Duration,
    /// All of the host's thread: preparing, drawing, encoding and submitting.
    pub host: Duration,
    /// From the submission until the device has finished, drawing included.
    pub device: Duration,
}

impl Host {
    /// A device with wgpu's default limits, and no feature but timestamps if requested.
    pub fn open(timestamps: bool) -> Result<Self> {
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle().with_env());
        let power_preference = wgpu::PowerPreference::HighPerformance;
        let options = wgpu::RequestAdapterOptions { power_preference, ..Default::default() };
        let adapter = pollster::block_on(instance.request_adapter(&options))?;
        let required_features = if timestamps { wgpu::Features::TIMESTAMP_QUERY } else { wgpu::Features::empty() };
        let descriptor = wgpu::DeviceDescriptor { required_features, ..Default::default() };
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor))?;
        println!("\n{}, {}", adapter.get_info().name, if timestamps { "with timestamps" } else { "portable" });
        Ok(Self { engine: Engine::new(&device, &queue), device, queue })
    }

    pub fn create_attachments(&self, target: Target, size: Size) -> Attachments {
        let create_texture = |format| {
            let texture = self.device.create_texture(&wgpu::TextureDescriptor {
                label: None,
                size: wgpu::Extent3d { width: size.width(), height: size.height(), depth_or_array_layers: 1 },
                mip_level_count: 1,
                sample_count: 1,
                dimension: wgpu::TextureDimension::D2,
                format,
                usage: wgpu::TextureUsages::RENDER_ATTACHMENT,
                view_formats: &[],
            });
            texture.create_view(&Default::default())
        };
        Attachments { color: create_texture(target.format), depth: target.depth.map(create_texture) }
    }

    /// Prepares, draws, submits and waits.
    pub fn run_frame<V>(
        &self,
        attachments: &Attachments,
        view: &mut V,
        prepare: impl FnOnce(&mut V, &mut wgpu::CommandEncoder) -> infinity_engine::Result<()>,
        draw: impl FnOnce(&V, &mut wgpu::RenderPass),
    ) -> Result<FrameTimes> {
        let start_time = Instant::now();
        let mut encoder = self.device.create_command_encoder(&Default::default());
        prepare(view, &mut encoder)?;
        let prepare = start_time.elapsed();
        let depth_ops = Some(wgpu::Operations { load: wgpu::LoadOp::Clear(0.0), store: wgpu::StoreOp::Discard });
        let depth = |view| wgpu::RenderPassDepthStencilAttachment { view, depth_ops, stencil_ops: None };
        let color = wgpu::RenderPassColorAttachment {
            view: &attachments.color,
            depth_slice: None,
            resolve_target: None,
            ops: Default::default(),
        };
        let pass = wgpu::RenderPassDescriptor {
            color_attachments: &[Some(color)],
            depth_stencil_attachment: attachments.depth.as_ref().map(depth),
            ..Default::default()
        };
        draw(view, &mut encoder.begin_render_pass(&pass));
        self.queue.submit([encoder.finish()]);
        let host = start_time.elapsed();
        self.device.poll(wgpu::PollType::wait_indefinitely())?;
        Ok(FrameTimes { prepare, host, device: start_time.elapsed() - host })
    }
}

/// Named series of values.
#[derive(Default)]
pub struct Measurements(Vec<Series>);

struct Series {
    name: &'static str,
    values: Vec<f64>,
}

impl Measurements {
    pub fn add(&mut self, name: &'static str, value: f64) {
        match self.0.iter_mut().find(|series| series.name == name) {
            Some(series) => series.values.push(value),
            None => self.0.push(Series { name, values: vec![value] }),
        }
    }

    pub fn add_duration(&mut self, name: &'static str, time: impl Into<Option<Duration>>) {
        time.into().into_iter().for_each(|time| self.add(name, time.as_secs_f64() * 1e3));
    }

    pub fn print(self) {
        println!("  {:42}{:>9}{:>9}{:>9}{:>9}{:>8}", "", "mean", "median", "99%", "max", "frames");
        for Series { name, mut values } in self.0 {
            values.sort_by(f64::total_cmp);
            let get_quantile = |fraction: f64| values[((values.len() - 1) as f64 * fraction).round() as usize];
            let mean = values.iter().sum::<f64>() / values.len() as f64;
            println!(
                "  {name:42}{mean:9.3}{:9.3}{:9.3}{:9.3}{:8}",
                get_quantile(0.5),
                get_quantile(0.99),
                get_quantile(1.0),
                values.len()
            );
        }
    }
}
