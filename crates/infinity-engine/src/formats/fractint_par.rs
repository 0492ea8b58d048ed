//! Fractint's `.par`: `key=value` words in braces, with `/` between the numbers of a value.

use super::fields::{Field, Fields};
use super::framing;
use crate::error::Result;
use crate::geometry::Transform;
use crate::number::{Decimal, Point};
use crate::scene::Scene;

pub(super) const KEYS: [&str; 4] = ["re", "im", "zoom", "maxiter"];
const DEFAULT_ITERATIONS: u64 = 150;

fn split_numbers(field: &Field) -> Result<Vec<Decimal>> {
    field.text.split('/').map(|number| number.parse().map_err(|reason| field.invalid(reason))).collect()
}

/// Adds `re`, `im` and `zoom`, from `center-mag` or `corners`.
pub(super) fn parse_fields(text: &str, warnings: &mut Vec<String>) -> Result<Fields> {
    let mut fields = Fields::default();
    let text: String = text.split("\\\n").map(str::trim_start).collect();
    let words = text.lines().flat_map(|line| line.split(';').next().unwrap_or_default().split([' ', '\t', '{', '}']));
    for (key, value) in words.filter_map(|word| word.split_once('=')) {
        fields.add(key.into(), value.into(), None)?;
    }
    let corners = fields.get("corners")?;
    let field = corners.map_or_else(|| fields.require("center-mag", "location"), Ok)?;
    let midpoint = |low: &Decimal, high: &Decimal| &(low + high) * &Decimal::from_binary(1.into(), -1);
    let (location, is_transformed) = match (corners, &split_numbers(field)?[..]) {
        // The view is `2 / mag` high. A width factor, a rotation and a skew may follow.
        (None, [re, im, mag, extra @ ..]) => {
            let is_transformed = extra.iter().zip([1, 0, 0]).any(|(value, default)| *value != default.into());
            ([re.clone(), im.clone(), mag + mag], is_transformed)
        }
        (Some(_), [left, right, bottom, top, extra @ ..]) if top > bottom => {
            let zoom = Decimal::from(4).divided(&(top - bottom), 20);
            ([midpoint(left, right), midpoint(bottom, top), zoom], !extra.is_empty())
        }
        _ => return Err(field.invalid("expected center-mag=re/im/mag or corners=left/right/bottom/top")),
    };
    warnings.extend(is_transformed.then(|| field.unsupported_warning("the rotation or skew")));
    KEYS.into_iter().zip(location).try_for_each(|(key, value)| fields.add(key.into(), value.to_string(), None))?;
    Ok(fields)
}

pub(super) fn read(fields: &Fields, warnings: &mut Vec<String>) -> Result<Scene> {
    let mut scene = framing::read_location(fields, KEYS, "0", Some(DEFAULT_ITERATIONS), Transform::IDENTITY)?;
    let params = fields.get("params")?;
    let mut numbers = params.map_or(Ok(Vec::new()), split_numbers)?.into_iter();
    let constant = Point { re: numbers.next().unwrap_or_default(), im: numbers.next().unwrap_or_default() };
    match (fields.get("type")?.filter(|formula| !formula.text.eq_ignore_ascii_case("mandel")), params) {
        (Some(formula), Some(_)) if formula.text.eq_ignore_ascii_case("julia") => scene.julia = Some(constant),
        (Some(formula), _) => return Err(formula.unsupported_formula_error("another formula")),
        (None, Some(seed)) if constant != Point::default() => {
            return Err(seed.unsupported_formula_error("a perturbed Mandelbrot set"));
        }
        (None, _) => {}
    }
    warnings.extend(fields.get("colors")?.map(|colors| colors.unsupported_warning("Fractint's coloring")));
    Ok(scene)
}
