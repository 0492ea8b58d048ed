//! PNG from segments of rows that are filtered and compressed independently, on any core or machine.

use std::io;

use rayon::prelude::*;
use zlib_rs::adler32::{adler32, adler32_combine};
use zlib_rs::{Deflate, DeflateFlush};

use super::bands::MAX_BAND_SAMPLES;
use crate::geometry::Size;
use crate::image::{Depth, Image};

/// The checksum and length of the filtered rows, which end a PNG's compressed stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Checksum {
    pub adler: u32,
    pub length: u64,
}

impl Checksum {
    pub const EMPTY: Self = Self { adler: 1, length: 0 };

    /// The checksum of these rows followed by the `next`.
    pub fn combine(self, next: Self) -> Self {
        Self { adler: adler32_combine(self.adler, next.adler, next.length), length: self.length + next.length }
    }
}

/// The encoded bytes of consecutive rows.
pub(super) struct Segment {
    pub bytes: Vec<u8>,
    pub checksum: Checksum,
}

fn encode_chunk(kind: &[u8; 4], data: &[u8]) -> Vec<u8> {
    let crc = zlib_rs::crc32::crc32(zlib_rs::crc32::crc32(0, kind), data);
    [&(data.len() as u32).to_be_bytes(), kind, data, &crc.to_be_bytes()].concat()
}

/// The signature and the chunks that precede the first segment.
pub(super) fn encode_header(size: Size, depth: Depth, comment: &str) -> Vec<u8> {
    const ZLIB_HEADER: [u8; 2] = [0x78, 0x5e];
    [encode_metadata(size, depth, comment), encode_chunk(b"IDAT", &ZLIB_HEADER)].concat()
}

/// The signature and the chunks that precede the image data.
fn encode_metadata(size: Size, depth: Depth, comment: &str) -> Vec<u8> {
    const RGB: u8 = 2;
    const PERCEPTUAL: u8 = 0;
    let bits = depth.bytes() as u8 * 2;
    [
        b"\x89PNG\r\n\x1a\n".to_vec(),
        encode_chunk(
            b"IHDR",
            &[&size.width().to_be_bytes()[..], &size.height().to_be_bytes(), &[bits, RGB, 0, 0, 0]].concat(),
        ),
        encode_chunk(b"sRGB", &[PERCEPTUAL]),
        encode_chunk(b"tEXt", &[b"Comment\0", comment.as_bytes()].concat()),
    ]
    .concat()
}

/// The chunks that follow the last segment.
pub(super) fn encode_trailer(checksum: Checksum) -> Vec<u8> {
    const EMPTY_LAST_BLOCK: &[u8] = &[0x03, 0x00];
    [encode_chunk(b"IDAT", &[EMPTY_LAST_BLOCK, &checksum.adler.to_be_bytes()].concat()), encode_chunk(b"IEND", &[])]
        .concat()
}

/// Encodes a complete file.
pub(super) fn encode(image: &Image, comment: &str) -> io::Result<Vec<u8>> {
    let mut file = encode_header(image.size, image.depth, comment);
    let mut checksum = Checksum::EMPTY;
    for segment in encode_segments(image, get_segment_height(image.size, 1))? {
        file.extend(segment.bytes);
        checksum = checksum.combine(segment.checksum);
    }
    file.extend(encode_trailer(checksum));
    Ok(file)
}

/// Encodes a movie's frame on one core. Its fixed Huffman code is several times as fast as [`encode`]'s search for matches.
pub(super) fn encode_frame(rgba: &[u8], size: Size, depth: Depth, comment: &str) -> io::Result<Vec<u8>> {
    /// Few enough to be compressed from the cache.
    const SEGMENT_HEIGHT: usize = 32;
    let row_bytes = size.width() as usize * depth.bytes();
    let mut file = encode_metadata(size, depth, comment);
    file.reserve(rgba.len());
    let chunk_start = file.len();
    file.extend(b"\0\0\0\0IDAT");
    let mut compressor = fdeflate::Compressor::new(file)?;
    rgba.chunks(row_bytes * SEGMENT_HEIGHT)
        .try_for_each(|rows| compressor.write_data(&filter_segment(rows, row_bytes, depth)))?;
    let mut file = compressor.finish()?;
    let (length, chunk) = file[chunk_start..].split_at_mut(4);
    length.copy_from_slice(&i32::try_from(chunk.len() - 4).map_err(io::Error::other)?.to_be_bytes());
    let crc = zlib_rs::crc32::crc32(0, chunk);
    file.extend(crc.to_be_bytes().into_iter().chain(encode_chunk(b"IEND", &[])));
    Ok(file)
}

