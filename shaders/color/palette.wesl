// The palette lookup table of every kernel that shades.

import package::constants::PALETTE_LUT_LENGTH;

// One cycle of the palette in linear RGB.
@group(0) @binding(2) var<storage> palette: array<vec4<f32>, PALETTE_LUT_LENGTH>;

// The palette in linear RGB at `cycles`.
fn sample_palette(cycles: f32) -> vec3<f32> {
    let coordinate = fract(cycles) * f32(PALETTE_LUT_LENGTH);
    let entry = u32(coordinate);
    return mix(palette[entry % PALETTE_LUT_LENGTH].rgb, palette[(entry + 1u) % PALETTE_LUT_LENGTH].rgb, fract(coordinate));
}
