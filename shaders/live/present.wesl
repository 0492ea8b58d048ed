// Draws a live view's image in the host's render pass: over the viewport or, with MESH, on the mesh.

import package::color::srgb::{encode_srgb, get_dither};
import package::mesh::triangle::PackedTriangle;

struct PresentUniforms {
    // The affine map from a pixel of the view to texture coordinates.
    to_texture: vec4<f32>,
    translation: vec2<f32>,
    // The coordinates of the last texel in use.
    max_coordinates: vec2<f32>,
    view_size: vec2<f32>,
    // One quantization step of the color attachment.
    dither_amplitude: f32,
}

@group(0) @binding(0) var<uniform> uniforms: PresentUniforms;
@group(0) @binding(1) var image: texture_2d<f32>;
@group(0) @binding(2) var bilinear: sampler;
@if(MESH) @group(0) @binding(3) var<storage> triangles: array<PackedTriangle>;

struct VertexOutput {
    @builtin(position) position: vec4<f32>,
    @location(0) pixel: vec2<f32>,
    @location(1) coordinates: vec2<f32>,
}

@vertex
fn vertex_main(@builtin(vertex_index) index: u32) -> VertexOutput {
    @if(MESH) let position = triangles[index / 3u].vertices[index % 3u];
    @else let position = vec4(vec2<f32>(vec2(index & 1u, index >> 1u)) * 4.0 - 1.0, 0.0, 1.0);
    let pixel = (vec2(0.5, -0.5) * position.xy + 0.5) * uniforms.view_size;
    return VertexOutput(position, pixel, mat2x2(uniforms.to_texture.xy, uniforms.to_texture.zw) * pixel + uniforms.translation);
}

@fragment
fn fragment_main(input: VertexOutput) -> @location(0) vec4<f32> {
    let color = textureSampleLevel(image, bilinear, min(input.coordinates, uniforms.max_coordinates), 0.0).rgb;
    let noise = (get_dither(vec2<u32>(input.pixel)) - 0.5) * uniforms.dither_amplitude;
    @if(FLOAT_TARGET) return vec4(color, 1.0);
    // The attachment encodes. The factor is a little under the slope of the inverse curve, which costs far more.
    @elif(SRGB_TARGET) return vec4(color + noise * max(sqrt(color) * (1.7 + 0.55 * color), vec3(1.0 / 12.92)), 1.0);
    @else return vec4(encode_srgb(color) + noise, 1.0);
}
