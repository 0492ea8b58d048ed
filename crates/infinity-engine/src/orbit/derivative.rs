use num_complex::Complex64;

use crate::number::{ComplexExp, ZERO_EXPONENT, floor_log2, pow2};
use crate::orbit::arithmetic::interface::GUARD_BITS;

/// An orbit's derivative times the pixel size.
///
/// An error of this magnitude displaces the image by one pixel, so it sets the precision of each iteration.
#[derive(Clone, Copy)]
pub(super) struct ScaledDerivative {
    mantissa: Complex64,
    exponent: i32,
    /// The base-2 logarithm of the pixel size, if pixels differ in `c`.
    log2_dc: Option<i32>,
}

impl ScaledDerivative {
    pub fn new(is_julia: bool, log2_pixel_size: i32) -> Self {
        let mantissa = if is_julia { Complex64::ONE } else { Complex64::ZERO };
        Self { mantissa, exponent: log2_pixel_size, log2_dc: (!is_julia).then_some(log2_pixel_size) }
    }

    /// The base-2 logarithm of the magnitude, rounded down.
    #[inline(always)]
    pub fn log2(&self) -> i32 {
        (self.exponent + self.mantissa_exponent()).max(self.log2_dc.unwrap_or(ZERO_EXPONENT))
    }

    /// The precision at which an iteration's error is negligible.
    #[inline(always)]
    pub fn get_required_bits(&self) -> i32 {
        GUARD_BITS - self.log2().min(0)
    }

    /// Replaces the value.
    pub fn set(&mut self, value: ComplexExp) {
        ComplexExp { mantissa: self.mantissa, exponent: self.exponent } = value;
    }

    /// Applies the iteration of `z^2 + c` from `z`.
    #[inline(always)]
    pub fn advance(&mut self, z: ComplexExp) {
        const MAX_MANTISSA_EXPONENT: i32 = 64;
        let product_exponent = self.exponent + z.exponent + 1;
        if let Some(log2_dc) = self.log2_dc {
            self.exponent = product_exponent.max(log2_dc);
            let factor = z.mantissa * pow2(product_exponent - self.exponent);
            self.mantissa = self.mantissa * factor + pow2(log2_dc - self.exponent);
        } else if z.exponent < self.log2() {
            // The size of a pixel that covers the critical point is squared, although the derivative is zero.
            self.exponent = 2 * self.log2().min(-ZERO_EXPONENT);
            self.mantissa = Complex64::ONE;
        } else {
            self.mantissa *= z.mantissa;
            self.exponent = product_exponent;
        }
        if self.mantissa_exponent().abs() > MAX_MANTISSA_EXPONENT {
            self.set(ComplexExp::new(self.mantissa, self.exponent));
        }
    }

    /// Applies skipped iterations, which take `dz` to `a (dz + b_over_a dc)`.
    pub fn skip(&mut self, a: ComplexExp, b_over_a: ComplexExp) {
        let dc_term = self.log2_dc.map_or(ComplexExp::ZERO, |log2_dc| b_over_a.mul_pow2(log2_dc));
        self.set(a * (ComplexExp::new(self.mantissa, self.exponent) + dc_term));
    }

    #[inline(always)]
    fn mantissa_exponent(&self) -> i32 {
        floor_log2(self.mantissa.re).max(floor_log2(self.mantissa.im))
    }
}
