//! The map in main memory. `shaders/movie/` computes the same on the GPU.

use std::f32::consts::TAU;

use glam::{Affine2, U16Vec4, Vec2, Vec3, Vec4};
use rayon::prelude::*;

use super::backend::{FrameSink, MapBackend, MapChunk};
use super::camera::CameraPose;
use super::colors::{FrameColors, StripUniforms};
use super::frame::{FramePool, PixelFormat};
use super::layout::{MAX_OUTER_OCTAVES, MapLayout, MapLevel};
use super::yuv::convert_to_yuv;
use crate::color::params::ColorParams;
use crate::cpu::colorize::{encode_pixel, shade};
use crate::error::Result;
use crate::geometry::Tile;
use crate::gpu::constants::{FILTER_FOOTPRINT, FIRST_BLEND_OCTAVES, MIN_FILTER_RADIUS, ROW_PHASE_COUNT};
use crate::image::Depth;
use crate::render::Renderer;
use crate::samples::chunk::RenderChunk;
use crate::samples::field::FieldView;
use crate::samples::texel::Texel;
use crate::task::block_on;

/// The square root of each linear RGB channel in 16 bits, and padding.
type ColorTexel = [u16; 4];
const MAX_ROOT: f32 = u16::MAX as f32;

fn pack_color(color: Vec3) -> ColorTexel {
    (color.extend(0.0).saturate().sqrt() * MAX_ROOT + 0.5).as_u16vec4().into()
}

/// The inverse of [`pack_color`], multiplied by the square of [`MAX_ROOT`].
#[inline(always)]
fn unpack_unscaled(texel: ColorTexel) -> Vec4 {
    let roots = U16Vec4::from(texel).as_ivec4().as_vec4();
    roots * roots
}

/// The texels and weights of two linear taps along one axis.
#[inline(always)]
fn get_taps(center: f32, tap_offset: f32, length: u32) -> [(usize, f32); 4] {
    /// Keeps an operand positive, so that its cast rounds down.
    const BIAS: i32 = 16;
    let wrap = |texel: u32| texel.min(texel.wrapping_sub(length));
    let tap = |position: f32| {
        let before = (position + (BIAS as f32 - 0.5)) as i32 - BIAS;
        let fraction = position - 0.5 - before as f32;
        let texel = length.wrapping_add_signed(before);
        [(wrap(wrap(texel)) as usize, 1.0 - fraction), (wrap(wrap(texel + 1)) as usize, fraction)]
    };
    let [a, b] = tap(center - tap_offset);
    let [c, d] = tap(center + tap_offset);
    [a, b, c, d]
}

/// One level's ring buffer, as a frame reads it.
struct LevelSampler<'a> {
    level: &'a MapLevel,
    texels: &'a [ColorTexel],
    corner_row: f32,
}

impl LevelSampler<'_> {
    /// Filters at `turns` about the center, and `radius` pixels from it, which is `depth` octaves inside the corner.
    #[inline]
    fn filter(&self, turns: f32, radius: f32, depth: f32) -> Vec4 {
        let Tile { width, height, .. } = self.level.ring;
        let texel_width = radius * TAU / width as f32;
        let blur_variance = (texel_width * texel_width - FILTER_FOOTPRINT * FILTER_FOOTPRINT).max(0.0) / 5.0;
        let tap_offset = (1.0 / 16.0 - blur_variance).max(0.0).sqrt() / texel_width;
        let columns = get_taps(turns * width as f32, tap_offset, width);
        let mut sum = Vec4::ZERO;
        for (y, weight) in get_taps(self.corner_row + depth * self.level.rows_per_octave as f32, tap_offset, height) {
            let row = &self.texels[y * width as usize..];
            sum += columns.iter().map(|&(x, weight)| unpack_unscaled(row[x]) * weight).sum::<Vec4>() * weight;
        }
        sum / (4.0 * MAX_ROOT * MAX_ROOT)
    }
}

pub(super) struct CpuBackend<'a> {
    layout: &'a MapLayout,
    format: PixelFormat,
    sink: Option<FrameSink<'a>>,
    rings: Vec<Vec<ColorTexel>>,
    frames: FramePool,
    /// The 16-bit RGBA pixels from which a YUV frame is converted.
    rgba: Vec<[u16; 4]>,
}

impl<'a> CpuBackend<'a> {
    pub fn new(layout: &'a MapLayout, format: PixelFormat, sink: Option<FrameSink<'a>>) -> Self {
        let rings = layout.levels.iter().map(|level| vec![[0; 4]; level.ring.area() as usize]).collect();
        let rgba = vec![[0; 4]; format.chroma_row_step().map_or(0, |_| layout.frame.area() as usize)];
        Self { layout, format, sink, rings, frames: FramePool::new(layout.frame, format), rgba }
    }
}

