//! The iterated map. Every step of a formula, on either backend, is derived from its compiled [`Line`]s.

mod definition;
mod fractal;
mod line;
mod operation;
mod presets;

pub use definition::Formula;
pub(crate) use fractal::Fractal;
pub(crate) use line::{Dual, Fold, Instruction, Line, Linearization};
pub(crate) use operation::Operation;
