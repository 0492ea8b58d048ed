//! The constants that Rust and the shaders share, as the module `package::constants`.

use crate::color::antialias::{MIN_CONTRAST, REFINED_SAMPLES};
use crate::color::params::{
    HALF_SHIFT_GRADIENT, HALFWAY_TILT, HIGHLIGHT_GAIN, MAX_CURVED_INPUT, MAX_SPECULAR_TILT, PALETTE_LUT_LENGTH,
    SPECULAR_EXPONENT, UNIT_GRADIENT_HEIGHT,
};
use crate::geometry::{R2_STEP_X, R2_STEP_Y};
use crate::number::{LOG2_SCALE, ZERO_EXPONENT};
use crate::orbit::bla::{BLA_TERM_COUNT, LOOKUP_SHIFT};
use crate::samples::baseline::{
    F32_GLITCH_RATIO, F32_MAX_DELTA_RATIO, F32_MIN_DELTA, F32_MIN_REFERENCE, REBASE_DELTA_RATIO, REBASE_GLITCH_RATIO,
};
use crate::samples::mapping::JITTER_MULTIPLIER;
use crate::samples::texel::Texel;
use crate::scene::{ColorInput, Curve};

/// The workgroup width and height of the iteration kernels, and of the image kernels.
pub(crate) const ITERATION_WORKGROUP_SIZE: u32 = 8;
pub(crate) const IMAGE_WORKGROUP_SIZE: u32 = 16;
pub(crate) const CHECKSUM_WORKGROUP_SIZE: u32 = 256;
pub(crate) const CHECKSUM_WORDS_PER_INVOCATION: u32 = 16;
/// The maximum number of tiles that one submission starts.
pub(crate) const MAX_TILE_COUNT: usize = 1024;
/// The side of the squares of samples that share a series approximation.
pub(crate) const SERIES_TILE_SIZE: u32 = 8;
/// The spacing of the samples whose steps are counted.
pub(crate) const STATISTICS_STRIDE: u32 = 16;
/// The minimum number of steps that a resumed sample takes.
pub(crate) const MIN_RESUME_BUDGET: u32 = 64;
/// A page of a reference that is too large for a storage binding has `2^PAGE_SHIFT` texels on a side.
pub(crate) const PAGE_SHIFT: u32 = 11;
/// The 16-byte entries of one limb of a packed BLA step.
pub(crate) const BLA_STEP_SIZE: usize = 3 + BLA_TERM_COUNT / 2;
/// Values of `IterationUniforms::mapping_kind`.
pub(crate) const AFFINE_MAPPING: u32 = 0;
pub(crate) const POLAR_MAPPING: u32 = 1;
pub(crate) const RASTERIZED_MAPPING: u32 = 2;
/// The low bits of a visibility buffer's texel, which hold a triangle's number.
pub(crate) const TRIANGLE_NUMBER_BITS: u32 = 20;
/// The maximum number of views that a movie's motion blur averages.
pub(crate) const MAX_SUBFRAME_COUNT: usize = 16;
/// The maximum number of levels of a movie's map.
pub(crate) const MAX_MAP_LEVEL_COUNT: usize = 16;
/// The number of interleaved sets of rows in which a movie's map is colored.
pub(crate) const ROW_PHASE_COUNT: u32 = 8;
/// The width in pixels of the texels that a tap of a movie's filter reads.
pub(crate) const FILTER_FOOTPRINT: f32 = 0.4;
/// A movie's pixel nearer the center is read at this radius.
pub(crate) const MIN_FILTER_RADIUS: f32 = 0.5;
/// How far inside a frame's corner level 0 of a movie's map starts to blend into level 1, in octaves.
pub(crate) const FIRST_BLEND_OCTAVES: f32 = 1.875;

pub(super) fn generate_constants_module() -> String {
    macro_rules! declare {
        ($type:literal: $($value:path),*) => {
            [$((stringify!($value), format!("{:?}", $value))),*]
                .map(|(path, value)| format!("const {}: {} = {value};\n", path.trim_prefix("Texel::"), $type))
                .concat()
        };
    }
    let declare_variant = |prefix: &str, name: &str, value: u32| {
        format!("const {prefix}_{} = {value}u;\n", name.to_uppercase().replace('-', "_"))
    };
    [
        declare!("u32": ITERATION_WORKGROUP_SIZE, IMAGE_WORKGROUP_SIZE, CHECKSUM_WORKGROUP_SIZE),
        declare!("u32": CHECKSUM_WORDS_PER_INVOCATION, MAX_TILE_COUNT, SERIES_TILE_SIZE, STATISTICS_STRIDE),
        declare!("u32": MIN_RESUME_BUDGET, PAGE_SHIFT, BLA_STEP_SIZE, BLA_TERM_COUNT, LOOKUP_SHIFT, POLAR_MAPPING),
        declare!("u32": RASTERIZED_MAPPING, TRIANGLE_NUMBER_BITS, PALETTE_LUT_LENGTH),
        declare!("u32": MAX_SUBFRAME_COUNT, MAX_MAP_LEVEL_COUNT, ROW_PHASE_COUNT),
        declare!("u32": R2_STEP_X, R2_STEP_Y, Texel::PENDING, Texel::GLITCHED, Texel::SUSPENDED, Texel::INTERIOR),
        declare!("u32": Texel::WIDE_FLAG, Texel::INTEGER_FLAG, Texel::WIDE_FRACTION_BITS),
        declare!("i32": LOG2_SCALE, ZERO_EXPONENT),
        declare!("f32": Texel::FRACTION_BIAS, Texel::FRACTION_UNIT, HIGHLIGHT_GAIN, FILTER_FOOTPRINT),
        declare!("f32": MIN_FILTER_RADIUS, FIRST_BLEND_OCTAVES, F32_GLITCH_RATIO, F32_MAX_DELTA_RATIO, F32_MIN_DELTA),
        declare!("f32": F32_MIN_REFERENCE, REBASE_DELTA_RATIO, REBASE_GLITCH_RATIO),
        declare!("f32": HALF_SHIFT_GRADIENT, HALFWAY_TILT, MAX_CURVED_INPUT, MAX_SPECULAR_TILT, SPECULAR_EXPONENT),
        declare!("f32": UNIT_GRADIENT_HEIGHT),
        declare!("u32": MIN_CONTRAST, REFINED_SAMPLES, JITTER_MULTIPLIER),
        Curve::ALL.map(|curve| declare_variant("CURVE", curve.name(), curve as u32)).concat(),
        ColorInput::ALL.map(|input| declare_variant("INPUT", input.name(), input as u32)).concat(),
    ]
    .concat()
}
