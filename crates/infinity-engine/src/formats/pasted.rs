//! Coordinates in free-form text, as posted on forums and in video descriptions.

use std::collections::HashSet;

use super::fields::Fields;
use super::framing;
use super::labels::find_key;
use crate::error::{Error, Result};
use crate::geometry::Transform;
use crate::limits::FILE_TOKENS;
use crate::number::{Decimal, Point, split_pair};
use crate::scene::Scene;

pub(super) const KEYS: [&str; 4] = ["re", "im", "zoom", "iterations"];
/// Words that continue a number after a space.
const UNITS: [&str; 7] = ["i", "j", "e", "x", "k", "m", "thousand"];
const SCALE_KEYS: [&str; 4] = ["zoom", "magnification", "radius", "diameter"];
/// The key of a line that holds only a number.
const STRAY_DIGITS: &str = "";
const OTHER_FORMULAS: [&str; 5] = ["julia", "burning ship", "tricorn", "mandelbar", "multibrot"];

/// A number in the text, with the canonical key of its label.
pub(super) struct Item<'a> {
    pub key: &'static str,
    pub value: &'a str,
    pub line_number: usize,
    /// Whether `:` or `=` precedes the value.
    is_explicit: bool,
}

/// The length in bytes of the number or pair of numbers at the start of `text`.
fn measure_value(text: &str) -> usize {
    let mut end = 0;
    while let Some(next) = text[end..].chars().next() {
        let remainder = &text[end..];
        let word = remainder.split(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
        let is_label = remainder[word.len()..].trim_start().starts_with([':', '=']);
        let lowercase = word.to_lowercase();
        let is_unit = !is_label && (UNITS.contains(&lowercase.as_str()) || lowercase.ends_with("illion"));
        end += match next {
            '0'..='9' => remainder.bytes().take_while(u8::is_ascii_digit).count(),
            // Letters that touch a digit belong to the value, so that a typing error is reported.
            _ if !word.is_empty() && (is_unit || text[..end].ends_with(char::is_numeric)) => word.len(),
            '(' | '{' if end == 0 || text[..end].ends_with('^') => 1,
            ')' | '}' => return end + usize::from(text[..end].contains(['(', '{'])),
            '/' if remainder[1..].starts_with(char::is_numeric) => 1,
            _ if next.is_whitespace() => remainder.len() - remainder.trim_start().len(),
            _ if next.is_numeric() || ".,;+-^*×·⋅⁻_'’…".contains(next) => next.len_utf8(),
            _ => break,
        };
    }
    end
}

/// Finds the labeled numbers. A label may end the preceding line, and an unlabeled pair is the center.
pub(super) fn scan(text: &str) -> Vec<Item<'_>> {
    let mut items = Vec::new();
    let mut label = "";
    for (line, line_number) in text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty()) {
        let mut remainder = line.split('#').next().unwrap_or_default();
        while let Some(digit) = remainder.find(|c: char| c.is_ascii_digit()) {
            let unsigned = remainder[..digit].trim_suffix('.');
            let before = unsigned.trim_end().strip_suffix(['-', '+']).unwrap_or(unsigned).trim_suffix('(');
            let (value, after) = remainder[before.len()..].split_at(measure_value(&remainder[before.len()..]));
            let value = value.trim_end_matches(|c: char| c.is_whitespace() || ",;-*·'’".contains(c)).trim_suffix('.');
            label = if before.contains(char::is_alphabetic) { before } else { label };
            let is_explicit = label.trim_end_matches([' ', '\t', '"', '\'', '*']).ends_with([':', '=']);
            let is_pair = value.contains(['.', 'i']) && split_pair(value).is_ok() && value.parse::<Point>().is_ok();
            // The `x` of `zoom x340` is not the real axis.
            let scale_key = label.strip_suffix('x').and_then(find_key).filter(|key| SCALE_KEYS.contains(key));
            let key = match scale_key.or_else(|| find_key(label)) {
                key if is_pair && (key.is_none() || !is_explicit) => Some("center"),
                None if value == line.trim() && !items.is_empty() => Some(STRAY_DIGITS),
                key => key,
            };
            items.extend(key.map(|key| Item { key, value, line_number, is_explicit }));
            if items.len() > FILE_TOKENS {
                return items;
            }
            label = "";
            remainder = after;
        }
        label = remainder;
    }
    // A title such as "Deep zoom 2" must not contradict `Zoom: 1e50`.
    let explicit: HashSet<_> = items.iter().filter(|item| item.is_explicit).map(|item| item.key).collect();
    let has_scale = SCALE_KEYS.iter().any(|key| explicit.contains(key));
    items.retain(|item| {
        let is_superseded = item.key == "zoom" && has_scale || item.key == "center" && explicit.contains("re");
        item.is_explicit || !explicit.contains(item.key) && !is_superseded
    });
    items
}

pub(super) fn parse_fields(text: &str, warnings: &mut Vec<String>) -> Result<Fields> {
    let mut fields = Fields::default();
    for Item { key, value, line_number, is_explicit } in scan(text) {
        let mut add = |key: &str, value: &str| fields.add(key.into(), value.into(), Some(line_number));
        match (key, split_pair(value)) {
            (STRAY_DIGITS, _) => return Err(Fields::stray_digits_error(line_number)),
            _ if !is_explicit && value.starts_with("- ") => {
                let reason = "ambiguous: the dash could be a separator or a minus sign; put `:` after the label";
                return Err(Error::invalid(&format!("line {line_number}: {key}"), value, reason));
            }
            ("center", Ok([re, im])) => add("re", re).and_then(|()| add("im", im))?,
            _ => add(key, value)?,
        }
    }
    // The alternatives to `zoom`. For a length, the zoom is `numerator / length`.
    for (key, numerator) in [("magnification", None), ("radius", Some(2)), ("diameter", Some(4))] {
        let Some(field) = fields.get(key)? else { continue };
        if fields.get("zoom")?.is_none() {
            let value = field.to_decimal()?;
            let zoom = match numerator {
                Some(_) if value <= 0.into() => return Err(field.invalid("must be positive")),
                Some(numerator) => Decimal::from(numerator).divided(&value, 20),
                None => value,
            };
            warnings.push(format!(
                "{field}: programs differ in what this means; a view 4 / {:.24} high is assumed",
                zoom.to_string()
            ));
            fields.add("zoom".into(), zoom.to_string(), None)?;
        }
    }
    let lowercase = text.to_lowercase();
    let find_keyword = |words: &'static [&str]| words.iter().find(|word| lowercase.contains(**word));
    warnings.extend(
        find_keyword(&OTHER_FORMULAS).map(|name| format!("the text names `{name}`; the Mandelbrot set is assumed")),
    );
    warnings
        .extend(find_keyword(&["rotat", "angle", "skew"]).map(|_| "a rotation or skew in the text is not read".into()));
    Ok(fields)
}

pub(super) fn read(fields: &Fields, warnings: &mut Vec<String>) -> Result<Scene> {
    KEYS[..2].iter().try_for_each(|key| fields.require(key, "location").map(drop))?;
    framing::warn_of_defaults(fields, KEYS, "0", warnings)?;
    framing::read_location(fields, KEYS, "0", None, Transform::IDENTITY)
}
