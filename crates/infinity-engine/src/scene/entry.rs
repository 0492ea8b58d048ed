//! TOML parsing that keeps every digit, and typed access to one value.

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{Color, Palette, Stop};
use crate::error::{Error, Result};
use crate::formula::Formula;
use crate::limits;
use crate::number::{self, ParseNumberError, Point};

/// Quotes each bare value that is not valid TOML, such as `10^25` or `1,000`. Line numbers are preserved.
pub(crate) fn quote_bare_values(text: &str) -> Result<String> {
    limits::check_tokens(toml_parser::Source::new(text).lex())?;
    let quote = |line: &str| {
        let (key, value) = line.split('#').next()?.split_once('=')?;
        let value = value.trim();
        let is_bare = !value.is_empty() && !value.contains(['"', '[', '{', '\\']) && !value.starts_with('\'');
        (is_bare && DeValue::parse(value).is_err()).then(|| format!("{key}= \"{value}\"\n"))
    };
    Ok(text.split_inclusive('\n').map(|line| quote(line).unwrap_or_else(|| line.into())).collect())
}

/// Parses the output of [`quote_bare_values`]. An error names the line.
pub(crate) fn parse_toml(text: &str) -> Result<DeTable<'_>> {
    DeTable::parse(text).map(Spanned::into_inner).map_err(|error| {
        let preceding = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        let index = preceding.matches('\n').count();
        let line = text.lines().nth(index).unwrap_or_default().trim();
        Error::Syntax(format!("line {} (`{line:.48}`): {}", index + 1, error.message()))
    })
}

/// The value of a scene key, from a TOML document or from plain text.
#[derive(Clone, Copy)]
pub(super) struct Entry<'a> {
    pub key: &'a str,
    /// A string's content, or the source of any other value.
    pub text: &'a str,
    source: &'a str,
    items: Option<&'a [Spanned<DeValue<'a>>]>,
    document: &'a str,
}

impl<'a> Entry<'a> {
    pub fn from_text(key: &'a str, text: &'a str) -> Self {
        Self { key, text, source: text, items: None, document: "" }
    }

    pub fn from_toml(key: &'a str, value: &'a Spanned<DeValue<'a>>, document: &'a str) -> Self {
        let source = document.get(value.span()).unwrap_or_default();
        let items = value.get_ref().as_array().map(|items| &items[..]);
        Self { key, text: value.get_ref().as_str().unwrap_or(source), source, items, document }
    }

    pub fn invalid(self, reason: impl ToString) -> Error {
        Error::invalid(self.key, self.source, reason)
    }

    pub fn parse_with<T>(self, parse: impl FnOnce(&'a str) -> Result<T, ParseNumberError>) -> Result<T> {
        parse(self.text).map_err(|reason| self.invalid(reason))
    }

    pub fn to_float(self) -> Result<f64> {
        self.parse_with(number::parse_float)
    }

    pub fn to_count<T: Copy + Into<u64> + TryFrom<u64>>(self, max: T) -> Result<T> {
        self.parse_with(|text| number::parse_count(text, max))
    }

    pub fn to_bool(self) -> Result<bool> {
        self.text.trim().to_lowercase().parse().map_err(|_| self.invalid("expected true or false"))
    }

    /// `None` if the value is `auto`.
    pub fn unless_auto<T>(self, convert: impl FnOnce(Self) -> Result<T>) -> Result<Option<T>> {
        (!self.text.trim().eq_ignore_ascii_case("auto")).then(|| convert(self)).transpose()
    }

    pub fn to_pair<T>(self, convert: impl Fn(Self) -> Result<T>) -> Result<[T; 2]> {
        let [first, second] = match self.items {
            None => self.parse_with(number::split_pair)?.map(|text| Self { text, ..self }),
            Some([first, second]) => [first, second].map(|item| Self::from_toml(self.key, item, self.document)),
            Some(_) => return Err(self.invalid("expected a list of two")),
        };
        Ok([convert(first)?, convert(second)?])
    }

    pub fn to_point(self) -> Result<Point> {
        if self.items.is_none() {
            return self.parse_with(str::parse);
        }
        let [re, im] = self.to_pair(Ok)?;
        Ok(Point { re: re.parse_with(number::parse_real)?, im: im.parse_with(number::parse_imaginary)? })
    }

    pub fn to_formula(self) -> Result<Formula> {
        let Some(items) = self.items else { return self.text.parse() };
        Formula::from_lines(items.iter().map(|item| Self::from_toml(self.key, item, self.document).text))
    }

    pub fn to_color(self) -> Result<Color> {
        self.text.parse().map_err(|_| self.invalid("expected a color like \"#rrggbb\""))
    }

    pub fn to_palette(self) -> Result<Palette> {
        let Some(items) = self.items else { return Palette::named(self.text) };
        let items = items.iter().map(|item| Self::from_toml(self.key, item, self.document));
        if items.clone().all(|item| item.items.is_none()) {
            return Palette::from_colors(&items.map(Self::to_color).collect::<Result<Vec<_>>>()?);
        }
        let to_stop = |item: Self| {
            let [position, color] = item.to_pair(Ok)?;
            Ok(Stop { position: position.to_float()?, color: color.to_color()? })
        };
        Palette::new(items.map(to_stop).collect::<Result<_>>()?)
    }
}
