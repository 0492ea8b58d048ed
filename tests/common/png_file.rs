//! Reads PNG files with a decoder that shares no code with the library's encoder.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

/// The channel bytes of an sRGB file whose checksums are valid.
pub fn decode_png(path: &Path) -> Vec<u8> {
    let mut options = png::DecodeOptions::default();
    options.set_ignore_adler32(false);
    let file = BufReader::new(File::open(path).unwrap());
    let mut reader = png::Decoder::new_with_options(file, options).read_info().unwrap();
    assert!(reader.info().srgb.is_some());
    let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
    reader.next_frame(&mut bytes).unwrap();
    reader.finish().unwrap();
    bytes
}
