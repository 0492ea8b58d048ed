//! Smooth counts as a NumPy array.

use rayon::prelude::*;

use super::png::{Checksum, Segment};
use crate::geometry::Size;
use crate::samples::field::Field;

pub(super) fn encode_header(size: Size) -> Vec<u8> {
    /// With the 10-byte preamble, this aligns the data to 64 bytes.
    const HEADER_BYTES: u16 = 118;
    let fields =
        format!("{{'descr': '<f8', 'fortran_order': False, 'shape': ({}, {}), }}", size.height(), size.width());
    let padded = format!("{fields:width$}\n", width = usize::from(HEADER_BYTES) - 1);
    [b"\x93NUMPY\x01\x00", &HEADER_BYTES.to_le_bytes()[..], padded.as_bytes()].concat()
}

pub(super) fn encode_segments(field: &Field) -> Vec<Segment> {
    const SEGMENT_SAMPLES: usize = 1 << 17;
    let encode = |texels: &[crate::samples::texel::Texel]| {
        let counts = texels
            .iter()
            .step_by(field.layout.texel_count())
            .map(|texel| texel.smooth().unwrap_or(f64::NAN).to_le_bytes());
        Segment { bytes: counts.collect::<Vec<_>>().into_flattened(), checksum: Checksum::EMPTY }
    };
    field.texels.par_chunks(SEGMENT_SAMPLES * field.layout.texel_count()).map(encode).collect()
}
