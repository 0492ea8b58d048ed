//! Runs iteration jobs to completion, in submissions below GPU watchdog timeouts: for stills, prints and movies.

use std::sync::Arc;
use std::time::Duration;

use wgpu::BufferUsages;

use super::colorize::{PaletteUpload, record_mask};
use super::iteration::buffers::{BatchParams, IterationBuffer, JobBuffers};
use super::iteration::job::{IterationJob, PassKind};
use super::iteration::passes::ReferenceCache;
use super::pacing::{OFFLINE_TIME_BUDGET, Pacer, QuotaUsage};
use super::pipeline_cache::Gpu;
use super::recorder::{Binding, Recorder};
use super::submitter::Submitter;
use super::upload::{Upload, UploadedResource};
use crate::color::antialias::{FIRST_PASS_FRACTION, Refinement, get_guide_area};
use crate::color::params::ColorizeParams;
use crate::diagnostics::Counts;
use crate::error::Result;
use crate::geometry::{Size, Tile};
use crate::image::Depth;
use crate::progress::{Progress, Stage};
use crate::samples::chunk::RenderChunk;
use crate::samples::field::FieldView;

/// The time budget of a submission on a host's device.
const SHARED_TIME_BUDGET: Duration = Duration::from_millis(6);

pub(crate) struct OfflineGpu {
    pub submitter: Submitter,
    references: ReferenceCache,
    pacer: Pacer,
    palette: PaletteUpload,
    buffers: Option<JobBuffers>,
    pixels: Option<wgpu::Buffer>,
    /// The first pass of adaptive antialiasing, and the last report's `selected_count`.
    guide: Option<wgpu::Buffer>,
    selected_count: u32,
}

impl OfflineGpu {
    pub fn new(gpu: Arc<Gpu>) -> Result<Self> {
        Ok(Self {
            pacer: Pacer::new(if gpu.is_shared { SHARED_TIME_BUDGET } else { OFFLINE_TIME_BUDGET }),
            submitter: Submitter::new(gpu)?,
            references: ReferenceCache::default(),
            palette: PaletteUpload::default(),
            buffers: None,
            pixels: None,
            guide: None,
            selected_count: 0,
        })
    }

    /// Computes a chunk, and passes its pixels, or without `colorize` its texels, to `read`.
    pub async fn render(
        &mut self,
        chunk: &RenderChunk,
        colorize: Option<ColorizeParams<'_>>,
        refinement: Option<&Refinement>,
        progress: &Progress,
        read: Option<impl FnOnce(&[u8])>,
    ) -> Result<Counts> {
        let (counts, output, size) = match colorize {
            Some(params) => {
                let (pixels, size) = reserve_pixels(&self.submitter.gpu, &mut self.pixels, params)?;
                let counts = self.render_pixels(chunk, params, refinement, progress, Binding::Buffer(&pixels)).await?;
                (counts, Some(pixels), size)
            }
            None => {
                let counts = self.iterate(chunk, progress, |_, _, _| Ok(())).await?;
                (counts, self.buffers.as_ref().map(|buffers| buffers.texels.clone()), get_byte_size(chunk))
            }
        };
        if let Some((read, output)) = read.zip(output) {
            self.submitter.read(progress, &output, size, read).await?;
        }
        Ok(counts)
    }

    /// Computes a chunk and then its `refinement`, and writes the pixels to `output`.
    pub async fn render_pixels(
        &mut self,
        chunk: &RenderChunk,
        params: ColorizeParams<'_>,
        refinement: Option<&Refinement>,
        progress: &Progress,
        output: Binding<'_>,
    ) -> Result<Counts> {
        let colorize = |params| {
            move |recorder: &mut Recorder, palette: &mut PaletteUpload, buffer: IterationBuffer| {
                palette.colorize(recorder, params, buffer, output)
            }
        };
        let Some(refinement) = refinement else { return self.iterate(chunk, progress, colorize(params)).await };
        let guide_params =
            ColorizeParams { pixels: get_guide_area(params.pixels, chunk.area), depth: Depth::Sixteen, ..params };
        let (guide, _) = reserve_pixels(&self.submitter.gpu, &mut self.guide, guide_params)?;
        let first_progress = progress.subrange(0.0..FIRST_PASS_FRACTION);
        let first_pass = self.iterate(chunk, &first_progress, |recorder, palette, buffer| {
            palette.colorize(recorder, guide_params, buffer, Binding::Buffer(&guide))?;
            palette.colorize(recorder, params, buffer, output)
        });
        let mut counts = first_pass.await?;
        let Refinement { chunk, color, .. } = refinement;
        let initial_selected_count = self.selected_count;
        let mask = |recorder: &mut Recorder, buffers: &JobBuffers| {
            let buffer = buffers.as_buffer(chunk.area, chunk.layout);
            record_mask(recorder, refinement, params.pixels, (&guide, guide_params.pixels), buffer)
        };
        let progress = progress.subrange(FIRST_PASS_FRACTION..1.0);
        let mut added =
            self.iterate_pending(chunk, &progress, mask, colorize(ColorizeParams { color, ..params })).await?;
        // The job has counted masked samples too.
        let sample_count = u64::from(self.selected_count.wrapping_sub(initial_selected_count));
        added.direct = added.direct.min(sample_count);
        added.float = sample_count.saturating_sub(added.direct + added.wide);
        counts += added;
        Ok(counts)
    }

