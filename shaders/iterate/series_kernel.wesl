// Iterates the series of each tile that a submission is about to start.

import package::common::report::count_dispatch;
import package::constants::{INTERIOR, ITERATION_WORKGROUP_SIZE, POLAR_MAPPING, SERIES_TILE_SIZE, SUSPENDED};
import package::iterate::budget::{budget, record_statistics};
import package::iterate::mapping::{Sample, get_sample};
import package::iterate::perturbation::iterate;
import package::iterate::state::{F32_EPSILON, MAX_DISPLACEMENT, get_count_limit, get_total_count, last_valid_state, max_term_ratio, start_sample, state};
import package::iterate::tile_series::{PERIODIC_COUNT, TileSeries, get_series_index, get_series_tile, subtract_center, tile_series};
import package::iterate::uniforms::{get_tile, uniforms};
import package::number::complex::pow2;
import package::number::float_exp::{FloatExp, normalize_floatexp};
import package::number::generic::Number;

// The budget is fixed, since no result may depend on a host's time budget.
const SERIES_BUDGET = 4096;
// The most that the omitted terms may displace a sample.
const MAX_TRUNCATION_DISPLACEMENT = 0.005;
const MAX_TERM_RATIO = 0.2;

fn get_corner_sample(tile: vec2<u32>, corner: vec2<u32>) -> Sample {
    let position = vec2<i32>(tile * SERIES_TILE_SIZE + corner * (SERIES_TILE_SIZE - 1u)) - vec2<i32>(uniforms.series_phase);
    // Only an affine mapping has samples outside the buffer.
    let clamped = clamp(position, vec2(0), vec2<i32>(uniforms.buffer_size) - 1);
    return get_sample(vec2<u32>(select(position, clamped, uniforms.mapping_kind == POLAR_MAPPING)));
}

@compute @workgroup_size(ITERATION_WORKGROUP_SIZE, ITERATION_WORKGROUP_SIZE)
fn main(@builtin(global_invocation_id) invocation: vec3<u32>) {
    count_dispatch(invocation);
    let area = get_tile(invocation.z);
    let tile = get_series_tile(area.xy) + invocation.xy;
    if any(tile > get_series_tile(area.xy + area.zw - 1u)) {
        return;
    }
    let first = get_corner_sample(tile, vec2(0u, 0u));
    let last = get_corner_sample(tile, vec2(1u, 1u));
    let right = get_corner_sample(tile, vec2(1u, 0u));
    let bottom = get_corner_sample(tile, vec2(0u, 1u));
    let exponent = max(max(first.offset.exponent, last.offset.exponent), max(right.offset.exponent, bottom.offset.exponent));
    let origin = subtract_center(first.offset, vec2(0.0), exponent);
    let diagonal = subtract_center(last.offset, origin, exponent);
    let center = origin + 0.5 * diagonal;
    let other_radius = max(length(subtract_center(right.offset, center, exponent)), length(subtract_center(bottom.offset, center, exponent)));
    let size = max(first.size * pow2(first.offset.exponent - exponent), last.size * pow2(last.offset.exponent - exponent));
    let jitter_factor = 1.0 + uniforms.jitter / f32(SERIES_TILE_SIZE - 1u);
    let radius = max(max(0.5 * length(diagonal), other_radius) * jitter_factor, size);
    max_term_ratio = min(sqrt(sqrt(MAX_TRUNCATION_DISPLACEMENT * size / radius)), MAX_TERM_RATIO);

    let offset = Number(center, mat4x2(vec2(radius, 0.0), vec2(0.0), vec2(0.0), vec2(0.0)));
    let sample = Sample(normalize_floatexp(FloatExp(offset, exponent)), 0.0, 0.0);
    budget = SERIES_BUDGET;
    let start_state = start_sample(sample);
    last_valid_state = state;
    var is_periodic = false;
    if start_state == SUSPENDED && iterate(sample) == INTERIOR && state.count != get_count_limit() {
        let derivative_norm = length(state.dz.mantissa.terms[0]) * size / radius;
        is_periodic = F32_EPSILON * sqrt(state.variance) <= MAX_DISPLACEMENT * derivative_norm;
    }
    record_statistics(tile, SERIES_BUDGET - budget);
    state = last_valid_state;
    tile_series[get_series_index(tile)] = TileSeries(
        state.dz.mantissa.terms, state.dz.mantissa.value, center, 1.0 / radius, exponent, state.dz.exponent,
        state.reference_index, state.variance, state.error_weight,
        select(get_total_count(), vec2(PERIODIC_COUNT), is_periodic),
    );
}
