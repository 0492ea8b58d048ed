//! Records a live view's frames on the GPU, and applies their reports.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use glam::DVec2;
use web_time::Instant;

use super::displayed::DisplayedView;
use super::frame_buffers::{FrameBuffers, History};
use super::mesh::triangle::UvToSampleTransform;
use super::planning::{Passes, ViewPlan};
use super::progressive::{FrameBatch, Progressive, State};
use super::request::ViewChange;
use super::status::{FrameCost, StatusTracker};
use crate::color::params::ColorParams;
use crate::error::{Error, Result};
use crate::geometry::{Tile, get_r2_point};
use crate::gpu::iteration::buffers::BatchParams;
use crate::gpu::iteration::job::{JobBatch, PassKind};
use crate::gpu::kernel::SampleKernel;
use crate::gpu::pacing::{Pacer, QuotaUsage, StepQuota, exclude_queue_wait};
use crate::gpu::pipeline_cache::Gpu;
use crate::gpu::readback::{CompletedSubmission, ReadbackQueue};
use crate::gpu::recorder::{PassTimestamps, Recorder};
use crate::gpu::timestamps::TIMESTAMP_RING_LENGTH;
use crate::samples::chunk::resample;
use crate::samples::params::IterationParams;
use crate::task::{Executor, Task};

/// The kernel, the quota and the batches of one frame.
struct FrameIteration {
    kernel: SampleKernel,
    quota: StepQuota,
    batch: JobBatch,
    preview_batch: Option<JobBatch>,
    is_antialiasing: bool,
}

struct SubmissionMetadata {
    iteration: Option<FrameIteration>,
    /// When the change that the frame shows was first seen.
    input_time: Instant,
    /// The value of `GpuFrames::allocation_count` when the frame was recorded.
    allocation_index: u64,
    /// For a frame that was submitted on its own: when the work before it had completed, if that was observed.
    start_time: Option<Arc<OnceLock<Instant>>>,
}

/// Buffers of one size, and the progressive state of their contents.
pub(super) struct Allocation {
    pub buffers: FrameBuffers,
    pub progressive: Progressive,
    assignment: Option<(IterationParams, Passes)>,
}

pub(super) struct GpuFrames {
    gpu: Arc<Gpu>,
    pub pacer: Pacer,
    submissions: Option<ReadbackQueue<SubmissionMetadata>>,
    pub allocation: Option<Allocation>,
    allocation_count: u64,
    pub history: Option<History>,
    /// Polls the device, since the host's own polls are too rare to time a frame.
    poller: Option<Task<()>>,
    /// Whether the last report had its own frame's timestamps.
    has_timestamps: bool,
    /// The last frames that iterated, by submission index, whose timestamps may still arrive.
    untimed_usages: VecDeque<(u64, QuotaUsage)>,
}

impl GpuFrames {
    pub fn new(gpu: Arc<Gpu>, time_budget: Duration) -> Self {
        Self {
            gpu,
            pacer: Pacer::new(time_budget),
            submissions: None,
            allocation: None,
            allocation_count: 0,
            history: None,
            poller: None,
            has_timestamps: false,
            untimed_usages: VecDeque::new(),
        }
    }

    pub fn in_flight_count(&self) -> usize {
        self.submissions.as_ref().map_or(0, ReadbackQueue::len)
    }

    pub fn needs_glitch_pass(&self) -> bool {
        self.allocation.as_ref().is_some_and(|Allocation { progressive, .. }| {
            progressive.job.pass == PassKind::GlitchCorrection && !progressive.job.is_done()
        })
    }

