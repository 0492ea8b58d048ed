use std::time::Duration;

use web_time::Instant;

use crate::diagnostics::Diagnostics;

/// The rendering phase of a view, for the scene of its last `prepare`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Phase {
    /// Waiting for a reference orbit. Frames only show the preview, so they may come slowly.
    Planning,
    /// Replacing the preview by true samples.
    Refining,
    /// Every pixel has one sample, and antialiasing accumulates more.
    Smoothing,
    /// The image is final, and a frame costs only its draw call.
    #[default]
    Done,
}

/// The time from the `prepare` that first saw a change until the device had finished each stage.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Latencies {
    /// The previous image, reprojected.
    pub preview: Option<Duration>,
    /// The first true samples.
    pub first_region: Option<Duration>,
    /// One true sample in every pixel.
    pub full_frame: Option<Duration>,
}

impl Latencies {
    /// The target for `full_frame`. A slower frame is still shown, and counts in [`LiveStatus::missed_targets`].
    pub const TARGET: Duration = Duration::from_millis(250);
}

/// The work that one call of `prepare` recorded, as the device has reported it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct FrameCost {
    /// How many frames had recorded work by then, this one included.
    pub number: u64,
    /// The device's time: by timestamps if it has them, else from recording to completion.
    pub time: Duration,
    /// The part of it that was not iteration, if there are timestamps.
    pub overhead: Option<Duration>,
    /// Samples started.
    pub started: u64,
    /// Samples that were started and are left for later frames.
    pub suspended: u64,
    /// The work done, in unscaled iteration steps.
    pub steps: u64,
    /// Whether every pixel of the frame had its true sample.
    pub refined: bool,
}

/// The progress and the costs of a view, as of its last `prepare`.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct LiveStatus {
    /// The current phase.
    pub phase: Phase,
    /// The completed fraction of that phase, from 0 to 1.
    pub fraction: f32,
    /// The costs since the last change of view, and the cause of any fallback to the CPU.
    pub diagnostics: Diagnostics,
    /// Those of the last change that the device has reported on.
    pub latencies: Latencies,
    /// Full frames that took longer than [`Latencies::TARGET`].
    pub missed_targets: u64,
    /// The last frame that the device has reported on.
    pub last_frame: FrameCost,
}

/// A view's status, and the change of view that it counts from.
pub(super) struct StatusTracker {
    pub status: LiveStatus,
    /// When the last change of view was first seen.
    pub input_time: Instant,
    /// The input time that the latencies count from.
    measured_input_time: Option<Instant>,
}

impl StatusTracker {
    pub fn new() -> Self {
        Self { status: LiveStatus::default(), input_time: Instant::now(), measured_input_time: None }
    }

    pub fn begin_change(&mut self) {
        let Diagnostics { gpu_failure, reference_length, iterations, .. } =
            std::mem::take(&mut self.status.diagnostics);
        self.status.diagnostics = Diagnostics { gpu_failure, reference_length, iterations, ..Diagnostics::default() };
        self.input_time = Instant::now();
    }

    pub fn add_plan_costs(&mut self, plan: &Diagnostics) {
        let total = &mut self.status.diagnostics;
        total.reference += plan.reference;
        total.table += plan.table;
        total.survey += plan.survey;
        total.references_computed += plan.references_computed;
        total.reference_length = plan.reference_length;
        total.iterations = plan.iterations;
    }

    pub fn set_phase(&mut self, phase: Phase, fraction: f32) {
        self.status.phase = phase;
        self.status.fraction = fraction.clamp(0.0, 1.0);
    }

    /// Records `time - input_time` as the latency of each stage that is newly complete.
    pub fn record_latencies(
        &mut self,
        input_time: Instant,
        time: Instant,
        has_first_region: bool,
        is_full_frame: bool,
    ) {
        let latencies = &mut self.status.latencies;
        let elapsed = time - input_time;
        if self.measured_input_time.replace(input_time) != Some(input_time) {
            *latencies = Latencies { preview: Some(elapsed), ..Latencies::default() };
        }
        if has_first_region || is_full_frame {
            latencies.first_region.get_or_insert(elapsed);
        }
        if is_full_frame && latencies.full_frame.is_none() {
            latencies.full_frame = Some(elapsed);
            self.status.missed_targets += u64::from(elapsed > Latencies::TARGET);
        }
    }
}
