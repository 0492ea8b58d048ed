use std::cmp::Ordering;
use std::fmt;
use std::ops::{Add, Div, Mul, Neg, Sub};
use std::str::FromStr;

use dashu_int::IBig;
use dashu_int::ops::BitTest;
use twofloat::TwoFloat;

use super::{Decimal, ParseNumberError, shift};

/// A double-double: the sum of two `f64`, about 106 bits.
///
/// It formats as its exact decimal value, so parsing restores it. Conversions to and from [`TwoFloat`] are exact.
///
/// ```
/// use infinity_engine::number::DD;
/// let third = DD::from(1.0) / DD::from(3.0);
/// assert!(third.to_string().starts_with("0.3333333333333333333333333333333"));
/// assert_eq!(third.to_string().parse(), Ok(third));
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct DD(TwoFloat);

impl DD {
    /// Zero.
    pub const ZERO: Self = Self(TwoFloat::from_f64(0.0));

    /// Exactly `a + b`.
    #[inline]
    pub fn sum(a: f64, b: f64) -> Self {
        Self(TwoFloat::new_add(a, b))
    }

    /// The nearest `f64`.
    #[inline]
    pub fn hi(self) -> f64 {
        self.0.hi()
    }

    /// The remainder after subtracting [`hi`](Self::hi).
    #[inline]
    pub fn lo(self) -> f64 {
        self.0.lo()
    }

    /// The absolute value.
    #[inline]
    pub fn abs(self) -> Self {
        if self.hi().is_sign_negative() { -self } else { self }
    }

    /// The square root, with a relative error under `2^-103`. It is NaN for a negative value.
    pub fn sqrt(self) -> Self {
        let root = self.hi().sqrt();
        if !root.is_normal() {
            return root.into();
        }
        // One Newton step doubles the precision.
        Self::sum(root, (self.0 - TwoFloat::new_mul(root, root)).hi() / (2.0 * root))
    }

    /// The exact value, if it is finite.
    pub fn to_decimal(self) -> Option<Decimal> {
        Some(Decimal::from_f64_exact(self.hi())? + Decimal::from_f64_exact(self.lo())?)
    }

    /// `value / 2^bits`.
    pub(crate) fn from_fixed(value: &IBig, bits: i64) -> Self {
        /// Fits an `i128`, even after rounding up to an `f64`.
        const LEADING_BITS: i64 = 126;
        let dropped = (value.bit_len() as i64 - LEADING_BITS).max(0);
        let leading = i128::try_from(shift(value.clone(), -dropped)).unwrap_or_default();
        let hi = leading as f64;
        let scaled = |part| libm::ldexp(part, (dropped - bits) as i32);
        Self::sum(scaled(hi), scaled((leading - hi as i128) as f64))
    }
}

impl From<f64> for DD {
    #[inline]
    fn from(value: f64) -> Self {
        Self(value.into())
    }
}

impl From<&Decimal> for DD {
    fn from(value: &Decimal) -> Self {
        let hi = value.to_f64();
        Self::from(hi).to_decimal().map_or(hi.into(), |head| Self::sum(hi, (value - &head).to_f64()))
    }
}

impl FromStr for DD {
    type Err = ParseNumberError;
    fn from_str(text: &str) -> Result<Self, ParseNumberError> {
        Some(Self::from(&text.parse()?)).filter(|value| value.hi().is_finite()).ok_or(ParseNumberError::OutOfRange)
    }
}

impl fmt::Display for DD {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.to_decimal() {
            Some(exact) => exact.fmt(formatter),
            None => self.hi().fmt(formatter),
        }
    }
}

impl From<TwoFloat> for DD {
    fn from(value: TwoFloat) -> Self {
        Self(value)
    }
}

impl From<DD> for TwoFloat {
    #[inline]
    fn from(value: DD) -> Self {
        value.0
    }
}

impl PartialEq for DD {
    fn eq(&self, other: &Self) -> bool {
        self.partial_cmp(other) == Some(Ordering::Equal)
    }
}

impl PartialOrd for DD {
    /// Compares the parts, because twofloat orders negative infinity above every finite value.
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.hi().partial_cmp(&other.hi())?.then(self.lo().partial_cmp(&other.lo())?))
    }
}

/// Forwards each binary operator to [`TwoFloat`], with the right operand converted to `$inner`.
macro_rules! forward_operators {
    ($($trait:ident::$method:ident($operand:ty => $inner:ty)),+) => {$(
        impl $trait<$operand> for DD {
            type Output = Self;
            #[inline]
            fn $method(self, other: $operand) -> Self {
                Self(self.0.$method(<$inner>::from(other)))
            }
        }
    )+};
}

forward_operators!(Add::add(DD => TwoFloat), Sub::sub(DD => TwoFloat), Mul::mul(DD => TwoFloat), Mul::mul(f64 => f64));

impl Div for DD {
    type Output = Self;
    /// Long division, because twofloat's own quotient keeps only 53 bits.
    fn div(self, other: Self) -> Self {
        let first = self.0 / other.hi();
        Self(first + (self.0 - first * other.0) / other.hi())
    }
}

impl Neg for DD {
    type Output = Self;
    #[inline]
    fn neg(self) -> Self {
        Self(-self.0)
    }
}

/// Implements each assignment operator through the corresponding binary operator.
macro_rules! impl_assignment_operators {
    ($type:ty) => {
        impl_assignment_operators!($type, $type, AddAssign::add_assign, add);
        impl_assignment_operators!($type, $type, SubAssign::sub_assign, sub);
        impl_assignment_operators!($type, $type, MulAssign::mul_assign, mul);
        impl_assignment_operators!($type, $type, DivAssign::div_assign, div);
    };
    ($type:ty, $operand:ty, $trait:ident::$method:ident, $binary_method:ident) => {
        impl std::ops::$trait<$operand> for $type {
            #[inline]
            fn $method(&mut self, other: $operand) {
                *self = self.$binary_method(other);
            }
        }
    };
}
pub(super) use impl_assignment_operators;

impl_assignment_operators!(DD);
impl_assignment_operators!(DD, f64, MulAssign::mul_assign, mul);
