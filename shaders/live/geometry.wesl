// The geometry functions of the live kernels: a flat view or, with MESH, a mesh.

import package::color::shade::shade_uniforms;
import package::mesh::triangle::{PackedTriangle, apply_homography};

@if(MESH) @group(0) @binding(4) var offsets: texture_2d<f32>;
@if(MESH) @group(0) @binding(5) var<storage> triangles: array<PackedTriangle>;

// The 1-based index of the triangle at `position`, or zero if there is none.
@if(MESH) fn get_triangle_number(position: vec2<i32>) -> u32 {
    return u32(textureLoad(offsets, position, 0).w);
}

// The sample whose color a pixel takes, or -1. Multisampling also draws pixels whose centers a mesh misses, and they
// take a neighbor's.
fn find_source_sample(position: vec2<i32>) -> vec2<i32> {
    @if(MESH) {
        var steps = array(vec2(0, 0), vec2(1, 0), vec2(-1, 0), vec2(0, 1), vec2(0, -1), vec2(1, 1), vec2(-1, -1), vec2(1, -1), vec2(-1, 1));
        for (var index = 0; index < 9; index++) {
            let neighbor = clamp(position + steps[index], vec2(0), shade_uniforms.size - 1);
            if get_triangle_number(neighbor) > 0u {
                return neighbor;
            }
        }
        return vec2(-1);
    } @else {
        return position;
    }
}

// A pixel's position in the history image, and its width there.
@if(MESH) fn reproject_mesh(position: vec2<i32>) -> vec3<f32> {
    let index = get_triangle_number(position) - 1u;
    return apply_homography(triangles[index].to_history, vec2<f32>(position) + 0.5 - triangles[index].center);
}
