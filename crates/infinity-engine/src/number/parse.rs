//! The parser for numbers in options, scene files and other programs' files.

use std::f64::consts::LOG10_2;
use std::num::{IntErrorKind, ParseIntError};
use std::str::FromStr;

use dashu_int::IBig;

use self::ParseNumberError::{Ambiguous, Malformed, NotACount, NotAPair, OutOfRange};
use super::decimal::Decimal;
use crate::limits;

/// Why text is not a usable number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ParseNumberError {
    /// Not in a notation that [`Decimal::from_str`] accepts.
    #[error("not a decimal number")]
    Malformed,
    /// Past [`limits::DIGITS`], or past the range of the type.
    #[error("too many digits or too large an exponent")]
    OutOfRange,
    /// This character could be a decimal separator or a thousands separator.
    #[error("ambiguous: `{0}` could separate thousands or decimals; write it like 10000 or 1.25")]
    Ambiguous(char),
    /// Not an integer from 1 to this maximum.
    #[error("must be a whole number from 1 to {0}")]
    NotACount(u64),
    /// Not two numbers.
    #[error("expected two numbers, like -0.8, 0.156")]
    NotAPair,
}

type Result<T> = std::result::Result<T, ParseNumberError>;

const SUPERSCRIPTS: &str = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻";
const MULTIPLICATION_SIGNS: [char; 5] = ['x', '*', '×', '·', '⋅'];
/// Suffixes in lower case, with the power of ten that each stands for.
#[rustfmt::skip]
const SUFFIXES: &[(&str, i64)] = &[
    ("k", 3), ("thousand", 3), ("m", 6), ("million", 6), ("billion", 9), ("trillion", 12), ("°", 0), ("x", 0), ("×", 0),
];

/// Maps Unicode minus signs and dashes to `-`.
pub(crate) fn normalize_minus(character: char) -> char {
    if matches!(character, '\u{2010}'..='\u{2015}' | '\u{2212}' | '\u{ff0d}') { '-' } else { character }
}

/// Lower-case text with ASCII signs and exponents, and without white space or digit separators.
fn normalize(text: &str) -> String {
    // Long coordinates rarely need any change.
    if text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'-' | b'e')) {
        return text.into();
    }
    let mut normalized = String::with_capacity(text.len());
    let mut in_superscript = false;
    for character in text.chars().filter(|c| !c.is_whitespace() && !"_'’\u{200b}\u{ad}".contains(*c)) {
        let superscript = SUPERSCRIPTS.chars().zip("0123456789+-".chars()).find(|pair| pair.0 == character);
        normalized.extend((superscript.is_some() && !in_superscript).then_some('^'));
        normalized.push(superscript.map_or(normalize_minus(character.to_ascii_lowercase()), |pair| pair.1));
        in_superscript = superscript.is_some();
    }
    normalized.replace("**", "^")
}

/// Whether `text` is an integer whose thousands are separated by `separator`, such as `-12,345`.
fn is_grouped(text: &str, separator: char) -> bool {
    let is_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    text.trim_prefix(['-', '+']).split_once(separator).is_some_and(|(first, remainder)| {
        let is_leading_group = (1..=3).contains(&first.len()) && is_digits(first) && !first.starts_with('0');
        is_leading_group && remainder.split(separator).all(|group| group.len() == 3 && is_digits(group))
    })
}

/// Splits a mantissa into integer and fraction digits. `1,000` is a thousand, `1.000` is one, and `0,5` is a half.
fn split_mantissa(mantissa: &str) -> (String, &str) {
    if is_grouped(mantissa, ',') || is_grouped(mantissa, '.') && mantissa.matches('.').count() > 1 {
        return (mantissa.replace(['.', ','], ""), "");
    }
    let (integer, fraction) = mantissa.rsplit_once(['.', ',']).unwrap_or((mantissa, ""));
    let separator = if mantissa[integer.len()..].starts_with('.') { ',' } else { '.' };
    (if is_grouped(integer, separator) { integer.replace(separator, "") } else { integer.into() }, fraction)
}

/// Parses normalized text such as `-12.5e-7`.
fn parse_scientific(text: &str) -> Result<Decimal> {
    let (mantissa, exponent) = text.split_once('e').unwrap_or((text, "0"));
    let exponent: i32 = exponent.parse().map_err(|error: ParseIntError| match error.kind() {
        IntErrorKind::PosOverflow | IntErrorKind::NegOverflow => OutOfRange,
        _ => Malformed,
    })?;
    let (integer, fraction) = split_mantissa(mantissa.trim_prefix(['-', '+']));
    let digits = [&integer, fraction].concat();
    if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return Err(Malformed);
    }
    let significant = digits.trim_end_matches('0');
    if significant.is_empty() {
        return Ok(Decimal::default());
    }
    if significant.len() > limits::DIGITS {
        return Err(OutOfRange);
    }
    let magnitude: IBig = significant.parse().map_err(|_| Malformed)?;
    Ok(Decimal {
        digits: if mantissa.starts_with('-') { -magnitude } else { magnitude },
        exponent: i64::from(exponent) + integer.len() as i64 - significant.len() as i64,
    })
}

/// A power of 2 or 10. It has `f64` precision if the exponent is fractional, or large with base 2.
fn parse_power(base: &str, exponent: &str) -> Result<Decimal> {
    const MAX_EXACT_BITS: f64 = 4096.0;
    let exponent = exponent.trim_prefix(['(', '{']).trim_suffix([')', '}']);
    let exponent = parse_bounded(exponent)?.to_f64();
    let log10 = match base {
        _ if exponent.abs() > limits::DIGITS as f64 => return Err(OutOfRange),
        "2" if exponent.fract() == 0.0 && exponent.abs() <= MAX_EXACT_BITS => {
            return Ok(Decimal::from_binary(IBig::ONE, exponent as i64));
        }
        "2" => exponent * LOG10_2,
        "10" => exponent,
        _ => return Err(Malformed),
    };
    Decimal::from_log10(log10).ok_or(OutOfRange)
}

