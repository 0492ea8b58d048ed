//! The uniforms of `shaders/iterate/uniforms.wesl`, which documents the fields.

use glam::DVec2;

use super::pack::split_into_words;
use super::passes::{MAX_NARROW_LIMIT, PreparedPass};
use crate::geometry::Tile;
use crate::gpu::constants::{AFFINE_MAPPING, POLAR_MAPPING, RASTERIZED_MAPPING, SERIES_TILE_SIZE};
use crate::gpu_struct::gpu_struct;
use crate::number::QS;
use crate::samples::mapping::SampleMapping;
use crate::samples::params::IterationParams;

gpu_struct! {
    /// The list of tiles follows it.
    pub(super) struct IterationUniforms {
        right_re: QS,
        right_im: QS,
        down_re: QS,
        down_im: QS,
        c_re: QS,
        c_im: QS,
        to_samples: [f32; 4],
        sample_axes: [f32; 4],
        origin: [i32; 2],
        origin_fraction: [f32; 2],
        series_phase: [u32; 2],
        buffer_size: [u32; 2],
        end_indices: [u32; 2],
        cycle_start_indices: [u32; 2],
        wide_iteration_limit: [u32; 2],
        mapping_kind: u32,
        offset_exponent: i32,
        min_sample_width: f32,
        jitter: f32,
        is_julia: u32,
        start_state: u32,
        iteration_limit: u32,
        critical_start: u32,
        escape_exponent: i32,
        bailout: f32,
        near_zero: f32,
        small_delta: i32,
        steps_offset: u32,
        lookup_offset: u32,
        ranges_offset: u32,
        pub start_budget: u32,
        pub max_resume_budget: u32,
        pub total_resume_budget: f32,
        pub queue_index: u32,
        pub should_clear_queue: u32,
        zero: u32,
        _padding: u32,
    }
}

impl IterationUniforms {
    /// For a buffer that covers `area` of the mapping's samples.
    pub fn new(params: &IterationParams, pass: &PreparedPass, area: Tile) -> Self {
        let [c_re, c_im] = params.c.in_units_of(0).map(QS::from);
        let mut uniforms = Self {
            c_re,
            c_im,
            to_samples: params.mapping.to_samples().as_mat2().to_cols_array(),
            sample_axes: params.sample_axes.as_mat2().to_cols_array(),
            series_phase: [area.x % SERIES_TILE_SIZE, area.y % SERIES_TILE_SIZE],
            buffer_size: [area.width, area.height],
            is_julia: params.is_julia.into(),
            start_state: pass.start_state,
            wide_iteration_limit: split_into_words(params.iteration_limit),
            iteration_limit: params.iteration_limit.min(MAX_NARROW_LIMIT) as u32,
            bailout: params.bailout as f32,
            near_zero: params.gpu_thresholds.near_zero,
            small_delta: params.gpu_thresholds.small_delta,
            ..Self::default()
        };
        if let Some(reference) = &pass.reference {
            let ends = [0, reference.ranges.ends.len() - 1].map(|index| reference.ranges.ends[index]);
            uniforms.end_indices = ends.map(|end| end.index);
            uniforms.cycle_start_indices = ends.map(|end| end.cycle_start_index());
            uniforms.critical_start = reference.ranges.critical_starts[0];
            uniforms.escape_exponent = reference.ranges.escape_exponent;
            uniforms.steps_offset = reference.steps_offset;
            uniforms.lookup_offset = reference.lookup_offset;
            uniforms.ranges_offset = reference.ranges_offset;
        }
        let (mapping_kind, affine) = match &params.mapping {
            SampleMapping::Affine(affine) => (AFFINE_MAPPING, affine),
            SampleMapping::Rasterized(affine) => (RASTERIZED_MAPPING, affine),
            SampleMapping::Polar(polar) => {
                return Self { mapping_kind: POLAR_MAPPING, min_sample_width: polar.min_width() as f32, ..uniforms };
            }
        };
        if mapping_kind == AFFINE_MAPPING {
            let origin = DVec2::new(area.x.into(), area.y.into()) + 0.5 - affine.origin;
            uniforms.origin = origin.floor().as_ivec2().into();
            uniforms.origin_fraction = (origin - origin.floor()).as_vec2().into();
        }
        let [[right_re, right_im], [down_re, down_im]] = affine.steps.map(|step| step.map(QS::from));
        Self {
            right_re,
            right_im,
            down_re,
            down_im,
            mapping_kind,
            offset_exponent: affine.exponent,
            min_sample_width: affine.min_width as f32,
            jitter: affine.jitter as f32,
            ..uniforms
        }
    }
}
