//! The published thresholds of baseline precision. All apply to squared magnitudes.

/// The first pass reports a glitch if `|dz|^2 > max(F32_MIN_DELTA, F32_MAX_DELTA_RATIO |Z|^2)`.
pub(crate) const F32_MAX_DELTA_RATIO: f64 = 0.0625;
pub(crate) const F32_MIN_DELTA: f64 = 1e-30;
/// It also does if `|Z|^2 > F32_MIN_REFERENCE` and `|Z + dz|^2 < F32_GLITCH_RATIO |Z|^2`.
pub(crate) const F32_MIN_REFERENCE: f64 = 1e-20;
pub(crate) const F32_GLITCH_RATIO: f64 = 1e-6;
/// The second pass rebases if `|dz|^2 > REBASE_DELTA_RATIO |Z|^2` or `|Z + dz|^2 < REBASE_GLITCH_RATIO |Z|^2`.
pub(crate) const REBASE_DELTA_RATIO: f64 = 0.25;
pub(crate) const REBASE_GLITCH_RATIO: f64 = 1e-7;
