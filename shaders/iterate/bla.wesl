// Applies a step of the higher-order bilinear approximation (BLA) that orbit/bla builds:
//
//   dz <- A w (1 + k1 u + k2 u^2 + ...),   w = dz + (B / A) dc,   u = w / 2^scale

import package::constants::BLA_TERM_COUNT;
@if(GENERAL) import package::generated::properties::IS_CONFORMAL;
import package::iterate::budget::add_skipped_count;
import package::iterate::derivative::get_offset_derivative;
import package::iterate::reference::{
    ANTILINEAR_OFFSET, EXPONENTS_OFFSET, LINEAR_OFFSET, NO_BLA_STEP, TERMS_OFFSET, find_bla_step, load_bla_length, load_coefficient, load_node,
    load_table,
};
import package::iterate::state::{advance_count, delta_c, get_remaining_count, set_delta_z, state};
import package::number::complex::{complex_mul, complex_mul_add, complex_mul_pair, norm_sqr, pow2, pow2_nonpositive};
import package::number::float_exp::{FloatExp, get_log2_fixed, normalize_floatexp};
import package::number::generic::{Number, add, get_envelope, mul, mul_add, mul_pow2, narrow, widen};
@if(GENERAL) import package::number::generic::scale_parts;

// The variance of a step's truncation error, in roundings, and what the step adds to `error_weight`.
const BLA_ERROR_VARIANCE = 4.0;
const BLA_CORRELATION = 1.0 / 8.0;

// Applies the longest valid step from a node. Returns the node where it ends, or NO_BLA_STEP.
fn try_apply_bla(node_index: u32) -> u32 {
    let max_length = get_remaining_count();
    let offset = find_bla_step(node_index, get_log2_fixed(state.dz), get_log2_fixed(delta_c.offset), max_length);
    if offset == NO_BLA_STEP {
        return NO_BLA_STEP;
    }
    evaluate_bla(offset);
    let header = load_table(offset);
    let length = load_bla_length(offset, header);
    @if(WIDE_COUNT) state.reference_index = load_node(header.w).index;
    @else state.reference_index += length.x;
    advance_count(length);
    add_skipped_count(length);
    return header.w;
}

// The series at `u`, and the derivative of `u` times it.
struct SeriesValue {
    value: Number,
    derivative: vec2<f32>,
}

fn evaluate_series(offset: u32, u: Number) -> SeriesValue {
    var series = load_coefficient(offset + TERMS_OFFSET, BLA_TERM_COUNT - 1u);
    var derivative = vec2(0.0);
    for (var power = BLA_TERM_COUNT; power > 0u; power--) {
        derivative = complex_mul_add(derivative, narrow(u), narrow(series));
        var term = widen(vec2(1.0, 0.0));
        if power > 1u {
            term = load_coefficient(offset + TERMS_OFFSET, power - 2u);
        }
        series = mul_add(series, u, term);
    }
    return SeriesValue(series, complex_mul_add(derivative, narrow(u), narrow(series)));
}

@if(!GENERAL)
fn evaluate_bla(offset: u32) {
    let a = load_coefficient(offset + LINEAR_OFFSET, 0u);
    // Those of A and B / A, and the scale.
    let exponents = bitcast<vec4<i32>>(load_table(offset + EXPONENTS_OFFSET));
    let dc_exponent = exponents.y + delta_c.offset.exponent;
    let exponent = max(state.dz.exponent, dc_exponent);
    let b_over_a = mul_pow2(load_coefficient(offset + LINEAR_OFFSET, 1u), pow2_nonpositive(dc_exponent - exponent));
    let dz_scale = pow2_nonpositive(state.dz.exponent - exponent);
    let w = mul_add(b_over_a, delta_c.offset.mantissa, mul_pow2(state.dz.mantissa, dz_scale));
    let series = evaluate_series(offset, mul_pow2(w, pow2(exponent - exponents.z)));
    let dz = mul(mul(a, w), series.value);
    let factor = complex_mul(narrow(a), series.derivative);
    state.derivative = complex_mul(factor, state.derivative * dz_scale + narrow(b_over_a) * delta_c.size);
    state.variance = state.variance * dz_scale * dz_scale * norm_sqr(factor)
        + BLA_ERROR_VARIANCE * state.error_weight * norm_sqr(get_envelope(dz));
    state.error_weight += BLA_CORRELATION;
    state.dz = FloatExp(dz, exponent + exponents.x);
}

