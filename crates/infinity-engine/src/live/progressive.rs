//! The state machine of progressive rendering. It selects each frame's passes, and uses no GPU type.

use glam::IVec2;

use super::request::ViewChange;
use crate::geometry::{Size, Tile};
use crate::gpu::iteration::job::{IterationJob, JobBatch, PassKind};
use crate::gpu::pacing::StepQuota;
use crate::gpu::report::QueueCounters;
use crate::schedule::Batch;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum State {
    /// No plan is valid for the view yet. Frames only reproject.
    Unplanned,
    /// Iterating the sample at each pixel's center.
    Refining,
    /// Iterating one more, jittered, sample in each pixel.
    Antialiasing { sample_index: u32 },
    /// Every pixel has accumulated this many samples.
    Idle { sample_count: u32 },
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum PreviewState {
    /// The image has no gaps for it to fill.
    Unneeded,
    /// Started only if the full-resolution job exceeds one frame's quota.
    Optional,
    Required,
    Started,
}

/// A pending operation on the iteration buffer, which precedes the next iteration pass.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum BufferEdit {
    Reset,
    /// Restores the finished center samples, shifted by `offset`.
    Scroll {
        offset: IVec2,
        should_reset_interior: bool,
    },
}

/// The buffer operations and compose parameters of one frame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct FrameActions {
    /// Whether the iteration buffer becomes the saved one first.
    pub should_save_buffer: bool,
    pub edit: Option<BufferEdit>,
    /// Which sample of each pixel the buffer holds.
    pub sample_index: u32,
    /// The samples that each pixel has after this frame, if it accumulates the buffer's.
    pub accumulated_count: Option<u32>,
    pub should_compose: bool,
    /// Whether pixels that have accumulated several samples are still valid.
    pub keeps_accumulated: bool,
}

/// One job's work in a frame.
pub(super) struct FrameBatch {
    pub batch: JobBatch,
    pub quota: StepQuota,
}

#[derive(Debug)]
pub(super) struct Progressive {
    pub state: State,
    pub job: IterationJob,
    preview_job: IterationJob,
    preview: PreviewState,
    pub grid: Size,
    area: Tile,
    pub downsample_factor: u32,
    edit: Option<BufferEdit>,
    /// The limit of the finished samples, if there may be any.
    iteration_limit: Option<u64>,
    /// Whether the center samples are in the saved buffer.
    pub is_buffer_saved: bool,
}

impl Progressive {
    pub fn new(grid: Size, downsample_factor: u32) -> Self {
        Self {
            state: State::Unplanned,
            job: IterationJob::new(grid),
            preview_job: IterationJob::new(grid),
            preview: PreviewState::Required,
            grid,
            area: grid.into(),
            downsample_factor,
            edit: Some(BufferEdit::Reset),
            iteration_limit: None,
            is_buffer_saved: false,
        }
    }

    pub fn get_accumulated_count(&self) -> u32 {
        match self.state {
            State::Unplanned | State::Refining => 0,
            State::Antialiasing { sample_index: count } | State::Idle { sample_count: count } => count,
        }
    }

    pub fn has_preview(&self) -> bool {
        self.preview == PreviewState::Started
    }

    pub fn has_pending_edit(&self) -> bool {
        self.edit.is_some()
    }

    pub fn has_work(&self, target_sample_count: u32) -> bool {
        match self.state {
            State::Unplanned => false,
            State::Idle { sample_count } => sample_count < target_sample_count,
            State::Refining | State::Antialiasing { .. } => true,
        }
    }

    /// Applies a change of view. `area` bounds the samples of `grid` to iterate.
    pub fn move_view(&mut self, grid: Size, area: Tile, change: ViewChange) {
        self.grid = grid;
        self.area = area;
        self.preview_job.cancel();
        self.preview =
            if matches!(change, ViewChange::Cut(_)) { PreviewState::Required } else { PreviewState::Optional };
        match change {
            ViewChange::IntegerPan(offset) if self.iteration_limit.is_some() => {
                self.scroll(offset, false);
                self.job.scroll(offset);
            }
            _ => self.reset(),
        }
        self.state = State::Unplanned;
    }

    /// Offers a plan that is valid for the view. Returns whether to switch to its parameters: suspended samples must go
    /// on with those that they started with.
    pub fn assign_plan(&mut self, iteration_limit: u64, is_same_pass: bool) -> bool {
        match self.iteration_limit {
            Some(previous) if previous == iteration_limit && is_same_pass => {
                if self.state != State::Unplanned {
                    return false;
                }
            }
            // Finished samples keep the accuracy rule whichever reference they came from.
            Some(previous) if previous <= iteration_limit => {
                self.scroll(IVec2::ZERO, previous < iteration_limit);
                self.restart();
            }
            _ => {
                self.reset();
                self.restart();
            }
        }
        self.iteration_limit = Some(iteration_limit);
        self.state = if self.job.is_done() { State::Idle { sample_count: 1 } } else { State::Refining };
        true
    }

