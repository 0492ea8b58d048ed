//! The nonlinear factor of a BLA step: `1 + k1 u + k2 u^2 + ...`, where `u = w / 2^scale`.

use num_complex::Complex64;

use crate::number::{ComplexExp, LOG2_SCALE, floor_log2, log2_magnitude_fixed, pow2};

/// The number of nonlinear terms that a step evaluates.
pub(crate) const BLA_TERM_COUNT: usize = 6;
/// Two more terms are computed, to estimate the truncation error.
pub(super) const ORDER: usize = BLA_TERM_COUNT + 2;
/// The relative error allowed for each truncated term, in `u` or in `dc`.
pub(super) const TOLERANCE: i32 = -23 * LOG2_SCALE;
/// With a larger evaluated term, a step could cancel digits or skip a rebasing point.
const MAX_TERM: i32 = -2 * LOG2_SCALE;

/// Coefficients from that of `u^0`, which is 1.
pub(super) type Terms = [Complex64; ORDER + 1];

pub(super) const UNIT_TERMS: Terms = {
    let mut terms = [Complex64::ZERO; ORDER + 1];
    terms[0] = Complex64::ONE;
    terms
};

/// Substitutes `2^exponent u` for `u`.
pub(super) fn rescale_terms(mut terms: Terms, exponent: i32) -> Terms {
    terms.iter_mut().zip(0..).for_each(|(term, power)| *term *= pow2(exponent * power));
    terms
}

/// The first `term_count` terms of a product.
#[inline(always)]
fn multiply_terms(a: &Terms, b: &Terms, term_count: usize) -> Terms {
    let mut product = [Complex64::ZERO; ORDER + 1];
    for i in 0..term_count {
        for j in 0..term_count - i {
            product[i + j] += a[i] * b[j];
        }
    }
    product
}

#[derive(Clone, Copy)]
pub(in crate::orbit) struct Series {
    /// The base-2 logarithm of the radius, rounded down.
    pub scale: i32,
    pub(super) terms: Terms,
}

impl Series {
    /// The factor `k1 / 2^scale` of `w`.
    pub(super) fn get_linear_term(&self) -> ComplexExp {
        ComplexExp::new(self.terms[1], -self.scale)
    }

    pub(super) fn get_evaluated_terms(&self) -> [Complex64; BLA_TERM_COUNT] {
        std::array::from_fn(|index| self.terms[index + 1])
    }

    pub(super) fn conj(self) -> Self {
        Self { terms: self.terms.map(|term| term.conj()), ..self }
    }

    /// `w` times `self` and `a`, then that times `next`, which has no terms beyond `u^degree`.
    #[inline(always)]
    pub(super) fn compose(&self, a: ComplexExp, next: &Self, degree: usize) -> Self {
        let scale = self.scale.min(next.scale - a.exponent);
        let first = rescale_terms(self.terms, scale - self.scale);
        let factor = a.in_units_of(next.scale - scale);
        let inner = first.map(|term| term * factor);
        let mut outer = [Complex64::ZERO; ORDER + 1];
        outer[0] = next.terms[degree];
        for power in (0..degree).rev() {
            outer = multiply_terms(&outer, &inner, ORDER - power);
            outer.copy_within(..ORDER, 1);
            outer[0] = next.terms[power];
        }
        Self { scale, terms: multiply_terms(&first, &outer, ORDER + 1) }
    }

    /// The largest `|w|` at which the series is valid.
    pub(super) fn get_radius(&self) -> i32 {
        let get_term_radius = |power: usize| {
            let max_term = if power <= BLA_TERM_COUNT { MAX_TERM } else { TOLERANCE };
            (max_term - log2_magnitude_fixed(self.terms[power].norm_sqr(), 0)) / power as i32
        };
        ((1..=ORDER).map(get_term_radius).fold(i32::MAX, i32::min) + self.scale * LOG2_SCALE).min(2 * LOG2_SCALE)
    }

    /// Scales `|u|` to about 1 at the radius, where `f32` holds every significant term. `None` if the series, or the
    /// step's linear coefficient of `2^a_exponent`, is out of range.
    pub(super) fn normalize(self, a_exponent: i32) -> Option<Self> {
        const MAX_TERM_EXPONENT: i32 = 500;
        const MAX_EXPONENT: i32 = 1 << 22;
        let is_finite = self.terms.iter().all(|term| floor_log2(term.l1_norm()) < MAX_TERM_EXPONENT);
        let scale = self.get_radius().div_euclid(LOG2_SCALE);
        (is_finite && scale > -MAX_EXPONENT && a_exponent.abs() < MAX_EXPONENT)
            .then(|| Self { scale, terms: rescale_terms(self.terms, scale - self.scale) })
    }
}
