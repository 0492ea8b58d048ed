use std::ops::{Add, Mul};

use num_complex::Complex64;

use super::float_exp::ComplexExp;

/// A real 2x2 matrix on the complex plane, in Wirtinger form: `z -> linear z + antilinear conj(z)`.
///
/// The Jacobian of a holomorphic map has no `antilinear` part, and that of its reflection no `linear` part.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Jacobian {
    /// The coefficient of `z`.
    pub linear: ComplexExp,
    /// The coefficient of `conj(z)`.
    pub antilinear: ComplexExp,
}

impl Jacobian {
    /// The matrix of the images of 1 and `i`, in units of `2^exponent`.
    pub(crate) fn from_columns([first, second]: [Complex64; 2], exponent: i32) -> Self {
        let rotated = second * Complex64::I;
        Self {
            linear: ComplexExp::new(first - rotated, exponent - 1),
            antilinear: ComplexExp::new(first + rotated, exponent - 1),
        }
    }

    /// The image of `z`.
    pub fn apply(self, z: ComplexExp) -> ComplexExp {
        self.linear * z + self.antilinear * z.conj()
    }

    /// The largest singular value, as a real number.
    pub(crate) fn norm(self) -> ComplexExp {
        self.linear.abs() + self.antilinear.abs()
    }

    /// The determinant, as a real number.
    pub(crate) fn determinant(self) -> ComplexExp {
        self.linear * self.linear.conj() - self.antilinear * self.antilinear.conj()
    }

    /// `None` if the matrix is singular.
    pub(crate) fn inverse(self) -> Option<Self> {
        // The determinant's exponent is twice as large, and could saturate.
        let (Self { linear, antilinear }, exponent) = self.split_exponent();
        let scale = Some(Self { linear, antilinear }.determinant()).filter(|&value| value != ComplexExp::ZERO)?;
        let scale = scale.recip().mul_pow2(-exponent);
        Some(Self { linear: linear.conj() * scale, antilinear: -antilinear * scale })
    }

    /// The matrix with a norm near 1, and the power of two that it was divided by.
    pub(crate) fn split_exponent(self) -> (Self, i32) {
        let exponent = self.linear.exponent.max(self.antilinear.exponent);
        let [linear, antilinear] = [self.linear, self.antilinear].map(|part| part.in_units_of(exponent).into());
        (Self { linear, antilinear }, exponent)
    }
}

impl From<ComplexExp> for Jacobian {
    /// Multiplication by `linear`.
    fn from(linear: ComplexExp) -> Self {
        Self { linear, antilinear: ComplexExp::ZERO }
    }
}

impl Add for Jacobian {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self { linear: self.linear + other.linear, antilinear: self.antilinear + other.antilinear }
    }
}

impl Mul for Jacobian {
    type Output = Self;
    /// The matrix product: `inner` acts first.
    fn mul(self, inner: Self) -> Self {
        Self {
            linear: self.linear * inner.linear + self.antilinear * inner.antilinear.conj(),
            antilinear: self.linear * inner.antilinear + self.antilinear * inner.linear.conj(),
        }
    }
}