fn check_exponent(value: Decimal) -> Result<Decimal> {
    (value.exponent.unsigned_abs() <= limits::DIGITS as u64).then_some(value).ok_or(OutOfRange)
}

fn parse_bounded(text: &str) -> Result<Decimal> {
    parse_scientific(text).and_then(check_exponent)
}

/// Rejects `1,250`, for values in which a thousands separator is no likelier than a decimal comma.
fn check_comma(mantissa: &str) -> Result<()> {
    (!is_grouped(mantissa, ',') || mantissa.matches(',').count() > 1).ok_or(Ambiguous(','))
}

impl FromStr for Decimal {
    type Err = ParseNumberError;

    /// Parses `-12.5e-7`, `1,000,000`, `1_000`, `0,5`, `10k`, `10^25`, `2.5 x 10^25` or `2^40`.
    /// White space is ignored, since long numbers get wrapped, and any dash is a minus sign.
    fn from_str(text: &str) -> Result<Self> {
        let text = normalize(text);
        let suffix = SUFFIXES.iter().find_map(|&(suffix, exponent)| Some((text.strip_suffix(suffix)?, exponent)));
        let (text, suffix_exponent) = suffix.unwrap_or((&text, 0));
        let (mantissa, scale) = match text.split_once('^') {
            None => (text, Self::power_of_ten(suffix_exponent)),
            Some(_) if suffix_exponent != 0 => return Err(Malformed),
            Some((product, exponent)) => {
                let implicit = (if product.starts_with('-') { "-1" } else { "1" }, product.trim_prefix(['-', '+']));
                let (mantissa, base) = product.split_once(MULTIPLICATION_SIGNS).unwrap_or(implicit);
                (mantissa, parse_power(base, exponent)?)
            }
        };
        if suffix_exponent != 0 || text.contains(['e', '^']) {
            check_comma(mantissa.split('e').next().unwrap_or_default())?;
        }
        check_exponent(&parse_scientific(mantissa)? * &scale)
    }
}

/// Parses an integer from 1 to `max`, in any notation of [`Decimal::from_str`]. `10.000` is ambiguous.
///
/// ```
/// use infinity_engine::number::{ParseNumberError, parse_count};
/// assert_eq!(parse_count("1,000,000", u32::MAX), Ok(1_000_000));
/// assert_eq!(parse_count("10.000", u32::MAX), Err(ParseNumberError::Ambiguous('.')));
/// ```
pub fn parse_count<T: Into<u64> + TryFrom<u64>>(text: &str, max: T) -> Result<T> {
    let max = max.into();
    if is_grouped(&normalize(text), '.') && text.matches('.').count() == 1 {
        return Err(Ambiguous('.'));
    }
    let count: Decimal = text.parse().map_err(|error| if error == Ambiguous(',') { error } else { NotACount(max) })?;
    let count = count.to_u64().filter(|count| (1..=max).contains(count));
    count.and_then(|count| T::try_from(count).ok()).ok_or(NotACount(max))
}

/// Parses the nearest `f64`, in any notation of [`Decimal::from_str`]. It is infinite if the value overflows.
pub fn parse_float(text: &str) -> Result<f64> {
    text.parse().map(|value: Decimal| value.to_f64())
}

/// Parses a real part, in which `1,250` is ambiguous.
pub(crate) fn parse_real(text: &str) -> Result<Decimal> {
    check_comma(&normalize(text)).and_then(|()| text.parse())
}

/// Parses an imaginary part, with or without its unit: `0.1`, `0.1i`, `-i` or `i*0.1`.
pub(crate) fn parse_imaginary(text: &str) -> Result<Decimal> {
    let text = normalize(text);
    match text.split_once(['i', 'j']) {
        None => parse_real(&text),
        Some((sign @ ("" | "+" | "-"), "")) => parse_real(&format!("{sign}1")),
        Some((sign @ ("" | "+" | "-"), digits)) => parse_real(&format!("{sign}{}", digits.trim_prefix('*'))),
        Some((digits, "")) => parse_real(digits.trim_suffix('*')),
        Some(_) => Err(Malformed),
    }
}

/// Splits `a, b`, `(a; b)`, `a b` or `a + bi` into the text of its two numbers.
pub(crate) fn split_pair(text: &str) -> Result<[&str; 2]> {
    let text = text.trim().trim_prefix(['(', '[']).trim_suffix([')', ']']).trim();
    let split_at_sign = || {
        let is_operator = |&(index, sign): &(usize, char)| {
            matches!(normalize_minus(sign), '+' | '-') && text[..index].trim_end().ends_with(char::is_numeric)
        };
        let (index, _) = text.char_indices().find(is_operator).filter(|_| text.contains(['i', 'j', 'I', 'J']))?;
        Some((&text[..index], text[index..].trim_prefix('+')))
    };
    let split_at_only = |separator| text.split_once(separator).filter(|pair| !pair.1.trim().contains(separator));
    let pair = text.split_once(';').or_else(|| text.split_once(", ")).or_else(split_at_sign);
    pair.or_else(|| split_at_only(',')).or_else(|| split_at_only(' ')).map(Into::into).ok_or(NotAPair)
}
