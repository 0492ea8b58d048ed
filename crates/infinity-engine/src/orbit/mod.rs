//! Reference orbits for perturbation, their BLA (bilinear approximation) tables, and the finders of minibrots and Misiurewicz points.

mod arithmetic;
pub(crate) mod bla;
mod bla_table;
pub(crate) mod builder;
mod cycle;
mod derivative;
pub(crate) mod exact;
mod finder;
pub(crate) mod general;
pub(crate) mod reference;
mod reference_orbit;
mod series;
#[cfg(test)]
mod tests;

pub use bla_table::{BlaStep, BlaTable};
pub use finder::{
    Minibrot, MisiurewiczPoint, find_minibrot, find_minibrot_async, find_misiurewicz, find_misiurewicz_async, unskew,
    unskew_async,
};
pub use reference_orbit::{OrbitTermination, ReferenceOrbit, ReferenceOrbitOptions};
