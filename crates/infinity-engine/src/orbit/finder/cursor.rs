//! One orbit of any formula with its Jacobian, an iteration at a time.

use crate::error::Result;
use crate::formula::Formula;
use crate::number::{ComplexExp, Jacobian, Point};
use crate::orbit::arithmetic::dispatch::AnyArithmetic;
use crate::orbit::arithmetic::interface::GUARD_BITS;
use crate::orbit::builder::get_report_interval;
use crate::orbit::general::GeneralOrbit;
use crate::progress::{Progress, Stage};
use crate::scene::Scene;

pub(super) struct OrbitCursor {
    orbit: GeneralOrbit,
    formula: Formula,
    log2_pixel_size: i32,
    escape_exponent: i32,
    pub iteration: u64,
}

impl OrbitCursor {
    /// The orbit of `point` in the plane of `scene`. Rounding moves it by far less than `2^log2_error`.
    pub fn new(scene: &Scene, point: &Point, log2_error: f64) -> Self {
        let fractal = scene.fractal();
        let log2_pixel_size = log2_error.min(0.0) as i32;
        let bits = GUARD_BITS - log2_pixel_size;
        let z = if fractal.is_julia() { point } else { &Point::default() };
        let c = fractal.constant(point);
        let orbit = GeneralOrbit::new(&fractal, AnyArithmetic::select_fastest(z, c, bits), c, bits, log2_pixel_size, 0);
        Self {
            orbit,
            escape_exponent: fractal.escape_exponent(),
            formula: fractal.formula,
            log2_pixel_size,
            iteration: 0,
        }
    }

    /// Iterates once, and returns that iteration's Jacobian. `None` if the orbit has escaped.
    pub async fn advance(&mut self, progress: &Progress) -> Result<Option<Jacobian>> {
        if self.iteration.is_multiple_of(get_report_interval(GUARD_BITS - self.log2_pixel_size).into()) {
            progress.report(Stage::Search, 0.0)?;
            progress.yield_if_expired().await?;
        }
        let has_escaped = self.get_z().exponent >= self.escape_exponent;
        self.iteration += u64::from(!has_escaped);
        Ok((!has_escaped).then(|| self.orbit.advance().1))
    }

    pub fn get_z(&self) -> ComplexExp {
        self.orbit.z.narrow()
    }

    pub fn exact_point(&mut self) -> Point {
        self.orbit.exact_point()
    }

    /// The derivative of the iterate by the point.
    pub fn get_jacobian(&self) -> Jacobian {
        Jacobian::from(ComplexExp::ONE.mul_pow2(-self.log2_pixel_size)) * self.orbit.jacobian
    }

    /// The point's offset from a zero of this iterate, to first order. `None` within a cycle of the formula's lines.
    pub fn get_offset_from_zero(&self) -> Option<ComplexExp> {
        let is_whole_cycle = self.formula.get_line_index(self.iteration) == 0;
        is_whole_cycle.then(|| self.get_jacobian().inverse()).flatten().map(|inverse| inverse.apply(self.get_z()))
    }
}
