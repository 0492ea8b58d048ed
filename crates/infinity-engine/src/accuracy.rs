//! The accuracy rule, and the direct iteration that a field is compared with.
//!
//! ```
//! use infinity_engine::{Precision, Renderer, Scene, Size, accuracy};
//! let scene = Scene::place("bench-e14")?;
//! let size = Size::new(64, 36)?;
//! let expected = accuracy::compute_expected_samples(&scene, size, 20)?;
//! let field = Renderer::cpu().field(&scene, size)?;
//! assert!(accuracy::check(&expected, |x, y| field.smooth(x, y), Precision::Auto).passed());
//! # Ok::<(), infinity_engine::Error>(())
//! ```

use std::f64::consts::LN_2;
use std::fmt;

use dashu_int::IBig;
use dashu_int::ops::BitTest;
use glam::DMat2;
use num_complex::Complex64;

use crate::error::{Error, Result};
use crate::formula::{Formula, Fractal, Operation};
use crate::geometry::Size;
use crate::geometry::{R2_STEP_X, R2_STEP_Y};
use crate::number::{ComplexExp, DD, Decimal, Point};
use crate::parallel;
use crate::plan::Precision;
use crate::scene::Scene;

/// The result of direct iteration for an escaping point.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Escape {
    /// The smooth count.
    pub smooth: f64,
    /// The distance estimate, in pixels.
    pub distance: f64,
}

/// The expected value of one pixel.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ExpectedSample {
    /// The column.
    pub x: u32,
    /// The row.
    pub y: u32,
    /// `None` if its center does not escape.
    pub escape: Option<Escape>,
}

/// Iterates one point of `z^2 + c` in arbitrary-precision fixed point, with no perturbation. A pixel is `2^log2_pixel`
/// across.
pub fn iterate(point: &Point, julia: Option<&Point>, iterations: u64, log2_pixel: f64) -> Option<Escape> {
    let fractal = Fractal { formula: Formula::default(), julia: julia.cloned() };
    iterate_fractal(point, &fractal, iterations, log2_pixel, [Complex64::ONE, Complex64::I])
}

/// A complex number in fixed point, and its derivatives along the axes of the image.
#[derive(Clone)]
struct Iterate {
    parts: [IBig; 2],
    derivatives: [ComplexExp; 2],
    bits: i64,
}

impl Iterate {
    fn new(point: &Point, derivatives: [ComplexExp; 2], bits: i64) -> Self {
        Self { parts: [&point.re, &point.im].map(|compute_part| compute_part.to_fixed(bits)), derivatives, bits }
    }

    fn to_complex_exp(&self) -> ComplexExp {
        let length = self.parts[0].bit_len().max(self.parts[1].bit_len()) as i64;
        let [re, im] = self.parts.each_ref().map(|compute_part| DD::from_fixed(compute_part, length).hi());
        ComplexExp::new(Complex64::new(re, im), (length - self.bits) as i32)
    }

    fn negate(&mut self, compute_part: usize) {
        self.parts[compute_part] = -&self.parts[compute_part];
        self.derivatives =
            self.derivatives.map(|derivative| if compute_part == 0 { -derivative.conj() } else { derivative.conj() });
    }

    fn multiply(&self, other: &Self) -> Self {
        let [[a, b], [c, d]] = [&self.parts, &other.parts];
        let parts =
            if std::ptr::eq(self, other) { [(a + b) * (a - b), (a * b) << 1] } else { [a * c - b * d, a * d + b * c] };
        let [z, factor] = [self, other].map(Self::to_complex_exp);
        let derivatives = [0, 1].map(|axis| z * other.derivatives[axis] + factor * self.derivatives[axis]);
        Self { parts: parts.map(|compute_part| compute_part >> self.bits as usize), derivatives, bits: self.bits }
    }

    /// Applies a line's operations as they were written, so that this shares no code with the renderer.
    fn apply_line(mut self, operations: &[Operation], c: &Self) -> Self {
        let mut stored = self.clone();
        for operation in operations {
            match operation {
                Operation::Abs(compute_part) if self.parts[*compute_part] >= IBig::ZERO => {}
                Operation::Abs(compute_part) | Operation::Negate(compute_part) => self.negate(*compute_part),
                Operation::Square => self = self.multiply(&self),
                Operation::Store => stored = self.clone(),
                Operation::Multiply => self = self.multiply(&stored),
                Operation::Scale(constant) => {
                    self = self.multiply(&Self::new(constant, [ComplexExp::ZERO; 2], self.bits))
                }
            }
        }
        for index in 0..2 {
            self.parts[index] += &c.parts[index];
            self.derivatives[index] = self.derivatives[index] + c.derivatives[index];
        }
        self
    }
}

