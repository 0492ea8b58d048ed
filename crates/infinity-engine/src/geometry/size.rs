use std::fmt;
use std::str::FromStr;

use crate::error::{Error, Result};
use crate::limits;
use crate::number::parse_count;

/// An image's size in pixels, within [`limits::SIDE`] and never empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Size {
    width: u32,
    height: u32,
}

impl Size {
    /// Checks a width and a height.
    ///
    /// # Errors
    /// [`Error::Invalid`] if either is zero or exceeds [`limits::SIDE`].
    pub fn new(width: u32, height: u32) -> Result<Self> {
        let size = Self { width, height };
        if [width, height].iter().all(|side| (1..=limits::SIDE).contains(side)) {
            return Ok(size);
        }
        Err(Error::invalid("size", size, format!("each side must be from 1 to {}", limits::SIDE)))
    }

    /// The width in pixels.
    pub fn width(self) -> u32 {
        self.width
    }

    /// The height in pixels.
    pub fn height(self) -> u32 {
        self.height
    }

    /// The pixel count.
    pub fn area(self) -> u64 {
        u64::from(self.width) * u64::from(self.height)
    }

    pub(crate) fn aspect_ratio(self) -> f64 {
        f64::from(self.width) / f64::from(self.height)
    }

    pub(crate) fn as_dvec2(self) -> glam::DVec2 {
        glam::DVec2::new(self.width.into(), self.height.into())
    }

    /// The size of a grid with one sample for each `factor` by `factor` pixels.
    pub(crate) fn downsample(self, factor: u32) -> Self {
        Self { width: self.width.div_ceil(factor), height: self.height.div_ceil(factor) }
    }
}

impl FromStr for Size {
    type Err = Error;

    /// Reads `1920x1080`, or a 16:9 video format such as `1080p` or `4K`.
    fn from_str(text: &str) -> Result<Self> {
        let lowercase = text.trim().to_lowercase();
        let name = match lowercase.replace([' ', '-'], "").as_str() {
            "fullhd" | "fhd" => "1080p",
            "qhd" => "1440p",
            "4k" | "uhd" => "2160p",
            "5k" => "2880p",
            "8k" => "4320p",
            "16k" => "8640p",
            _ => &lowercase,
        };
        let parse_side = |side| parse_count(side, limits::SIDE).map_err(|reason| Error::invalid("size", text, reason));
        match (name.split_once(['x', '×', '*']), name.strip_suffix('p')) {
            (Some((width, height)), _) => Self::new(parse_side(width)?, parse_side(height)?),
            // The width is rounded to an even number, as in 854x480.
            (None, Some(height)) => parse_side(height).and_then(|height| Self::new((height * 8 + 4) / 9 * 2, height)),
            (None, None) => Err(Error::invalid("size", text, "expected WIDTHxHEIGHT, like 1920x1080, or 1080p or 4K")),
        }
    }
}

impl fmt::Display for Size {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}x{}", self.width, self.height)
    }
}