    /// Applies `change`, reallocating if necessary, and adopts `plan` if it is valid for `view`.
    pub fn update_view(
        &mut self,
        view: &DisplayedView,
        change: Option<ViewChange>,
        plan: Option<&ViewPlan>,
        is_plan_new: bool,
    ) -> Result<()> {
        let gpu = &self.gpu;
        let reusable = self.allocation.take().filter(|allocation| allocation.buffers.is_suitable_for(view));
        let has_changed = change.is_some() || reusable.is_none();
        let Allocation { buffers, progressive, assignment } = self.allocation.insert(match reusable {
            Some(allocation) => allocation,
            None => {
                let buffers = gpu.catch_errors(|| FrameBuffers::new(gpu, view))?;
                self.allocation_count += 1;
                Allocation {
                    progressive: Progressive::new(view.grid, buffers.downsample_factor),
                    buffers,
                    assignment: None,
                }
            }
        });
        if has_changed {
            let cut = ViewChange::Cut(glam::DAffine2::IDENTITY);
            progressive.move_view(view.grid, view.get_area(), change.filter(|_| self.history.is_some()).unwrap_or(cut));
            self.history.iter_mut().for_each(|history| history.change = change);
        }
        let mut new_transform = has_changed.then(UvToSampleTransform::default);
        if let Some(plan @ ViewPlan { passes: Some(passes), .. }) = plan.filter(|_| has_changed || is_plan_new)
            && let Some((mut params, transform)) = view.get_params(plan)
        {
            let is_same_pass = assignment.as_ref().is_some_and(|(_, current)| current.primary == passes.primary);
            if progressive.assign_plan(params.iteration_limit, is_same_pass) {
                new_transform = Some(transform);
            } else if let Some((current, _)) = assignment.take() {
                params = current;
            }
            *assignment = Some((params, passes.clone()));
        }
        match (&mut buffers.mesh, &view.geometry, new_transform) {
            (Some(mesh), Some(geometry), Some(transform)) => mesh.set_triangles(gpu, &geometry.triangles, transform),
            _ => Ok(()),
        }
    }

    /// Records a frame's work, if it has any. Pixels accumulate `sample_count` samples, of at most `max_sample_count`.
    ///
    /// Without timestamps it submits the work itself. In `encoder`, its latency would include the host's passes and
    /// its wait for vsync.
    pub fn record(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        color: &ColorParams,
        sample_count: u32,
        max_sample_count: u32,
        input_time: Instant,
    ) -> Result<()> {
        /// With more frames in flight the device is behind, so a frame only reprojects.
        const MAX_IN_FLIGHT_COUNT: usize = 3;
        const MAX_MOTION_SAMPLE_COUNT: u32 = 8;
        let can_iterate = self.in_flight_count() <= MAX_IN_FLIGHT_COUNT;
        let Self { gpu, pacer, submissions, allocation: Some(allocation), history, .. } = self else { return Ok(()) };
        let is_recolored = history.as_ref().is_none_or(|history| history.color != *color);
        if !(is_recolored
            || allocation.progressive.has_pending_edit()
            || can_iterate && allocation.progressive.has_work(sample_count))
        {
            return Ok(());
        }
        let submissions = match submissions {
            Some(submissions) => submissions,
            None => submissions.insert(ReadbackQueue::new(gpu, true)?),
        };
        let start_time = (!self.has_timestamps).then(Arc::<OnceLock<Instant>>::default);
        let record = |recorder: &mut Recorder| {
            let actions = allocation.progressive.begin_frame(is_recolored, if can_iterate { sample_count } else { 0 });
            let grid = allocation.progressive.grid;
            let jitter = get_r2_point(actions.sample_index) - 0.5;
            recorder.begin_pass("infinity scroll", PassTimestamps { beginning: Some(0), end: None })?;
            allocation.buffers.apply_edit(recorder, grid, actions)?;
            if let Some(mesh) = &mut allocation.buffers.mesh {
                mesh.rasterize(recorder, grid, jitter)?;
            }
            recorder.begin_pass("infinity iterate", PassTimestamps { beginning: Some(1), end: None })?;
            let iteration = if can_iterate { allocation.record_iteration(recorder, pacer, jitter)? } else { None };
            recorder.begin_pass("infinity compose", PassTimestamps { beginning: Some(2), end: Some(3) })?;
            let Allocation { buffers, progressive, .. } = allocation;
            if progressive.has_preview()
                && (is_recolored || iteration.as_ref().is_some_and(|iteration| iteration.preview_batch.is_some()))
            {
                buffers.colorize_preview(recorder, grid, color)?;
            }
            if actions.should_compose {
                *history = Some(buffers.compose(
                    recorder,
                    progressive,
                    actions,
                    color,
                    history.as_ref(),
                    max_sample_count.min(MAX_MOTION_SAMPLE_COUNT),
                )?);
            }
            if let Some(start_time) = start_time.clone().filter(|_| self.poller.is_some()) {
                gpu.queue.on_submitted_work_done(move || _ = start_time.set(Instant::now()));
            }
            Ok(SubmissionMetadata { iteration, input_time, allocation_index: self.allocation_count, start_time })
        };
        if self.has_timestamps {
            submissions.record(gpu, encoder, record)
        } else {
            submissions.submit(gpu, record).map(drop)
        }
    }

