//! The orbits of all points in a square, as a quadratic Taylor model in the position.

use num_complex::Complex64;

use crate::error::Result;
use crate::formula::Fractal;
use crate::number::{ComplexExp, Point, floor_log2, pow2};
use crate::orbit::arithmetic::dispatch::AnyArithmetic;
use crate::orbit::builder::{OrbitEnd, OrbitJob, OrbitParams, OrbitRanges, OrbitSink, compute_orbits};
use crate::progress::Progress;

/// The orbit of the view's center, which every model perturbs.
pub(super) struct SearchReference {
    points: Vec<ComplexExp>,
    cycle_start: usize,
    pub ranges: OrbitRanges,
}

impl SearchReference {
    pub async fn compute(center: &Point, log2_radius: i32, iteration_limit: u32, progress: &Progress) -> Result<Self> {
        const LOG2_RADIUS_IN_PIXELS: i32 = 8;
        let params = OrbitParams {
            reference_point: center.clone(),
            fractal: Fractal::default(),
            iteration_limit: iteration_limit.into(),
            log2_pixel_size: log2_radius - LOG2_RADIUS_IN_PIXELS,
            log2_view_radius: Some(LOG2_RADIUS_IN_PIXELS),
            max_log2_gap_offset: None,
        };
        let mut points = Vec::<ComplexExp>::new();
        let ranges = compute_orbits(&params, AnyArithmetic::select_fastest, &mut points, progress).await?;
        Ok(Self { points, cycle_start: ranges.ends[0].cycle_start_index() as usize, ranges })
    }
}

impl OrbitSink for Vec<ComplexExp> {
    fn truncate_points(&mut self, length: usize) {
        self.truncate(length);
    }

    fn fill(&mut self, job: &mut OrbitJob, progress: &Progress) -> Result<Option<OrbitEnd>> {
        job.run::<ComplexExp>(progress, |_, z| self.push(z))
    }
}

/// One iteration of the orbits of `offset + half_diagonal * u`, for `|u| <= 1`.
#[derive(Clone, Copy)]
pub(super) struct TaylorModel {
    /// From the view's center to the square's.
    pub offset: ComplexExp,
    /// From the square's center to a corner.
    pub half_diagonal: ComplexExp,
    pub iteration: u32,
    /// The iterate at the square's center.
    pub z: ComplexExp,
    dz: ComplexExp,
    reference_index: usize,
    /// The coefficients of `u` and `u^2`, in units of `2^exponent`.
    terms: [Complex64; 2],
    /// The squared magnitude of the truncated terms, in those units. It grows at each corner's own rate:
    /// a corner may be outside the set while the center's coefficients converge.
    errors: [f64; 4],
    exponent: i32,
}

impl TaylorModel {
    pub fn new(offset: ComplexExp, half_diagonal: ComplexExp) -> Self {
        let zero = ComplexExp::ZERO;
        let terms = [Complex64::ZERO; 2];
        let exponent = half_diagonal.exponent;
        Self {
            offset,
            half_diagonal,
            iteration: 0,
            z: zero,
            dz: zero,
            reference_index: 0,
            terms,
            errors: [0.0; 4],
            exponent,
        }
    }

    /// Takes `step_count` iterations, or stops after the first for which `inspect` returns `Some`.
    #[inline(never)]
    pub fn advance_batch<T>(
        &mut self,
        reference: &SearchReference,
        step_count: u32,
        inspect: &mut impl FnMut(&Self) -> Option<T>,
    ) -> Option<T> {
        (0..step_count).find_map(|_| {
            self.advance(reference);
            inspect(self)
        })
    }

    #[inline(always)]
    fn advance(&mut self, reference: &SearchReference) {
        self.advance_terms();
        self.dz = (reference.points[self.reference_index] + self.z) * self.dz + self.offset;
        self.reference_index += 1;
        self.iteration += 1;
        self.z = reference.points[self.reference_index] + self.dz;
        let is_at_end = self.reference_index + 1 == reference.points.len();
        if self.z.exponent < self.dz.exponent || is_at_end && reference.cycle_start == 0 {
            self.dz = self.z;
            self.reference_index = 0;
        } else if is_at_end {
            self.reference_index = reference.cycle_start;
        }
    }

