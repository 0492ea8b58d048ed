//! The throughput estimator.

use std::time::Duration;

/// An estimate of the units of work that a device completes in a second.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(crate) struct Throughput(pub f64);

impl Throughput {
    pub fn from_measurement(units: f64, elapsed: Duration) -> Self {
        const MIN_SECONDS: f64 = 1e-5;
        Self(units / elapsed.as_secs_f64().max(MIN_SECONDS))
    }

    /// The units of work that fit in `duration`.
    pub fn get_capacity(self, duration: Duration) -> f64 {
        self.0 * duration.as_secs_f64()
    }

    /// Adds a measurement. A lower rate counts only if the work `is_saturating`, since overhead dominates a small job.
    pub fn update(&mut self, units: f64, elapsed: Duration, is_saturating: bool) {
        /// The weight of a higher rate, and the fraction of it that is reached at once.
        const RISE_WEIGHT: f64 = 0.2;
        const MIN_RISE_FRACTION: f64 = 0.8;
        /// The weight of a lower rate, and the fraction of the estimate that one measurement leaves at least.
        const FALL_WEIGHT: f64 = 0.6;
        const MIN_FALL_FRACTION: f64 = 0.5;
        let Self(rate) = Self::from_measurement(units, elapsed);
        if rate > self.0 {
            self.0 = (self.0 + RISE_WEIGHT * (rate - self.0)).max(MIN_RISE_FRACTION * rate);
        } else if is_saturating {
            self.0 = (self.0 + FALL_WEIGHT * (rate - self.0)).max(MIN_FALL_FRACTION * self.0);
        }
    }
}
