//! Number types with more precision or more range than `f64`.

mod dd;
mod decimal;
mod float_exp;
mod jacobian;
mod parse;
mod point;
mod qs;

pub use dd::DD;
pub use decimal::Decimal;
pub use float_exp::{ComplexDDExp, ComplexExp};
pub use jacobian::Jacobian;
pub use parse::{ParseNumberError, parse_count, parse_float};
pub use point::Point;
pub use qs::QS;
pub use {num_complex, twofloat};

pub(crate) use decimal::shift;
pub(crate) use float_exp::{DDExp, LOG2_SCALE, SplitComplex, ZERO_EXPONENT, floor_log2, log2_magnitude_fixed, pow2};
#[cfg(feature = "formats")]
pub(crate) use parse::normalize_minus;
pub(crate) use parse::{parse_imaginary, parse_real, split_pair};
