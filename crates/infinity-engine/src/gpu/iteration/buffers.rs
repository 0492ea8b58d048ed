//! The buffers of an iteration job, and the dispatches of one batch.

use glam::IVec2;
use wgpu::BufferUsages;

use super::job::JobBatch;
use super::passes::PreparedPass;
use super::uniforms::IterationUniforms;
use crate::error::Result;
use crate::geometry::{Size, Tile};
use crate::gpu::constants::{ITERATION_WORKGROUP_SIZE, MAX_TILE_COUNT, MIN_RESUME_BUDGET, SERIES_TILE_SIZE};
use crate::gpu::context::GpuContext;
use crate::gpu::kernel::{Kernel, OFFSETS_FORMAT};
use crate::gpu::pacing::StepBudget;
use crate::gpu::recorder::{Binding, Recorder, Workgroups};
use crate::gpu::upload::Upload;
use crate::gpu_struct::gpu_struct;
use crate::samples::layout::SampleLayout;
use crate::samples::mapping::SampleMapping;
use crate::samples::params::IterationParams;

/// The sizes of the shaders' `TileSeries`, and of their largest `SuspendedSample`.
pub(in crate::gpu) const TILE_SERIES_BYTES: u64 = 80;
pub(in crate::gpu) const MAX_SUSPENDED_SAMPLE_BYTES: u64 = 144;

gpu_struct! {
    struct ScrollUniforms {
        offset: [i32; 2],
        size: [u32; 2],
        texels_per_sample: u32,
        should_reset_interior: u32,
    }
}

/// Texels on the device that hold `area` of an image's samples.
#[derive(Clone, Copy)]
pub(crate) struct IterationBuffer<'a> {
    pub texels: &'a wgpu::Buffer,
    pub area: Tile,
    pub layout: SampleLayout,
}

impl IterationBuffer<'_> {
    /// Sets the sample at each position to that of `source` at `position + offset`, or to pending if out of bounds.
    pub fn scroll(
        self,
        recorder: &mut Recorder,
        source: &wgpu::Buffer,
        offset: IVec2,
        should_reset_interior: bool,
    ) -> Result<()> {
        let uniforms = recorder.push_uniforms(&ScrollUniforms {
            offset: offset.into(),
            size: [self.area.width, self.area.height],
            texels_per_sample: self.layout.texel_count() as u32,
            should_reset_interior: should_reset_interior.into(),
        });
        recorder.run(
            Kernel::Scroll,
            &[uniforms, Binding::Buffer(source), Binding::Buffer(self.texels)],
            Workgroups::cover(self.area, 1),
        )
    }
}

/// The inputs of [`JobBuffers::record_batch`].
#[derive(Clone, Copy)]
pub(crate) struct BatchParams<'a> {
    pub params: &'a IterationParams,
    pub pass: &'a PreparedPass,
    /// The samples that the buffer holds. The batch's tiles are relative to it.
    pub area: Tile,
    /// The offsets of a rasterized mapping.
    pub offsets: Option<&'a wgpu::TextureView>,
}

#[derive(Debug)]
pub(crate) struct JobBuffers {
    pub texels: wgpu::Buffer,
    /// Which of the report's queues is this job's.
    queue_index: u32,
    queue: wgpu::Buffer,
    tile_series: wgpu::Buffer,
    indirect_arguments: wgpu::Buffer,
    /// For bindings that a mapping does not read.
    placeholder_buffer: wgpu::Buffer,
    placeholder_texture: wgpu::TextureView,
}

impl JobBuffers {
    /// For any area of up to `byte_size` bytes of samples.
    pub fn new(gpu: &GpuContext, byte_size: u64, queue_index: u32) -> Result<Self> {
        /// Each half of the queue has one slot per `TEXELS_PER_SLOT` texels, clamped to `SLOT_COUNTS`.
        const TEXELS_PER_SLOT: u64 = 16;
        const SLOT_COUNTS: std::ops::RangeInclusive<u64> = 1 << 17..=1 << 19;
        const MAX_HALF_PERIMETER: u64 = 1 << 16;
        let texel_count = byte_size / 8;
        let slot_count =
            texel_count.min((texel_count / TEXELS_PER_SLOT).clamp(*SLOT_COUNTS.start(), *SLOT_COUNTS.end()));
        // Series tiles may overhang each edge.
        let side = u64::from(SERIES_TILE_SIZE);
        let series_count =
            texel_count.div_ceil(side * side) + 2 * MAX_HALF_PERIMETER.min(texel_count + 1).div_ceil(side) + 4;
        let max_size = gpu.device.limits().max_storage_buffer_binding_size;
        let storage = BufferUsages::STORAGE;
        let create_clamped = |label: &str, size: u64| gpu.create_buffer(label, size.min(max_size), storage);
        Ok(Self {
            texels: create_texel_buffer(gpu, byte_size),
            queue_index,
            queue: create_clamped("infinity suspended samples", 2 * slot_count * MAX_SUSPENDED_SAMPLE_BYTES),
            tile_series: create_clamped("infinity tile series", series_count * TILE_SERIES_BYTES),
            indirect_arguments: gpu.create_buffer("infinity indirect arguments", 12, storage | BufferUsages::INDIRECT),
            placeholder_buffer: gpu.create_buffer("infinity placeholder", 16, storage),
            placeholder_texture: gpu.create_texture(
                "infinity placeholder",
                Size::new(1, 1)?,
                OFFSETS_FORMAT,
                wgpu::TextureUsages::empty(),
            ),
        })
    }

