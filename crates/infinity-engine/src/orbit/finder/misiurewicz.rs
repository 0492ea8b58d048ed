//! Finds a Misiurewicz point in a view, by Newton's method on `z(preperiod + period) = z(preperiod)`.

use glam::DVec2;
use num_complex::Complex64;

use super::refine::{round_point, to_point};
use crate::error::{Error, Result};
use crate::geometry::Size;
use crate::number::{ComplexExp, Point};
use crate::orbit::arithmetic::dispatch::AnyArithmetic;
use crate::orbit::arithmetic::interface::GUARD_BITS;
use crate::progress::{Progress, Stage};
use crate::scene::{Scene, Viewport};
use crate::task::block_on;

/// Bits of the point beyond the view's size: a hundred digits.
const EXTRA_BITS: f64 = 333.0;
const MAX_ORBIT_LENGTH: usize = 1 << 21;
/// Equations are taken at iterations where the view's image has a size in this range, as a power of two. Below it,
/// `f64` cannot subtract two points of the orbit, and above it the orbit is not linear in `c`.
const LOG2_IMAGE_SIZES: std::ops::Range<f64> = -30.0..4.0;
const MAX_END_COUNT: usize = 64;
const MAX_CANDIDATE_COUNT: usize = 32;
const MAX_PASS_COUNT: usize = 40;

/// A preperiodic point, whose cycle is repelling. Spirals and branches meet there at every depth.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct MisiurewiczPoint {
    /// The first iteration on the cycle, counting from `z = 0`.
    pub preperiod: u32,
    /// The cycle's length.
    pub period: u32,
    /// The point, to about a hundred digits beyond the view's size.
    pub point: Point,
    /// The searched scene, centered on it, with automatic iterations and color range.
    pub scene: Scene,
}

/// Finds a Misiurewicz point in an image of `scene` shaped like `size`. Among the cycles that the orbit of the center
/// approaches, it prefers the lowest sum of preperiod and period. Other points in view may have a lower one.
///
/// ```
/// use infinity_engine::{Progress, Scene, Size, orbit::find_misiurewicz};
/// let scene: Scene = "re = 0.001\nim = 1.002\nzoom = 500".parse()?;
/// let found = find_misiurewicz(&scene, Size::new(16, 9)?, &Progress::new())?;
/// assert_eq!((found.preperiod, found.period), (2, 2));
/// # Ok::<(), infinity_engine::Error>(())
/// ```
///
/// # Errors
/// [`Error::NotFound`] if there is none, and [`Error::Invalid`] for a Julia set or a formula other than `z^2 + c`.
pub fn find_misiurewicz(scene: &Scene, size: Size, progress: &Progress) -> Result<MisiurewiczPoint> {
    block_on(find_misiurewicz_async(scene, size, progress))
}

/// The async form of [`find_misiurewicz`]. It searches on the thread that polls it.
pub async fn find_misiurewicz_async(scene: &Scene, size: Size, progress: &Progress) -> Result<MisiurewiczPoint> {
    scene.validate()?;
    if let Some(Point { re, im }) = &scene.julia {
        return Err(Error::invalid("julia", format!("[{re}, {im}]"), "Misiurewicz points lie in the Mandelbrot set"));
    }
    if !scene.formula.is_quadratic() {
        return Err(Error::invalid("formula", &scene.formula, "Misiurewicz points are found only for z^2 + c"));
    }
    let viewport = &scene.viewport;
    let search = Search { viewport, height: viewport.height().narrow(), aspect: size.aspect_ratio(), progress };
    let orbit = search.iterate(viewport.center(), None, search.height.log2()).await?;
    let is_usable = |&end: &usize| LOG2_IMAGE_SIZES.contains(&(orbit.points[end].derivative * search.height).log2());
    let ends: Vec<_> = (2..orbit.points.len()).filter(is_usable).collect();
    let stride = ends.len().div_ceil(MAX_END_COUNT).max(1);
    let mut candidates = Vec::new();
    for period in 1..orbit.points.len() {
        progress.yield_if_expired().await?;
        let is_candidate = |&&end: &&usize| {
            end > period && {
                let [first, last] = [end - period, end].map(|index| orbit.points[index]);
                search.is_in_view((first.z - last.z) * (last.derivative - first.derivative).recip())
            }
        };
        // The earliest equation is the most nearly linear one.
        candidates.extend(ends.iter().step_by(stride).find(is_candidate).map(|&end| (end, period)));
        if candidates.len() == MAX_CANDIDATE_COUNT {
            break;
        }
    }
    candidates.sort_unstable();
    for (index, &(end, period)) in candidates.iter().enumerate() {
        progress.report(Stage::Search, index as f64 / candidates.len() as f64)?;
        if let Some((point, preperiod)) = search.refine_point(end - period, period).await? {
            let viewport = Viewport::new(point.clone(), viewport.zoom().clone())?.with_transform(viewport.transform());
            let mut scene = Scene { viewport, iterations: None, ..scene.clone() };
            scene.appearance.unpin_relative_range();
            return Ok(MisiurewiczPoint { preperiod: preperiod as u32, period: period as u32, point, scene });
        }
    }
    Err(Error::NotFound("found no Misiurewicz point; center the view on a spiral, a branch or a tip".into()))
}

