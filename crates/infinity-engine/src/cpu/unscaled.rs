//! The fast paths of the perturbation loop, in `f64` without a separate exponent.
//!
//! `shaders/iterate/{unscaled,direct_phase}.wesl` run these phases in `f32`, and track each sample's error.

use fearless_simd::{f64x8, mask64x8, prelude::*, u64x8};
use num_complex::Complex64;

use crate::cpu::delta::{DeltaZ, FloatExp};
use crate::cpu::lanes::{ComplexSimd, LANES, LaneSet, Real, iter_lanes};
use crate::cpu::line::{LineCycle, Operand, apply_line};
use crate::cpu::packet::Packet;
use crate::formula::Fold;
use crate::number::pow2;
use crate::orbit::builder::OrbitRanges;
use crate::orbit::reference::Reference;

impl<'a, S: Simd, R: Real<S>, const N: usize, const GENERAL: bool> Packet<'a, S, R, N, GENERAL> {
    #[inline(always)]
    fn start_line_cycle(&self, lanes: LaneSet) -> LineCycle<'a, S> {
        let indices = u64x8::from_fn(self.simd, |lane| self.get_line_index(self.cursors[lane].iteration) as u64);
        LineCycle::new(&self.params.formula, indices, lanes.trailing_zeros() as usize % LANES)
    }

    /// Perturbs the unscaled lanes, each at its own orbit index, until half of them need another phase.
    #[inline(always)]
    pub(super) fn iterate_unscaled(&mut self, orbit: &Reference) {
        /// A line of high degree can shrink `dz` so fast that it would underflow within one run.
        const MIN_LOG2_DZ: i32 = -400;
        let Self { simd, params, .. } = *self;
        let escape_radius = pow2(orbit.ranges.escape_exponent);
        let near_zero = f64::from(params.cpu_thresholds.near_zero);
        let zero = ComplexSimd::splat(simd, Complex64::ZERO);
        let offset = self.dc.offset.in_units_of(0).narrow(simd);
        let dc_derivatives = self.dc.get_derivatives::<N>(params, pow2(self.dc.offset.exponent));
        let DeltaZ { dz, mut derivatives } = self.delta;
        let mut dz = dz.value.narrow(simd);
        let mut index = u64x8::from_fn(simd, |lane| self.cursors[lane].index.into());
        let mut steps_left = self.unscaled_steps_left;
        let mut active = self.mask(self.unscaled_lanes);
        let min_active_count = self.unscaled_lanes.count_ones() / 2;
        let mut entering_direct = self.mask(0);
        let has_direct_phase = !GENERAL || params.formula.is_conformal();
        let may_enter_direct = self.mask(if has_direct_phase { !self.contracting_lanes } else { 0 });
        let stride = if GENERAL { orbit.values.stride } else { 1 };
        let mut cycle = self.start_line_cycle(self.unscaled_lanes);
        loop {
            let mut reference = gather(&orbit.points, stride, index, active);
            let z = reference + dz;
            let norm = z.max_norm();
            let mut may_continue = norm.simd_le(escape_radius) & norm.simd_ge(near_zero) & steps_left.simd_ne(0);
            if GENERAL {
                may_continue &= dz.max_norm().simd_ge(pow2(MIN_LOG2_DZ));
            }
            let mut should_rebase = norm.simd_lt(dz.max_norm());
            // Behind a branch, the masks do not delay the next iteration.
            if (active & (should_rebase | !may_continue)).any_true() {
                active &= may_continue;
                if N == 0 {
                    entering_direct |= active & should_rebase & may_enter_direct;
                    active &= !(should_rebase & may_enter_direct);
                }
                if active.to_bitmask().count_ones() <= min_active_count {
                    break;
                }
                should_rebase &= active & cycle.ready_lanes;
                reference = zero.select(should_rebase, reference);
                dz = z.select(should_rebase, dz);
                index =
                    should_rebase.select(u64x8::splat(simd, orbit.ranges.critical_starts[cycle.index].into()), index);
            }
            let mut stepping = active;
            let mut next = Operand { reference, dz, derivatives };
            if GENERAL {
                next = next.perturb(
                    simd,
                    cycle.line(),
                    1.0,
                    #[inline(always)]
                    |fold: &Fold| {
                        let values = &orbit.points[fold.value_index..];
                        let value =
                            if fold.value_index == 0 { reference } else { gather(values, stride, index, active) };
                        value.get_part(fold.part) * fold.sign
                    },
                );
                next.dz = next.dz + offset;
                for (derivative, term) in next.derivatives.iter_mut().zip(dc_derivatives) {
                    *derivative = *derivative + term;
                }
                stepping &= cycle.ready_lanes;
                cycle.advance();
            } else {
                next.dz = (z + reference).mul_add(dz, offset);
                for (derivative, term) in next.derivatives.iter_mut().zip(dc_derivatives) {
                    *derivative = (z + z).mul_add(*derivative, term);
                }
            }
            dz = next.dz.select(stepping, dz);
            for (derivative, next) in derivatives.iter_mut().zip(next.derivatives) {
                *derivative = next.select(stepping, *derivative);
            }
            index = stepping.select(index + 1, index);
            steps_left = stepping.select(steps_left - 1, steps_left);
        }
        for lane in iter_lanes(self.unscaled_lanes) {
            let step_count = self.unscaled_steps_left[lane] - steps_left[lane];
            self.counts.steps += step_count;
            self.cursors[lane].index = index[lane] as u32;
            self.cursors[lane].iteration += step_count;
        }
        for lane in iter_lanes(entering_direct.to_bitmask()) {
            let Complex64 { re, im } = orbit.points[index[lane] as usize * stride];
            dz.0[lane] += re;
            dz.1[lane] += im;
        }
        self.delta =
            DeltaZ { dz: FloatExp { value: ComplexSimd(R::widen(dz.0), R::widen(dz.1)), exponent: 0 }, derivatives };
        self.unscaled_steps_left = steps_left;
        self.direct_lanes |= entering_direct.to_bitmask();
        self.floatexp_lanes = self.unscaled_lanes & !(active | entering_direct).to_bitmask();
        self.unscaled_lanes = active.to_bitmask();
    }

    /// Iterates the lanes that have just rebased without the reference, until they escape, approach zero or contract.
    #[inline(always)]
    pub(super) fn iterate_direct(&mut self, ranges: &OrbitRanges) {
        /// While `|z|^2` at the rebasing point, times the squared derivative since, stays above this power of two,
        /// the error of the phase is less than that of rounding that `z` to `f32`.
        const MIN_LOG2_GROWTH: i32 = -44;
        const MAX_LOG2_GROWTH: i32 = 200;
        const MAX_STEPS: u64 = 512;
        let Self { simd, params, .. } = *self;
        let escape_radius = pow2(ranges.escape_exponent);
        let near_zero = f64::from(params.cpu_thresholds.near_zero);
        let c = self.dc.compute_c(simd, params);
        let max_steps =
            u64x8::from_fn(simd, |lane| MAX_STEPS.min(params.iteration_limit - self.cursors[lane].iteration));
        let mut z = self.delta.dz.value.narrow(simd);
        let mut steps_left = max_steps;
        let mut active = self.mask(self.direct_lanes);
        let mut growth = z.norm_sqr();
        let mut cycle = self.start_line_cycle(self.direct_lanes);
        loop {
            let norm = z.max_norm();
            let mut waiting = self.mask(0);
            let (next, derivative_norm_sqr) = if GENERAL {
                let power = apply_line(simd, cycle.line(), z);
                let degree = f64::from(cycle.line().degree);
                waiting = !cycle.ready_lanes;
                cycle.advance();
                (power + c, power.norm_sqr() * (degree * degree) / z.norm_sqr())
            } else {
                (z.square_add(c), z.norm_sqr() * 4.0)
            };
            let next_growth = (growth * derivative_norm_sqr).min(pow2(MAX_LOG2_GROWTH));
            let may_continue = norm.simd_le(escape_radius)
                & norm.simd_ge(near_zero)
                & steps_left.simd_ne(0)
                & (waiting | next_growth.simd_gt(pow2(MIN_LOG2_GROWTH + 2 * params.cpu_extra_bits)));
            if (active & !may_continue).any_true() {
                active &= may_continue;
                if !active.any_true() {
                    break;
                }
            }
            let stepping = active & !waiting;
            z = next.select(stepping, z);
            growth = stepping.select(next_growth, growth);
            steps_left = stepping.select(steps_left - 1, steps_left);
        }
        // The last iterate becomes `dz`. If it is larger, in samples, than the first, so is every later error.
        let has_contracted = z.max_norm().simd_le(escape_radius) & growth.simd_lt(z.norm_sqr());
        self.contracting_lanes |= self.direct_lanes & has_contracted.to_bitmask();
        z = self.delta.dz.value.narrow(simd).select(has_contracted, z);
        steps_left = has_contracted.select(max_steps, steps_left);
        for lane in iter_lanes(self.direct_lanes) {
            self.counts.steps += max_steps[lane] - steps_left[lane];
            self.cursors[lane].iteration += max_steps[lane] - steps_left[lane];
            self.cursors[lane].index = ranges.critical_starts[self.get_line_index(self.cursors[lane].iteration)];
        }
        self.delta.dz.value = ComplexSimd(R::widen(z.0), R::widen(z.1));
        self.floatexp_lanes = std::mem::take(&mut self.direct_lanes);
    }
}

/// The point at `index * stride`, in the `active` lanes at least.
#[inline(always)]
fn gather<S: Simd>(points: &[Complex64], stride: usize, index: u64x8<S>, active: mask64x8<S>) -> ComplexSimd<f64x8<S>> {
    let first = index[active.to_bitmask().trailing_zeros() as usize % LANES];
    if !(active & index.simd_ne(first)).any_true() {
        return ComplexSimd::splat(index.simd, points[first as usize * stride]);
    }
    // `array::map` is not inlined here, and a call spills every vector.
    let mut lanes = [Complex64::ZERO; LANES];
    for (lane, point) in lanes.iter_mut().enumerate() {
        *point = points[index[lane] as usize * stride];
    }
    ComplexSimd(f64x8::from_fn(index.simd, |lane| lanes[lane].re), f64x8::from_fn(index.simd, |lane| lanes[lane].im))
}
