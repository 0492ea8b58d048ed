use std::ops::RangeInclusive;

use super::{Color, ColorInput, ColorShader, Curve, Palette};
use crate::error::Result;
use crate::limits::{ITERATIONS, check_range};

/// The mapping from samples to colors. A change requires iterating again only if it is the first use of the distance
/// estimate or the final angle.
///
/// A sample's position on the palette, in cycles, is `offset + curve(x) / cycle`, plus the shifts by `slope_shift` and
/// `phase`. For the default input, `x` is `(count - range.start) / range.unit`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Appearance {
    /// The cyclic gradient.
    pub palette: Palette,
    /// The color of points that do not escape.
    pub interior: Color,
    /// The quantity that the curve is applied to.
    pub input: ColorInput,
    /// A factor on any input but the count, which has its `range`.
    pub input_scale: f64,
    /// The counts to spread the palette over, or `None` to choose them for each view.
    pub range: Option<ColorRange>,
    /// The transfer curve.
    pub curve: Curve,
    /// How far the curve rises in one cycle of the palette.
    pub cycle: f64,
    /// A shift along the palette, in cycles.
    pub offset: f64,
    /// A shift along the palette where counts rise steeply, in cycles.
    pub slope_shift: f64,
    /// A shift along the palette for one turn of the final angle, in cycles.
    pub phase: f64,
    /// The spread of lightness about mid-gray, from 0 to 4; 1 leaves the palette as it is.
    pub contrast: f64,
    /// The strength of relief lighting, from 0 (off) to 1.
    pub relief: f64,
    /// A factor on the relief's slopes.
    pub relief_depth: f64,
    /// The strength of the relief's highlights, from 0 to 1.
    pub specular: f64,
    /// The light that reaches a slope which faces away at full relief, from 0 to 1.
    pub ambient: f64,
    /// Where the light comes from, in degrees counterclockwise from the image's right.
    pub light_angle: f64,
    /// The opacity of line art, which draws the set's filaments by distance estimate, from 0 (off) to 1.
    pub distance: f64,
    /// The width of line art, in thousandths of the image's height. `None` draws soft lines at least a pixel wide.
    pub line_width: Option<f64>,
    /// The color of line art.
    pub ink: Color,
    /// A function that replaces the color of each sample. It needs a GPU, and is never saved with the scene.
    pub shader: Option<ColorShader>,
}

impl Default for Appearance {
    fn default() -> Self {
        Self {
            slope_shift: 0.25,
            relief: 0.7,
            relief_depth: 0.3,
            specular: 0.15,
            line_width: Some(1.0),
            ..Self::classic()
        }
    }
}

impl Appearance {
    /// The values of [`bands`](Self::bands) that suit an automatic range.
    pub const BAND_RANGE: RangeInclusive<f64> = 0.25..=16.0;
    /// About how many units of an automatic range most of a view's counts span.
    const TYPICAL_SPAN: f64 = 8.0;
    const DEFAULT_CYCLE: f64 = 3.5;

    /// The defaults of format version 1.
    pub(crate) fn classic() -> Self {
        Self {
            palette: Palette::default(),
            interior: Color([0, 0, 0]),
            input: ColorInput::Count,
            input_scale: 1.0,
            range: None,
            curve: Curve::Log,
            cycle: Self::DEFAULT_CYCLE,
            offset: 0.0,
            slope_shift: 0.0,
            phase: 0.0,
            contrast: 1.0,
            relief: 0.4,
            relief_depth: 1.0,
            specular: 0.0,
            ambient: 0.1,
            light_angle: 135.0,
            distance: 0.0,
            line_width: None,
            ink: Color([0, 0, 0]),
            shader: None,
        }
    }

    /// Sets [`palette`](Self::palette).
    #[must_use]
    pub fn with_palette(self, palette: Palette) -> Self {
        Self { palette, ..self }
    }

    /// Sets [`interior`](Self::interior).
    #[must_use]
    pub fn with_interior(self, interior: Color) -> Self {
        Self { interior, ..self }
    }

