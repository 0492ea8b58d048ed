//! The GPU backend: the device, its pipelines, verified submissions, and the iteration job.

pub(crate) mod adapter;
#[cfg(not(target_family = "wasm"))]
mod color_shader;
pub(crate) mod colorize;
pub(crate) mod constants;
pub(crate) mod context;
mod formula_source;
pub(crate) mod iteration;
pub(crate) mod kernel;
pub mod linker;
pub(crate) mod offline;
pub(crate) mod pacing;
pub(crate) mod pipeline_cache;
#[cfg(feature = "export")]
pub(crate) mod pipelined_submitter;
pub(crate) mod readback;
pub(crate) mod recorder;
pub(crate) mod report;
pub(crate) mod self_test;
pub(crate) mod submitter;
pub(crate) mod timestamps;
pub(crate) mod upload;

#[cfg(test)]
mod tests;
#[cfg(test)]
mod worst_case;
