//! The state of eight samples that are perturbed together.

use fearless_simd::{f64x8, mask64x8, prelude::*, u64x8};

use crate::cpu::delta::{DeltaC, DeltaZ};
use crate::cpu::escape::SampleResult;
use crate::cpu::lanes::{ComplexSimd, LANES, LaneSet};
use crate::diagnostics::Counts;
use crate::samples::params::IterationParams;

/// What lanes must share to take floatexp steps together.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct OrbitCursor {
    /// The index into the reference orbit.
    pub index: u32,
    pub iteration: u64,
    /// The exponent of `dz`.
    pub exponent: i32,
}

/// `N` derivatives are tracked. `GENERAL` is for every formula but `z^2 + c`.
pub(super) struct Packet<'a, S: Simd, R, const N: usize, const GENERAL: bool> {
    pub simd: S,
    pub params: &'a IterationParams,
    pub dc: DeltaC<S, R>,
    /// The largest `|dc|`, in units of `1 / LOG2_SCALE`.
    pub log2_dc: i32,
    pub delta: DeltaZ<S, R, N>,
    pub cursors: [OrbitCursor; LANES],
    /// The lanes in each phase. An unfinished lane is in exactly one.
    pub floatexp_lanes: LaneSet,
    pub unscaled_lanes: LaneSet,
    pub direct_lanes: LaneSet,
    /// Lanes whose orbit contracted in the direct phase, and which never enter it again.
    pub contracting_lanes: LaneSet,
    pub unscaled_steps_left: u64x8<S>,
    /// The checkpoints of Brent's periodicity detection, and the counters that schedule them.
    pub checkpoint_dz: ComplexSimd<f64x8<S>>,
    pub checkpoint_cursors: [OrbitCursor; LANES],
    pub floatexp_step_counts: [u32; LANES],
    pub results: [SampleResult; LANES],
    pub counts: &'a mut Counts,
}

impl<S: Simd, R, const N: usize, const GENERAL: bool> Packet<'_, S, R, N, GENERAL> {
    #[inline(always)]
    pub fn mask(&self, lanes: LaneSet) -> mask64x8<S> {
        mask64x8::from_bitmask(self.simd, lanes)
    }

    /// The index of the formula's line that follows `iteration` iterations.
    #[inline(always)]
    pub fn get_line_index(&self, iteration: u64) -> usize {
        if GENERAL { self.params.formula.get_line_index(iteration) } else { 0 }
    }
}
