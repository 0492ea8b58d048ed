//! `z <- z^2 + c` at high precision, in the arithmetic that is fastest at each precision.

pub(super) mod big_int;
pub(super) mod dispatch;
mod double_double;
mod fft;
pub(super) mod interface;
mod limbs;
mod simd;
#[cfg(test)]
mod tests;
