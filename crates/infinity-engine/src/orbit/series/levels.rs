//! The levels of an orbit. Their polynomials cost far more than the orbit itself, so they are computed only on demand.

use std::collections::VecDeque;

use super::fixed::{Accumulator, ComplexFixed};
use super::polynomial::{MAX_TERM_COUNT, Polynomial, get_max_bit_length};
use crate::orbit::bla::BlaCoefficients;

/// An iterate of the orbit whose first iterate is `c + 2^log2_radius u`, as a polynomial in `u`.
#[derive(Clone)]
pub(super) struct Iterate {
    pub polynomial: Polynomial,
    pub fraction_bits: i32,
    log2_radius: i32,
}

impl Iterate {
    pub fn from_constant(z: ComplexFixed, fraction_bits: i32) -> Self {
        Self { polynomial: Polynomial(vec![z]), fraction_bits, log2_radius: 0 }
    }
}

/// One step of the orbit.
#[derive(Clone, Copy)]
pub(super) struct Step {
    /// `None` for a single iteration.
    pub level_index: Option<usize>,
    /// The precision of its result.
    pub fraction_bits: i32,
}

/// `length` iterations from a small `z`.
pub(super) struct Level {
    pub length: u64,
    /// The same iterations without the first, in low precision.
    pub coefficients: BlaCoefficients,
    /// The bound on `|z|^2`, as a power of two. It may fall when the polynomial is computed.
    max_log2_square: i32,
}

enum PendingWork {
    Step { step: Step, log2_radius: i32 },
    StoreLevel,
}

pub(super) struct Levels {
    levels: Vec<Level>,
    /// The results of the first levels, for `z^2 = 2^log2_radius u`.
    iterates: Vec<Iterate>,
    /// The iterate before `pending`, which leads on to the orbit's current point.
    series: Iterate,
    pending: VecDeque<PendingWork>,
    /// The radius of the series after `pending`.
    log2_radius: i32,
    c: Iterate,
    pub accumulator: Accumulator,
}

impl Levels {
    /// Starts at the first iterate, `c`.
    pub fn new(c: Iterate) -> Self {
        let mut series = c.clone();
        series.polynomial.0.push(ComplexFixed([1.into(), 0.into()]).mul_pow2(c.fraction_bits));
        Self {
            levels: Vec::new(),
            iterates: Vec::new(),
            series,
            pending: VecDeque::new(),
            log2_radius: 0,
            c,
            accumulator: Accumulator::default(),
        }
    }

    pub fn as_slice(&self) -> &[Level] {
        &self.levels
    }

    /// Records the orbit's next step, after which its iterations so far have the coefficients `prefix`.
    pub fn record_step(&mut self, step: Step, prefix: &BlaCoefficients) {
        /// The series converges this many bits beyond the radius of `prefix`, about.
        const CONVERGENCE_BITS: i32 = 3;
        const MIN_MARGIN_BITS: i32 = 5;
        // On this disk the terms fall to the rounding error by the last one that is kept.
        let margin_bits = (step.fraction_bits / (MAX_TERM_COUNT as i32 - 1) - CONVERGENCE_BITS).max(MIN_MARGIN_BITS);
        self.log2_radius = self.log2_radius.min(prefix.series.scale - margin_bits);
        self.pending.push_back(PendingWork::Step { step, log2_radius: self.log2_radius });
    }

    /// Makes a level of the recorded steps.
    pub fn add_level(&mut self, length: u64, coefficients: BlaCoefficients) {
        let max_log2_square = self.log2_radius.min(coefficients.get_max_log2_shift());
        self.levels.push(Level { length, coefficients, max_log2_square });
        self.pending.push_back(PendingWork::StoreLevel);
    }

    /// The index of the longest level that may converge at `|z|^2 = 2^log2_square`.
    pub fn find_level(&self, log2_square: f64) -> Option<usize> {
        self.levels.iter().rposition(|level| log2_square < f64::from(level.max_log2_square))
    }

    pub fn is_computed(&self, level_index: usize) -> bool {
        level_index < self.iterates.len()
    }

    /// Does the next part of the work that leads to the next level's polynomial.
    pub fn advance_series(&mut self) {
        /// The last terms of a level may be this many bits above its rounding error.
        const TRUNCATION_BITS: i32 = 4;
        match self.pending.pop_front() {
            Some(PendingWork::Step { step, log2_radius }) => {
                let polynomial = Polynomial(std::mem::take(&mut self.series.polynomial.0));
                let polynomial = polynomial.rescale(log2_radius - self.series.log2_radius);
                let fraction_bits = self.series.fraction_bits;
                self.series = self.apply_step(&Iterate { polynomial, fraction_bits, log2_radius }, step);
            }
            Some(PendingWork::StoreLevel) => {
                let last_terms = self.series.polynomial.0.iter().zip(0..).skip(MAX_TERM_COUNT - 2);
                let log2_ratios =
                    last_terms.map(|(term, power)| (TRUNCATION_BITS - term.bit_length()).div_euclid(power));
                let bound = &mut self.levels[self.iterates.len()].max_log2_square;
                *bound = (self.series.log2_radius + log2_ratios.fold(0, i32::min)).min(*bound);
                self.iterates.push(self.series.clone());
            }
            None => {}
        }
    }

    /// The iterate after `step`, whose level must be computed.
    pub fn apply_step(&mut self, iterate: &Iterate, Step { level_index, fraction_bits }: Step) -> Iterate {
        let accumulator = &mut self.accumulator;
        let square_bits = 2 * iterate.fraction_bits;
        let polynomial = match level_index.map(|index| &self.iterates[index]) {
            None => {
                let mut next = iterate.polynomial.square(fraction_bits - square_bits, accumulator);
                next.0[0].add(&self.c.polynomial.0[0].clone().mul_pow2(fraction_bits - self.c.fraction_bits));
                next
            }
            Some(level) => {
                // A rounding error of the argument must move the result by less than its own.
                let inner_bits = get_max_bit_length(&level.polynomial.0[1..]);
                let inner = iterate.polynomial.square(inner_bits - square_bits - level.log2_radius, accumulator);
                level.polynomial.compose(&inner, inner_bits, accumulator).mul_pow2(fraction_bits - level.fraction_bits)
            }
        };
        Iterate { polynomial, fraction_bits, log2_radius: iterate.log2_radius }
    }
}
