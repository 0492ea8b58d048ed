//! The uniforms and the palette lookup table of the coloring pass.

use std::sync::Arc;

use crate::error::{Error, Result};
use crate::geometry::Tile;
use crate::gpu_struct::gpu_struct;
use crate::image::Depth;
use crate::samples::texel::Texel;
use crate::scene::{Appearance, ColorRange, ColorShader, Curve, Palette};

pub(crate) const PALETTE_LUT_LENGTH: usize = 2048;
/// How much relief brightens a slope that faces the light.
pub(crate) const HIGHLIGHT_GAIN: f32 = 0.3;
/// The image height at which a central difference of counts is their gradient.
pub(crate) const UNIT_GRADIENT_HEIGHT: f32 = 160.0;
/// The gradient that gets half of `slope_shift`.
pub(crate) const HALF_SHIFT_GRADIENT: f32 = 100.0;
/// The sine of the tilt of the steepest slope and of the halfway vector, and the exponent, of Blinn-Phong highlights.
pub(crate) const MAX_SPECULAR_TILT: f32 = 0.7;
pub(crate) const HALFWAY_TILT: f32 = 0.45;
pub(crate) const SPECULAR_EXPONENT: f32 = 32.0;
/// The curve of any input but the count ends here, as Kalles Fraktaler's distance does.
pub(crate) const MAX_CURVED_INPUT: f32 = 1024.0;

/// One cycle of a palette in linear RGB.
pub(crate) type PaletteLut = Arc<[[f32; 4]]>;

gpu_struct! {
    pub(crate) struct ColorUniforms {
        pub interior: [f32; 3],
        pub curve: u32,
        pub ink: [f32; 3],
        pub input: u32,
        /// Right and down.
        pub light_direction: [f32; 2],
        /// The range's start is `start_count + start_fraction`, since one `f32` cannot hold it.
        pub start_count: Texel,
        pub start_fraction: f32,
        pub inverse_unit: f32,
        pub inverse_cycle: f32,
        pub offset: f32,
        /// Other inputs have their own mapping, since a movie replaces that of counts.
        pub input_scale: f32,
        pub input_inverse_cycle: f32,
        pub input_offset: f32,
        pub slope_shift: f32,
        pub phase: f32,
        pub relief: f32,
        pub relief_depth: f32,
        pub specular: f32,
        pub ambient: f32,
        /// Takes a central difference of counts to a gradient that is the same at any image size.
        pub gradient_scale: f32,
        pub distance: f32,
        /// The distance from the set to the edge of line art, and the greatest width of that edge, in samples.
        pub distance_threshold: f32,
        pub line_feather: f32,
        pub samples_per_axis: u32,
        pub _padding: [u32; 2],
    }
}

impl ColorUniforms {
    /// For a grid `height` samples high, whose counts lie near `view_range`.
    pub fn new(appearance: &Appearance, view_range: ColorRange, height: u32, samples_per_axis: u32) -> Self {
        /// The image height at which a soft line is one sample wide.
        const UNIT_SOFT_LINE_HEIGHT: f32 = 1440.0;
        let ColorRange { mut start, unit } = appearance.range.unwrap_or(view_range);
        if appearance.curve == Curve::Linear {
            // Whole cycles change no color, and a start near the counts preserves their fractions.
            let period = unit * appearance.cycle;
            start += ((view_range.start - start) / period).trunc() * period;
        }
        let start_count = start as u64;
        let (sin, cos) = appearance.light_angle.to_radians().sin_cos();
        let (line_width, line_feather) = match appearance.line_width {
            Some(width) => ((width * f64::from(height) / 1000.0) as f32, 1.0),
            None => ((height as f32 / UNIT_SOFT_LINE_HEIGHT).max(0.5 * samples_per_axis as f32), f32::MAX),
        };
        let inverse_cycle = appearance.cycle.recip() as f32;
        let offset = appearance.offset.rem_euclid(1.0) as f32;
        Self {
            ink: appearance.ink.to_linear(),
            input: appearance.input as u32,
            interior: appearance.interior.to_linear(),
            curve: appearance.curve as u32,
            light_direction: [cos as f32, -sin as f32],
            start_count: Texel::escaped(start_count, 0.0),
            start_fraction: (start - start_count as f64) as f32,
            inverse_unit: unit.recip() as f32,
            inverse_cycle,
            offset,
            input_scale: appearance.input_scale as f32,
            input_inverse_cycle: inverse_cycle,
            input_offset: offset,
            slope_shift: appearance.slope_shift as f32,
            phase: appearance.phase as f32,
            relief: appearance.relief as f32,
            relief_depth: appearance.relief_depth as f32,
            specular: appearance.specular as f32,
            ambient: appearance.ambient as f32,
            gradient_scale: height as f32 / UNIT_GRADIENT_HEIGHT,
            distance: appearance.distance as f32,
            distance_threshold: line_width / 2.0,
            line_feather,
            samples_per_axis,
            _padding: [0; 2],
        }
    }

    /// The same colors on a grid `factor` times as fine.
    pub fn scale_grid(self, factor: f32) -> Self {
        Self {
            gradient_scale: self.gradient_scale * factor,
            distance_threshold: self.distance_threshold * factor,
            ..self
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct ColorParams {
    pub uniforms: ColorUniforms,
    pub palette: PaletteLut,
    /// Only a GPU can apply it.
    pub shader: Option<ColorShader>,
}

impl ColorParams {
    /// Fails if these colors need a GPU. `reason` says why there is none.
    pub fn check_cpu_support(&self, reason: Option<&str>) -> Result<()> {
        let reason = reason.unwrap_or("the CPU backend is in use");
        self.shader.is_none().ok_or_else(|| Error::NoGpu(format!("{reason}, and a coloring shader runs only on a GPU")))
    }
}

impl PartialEq for ColorParams {
    fn eq(&self, other: &Self) -> bool {
        self.uniforms == other.uniforms && Arc::ptr_eq(&self.palette, &other.palette) && self.shader == other.shader
    }
}

/// The colors, the pixel area and the bit depth of one colorize pass.
#[derive(Clone, Copy)]
pub(crate) struct ColorizeParams<'a> {
    pub color: &'a ColorParams,
    pub pixels: Tile,
    pub depth: Depth,
}

/// Caches the last lookup table, since building one takes longer than a shallow frame.
#[derive(Debug, Default)]
pub(crate) struct PaletteLutCache {
    key: Option<(Palette, f64)>,
    lut: PaletteLut,
}

impl PaletteLutCache {
    pub fn get_or_build(&mut self, Appearance { palette, contrast, .. }: &Appearance) -> PaletteLut {
        if self.key.as_ref().is_none_or(|key| key.0 != *palette || key.1 != *contrast) {
            let get_entry = |index: usize| {
                let [red, green, blue] = palette.linear_at(index as f64 / PALETTE_LUT_LENGTH as f64, *contrast);
                [red, green, blue, 1.0]
            };
            self.lut = (0..PALETTE_LUT_LENGTH).map(get_entry).collect();
            self.key = Some((palette.clone(), *contrast));
        }
        self.lut.clone()
    }
}
