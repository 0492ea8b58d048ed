//! Detects the format of a text from its keys.

use super::labels::ALIASES;
use super::text::{self, Line};
use super::{fractint, kalles, pasted, rust_fractal};
use crate::error::{Error, Result};

#[derive(Clone, Copy)]
pub(super) enum Format {
    Infinity,
    Kalles,
    Fraktaler3,
    RustFractal,
    DeepDrill,
    MandelbrotMetal,
    Fractint,
    FractintPar,
    Fractadyne,
    /// Coordinates in free-form text.
    Pasted,
}

/// One line's evidence for a format, in ascending priority.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum FormatHint {
    ColorTriple,
    AnyAssignment,
    /// `real`, `imag`, `Re:` and `re =` also occur in free-form text.
    RustFractalLocation,
    KallesLocation,
    InfinityLocation,
    /// JSON after other text, which the JSON parser reports.
    LateBrace,
    RustFractalKey,
    /// Fraktaler 3 and DeepDrill share `[location]`, but only the first quotes its numbers.
    QuotedLocation,
    BareLocation,
    KallesKey,
    DeepDrillKey,
    Fraktaler3Key,
    InfinityKey,
    FractintLocation,
    FractadyneSignature,
    /// Has the highest priority, because a line of an embedded shader can match any other hint.
    Fraktaler3Signature,
}

impl Format {
    pub(super) fn detect(text: &str) -> Result<Self> {
        if text.trim_start_matches(|c: char| c.is_whitespace() || c == '[').starts_with('{') {
            let has_plain_keys = ["\"re\"", "\"real\"", "\"x\""].iter().any(|key| text.contains(key));
            return Ok(if has_plain_keys && !text.contains("centerX") { Self::Pasted } else { Self::MandelbrotMetal });
        }
        let hint = text::parse_lines(text).filter_map(|line| classify_line(&line)).max();
        let (format, keys, separator) = match hint {
            Some(FormatHint::InfinityKey) => return Ok(Self::Infinity),
            Some(FormatHint::Fraktaler3Signature | FormatHint::Fraktaler3Key | FormatHint::QuotedLocation) => {
                return Ok(Self::Fraktaler3);
            }
            Some(FormatHint::FractadyneSignature) => return Ok(Self::Fractadyne),
            Some(FormatHint::FractintLocation) => return Ok(Self::FractintPar),
            Some(FormatHint::DeepDrillKey | FormatHint::BareLocation) => return Ok(Self::DeepDrill),
            Some(FormatHint::KallesKey) => return Ok(Self::Kalles),
            Some(FormatHint::RustFractalKey) => return Ok(Self::RustFractal),
            Some(FormatHint::LateBrace) => return Ok(Self::MandelbrotMetal),
            Some(FormatHint::ColorTriple) => (Self::Fractint, pasted::KEYS, ':'),
            Some(FormatHint::RustFractalLocation) => (Self::RustFractal, rust_fractal::KEYS, '='),
            Some(FormatHint::KallesLocation) => (Self::Kalles, kalles::KEYS, ':'),
            Some(FormatHint::InfinityLocation | FormatHint::AnyAssignment) | None => {
                (Self::Infinity, pasted::KEYS, '=')
            }
        };
        // The text is in `format` only if every coordinate has that format's key and separator, on its own line.
        let items = pasted::scan(text);
        let is_native = |item: &pasted::Item<'_>| {
            text::parse_lines(text).find(|line| line.number == item.line_number).is_some_and(|line| {
                let is_known = keys.iter().any(|key| key.eq_ignore_ascii_case(line.key));
                is_known && line.separator == Some(separator) && text::strip_quotes(line.value) == item.value
            })
        };
        let first_items = ALIASES.iter().filter_map(|(key, _)| items.iter().find(|item| item.key == *key));
        let is_prose = |line: Line<'_>| line.separator != Some('=') && line.key.contains(char::is_alphabetic);
        let is_free_form =
            !first_items.clone().all(is_native) || separator == '=' && text::parse_lines(text).any(is_prose);
        let has_toml_block = text.contains("\"\"\"");
        if is_free_form && !has_toml_block && first_items.clone().any(|item| ["re", "im", "center"].contains(&item.key))
        {
            return Ok(Self::Pasted);
        }
        let reason =
            "holds no location or palette in a known format; label coordinates like `re = 0, im = 1, zoom = 8`";
        hint.map(|_| format).ok_or_else(|| Error::Syntax(reason.into()))
    }
}

