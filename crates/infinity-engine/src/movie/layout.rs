//! The shape of the exponential map, and the part of it that a frame reads.
//!
//! The column is the counterclockwise angle about the center, and the row increases as the logarithm of the radius
//! decreases, so zooming in is a translation down the map. Row 0 is at the corner of the scene's own frame. A texel of
//! level 0 is one pixel wide at a frame's corner, and smaller toward the center. Each further level has half the
//! resolution and is iterated separately, as in a clipmap, so a frame reads only about two octaves of each.
//!
//! A pixel is the mean of four bilinear taps a quarter of a pixel from its center, which has the variance of a one-pixel
//! box filter. Where texels are wider than `FILTER_FOOTPRINT`, the tap offset is reduced to compensate. From
//! `FIRST_BLEND_OCTAVES` inside the corner, the first half of each octave blends one level into the next.

use std::f64::consts::{LN_2, TAU};
use std::ops::Range;

use super::camera::CameraPose;
use crate::error::Result;
use crate::geometry::{Size, Tile};
use crate::gpu::constants::{FIRST_BLEND_OCTAVES, MAX_MAP_LEVEL_COUNT, MIN_FILTER_RADIUS, ROW_PHASE_COUNT};
use crate::limits;
use crate::samples::layout::SampleLayout;
use crate::scene::Scene;

/// How far a pan, a skew and motion blur together reach outside the corner of a centered frame.
pub(super) const MAX_OUTER_OCTAVES: f64 = 1.25;
/// How far the frames whose strips are iterated together may be from the first of them.
pub(super) const PREFETCH_OCTAVES: f64 = 1.0;

#[derive(Clone, Debug)]
pub(crate) struct MapLevel {
    pub column_count: u32,
    pub rows_per_octave: u32,
    /// The row count of a strip, the unit that is iterated.
    pub strip_height: u32,
    /// The level's ring buffer of colors, within the atlas of all levels.
    pub ring: Tile,
    /// The depths inside a frame's corner at which the level is read, in octaves.
    octaves: Range<f64>,
    /// The rows that the filter reads beyond those.
    margin_rows: f64,
    /// Rows are colored in aligned blocks of this height.
    block_height: u32,
}

impl MapLevel {
    fn new(
        column_count: u32,
        rows_per_octave: u32,
        octaves: Range<f64>,
        strip_octaves: f64,
        corner_radius: f64,
    ) -> Self {
        let min_texel_width = corner_radius * (-octaves.end).exp2() * TAU / f64::from(column_count);
        let margin_rows = 0.25 / min_texel_width + 2.0;
        let block_height = (rows_per_octave / 12).next_multiple_of(ROW_PHASE_COUNT).max(ROW_PHASE_COUNT);
        let round_to_blocks = |rows: f64| (rows.ceil() as u32).next_multiple_of(block_height);
        let frame_rows = (octaves.end - octaves.start) * f64::from(rows_per_octave) + 2.0 * margin_rows;
        Self {
            column_count,
            rows_per_octave,
            strip_height: round_to_blocks(strip_octaves * f64::from(rows_per_octave)),
            ring: Tile { x: 0, y: 0, width: column_count, height: round_to_blocks(frame_rows) + block_height },
            octaves,
            margin_rows,
            block_height,
        }
    }

    /// The row of the ring buffer at the corner of a frame with zoom `octaves`. Every row that is read is then positive.
    pub fn get_corner_ring_row(&self, octaves: f64) -> f32 {
        let outer_row = self.octaves.start * f64::from(self.rows_per_octave);
        ((octaves * f64::from(self.rows_per_octave) + outer_row).rem_euclid(self.ring.height.into()) - outer_row) as f32
    }

    /// The indices of the strips that contain `rows`.
    pub fn get_strip_range(&self, rows: &Range<i64>) -> Range<i64> {
        let height = i64::from(self.strip_height);
        rows.start.div_euclid(height)..(rows.end - 1).div_euclid(height) + 1
    }
}

#[derive(Clone, Debug)]
pub(crate) struct MapLayout {
    pub frame: Size,
    /// From a frame's center to its corner, in pixels.
    pub corner_radius: f64,
    pub levels: Vec<MapLevel>,
}

