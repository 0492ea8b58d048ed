//! Probes of the map, from which a movie's iteration limit and colors follow. They depend on the scene alone: not on the
//! camera, and not on the frame size, apart from the aspect ratio's effect on the scene's own view.

use glam::DVec2;

use super::opening::get_centered_octaves;
use crate::error::Result;
use crate::geometry::Tile;
use crate::plan::{PlanContext, Planner, Region, View};
use crate::samples::mapping::PolarMapping;
use crate::scene::ColorRange;
use crate::task::block_on;

pub(super) const PROBES_PER_BAND: usize = 64;
const MAX_BAND_COUNT: u32 = 1024;
/// The grid on which probes are placed.
const COLUMN_COUNT: u32 = 2320;
const ROWS_PER_OCTAVE: u32 = 256;

#[derive(Clone, Debug)]
pub(super) struct Survey {
    /// The highest limit that any frame needs.
    pub iteration_limit: u64,
    /// The automatic color range of the scene's own view.
    pub view_range: ColorRange,
    /// The minimum count in the disk around that view, which lies on its boundary.
    pub min_count: f64,
    pub octaves_per_band: f64,
    /// The ascending counts in each band of the map outside that disk.
    pub bands: Vec<Vec<f64>>,
}

impl Survey {
    pub fn compute(planner: &mut Planner, view: View, context: &mut PlanContext) -> Result<Self> {
        const BORDER_PROBE_COUNT: u32 = 256;
        /// The distance to the corner of a 16:9 frame, in frame heights.
        const CORNER_RADIUS: f64 = 1.02;
        let octaves = -get_centered_octaves(view.scene, 1.0);
        let polar = PolarMapping {
            column_count: COLUMN_COUNT,
            rows_per_octave: ROWS_PER_OCTAVE,
            log2_outer_radius: (4.0 * CORNER_RADIUS).log2() - view.scene.viewport.zoom().log2() + octaves,
            transform: view.scene.viewport.transform(),
        };
        let corner_row = octaves * f64::from(ROWS_PER_OCTAVE);
        let outside = Tile { x: 0, y: 0, width: COLUMN_COUNT, height: corner_row as u32 };

        let mut iteration_limit = block_on(planner.find_iteration_limit(view, view.grid.into(), context))?;
        let view_range = block_on(planner.find_color_range(view, iteration_limit, context))?;
        let bounds = Tile { height: outside.height + ROWS_PER_OCTAVE, ..outside };
        for area in bounds.split(COLUMN_COUNT, ROWS_PER_OCTAVE.max(bounds.height / MAX_BAND_COUNT)) {
            let region = Region { area, polar: Some(&polar) };
            iteration_limit = iteration_limit.max(block_on(planner.find_iteration_limit(view, region, context))?);
        }

        // The first of `positions` is the outermost.
        let mut probe_counts = |positions: &[DVec2]| {
            let area = Tile { y: positions[0].y as u32, height: 1, ..outside };
            let region = Region { area, polar: Some(&polar) };
            block_on(planner.probe_counts(view, region, iteration_limit, positions, context))
        };
        let step = f64::from(COLUMN_COUNT) / f64::from(BORDER_PROBE_COUNT);
        let border: Vec<_> =
            (0..BORDER_PROBE_COUNT).map(|index| DVec2::new(f64::from(index) * step, corner_row)).collect();
        let min_count = probe_counts(&border)?.into_iter().flatten().fold(f64::INFINITY, f64::min);
        let band_count = (octaves.ceil() as u32).min(MAX_BAND_COUNT);
        let mut positions: Vec<_> = outside.generate_r2_points(band_count * PROBES_PER_BAND as u32).collect();
        positions.sort_by(|a, b| a.y.total_cmp(&b.y));
        let mut bands = Vec::new();
        for batch in positions.chunks(8 * PROBES_PER_BAND) {
            for band in probe_counts(batch)?.chunks(PROBES_PER_BAND) {
                let mut counts: Vec<_> = band.iter().flatten().copied().collect();
                counts.sort_by(f64::total_cmp);
                bands.push(counts);
            }
        }
        let octaves_per_band = octaves / f64::from(band_count.max(1));
        Ok(Self { iteration_limit, view_range, min_count, octaves_per_band, bands })
    }

    /// Serializes the survey: five scalars, and then each band's length and counts.
    pub fn to_words(&self) -> Vec<u64> {
        let floats = [self.view_range.start, self.view_range.unit, self.min_count, self.octaves_per_band];
        let mut words = [&[self.iteration_limit][..], &floats.map(f64::to_bits)].concat();
        for band in &self.bands {
            words.push(band.len() as u64);
            words.extend(band.iter().map(|count| count.to_bits()));
        }
        words
    }

    pub fn from_words(words: &[u64]) -> Option<Self> {
        let (&[iteration_limit, ref floats @ ..], mut remainder) = words.split_first_chunk::<5>()?;
        let [start, unit, min_count, octaves_per_band] = floats.map(f64::from_bits);
        let mut bands = Vec::new();
        while let Some(&length) = remainder.split_off_first() {
            bands.push(remainder.split_off(..length as usize)?.iter().copied().map(f64::from_bits).collect());
        }
        Some(Self { iteration_limit, view_range: ColorRange { start, unit }, min_count, octaves_per_band, bands })
    }
}
