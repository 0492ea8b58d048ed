//! The async forms of the export calls. Those block on files and encoders, so each runs on a thread of its own.

use std::path::PathBuf;

use super::{ImageOptions, MovieOptions, Zoom, assemble, save_image, save_movie};
use crate::error::Result;
use crate::geometry::Size;
use crate::render::Renderer;
use crate::scene::Scene;
use crate::task::{Executor, Task};

/// The async form of [`save_image`]. The task has the job's progress, and returns the renderer.
pub fn save_image_async(
    renderer: Renderer,
    scene: Scene,
    size: Size,
    path: impl Into<PathBuf>,
    options: ImageOptions,
) -> Task<Renderer> {
    let path = path.into();
    spawn_job(renderer, move |renderer| save_image(renderer, &scene, size, path, options))
}

/// The async form of [`save_movie`]. The task has the job's progress, and returns the renderer.
pub fn save_movie_async(
    renderer: Renderer,
    scene: Scene,
    zoom: Zoom,
    path: impl Into<PathBuf>,
    options: MovieOptions,
) -> Task<Renderer> {
    let path = path.into();
    spawn_job(renderer, move |renderer| save_movie(renderer, &scene, &zoom, path, options))
}

/// The async form of [`assemble`].
pub fn assemble_async(output: impl Into<PathBuf>) -> Task<()> {
    let output = output.into();
    Executor::threads().spawn(|_| async { assemble(output) })
}

fn spawn_job(mut renderer: Renderer, job: impl FnOnce(&mut Renderer) -> Result<()> + Send + 'static) -> Task<Renderer> {
    Executor::threads().spawn(|progress| async {
        let caller_progress = std::mem::replace(&mut renderer.progress, progress);
        job(&mut renderer)?;
        renderer.progress = caller_progress;
        Ok(renderer)
    })
}
