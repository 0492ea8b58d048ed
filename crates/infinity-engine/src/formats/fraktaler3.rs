//! Fraktaler 3's `.f3.toml`, which leaves out every key that is at its default.

use super::fields::Fields;
use super::fraktaler3_formula;
use super::framing::{self, ExportedView, ORIGINAL_ZOOM_KEY, PolarDecomposition};
use crate::error::Result;
use crate::geometry::Transform;
use crate::scene::{Appearance, Scene};

pub(super) const KEYS: [&str; 4] = ["location.real", "location.imag", "location.zoom", "bailout.iterations"];
const DEFAULT_ITERATIONS: u64 = 1024;
const STRETCH_PER_OCTAVE: f64 = 100.0;

pub(super) fn read(fields: &Fields, warnings: &mut Vec<String>) -> Result<Scene> {
    let formula = fraktaler3_formula::read(fields)?;
    // Fraktaler 3 omits the location of its default view, so a file that it wrote needs no warning.
    if fields.get("program")?.is_none() {
        framing::warn_of_defaults(fields, KEYS, "0", warnings)?;
    }
    let is_reflected = fields.is_enabled("transform.reflect")?;
    let rotation = Transform::rotation(get_rotation_sign(is_reflected) * fields.get_angle("transform.rotate")?)?;
    let stretch =
        framing::read_stretch(fields, "transform.stretch_amount", STRETCH_PER_OCTAVE, "transform.stretch_angle")?;
    let transform = framing::compose(&[rotation, stretch, framing::flip_if(is_reflected)])?;
    let scene = framing::read_location(fields, KEYS, "0", Some(DEFAULT_ITERATIONS), transform)?;
    let unsupported = [
        ("transform.exponential_map", 0.0, "the exponential map"),
        ("transform.vertical_flip", 0.0, "flipping saved images"),
    ];
    fields.warn_unsupported(&unsupported, warnings)?;
    if fields.iter_table("colour").next().is_some() {
        warnings.push("colour.shader and colour.uniforms: GLSL coloring does not carry over".into());
    }
    Ok(scene.with_formula(formula))
}

fn get_rotation_sign(is_reflected: bool) -> f64 {
    if is_reflected { -1.0 } else { 1.0 }
}

pub(super) fn write(scene: &Scene, period: u32, warnings: &mut Vec<String>) -> Result<String> {
    let ExportedView { zoom, original_zoom, iterations, is_mirrored, transform } =
        ExportedView::new(scene, "Fraktaler 3", warnings)?;
    if scene.appearance != Appearance::default() {
        warnings.push("the palette and lighting do not carry over: Fraktaler 3 colors with a shader".into());
    }
    let polar = PolarDecomposition::from_matrix(transform.0 * framing::flip_if(is_mirrored).0);
    // Fraktaler 3 applies the stretch before the rotation.
    let stretch_angle = if polar.stretch_octaves == 0.0 { 0.0 } else { polar.stretch_angle - polar.rotation };
    let center = scene.viewport.center();
    let mut lines = vec!["program = \"fraktaler-3\"".to_owned()];
    lines.extend(original_zoom.map(|zoom| format!("{ORIGINAL_ZOOM_KEY} = \"{zoom}\"")));
    lines.push(format!(
        "\n[location]\nreal = \"{}\"\nimag = \"{}\"\nzoom = \"{zoom}\"\n\n[bailout]",
        center.re, center.im
    ));
    // At their defaults, the last three limits would stop pixels before `iterations`.
    let limits = ["iterations", "maximum_reference_iterations", "maximum_perturb_iterations", "maximum_bla_steps"];
    lines.extend(limits.map(|key| format!("{key} = {iterations}")));
    lines.extend((period != 0).then(|| format!("\n[reference]\nperiod = {period}")));
    lines.extend([
        format!("\n[transform]\nreflect = {is_mirrored}"),
        format!("rotate = {:?}", get_rotation_sign(is_mirrored) * polar.rotation + 0.0),
        format!("stretch_angle = {stretch_angle:?}"),
        format!("stretch_amount = {:?}\n", polar.stretch_octaves * STRETCH_PER_OCTAVE),
    ]);
    Ok(lines.join("\n") + &fraktaler3_formula::write(&scene.formula)?)
}
