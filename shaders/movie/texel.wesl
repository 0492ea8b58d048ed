// A texel of a movie's colors: 16 bits for each channel, of the square root of linear RGB.

// Takes a sum of `unpack_unscaled` to linear RGB.
const COLOR_SCALE = 1.0 / (65535.0 * 65535.0);

fn pack_color(color: vec3<f32>) -> vec4<u32> {
    return vec4(vec3<u32>(sqrt(saturate(color)) * 65535.0 + 0.5), 0u);
}

fn unpack_unscaled(texel: vec4<u32>) -> vec3<f32> {
    let roots = vec3<f32>(texel.rgb);
    return roots * roots;
}
