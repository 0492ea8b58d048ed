//! The map on the device. Samples are in buffers, and the colors of all levels in one atlas: a texture array of square pages.

use std::sync::Arc;

use wgpu::{BufferUsages, TextureUsages};

use super::backend::{FrameSink, MapBackend, MapChunk};
use super::camera::CameraPose;
use super::colors::{FrameColors, StripUniforms};
use super::frame::{FrameBuffer, FramePool, PixelFormat};
use super::layout::{MAX_OUTER_OCTAVES, MapLayout};
use super::yuv::YUV_MATRIX;
use crate::error::{GpuError, Result};
use crate::geometry::{Size, Tile};
use crate::gpu::colorize::PaletteUpload;
use crate::gpu::constants::{MAX_MAP_LEVEL_COUNT, MAX_SUBFRAME_COUNT, ROW_PHASE_COUNT};
use crate::gpu::context::describe_texture;
use crate::gpu::iteration::buffers::IterationBuffer;
use crate::gpu::kernel::{Kernel, MOVIE_MAP_FORMAT};
use crate::gpu::pipeline_cache::Gpu;
use crate::gpu::pipelined_submitter::PipelinedSubmitter;
use crate::gpu::recorder::{Binding, Recorder, Workgroups};
use crate::gpu::upload::Upload;
use crate::gpu_struct::gpu_struct;
use crate::render::Renderer;
use crate::samples::chunk::RenderChunk;
use crate::samples::texel::Texel;
use crate::task::block_on;

gpu_struct! {
    /// `shaders/movie/resample_kernel.wesl` documents the fields.
    struct ResampleUniforms {
        frame_size: [u32; 2],
        page_shift: u32,
        page_column_count: u32,
        max_level: u32,
        subframe_count: u32,
        log2_corner_radius: f32,
        min_depth: f32,
        first_word: u32,
        words_per_pixel: u32,
        _padding: [u32; 2],
        rings: [[u32; 4]; MAX_MAP_LEVEL_COUNT],
        rows: [[f32; 4]; MAX_MAP_LEVEL_COUNT],
        matrices: [[f32; 4]; MAX_SUBFRAME_COUNT],
        translations: [[f32; 4]; MAX_SUBFRAME_COUNT],
    }
}

gpu_struct! {
    /// `shaders/movie/yuv_kernel.wesl` documents the fields.
    struct YuvUniforms {
        weights: [[f32; 4]; 3],
        frame_size: [u32; 2],
        chroma_row_step: u32,
        bytes_per_sample: u32,
        first_word: u32,
        word_count: u32,
        _padding: [u32; 2],
    }
}

/// The GPU resources that deferred operations bind.
struct Resources {
    atlas: wgpu::TextureView,
    palette: PaletteUpload,
    knots: Option<Upload>,
    /// The frames of one submission.
    frames: wgpu::Buffer,
    /// The 16-bit RGBA pixels from which a YUV frame is converted.
    rgba: Option<wgpu::Buffer>,
}

type Operation = Box<dyn FnOnce(&mut Recorder, &mut Resources) -> Result<()>>;

pub(super) struct GpuBackend<'a> {
    gpu: Arc<Gpu>,
    layout: &'a MapLayout,
    format: PixelFormat,
    sink: Option<FrameSink<'a>>,
    page_shift: u32,
    page_column_count: u32,
    resources: Resources,
    submitter: PipelinedSubmitter<FrameBuffer>,
    frame_pool: FramePool,
    free_sample_buffers: Vec<wgpu::Buffer>,
    /// The next submission: its operations, their cost in samples colored, and the frames that they make.
    operations: Vec<Operation>,
    cost: u64,
    frame_indices: Vec<u32>,
}

/// For a kernel with one invocation for each of `count` elements, in rows as long as the dispatch is wide.
fn cover_elements(count: u64) -> Workgroups {
    const MAX_ROW_LENGTH: u64 = 4096;
    let width = count.min(MAX_ROW_LENGTH) as u32;
    Workgroups::cover(Tile { x: 0, y: 0, width, height: count.div_ceil(MAX_ROW_LENGTH) as u32 }, 1)
}

fn copy_samples(recorder: &mut Recorder, source: Binding, target: &wgpu::Buffer) -> Result<()> {
    let workgroups = cover_elements(target.size() / size_of::<Texel>() as u64);
    recorder.run(Kernel::MovieCopy, &[source, Binding::Buffer(target)], workgroups)
}

