//! Fractadyne's `.fdn`: one `key=value` per line.

use super::fields::Fields;
use super::framing;
use crate::error::Result;
use crate::geometry::Transform;
use crate::number::Point;
use crate::scene::Scene;

pub(super) const KEYS: [&str; 4] = ["center_re", "center_im", "zoom", "max_iter"];

pub(super) fn read(fields: &Fields, warnings: &mut Vec<String>) -> Result<Scene> {
    if let Some(formula) = fields.get("fractal")?.filter(|name| !name.text.eq_ignore_ascii_case("mandelbrot")) {
        return Err(formula.unsupported_formula_error("another formula"));
    }
    KEYS[..3].iter().try_for_each(|key| fields.require(key, "location").map(drop))?;
    let mut scene = framing::read_location(fields, KEYS, "0", None, Transform::IDENTITY)?;
    if fields.is_enabled("auto_iter")? {
        scene.iterations = None;
    }
    if fields.is_enabled("julia")? {
        let read_part = |key| fields.require(key, "Julia constant")?.to_decimal();
        scene.julia = Some(Point { re: read_part("julia_c_re")?, im: read_part("julia_c_im")? });
    }
    warnings.extend(fields.get("palette")?.map(|palette| palette.unsupported_warning("Fractadyne's coloring")));
    Ok(scene)
}
