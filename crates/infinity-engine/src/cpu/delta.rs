//! The perturbation `dz` of each lane, and the iteration and the BLA step that advance it.

use std::ops::{Add, Mul};

use fearless_simd::{f64x8, mask64x8, prelude::*};
use num_complex::Complex64;

use crate::cpu::lanes::{ComplexSimd, Real};
use crate::cpu::line::Operand;
use crate::formula::{Fold, Line};
use crate::number::{ComplexDDExp, SplitComplex, ZERO_EXPONENT, floor_log2, log2_magnitude_fixed, pow2};
use crate::orbit::bla::{BLA_TERM_COUNT, BlaStep};
use crate::samples::params::IterationParams;

/// Complex lanes that share an exponent.
#[derive(Clone, Copy)]
pub(super) struct FloatExp<R> {
    pub value: ComplexSimd<R>,
    pub exponent: i32,
}

impl<R: Copy + Add<Output = R> + Mul<f64, Output = R>> FloatExp<R> {
    #[inline(always)]
    pub fn splat<S: Simd>(simd: S, z: ComplexDDExp) -> Self
    where
        R: Real<S>,
    {
        Self { value: ComplexSimd(R::splat(simd, z.re), R::splat(simd, z.im)), exponent: z.exponent }
    }

    #[inline(always)]
    pub fn in_units_of(self, exponent: i32) -> ComplexSimd<R> {
        self.value.mul_real(pow2(self.exponent - exponent))
    }
}

impl<R: Copy + Add<Output = R> + Mul<f64, Output = R>> Add for FloatExp<R> {
    type Output = Self;
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        let exponent = self.exponent.max(other.exponent);
        Self { value: self.in_units_of(exponent) + other.in_units_of(exponent), exponent }
    }
}

/// Each lane's offset from the reference point, and its sample size in the same units.
#[derive(Clone, Copy)]
pub(super) struct DeltaC<S: Simd, R> {
    pub offset: FloatExp<R>,
    pub sample_size: f64x8<S>,
}

impl<S: Simd, R: Real<S>> DeltaC<S, R> {
    /// Each lane's own `c`.
    #[inline(always)]
    pub fn compute_c(&self, simd: S, params: &IterationParams) -> ComplexSimd<f64x8<S>> {
        ComplexSimd::splat(simd, params.c.narrow().to_complex()) + self.offset.in_units_of(0).narrow(simd)
    }

    /// The change of the offset over one sample, times `scale`: along the real axis if `N` is 1, and else along each
    /// axis of the image.
    #[inline(always)]
    pub fn get_derivatives<const N: usize>(&self, params: &IterationParams, scale: f64) -> [ComplexSimd<f64x8<S>>; N] {
        let size = self.sample_size * scale;
        let mut derivatives = [ComplexSimd(size, 0.0.simd_into(size.simd)); N];
        for (axis, derivative) in derivatives.iter_mut().enumerate().filter(|_| N > 1) {
            let Complex64 { re, im } = params.get_sample_axis(axis);
            *derivative = ComplexSimd(size * re, size * im);
        }
        derivatives
    }
}

/// Each lane's `dz`, and `N` of its derivatives times the sample size, in the same units.
#[derive(Clone, Copy)]
pub(super) struct DeltaZ<S: Simd, R, const N: usize> {
    pub dz: FloatExp<R>,
    pub derivatives: [ComplexSimd<f64x8<S>>; N],
}

impl<S: Simd, R: Real<S>, const N: usize> DeltaZ<S, R, N> {
    /// The initial `dz` and the `dc` of samples at `offsets`. For a Julia set `dc` is zero, and otherwise `dz` is.
    #[inline(always)]
    pub fn start(simd: S, params: &IterationParams, offsets: DeltaC<S, R>) -> (Self, DeltaC<S, R>) {
        let zero: f64x8<S> = 0.0.simd_into(simd);
        let offset = FloatExp { value: ComplexSimd(R::widen(zero), R::widen(zero)), exponent: ZERO_EXPONENT };
        let origin = DeltaC { offset, sample_size: zero };
        let [initial, dc] = if params.is_julia { [offsets, origin] } else { [origin, offsets] };
        (Self { dz: initial.offset, derivatives: initial.get_derivatives(params, 1.0) }, dc)
    }

