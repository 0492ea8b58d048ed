//! One BLA step, which maps the perturbation `dz` of a sample at offset `dc` to
//!
//! ```text
//! A w (1 + k1 u + k2 u^2 + ...),   w = dz + (B / A) dc,   u = w / 2^scale
//! ```
//!
//! Without the terms in `u` this is the usual `A dz + B dc`. Folding `dc` into `w` is exact to first order, so a series
//! in one variable covers both. The remainder, `A (dz_dc_error dc w + dc_squared_error dc^2)`, limits `|dc|`, and the
//! first two terms that a [`BlaStep`] truncates limit `|w|`. Magnitudes are logarithms in units of `1 / LOG2_SCALE`.
//!
//! For other formulas than `z^2 + c`, `A` and `B` are real 2x2 matrices.

use num_complex::Complex64;

use super::series::{BLA_TERM_COUNT, Series, TOLERANCE};
use crate::number::{ComplexExp, LOG2_SCALE};

/// The coefficients of a sequence of iterations, with enough terms to merge it with others and to bound its error.
pub(in crate::orbit) trait SpanCoefficients: Copy + Send + Sync {
    /// The data of one iteration of the reference orbit.
    type Point: Copy + Send + Sync;

    fn get_z(point: &Self::Point) -> ComplexExp;

    /// The iterations from each point of `orbit`. `None` if a coefficient is out of range.
    fn from_orbit(orbit: &[Self::Point]) -> Option<Self>;

    /// `self`, then the iteration from `point`, then `next`.
    fn merge(&self, point: Self::Point, next: &Self) -> Option<Self>;

    /// The approximate base-2 logarithm of the largest valid `|dz|`.
    fn scale(&self) -> i32;

    /// An estimate of the `scale` that [`merge`](Self::merge) would give, at a fraction of its cost.
    fn estimate_merged_scale(&self, point: Self::Point, next: &Self) -> i32;

    fn validity_radius(&self) -> ValidityRadius;

    fn build_step(&self, length: u64, target: u32) -> BlaStep;
}

/// Exclusive upper bounds on `|dz|` and `|dc|`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BlaBounds {
    pub max_dz: i32,
    pub max_dc: i32,
}

/// The region in which a step is accurate to [`TOLERANCE`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct ValidityRadius {
    /// Set by the truncation of the series in `u`.
    pub(super) series: BlaBounds,
    /// Set by the truncated terms in `dc`.
    pub(super) max_dc: i32,
    /// Whether the step crosses a gap. A sample that cannot take it loses precision, so `max_dc` is never tightened.
    pub(super) is_gap: bool,
}

impl ValidityRadius {
    /// From the magnitudes of `B / A` and of the two terms of the remainder.
    pub(super) fn new(series: &Series, b_over_a: ComplexExp, errors: [ComplexExp; 2]) -> Self {
        let radius = series.get_radius();
        let b_over_a = b_over_a.log2_fixed();
        let [dz_dc_error, dc_squared_error] = errors.map(ComplexExp::log2_fixed);
        let series = BlaBounds { max_dz: radius - LOG2_SCALE / 4, max_dc: radius - LOG2_SCALE - b_over_a };
        Self { series, max_dc: TOLERANCE - dz_dc_error.max(dc_squared_error - b_over_a.max(0)), is_gap: false }
    }

    /// The bounds at which the truncation error is `2^extra_bits` times smaller.
    #[inline(always)]
    pub fn tighten(self, extra_bits: i32) -> BlaBounds {
        let reduction = extra_bits * LOG2_SCALE / (BLA_TERM_COUNT as i32 + 1);
        let dc_reduction = if self.is_gap { 0 } else { extra_bits * LOG2_SCALE };
        let max_dc = (self.series.max_dc - reduction).min(self.max_dc - dc_reduction);
        BlaBounds { max_dz: self.series.max_dz - reduction, max_dc }
    }
}

/// The polynomial that samples evaluate. It applies after one ordinary iteration from its node.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BlaStep {
    pub radius: ValidityRadius,
    /// The number of iterations skipped, excluding the ordinary one.
    pub length: u64,
    /// The index of the node at which it ends.
    pub target: u32,
    pub a: ComplexExp,
    /// For a formula that is not conformal this is `B`, and the step is `A dz + B dc`.
    pub b_over_a: ComplexExp,
    /// The antilinear parts of `a` and `b_over_a`, in their units.
    pub antilinear: [Complex64; 2],
    pub scale: i32,
    pub terms: [Complex64; BLA_TERM_COUNT],
}