fn classify_line(line: &Line<'_>) -> Option<FormatHint> {
    let is_one_of = |name: &str, names: &[&str]| names.iter().any(|known| known.eq_ignore_ascii_case(name));
    if fractint::parse_color(line.key).is_some() {
        return Some(FormatHint::ColorTriple);
    }
    let assignment = format!("{}={}", line.key, line.value).to_lowercase();
    if assignment.split([' ', '{']).any(|word| word.starts_with("center-mag=") || word.starts_with("corners=")) {
        return Some(FormatHint::FractintLocation);
    }
    if line.key.starts_with('{') {
        return Some(FormatHint::LateBrace);
    }
    let (table, key) = line.key.split_once('.').unwrap_or((line.section, line.key));
    let table = if line.value.starts_with('{') { key } else { table };
    let is_quoted = line.value.starts_with(['"', '\'', '{']);
    // Fraktaler 3's `formula` is a list of tables.
    let is_operation_list = line.value.trim_start_matches(['[', ' ']).starts_with(|first: char| first != '{');
    let is_in_location = is_one_of(table, &["location"]);
    Some(match line.separator? {
        _ if is_in_location && is_one_of(key, &["depth", "escape"]) => FormatHint::DeepDrillKey,
        _ if is_in_location && is_quoted => FormatHint::QuotedLocation,
        _ if is_in_location && is_one_of(key, &["real", "imag", "zoom"]) => FormatHint::BareLocation,
        '=' if assignment == "app=fractadyne" => FormatHint::FractadyneSignature,
        // No other program has these, so reading the file as another's would drop them.
        _ if table.is_empty() && ["julia", "rotation", "stretch", "relief"].contains(&key) => FormatHint::InfinityKey,
        '=' if table.is_empty() && key == "formula" && is_operation_list => FormatHint::InfinityKey,
        '=' if table.is_empty() && key == "power" && line.value != "2" => FormatHint::InfinityKey,
        ':' if key == "palette" => FormatHint::InfinityKey,
        ':' if is_one_of(key, &["Colors", "FractalType", "Power", "RotateAngle", "IterDiv"]) => FormatHint::KallesKey,
        ':' if is_one_of(key, &["Re", "Im", "Zoom"]) => FormatHint::KallesLocation,
        ':' => return None,
        _ if is_one_of(key, &["re", "im"]) && !is_in_location => FormatHint::InfinityLocation,
        _ if is_one_of(key, &["program"]) => FormatHint::Fraktaler3Signature,
        _ if is_one_of(table, &["bailout", "formula", "reference", "transform"]) => FormatHint::Fraktaler3Key,
        _ if is_one_of(key, &["fractal_type", "fractal_power", "palette_iteration_span"]) => FormatHint::RustFractalKey,
        _ if is_one_of(key, &["real", "imag"]) && is_quoted => FormatHint::RustFractalLocation,
        _ if is_one_of(key, &["palette"]) && line.value.starts_with('[') && !line.value.contains(['"', '\'']) => {
            // A list that continues on the next line is in either format.
            if line.value == "[" { FormatHint::AnyAssignment } else { FormatHint::RustFractalKey }
        }
        _ if table.is_empty() && is_one_of(key, &["palette", "curve", "interior", "range", "cycle", "samples"]) => {
            FormatHint::InfinityKey
        }
        _ => FormatHint::AnyAssignment,
    })
}
