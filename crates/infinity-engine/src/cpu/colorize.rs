//! Coloring on the CPU. `shaders/color/shade.wesl` computes the same colors, with counts in `f32` instead of `f64`.

use std::sync::LazyLock;

use glam::{UVec4, Vec2, Vec3, Vec4};
use palette::{LinSrgb, Srgb};

use crate::color::params::{
    ColorParams, ColorUniforms, HALF_SHIFT_GRADIENT, HALFWAY_TILT, HIGHLIGHT_GAIN, MAX_CURVED_INPUT, MAX_SPECULAR_TILT,
    PALETTE_LUT_LENGTH, PaletteLut, SPECULAR_EXPONENT, UNIT_GRADIENT_HEIGHT,
};
use crate::geometry::{R2_STEP_X, R2_STEP_Y, Tile};
use crate::image::Depth;
use crate::parallel;
use crate::samples::field::FieldView;
use crate::samples::texel::DistanceTexel;
use crate::scene::{ColorInput, Curve};

/// Interpolation steps between two entries of the palette table.
const SUBSTEPS: usize = 256;

/// The linear RGB color of one sample.
#[inline]
pub(crate) fn shade(uniforms: &ColorUniforms, palette: &PaletteLut, field: FieldView, x: u32, y: u32) -> Vec3 {
    let sample = field.sample(x, y);
    let Some(smooth) = sample[0].smooth() else { return uniforms.interior.into() };
    let mut gradient = Vec2::ZERO;
    if uniforms.relief > 0.0 || uniforms.slope_shift != 0.0 {
        let height = |x, y| field.sample(x, y)[0].smooth().unwrap_or(smooth);
        let dx = height(x + 1, y) - height(x.saturating_sub(1), y);
        let dy = height(x, y + 1) - height(x, y.saturating_sub(1));
        gradient = Vec2::new(dx as f32, dy as f32) * uniforms.gradient_scale;
    }
    let (distance, angle) = sample.get(1).map_or((f32::MAX, 0.0), |&second| {
        let DistanceTexel { distance, angles: [_, angle] } = bytemuck::cast(second);
        (distance, f32::from(angle) / DistanceTexel::FULL_TURN)
    });

    let curve = Curve::ALL[uniforms.curve as usize];
    let map_input = |input: f32| {
        let curved = curve.apply((input * uniforms.input_scale).into()).min(MAX_CURVED_INPUT.into());
        f64::from(uniforms.input_offset) + curved * f64::from(uniforms.input_inverse_cycle)
    };
    let cycles = match ColorInput::ALL[uniforms.input as usize] {
        ColorInput::Count => {
            let count = smooth - uniforms.start_count.decode().0 as i64 as f64 - f64::from(uniforms.start_fraction);
            let curved = curve.apply(count * f64::from(uniforms.inverse_unit));
            f64::from(uniforms.offset) + curved * f64::from(uniforms.inverse_cycle)
        }
        ColorInput::Distance => map_input((uniforms.gradient_scale * UNIT_GRADIENT_HEIGHT / distance).min(1e20)),
        ColorInput::Angle => map_input(angle),
    };
    let slope = gradient.abs().min(Vec2::splat(1e18)).length();
    let shift = uniforms.slope_shift * slope / (slope + HALF_SHIFT_GRADIENT) + uniforms.phase * angle;
    let mut color = sample_palette(palette, cycles + f64::from(shift));
    if uniforms.relief > 0.0 {
        color = apply_lighting(uniforms, color, gradient);
    }
    if uniforms.distance > 0.0 {
        let feather = uniforms.line_feather.min(2.0 * uniforms.distance_threshold);
        let coverage = (0.5 + (uniforms.distance_threshold - distance) / feather).clamp(0.0, 1.0);
        color = color.lerp(uniforms.ink.into(), uniforms.distance * coverage);
    }
    color.min(Vec3::ONE)
}

#[inline(always)]
fn sample_palette(palette: &PaletteLut, cycles: f64) -> Vec3 {
    let position = (cycles * (PALETTE_LUT_LENGTH * SUBSTEPS) as f64) as i64 as usize;
    let entry = |index: usize| Vec4::from(palette[index % PALETTE_LUT_LENGTH]);
    let fraction = (position % SUBSTEPS) as f32 / SUBSTEPS as f32;
    entry(position / SUBSTEPS).lerp(entry(position / SUBSTEPS + 1), fraction).truncate()
}

