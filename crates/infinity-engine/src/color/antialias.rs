//! Adaptive antialiasing. A first pass takes one sample at each pixel's center. The pixels around which that image is
//! not smooth are then rendered again on a finer, jittered grid. No pixel depends on how the image is split.

use super::params::ColorParams;
use crate::geometry::Tile;
use crate::samples::chunk::RenderChunk;

/// The samples of a selected pixel along each axis.
pub(crate) const REFINED_SAMPLES: u32 = 4;
/// The fraction of its cell over which a sample is jittered. More would add noise to gradients, which assume a grid.
pub(crate) const JITTER: f64 = 0.75;
/// The minimum contrast of a selected pixel: six steps of an 8-bit channel, in 16-bit units.
pub(crate) const MIN_CONTRAST: u32 = 6 * 257;
/// The fraction of a chunk's progress that the first pass reports.
pub(crate) const FIRST_PASS_FRACTION: f64 = 0.1;

/// The second pass.
pub(crate) struct Refinement {
    /// The finer grid over all the pixels, and its margin.
    pub chunk: RenderChunk,
    pub color: ColorParams,
    /// 1 if coloring reads a sample's neighbors, so that those around a selected pixel are iterated too, or else 0.
    pub margin: u32,
}

/// The pixels of the first pass that contrasts are computed from, for `pixels` of a chunk that covers `area`.
pub(crate) fn get_guide_area(pixels: Tile, area: Tile) -> Tile {
    pixels.expand(1).intersect(area).unwrap_or(pixels)
}

/// Whether any channel has a second difference of [`MIN_CONTRAST`] through a pixel of `guide`, a 16-bit image of `area`.
/// A linear ramp, which one sample renders exactly, has none. `shaders/color/mask_kernel.wesl` computes the same.
pub(crate) fn is_selected(guide: &[[u8; 8]], area: Tile, x: u32, y: u32) -> bool {
    let load = |dx: i32, dy: i32| {
        let column = (x - area.x).saturating_add_signed(dx).min(area.width - 1);
        let row = (y - area.y).saturating_add_signed(dy).min(area.height - 1);
        let channels: [[u8; 2]; 4] = bytemuck::cast(guide[(row * area.width + column) as usize]);
        glam::IVec4::from(channels.map(|bytes| u16::from_le_bytes(bytes).into()))
    };
    let center = 2 * load(0, 0);
    let get_difference = |(dx, dy): (i32, i32)| (load(dx, dy) + load(-dx, -dy) - center).abs();
    [(1, 0), (0, 1), (1, 1), (1, -1)].into_iter().any(|step| get_difference(step).max_element() >= MIN_CONTRAST as i32)
}