/// One pixel to the right and one up are `axes` times `2^log2_pixel`.
fn iterate_fractal(
    point: &Point,
    fractal: &Fractal,
    iterations: u64,
    log2_pixel: f64,
    axes: [Complex64; 2],
) -> Option<Escape> {
    const GUARD_BITS: i64 = 128;
    const LOG2_BAILOUT: f64 = 50.0;
    /// So large that not even a constant factor in a line affects the smooth count.
    const LOG2_SCALED_BAILOUT: f64 = 1e5;
    /// Enough to get from radius 2 to the bailout.
    const MAX_EXTRA_ITERATIONS: u64 = 96;
    let formula = &fractal.formula;
    let max_depth = f64::from(crate::limits::ORBIT_BITS);
    // A Julia orbit that passes the critical point raises its differences to the degree.
    let depth = (-log2_pixel).clamp(0.0, max_depth) as i64;
    let bits = GUARD_BITS + depth * if fractal.is_julia() { formula.max_degree().into() } else { 1 };
    let pixel = ComplexExp::from_log2(log2_pixel.clamp(-max_depth, max_depth));
    let sample = Iterate::new(point, axes.map(|axis| pixel * axis.into()), bits);
    let constant = Iterate::new(&fractal.julia.clone().unwrap_or_default(), [ComplexExp::ZERO; 2], bits);
    let (mut z, c) = if fractal.is_julia() { (sample, constant) } else { (constant, sample) };
    let has_gain = formula.lines().iter().any(|line| line.log2_gain.abs() > 1e-4);
    for count in 0..iterations.saturating_add(MAX_EXTRA_ITERATIONS) {
        let log2_z = z.to_complex_exp().log2();
        if log2_z > if has_gain { LOG2_SCALED_BAILOUT } else { LOG2_BAILOUT } {
            let get_log_degree = |iteration: u64| f64::from(formula.get_line(iteration).degree).ln();
            let line_count = formula.lines().len() as u64;
            let log_mean_degree = (0..line_count).map(get_log_degree).sum::<f64>() / line_count as f64;
            // Whole cycles of lines contribute exactly their count.
            let log_degree_sum: f64 = (0..count % line_count).map(get_log_degree).sum();
            let smooth = (count - count % line_count + 1) as f64 + (log_degree_sum - log2_z.ln()) / log_mean_degree;
            let [right, up] = z.derivatives;
            let rotated = up * Complex64::I.into();
            let log2_norm = ((right + rotated).abs() + (right - rotated).abs()).log2() - 1.0;
            return Some(Escape { smooth, distance: log2_z * LN_2 * (log2_z - log2_norm).exp2() });
        }
        if count >= iterations && log2_z <= 1.0 {
            break;
        }
        z = z.apply_line(&formula.get_line(count).operations, &c);
    }
    None
}

/// The expected values of `count` evenly distributed pixels of `scene`, which must have an explicit iteration limit.
pub fn compute_expected_samples(scene: &Scene, size: Size, count: u32) -> Result<Vec<ExpectedSample>> {
    scene.validate()?;
    let iterations = scene.iterations.ok_or_else(|| Error::invalid("iterations", "automatic", "must be a number"))?;
    let view = &scene.viewport;
    let height = size.height();
    let divisor = view.zoom() * &Decimal::from(height as i32);
    let min_scale = view.transform().singular_values().0;
    let log2_pixel = 2.0 - divisor.log2() + min_scale.log2();
    // Distances of `z^2 + c` are in units of a pixel's shorter side. Those of other formulas follow its actual shape.
    let matrix = if scene.formula.is_quadratic() { DMat2::IDENTITY } else { view.transform().0 / min_scale };
    let axes = matrix.to_cols_array_2d().map(|[re, im]| Complex64::new(re, im));
    let to_decimal = |value: f64| DD::from(value).to_decimal().unwrap_or_default();
    const OFFSET_DIGITS: u32 = 40;
    let compute_sample = |index: u32| {
        let get_coordinate =
            |step: u32, length: u32| ((u64::from(index.wrapping_mul(step)) * u64::from(length)) >> 32) as u32;
        let x = get_coordinate(R2_STEP_X, size.width());
        let y = get_coordinate(R2_STEP_Y, height);
        // The offset from the center, in quarter pixels.
        let right = Decimal::from(4 * x as i32 + 2 - 2 * size.width() as i32);
        let up = Decimal::from(2 * height as i32 - 4 * y as i32 - 2);
        let compute_part =
            |[a, b]: [f64; 2]| (&(&to_decimal(a) * &right) + &(&to_decimal(b) * &up)).divided(&divisor, OFFSET_DIGITS);
        let [re, im] = view.transform().rows().map(compute_part);
        ExpectedSample {
            x,
            y,
            escape: iterate_fractal(
                &(view.center() + &Point { re, im }),
                &scene.fractal(),
                iterations,
                log2_pixel,
                axes,
            ),
        }
    };
    Ok(parallel::map((1..=count).collect(), 1, compute_sample))
}

