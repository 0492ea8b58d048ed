//! Minibrots of any formula but `z^2 + c`: periods from the Jacobian of one orbit, then Newton's method in two reals.

use std::f64::consts::LOG10_2;

use glam::DVec2;

use super::cursor::OrbitCursor;
use super::refine::{get_log2_magnitude, round_point, to_point};
use crate::error::{Error, Result};
use crate::geometry::{Offset, Size, Tile};
use crate::number::{ComplexExp, Decimal, Jacobian, Point};
use crate::progress::Progress;
use crate::scene::Scene;

const MAX_PERIOD: u64 = 1 << 20;
/// The orbits that are searched after that of the center, and the periods that are tried for each.
const EXTRA_START_COUNT: u32 = 16;
const MAX_CANDIDATE_COUNT: u32 = 16;
const MAX_PASS_COUNT: usize = 32;

pub(super) struct Nucleus {
    pub period: u32,
    pub point: Point,
    pub log2_size: f64,
}

struct Search<'a> {
    scene: &'a Scene,
    aspect: f64,
    /// The base-2 logarithm of the view's height times the largest singular value of its transform.
    log2_scale: f64,
    progress: &'a Progress,
}

pub(super) async fn find_nucleus(scene: &Scene, size: Size, progress: &Progress) -> Result<Nucleus> {
    let view = &scene.viewport;
    let log2_scale = view.height().narrow().log2() + view.transform().singular_values().1.log2();
    let search = Search { scene, aspect: size.aspect_ratio(), log2_scale, progress };
    let area = Tile::from(size);
    for position in [area.center()].into_iter().chain(area.generate_r2_points(EXTRA_START_COUNT)) {
        let DVec2 { x, y } = (position - area.center()) / f64::from(area.height);
        if let Some(nucleus) = search.search_from(&view.point_at(Offset { x, y })?).await? {
            return Ok(nucleus);
        }
    }
    Err(Error::NotFound("found no minibrot in view; move to a filament of the set".into()))
}

