//! The part of the map that is in memory, and which of its rows each frame has to color.
//!
//! Relief and line art depend on a frame's pixel size and rotation, so colors cannot be kept for the whole movie.
//! Coloring every row for every frame would cost several stills. Instead, the zoom and the rotation are counted in ticks,
//! and each tick updates one of `ROW_PHASE_COUNT` interleaved sets of rows. A row's lengths are then within 5% of the
//! frame's, and the mean of adjacent rows is within 1%. The result depends on the pose alone, not on earlier frames.

use std::collections::{BTreeMap, BTreeSet};
use std::f64::consts::TAU;
use std::ops::Range;

use super::backend::{MapBackend, MapChunk};
use super::camera::CameraPose;
use super::colors::{FrameColors, StripUniforms};
use super::layout::{MapLayout, MapLevel};
use crate::error::Result;
use crate::geometry::Tile;
use crate::gpu::constants::ROW_PHASE_COUNT;

/// The index of a level, and of a strip in it.
pub(super) type StripId = (usize, i64);

/// The pose for which the rows with one remainder are colored.
#[derive(Clone, Copy, PartialEq)]
struct RowPhase {
    remainder: u32,
    octaves: f64,
    turns: f64,
}

impl RowPhase {
    fn new(remainder: u32, pose: &CameraPose) -> Self {
        const TICKS_PER_OCTAVE: f64 = 64.0;
        const TICKS_PER_TURN: f64 = 1024.0;
        let period = f64::from(ROW_PHASE_COUNT);
        // Reversing the bits gives adjacent rows opposite errors.
        let phase = f64::from(remainder.reverse_bits() >> (u32::BITS - ROW_PHASE_COUNT.ilog2())) + 0.5;
        let quantize = |ticks: f64| ((ticks - phase) / period).round() * period + phase;
        Self {
            remainder,
            octaves: quantize(pose.octaves * TICKS_PER_OCTAVE) / TICKS_PER_OCTAVE,
            turns: quantize(pose.degrees / 360.0 * TICKS_PER_TURN) / TICKS_PER_TURN,
        }
    }
}

pub(super) struct MapWindow<'a, B: MapBackend> {
    pub backend: B,
    layout: &'a MapLayout,
    pub strips: BTreeMap<StripId, Vec<MapChunk<B::Samples>>>,
    /// The rows of each level that its ring buffer has, and the phases that they are colored for.
    colored_rows: Vec<Range<i64>>,
    phases: Vec<RowPhase>,
}

impl<'a, B: MapBackend> MapWindow<'a, B> {
    pub fn new(backend: B, layout: &'a MapLayout) -> Self {
        let colored_rows = vec![0..0; layout.levels.len()];
        Self { backend, layout, strips: BTreeMap::new(), colored_rows, phases: Vec::new() }
    }

    /// The strips that a frame reads.
    pub fn list_strips(&self, pose: &CameraPose) -> impl Iterator<Item = StripId> {
        self.layout.levels.iter().enumerate().flat_map(|(index, level)| {
            level.get_strip_range(&self.layout.get_row_range(level, pose)).map(move |strip| (index, strip))
        })
    }

    /// Completes the frames so far, and frees every strip but `retained`.
    pub fn evict_strips(&mut self, retained: &BTreeSet<StripId>) -> Result<()> {
        self.backend.flush()?;
        for (_, chunks) in self.strips.extract_if(.., |id, _| !retained.contains(id)) {
            chunks.into_iter().for_each(|chunk| self.backend.release_samples(chunk.samples));
        }
        Ok(())
    }

    /// Makes the next frame color all its rows.
    pub fn invalidate_colors(&mut self) {
        self.colored_rows.fill(0..0);
    }

    /// Updates the ring buffers for a frame whose strips are in memory.
    pub fn update_colors(&mut self, pose: &CameraPose, colors: &FrameColors) -> Result<()> {
        let phases: Vec<_> = (0..ROW_PHASE_COUNT).map(|remainder| RowPhase::new(remainder, pose)).collect();
        let changed_phases: Vec<_> = phases.iter().filter(|phase| !self.phases.contains(phase)).copied().collect();
        for (index, level) in self.layout.levels.iter().enumerate() {
            let rows = self.layout.get_row_range(level, pose);
            let colored = std::mem::replace(&mut self.colored_rows[index], rows.clone());
            let [kept_start, kept_end] = [colored.start, colored.end].map(|row| row.clamp(rows.start, rows.end));
            self.colorize_rows(index, rows.start..kept_start, &phases, colors)?;
            self.colorize_rows(index, kept_start..kept_end, &changed_phases, colors)?;
            self.colorize_rows(index, kept_end..rows.end, &phases, colors)?;
        }
        self.phases = phases;
        Ok(())
    }

    fn colorize_rows(
        &mut self,
        index: usize,
        rows: Range<i64>,
        phases: &[RowPhase],
        colors: &FrameColors,
    ) -> Result<()> {
        if rows.is_empty() || phases.is_empty() {
            return Ok(());
        }
        let level @ &MapLevel { column_count, rows_per_octave, strip_height, ring, .. } = &self.layout.levels[index];
        let strips = level.get_strip_range(&rows);
        for (&(_, strip), chunks) in self.strips.range((index, strips.start)..(index, strips.end)) {
            let first_row = strip * i64::from(strip_height);
            let [start, end] = [rows.start, rows.end].map(|row| (row - first_row).clamp(0, strip_height.into()) as u32);
            let mut uniforms = StripUniforms {
                ring_origin: [ring.x, ring.y],
                ring_height: ring.height,
                ring_row: first_row.rem_euclid(ring.height.into()) as u32,
                radians_per_column: (TAU / f64::from(column_count)) as f32,
                octaves_per_row: (rows_per_octave as f32).recip(),
                spline_offset: colors.spline_offset,
                spline_scale: colors.spline_scale,
                phase_count: phases.len() as u32,
                ..StripUniforms::default()
            };
            // For a frame at the scene's zoom.
            let log2_texels_per_pixel = (f64::from(column_count) / TAU / self.layout.corner_radius).log2()
                + first_row as f64 / f64::from(rows_per_octave);
            for (entry, phase) in uniforms.phases.iter_mut().zip(phases) {
                let rotation = phase.turns.rem_euclid(1.0) * TAU;
                *entry =
                    [phase.remainder.into(), log2_texels_per_pixel - phase.octaves, rotation, 0.0].map(|x| x as f32);
            }
            for chunk in chunks {
                if let Some(area) = chunk.texels.intersect(Tile { y: start, height: end - start, ..chunk.texels }) {
                    let strip = StripUniforms { origin: [area.x, area.y], size: [area.width, area.height], ..uniforms };
                    self.backend.colorize_rows(chunk, index, colors, strip)?;
                }
            }
        }
        Ok(())
    }
}
