//! Images that are streamed to disk: one thread renders, one encodes on all cores, and one writes.

use std::path::Path;

use super::bands::{render_bands, run_pipelined};
use super::job::Job;
use super::manifest::Manifest;
use super::parts::{ShardWriter, StreamFormat};
use super::png::{self, Segment};
use super::{ImageOptions, Shard, npy};
use crate::error::Result;
use crate::files::{OutputFile, to_write_error};
use crate::geometry::Size;
use crate::image::{Depth, Image};
use crate::render::Renderer;
use crate::samples::field::Field;
use crate::scene::Scene;

enum Band {
    Colors(Image),
    Counts(Field),
}

struct EncodedBand {
    row_count: u32,
    segments: Vec<Segment>,
}

pub(super) fn save(
    renderer: &mut Renderer,
    scene: &Scene,
    size: Size,
    path: &Path,
    format: StreamFormat,
    options: ImageOptions,
) -> Result<()> {
    let output = OutputFile::create(path)?;
    let depth = options.depth;
    let shard = options.shard.unwrap_or(Shard::WHOLE);
    let mut manifest = Manifest::new(format.name(), scene, size, renderer.precision)?
        .with("depth", if depth == Depth::Eight { 8 } else { 16 })
        .with("shards", shard.count);
    if let Some(shader) = &scene.appearance.shader {
        manifest = manifest.with("shader", shader.source());
    }
    // Planning can reject the scene, and a rejected restart must not discard saved work.
    let early_plan = options.restart.then(|| renderer.plan(scene, size)).transpose()?;
    let job = Job::open_parts(&output, manifest, options.shard, options.restart)?;

    let segment_height = png::get_segment_height(size, scene.samples);
    let segments = shard.select_range(size.height().div_ceil(segment_height));
    let get_first_row = |segment: u32| (segment * segment_height).min(size.height());
    let rows = get_first_row(segments.start)..get_first_row(segments.end);
    let encode = |band: Band| -> Result<EncodedBand> {
        Ok(match band {
            Band::Colors(image) => {
                let segments = png::encode_segments(&image, segment_height).map_err(to_write_error(path))?;
                EncodedBand { row_count: image.size.height(), segments }
            }
            Band::Counts(field) => {
                EncodedBand { row_count: field.size().height(), segments: npy::encode_segments(&field) }
            }
        })
    };
    let write_shard = || {
        let mut writer = ShardWriter::open(&job, &output, shard)?;
        let mut plan = early_plan.map_or_else(|| renderer.plan(scene, size), Ok)?;
        let completed_rows = writer.row_count();
        if shard.number == 1 && writer.is_empty() {
            let bytes = match format {
                StreamFormat::Png => png::encode_header(size, depth, &plan.scene().to_string()),
                StreamFormat::Npy => npy::encode_header(size),
            };
            writer.append(0, &[Segment { bytes, checksum: png::Checksum::EMPTY }])?;
        }
        let result = run_pipelined(
            |mut bands| {
                run_pipelined(
                    |mut encoded| {
                        encoded.try_for_each(|band: EncodedBand| writer.append(band.row_count, &band.segments))
                    },
                    |send| bands.try_for_each(|band| send(encode(band)?)),
                )
            },
            |send| {
                render_bands(renderer, &mut plan, rows, completed_rows, segment_height, |renderer, plan, band| {
                    send(match format {
                        StreamFormat::Png => Band::Colors(renderer.render_tile(plan, band, depth)?),
                        StreamFormat::Npy => Band::Counts(renderer.field_tile(plan, band)?),
                    })
                })
            },
        );
        match (result, options.shard) {
            (Ok(()), None) => writer.finish_output(format),
            (Ok(()), Some(_)) => writer.finish_shard(),
            (Err(error), _) => Err(writer.abort(error)),
        }
    };
    let result = write_shard();
    job.close(result)
}