#[inline(always)]
fn apply_lighting(uniforms: &ColorUniforms, albedo: Vec3, gradient: Vec2) -> Vec3 {
    let slope = (gradient * uniforms.relief_depth).clamp(Vec2::splat(-1e18), Vec2::splat(1e18));
    let tilt = slope / (1.0 + slope.length_squared()).sqrt();
    let facing = -tilt.dot(uniforms.light_direction.into());
    let diffuse = uniforms.relief * facing;
    // Scaling all channels alike keeps the hue and saturation.
    let gain = 1.0 + diffuse * if diffuse < 0.0 { 1.0 - uniforms.ambient } else { HIGHLIGHT_GAIN + diffuse };
    let color = albedo * gain.min(albedo.max_element().max(1e-6).recip());
    let upward = (1.0 - HALFWAY_TILT.powi(2)) * (1.0 - MAX_SPECULAR_TILT.powi(2) * tilt.length_squared());
    let cosine = HALFWAY_TILT * MAX_SPECULAR_TILT * facing + upward.sqrt();
    color.lerp(Vec3::ONE, uniforms.specular * cosine.powi(SPECULAR_EXPONENT as i32))
}

/// A dither threshold from 0 to 1: the R2 sequence, which has no low-frequency noise.
pub(crate) fn get_dither_threshold(x: u32, y: u32) -> f32 {
    (x.wrapping_mul(R2_STEP_X).wrapping_add(y.wrapping_mul(R2_STEP_Y)) >> 8) as f32 / (1 << 24) as f32
}

/// The sRGB transfer function, tabulated against the square root of its input, in which it is nearly linear.
#[inline(always)]
fn encode_srgb(linear_rgb: Vec3) -> Vec4 {
    const STEPS: usize = 2048;
    static CURVE: LazyLock<[f32; STEPS + 2]> = LazyLock::new(|| {
        let linear_rgb = |step: usize| (step as f32 / STEPS as f32).powi(2);
        std::array::from_fn(|step| Srgb::<f32>::from_linear(LinSrgb::new(linear_rgb(step), 0.0, 0.0)).red)
    });
    let curve = &*CURVE;
    let position = linear_rgb.extend(1.0).sqrt() * STEPS as f32;
    let index = position.as_uvec4().min(UVec4::splat(STEPS as u32));
    let lookup = |step: UVec4| Vec4::new(curve[step.x as usize], curve[step.y as usize], curve[step.z as usize], 1.0);
    lookup(index) + (lookup(index + 1) - lookup(index)) * (position - index.as_vec4())
}

/// Writes `linear_rgb` as the RGBA bytes of the pixel at `x`, `y`.
#[inline]
pub(crate) fn encode_pixel(linear_rgb: Vec3, x: u32, y: u32, depth: Depth, pixel: &mut [u8]) {
    let encoded = encode_srgb(linear_rgb).to_array();
    match depth {
        Depth::Eight => pixel.copy_from_slice(
            &encoded.map(|channel| (channel * 255.0 + get_dither_threshold(x, y) * 0.98 + 0.01) as u8),
        ),
        Depth::Sixteen => pixel
            .copy_from_slice(encoded.map(|channel| ((channel * 65535.0 + 0.5) as u16).to_le_bytes()).as_flattened()),
    }
}

/// The mean of a pixel's samples, in linear RGB.
#[inline]
fn shade_pixel(params: &ColorParams, field: FieldView, x: u32, y: u32) -> Vec3 {
    let samples = params.uniforms.samples_per_axis;
    let mut sum = Vec3::ZERO;
    for dy in 0..samples {
        for dx in 0..samples {
            sum += shade(&params.uniforms, &params.palette, field, x * samples + dx, y * samples + dy);
        }
    }
    sum / (samples * samples) as f32
}

/// The RGBA bytes of `pixels`.
pub(crate) fn colorize(params: &ColorParams, field: FieldView, pixels: Tile, depth: Depth) -> Vec<u8> {
    let mut bytes = vec![0; pixels.area() as usize * depth.bytes()];
    colorize_into(&mut bytes, params, field, pixels, depth, |_, _| true);
    bytes
}

/// Overwrites those of `pixels` in `bytes` for which `is_selected` holds.
pub(crate) fn colorize_into(
    bytes: &mut [u8],
    params: &ColorParams,
    field: FieldView,
    pixels: Tile,
    depth: Depth,
    is_selected: impl Fn(u32, u32) -> bool + Sync,
) {
    let rows = bytes.chunks_mut(pixels.width as usize * depth.bytes()).zip(pixels.y..).collect();
    parallel::map(rows, 4, |(row, y): (&mut [u8], u32)| {
        for (pixel, x) in row.chunks_exact_mut(depth.bytes()).zip(pixels.x..).filter(|&(_, x)| is_selected(x, y)) {
            encode_pixel(shade_pixel(params, field, x, y), x, y, depth, pixel);
        }
    });
}
