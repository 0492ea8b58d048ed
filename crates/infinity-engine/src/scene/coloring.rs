//! The named choices of an appearance.

use std::fmt;
use std::str::FromStr;

use crate::error::{Error, Result};

/// The quantity of an escaping sample that selects its position on the palette.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ColorInput {
    /// The smooth count, in units of the color range.
    Count,
    /// The image's height divided by the distance estimate.
    Distance,
    /// The argument of the first iterate past a radius of 256, in turns.
    Angle,
}

impl ColorInput {
    /// Every input.
    pub const ALL: [Self; 3] = [Self::Count, Self::Distance, Self::Angle];

    /// The name in scene files.
    pub fn name(self) -> &'static str {
        ["count", "distance", "angle"][self as usize]
    }
}

/// How a palette is interpolated between its stops.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Blend {
    /// Linearly, in Oklab.
    #[default]
    Oklab,
    /// By a half cosine, in 8-bit sRGB, as in Kalles Fraktaler.
    Cosine,
}

impl Blend {
    /// Every blend.
    pub const ALL: [Self; 2] = [Self::Oklab, Self::Cosine];

    /// The name in scene files.
    pub fn name(self) -> &'static str {
        ["oklab", "cosine"][self as usize]
    }
}

/// A transfer curve. Each passes through zero, and is mirrored for counts below the start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Curve {
    /// `x`
    Linear,
    /// `x^(1/2)`
    SquareRoot,
    /// `x^(1/3)`
    CubeRoot,
    /// `x^(1/4)`
    FourthRoot,
    /// `ln(1 + x)`
    Log,
    /// `ln(1 + ln(1 + x))`
    LogLog,
    /// `atan(x)`
    Atan,
}

impl Curve {
    /// Every curve.
    pub const ALL: [Self; 7] =
        [Self::Linear, Self::SquareRoot, Self::CubeRoot, Self::FourthRoot, Self::Log, Self::LogLog, Self::Atan];

    /// The name in scene files.
    pub fn name(self) -> &'static str {
        ["linear", "square-root", "cube-root", "fourth-root", "log", "log-log", "atan"][self as usize]
    }

    /// The curve at `x`.
    pub fn apply(self, x: f64) -> f64 {
        let magnitude = x.abs();
        let curved = match self {
            Self::Linear => magnitude,
            Self::SquareRoot => magnitude.sqrt(),
            Self::CubeRoot => magnitude.cbrt(),
            Self::FourthRoot => magnitude.sqrt().sqrt(),
            Self::Log => (1.0 + magnitude).ln(),
            Self::LogLog => (1.0 + (1.0 + magnitude).ln()).ln(),
            Self::Atan => magnitude.atan(),
        };
        curved.copysign(x)
    }
}

/// Implements `FromStr` and `Display` for an enum that has `ALL` and `name`. `$key` is its scene key.
macro_rules! impl_text_form {
    ($type:ty, $key:literal) => {
        impl FromStr for $type {
            type Err = Error;
            fn from_str(name: &str) -> Result<Self> {
                let normalized = name.trim().replace([' ', '_'], "-");
                let found = Self::ALL.into_iter().find(|value| value.name().eq_ignore_ascii_case(&normalized));
                found.ok_or_else(|| Error::unknown_name($key, name, Self::ALL.map(Self::name)))
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str(self.name())
            }
        }
    };
}

impl_text_form!(ColorInput, "input");
impl_text_form!(Blend, "blend");
impl_text_form!(Curve, "curve");
