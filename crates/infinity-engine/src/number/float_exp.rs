//! Floatexp: floating-point mantissas with a separate integer exponent.

use std::ops::{Add, Mul, Neg, Sub};

use num_complex::Complex64;

use crate::number::dd::DD;

/// The exponent of zero. Below that of any other value, and small enough to add to itself.
pub(crate) const ZERO_EXPONENT: i32 = -(1 << 23);

/// `2^exponent`: zero below the normal range, and capped above it.
#[inline(always)]
pub(crate) fn pow2(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023).clamp(0, 2046) as u64) << 52)
}

/// `floor(log2 |value|)`, or -1023 for zero.
#[inline(always)]
pub(crate) fn floor_log2(value: f64) -> i32 {
    ((value.to_bits() >> 52) & 0x7ff) as i32 - 1023
}

/// Magnitudes are compared as fixed-point base-2 logarithms, with this scale factor.
pub(crate) const LOG2_SCALE: i32 = 64;

/// `LOG2_SCALE * log2 |z|` from the squared mantissa and the exponent of `z`. It underestimates `|z|` by up to 3%.
#[inline(always)]
pub(crate) fn log2_magnitude_fixed(norm_sqr: f64, exponent: i32) -> i32 {
    exponent * LOG2_SCALE + (norm_sqr.to_bits() >> 47) as i32 - 1023 * LOG2_SCALE / 2
}

/// A complex `f64` with a separate exponent, for magnitudes far outside `f64`'s range.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ComplexExp {
    /// The value divided by `2^exponent`. Its larger part is from 1 to 2, unless it is zero.
    pub mantissa: Complex64,
    /// The power of two.
    pub exponent: i32,
}

impl ComplexExp {
    /// Zero.
    pub const ZERO: Self = Self { mantissa: Complex64::ZERO, exponent: ZERO_EXPONENT };
    /// One.
    pub const ONE: Self = Self { mantissa: Complex64::ONE, exponent: 0 };

    /// `mantissa * 2^exponent`. Magnitudes saturate at `2^±8388608`.
    #[inline(always)]
    pub fn new(mantissa: Complex64, exponent: i32) -> Self {
        let shift = floor_log2(mantissa.re).max(floor_log2(mantissa.im));
        let exponent = exponent.saturating_add(shift);
        if shift == -1023 || exponent <= ZERO_EXPONENT {
            return Self::ZERO;
        }
        Self { mantissa: mantissa * pow2(-shift), exponent: exponent.min(-ZERO_EXPONENT) }
    }

    /// The nearest [`Complex64`]. Values below its range become zero.
    #[inline(always)]
    pub fn to_complex(self) -> Complex64 {
        self.in_units_of(0)
    }

    /// The base-2 logarithm of the magnitude.
    pub fn log2(self) -> f64 {
        0.5 * self.mantissa.norm_sqr().log2() + f64::from(self.exponent)
    }

    /// `1 / self`.
    #[inline]
    pub fn recip(self) -> Self {
        Self::new(self.mantissa.inv(), -self.exponent)
    }

    /// The complex conjugate.
    #[inline]
    pub fn conj(self) -> Self {
        Self { mantissa: self.mantissa.conj(), ..self }
    }

    /// The magnitude, as a real number.
    #[inline]
    pub(crate) fn abs(self) -> Self {
        Self::new(self.mantissa.norm_sqr().sqrt().into(), self.exponent)
    }

    /// The value of larger magnitude.
    #[inline]
    pub(crate) fn max(self, other: Self) -> Self {
        if self.log2_fixed() < other.log2_fixed() { other } else { self }
    }

    /// [`log2_magnitude_fixed`] of the value.
    #[inline(always)]
    pub(crate) fn log2_fixed(self) -> i32 {
        log2_magnitude_fixed(self.mantissa.norm_sqr(), self.exponent)
    }

    /// The value divided by `2^exponent`.
    #[inline(always)]
    pub(crate) fn in_units_of(self, exponent: i32) -> Complex64 {
        self.mantissa * pow2(self.exponent - exponent)
    }

