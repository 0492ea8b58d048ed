// The state of a perturbed sample, its floatexp step, and its glitch and periodicity tests.

import package::constants::{INTERIOR, SUSPENDED, ZERO_EXPONENT};
import package::formula::direct::is_known_interior;
@if(GENERAL) import package::formula::line::{bound_derivative_norm_sqr, get_error_variance, get_line_index};
import package::formula::perturbation::perturb_floatexp;
@if(GENERAL) import package::formula::perturbed_operations::{LineInput, Operand, get_dz_exponent, get_whole_value, line_input, operand};
@if(GENERAL) import package::generated::perturbed_lines::perturb_line;
@if(GENERAL) import package::generated::properties::{ATTENUATION_BITS, DEGREES};
import package::iterate::budget::step_count;
import package::iterate::derivative::{Derivative, get_derivative_max_norm, get_derivative_norm_sqr, get_offset_derivative};
import package::iterate::escape::Escape;
import package::iterate::mapping::{Sample, get_sample_c};
@if(GENERAL) import package::iterate::reference::load_orbit_range;
import package::iterate::uniforms::uniforms;
import package::number::complex::{LN_2, complex_mul_add, norm_sqr, pow2};
@if(SERIES) import package::number::complex_series::is_convergent;
import package::number::float_exp::{FloatExp, floatexp_add, in_units_of, normalize_floatexp, to_f32};
import package::number::generic::{CycleKey, Number, add, get_envelope, narrow, to_cycle_key};
import package::number::integer::{U64, u64_add, u64_sub};

const F32_EPSILON = 5.96e-8;
// The estimated displacement, in samples, past which a sample is glitched. It is about two standard deviations.
const MAX_DISPLACEMENT = 0.015;
// An estimated error of the smooth count that is negligible at any displacement: a tenth of the accuracy rule's.
const MAX_COUNT_ERROR = 0.0001;
// The increment of `error_weight` for one step.
const STEP_CORRELATION = 1.0 / 64.0;
// The initial `direct_error_budget`: 1/40 of a sample, at an error of 2^-23 a step.
const DIRECT_ERROR_BUDGET = 2.0e5;
// A sample with a larger ratio of derivative to delta is on the set's boundary. Only the ratio of the derivative to
// the error matters there, so both are scaled down.
@if(QUAD_SINGLE) const MAX_DERIVATIVE = 1e15;
@else const MAX_DERIVATIVE = 1e7;

struct IterationState {
    dz: FloatExp,
    // An earlier state, for Brent's periodicity detection.
    @if(!QUAD_SINGLE) checkpoint: CycleKey,
    @if(!QUAD_SINGLE) checkpoint_exponent: i32,
    @if(!QUAD_SINGLE) checkpoint_index: u32,
    // In the units of `dz`: its change over one sample, and its variance if each step had a relative error of one.
    derivative: Derivative,
    variance: f32,
    // The weight of the next error in `variance`. It grows with each step, since the errors of a slow or nearly
    // periodic orbit are correlated.
    error_weight: f32,
    // By how much the sum of 1 / |derivative| over directly iterated steps may still grow.
    direct_error_budget: f32,
    floatexp_step_count: u32,
    reference_index: u32,
    // The argument of `load_orbit_range` for the orbit that holds `reference_index`.
    @if(GENERAL) orbit_index: u32,
    count: u32,
    // So that the hot loops keep 32-bit counts, `count` is relative to `base_count`, and so is `count_limit`.
    @if(WIDE_COUNT) count_limit: u32,
    @if(WIDE_COUNT) base_count: U64,
    @if(BASELINE) is_direct: u32,
}

var<private> state: IterationState;
// The additive term of each step: dc, and its change over one sample. Zero for Julia sets.
var<private> delta_c: Sample;
// The bound on the ratio of successive terms of a series, and the last state that met it.
@if(SERIES) var<private> max_term_ratio: f32;
@if(SERIES) var<private> last_valid_state: IterationState;

// The value of `state.count` at the iteration limit, or one too high to reach before the next `advance_count`.
fn get_count_limit() -> u32 {
    @if(WIDE_COUNT) return state.count_limit;
    @else return uniforms.iteration_limit;
}

