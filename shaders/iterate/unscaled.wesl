// The fast path of the perturbation loop: iteration with no separate exponent.

import package::constants::LOG2_SCALE;
@if(GENERAL) import package::formula::line::{bound_derivative_norm_sqr, get_error_variance, get_line_index, get_next_line_index};
import package::formula::perturbation::{perturb, should_rebase};
@if(GENERAL) import package::formula::perturbed_operations::{LineInput, Operand, line_input, operand};
@if(GENERAL) import package::generated::perturbed_lines::perturb_line;
@if(GENERAL) import package::generated::properties::MAX_DEGREE;
import package::iterate::budget::{UNSCALED_STEP_COST, budget, step_count};
import package::iterate::derivative::{get_derivative_norm_sqr, get_offset_derivative};
import package::iterate::direct_phase::{DIRECT_STRIDE, get_run_exit_norm_sqr, try_direct_phase};
import package::iterate::mapping::Sample;
import package::iterate::reference::{find_node, load_node, load_orbit_range, load_unscaled_point};
import package::iterate::state::{STEP_CORRELATION, delta_c, get_count_limit, get_total_count, is_valid_delta, set_delta_z, state};
import package::iterate::uniforms::uniforms;
import package::number::complex::{complex_mul_add, norm_sqr, pow2};
import package::number::float_exp::{FloatExp, get_log2_fixed, normalize_floatexp};
import package::number::generic::{Number, add, get_envelope, mul_pow2, narrow, to_cycle_key};

// The most steps between floatexp steps. With DISTANCE no direct phase takes over before the derivative overflows.
@if(DISTANCE) const MAX_RUN = 16u;
@else const MAX_RUN = 32u;
// A line of high degree could overflow from a larger iterate, and can shrink the delta so fast that it would underflow.
const MAX_LOG2_POWER_NORM_SQR = 32;
const MAX_VARIANCE = 1e18;
@if(DOUBLE_SINGLE) const MIN_DELTA_NORM_SQR = 1e-27;
@else const MIN_DELTA_NORM_SQR = 1e-31;
// Unless dz or dc is larger than this, a squared delta or a low limb could underflow.
@if(DOUBLE_SINGLE) const MIN_UNSCALED_LOG2 = -36 * LOG2_SCALE;
@else const MIN_UNSCALED_LOG2 = -48 * LOG2_SCALE;

// Takes a run of steps from before the node `node_index`, if the delta is large enough. Returns the next node.
fn try_unscaled_run(sample: Sample, node_index: u32) -> u32 {
    let log2_dz = get_log2_fixed(state.dz);
    if log2_dz < MIN_UNSCALED_LOG2 && get_log2_fixed(delta_c.offset) < MIN_UNSCALED_LOG2 {
        return node_index;
    }
    let node = load_node(node_index);
    let should_try_bla = log2_dz < get_log2_fixed(node.z) - uniforms.small_delta;
    let run_length = select(MAX_RUN, min(MAX_RUN, node.index - state.reference_index), should_try_bla);
    iterate_unscaled(min(run_length, get_count_limit() - state.count));
    finish_unscaled(sample);
    return find_node(state.reference_index);
}

// Takes the direct phase if it applies, and normalizes the delta.
fn finish_unscaled(sample: Sample) {
    @if(!DISTANCE && !SERIES) try_direct_phase(sample);
    set_delta_z(normalize_floatexp(state.dz));
}

// Takes up to `run_length` steps. It exits early on escape, near zero, at a possible cycle or for the direct phase.
fn iterate_unscaled(run_length: u32) {
    set_delta_z(FloatExp(mul_pow2(state.dz.mantissa, pow2(state.dz.exponent)), 0));
    let dc = mul_pow2(delta_c.offset.mantissa, pow2(delta_c.offset.exponent));
    let c_derivative = get_offset_derivative(delta_c.size * pow2(delta_c.offset.exponent));
    @if(GENERAL) let max_norm_sqr = pow2(min(2 * uniforms.escape_exponent, MAX_LOG2_POWER_NORM_SQR / MAX_DEGREE));
    @else let max_norm_sqr = pow2(2 * uniforms.escape_exponent);
    let min_norm_sqr = uniforms.near_zero * uniforms.near_zero;
    let checkpoint = state.checkpoint.x * pow2(state.checkpoint_exponent);
    let exit_norm_sqr = get_run_exit_norm_sqr();
    // The first few steps may be those that the direct phase has just refused.
    let max_remaining_at_exit = max(run_length, DIRECT_STRIDE) - DIRECT_STRIDE + 1u;
    var dz = state.dz.mantissa;
    var index = state.reference_index;
    var remaining = run_length;
    @if(GENERAL) var line_index = get_line_index(get_total_count());
    @if(GENERAL) var end_index = load_orbit_range(state.orbit_index).end_index;
    loop {
        let reference = load_unscaled_point(index);
        let z = add(reference, dz);
        let z_norm_sqr = norm_sqr(narrow(z));
        let is_rebased = should_rebase(z, dz);
        var delta = dz;
        if is_rebased {
            delta = z;
        }
        @if(GENERAL) {
            line_input = LineInput(index, 0, 0);
            operand = Operand(reference, delta, state.derivative);
            if is_rebased {
                line_input.reference_index = load_orbit_range(line_index + 1u).start_index;
                operand.reference = Number();
            }
            perturb_line(line_index);
        }
        @if(GENERAL) let next = add(operand.dz, dc);
        @else let next = perturb(z, delta, dc);
        let may_be_periodic = (to_cycle_key(dz).x == checkpoint) & (index == state.checkpoint_index);
        var should_exit = (z_norm_sqr > max_norm_sqr) | (z_norm_sqr < min_norm_sqr) | (remaining == 0u) | may_be_periodic;
        @if(GENERAL) should_exit |= (index == end_index) | (norm_sqr(narrow(next)) < MIN_DELTA_NORM_SQR) | (state.variance > MAX_VARIANCE);
        @if(SERIES) should_exit |= !is_valid_delta(next);
        @elif(!DISTANCE) should_exit |= (get_derivative_norm_sqr(state.derivative) > exit_norm_sqr) & (remaining <= max_remaining_at_exit);
        @if(GENERAL) should_exit |= get_derivative_norm_sqr(state.derivative) > MAX_VARIANCE;
        if should_exit {
            break;
        }
        dz = next;
        @if(GENERAL) {
            index = line_input.reference_index + 1u;
            if is_rebased {
                state.orbit_index = line_index + 1u;
                end_index = load_orbit_range(state.orbit_index).end_index;
            }
            state.derivative = operand.derivative + c_derivative;
            state.variance = state.variance * bound_derivative_norm_sqr(line_index, z_norm_sqr)
                + state.error_weight * get_error_variance(line_index) * max(norm_sqr(narrow(operand.dz)), norm_sqr(narrow(dc)));
            line_index = get_next_line_index(line_index);
        } @else {
            index = select(index, uniforms.critical_start, is_rebased) + 1u;
            state.derivative = complex_mul_add(2.0 * narrow(z), state.derivative, c_derivative);
            state.variance = state.variance * (4.0 * z_norm_sqr) + state.error_weight * norm_sqr(get_envelope(dz));
        }
        remaining--;
    }
    let taken_count = run_length - remaining;
    state.dz.mantissa = dz;
    state.reference_index = index;
    state.error_weight += STEP_CORRELATION * f32(taken_count);
    state.count += taken_count;
    step_count += taken_count;
    budget -= UNSCALED_STEP_COST * i32(taken_count);
}
