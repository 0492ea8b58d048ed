//! rust-fractal's flat `.toml`, for locations and palettes.

use super::fields::Fields;
use super::framing::{self, FLIP};
use super::kalles_colors::get_count_origin;
use crate::error::Result;
use crate::formula::Formula;
use crate::geometry::Transform;
use crate::limits;
use crate::scene::{Appearance, ColorInput, ColorRange, Curve, Palette, Scene};

pub(super) const KEYS: [&str; 4] = ["real", "imag", "zoom", "iterations"];
const DEFAULT_RE: &str = "-0.75";
const DEFAULT_ITERATIONS: u64 = 1000;
const ESCAPE_RADIUS: f64 = 1e8;

pub(super) fn read(fields: &Fields, warnings: &mut Vec<String>) -> Result<Scene> {
    let formula = read_formula(fields)?;
    framing::warn_of_defaults(fields, KEYS, DEFAULT_RE, warnings)?;
    if fields.get("fractal_type")?.is_none() {
        warnings
            .push("the key `fractal_type` is missing, so z^2 + c is assumed; rust-fractal stores it separately".into());
    }
    let transform = Transform::rotation(fields.get_angle("rotate")?)?.after(FLIP)?;
    let mut scene = framing::read_location(fields, KEYS, DEFAULT_RE, Some(DEFAULT_ITERATIONS), transform)?;
    if fields.get("palette")?.is_some() {
        read_colors(fields, &mut scene.appearance, warnings)?;
    }
    Ok(scene.with_formula(formula))
}

fn read_formula(fields: &Fields) -> Result<Formula> {
    let power = fields.get_power("fractal_power")?;
    let Some(kind) = fields.get("fractal_type")? else { return Formula::named("mandelbrot", power) };
    Formula::named(&kind.text, power).map_err(|_| kind.unsupported_formula_error("an unknown formula"))
}

pub(super) fn read_colors(fields: &Fields, appearance: &mut Appearance, warnings: &mut Vec<String>) -> Result<()> {
    let mut colors = fields.require("palette", "palette")?.to_colors(limits::PALETTE_STOPS)?;
    // A cyclic list may repeat its first color at the end.
    if colors.len() > 1 && colors.first() == colors.last() {
        colors.pop();
    }
    appearance.palette = Palette::from_colors(&colors)?;
    // At the same radius, rust-fractal's count is one higher than Kalles Fraktaler's.
    appearance.range = Some(ColorRange { start: get_count_origin(ESCAPE_RADIUS) - 1.0, unit: 1.0 });
    appearance.curve = Curve::Linear;
    appearance.contrast = 1.0;
    appearance.input = ColorInput::Count;
    appearance.slope_shift = 0.0;
    appearance.cycle = fields.get_number_in("palette_iteration_span", 1e-9..=1e15, 100.0)?;
    appearance.offset = fields.get_number_or("palette_offset", 0.0)?.rem_euclid(1.0);
    let method = fields.get("coloring_type")?.filter(|method| !method.text.to_lowercase().starts_with("smooth"));
    warnings.extend(method.map(|method| method.unsupported_warning("this coloring method")));
    let unsupported =
        [("palette_cyclic", 1.0, "the open-ended gradient"), ("distance_color", 0.0, "coloring by distance")];
    fields.warn_unsupported(&unsupported, warnings)
}
