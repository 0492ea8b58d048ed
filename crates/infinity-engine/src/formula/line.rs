//! One line of a formula, compiled to the instructions that each evaluator runs.
//!
//! A line is homogeneous: `f(t z) = t^degree f(z)` for `t > 0`. Evaluators use that to keep their operands near 1.

use num_complex::Complex64;

use super::operation::Operation;
use crate::limits;
use crate::number::{ComplexExp, DD, Jacobian, Point, SplitComplex};

/// An absolute value. A perturbation needs the reference's operand to its last digit, so the orbit stores it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Fold {
    /// The real part (0) or the imaginary part (1).
    pub part: usize,
    /// Which of the iteration's stored values holds the operand. The first is the line's input.
    pub value_index: usize,
    /// The operand is that value's part times this, 1 or -1.
    pub sign: f64,
    /// The operand's degree in the line's input.
    pub degree: i32,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Instruction {
    Fold(Fold),
    Negate(usize),
    Square,
    Store,
    Multiply,
    Scale { constant_index: usize, constant: [DD; 2] },
}

pub(crate) struct Line {
    pub operations: Vec<Operation>,
    pub instructions: Vec<Instruction>,
    pub degree: u32,
    /// `|f(z)| = 2^log2_gain |z|^degree`.
    pub log2_gain: f64,
    /// The largest such gain, or constant, at any point of the line.
    pub log2_max_gain: f64,
    pub value_count: usize,
    /// False if any line of the formula has a product with one reflected factor, which is holomorphic neither in `z`
    /// nor in its conjugate.
    pub is_conformal: bool,
    /// Before this line, the smooth count is `n + 1 + count_offset - log(log2 |z| + log2_shift) / log(mean degree)`.
    pub count_offset: f64,
    pub log2_shift: f64,
}

/// The magnitude of a value within a line: `2^log2_gain |z|^degree`.
#[derive(Clone, Copy)]
struct Magnitude {
    degree: u32,
    log2_gain: f64,
}

/// The magnitude after each of `operations`.
fn track_magnitudes(operations: &[Operation]) -> impl Iterator<Item = Magnitude> {
    let input = Magnitude { degree: 1, log2_gain: 0.0 };
    operations.iter().scan([input; 2], |[value, stored], operation| {
        let factor = match operation {
            Operation::Square => *value,
            Operation::Multiply => *stored,
            Operation::Scale(constant) => Magnitude { degree: 0, log2_gain: constant.to_dd_exp().narrow().log2() },
            _ => Magnitude { degree: 0, log2_gain: 0.0 },
        };
        value.degree = value.degree.saturating_add(factor.degree);
        value.log2_gain += factor.log2_gain;
        if *operation == Operation::Store {
            *stored = *value;
        }
        Some(*value)
    })
}

/// A value, and its derivatives along two directions.
#[derive(Clone, Copy)]
pub(crate) struct Dual {
    pub z: Complex64,
    pub derivatives: [Complex64; 2],
}

impl Dual {
    #[inline(always)]
    fn map(self, f: impl Fn(Complex64) -> Complex64) -> Self {
        Self { z: f(self.z), derivatives: self.derivatives.map(f) }
    }

    #[inline(always)]
    fn negate(self, part: usize) -> Self {
        self.map(|z| if part == 0 { -z.conj() } else { z.conj() })
    }

    #[inline(always)]
    fn multiply(self, other: Self) -> Self {
        let derivatives = [0, 1].map(|axis| self.z * other.derivatives[axis] + other.z * self.derivatives[axis]);
        Self { z: self.z * other.z, derivatives }
    }
}

/// One iteration of a reference orbit, to first order.
#[derive(Clone, Copy)]
pub(crate) struct Linearization {
    pub z: ComplexExp,
    pub jacobian: Jacobian,
    /// The reciprocal of the `|dz|` at which the operand of a fold may change sign.
    pub inverse_fold_radius: ComplexExp,
    pub degree: u32,
    pub is_conformal: bool,
}

impl Line {
    /// The error says which limit `operations` exceed.
    pub(super) fn validate(operations: &[Operation]) -> Result<(), String> {
        if operations.len() > limits::FORMULA_OPERATIONS {
            return Err(format!("has more than the limit of {} operations", limits::FORMULA_OPERATIONS));
        }
        let (min_degree, max_degree) = limits::FORMULA_DEGREES.into_inner();
        let mut degree = 1;
        for (magnitude, operation) in track_magnitudes(operations).zip(operations) {
            degree = magnitude.degree;
            let word = operation.to_string();
            if degree > max_degree {
                return Err(format!("`{word}` raises the degree to {degree}, past the limit of {max_degree}"));
            }
            if magnitude.log2_gain.abs() > limits::FORMULA_GAIN.log2() {
                return Err(format!("`{word:.48}` makes the constant factor leave 1/{0} to {0}", limits::FORMULA_GAIN));
            }
        }
        (degree >= min_degree).ok_or_else(|| format!("the degree is below {min_degree}; add `sqr` or `mul`"))
    }

