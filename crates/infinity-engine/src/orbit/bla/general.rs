//! The BLA coefficients of any formula but `z^2 + c`.
//!
//! Until the operand of a fold changes sign, a conformal line is `k z^degree` or its conjugate. So its steps are
//! polynomials too, followed by a reflection, which the matrix `A` holds. Other formulas have linear steps.

use super::series::{ORDER, Series, UNIT_TERMS};
use super::step::{BlaBounds, BlaStep, SpanCoefficients, ValidityRadius};
use crate::formula::Linearization;
use crate::number::{ComplexExp, Jacobian, LOG2_SCALE};

/// A linear step omits terms of this relative size, as a power of two: the precision of double-single.
const LOG2_LINEAR_TOLERANCE: i32 = -43;

#[derive(Clone, Copy)]
pub(in crate::orbit) struct GeneralCoefficients {
    a: Jacobian,
    b: Jacobian,
    /// No fold changes sign, and a linear step is accurate, while `dz_weight |dz| + dc_weight |dc| < 1` to first order.
    dz_weight: ComplexExp,
    dc_weight: ComplexExp,
    /// `None` for a linear step.
    polynomial: Option<Polynomial>,
}

/// The nonlinear part of a conformal step. The errors are bounds on magnitudes.
#[derive(Clone, Copy)]
struct Polynomial {
    series: Series,
    dz_dc_error: ComplexExp,
    dc_squared_error: ComplexExp,
}

impl SpanCoefficients for GeneralCoefficients {
    type Point = Linearization;

    fn get_z(point: &Linearization) -> ComplexExp {
        point.z
    }

    fn from_orbit(orbit: &[Linearization]) -> Option<Self> {
        let zero = ComplexExp::ZERO;
        let series = Series { scale: 0, terms: UNIT_TERMS };
        let polynomial = Some(Polynomial { series, dz_dc_error: zero, dc_squared_error: zero });
        let identity = Self { a: ComplexExp::ONE.into(), b: zero.into(), dz_weight: zero, dc_weight: zero, polynomial };
        orbit.iter().try_fold(identity, Self::append_iteration)
    }

    fn merge(&self, point: Linearization, next: &Self) -> Option<Self> {
        self.append_iteration(&point)?.compose(next, ORDER)
    }

    fn scale(&self) -> i32 {
        self.polynomial.map_or(0, |polynomial| polynomial.series.scale).min(-self.dz_weight.exponent)
    }

    fn estimate_merged_scale(&self, point: Linearization, next: &Self) -> i32 {
        let next_scale = (next.scale() - point.jacobian.norm().exponent).min(point.z.exponent);
        self.scale().min(next_scale.min(-point.inverse_fold_radius.exponent) - self.a.norm().exponent)
    }

    fn validity_radius(&self) -> ValidityRadius {
        // These use half of the weighted sum. The nonlinear terms of a valid series add less than that.
        const DZ_MARGIN: i32 = LOG2_SCALE * 3 / 2;
        const DC_MARGIN: i32 = LOG2_SCALE * 3;
        let max_dz = (-self.dz_weight.log2_fixed() - DZ_MARGIN).min(LOG2_SCALE);
        let max_dc = (-self.dc_weight.log2_fixed() - DC_MARGIN).min(LOG2_SCALE);
        let Some(Polynomial { series, dz_dc_error, dc_squared_error }) = &self.polynomial else {
            return ValidityRadius { series: BlaBounds { max_dz, max_dc }, max_dc: i32::MAX / 2, is_gap: false };
        };
        let radius =
            ValidityRadius::new(series, self.b.norm() * self.a.norm().recip(), [*dz_dc_error, *dc_squared_error]);
        let series = BlaBounds { max_dz: radius.series.max_dz.min(max_dz), max_dc: radius.series.max_dc.min(max_dc) };
        ValidityRadius { series, ..radius }
    }

