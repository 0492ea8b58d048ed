//! The escape test, and the smooth count and distance estimate of a sample that passes it.

use std::f64::consts::{LN_2, TAU};

use fearless_simd::{f64x8, prelude::*};
use glam::DVec2;
use num_complex::Complex64;

use crate::cpu::delta::{DeltaC, DeltaZ, FloatExp};
use crate::cpu::lanes::{LANES, LaneSet, Real, iter_lanes};
use crate::formula::Dual;
use crate::number::{ComplexExp, pow2};
use crate::samples::params::IterationParams;
use crate::samples::texel::{DistanceTexel, Texel};

const MAX_EXTRA_ITERATIONS: i32 = 64;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct SampleResult {
    pub texel: Texel,
    pub distance: DistanceTexel,
    /// The orbit is known to be bounded, so it escapes at no iteration limit.
    pub is_periodic: bool,
}

impl SampleResult {
    /// Whether it might escape at a higher iteration limit.
    pub fn is_unfinished(&self) -> bool {
        self.texel.smooth().is_none() && !self.is_periodic
    }

    pub(super) fn interior(is_periodic: bool) -> Self {
        Self { texel: Texel { count: 0, state: Texel::INTERIOR }, is_periodic, ..Self::default() }
    }

    /// Iterates an escaping `z` up to the bailout radius. `dc_per_sample` is the size of a sample in `c`.
    ///
    /// `z^2 + c` has one complex derivative, and other formulas one along each axis of the image.
    #[inline(always)]
    pub(super) fn escaped<const N: usize>(
        params: &IterationParams,
        iteration: u64,
        mut z: Complex64,
        dc: Complex64,
        dc_per_sample: f64,
        mut derivatives: [Complex64; N],
    ) -> Self {
        let c = params.c.narrow().to_complex() + dc;
        if !params.formula.is_quadratic() {
            let derivatives = std::array::from_fn(|axis| derivatives.get(axis).copied().unwrap_or_default());
            return Self::escaped_general(params, iteration, Dual { z, derivatives }, c, dc_per_sample);
        }
        let mut extra_iterations = 0;
        while z.norm_sqr() < params.bailout && extra_iterations < MAX_EXTRA_ITERATIONS {
            derivatives = derivatives.map(|derivative| 2.0 * z * derivative + dc_per_sample);
            z = z * z + c;
            extra_iterations += 1;
        }
        let log2_z = 0.5 * (z.norm_sqr().max(4.0) as f32).log2();
        let texel = Texel::escaped(iteration, f64::from(extra_iterations + 1) - f64::from(log2_z.log2()));
        let distance = derivatives.first().map_or_default(|derivative| {
            let vector = z * (f64::from(log2_z) * LN_2) / derivative;
            encode_distance(params.mapping.to_samples() * DVec2::new(vector.re, vector.im), z)
        });
        Self { texel, distance, is_periodic: false }
    }

    #[inline(never)]
    fn escaped_general(
        params: &IterationParams,
        iteration: u64,
        mut value: Dual,
        c: Complex64,
        dc_per_sample: f64,
    ) -> Self {
        let formula = &params.formula;
        let mut count = iteration;
        while value.z.norm_sqr() < params.bailout && count < iteration + MAX_EXTRA_ITERATIONS as u64 {
            value = formula.get_line(count).evaluate(value);
            value.z += c;
            for (axis, derivative) in value.derivatives.iter_mut().enumerate() {
                *derivative += params.get_sample_axis(axis) * dc_per_sample;
            }
            count += 1;
        }
        let line = formula.get_line(count);
        let z = ComplexExp::from(value.z);
        let log2_z =
            (z.exponent as f32 + 0.5 * (z.mantissa.norm_sqr() as f32).log2() + line.log2_shift as f32).max(1.0);
        let integer_offset = line.count_offset.floor();
        let fraction = 1.0 + line.count_offset - integer_offset - f64::from(log2_z.log2()) / formula.log2_mean_degree();
        let texel = Texel::escaped(count.saturating_add_signed(integer_offset as i64), fraction);
        if !params.layout.has_distance {
            return Self { texel, ..Self::default() };
        }
        // The gradient of `ln |z|` in the image.
        let gradient =
            DVec2::from(value.derivatives.map(|derivative| (derivative * pow2(-z.exponent) / z.mantissa).re));
        let vector = gradient * (f64::from(log2_z) * LN_2 / gradient.length_squared());
        Self { texel, distance: encode_distance(vector, z.mantissa), is_periodic: false }
    }
}

/// `vector` is the distance estimate, in samples right and down.
#[inline(always)]
fn encode_distance(vector: DVec2, z: Complex64) -> DistanceTexel {
    let encode_angle = |angle: f64| (angle / TAU * f64::from(DistanceTexel::FULL_TURN)).round() as i32 as u16;
    // An overflowed derivative gives NaN, which `max` turns into a distance of zero.
    DistanceTexel {
        distance: (vector.length() as f32).max(0.0),
        angles: [vector.to_angle(), z.arg()].map(encode_angle),
    }
}

/// The lanes that have escaped, given `|z|^2` in units of `4^exponent`.
#[inline(always)]
pub(super) fn test_escape<S: Simd>(
    norms: f64x8<S>,
    exponent: i32,
    is_at_limit: bool,
    params: &IterationParams,
) -> LaneSet {
    let log2_radius = if is_at_limit { params.final_escape_exponent } else { params.escape_exponent };
    norms.simd_gt(pow2(2 * (log2_radius - exponent))).to_bitmask()
}

#[inline(always)]
pub(super) fn finish_escaped_lanes<S: Simd, R: Real<S>, const N: usize>(
    params: &IterationParams,
    results: &mut [SampleResult; LANES],
    lanes: LaneSet,
    iteration: u64,
    z: FloatExp<R>,
    delta: DeltaZ<S, R, N>,
    dc: &DeltaC<S, R>,
) {
    let simd = dc.sample_size.simd;
    let offset = dc.offset.in_units_of(0).narrow(simd);
    let z = z.in_units_of(0).narrow(simd);
    for lane in iter_lanes(lanes) {
        let derivatives = delta.derivatives.map(|derivative| derivative.lane(lane) * pow2(delta.dz.exponent));
        let size = dc.sample_size[lane] * pow2(dc.offset.exponent);
        results[lane] = SampleResult::escaped(params, iteration, z.lane(lane), offset.lane(lane), size, derivatives);
    }
}
