// Direct `f32` iteration of a perturbed sample whose derivative is so large that rounding no longer displaces it.
//
// An error e in an iterate displaces the sample by e / |derivative|. The worst cases are summed, and kept within the
// sample's `direct_error_budget`.

import package::formula::direct::step_with_derivative_norm as step;
@if(GENERAL) import package::formula::direct_operations::{Dual, value};
@if(GENERAL) import package::formula::line::{bound_derivative_norm_sqr, get_line_index, get_next_line_index};
@if(GENERAL) import package::generated::direct_lines::apply_line;
@if(GENERAL) import package::generated::properties::{DEGREES, IS_CONFORMAL};
import package::iterate::budget::{budget, step_count};
import package::iterate::derivative::get_derivative_norm_sqr;
import package::iterate::mapping::{Sample, get_sample_c};
import package::iterate::reference::load_unscaled_point;
import package::iterate::state::{get_count_limit, get_total_count, move_to_critical_orbit, state};
import package::iterate::uniforms::uniforms;
import package::number::complex::{norm_sqr, pow2};
import package::number::float_exp::{FloatExp, normalize_floatexp, to_f32};
import package::number::generic::{narrow, widen};

const MAX_DIRECT_RUN = 256u;
// Steps between tests.
const DIRECT_STRIDE = 4u;
// One stride from this squared derivative cannot overflow.
const MAX_DERIVATIVE_NORM_SQR = 1e12;
// The phase starts once a stride would cost 1/90 of the error budget.
const ENTRY_FACTOR = 131072.0;
// The exponent of the only escape radius that a stride has room for.
const ESCAPE_EXPONENT = 2;

// Only the errors of a conformal formula grow as the norm of its derivative does.
fn has_direct_phase() -> bool {
    @if(GENERAL) return IS_CONFORMAL && uniforms.escape_exponent == ESCAPE_EXPONENT;
    @else return uniforms.escape_exponent == ESCAPE_EXPONENT;
}

fn get_entry_norm_sqr() -> f32 {
    return ENTRY_FACTOR / (state.direct_error_budget * state.direct_error_budget);
}

// The squared derivative at which a run of unscaled steps should end.
fn get_run_exit_norm_sqr() -> f32 {
    let entry = min(get_entry_norm_sqr(), MAX_DERIVATIVE_NORM_SQR);
    return select(MAX_DERIVATIVE_NORM_SQR, entry, has_direct_phase());
}

// If the derivative is large enough, iterates directly and leaves the sample rebased.
fn try_direct_phase(sample: Sample) {
    let first_norm_sqr = get_derivative_norm_sqr(state.derivative * pow2(state.dz.exponent));
    if has_direct_phase() && first_norm_sqr > get_entry_norm_sqr() {
        let z = narrow(load_unscaled_point(state.reference_index)) + to_f32(state.dz);
        // The end of an orbit of z^2 + c is marked by a huge point.
        if norm_sqr(z) <= 16.0 {
            let end = iterate_directly(z, first_norm_sqr, get_sample_c(sample));
            let dz = normalize_floatexp(FloatExp(widen(end.xy), 0));
            // The ratio of the error to the derivative carries over.
            let factor = sqrt(end.z) * inverseSqrt(first_norm_sqr) * pow2(state.dz.exponent - max(dz.exponent, -20));
            state.derivative *= factor;
            state.variance = state.variance * factor * factor;
            state.dz = dz;
            move_to_critical_orbit();
        }
    }
}

// Iterates until `z` escapes or the derivative is too small. Returns `z` and the squared norm of the derivative.
@if(!GENERAL)
fn iterate_directly(z: vec2<f32>, first_norm_sqr: f32, c: vec2<f32>) -> vec3<f32> {
    let first_count = state.count;
    let last_count = first_count + min(get_count_limit() - first_count, MAX_DIRECT_RUN) / DIRECT_STRIDE * DIRECT_STRIDE;
    let twice_c = c + c;
    var twice_z = z + z;
    var derivative_norm_sqr = first_norm_sqr;
    while (state.count != last_count) & (norm_sqr(twice_z) <= 64.0) {
        let start = vec4(twice_z, vec2(min(derivative_norm_sqr, MAX_DERIVATIVE_NORM_SQR)));
        let next = step(step(step(step(start, twice_c), twice_c), twice_c), twice_c);
        let error = f32(DIRECT_STRIDE) * inverseSqrt(max(next.w, 1e-30));
        if 4.0 * error > state.direct_error_budget {
            break;
        }
        twice_z = next.xy;
        derivative_norm_sqr = next.z;
        state.direct_error_budget -= error;
        state.count += DIRECT_STRIDE;
    }
    step_count += state.count - first_count;
    budget -= i32((state.count - first_count) / 2u);
    return vec3(0.5 * twice_z, derivative_norm_sqr);
}

@if(GENERAL)
fn iterate_directly(first_z: vec2<f32>, first_norm_sqr: f32, c: vec2<f32>) -> vec3<f32> {
    let first_count = state.count;
    let last_count = first_count + min(get_count_limit() - first_count, MAX_DIRECT_RUN);
    var line_index = get_line_index(get_total_count());
    var z = first_z;
    var derivative_norm_sqr = first_norm_sqr;
    while (state.count != last_count) & (norm_sqr(z) <= 16.0) {
        value = Dual(z, vec4(0.0));
        apply_line(line_index);
        let next_norm_sqr = min(derivative_norm_sqr, MAX_DERIVATIVE_NORM_SQR) * bound_derivative_norm_sqr(line_index, norm_sqr(z));
        // The relative error of a power grows with its degree.
        let error = max(1.0, 0.25 * DEGREES[line_index] * (abs(value.z.x) + abs(value.z.y))) * inverseSqrt(max(next_norm_sqr, 1e-30));
        if f32(4u * DIRECT_STRIDE) * error > state.direct_error_budget {
            break;
        }
        z = value.z + c;
        derivative_norm_sqr = next_norm_sqr;
        state.direct_error_budget -= error;
        state.count++;
        line_index = get_next_line_index(line_index);
    }
    step_count += state.count - first_count;
    budget -= i32(state.count - first_count);
    return vec3(z, derivative_norm_sqr);
}