    /// Sets [`range`](Self::range).
    #[must_use]
    pub fn with_range(self, range: impl Into<Option<ColorRange>>) -> Self {
        Self { range: range.into(), ..self }
    }

    /// Sets [`curve`](Self::curve).
    #[must_use]
    pub fn with_curve(self, curve: Curve) -> Self {
        Self { curve, ..self }
    }

    /// Sets [`cycle`](Self::cycle).
    #[must_use]
    pub fn with_cycle(self, cycle: f64) -> Self {
        Self { cycle, ..self }
    }

    /// Sets [`offset`](Self::offset).
    #[must_use]
    pub fn with_offset(self, offset: f64) -> Self {
        Self { offset, ..self }
    }

    /// Sets [`contrast`](Self::contrast).
    #[must_use]
    pub fn with_contrast(self, contrast: f64) -> Self {
        Self { contrast, ..self }
    }

    /// Sets [`relief`](Self::relief).
    #[must_use]
    pub fn with_relief(self, relief: f64) -> Self {
        Self { relief, ..self }
    }

    /// Sets [`light_angle`](Self::light_angle).
    #[must_use]
    pub fn with_light_angle(self, light_angle: f64) -> Self {
        Self { light_angle, ..self }
    }

    /// Sets [`distance`](Self::distance).
    #[must_use]
    pub fn with_distance(self, distance: f64) -> Self {
        Self { distance, ..self }
    }

    /// Sets [`input`](Self::input).
    #[must_use]
    pub fn with_input(self, input: ColorInput) -> Self {
        Self { input, ..self }
    }

    /// Sets [`input_scale`](Self::input_scale).
    #[must_use]
    pub fn with_input_scale(self, input_scale: f64) -> Self {
        Self { input_scale, ..self }
    }

    /// Sets [`slope_shift`](Self::slope_shift).
    #[must_use]
    pub fn with_slope_shift(self, slope_shift: f64) -> Self {
        Self { slope_shift, ..self }
    }

    /// Sets [`phase`](Self::phase).
    #[must_use]
    pub fn with_phase(self, phase: f64) -> Self {
        Self { phase, ..self }
    }

    /// Sets [`relief_depth`](Self::relief_depth).
    #[must_use]
    pub fn with_relief_depth(self, relief_depth: f64) -> Self {
        Self { relief_depth, ..self }
    }

    /// Sets [`specular`](Self::specular).
    #[must_use]
    pub fn with_specular(self, specular: f64) -> Self {
        Self { specular, ..self }
    }

    /// Sets [`ambient`](Self::ambient).
    #[must_use]
    pub fn with_ambient(self, ambient: f64) -> Self {
        Self { ambient, ..self }
    }

    /// Sets [`line_width`](Self::line_width).
    #[must_use]
    pub fn with_line_width(self, line_width: impl Into<Option<f64>>) -> Self {
        Self { line_width: line_width.into(), ..self }
    }

    /// Sets [`ink`](Self::ink).
    #[must_use]
    pub fn with_ink(self, ink: Color) -> Self {
        Self { ink, ..self }
    }

    /// Sets [`shader`](Self::shader).
    #[must_use]
    pub fn with_shader(self, shader: impl Into<Option<ColorShader>>) -> Self {
        Self { shader: shader.into(), ..self }
    }

    /// Whether samples must store their distance estimate and final angle.
    pub(crate) fn needs_distance(&self) -> bool {
        self.distance > 0.0
            || self.phase != 0.0
            || self.input != ColorInput::Count
            || self.shader.as_ref().is_some_and(|shader| shader.needs_distance)
    }

    /// The rows and columns of neighbors that coloring a sample reads.
    pub(crate) fn get_margin(&self) -> u32 {
        u32::from(self.relief > 0.0 || self.slope_shift != 0.0 || self.shader.is_some())
    }

    /// About how often the palette repeats in a view with an automatic range, whichever the curve.
    pub fn bands(&self) -> f64 {
        self.curve.apply(Self::TYPICAL_SPAN) / self.cycle
    }