    /// Polls the device on a thread while reports are pending, if threads are allowed.
    pub fn start_poller(&mut self, executor: &Executor) {
        const MIN_INTERVAL: Duration = Duration::from_micros(150);
        /// A frame that the host never submits stays pending.
        const TIMEOUT: Duration = Duration::from_secs(1);
        let Some(submissions) = self.submissions.as_ref().filter(|submissions| submissions.len() > 0) else { return };
        self.poller.take_if(|poller| poller.try_take().is_some());
        if self.poller.is_none() && executor.allows_threads() {
            let token = Arc::downgrade(&submissions.pending_token);
            let gpu = self.gpu.clone();
            self.poller = Some(Executor::threads().spawn(|_| async move {
                let start_time = Instant::now();
                while token.strong_count() > 1 && start_time.elapsed() < TIMEOUT {
                    std::thread::sleep(MIN_INTERVAL);
                    gpu.poll(None)?;
                }
                Ok(())
            }));
        }
    }

    /// Applies the reports that have arrived.
    pub fn poll_reports(&mut self, status: &mut StatusTracker) -> Result<()> {
        if self.in_flight_count() > 0 && self.poller.is_none() {
            self.gpu.poll(None)?;
        }
        while let Some(submissions) = &mut self.submissions {
            match submissions.poll_completed(&self.gpu) {
                Ok(Some(completed)) => self.apply_report(completed, status),
                // The host dropped a frame's encoder, so the contents of the buffers are undefined.
                Err(Error::Cancelled) => *self = Self::new(self.gpu.clone(), self.pacer.time_budget),
                result => return result.map(drop),
            }
        }
        Ok(())
    }

