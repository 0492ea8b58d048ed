// Draws a visibility buffer: in each pixel the nearest triangle's number, from one. Rasterizers write that several
// times as fast as they would the offsets themselves. The bits above it hold a tag, which tells this pass's output
// from an earlier one's.

import package::constants::TRIANGLE_NUMBER_BITS;
import package::mesh::triangle::PackedTriangle;

@group(0) @binding(0) var<storage> triangles: array<PackedTriangle>;

@if(REVERSED_DEPTH) const FAR_DEPTH = 0.0;
@else const FAR_DEPTH = 1.0;

struct VertexOutput {
    @builtin(position) position: vec4<f32>,
    @location(0) @interpolate(flat) id: u32,
}

@vertex
fn vertex_main(@builtin(vertex_index) index: u32, @builtin(instance_index) tag: u32) -> VertexOutput {
    let number = index / 3u;
    // Triangle zero is the background, so that every pixel gets the tag.
    var position = vec4(vec2<f32>(vec2(index & 1u, index >> 1u)) * 4.0 - 1.0, FAR_DEPTH, 1.0);
    if number > 0u {
        position = triangles[number - 1u].vertices[index % 3u];
    }
    return VertexOutput(position, number | (tag << TRIANGLE_NUMBER_BITS));
}

@fragment
fn fragment_main(input: VertexOutput) -> @location(0) u32 {
    return input.id;
}
