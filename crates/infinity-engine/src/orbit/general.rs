//! Orbits of any formula but `z^2 + c`: one iteration at full precision, and the values that perturbation needs.

use crate::formula::{Formula, Fractal, Instruction, Line};
use crate::number::{ComplexExp, Jacobian, Point, SplitComplex, ZERO_EXPONENT};
use crate::orbit::arithmetic::big_int::BigIntFixed;
use crate::orbit::arithmetic::dispatch::AnyArithmetic;
use crate::orbit::arithmetic::interface::{GUARD_BITS, OrbitArithmetic};

/// An orbit in progress, with its derivative.
#[derive(Clone)]
pub(super) struct GeneralOrbit {
    formula: Formula,
    arithmetic: AnyArithmetic,
    c: Point,
    max_bits: i32,
    line_index: usize,
    /// The current point.
    pub z: SplitComplex,
    /// The derivative of `z` times the pixel size.
    pub jacobian: Jacobian,
    /// The pixel size, if pixels differ in `c`.
    dc: Option<ComplexExp>,
    /// The values of the last iteration: its input, then the operands of later folds.
    pub values: Vec<SplitComplex>,
}

impl GeneralOrbit {
    /// `arithmetic` holds the first point and `c`, to `max_bits`. The first iteration uses line `line_index`.
    pub fn new(
        fractal: &Fractal,
        mut arithmetic: AnyArithmetic,
        c: &Point,
        max_bits: i32,
        log2_pixel_size: i32,
        line_index: usize,
    ) -> Self {
        let pixel_size = ComplexExp::ONE.mul_pow2(log2_pixel_size);
        push_operands(arithmetic.as_dyn(), &fractal.formula);
        Self {
            formula: fractal.formula.clone(),
            z: SplitComplex::new(arithmetic.as_dyn().parts()),
            arithmetic,
            c: c.clone(),
            max_bits,
            line_index,
            jacobian: if fractal.is_julia() { pixel_size } else { ComplexExp::ZERO }.into(),
            dc: (!fractal.is_julia()).then_some(pixel_size),
            values: Vec::new(),
        }
    }

    /// The line of the next iteration.
    pub fn line(&self) -> &Line {
        &self.formula.lines()[self.line_index]
    }

    /// The size of a pixel's image.
    pub fn get_size(&self) -> ComplexExp {
        self.jacobian.norm().max(self.dc.unwrap_or(ComplexExp::ZERO))
    }

    pub fn exact_point(&mut self) -> Point {
        self.arithmetic.as_dyn().exact_point()
    }

    /// Iterates once. Returns the precision that this required, and the iteration's Jacobian.
    pub fn advance(&mut self) -> (i32, Jacobian) {
        /// The fixed-width arithmetics overflow soon above this power of two.
        const MAX_LOG2_MAGNITUDE: f64 = 5.5;
        let line = &self.formula.lines()[self.line_index];
        let z = self.z.narrow();
        let log2_z = if z.exponent < -1 { 0.0 } else { z.log2().max(0.0) };
        if f64::from(line.degree) * log2_z + line.log2_max_gain > MAX_LOG2_MAGNITUDE
            && !matches!(self.arithmetic, AnyArithmetic::BigInt(_))
        {
            let point = self.arithmetic.as_dyn().exact_point();
            self.arithmetic = AnyArithmetic::BigInt(BigIntFixed::new(&point, &self.c, self.max_bits));
            push_operands(self.arithmetic.as_dyn(), &self.formula);
        }
        let size = self.get_size();
        // The size of a pixel that covers the critical point is raised to the degree, although the derivative is zero.
        let covers_zero = self.dc.is_none() && z.exponent < size.exponent;
        let next_size = line.bound_derivative(if covers_zero { size } else { z }) * size;
        let log2_next_size = next_size.exponent.max(self.dc.map_or(ZERO_EXPONENT, |dc| dc.exponent));
        let mut bits = GUARD_BITS - size.exponent.min(log2_next_size).min(0);
        if !self.formula.is_conformal() {
            // Later iterations may expand the direction in which a pixel's image is thinnest.
            bits = bits.max(self.max_bits);
        }
        self.values.clear();
        self.values.push(self.z);
        apply_line(self.arithmetic.as_dyn(), line, bits, &mut self.values);
        self.z = SplitComplex::new(self.arithmetic.as_dyn().parts());
        let step = line.linearize(&self.values).jacobian;
        self.jacobian = if covers_zero {
            next_size.into()
        } else {
            step * self.jacobian + self.dc.unwrap_or(ComplexExp::ZERO).into()
        };
        self.line_index = (self.line_index + 1) % self.formula.lines().len();
        (bits, step)
    }
}

/// The first operand is the one that `store` replaces, and the formula's constants follow it.
fn push_operands(arithmetic: &mut dyn OrbitArithmetic, formula: &Formula) {
    [&Point::default()].into_iter().chain(formula.constants()).for_each(|value| arithmetic.push_operand(value));
}

/// Applies `line` and adds `c`. Appends the operands of its folds to `values`, which holds its input.
fn apply_line(z: &mut dyn OrbitArithmetic, line: &Line, bits: i32, values: &mut Vec<SplitComplex>) {
    for (index, instruction) in line.instructions.iter().enumerate() {
        match *instruction {
            Instruction::Fold(fold) => {
                if fold.value_index == values.len() {
                    values.push(SplitComplex::new(z.parts()));
                }
                if values[fold.value_index].0[fold.part].mantissa.hi() * fold.sign < 0.0 {
                    z.negate(fold.part);
                }
            }
            Instruction::Negate(part) => z.negate(part),
            Instruction::Square if index + 1 == line.instructions.len() => return z.advance(bits),
            Instruction::Square => z.square(bits),
            Instruction::Store => z.store(0),
            Instruction::Multiply => z.multiply(0, bits),
            Instruction::Scale { constant_index, .. } => z.multiply(1 + constant_index, bits),
        }
    }
    z.add_c();
}

/// The values that each point of the orbits stores. `z^2 + c` has none.
#[derive(Debug, Default)]
pub(crate) struct OrbitValues {
    /// The number of values for each point.
    pub stride: usize,
    pub values: Vec<SplitComplex>,
}

impl OrbitValues {
    pub fn new(formula: &Formula) -> Self {
        Self { stride: formula.value_count(), values: Vec::new() }
    }

    /// The point at `index`, then the operands of the folds of the iteration from it.
    #[inline(always)]
    pub fn get(&self, index: u32) -> &[SplitComplex] {
        &self.values[index as usize * self.stride..][..self.stride]
    }

    pub(super) fn push(&mut self, values: &[SplitComplex]) {
        self.values.extend(values.iter().chain(std::iter::repeat(&SplitComplex::ZERO)).take(self.stride));
    }
}
