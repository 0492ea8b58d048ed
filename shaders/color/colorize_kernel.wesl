// Averages each pixel's samples, and stores it as RGBA in a buffer or, with TEXTURE_OUTPUT, in a texture.
// A masked pixel keeps its value.

import package::color::shade::{load_texel, shade, shade_uniforms};
import package::color::srgb::{encode_srgb, pack_dithered_rgba8};
import package::common::report::count_dispatch;
import package::common::texel::MASKED_TEXEL;
import package::constants::IMAGE_WORKGROUP_SIZE;

struct ColorizeUniforms {
    origin: vec2<u32>,
    size: vec2<u32>,
    // One for 8 bits a channel, two for 16.
    words_per_pixel: u32,
}

@if(STORAGE_UNIFORMS) @group(0) @binding(4) var<storage> uniforms: ColorizeUniforms;
@else @group(0) @binding(4) var<uniform> uniforms: ColorizeUniforms;
@if(TEXTURE_OUTPUT) @group(0) @binding(5) var output: texture_storage_2d<rgba8unorm, write>;
@else @group(0) @binding(5) var<storage, read_write> output: array<u32>;

@compute @workgroup_size(IMAGE_WORKGROUP_SIZE, IMAGE_WORKGROUP_SIZE)
fn main(@builtin(global_invocation_id) invocation: vec3<u32>) {
    count_dispatch(invocation);
    if any(invocation.xy >= uniforms.size) {
        return;
    }
    let pixel = uniforms.origin + invocation.xy;
    let samples_per_axis = shade_uniforms.color.samples_per_axis;
    // The middle sample is in no neighbor's margin.
    if all(load_texel(vec2<i32>(pixel * samples_per_axis + samples_per_axis / 2u)) == MASKED_TEXEL) {
        return;
    }
    var sum = vec3(0.0);
    for (var y = 0u; y < samples_per_axis; y++) {
        for (var x = 0u; x < samples_per_axis; x++) {
            sum += shade(shade_uniforms.color, vec2<i32>(pixel * samples_per_axis + vec2(x, y)));
        }
    }
    let encoded = encode_srgb(sum / f32(samples_per_axis * samples_per_axis));
    @if(TEXTURE_OUTPUT) {
        textureStore(output, pixel, unpack4x8unorm(pack_dithered_rgba8(encoded, pixel)));
    } @else {
        let index = (invocation.y * uniforms.size.x + invocation.x) * uniforms.words_per_pixel;
        if uniforms.words_per_pixel == 1u {
            output[index] = pack_dithered_rgba8(encoded, pixel);
        } else {
            output[index] = pack2x16unorm(encoded.rg);
            output[index + 1u] = pack2x16unorm(vec2(encoded.b, 1.0));
        }
    }
}