impl<'a> GpuBackend<'a> {
    pub fn new(gpu: Arc<Gpu>, layout: &'a MapLayout, format: PixelFormat, sink: Option<FrameSink<'a>>) -> Result<Self> {
        const MAX_PAGES_ACROSS: u32 = 8;
        const MAX_BATCH_PIXEL_COUNT: u64 = 1 << 23;
        const MAX_BATCH_LENGTH: u64 = 16;
        let rings = || layout.levels.iter().map(|level| level.ring);
        let width = rings().fold(0, |width, ring| width.max(ring.x + ring.width));
        let height = rings().fold(0, |height, ring| height.max(ring.y + ring.height));
        let page_size = width.div_ceil(MAX_PAGES_ACROSS).next_power_of_two();
        let page_column_count = width.div_ceil(page_size);
        let page = Size::new(page_size, page_size)?;
        let mut descriptor =
            describe_texture("infinity map colors", page, MOVIE_MAP_FORMAT, TextureUsages::STORAGE_BINDING);
        descriptor.size.depth_or_array_layers = page_column_count * height.div_ceil(page_size);
        let frame_pool = FramePool::new(layout.frame, format);
        let batch_length = (MAX_BATCH_PIXEL_COUNT / layout.frame.area()).clamp(1, MAX_BATCH_LENGTH);
        let resources = gpu.catch_errors(|| {
            let create_buffer =
                |label, size| gpu.create_buffer(label, size, BufferUsages::STORAGE | BufferUsages::COPY_SRC);
            let rgba_bytes = PixelFormat::Rgba16.get_byte_count(layout.frame) as u64;
            Ok(Resources {
                atlas: gpu.device.create_texture(&descriptor).create_view(&Default::default()),
                palette: PaletteUpload::default(),
                knots: None,
                frames: create_buffer("infinity movie frames", batch_length * frame_pool.padded_byte_count() as u64),
                rgba: format.chroma_row_step().map(|_| create_buffer("infinity movie pixels", rgba_bytes)),
            })
        })?;
        Ok(Self {
            submitter: PipelinedSubmitter::new(gpu.clone(), resources.frames.clone())?,
            gpu,
            layout,
            format,
            sink,
            page_shift: page_size.ilog2(),
            page_column_count,
            resources,
            frame_pool,
            free_sample_buffers: Vec::new(),
            operations: Vec::new(),
            cost: 0,
            frame_indices: Vec::new(),
        })
    }

    fn allocate_samples(&mut self, texel_count: usize) -> Result<wgpu::Buffer> {
        let size = (texel_count * size_of::<Texel>()) as u64;
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC;
        match self.free_sample_buffers.iter().position(|buffer| buffer.size() == size) {
            Some(index) => Ok(self.free_sample_buffers.swap_remove(index)),
            None => self.gpu.catch_errors(|| Ok(self.gpu.create_buffer("infinity map samples", size, usage))),
        }
    }

    /// Submits the deferred operations, unless one that has `cost` can be added to them.
    fn reserve_capacity(&mut self, cost: u64) -> Result<()> {
        /// The uniforms of one submission must fit one buffer.
        const MAX_OPERATION_COUNT: usize = 128;
        if self.operations.len() >= MAX_OPERATION_COUNT || self.cost + cost > self.gpu.get_max_pass_area() {
            self.submit_operations()?;
        }
        self.cost += cost;
        Ok(())
    }

    fn submit_operations(&mut self) -> Result<()> {
        if self.operations.is_empty() {
            return Ok(());
        }
        self.cost = 0;
        let indices = self.frame_indices.drain(..).filter(|_| self.sink.is_some());
        let frames = indices.map(|index| self.frame_pool.allocate_frame(index)).collect();
        let finished = self.submitter.submit(frames, |recorder| {
            self.operations.drain(..).try_for_each(|operation| operation(recorder, &mut self.resources))
        })?;
        self.send_frames(finished)
    }

    fn send_frames(&self, frames: Vec<FrameBuffer>) -> Result<()> {
        let sink = self.sink.filter(|_| !frames.is_empty());
        sink.map_or(Ok(()), |sink| sink(frames.into_iter().map(|frame| frame.0).collect()))
    }
}

