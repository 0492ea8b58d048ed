//! Image files, prints and zoom movies.
//!
//! Every job reports to the renderer's [`Progress`](crate::Progress) and stops when that is cancelled. An unwritable
//! path fails before anything is rendered, and a file appears only once it is complete.
//!
//! ```
//! use infinity_engine::export::{ImageOptions, save_image};
//! use infinity_engine::{Renderer, Scene, Size, formats};
//! # let directory = tempfile::tempdir()?;
//! let scene = Scene::place("seahorse-e4")?;
//! let path = directory.path().join("seahorse.png");
//! save_image(&mut Renderer::cpu(), &scene, Size::new(64, 36)?, &path, ImageOptions::default())?;
//! assert_eq!(formats::open(&path)?.value.viewport, scene.viewport);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod background;
mod bands;
mod exr;
mod exr_reader;
mod job;
mod jpeg;
mod lock;
mod manifest;
mod movie;
mod npy;
mod options;
mod parts;
mod paths;
mod png;
mod print;
mod recolor;
mod shard;

use std::path::Path;

pub use background::{assemble_async, save_image_async, save_movie_async};
pub use movie::{MovieTimes, render_movie, save_movie, stream_movie, time_movie};
pub use options::{Codec, ImageOptions, MovieOptions};
pub use paths::checkpoint_directory;
pub use recolor::recolor;
pub use shard::Shard;

pub use crate::movie::frame::{Frame, PixelFormat};
pub use crate::movie::timeline::{KeyZoom, Timeline, TimelineKey};
pub use crate::movie::zoom::Zoom;

use self::job::Job;
use self::parts::StreamFormat;
use self::paths::{get_extension, get_file_name, select_format};
use crate::error::{Error, Result};
use crate::files::to_write_error;
use crate::geometry::Size;
use crate::image::{Depth, Image};
use crate::limits;
use crate::render::Renderer;
use crate::scene::Scene;

/// Renders a scene to a `.png`, `.jpg`, `.exr` or `.npy` file, by the path's extension.
///
/// An image carries its scene, which [`formats::open`](crate::formats::open) reads back. PNG and `.npy` are streamed
/// in bounded memory. If one of them stops after more than a second, its work stays in the
/// [`checkpoint_directory`], and the same call resumes it. A pipe or device whose name has no extension receives a PNG.
///
/// # Errors
/// [`Error::OutputLocked`] if a running job has the [`checkpoint_directory`], and [`Error::JobMismatch`] if a stopped
/// one with other settings does. [`Error::OutputKept`] names the finished image if it cannot be moved to `path`.
pub fn save_image(
    renderer: &mut Renderer,
    scene: &Scene,
    size: Size,
    path: impl AsRef<Path>,
    options: ImageOptions,
) -> Result<()> {
    let path = path.as_ref();
    scene.validate()?;
    limits::check_range("quality", options.quality, 1..=ImageOptions::MAX_QUALITY)?;
    match (select_format(path, "png").as_str(), options.shard) {
        ("png", _) => print::save(renderer, scene, size, path, StreamFormat::Png, options),
        ("jpg" | "jpeg" | "exr" | "npy", _) if options.depth != Depth::Eight => {
            Err(Error::invalid("depth", 16, "only a .png has a choice of depth"))
        }
        ("npy", _) => print::save(renderer, &scene.clone().with_samples(1), size, path, StreamFormat::Npy, options),
        ("jpg" | "jpeg" | "exr", Some(shard)) => {
            Err(Error::invalid("shard", shard, "only a .png or .npy can be rendered in parts"))
        }
        ("jpg" | "jpeg", None) => jpeg::save(renderer, scene, size, path, options.quality),
        ("exr", None) => exr::save(renderer, scene, size, path),
        _ => Err(Error::invalid("output", get_file_name(path), "expected a name ending in .png, .jpg, .exr or .npy")),
    }
}

/// Encodes `image` as a PNG file in memory. The file carries `scene`, which should be the [pinned](crate::Plan::scene) one.
///
/// # Errors
/// [`Error::Invalid`] if [`Image::rgba`] has been resized.
pub fn encode_png(image: Image, scene: &Scene) -> Result<Vec<u8>> {
    let image = Image::new(image.size, image.depth, image.rgba)?;
    png::encode(&image, &scene.to_string()).map_err(to_write_error(Path::new("a PNG in memory")))
}

/// Joins the shards of a print or a video into `output`, and removes them. A directory of frames is only checked.
///
/// # Errors
/// [`Error::IncompleteJob`] lists what is missing. No file is changed in that case.
pub fn assemble(output: impl AsRef<Path>) -> Result<()> {
    let output = output.as_ref();
    match get_extension(output).as_str() {
        "png" => parts::assemble(output, StreamFormat::Png),
        "npy" => parts::assemble(output, StreamFormat::Npy),
        _ => movie::assemble(output),
    }
}

/// Deletes the work that a stopped job saved in the [`checkpoint_directory`] of `output`, if there is any.
///
/// Files that no job recorded are kept.
///
/// # Errors
/// [`Error::OutputLocked`] if a running job has the directory. No file is deleted in that case.
pub fn discard_checkpoint(output: impl AsRef<Path>) -> Result<()> {
    Job::discard(output.as_ref())
}