// The real 2x2 matrix z -> linear z + antilinear conj(z).
struct Matrix {
    linear: Number,
    antilinear: Number,
}

// A at `index` 0, or B / A at 1, times a power of two.
fn load_matrix(offset: u32, index: u32, factor: f32) -> Matrix {
    return Matrix(mul_pow2(load_coefficient(offset + LINEAR_OFFSET, index), factor), mul_pow2(load_coefficient(offset + ANTILINEAR_OFFSET, index), factor));
}

@if(GENERAL)
fn apply_matrix(matrix: Matrix, z: Number) -> Number {
    return mul_add(matrix.linear, z, mul(matrix.antilinear, scale_parts(z, vec2(1.0, -1.0))));
}

fn apply_to_pair(matrix: Matrix, pair: vec4<f32>) -> vec4<f32> {
    return complex_mul_pair(pair, narrow(matrix.linear)) + complex_mul_pair(pair * vec4(1.0, -1.0, 1.0, -1.0), narrow(matrix.antilinear));
}

// A bound on the squared norm, which is exact if a part is zero.
fn get_matrix_norm_sqr(matrix: Matrix) -> f32 {
    let parts = vec2(norm_sqr(narrow(matrix.linear)), norm_sqr(narrow(matrix.antilinear)));
    return parts.x + parts.y + 2.0 * sqrt(parts.x * parts.y);
}

// Here A and B are matrices. Unless the formula is conformal, the step is A dz + B dc, and B is stored for B / A.
@if(GENERAL)
fn evaluate_bla(offset: u32) {
    let a = load_matrix(offset, 0u, 1.0);
    let exponents = bitcast<vec4<i32>>(load_table(offset + EXPONENTS_OFFSET));
    let dc_exponent = exponents.y + delta_c.offset.exponent - select(exponents.x, 0, IS_CONFORMAL);
    let exponent = max(state.dz.exponent, dc_exponent);
    let b_over_a = load_matrix(offset, 1u, pow2_nonpositive(dc_exponent - exponent));
    let dz_scale = pow2_nonpositive(state.dz.exponent - exponent);
    let dz_term = mul_pow2(state.dz.mantissa, dz_scale);
    let dc_term = apply_matrix(b_over_a, delta_c.offset.mantissa);
    let dc_derivative = apply_to_pair(b_over_a, get_offset_derivative(delta_c.size));
    var factor_norm_sqr = get_matrix_norm_sqr(a);
    var dz: Number;
    if IS_CONFORMAL {
        let w = add(dz_term, dc_term);
        let series = evaluate_series(offset, mul_pow2(w, pow2(exponent - exponents.z)));
        dz = apply_matrix(a, mul(w, series.value));
        state.derivative = apply_to_pair(a, complex_mul_pair(state.derivative * dz_scale + dc_derivative, series.derivative));
        factor_norm_sqr *= norm_sqr(series.derivative);
    } else {
        dz = add(apply_matrix(a, dz_term), dc_term);
        state.derivative = apply_to_pair(a, state.derivative * dz_scale) + dc_derivative;
    }
    // In a stretched view the terms cancel, but their rounding errors do not.
    let term_norm_sqr = max(norm_sqr(narrow(dz_term)), get_matrix_norm_sqr(b_over_a) * norm_sqr(narrow(delta_c.offset.mantissa)));
    state.variance = factor_norm_sqr * (state.variance * dz_scale * dz_scale + BLA_ERROR_VARIANCE * state.error_weight * term_norm_sqr);
    state.error_weight += BLA_CORRELATION;
    state.dz = FloatExp(dz, exponent + exponents.x);
    set_delta_z(normalize_floatexp(state.dz));
}
