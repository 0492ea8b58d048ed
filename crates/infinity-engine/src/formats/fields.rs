//! A file's keys and values, whatever its syntax, with errors that name the line.

use std::fmt;
use std::ops::RangeInclusive;

use toml::Spanned;
use toml::de::DeValue;

use super::text::{self, Line};
use crate::error::{Error, Result};
use crate::limits;
use crate::number::{Decimal, ParseNumberError, parse_count, parse_float};
use crate::scene::Color;
use crate::scene::entry::{parse_toml, quote_bare_values};

/// Sufficient for the largest palette, at several keys per stop.
const MAX_FIELD_COUNT: usize = 16 * limits::PALETTE_STOPS;
/// Longer than any known key. Truncating to it bounds the cost of repeating a table's name.
const MAX_KEY_LENGTH: usize = 64;

/// Every value in a file. Nested keys are joined by dots, and letter case is ignored.
#[derive(Default)]
pub(super) struct Fields(Vec<Field>);

pub(super) struct Field {
    pub key: String,
    pub text: String,
    line: Option<usize>,
}

fn join_key(table: &str, key: impl ToString) -> String {
    let dot = (!table.is_empty()).then_some('.');
    table.chars().chain(dot).chain(key.to_string().chars()).take(MAX_KEY_LENGTH).collect()
}

