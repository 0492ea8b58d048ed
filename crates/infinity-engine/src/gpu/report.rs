//! The checksum and counters of a submission. `shaders/common/report.wesl` documents the fields.

use super::constants::STATISTICS_STRIDE;
use super::kernel::SampleKernel;
use crate::diagnostics::Counts;
use crate::gpu_struct::gpu_struct;

gpu_struct! {
    pub(crate) struct QueueCounters {
        pub suspended_count: u32,
        resume_count: u32,
        write_half: u32,
        is_resuming: u32,
        pub has_overflowed: u32,
        pub is_loop_aborted: u32,
        pub glitch_count: u32,
        extended_precision_count: u32,
        step_cost: u32,
        step_count: u32,
        skipped_count_low: u32,
        skipped_count_high: u32,
    }
}

gpu_struct! {
    pub(crate) struct Report {
        pub checksum: u32,
        pub selected_count: u32,
        pub queues: [QueueCounters; 2],
    }
}

/// The weight of each counted sample: the area of one cell of the statistics grid.
const SAMPLE_WEIGHT: u64 = STATISTICS_STRIDE.pow(2) as u64;

impl QueueCounters {
    /// An estimate of the step budget that the submission used.
    pub fn get_step_cost(&self) -> u64 {
        u64::from(self.step_cost) * SAMPLE_WEIGHT
    }

    /// Adds a submission of `kernel` that started `sample_count` new samples.
    pub fn add_to_counts(&self, counts: &mut Counts, kernel: SampleKernel, sample_count: u64) {
        counts.steps += u64::from(self.step_count) * SAMPLE_WEIGHT;
        let skipped_count = u64::from(self.skipped_count_high) << 32 | u64::from(self.skipped_count_low);
        counts.skipped = counts.skipped.saturating_add(skipped_count.saturating_mul(SAMPLE_WEIGHT));
        // The tiles of a submission that overflowed the queue are started again.
        let sample_count = if self.has_overflowed == 0 { sample_count } else { 0 };
        if kernel.is_direct() {
            counts.direct += sample_count;
        } else if kernel.is_extended_precision() {
            counts.wide += u64::from(self.extended_precision_count);
            counts.float = counts.float.saturating_sub(self.extended_precision_count.into());
        } else {
            counts.float += sample_count;
        }
    }
}
