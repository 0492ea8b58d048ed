//! Coloring of stored samples.

use super::Renderer;
use crate::color::params::{ColorParams, ColorUniforms, ColorizeParams};
use crate::color::range::{RANGE_PROBE_COUNT, estimate_range};
use crate::cpu::colorize::colorize;
use crate::error::{Error, Result};
use crate::geometry::{Size, Tile};
use crate::image::{Depth, Image};
use crate::limits;
use crate::samples::chunk::split_into_chunks;
use crate::samples::field::{Field, FieldView};
use crate::scene::{Appearance, ColorRange};
use crate::task::block_on;

impl Renderer {
    /// Colors a field without iterating, one pixel for each sample. That runs on the CPU, unless `appearance` has a
    /// shader.
    ///
    /// # Errors
    /// [`Error::Invalid`] if `appearance` uses the distance estimate or the final angle, and `field` has neither.
    pub fn colorize(&mut self, field: &Field, appearance: &Appearance, depth: Depth) -> Result<Image> {
        appearance.validate()?;
        if appearance.needs_distance() && !field.layout.has_distance {
            return Err(Error::invalid(
                "field",
                field.size(),
                "has no distance estimates; compute it with this appearance",
            ));
        }
        let area = Tile::from(field.size());
        let counts =
            area.generate_r2_points(RANGE_PROBE_COUNT).filter_map(|point| field.smooth(point.x as u32, point.y as u32));
        let color = self.get_color_params(appearance, estimate_range(counts), area.height);
        let view = FieldView { texels: &field.texels, layout: field.layout, area };
        self.colorize_tile(view, &color, area, depth)
    }

    /// For an image `height` pixels high, whose counts lie near `view_range`.
    pub(crate) fn get_color_params(
        &mut self,
        appearance: &Appearance,
        view_range: ColorRange,
        height: u32,
    ) -> ColorParams {
        ColorParams {
            uniforms: ColorUniforms::new(appearance, view_range, height, 1),
            palette: self.palettes.get_or_build(appearance),
            shader: appearance.shader.clone(),
        }
    }

    /// Colors `pixels`, which lie within the area of `field`.
    pub(crate) fn colorize_tile(
        &mut self,
        field: FieldView,
        color: &ColorParams,
        pixels: Tile,
        depth: Depth,
    ) -> Result<Image> {
        let size = Size::new(pixels.width, pixels.height)?;
        limits::check_frame(size.area(), depth.bytes())?;
        if color.shader.is_none() {
            return Ok(Image { size, depth, rgba: colorize(color, field, pixels, depth) });
        }
        let mut rgba = vec![0; size.area() as usize * depth.bytes()];
        for tile in split_into_chunks(pixels, 1, 1, field.layout, self.get_max_pass_area()) {
            let Some(gpu) = &mut self.gpu else { break };
            let area = tile.expand(1).intersect(field.area).unwrap_or(tile);
            let chunk = FieldView { texels: &field.copy_tile(area), area, ..field };
            let params = ColorizeParams { color, pixels: tile, depth };
            let read = |bytes: &[u8]| tile.copy_rows(bytes, pixels, &mut rgba);
            let result = block_on(gpu.colorize(chunk, params, &self.progress, read));
            self.diagnostics.catch_gpu_error(&mut self.gpu, result)?;
        }
        if self.gpu.is_none() {
            self.check_cpu_support(color)?;
        }
        Ok(Image { size, depth, rgba })
    }
}
