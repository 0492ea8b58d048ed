// Resets an iteration buffer for the second pass of adaptive antialiasing. The samples that selected pixels read become
// pending, and all others masked. color/antialias.rs selects the same pixels.

import package::common::report::{count_dispatch, report};
import package::common::texel::MASKED_TEXEL;
import package::constants::{IMAGE_WORKGROUP_SIZE, MIN_CONTRAST, PENDING, REFINED_SAMPLES};

// Each rectangle is an origin and a size.
struct MaskUniforms {
    // The pixels that may be selected, those of the guide image, and the samples of the buffer.
    pixels: vec4<i32>,
    guide_area: vec4<i32>,
    buffer_area: vec4<i32>,
    margin: u32,
    texels_per_sample: i32,
}

@if(STORAGE_UNIFORMS) @group(0) @binding(1) var<storage> uniforms: MaskUniforms;
@else @group(0) @binding(1) var<uniform> uniforms: MaskUniforms;
// RGBA with 16 bits a channel.
@group(0) @binding(2) var<storage> guide: array<vec2<u32>>;
@group(0) @binding(3) var<storage, read_write> texels: array<vec2<u32>>;

var<workgroup> selected_count: atomic<u32>;

fn contains(area: vec4<i32>, position: vec2<i32>) -> bool {
    return all(position >= area.xy) && all(position < area.xy + area.zw);
}

fn load_guide(pixel: vec2<i32>) -> vec3<i32> {
    let local = clamp(pixel - uniforms.guide_area.xy, vec2(0), uniforms.guide_area.zw - 1);
    let words = guide[local.y * uniforms.guide_area.z + local.x];
    return vec3<i32>(vec3(words.x & 0xffffu, words.x >> 16u, words.y & 0xffffu));
}

fn get_second_difference(pixel: vec2<i32>, step: vec2<i32>) -> vec3<i32> {
    return abs(load_guide(pixel + step) + load_guide(pixel - step) - 2 * load_guide(pixel));
}

fn is_selected(pixel: vec2<i32>) -> bool {
    let axial = max(get_second_difference(pixel, vec2(1, 0)), get_second_difference(pixel, vec2(0, 1)));
    let diagonal = max(get_second_difference(pixel, vec2(1, 1)), get_second_difference(pixel, vec2(1, -1)));
    return contains(uniforms.pixels, pixel) && any(max(axial, diagonal) >= vec3(i32(MIN_CONTRAST)));
}

fn mask_pixel(pixel: vec2<i32>) {
    const SIDE = i32(REFINED_SAMPLES);
    let is_whole = is_selected(pixel);
    // The left, top, right and bottom neighbors.
    var has_reader = vec4(false);
    if !is_whole && uniforms.margin != 0u {
        has_reader = vec4(
            is_selected(pixel - vec2(1, 0)), is_selected(pixel - vec2(0, 1)),
            is_selected(pixel + vec2(1, 0)), is_selected(pixel + vec2(0, 1)),
        );
    }
    var count = 0u;
    for (var index = 0; index < SIDE * SIDE; index++) {
        let offset = vec2(index % SIDE, index / SIDE);
        let sample = pixel * SIDE + offset;
        if contains(uniforms.buffer_area, sample) {
            let is_needed = is_whole || any(has_reader & (offset.xyxy == vec4(0, 0, SIDE - 1, SIDE - 1)));
            let local = sample - uniforms.buffer_area.xy;
            let texel = select(MASKED_TEXEL, vec2(0u, PENDING), is_needed);
            texels[(local.y * uniforms.buffer_area.z + local.x) * uniforms.texels_per_sample] = texel;
            count += u32(is_needed);
        }
    }
    atomicAdd(&selected_count, count);
}

// One invocation for each pixel of the guide image.
@compute @workgroup_size(IMAGE_WORKGROUP_SIZE, IMAGE_WORKGROUP_SIZE)
fn main(@builtin(global_invocation_id) invocation: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    count_dispatch(invocation);
    mask_pixel(uniforms.guide_area.xy + vec2<i32>(invocation.xy));
    workgroupBarrier();
    if lane == 0u {
        atomicAdd(&report.selected_count, atomicLoad(&selected_count));
    }
}
