use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::{Add, Mul, Neg, Sub};

use dashu_int::ops::{Abs, BitTest, EstimatedLog2, UnsignedAbs};
use dashu_int::{IBig, Sign, UBig};

use crate::limits::FromScientific;

/// An exact decimal number of any length. Sums, products, parsing and formatting are exact.
///
/// ```
/// use infinity_engine::number::Decimal;
/// let sum = "1e-40".parse::<Decimal>()? + "0.25".parse::<Decimal>()?;
/// assert_eq!(sum.to_string(), "0.2500000000000000000000000000000000000001");
/// # Ok::<(), infinity_engine::number::ParseNumberError>(())
/// ```
#[derive(Clone, Default)]
pub struct Decimal {
    pub(super) digits: IBig,
    pub(super) exponent: i64,
}

/// `value * 2^bits`, rounded down.
pub(crate) fn shift(value: IBig, bits: i64) -> IBig {
    if bits >= 0 { value << bits as usize } else { value >> bits.unsigned_abs() as usize }
}

fn power_of_five(power: i64) -> IBig {
    UBig::from(5u8).pow(power as usize).into()
}

impl Decimal {
    /// `10^exponent`.
    pub(crate) fn power_of_ten(exponent: i64) -> Self {
        Self { digits: IBig::ONE, exponent }
    }

    /// The shortest decimal that reads back as `value`, if that is finite.
    pub fn from_f64(value: f64) -> Option<Self> {
        format!("{value:e}").parse().ok()
    }

    /// The exact value of `value`, if that is finite.
    pub(crate) fn from_f64_exact(value: f64) -> Option<Self> {
        const MANTISSA_BITS: i32 = f64::MANTISSA_DIGITS as i32;
        let (fraction, exponent) = libm::frexp(value);
        let mantissa = libm::ldexp(fraction, MANTISSA_BITS) as i64;
        value.is_finite().then(|| Self::from_binary(mantissa.into(), (exponent - MANTISSA_BITS).into()))
    }

    /// `10^log10` to `f64` precision, if `log10` is finite.
    pub(crate) fn from_log10(log10: f64) -> Option<Self> {
        Some(Self::from_f64(10f64.powf(log10 - log10.floor()))? * Self::power_of_ten(log10.floor() as i64))
    }

    /// Exactly `mantissa * 2^exponent`.
    pub(crate) fn from_binary(mantissa: IBig, exponent: i64) -> Self {
        if exponent >= 0 {
            Self { digits: shift(mantissa, exponent), exponent: 0 }
        } else {
            Self { digits: mantissa * power_of_five(-exponent), exponent }
        }
    }

    /// The nearest `f64`, which may be zero or infinite.
    pub fn to_f64(&self) -> f64 {
        /// The widest mantissa that fits an `i128` when the logarithm is off by one.
        const MANTISSA_BITS: i64 = 125;
        // Scaling would round a subnormal twice, and build a huge power of ten for a value out of range.
        if self.log2().abs() > 1020.0 {
            return self.to_string().parse().unwrap_or_default();
        }
        let fraction_bits = MANTISSA_BITS - self.log2().floor() as i64;
        let mantissa = i128::try_from(self.to_fixed(fraction_bits)).unwrap_or_default();
        libm::ldexp(mantissa as f64, -fraction_bits as i32)
    }

    /// The base-2 logarithm of the magnitude, at any range.
    pub fn log2(&self) -> f64 {
        let dropped = (self.digits.bit_len() as i64 - 64).max(0);
        let leading = shift(self.digits.clone(), -dropped).to_f64().value();
        leading.abs().log2() + dropped as f64 + self.exponent as f64 * std::f64::consts::LOG2_10
    }

    /// The magnitude.
    pub fn abs(&self) -> Self {
        Self { digits: self.digits.clone().abs(), exponent: self.exponent }
    }

    /// `self * 2^bits`, with an error below one.
    pub(crate) fn to_fixed(&self, bits: i64) -> IBig {
        let digits = self.digits.clone();
        if self.exponent >= 0 {
            shift(digits * power_of_five(self.exponent), bits + self.exponent)
        } else {
            shift(digits, bits + self.exponent) / power_of_five(-self.exponent)
        }
    }

    /// The exact value, if it is an integer in range.
    pub(crate) fn to_u64(&self) -> Option<u64> {
        // The bounds keep the conversion short at any exponent.
        let is_in_range = *self == Self::default() || (-1.0..=64.0).contains(&self.log2());
        let integer = is_in_range.then(|| self.to_fixed(0))?;
        integer.clone().try_into().ok().filter(|_| Self::from_binary(integer, 0) == *self)
    }

    /// `self / divisor`, truncated to about `digits` digits. The divisor is not zero.
    pub(crate) fn divided(&self, divisor: &Self, digits: u32) -> Self {
        let digit_count = |number: &IBig| (number.bit_len() as f64 * std::f64::consts::LOG10_2) as i64;
        let extra_digits = (i64::from(digits) + digit_count(&divisor.digits) - digit_count(&self.digits)).max(0);
        let numerator = shift(&self.digits * power_of_five(extra_digits), extra_digits);
        Self { digits: numerator / &divisor.digits, exponent: self.exponent - divisor.exponent - extra_digits }
    }

    /// The nearest multiple of `10^exponent`.
    pub(crate) fn rounded(&self, exponent: i64) -> Self {
        let dropped = exponent - self.exponent;
        if dropped <= 0 {
            return self.clone();
        }
        let unit = shift(power_of_five(dropped), dropped);
        let half = (&unit >> 1) * self.digits.signum();
        Self { digits: (&self.digits + half) / unit, exponent }
    }

