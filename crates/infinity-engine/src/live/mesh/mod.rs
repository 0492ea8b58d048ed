//! The fractal on a mesh: its triangles are clipped on the CPU, and rasterized to each sample's offset.

mod camera;
mod definition;
pub(super) mod focus;
pub(super) mod raster;
pub(super) mod triangle;

pub use camera::SurfaceCamera;
pub use definition::{Mesh, Vertex};
