//! The exponential map for zoomasm: one raw EXR per octave, in Kalles Fraktaler's layout with `ImagPointsUp`.

use std::f64::consts::{PI, TAU};
use std::io::Cursor;
use std::ops::Range;

use glam::{DMat2, DVec2, Mat2, Vec2};

use super::sequence::FileSequence;
use crate::error::Result;
use crate::export::exr::{RawImage, with_distances};
use crate::export::job::Job;
use crate::files::to_write_error;
use crate::geometry::{Size, Tile, Transform};
use crate::movie::map::ExponentialMap;
use crate::movie::renderer::Movie;
use crate::progress::Stage;
use crate::render::Renderer;
use crate::samples::chunk::split_into_chunks;
use crate::samples::field::Field;
use crate::samples::layout::SampleLayout;
use crate::samples::mapping::PolarMapping;
use crate::task::block_on;

/// The size of a keyframe. Fails if it does not fit in memory.
pub(super) fn get_size(Movie { layout, scene, .. }: &Movie) -> Result<Size> {
    let level = &layout.levels[0];
    let size = Size::new(level.column_count * scene.samples, level.rows_per_octave * scene.samples)?;
    crate::limits::check_frame(size.area(), crate::export::exr::BYTES_PER_PIXEL).map(|()| size)
}

/// The number of keyframes that reaches the center pixel of the last frame.
pub(super) fn get_count(Movie { camera, layout, .. }: &Movie) -> u32 {
    (layout.corner_radius.log2() + 1.0 - camera.start_octaves).ceil() as u32
}

pub(super) struct KeyframeRenderer<'a> {
    renderer: &'a mut Renderer,
    map: ExponentialMap,
    polar: PolarMapping,
    size: Size,
    /// Converts a distance vector to the file's axes and unit.
    to_file: Mat2,
}

impl<'a> KeyframeRenderer<'a> {
    pub fn new(renderer: &'a mut Renderer, movie: &Movie) -> Result<Self> {
        let Movie { scene, camera, layout, .. } = movie;
        let size = get_size(movie)?;
        let columns = f64::from(size.width());
        let rows = f64::from(size.height());
        let map = ExponentialMap::new(renderer, scene, layout, None)?;
        // Columns run clockwise, and a sample lies at its texel's top left corner.
        let view = scene.viewport.transform();
        let mirror = DMat2::from_diagonal(DVec2::new(1.0, -1.0));
        let polar = PolarMapping {
            column_count: size.width(),
            rows_per_octave: size.height(),
            log2_outer_radius: layout.get_log2_corner_radius(scene) - camera.start_octaves + 0.5 / rows,
            transform: Transform(view.0 * mirror * DMat2::from_angle(-PI / columns)),
        };
        // From the map's axes and a texel's width to the screen's axes and `2 r / hypot(columns, rows)`.
        let to_file = DMat2::from_angle(PI / columns) * (TAU / columns * columns.hypot(rows) / 2.0);
        Ok(Self { renderer, map, polar, size, to_file: to_file.as_mat2() })
    }

    /// Writes the keyframes at `indices`, which remain of `total_count`.
    pub fn write_files(
        &mut self,
        job: &Job,
        sequence: &FileSequence,
        indices: &[u32],
        total_count: usize,
    ) -> Result<()> {
        let Self { ref mut renderer, ref mut map, ref polar, size, to_file } = *self;
        let raw_scene = with_distances(&map.scene);
        let sample_layout = SampleLayout::from_scene(&raw_scene);
        for (&index, completed_count) in indices.iter().zip(total_count - indices.len()..) {
            let bounds = Tile { y: index * size.height(), ..size.into() };
            let mut field =
                Field { size, layout: sample_layout, texels: bytemuck::zeroed_vec(2 * size.area() as usize) };
            for area in split_into_chunks(bounds, 1, 0, sample_layout, u64::MAX) {
                let Range { start, end } = area.get_fraction_range(bounds);
                let [start, end] =
                    [start, end].map(|fraction| (completed_count as f64 + fraction) / total_count as f64);
                let read = |bytes: &[u8]| area.copy_rows(bytes, bounds, bytemuck::cast_slice_mut(&mut field.texels));
                let chunk = map.plan_chunk(renderer, &raw_scene.appearance, polar, area)?;
                block_on(renderer.render_chunk(&chunk, None, start..end, Some(read)))?;
            }
            let mut raw = RawImage::default();
            let mut file = Cursor::new(Vec::new());
            let path = sequence.path(index);
            raw.push_field(&field, |vector| (to_file * Vec2::from(vector)).into());
            raw.write(&mut file, size, &map.scene).map_err(to_write_error(&path))?;
            job.write_file(&path, file.get_ref())?;
        }
        renderer.progress.report(Stage::Pixels, 1.0)
    }
}