#[derive(Clone, Copy)]
struct OrbitPoint {
    z: ComplexExp,
    /// With respect to `c`.
    derivative: ComplexExp,
}

struct Orbit {
    points: Vec<OrbitPoint>,
    /// The two iterates of the equation, with every digit.
    exact_points: Vec<Point>,
}

struct Search<'a> {
    viewport: &'a Viewport,
    height: ComplexExp,
    aspect: f64,
    progress: &'a Progress,
}

impl Search<'_> {
    fn is_in_view(&self, offset: ComplexExp) -> bool {
        let Complex64 { re, im } = (offset * self.height.recip()).to_complex();
        let position = self.viewport.transform().0.inverse() * DVec2::new(re, im);
        position.x.abs() <= self.aspect / 2.0 && position.y.abs() <= 0.5
    }

    /// The orbit of `c`, with an error of `2^log2_error` in `c`. It ends when it escapes, and at the second of the
    /// `equation`'s iterations, or without one when the view's image is too large.
    async fn iterate(&self, c: &Point, equation: Option<[usize; 2]>, log2_error: f64) -> Result<Orbit> {
        const BATCH_LENGTH: usize = 256;
        let bits = GUARD_BITS - (log2_error as i32).min(0);
        let one = ComplexExp::from(Complex64::ONE);
        let mut arithmetic = AnyArithmetic::select_fastest(&Point::default(), c, bits);
        let mut derivative = ComplexExp::ZERO;
        let mut orbit = Orbit { points: Vec::new(), exact_points: Vec::new() };
        for index in 0..equation.map_or(MAX_ORBIT_LENGTH, |[_, end]| end + 1) {
            if index.is_multiple_of(BATCH_LENGTH) {
                self.progress.check_cancelled()?;
                self.progress.yield_if_expired().await?;
            }
            let z = arithmetic.as_dyn().point();
            let is_too_large = equation.is_none() && (derivative * self.height).log2() > LOG2_IMAGE_SIZES.end;
            // The tip of the needle has an orbit on the escape radius.
            if z.log2() > 1.5 || is_too_large {
                break;
            }
            orbit.points.push(OrbitPoint { z, derivative });
            if equation.is_some_and(|indices| indices.contains(&index)) {
                orbit.exact_points.push(arithmetic.as_dyn().exact_point());
            }
            derivative = z.mul_pow2(1) * derivative + one;
            arithmetic.as_dyn().advance(bits);
        }
        Ok(orbit)
    }

    /// The root that Newton's method reaches from the center, and its least preperiod, if it is a Misiurewicz point
    /// in view. The derivative has 53 bits, so late passes each gain about as many.
    async fn refine_point(&self, mut preperiod: usize, period: usize) -> Result<Option<(Point, usize)>> {
        let log2_tolerance = self.height.log2() - EXTRA_BITS;
        let mut c = self.viewport.center().clone();
        for _ in 0..MAX_PASS_COUNT {
            let Orbit { points, exact_points } =
                self.iterate(&c, Some([preperiod, preperiod + period]), log2_tolerance).await?;
            let [first, last] = &exact_points[..] else { break };
            let slope = points[preperiod + period].derivative - points[preperiod].derivative;
            let step = (first - last).to_dd_exp().narrow() * slope.recip();
            if slope == ComplexExp::ZERO || step.log2() > self.height.log2() + self.aspect.max(1.0).log2() + 32.0 {
                break;
            }
            c = round_point(&(&c + &to_point(step)), log2_tolerance);
            if !self.is_in_view((&c - self.viewport.center()).to_dd_exp().narrow().mul_pow2(-1)) {
                break;
            }
            if step.log2() < log2_tolerance {
                // Equal iterates follow equal or opposite ones.
                let get_pair = |index: usize| (points[index].z, points[index + period].z);
                let is_equal = |(a, b): (ComplexExp, ComplexExp)| (a - b).log2() < (a + b).log2();
                let log2_multiplier: f64 = points[preperiod..][..period].iter().map(|point| 1.0 + point.z.log2()).sum();
                while preperiod > 0 && is_equal(get_pair(preperiod - 1)) {
                    preperiod -= 1;
                }
                let is_found =
                    log2_multiplier > 0.0 && self.is_in_view((&c - self.viewport.center()).to_dd_exp().narrow());
                return Ok(is_found.then_some((c, preperiod)));
            }
        }
        Ok(None)
    }
}
