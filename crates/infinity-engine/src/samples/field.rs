//! The result of iteration, before coloring.

use std::f32::consts::TAU;

use crate::geometry::{Size, Tile};
use crate::samples::layout::SampleLayout;
use crate::samples::texel::{DistanceTexel, Texel};

/// The exterior distance estimate of an escaping sample.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct DistanceEstimate {
    /// A vector away from the set, of length `|z| ln|z| / |z'|`, in samples right and down.
    pub vector: [f32; 2],
    /// The argument of the first iterate past the bailout radius of 256, in turns.
    pub angle: f32,
}

/// Smooth iteration counts on a grid of samples.
///
/// ```
/// use infinity_engine::{Renderer, Scene, Size};
/// let field = Renderer::cpu().field(&Scene::default(), Size::new(64, 36)?)?;
/// assert!(field.smooth(0, 0).is_some_and(|count| count < 3.0));
/// assert_eq!(field.smooth(38, 18), None);
/// # Ok::<(), infinity_engine::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Field {
    pub(crate) size: Size,
    pub(crate) layout: SampleLayout,
    pub(crate) texels: Vec<Texel>,
}

impl Field {
    /// The grid's size.
    pub fn size(&self) -> Size {
        self.size
    }

    /// The smooth count `n + 1 - log2(log2 |z_n|)`. `None` if the sample did not escape or is off the grid.
    pub fn smooth(&self, x: u32, y: u32) -> Option<f64> {
        self.get_sample(x, y)?[0].smooth()
    }

    /// Every smooth count, row by row.
    pub fn smooth_counts(&self) -> impl ExactSizeIterator<Item = Option<f64>> + '_ {
        self.texels.chunks_exact(self.layout.texel_count()).map(|sample| sample[0].smooth())
    }

    /// The distance estimate of an escaping sample, if the appearance uses that or the final angle.
    pub fn distance(&self, x: u32, y: u32) -> Option<DistanceEstimate> {
        self.smooth(x, y)?;
        let DistanceTexel { distance, angles } = bytemuck::cast(*self.get_sample(x, y)?.get(1)?);
        let [direction, angle] = angles.map(|angle| f32::from(angle) / DistanceTexel::FULL_TURN);
        let (sin, cos) = (direction * TAU).sin_cos();
        Some(DistanceEstimate { vector: [distance * cos, distance * sin], angle })
    }

    fn get_sample(&self, x: u32, y: u32) -> Option<&[Texel]> {
        let view = FieldView { texels: &self.texels, layout: self.layout, area: self.size.into() };
        (x < self.size.width() && y < self.size.height()).then(|| view.sample(x, y))
    }
}

/// The texels of `area`, which is part of an image's grid of samples.
#[derive(Clone, Copy)]
pub(crate) struct FieldView<'a> {
    pub texels: &'a [Texel],
    pub layout: SampleLayout,
    pub area: Tile,
}

impl<'a> FieldView<'a> {
    /// The texels of `tile`, which lies within the area.
    pub fn copy_tile(&self, tile: Tile) -> Vec<Texel> {
        let texel_count = self.layout.texel_count();
        let rows =
            self.texels.chunks_exact(self.area.width as usize * texel_count).skip((tile.y - self.area.y) as usize);
        let columns =
            (tile.x - self.area.x) as usize * texel_count..(tile.x - self.area.x + tile.width) as usize * texel_count;
        rows.take(tile.height as usize).flat_map(|row| &row[columns.clone()]).copied().collect()
    }

    /// The texels of the sample at `x`, `y`, clamped to the area.
    #[inline]
    pub fn sample(&self, x: u32, y: u32) -> &'a [Texel] {
        let column = x.saturating_sub(self.area.x).min(self.area.width - 1) as usize;
        let row = y.saturating_sub(self.area.y).min(self.area.height - 1) as usize;
        let texel_count = self.layout.texel_count();
        &self.texels[(row * self.area.width as usize + column) * texel_count..][..texel_count]
    }
}

impl std::fmt::Debug for Field {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Field({})", self.size)
    }
}
