//! Renders one chunk on the CPU.

use crate::color::antialias::{FIRST_PASS_FRACTION, REFINED_SAMPLES, Refinement, get_guide_area, is_selected};
use crate::color::params::ColorizeParams;
use crate::cpu::{
    self,
    colorize::{colorize, colorize_into},
};
use crate::diagnostics::Counts;
use crate::error::Result;
use crate::image::Depth;
use crate::parallel;
use crate::progress::Progress;
use crate::samples::chunk::RenderChunk;
use crate::samples::field::FieldView;
use crate::samples::texel::Texel;

/// Passes the chunk's pixels after its `refinement`, or without `params` its texels, to `read`.
pub(super) async fn render_on_cpu(
    chunk: &RenderChunk,
    params: Option<ColorizeParams<'_>>,
    refinement: Option<&Refinement>,
    progress: &Progress,
    read: Option<impl FnOnce(&[u8])>,
) -> Result<Counts> {
    let mut counts = Counts::default();
    let first_progress = progress.subrange(0.0..refinement.map_or(1.0, |_| FIRST_PASS_FRACTION));
    let texels = iterate_chunk(chunk, &|_, _| true, &first_progress, &mut counts).await?;
    let mut rgba = None;
    if let Some(ColorizeParams { color, pixels, depth }) = params {
        let field = FieldView { texels: &texels, layout: chunk.layout, area: chunk.area };
        let rgba = rgba.insert(colorize(color, field, pixels, depth));
        if let Some(Refinement { chunk: fine_chunk, color: fine_color, margin }) = refinement {
            let area = get_guide_area(pixels, chunk.area);
            let guide = colorize(color, field, area, Depth::Sixteen);
            let select_row = |y| {
                (pixels.x..pixels.x + pixels.width)
                    .map(|x| is_selected(guide.as_chunks().0, area, x, y))
                    .collect::<Vec<_>>()
            };
            let rows = parallel::map((pixels.y..pixels.y + pixels.height).collect(), 4, select_row);
            let has_pixel = |x: u32, y: u32| {
                rows.get(y.wrapping_sub(pixels.y) as usize).and_then(|row| row.get(x.wrapping_sub(pixels.x) as usize))
                    == Some(&true)
            };
            let mask = |x: u32, y: u32| {
                let readers = [
                    (x, y),
                    (x + margin, y),
                    (x, y + margin),
                    (x.saturating_sub(*margin), y),
                    (x, y.saturating_sub(*margin)),
                ];
                readers.into_iter().any(|(x, y)| has_pixel(x / REFINED_SAMPLES, y / REFINED_SAMPLES))
            };
            let progress = progress.subrange(FIRST_PASS_FRACTION..1.0);
            let texels = iterate_chunk(fine_chunk, &mask, &progress, &mut counts).await?;
            colorize_into(
                rgba,
                fine_color,
                FieldView { texels: &texels, area: fine_chunk.area, ..field },
                pixels,
                depth,
                has_pixel,
            );
        }
    }
    if let Some(read) = read {
        read(rgba.as_deref().unwrap_or(bytemuck::cast_slice(&texels)));
    }
    Ok(counts)
}

/// The texels of a chunk. Those of samples that `mask` rejects are unspecified.
async fn iterate_chunk(
    chunk: &RenderChunk,
    mask: cpu::SampleMask<'_>,
    progress: &Progress,
    counts: &mut Counts,
) -> Result<Vec<Texel>> {
    let RenderChunk { area, layout, ref regions } = *chunk;
    let mut texels = Vec::new();
    for (region, params) in regions {
        let progress = progress.subrange(region.get_fraction_range(area));
        let (region_texels, region_counts) = cpu::iterate_masked(params, *region, mask, &progress).await?;
        *counts += region_counts;
        if *region == area {
            texels = region_texels;
        } else {
            texels.resize(area.area() as usize * layout.texel_count(), Texel::default());
            region.copy_rows(&region_texels, area, &mut texels);
        }
    }
    Ok(texels)
}
