//! Direct double-double iteration of every pixel of a frame, with no perturbation. Valid to a pixel size of 1e-22.

use std::ops::{Add, Mul, Neg};

use fearless_simd::{Level, dispatch, f64x8, prelude::*};
use infinity_engine::accuracy::{Escape, ExpectedSample};
use infinity_engine::number::DD;
use infinity_engine::{Scene, Screen, Size};

const LANE_COUNT: usize = 8;
/// Independent vectors that are iterated in turn, to hide the latency of each.
const VECTOR_COUNT: usize = 2;
const BAILOUT_SQUARED: f64 = 1e20;

#[derive(Clone, Copy)]
struct DoubleDouble<S: Simd> {
    high: f64x8<S>,
    low: f64x8<S>,
}

impl<S: Simd> DoubleDouble<S> {
    #[inline(always)]
    fn fast_two_sum(a: f64x8<S>, b: f64x8<S>) -> Self {
        Self { high: a + b, low: b - ((a + b) - a) }
    }

    #[inline(always)]
    fn set_lane(&mut self, lane: usize, value: DD) {
        self.high[lane] = value.hi();
        self.low[lane] = value.lo();
    }
}

impl<S: Simd> Add for DoubleDouble<S> {
    type Output = Self;
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        let sum = self.high + other.high;
        let part = sum - self.high;
        Self::fast_two_sum(sum, (self.high - (sum - part)) + (other.high - part) + (self.low + other.low))
    }
}

impl<S: Simd> Neg for DoubleDouble<S> {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        Self { high: -self.high, low: -self.low }
    }
}

impl<S: Simd> Mul for DoubleDouble<S> {
    type Output = Self;
    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        let product = self.high * other.high;
        let error = self.high.mul_add_precise(other.high, -product);
        Self::fast_two_sum(product, error + (self.high * other.low + self.low * other.high))
    }
}

/// Eight pixels in progress.
#[derive(Clone, Copy)]
struct Lanes<S: Simd> {
    z: [DoubleDouble<S>; 2],
    c: [DoubleDouble<S>; 2],
    derivative: [f64x8<S>; 2],
    count: f64x8<S>,
    pixel_indices: [Option<usize>; LANE_COUNT],
}

/// Iterates `points`. A lane takes the next point as soon as its own has finished.
#[inline(always)]
fn iterate_points<S: Simd>(simd: S, scene: &Scene, pixel_size: f64, points: &[[DD; 2]]) -> Vec<Option<Escape>> {
    let limit = scene.iterations.unwrap() as f64;
    let julia = scene.julia.as_ref().map(|c| [DD::from(&c.re), DD::from(&c.im)]);
    let derivative_term = if julia.is_some() { 0.0 } else { pixel_size };
    let zero = f64x8::splat(simd, 0.0);
    let origin = [DoubleDouble { high: zero, low: zero }; 2];
    let idle = Lanes { z: origin, c: origin, derivative: [zero; 2], count: zero + limit, pixel_indices: [None; _] };
    let mut vectors = [idle; VECTOR_COUNT];
    let mut escapes = vec![None; points.len()];
    let mut next_index = 0;
    let mut finished_count = 0;
    while finished_count < points.len() {
        for lanes in &mut vectors {
            let norm = lanes.z[0].high * lanes.z[0].high + lanes.z[1].high * lanes.z[1].high;
            let mut finished =
                (norm.simd_gt(BAILOUT_SQUARED) | lanes.count.simd_ge(limit) & norm.simd_le(4.0)).to_bitmask();
            while finished != 0 {
                let lane = finished.trailing_zeros() as usize;
                finished &= finished - 1;
                if let Some(index) = lanes.pixel_indices[lane] {
                    let radius = norm[lane].sqrt();
                    let smooth = lanes.count[lane] + 1.0 - radius.log2().log2();
                    let distance = radius * radius.ln() / lanes.derivative[0][lane].hypot(lanes.derivative[1][lane]);
                    escapes[index] = (radius > 2.0).then_some(Escape { smooth, distance });
                    finished_count += 1;
                }
                let point = points.get(next_index).copied();
                lanes.pixel_indices[lane] = point.map(|_| next_index);
                next_index += 1;
                let (z, c) = match (point, julia) {
                    (Some(point), Some(constant)) => (point, constant),
                    (point, _) => ([DD::ZERO; 2], point.unwrap_or_default()),
                };
                for part in 0..2 {
                    lanes.z[part].set_lane(lane, z[part]);
                    lanes.c[part].set_lane(lane, c[part]);
                }
                lanes.derivative[0][lane] = pixel_size - derivative_term;
                lanes.derivative[1][lane] = 0.0;
                lanes.count[lane] = 0.0;
            }
            let [x, y] = lanes.z;
            let [dx, dy] = lanes.derivative;
            lanes.derivative = [(x.high * dx - y.high * dy) * 2.0 + derivative_term, (x.high * dy + y.high * dx) * 2.0];
            let xy = x * y;
            lanes.z =
                [(x + y) * (x + -y) + lanes.c[0], DoubleDouble { high: xy.high * 2.0, low: xy.low * 2.0 } + lanes.c[1]];
            lanes.count += 1.0;
        }
    }
    escapes
}

/// The true value of every pixel of a scene that has an iteration limit and no skew.
pub fn compute_frame(scene: &Scene, size: Size) -> Vec<ExpectedSample> {
    let pixel_size = 4.0 / scene.viewport.zoom().to_f64() / f64::from(size.height());
    let pixels: Vec<_> = (0..size.height()).flat_map(|y| (0..size.width()).map(move |x| (x, y))).collect();
    let to_point = |&(x, y): &(u32, u32)| {
        let position = Screen::from(size).at_pixel(f64::from(x) + 0.5, f64::from(y) + 0.5);
        let point = scene.viewport.point_at(position).unwrap();
        [DD::from(&point.re), DD::from(&point.im)]
    };
    let points: Vec<_> = pixels.iter().map(to_point).collect();
    let escapes = dispatch!(Level::new(), simd => iterate_points(simd, scene, pixel_size, &points));
    pixels.into_iter().zip(escapes).map(|((x, y), escape)| ExpectedSample { x, y, escape }).collect()
}