impl MapBackend for GpuBackend<'_> {
    type Samples = wgpu::Buffer;

    fn iterate_chunk(&mut self, renderer: &mut Renderer, chunk: &RenderChunk) -> Result<wgpu::Buffer> {
        let samples = self.allocate_samples(chunk.area.area() as usize * chunk.layout.texel_count())?;
        let gpu = renderer.gpu.as_mut().ok_or(GpuError::DeviceLost)?;
        renderer.diagnostics.counts += block_on(gpu.iterate(chunk, &renderer.progress, |recorder, _, buffer| {
            copy_samples(recorder, Binding::Buffer(buffer.texels), &samples)
        }))?;
        Ok(samples)
    }

    fn upload_samples(&mut self, renderer: &mut Renderer, texels: Vec<Texel>) -> Result<wgpu::Buffer> {
        let samples = self.allocate_samples(texels.len())?;
        let gpu = renderer.gpu.as_mut().ok_or(GpuError::DeviceLost)?;
        block_on(gpu.submitter.submit(&renderer.progress, |recorder| {
            let upload = Upload::new(recorder.gpu, "infinity cached samples", &texels)?;
            copy_samples(recorder, Binding::Upload(&upload), &samples)
        }))?;
        Ok(samples)
    }

    fn download_samples(&mut self, renderer: &mut Renderer, samples: &wgpu::Buffer) -> Result<Vec<Texel>> {
        let gpu = renderer.gpu.as_mut().ok_or(GpuError::DeviceLost)?;
        block_on(gpu.submitter.read(&renderer.progress, samples, samples.size(), bytemuck::pod_collect_to_vec))
    }

    fn release_samples(&mut self, samples: wgpu::Buffer) {
        /// Bounds the buffers that are left from another sample layout.
        const MAX_FREE_COUNT: usize = 16;
        if self.free_sample_buffers.len() == MAX_FREE_COUNT {
            self.free_sample_buffers.remove(0);
        }
        self.free_sample_buffers.push(samples);
    }

    fn colorize_rows(
        &mut self,
        chunk: &MapChunk<wgpu::Buffer>,
        _: usize,
        colors: &FrameColors,
        strip: StripUniforms,
    ) -> Result<()> {
        let strip = StripUniforms { page_shift: self.page_shift, page_column_count: self.page_column_count, ..strip };
        let phase_area = Tile { x: 0, y: 0, width: strip.size[0], height: strip.size[1].div_ceil(ROW_PHASE_COUNT) };
        self.reserve_capacity(
            phase_area.area() * u64::from(strip.phase_count * colors.params.uniforms.samples_per_axis.pow(2)),
        )?;
        let MapChunk { area, layout, .. } = *chunk;
        let samples = chunk.samples.clone();
        let colors = colors.clone();
        self.operations.push(Box::new(move |recorder, Resources { atlas, palette, knots, .. }| {
            let knots = match knots {
                Some(knots) => knots,
                None => knots.insert(Upload::new(recorder.gpu, "infinity palette spline", &colors.knots)?),
            };
            let bindings = [recorder.push_uniforms(&strip), Binding::Upload(knots), Binding::Texture(atlas)];
            let buffer = IterationBuffer { texels: &samples, area, layout };
            let workgroups = Workgroups::cover(phase_area, strip.phase_count);
            palette.shade(recorder, Kernel::MovieColorize, &colors.params, buffer, &bindings, workgroups)
        }));
        Ok(())
    }

    fn resample_frame(&mut self, index: u32, pose: &CameraPose) -> Result<()> {
        let size = self.layout.frame;
        // Resampling a pixel costs about twice as much as coloring a sample.
        self.reserve_capacity(2 * size.area() * pose.subframes.len() as u64)?;
        let word_count = (self.frame_pool.padded_byte_count() / 4) as u32;
        let first_word = self.frame_indices.len() as u32 * word_count;
        let yuv = self.format.chroma_row_step().map(|chroma_row_step| YuvUniforms {
            weights: YUV_MATRIX,
            frame_size: [size.width(), size.height()],
            chroma_row_step,
            bytes_per_sample: self.format.bytes_per_sample() as u32,
            first_word,
            word_count,
            _padding: [0; 2],
        });
        let mut uniforms = ResampleUniforms {
            frame_size: [size.width(), size.height()],
            page_shift: self.page_shift,
            page_column_count: self.page_column_count,
            max_level: self.layout.levels.len() as u32 - 1,
            subframe_count: pose.subframes.len() as u32,
            log2_corner_radius: self.layout.corner_radius.log2() as f32,
            min_depth: -MAX_OUTER_OCTAVES as f32,
            first_word: if yuv.is_some() { 0 } else { first_word },
            words_per_pixel: if self.format == PixelFormat::Rgba8 { 1 } else { 2 },
            ..ResampleUniforms::default()
        };
        for (index, level) in self.layout.levels.iter().enumerate() {
            uniforms.rings[index] = [level.ring.x, level.ring.y, level.ring.width, level.ring.height];
            uniforms.rows[index] = [level.get_corner_ring_row(pose.octaves), level.rows_per_octave as f32, 0.0, 0.0];
        }
        for (index, subframe) in pose.subframes.iter().enumerate() {
            uniforms.matrices[index] = subframe.matrix2.as_mat2().to_cols_array();
            uniforms.translations[index][..2].copy_from_slice(subframe.translation.as_vec2().as_ref());
        }
        self.operations.push(Box::new(move |recorder, Resources { atlas, frames, rgba, .. }| {
            let pixels = Binding::Buffer(rgba.as_ref().unwrap_or(frames));
            let bindings = [recorder.push_uniforms(&uniforms), Binding::Texture(atlas), pixels];
            recorder.run(Kernel::MovieResample, &bindings, Workgroups::cover(size, 1))?;
            let Some(yuv) = yuv else { return Ok(()) };
            let bindings = [recorder.push_uniforms(&yuv), pixels, Binding::Buffer(frames)];
            recorder.run(Kernel::MovieYuv, &bindings, cover_elements(word_count.into()))
        }));
        self.frame_indices.push(index);
        let is_full = 4 * u64::from(first_word + word_count) == self.resources.frames.size();
        if is_full { self.submit_operations() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        self.submit_operations()?;
        while let Some(frames) = self.submitter.receive()? {
            self.send_frames(frames)?;
        }
        Ok(())
    }
}
