//! Newton's method at full precision.
//!
//! Each derivative is the secant through the last two orbits. It has as many digits as the step
//! can use, and costs no high-precision products of its own.

use std::f64::consts::LOG10_2;
use std::ops::Range;

use crate::error::{Error, Result};
use crate::formula::Fractal;
use crate::number::{ComplexExp, Decimal, Point};
use crate::orbit::arithmetic::dispatch::{AnyArithmetic, dispatch_arithmetic};
use crate::orbit::arithmetic::interface::{GUARD_BITS, OrbitArithmetic};
use crate::orbit::builder::get_report_interval;
use crate::orbit::derivative::ScaledDerivative;
use crate::orbit::finder::search::NucleusEstimate;
use crate::progress::{Progress, Stage};

/// Bits of the nucleus beyond the minibrot's size.
const EXTRA_BITS: f64 = 64.0;
/// The accuracy of a [`NucleusEstimate`]'s offset and derivative, in bits.
const ESTIMATE_BITS: f64 = 24.0;
const MAX_PASS_COUNT: usize = 64;

/// The result of one Newton pass.
struct NewtonPass {
    c: Point,
    z: Point,
    /// The base-2 logarithm of how far rounding may have moved `c`.
    rounding_error: f64,
}

/// Refines `estimate`, which is relative to `center`. Every error bound here is a base-2 logarithm.
pub(super) async fn refine_nucleus(center: &Point, estimate: &NucleusEstimate, progress: &Progress) -> Result<Point> {
    let scale = estimate.half_diagonal.log2();
    let tolerance = estimate.size.log2().min(scale) - EXTRA_BITS;
    let get_fraction =
        |error: f64| ((scale - error) / ESTIMATE_BITS).max(1.0).ln() / ((scale - tolerance) / ESTIMATE_BITS).ln();
    let mut c = center + &to_point(estimate.offset);
    let mut error = scale - ESTIMATE_BITS;
    let mut inverse_derivative = to_point(estimate.derivative.recip());
    let mut derivative_error = -ESTIMATE_BITS;
    let mut previous: Option<NewtonPass> = None;
    for _ in 0..MAX_PASS_COUNT {
        let rounding_error = (2.0 * error - scale).max(tolerance);
        c = round_point(&c, rounding_error);
        let bits = GUARD_BITS - (rounding_error as i32).min(0);
        let range = get_fraction(error)..get_fraction((error + derivative_error).max(rounding_error));
        let Some(z) = iterate(&c, estimate.period, bits, progress, range).await? else { break };
        if let Some(previous) = previous {
            let delta_c = &c - &previous.c;
            let delta_z = &z - &previous.z;
            let secant_error =
                (get_log2_magnitude(&delta_c) - scale).max(previous.rounding_error - get_log2_magnitude(&delta_c));
            if secant_error < derivative_error && delta_z != Point::default() {
                inverse_derivative = divide(&delta_c, &delta_z, -secant_error);
                derivative_error = secant_error;
            }
        }
        let step = multiply(&z, &inverse_derivative);
        error =
            (get_log2_magnitude(&step) + derivative_error.max(get_log2_magnitude(&step) - scale)).max(rounding_error);
        if error <= tolerance {
            progress.report(Stage::Search, 1.0)?;
            return Ok(round_point(&(&c - &step), tolerance));
        }
        previous = Some(NewtonPass { c: c.clone(), z, rounding_error });
        c = &c - &step;
    }
    Err(Error::NotFound(format!("the search for the minibrot of period {} did not converge", estimate.period)))
}

/// The iterate `period` of `c`, unless it escapes. Precision falls from `bits` as the derivative grows.
async fn iterate(c: &Point, period: u32, bits: i32, progress: &Progress, range: Range<f64>) -> Result<Option<Point>> {
    let mut arithmetic = AnyArithmetic::select_fastest(&Point::default(), c, bits);
    let mut derivative = ScaledDerivative::new(false, GUARD_BITS - bits);
    let interval = get_report_interval(bits);
    for start in (0..period).step_by(interval as usize) {
        progress
            .report(Stage::Search, range.start + f64::from(start) / f64::from(period) * (range.end - range.start))?;
        progress.yield_if_expired().await?;
        if !dispatch_arithmetic!(&mut arithmetic, z => advance(z, &mut derivative, interval.min(period - start))) {
            return Ok(None);
        }
    }
    Ok(Some(dispatch_arithmetic!(&mut arithmetic, z => z.exact_point())))
}

/// Takes `step_count` iterations, and returns `false` if the orbit escapes first.
fn advance(arithmetic: &mut impl OrbitArithmetic, derivative: &mut ScaledDerivative, step_count: u32) -> bool {
    let escape_exponent = Fractal::default().escape_exponent();
    for _ in 0..step_count {
        let z = arithmetic.point();
        if z.exponent >= escape_exponent {
            return false;
        }
        derivative.advance(z);
        arithmetic.advance(derivative.get_required_bits());
    }
    true
}

pub(super) fn to_point(value: ComplexExp) -> Point {
    const BITS: i32 = 60;
    let integer = value.in_units_of(value.exponent - BITS);
    if value == ComplexExp::ZERO {
        return Point::default();
    }
    Point::from_fixed([integer.re, integer.im].map(|part| (part as i64).into()), (BITS - value.exponent).into())
}

pub(super) fn get_log2_magnitude(point: &Point) -> f64 {
    point.re.log2().max(point.im.log2())
}

/// Keeps a few digits below `2^log2`.
pub(super) fn round_point(point: &Point, log2: f64) -> Point {
    let exponent = (log2 * LOG10_2) as i64 - 2;
    Point { re: point.re.rounded(exponent), im: point.im.rounded(exponent) }
}

fn multiply(a: &Point, b: &Point) -> Point {
    Point { re: &a.re * &b.re - &a.im * &b.im, im: &a.re * &b.im + &a.im * &b.re }
}

/// `a / b` to `bits` significant bits. Neither is zero.
fn divide(a: &Point, b: &Point, bits: f64) -> Point {
    let [a, b] = [a, b].map(|point| round_point(point, get_log2_magnitude(point) - bits));
    let conjugate = Point { re: b.re.clone(), im: -&b.im };
    let scaled = multiply(&a, &conjugate);
    let norm = multiply(&b, &conjugate).re;
    let scale = |part: &Decimal| part.divided(&norm, (bits * LOG10_2) as u32 + 4);
    Point { re: scale(&scaled.re), im: scale(&scaled.im) }
}