    fn apply_report(&mut self, completed: CompletedSubmission<SubmissionMetadata>, tracker: &mut StatusTracker) {
        /// Shorter times are too noisy for an estimate of the peak throughput.
        const MIN_TIME: Duration = Duration::from_millis(1);
        let CompletedSubmission { metadata, index, report, completion_time, elapsed, gpu_time } = completed;
        let own_time = gpu_time.filter(|&(timed_index, _)| timed_index == index).map(|(_, time)| time);
        self.has_timestamps = own_time.is_some();
        let start_time = metadata.start_time.as_ref().and_then(|start_time| start_time.get());
        let latency = exclude_queue_wait(elapsed, start_time.map(|&start_time| completion_time - start_time));
        let Some(Allocation { progressive, .. }) =
            self.allocation.as_mut().filter(|_| metadata.allocation_index == self.allocation_count)
        else {
            return;
        };
        let mut cost = FrameCost {
            number: tracker.status.last_frame.number + 1,
            time: own_time.map_or(latency, |time| time.iteration + time.overhead),
            overhead: own_time.map(|time| time.overhead),
            refined: progressive.get_accumulated_count() > 0,
            ..FrameCost::default()
        };
        if let Some(FrameIteration { kernel, quota, batch, preview_batch, is_antialiasing }) = metadata.iteration {
            let counters = report.queues[0];
            let is_finished = progressive.apply_report(
                &batch.batch,
                preview_batch.as_ref().map(|batch| &batch.batch),
                &report.queues,
            );
            let is_batch_complete =
                counters.suspended_count == 0 && counters.has_overflowed == 0 && counters.glitch_count == 0;
            cost.refined = is_antialiasing || is_finished || batch.is_first && batch.is_last && is_batch_complete;
            for (batch, counters) in [&batch].into_iter().chain(&preview_batch).zip(&report.queues) {
                cost.started += batch.sample_count;
                cost.steps += counters.get_step_cost();
                cost.suspended += u64::from(counters.suspended_count);
            }
            let is_representative = batch.is_representative;
            let usage = QuotaUsage {
                kernel,
                quota,
                step_cost: cost.steps as f64,
                started_count: cost.started as f64,
                suspended_count: cost.suspended as f64,
                is_representative,
            };
            self.untimed_usages.truncate(TIMESTAMP_RING_LENGTH as usize);
            self.untimed_usages.push_front((index, usage));
            if gpu_time.is_none() && metadata.start_time.is_some() {
                self.pacer.record_latency(usage, latency, self.gpu.get_peak_throughput(kernel));
            }
            if is_representative && !elapsed.is_zero() {
                self.gpu.update_peak_throughput(kernel, counters.get_step_cost(), cost.time.max(MIN_TIME));
            }
            if metadata.input_time == tracker.input_time && !is_antialiasing {
                tracker.status.diagnostics.pixels += cost.time;
                counters.add_to_counts(&mut tracker.status.diagnostics.counts, kernel, batch.sample_count);
            }
        } else if metadata.start_time.is_some() {
            self.pacer.record_idle_latency(latency);
        }
        if let Some((timed_index, time)) = gpu_time
            && let Some(&(_, usage)) = self.untimed_usages.iter().find(|&&(index, _)| index == timed_index)
        {
            self.pacer.record_gpu_time(usage, time.iteration, time.overhead);
        }
        tracker.status.last_frame = cost;
        tracker.record_latencies(metadata.input_time, completion_time, cost.started > 0, cost.refined);
    }
}

impl Allocation {
    fn record_iteration(
        &mut self,
        recorder: &mut Recorder,
        pacer: &mut Pacer,
        jitter: DVec2,
    ) -> Result<Option<FrameIteration>> {
        let Self { buffers, progressive, assignment: Some((params, passes)) } = self else { return Ok(None) };
        let pass = match progressive.job.pass {
            _ if progressive.state == State::Unplanned || progressive.job.is_done() => None,
            PassKind::Primary => Some(&passes.primary),
            PassKind::GlitchCorrection => passes.glitch_correction.as_ref(),
        };
        let Some(pass) = pass else { return Ok(None) };
        let quota = pacer.get_quota(pass.kernel, recorder.gpu.get_peak_throughput(pass.kernel));
        let grid = progressive.grid;
        let preview_area = Tile::from(grid.downsample(buffers.downsample_factor));
        if progressive.try_start_preview(quota) {
            buffers.preview.reset(recorder, preview_area, buffers.layout)?;
            buffers
                .mesh
                .iter()
                .try_for_each(|mesh| mesh.rasterize_preview(recorder, grid, buffers.downsample_factor))?;
        }
        let (full, preview) = progressive.take_batches(quota);
        let get_budget = |FrameBatch { batch, quota }: &FrameBatch| {
            quota.get_frame_budget(batch.sample_count, params.iteration_limit)
        };
        if let Some(preview) = &preview {
            let params = &resample(params, buffers.downsample_factor.into(), DVec2::ZERO);
            let offsets = buffers.mesh.as_ref().map(|mesh| &mesh.preview_offsets);
            buffers.preview.record_batch(
                recorder,
                BatchParams { params, pass, area: preview_area, offsets },
                &preview.batch,
                get_budget(preview),
            )?;
        }
        let offsets = buffers.mesh.as_ref().map(|mesh| &mesh.offsets);
        let batch_params = BatchParams { params: &resample(params, 1.0, jitter), pass, area: grid.into(), offsets };
        buffers.full.record_batch(recorder, batch_params, &full.batch, get_budget(&full))?;
        let is_antialiasing = progressive.state != State::Refining;
        Ok(Some(FrameIteration {
            kernel: pass.kernel,
            quota,
            batch: full.batch,
            preview_batch: preview.map(|preview| preview.batch),
            is_antialiasing,
        }))
    }
}