impl MapLayout {
    /// Fails if the part of level 0 that is held at once does not fit in memory.
    pub fn new(frame: Size, scene: &Scene) -> Result<Self> {
        /// The column count is rounded to a mantissa of this size or up to twice as large.
        const MIN_COLUMN_MANTISSA: u32 = 24;
        const MIN_ROWS_PER_OCTAVE: u32 = 5;
        /// The height of a strip of level 0 with one sample. Coarser levels have higher ones, so that each occupies a GPU.
        const FIRST_STRIP_OCTAVES: f64 = 2.0 / 3.0;
        const MAX_STRIP_OCTAVES: f64 = 8.0;
        const COLOR_BYTES: u64 = 8;
        let corner_radius = (f64::from(frame.width()).hypot(frame.height().into()) / 2.0).max(8.0);
        let exponent = ((TAU * corner_radius) as u32 / MIN_COLUMN_MANTISSA).ilog2();
        let first_column_count = ((TAU * corner_radius / f64::from(1 << exponent)).round() as u32) << exponent;
        let first_row_count = (f64::from(first_column_count) * LN_2 / TAU).round() as u32;
        let max_level = (first_row_count / MIN_ROWS_PER_OCTAVE).ilog2().min(MAX_MAP_LEVEL_COUNT as u32 - 1);
        let mut levels: Vec<MapLevel> = Vec::new();
        for index in 0..=max_level {
            let scale = f64::from(1 << index);
            let row_count = (f64::from(first_row_count) / scale).round();
            let column_count = if index == 0 { first_column_count } else { (row_count * TAU / LN_2).round() as u32 };
            let blend_start = f64::from(FIRST_BLEND_OCTAVES) + f64::from(index);
            let outer = if index == 0 { -MAX_OUTER_OCTAVES } else { blend_start - 1.0 };
            let center = (corner_radius / f64::from(MIN_FILTER_RADIUS)).log2();
            let inner = if index == max_level { center } else { blend_start + 0.5 };
            let strip_octaves = (FIRST_STRIP_OCTAVES * scale / f64::from(scene.samples)).min(MAX_STRIP_OCTAVES);
            let mut level = MapLevel::new(column_count, row_count as u32, outer..inner, strip_octaves, corner_radius);
            // The coarser levels lie side by side, below level 0.
            level.ring.x = levels.iter().skip(1).map(|level| level.column_count).sum();
            level.ring.y = levels.first().map_or(0, |first| first.ring.height);
            levels.push(level);
        }
        let sample_bytes = SampleLayout::from_scene(scene).byte_size() as u64 * u64::from(scene.samples.pow(2));
        // Level 0 takes about three quarters of the memory.
        let MapLevel { column_count, rows_per_octave, strip_height, ring, ref octaves, .. } = levels[0];
        let row_count = (octaves.end * f64::from(rows_per_octave)) as u64 + 2 * u64::from(strip_height);
        let byte_count = row_count * u64::from(column_count) * sample_bytes + ring.area() * COLOR_BYTES;
        let subject = format_args!("a movie of size {frame} with samples = {}", scene.samples);
        limits::check_memory(byte_count, subject)?;
        Ok(Self { frame, corner_radius, levels })
    }

    /// The base-2 logarithm of the radius in the plane at row 0, before the transform.
    pub fn get_log2_corner_radius(&self, scene: &Scene) -> f64 {
        (4.0 * self.corner_radius / f64::from(self.frame.height())).log2() - scene.viewport.zoom().log2()
    }

    /// The rows of `level` that a frame reads, in whole blocks.
    pub fn get_row_range(&self, level: &MapLevel, pose: &CameraPose) -> Range<i64> {
        let frame_outer = (self.corner_radius / pose.max_radius.max(self.corner_radius)).log2();
        let to_row = |octaves: f64| (pose.octaves + octaves) * f64::from(level.rows_per_octave);
        let block_height = f64::from(level.block_height);
        let start = ((to_row(level.octaves.start.max(frame_outer)) - level.margin_rows) / block_height).floor();
        let end = ((to_row(level.octaves.end) + level.margin_rows) / block_height).ceil();
        (start * block_height) as i64..(end * block_height) as i64
    }
}
