//! The storage format of samples, which the shaders share.

use crate::limits;

/// The iteration count of one sample.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(crate) struct Texel {
    /// The low word of the integer count.
    pub count: u32,
    /// One of the states below, or the smooth count minus `count` in biased fixed point. With [`Self::WIDE_FLAG`] it
    /// holds the high word of the count, and then [`Self::WIDE_FRACTION_BITS`] of fraction unless
    /// [`Self::INTEGER_FLAG`] is set too.
    pub state: u32,
}

impl Texel {
    pub const PENDING: u32 = 0;
    /// The sample must be iterated again with more precision.
    pub const GLITCHED: u32 = 1;
    /// The sample's state is in a GPU queue, to be resumed by a later dispatch.
    pub const SUSPENDED: u32 = 2;
    pub const INTERIOR: u32 = 3;
    pub const FRACTION_BIAS: f64 = 16.0;
    pub const FRACTION_UNIT: f64 = (1 << 24) as f64;

    pub const WIDE_FLAG: u32 = 1 << 31;
    pub const INTEGER_FLAG: u32 = 1 << 30;
    pub const WIDE_FRACTION_BITS: u32 = 12;

    #[inline]
    pub fn escaped(count: u64, fraction: f64) -> Self {
        if let Ok(count) = count.try_into() {
            return Self { count, state: ((fraction + Self::FRACTION_BIAS) * Self::FRACTION_UNIT) as u32 };
        }
        let fixed_fraction = (fraction * f64::from(1 << Self::WIDE_FRACTION_BITS)).round() as i64;
        let count = count.saturating_add_signed(fixed_fraction >> Self::WIDE_FRACTION_BITS).min(limits::ITERATIONS - 1);
        let high = (count >> u32::BITS) as u32;
        let payload = if high < Self::INTEGER_FLAG >> Self::WIDE_FRACTION_BITS {
            (high << Self::WIDE_FRACTION_BITS) | (fixed_fraction as u32 % (1 << Self::WIDE_FRACTION_BITS))
        } else {
            Self::INTEGER_FLAG | high
        };
        Self { count: count as u32, state: Self::WIDE_FLAG | payload }
    }

    /// The integer count of an escaped sample, and the smooth count minus that.
    #[inline]
    pub fn decode(self) -> (u64, f64) {
        if self.state < Self::WIDE_FLAG {
            return (self.count.into(), f64::from(self.state) / Self::FRACTION_UNIT - Self::FRACTION_BIAS);
        }
        let fraction_bits = if self.state & Self::INTEGER_FLAG == 0 { Self::WIDE_FRACTION_BITS } else { 0 };
        let payload = self.state % Self::INTEGER_FLAG;
        let fraction = f64::from(payload % (1 << fraction_bits)) / f64::from(1 << fraction_bits);
        (u64::from(payload >> fraction_bits) << u32::BITS | u64::from(self.count), fraction)
    }

    #[inline]
    pub fn smooth(self) -> Option<f64> {
        let (count, fraction) = self.decode();
        // The signed conversion is one instruction.
        (self.state > Self::INTERIOR).then_some(count as i64 as f64 + fraction)
    }
}

/// The second texel of a sample, if its layout has a distance estimate.
#[derive(Clone, Copy, Debug, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(crate) struct DistanceTexel {
    pub distance: f32,
    /// The distance vector's direction and the last iterate's argument, in units of `1 / FULL_TURN` turns.
    pub angles: [u16; 2],
}

impl DistanceTexel {
    pub const FULL_TURN: f32 = 65536.0;
}

#[test]
fn counts_of_every_width_keep_their_integer_and_fraction() {
    for count in [0, 70_000, (1 << 32) - 1, 1 << 32, 50_203_948_920, (1 << 50) - 9, (1 << 50) + 9, (1 << 62) - 9] {
        for fraction in [-3.7, 0.0, 0.25, 5.99999] {
            let texel = Texel::escaped(count, fraction);
            let (actual_count, actual_fraction) = texel.decode();
            let error = actual_count.wrapping_sub(count) as i64 as f64 + actual_fraction - fraction;
            let tolerance = if count < 1 << 50 { 0.000_13 } else { 1.0 };
            assert!(texel.smooth().is_some() && error.abs() < tolerance, "{count} + {fraction}: {error}");
        }
    }
}
