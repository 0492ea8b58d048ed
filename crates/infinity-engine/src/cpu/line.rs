//! A formula's line in SIMD lanes, directly and by perturbation. `shaders/formula/*_operations.wesl` are the twins.

use fearless_simd::{f64x8, mask64x8, prelude::*, u64x8};
use num_complex::Complex64;

use crate::cpu::lanes::{ComplexSimd, Real};
use crate::formula::{Fold, Formula, Instruction, Line};

/// The value `reference + ratio dz` within a line, and its `N` derivatives in the units of `dz`.
#[derive(Clone, Copy)]
pub(super) struct Operand<S: Simd, R, const N: usize> {
    pub reference: ComplexSimd<R>,
    pub dz: ComplexSimd<R>,
    pub derivatives: [ComplexSimd<f64x8<S>>; N],
}

impl<S: Simd, R: Real<S>, const N: usize> Operand<S, R, N> {
    /// Negates a part of the reference in the lanes of `reference_mask`, and of the rest in those of `mask`.
    #[inline(always)]
    fn negate(&mut self, part: usize, reference_mask: mask64x8<S>, mask: mask64x8<S>) {
        self.reference = self.reference.negate_part(part, reference_mask);
        self.dz = self.dz.negate_part(part, mask);
        for derivative in &mut self.derivatives {
            *derivative = derivative.negate_part(part, mask);
        }
    }

    /// Applies `line`, without `c`. `load_operand` gives the reference's operand of a fold, in the units of `dz`.
    #[inline(always)]
    pub fn perturb(mut self, simd: S, line: &Line, ratio: f64, load_operand: impl Fn(&Fold) -> R) -> Self {
        let all_lanes = mask64x8::splat(simd, true);
        let mut stored = self;
        for instruction in &line.instructions {
            match *instruction {
                Instruction::Fold(ref fold @ Fold { part, .. }) => {
                    // `|X + x| - |X|` is `x` or `2 X + x`, times the sign of `X + x`.
                    let operand = load_operand(fold);
                    let sum = operand + self.dz.get_part(part);
                    let was_negative = operand.narrow(simd).simd_lt(0.0);
                    let is_negative = sum.narrow(simd).simd_lt(0.0);
                    let difference = (operand + sum).blend(was_negative ^ is_negative, self.dz.get_part(part));
                    self.dz = self.dz.with_part(part, difference);
                    self.negate(part, was_negative, is_negative);
                }
                Instruction::Negate(part) => self.negate(part, all_lanes, all_lanes),
                Instruction::Square => {
                    let z = self.reference + self.dz.mul_real(ratio);
                    for derivative in &mut self.derivatives {
                        *derivative = *derivative * (z + z).narrow(simd);
                    }
                    self.dz = (self.reference + z) * self.dz;
                    self.reference = self.reference * self.reference;
                }
                Instruction::Store => stored = self,
                Instruction::Multiply => {
                    let z = self.reference + self.dz.mul_real(ratio);
                    let factor = stored.reference + stored.dz.mul_real(ratio);
                    for (derivative, &other) in self.derivatives.iter_mut().zip(&stored.derivatives) {
                        *derivative = *derivative * factor.narrow(simd) + other * z.narrow(simd);
                    }
                    self.dz = self.reference * stored.dz + factor * self.dz;
                    self.reference = self.reference * stored.reference;
                }
                Instruction::Scale { constant: [re, im], .. } => {
                    let constant = ComplexSimd(R::splat(simd, re), R::splat(simd, im));
                    for derivative in &mut self.derivatives {
                        *derivative = *derivative * constant.narrow(simd);
                    }
                    self.dz = self.dz * constant;
                    self.reference = self.reference * constant;
                }
            }
        }
        self
    }
}

/// Applies `line` to `z` directly, without `c`.
#[inline(always)]
pub(super) fn apply_line<S: Simd>(simd: S, line: &Line, mut z: ComplexSimd<f64x8<S>>) -> ComplexSimd<f64x8<S>> {
    let mut stored = z;
    for instruction in &line.instructions {
        match *instruction {
            Instruction::Fold(Fold { part, .. }) => z = z.with_part(part, z.get_part(part).abs()),
            Instruction::Negate(part) => z = z.with_part(part, -z.get_part(part)),
            Instruction::Square => z = z * z,
            Instruction::Store => stored = z,
            Instruction::Multiply => z = z * stored,
            Instruction::Scale { constant: [re, im], .. } => {
                z = z * ComplexSimd::splat(simd, Complex64::new(re.hi(), im.hi()));
            }
        }
    }
    z
}

/// Cycles through a formula's lines, for lanes at different iterations. Each lane waits for its own line, and from
/// then on takes every step.
pub(super) struct LineCycle<'a, S: Simd> {
    lines: &'a [Line],
    pub index: usize,
    first_indices: u64x8<S>,
    /// The lanes for which `index` is the next line.
    pub ready_lanes: mask64x8<S>,
}

impl<'a, S: Simd> LineCycle<'a, S> {
    /// Starts at the line of `first_lane`. `first_indices` has each lane's next line.
    #[inline(always)]
    pub fn new(formula: &'a Formula, first_indices: u64x8<S>, first_lane: usize) -> Self {
        let index = first_indices[first_lane];
        Self { lines: formula.lines(), index: index as usize, first_indices, ready_lanes: first_indices.simd_eq(index) }
    }

    #[inline(always)]
    pub fn line(&self) -> &'a Line {
        &self.lines[self.index]
    }

    #[inline(always)]
    pub fn advance(&mut self) {
        self.index = if self.index + 1 == self.lines.len() { 0 } else { self.index + 1 };
        self.ready_lanes |= self.first_indices.simd_eq(self.index as u64);
    }
}