    fn restart(&mut self) {
        self.job.restart(self.grid, self.area);
        self.preview_job.cancel();
        if self.has_preview() {
            self.preview = PreviewState::Optional;
        }
    }

    fn reset(&mut self) {
        self.job.cancel();
        self.edit = Some(BufferEdit::Reset);
        self.iteration_limit = None;
    }

    fn scroll(&mut self, offset: IVec2, should_reset_interior: bool) {
        if matches!(self.state, State::Antialiasing { .. }) {
            self.job.cancel();
        }
        self.edit = Some(match self.edit {
            None => BufferEdit::Scroll { offset, should_reset_interior },
            Some(BufferEdit::Scroll { offset: previous, should_reset_interior: was_reset }) => BufferEdit::Scroll {
                offset: previous + offset,
                should_reset_interior: should_reset_interior || was_reset,
            },
            Some(BufferEdit::Reset) => BufferEdit::Reset,
        });
    }

    /// Starts a frame. With a `target_sample_count` of zero it starts no further sample.
    pub fn begin_frame(&mut self, is_recolored: bool, target_sample_count: u32) -> FrameActions {
        if is_recolored && self.is_buffer_saved && self.get_accumulated_count() > 0 {
            self.scroll(IVec2::ZERO, false);
            self.state = State::Idle { sample_count: 1 };
        } else if is_recolored && self.state == State::Refining && !self.has_preview() {
            // The history image has other colors, so it cannot fill the gaps.
            self.preview = PreviewState::Required;
        }
        let edit = self.edit.take();
        let mut actions = FrameActions {
            should_save_buffer: matches!(edit, Some(BufferEdit::Scroll { .. })) && !self.is_buffer_saved,
            edit,
            sample_index: 0,
            accumulated_count: None,
            should_compose: is_recolored || edit.is_some() || self.state == State::Refining,
            keeps_accumulated: !is_recolored
                && matches!(edit, None | Some(BufferEdit::Scroll { should_reset_interior: false, .. })),
        };
        self.is_buffer_saved &= edit.is_none();
        match self.state {
            State::Antialiasing { sample_index } if self.job.is_done() => {
                self.state = State::Idle { sample_count: sample_index + 1 };
                actions.accumulated_count = Some(sample_index + 1);
                actions.should_compose = true;
            }
            State::Idle { sample_count } if sample_count < target_sample_count && !actions.should_compose => {
                self.state = State::Antialiasing { sample_index: sample_count };
                self.job.restart(self.grid, self.area);
                actions.should_save_buffer = !std::mem::replace(&mut self.is_buffer_saved, true);
                actions.edit = Some(BufferEdit::Reset);
            }
            _ => {}
        }
        actions.sample_index = match self.state {
            State::Antialiasing { sample_index } => sample_index,
            State::Idle { sample_count } => sample_count - 1,
            State::Unplanned | State::Refining => 0,
        };
        actions
    }

    /// Starts the preview if `self.preview` and `quota` call for it. Returns whether its buffer must be reset.
    pub fn try_start_preview(&mut self, quota: StepQuota) -> bool {
        let is_slow = self.job.queued_sample_count() as f64 > quota.get_sample_count();
        let should_start = self.preview == PreviewState::Required || self.preview == PreviewState::Optional && is_slow;
        if should_start {
            let grid = self.grid.downsample(self.downsample_factor);
            self.preview_job.cancel();
            self.preview_job.restart(grid, grid.into());
            self.preview = PreviewState::Started;
        }
        should_start
    }

    /// Divides `quota` between the full-resolution job and, if it has work, the preview's.
    pub fn take_batches(&mut self, quota: StepQuota) -> (FrameBatch, Option<FrameBatch>) {
        /// Bounds on the fraction of the quota that is reserved for the preview, and its minimum fraction.
        const MIN_RESERVED_FRACTION: f64 = 0.03;
        const MAX_RESERVED_FRACTION: f64 = 0.75;
        const MIN_PREVIEW_FRACTION: f64 = 0.2;
        let take_batch = |job: &mut IterationJob, quota: StepQuota| FrameBatch {
            batch: job.next_batch(quota.get_sample_count() as u64),
            quota,
        };
        if self.preview_job.is_done()
            || self.preview_job.pass != PassKind::Primary
            || self.job.pass != PassKind::Primary
        {
            return (take_batch(&mut self.job, quota), None);
        }
        let fraction = (self.preview_job.queued_sample_count() as f64 / quota.get_sample_count())
            .clamp(MIN_RESERVED_FRACTION, MAX_RESERVED_FRACTION);
        let preview = take_batch(&mut self.preview_job, quota.scale(fraction.max(MIN_PREVIEW_FRACTION)));
        (take_batch(&mut self.job, quota.scale(1.0 - fraction)), Some(preview))
    }