    /// Replaces `dz`, and rescales the derivative to its exponent.
    #[inline(always)]
    pub fn set_dz(&mut self, dz: FloatExp<R>) {
        for derivative in &mut self.derivatives {
            *derivative = derivative.mul_real(pow2(self.dz.exponent - dz.exponent));
        }
        self.dz = dz;
    }

    /// Scales the largest lane of `mask` to about 1. Returns each lane's squared mantissa, and their maximum.
    #[inline(always)]
    pub fn normalize(&mut self, simd: S, mask: mask64x8<S>) -> (f64x8<S>, f64) {
        let norms = mask.select(self.dz.value.narrow(simd).norm_sqr(), 0.0.simd_into(simd));
        let max_norm = norms.reduce_max();
        if max_norm == 0.0 {
            self.dz.exponent = ZERO_EXPONENT;
            return (norms, 0.0);
        }
        let shift = floor_log2(max_norm) >> 1;
        let factor = pow2(-shift);
        self.set_dz(FloatExp { value: self.dz.value.mul_real(factor), exponent: self.dz.exponent + shift });
        self.dz.exponent = self.dz.exponent.max(ZERO_EXPONENT);
        (norms * (factor * factor), max_norm * (factor * factor))
    }

    /// The largest `|dz|` in the lanes of `mask`, as a logarithm in units of `1 / LOG2_SCALE`.
    #[inline(always)]
    pub fn get_max_log2(&self, simd: S, mask: mask64x8<S>) -> i32 {
        let norms = mask.select(self.dz.value.narrow(simd).norm_sqr(), 0.0.simd_into(simd));
        log2_magnitude_fixed(norms.reduce_max(), self.dz.exponent)
    }

    /// `dz <- (2 Z + dz) dz + dc`.
    #[inline(always)]
    pub fn step(&mut self, simd: S, reference: FloatExp<R>, dc: &DeltaC<S, R>) {
        let sum = FloatExp { exponent: reference.exponent + 1, ..reference } + self.dz;
        let product = FloatExp { value: sum.value * self.dz.value, exponent: sum.exponent + self.dz.exponent };
        let next = product + dc.offset;
        for derivative in &mut self.derivatives {
            let twice_z = (sum.value + self.dz.in_units_of(sum.exponent)).narrow(simd);
            let multiplier = twice_z.mul_real(pow2(product.exponent - next.exponent));
            *derivative = *derivative * multiplier;
            derivative.0 += dc.sample_size * pow2(dc.offset.exponent - next.exponent);
        }
        self.dz = next;
    }

    /// One iteration of `line`, from the point of the reference orbit that stored `values`.
    #[inline(always)]
    pub fn step_line(
        &mut self,
        simd: S,
        params: &IterationParams,
        line: &Line,
        values: &[SplitComplex],
        dc: &DeltaC<S, R>,
    ) {
        /// The operand of a fold is clamped to this power of two, far above any `dz`.
        const MAX_OPERAND_EXPONENT: i32 = 200;
        let reference = FloatExp::<R>::splat(simd, values[0].to_dd_exp());
        // The line's input is in units of `2^exponent`.
        let exponent = reference.exponent.max(self.dz.exponent);
        let get_dz_exponent = |degree: i32| self.dz.exponent + (degree - 1) * exponent;
        let input =
            Operand { reference: reference.in_units_of(exponent), dz: self.dz.value, derivatives: self.derivatives };
        let output = input.perturb(
            simd,
            line,
            pow2(self.dz.exponent - exponent),
            #[inline(always)]
            |fold: &Fold| {
                let operand = values[fold.value_index].0[fold.part];
                let shift = (operand.exponent - get_dz_exponent(fold.degree)).min(MAX_OPERAND_EXPONENT);
                R::splat(simd, operand.mantissa) * (pow2(shift) * fold.sign)
            },
        );
        let product = FloatExp { value: output.dz, exponent: get_dz_exponent(line.degree as i32) };
        self.dz = product + dc.offset;
        self.derivatives = dc.get_derivatives(params, pow2(dc.offset.exponent - self.dz.exponent));
        for (derivative, term) in self.derivatives.iter_mut().zip(output.derivatives) {
            *derivative = *derivative + term.mul_real(pow2(product.exponent - self.dz.exponent));
        }
    }

