//! A movie's frames, and their pixel formats.

use std::sync::mpsc::{Receiver, Sender, channel};

use crate::geometry::Size;

/// The layout of a [`Frame`]'s bytes. Rows run from the top, with no padding, and two-byte values are little-endian.
///
/// The YUV formats are three planes in limited range, with the BT.709 matrix on sRGB-encoded values. Chroma is sited
/// at the left, and its width and height are rounded up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PixelFormat {
    /// Opaque sRGB, a byte for each channel.
    Rgba8,
    /// Opaque sRGB, two bytes for each channel.
    Rgba16,
    /// 4:2:0, a byte for each sample.
    Yuv420p8,
    /// 4:2:0, with 10 bits in two bytes.
    Yuv420p10,
    /// 4:2:2, with 10 bits in two bytes.
    Yuv422p10,
}

impl PixelFormat {
    pub(super) fn bytes_per_sample(self) -> usize {
        if matches!(self, Self::Rgba8 | Self::Yuv420p8) { 1 } else { 2 }
    }

    /// The rows of pixels in one row of chroma. `None` for RGBA.
    pub(super) fn chroma_row_step(self) -> Option<u32> {
        match self {
            Self::Rgba8 | Self::Rgba16 => None,
            Self::Yuv420p8 | Self::Yuv420p10 => Some(2),
            Self::Yuv422p10 => Some(1),
        }
    }

    /// The length of a frame of `size`.
    pub fn get_byte_count(self, size: Size) -> usize {
        let get_chroma_area = |step| size.width().div_ceil(2) as usize * size.height().div_ceil(step) as usize;
        let area = size.area() as usize;
        self.chroma_row_step().map_or(4 * area, |step| area + 2 * get_chroma_area(step)) * self.bytes_per_sample()
    }
}

/// One frame of a movie. Dropping it lets a later frame reuse its memory.
pub struct Frame {
    index: u32,
    byte_count: usize,
    /// Padded to a multiple of four bytes.
    buffer: Vec<u8>,
    pool: Sender<Vec<u8>>,
}

impl Frame {
    /// Its position in the movie, counting from 0.
    pub fn index(&self) -> u32 {
        self.index
    }

    /// Its pixels, in the [`PixelFormat`] that was requested.
    pub fn bytes(&self) -> &[u8] {
        &self.buffer[..self.byte_count]
    }
}

impl Drop for Frame {
    fn drop(&mut self) {
        let _ = self.pool.send(std::mem::take(&mut self.buffer));
    }
}

impl std::fmt::Debug for Frame {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Frame({}, {} bytes)", self.index, self.byte_count)
    }
}

/// A frame that is being written.
pub(super) struct FrameBuffer(pub Frame);

impl AsMut<[u8]> for FrameBuffer {
    fn as_mut(&mut self) -> &mut [u8] {
        &mut self.0.buffer
    }
}

/// Allocates frames. Reusing their memory avoids page faults, which cost more than copying a frame.
pub(super) struct FramePool {
    byte_count: usize,
    sender: Sender<Vec<u8>>,
    receiver: Receiver<Vec<u8>>,
}

impl FramePool {
    pub fn new(size: Size, format: PixelFormat) -> Self {
        let (sender, receiver) = channel();
        Self { byte_count: format.get_byte_count(size), sender, receiver }
    }

    pub fn padded_byte_count(&self) -> usize {
        self.byte_count.next_multiple_of(4)
    }

    pub fn allocate_frame(&self, index: u32) -> FrameBuffer {
        let buffer = self.receiver.try_recv().unwrap_or_else(|_| vec![0; self.padded_byte_count()]);
        FrameBuffer(Frame { index, byte_count: self.byte_count, buffer, pool: self.sender.clone() })
    }
}
