//! Higher-order BLA (bilinear approximation): polynomials that each skip many perturbed iterations.

mod general;
mod quadratic;
mod series;
mod step;
mod table;
#[cfg(test)]
mod tests;

pub(super) use general::GeneralCoefficients;
pub(super) use quadratic::BlaCoefficients;
pub(crate) use series::BLA_TERM_COUNT;
pub(super) use step::SpanCoefficients;
pub(crate) use step::{BlaBounds, BlaStep};
pub(super) use table::{BlaLeaf, SENTINEL_POINT, build_leaves};
pub(crate) use table::{BlaLookupThresholds, BlaNode, BlaTable, LOOKUP_SHIFT};
