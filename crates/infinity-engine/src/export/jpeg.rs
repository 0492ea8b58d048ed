//! JPEG, with the scene in comment segments.

use std::io::{self, Write};
use std::path::Path;

use jpeg_encoder::{ColorType, Encoder, SamplingFactor};

use super::bands::render_bands;
use crate::error::{Error, Result};
use crate::files::OutputFile;
use crate::geometry::Size;
use crate::image::Depth;
use crate::limits;
use crate::render::Renderer;
use crate::scene::Scene;

/// The largest width or height that libjpeg decodes.
const MAX_DIMENSION: u32 = 65_500;
const MAX_COMMENT_BYTES: usize = 65_533;
const COMMENT_MARKER: [u8; 2] = [0xff, 0xfe];

pub(super) fn check_size(size: Size) -> Result<()> {
    if size.width().max(size.height()) > MAX_DIMENSION {
        let reason = format!("a JPEG has at most {MAX_DIMENSION} pixels a side; use .png");
        return Err(Error::invalid("size", size, reason));
    }
    limits::check_frame(size.area(), Depth::Eight.bytes())
}

pub(super) fn save(renderer: &mut Renderer, scene: &Scene, size: Size, path: &Path, quality: u8) -> Result<()> {
    check_size(size)?;
    let output = OutputFile::create(path)?;
    let mut plan = renderer.plan(scene, size)?;
    let mut rgba = Vec::with_capacity(size.area() as usize * Depth::Eight.bytes());
    render_bands(renderer, &mut plan, 0..size.height(), 0, 1, |renderer, plan, band| {
        rgba.append(&mut renderer.render_tile(plan, band, Depth::Eight)?.rgba);
        Ok(())
    })?;
    write(output, &rgba, size, plan.scene(), quality)
}

pub(super) fn write(output: OutputFile, rgba: &[u8], size: Size, scene: &Scene, quality: u8) -> Result<()> {
    output.commit(|file| {
        let mut jpeg = Vec::new();
        let mut encoder = Encoder::new(&mut jpeg, quality);
        encoder.set_sampling_factor(SamplingFactor::R_4_4_4);
        encoder.encode(rgba, size.width() as u16, size.height() as u16, ColorType::Rgba).map_err(io::Error::other)?;
        // The JFIF segment must stay first. It follows the signature, and its length follows its marker.
        let (header, body) = jpeg.split_at(4 + usize::from(u16::from_be_bytes([jpeg[4], jpeg[5]])));
        file.write_all(header)?;
        for text in scene.to_string().as_bytes().chunks(MAX_COMMENT_BYTES) {
            file.write_all(&[&COMMENT_MARKER, &(text.len() as u16 + 2).to_be_bytes(), text].concat())?;
        }
        file.write_all(body)
    })
}