fn get_total_count() -> U64 {
    @if(WIDE_COUNT) return u64_add(state.base_count, U64(state.count, 0u));
    @else return U64(state.count, 0u);
}

fn get_remaining_count() -> U64 {
    @if(WIDE_COUNT) return u64_sub(uniforms.wide_iteration_limit, get_total_count());
    @else return U64(uniforms.iteration_limit - state.count, 0u);
}

fn advance_count(length: U64) {
    @if(WIDE_COUNT) {
        state.base_count = u64_add(get_total_count(), length);
        state.count = 0u;
        let remaining = get_remaining_count();
        state.count_limit = select(~0u, remaining.x, remaining.y == 0u);
    } @else {
        state.count += length.x;
    }
}

// Goes to the start of the critical orbit, that of the next line if there are several.
fn move_to_critical_orbit() {
    @if(GENERAL) {
        state.orbit_index = get_line_index(get_total_count()) + 1u;
        state.reference_index = load_orbit_range(state.orbit_index).start_index;
    } @else {
        state.reference_index = uniforms.critical_start;
    }
}

fn start_sample(sample: Sample) -> u32 {
    state = IterationState();
    state.dz.exponent = ZERO_EXPONENT;
    @if(!QUAD_SINGLE) state.checkpoint_index = ~0u;
    state.direct_error_budget = DIRECT_ERROR_BUDGET;
    state.error_weight = 1.0;
    if uniforms.is_julia != 0u {
        state.dz = sample.offset;
        state.derivative = get_offset_derivative(sample.size);
        return SUSPENDED;
    }
    @if(QUAD_SINGLE || BASELINE || GENERAL) return SUSPENDED;
    @else return select(SUSPENDED, INTERIOR, is_known_interior(get_sample_c(sample)));
}

fn set_delta_c(sample: Sample) {
    delta_c = sample;
    if uniforms.is_julia != 0u {
        delta_c = Sample(FloatExp(Number(), ZERO_EXPONENT), 0.0, 0.0);
    }
}

// Replaces the delta, and converts the derivative and the variance to its units.
fn set_delta_z(dz: FloatExp) {
    // The variance of a formula that is not conformal is a loose bound, which would scale the derivative down.
    @if(GENERAL && !ERROR_TRACKING) state.variance = 0.0;
    @if(DERIVATIVE) {
        let norm = max(max(get_derivative_max_norm(state.derivative), sqrt(state.variance)), 1e-20);
        let factor = min(pow2(state.dz.exponent - dz.exponent), MAX_DERIVATIVE / norm);
        state.derivative *= factor;
        state.variance = state.variance * factor * factor;
    }
    state.dz = dz;
}

// Whether a delta is accurate for every sample that it stands for.
fn is_valid_delta(dz: Number) -> bool {
    @if(SERIES) return is_convergent(dz, max_term_ratio);
    @else return true;
}

fn has_escaped(z: FloatExp) -> bool {
    @if(GENERAL) let final_exponent = 1 + ATTENUATION_BITS;
    @else let final_exponent = 1;
    let log2_radius = select(uniforms.escape_exponent, final_exponent, state.count == get_count_limit());
    return norm_sqr(narrow(z.mantissa)) > pow2(2 * (log2_radius - z.exponent));
}

// Whether the sample is at the iteration limit, or in exactly a state that it had before.
fn is_interior() -> bool {
    if state.count == get_count_limit() {
        return true;
    }
    @if(QUAD_SINGLE) {
        return false;
    } @else {
        let key = to_cycle_key(state.dz.mantissa);
        let is_periodic = state.reference_index == state.checkpoint_index
            && state.dz.exponent == state.checkpoint_exponent
            && all(key == state.checkpoint);
        state.floatexp_step_count++;
        // Four checkpoints in each doubling, so that a slow cycle is detected soon after it has converged.
        if countLeadingZeros(state.floatexp_step_count) + countTrailingZeros(state.floatexp_step_count) >= 29u {
            state.checkpoint = key;
            state.checkpoint_exponent = state.dz.exponent;
            state.checkpoint_index = state.reference_index;
        }
        return is_periodic;
    }
}

