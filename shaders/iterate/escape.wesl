// From an escaping iterate to its texels, for every kernel.

import package::common::texel::encode_smooth_count;
@if(GENERAL) import package::formula::direct_operations::{Dual, value};
@if(GENERAL) import package::formula::line::{get_line_index, get_next_line_index};
@if(GENERAL) import package::generated::direct_lines::apply_line;
@if(GENERAL) import package::generated::properties::{COUNT_OFFSETS, DEGREES, LOG2_MEAN_DEGREE, LOG2_SHIFTS};
import package::iterate::derivative::{Derivative, get_derivative_max_norm, get_offset_derivative};
import package::iterate::mapping::{Sample, get_sample_c};
import package::iterate::uniforms::uniforms;
import package::number::complex::{LN_2, complex_mul, complex_mul_add, get_turns, max_norm, norm_sqr, pow2};
import package::number::integer::{U64, u64_add};

// A state that kernels return, beside those that a texel stores.
const ESCAPED = 4u;
const MAX_EXTRA_COUNT = 64;

struct Escape {
    count: U64,
    z: vec2<f32>,
    // The change of `z` over one sample.
    derivative: Derivative,
    // The units of both, since a power of high degree can exceed an `f32`.
    @if(GENERAL) exponent: i32,
}

// In 65536ths of a turn.
fn encode_angle(direction: vec2<f32>) -> u32 {
    return bitcast<u32>(i32(round(get_turns(direction) * 65536.0))) & 0xffffu;
}

fn get_c_derivative(sample: Sample) -> Derivative {
    return get_offset_derivative(select(sample.size * pow2(sample.offset.exponent), 0.0, uniforms.is_julia != 0u));
}

// Iterates on to the bailout radius, and returns the count texel and the distance texel.
@if(!GENERAL)
fn encode_escape(sample: Sample, escape: Escape) -> vec4<u32> {
    let c = get_sample_c(sample);
    let c_derivative = get_c_derivative(sample);
    var z = escape.z;
    var derivative = escape.derivative;
    var extra_count = 0;
    for (; norm_sqr(z) < uniforms.bailout && extra_count < MAX_EXTRA_COUNT; extra_count++) {
        @if(DISTANCE) derivative = complex_mul_add(z + z, derivative, c_derivative);
        z = complex_mul_add(z, z, c);
    }
    let log2_norm = 0.5 * log2(max(norm_sqr(z), 4.0));
    let texel = encode_smooth_count(escape.count, f32(extra_count + 1) - log2(log2_norm));
    @if(DISTANCE) {
        // The derivative's own square could overflow.
        let scale = 1.0 / max(max_norm(derivative), 1e-30);
        let direction = complex_mul(z, vec2(derivative.x, -derivative.y) * scale) / max(norm_sqr(derivative * scale), 1.0);
        let vector = mat2x2(uniforms.to_samples.xy, uniforms.to_samples.zw) * direction;
        let estimate = min(length(vector) * log2_norm * LN_2 * min(scale, 1e20), 1e30);
        return vec4(texel, bitcast<u32>(estimate), encode_angle(vector) | (encode_angle(z) << 16u));
    } @else {
        return vec4(texel, 0u, 0u);
    }
}

@if(GENERAL)
fn encode_escape(sample: Sample, escape: Escape) -> vec4<u32> {
    let c = get_sample_c(sample);
    var line_index = get_line_index(escape.count);
    var exponent = escape.exponent;
    var extra_count = 0;
    value = Dual(escape.z, escape.derivative);
    for (; norm_sqr(value.z) < uniforms.bailout * pow2(min(-2 * exponent, 16)) && extra_count < MAX_EXTRA_COUNT; extra_count++) {
        apply_line(line_index);
        exponent *= i32(DEGREES[line_index]);
        let z = value.z + c * pow2(min(-exponent, 64));
        let derivative = value.derivative + get_c_derivative(sample) * pow2(min(-exponent, 64));
        let shift = frexp(max_norm(z)).exp - 1;
        value = Dual(z * pow2(-shift), derivative * min(pow2(-shift), 1e18 / max(get_derivative_max_norm(derivative), 1e-18)));
        exponent += shift;
        line_index = get_next_line_index(line_index);
    }
    let log2_norm = max(f32(exponent) + 0.5 * log2(max(norm_sqr(value.z), 1.0)) + LOG2_SHIFTS[line_index], 1.0);
    let offset = COUNT_OFFSETS[line_index];
    let integer_offset = extra_count + i32(floor(offset));
    let count = u64_add(escape.count, bitcast<U64>(vec2(integer_offset, integer_offset >> 31u)));
    let texel = encode_smooth_count(count, 1.0 + fract(offset) - log2(log2_norm) / LOG2_MEAN_DEGREE);
    @if(DISTANCE) {
        // The gradient of ln |z| in the image. Its own square could overflow.
        let gradient = vec2(dot(value.z, value.derivative.xy), dot(value.z, value.derivative.zw)) / max(norm_sqr(value.z), 1.0);
        let scale = 1.0 / max(max_norm(gradient), 1e-30);
        let estimate = min(log2_norm * LN_2 * min(scale, 1e20) * inverseSqrt(max(norm_sqr(gradient * scale), 1.0)), 1e30);
        return vec4(texel, bitcast<u32>(estimate), encode_angle(gradient * scale) | (encode_angle(value.z) << 16u));
    } @else {
        return vec4(texel, 0u, 0u);
    }
}