impl Search<'_> {
    fn is_in_view(&self, point: &Point) -> bool {
        let Offset { x, y } = self.scene.viewport.position_of(point);
        x.abs() <= self.aspect / 2.0 && y.abs() <= 0.5
    }

    /// Tries each period at which the orbit of `start`, to first order, has a zero in the view.
    async fn search_from(&self, start: &Point) -> Result<Option<Nucleus>> {
        const LOG2_RESOLUTION: f64 = -32.0;
        let mut cursor = OrbitCursor::new(self.scene, start, self.log2_scale + LOG2_RESOLUTION);
        let max_period = self.scene.iterations.unwrap_or(0).clamp(MAX_PERIOD, u32::MAX.into());
        let mut candidate_count = 0;
        while candidate_count < MAX_CANDIDATE_COUNT && cursor.advance(self.progress).await?.is_some() {
            if cursor.iteration == max_period {
                return Err(Error::NotFound(format!(
                    "found no minibrot in view, up to period {max_period}; zoom out or move"
                )));
            }
            let offset = cursor
                .get_offset_from_zero()
                .filter(|offset| offset.log2() < self.log2_scale + self.aspect.max(1.0).log2() + 1.0);
            let Some(estimate) = offset.map(|offset| start - &to_point(offset)).filter(|point| self.is_in_view(point))
            else {
                continue;
            };
            candidate_count += 1;
            if let Some(nucleus) = self.refine_nucleus(estimate, cursor.iteration as u32).await? {
                return Ok(Some(nucleus));
            }
        }
        Ok(None)
    }

    /// Newton's method, with derivatives from finite differences at full precision. `None` if it leaves the view, or
    /// converges to a lower period.
    async fn refine_nucleus(&self, mut c: Point, period: u32) -> Result<Option<Nucleus>> {
        const MIN_ACCURATE_BITS: f64 = 32.0;
        /// Bits of the nucleus beyond the minibrot's size.
        const EXTRA_BITS: f64 = 64.0;
        let mut accurate_bits = MIN_ACCURATE_BITS;
        for _ in 0..MAX_PASS_COUNT {
            let log2_spacing = self.log2_scale - 2.0 * accurate_bits;
            let spacing = Decimal::power_of_ten((log2_spacing * LOG10_2) as i64);
            let log2_error = log2_spacing - accurate_bits;
            let right = Point { re: &c.re + &spacing, ..c.clone() };
            let up = Point { im: &c.im + &spacing, ..c.clone() };
            let Some(center) = self.measure_orbit(&c, period, log2_error).await? else { break };
            let Some(right) = self.measure_orbit(&right, period, log2_error).await? else { break };
            let Some(up) = self.measure_orbit(&up, period, log2_error).await? else { break };
            let [z, right, up] = [center.z.clone(), &right.z - &center.z, &up.z - &center.z];
            let cross = |a: &Point, b: &Point| &a.re * &b.im - &a.im * &b.re;
            let determinant = cross(&right, &up);
            if determinant == Decimal::default() {
                break;
            }
            let solve =
                |numerator: Decimal| numerator.divided(&determinant, (2.0 * accurate_bits * LOG10_2) as u32) * &spacing;
            let step = Point { re: solve(cross(&z, &up)), im: solve(cross(&right, &z)) };
            c = round_point(&(&c - &step), log2_error);
            let log2_tolerance = center.log2_size.min(self.log2_scale) - EXTRA_BITS;
            let required_bits = (self.log2_scale - log2_tolerance) / 2.0;
            if !self.is_in_view(&c) || !required_bits.is_finite() {
                break;
            }
            if get_log2_magnitude(&step) < log2_tolerance + EXTRA_BITS / 2.0 && accurate_bits >= required_bits - 1.0 {
                let nucleus = Nucleus { period, point: round_point(&c, log2_tolerance), log2_size: center.log2_size };
                return Ok(
                    (center.log2_earlier_distance > center.log2_size - MIN_ACCURATE_BITS / 4.0).then_some(nucleus)
                );
            }
            accurate_bits =
                (2.0 * (self.log2_scale - get_log2_magnitude(&step))).min(required_bits).max(MIN_ACCURATE_BITS);
        }
        Ok(None)
    }

    /// The orbit of `c` for one period, to an error in `c` of `2^log2_error`. `None` if it escapes.
    async fn measure_orbit(&self, c: &Point, period: u32, log2_error: f64) -> Result<Option<Measurement>> {
        let mut cursor = OrbitCursor::new(self.scene, c, log2_error);
        // The derivative by the first iterate.
        let mut multiplier = Jacobian::from(ComplexExp::ONE);
        let mut log2_earlier_distance = f64::INFINITY;
        while cursor.iteration < period.into() {
            log2_earlier_distance =
                cursor.get_offset_from_zero().map_or(f64::INFINITY, ComplexExp::log2).min(log2_earlier_distance);
            let Some(step) = cursor.advance(self.progress).await? else { return Ok(None) };
            if cursor.iteration > 1 {
                multiplier = step * multiplier;
            }
        }
        let degree = f64::from(self.scene.formula.lines()[0].degree);
        let log2_size = -get_log2_mean_scale(cursor.get_jacobian()) - get_log2_mean_scale(multiplier) / (degree - 1.0);
        Ok(Some(Measurement { z: cursor.exact_point(), log2_size, log2_earlier_distance }))
    }
}

struct Measurement {
    /// The iterate of the period.
    z: Point,
    /// The size of a minibrot here, and the distance to the nearest zero of an earlier iterate.
    log2_size: f64,
    log2_earlier_distance: f64,
}

/// The geometric mean of the singular values, or the larger one if the matrix is singular.
fn get_log2_mean_scale(matrix: Jacobian) -> f64 {
    let (mantissa, exponent) = matrix.split_exponent();
    let log2_area = Some(mantissa.determinant().log2()).filter(|log2| log2.is_finite());
    log2_area.map_or(mantissa.norm().log2(), |log2| log2 / 2.0) + f64::from(exponent)
}