/// How a field compares with the expected samples.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct AccuracyReport {
    /// The number of pixels compared.
    pub sample_count: usize,
    /// The number of those that are far enough from the set for their count to be checked.
    pub resolved_count: usize,
    /// The number of resolved pixels whose error exceeds the tolerance.
    pub wrong_count: usize,
    /// The largest displacement of a resolved pixel, in pixels.
    pub max_displacement: f64,
    /// The number of pixels that escape in only one of the field and the expected samples.
    pub misclassified_count: usize,
    /// The Kolmogorov-Smirnov distance between the counts of the unresolved pixels.
    pub distribution_gap: f64,
}

impl AccuracyReport {
    /// Whether at least one sample was compared, and the accuracy rule holds.
    pub fn passed(&self) -> bool {
        const SAMPLES_PER_MISCLASSIFIED: usize = 50;
        const EXTRA_MISCLASSIFIED: usize = 3;
        const MAX_DISTRIBUTION_GAP: f64 = 0.25;
        let max_misclassified = self.sample_count / SAMPLES_PER_MISCLASSIFIED + EXTRA_MISCLASSIFIED;
        self.sample_count > 0
            && self.wrong_count == 0
            && self.misclassified_count <= max_misclassified
            && self.distribution_gap <= MAX_DISTRIBUTION_GAP
    }
}

impl fmt::Display for AccuracyReport {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { sample_count, resolved_count, wrong_count, max_displacement, misclassified_count, distribution_gap } =
            self;
        let status = if self.passed() { "pass" } else { "FAIL" };
        write!(formatter, "{status}: {wrong_count}/{resolved_count} resolved wrong, worst {max_displacement:.3} px; ")?;
        write!(formatter, "{misclassified_count}/{sample_count} misclassified; distribution gap {distribution_gap:.2}")
    }
}

/// Compares the smooth counts that `smooth` returns for a column and a row with `expected`.
pub fn check(
    expected: &[ExpectedSample],
    smooth: impl Fn(u32, u32) -> Option<f64>,
    precision: Precision,
) -> AccuracyReport {
    const COUNT_TOLERANCE: f64 = 0.001;
    const MIN_DISTRIBUTION_SIZE: usize = 30;
    let min_distance = if precision == Precision::Exact { 2f64.powi(-30) } else { 0.25 };
    let max_displacement = if precision == Precision::Exact { 0.0 } else { 0.05 };
    let mut report = AccuracyReport { sample_count: expected.len(), ..AccuracyReport::default() };
    let mut actual_counts = Vec::new();
    let mut expected_counts = Vec::new();
    for &ExpectedSample { x, y, escape } in expected {
        let actual = smooth(x, y).filter(|count| count.is_finite());
        report.misclassified_count += usize::from(actual.is_some() != escape.is_some());
        let Some(Escape { smooth, distance }) = escape else { continue };
        if distance > min_distance {
            let displacement = actual.map_or(f64::INFINITY, |actual| {
                ((actual - smooth).abs() - COUNT_TOLERANCE).max(0.0) * LN_2 * distance.min(f64::MAX)
            });
            report.resolved_count += 1;
            report.wrong_count += usize::from(displacement > max_displacement);
            report.max_displacement = report.max_displacement.max(displacement);
        } else if let Some(actual) = actual {
            actual_counts.push(actual);
            expected_counts.push(smooth);
        }
    }
    if actual_counts.len() >= MIN_DISTRIBUTION_SIZE {
        [&mut actual_counts, &mut expected_counts].into_iter().for_each(|counts| counts.sort_by(f64::total_cmp));
        let cdf =
            |counts: &[f64], up_to: f64| counts.partition_point(|&count| count <= up_to) as f64 / counts.len() as f64;
        // Differences under half an iteration are ignored.
        let get_max_difference =
            |a: &[f64], b: &[f64]| a.iter().map(|&count| cdf(a, count) - cdf(b, count + 0.5)).fold(0.0, f64::max);
        report.distribution_gap = get_max_difference(&actual_counts, &expected_counts)
            .max(get_max_difference(&expected_counts, &actual_counts));
    }
    report
}
