//! Tiles, batches and generations.

use std::collections::VecDeque;
use std::time::Duration;

use super::throughput::Throughput;
use crate::geometry::{Size, Tile};

/// The height of a tile, and its width under [`Policy::Adaptive`].
const TILE_SIZE: u32 = 128;

/// How an image is split into tiles, and tiles into batches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Policy {
    /// Squares of 128 pixels, in batches that take about the budget at the measured throughput.
    #[default]
    Adaptive,
    /// The fixed tiling published for Mandelbrot Metal: tiles 128 pixels high, in `clamp(width / 256, 1, 3)` columns,
    /// 3 tiles per batch. `next_batch` ignores `budget`.
    Published,
}

/// Identifies one request. Work of an older one must not be shown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Generation(u64);

/// Tiles to render together.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Batch {
    /// The request that they belong to.
    pub generation: Generation,
    /// The tiles, nearest the center first.
    pub tiles: Vec<Tile>,
    /// Whether a pan interrupted these tiles, so that most of their pixels may be finished already.
    pub is_rescan: bool,
}

impl Batch {
    /// The pixels in its tiles.
    pub fn area(&self) -> u64 {
        self.tiles.iter().map(|tile| tile.area()).sum()
    }
}

/// Hands out an image's tiles from the center outwards, in bounded batches. The engine's own passes use it.
///
/// ```
/// use std::time::Duration;
/// use infinity_engine::{Size, schedule::{Policy, Scheduler}};
/// let mut scheduler = Scheduler::new(Policy::Adaptive);
/// scheduler.restart(Size::new(1320, 2868)?);
/// while let Some(batch) = scheduler.next_batch(Duration::from_millis(4)) {
///     // Render `batch.tiles`, then:
///     scheduler.record(batch.area(), Duration::from_millis(1));
///     scheduler.complete(&batch);
/// }
/// assert!(scheduler.is_finished());
/// # Ok::<(), infinity_engine::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Scheduler {
    policy: Policy,
    generation: Generation,
    queued: VecDeque<Tile>,
    /// Tiles that were in flight at a pan. They follow those in `queued`.
    interrupted: VecDeque<Tile>,
    in_flight: Vec<Batch>,
    pixel_throughput: Option<Throughput>,
}

impl Scheduler {
    /// A scheduler with no queued tiles.
    pub fn new(policy: Policy) -> Self {
        Self { policy, ..Self::default() }
    }

    /// Starts on an image of `size`, and supersedes every batch handed out so far.
    pub fn restart(&mut self, size: Size) -> Generation {
        self.restart_area(size, size.into())
    }

    /// [`restart`](Self::restart) for one `area` of the image.
    pub(crate) fn restart_area(&mut self, size: Size, area: Tile) -> Generation {
        self.cancel();
        self.enqueue(size, [area]);
        self.generation
    }

    /// Drops all tiles, and supersedes every batch handed out so far.
    pub fn cancel(&mut self) {
        self.queued.clear();
        self.interrupted.clear();
        self.in_flight.clear();
        self.generation.0 += 1;
    }

    /// Follows an image that has moved `right` and `down`, and supersedes every batch handed out so far.
    ///
    /// The queued tiles move with it, and the exposed edges join them. The tiles of batches that were not
    /// [completed](Self::complete) are handed out again last.
    pub fn pan(&mut self, size: Size, right: i32, down: i32) -> Generation {
        /// Bounds the number of thin tiles that repeated small pans create.
        const MAX_TILE_COUNT: usize = 1 << 12;
        let image = Tile::from(size);
        let translate = |tile: Tile| {
            let [left, right] = [tile.x, tile.x + tile.width].map(|x| x.saturating_add_signed(right).min(image.width));
            let [top, bottom] = [tile.y, tile.y + tile.height].map(|y| y.saturating_add_signed(down).min(image.height));
            Some(Tile { x: left, y: top, width: right - left, height: bottom - top }).filter(|tile| tile.area() > 0)
        };
        let Some(retained) = translate(image).filter(|_| self.queued.len() < MAX_TILE_COUNT) else {
            return self.restart(size);
        };
        self.interrupted.extend(self.in_flight.drain(..).flat_map(|batch| batch.tiles));
        for tiles in [&mut self.queued, &mut self.interrupted] {
            *tiles = tiles.iter().copied().filter_map(translate).collect();
        }
        if self.interrupted.len() > MAX_TILE_COUNT {
            self.interrupted = retained.split(TILE_SIZE, TILE_SIZE).collect();
        }
        let columns =
            Tile { x: if right > 0 { 0 } else { retained.width }, width: image.width - retained.width, ..retained };
        let rows =
            Tile { y: if down > 0 { 0 } else { retained.height }, height: image.height - retained.height, ..image };
        self.enqueue(size, [columns, rows]);
        self.generation.0 += 1;
        self.generation
    }