/// The rows in a segment. It depends only on the job's settings, so the file's bytes do not depend on the banding.
pub(super) fn get_segment_height(size: Size, samples: u32) -> u32 {
    const SEGMENT_SAMPLES: u64 = 1 << 16;
    /// A segment's first row compresses poorly.
    const MIN_ROWS: u64 = 8;
    let row_samples = u64::from(size.width()) * u64::from(samples.pow(2));
    SEGMENT_SAMPLES.div_ceil(row_samples).max(MIN_ROWS.min(MAX_BAND_SAMPLES / row_samples)) as u32
}

/// Encodes an image in segments of `segment_height` rows, in parallel.
pub(super) fn encode_segments(image: &Image, segment_height: u32) -> io::Result<Vec<Segment>> {
    let row_bytes = image.size.width() as usize * image.depth.bytes();
    let encode = |rgba| compress_rows(&filter_segment(rgba, row_bytes, image.depth));
    image.rgba.par_chunks(row_bytes * segment_height as usize).map(encode).collect()
}

fn filter_segment(rgba: &[u8], row_bytes: usize, depth: Depth) -> Vec<u8> {
    match depth {
        Depth::Eight => filter_rows::<4, 3>(rgba, row_bytes, |[red, green, blue, _]| [red, green, blue]),
        Depth::Sixteen => filter_rows::<8, 6>(rgba, row_bytes, |[r0, r1, g0, g1, b0, b1, ..]| [r1, r0, g1, g0, b1, b0]),
    }
}

/// Drops alpha and subtracts each byte's prediction. The first row uses `SUB`: the row above is in another segment.
fn filter_rows<const IN: usize, const OUT: usize>(
    rgba: &[u8],
    row_bytes: usize,
    rgb: impl Fn([u8; IN]) -> [u8; OUT],
) -> Vec<u8> {
    const SUB: u8 = 1;
    /// Compresses dithered images better than Paeth does.
    const AVERAGE: u8 = 3;
    let length = row_bytes / IN * OUT;
    // Both rows start with one zero pixel, the left neighbor of column 0.
    let mut row = vec![0; OUT + length];
    let mut above = row.clone();
    let mut filtered = Vec::with_capacity((1 + length) * (rgba.len() / row_bytes));
    for (index, pixels) in rgba.chunks_exact(row_bytes).enumerate() {
        for (target, &pixel) in row[OUT..].as_chunks_mut().0.iter_mut().zip(pixels.as_chunks().0) {
            *target = rgb(pixel);
        }
        let with_left = row[OUT..].iter().zip(&row);
        if index == 0 {
            filtered.push(SUB);
            filtered.extend(with_left.map(|(byte, &left)| byte.wrapping_sub(left)));
        } else {
            filtered.push(AVERAGE);
            filtered
                .extend(with_left.zip(&above[OUT..]).map(|((byte, &left), &up)| byte.wrapping_sub(left.midpoint(up))));
        }
        std::mem::swap(&mut row, &mut above);
    }
    filtered
}

fn compress_rows(filtered: &[u8]) -> io::Result<Segment> {
    const LEVEL: i32 = 4;
    const WINDOW_BITS: u8 = 15;
    const FLUSH_BYTES: usize = 16;
    let mut deflate = Deflate::new(LEVEL, false, WINDOW_BITS);
    let mut compressed = vec![0; zlib_rs::compress_bound(filtered.len()) + FLUSH_BYTES];
    let flushed = deflate.compress(filtered, &mut compressed, DeflateFlush::SyncFlush);
    if flushed.is_err() || deflate.total_out() == compressed.len() as u64 {
        return Err(io::Error::other(format!("cannot deflate a PNG segment of {} bytes", filtered.len())));
    }
    let checksum = Checksum { adler: adler32(1, filtered), length: filtered.len() as u64 };
    Ok(Segment { bytes: encode_chunk(b"IDAT", &compressed[..deflate.total_out() as usize]), checksum })
}
