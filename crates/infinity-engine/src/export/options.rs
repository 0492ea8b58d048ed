//! Options for image and movie export.

use std::fmt;
use std::str::FromStr;

use super::shard::Shard;
use crate::error::{Error, Result};
use crate::image::Depth;

/// How [`save_image`](super::save_image) writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageOptions {
    /// A PNG's bit depth.
    pub depth: Depth,
    /// A JPEG's quality, from 1 to 100.
    pub quality: u8,
    /// Renders one part of a PNG or `.npy`, for [`assemble`](super::assemble) to join.
    pub shard: Option<Shard>,
    /// Discards any work in the [`checkpoint_directory`](super::checkpoint_directory), instead of resuming it.
    pub restart: bool,
}

impl Default for ImageOptions {
    fn default() -> Self {
        Self { depth: Depth::Eight, quality: 95, shard: None, restart: false }
    }
}

impl ImageOptions {
    /// The highest [`quality`](Self::quality).
    pub const MAX_QUALITY: u8 = 100;

    /// Sets [`depth`](Self::depth).
    #[must_use]
    pub fn with_depth(self, depth: Depth) -> Self {
        Self { depth, ..self }
    }

    /// Sets [`quality`](Self::quality).
    #[must_use]
    pub fn with_quality(self, quality: u8) -> Self {
        Self { quality, ..self }
    }

    /// Sets [`shard`](Self::shard).
    #[must_use]
    pub fn with_shard(self, shard: impl Into<Option<Shard>>) -> Self {
        Self { shard: shard.into(), ..self }
    }

    /// Sets [`restart`](Self::restart).
    #[must_use]
    pub fn with_restart(self, restart: bool) -> Self {
        Self { restart, ..self }
    }
}

/// A video's compression format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Codec {
    /// H.264 in 4:2:0, by x264.
    H264,
    /// HEVC in 4:2:0, by x265.
    Hevc,
    /// AV1 in 4:2:0, by SVT-AV1. It needs an `.mp4`.
    Av1,
    /// ProRes 422 HQ. It needs a `.mov`, and has 10 bits.
    ProRes,
}

impl Codec {
    /// Every codec.
    pub const ALL: [Self; 4] = [Self::H264, Self::Hevc, Self::Av1, Self::ProRes];

    /// The name on the command line.
    pub fn name(self) -> &'static str {
        ["h264", "hevc", "av1", "prores"][self as usize]
    }
}

impl FromStr for Codec {
    type Err = Error;
    fn from_str(name: &str) -> Result<Self> {
        let found = Self::ALL.into_iter().find(|codec| codec.name().eq_ignore_ascii_case(name.trim()));
        found.ok_or_else(|| Error::unknown_name("codec", name, Self::ALL.map(Self::name)))
    }
}

impl fmt::Display for Codec {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

/// How [`save_movie`](super::save_movie) writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MovieOptions {
    /// A video's codec. `None` selects H.264 for an `.mp4`, and ProRes for a `.mov`.
    pub codec: Option<Codec>,
    /// The bits in each channel: 8 or 10 for a video, and 8 or 16 for PNG frames. `None` selects the lowest possible.
    pub bit_depth: Option<u8>,
    /// A video's rate factor, from 1 (best) to 51. ProRes has none.
    pub crf: u8,
    /// Fills the directory with exponential-map keyframes for zoomasm, instead of frames.
    pub keyframes: bool,
    /// Renders one part. A video then needs [`assemble`](super::assemble).
    pub shard: Option<Shard>,
    /// Discards the work that an earlier job saved for this output, instead of resuming it.
    pub restart: bool,
}

impl Default for MovieOptions {
    fn default() -> Self {
        Self { codec: None, bit_depth: None, crf: 18, keyframes: false, shard: None, restart: false }
    }
}

impl MovieOptions {
    /// The highest [`crf`](Self::crf).
    pub const MAX_CRF: u8 = 51;

    /// Sets [`codec`](Self::codec).
    #[must_use]
    pub fn with_codec(self, codec: impl Into<Option<Codec>>) -> Self {
        Self { codec: codec.into(), ..self }
    }

    /// Sets [`bit_depth`](Self::bit_depth).
    #[must_use]
    pub fn with_bit_depth(self, bit_depth: impl Into<Option<u8>>) -> Self {
        Self { bit_depth: bit_depth.into(), ..self }
    }

    /// Sets [`crf`](Self::crf).
    #[must_use]
    pub fn with_crf(self, crf: u8) -> Self {
        Self { crf, ..self }
    }

    /// Sets [`keyframes`](Self::keyframes).
    #[must_use]
    pub fn with_keyframes(self, keyframes: bool) -> Self {
        Self { keyframes, ..self }
    }

    /// Sets [`shard`](Self::shard).
    #[must_use]
    pub fn with_shard(self, shard: impl Into<Option<Shard>>) -> Self {
        Self { shard: shard.into(), ..self }
    }

    /// Sets [`restart`](Self::restart).
    #[must_use]
    pub fn with_restart(self, restart: bool) -> Self {
        Self { restart, ..self }
    }
}
