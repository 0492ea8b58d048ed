//! Tools for exploring: searches at a position, an autopilot, and the values of one point.

mod autopilot;
mod pointer;

pub use autopilot::Autopilot;
pub use pointer::{PointValues, find_minibrot_near, find_misiurewicz_near, inspect_point, set_depth_fraction};