impl Fields {
    /// Ignores a line with no separator, but rejects one that is mostly digits: it may be part of a wrapped number.
    pub(super) fn from_lines<'a>(lines: impl Iterator<Item = Line<'a>>) -> Result<Self> {
        let mut fields = Self::default();
        for Line { number, section, key, separator, value } in lines {
            if separator.is_some() {
                fields.add(join_key(section, key), text::strip_quotes(value).into(), Some(number))?;
            } else if !fields.0.is_empty() && 2 * key.bytes().filter(u8::is_ascii_digit).count() > key.len() {
                return Err(Self::stray_digits_error(number));
            }
        }
        Ok(fields)
    }

    pub(super) fn stray_digits_error(line_number: usize) -> Error {
        Error::Syntax(format!("line {line_number}: digits with no key; join them to their number, or remove them"))
    }

    pub(super) fn from_toml(text: &str) -> Result<Self> {
        let text = &quote_bare_values(text)?;
        let line_ends: Vec<usize> = text.match_indices('\n').map(|(end, _)| end).collect();
        let mut fields = Self::default();
        fields.add_toml("", &Spanned::new(0..0, DeValue::Table(parse_toml(text)?)), text, &line_ends)?;
        Ok(fields)
    }

    /// Reads an object, or a list of exactly one.
    pub(super) fn from_json(text: &str) -> Result<Self> {
        limits::check_tokens(text.bytes().filter(|byte| b",:[{".contains(byte)))?;
        let root: serde_json::Value =
            serde_json::from_str(text).map_err(|error| Error::Syntax(format!("not valid JSON: {error}")))?;
        let object = match root.as_array().map(Vec::as_slice) {
            None => &root,
            Some([only]) => only,
            Some(list) => return Err(Error::Syntax(format!("holds a list of {}; keep one entry", list.len()))),
        };
        let mut fields = Self::default();
        fields.add_json("", object)?;
        Ok(fields)
    }

    pub(super) fn replace(&mut self, key: &str, text: &str) -> Result<()> {
        self.0.retain(|field| !field.key.eq_ignore_ascii_case(key));
        self.add(key.into(), text.into(), None)
    }

    pub(super) fn add(&mut self, key: String, text: String, line: Option<usize>) -> Result<()> {
        if self.0.len() == MAX_FIELD_COUNT {
            return Err(Error::TooLarge(format!("has more than the limit of {MAX_FIELD_COUNT} keys")));
        }
        self.0.push(Field { key, text, line });
        Ok(())
    }

    /// A list of scalar values becomes one field, separated by commas.
    fn add_toml(&mut self, key: &str, value: &Spanned<DeValue<'_>>, text: &str, line_ends: &[usize]) -> Result<()> {
        let to_text = |value: &Spanned<DeValue<'_>>| match value.get_ref() {
            DeValue::String(string) => string.to_string(),
            _ => text.get(value.span()).unwrap_or_default().replace('_', ""),
        };
        let line = Some(line_ends.partition_point(|&end| end < value.span().start) + 1);
        match value.get_ref() {
            // An empty table of a list still counts.
            DeValue::Table(table) if table.is_empty() && key.ends_with(|last: char| last.is_ascii_digit()) => {
                self.add(key.into(), String::new(), line)
            }
            DeValue::Table(table) => table
                .iter()
                .try_for_each(|(name, item)| self.add_toml(&join_key(key, name.get_ref()), item, text, line_ends)),
            DeValue::Array(items) if items.iter().any(|item| item.get_ref().is_table()) => items
                .iter()
                .zip(0..)
                .try_for_each(|(item, index)| self.add_toml(&join_key(key, index), item, text, line_ends)),
            DeValue::Array(items) => {
                self.add(key.into(), items.iter().map(to_text).collect::<Vec<_>>().join(","), line)
            }
            _ => self.add(key.into(), to_text(value), line),
        }
    }

    fn add_json(&mut self, key: &str, value: &serde_json::Value) -> Result<()> {
        use serde_json::Value::{Array, Null, Object, String};
        match value {
            Null => Ok(()),
            Object(object) => object.iter().try_for_each(|(name, item)| self.add_json(&join_key(key, name), item)),
            Array(items) => {
                items.iter().zip(0..).try_for_each(|(item, index)| self.add_json(&join_key(key, index), item))
            }
            String(text) => self.add(key.into(), text.clone(), None),
            scalar => self.add(key.into(), scalar.to_string(), None),
        }
    }

    /// A key given twice with different values is an error: programs disagree on which one wins.
    pub(super) fn get(&self, key: &str) -> Result<Option<&Field>> {
        let mut matches = self.0.iter().filter(|field| field.key.eq_ignore_ascii_case(key));
        let Some(first) = matches.next() else { return Ok(None) };
        match matches.find(|other| other.text != first.text) {
            Some(other) => Err(other.invalid(format!("contradicts {first}; remove one of them"))),
            None => Ok(Some(first)),
        }
    }

    /// `purpose` is what the file lacks without the key, such as "location".
    pub(super) fn require(&self, key: &str, purpose: &str) -> Result<&Field> {
        self.get(key)?.ok_or_else(|| Error::Syntax(format!("holds no {purpose}: the key `{key}` is missing")))
    }

    /// The fields in a table or list, at any depth.
    pub(super) fn iter_table<'a>(&'a self, table: &'a str) -> impl Iterator<Item = &'a Field> {
        self.0
            .iter()
            .filter(move |field| field.key.split('.').next().is_some_and(|top| top.eq_ignore_ascii_case(table)))
    }

    pub(super) fn get_number_or(&self, key: &str, default: f64) -> Result<f64> {
        self.get(key)?.map_or(Ok(default), Field::to_number)
    }

    pub(super) fn get_number_in(&self, key: &str, range: RangeInclusive<f64>, default: f64) -> Result<f64> {
        self.get(key)?.map_or(Ok(default), |field| field.to_number_in(range))
    }

    /// An angle in degrees or radians, zero if absent.
    pub(super) fn get_angle(&self, key: &str) -> Result<f64> {
        self.get_number_in(key, -1e6..=1e6, 0.0)
    }

    /// The field, if it is present and differs from `default`.
    pub(super) fn get_non_default(&self, key: &str, default: f64) -> Result<Option<&Field>> {
        let Some(field) = self.get(key)? else { return Ok(None) };
        Ok((field.to_number()? != default).then_some(field))
    }

    /// The power of a formula, 2 if absent.
    pub(super) fn get_power(&self, key: &str) -> Result<u32> {
        let Some(field) = self.get(key)? else { return Ok(2) };
        let power = field.parse_with(|text| parse_count(text, u32::MAX))?;
        field.with_field_context(limits::check_range(key, power, limits::FORMULA_DEGREES)).map(|()| power)
    }

    pub(super) fn is_enabled(&self, key: &str) -> Result<bool> {
        Ok(self.get_non_default(key, 0.0)?.is_some())
    }

    /// Adds a warning for each `(key, default, feature)` that has another value.
    pub(super) fn warn_unsupported(&self, settings: &[(&str, f64, &str)], warnings: &mut Vec<String>) -> Result<()> {
        for &(key, default, feature) in settings {
            warnings.extend(self.get_non_default(key, default)?.map(|field| field.unsupported_warning(feature)));
        }
        Ok(())
    }
}

