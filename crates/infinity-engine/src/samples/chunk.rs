//! The part of an image that one iteration buffer holds.

use std::sync::Arc;

use glam::DVec2;

use super::layout::SampleLayout;
use super::mapping::SampleMapping;
use super::params::IterationParams;
use crate::geometry::Tile;

/// The texel capacity of the smallest storage binding, and the maximum dimension in tile coordinates.
const MAX_TEXEL_COUNT: u32 = 1 << 24;
const MAX_SIDE: u32 = 1 << 15;

pub(crate) struct RenderChunk {
    /// The samples of its buffer.
    pub area: Tile,
    pub layout: SampleLayout,
    /// Tiles that cover the area, each with the parameters of its reference.
    pub regions: Vec<(Tile, Arc<IterationParams>)>,
}

impl RenderChunk {
    /// The samples `area` of this chunk on a grid `factor` times as fine, displaced by [`jitter`](super::mapping::AffineMapping::jitter).
    pub fn subdivide(&self, factor: u32, jitter: f64, area: Tile) -> Self {
        let subdivide_region = |(region, params): &(Tile, Arc<IterationParams>)| {
            let mut params = resample(params, f64::from(factor).recip(), DVec2::ZERO);
            if let SampleMapping::Affine(affine) = &mut params.mapping {
                affine.jitter = jitter;
            }
            Some((region.scale(factor).intersect(area)?, Arc::new(params)))
        };
        Self { area, layout: self.layout, regions: self.regions.iter().filter_map(subdivide_region).collect() }
    }
}

/// `params` for samples that are `width` times as wide, and moved by `jitter`.
pub(crate) fn resample(params: &IterationParams, width: f64, jitter: DVec2) -> IterationParams {
    let mut params = params.clone();
    if let SampleMapping::Affine(affine) = &mut params.mapping {
        affine.origin = (affine.origin - jitter) / width;
        affine.steps = affine.steps.map(|step| step.map(|part| part * width));
        affine.min_width *= width;
    }
    params
}

/// Splits `pixels` so that each part's samples, with `margin` more on every side, fit one chunk of at most
/// `max_area` samples, or else one row of pixels.
pub(crate) fn split_into_chunks(
    pixels: Tile,
    samples_per_axis: u32,
    margin: u32,
    layout: SampleLayout,
    max_area: u64,
) -> impl Iterator<Item = Tile> {
    let width = pixels.width.min((MAX_SIDE - 2 * margin) / samples_per_axis);
    let max_area = max_area.min(u64::from(MAX_TEXEL_COUNT) / layout.texel_count() as u64) as u32;
    let row_count = (max_area / (width * samples_per_axis + 2 * margin)).min(MAX_SIDE);
    pixels.split(width, (row_count.saturating_sub(2 * margin) / samples_per_axis).max(1))
}
