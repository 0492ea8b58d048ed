//! Turns a time budget into step budgets, from the measured times of earlier submissions. It uses no GPU type.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use super::constants::MIN_RESUME_BUDGET;
use super::kernel::SampleKernel;
use crate::schedule::Throughput;

/// The resume passes of a submission whose samples may exceed their start budget.
const RESUME_PASS_COUNT: u32 = 3;
/// The lower bound on a throughput estimate, as a fraction of the peak. The host's own work inflates latencies.
const MIN_PEAK_FRACTION: f64 = 1.0 / 8.0;
/// Lower bounds on a new sample's step budget: a multiple of the mean step count, and an absolute count.
const MIN_MEAN_MULTIPLE: f64 = 2.5;
const MIN_START_STEPS: f64 = 128.0;
/// The minimum fraction of a submission's latency that counts as device time.
const MIN_WORK_FRACTION: f64 = 0.25;
/// A rate that an integrated GPU with 1/300 of an H100's throughput meets.
pub(super) const MIN_HARDWARE_THROUGHPUT: Throughput = Throughput(2e9);
/// The time budget of an offline submission on our own device. Apple's GPUs kill work that takes much over 100 ms.
pub(super) const OFFLINE_TIME_BUDGET: Duration = Duration::from_millis(40);

/// The most samples that passes with no step budget may cover in one submission, on a device that has reached `peak`.
pub(super) fn get_max_pass_area(peak: Throughput) -> u64 {
    const MAX_TIME: Duration = Duration::from_millis(20);
    /// The cost of resetting and coloring one sample, in steps.
    const STEPS_PER_SAMPLE: f64 = 20.0;
    const MIN_AREA: u64 = 1 << 20;
    ((peak.get_capacity(MAX_TIME) / STEPS_PER_SAMPLE) as u64).max(MIN_AREA)
}

/// A submission's latency without its wait for earlier work. `since_start` counts from when that work was seen to have
/// completed, which may have been late.
pub(crate) fn exclude_queue_wait(latency: Duration, since_start: Option<Duration>) -> Duration {
    const MAX_WAIT_RATIO: u32 = 8;
    since_start.map_or(latency, |since_start| since_start.clamp(latency / MAX_WAIT_RATIO, latency))
}

/// The step limits of one job in one submission, in unscaled `f32` steps.
#[derive(Clone, Copy, Debug)]
pub(crate) struct StepBudget {
    /// The limit for each new sample.
    pub start_steps: u32,
    /// The number of passes that resume suspended samples; at least 1.
    pub resume_pass_count: u32,
    /// The limits of a resume pass, in total and per sample. Each gets at least [`MIN_RESUME_BUDGET`].
    pub total_resume_steps: f64,
    pub max_resume_steps: u32,
}

/// The steps that fit a time budget.
#[derive(Clone, Copy, Debug)]
pub(crate) struct StepQuota {
    pub total_steps: f64,
    max_steps_per_sample: f64,
    /// The expected step count of one sample, over all its passes.
    mean_steps_per_sample: f64,
}

impl StepQuota {
    pub fn scale(self, fraction: f64) -> Self {
        Self {
            total_steps: self.total_steps * fraction,
            max_steps_per_sample: self.max_steps_per_sample * fraction,
            ..self
        }
    }

    /// How many samples a live frame starts. The rest of the quota is for suspended ones.
    pub fn get_sample_count(self) -> f64 {
        const START_FRACTION: f64 = 0.95;
        (START_FRACTION * self.total_steps / self.mean_steps_per_sample).max(1.0)
    }

    /// The budget of a live frame. A new sample is suspended once it is well past the mean, which bounds the cost of
    /// a wrong estimate.
    pub fn get_frame_budget(self, sample_count: u64, iteration_limit: u64) -> StepBudget {
        const MAX_OVERSHOOT: f64 = 2.0;
        const MAX_SERIAL_FRACTION: f64 = 0.25;
        const MAX_START_STEPS: f64 = 4096.0;
        const MIN_RESUME_FRACTION: f64 = 0.2;
        let Self { total_steps, max_steps_per_sample, mean_steps_per_sample: mean } = self;
        let steps_in_quota = (MAX_OVERSHOOT * total_steps / sample_count.max(1) as f64).max(MIN_MEAN_MULTIPLE * mean);
        let start_steps =
            steps_in_quota.min(MAX_SERIAL_FRACTION * max_steps_per_sample).clamp(MIN_START_STEPS, MAX_START_STEPS);
        let resume_pass_count = if iteration_limit as f64 <= start_steps { 1 } else { RESUME_PASS_COUNT };
        let resume_steps =
            (total_steps - sample_count as f64 * mean.min(start_steps)).max(MIN_RESUME_FRACTION * total_steps);
        StepBudget {
            start_steps: start_steps as u32,
            resume_pass_count,
            total_resume_steps: resume_steps / f64::from(resume_pass_count),
            max_resume_steps: ((max_steps_per_sample - start_steps).max(start_steps) / f64::from(resume_pass_count))
                as u32,
        }
    }

