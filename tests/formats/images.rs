//! Scenes embedded in PNG, JPEG and EXR files.

use std::io::{Seek, Write};

use infinity_engine::formats;

use crate::{
    RED_THEN_BLUE, assert_rejected, create_f3, create_kfr, create_native_scene, create_temp_file, open_scene,
    parse_scene,
};

/// A PNG of one gray pixel, with `text` in a chunk of the given kind. `zTXt` comes after the pixels.
pub fn encode_png(kind: &str, text: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, 1, 1);
    encoder.add_text_chunk("Comment".into(), "Made with an editor".into()).unwrap();
    match kind {
        "tEXt" => encoder.add_text_chunk("Comment".into(), text.into()).unwrap(),
        "iTXt" => encoder.add_itxt_chunk("comment".into(), text.into()).unwrap(),
        _ => {}
    }
    let mut writer = encoder.write_header().unwrap();
    writer.write_image_data(&[128]).unwrap();
    if kind == "zTXt" {
        writer.write_text_chunk(&png::text_metadata::ZTXtChunk::new("Comment", text)).unwrap();
    }
    writer.finish().unwrap();
    bytes
}

/// A JPEG's markers, with `text` split over many comments.
pub fn encode_jpeg(text: &str) -> Vec<u8> {
    let encode_comment = |part: &[u8]| [&[0xff, 0xfe], &(part.len() as u16 + 2).to_be_bytes(), part].concat();
    let comments: Vec<u8> = text.as_bytes().chunks(50).flat_map(encode_comment).collect();
    [&b"\xff\xd8\xff\xe0\x00\x07JFIF\0\xff"[..], &comments, b"\xff\xda"].concat()
}

pub fn encode_exr(attribute: &str, text: &str) -> Vec<u8> {
    use exr::prelude::*;
    let mut image = Image::from_channels((1, 1), SpecificChannels::rgb(|_| (0.0f32, 0.0f32, 0.0f32)));
    image.attributes.other.insert(attribute.into(), AttributeValue::Text(text.into()));
    let mut bytes = std::io::Cursor::new(Vec::new());
    image.write().non_parallel().to_buffered(&mut bytes).unwrap();
    bytes.into_inner()
}

#[test]
fn embedded_scenes_are_read_from_images() {
    let native = parse_scene(&create_kfr(&format!("{RED_THEN_BLUE}RotateAngle: 33"))).to_string();
    for (attribute, text) in
        [("InfinityEngine", native), ("KallesFraktaler2+", create_kfr("")), ("Fraktaler3", create_f3(""))]
    {
        for image in [
            encode_png("tEXt", &text),
            encode_png("zTXt", &text),
            encode_png("iTXt", &text),
            encode_jpeg(&text),
            encode_exr(attribute, &text),
        ] {
            assert_eq!(open_scene(image).unwrap().value, parse_scene(&text));
        }
    }
    for image in [encode_png("none", ""), encode_jpeg(""), encode_exr("Other", &create_native_scene())] {
        assert_rejected(open_scene(image), &["no parameters"]);
    }
    let mut flipped_digit = encode_png("tEXt", &create_native_scene());
    let index = flipped_digit.windows(4).position(|digits| digits == b"7490").unwrap();
    flipped_digit[index] = b'8';
    assert_rejected(open_scene(flipped_digit), &["damaged"]);
}

#[test]
fn pixels_are_skipped_unread() {
    const HEADER_BYTES: usize = 33;
    const PIXEL_BYTES: u32 = 1 << 27;
    let image = encode_png("zTXt", &create_native_scene());
    let (_directory, path) = create_temp_file([&image[..HEADER_BYTES], &PIXEL_BYTES.to_be_bytes(), b"IDAT"].concat());
    // The sparse region is neither valid pixels nor a valid checksum.
    let mut large_file = std::fs::File::options().write(true).open(&path).unwrap();
    large_file.seek(std::io::SeekFrom::End(i64::from(PIXEL_BYTES) + 4)).unwrap();
    large_file.write_all(&image[HEADER_BYTES..]).unwrap();
    assert_eq!(formats::open(path).unwrap().value, parse_scene(&create_native_scene()));
}