    #[inline(always)]
    pub fn apply_bla<const GENERAL: bool>(
        &mut self,
        simd: S,
        params: &IterationParams,
        step: &BlaStep,
        dc: &DeltaC<S, R>,
    ) {
        let splat = |value| ComplexSimd::splat(simd, value);
        let is_linear = GENERAL && !params.formula.is_conformal();
        // A linear step adds `B dc` after `A`, and a polynomial one `(B / A) dc` before it.
        let dc_exponent = step.b_over_a.exponent + dc.offset.exponent - if is_linear { step.a.exponent } else { 0 };
        let exponent = self.dz.exponent.max(dc_exponent);
        let dc_scale = pow2(dc_exponent - exponent);
        let dz_scale = pow2(self.dz.exponent - exponent);
        let a = [step.a.mantissa, step.antilinear[0]];
        let b_over_a = [step.b_over_a.mantissa * dc_scale, step.antilinear[1] * dc_scale];
        let dz = self.dz.value.narrow(simd).mul_real(dz_scale);
        let dc_term = apply_matrix::<S, GENERAL>(simd, b_over_a, dc.offset.value.narrow(simd));
        let w = dz + dc_term;
        let u = w.mul_real(pow2(exponent - step.scale));
        let mut series = splat(step.terms[BLA_TERM_COUNT - 1]);
        let mut series_derivative = splat(Complex64::ZERO);
        for power in (0..BLA_TERM_COUNT).rev() {
            if N > 0 {
                series_derivative = series_derivative.mul_add(u, series);
            }
            series = series.mul_add(u, splat(if power == 0 { Complex64::ONE } else { step.terms[power - 1] }));
        }
        let value = if is_linear {
            apply_matrix::<S, GENERAL>(simd, a, dz) + dc_term
        } else {
            apply_matrix::<S, GENERAL>(simd, a, w * series)
        };
        for (derivative, dc_derivative) in self.derivatives.iter_mut().zip(dc.get_derivatives::<N>(params, 1.0)) {
            let dz_term = derivative.mul_real(dz_scale);
            let dc_term = apply_matrix::<S, GENERAL>(simd, b_over_a, dc_derivative);
            *derivative = if is_linear {
                apply_matrix::<S, GENERAL>(simd, a, dz_term) + dc_term
            } else {
                apply_matrix::<S, GENERAL>(simd, a, series_derivative.mul_add(u, series) * (dz_term + dc_term))
            };
        }
        self.dz =
            FloatExp { value: ComplexSimd(R::widen(value.0), R::widen(value.1)), exponent: exponent + step.a.exponent };
    }

    /// Takes the lanes of `mask` from `other`. The caller tracks their exponents.
    #[inline(always)]
    pub fn merge(&mut self, mask: mask64x8<S>, other: &Self) {
        self.dz.value = other.dz.value.select(mask, self.dz.value);
        for (derivative, other) in self.derivatives.iter_mut().zip(&other.derivatives) {
            *derivative = other.select(mask, *derivative);
        }
    }
}

/// `linear z + antilinear conj(z)`. Only a `GENERAL` formula has the second term.
#[inline(always)]
fn apply_matrix<S: Simd, const GENERAL: bool>(
    simd: S,
    [linear, antilinear]: [Complex64; 2],
    z: ComplexSimd<f64x8<S>>,
) -> ComplexSimd<f64x8<S>> {
    let product = ComplexSimd::splat(simd, linear) * z;
    if GENERAL { ComplexSimd::splat(simd, antilinear).mul_add(ComplexSimd(z.0, -z.1), product) } else { product }
}
