//! Kalles Fraktaler's coloring: a count's table index is `transfer(count) / IterDiv + ColorOffset`.

use std::f64::consts::{E, LN_2};

use super::fields::Fields;
use crate::error::Result;
use crate::scene::{Appearance, Blend, Color, ColorInput, ColorRange, Curve, Palette};

/// Release 2.15.1, which introduced the current transform keys and smooth count.
pub(super) const MODERN_VERSION: f64 = 2_150_100.0;
pub(super) const TABLE_ENTRIES: usize = 1024;
pub(super) const TABLE_LENGTH: f64 = TABLE_ENTRIES as f64;
pub(super) const HIGH_RADIUS: f64 = 10_000.0;
/// The values of `ColorMethod` that are a curve of the count.
pub(super) const METHODS: [(f64, Curve); 7] = [
    (0.0, Curve::Linear),
    (1.0, Curve::SquareRoot),
    (2.0, Curve::CubeRoot),
    (3.0, Curve::Log),
    (9.0, Curve::LogLog),
    (10.0, Curve::Atan),
    (11.0, Curve::FourthRoot),
];
/// The values of `ColorMethod` that are a curve of the reciprocal distance.
pub(super) const DISTANCE_METHODS: [(f64, Curve); 4] =
    [(5.0, Curve::Linear), (7.0, Curve::Log), (8.0, Curve::SquareRoot), (MIXED_METHOD, Curve::SquareRoot)];
/// The method that switches from the distance to the count.
const MIXED_METHOD: f64 = 6.0;
/// The value of `Differences` for the distance estimate.
pub(super) const ANALYTIC_DIFFERENCES: f64 = 7.0;
/// The program scales distances to an image 640 pixels wide, which is this high at 16:9.
pub(super) const UNIT_HEIGHT: f64 = 360.0;
/// The `ColorPhaseStrength` of one cycle for each turn.
pub(super) const UNIT_PHASE_STRENGTH: f64 = 100.0;
/// The method that spreads the table from an image's lowest count to its highest.
const STRETCHED_METHOD: f64 = 4.0;
/// Each key, its default value, and the feature that another value enables.
pub(super) const UNSUPPORTED_SETTINGS: [(&str, f64, &str); 10] = [
    ("Flat", 0.0, "coloring in whole iterations"),
    ("Smooth", 1.0, "coloring without blending"),
    ("MultiColor", 0.0, "coloring by waves"),
    ("TextureEnabled", 0.0, "the texture"),
    ("UseOpenGL", 0.0, "the GLSL shader"),
    ("UseSRGB", 0.0, "blending in linear light"),
    ("TriangleInequalityAverage", 0.0, "the triangle inequality average"),
    ("BailoutNormPreset", 1.0, "the shape of the bailout"),
    ("real", 1.0, "the bailout weight"),
    ("imag", 1.0, "the bailout weight"),
];

/// The engine's smooth count at which the program's, `n - log2(ln |z| / ln radius)`, is zero.
pub(super) fn get_count_origin(radius: f64) -> f64 {
    1.0 - radius.log2().log2()
}

/// Converts to or from the file's order: blue, green, red.
fn swap_red_blue(Color([first, green, last]): Color) -> Color {
    Color([last, green, first])
}

/// Without `Colors`, only the settings that the file names replace those of `appearance`.
pub(super) fn read(fields: &Fields, appearance: &mut Appearance, warnings: &mut Vec<String>) -> Result<()> {
    let colors = fields.get("Colors")?.filter(|colors| !colors.text.is_empty());
    if let Some(colors) = colors {
        let keys: Vec<_> = colors.to_colors(TABLE_ENTRIES)?.into_iter().map(swap_red_blue).collect();
        let palette = Palette::from_colors(&keys)?.with_blend(Blend::Cosine);
        *appearance = Appearance { palette, contrast: 1.0, slope_shift: 0.0, phase: 0.0, ..appearance.clone() };
    }
    if let Some(interior) = fields.get("InteriorColor")? {
        appearance.interior = swap_red_blue(interior.to_colors(1)?[0]);
    }
    appearance.offset = fields.get_number_or("ColorOffset", 0.0)?.rem_euclid(TABLE_LENGTH) / TABLE_LENGTH;
    if colors.or(fields.get("ColorMethod")?).or(fields.get("IterDiv")?).is_some() {
        read_transfer(fields, appearance, warnings)?;
    }
    if let Some(phase) = fields.get_non_default("ColorPhaseStrength", 0.0)? {
        appearance.phase = fields.get_number_in("ColorPhaseStrength", -1e5..=1e5, 0.0)? / UNIT_PHASE_STRENGTH;
        warnings.push(format!("{phase}: the phase is taken at an escape radius of 256"));
    }
    if colors.or(fields.get("Slopes")?).is_some() {
        *appearance = Appearance { relief: 0.0, relief_depth: 1.0, specular: 0.0, ..appearance.clone() };
    }
    if let Some(slopes) = fields.get_non_default("Slopes", 0.0)? {
        appearance.relief = (fields.get_number_or("SlopeRatio", 50.0)? / 100.0).clamp(0.0, 1.0);
        appearance.light_angle = (180.0 - fields.get_number_or("SlopeAngle", 45.0)?).rem_euclid(360.0);
        warnings.push(format!("{slopes}: drawn as relief, to which SlopePower does not carry over"));
    }
    fields.warn_unsupported(&UNSUPPORTED_SETTINGS, warnings)
}

