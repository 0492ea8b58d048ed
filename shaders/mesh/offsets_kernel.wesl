// From the visibility buffer to each sample's offset from the reference, for iterate/mapping.wesl.

import package::common::report::{count_dispatch, report};
import package::constants::{IMAGE_WORKGROUP_SIZE, TRIANGLE_NUMBER_BITS};
import package::mesh::triangle::{PackedTriangle, apply_homography};

struct SampleGridUniforms {
    jitter: vec2<f32>,
    // The size of the view, and the width of a sample, in pixels.
    view_size: vec2<f32>,
    sample_width: f32,
    visibility_tag: u32,
}

@if(STORAGE_UNIFORMS) @group(0) @binding(1) var<storage> uniforms: SampleGridUniforms;
@else @group(0) @binding(1) var<uniform> uniforms: SampleGridUniforms;
@group(0) @binding(2) var visibility: texture_2d<u32>;
@group(0) @binding(3) var offsets: texture_storage_2d<rgba32float, write>;
@group(0) @binding(4) var<storage> triangles: array<PackedTriangle>;

@compute @workgroup_size(IMAGE_WORKGROUP_SIZE, IMAGE_WORKGROUP_SIZE)
fn main(@builtin(global_invocation_id) invocation: vec3<u32>) {
    count_dispatch(invocation);
    if all(invocation == vec3(0u)) {
        // Zero, unless the driver dropped the visibility pass.
        atomicAdd(&report.checksum, (textureLoad(visibility, vec2(0), 0).x >> TRIANGLE_NUMBER_BITS) - uniforms.visibility_tag);
    }
    if any(vec2<f32>(invocation.xy) * uniforms.sample_width >= uniforms.view_size) {
        return;
    }
    let center = min((vec2<f32>(invocation.xy) + 0.5) * uniforms.sample_width, uniforms.view_size - 0.5);
    let number = textureLoad(visibility, vec2<u32>(center), 0).x % (1u << TRIANGLE_NUMBER_BITS);
    var texel = vec4(0.0);
    if number > 0u {
        let sample = apply_homography(triangles[number - 1u].to_offset, center - triangles[number - 1u].center + uniforms.jitter);
        // The sample's size is the product of the last two components, so the last can hold the triangle's number.
        texel = vec4(sample.xy, max(sample.z * uniforms.sample_width, 1e-3) / f32(number), f32(number));
    }
    textureStore(offsets, invocation.xy, texel);
}
