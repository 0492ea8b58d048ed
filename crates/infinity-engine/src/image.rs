use crate::error::{Error, Result};
use crate::geometry::Size;

/// Bits in each channel of an [`Image`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Depth {
    /// One byte, dithered.
    #[default]
    Eight,
    /// Two bytes, the low one first.
    Sixteen,
}

impl Depth {
    /// Bytes in one RGBA pixel.
    pub fn bytes(self) -> usize {
        match self {
            Self::Eight => 4,
            Self::Sixteen => 8,
        }
    }
}

/// A rendered image: opaque sRGB pixels, row by row from the top.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Image {
    /// Its size.
    pub size: Size,
    /// The width of a channel.
    pub depth: Depth,
    /// Red, green, blue and alpha of each pixel.
    pub rgba: Vec<u8>,
}

impl Image {
    /// Wraps pixel data in the layout of [`rgba`](Self::rgba).
    ///
    /// # Errors
    /// [`Error::Invalid`] if the length of `rgba` is not `size.area() * depth.bytes()`.
    pub fn new(size: Size, depth: Depth, rgba: Vec<u8>) -> Result<Self> {
        let expected_length = size.area() * depth.bytes() as u64;
        if rgba.len() as u64 == expected_length {
            return Ok(Self { size, depth, rgba });
        }
        Err(Error::invalid(
            "rgba length",
            rgba.len(),
            format!("a {size} image of this depth has {expected_length} bytes"),
        ))
    }
}

impl std::fmt::Debug for Image {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Image({}, {:?})", self.size, self.depth)
    }
}

/// Gives `ImageRgba8`, without a copy, or `ImageRgba16`. Fails if [`Image::rgba`] has been resized.
#[cfg(feature = "image")]
impl TryFrom<Image> for ::image::DynamicImage {
    type Error = Error;

    fn try_from(image: Image) -> Result<Self> {
        let image = Image::new(image.size, image.depth, image.rgba)?;
        let too_large = || Error::TooLarge(format!("a {} image exceeds the address space", image.size));
        let width = image.size.width();
        let height = image.size.height();
        match image.depth {
            Depth::Eight => ::image::RgbaImage::from_raw(width, height, image.rgba).map(Self::ImageRgba8),
            Depth::Sixteen => {
                let channels = image.rgba.as_chunks().0.iter().copied().map(u16::from_le_bytes).collect();
                ::image::ImageBuffer::from_raw(width, height, channels).map(Self::ImageRgba16)
            }
        }
        .ok_or_else(too_large)
    }
}

/// Rounds 16-bit channels to 8 bits. Fails if [`Image::rgba`] has been resized.
#[cfg(feature = "image")]
impl TryFrom<Image> for ::image::RgbaImage {
    type Error = Error;

    fn try_from(image: Image) -> Result<Self> {
        ::image::DynamicImage::try_from(image).map(::image::DynamicImage::into_rgba8)
    }
}
