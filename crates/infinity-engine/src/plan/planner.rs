//! The planner, which stills, live views, meshes and movies share.

use std::sync::Arc;

use glam::DVec2;
use web_time::Instant;

use super::iteration_limit::{LimitSearch, generate_probes};
use super::view::{MAX_REGION_SIDE, Region, RegionGeometry, View};
use crate::color::range::{RANGE_PROBE_COUNT, estimate_range};
use crate::cpu::{self, SampleResult};
use crate::diagnostics::{Counts, Diagnostics};
use crate::error::{Error, Result};
use crate::geometry::Tile;
use crate::limits;
use crate::number::{ComplexExp, Decimal, LOG2_SCALE};
use crate::orbit::ReferenceOrbit;
use crate::orbit::builder::OrbitParams;
use crate::orbit::exact::ExactReference;
use crate::orbit::reference::Reference;
use crate::progress::Progress;
use crate::samples::layout::SampleLayout;
use crate::samples::params::{IterationParams, PrecisionStrategy};
use crate::scene::ColorRange;

/// The smallest samples that direct iteration resolves in `f32`, as a power of two.
const MIN_LOG2_DIRECT_F32: i32 = -16;
/// In `f64`, about where BLA becomes faster, far above the limit of its precision.
const MIN_LOG2_DIRECT_F64: i32 = -32;
/// The `f64` kernel still forms offsets in `f32`.
const MAX_DIRECT_F64_ANISOTROPY: f64 = 16.0;
/// At larger offsets, BLA steps save less time than building the table takes.
const MAX_LOG2_BLA_OFFSET: i32 = -24;
/// The largest offset, in sample widths, that double-single resolves: 100 relative errors of 2^-43 are 0.012 there.
const MAX_DOUBLE_SINGLE_OFFSET: f64 = (1 << 30) as f64;

/// Which arithmetic samples go through.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Precision {
    /// The cheapest that keeps each pixel within 1/20 pixel of its center.
    #[default]
    Auto,
    /// Quad-single or double-double for every sample, with no iteration skipping.
    Exact,
    /// The published thresholds with no skipping, to a zoom of 1e25: a control for benchmarks.
    Baseline,
}

/// Where a planner reports its progress and adds its costs.
pub(crate) struct PlanContext<'a> {
    pub progress: &'a Progress,
    pub diagnostics: &'a mut Diagnostics,
}

/// Turns regions into [`IterationParams`], and caches the last reference. Clones share it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Planner {
    pub precision: Precision,
    /// Whether the cached reference may be used for any view that it is valid for. If not, it is used only
    /// where a new one would be identical.
    pub allows_reuse: bool,
    reference: Option<Arc<Reference>>,
    exact_reference: Option<(OrbitParams, Arc<ExactReference>)>,
}

impl Planner {
    pub fn new(precision: Precision, allows_reuse: bool) -> Self {
        Self { precision, allows_reuse, ..Self::default() }
    }

    /// Caches a caller's orbit, for the regions of `view` that it is valid for.
    pub async fn adopt_orbit(&mut self, orbit: &ReferenceOrbit, view: View<'_>, progress: &Progress) -> Result<()> {
        let use_bla = should_use_bla(&get_orbit_params(view, view.grid, 1)?);
        self.reference = Some(Arc::new(orbit.to_reference(use_bla, progress).await?));
        self.allows_reuse = true;
        Ok(())
    }

    /// The parameters with which to iterate `region`.
    pub async fn plan(
        &mut self,
        view: View<'_>,
        region: Region<'_>,
        limit: u64,
        context: &mut PlanContext<'_>,
    ) -> Result<IterationParams> {
        let geometry = region.get_geometry(view.get_mapping(view.grid.center()));
        if self.precision == Precision::Auto && !needs_quad_single(view, &geometry) {
            self.exact_reference = None;
            return self.plan_perturbation(view, region, limit, context).await;
        }
        if self.precision == Precision::Baseline && !view.scene.formula.is_quadratic() {
            return Err(Error::invalid("formula", &view.scene.formula, "baseline precision has only z^2 + c"));
        }
        let zoom = view.scene.viewport.zoom();
        if self.precision == Precision::Baseline && *zoom > Decimal::power_of_ten(limits::BASELINE_ZOOM_EXPONENT) {
            let reason = format!("baseline precision ends at 1e{}", limits::BASELINE_ZOOM_EXPONENT);
            return Err(Error::invalid("zoom", zoom, reason));
        }
        let params = OrbitParams {
            log2_view_radius: None,
            max_log2_gap_offset: None,
            ..get_orbit_params(view, view.grid, limit)?
        };
        let exact = self.get_exact_reference(&params, context).await?;
        let strategy = match self.precision {
            Precision::Baseline => {
                PrecisionStrategy::Baseline(self.get_reference(&params, false, context).await?, exact)
            }
            _ => PrecisionStrategy::Exact(exact),
        };
        Ok(IterationParams::new(view.scene, &params, geometry.mapping, strategy, 0))
    }