/// Writes the RGBA bytes of the frame at `pose`.
fn resample(layout: &MapLayout, rings: &[Vec<ColorTexel>], pose: &CameraPose, depth: Depth, rgba: &mut [u8]) {
    /// A row of pixels crosses many rows of the map, so bands are traversed by columns, whose texels stay in the cache.
    const BAND_HEIGHT: usize = 16;
    let create_sampler = |(index, level): (usize, _)| LevelSampler {
        level,
        texels: &rings[index],
        corner_row: level.get_corner_ring_row(pose.octaves),
    };
    let samplers: Vec<_> = layout.levels.iter().enumerate().map(create_sampler).collect();
    let subframes: Vec<Affine2> = pose.subframes.iter().map(|subframe| subframe.as_affine2()).collect();
    let log2_corner_radius = layout.corner_radius.log2() as f32;
    let sample_map = |offset: Vec2| {
        let radius = offset.length().max(MIN_FILTER_RADIUS);
        let depth = (log2_corner_radius - radius.log2()).max(-MAX_OUTER_OCTAVES as f32);
        let turns = offset.y.atan2(offset.x) / TAU;
        let turns = if turns < 0.0 { turns + 1.0 } else { turns };
        let position = (depth - FIRST_BLEND_OCTAVES).clamp(0.0, (samplers.len() - 1) as f32);
        let index = position as usize;
        let filter = |index: usize| samplers[index].filter(turns, radius, depth);
        match 2.0 * (position - index as f32) {
            ..=0.0 => filter(index),
            1.0.. => filter(index + 1),
            weight => filter(index).lerp(filter(index + 1), weight),
        }
    };
    let center = Tile::from(layout.frame).center().as_vec2() - 0.5;
    let row_bytes = layout.frame.width() as usize * depth.bytes();
    rgba.par_chunks_mut(row_bytes * BAND_HEIGHT).enumerate().for_each(|(band_index, band)| {
        for x in 0..layout.frame.width() {
            for (row, y) in band.chunks_exact_mut(row_bytes).zip((band_index * BAND_HEIGHT) as u32..) {
                let offset = Vec2::new(x as f32 - center.x, center.y - y as f32);
                let sum: Vec4 = subframes.iter().map(|subframe| sample_map(subframe.transform_point2(offset))).sum();
                let pixel = &mut row[x as usize * depth.bytes()..][..depth.bytes()];
                encode_pixel((sum / subframes.len() as f32).min(Vec4::ONE).truncate(), x, y, depth, pixel);
            }
        }
    });
}

impl MapBackend for CpuBackend<'_> {
    type Samples = Vec<Texel>;

    fn iterate_chunk(&mut self, renderer: &mut Renderer, chunk: &RenderChunk) -> Result<Vec<Texel>> {
        let mut texels = Vec::new();
        let read = |bytes: &[u8]| texels = bytemuck::pod_collect_to_vec(bytes);
        block_on(renderer.render_chunk(chunk, None, 0.0..1.0, Some(read))).map(|()| texels)
    }

    fn upload_samples(&mut self, _: &mut Renderer, texels: Vec<Texel>) -> Result<Vec<Texel>> {
        Ok(texels)
    }

    fn download_samples(&mut self, _: &mut Renderer, samples: &Vec<Texel>) -> Result<Vec<Texel>> {
        Ok(samples.clone())
    }

    fn colorize_rows(
        &mut self,
        chunk: &MapChunk<Vec<Texel>>,
        level_index: usize,
        colors: &FrameColors,
        strip: StripUniforms,
    ) -> Result<()> {
        let field = FieldView { texels: &chunk.samples, layout: chunk.layout, area: chunk.area };
        let ColorParams { uniforms, ref palette, .. } = colors.params;
        let samples_per_axis = uniforms.samples_per_axis;
        let [first_x, first_y] = strip.origin;
        let ring_rows = self.rings[level_index].chunks_mut(self.layout.levels[level_index].column_count as usize);
        let select_row = |(row, ring_row): (_, u32)| {
            let y = first_y
                + (ring_row + strip.ring_height - (strip.ring_row + first_y) % strip.ring_height) % strip.ring_height;
            let phase =
                strip.phases[..strip.phase_count as usize].iter().find(|phase| phase[0] as u32 == y % ROW_PHASE_COUNT);
            Some((row, y, *phase.filter(|_| y < first_y + strip.size[1])?))
        };
        let rows: Vec<(&mut [ColorTexel], _, _)> = ring_rows.zip(0..).filter_map(select_row).collect();
        rows.into_par_iter().for_each(|(row, y, phase)| {
            for (texel, x) in row[first_x as usize..].iter_mut().zip(first_x..first_x + strip.size[0]) {
                let uniforms = strip.adjust_color(uniforms, phase, x, y);
                let mut sum = Vec3::ZERO;
                for dy in 1..=samples_per_axis {
                    for dx in 1..=samples_per_axis {
                        let [x, y] = [x * samples_per_axis + dx, y * samples_per_axis + dy];
                        let uniforms = colors.apply_palette_spline(uniforms, field.sample(x, y)[0].smooth());
                        sum += shade(&uniforms, palette, field, x, y);
                    }
                }
                *texel = pack_color(sum / samples_per_axis.pow(2) as f32);
            }
        });
        Ok(())
    }

    fn resample_frame(&mut self, index: u32, pose: &CameraPose) -> Result<()> {
        let mut frame = self.frames.allocate_frame(index);
        match self.format {
            PixelFormat::Rgba8 => resample(self.layout, &self.rings, pose, Depth::Eight, frame.as_mut()),
            PixelFormat::Rgba16 => resample(self.layout, &self.rings, pose, Depth::Sixteen, frame.as_mut()),
            format => {
                resample(self.layout, &self.rings, pose, Depth::Sixteen, bytemuck::cast_slice_mut(&mut self.rgba));
                convert_to_yuv(&self.rgba, self.layout.frame, format, frame.as_mut());
            }
        }
        self.sink.map_or(Ok(()), |sink| sink(vec![frame.0]))
    }
}
