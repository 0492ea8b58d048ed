//! A movie's colors. A count has one palette position at every zoom, so nothing flickers or pulses.
//!
//! Counts that the scene shows have the scene's colors. Those below them, which may be nearly all that the movie
//! shows, follow a palette spline: a monotone cubic that advances equally far along the palette in each octave of zoom.

use std::sync::Arc;

use glam::Vec2;

use super::survey::{PROBES_PER_BAND, Survey};
use crate::color::params::{ColorParams, ColorUniforms, PaletteLutCache};
use crate::gpu::constants::ROW_PHASE_COUNT;
use crate::gpu_struct::gpu_struct;
use crate::samples::texel::Texel;
use crate::scene::{Appearance, ColorRange};

/// The maximum span of the lowest 95% of a band's counts, in palette cycles.
const MAX_CYCLES_SHOWN: f64 = 0.8;

gpu_struct! {
    /// The start of one cubic piece of the palette spline.
    pub(super) struct SplineKnot {
        texel: Texel,
        /// The position on the palette, relative to the last knot's.
        cycles: f32,
        /// The reciprocal of the count interval to the next knot.
        inverse_interval: f32,
        /// The coefficients of `t`, `t^2` and `t^3`, where `t` is the fraction of that interval, and then padding.
        terms: [f32; 4],
    }
}

impl SplineKnot {
    fn count(&self) -> f64 {
        self.texel.smooth().unwrap_or_default()
    }
}

gpu_struct! {
    /// The parameters for coloring some rows of a strip, in addition to the [`FrameColors`].
    pub(super) struct StripUniforms {
        /// The texels, within the strip.
        pub origin: [u32; 2],
        pub size: [u32; 2],
        /// The level's ring buffer within the atlas, and the row of it that has the strip's row 0.
        pub ring_origin: [u32; 2],
        pub ring_height: u32,
        pub ring_row: u32,
        /// How a GPU divides the atlas into pages.
        pub page_shift: u32,
        pub page_column_count: u32,
        pub radians_per_column: f32,
        pub octaves_per_row: f32,
        pub spline_offset: f32,
        pub spline_scale: f32,
        pub phase_count: u32,
        pub _padding: u32,
        /// For each row phase to color: the remainder of its rows, the base-2 logarithm of the texels per pixel at the
        /// strip's row 0, the frame's rotation in radians, and padding.
        pub phases: [[f32; 4]; ROW_PHASE_COUNT as usize],
    }
}

impl StripUniforms {
    /// `uniforms` for the texel `x`, `y`: with the light direction in the map's axes, and lengths in its texels.
    #[inline]
    pub fn adjust_color(&self, uniforms: ColorUniforms, phase: [f32; 4], x: u32, y: u32) -> ColorUniforms {
        let [_, log2_texels_per_pixel, rotation, _] = phase;
        let outward = Vec2::from_angle((x as f32 + 0.5) * self.radians_per_column - rotation);
        let inward = Vec2::new(-outward.x, outward.y);
        let light_direction = [inward.perp(), inward].map(|axis| axis.dot(uniforms.light_direction.into()));
        let texels_per_pixel = (log2_texels_per_pixel + (y as f32 + 0.5) * self.octaves_per_row).exp2();
        ColorUniforms { light_direction, ..uniforms }.scale_grid(texels_per_pixel)
    }
}

/// The colors of one appearance.
#[derive(Clone)]
pub(super) struct FrameColors {
    pub params: ColorParams,
    /// The appearance's transfer curve applies from the count of the last knot upward.
    pub knots: Arc<[SplineKnot]>,
    /// The palette position is `spline_offset + spline_scale * spline(count)`.
    pub spline_offset: f32,
    pub spline_scale: f32,
}

impl FrameColors {
    /// `uniforms`, with its position on the palette fixed if the count belongs to the palette spline.
    #[inline]
    pub fn apply_palette_spline(&self, uniforms: ColorUniforms, count: Option<f64>) -> ColorUniforms {
        let (Some(count), [segments @ .., spline_end]) = (count, &self.knots[..]) else { return uniforms };
        if segments.is_empty() || count >= spline_end.count() {
            return uniforms;
        }
        let knot = segments[segments.partition_point(|knot| knot.count() <= count).saturating_sub(1)];
        let t = (count - knot.count()) as f32 * knot.inverse_interval;
        let [linear, square, cube, _] = knot.terms;
        let cycles = knot.cycles + t * (linear + t.max(0.0) * (square + t * cube));
        ColorUniforms { offset: self.spline_offset + self.spline_scale * cycles, inverse_cycle: 0.0, ..uniforms }
    }
}

pub(super) struct MovieColors {
    knots: Arc<[SplineKnot]>,
    spline_end: f64,
    /// The `cycle` that the spline was fitted for.
    cycle: f64,
    view_range: ColorRange,
    palettes: PaletteLutCache,
}

