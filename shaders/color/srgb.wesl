// From linear RGB to stored pixels.

import package::constants::{R2_STEP_X, R2_STEP_Y};

fn encode_srgb(color: vec3<f32>) -> vec3<f32> {
    return select(1.055 * pow(max(color, vec3(1e-9)), vec3(1.0 / 2.4)) - 0.055, 12.92 * color, color <= vec3(0.0031308));
}

// From 0.01 to 0.99, by the R2 sequence, which has no low frequencies.
fn get_dither(pixel: vec2<u32>) -> f32 {
    return f32((pixel.x * R2_STEP_X + pixel.y * R2_STEP_Y) >> 8u) / 16777216.0 * 0.98 + 0.01;
}

fn pack_dithered_rgba8(encoded: vec3<f32>, pixel: vec2<u32>) -> u32 {
    let bytes = vec3<u32>(encoded * 255.0 + get_dither(pixel));
    return bytes.r | (bytes.g << 8u) | (bytes.b << 16u) | 0xff000000u;
}
