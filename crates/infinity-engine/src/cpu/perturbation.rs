//! The perturbation loop, for eight samples at once.
//!
//! Lanes at the same [`OrbitCursor`] take floatexp steps together, with a shared exponent: each tests for escape,
//! rebases if `|Z + dz| < |dz|`, iterates once, and applies the longest valid BLA step. Lanes that have none continue
//! in unscaled `f64`. `shaders/iterate/perturbation.wesl` instead iterates in `f32`, with a per-sample error estimate
//! and a series approximation per tile. This loop has neither, and uses tighter BLA tolerances.

use fearless_simd::prelude::*;

use crate::cpu::delta::{DeltaC, DeltaZ, FloatExp};
use crate::cpu::escape::{SampleResult, finish_escaped_lanes, test_escape};
use crate::cpu::lanes::{ComplexSimd, LANES, LaneSet, Real, iter_lanes};
use crate::cpu::orbit_source::OrbitSource;
use crate::cpu::packet::{OrbitCursor, Packet};
use crate::diagnostics::Counts;
use crate::number::{log2_magnitude_fixed, pow2};
use crate::orbit::bla::{BlaBounds, BlaStep};
use crate::orbit::reference::Reference;
use crate::samples::params::IterationParams;

/// Iterates the `lanes` of `offsets` to completion. The other lanes are known to be interior.
#[inline(always)]
pub(super) fn iterate<S: Simd, R: Real<S>, const N: usize, const GENERAL: bool>(
    simd: S,
    params: &IterationParams,
    orbit: &impl OrbitSource,
    offsets: DeltaC<S, R>,
    lanes: LaneSet,
    counts: &mut Counts,
) -> [SampleResult; LANES] {
    let (delta, dc) = DeltaZ::<S, R, N>::start(simd, params, offsets);
    let cursor = OrbitCursor { index: 0, iteration: 0, exponent: delta.dz.exponent };
    let mut packet = Packet::<S, R, N, GENERAL> {
        simd,
        params,
        dc,
        log2_dc: log2_magnitude_fixed(dc.offset.value.narrow(simd).norm_sqr().reduce_max(), dc.offset.exponent),
        delta,
        cursors: [cursor; LANES],
        floatexp_lanes: lanes,
        unscaled_lanes: 0,
        direct_lanes: 0,
        contracting_lanes: 0,
        unscaled_steps_left: 0.simd_into(simd),
        checkpoint_dz: ComplexSimd::splat(simd, 0.0.into()),
        checkpoint_cursors: [OrbitCursor { index: u32::MAX, ..cursor }; LANES],
        floatexp_step_counts: [0; LANES],
        results: [SampleResult::interior(true); LANES],
        counts,
    };
    while packet.floatexp_lanes | packet.unscaled_lanes != 0 {
        while packet.floatexp_lanes != 0 {
            packet.step_floatexp(orbit);
        }
        if let Some(reference) = orbit.as_reference().filter(|_| packet.unscaled_lanes != 0) {
            packet.iterate_unscaled(reference);
        }
        if packet.direct_lanes != 0 && packet.floatexp_lanes | packet.unscaled_lanes == 0 {
            packet.iterate_direct(orbit.ranges());
        }
    }
    packet.results
}

