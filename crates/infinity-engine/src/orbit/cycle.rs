use crate::number::{ComplexExp, LOG2_SCALE, floor_log2, pow2};

/// Periodicity detection by Brent's algorithm: finds where an orbit has converged to an attracting cycle.
///
/// The checkpoint is the cycle's minimum of `|z|`. At other points, an orbit near a minibrot repeats to many digits
/// and still escapes.
#[derive(Clone, Copy)]
pub(super) struct CycleDetector {
    checkpoint: ComplexExp,
    log2_checkpoint: i32,
    checkpoint_index: u32,
    /// The squared derivative since the checkpoint is `mantissa * 2^exponent`.
    mantissa: f64,
    exponent: i64,
    window_length: u32,
}

impl CycleDetector {
    pub const INITIAL: Self = Self::new(ComplexExp::ONE, i32::MAX, 0, 256);

    const fn new(checkpoint: ComplexExp, log2_checkpoint: i32, checkpoint_index: u32, window_length: u32) -> Self {
        Self { checkpoint, log2_checkpoint, checkpoint_index, mantissa: 1.0, exponent: 0, window_length }
    }

    /// Takes the next point and the `derivative` of the iteration from it. Returns the index of a point that it repeats
    /// with a period that `is_valid_period` accepts.
    #[inline(always)]
    pub fn update(
        &mut self,
        z: ComplexExp,
        derivative: ComplexExp,
        index: u32,
        is_valid_period: impl Fn(u32) -> bool,
    ) -> Option<u32> {
        /// Rounding noise must not count as a new minimum.
        const HYSTERESIS: i32 = LOG2_SCALE / 16;
        const LOG2_TOLERANCE: i32 = -44;
        const RESCALE_BITS: i32 = 512;
        let log2_z = z.log2_fixed();
        let period = index - self.checkpoint_index;
        if period > self.window_length {
            *self = Self::new(z, log2_z, index, self.window_length.saturating_mul(2));
        } else if log2_z < self.log2_checkpoint - HYSTERESIS {
            *self = Self::new(z, log2_z, index, self.window_length);
        } else if log2_z == self.log2_checkpoint && is_valid_period(period) && self.is_contracting() {
            let difference = z.in_units_of(self.checkpoint.exponent) - self.checkpoint.mantissa;
            if difference.l1_norm() < pow2(LOG2_TOLERANCE) {
                return Some(self.checkpoint_index);
            }
        }
        self.mantissa *= derivative.mantissa.norm_sqr();
        self.exponent += 2 * i64::from(derivative.exponent);
        if self.mantissa > pow2(RESCALE_BITS) {
            self.mantissa *= pow2(-RESCALE_BITS);
            self.exponent += i64::from(RESCALE_BITS);
        }
        None
    }

    /// Takes the derivative of skipped iterations.
    pub fn skip(&mut self, derivative: ComplexExp) {
        let product = self.mantissa * derivative.mantissa.norm_sqr();
        self.mantissa = product * pow2(-floor_log2(product));
        self.exponent += i64::from(2 * derivative.exponent + floor_log2(product));
    }

    fn is_contracting(&self) -> bool {
        i64::from(floor_log2(self.mantissa)) + self.exponent < -2 || self.mantissa == 0.0
    }
}
