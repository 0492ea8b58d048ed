//! Finds the parameters in a PNG, JPEG or EXR image, without reading its pixels.

use std::io::{self, BufReader, Read, Seek};

use exr::io::PeekRead;
use exr::meta::attribute::{self, AttributeValue};

use super::detect::Format;
use crate::error::{Error, Result};
use crate::limits::{FILE_BYTES, file_too_large_error};

const PNG_SIGNATURE: &[u8] = b"\x89PNG\r\n\x1a\n";
const JPEG_SIGNATURE: &[u8] = b"\xff\xd8";
const EXR_SIGNATURE: &[u8] = b"\x76\x2f\x31\x01";
const EXR_ATTRIBUTES: [&str; 3] = ["InfinityEngine", "KallesFraktaler2+", "Fraktaler3"];

/// The parameters in an image, or `None` if `file` is no image.
pub(super) fn read(mut file: impl Read + Seek) -> Result<Option<String>> {
    let mut start = Vec::new();
    let found = match file.by_ref().take(PNG_SIGNATURE.len() as u64).read_to_end(&mut start).map(|_| &start) {
        Err(cause) => Err(cause),
        Ok(start) if start == PNG_SIGNATURE => read_png_comment(file),
        Ok(start) if start.starts_with(JPEG_SIGNATURE) => read_jpeg_comments(file),
        Ok(start) if start.starts_with(EXR_SIGNATURE) => read_exr_attribute(file),
        _ => return Ok(None),
    };
    Err(match found {
        Ok(Some(text)) if Format::detect(&text).is_ok() => return Ok(Some(text)),
        Ok(_) => Error::Syntax("the image carries no parameters; editors and websites often strip them".into()),
        Err(cause) if cause.kind() == io::ErrorKind::FileTooLarge => file_too_large_error(),
        Err(cause) => Error::Syntax(format!("the image is damaged: {cause}")),
    })
}

fn read_array<const COUNT: usize>(reader: &mut impl Read) -> io::Result<[u8; COUNT]> {
    let mut bytes = [0; COUNT];
    reader.read_exact(&mut bytes).map(|()| bytes)
}

/// Reads `count` more bytes onto `buffer`, within the limit on a scene's size.
fn append(reader: &mut impl Read, count: u64, buffer: &mut Vec<u8>) -> io::Result<()> {
    let start = buffer.len();
    if start as u64 + count > FILE_BYTES {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    buffer.resize(start + count as usize, 0);
    reader.read_exact(&mut buffer[start..])
}

/// Seeks from chunk to chunk, since the comment may follow gigabytes of pixels.
fn read_png_comment(mut file: impl Read + Seek) -> io::Result<Option<String>> {
    const HEADER_CHUNK_BYTES: u64 = 25;
    const CHECKSUM_BYTES: u64 = 4;
    const KEYWORD: &[u8; 8] = b"Comment\0";
    let mut header = PNG_SIGNATURE.to_vec();
    append(&mut file, HEADER_CHUNK_BYTES, &mut header)?;
    let mut max_bytes = FILE_BYTES as usize;
    loop {
        let length = read_array(&mut file)?;
        let kind = read_array::<4>(&mut file)?;
        let mut remainder = u64::from(u32::from_be_bytes(length)) + CHECKSUM_BYTES;
        match &kind {
            b"IEND" => return Ok(None),
            b"tEXt" | b"zTXt" | b"iTXt" if remainder > KEYWORD.len() as u64 => {
                let keyword = read_array::<{ KEYWORD.len() }>(&mut file)?;
                remainder -= keyword.len() as u64;
                if keyword.eq_ignore_ascii_case(KEYWORD) {
                    let mut prefix = [&header[..], &length, &kind, &keyword].concat();
                    append(&mut file, std::mem::take(&mut remainder), &mut prefix)?;
                    let text = decode_png_text(&prefix, max_bytes)?;
                    if Format::detect(&text).is_ok() {
                        return Ok(Some(text));
                    }
                    max_bytes = max_bytes.checked_sub(text.len()).ok_or(io::ErrorKind::FileTooLarge)?;
                }
            }
            _ if !kind.iter().all(u8::is_ascii_alphabetic) => return Err(io::ErrorKind::InvalidData.into()),
            _ => {}
        }
        file.seek_relative(remainder as i64)?;
    }
}

/// Decodes the start of a PNG that has one text chunk, to at most `max_bytes` bytes.
fn decode_png_text(mut prefix: &[u8], max_bytes: usize) -> io::Result<String> {
    let mut decoder = png::StreamingDecoder::new();
    decoder.set_skip_ancillary_crc_failures(false);
    while !prefix.is_empty() {
        prefix = &prefix[decoder.update(prefix, None)?.0..];
    }
    let info = decoder.info().ok_or(io::ErrorKind::InvalidData)?;
    if let Some(mut chunk) = info.compressed_latin1_text.first().cloned() {
        chunk.decompress_text_with_limit(max_bytes)?;
        Ok(chunk.get_text()?)
    } else if let Some(mut chunk) = info.utf8_text.first().cloned() {
        chunk.decompress_text_with_limit(max_bytes)?;
        Ok(chunk.get_text()?)
    } else {
        Ok(info.uncompressed_latin1_text.first().ok_or(io::ErrorKind::InvalidData)?.text.clone())
    }
}

/// Joins the comment segments before the first scan: one holds under 64 KiB.
fn read_jpeg_comments(file: impl Read + Seek) -> io::Result<Option<String>> {
    const MARKER_PREFIX: u8 = 0xff;
    const COMMENT: u8 = 0xfe;
    const START_OF_SCAN: u8 = 0xda;
    const END_OF_IMAGE: u8 = 0xd9;
    let mut file = BufReader::new(file);
    file.seek(io::SeekFrom::Start(JPEG_SIGNATURE.len() as u64))?;
    let mut comments = Vec::new();
    loop {
        match read_array(&mut file)? {
            [MARKER_PREFIX, MARKER_PREFIX] => file.seek_relative(-1)?,
            [MARKER_PREFIX, START_OF_SCAN | END_OF_IMAGE] => return Ok(Some(String::from_utf8_lossy_owned(comments))),
            [MARKER_PREFIX, kind] => {
                // A length counts its own two bytes.
                let length = u16::from_be_bytes(read_array(&mut file)?).saturating_sub(2);
                match kind {
                    COMMENT => append(&mut file, length.into(), &mut comments)?,
                    _ => file.seek_relative(length.into())?,
                }
            }
            _ => return Err(io::ErrorKind::InvalidData.into()),
        }
    }
}

/// Searches the first header, which follows the signature and the version.
fn read_exr_attribute(file: impl Read + Seek) -> io::Result<Option<String>> {
    const NAME_BYTES: usize = 256;
    let mut header = PeekRead::new(BufReader::new(file).take(2 * FILE_BYTES));
    while !header.skip_if_eq(0)? {
        if let (name, Ok(AttributeValue::Text(text))) =
            attribute::read(&mut header, NAME_BYTES).map_err(io::Error::other)?
            && EXR_ATTRIBUTES.iter().any(|known| name.bytes() == known.as_bytes())
        {
            return Ok(Some(String::from_utf8_lossy(text.bytes()).into_owned()));
        }
    }
    Ok(None)
}
