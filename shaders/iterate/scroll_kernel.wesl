// Fills an iteration buffer from another one, shifted. Samples with no source become pending, so a large enough
// offset resets the buffer.

import package::common::report::count_dispatch;
import package::constants::{IMAGE_WORKGROUP_SIZE, INTERIOR, PENDING, SUSPENDED};

struct ScrollUniforms {
    // From a sample's position to its source's.
    offset: vec2<i32>,
    size: vec2<i32>,
    texels_per_sample: i32,
    // Nonzero after the iteration limit was raised.
    should_reset_interior: u32,
}

@if(STORAGE_UNIFORMS) @group(0) @binding(1) var<storage> uniforms: ScrollUniforms;
@else @group(0) @binding(1) var<uniform> uniforms: ScrollUniforms;
@group(0) @binding(2) var<storage> source: array<vec2<u32>>;
@group(0) @binding(3) var<storage, read_write> texels: array<vec2<u32>>;

@compute @workgroup_size(IMAGE_WORKGROUP_SIZE, IMAGE_WORKGROUP_SIZE)
fn main(@builtin(global_invocation_id) invocation: vec3<u32>) {
    count_dispatch(invocation);
    let position = vec2<i32>(invocation.xy);
    if any(position >= uniforms.size) {
        return;
    }
    let source_position = position + uniforms.offset;
    let index = (position.y * uniforms.size.x + position.x) * uniforms.texels_per_sample;
    var texel = vec2(0u, PENDING);
    if all(source_position >= vec2(0)) && all(source_position < uniforms.size) {
        let source_index = (source_position.y * uniforms.size.x + source_position.x) * uniforms.texels_per_sample;
        texel = source[source_index];
        if uniforms.texels_per_sample == 2 {
            texels[index + 1] = source[source_index + 1];
        }
    }
    if texel.y == SUSPENDED {
        texel = vec2(0u, texel.x);
    } else if texel.y == INTERIOR && uniforms.should_reset_interior != 0u {
        texel = vec2(0u, PENDING);
    }
    texels[index] = texel;
}