impl Field {
    pub(super) fn invalid(&self, reason: impl ToString) -> Error {
        let line = self.line.map_or_default(|line| format!("line {line}: "));
        Error::invalid(&(line + &self.key), &self.text, reason)
    }

    /// Adds this field's key and line number to an `Error::Invalid`.
    pub(super) fn with_field_context<T>(&self, result: Result<T>) -> Result<T> {
        result.map_err(|error| match error {
            Error::Invalid { reason, .. } => self.invalid(reason),
            other => other,
        })
    }

    pub(super) fn unsupported_formula_error(&self, formula: &str) -> Error {
        self.invalid(format!("selects {formula}, which cannot be drawn"))
    }

    pub(super) fn unsupported_warning(&self, feature: &str) -> String {
        format!("{self}: {feature} does not carry over")
    }

    /// The value as an exact decimal.
    pub(super) fn to_decimal(&self) -> Result<Decimal> {
        self.parse_with(str::parse)
    }

    pub(super) fn parse_with<T>(&self, parse: impl FnOnce(&str) -> Result<T, ParseNumberError>) -> Result<T> {
        parse(&self.text).map_err(|reason| self.invalid(reason))
    }

    /// A finite number. `true` and `false` are one and zero.
    pub(super) fn to_number(&self) -> Result<f64> {
        match self.text.trim().to_ascii_lowercase().as_str() {
            "true" => Some(1.0),
            "false" => Some(0.0),
            digits => parse_float(digits).ok().filter(|number| number.is_finite()),
        }
        .ok_or_else(|| self.invalid("expected a finite number, like -12.5e3"))
    }

    pub(super) fn to_number_in(&self, range: RangeInclusive<f64>) -> Result<f64> {
        let number = self.to_number()?;
        self.with_field_context(limits::check_range(&self.key, number, range)).map(|()| number)
    }

    /// An iteration limit, or `None` for `auto`.
    pub(super) fn to_iteration_limit(&self) -> Result<Option<u64>> {
        let is_automatic = self.text.trim().eq_ignore_ascii_case("auto");
        (!is_automatic).then(|| self.parse_with(|text| parse_count(text, limits::ITERATIONS))).transpose()
    }

    /// From one to `max` colors, as bytes separated by commas, in the file's order of channels.
    pub(super) fn to_colors(&self, max: usize) -> Result<Vec<Color>> {
        let list: String = self.text.split_whitespace().collect();
        let bytes: Result<Vec<u8>, _> = list.split_terminator(',').map(str::parse).collect();
        let bytes = bytes.map_err(|_| self.invalid("expected numbers from 0 to 255, separated by commas"))?;
        match bytes.as_chunks() {
            (triples, []) if (1..=max).contains(&triples.len()) => Ok(triples.iter().copied().map(Color).collect()),
            _ => Err(self.invalid(format!("has {} numbers; expected 1 to {max} groups of three", bytes.len()))),
        }
    }
}

impl fmt::Display for Field {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} = {:.24}", self.key, self.text.trim().lines().next().unwrap_or_default())?;
        self.line.map_or(Ok(()), |line| write!(formatter, " (line {line})"))
    }
}
