//! Zoom movies: one reference orbit, an exponential map in levels, and frames resampled from it.

mod appearance_tracks;
mod backend;
pub(crate) mod camera;
mod colors;
mod cpu_backend;
pub(crate) mod frame;
mod gpu_backend;
pub(crate) mod layout;
pub(crate) mod map;
mod map_cache;
mod map_window;
mod opening;
pub(crate) mod renderer;
mod survey;
pub(crate) mod timeline;
mod track;
mod yuv;
pub(crate) mod zoom;