impl<S: Simd, R: Real<S>, const N: usize, const GENERAL: bool> Packet<'_, S, R, N, GENERAL> {
    #[inline(always)]
    fn store_lanes(&mut self, lanes: LaneSet, delta: &DeltaZ<S, R, N>, index: u32, iteration: u64) {
        self.delta.merge(self.mask(lanes), delta);
        let cursor = OrbitCursor { index, iteration, exponent: delta.dz.exponent };
        iter_lanes(lanes).for_each(|lane| self.cursors[lane] = cursor);
    }

    #[inline(always)]
    fn load_point(&self, orbit: &impl OrbitSource, index: u32, node: usize) -> FloatExp<R> {
        if GENERAL {
            FloatExp::splat(self.simd, orbit.values().get(index)[0].to_dd_exp())
        } else {
            orbit.load_point(self.simd, index, node)
        }
    }

    /// Advances the first floatexp lane and all with its cursor, until they finish or can iterate unscaled.
    #[inline(always)]
    fn step_floatexp(&mut self, orbit: &impl OrbitSource) {
        /// The maximum number of unscaled iterations between floatexp steps.
        const MAX_UNSCALED_STEPS: u64 = 128;
        /// A `dz` below this power of two needs its separate exponent.
        const MIN_UNSCALED_EXPONENT: i32 = -200;
        /// The range of `|dz|^(2 degree)` that lanes with a shared exponent may span.
        const MAX_LOG2_POWER_RATIO: i32 = 160;
        let Self { simd, params, .. } = *self;
        let ranges = orbit.ranges();
        let min_norm_ratio = pow2(-MAX_LOG2_POWER_RATIO / if GENERAL { params.formula.max_degree() as i32 } else { 2 });
        let first_lane = self.floatexp_lanes.trailing_zeros() as usize % LANES;
        let cursor @ OrbitCursor { mut index, mut iteration, exponent } = self.cursors[first_lane];
        let mut lanes =
            iter_lanes(self.floatexp_lanes).fold(0, |set, lane| set | u64::from(self.cursors[lane] == cursor) << lane);
        self.floatexp_lanes &= !lanes;
        let mut delta = self.delta;
        delta.dz.exponent = exponent;
        let mut node = orbit.find_node(index);
        let mut step_count = self.floatexp_step_counts[first_lane];
        loop {
            let (mantissa_norms, max_norm) = delta.normalize(simd, self.mask(lanes));
            let mut reference = self.load_point(orbit, index, node);
            let z = reference + delta.dz;
            let z_norms = z.value.narrow(simd).norm_sqr();

            let is_at_limit = iteration == params.iteration_limit;
            let escaped = lanes & test_escape(z_norms, z.exponent, is_at_limit, params);
            step_count = step_count.wrapping_add(1);
            let cursor = OrbitCursor { index, iteration, exponent: delta.dz.exponent };
            // An `f64` checkpoint can't show that a double-double `dz` has repeated.
            let is_f64 = orbit.as_reference().is_some();
            let periodic = if is_f64 { self.test_periodicity(lanes, &delta, cursor, step_count) } else { 0 };
            let finished = if is_at_limit { lanes } else { escaped | periodic };
            if finished != 0 {
                iter_lanes(finished & !periodic).for_each(|lane| self.results[lane].is_periodic = false);
                finish_escaped_lanes(params, &mut self.results, escaped, iteration, z, delta, &self.dc);
                lanes &= !finished;
                if lanes == 0 {
                    return;
                }
            }

            let cycle_start = ranges.ends.iter().find(|end| end.index == index).map(|end| end.cycle_start_index());
            let dz_norms = mantissa_norms * pow2(2 * (delta.dz.exponent - z.exponent));
            let should_rebase = cycle_start == Some(0) || lanes & z_norms.simd_lt(dz_norms).to_bitmask() != 0;
            // Other lanes rebase with those that must, if that at most doubles their `|dz|`.
            let may_rebase = z_norms.simd_lt(dz_norms * 4.0);
            let not_rebased =
                if should_rebase && cycle_start != Some(0) { lanes & !may_rebase.to_bitmask() } else { 0 };
            let diverged = not_rebased | lanes & mantissa_norms.simd_lt(max_norm * min_norm_ratio).to_bitmask();
            if diverged != 0 {
                self.store_lanes(diverged, &delta, index, iteration);
                // These lanes repeat this iteration, which must not match their checkpoint.
                iter_lanes(diverged).for_each(|lane| self.checkpoint_cursors[lane].index = u32::MAX);
                self.floatexp_lanes |= diverged;
                lanes &= !diverged;
                if lanes == 0 {
                    return;
                }
            }
            let line_index = self.get_line_index(iteration);
            if let Some(next_index) = if should_rebase { Some(ranges.critical_starts[line_index]) } else { cycle_start }
            {
                if should_rebase {
                    delta.set_dz(z);
                    if GENERAL {
                        delta.normalize(simd, self.mask(lanes));
                    }
                }
                index = next_index;
                node = orbit.find_node(index);
                reference = self.load_point(orbit, index, node);
            }

            if GENERAL {
                delta.step_line(simd, params, &params.formula.lines()[line_index], orbit.values().get(index), &self.dc);
            } else {
                delta.step(simd, reference, &self.dc);
            }
            index += 1;
            iteration += 1;
            self.counts.steps += u64::from(lanes.count_ones());
            let Some(Reference { bla, .. }) = orbit.as_reference() else { continue };

            let mask = self.mask(lanes);
            let mut log2_dz = delta.get_max_log2(simd, mask);
            let iterations_left = params.iteration_limit - iteration;
            if bla.nodes[node].index == index - 1 {
                let mut step = self.find_bla_step(bla.steps_from(node), log2_dz, iterations_left);
                if !GENERAL && step.is_none() && bla.has_gap_after(node) {
                    // Rebases retroactively: the first iterate of the critical orbit lacks only `Z^2`.
                    let square =
                        FloatExp { value: reference.value * reference.value, exponent: 2 * reference.exponent };
                    delta.set_dz(delta.dz + square);
                    index = ranges.critical_starts[0] + 1;
                    node = orbit.find_node(ranges.critical_starts[0]);
                    log2_dz = delta.get_max_log2(simd, mask);
                    step = self.find_bla_step(bla.steps_from(node), log2_dz, iterations_left);
                }
                if let Some(step) = step {
                    delta.apply_bla::<GENERAL>(simd, params, step, &self.dc);
                    iteration += step.length;
                    node = step.target as usize;
                    index = bla.nodes[node].index;
                    self.counts.skipped =
                        self.counts.skipped.saturating_add(step.length.saturating_mul(lanes.count_ones().into()));
                    continue;
                }
                node += 1;
            }
            if log2_dz < log2_magnitude_fixed(1.0, MIN_UNSCALED_EXPONENT) {
                continue;
            }
            let next = &bla.nodes[node];
            let should_try_bla = log2_dz < next.z.log2_fixed() - params.cpu_thresholds.small_delta;
            let steps =
                if should_try_bla { (next.index - index).into() } else { MAX_UNSCALED_STEPS }.min(iterations_left);
            delta.set_dz(FloatExp { value: delta.dz.in_units_of(0), exponent: 0 });
            self.store_lanes(lanes, &delta, index, iteration);
            iter_lanes(lanes).for_each(|lane| self.floatexp_step_counts[lane] = step_count);
            self.unscaled_steps_left = self.mask(lanes).select(steps.simd_into(simd), self.unscaled_steps_left);
            self.unscaled_lanes |= lanes;
            return;
        }
    }

    /// The `lanes` whose state matches their checkpoint, so that they never escape.
    #[inline(always)]
    fn test_periodicity(
        &mut self,
        lanes: LaneSet,
        delta: &DeltaZ<S, R, N>,
        cursor: OrbitCursor,
        step_count: u32,
    ) -> LaneSet {
        const MIN_STEP_COUNT: u32 = 8;
        const LOG2_TOLERANCE: i32 = -46;
        if step_count < MIN_STEP_COUNT {
            return 0;
        }
        let dz = delta.dz.value.narrow(self.simd);
        let mut periodic = 0;
        for lane in iter_lanes(lanes) {
            let checkpoint = self.checkpoint_cursors[lane];
            if checkpoint.index == cursor.index {
                let change =
                    self.checkpoint_dz.lane(lane) * pow2(checkpoint.exponent - cursor.exponent) - dz.lane(lane);
                periodic |= u64::from(change.l1_norm() <= dz.lane(lane).l1_norm() * pow2(LOG2_TOLERANCE)) << lane;
            }
        }
        if step_count.is_power_of_two() {
            self.checkpoint_dz = dz.select(self.mask(lanes), self.checkpoint_dz);
            iter_lanes(lanes).for_each(|lane| self.checkpoint_cursors[lane] = cursor);
        }
        periodic
    }

    /// The longest of `steps` that is valid at `log2_dz` and has at most `max_length` iterations.
    #[inline(always)]
    fn find_bla_step<'a>(&self, steps: &'a [BlaStep], log2_dz: i32, max_length: u64) -> Option<&'a BlaStep> {
        let is_valid = |step: &BlaStep| {
            let BlaBounds { max_dz, max_dc } = step.radius.tighten(self.params.cpu_extra_bits);
            log2_dz < max_dz && self.log2_dc < max_dc && step.length <= max_length
        };
        // The radii are not always sorted, so this binary search returns only a step that it has tested.
        let (mut best, mut longer) = steps.split_first().filter(|(first, _)| is_valid(first))?;
        while let Some(middle) = longer.get(longer.len() / 2) {
            if is_valid(middle) {
                best = middle;
                longer = &longer[longer.len() / 2 + 1..];
            } else {
                longer = &longer[..longer.len() / 2];
            }
        }
        Some(best)
    }
}
