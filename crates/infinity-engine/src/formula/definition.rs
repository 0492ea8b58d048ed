use std::fmt;
use std::str::FromStr;
use std::sync::{Arc, LazyLock};

use super::line::{Instruction, Line};
use super::operation::Operation;
use crate::error::{Error, Result};
use crate::limits;
use crate::number::Point;

/// The iterated map: lines of operations on `z` that are used in turn, each followed by `+ c`.
///
/// | Operation | Effect |
/// |---|---|
/// | `absx`, `absy` | The absolute value of the real or the imaginary part |
/// | `negx`, `negy` | Negates that part |
/// | `sqr` | Squares the value |
/// | `store`, `mul` | `mul` multiplies by the last stored value, or by the line's input |
/// | `scale{RE,IM}` | Multiplies by a constant, which keeps every digit |
///
/// ```
/// use infinity_engine::{Formula, Scene};
/// assert_eq!(Formula::named("burning-ship", 3)?, "absx absy store sqr mul".parse()?);
/// let hybrid = Formula::from_lines(["sqr", "absx absy sqr"])?;
/// assert_eq!(Scene::default().with_formula(hybrid).formula.to_string(), "sqr; absx absy sqr");
/// # Ok::<(), infinity_engine::Error>(())
/// ```
#[derive(Clone)]
pub struct Formula(Arc<Program>);

struct Program {
    lines: Vec<Line>,
    /// The operands of `scale`.
    constants: Vec<Point>,
    log2_mean_degree: f64,
}

impl Default for Formula {
    /// `z^2 + c`.
    fn default() -> Self {
        static QUADRATIC: LazyLock<Formula> = LazyLock::new(|| Formula::compile(vec![vec![Operation::Square]]));
        QUADRATIC.clone()
    }
}

impl Formula {
    /// Parses lines whose operations are separated by spaces.
    ///
    /// # Errors
    /// [`Error::Invalid`] names the line, and the invalid word or the exceeded [limit](limits).
    pub fn from_lines(lines: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let parse_line = |(index, line): (usize, &str)| {
            let words = Operation::split_words(line).take(limits::FORMULA_OPERATIONS + 1);
            words
                .map(Operation::parse)
                .collect::<Result<_, _>>()
                .map_err(|reason| create_line_error(index, line, reason))
        };
        let lines = lines.into_iter().take(limits::FORMULA_LINES + 1).enumerate();
        Self::from_operations(lines.map(|(index, line)| parse_line((index, line.as_ref()))).collect::<Result<_>>()?)
    }

    pub(crate) fn from_operations(mut lines: Vec<Vec<Operation>>) -> Result<Self> {
        if !(1..=limits::FORMULA_LINES).contains(&lines.len()) {
            let count = if lines.is_empty() { "no lines".into() } else { format!("line {}", lines.len()) };
            return Err(Error::invalid("formula", count, format!("must have 1 to {} lines", limits::FORMULA_LINES)));
        }
        for (index, line) in lines.iter_mut().enumerate() {
            Line::validate(line).map_err(|reason| create_line_error(index, &format_line(line), reason))?;
            // The input is stored anyway.
            line.drain(..line.iter().take_while(|&operation| *operation == Operation::Store).count());
        }
        let is_period = |&length: &usize| lines.chunks(length).all(|chunk| *chunk == lines[..length]);
        lines.truncate((1..lines.len()).find(is_period).unwrap_or(lines.len()));
        Ok(Self::compile(lines))
    }

    fn compile(lines: Vec<Vec<Operation>>) -> Self {
        /// Each pass at least halves the error of a line's `log2_shift`.
        const SHIFT_PASS_COUNT: usize = 53;
        let mut constants = Vec::new();
        let mut lines: Vec<_> = lines.into_iter().map(|line| Line::compile(line, &mut constants)).collect();
        let get_log2_degree = |line: &Line| f64::from(line.degree).log2();
        let log2_mean_degree = lines.iter().map(get_log2_degree).sum::<f64>() / lines.len() as f64;
        let is_conformal = lines.iter().all(|line| line.is_conformal);
        let mut count_offset = 0.0;
        for line in &mut lines {
            line.is_conformal = is_conformal;
            line.count_offset = count_offset;
            count_offset += get_log2_degree(line) / log2_mean_degree - 1.0;
        }
        let mut log2_shift = 0.0;
        for _ in 0..SHIFT_PASS_COUNT {
            for line in lines.iter_mut().rev() {
                log2_shift = (log2_shift + line.log2_gain) / f64::from(line.degree);
                line.log2_shift = log2_shift;
            }
        }
        Self(Arc::new(Program { lines, constants, log2_mean_degree }))
    }