    fn enqueue(&mut self, size: Size, areas: impl IntoIterator<Item = Tile>) {
        let width = match self.policy {
            Policy::Adaptive => TILE_SIZE,
            Policy::Published => size.width().div_ceil((size.width() / 256).clamp(1, 3)),
        };
        self.queued.extend(areas.into_iter().flat_map(|area| area.split(width, TILE_SIZE)));
        let get_offset_sqr =
            |start: u32, length: u32, total: u32| u64::from((2 * start + length).abs_diff(total)).pow(2);
        self.queued.make_contiguous().sort_by_cached_key(|tile| {
            get_offset_sqr(tile.x, tile.width, size.width()) + get_offset_sqr(tile.y, tile.height, size.height())
        });
    }

    /// The next tiles, or `None` once all are handed out. A batch has at least one.
    pub fn next_batch(&mut self, budget: Duration) -> Option<Batch> {
        const INITIAL_THROUGHPUT: Throughput = Throughput(1e7);
        let max_area = self.pixel_throughput.unwrap_or(INITIAL_THROUGHPUT).get_capacity(budget);
        let batch = match self.policy {
            Policy::Adaptive => self.take_batch(max_area as u64, usize::MAX),
            Policy::Published => self.take_batch(u64::MAX, 3),
        };
        Some(batch).filter(|batch| !batch.tiles.is_empty())
    }

    /// Up to `max_tile_count` tiles of at most `max_area` pixels in all, or else some rows of the first tile. The batch
    /// is empty once all are handed out.
    pub fn take_batch(&mut self, mut max_area: u64, max_tile_count: usize) -> Batch {
        const MIN_ROW_COUNT: u64 = 16;
        let is_rescan = self.queued.is_empty() && !self.interrupted.is_empty();
        let queue = if is_rescan { &mut self.interrupted } else { &mut self.queued };
        let mut tiles = Vec::new();
        while let Some(tile) = queue.pop_front_if(|tile| tile.area() <= max_area && tiles.len() < max_tile_count) {
            max_area -= tile.area();
            tiles.push(tile);
        }
        if let Some(tile) = queue.pop_front_if(|_| tiles.is_empty() && max_tile_count > 0) {
            let row_count = (max_area / u64::from(tile.width) / MIN_ROW_COUNT).max(1) * MIN_ROW_COUNT;
            let height = row_count.min(tile.height.into()) as u32;
            tiles.push(Tile { height, ..tile });
            if height < tile.height {
                queue.push_front(Tile { y: tile.y + height, height: tile.height - height, ..tile });
            }
        }
        let batch = Batch { generation: self.generation, tiles, is_rescan };
        self.in_flight.extend((!batch.tiles.is_empty()).then(|| batch.clone()));
        batch
    }

    /// Marks a batch as rendered, so that a later pan does not hand its tiles out again.
    pub fn complete(&mut self, batch: &Batch) {
        if let Some(index) = self.in_flight.iter().position(|other| other == batch) {
            self.in_flight.remove(index);
        }
    }

    /// Hands a batch's tiles out again next, unless it is superseded.
    pub fn retry(&mut self, batch: &Batch) {
        if self.is_current(batch.generation) {
            self.complete(batch);
            batch.tiles.iter().rev().for_each(|&tile| self.queued.push_front(tile));
        }
    }

    /// Whether work of `generation` may still be shown.
    pub fn is_current(&self, generation: Generation) -> bool {
        generation == self.generation
    }

    /// Whether every tile has been handed out and [completed](Self::complete).
    pub fn is_finished(&self) -> bool {
        self.remaining() == 0 && self.in_flight.is_empty()
    }

    /// The number of tiles not yet handed out.
    pub fn remaining(&self) -> usize {
        self.queued.len() + self.interrupted.len()
    }

    /// The pixels that have never been handed out.
    pub(crate) fn queued_area(&self) -> u64 {
        self.queued.iter().map(|tile| tile.area()).sum()
    }

    /// Updates the throughput estimate from finished work of any generation.
    pub fn record(&mut self, pixels: u64, elapsed: Duration) {
        let measured = Throughput::from_measurement(pixels as f64, elapsed);
        self.pixel_throughput.get_or_insert(measured).update(pixels as f64, elapsed, true);
    }
}
