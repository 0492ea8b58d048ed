//! The entry points for one packet: each maps positions to offsets, and runs a loop on the best SIMD level.

use fearless_simd::{Level, dispatch, f64x8, prelude::*};
use glam::DVec2;

use crate::cpu::delta::{DeltaC, FloatExp};
use crate::cpu::escape::SampleResult;
use crate::cpu::lanes::{ComplexSimd, LANES, LaneSet};
use crate::cpu::{baseline, direct, perturbation};
use crate::diagnostics::Counts;
use crate::formula::Fractal;
use crate::number::pow2;
use crate::orbit::exact::ExactReference;
use crate::orbit::reference::Reference;
use crate::samples::params::{IterationParams, PrecisionStrategy};

/// Added to offsets if the derivative is tracked. It shares the exponent of `dz`, so `dz` must not be zero.
const OFFSET_BIAS: f64 = 1e-18;
const ALL_LANES: LaneSet = (1 << LANES) - 1;

#[inline(always)]
fn map_positions<S: Simd>(
    simd: S,
    params: &IterationParams,
    positions: &[DVec2; LANES],
    bias: f64,
) -> DeltaC<S, f64x8<S>> {
    let samples = positions.map(|position| params.mapping.sample(position));
    let exponent = samples.iter().fold(i32::MIN, |max, sample| max.max(sample.exponent));
    let units = f64x8::from_fn(simd, |lane| pow2(samples[lane].exponent - exponent));
    let re = f64x8::from_fn(simd, |lane| samples[lane].offset.re) + bias;
    let value = ComplexSimd(re * units, f64x8::from_fn(simd, |lane| samples[lane].offset.im) * units);
    let sample_size = f64x8::from_fn(simd, |lane| samples[lane].size) * units;
    DeltaC { offset: FloatExp { value, exponent }, sample_size }
}

/// The lanes that the formula's interior test does not decide.
#[inline(always)]
fn find_undecided_lanes<S: Simd>(simd: S, params: &IterationParams, offsets: &DeltaC<S, f64x8<S>>) -> LaneSet {
    let ComplexSimd(re, im) = offsets.compute_c(simd, params);
    let has_test = !params.is_julia && params.formula.is_quadratic();
    if has_test { ALL_LANES & !Fractal::test_interior(re, im).to_bitmask() } else { ALL_LANES }
}

pub(super) fn run_direct(
    params: &IterationParams,
    positions: &[DVec2; LANES],
    counts: &mut Counts,
) -> [SampleResult; LANES] {
    dispatch!(Level::new(), simd => {
        let offsets = map_positions(simd, params, positions, 0.0);
        let lanes = find_undecided_lanes(simd, params, &offsets);
        if params.formula.is_quadratic() {
            direct::iterate::<_, false>(simd, params, offsets, lanes, counts)
        } else {
            direct::iterate::<_, true>(simd, params, offsets, lanes, counts)
        }
    })
}

pub(super) fn run_f64<const N: usize, const GENERAL: bool>(
    params: &IterationParams,
    reference: &Reference,
    positions: &[DVec2; LANES],
    counts: &mut Counts,
) -> [SampleResult; LANES] {
    let bias = if N > 0 { OFFSET_BIAS } else { 0.0 };
    if !GENERAL && matches!(params.strategy, PrecisionStrategy::Baseline(..)) {
        return dispatch!(Level::new(), simd => {
            let offsets = map_positions(simd, params, positions, bias);
            baseline::iterate::<_, _, N>(simd, params, reference, offsets, ALL_LANES, counts)
        });
    }
    dispatch!(Level::new(), simd => {
        let offsets = map_positions(simd, params, positions, bias);
        let lanes = find_undecided_lanes(simd, params, &offsets);
        perturbation::iterate::<_, _, N, GENERAL>(simd, params, reference, offsets, lanes, counts)
    })
}

pub(super) fn run_double_double(
    params: &IterationParams,
    reference: &ExactReference,
    position: DVec2,
    counts: &mut Counts,
) -> SampleResult {
    let sample = params.mapping.sample(position);
    let [re, im] = params.mapping.dd_offset(position);
    let re = if params.layout.has_distance { re + OFFSET_BIAS.into() } else { re };
    let offset = FloatExp { value: ComplexSimd(re, im), exponent: sample.exponent };
    dispatch!(Level::new(), simd => {
        let offsets = DeltaC { offset, sample_size: f64x8::splat(simd, sample.size) };
        if matches!(params.strategy, PrecisionStrategy::Baseline(..)) {
            baseline::iterate::<_, _, 1>(simd, params, reference, offsets, 1, counts)[0]
        } else if params.formula.is_quadratic() {
            perturbation::iterate::<_, _, 1, false>(simd, params, reference, offsets, 1, counts)[0]
        } else {
            perturbation::iterate::<_, _, 2, true>(simd, params, reference, offsets, 1, counts)[0]
        }
    })
}
