//! Baseline precision: perturbation with the published thresholds, and no BLA or periodicity detection.
//!
//! `shaders/iterate/baseline.wesl` runs the two passes in `f32` and quad-single, and this in `f64` and double-double.

use fearless_simd::{mask64x8, prelude::*};

use crate::cpu::delta::{DeltaC, DeltaZ, FloatExp};
use crate::cpu::escape::{SampleResult, finish_escaped_lanes, test_escape};
use crate::cpu::lanes::{LANES, LaneSet, Real, iter_lanes};
use crate::cpu::orbit_source::OrbitSource;
use crate::diagnostics::Counts;
use crate::number::pow2;
use crate::samples::baseline::{
    F32_GLITCH_RATIO, F32_MAX_DELTA_RATIO, F32_MIN_DELTA, F32_MIN_REFERENCE, REBASE_DELTA_RATIO, REBASE_GLITCH_RATIO,
};
use crate::samples::params::IterationParams;
use crate::samples::texel::Texel;

/// Iterates the `lanes` of `offsets`. The `f64` pass marks glitches, and the double-double pass, of one lane, rebases.
#[inline(always)]
pub(super) fn iterate<S: Simd, R: Real<S>, const N: usize>(
    simd: S,
    params: &IterationParams,
    orbit: &impl OrbitSource,
    offsets: DeltaC<S, R>,
    mut lanes: LaneSet,
    counts: &mut Counts,
) -> [SampleResult; LANES] {
    let ranges = orbit.ranges();
    let (mut delta, mut dc) = DeltaZ::<S, R, N>::start(simd, params, offsets);
    let mut results = [SampleResult::interior(false); LANES];
    let mut index = 0;
    let mut is_direct = false;
    for iteration in 0..=params.iteration_limit {
        let (mantissa_norms, _) = delta.normalize(simd, mask64x8::from_bitmask(simd, lanes));
        let mut reference = orbit.load_point(simd, index, orbit.find_node(index));
        let z = reference + delta.dz;
        let z_norms = z.value.narrow(simd).norm_sqr();
        let is_at_limit = iteration == params.iteration_limit;
        let escaped = lanes & test_escape(z_norms, z.exponent, is_at_limit, params);
        if escaped != 0 {
            finish_escaped_lanes(params, &mut results, escaped, iteration, z, delta, &dc);
            lanes &= !escaped;
        }
        if is_at_limit {
            break;
        }

        let is_at_end = ranges.ends.iter().any(|end| end.index == index);
        let dz_norms = mantissa_norms * pow2(2 * (delta.dz.exponent - z.exponent));
        let reference_norms = reference.in_units_of(z.exponent).narrow(simd).norm_sqr();
        if orbit.as_reference().is_some() {
            let unit = pow2(-2 * z.exponent);
            let is_large = dz_norms.simd_gt((reference_norms * F32_MAX_DELTA_RATIO).max(F32_MIN_DELTA * unit));
            let has_cancellation =
                reference_norms.simd_gt(F32_MIN_REFERENCE * unit) & z_norms.simd_lt(reference_norms * F32_GLITCH_RATIO);
            let glitched = if is_at_end { lanes } else { lanes & (is_large | has_cancellation).to_bitmask() };
            iter_lanes(glitched).for_each(|lane| results[lane].texel.state = Texel::GLITCHED);
            lanes &= !glitched;
        } else {
            let is_large = dz_norms.simd_gt(reference_norms * REBASE_DELTA_RATIO);
            if is_at_end || (is_large | z_norms.simd_lt(reference_norms * REBASE_GLITCH_RATIO)).test(0) {
                delta.set_dz(z);
                index = ranges.critical_starts[0];
                reference = orbit.load_point(simd, index, 0);
            }
            // Direct iteration is perturbation of the constant orbit `Z = 0`, with all of `c` in `dc`.
            if is_at_end {
                is_direct = true;
                dc.offset = dc.offset + FloatExp::splat(simd, params.c);
            }
        }
        if lanes == 0 {
            break;
        }
        delta.step(simd, reference, &dc);
        index += u32::from(!is_direct);
        counts.steps += u64::from(lanes.count_ones());
    }
    results
}
