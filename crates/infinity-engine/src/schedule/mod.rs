//! The order in which an image is refined, and the throughput estimate that sizes its batches. Nothing here uses a GPU.

mod scheduler;
mod throughput;

pub use self::scheduler::{Batch, Generation, Policy, Scheduler};
pub(crate) use self::throughput::Throughput;
pub use crate::geometry::Tile;