    /// Uploads `field`, and passes the pixels of `params` to `read`.
    pub async fn colorize(
        &mut self,
        field: FieldView<'_>,
        params: ColorizeParams<'_>,
        progress: &Progress,
        read: impl FnOnce(&[u8]),
    ) -> Result<()> {
        let (pixels, size) = reserve_pixels(&self.submitter.gpu, &mut self.pixels, params)?;
        let submission = self.submitter.submit(progress, |recorder| {
            let upload = Upload::new(recorder.gpu, "infinity stored samples", field.texels)?;
            recorder.verify_upload(&upload)?;
            let UploadedResource::Buffer(texels) = &upload.resource else {
                unreachable!("`Upload::new` makes a buffer")
            };
            let buffer = IterationBuffer { texels, area: field.area, layout: field.layout };
            self.palette.colorize(recorder, params, buffer, Binding::Buffer(&pixels))
        });
        submission.await?;
        self.submitter.read(progress, &pixels, size, read).await
    }

    /// Iterates a chunk, and has `consume` record the passes that read it.
    ///
    /// They are recorded speculatively, in each submission that starts the last tiles. If no sample is suspended or
    /// glitched, that saves a submission and a readback.
    pub async fn iterate(
        &mut self,
        chunk: &RenderChunk,
        progress: &Progress,
        consume: impl Fn(&mut Recorder, &mut PaletteUpload, IterationBuffer) -> Result<()>,
    ) -> Result<Counts> {
        let reset = |recorder: &mut Recorder, buffers: &JobBuffers| buffers.reset(recorder, chunk.area, chunk.layout);
        self.iterate_pending(chunk, progress, reset, consume).await
    }

    /// [`iterate`](Self::iterate), for the samples that `reset` makes pending.
    async fn iterate_pending(
        &mut self,
        chunk: &RenderChunk,
        progress: &Progress,
        reset: impl Fn(&mut Recorder, &JobBuffers) -> Result<()>,
        consume: impl Fn(&mut Recorder, &mut PaletteUpload, IterationBuffer) -> Result<()>,
    ) -> Result<Counts> {
        if self.pacer.round_trip_time.is_none() {
            self.pacer.round_trip_time = Some(self.submitter.submit(progress, |_| Ok(())).await?.elapsed);
        }
        let gpu = self.submitter.gpu.clone();
        let RenderChunk { area, layout, ref regions } = *chunk;
        let buffers = match self.buffers.take().filter(|buffers| buffers.texels.size() >= get_byte_size(chunk)) {
            Some(buffers) => buffers,
            None => gpu.catch_errors(|| JobBuffers::new(&gpu, get_byte_size(chunk), 0))?,
        };
        let buffers = &*self.buffers.insert(buffers);
        let size = Size::new(area.width, area.height)?;
        let mut counts = Counts::default();
        let mut should_reset = true;
        for (index, (region, params)) in regions.iter().enumerate() {
            let progress = progress.subrange(region.get_fraction_range(area));
            let mut job = IterationJob::new(size);
            job.restart(size, Tile { x: region.x - area.x, y: region.y - area.y, ..*region });
            let mut suspended_count = 0;
            while !job.is_done() {
                let queued_fraction = if job.pass == PassKind::Primary {
                    job.queued_sample_count() as f64 / region.area() as f64
                } else {
                    0.0
                };
                progress.report(Stage::Pixels, 1.0 - queued_fraction)?;
                let pass = self.references.prepare_pass(&gpu, params, job.pass, &progress).await?;
                let kernel = pass.kernel;
                let quota = self.pacer.get_quota(kernel, gpu.get_peak_throughput(kernel));
                let (max_sample_count, budget) = quota.get_offline_budget(
                    kernel,
                    params.iteration_limit,
                    job.queued_sample_count(),
                    suspended_count,
                );
                let batch = job.next_batch(max_sample_count);
                let submission = self.submitter.submit(&progress, |recorder| {
                    if std::mem::take(&mut should_reset) {
                        reset(recorder, buffers)?;
                    }
                    buffers.record_batch(
                        recorder,
                        BatchParams { params, pass: &pass, area, offsets: None },
                        &batch,
                        budget,
                    )?;
                    let may_finish = batch.is_last && index + 1 == regions.len();
                    if may_finish {
                        consume(recorder, &mut self.palette, buffers.as_buffer(area, layout))
                    } else {
                        Ok(())
                    }
                });
                let completed = submission.await?;
                self.selected_count = completed.report.selected_count;
                let counters = completed.report.queues[0];
                job.apply_report(&batch.batch, &counters);
                counters.add_to_counts(&mut counts, kernel, batch.sample_count);
                suspended_count = counters.suspended_count;
                gpu.update_peak_throughput(kernel, counters.get_step_cost(), completed.elapsed);
                let usage = QuotaUsage {
                    kernel,
                    quota,
                    step_cost: counters.get_step_cost() as f64,
                    started_count: batch.sample_count as f64,
                    suspended_count: suspended_count.into(),
                    is_representative: true,
                };
                self.pacer.record_offline_latency(usage, completed.elapsed, gpu.get_peak_throughput(kernel));
            }
        }
        Ok(counts)
    }
}

impl std::fmt::Debug for OfflineGpu {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.submitter.gpu.info.fmt(formatter)
    }
}

/// The `cached` buffer, or a new one if that cannot hold the pixels of `params`, and their size in bytes.
fn reserve_pixels(gpu: &Gpu, cached: &mut Option<wgpu::Buffer>, params: ColorizeParams) -> Result<(wgpu::Buffer, u64)> {
    let size = params.pixels.area() * params.depth.bytes() as u64;
    let create_buffer = || gpu.create_buffer("infinity pixels", size, BufferUsages::STORAGE | BufferUsages::COPY_SRC);
    let reusable = cached.take().filter(|buffer| buffer.size() >= size);
    Ok((cached.insert(gpu.catch_errors(|| Ok(reusable.unwrap_or_else(create_buffer)))?).clone(), size))
}

fn get_byte_size(chunk: &RenderChunk) -> u64 {
    chunk.area.area() * chunk.layout.byte_size() as u64
}