    /// The parameters of a whole view, if the cached reference is valid for it. It takes microseconds.
    pub fn try_plan_cached(&self, view: View, limit: u64) -> Option<IterationParams> {
        let region = Region::from(view.grid);
        let params = get_orbit_params(view, view.grid, limit).ok()?;
        let (reference, origin) = self.find_reusable_reference(view, view.grid, &params)?;
        let geometry = region.get_geometry(view.get_mapping(origin));
        (!needs_quad_single(view, &geometry)).then(|| create_params(view, geometry, reference, limit))
    }

    /// The scene's iteration limit, or one past which `region` stops changing.
    pub async fn find_iteration_limit(
        &mut self,
        view: View<'_>,
        region: Region<'_>,
        context: &mut PlanContext<'_>,
    ) -> Result<u64> {
        /// Of a view, and of one octave of an exponential map.
        const PROBE_COUNT: u32 = 1024;
        const POLAR_PROBE_COUNT: u32 = 256;
        /// Orbits mostly end by themselves, so requesting a long one saves computing it again.
        const MIN_REFERENCE_LIMIT: u64 = 1 << 20;
        if let Some(limit) = view.scene.iterations {
            return Ok(limit);
        }
        let mut positions =
            generate_probes(region.area, if region.polar.is_some() { POLAR_PROBE_COUNT } else { PROBE_COUNT });
        if region.polar.is_none() {
            positions.extend(view.generate_real_axis_points());
        }
        let mapping = region.get_geometry(view.get_mapping(view.grid.center())).mapping;
        view.scene.fractal().remove_interior_points(view.scene.viewport.center(), &mut positions, |&position| {
            let sample = mapping.sample(position);
            ComplexExp::new(sample.offset, sample.exponent)
        });
        let mut search = LimitSearch::new(positions);
        while !search.positions.is_empty() {
            let params =
                self.plan_perturbation(view, region, search.round_limit.max(MIN_REFERENCE_LIMIT), context).await?;
            let (results, counts) = run_probes(params.clone(), search.round_limit, &search.positions, context).await?;
            let Some(reference) = params.strategy.reference() else { break };
            search.finish_round(&results, counts.steps, reference);
        }
        Ok(search.get_limit())
    }

    /// The counts that the view's colors should span.
    pub async fn find_color_range(
        &mut self,
        view: View<'_>,
        limit: u64,
        context: &mut PlanContext<'_>,
    ) -> Result<ColorRange> {
        /// Without BLA, the few slowest probes would take as long as a GPU takes for the frame. So the limit starts
        /// low, and grows by the factor while over `1 / GROWTH_FACTOR` of the probes are unfinished.
        const INITIAL_LIMIT: u64 = 2000;
        const GROWTH_FACTOR: usize = 8;
        let params = self.plan_perturbation(view, view.grid.into(), limit, context).await?;
        let has_bla = params.strategy.reference().is_some_and(|reference| reference.has_bla);
        let positions: Vec<_> = view.grid.generate_r2_points(RANGE_PROBE_COUNT).collect();
        let mut probe_limit = if has_bla { limit } else { INITIAL_LIMIT };
        loop {
            let (results, _) = run_probes(params.clone(), probe_limit.min(limit), &positions, context).await?;
            let unfinished_count = results.iter().filter(|result| result.is_unfinished()).count();
            if probe_limit >= limit || unfinished_count <= results.len() / GROWTH_FACTOR {
                return Ok(estimate_range(results.iter().filter_map(|result| result.texel.smooth())));
            }
            probe_limit = probe_limit.saturating_mul(GROWTH_FACTOR as u64);
        }
    }

    /// The smooth counts at `positions`, which lie in `region`.
    #[cfg(feature = "export")]
    pub async fn probe_counts(
        &mut self,
        view: View<'_>,
        region: Region<'_>,
        limit: u64,
        positions: &[DVec2],
        context: &mut PlanContext<'_>,
    ) -> Result<Vec<Option<f64>>> {
        let params = self.plan_perturbation(view, region, limit, context).await?;
        Ok(run_probes(params, limit, positions, context).await?.0.iter().map(|result| result.texel.smooth()).collect())
    }

    async fn plan_perturbation(
        &mut self,
        view: View<'_>,
        region: Region<'_>,
        limit: u64,
        context: &mut PlanContext<'_>,
    ) -> Result<IterationParams> {
        let area = region.get_reference_area(view);
        let params = get_orbit_params(view, area, limit)?;
        let (reference, origin) = match self.find_reusable_reference(view, area, &params) {
            Some(reusable) => reusable,
            None => (self.get_reference(&params, should_use_bla(&params), context).await?, area.center()),
        };
        context.diagnostics.reference_length = context.diagnostics.reference_length.max(reference.point_count());
        Ok(create_params(view, region.get_geometry(view.get_mapping(origin)), reference, limit))
    }

