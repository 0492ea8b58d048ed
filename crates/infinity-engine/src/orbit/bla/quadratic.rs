//! The BLA coefficients of `z^2 + c`.

use num_complex::Complex64;

use super::series::{ORDER, Series, UNIT_TERMS, rescale_terms};
use super::step::{BlaStep, SpanCoefficients, ValidityRadius};
use crate::number::{ComplexExp, LOG2_SCALE, pow2};

#[derive(Clone, Copy)]
pub(in crate::orbit) struct BlaCoefficients {
    pub a: ComplexExp,
    pub b_over_a: ComplexExp,
    dz_dc_error: ComplexExp,
    dc_squared_error: ComplexExp,
    pub series: Series,
}

impl SpanCoefficients for BlaCoefficients {
    type Point = ComplexExp;

    fn get_z(&z: &ComplexExp) -> ComplexExp {
        z
    }

    /// No point may be far below `2^-60`.
    fn from_orbit(orbit: &[ComplexExp]) -> Option<Self> {
        const RESCALE_BITS: i32 = 20;
        const MIN_LOG2_NORM_SQR: i32 = -300;
        // `dz` is `u` times this series.
        let mut dz = UNIT_TERMS;
        let mut scale = 0;
        let [mut b_over_a, mut dz_dc, mut dc_squared] = [Complex64::ZERO; 3];
        for z in orbit {
            let twice_z = 2.0 * z.to_complex();
            for power in (1..=ORDER).rev() {
                let cross: Complex64 = (0..power / 2).map(|i| dz[i] * dz[power - 1 - i]).sum();
                let middle = if power % 2 == 1 { dz[power / 2] * dz[power / 2] } else { Complex64::ZERO };
                dz[power] = twice_z * dz[power] + (cross + cross + middle);
            }
            dz[0] *= twice_z;
            let norm_sqr = dz[0].norm_sqr();
            let inverse = dz[0].conj() * norm_sqr.recip();
            let shift = inverse * pow2(scale);
            let quadratic = dz[1] * inverse * inverse;
            dc_squared += (quadratic - dz_dc) * shift;
            dz_dc -= quadratic + quadratic;
            b_over_a += shift;
            if norm_sqr > pow2(2 * RESCALE_BITS) {
                dz = rescale_terms(dz, -RESCALE_BITS).map(|term| term * pow2(-RESCALE_BITS));
                scale -= RESCALE_BITS;
            } else if norm_sqr < pow2(MIN_LOG2_NORM_SQR) {
                return None;
            }
        }
        let a = ComplexExp::new(dz[0], -scale);
        let inverse = dz[0].inv();
        let [b_over_a, dz_dc_error, dc_squared_error] = [b_over_a, dz_dc, dc_squared].map(ComplexExp::from);
        let series = Series { scale, terms: dz.map(|term| term * inverse) };
        Self { a, b_over_a, dz_dc_error, dc_squared_error, series }.normalize()
    }

    fn merge(&self, z: ComplexExp, next: &Self) -> Option<Self> {
        self.compose_iteration(z)?.compose::<ORDER>(next).normalize()
    }

    fn scale(&self) -> i32 {
        self.series.scale
    }

    fn estimate_merged_scale(&self, z: ComplexExp, next: &Self) -> i32 {
        self.scale().min(z.exponent - 1 - self.a.exponent).min(next.scale() - (z.exponent + 1) - self.a.exponent)
    }

    fn validity_radius(&self) -> ValidityRadius {
        ValidityRadius::new(&self.series, self.b_over_a, [self.dz_dc_error, self.dc_squared_error])
    }

    fn build_step(&self, length: u64, target: u32) -> BlaStep {
        BlaStep {
            radius: self.validity_radius(),
            length,
            target,
            a: self.a,
            b_over_a: self.b_over_a,
            antilinear: [Complex64::ZERO; 2],
            scale: self.scale(),
            terms: self.series.get_evaluated_terms(),
        }
    }
}

impl BlaCoefficients {
    /// `self`, then the iteration from `z`.
    pub fn append_iteration(&self, z: ComplexExp) -> Option<Self> {
        self.compose_iteration(z)?.normalize()
    }

    fn compose_iteration(&self, z: ComplexExp) -> Option<Self> {
        if z == ComplexExp::ZERO {
            return None;
        }
        let a = z.mul_pow2(1);
        let b_over_a = a.recip();
        let mut series = Series { scale: -b_over_a.exponent, terms: UNIT_TERMS };
        series.terms[1] = b_over_a.mantissa;
        let inverse_squared = b_over_a * b_over_a;
        let dz_dc_error = -inverse_squared.mul_pow2(1);
        let dc_squared_error = inverse_squared * b_over_a;
        let iteration = Self { a, b_over_a, dz_dc_error, dc_squared_error, series };
        Some(self.compose::<1>(&iteration))
    }

    /// The same iterations about the orbit that starts `offset` from theirs.
    pub fn shift(&self, offset: ComplexExp) -> Option<Self> {
        let u = offset.in_units_of(self.scale());
        // The Taylor shift of `u` times the series, without its constant term.
        let mut series = self.series.terms;
        for first in 0..=ORDER + 1 {
            for power in (first.saturating_sub(1)..ORDER).rev() {
                series[power] += u * series[power + 1];
            }
        }
        let inverse = series[0].inv();
        let b_over_a = self.b_over_a + self.dz_dc_error * offset * inverse.into();
        Self {
            a: self.a * series[0].into(),
            b_over_a,
            series: Series { terms: series.map(|term| term * inverse), ..self.series },
            ..*self
        }
        .normalize()
    }

    /// The largest offset, as a power of two, at which [`shift`](Self::shift) gives `B / A` accurately.
    ///
    /// It omits the term in the offset's square, which is about `dz_dc_error offset^2 / 2^scale` at most.
    pub fn get_max_log2_shift(&self) -> i32 {
        const LOG2_TOLERANCE: i32 = -30;
        (LOG2_TOLERANCE + self.scale() + self.b_over_a.exponent.max(0) - self.dz_dc_error.exponent).div_euclid(2)
    }

    /// Whether a gap of these iterations is accurate for samples within `2^max_log2_offset` of the reference point.
    pub fn is_valid_for_gap(&self, max_log2_offset: i32) -> bool {
        const MARGIN_BITS: i32 = 6;
        self.validity_radius().tighten(MARGIN_BITS).max_dc / LOG2_SCALE > max_log2_offset
    }

    /// `self`, then `next`, which has no terms beyond `u^DEGREE`.
    fn compose<const DEGREE: usize>(&self, next: &Self) -> Self {
        let inverse = self.a.recip();
        let shift = next.b_over_a * inverse;
        let quadratic = self.series.get_linear_term() * shift;
        let dc_squared_error = self.dc_squared_error + (quadratic - self.dz_dc_error) * shift;
        Self {
            a: self.a * next.a,
            b_over_a: self.b_over_a + shift,
            dz_dc_error: self.dz_dc_error - quadratic.mul_pow2(1) + next.dz_dc_error,
            dc_squared_error: dc_squared_error + next.dc_squared_error * inverse,
            series: self.series.compose(self.a, &next.series, DEGREE),
        }
    }

    /// `None` on overflow.
    fn normalize(self) -> Option<Self> {
        let is_finite =
            [self.b_over_a, self.dz_dc_error, self.dc_squared_error].iter().all(|term| term.mantissa.is_finite());
        Some(Self { series: self.series.normalize(self.a.exponent).filter(|_| is_finite)?, ..self })
    }
}
