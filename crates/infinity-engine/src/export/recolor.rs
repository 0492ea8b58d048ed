//! Colors the samples that an EXR stores, in bands.

use std::io::{self, Write};
use std::path::Path;

use super::exr_reader::RawReader;
use super::paths::{get_file_name, select_format};
use super::{ImageOptions, jpeg, png};
use crate::color::range::{RANGE_PROBE_COUNT, estimate_range};
use crate::error::{Error, Result};
use crate::files::OutputFile;
use crate::formats;
use crate::geometry::Tile;
use crate::image::{Depth, Image};
use crate::progress::Stage;
use crate::render::Renderer;
use crate::samples::field::FieldView;
use crate::scene::{Appearance, ColorRange, Scene};

const BAND_PIXELS: u32 = 1 << 21;

/// Colors the raw channels of `input`, an EXR from [`save_image`](super::save_image), into a `.png` or `.jpg`.
///
/// Nothing is iterated, so each pixel has one sample. A PNG is streamed in bounded memory. The image carries the scene
/// of `input` in the new `appearance`. An automatic range is chosen from the stored counts.
///
/// # Errors
/// [`Error::InFile`] if `input` is not such an EXR, and [`Error::Invalid`] for another format or a shard.
pub fn recolor(
    renderer: &mut Renderer,
    input: impl AsRef<Path>,
    appearance: &Appearance,
    path: impl AsRef<Path>,
    options: ImageOptions,
) -> Result<()> {
    let path = path.as_ref();
    let is_png = match (select_format(path, "png").as_str(), options.shard) {
        (_, Some(shard)) => return Err(Error::invalid("shard", shard, "recoloring is not split into parts")),
        ("png", _) => true,
        ("jpg" | "jpeg", _) if options.depth == Depth::Eight => false,
        ("jpg" | "jpeg", _) => return Err(Error::invalid("depth", 16, "only a .png has a choice of depth")),
        _ => return Err(Error::invalid("output", get_file_name(path), "expected a name ending in .png or .jpg")),
    };
    crate::limits::check_range("quality", options.quality, 1..=ImageOptions::MAX_QUALITY)?;
    let reader = RawReader::open(input.as_ref())?;
    let size = reader.size;
    let mut scene = Scene { appearance: appearance.clone(), ..formats::open(input.as_ref())?.value.with_samples(1) };
    scene.validate()?;
    if !is_png {
        jpeg::check_size(size)?;
    }
    let output = OutputFile::create(path)?;
    let view_range = find_range(&reader)?;
    scene.appearance.range.get_or_insert(view_range);
    let color = renderer.get_color_params(appearance, view_range, size.height());
    let segment_height = png::get_segment_height(size, 1);
    let bounds = Tile::from(size);
    let band_height = (BAND_PIXELS / size.width()).max(1).next_multiple_of(segment_height);
    let bands = bounds.split(size.width(), band_height).map(|band| -> Result<Image> {
        renderer.progress.report(Stage::Pixels, band.get_fraction_range(bounds).start)?;
        let area = band.expand(1).intersect(bounds).unwrap_or(band);
        let texels = reader.read_rows(area.y..area.y + area.height)?;
        renderer.colorize_tile(
            FieldView { texels: &texels, layout: RawReader::LAYOUT, area },
            &color,
            band,
            options.depth,
        )
    });
    if !is_png {
        let mut rgba = Vec::with_capacity(size.area() as usize * Depth::Eight.bytes());
        for band in bands {
            rgba.extend(band?.rgba);
        }
        return jpeg::write(output, &rgba, size, &scene, options.quality);
    }
    let result = output.commit(|file| {
        file.write_all(&png::encode_header(size, options.depth, &scene.to_string()))?;
        let mut checksum = png::Checksum::EMPTY;
        for band in bands {
            for segment in png::encode_segments(&band.map_err(io::Error::other)?, segment_height)? {
                file.write_all(&segment.bytes)?;
                checksum = checksum.combine(segment.checksum);
            }
        }
        file.write_all(&png::encode_trailer(checksum))
    });
    result.map_err(|error| match error {
        Error::Write { path, cause } => cause.downcast().unwrap_or_else(|cause| Error::Write { path, cause }),
        error => error,
    })
}

/// The automatic range, from probes in a few rows, so that little of the file is decompressed.
fn find_range(reader: &RawReader) -> Result<ColorRange> {
    const ROW_COUNT: u32 = 16;
    let mut counts = Vec::new();
    let mut points: Vec<_> = Tile::from(reader.size).generate_r2_points(RANGE_PROBE_COUNT).collect();
    points.sort_by(|a, b| a.y.total_cmp(&b.y));
    for group in points.chunks((RANGE_PROBE_COUNT / ROW_COUNT) as usize) {
        let row = group[group.len() / 2].y as u32;
        let texels = reader.read_rows(row..row + 1)?;
        counts.extend(
            group.iter().filter_map(|point| texels[point.x as usize * RawReader::LAYOUT.texel_count()].smooth()),
        );
    }
    Ok(estimate_range(counts.into_iter()))
}
