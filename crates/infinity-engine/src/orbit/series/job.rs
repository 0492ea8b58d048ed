//! The resumable computation of an orbit with gaps.

use dashu_int::Word;
use num_complex::Complex64;

use super::fixed::ComplexFixed;
use super::levels::{Iterate, Levels, Step};
use crate::error::Result;
use crate::limits;
use crate::number::{ComplexExp, SplitComplex};
use crate::orbit::arithmetic::big_int::get_leading_parts;
use crate::orbit::bla::{BlaCoefficients, BlaLeaf, SENTINEL_POINT, SpanCoefficients, build_leaves};
use crate::orbit::builder::{LoopConfig, LoopState, OrbitEnd};
use crate::progress::{Progress, Stage};

/// The estimated cost of one iteration of a stepwise orbit of `bits`, in products of words.
fn estimate_iteration_cost(bits: i32) -> u64 {
    const OVERHEAD_COST: u64 = 16;
    let word_count = u64::from(bits.unsigned_abs().div_ceil(Word::BITS));
    OVERHEAD_COST + word_count * word_count.isqrt()
}

pub(in crate::orbit) struct SeriesJob {
    config: LoopConfig,
    state: LoopState,
    /// The current point, as a constant polynomial.
    point: Iterate,
    /// The iterations from the first iterate to the current one, while they are valid for a gap.
    prefix: Option<BlaCoefficients>,
    levels: Levels,
    log2_closest_return: i32,
    /// The points since the last gap, which are in no leaf yet.
    pending: Vec<ComplexExp>,
    pub points: Vec<Complex64>,
    pub leaves: Vec<BlaLeaf<BlaCoefficients>>,
}

impl SeriesJob {
    /// For a Mandelbrot orbit.
    pub fn new(config: &LoopConfig) -> Self {
        let point = &config.params.reference_point;
        let c = ComplexFixed([&point.re, &point.im].map(|part| part.to_fixed(config.max_bits.into())));
        let c = Iterate::from_constant(c, config.max_bits);
        let mut state = LoopState::new(&config.params);
        state.advance(ComplexExp::ZERO);
        Self {
            config: config.clone(),
            state,
            point: c.clone(),
            prefix: BlaCoefficients::from_orbit(&[]),
            levels: Levels::new(c),
            log2_closest_return: i32::MAX,
            pending: vec![ComplexExp::ZERO],
            points: vec![Complex64::ZERO],
            leaves: Vec::new(),
        }
    }

    /// Iterates until the orbit ends, or until it has cost `budget` stepwise iterations more than it has covered.
    pub async fn run(&mut self, budget: u64, progress: &Progress) -> Result<Option<OrbitEnd>> {
        /// A point has at most one leaf.
        const MAX_BYTES_PER_POINT: u64 = 1024;
        const MEMORY_CHECK_INTERVAL: u32 = 1 << 16;
        let iteration_cost = estimate_iteration_cost(self.config.max_bits);
        while self.get_cost() / iteration_cost <= budget + self.state.iteration {
            progress
                .report(Stage::Reference, self.state.iteration as f64 / self.config.params.iteration_limit as f64)?;
            progress.yield_if_expired().await?;
            let z =
                SplitComplex::new(get_leading_parts(&self.point.polynomial.0[0].0, self.point.fraction_bits.into()))
                    .narrow();
            let level_index = self.levels.find_level(2.0 * z.log2());
            if level_index.is_some_and(|index| !self.levels.is_computed(index)) {
                self.levels.advance_series();
                continue;
            }
            let index = self.points.len() as u32;
            if let Some(termination) = self.config.find_termination(&mut self.state, z, z.mul_pow2(1), index) {
                self.push_node(BlaLeaf::from_last_point(index, self.state.iteration, z));
                return Ok(Some(OrbitEnd { index, iteration: self.state.iteration, termination }));
            }
            self.update_levels(z);
            self.advance(z, level_index);
            if index.is_multiple_of(MEMORY_CHECK_INTERVAL) {
                limits::check_memory(u64::from(index) * MAX_BYTES_PER_POINT, "the reference orbit")?;
            }
        }
        Ok(None)
    }

    /// The work so far, in products of words.
    fn get_cost(&self) -> u64 {
        /// A point's allocations and low-precision coefficients.
        const POINT_COST: u64 = 1024;
        self.levels.accumulator.get_cost() + POINT_COST * self.points.len() as u64
    }

    /// Adds a level if `z` is a closest return, or if the length has grown by half.
    fn update_levels(&mut self, z: ComplexExp) {
        const MIN_LENGTH: u64 = 32;
        let length = self.state.iteration;
        let is_closest_return = z.log2_fixed() < self.log2_closest_return;
        self.log2_closest_return = self.log2_closest_return.min(z.log2_fixed());
        let has_grown = self.levels.as_slice().last().is_none_or(|level| length > level.length + level.length / 2);
        if let Some(prefix) = self.prefix.filter(|_| length >= MIN_LENGTH && (is_closest_return || has_grown)) {
            self.levels.add_level(length, prefix);
        }
    }

    /// Takes the level at `level_index` from `z`, or else one iteration.
    fn advance(&mut self, z: ComplexExp, level_index: Option<usize>) {
        let level = level_index.map(|index| &self.levels.as_slice()[index]);
        let gap = level.and_then(|level| Some((level.length, level.coefficients.shift(z * z)?)));
        if let Some((_, coefficients)) = &gap {
            self.push_node(BlaLeaf::from_gap(self.points.len() as u32, self.state.iteration, z, *coefficients));
        } else {
            self.points.push(z.to_complex());
            self.pending.push(z);
        }
        self.state.advance(z);
        if let Some((length, coefficients)) = &gap {
            self.state.skip(length - 1, coefficients);
        }
        let fraction_bits = self.state.derivative.get_required_bits().min(self.config.max_bits);
        let step = Step { level_index: gap.and(level_index), fraction_bits };
        self.point = self.levels.apply_step(&self.point, step);

        let extend = |prefix: BlaCoefficients| match &gap {
            Some((_, next)) => prefix.merge(z, next),
            None => prefix.append_iteration(z),
        };
        let max_log2_offset = self.config.params.max_log2_gap_offset.unwrap_or(i32::MAX);
        self.prefix = self.prefix.and_then(extend).filter(|prefix| prefix.is_valid_for_gap(max_log2_offset));
        if let Some(prefix) = &self.prefix {
            self.levels.record_step(step, prefix);
        }
    }

    /// Stores a point that unscaled iteration must stop at, after the leaves of the points before it.
    fn push_node(&mut self, leaf: BlaLeaf<BlaCoefficients>) {
        let first_index = (self.points.len() - self.pending.len()) as u32;
        let first_iteration = self.state.iteration - self.pending.len() as u64;
        self.leaves.extend(build_leaves(first_index, first_iteration, &self.pending, true));
        self.pending.clear();
        self.leaves.push(leaf);
        self.points.push(SENTINEL_POINT);
    }
}
