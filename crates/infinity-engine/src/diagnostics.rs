//! Frame timings and work counters, and the fallback from the GPU to the CPU.

use std::time::Duration;

use crate::error::{Error, Result};

/// The timings and work counters of a frame.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Diagnostics {
    /// Iterating reference orbits. Other cores build the BLA table's lowest level meanwhile.
    pub reference: Duration,
    /// Finishing BLA tables.
    pub table: Duration,
    /// Probing the view for its iteration limit and color range.
    pub survey: Duration,
    /// Uploads, iteration and coloring, and the readback if there is one.
    pub pixels: Duration,
    /// Reference orbits computed; zero if cached ones were reused.
    pub references_computed: u32,
    /// Points in the longest reference orbit used.
    pub reference_length: u32,
    /// The iteration limit used.
    pub iterations: u64,
    /// The step and sample counters.
    pub counts: Counts,
    /// The GPU error that caused a fallback to the CPU, if any.
    pub gpu_failure: Option<String>,
}

impl Diagnostics {
    /// The sum of the stages.
    pub fn total(&self) -> Duration {
        self.reference + self.table + self.survey + self.pixels
    }

    /// The fallback to the CPU. After a GPU error it drops `gpu`, records the cause and returns `None`.
    pub(crate) fn catch_gpu_error<G, T>(&mut self, gpu: &mut Option<G>, result: Result<T>) -> Result<Option<T>> {
        let Err(Error::Gpu(cause)) = result else { return result.map(Some) };
        log::warn!("falling back to the CPU: {cause}");
        self.gpu_failure.get_or_insert(cause.to_string());
        *gpu = None;
        Ok(None)
    }
}

/// Sums over a frame's samples. A GPU counts steps and skipped iterations in one sample of 256.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counts {
    /// Single iterations taken.
    pub steps: u64,
    /// Iterations that BLA steps and series approximation skipped.
    pub skipped: u64,
    /// Samples finished by direct iteration.
    pub direct: u64,
    /// Samples finished by perturbation in hardware floats.
    pub float: u64,
    /// Samples finished in extended precision: double-single, quad-single or double-double.
    pub wide: u64,
}

impl Counts {
    /// Samples in all precisions.
    pub fn samples(&self) -> u64 {
        self.direct + self.float + self.wide
    }
}

impl std::ops::AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.steps += other.steps;
        self.skipped = self.skipped.saturating_add(other.skipped);
        self.direct += other.direct;
        self.float += other.float;
        self.wide += other.wide;
    }
}
