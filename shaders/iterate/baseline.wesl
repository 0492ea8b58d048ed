// The control for benchmarks: perturbation with the thresholds of samples/baseline.rs, and no skipping.
//
// In `f32` it marks glitches. In quad-single it rebases, and iterates directly once the reference has ended.

import package::constants::{
    F32_GLITCH_RATIO, F32_MAX_DELTA_RATIO, F32_MIN_DELTA, F32_MIN_REFERENCE, GLITCHED, INTERIOR, REBASE_DELTA_RATIO,
    REBASE_GLITCH_RATIO, SUSPENDED,
};
import package::iterate::budget::{MAX_STEP_COST, budget};
import package::iterate::escape::ESCAPED;
import package::iterate::mapping::Sample;
import package::iterate::reference::{find_node, load_node, load_point};
import package::iterate::state::{delta_c, has_escaped, is_interior, set_delta_c, set_delta_z, state, step_floatexp};
import package::iterate::uniforms::uniforms;
import package::number::complex::{norm_sqr, pow2};
import package::number::float_exp::{FloatExp, floatexp_add, in_units_of, normalize_floatexp};
import package::number::generic::{add, from_limbs, narrow};

// Direct iteration is perturbation of the critical point, with all of c as dc.
fn start_direct_iteration() {
    state.is_direct = 1u;
    delta_c.offset = floatexp_add(delta_c.offset, FloatExp(from_limbs(uniforms.c_re, uniforms.c_im), 0));
}

fn iterate(sample: Sample) -> u32 {
    set_delta_c(sample);
    if state.is_direct != 0u {
        start_direct_iteration();
    }
    while budget > 0 {
        budget -= MAX_STEP_COST;
        let reference = load_point(state.reference_index, load_node(find_node(state.reference_index)));
        let z = floatexp_add(reference, state.dz);
        if has_escaped(z) {
            set_delta_z(z);
            return ESCAPED;
        }
        if is_interior() {
            return INTERIOR;
        }
        let is_at_end = any(vec2(state.reference_index) == uniforms.end_indices);
        let z_norm_sqr = norm_sqr(narrow(z.mantissa));
        let dz_norm_sqr = norm_sqr(narrow(in_units_of(state.dz, z.exponent)));
        let reference_norm_sqr = norm_sqr(narrow(in_units_of(reference, z.exponent)));
        var sum = FloatExp(add(z.mantissa, in_units_of(reference, z.exponent)), z.exponent);
        @if(QUAD_SINGLE) {
            if is_at_end {
                start_direct_iteration();
            }
            let is_large = dz_norm_sqr > REBASE_DELTA_RATIO * reference_norm_sqr;
            if is_large || z_norm_sqr < REBASE_GLITCH_RATIO * reference_norm_sqr || is_at_end {
                set_delta_z(normalize_floatexp(z));
                state.reference_index = uniforms.critical_start;
                sum = state.dz;
            }
        } @else {
            let one = pow2(-2 * z.exponent);
            let is_large = dz_norm_sqr > max(F32_MAX_DELTA_RATIO * reference_norm_sqr, F32_MIN_DELTA * one);
            let is_cancelled = reference_norm_sqr > F32_MIN_REFERENCE * one && z_norm_sqr < F32_GLITCH_RATIO * reference_norm_sqr;
            if is_large || is_cancelled || is_at_end {
                return GLITCHED;
            }
        }
        step_floatexp(sum);
        state.reference_index += 1u - state.is_direct;
    }
    return SUSPENDED;
}
