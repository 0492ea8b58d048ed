use std::cmp::Ordering;
use std::fmt;
use std::ops::{Add, Div, Mul, Neg, Sub};
use std::str::FromStr;

use twofloat::TwoFloat;

use super::dd::impl_assignment_operators;
use super::{DD, Decimal, ParseNumberError};

/// A quad-single: the sum of four `f32`, about 90 bits. It is the GPU's widest number.
///
/// A sum is within `2^-90` of the larger term and a product within `2^-88` of the exact result, as long
/// as no limb underflows. A sum that cancels keeps that absolute error in later products: it may
/// leave a leading limb zero. `shaders/number/quad_single.wesl` is the same arithmetic on the device.
/// Division and [`sqrt`](Self::sqrt) are computed as [`DD`], and have a relative error under `2^-94`.
///
/// ```
/// use infinity_engine::number::{DD, QS};
/// let tenth = QS::from("0.1".parse::<DD>()?);
/// let error = DD::from(tenth * tenth) - "0.01".parse()?;
/// assert!(error.hi().abs() < 1e-28);
/// # Ok::<(), infinity_engine::number::ParseNumberError>(())
/// ```
#[derive(Clone, Copy, Debug, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub struct QS(
    /// The limbs, largest first.
    pub [f32; 4],
);

fn two_sum(a: f32, b: f32) -> (f32, f32) {
    let sum = a + b;
    let from_b = sum - a;
    (sum, (a - (sum - from_b)) + (b - from_b))
}

fn two_product(a: f32, b: f32) -> (f32, f32) {
    let product = a * b;
    (product, (f64::from(a) * f64::from(b) - f64::from(product)) as f32)
}

/// Accumulates terms of roughly decreasing magnitude into four limbs, without branching on cancellation.
fn renormalize(mut terms: [f32; 5]) -> QS {
    for first in 0..3 {
        for i in (first..4).rev() {
            (terms[i], terms[i + 1]) = two_sum(terms[i], terms[i + 1]);
        }
    }
    QS([terms[0], terms[1], terms[2], terms[3] + terms[4]])
}

impl QS {
    /// The absolute value.
    pub fn abs(self) -> Self {
        if self < Self::default() { -self } else { self }
    }

    /// The square root. It is NaN for a negative value.
    pub fn sqrt(self) -> Self {
        DD::from(self).sqrt().into()
    }

    /// The exact value, if it is finite.
    pub fn to_decimal(self) -> Option<Decimal> {
        self.0.iter().try_fold(Decimal::default(), |sum, &limb| Some(&sum + &DD::from(f64::from(limb)).to_decimal()?))
    }
}

impl PartialEq for QS {
    /// Compares exact values, since one number can be split into limbs in several ways.
    fn eq(&self, other: &Self) -> bool {
        self.partial_cmp(other) == Some(Ordering::Equal)
    }
}

impl PartialOrd for QS {
    /// Compares exact values. Wide integers are needed only if the difference is within the rounding error of `f64`.
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        const RELATIVE_ERROR: f64 = 8.0 * f64::EPSILON;
        if self.0 == other.0 {
            return Some(Ordering::Equal);
        }
        let terms = self.0.into_iter().chain((-*other).0).map(f64::from);
        let difference: f64 = terms.clone().sum();
        if !difference.is_finite() || difference.abs() > RELATIVE_ERROR * terms.map(f64::abs).sum::<f64>() {
            return difference.partial_cmp(&0.0);
        }
        self.to_decimal().partial_cmp(&other.to_decimal())
    }
}

impl From<TwoFloat> for QS {
    fn from(value: TwoFloat) -> Self {
        DD::from(value).into()
    }
}

impl From<QS> for TwoFloat {
    fn from(value: QS) -> Self {
        DD::from(value).into()
    }
}

impl From<DD> for QS {
    /// Splits off four limbs by repeated subtraction.
    fn from(mut remainder: DD) -> Self {
        Self(std::array::from_fn(|_| {
            let limb = remainder.hi() as f32;
            remainder -= DD::from(f64::from(limb));
            limb
        }))
    }
}

impl From<QS> for DD {
    fn from(value: QS) -> Self {
        value.0.iter().rev().fold(Self::ZERO, |sum, &limb| sum + f64::from(limb).into())
    }
}

impl FromStr for QS {
    type Err = ParseNumberError;
    fn from_str(text: &str) -> Result<Self, ParseNumberError> {
        let mut remainder: Decimal = text.parse()?;
        let mut limbs = [0.0; 4];
        for limb in &mut limbs {
            *limb = remainder.to_f64() as f32;
            remainder = &remainder - &DD::from(f64::from(*limb)).to_decimal().ok_or(ParseNumberError::OutOfRange)?;
        }
        Ok(Self(limbs))
    }
}

impl fmt::Display for QS {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.to_decimal() {
            Some(exact) => exact.fmt(formatter),
            None => self.0.iter().sum::<f32>().fmt(formatter),
        }
    }
}

impl Add for QS {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        let [(s0, e0), (s1, e1), (s2, e2), (s3, e3)] = std::array::from_fn(|i| two_sum(self.0[i], other.0[i]));
        let (t1, carry2) = two_sum(s1, e0);
        let (t2, first3) = two_sum(s2, e1);
        let (t2, second3) = two_sum(t2, carry2);
        let (t3, remainder) = two_sum(s3, e2 + first3 + second3);
        renormalize([s0, t1, t2, t3, remainder + e3])
    }
}

impl Neg for QS {
    type Output = Self;
    fn neg(self) -> Self {
        Self(self.0.map(Neg::neg))
    }
}

impl Sub for QS {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl Mul for QS {
    type Output = Self;
    fn mul(self, other: Self) -> Self {
        let a = self.0;
        let b = other.0;
        let [(p00, e00), (p01, e01), (p10, e10), (p02, e02), (p11, e11), (p20, e20)] =
            [(0, 0), (0, 1), (1, 0), (0, 2), (1, 1), (2, 0)].map(|(i, j)| two_product(a[i], b[j]));
        let (t1, first2) = two_sum(p01, p10);
        let (t1, second2) = two_sum(t1, e00);
        let mut t2 = p11;
        let mut t3 = e02 + e11 + e20;
        for term in [p02, p20, e01, e10, first2, second2] {
            let (sum, error) = two_sum(t2, term);
            t2 = sum;
            t3 += error;
        }
        renormalize([p00, t1, t2, t3, a[0] * b[3] + a[1] * b[2] + a[2] * b[1] + a[3] * b[0]])
    }
}

impl Div for QS {
    type Output = Self;
    fn div(self, other: Self) -> Self {
        (DD::from(self) / DD::from(other)).into()
    }
}

impl_assignment_operators!(QS);
