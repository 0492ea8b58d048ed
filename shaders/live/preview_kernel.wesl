// Makes the low-resolution preview: colors or, with NORMALS, encoded normals. Unfinished samples are transparent.

import package::color::shade::{load_texel, shade_uniforms};
@if(NORMALS) import package::color::shade::shade_normal as shade;
@else import package::color::shade::shade;
import package::common::report::count_dispatch;
import package::constants::{IMAGE_WORKGROUP_SIZE, INTERIOR};
import package::live::geometry::find_source_sample;

@group(0) @binding(6) var preview: texture_storage_2d<rgba16float, write>;

@compute @workgroup_size(IMAGE_WORKGROUP_SIZE, IMAGE_WORKGROUP_SIZE)
fn main(@builtin(global_invocation_id) invocation: vec3<u32>) {
    count_dispatch(invocation);
    let position = vec2<i32>(invocation.xy);
    if all(position < shade_uniforms.size) {
        let source = find_source_sample(position);
        let is_finished = source.x >= 0 && load_texel(source).y >= INTERIOR;
        textureStore(preview, position, select(vec4(0.0), vec4(shade(shade_uniforms.color, source), 1.0), is_finished));
    }
}