    fn build_step(&self, length: u64, target: u32) -> BlaStep {
        let b_over_a = self.polynomial.and(self.a.inverse()).map_or(self.b, |inverse| inverse * self.b);
        let split = |matrix: Jacobian| {
            let exponent = matrix.linear.exponent.max(matrix.antilinear.exponent);
            (
                ComplexExp { mantissa: matrix.linear.in_units_of(exponent), exponent },
                matrix.antilinear.in_units_of(exponent),
            )
        };
        let [(a, antilinear_a), (b_over_a, antilinear_b)] = [self.a, b_over_a].map(split);
        let series = self.polynomial.map_or(Series { scale: 0, terms: UNIT_TERMS }, |polynomial| polynomial.series);
        BlaStep {
            radius: self.validity_radius(),
            length,
            target,
            a,
            b_over_a,
            antilinear: [antilinear_a, antilinear_b],
            scale: series.scale,
            terms: series.get_evaluated_terms(),
        }
    }
}

impl GeneralCoefficients {
    fn append_iteration(self, point: &Linearization) -> Option<Self> {
        let Linearization { z, jacobian, inverse_fold_radius, degree, is_conformal } = *point;
        if jacobian.norm() == ComplexExp::ZERO {
            return None;
        }
        // The terms of `((1 + t)^degree - 1) / (degree t)`, for `t = w / z`.
        let inverse = z.recip();
        let mut series = Series { scale: -inverse.exponent, terms: UNIT_TERMS };
        let term_count = ORDER.min(degree as usize - 1);
        for power in 1..=term_count {
            let ratio = (f64::from(degree) - power as f64) / (power + 1) as f64;
            series.terms[power] = series.terms[power - 1] * inverse.mantissa * ratio;
        }
        let linear_term = series.get_linear_term().abs();
        let b_over_a = jacobian.norm().recip();
        let dz_dc_error = linear_term * b_over_a;
        let polynomial =
            Polynomial { series, dz_dc_error: dz_dc_error.mul_pow2(1), dc_squared_error: dz_dc_error * b_over_a };
        let linear_weight = if is_conformal { ComplexExp::ZERO } else { linear_term.mul_pow2(-LOG2_LINEAR_TOLERANCE) };
        let iteration = Self {
            a: jacobian,
            b: ComplexExp::ONE.into(),
            dz_weight: inverse_fold_radius.max(linear_weight),
            dc_weight: ComplexExp::ZERO,
            polynomial: is_conformal.then_some(polynomial),
        };
        self.compose(&iteration, term_count)
    }

    /// `self`, then `next`, which has no terms beyond `u^degree`. `None` if a coefficient is out of range.
    fn compose(&self, next: &Self, degree: usize) -> Option<Self> {
        /// A sample's `dz` is never as small as the reciprocal of this power of two.
        const MAX_LOG2_WEIGHT: i32 = 1 << 22;
        let a = next.a * self.a;
        let norm = self.a.norm();
        let polynomial = match (&self.polynomial, &next.polynomial) {
            (Some(first), Some(second)) => {
                let series = if self.a.linear.exponent < self.a.antilinear.exponent {
                    first.series.compose(self.a.antilinear.conj(), &second.series.conj(), degree)
                } else {
                    first.series.compose(self.a.linear, &second.series, degree)
                };
                let shift = next.b.norm() * a.norm().recip();
                let quadratic = first.series.get_linear_term().abs() * shift;
                Some(Polynomial {
                    series: series.normalize(a.norm().exponent)?,
                    dz_dc_error: first.dz_dc_error + quadratic.mul_pow2(1) + second.dz_dc_error,
                    dc_squared_error: first.dc_squared_error
                        + (quadratic + first.dz_dc_error) * shift
                        + second.dc_squared_error * norm.recip(),
                })
            }
            _ => None,
        };
        let dz_weight = self.dz_weight.max(norm * next.dz_weight);
        let dc_weight = self.dc_weight.max(self.b.norm() * next.dz_weight + next.dc_weight);
        let coefficients = Self { a, b: next.a * self.b + next.b, dz_weight, dc_weight, polynomial };
        (dz_weight.exponent < MAX_LOG2_WEIGHT).then_some(coefficients)
    }
}