    /// The samples to start and the budget of an offline submission. Starting takes at most the quota even if no sample
    /// finishes, and resuming a quarter as much.
    pub fn get_offline_budget(
        self,
        kernel: SampleKernel,
        iteration_limit: u64,
        queued_count: u64,
        suspended_count: u32,
    ) -> (u64, StepBudget) {
        const START_STEPS: u32 = 2048;
        /// Direct iteration gains less from repacking suspended samples.
        const MAX_DIRECT_START_STEPS: u32 = 8192;
        const MAX_RESUME_STEPS: u32 = 16384;
        const MAX_RESUME_PASS_COUNT: u32 = 8;
        const RESUME_FRACTION: f64 = 0.25;
        let steps_in_quota = (self.total_steps / queued_count as f64) as u32;
        let max_start_steps = if kernel.is_direct() { MAX_DIRECT_START_STEPS } else { START_STEPS };
        // While samples finish early, a smaller `start_steps` lets the same quota start more of them.
        let typical_steps = (MIN_MEAN_MULTIPLE * self.mean_steps_per_sample).max(MIN_START_STEPS) as u32;
        let min_start_steps = if suspended_count == 0 { typical_steps.min(START_STEPS) } else { START_STEPS };
        let start_steps = iteration_limit.max(START_STEPS.into()).min(steps_in_quota.into()) as u32;
        let start_steps = start_steps.clamp(min_start_steps, max_start_steps);
        // With nothing left to start, resuming has the whole quota.
        let resume_steps = self.total_steps * if queued_count == 0 { 1.0 } else { RESUME_FRACTION };
        let passes_in_quota = (resume_steps / f64::from(MIN_RESUME_BUDGET) / f64::from(suspended_count.max(1))) as u32;
        let resume_pass_count = match suspended_count {
            0 if iteration_limit <= start_steps.into() => 1,
            0 => RESUME_PASS_COUNT,
            _ => passes_in_quota.clamp(1, MAX_RESUME_PASS_COUNT),
        };
        // No sample starts while the suspended ones alone exceed the quota.
        let can_start = suspended_count == 0 || passes_in_quota > 0;
        let sample_count = if can_start { ((self.total_steps / f64::from(start_steps)) as u64).max(1) } else { 0 };
        let total_resume_steps = resume_steps / f64::from(resume_pass_count);
        (
            sample_count,
            StepBudget { start_steps, resume_pass_count, total_resume_steps, max_resume_steps: MAX_RESUME_STEPS },
        )
    }
}

/// A submission's quota, and its measured step cost and sample counts.
#[derive(Clone, Copy, Debug)]
pub(crate) struct QuotaUsage {
    pub kernel: SampleKernel,
    pub quota: StepQuota,
    pub step_cost: f64,
    pub started_count: f64,
    pub suspended_count: f64,
    /// Whether `step_cost` is reliable. It is counted on a sparse grid, which thin strips miss.
    pub is_representative: bool,
}

/// The measured throughput and mean sample cost of one kernel, for this device and view.
#[derive(Clone, Copy, Debug)]
struct KernelEstimate {
    /// Steps a second, of the device and of one sample.
    throughput: Throughput,
    serial_rate: f64,
    /// Exponentially decaying sums.
    step_cost: f64,
    started_count: f64,
}

/// Bounds on the steps a second that one sample takes.
const MIN_SERIAL_RATE: f64 = 2e6;
const MAX_SERIAL_RATE: f64 = 1e8;

#[derive(Debug, Default)]
pub(crate) struct Pacer {
    pub time_budget: Duration,
    estimates: HashMap<SampleKernel, KernelEstimate>,
    /// The device time of a frame's passes other than iteration.
    overhead: Duration,
    /// Without timestamps: the latencies of the last frames that had almost no work.
    idle_latencies: VecDeque<Duration>,
    /// The shortest latency of an offline submission, once an empty one has been timed.
    pub round_trip_time: Option<Duration>,
    /// The frames that were timed by timestamps.
    pub timed_frame_count: u32,
}

impl Pacer {
    pub fn new(time_budget: Duration) -> Self {
        Self { time_budget, ..Self::default() }
    }

    /// `peak` is the first estimate for a kernel that this pacer has not measured.
    pub fn get_quota(&mut self, kernel: SampleKernel, peak: Throughput) -> StepQuota {
        const USABLE_FRACTION: f64 = 0.95;
        const MIN_ITERATION_FRACTION: f64 = 0.4;
        const INITIAL_MEAN_STEPS: f64 = 1000.0;
        const MIN_MEAN_STEPS: f64 = 50.0;
        let available = self
            .time_budget
            .mul_f64(USABLE_FRACTION)
            .saturating_sub(self.overhead)
            .max(self.time_budget.mul_f64(MIN_ITERATION_FRACTION));
        // Where the overhead alone exceeds the budget, a small quota would only increase the frame count.
        let duration = if self.overhead > self.time_budget { self.overhead } else { available };
        let initial = KernelEstimate {
            throughput: peak,
            serial_rate: 2.0 * MIN_SERIAL_RATE,
            step_cost: INITIAL_MEAN_STEPS,
            started_count: 1.0,
        };
        let estimate = self.estimates.entry(kernel).or_insert(initial);
        StepQuota {
            total_steps: estimate.throughput.get_capacity(duration),
            max_steps_per_sample: estimate.serial_rate * duration.as_secs_f64(),
            mean_steps_per_sample: (estimate.step_cost / estimate.started_count).max(MIN_MEAN_STEPS),
        }
    }

