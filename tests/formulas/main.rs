//! Formulas other than `z^2 + c`. `tests/places.rs` checks random ones.

mod bla;
#[path = "../common/mod.rs"]
mod common;
mod finder;
mod interpreter;
mod pixels;
mod text;