// One iteration of z^2 + c, given `sum` = 2 Z + dz. The caller advances the reference index.
@if(!GENERAL)
fn step_floatexp(sum: FloatExp) {
    let next = perturb_floatexp(sum, state.dz, delta_c.offset);
    @if(DERIVATIVE) {
        let twice_z = narrow(add(sum.mantissa, in_units_of(state.dz, sum.exponent)));
        let factor = twice_z * pow2(sum.exponent + state.dz.exponent - next.exponent);
        let c_derivative = vec2(delta_c.size * pow2(delta_c.offset.exponent - next.exponent), 0.0);
        state.derivative = complex_mul_add(state.derivative, factor, c_derivative);
        state.variance = state.variance * norm_sqr(factor) + state.error_weight * norm_sqr(get_envelope(next.mantissa));
        state.error_weight += STEP_CORRELATION;
    }
    state.dz = next;
    set_delta_z(normalize_floatexp(next));
    state.count++;
    step_count++;
}

// One iteration of the formula's next line, from the point `reference`. The caller advances the reference index.
@if(GENERAL)
fn step_line(reference: FloatExp) {
    let line_index = get_line_index(get_total_count());
    // In these units both terms are under 1, so that no power overflows.
    let exponent = max(reference.exponent, state.dz.exponent) + 1;
    line_input = LineInput(state.reference_index, exponent, state.dz.exponent);
    operand = Operand(in_units_of(reference, exponent), state.dz.mantissa, state.derivative);
    let z_norm_sqr = norm_sqr(narrow(get_whole_value(operand)));
    perturb_line(line_index);
    let product = FloatExp(operand.dz, get_dz_exponent(i32(DEGREES[line_index])));
    let next = floatexp_add(product, delta_c.offset);
    @if(DERIVATIVE) {
        let product_scale = pow2(product.exponent - next.exponent);
        let dc_scale = pow2(delta_c.offset.exponent - next.exponent);
        state.derivative = operand.derivative * product_scale + get_offset_derivative(delta_c.size * dc_scale);
        let term_norm_sqr = max(norm_sqr(narrow(product.mantissa) * product_scale), norm_sqr(narrow(delta_c.offset.mantissa) * dc_scale));
        state.variance = state.variance * product_scale * product_scale * bound_derivative_norm_sqr(line_index, z_norm_sqr)
            + state.error_weight * get_error_variance(line_index) * term_norm_sqr;
        state.error_weight += STEP_CORRELATION;
    }
    state.dz = next;
    set_delta_z(normalize_floatexp(next));
    state.count++;
    step_count++;
}

// Whether `f32` rounding may have displaced a finished sample by more than MAX_DISPLACEMENT, and visibly so.
fn is_glitched(sample: Sample, is_escaped: bool) -> bool {
    // The offset is rounded once for all steps, which displaces the sample itself.
    @if(GENERAL) let derivative_norm = sqrt(get_derivative_norm_sqr(state.derivative));
    @else let derivative_norm = length(state.derivative);
    let offset_error = min(derivative_norm * sample.term_size, 1e18);
    let error = F32_EPSILON * sqrt(state.variance + offset_error * offset_error);
    let norm = length(narrow(state.dz.mantissa));
    let is_negligible = is_escaped && error < MAX_COUNT_ERROR * LN_2 * norm * log(norm * pow2(state.dz.exponent));
    return !(is_negligible || error <= MAX_DISPLACEMENT * derivative_norm);
}

// On escape, `dz` holds the whole iterate.
fn get_escape() -> Escape {
    @if(GENERAL) {
        let dz = normalize_floatexp(state.dz);
        return Escape(get_total_count(), narrow(dz.mantissa), state.derivative * pow2(state.dz.exponent - dz.exponent), dz.exponent);
    } @else {
        return Escape(get_total_count(), to_f32(state.dz), state.derivative * pow2(state.dz.exponent));
    }
}