impl MovieColors {
    pub fn new(appearance: &Appearance, survey: &Survey) -> Self {
        /// The rise is rounded to so many steps per octave, because a change in it is multiplied by the zoom's depth.
        const RISE_STEPS: f64 = 4.0;
        let range @ ColorRange { start, unit } = appearance.range.unwrap_or(survey.view_range);
        let get_cycles = |count| appearance.position_at(count, range);
        let spline_end = survey.min_count.min(start);
        // A still spans about this much of the palette in the outer octave, where most of its area is.
        let cycles_per_octave = (get_cycles(start + 2.0 * unit) - get_cycles(start)).clamp(0.05, 1.0);
        let counts = find_quantiles(&survey.bands, spline_end);
        // If an octave also contains the counts of many later ones, the full rate would average their colors to gray.
        let max_rise = cycles_per_octave * survey.octaves_per_band;
        let rise = MAX_CYCLES_SHOWN / get_mean_band_span(&survey.bands, &counts);
        let rise = ((rise.log2() * RISE_STEPS).round() / RISE_STEPS).exp2().max(max_rise / 4.0).min(max_rise);
        let slope = (get_cycles(spline_end + unit / 64.0) - get_cycles(spline_end)) * 64.0 / unit;
        Self {
            knots: fit_spline(&counts, rise, slope).into(),
            spline_end,
            cycle: appearance.cycle,
            view_range: survey.view_range,
            palettes: PaletteLutCache::default(),
        }
    }

    pub fn has_palette_spline(&self) -> bool {
        self.knots.len() > 1
    }

    /// For frames that are `frame_height` pixels high.
    pub fn get_frame_colors(
        &mut self,
        appearance: &Appearance,
        frame_height: u32,
        samples_per_axis: u32,
    ) -> FrameColors {
        let uniforms =
            ColorUniforms::new(appearance, self.view_range, frame_height * samples_per_axis, samples_per_axis);
        let range = appearance.range.unwrap_or(self.view_range);
        FrameColors {
            params: ColorParams { uniforms, palette: self.palettes.get_or_build(appearance), shader: None },
            knots: self.knots.clone(),
            spline_offset: appearance.position_at(self.spline_end, range).rem_euclid(1.0) as f32,
            spline_scale: (self.cycle / appearance.cycle) as f32,
        }
    }
}

/// Ascending counts that end at `spline_end`, at intervals of [`PROBES_PER_BAND`] probes.
fn find_quantiles(bands: &[Vec<f64>], spline_end: f64) -> Vec<f64> {
    /// Closer counts would spread rounding noise over the palette.
    const MIN_INTERVAL: f64 = 0.1;
    let mut counts: Vec<_> = bands.iter().flatten().copied().filter(|&count| count < spline_end).collect();
    counts.sort_by(|a, b| b.total_cmp(a));
    let mut quantiles = vec![spline_end];
    quantiles.extend(counts.into_iter().skip(PROBES_PER_BAND - 1).step_by(PROBES_PER_BAND));
    quantiles.dedup_by(|next, previous| *previous - *next < MIN_INTERVAL);
    quantiles.reverse();
    quantiles
}

/// How many `quantiles` lie within a band's counts, on average, excluding its highest 5%.
fn get_mean_band_span(bands: &[Vec<f64>], quantiles: &[f64]) -> f64 {
    let rank = |count: f64| quantiles.partition_point(|&quantile| quantile < count);
    let get_span = |band: &Vec<f64>| Some(rank(*band.get(band.len() * 19 / 20)?) - rank(band[0]));
    bands.iter().filter_map(get_span).sum::<usize>() as f64 / bands.len().max(1) as f64
}

/// A monotone cubic that rises by `rise` from each count to the next, to end at zero with about `end_slope`.
fn fit_spline(counts: &[f64], rise: f64, end_slope: f64) -> Vec<SplineKnot> {
    let last = counts.len() - 1;
    let gap = |index: usize| counts[index + 1] - counts[index];
    let slope = |index: usize| match index {
        0 => rise / gap(0),
        _ if index == last => end_slope.min(3.0 * rise / gap(last - 1)),
        _ => 2.0 * rise / (gap(index - 1) + gap(index)),
    };
    let knot = |(index, &count): (usize, &f64)| {
        let integer = count.max(0.0) as u64;
        let texel = Texel::escaped(integer, count - integer as f64);
        let cycles = (-rise * (last - index) as f64) as f32;
        if index == last {
            return SplineKnot { texel, cycles, ..SplineKnot::default() };
        }
        let first = slope(index) * gap(index);
        let second = slope(index + 1) * gap(index);
        let terms = [first, 3.0 * rise - 2.0 * first - second, first + second - 2.0 * rise, 0.0];
        SplineKnot { texel, cycles, inverse_interval: gap(index).recip() as f32, terms: terms.map(|term| term as f32) }
    };
    counts.iter().enumerate().map(knot).collect()
}