    /// Updates the estimates from the timestamps of a live frame.
    pub fn record_gpu_time(&mut self, usage: QuotaUsage, iteration: Duration, overhead: Duration) {
        const MAX_HISTORY_WEIGHT: u32 = 3;
        let weight = self.timed_frame_count.min(MAX_HISTORY_WEIGHT);
        self.overhead = (weight * self.overhead + overhead) / (weight + 1);
        self.timed_frame_count = self.timed_frame_count.saturating_add(1);
        self.update_estimate(usage, iteration, usage.is_saturating(), Throughput(0.0));
    }

    /// Records the latency of a live frame with almost no iteration work.
    pub fn record_idle_latency(&mut self, latency: Duration) {
        const HISTORY_LENGTH: usize = 8;
        self.idle_latencies.truncate(HISTORY_LENGTH - 1);
        self.idle_latencies.push_front(latency);
    }

    /// Updates the estimates from the latency of a live frame without timestamps.
    pub fn record_latency(&mut self, usage: QuotaUsage, latency: Duration, peak: Throughput) {
        const IDLE_QUOTA_FRACTION: f64 = 0.01;
        /// The first few idle latencies may include start-up.
        const MIN_IDLE_COUNT: usize = 3;
        if usage.started_count + usage.suspended_count == 0.0
            && usage.step_cost < IDLE_QUOTA_FRACTION * usage.quota.total_steps
        {
            self.record_idle_latency(latency);
        }
        // An idle latency longer than that of a frame with work is out of date.
        self.idle_latencies.retain(|&idle| idle <= latency);
        self.overhead = self
            .idle_latencies
            .iter()
            .copied()
            .min()
            .filter(|_| self.idle_latencies.len() >= MIN_IDLE_COUNT)
            .unwrap_or_default();
        let duration = (latency - self.overhead).max(latency.mul_f64(MIN_WORK_FRACTION));
        self.update_estimate(usage, duration, usage.is_saturating(), Throughput(MIN_PEAK_FRACTION * peak.0));
    }

    /// Records the latency of an offline submission, which may exceed the time budget by a quarter. It includes
    /// a fixed part, such as a browser's round trip or a host's frame, which is independent of the throughput.
    pub fn record_offline_latency(&mut self, usage: QuotaUsage, latency: Duration, peak: Throughput) {
        /// The fixed latency that is allowed for on our own device. On a host's, the smaller budget leaves room for more.
        const MAX_FIXED_LATENCY: Duration = Duration::from_millis(4);
        self.round_trip_time = self.round_trip_time.min(Some(latency));
        let max_fixed_latency = MAX_FIXED_LATENCY + OFFLINE_TIME_BUDGET.saturating_sub(self.time_budget);
        let fixed_latency = self.round_trip_time.unwrap_or_default().min(max_fixed_latency);
        let duration = (latency - fixed_latency).max(latency.mul_f64(MIN_WORK_FRACTION));
        let is_saturating = duration > self.time_budget.mul_f64(1.25);
        self.update_estimate(usage, duration, is_saturating, Throughput(MIN_PEAK_FRACTION * peak.0));
    }

    fn update_estimate(
        &mut self,
        usage: QuotaUsage,
        duration: Duration,
        is_saturating: bool,
        min_throughput: Throughput,
    ) {
        const SERIAL_RATE_MARGIN: f64 = 0.8;
        const MAX_SERIAL_RATE_GROWTH: f64 = 1.5;
        const DECAY: f64 = 0.6;
        let QuotaUsage { kernel, quota, step_cost, started_count, suspended_count, is_representative } = usage;
        let Some(estimate) = self.estimates.get_mut(&kernel) else { return };
        // The suspended samples are so few that each has run for as long as it may.
        if suspended_count > 0.0 && suspended_count * quota.max_steps_per_sample < quota.total_steps {
            let rate = SERIAL_RATE_MARGIN * quota.max_steps_per_sample / duration.as_secs_f64();
            estimate.serial_rate =
                rate.min(MAX_SERIAL_RATE_GROWTH * estimate.serial_rate).clamp(MIN_SERIAL_RATE, MAX_SERIAL_RATE);
        }
        if is_representative {
            estimate.throughput.update(step_cost, duration, is_saturating);
            estimate.throughput.0 = estimate.throughput.0.max(min_throughput.0);
            let decay = if started_count > 0.0 { DECAY } else { 1.0 };
            estimate.step_cost = decay * estimate.step_cost + step_cost;
            estimate.started_count = decay * estimate.started_count + started_count;
        }
    }
}

impl QuotaUsage {
    /// Whether there was enough work for its duration to measure the throughput.
    fn is_saturating(self) -> bool {
        self.step_cost > self.quota.total_steps / 4.0
    }
}

#[cfg(test)]
mod tests;
