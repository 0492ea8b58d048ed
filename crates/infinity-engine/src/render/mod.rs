//! Whole frames in one call, on a GPU or the CPU.

mod cpu_chunk;
mod options;
mod plan;
mod recolor;
mod renderer;

pub use self::options::{Backend, Options};
pub use self::plan::Plan;
pub use self::renderer::Renderer;

#[cfg(test)]
mod tests;
