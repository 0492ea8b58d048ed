// Converts a frame to planar YUV, one word in each invocation. movie/yuv.rs computes the same on the CPU.

import package::color::srgb::get_dither;
import package::common::report::count_dispatch;
import package::constants::IMAGE_WORKGROUP_SIZE;

struct YuvUniforms {
    // For each plane in 8-bit levels: the weights of red, green and blue, and the offset.
    weights: array<vec4<f32>, 3>,
    frame_size: vec2<u32>,
    // The rows of pixels in one row of chroma.
    chroma_row_step: u32,
    // One for 8 bits, two for 10.
    bytes_per_sample: u32,
    // The frame's range of `output`.
    first_word: u32,
    word_count: u32,
}

@if(STORAGE_UNIFORMS) @group(0) @binding(1) var<storage> uniforms: YuvUniforms;
@else @group(0) @binding(1) var<uniform> uniforms: YuvUniforms;
// Opaque sRGB, with 16 bits a channel.
@group(0) @binding(2) var<storage> pixels: array<vec2<u32>>;
@group(0) @binding(3) var<storage, read_write> output: array<u32>;

fn load_pixel(x: u32, y: u32) -> vec4<f32> {
    let position = min(vec2(x, y), uniforms.frame_size - 1u);
    let words = pixels[position.y * uniforms.frame_size.x + position.x];
    return vec4(unpack2x16unorm(words.x), unpack2x16unorm(words.y));
}

fn filter_row(x: u32, y: u32) -> vec4<f32> {
    return load_pixel(max(x, 1u) - 1u, y) + 2.0 * load_pixel(x, y) + load_pixel(x + 1u, y);
}

// The level of the sample at `index`, which counts through the three planes.
fn get_level(index: u32) -> u32 {
    let size = uniforms.frame_size;
    var plane = 0u;
    var position: vec2<u32>;
    var color: vec4<f32>;
    if index < size.x * size.y {
        position = vec2(index % size.x, index / size.x);
        color = load_pixel(position.x, position.y);
    } else {
        let row_step = uniforms.chroma_row_step;
        let chroma_size = (size + vec2(1u, row_step - 1u)) / vec2(2u, row_step);
        let chroma_index = index - size.x * size.y;
        let row = chroma_index / chroma_size.x;
        plane = select(1u, 2u, row >= chroma_size.y);
        position = vec2(chroma_index % chroma_size.x, row - (plane - 1u) * chroma_size.y);
        let x = 2u * position.x;
        color = (filter_row(x, position.y * row_step) + filter_row(x, (position.y + 1u) * row_step - 1u)) / 8.0;
    }
    let scale = f32(uniforms.bytes_per_sample * uniforms.bytes_per_sample);
    return u32(dot(color, uniforms.weights[plane]) * scale + get_dither(position));
}

@compute @workgroup_size(IMAGE_WORKGROUP_SIZE, IMAGE_WORKGROUP_SIZE)
fn main(@builtin(global_invocation_id) invocation: vec3<u32>, @builtin(num_workgroups) workgroup_counts: vec3<u32>) {
    count_dispatch(invocation);
    let index = invocation.y * workgroup_counts.x * IMAGE_WORKGROUP_SIZE + invocation.x;
    if index >= uniforms.word_count {
        return;
    }
    let samples_per_word = 4u / uniforms.bytes_per_sample;
    var word = 0u;
    for (var lane = 0u; lane < samples_per_word; lane++) {
        word |= get_level(index * samples_per_word + lane) << (8u * uniforms.bytes_per_sample * lane);
    }
    output[uniforms.first_word + index] = word;
}
