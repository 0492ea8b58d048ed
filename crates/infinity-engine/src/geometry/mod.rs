//! Image sizes, rectangles, screen coordinates and linear transforms.

mod r2;
mod screen;
mod size;
mod tile;
mod transform;

pub(crate) use r2::{R2_STEP_X, R2_STEP_Y, get_r2_point};
pub use screen::{Offset, Screen};
pub use size::Size;
pub use tile::Tile;
#[cfg(feature = "formats")]
pub(crate) use transform::PolarDecomposition;
pub use transform::{Transform, TransformParts};