    /// The text of each line.
    pub fn to_lines(&self) -> Vec<String> {
        self.lines().iter().map(|line| format_line(&line.operations)).collect()
    }

    /// Whether this is `z^2 + c`, which has kernels of its own.
    #[inline]
    pub fn is_quadratic(&self) -> bool {
        matches!(self.lines(), [line] if line.operations == [Operation::Square])
    }

    #[inline(always)]
    pub(crate) fn lines(&self) -> &[Line] {
        &self.0.lines
    }

    /// The index of the line that follows `iteration` iterations.
    #[inline(always)]
    pub(crate) fn get_line_index(&self, iteration: u64) -> usize {
        if let [_] = self.lines() { 0 } else { (iteration % self.lines().len() as u64) as usize }
    }

    #[inline(always)]
    pub(crate) fn get_line(&self, iteration: u64) -> &Line {
        &self.lines()[self.get_line_index(iteration)]
    }

    pub(crate) fn constants(&self) -> &[Point] {
        &self.0.constants
    }

    pub(crate) fn max_degree(&self) -> u32 {
        self.lines().iter().map(|line| line.degree).fold(0, u32::max)
    }

    /// The logarithm of the geometric mean of the degrees.
    pub(crate) fn log2_mean_degree(&self) -> f64 {
        self.0.log2_mean_degree
    }

    /// The number of values that a reference orbit stores for each iteration.
    pub(crate) fn value_count(&self) -> usize {
        self.lines().iter().map(|line| line.value_count).fold(0, usize::max)
    }

    /// Whether, between folds, every line is holomorphic or a reflection of a holomorphic map.
    pub(crate) fn is_conformal(&self) -> bool {
        self.lines()[0].is_conformal
    }

    /// Whether bounded orbits can be chaotic over a whole region, where no test shows that they never escape.
    pub(crate) fn has_chaotic_regions(&self) -> bool {
        let has_fold =
            |line: &Line| line.instructions.iter().any(|instruction| matches!(instruction, Instruction::Fold(_)));
        !self.is_conformal() || self.lines().iter().any(has_fold)
    }

    /// The number of iterations that an `f64` can take from the escape radius, without its squared norm overflowing.
    pub(crate) fn get_max_unchecked_step_count(&self) -> u64 {
        const MAX_LOG2_MAGNITUDE: f64 = 500.0;
        let log2_gain = self.lines().iter().map(|line| line.log2_max_gain).fold(0.0, f64::max);
        let log2_radius = f64::from(3 + self.get_attenuation_bits()) + log2_gain;
        ((MAX_LOG2_MAGNITUDE / log2_radius).log(self.max_degree().into()) as u64).max(1)
    }

    /// The bits by which the constants of a line may shrink its value, rounded up.
    pub(crate) fn get_attenuation_bits(&self) -> i32 {
        /// A rotation's constant has a magnitude of 1 only to its last digit.
        const TOLERANCE: f64 = 0.01;
        self.lines().iter().map(|line| (-line.log2_gain - TOLERANCE).ceil() as i32).fold(0, i32::max)
    }
}

fn format_line(operations: &[Operation]) -> String {
    operations.iter().map(Operation::to_string).collect::<Vec<_>>().join(" ")
}

fn create_line_error(index: usize, text: &str, reason: String) -> Error {
    Error::invalid("formula", format!("\"{text}\""), format!("line {}: {reason}", index + 1))
}

impl PartialEq for Formula {
    fn eq(&self, other: &Self) -> bool {
        self.lines().iter().map(|line| &line.operations).eq(other.lines().iter().map(|line| &line.operations))
    }
}

impl FromStr for Formula {
    type Err = Error;

    /// Parses a name, at power 2, or lines that are separated by `;` or line breaks.
    fn from_str(text: &str) -> Result<Self> {
        let mut lines = text.split([';', '\n']).filter(|line| !line.trim().is_empty()).peekable();
        let is_name = |line: &&str| Operation::split_words(line).all(|word| Operation::parse(word).is_err());
        if lines.peek().is_some_and(is_name) && !text.contains([';', '{']) {
            return Self::named(text.trim(), 2);
        }
        Self::from_lines(lines)
    }
}

impl fmt::Display for Formula {
    /// The lines, separated by `;`.
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.to_lines().join("; "))
    }
}

impl fmt::Debug for Formula {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Formula({self})")
    }
}