    /// Applies one submission's counters. Returns whether that finished the full-resolution job.
    pub fn apply_report(
        &mut self,
        batch: &Batch,
        preview_batch: Option<&Batch>,
        counters: &[QueueCounters; 2],
    ) -> bool {
        if let Some(preview_batch) = preview_batch {
            self.preview_job.apply_report(preview_batch, &counters[1]);
        }
        let is_finished = self.job.apply_report(batch, &counters[0]) && self.job.is_done();
        if is_finished && self.state == State::Refining {
            self.preview_job.cancel();
            self.preview = PreviewState::Unneeded;
            self.state = State::Idle { sample_count: 1 };
        }
        is_finished
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Takes all that the job has left, and reports `glitch_count` glitches.
    fn run_batch(progressive: &mut Progressive, glitch_count: u32) -> JobBatch {
        let batch = progressive.job.next_batch(u64::MAX);
        let mut counters = [QueueCounters::default(); 2];
        counters[0].glitch_count = glitch_count;
        progressive.apply_report(&batch.batch, None, &counters);
        batch
    }

    fn create_refining() -> Progressive {
        let mut progressive = Progressive::new(Size::new(300, 200).unwrap(), 6);
        assert!(progressive.assign_plan(1000, false));
        assert_eq!(progressive.begin_frame(true, 1).edit, Some(BufferEdit::Reset));
        progressive
    }

    #[test]
    fn refining_ends_only_after_glitch_correction() {
        let mut progressive = create_refining();
        run_batch(&mut progressive, 5);
        assert!(progressive.state == State::Refining && progressive.job.pass == PassKind::GlitchCorrection);
        assert_eq!(run_batch(&mut progressive, 0).sample_count, 5);
        assert_eq!(progressive.state, State::Idle { sample_count: 1 });
    }

    #[test]
    fn antialiasing_saves_center_samples_once_and_recoloring_restores_them() {
        let mut progressive = create_refining();
        run_batch(&mut progressive, 0);
        for sample_index in 1..3 {
            let actions = progressive.begin_frame(false, 3);
            assert!(actions.should_save_buffer == (sample_index == 1) && actions.sample_index == sample_index);
            run_batch(&mut progressive, 0);
            assert_eq!(progressive.begin_frame(false, 3).accumulated_count, Some(sample_index + 1));
        }
        assert!(!progressive.has_work(3));
        let actions = progressive.begin_frame(true, 3);
        assert!(matches!(actions.edit, Some(BufferEdit::Scroll { .. })) && !actions.should_save_buffer);
        assert_eq!(progressive.state, State::Idle { sample_count: 1 });
    }

    #[test]
    fn pan_iterates_exposed_pixels_then_interrupted_tiles() {
        let mut progressive = create_refining();
        let interrupted = progressive.job.next_batch(u64::MAX);
        progressive.move_view(progressive.grid, progressive.area, ViewChange::IntegerPan(IVec2::new(10, 0)));
        assert!(progressive.assign_plan(1000, true));
        assert!(!progressive.apply_report(&interrupted.batch, None, &Default::default()));
        assert_eq!(run_batch(&mut progressive, 0).sample_count, 10 * 200);
        assert_eq!(progressive.state, State::Refining);
        assert_eq!(run_batch(&mut progressive, 0).batch.area(), 290 * 200);
        assert_eq!(progressive.state, State::Idle { sample_count: 1 });
    }

    #[test]
    fn raised_limit_keeps_escaped_samples_on_a_new_reference() {
        let mut progressive = create_refining();
        run_batch(&mut progressive, 0);
        progressive.assign_plan(2000, false);
        let expected = BufferEdit::Scroll { offset: IVec2::ZERO, should_reset_interior: true };
        assert_eq!(progressive.begin_frame(false, 1).edit, Some(expected));
        progressive.assign_plan(500, true);
        assert_eq!(progressive.begin_frame(false, 1).edit, Some(BufferEdit::Reset));
    }
}
