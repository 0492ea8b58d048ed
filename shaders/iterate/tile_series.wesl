// Series approximation for each small square tile of samples. Neighboring samples stay close for most of their
// orbits, so series_kernel.wesl iterates each tile as one polynomial for as long as that is accurate.

import package::constants::{INTERIOR, RASTERIZED_MAPPING, SERIES_TILE_SIZE, SUSPENDED};
import package::iterate::budget::add_skipped_count;
import package::iterate::mapping::{MIN_OFFSET, Sample};
import package::iterate::state::{advance_count, state};
import package::iterate::uniforms::uniforms;
import package::iterate::unscaled::finish_unscaled;
import package::number::complex::{complex_mul_add, max_norm, pow2};
import package::number::float_exp::FloatExp;
import package::number::generic::{narrow, widen};
import package::number::integer::U64;

struct TileSeries {
    // The delta, in units of 2^exponent, as a polynomial in a position within the unit disc.
    terms: mat4x2<f32>,
    value: vec2<f32>,
    // That position is the sample's offset from `center`, in units of 2^offset_exponent, times `inverse_radius`.
    center: vec2<f32>,
    inverse_radius: f32,
    offset_exponent: i32,
    exponent: i32,
    reference_index: u32,
    variance: f32,
    error_weight: f32,
    // Both words are PERIODIC_COUNT if the whole tile has converged to a cycle.
    count: U64,
}

const PERIODIC_COUNT = 0xffffffffu;

@group(0) @binding(6) var<storage, read_write> tile_series: array<TileSeries>;

// Tiles are aligned to the image, so no sample depends on how the image is split.
fn get_series_tile(position: vec2<u32>) -> vec2<u32> {
    return (position + uniforms.series_phase) / SERIES_TILE_SIZE;
}

fn get_series_index(tile: vec2<u32>) -> u32 {
    return tile.y * (get_series_tile(uniforms.buffer_size - 1u).x + 1u) + tile.x;
}

// `offset - center`, in units of 2^exponent.
fn subtract_center(offset: FloatExp, center: vec2<f32>, exponent: i32) -> vec2<f32> {
    return narrow(offset.mantissa) * pow2(offset.exponent - exponent) - center;
}

// Advances a new sample to the iteration where its tile's series stopped.
fn evaluate_tile_series(position: vec2<u32>, sample: Sample) -> u32 {
    if uniforms.mapping_kind == RASTERIZED_MAPPING {
        return SUSPENDED;
    }
    let series = tile_series[get_series_index(get_series_tile(position))];
    if series.count.y == PERIODIC_COUNT {
        return INTERIOR;
    }
    let u = subtract_center(sample.offset, series.center, series.offset_exponent) * series.inverse_radius;
    let cubic = complex_mul_add(series.terms[3], u, series.terms[2]);
    let quadratic = complex_mul_add(cubic, u, series.terms[1]);
    let linear = complex_mul_add(quadratic, u, series.terms[0]);
    let dz = complex_mul_add(linear, u, series.value);
    let derivative = complex_mul_add(complex_mul_add(complex_mul_add(series.terms[3], u, cubic), u, quadratic), u, linear);
    state.derivative = derivative * (sample.size * pow2(sample.offset.exponent - series.offset_exponent) * series.inverse_radius);
    state.variance = series.variance;
    state.error_weight = series.error_weight;
    state.dz = FloatExp(widen(select(dz, MIN_OFFSET * state.derivative, max_norm(dz) == 0.0)), series.exponent);
    state.reference_index = series.reference_index;
    advance_count(series.count);
    add_skipped_count(series.count);
    finish_unscaled(sample);
    return SUSPENDED;
}