    #[inline(always)]
    fn advance_terms(&mut self) {
        const MIN_SQUARE_EXPONENT: i32 = -100;
        const MIN_SHIFT: i32 = -256;
        let max_exponent = self.z.exponent.max(self.exponent);
        let exponent = (self.exponent + max_exponent + 1).max(self.half_diagonal.exponent);
        let twice_z = self.z.in_units_of(exponent - self.exponent - 1);
        // Dropping negligible squares avoids slow subnormal numbers.
        let square_scale =
            if 2 * self.exponent - exponent < MIN_SQUARE_EXPONENT { 0.0 } else { pow2(2 * self.exponent - exponent) };
        let [linear, quadratic] = self.terms;
        let odd = linear * (2.0 * square_scale);
        let even = quadratic * (2.0 * square_scale);
        let odd_rotated = odd * Complex64::I;
        let growth_rates =
            [twice_z + even + odd, twice_z + even - odd, twice_z - even + odd_rotated, twice_z - even - odd_rotated];
        let truncated = even.norm_sqr() * (linear.norm_sqr() + quadratic.norm_sqr() / 4.0);
        let terms = [
            twice_z * linear + self.half_diagonal.in_units_of(exponent),
            twice_z * quadratic + linear * linear * square_scale,
        ];
        let shift = floor_log2(terms[0].l1_norm() + terms[1].l1_norm()).max(MIN_SHIFT);
        self.terms = terms.map(|term| term * pow2(-shift));
        self.errors =
            std::array::from_fn(|i| (growth_rates[i].norm_sqr() * self.errors[i]).max(truncated) * pow2(-2 * shift));
        self.exponent = exponent + shift;
    }

    /// The same iteration of a square `scale` times as large about `u`.
    pub fn recenter(&self, u: Complex64, scale: f64) -> Self {
        let [linear, quadratic] = self.terms;
        let displacement = ComplexExp::new((linear + quadratic * u) * u, self.exponent);
        Self {
            offset: self.offset + self.half_diagonal * u.into(),
            half_diagonal: self.half_diagonal * Complex64::from(scale).into(),
            z: self.z + displacement,
            dz: self.dz + displacement,
            terms: [(linear + 2.0 * quadratic * u) * scale, quadratic * (scale * scale)],
            errors: self.errors.map(|error| error * scale.powi(6)),
            ..*self
        }
    }

    /// The derivative by `u` at the center.
    pub fn derivative(&self) -> ComplexExp {
        ComplexExp::new(self.terms[0], self.exponent)
    }

    /// The quadratic term as a fraction of the linear one.
    pub fn quadratic_ratio(&self) -> Complex64 {
        self.terms[1] / self.terms[0]
    }

    /// Whether the truncated terms are below `fraction` of the retained ones.
    #[inline(always)]
    pub fn is_accurate_to(&self, fraction: f64) -> bool {
        let tolerance = fraction * fraction * (self.terms[0].norm_sqr() + self.terms[1].norm_sqr());
        self.errors.iter().all(|&error| error <= tolerance)
    }

    /// How far any iterate may be from the center's, in units of `2^exponent`.
    fn radius(&self) -> f64 {
        const ERROR_MARGIN: f64 = 1.25;
        ERROR_MARGIN * (self.terms[0].norm() + self.terms[1].norm())
    }

    #[inline(always)]
    pub fn may_be_zero(&self) -> bool {
        self.z.exponent < self.exponent + 3 && self.z.in_units_of(self.exponent).norm() <= self.radius()
    }

    #[inline(always)]
    pub fn has_escaped(&self) -> bool {
        const ESCAPE_RADIUS: f64 = 2.5;
        self.z.exponent > 0 && self.z.to_complex().norm() > ESCAPE_RADIUS + self.radius() * pow2(self.exponent)
    }
}
