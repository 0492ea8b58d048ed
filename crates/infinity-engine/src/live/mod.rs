//! Live views on a host's device: a flat one, and a mesh in a 3D scene.
//!
//! A view never blocks its caller. It plans in a background task, records a budgeted part of the work into each frame's
//! encoder, and reads the report back a few frames later.

mod cpu_frames;
mod displayed;
mod engine;
mod frame_buffers;
mod gpu_frames;
mod mesh;
mod planning;
mod present;
mod progressive;
mod request;
mod session;
mod status;
mod surface;
mod view;
mod view_renderer;

pub use engine::{Capture, Engine};
pub use mesh::{Mesh, SurfaceCamera, Vertex};
pub use status::{FrameCost, Latencies, LiveStatus, Phase};
pub use surface::Surface;
pub use view::{IterationBuffer, LiveView};

#[cfg(doctest)]
#[doc = include_str!("../../../../docs/embedding.md")]
struct Manual;

#[cfg(test)]
mod tests;
