use std::fmt;
use std::str::FromStr;

use palette::{FromColor, LinSrgb, Mix, Oklab, Srgb};

use super::Blend;
use super::palettes::BUILT_IN;
use crate::error::{Error, Result};
use crate::limits;

/// An sRGB color: red, green and blue. Its text is `#rrggbb`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Color(pub [u8; 3]);

impl Color {
    pub(super) fn from_hex(hex: u32) -> Self {
        Self([(hex >> 16) as u8, (hex >> 8) as u8, hex as u8])
    }

    fn to_oklab(self) -> Oklab {
        Oklab::from_color(Srgb::from(self.0).into_linear::<f32>())
    }

    pub(crate) fn from_linear(linear_rgb: [f32; 3]) -> Self {
        Self(Srgb::<u8>::from_linear(LinSrgb::from(linear_rgb)).into())
    }

    pub(crate) fn to_linear(self) -> [f32; 3] {
        Srgb::from(self.0).into_linear::<f32>().into()
    }
}

impl FromStr for Color {
    type Err = Error;
    fn from_str(text: &str) -> Result<Self> {
        let color = Some(text.trim()).filter(|text| text.is_ascii()).and_then(|text| text.parse::<Srgb<u8>>().ok());
        color.map(|color| Self(color.into())).ok_or_else(|| Error::invalid("color", text, "expected #rrggbb"))
    }
}

impl fmt::Display for Color {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [red, green, blue] = self.0;
        write!(formatter, "#{red:02x}{green:02x}{blue:02x}")
    }
}

/// One color of a gradient.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(deny_unknown_fields))]
pub struct Stop {
    /// Its position in the cycle, from 0 to 1.
    pub position: f64,
    /// Its color.
    pub color: Color,
}

/// A cyclic gradient, blended between its stops in Oklab unless it has another [`Blend`].
///
/// ```
/// use infinity_engine::{Color, Palette};
/// let palette = Palette::from_colors(&[Color([0, 0, 64]), Color([255, 200, 0])])?;
/// assert_eq!(palette.color_at(1.5), Color([255, 200, 0]));
/// # Ok::<(), infinity_engine::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Palette {
    stops: Vec<Stop>,
    blend: Blend,
}

impl Default for Palette {
    fn default() -> Self {
        Self::from_hex(BUILT_IN[0].1)
    }
}

impl Palette {
    /// A gradient through `stops`, in any order. Two at one position make a hard edge.
    ///
    /// # Errors
    /// [`Error::Invalid`] unless there are 1 to [`limits::PALETTE_STOPS`] stops, with positions from 0 to 1.
    pub fn new(mut stops: Vec<Stop>) -> Result<Self> {
        limits::check_range("palette stops", stops.len(), 1..=limits::PALETTE_STOPS)?;
        stops.iter().try_for_each(|stop| limits::check_range("palette position", stop.position, 0.0..=1.0))?;
        stops.sort_by(|a, b| a.position.total_cmp(&b.position));
        Ok(Self { stops, blend: Blend::Oklab })
    }

    /// A gradient through `colors` at equal distances.
    pub fn from_colors(colors: &[Color]) -> Result<Self> {
        Self::new(space_evenly(colors.iter().copied()))
    }

    /// The names of the built-in palettes, the default first.
    pub fn names() -> impl Iterator<Item = &'static str> {
        BUILT_IN.iter().map(|&(name, _)| name)
    }

    /// A built-in palette.
    pub fn named(name: &str) -> Result<Self> {
        let found = BUILT_IN.iter().find(|(known, _)| known.eq_ignore_ascii_case(name.trim()));
        found
            .map(|(_, colors)| Self::from_hex(colors))
            .ok_or_else(|| Error::unknown_name("palette", name, Self::names()))
    }

    /// The name of the built-in palette that this equals, if any.
    pub fn name(&self) -> Option<&'static str> {
        BUILT_IN.iter().find(|(_, colors)| Self::from_hex(colors) == *self).map(|&(name, _)| name)
    }

    /// The stops, by position.
    pub fn stops(&self) -> &[Stop] {
        &self.stops
    }

    /// How it is interpolated.
    pub fn blend(&self) -> Blend {
        self.blend
    }

    /// The same stops with another interpolation.
    #[must_use]
    pub fn with_blend(self, blend: Blend) -> Self {
        Self { blend, ..self }
    }

    /// The color at `position`, in cycles.
    pub fn color_at(&self, position: f64) -> Color {
        Color::from_linear(self.linear_at(position, 1.0))
    }

    /// The linear RGB value at `position`, with lightness spread about mid-gray by `contrast`.
    pub(crate) fn linear_at(&self, position: f64, contrast: f64) -> [f32; 3] {
        const MID_GRAY: f32 = 0.6;
        let position = if position.is_finite() { position.rem_euclid(1.0) } else { 0.0 };
        let count = self.stops.len();
        let next = self.stops.partition_point(|stop| stop.position <= position);
        let before = self.stops[(next + count - 1) % count];
        let after = self.stops[next % count];
        let start = before.position - f64::from(next == 0);
        let end = after.position + f64::from(next == count);
        let fraction = (position - start) / (end - start).max(f64::MIN_POSITIVE);
        let mut blend = match self.blend {
            Blend::Oklab => before.color.to_oklab().mix(after.color.to_oklab(), fraction as f32),
            Blend::Cosine => {
                let weight = (1.0 - (std::f64::consts::PI * fraction).cos()) / 2.0;
                let [from, to] = [before, after].map(|stop| stop.color.0.map(f64::from));
                Color(std::array::from_fn(|channel| (from[channel] + (to[channel] - from[channel]) * weight) as u8))
                    .to_oklab()
            }
        };
        blend.l = (MID_GRAY + (blend.l - MID_GRAY) * contrast as f32).clamp(0.0, 1.0);
        LinSrgb::from_color(blend).into()
    }

    pub(super) fn from_hex(colors: &[u32]) -> Self {
        Self { stops: space_evenly(colors.iter().copied().map(Color::from_hex)), blend: Blend::Oklab }
    }
}

fn space_evenly(colors: impl ExactSizeIterator<Item = Color>) -> Vec<Stop> {
    let count = colors.len() as f64;
    colors.enumerate().map(|(index, color)| Stop { position: index as f64 / count, color }).collect()
}
