//! Direct `f64` iteration, without a reference orbit, for shallow views.
//!
//! `shaders/iterate/direct.wesl` uses `f32` where the sample size allows, and this always uses `f64`.

use fearless_simd::{f64x8, prelude::*};

use crate::cpu::delta::DeltaC;
use crate::cpu::escape::SampleResult;
use crate::cpu::lanes::{ComplexSimd, LANES, LaneSet, iter_lanes};
use crate::cpu::line::apply_line;
use crate::diagnostics::Counts;
use crate::number::pow2;
use crate::samples::params::IterationParams;

/// Iterations between escape tests. From a radius of 2 they can't overflow, and they change no smooth count.
const ESCAPE_TEST_INTERVAL: u64 = 5;
/// An orbit that returns to within this fraction of a sample of its checkpoint counts as periodic.
const LOG2_PERIODICITY_TOLERANCE: i32 = -16;
const MIN_CHECKPOINT_INTERVAL: u64 = 16;

/// Iterates the `lanes` of `offsets` to completion. The other lanes are known to be interior.
#[inline(always)]
pub(super) fn iterate<S: Simd, const GENERAL: bool>(
    simd: S,
    params: &IterationParams,
    offsets: DeltaC<S, f64x8<S>>,
    mut lanes: LaneSet,
    counts: &mut Counts,
) -> [SampleResult; LANES] {
    let offset = offsets.offset.in_units_of(0);
    let c = offsets.compute_c(simd, params);
    let tolerance = offsets.sample_size * pow2(offsets.offset.exponent + LOG2_PERIODICITY_TOLERANCE);
    let mut results = [SampleResult::interior(false); LANES];
    let mut z = c;
    let mut iteration = 1;
    let mut checkpoint = c;
    let mut next_checkpoint_iteration = 0;
    let mut periodic = 0;
    let formula = &params.formula;
    let max_step_count = if GENERAL { formula.get_max_unchecked_step_count() } else { ESCAPE_TEST_INTERVAL };
    let max_norm_sqr = if GENERAL { pow2(2 * params.escape_exponent) } else { 4.0 };
    let final_max_norm_sqr = pow2(2 * params.final_escape_exponent);
    let mut line_index = formula.get_line_index(iteration);
    let mut checkpoint_line_index = line_index;
    loop {
        let is_at_limit = iteration == params.iteration_limit;
        let escaped =
            lanes & z.norm_sqr().simd_gt(if is_at_limit { final_max_norm_sqr } else { max_norm_sqr }).to_bitmask();
        let finished = if is_at_limit { lanes } else { escaped | lanes & periodic };
        if finished != 0 {
            counts.steps += iteration * u64::from(finished.count_ones());
            for lane in iter_lanes(escaped) {
                results[lane] = SampleResult::escaped(params, iteration, z.lane(lane), offset.lane(lane), 0.0, []);
            }
            lanes &= !finished;
        }
        if lanes == 0 {
            return results;
        }
        if iteration >= next_checkpoint_iteration {
            checkpoint = z;
            checkpoint_line_index = line_index;
            next_checkpoint_iteration = iteration.saturating_add(iteration / 4 + MIN_CHECKPOINT_INTERVAL);
        }
        let steps = max_step_count.min(params.iteration_limit - iteration);
        for _ in 0..steps {
            if GENERAL {
                z = apply_line(simd, &formula.lines()[line_index], z) + c;
                line_index = if line_index + 1 == formula.lines().len() { 0 } else { line_index + 1 };
            } else {
                z = z.square_add(c);
            }
        }
        iteration += steps;
        periodic = ComplexSimd(z.0 - checkpoint.0, z.1 - checkpoint.1).max_norm().simd_le(tolerance).to_bitmask();
        if GENERAL && line_index != checkpoint_line_index {
            periodic = 0;
        }
    }
}