    /// The value times `2^exponent`.
    #[inline(always)]
    pub(crate) fn mul_pow2(self, exponent: i32) -> Self {
        Self { mantissa: self.mantissa, exponent: self.exponent + exponent }
    }

    /// The positive real number `2^log2`.
    pub(crate) fn from_log2(log2: f64) -> Self {
        Self::new((log2 - log2.floor()).exp2().into(), log2.floor() as i32)
    }
}

impl From<Complex64> for ComplexExp {
    #[inline(always)]
    fn from(value: Complex64) -> Self {
        Self::new(value, 0)
    }
}

impl Add for ComplexExp {
    type Output = Self;
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        let exponent = self.exponent.max(other.exponent);
        Self::new(self.in_units_of(exponent) + other.in_units_of(exponent), exponent)
    }
}

impl Neg for ComplexExp {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        Self { mantissa: -self.mantissa, exponent: self.exponent }
    }
}

impl Sub for ComplexExp {
    type Output = Self;
    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl Mul for ComplexExp {
    type Output = Self;
    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        Self::new(self.mantissa * other.mantissa, self.exponent + other.exponent)
    }
}

/// A real [`DD`] with a separate exponent: `mantissa * 2^exponent`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct DDExp {
    pub mantissa: DD,
    pub exponent: i32,
}

impl DDExp {
    pub const ZERO: Self = Self { mantissa: DD::ZERO, exponent: ZERO_EXPONENT };

    /// The same value, with a mantissa from 1 to 2 in magnitude.
    fn normalize(self) -> Self {
        let shift = floor_log2(self.mantissa.hi());
        let normalized = Self { mantissa: self.mantissa * pow2(-shift), exponent: self.exponent + shift };
        if self.mantissa.hi() == 0.0 || normalized.exponent <= ZERO_EXPONENT { Self::ZERO } else { normalized }
    }
}

/// A complex number whose parts each have an exponent, so that the smaller keeps its sign and its digits.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SplitComplex(pub [DDExp; 2]);

impl SplitComplex {
    pub const ZERO: Self = Self([DDExp::ZERO; 2]);

    pub fn new(parts: [DDExp; 2]) -> Self {
        Self(parts.map(DDExp::normalize))
    }

    #[inline(always)]
    pub fn to_dd_exp(self) -> ComplexDDExp {
        let exponent = self.0[0].exponent.max(self.0[1].exponent);
        let [re, im] = self.0.map(|part| part.mantissa * pow2(part.exponent - exponent));
        ComplexDDExp { re, im, exponent }
    }

    /// The leading 53 bits.
    #[inline(always)]
    pub fn narrow(self) -> ComplexExp {
        let exponent = self.0[0].exponent.max(self.0[1].exponent);
        let [re, im] = self.0.map(|part| part.mantissa.hi() * pow2(part.exponent - exponent));
        ComplexExp { mantissa: Complex64::new(re, im), exponent }
    }
}

/// A complex [`DD`] with a separate exponent: `(re + i im) * 2^exponent`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ComplexDDExp {
    /// The real part's mantissa.
    pub re: DD,
    /// The imaginary part's mantissa.
    pub im: DD,
    /// The power of two.
    pub exponent: i32,
}

impl ComplexDDExp {
    /// Scales `re` and `im` to a shared exponent, at which the larger mantissa is near one.
    pub(crate) fn from_parts(re: DDExp, im: DDExp) -> Self {
        SplitComplex::new([re, im]).to_dd_exp()
    }

    /// The two parts divided by `2^exponent`.
    pub(crate) fn in_units_of(self, exponent: i32) -> [DD; 2] {
        [self.re, self.im].map(|part| part * pow2(self.exponent - exponent))
    }

    /// The leading 53 bits.
    pub fn narrow(self) -> ComplexExp {
        ComplexExp::new(Complex64::new(self.re.hi(), self.im.hi()), self.exponent)
    }
}
