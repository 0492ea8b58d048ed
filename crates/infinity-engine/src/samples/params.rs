//! The inputs of an iteration kernel.

use std::sync::Arc;

use glam::DMat2;
use num_complex::Complex64;

use crate::formula::Formula;
use crate::number::ComplexDDExp;
use crate::orbit::bla::BlaLookupThresholds;
use crate::orbit::builder::OrbitParams;
use crate::orbit::exact::ExactReference;
use crate::orbit::reference::Reference;
use crate::samples::layout::SampleLayout;
use crate::samples::mapping::SampleMapping;
use crate::scene::Scene;

/// The bits by which the double-single kernel tightens the BLA tolerance. The `f64` coefficients allow no more.
pub(crate) const DOUBLE_SINGLE_EXTRA_BITS: i32 = 20;

/// The arithmetic in which samples are iterated.
#[derive(Clone, Debug)]
pub(crate) enum PrecisionStrategy {
    /// On a GPU, `f32` perturbation with an error estimate, then double-single for the glitched samples.
    Perturbation { reference: Arc<Reference>, allow_direct_f32: bool },
    /// Quad-single or double-double perturbation without BLA.
    Exact(Arc<ExactReference>),
    /// Two passes with the thresholds of [`crate::samples::baseline`].
    Baseline(Arc<Reference>, Arc<ExactReference>),
}

impl PrecisionStrategy {
    pub fn reference(&self) -> Option<&Arc<Reference>> {
        match self {
            Self::Perturbation { reference, .. } | Self::Baseline(reference, _) => Some(reference),
            Self::Exact(_) => None,
        }
    }

    pub fn exact_reference(&self) -> Option<&Arc<ExactReference>> {
        match self {
            Self::Exact(reference) | Self::Baseline(_, reference) => Some(reference),
            Self::Perturbation { .. } => None,
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct IterationParams {
    pub mapping: SampleMapping,
    pub strategy: PrecisionStrategy,
    /// The `c` of the reference orbit.
    pub c: ComplexDDExp,
    pub formula: Formula,
    pub is_julia: bool,
    /// The escape radius as a power of two: before the iteration limit, and at it.
    pub escape_exponent: i32,
    pub final_escape_exponent: i32,
    /// Its columns are the offsets of one sample to the right and one down, in units of a sample's size.
    pub sample_axes: DMat2,
    pub iteration_limit: u64,
    pub layout: SampleLayout,
    /// Whether direct `f64` iteration may replace the strategy.
    pub allow_direct_f64: bool,
    pub gpu_thresholds: BlaLookupThresholds,
    pub cpu_thresholds: BlaLookupThresholds,
    /// The bits by which the CPU tightens its tolerances, since it has no per-sample error estimate.
    pub cpu_extra_bits: i32,
    /// See [`Fractal::get_bailout`](crate::formula::Fractal::get_bailout).
    pub bailout: f64,
}

impl IterationParams {
    /// A column of [`sample_axes`](Self::sample_axes).
    #[inline(always)]
    pub fn get_sample_axis(&self, axis: usize) -> Complex64 {
        Complex64::new(self.sample_axes.col(axis).x, self.sample_axes.col(axis).y)
    }

    /// `max_log2_offset` bounds the distance of samples from the reference point, in units of `1 / LOG2_SCALE`.
    pub fn new(
        scene: &Scene,
        orbit: &OrbitParams,
        mapping: SampleMapping,
        strategy: PrecisionStrategy,
        max_log2_offset: i32,
    ) -> Self {
        const MIN_CPU_EXTRA_BITS: i32 = 6;
        let c = orbit.fractal.constant(&orbit.reference_point).to_dd_exp();
        let log2_dc = if orbit.fractal.is_julia() { i32::MIN } else { max_log2_offset };
        let anisotropy_bits = scene.viewport.transform().anisotropy().log2().round() as i32;
        let cpu_extra_bits = (MIN_CPU_EXTRA_BITS + anisotropy_bits).min(DOUBLE_SINGLE_EXTRA_BITS);
        let [gpu_thresholds, cpu_thresholds] = [0, cpu_extra_bits].map(|extra_bits| {
            let Some(reference) = strategy.reference() else { return BlaLookupThresholds::default() };
            let lines = reference.ranges.critical_starts.iter().zip(orbit.fractal.formula.lines());
            let thresholds =
                lines.map(|(&start, line)| reference.bla.compute_thresholds(start, line.degree, log2_dc, extra_bits));
            thresholds.reduce(BlaLookupThresholds::merge).unwrap_or_default()
        });
        Self {
            sample_axes: mapping.to_samples().inverse(),
            mapping,
            formula: orbit.fractal.formula.clone(),
            escape_exponent: orbit.fractal.escape_exponent(),
            final_escape_exponent: 1 + orbit.fractal.formula.get_attenuation_bits(),
            strategy,
            c,
            is_julia: orbit.fractal.is_julia(),
            iteration_limit: orbit.iteration_limit,
            layout: SampleLayout::from_scene(scene),
            allow_direct_f64: false,
            gpu_thresholds,
            cpu_thresholds,
            cpu_extra_bits,
            bailout: orbit.fractal.get_bailout(c.narrow().to_complex()),
        }
    }
}