fn read_transfer(fields: &Fields, appearance: &mut Appearance, warnings: &mut Vec<String>) -> Result<()> {
    let method = fields.get_number_or("ColorMethod", 0.0)?;
    let divisor = || fields.get_number_in("IterDiv", 1e-9..=1e11, 1.0);
    if let Some(&(_, curve)) = DISTANCE_METHODS.iter().find(|&&(known, _)| known == method) {
        if method == MIXED_METHOD {
            warnings
                .push(fields.require("ColorMethod", "coloring method")?.unsupported_warning("switching to the count"));
        }
        appearance.input = ColorInput::Distance;
        appearance.input_scale = read_gradient_factor(fields, warnings)? / UNIT_HEIGHT;
        appearance.range = None;
        appearance.curve = curve;
        appearance.cycle = TABLE_LENGTH * divisor()?;
        return Ok(());
    }
    if appearance.input != ColorInput::Count {
        appearance.input = ColorInput::Count;
        appearance.set_bands(appearance.curve, 1.0);
    }
    if let Some(&(_, curve)) = METHODS.iter().find(|&&(known, _)| known == method) {
        // The program's logarithm is ln(x), and `Curve::Log` is ln(1 + x).
        let start = get_count_origin(read_smoothing_radius(fields, warnings)?) + f64::from(curve == Curve::Log);
        appearance.range = Some(ColorRange { start, unit: 1.0 });
        appearance.curve = curve;
        appearance.cycle = TABLE_LENGTH * divisor()?;
        return Ok(());
    }
    let feature = match method {
        STRETCHED_METHOD => "stretching from the lowest count to the highest",
        _ => "this unknown method",
    };
    let field = fields.require("ColorMethod", "coloring method")?;
    warnings.push(field.unsupported_warning(feature) + "; the gradient is laid over the counts in view");
    appearance.clear_range();
    Ok(())
}

/// The program's gradient over the reciprocal of the distance estimate. A count's own slope is `1 / ln 2` of that.
fn read_gradient_factor(fields: &Fields, warnings: &mut Vec<String>) -> Result<f64> {
    let differences = fields.get_number_or("Differences", 0.0)?;
    if differences == ANALYTIC_DIFFERENCES {
        return Ok(1.0);
    }
    warnings.push(format!("Differences = {differences}: approximated by the distance estimate"));
    // The first stencil sums four absolute slopes, and this is its mean over all directions.
    Ok(if differences == 0.0 { 3.6 } else { 2.83 } / LN_2)
}

/// The radius at which the file's smooth count is a whole number.
fn read_smoothing_radius(fields: &Fields, warnings: &mut Vec<String>) -> Result<f64> {
    // One older key set both the radius and the method; the two newer keys override it.
    let method_key = if fields.get("SmoothingMethod")?.is_some() { "SmoothingMethod" } else { "SmoothMethod" };
    let linear = fields.get_non_default(method_key, 0.0)?;
    warnings.extend(linear.map(|field| field.unsupported_warning("linear smoothing")));
    let is_modern = fields.get("RotateAngle")?.is_some() || fields.get_number_or("Version", 0.0)? >= MODERN_VERSION;
    Ok(match fields.get_number_or("BailoutRadiusPreset", fields.get_number_or("SmoothMethod", 0.0)?)? {
        // Older releases left the radius out of the logarithm.
        _ if !is_modern && linear.is_none() => E,
        0.0 => HIGH_RADIUS,
        3.0 => fields.get_number_or("BailoutRadiusCustom", 2.0)?.max(2.0),
        _ => 2.0,
    })
}