    pub fn as_buffer(&self, area: Tile, layout: SampleLayout) -> IterationBuffer<'_> {
        IterationBuffer { texels: &self.texels, area, layout }
    }

    /// Makes every sample of `area` pending.
    pub fn reset(&self, recorder: &mut Recorder, area: Tile, layout: SampleLayout) -> Result<()> {
        self.as_buffer(area, layout).scroll(recorder, &self.placeholder_buffer, IVec2::new(area.width as i32, 0), false)
    }

    /// Starts the samples of a batch, and resumes suspended ones, which must have the same `params`.
    pub fn record_batch(
        &self,
        recorder: &mut Recorder,
        params: BatchParams,
        batch: &JobBatch,
        budget: StepBudget,
    ) -> Result<()> {
        /// Lavapipe silently ends a shader's loops after 65,535 iterations in all.
        const MAX_SOFTWARE_BUDGET: u32 = 4096;
        let BatchParams { params, pass, area, offsets } = params;
        let tiles = &batch.batch.tiles;
        let max_budget = if recorder.gpu.is_software() { MAX_SOFTWARE_BUDGET } else { u32::MAX };
        let mut uniforms = IterationUniforms::new(params, pass, area);
        uniforms.start_budget = budget.start_steps.min(max_budget);
        uniforms.max_resume_budget = budget.max_resume_steps.clamp(MIN_RESUME_BUDGET, max_budget);
        uniforms.total_resume_budget = budget.total_resume_steps as f32;
        uniforms.queue_index = self.queue_index;
        uniforms.should_clear_queue = batch.is_first.into();
        let mut packed_tiles: Vec<_> =
            tiles.iter().map(|tile| [tile.x, tile.y, tile.width, tile.height].map(|value| value as u16)).collect();
        packed_tiles.resize(MAX_TILE_COUNT, [0; 4]);
        let uniforms =
            recorder.push_uniform_bytes(&[bytemuck::bytes_of(&uniforms), bytemuck::cast_slice(&packed_tiles)].concat());

        let polar_table = upload_polar_table(recorder.gpu, &params.mapping, area)?;
        let bindings = [
            uniforms,
            Binding::Buffer(&self.texels),
            Binding::Buffer(&self.queue),
            polar_table.as_ref().map_or(Binding::Buffer(&self.placeholder_buffer), Binding::Upload),
            Binding::Texture(offsets.unwrap_or(&self.placeholder_texture)),
            Binding::Buffer(&self.tile_series),
            pass.reference.as_ref().map_or(Binding::Unused, |reference| Binding::Upload(&reference.orbit)),
            pass.reference.as_ref().map_or(Binding::Unused, |reference| Binding::Upload(&reference.table)),
        ];
        // Each invocation takes a square of `side` samples. The squares are aligned to the image.
        let cover_tiles = |side: u32| {
            let count_workgroups =
                |start: u32, length: u32| (start % side + length).div_ceil(side).div_ceil(ITERATION_WORKGROUP_SIZE);
            let x = tiles.iter().map(|tile| count_workgroups(area.x + tile.x, tile.width)).max()?;
            let y = tiles.iter().map(|tile| count_workgroups(area.y + tile.y, tile.height)).max()?;
            Some(Workgroups::Direct([x, y, tiles.len() as u32]))
        };
        let queue_bindings = [uniforms, Binding::Buffer(&self.indirect_arguments)];
        recorder.run(Kernel::ResetCounters, &queue_bindings, Workgroups::Direct([1; 3]))?;
        if let Some(kernel) = pass.kernel.get_series_kernel().filter(|_| offsets.is_none())
            && let Some(workgroups) = cover_tiles(SERIES_TILE_SIZE)
        {
            recorder.run(kernel, &bindings, workgroups)?;
        }
        let sample_kernel = recorder.bind(Kernel::Samples(pass.kernel), &bindings)?;
        let swap_kernel = recorder.bind(Kernel::SwapQueue, &queue_bindings)?;
        if let Some(workgroups) = cover_tiles(1) {
            recorder.dispatch(sample_kernel.clone(), workgroups);
        }
        for _ in 0..budget.resume_pass_count {
            recorder.dispatch(swap_kernel.clone(), Workgroups::Direct([1; 3]));
            recorder.dispatch(sample_kernel.clone(), Workgroups::Indirect(self.indirect_arguments.clone()));
        }
        Ok(())
    }
}

pub(crate) fn create_texel_buffer(gpu: &GpuContext, byte_size: u64) -> wgpu::Buffer {
    gpu.create_buffer("infinity iteration buffer", byte_size, BufferUsages::STORAGE | BufferUsages::COPY_SRC)
}

/// Each column's direction, then each row's radius as a mantissa and an exponent.
fn upload_polar_table(gpu: &GpuContext, mapping: &SampleMapping, area: Tile) -> Result<Option<Upload>> {
    let SampleMapping::Polar(polar) = mapping else { return Ok(None) };
    let directions = (area.x..area.x + area.width).map(|x| polar.direction(f64::from(x) + 0.5).as_vec2().to_array());
    let radii = (area.y..area.y + area.height).map(|y| polar.radius(f64::from(y) + 0.5));
    let table: Vec<_> =
        directions.chain(radii.map(|radius| [radius.mantissa.re as f32, radius.exponent as f32])).collect();
    Upload::new(gpu, "infinity polar table", &table).map(Some)
}
