use super::size::Size;

/// A position relative to the center of the image, or a movement, in image heights with y up.
///
/// The unit is independent of the resolution. A [`Screen`] converts from pixels or logical points.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(deny_unknown_fields))]
pub struct Offset {
    /// To the right.
    pub x: f64,
    /// Upwards.
    pub y: f64,
}

impl Offset {
    /// The center of the image.
    pub const CENTER: Self = Self { x: 0.0, y: 0.0 };
}

/// A drawable and its scale factor. Its coordinates start at the top left corner, with y down.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Screen {
    /// The size in drawable pixels.
    pub size: Size,
    /// Drawable pixels in one logical point.
    pub pixels_per_point: f64,
}

impl Screen {
    /// A position in drawable pixels. The first pixel's center is at (0.5, 0.5).
    pub fn at_pixel(self, x: f64, y: f64) -> Offset {
        self.by_pixels(x - f64::from(self.size.width()) / 2.0, y - f64::from(self.size.height()) / 2.0)
    }

    /// A position in logical points.
    pub fn at_point(self, x: f64, y: f64) -> Offset {
        self.at_pixel(x * self.pixels_per_point, y * self.pixels_per_point)
    }

    /// A movement in drawable pixels.
    pub fn by_pixels(self, x: f64, y: f64) -> Offset {
        let height = f64::from(self.size.height());
        Offset { x: x / height, y: -y / height }
    }

    /// A movement in logical points.
    pub fn by_points(self, x: f64, y: f64) -> Offset {
        self.by_pixels(x * self.pixels_per_point, y * self.pixels_per_point)
    }
}

impl From<Size> for Screen {
    /// A screen with one pixel per point.
    fn from(size: Size) -> Self {
        Self { size, pixels_per_point: 1.0 }
    }
}
