//! Chooses a view's reference orbit, precision, iteration limit and color range, for any mapping.

mod iteration_limit;
mod planner;
mod view;

pub use self::planner::Precision;
pub(crate) use self::planner::{PlanContext, Planner};
#[cfg(feature = "export")]
pub(crate) use self::view::Region;
pub(crate) use self::view::{MAX_REGION_SIDE, View};
