//! The R2 low-discrepancy sequence, for probes, jitter and dithering.

use glam::DVec2;

const R2_STEP: DVec2 = DVec2::new(0.754_877_666_246_692_7, 0.569_840_290_998_053_2);
/// The same steps in 32-bit fixed point.
pub(crate) const R2_STEP_X: u32 = 3_242_174_889;
pub(crate) const R2_STEP_Y: u32 = 2_447_445_414;

/// A point in the unit square. Point zero is its center.
pub(crate) fn get_r2_point(index: u32) -> DVec2 {
    (R2_STEP * f64::from(index) + 0.5).fract()
}