    /// Compiles valid `operations`, and appends their constants to `constants`.
    pub(super) fn compile(operations: Vec<Operation>, constants: &mut Vec<Point>) -> Self {
        let first_use = operations.iter().find(|operation| matches!(operation, Operation::Store | Operation::Multiply));
        let mut line = Self {
            operations: Vec::new(),
            instructions: Vec::from_iter((first_use == Some(&Operation::Multiply)).then_some(Instruction::Store)),
            degree: 1,
            log2_gain: 0.0,
            log2_max_gain: 0.0,
            value_count: 1,
            is_conformal: true,
            count_offset: 0.0,
            log2_shift: 0.0,
        };
        // Since the last product: whether the value is stored, which parts are folded, and by what each has been
        // multiplied since it was stored or folded.
        let mut is_stored = true;
        let mut is_folded = [false; 2];
        let mut signs = [1.0; 2];
        // Whether the value is reflected relative to the operand of `mul`. `None` if that depends on a fold.
        let mut is_reflected = Some(false);
        for (operation, magnitude) in operations.iter().zip(track_magnitudes(&operations)) {
            let instruction = match *operation {
                Operation::Abs(part) if is_folded[part] && signs[part] > 0.0 => continue,
                Operation::Abs(part) if !is_folded[part] => {
                    if !std::mem::replace(&mut is_stored, true) {
                        line.value_count += 1;
                        signs = [1.0; 2];
                    }
                    is_folded[part] = true;
                    is_reflected = None;
                    let sign = std::mem::replace(&mut signs[part], 1.0);
                    Instruction::Fold(Fold {
                        part,
                        value_index: line.value_count - 1,
                        sign,
                        degree: line.degree as i32,
                    })
                }
                Operation::Abs(part) | Operation::Negate(part) => {
                    signs[part] = -signs[part];
                    is_reflected = is_reflected.map(|is_reflected| !is_reflected);
                    Instruction::Negate(part)
                }
                Operation::Store => {
                    is_reflected = Some(false);
                    Instruction::Store
                }
                Operation::Square => Instruction::Square,
                Operation::Multiply => {
                    line.is_conformal &= is_reflected == Some(false);
                    Instruction::Multiply
                }
                Operation::Scale(ref constant) => {
                    constants.push(constant.clone());
                    line.log2_max_gain = line.log2_max_gain.max(magnitude.log2_gain - line.log2_gain);
                    Instruction::Scale {
                        constant_index: constants.len() - 1,
                        constant: constant.to_dd_exp().in_units_of(0),
                    }
                }
            };
            if matches!(instruction, Instruction::Square | Instruction::Multiply | Instruction::Scale { .. }) {
                is_stored = false;
                is_folded = [false; 2];
            }
            line.instructions.push(instruction);
            line.degree = magnitude.degree;
            line.log2_gain = magnitude.log2_gain;
            line.log2_max_gain = line.log2_max_gain.max(line.log2_gain);
        }
        Self { operations, ..line }
    }

    /// The line's result, without `c`.
    #[inline(always)]
    pub fn evaluate(&self, input: Dual) -> Dual {
        self.evaluate_with(input, |fold, value| get_part(value.z, fold.part) < 0.0)
    }

    /// As [`evaluate`](Self::evaluate), where `is_negative` gives the sign of each fold's operand.
    #[inline(always)]
    fn evaluate_with(&self, mut value: Dual, mut is_negative: impl FnMut(&Fold, &Dual) -> bool) -> Dual {
        let mut stored = value;
        for instruction in &self.instructions {
            match instruction {
                Instruction::Fold(fold) if !is_negative(fold, &value) => {}
                Instruction::Fold(Fold { part, .. }) | Instruction::Negate(part) => value = value.negate(*part),
                Instruction::Square => value = value.multiply(value),
                Instruction::Store => stored = value,
                Instruction::Multiply => value = value.multiply(stored),
                Instruction::Scale { constant: [re, im], .. } => {
                    value = value.map(|z| z * Complex64::new(re.hi(), im.hi()));
                }
            }
        }
        value
    }

    /// The iteration of a reference orbit that stored `values`.
    pub fn linearize(&self, values: &[SplitComplex]) -> Linearization {
        let z = values[0].narrow();
        let mut inverse_fold_radius = ComplexExp::ZERO;
        let input = Dual { z: z.mantissa, derivatives: [Complex64::ONE, Complex64::I] };
        let result = self.evaluate_with(input, |fold, value| {
            let operand = values[fold.value_index].0[fold.part];
            let [x, y] = value.derivatives.map(|derivative| get_part(derivative, fold.part));
            let ratio = (x * x + y * y).sqrt() / operand.mantissa.hi().abs().max(1.0);
            let exponent = z.exponent * (fold.degree - 1) - operand.exponent;
            inverse_fold_radius = inverse_fold_radius.max(ComplexExp::new(ratio.into(), exponent));
            operand.mantissa.hi() * fold.sign < 0.0
        });
        let jacobian = Jacobian::from_columns(result.derivatives, z.exponent * (self.degree as i32 - 1));
        Linearization { z, jacobian, inverse_fold_radius, degree: self.degree, is_conformal: self.is_conformal }
    }

    /// A bound on the norm of the Jacobian at `z`, which a conformal line attains.
    pub fn bound_derivative(&self, z: ComplexExp) -> ComplexExp {
        let power = self.degree as i32 - 1;
        let mantissa = z.mantissa.norm_sqr().sqrt().powi(power) * f64::from(self.degree) * self.log2_gain.exp2();
        ComplexExp::new(mantissa.into(), z.exponent * power)
    }
}

#[inline(always)]
fn get_part(z: Complex64, part: usize) -> f64 {
    if part == 0 { z.re } else { z.im }
}
