//! The limits on zoom, coordinates, iteration counts, sizes and input files.

use std::fmt::{Debug, Display};
use std::ops::RangeInclusive;

use crate::error::{Error, Result};

/// The zoom's range, as powers of ten.
pub const ZOOM_EXPONENTS: RangeInclusive<i64> = -2..=1_000_000;
/// The deepest zoom of [`Precision::Baseline`](crate::Precision::Baseline), as a power of ten.
pub const BASELINE_ZOOM_EXPONENT: i64 = 25;
/// The largest real or imaginary part, as a power of ten.
pub const COORDINATE_EXPONENT: i64 = 6;
/// The maximum digit count of a number, and the maximum magnitude of its exponent.
pub const DIGITS: usize = 1 << 21;
/// The maximum precision of a [`ReferenceOrbit`](crate::orbit::ReferenceOrbit), in bits.
pub const ORBIT_BITS: u32 = 3_400_000;
/// The maximum line count of a [`Formula`](crate::Formula).
pub const FORMULA_LINES: usize = 64;
/// The maximum operation count of a formula's line.
pub const FORMULA_OPERATIONS: usize = 32;
/// The degree of a formula's line.
pub const FORMULA_DEGREES: RangeInclusive<u32> = 2..=16;
/// The most that the constants of a formula's line may enlarge or shrink its value.
pub const FORMULA_GAIN: f64 = 256.0;
/// The highest iteration limit.
pub const ITERATIONS: u64 = 1 << 62;
/// The maximum width and height of an image, in pixels.
pub const SIDE: u32 = 262_144;
/// The maximum samples per pixel along each axis.
pub const SAMPLES: u32 = 16;
/// The maximum factor by which a transform may stretch or shrink any direction.
pub const STRETCH: f64 = 1e9;
/// The maximum triangle count of a [`Mesh`](crate::Mesh).
pub const TRIANGLES: usize = 1 << 16;
/// The maximum stop count of a palette.
pub const PALETTE_STOPS: usize = 4096;
/// The size of the largest scene or palette file.
pub const FILE_BYTES: u64 = 16 << 20;
/// The maximum token count (keys, values and punctuation) of a scene or palette file.
pub const FILE_TOKENS: usize = 1 << 18;
/// The size of the largest image or field held whole in memory. Prints are streamed instead.
pub const FRAME_BYTES: u64 = 8 << 30;

pub(crate) fn check_frame(area: u64, bytes_per_pixel: usize) -> Result<()> {
    check_memory(area.saturating_mul(bytes_per_pixel as u64), format_args!("an image of {area} pixels"))
}

/// Fails if `bytes` exceeds [`FRAME_BYTES`] or cannot be allocated. `subject` names the allocation in the error.
pub(crate) fn check_memory(bytes: u64, subject: impl Display) -> Result<()> {
    if bytes > FRAME_BYTES {
        return Err(Error::TooLarge(format!("{subject} needs more than {} GiB held at once", FRAME_BYTES >> 30)));
    }
    // The trial allocation touches no page, so it is cheap.
    let mut trial = Vec::<u8>::new();
    let is_allocatable = usize::try_from(bytes).is_ok_and(|bytes| trial.try_reserve_exact(bytes).is_ok());
    std::hint::black_box(trial);
    is_allocatable
        .ok_or_else(|| Error::TooLarge(format!("{subject} needs {} MiB, which cannot be allocated", bytes >> 20)))
}

pub(crate) fn check_file_size(bytes: u64) -> Result<()> {
    (bytes <= FILE_BYTES).ok_or_else(file_too_large_error)
}

pub(crate) fn file_too_large_error() -> Error {
    Error::TooLarge(format!("larger than the limit of {} MiB", FILE_BYTES >> 20))
}

/// Counts a file's tokens before its parser builds a tree that is many times the file's size.
pub(crate) fn check_tokens(mut tokens: impl Iterator) -> Result<()> {
    let is_within_limit = tokens.nth(FILE_TOKENS).is_none();
    is_within_limit
        .ok_or_else(|| Error::TooLarge(format!("has more than the limit of {FILE_TOKENS} keys, values and delimiters")))
}

/// A number type whose range includes the decimal limits above.
pub(crate) trait FromScientific: PartialOrd + Display + Sized {
    /// Exactly `mantissa * 10^exponent`.
    fn from_scientific(mantissa: i32, exponent: i64) -> Self;
}

pub(crate) fn check_zoom<T: FromScientific>(zoom: &T) -> Result<()> {
    let (min, max) = ZOOM_EXPONENTS.into_inner();
    let range = T::from_scientific(1, min)..=T::from_scientific(1, max);
    range.contains(zoom).ok_or_else(|| Error::invalid("zoom", zoom, format!("must be from 1e{min} to 1e{max}")))
}

pub(crate) fn check_coordinate<T: FromScientific>(key: &str, value: &T) -> Result<()> {
    let range = T::from_scientific(-1, COORDINATE_EXPONENT)..=T::from_scientific(1, COORDINATE_EXPONENT);
    range
        .contains(value)
        .ok_or_else(|| Error::invalid(key, value, format!("must be within 1e{COORDINATE_EXPONENT} of zero")))
}

pub(crate) fn check_range<T: PartialOrd + Debug>(key: &str, value: T, range: RangeInclusive<T>) -> Result<()> {
    let reason = || format!("must be from {:?} to {:?}", range.start(), range.end());
    range.contains(&value).ok_or_else(|| Error::invalid(key, format!("{value:?}"), reason()))
}
