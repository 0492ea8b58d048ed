use std::ops::Range;

use glam::DVec2;

use super::r2::get_r2_point;
use super::size::Size;
use crate::parallel;

/// A rectangle of pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tile {
    /// The leftmost column.
    pub x: u32,
    /// The top row.
    pub y: u32,
    /// The column count.
    pub width: u32,
    /// The row count.
    pub height: u32,
}

impl Tile {
    /// The pixel count.
    pub fn area(self) -> u64 {
        u64::from(self.width) * u64::from(self.height)
    }

    pub(crate) fn center(self) -> DVec2 {
        DVec2::new(self.x.into(), self.y.into()) + self.size_as_dvec2() / 2.0
    }

    pub(crate) fn size_as_dvec2(self) -> DVec2 {
        DVec2::new(self.width.into(), self.height.into())
    }

    /// `count` points of the R2 sequence, scaled to this tile.
    pub(crate) fn generate_r2_points(self, count: u32) -> impl Iterator<Item = DVec2> {
        (1..=count)
            .map(move |index| DVec2::new(self.x.into(), self.y.into()) + get_r2_point(index) * self.size_as_dvec2())
    }

    /// The completed fraction of `bounds` before and after this tile, which is one of its [`split`](Self::split) parts.
    pub(crate) fn get_fraction_range(self, bounds: Self) -> Range<f64> {
        let above = u64::from(self.y - bounds.y) * u64::from(bounds.width);
        let before = above + u64::from(self.x - bounds.x) * u64::from(self.height);
        before as f64 / bounds.area() as f64..(before + self.area()) as f64 / bounds.area() as f64
    }

    /// Copies `rows`, the pixels of this tile, into `output`, the pixels of `bounds`.
    pub(crate) fn copy_rows<T: Copy + Send + Sync>(self, rows: &[T], bounds: Self, output: &mut [T]) {
        /// Page faults in `output` cost more than the copy, so they are distributed over the cores.
        const TASK_BYTES: usize = 4 << 20;
        let pixel_length = output.len() / bounds.area() as usize;
        let length = self.width as usize * pixel_length;
        let targets = output.chunks_exact_mut(bounds.width as usize * pixel_length).skip((self.y - bounds.y) as usize);
        let pairs = rows.chunks_exact(length).take(self.height as usize).zip(targets).collect();
        parallel::map(pairs, TASK_BYTES.div_ceil(length * size_of::<T>()), |(row, target)| {
            target[(self.x - bounds.x) as usize * pixel_length..][..length].copy_from_slice(row);
        });
    }

    /// Parts of at most the given size, row by row.
    pub(crate) fn split(self, width: u32, height: u32) -> impl Iterator<Item = Self> {
        let starts = |first: u32, length: u32, step: u32| (first..first + length).step_by(step as usize);
        starts(self.y, self.height, height).flat_map(move |y| {
            let height = height.min(self.y + self.height - y);
            let to_tile = move |x| Self { x, y, width: width.min(self.x + self.width - x), height };
            starts(self.x, self.width, width).map(to_tile)
        })
    }

    pub(crate) fn intersect(self, other: Self) -> Option<Self> {
        let x = self.x.max(other.x);
        let y = self.y.max(other.y);
        let right = (self.x + self.width).min(other.x + other.width);
        let bottom = (self.y + self.height).min(other.y + other.height);
        (x < right && y < bottom).then(|| Self { x, y, width: right - x, height: bottom - y })
    }

    /// The same rectangle on a grid `factor` times as fine.
    pub(crate) fn scale(self, factor: u32) -> Self {
        Self { x: self.x * factor, y: self.y * factor, width: self.width * factor, height: self.height * factor }
    }

    pub(crate) fn expand(self, margin: u32) -> Self {
        let x = self.x.saturating_sub(margin);
        let y = self.y.saturating_sub(margin);
        Self { x, y, width: self.x + self.width + margin - x, height: self.y + self.height + margin - y }
    }
}

impl From<Size> for Tile {
    /// The whole image.
    fn from(size: Size) -> Self {
        Self { x: 0, y: 0, width: size.width(), height: size.height() }
    }
}
