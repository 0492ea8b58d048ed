//! A formula with its choice of plane, and the quantities that depend on both.

use dashu_int::IBig;
use fearless_simd::{f64x8, mask64x8, prelude::*};
use num_complex::Complex64;

use super::definition::Formula;
use crate::number::{ComplexExp, Point, pow2};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Fractal {
    pub formula: Formula,
    /// With this `c`, samples vary the initial `z`. Without it they vary `c`, and start at the critical point.
    pub julia: Option<Point>,
}

impl Fractal {
    pub fn is_julia(&self) -> bool {
        self.julia.is_some()
    }

    /// Whether this is the Mandelbrot set of `z^2 + c`.
    pub fn is_mandelbrot(&self) -> bool {
        !self.is_julia() && self.formula.is_quadratic()
    }

    /// The `c` of the orbit of `reference_point`.
    pub fn constant<'a>(&'a self, reference_point: &'a Point) -> &'a Point {
        self.julia.as_ref().unwrap_or(reference_point)
    }

    /// An orbit diverges once a component of `z` reaches this power of two.
    pub fn escape_exponent(&self) -> i32 {
        let log2_root_of_c = self.julia.as_ref().map_or(0, |c| c.to_dd_exp().exponent / 2);
        2 + log2_root_of_c.max(0) + self.formula.get_attenuation_bits()
    }

    /// The `|z|^2` beyond which `c` no longer affects the smooth count.
    pub fn get_bailout(&self, c: Complex64) -> f64 {
        const MIN_BAILOUT: f64 = 65536.0;
        const MIN_RATIO_TO_C: f64 = 16384.0;
        (MIN_RATIO_TO_C * c.norm()).max(MIN_BAILOUT) * pow2(2 * self.formula.get_attenuation_bits())
    }

    /// The lanes whose `c` lies in the main cardioid or the period-2 disk by more than its rounding error.
    #[inline(always)]
    pub fn test_interior<S: Simd>(re: f64x8<S>, im: f64x8<S>) -> mask64x8<S> {
        const MARGIN: f64 = 1e-14;
        let x = re - 0.25;
        let q = x.mul_add(x, im * im);
        let is_in_cardioid = (q * (q + x)).simd_lt(im * im * 0.25 - (q + MARGIN * MARGIN) * MARGIN);
        is_in_cardioid | (re + 1.0).mul_add(re + 1.0, im * im).simd_lt(0.0625 - MARGIN)
    }

    /// Removes the `points` that lie in the closed main cardioid or period-2 disk, by exact arithmetic.
    ///
    /// Next to their boundaries an orbit converges too slowly for periodicity detection. Further from them,
    /// [`test_interior`](Self::test_interior) is enough, and nothing is removed.
    pub fn remove_interior_points<T>(
        &self,
        reference_point: &Point,
        points: &mut Vec<T>,
        get_offset: impl Fn(&T) -> ComplexExp,
    ) {
        const MAX_LOG2_OFFSET: i32 = -28;
        const MAX_BOUNDARY_DISTANCE: f64 = 1e-6;
        const GUARD_BITS: i32 = 60;
        let c = reference_point.to_dd_exp().narrow().to_complex();
        let multipliers = [1.0 - (1.0 - 4.0 * c).sqrt(), 4.0 * (c + 1.0)];
        let is_near_boundary = multipliers.iter().any(|value| (value.norm() - 1.0).abs() < MAX_BOUNDARY_DISTANCE);
        let offsets = points.iter().map(&get_offset).filter(|offset| offset.mantissa != Complex64::ZERO);
        let min_exponent = offsets.map(|offset| offset.exponent).min().unwrap_or(0);
        if !self.is_mandelbrot() || !is_near_boundary || min_exponent > MAX_LOG2_OFFSET {
            return;
        }
        let bits = (GUARD_BITS - min_exponent) as usize;
        let reference_re = reference_point.re.to_fixed(bits as i64);
        let reference_im = reference_point.im.to_fixed(bits as i64);
        let quarter = IBig::ONE << (bits - 2);
        points.retain(|point| {
            let offset = get_offset(point);
            let shift = (offset.exponent - min_exponent).max(0) as usize;
            let to_fixed = |component: f64| IBig::from((component * pow2(GUARD_BITS)) as i128) << shift;
            let re = &reference_re + to_fixed(offset.mantissa.re);
            let im_squared = (&reference_im + to_fixed(offset.mantissa.im)).pow(2);
            let x = &re - &quarter;
            let q = x.pow(2) + &im_squared;
            let is_in_disk = (re + (IBig::ONE << bits)).pow(2) + &im_squared <= quarter.pow(2);
            !is_in_disk && &q * (&q + (x << bits)) > im_squared << (2 * bits - 2)
        });
    }
}