    /// Sets the curve, and the cycle that gives it this many [`bands`](Self::bands).
    pub fn set_bands(&mut self, curve: Curve, bands: f64) {
        self.curve = curve;
        self.cycle = curve.apply(Self::TYPICAL_SPAN) / bands;
    }

    /// Whether the pinned range is in absolute iteration counts, as in other programs' files. Such a range is
    /// valid in every view, and its cycle would give flat color or noise with an automatic one.
    pub(crate) fn is_absolute(&self) -> bool {
        let relative_bands = Self::BAND_RANGE.start() * 0.99..=Self::BAND_RANGE.end() * 1.01;
        let is_in_iterations = |range: ColorRange| range.unit == 1.0 && self.cycle != Self::DEFAULT_CYCLE;
        self.input == ColorInput::Count
            && self.range.is_some_and(|range| is_in_iterations(range) || !relative_bands.contains(&self.bands()))
    }

    /// Makes the range automatic after the view has changed, unless it [`is_absolute`](Self::is_absolute).
    pub(crate) fn unpin_relative_range(&mut self) {
        if !self.is_absolute() {
            self.range = None;
        }
    }

    /// Makes any range automatic. An absolute one is replaced by one palette cycle over the counts in view.
    pub(crate) fn clear_range(&mut self) {
        if self.is_absolute() {
            self.set_bands(self.curve, 1.0);
        }
        self.range = None;
    }

    /// The palette position of `count` under `range`, in cycles.
    #[cfg(feature = "formats")]
    pub(crate) fn position_at(&self, count: f64, range: ColorRange) -> f64 {
        self.offset + self.curve.apply((count - range.start) / range.unit) / self.cycle
    }

    /// Replaces a pinned range, and fits the cycle and the offset so that the counts in `range` keep their colors.
    #[cfg(feature = "formats")]
    pub(crate) fn rescale_to(&mut self, range: ColorRange) {
        let Some(old_range) = self.range.replace(range) else { return };
        let span = Self::TYPICAL_SPAN * range.unit;
        let [first, last] = [range.start, range.start + span].map(|count| self.position_at(count, old_range));
        // Far from its origin, every curve is nearly linear.
        let curve = if range.start - old_range.start > span { Curve::Linear } else { self.curve };
        self.set_bands(curve, (last - first).clamp(1e-9, 1e9));
        self.offset = first.rem_euclid(1.0);
    }

    pub(crate) fn validate(&self) -> Result<()> {
        if let Some(range) = self.range {
            check_range("range start", range.start, -1e10..=ITERATIONS as f64)?;
            check_range("range unit", range.unit, 1e-9..=ITERATIONS as f64)?;
        }
        check_range("cycle", self.cycle, 1e-9..=1e15)?;
        check_range("offset", self.offset, -1e9..=1e9)?;
        check_range("input_scale", self.input_scale, 1e-9..=1e9)?;
        check_range("slope_shift", self.slope_shift, -1e3..=1e3)?;
        check_range("phase", self.phase, -1e3..=1e3)?;
        check_range("relief_depth", self.relief_depth, 0.0..=1e3)?;
        check_range("specular", self.specular, 0.0..=1.0)?;
        check_range("ambient", self.ambient, 0.0..=1.0)?;
        check_range("line_width", self.line_width.unwrap_or(1.0), 1e-6..=1e3)?;
        check_range("contrast", self.contrast, 0.0..=4.0)?;
        check_range("relief", self.relief, 0.0..=1.0)?;
        check_range("light_angle", self.light_angle, -1e9..=1e9)?;
        check_range("distance", self.distance, 0.0..=1.0)
    }
}

/// The origin and unit in which counts enter the transfer curve.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(deny_unknown_fields))]
pub struct ColorRange {
    /// The count at which the palette starts.
    pub start: f64,
    /// The number of iterations per unit of the curve's input.
    pub unit: f64,
}