    /// The nearest number of `digits` significant digits.
    pub(crate) fn rounded_to_digits(&self, digits: i64) -> Self {
        if self.digits.is_zero() {
            return self.clone();
        }
        self.rounded((self.log2() * std::f64::consts::LOG10_2).floor() as i64 + 1 - digits)
    }

    fn digits_at(&self, exponent: i64) -> IBig {
        let extra_digits = self.exponent - exponent;
        if self.digits.is_zero() { IBig::ZERO } else { shift(&self.digits * power_of_five(extra_digits), extra_digits) }
    }
}

impl FromScientific for Decimal {
    fn from_scientific(mantissa: i32, exponent: i64) -> Self {
        Self { digits: mantissa.into(), exponent }
    }
}

impl From<i32> for Decimal {
    fn from(value: i32) -> Self {
        Self { digits: value.into(), exponent: 0 }
    }
}

impl fmt::Display for Decimal {
    /// Writes every digit, in positional notation if that is short, and otherwise in scientific notation.
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let all_digits = self.digits.clone().unsigned_abs().to_string();
        let digits = all_digits.trim_end_matches('0');
        let sign = if self.digits.sign() == Sign::Negative { "-" } else { "" };
        let integer_length = all_digits.len() as i64 + self.exponent;
        match integer_length {
            _ if digits.is_empty() => write!(formatter, "0"),
            -7..=0 => write!(formatter, "{sign}0.{}{digits}", "0".repeat(-integer_length as usize)),
            1..=7 if digits.len() as i64 <= integer_length => {
                write!(formatter, "{sign}{digits:0<0$}", integer_length as usize)
            }
            1..=7 => {
                write!(formatter, "{sign}{}.{}", &digits[..integer_length as usize], &digits[integer_length as usize..])
            }
            _ if digits.len() == 1 => write!(formatter, "{sign}{digits}e{}", integer_length - 1),
            _ => write!(formatter, "{sign}{}.{}e{}", &digits[..1], &digits[1..], integer_length - 1),
        }
    }
}

impl fmt::Debug for Decimal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl Ord for Decimal {
    fn cmp(&self, other: &Self) -> Ordering {
        if self.exponent == other.exponent {
            return self.digits.cmp(&other.digits);
        }
        // Comparing magnitudes first avoids building a huge power of ten.
        let log2_ratio = self.digits.log2_est() as f64 - other.digits.log2_est() as f64
            + (self.exponent - other.exponent) as f64 * std::f64::consts::LOG2_10;
        let signs = self.digits.signum().cmp(&other.digits.signum());
        match signs {
            Ordering::Equal if log2_ratio > 4.0 => self.digits.cmp(&IBig::ZERO),
            Ordering::Equal if log2_ratio < -4.0 => IBig::ZERO.cmp(&self.digits),
            Ordering::Equal => (self - other).digits.cmp(&IBig::ZERO),
            unequal => unequal,
        }
    }
}

impl PartialOrd for Decimal {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Decimal {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Decimal {}

impl Hash for Decimal {
    /// Hashes the value modulo a prime, which does not depend on how many trailing zeros are stored.
    fn hash<H: Hasher>(&self, state: &mut H) {
        const PRIME: i64 = (1 << 61) - 1;
        let multiply = |a: i128, b: i128| (a * b).rem_euclid(PRIME.into());
        // By Fermat's little theorem, exponents are periodic, which makes a negative one positive.
        let exponent = self.exponent.rem_euclid(PRIME - 1);
        let scale = (0..i64::BITS)
            .rev()
            .fold(1, |power, bit| multiply(multiply(power, power), if (exponent >> bit) & 1 == 1 { 10 } else { 1 }));
        multiply(i128::try_from(&self.digits % IBig::from(PRIME)).unwrap_or_default(), scale).hash(state);
    }
}

impl Add for &Decimal {
    type Output = Decimal;
    fn add(self, other: Self) -> Decimal {
        let exponent = self.exponent.min(other.exponent);
        Decimal { digits: self.digits_at(exponent) + other.digits_at(exponent), exponent }
    }
}

impl Neg for &Decimal {
    type Output = Decimal;
    fn neg(self) -> Decimal {
        Decimal { digits: -&self.digits, exponent: self.exponent }
    }
}

impl Sub for &Decimal {
    type Output = Decimal;
    fn sub(self, other: Self) -> Decimal {
        self + &-other
    }
}

impl Mul for &Decimal {
    type Output = Decimal;
    fn mul(self, other: Self) -> Decimal {
        Decimal { digits: &self.digits * &other.digits, exponent: self.exponent + other.exponent }
    }
}

/// Implements `Neg` and each binary operator for owned operands, by forwarding to the operator on references.
macro_rules! impl_owned_operators {
    ($type:ty: $($operator:ident::$method:ident),+) => {
        $(
            impl_owned_operators!(@binary $type, $operator::$method, $type, $type);
            impl_owned_operators!(@binary $type, $operator::$method, $type, &$type);
            impl_owned_operators!(@binary $type, $operator::$method, &$type, $type);
        )+
        impl Neg for $type {
            type Output = Self;
            fn neg(self) -> Self {
                -&self
            }
        }
    };
    (@binary $type:ty, $operator:ident::$method:ident, $left:ty, $right:ty) => {
        impl $operator<$right> for $left {
            type Output = $type;
            fn $method(self, other: $right) -> $type {
                <&$type as $operator>::$method(&self, &other)
            }
        }
    };
}
pub(super) use impl_owned_operators;

impl_owned_operators!(Decimal: Add::add, Sub::sub, Mul::mul);
