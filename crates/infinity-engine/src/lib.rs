//! A deep-zoom Mandelbrot and Julia renderer on wgpu. Each pixel shows the true value of a point within 1/20 pixel of
//! its center, at any zoom.
//!
//! ```
//! use infinity_engine::{Options, Renderer, Scene, Size};
//! let scene = Scene::place("ceiling-e25")?;
//! let image = Renderer::new(Options::default())?.render(&scene, Size::new(64, 36)?)?;
//! assert_eq!(image.rgba.len(), 64 * 36 * 4);
//! # Ok::<(), infinity_engine::Error>(())
//! ```
//!
//! # Tour
//!
//! | To | Use |
//! |---|---|
//! | Say what to draw | [`Scene`], with its [`Formula`], [`Viewport`] and [`Appearance`] |
//! | Render an [`Image`], a texture or a [`Field`] of counts | [`Renderer`] |
//! | Show a live view on your own device | [`Engine`], then [`LiveView`], or [`Surface`] for a [`Mesh`] |
//! | Find places, or zoom on autopilot | [`explore`] |
//! | Run work in the background, and cancel it | [`Executor`], [`Task`] and [`Progress`] |
//! | Build a renderer of your own | [`orbit`], [`number`], [`schedule`] and [`shaders`] |
//! | Check a result | [`accuracy`] |
//!
//! If a GPU fails or drops work, the CPU takes over, and [`Diagnostics::gpu_failure`] says why. Messages go to the
//! `log` crate.
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | `threads` (default) | Reference orbits and the CPU backend on all cores, and background threads |
//! | `formats` | Other renderers' files, and scenes embedded in images |
//! | `export` | Image files, prints and movies. It implies the two above |
//! | `bookmarks` | Named scenes in the platform's data directory |
//! | `image` | Conversions to the `image` crate's types |
//! | `serde` | `Serialize` and `Deserialize` for scenes and their parts |

#![cfg_attr(docsrs, feature(doc_cfg))]

// Unit tests share helpers with `tests/`, which name the crate.
#[cfg(test)]
extern crate self as infinity_engine;

pub mod accuracy;
#[cfg(feature = "bookmarks")]
mod bookmarks;
mod color;
mod cpu;
mod diagnostics;
mod error;
pub mod explore;
#[cfg(feature = "export")]
pub mod export;
mod files;
#[cfg(feature = "formats")]
pub mod formats;
mod formula;
mod geometry;
mod gpu;
mod gpu_struct;
mod image;
pub mod limits;
mod live;
#[cfg(feature = "export")]
mod movie;
pub mod number;
pub mod orbit;
mod parallel;
mod plan;
mod progress;
mod render;
mod samples;
mod scene;
pub mod schedule;
mod task;
#[cfg(target_family = "wasm")]
mod web;

#[cfg(feature = "bookmarks")]
pub use bookmarks::{Bookmark, Bookmarks};
pub use diagnostics::{Counts, Diagnostics};
pub use error::{Error, GpuError, Result};
pub use files::OutputFile;
pub use formula::Formula;
pub use geometry::{Offset, Screen, Size, Transform, TransformParts};
pub use gpu::adapter::{AdapterReport, adapters, adapters_async};
pub use gpu::kernel::{Target, TwoProductMethod};
pub use gpu::linker as shaders;
pub use gpu::self_test::SelfTest;
pub use image::{Depth, Image};
pub use live::{
    Capture, Engine, FrameCost, IterationBuffer, Latencies, LiveStatus, LiveView, Mesh, Phase, Surface, SurfaceCamera,
    Vertex,
};
pub use plan::Precision;
pub use progress::{Progress, Stage};
pub use render::{Backend, Options, Plan, Renderer};
pub use samples::field::{DistanceEstimate, Field};
pub use scene::{
    Appearance, Blend, Color, ColorInput, ColorRange, ColorShader, Curve, Look, Palette, Scene, SceneHistory, Stop,
    Viewport,
};
pub use task::{BoxFuture, Executor, Task};
pub use wgpu;
