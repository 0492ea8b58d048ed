// Resamples a frame from the map's colors. movie/layout.rs documents the filter, and movie/cpu_backend.rs computes the same.

import package::color::srgb::{encode_srgb, pack_dithered_rgba8};
import package::common::report::count_dispatch;
import package::constants::{
    FILTER_FOOTPRINT, FIRST_BLEND_OCTAVES, IMAGE_WORKGROUP_SIZE, MAX_MAP_LEVEL_COUNT, MAX_SUBFRAME_COUNT, MIN_FILTER_RADIUS,
};
import package::movie::texel::{COLOR_SCALE, unpack_unscaled};
import package::number::complex::{TAU, get_turns};

struct ResampleUniforms {
    frame_size: vec2<u32>,
    page_shift: u32,
    page_column_count: u32,
    max_level: u32,
    subframe_count: u32,
    log2_corner_radius: f32,
    // A depth is in octaves inside the corner.
    min_depth: f32,
    // The frame's start in `pixels`.
    first_word: u32,
    // One for 8 bits a channel, two for 16.
    words_per_pixel: u32,
    // Each level's origin and size in the atlas.
    rings: array<vec4<u32>, MAX_MAP_LEVEL_COUNT>,
    // Each level's row at the corner, and its rows per octave.
    rows: array<vec4<f32>, MAX_MAP_LEVEL_COUNT>,
    // Each subframe's affine map from the frame to the map.
    matrices: array<vec4<f32>, MAX_SUBFRAME_COUNT>,
    translations: array<vec4<f32>, MAX_SUBFRAME_COUNT>,
}

@if(STORAGE_UNIFORMS) @group(0) @binding(1) var<storage> uniforms: ResampleUniforms;
@else @group(0) @binding(1) var<uniform> uniforms: ResampleUniforms;
@group(0) @binding(2) var atlas: texture_2d_array<u32>;
@group(0) @binding(3) var<storage, read_write> pixels: array<u32>;

// The texels and weights of two linear taps along one axis.
struct Taps {
    texels: vec4<u32>,
    weights: vec4<f32>,
}

fn get_taps(center: f32, tap_offset: f32, period: u32) -> Taps {
    let positions = center - 0.5 + vec2(-tap_offset, tap_offset);
    let integers = floor(positions);
    let fractions = positions - integers;
    let texels = vec4<u32>(integers.xxyy + vec4(0.0, 1.0, 0.0, 1.0) + f32(period));
    // A subtraction that wraps is larger, so each `min` takes off one period where it can.
    let wrapped = min(texels, texels - period);
    return Taps(min(wrapped, wrapped - period), vec4(1.0 - fractions.x, fractions.x, 1.0 - fractions.y, fractions.y));
}

fn load_row(x: vec4<u32>, y: u32, pages: vec4<u32>) -> mat4x3<f32> {
    return mat4x3(
        unpack_unscaled(textureLoad(atlas, vec2(x.x, y), pages.x, 0)),
        unpack_unscaled(textureLoad(atlas, vec2(x.y, y), pages.y, 0)),
        unpack_unscaled(textureLoad(atlas, vec2(x.z, y), pages.z, 0)),
        unpack_unscaled(textureLoad(atlas, vec2(x.w, y), pages.w, 0)),
    );
}

fn filter_level(level: u32, turns: f32, radius: f32, depth: f32) -> vec3<f32> {
    let ring = uniforms.rings[level];
    let texel_width = radius * TAU / f32(ring.z);
    let blur_variance = max(texel_width * texel_width - FILTER_FOOTPRINT * FILTER_FOOTPRINT, 0.0) / 5.0;
    let tap_offset = sqrt(max(1.0 / 16.0 - blur_variance, 0.0)) / texel_width;
    let columns = get_taps(turns * f32(ring.z), tap_offset, ring.z);
    let rows = get_taps(uniforms.rows[level].x + depth * uniforms.rows[level].y, tap_offset, ring.w);
    let shift = vec4(uniforms.page_shift);
    let mask = (vec4(1u) << shift) - 1u;
    let x = (ring.x + columns.texels) & mask;
    let y = (ring.y + rows.texels) & mask;
    let pages = (ring.x + columns.texels) >> shift;
    let first_pages = ((ring.y + rows.texels) >> shift) * uniforms.page_column_count;
    let row_sums = mat4x3(
        load_row(x, y.x, pages + first_pages.x) * columns.weights,
        load_row(x, y.y, pages + first_pages.y) * columns.weights,
        load_row(x, y.z, pages + first_pages.z) * columns.weights,
        load_row(x, y.w, pages + first_pages.w) * columns.weights,
    );
    return row_sums * rows.weights * (COLOR_SCALE / 4.0);
}

// The color at `offset` pixels from the map's center.
fn sample_map(offset: vec2<f32>) -> vec3<f32> {
    let radius = max(length(offset), MIN_FILTER_RADIUS);
    let depth = max(uniforms.log2_corner_radius - log2(radius), uniforms.min_depth);
    let turns = fract(get_turns(offset));
    let position = clamp(depth - FIRST_BLEND_OCTAVES, 0.0, f32(uniforms.max_level));
    let level = floor(position) + min(2.0 * fract(position), 1.0);
    var color = filter_level(u32(level), turns, radius, depth);
    if fract(level) > 0.0 {
        color = mix(color, filter_level(u32(level) + 1u, turns, radius, depth), fract(level));
    }
    return color;
}

@compute @workgroup_size(IMAGE_WORKGROUP_SIZE, IMAGE_WORKGROUP_SIZE)
fn main(@builtin(global_invocation_id) invocation: vec3<u32>) {
    count_dispatch(invocation);
    if any(invocation.xy >= uniforms.frame_size) {
        return;
    }
    let offset = (vec2<f32>(invocation.xy) + 0.5 - vec2<f32>(uniforms.frame_size) / 2.0) * vec2(1.0, -1.0);
    var sum = vec3(0.0);
    for (var subframe = 0u; subframe < uniforms.subframe_count; subframe++) {
        let matrix = uniforms.matrices[subframe];
        sum += sample_map(matrix.xy * offset.x + matrix.zw * offset.y + uniforms.translations[subframe].xy);
    }
    let encoded = encode_srgb(min(sum / f32(uniforms.subframe_count), vec3(1.0)));
    let index = uniforms.first_word + (invocation.y * uniforms.frame_size.x + invocation.x) * uniforms.words_per_pixel;
    if uniforms.words_per_pixel == 1u {
        pixels[index] = pack_dithered_rgba8(encoded, invocation.xy);
    } else {
        pixels[index] = pack2x16unorm(encoded.rg);
        pixels[index + 1u] = pack2x16unorm(vec2(encoded.b, 1.0));
    }
}
