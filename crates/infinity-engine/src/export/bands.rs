//! Renders an image in horizontal bands from the top down, pipelined with the threads that consume them.

use std::ops::Range;
use std::sync::mpsc::{IntoIter, sync_channel};
use std::time::Instant;

use crate::error::{Error, Result};
use crate::geometry::Tile;
use crate::progress::Stage;
use crate::render::{Plan, Renderer};

/// The maximum sample count of a band, which is enough to saturate a large GPU.
pub(super) const MAX_BAND_SAMPLES: u64 = 1 << 23;
const FIRST_BAND_SAMPLES: u64 = 1 << 20;
/// The target duration of a band, which bounds the work that an interruption loses.
const BAND_SECONDS: f64 = 2.0;

/// Calls `render` on bands that cover `rows` after the first `completed_rows`. Each band but the last is a multiple
/// of `row_alignment` rows high.
pub(super) fn render_bands(
    renderer: &mut Renderer,
    plan: &mut Plan,
    rows: Range<u32>,
    completed_rows: u32,
    row_alignment: u32,
    mut render: impl FnMut(&mut Renderer, &mut Plan, Tile) -> Result<()>,
) -> Result<()> {
    let region = Tile { x: 0, y: rows.start, width: plan.size().width(), height: rows.len() as u32 };
    let row_samples = u64::from(region.width) * u64::from(plan.get_max_samples_per_axis().pow(2));
    let mut y = rows.start + completed_rows;
    let mut sample_budget = FIRST_BAND_SAMPLES;
    while y < rows.end {
        let height = (sample_budget / row_samples / u64::from(row_alignment)).max(1) * u64::from(row_alignment);
        let band = Tile { y, height: height.min((rows.end - y).into()) as u32, ..region };
        let start_time = Instant::now();
        with_progress_range(renderer, band.get_fraction_range(region), |renderer| render(renderer, plan, band))?;
        let samples_per_second = (height * row_samples) as f64 / start_time.elapsed().as_secs_f64();
        sample_budget = ((samples_per_second * BAND_SECONDS) as u64).min(MAX_BAND_SAMPLES);
        y += band.height;
    }
    renderer.progress.report(Stage::Pixels, 1.0)
}

/// Runs `step` with its progress mapped to `range` of the renderer's job.
pub(super) fn with_progress_range<T>(
    renderer: &mut Renderer,
    range: Range<f64>,
    step: impl FnOnce(&mut Renderer) -> T,
) -> T {
    let parent = renderer.progress.clone();
    renderer.progress = parent.subrange(range);
    let result = step(renderer);
    renderer.progress = parent;
    result
}

/// Runs `consume` on another thread, over the items that `produce` sends through a channel of capacity 1.
pub(super) fn run_pipelined<T: Send>(
    consume: impl FnOnce(IntoIter<T>) -> Result<()> + Send,
    produce: impl FnOnce(&dyn Fn(T) -> Result<()>) -> Result<()>,
) -> Result<()> {
    let (sender, receiver) = sync_channel(1);
    std::thread::scope(|scope| {
        let consumer = scope.spawn(|| consume(receiver.into_iter()));
        let produced = produce(&move |item| sender.send(item).map_err(|_| Error::Cancelled));
        // The consumer's error takes precedence, since it causes the producer's.
        consumer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).and(produced)
    })
}
