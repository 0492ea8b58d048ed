//! The systems of the render world, which owns the engine's views and surfaces.

mod error_log;
mod setup;
mod surfaces;
mod views;

pub(crate) use setup::add_systems;
