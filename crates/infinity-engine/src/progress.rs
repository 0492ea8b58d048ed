//! Progress reports, cancellation and cooperative time slicing.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::task::Poll;
use std::time::Duration;

use web_time::Instant;

use crate::error::{Error, Result};
use crate::parallel::{self, lock};

pub(crate) const IS_WEB: bool = cfg!(target_family = "wasm");
pub(crate) const DEFAULT_TIME_SLICE: Duration = Duration::from_millis(8);

/// The current stage of a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// Iterating a reference orbit.
    Reference,
    /// Iterating pixels.
    Pixels,
    /// Searching for a minibrot.
    Search,
}

/// A handle through which another thread polls a job's progress and cancels it. Clones share one state.
#[derive(Clone, Debug)]
pub struct Progress {
    state: Arc<SharedState>,
    /// The fractions of the job's pixels that this handle reports on.
    range: Range<f64>,
}

impl Default for Progress {
    fn default() -> Self {
        Self { state: Arc::default(), range: 0.0..1.0 }
    }
}

#[derive(Debug, Default)]
struct SharedState {
    is_cancelled: AtomicBool,
    stage: AtomicU8,
    fraction_bits: AtomicU32,
    /// The end of the current time slice. `None` if the job is not time-sliced.
    deadline: Mutex<Option<Instant>>,
}

impl Progress {
    /// A handle for a new job.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes the job return [`Error::Cancelled`] soon.
    pub fn cancel(&self) {
        self.state.is_cancelled.store(true, Relaxed);
    }

    /// The current stage.
    pub fn stage(&self) -> Stage {
        [Stage::Reference, Stage::Pixels, Stage::Search][usize::from(self.state.stage.load(Relaxed))]
    }

    /// How much of the current stage is done, from 0 to 1.
    pub fn fraction(&self) -> f32 {
        f32::from_bits(self.state.fraction_bits.load(Relaxed))
    }

    /// A handle for the step that covers `range` of this handle's pixels.
    pub(crate) fn subrange(&self, range: Range<f64>) -> Self {
        Self { state: self.state.clone(), range: self.to_job_fraction(range.start)..self.to_job_fraction(range.end) }
    }

    fn to_job_fraction(&self, fraction: f64) -> f64 {
        self.range.start + fraction * (self.range.end - self.range.start)
    }

    pub(crate) fn check_cancelled(&self) -> Result<()> {
        if self.state.is_cancelled.load(Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }

    pub(crate) fn report(&self, stage: Stage, fraction: f64) -> Result<()> {
        let fraction = if stage == Stage::Pixels { self.to_job_fraction(fraction) } else { fraction };
        self.state.stage.store(stage as u8, Relaxed);
        self.state.fraction_bits.store((fraction.clamp(0.0, 1.0) as f32).to_bits(), Relaxed);
        self.check_cancelled()
    }

    /// Lets the job run for `duration` before [`yield_if_expired`](Self::yield_if_expired) suspends it.
    pub(crate) fn start_time_slice(&self, duration: Duration) {
        *lock(&self.state.deadline) = Instant::now().checked_add(duration);
    }

    pub(crate) fn is_time_sliced(&self) -> bool {
        IS_WEB || lock(&self.state.deadline).is_some()
    }

    pub(crate) fn is_slice_expired(&self) -> bool {
        lock(&self.state.deadline).map_or(IS_WEB, |deadline| Instant::now() >= deadline)
    }

    /// Suspends a time-sliced job until its next slice if the current one has expired. Other jobs never suspend here.
    pub(crate) async fn yield_if_expired(&self) -> Result<()> {
        if self.is_slice_expired() {
            yield_now().await;
            // In a browser every job is time-sliced, even one that no task drives.
            if IS_WEB && self.is_slice_expired() {
                self.start_time_slice(DEFAULT_TIME_SLICE);
            }
        }
        self.check_cancelled()
    }

    /// [`parallel::map`]. A time-sliced job runs one task per thread at a time, and may suspend in between.
    pub(crate) async fn map<T: Send, U: Send>(
        &self,
        items: Vec<T>,
        grain: usize,
        f: impl Fn(T) -> U + Sync + Send,
    ) -> Result<Vec<U>> {
        if !self.is_time_sliced() {
            return Ok(parallel::map(items, grain, f));
        }
        let mut results = Vec::with_capacity(items.len());
        let mut items = items.into_iter();
        while items.len() > 0 {
            results.extend(parallel::map(items.by_ref().take(grain * parallel::thread_count()).collect(), grain, &f));
            self.yield_if_expired().await?;
        }
        Ok(results)
    }
}

/// Suspends the calling future once.
pub(crate) async fn yield_now() {
    let mut has_yielded = false;
    let poll = |context: &mut std::task::Context| {
        if std::mem::replace(&mut has_yielded, true) {
            return Poll::Ready(());
        }
        cfg_select! {
            target_family = "wasm" => crate::web::wake_after_events(context.waker()),
            _ => {
                context.waker().wake_by_ref();
                Poll::Pending
            }
        }
    };
    std::future::poll_fn(poll).await
}

/// Polls `job` with time slices that have always expired. Returns its result, and the number of times it yielded.
#[cfg(test)]
pub(crate) fn run_time_sliced<T>(progress: &Progress, job: impl Future<Output = Result<T>> + Send) -> (T, usize) {
    progress.start_time_slice(Duration::ZERO);
    let mut job = std::pin::pin!(job);
    let mut yield_count = 0;
    loop {
        match job.as_mut().poll(&mut std::task::Context::from_waker(std::task::Waker::noop())) {
            Poll::Ready(result) => return (result.unwrap(), yield_count),
            Poll::Pending => yield_count += 1,
        }
    }
}
