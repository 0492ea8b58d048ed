//! The state of an iteration job. It uses no GPU type: the caller records each batch, and passes its report back,
//! which may be several submissions later.

use glam::IVec2;

use crate::geometry::{Size, Tile};
use crate::gpu::constants::MAX_TILE_COUNT;
use crate::gpu::report::QueueCounters;
use crate::schedule::{Batch, Scheduler};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum PassKind {
    /// Iterates pending samples.
    Primary,
    /// Iterates glitched samples again, in extended precision.
    GlitchCorrection,
}

/// The work of one job in one submission. It also resumes the suspended samples.
#[derive(Clone, Debug)]
pub(crate) struct JobBatch {
    pub batch: Batch,
    /// Whether it is the first of its pass, so that the queue must be cleared.
    pub is_first: bool,
    /// An upper estimate of the samples that it starts.
    pub sample_count: u64,
    /// Whether its tiles are whole areas of new samples, so that its statistics are typical.
    pub is_representative: bool,
    /// Whether no tile of this pass is left for a later batch.
    pub is_last: bool,
}

#[derive(Debug)]
pub(crate) struct IterationJob {
    scheduler: Scheduler,
    size: Size,
    area: Tile,
    pub pass: PassKind,
    /// Reported batches that may still have suspended samples.
    started_batches: Vec<Batch>,
    /// Glitched samples that no finished pass has corrected.
    glitch_count: u64,
    should_clear_queue: bool,
    is_panned: bool,
}

impl IterationJob {
    /// A job with no queued tiles.
    pub fn new(size: Size) -> Self {
        Self {
            scheduler: Scheduler::default(),
            size,
            area: size.into(),
            pass: PassKind::Primary,
            started_batches: Vec::new(),
            glitch_count: 0,
            should_clear_queue: true,
            is_panned: false,
        }
    }

    pub fn is_done(&self) -> bool {
        self.scheduler.is_finished()
    }

    /// The samples in tiles that have not been started.
    pub fn queued_sample_count(&self) -> u64 {
        self.scheduler.queued_area()
    }

    /// Starts on the pending samples in `area` of a buffer of `size`, and supersedes all batches.
    pub fn restart(&mut self, size: Size, area: Tile) {
        self.scheduler.restart_area(size, area);
        self.size = size;
        self.area = area;
        self.begin_pass(PassKind::Primary, false);
    }

    /// Invalidates the buffer's contents, and supersedes all batches.
    pub fn cancel(&mut self) {
        self.scheduler.cancel();
        self.glitch_count = 0;
        self.begin_pass(PassKind::Primary, false);
    }

    /// Updates the tiles after the buffer was scrolled by `offset`.
    pub fn scroll(&mut self, offset: IVec2) {
        if self.pass == PassKind::GlitchCorrection {
            self.scheduler.cancel();
        }
        self.scheduler.pan(self.size, -offset.x, -offset.y);
        self.begin_pass(PassKind::Primary, true);
        self.advance_pass();
    }

    fn begin_pass(&mut self, pass: PassKind, is_panned: bool) {
        self.pass = pass;
        self.is_panned = is_panned;
        self.started_batches.clear();
        self.should_clear_queue = true;
    }

    fn advance_pass(&mut self) {
        match self.pass {
            _ if !self.is_done() || self.glitch_count == 0 => {}
            PassKind::Primary => {
                self.scheduler.restart_area(self.size, self.area);
                self.begin_pass(PassKind::GlitchCorrection, false);
            }
            PassKind::GlitchCorrection => self.glitch_count = 0,
        }
    }

    /// Tiles of about `max_sample_count` samples. With zero, the batch only resumes suspended samples.
    pub fn next_batch(&mut self, max_sample_count: u64) -> JobBatch {
        let max_started_count = if self.pass == PassKind::Primary { u64::MAX } else { self.glitch_count };
        // Tiles cost almost nothing beside their glitched samples.
        let max_area = if max_started_count <= max_sample_count { u64::MAX } else { max_sample_count };
        let batch = self.scheduler.take_batch(max_area, if max_sample_count == 0 { 0 } else { MAX_TILE_COUNT });
        JobBatch {
            is_first: std::mem::take(&mut self.should_clear_queue),
            sample_count: if batch.is_rescan { 0 } else { batch.area().min(max_started_count) },
            is_representative: !self.is_panned,
            is_last: self.scheduler.remaining() == 0,
            batch,
        }
    }

    /// Applies a batch's report. Returns whether the batch belongs to the current generation.
    pub fn apply_report(&mut self, batch: &Batch, counters: &QueueCounters) -> bool {
        // A sample that a superseded batch left glitched may still be in the buffer.
        self.glitch_count += u64::from(counters.glitch_count);
        if !self.scheduler.is_current(batch.generation) || self.is_done() {
            return false;
        }
        if counters.has_overflowed != 0 {
            self.scheduler.retry(batch);
        } else if !batch.tiles.is_empty() {
            self.started_batches.push(batch.clone());
        }
        if counters.suspended_count == 0 {
            self.started_batches.drain(..).for_each(|batch| self.scheduler.complete(&batch));
        }
        self.advance_pass();
        true
    }
}