    /// The cached reference and its position, if it may replace the orbit of `params`.
    fn find_reusable_reference(&self, view: View, area: Tile, params: &OrbitParams) -> Option<(Arc<Reference>, DVec2)> {
        let is_reusable = |reference: &&Arc<Reference>| reference.is_reusable_for(params, should_use_bla(params));
        let reference = self.reference.as_ref().filter(|_| self.allows_reuse).filter(is_reusable)?;
        let position = view.position_of(&reference.params.reference_point);
        (position.distance(area.center()) < f64::from(MAX_REGION_SIDE)).then(|| (reference.clone(), position))
    }

    async fn get_reference(
        &mut self,
        params: &OrbitParams,
        use_bla: bool,
        context: &mut PlanContext<'_>,
    ) -> Result<Arc<Reference>> {
        // A reference that does not match is freed before the new one grows.
        self.reference.take_if(|reference| !reference.matches_exactly(params, use_bla));
        if let Some(reference) = &self.reference {
            return Ok(reference.clone());
        }
        let start_time = Instant::now();
        let reference = Reference::compute(params, use_bla, context.progress).await?;
        log::debug!("computed a reference of {} points in {:?}", reference.point_count(), start_time.elapsed());
        context.diagnostics.reference += start_time.elapsed().saturating_sub(reference.table_time);
        context.diagnostics.table += reference.table_time;
        context.diagnostics.references_computed += 1;
        Ok(self.reference.insert(Arc::new(reference)).clone())
    }

    async fn get_exact_reference(
        &mut self,
        params: &OrbitParams,
        context: &mut PlanContext<'_>,
    ) -> Result<Arc<ExactReference>> {
        self.exact_reference.take_if(|(cached_params, _)| cached_params != params);
        if let Some((_, reference)) = &self.exact_reference {
            return Ok(reference.clone());
        }
        let start_time = Instant::now();
        let reference = Arc::new(ExactReference::compute(params, context.progress).await?);
        context.diagnostics.reference += start_time.elapsed();
        context.diagnostics.references_computed += 1;
        self.exact_reference = Some((params.clone(), reference.clone()));
        Ok(reference)
    }
}

/// The orbit of the center of `area`.
fn get_orbit_params(view: View, area: Tile, iteration_limit: u64) -> Result<OrbitParams> {
    let mapping = view.get_mapping(area.center());
    let anisotropy_bits = view.scene.viewport.transform().anisotropy().log2().round() as i32;
    Ok(OrbitParams {
        max_log2_gap_offset: Some(mapping.max_log2_offset(area).div_euclid(LOG2_SCALE) + anisotropy_bits),
        reference_point: view.point_at(area.center())?,
        fractal: view.scene.fractal(),
        iteration_limit,
        log2_pixel_size: mapping.exponent,
        log2_view_radius: Some((area.height.min(area.width) / 2).max(1).ilog2() as i32),
    })
}

fn should_use_bla(params: &OrbitParams) -> bool {
    params.log2_pixel_size + params.log2_view_radius.unwrap_or(0) < MAX_LOG2_BLA_OFFSET
}

fn needs_quad_single(view: View, geometry: &RegionGeometry) -> bool {
    geometry.radius * view.scene.viewport.transform().anisotropy() > MAX_DOUBLE_SINGLE_OFFSET
}

fn create_params(view: View, geometry: RegionGeometry, reference: Arc<Reference>, limit: u64) -> IterationParams {
    let RegionGeometry { mapping, max_log2_offset, min_log2_sample_size, .. } = geometry;
    let has_direct_kernel = view.scene.julia.is_none() && !SampleLayout::from_scene(view.scene).has_distance;
    let allow_direct_f32 =
        has_direct_kernel && view.scene.formula.is_quadratic() && min_log2_sample_size >= MIN_LOG2_DIRECT_F32;
    let strategy = PrecisionStrategy::Perturbation { reference: reference.clone(), allow_direct_f32 };
    IterationParams {
        iteration_limit: limit,
        allow_direct_f64: has_direct_kernel
            && min_log2_sample_size >= MIN_LOG2_DIRECT_F64
            && view.scene.viewport.transform().anisotropy() <= MAX_DIRECT_F64_ANISOTROPY,
        ..IterationParams::new(view.scene, &reference.params, mapping, strategy, max_log2_offset)
    }
}

async fn run_probes(
    params: IterationParams,
    iteration_limit: u64,
    positions: &[DVec2],
    context: &mut PlanContext<'_>,
) -> Result<(Vec<SampleResult>, Counts)> {
    let start_time = Instant::now();
    let params = IterationParams { iteration_limit, layout: SampleLayout { has_distance: false }, ..params };
    let results = cpu::probe(&params, positions, context.progress).await;
    context.diagnostics.survey += start_time.elapsed();
    results
}
