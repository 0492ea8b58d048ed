//! Kalles Fraktaler's `.kfr` and `.kfp`: the location.

use super::fields::Fields;
use super::framing::{self, ExportedView, FLIP, ORIGINAL_ZOOM_KEY, PolarDecomposition};
use super::kalles_colors::MODERN_VERSION;
use super::text::{self, Line};
use super::{kalles_colors, kalles_formula, kalles_gradient};
use crate::error::Result;
use crate::geometry::Transform;
use crate::scene::Scene;

pub(super) const KEYS: [&str; 4] = ["Re", "Im", "Zoom", "Iterations"];

pub(super) fn parse_fields(text: &str) -> Result<Fields> {
    // The format has no sections, so anything in brackets is a forum's markup.
    let lines = text::parse_lines(text).map(|line| Line { section: "", ..line });
    let is_reply_subject = |line: &Line<'_>| line.key == "Re" && line.value.starts_with(char::is_alphabetic);
    Fields::from_lines(lines.filter(|line| !is_reply_subject(line)))
}

pub(super) fn read(fields: &Fields, warnings: &mut Vec<String>) -> Result<Scene> {
    let formula = kalles_formula::read(fields)?;
    KEYS[..3].iter().try_for_each(|key| fields.require(key, "location").map(drop))?;
    let mut scene = framing::read_location(fields, KEYS, "0", None, read_transform(fields)?)?.with_formula(formula);
    let unsupported = [
        ("ExponentialMap", 0.0, "the exponential map"),
        ("Mirror", 0.0, "copying one half of the image over the other"),
    ];
    fields.warn_unsupported(&unsupported, warnings)?;
    warnings
        .extend(fields.get("Rotation")?.map(|field| field.unsupported_warning("a rotation other than RotateAngle")));
    kalles_colors::read(fields, &mut scene.appearance, warnings)?;
    Ok(scene)
}

fn read_transform(fields: &Fields) -> Result<Transform> {
    let (rotation, axis_scale) = if fields.get("RotateAngle")?.is_some() {
        (fields.get_angle("RotateAngle")?, FLIP)
    } else {
        let width = 360.0 / fields.get_number_in("Ratio", 1e-6..=1e11, 360.0)?;
        (-fields.get_angle("Rotate")?.to_degrees(), Transform::from_rows([[width, 0.0], [0.0, -1.0]])?)
    };
    let stretch = framing::read_stretch(fields, "StretchAmount", 1.0, "StretchAngle")?;
    let flip = framing::flip_if(fields.is_enabled("ImagPointsUp")?);
    framing::compose(&[flip, stretch, Transform::rotation(rotation)?, axis_scale])
}

pub(super) fn write(scene: &Scene, period: u32, warnings: &mut Vec<String>) -> Result<String> {
    let view = ExportedView::new(scene, "Kalles Fraktaler", warnings)?;
    let points_up = !view.is_mirrored;
    let polar = PolarDecomposition::from_matrix(framing::flip_if(points_up).0 * view.transform.0 * FLIP.0);
    let center = scene.viewport.center();
    // The program keeps its last value for a key that is absent, so defaults are written too.
    let mut lines = vec![
        format!("Re: {}\nIm: {}", center.re, center.im),
        format!("Zoom: {}", view.zoom.to_string().to_uppercase()),
        format!("Iterations: {}", view.iterations),
        format!("RotateAngle: {}\nImagPointsUp: {}", polar.rotation + 0.0, u8::from(points_up)),
        format!("StretchAngle: {}\nStretchAmount: {}", polar.stretch_angle, polar.stretch_octaves),
        kalles_formula::write(&scene.formula)?,
        format!("SeedR: 0\nSeedI: 0\nPeriod: {period}"),
        kalles_gradient::write(&Scene { iterations: Some(view.iterations), ..scene.clone() }, warnings)?,
        format!("Version: {MODERN_VERSION}"),
    ];
    lines.extend(view.original_zoom.map(|zoom| format!("{ORIGINAL_ZOOM_KEY}: {zoom}")));
    // The program splits lines only at CRLF.
    Ok((lines.join("\n") + "\n").replace('\n', "\r\n"))
}
