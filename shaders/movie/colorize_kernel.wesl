// Colors rows of the exponential map. movie/colors.rs documents the structs, and has the CPU's version.

import package::color::shade::{ColorUniforms, load_texel, shade, shade_uniforms};
import package::common::report::count_dispatch;
import package::common::texel::subtract_counts;
import package::constants::{IMAGE_WORKGROUP_SIZE, ROW_PHASE_COUNT};
import package::movie::texel::pack_color;
import package::number::complex::TAU;

struct StripUniforms {
    origin: vec2<u32>,
    size: vec2<u32>,
    ring_origin: vec2<u32>,
    ring_height: u32,
    ring_row: u32,
    page_shift: u32,
    page_column_count: u32,
    radians_per_column: f32,
    octaves_per_row: f32,
    spline_offset: f32,
    spline_scale: f32,
    phase_count: u32,
    phases: array<vec4<f32>, ROW_PHASE_COUNT>,
}

struct SplineKnot {
    texel: vec2<u32>,
    cycles: f32,
    inverse_interval: f32,
    terms: vec4<f32>,
}

@if(STORAGE_UNIFORMS) @group(0) @binding(4) var<storage> uniforms: StripUniforms;
@else @group(0) @binding(4) var<uniform> uniforms: StripUniforms;
@group(0) @binding(5) var<storage> knots: array<SplineKnot>;
@group(0) @binding(6) var atlas: texture_storage_2d_array<rgba16uint, write>;

// `params`, with the palette position fixed if the count lies below the last knot.
fn apply_palette_spline(params: ColorUniforms, texel: vec2<u32>) -> ColorUniforms {
    let knot_count = arrayLength(&knots);
    if knot_count < 2u || subtract_counts(texel, knots[knot_count - 1u].texel) >= 0.0 {
        return params;
    }
    var index = 0u;
    for (var stride = 1u << firstLeadingBit(knot_count); stride > 0u; stride /= 2u) {
        let next = min(index + stride, knot_count - 2u);
        index = select(index, next, subtract_counts(texel, knots[next].texel) >= 0.0);
    }
    let knot = knots[index];
    let t = subtract_counts(texel, knot.texel) * knot.inverse_interval;
    var result = params;
    let cycles = knot.cycles + t * (knot.terms.x + max(t, 0.0) * (knot.terms.y + t * knot.terms.z));
    result.offset = uniforms.spline_offset + uniforms.spline_scale * cycles;
    result.inverse_cycle = 0.0;
    return result;
}

@compute @workgroup_size(IMAGE_WORKGROUP_SIZE, IMAGE_WORKGROUP_SIZE)
fn main(@builtin(global_invocation_id) invocation: vec3<u32>) {
    count_dispatch(invocation);
    let phase = uniforms.phases[invocation.z];
    let offset = vec2(invocation.x, invocation.y * ROW_PHASE_COUNT + (u32(phase.x) - uniforms.origin.y) % ROW_PHASE_COUNT);
    if any(offset >= uniforms.size) {
        return;
    }
    let texel = uniforms.origin + offset;
    var params = shade_uniforms.color;
    let angle = (f32(texel.x) + 0.5) * uniforms.radians_per_column - phase.z;
    let wrapped_angle = angle - select(TAU, -TAU, angle < 0.0) / 2.0;
    let inward = vec2(cos(wrapped_angle), -sin(wrapped_angle));
    params.light_direction = vec2(dot(vec2(-inward.y, inward.x), params.light_direction), dot(inward, params.light_direction));
    let texels_per_pixel = exp2(phase.y + (f32(texel.y) + 0.5) * uniforms.octaves_per_row);
    params.gradient_scale *= texels_per_pixel;
    params.distance_threshold *= texels_per_pixel;

    let samples_per_axis = params.samples_per_axis;
    var sum = vec3(0.0);
    for (var y = 1u; y <= samples_per_axis; y++) {
        for (var x = 1u; x <= samples_per_axis; x++) {
            let position = vec2<i32>(texel * samples_per_axis + vec2(x, y));
            sum += shade(apply_palette_spline(params, load_texel(position)), position);
        }
    }
    let atlas_position = uniforms.ring_origin + vec2(texel.x, (uniforms.ring_row + texel.y) % uniforms.ring_height);
    let page = dot(atlas_position >> vec2(uniforms.page_shift), vec2(1u, uniforms.page_column_count));
    let local = atlas_position & vec2((1u << uniforms.page_shift) - 1u);
    textureStore(atlas, local, page, pack_color(sum / f32(samples_per_axis * samples_per_axis)));
}
