//! Mandelbrot Metal's JSON bookmarks and palettes.

use glam::{Mat3, Vec3};
use palette::Srgb;

use super::fields::{Field, Fields};
use super::framing::FLIP;
use crate::error::Result;
use crate::limits;
use crate::number::{Decimal, Point};
use crate::scene::{Color, Palette, Scene, Stop, Viewport};

/// Only `iterations` occurs in a bookmark. The location keys are placeholders, which [`read`] ignores.
pub(super) const KEYS: [&str; 4] = ["re", "im", "zoom", "iterations"];
/// A bookmark does not store its canvas. This is the height of the documented default, in points.
const CANVAS_HEIGHT: i32 = 844;
const BOOKMARK_VERSION: f64 = 7.0;
const PALETTE_VERSION: f64 = 1.0;
/// Applies to linear RGB. The array is in column-major order.
const DISPLAY_P3_TO_SRGB: Mat3 =
    Mat3::from_cols_array(&[1.224_94, -0.042_057, -0.019_638, -0.224_94, 1.042_057, -0.078_636, 0.0, 0.0, 1.098_274]);

pub(super) fn read(fields: &Fields, warnings: &mut Vec<String>) -> Result<Scene> {
    let julia = read_julia(fields)?;
    let center = Point {
        re: read_coordinate(fields, "centerX", "centerLowX")?,
        im: read_coordinate(fields, "centerY", "centerLowY")?,
    };
    let scale = fields.require("scalePixelsPerUnit", "location")?;
    let zoom = (&scale.to_decimal()? * &4.into()).divided(&CANVAS_HEIGHT.into(), 20).rounded_to_digits(17);
    limits::check_zoom(&zoom).map_err(|error| scale.invalid(format!("gives {error}")))?;
    let mut scene = Scene::new(Viewport::new(center, zoom)?.with_transform(FLIP));
    scene.julia = julia;
    if !fields.is_enabled("autoIterations")? {
        scene.iterations = fields.get("iterations")?.map_or(Ok(None), Field::to_iteration_limit)?;
    }
    warn_if_newer(fields, BOOKMARK_VERSION, warnings)?;
    warnings.push(format!("the bookmark does not store its canvas; a height of {CANVAS_HEIGHT} points is assumed"));
    warnings.extend(fields.iter_table("palette").next().map(|name| name.unsupported_warning("the app's palette")));
    let unsupported = [("contrast", 1.0, "the app's contrast"), ("threeD.enabled", 0.0, "the 3D look")];
    fields.warn_unsupported(&unsupported, warnings)?;
    Ok(scene)
}

fn read_julia(fields: &Fields) -> Result<Option<Point>> {
    let Some(mode) = fields.get_non_default("fractalMode", 0.0)? else { return Ok(None) };
    if mode.to_number()? != 1.0 {
        return Err(mode.unsupported_formula_error("an unknown formula"));
    }
    let part = |key| read_exact_f64(fields.require(key, "Julia constant")?);
    Ok(Some(Point { re: part("juliaCX")?, im: part("juliaCY")? }))
}

fn read_coordinate(fields: &Fields, high: &str, low: &str) -> Result<Decimal> {
    Ok(&read_exact_f64(fields.require(high, "location")?)? + &fields.get(low)?.map_or(Ok(0.into()), read_exact_f64)?)
}

/// The exact value of the `f64` that `field` encodes. It can differ from the decimal text by more than a view's size.
fn read_exact_f64(field: &Field) -> Result<Decimal> {
    let value = Decimal::from_f64_exact(field.to_number()?).unwrap_or_default();
    field.with_field_context(limits::check_coordinate(&field.key, &value)).map(|()| value)
}

fn warn_if_newer(fields: &Fields, known: f64, warnings: &mut Vec<String>) -> Result<()> {
    let version = fields.get_number_or("schemaVersion", known)?;
    warnings.extend((version > known).then(|| format!("schemaVersion = {version}: read as version {known}")));
    Ok(())
}

pub(super) fn read_palette(fields: &Fields, warnings: &mut Vec<String>) -> Result<Palette> {
    let to_srgb = match fields.get("colorSpace")? {
        Some(space) if space.text.to_lowercase().ends_with("p3") => DISPLAY_P3_TO_SRGB,
        Some(space) if !space.text.eq_ignore_ascii_case("srgb") => {
            return Err(space.invalid("expected display-p3 or srgb"));
        }
        _ => Mat3::IDENTITY,
    };
    let last = fields.iter_table("stops").filter_map(|field| field.key.split('.').nth(1)?.parse::<u32>().ok()).max();
    let count = last.map_or(1, |last| last as usize + 1);
    limits::check_range("palette stops", count, 1..=limits::PALETTE_STOPS)?;
    let mut is_clipped = false;
    let stop = |index| {
        let part = |name| fields.require(&format!("stops.{index}.{name}"), "palette")?.to_number_in(0.0..=1.0);
        // Display P3 has sRGB's transfer curve.
        let encoded = Srgb::new(part("r")? as f32, part("g")? as f32, part("b")? as f32);
        let linear = to_srgb * Vec3::from_array(encoded.into_linear::<f32>().into());
        let clipped = linear.clamp(Vec3::ZERO, Vec3::ONE);
        is_clipped |= !clipped.abs_diff_eq(linear, 1e-3);
        Ok(Stop { position: part("t")?, color: Color::from_linear(clipped.to_array()) })
    };
    let palette = Palette::new((0..count).map(stop).collect::<Result<_>>()?)?;
    warn_if_newer(fields, PALETTE_VERSION, warnings)?;
    warnings.extend(is_clipped.then(|| "colorSpace: Display P3 colors beyond sRGB are clipped".into()));
    Ok(palette)
}
