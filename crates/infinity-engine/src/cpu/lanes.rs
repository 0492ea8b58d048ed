//! The number types of the CPU kernels: eight samples in `f64` lanes, or one in double-double.

use std::ops::{Add, Mul, Neg, Sub};

use fearless_simd::{f64x8, mask64x8, prelude::*};
use num_complex::Complex64;

use crate::number::DD;

pub(super) const LANES: usize = 8;

/// Lanes as a bit set.
pub(super) type LaneSet = u64;

#[inline(always)]
pub(super) fn iter_lanes(set: LaneSet) -> impl Iterator<Item = usize> {
    let clear_lowest = |set: &LaneSet| Some(set & (set - 1)).filter(|&set| set != 0);
    std::iter::successors(Some(set).filter(|&set| set != 0), clear_lowest)
        .map(|set| set.trailing_zeros() as usize % LANES)
}

pub(super) trait Real<S: Simd>:
    Copy + Neg<Output = Self> + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Mul<f64, Output = Self>
{
    fn splat(simd: S, value: DD) -> Self;
    fn narrow(self, simd: S) -> f64x8<S>;
    fn widen(lanes: f64x8<S>) -> Self;
    /// `self` in the lanes of `mask`, else `other`.
    fn blend(self, mask: mask64x8<S>, other: Self) -> Self;
}

impl<S: Simd> Real<S> for f64x8<S> {
    #[inline(always)]
    fn splat(simd: S, value: DD) -> Self {
        SimdBase::splat(simd, value.hi())
    }
    #[inline(always)]
    fn narrow(self, _: S) -> Self {
        self
    }
    #[inline(always)]
    fn widen(lanes: Self) -> Self {
        lanes
    }
    #[inline(always)]
    fn blend(self, mask: mask64x8<S>, other: Self) -> Self {
        mask.select(self, other)
    }
}

/// Only the first lane is used.
impl<S: Simd> Real<S> for DD {
    #[inline(always)]
    fn splat(_: S, value: DD) -> Self {
        value
    }
    #[inline(always)]
    fn narrow(self, simd: S) -> f64x8<S> {
        SimdBase::splat(simd, self.hi())
    }
    #[inline(always)]
    fn widen(lanes: f64x8<S>) -> Self {
        lanes[0].into()
    }
    #[inline(always)]
    fn blend(self, mask: mask64x8<S>, other: Self) -> Self {
        if mask.test(0) { self } else { other }
    }
}

/// A complex number in each lane.
#[derive(Clone, Copy)]
pub(super) struct ComplexSimd<R>(pub R, pub R);

impl<R: Copy + Add<Output = R>> Add for ComplexSimd<R> {
    type Output = Self;
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0, self.1 + other.1)
    }
}

impl<R: Copy + Add<Output = R> + Sub<Output = R> + Mul<Output = R>> Mul for ComplexSimd<R> {
    type Output = Self;
    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        Self(self.0 * other.0 - self.1 * other.1, self.0 * other.1 + self.1 * other.0)
    }
}

impl<R: Copy> ComplexSimd<R> {
    #[inline(always)]
    pub fn mul_real(self, factor: f64) -> Self
    where
        R: Mul<f64, Output = R>,
    {
        Self(self.0 * factor, self.1 * factor)
    }

    /// The real part (0) or the imaginary part (1).
    #[inline(always)]
    pub fn get_part(self, part: usize) -> R {
        if part == 0 { self.0 } else { self.1 }
    }

    #[inline(always)]
    pub fn with_part(self, part: usize, value: R) -> Self {
        if part == 0 { Self(value, self.1) } else { Self(self.0, value) }
    }

    /// Negates a part in the lanes of `mask`.
    #[inline(always)]
    pub fn negate_part<S: Simd>(self, part: usize, mask: mask64x8<S>) -> Self
    where
        R: Real<S>,
    {
        self.with_part(part, (-self.get_part(part)).blend(mask, self.get_part(part)))
    }

    #[inline(always)]
    pub fn narrow<S: Simd>(self, simd: S) -> ComplexSimd<f64x8<S>>
    where
        R: Real<S>,
    {
        ComplexSimd(self.0.narrow(simd), self.1.narrow(simd))
    }

    #[inline(always)]
    pub fn select<S: Simd>(self, mask: mask64x8<S>, other: Self) -> Self
    where
        R: Real<S>,
    {
        Self(self.0.blend(mask, other.0), self.1.blend(mask, other.1))
    }
}

impl<S: Simd> ComplexSimd<f64x8<S>> {
    #[inline(always)]
    pub fn splat(simd: S, value: Complex64) -> Self {
        Self(SimdBase::splat(simd, value.re), SimdBase::splat(simd, value.im))
    }

    /// `self * factor + term`, fused where the processor can.
    #[inline(always)]
    pub fn mul_add(self, factor: Self, term: Self) -> Self {
        Self(
            self.0.mul_add(factor.0, (-self.1).mul_add(factor.1, term.0)),
            self.0.mul_add(factor.1, self.1.mul_add(factor.0, term.1)),
        )
    }

    #[inline(always)]
    pub fn square_add(self, term: Self) -> Self {
        let Self(re, im) = self;
        Self(re.mul_add(re, (-im).mul_add(im, term.0)), (re + re).mul_add(im, term.1))
    }

    /// The larger absolute component.
    #[inline(always)]
    pub fn max_norm(self) -> f64x8<S> {
        self.0.abs().max(self.1.abs())
    }

    #[inline(always)]
    pub fn norm_sqr(self) -> f64x8<S> {
        self.0.mul_add(self.0, self.1 * self.1)
    }

    #[inline(always)]
    pub fn lane(self, lane: usize) -> Complex64 {
        Complex64::new(self.0[lane], self.1[lane])
    }
}
