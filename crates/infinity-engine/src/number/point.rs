use std::ops::{Add, Neg, Sub};
use std::str::FromStr;

use dashu_int::IBig;

use super::dd::DD;
use super::decimal::{Decimal, impl_owned_operators};
use super::float_exp::{ComplexDDExp, DDExp};
use super::parse::{ParseNumberError, parse_imaginary, parse_real, split_pair};
use crate::error::{Error, Result};

/// A point of the complex plane, with exact coordinates.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(deny_unknown_fields))]
pub struct Point {
    /// The real part.
    pub re: Decimal,
    /// The imaginary part.
    pub im: Decimal,
}

impl Point {
    /// Reads both coordinates. An error names the invalid one.
    pub fn parse(re: &str, im: &str) -> Result<Self> {
        Ok(Self {
            re: parse_real(re).map_err(|reason| Error::invalid("re", re, reason))?,
            im: parse_imaginary(im).map_err(|reason| Error::invalid("im", im, reason))?,
        })
    }

    /// Exactly `parts / 2^bits`.
    pub(crate) fn from_fixed(parts: [IBig; 2], bits: i64) -> Self {
        let [re, im] = parts.map(|part| Decimal::from_binary(part, -bits));
        Self { re, im }
    }

    /// The point to about 106 bits, at any range.
    pub fn to_dd_exp(&self) -> ComplexDDExp {
        ComplexDDExp::from_parts(split_exponent(&self.re), split_exponent(&self.im))
    }
}

/// Splits `value` into a mantissa near one and its power of two.
fn split_exponent(value: &Decimal) -> DDExp {
    const BITS: i64 = 128;
    if value.digits.is_zero() {
        return DDExp::ZERO;
    }
    let exponent = value.log2().floor() as i64;
    DDExp { mantissa: DD::from_fixed(&value.to_fixed(BITS - exponent), BITS), exponent: exponent as i32 }
}

impl FromStr for Point {
    type Err = ParseNumberError;

    /// Parses `-0.8, 0.156`, `(-0.8, 0.156)`, `-0.8 + 0.156i` or `0.156i`.
    fn from_str(text: &str) -> Result<Self, ParseNumberError> {
        let is_imaginary = text.trim_end().ends_with(['i', 'j']) && parse_imaginary(text).is_ok();
        let [re, im] = split_pair(text).or_else(|error| is_imaginary.then_some(["0", text]).ok_or(error))?;
        Ok(Self { re: parse_real(re)?, im: parse_imaginary(im)? })
    }
}

impl Add for &Point {
    type Output = Point;
    fn add(self, other: Self) -> Point {
        Point { re: &self.re + &other.re, im: &self.im + &other.im }
    }
}

impl Sub for &Point {
    type Output = Point;
    fn sub(self, other: Self) -> Point {
        Point { re: &self.re - &other.re, im: &self.im - &other.im }
    }
}

impl Neg for &Point {
    type Output = Point;
    fn neg(self) -> Point {
        Point { re: -&self.re, im: -&self.im }
    }
}

impl_owned_operators!(Point: Add::add, Sub::sub);
