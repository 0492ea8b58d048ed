//! A movie job: selects the output, and writes the missing files.

use std::path::Path;

use super::frames;
use super::keyframes::{self, KeyframeRenderer};
use super::sequence::{FileSequence, SequenceKind};
use super::video::{self, CLIP_FRAMES, Encoder};
use crate::error::{Error, Result};
use crate::export::bands::run_pipelined;
use crate::export::job::Job;
use crate::export::manifest::{MANIFEST_FILE, Manifest};
use crate::export::options::MovieOptions;
use crate::export::paths::{checkpoint_directory, get_extension, get_file_name, select_format};
use crate::export::shard::Shard;
use crate::files::OutputFile;
use crate::image::Depth;
use crate::movie::frame::PixelFormat;
use crate::movie::renderer::{Movie, MovieRenderer};
use crate::movie::zoom::Zoom;
use crate::render::Renderer;
use crate::scene::Scene;

/// The extensions of videos, which are also the names of ffmpeg's muxers.
const CONTAINERS: [&str; 2] = ["mp4", "mov"];

fn find_container(extension: &str) -> Option<&'static str> {
    CONTAINERS.into_iter().find(|&container| container == extension)
}

/// The output type of a job.
#[derive(Clone, Copy)]
enum Output {
    Frames(Depth),
    Keyframes,
    Video(Encoder),
}

impl Output {
    fn select(path: &Path, zoom: &Zoom, options: MovieOptions) -> Result<Self> {
        const OTHER_EXTENSIONS: [&str; 8] = ["mkv", "webm", "avi", "gif", "y4m", "png", "jpg", "exr"];
        let extension = select_format(path, "mp4");
        let container = find_container(&extension);
        let is_directory = container.is_none() && !OTHER_EXTENSIONS.contains(&extension.as_str());
        let reject_path = |reason| Err(Error::invalid("output", get_file_name(path), reason));
        match (container, options.codec, options.bit_depth) {
            _ if options.keyframes && !is_directory => reject_path("keyframes need a directory"),
            (Some(container), ..) => Encoder::new(zoom, container, options).map(Self::Video),
            _ if !is_directory => reject_path("expected a directory, or a name ending in .mp4 or .mov"),
            (_, Some(_), _) => reject_path("a codec needs a name ending in .mp4 or .mov"),
            (.., Some(bits)) if options.keyframes => Err(Error::invalid("depth", bits, "keyframes have no color")),
            _ if options.keyframes && (zoom.timeline.opening || !zoom.timeline.keys.is_empty()) => {
                Err(Error::invalid("keyframes", true, "keyframes have no timeline"))
            }
            _ if options.keyframes => Ok(Self::Keyframes),
            (.., None | Some(8)) => Ok(Self::Frames(Depth::Eight)),
            (.., Some(16)) => Ok(Self::Frames(Depth::Sixteen)),
            (.., Some(bits)) => {
                Err(Error::invalid("depth", bits, "a directory of PNGs has 8 or 16 bits; a video has 8 or 10"))
            }
        }
    }
}

/// Renders a zoom into `scene`: to an `.mp4` or a `.mov` through ffmpeg, or else to a directory of numbered PNGs.
///
/// The same call resumes a job that was stopped. No frame depends on how the job was split or resumed.
///
/// # Errors
/// As [`save_image`](crate::export::save_image). [`Error::Invalid`] also reports a `zoom` or `options` that is out of range.
///
/// # Examples
/// ```
/// use infinity_engine::export::{MovieOptions, Zoom, save_movie};
/// use infinity_engine::{Renderer, Scene, Size};
/// # let directory = tempfile::tempdir()?;
/// let zoom = Zoom::new(Size::new(32, 18)?, 10.0, 2.0).with_spin(90.0);
/// save_movie(&mut Renderer::cpu(), &Scene::place("seahorse-e4")?, &zoom, &directory, MovieOptions::default())?;
/// assert!(directory.path().join("frame-0000020.png").exists());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn save_movie(
    renderer: &mut Renderer,
    scene: &Scene,
    zoom: &Zoom,
    path: impl AsRef<Path>,
    options: MovieOptions,
) -> Result<()> {
    let path = path.as_ref();
    let movie = &Movie::new(scene, zoom)?;
    let frame_count = movie.camera.frame_count;
    let MovieOptions { crf, shard, restart, .. } = options;
    let Zoom { size, fps, seconds, ease, spin, ref from, ref timeline, .. } = *zoom;
    let output = Output::select(path, zoom, options)?;
    let (kind, count) = match output {
        Output::Frames(_) => (SequenceKind::Frames, frame_count),
        Output::Keyframes => {
            (SequenceKind::Keyframes, keyframes::get_size(movie).map(|_| keyframes::get_count(movie))?)
        }
        Output::Video(_) => (SequenceKind::Clips, frame_count.div_ceil(CLIP_FRAMES)),
    };
    let mut manifest = Manifest::new(kind.name(), scene, size, renderer.precision)?
        .with("count", count)
        .with("from", from.as_ref().map_or("auto".into(), ToString::to_string));
    if kind != SequenceKind::Keyframes {
        manifest = manifest.with("fps", fps).with("seconds", seconds).with("ease", ease).with("spin", spin);
        manifest = manifest.with("timeline", timeline.to_string());
    }
    let video = (kind == SequenceKind::Clips).then(|| OutputFile::create(path)).transpose()?;
    match output {
        Output::Frames(depth) => manifest = manifest.with("depth", 2 * depth.bytes() as u8),
        Output::Keyframes => {}
        Output::Video(encoder) => {
            encoder.check(path)?;
            manifest = manifest.with("codec", encoder.codec.name()).with("depth", encoder.bit_depth).with("crf", crf);
        }
    }
    if restart {
        // Planning can reject the scene, and a rejected restart must not discard saved work.
        MovieRenderer::new(renderer, movie)?;
    }
    let job = match &video {
        Some(video) => Job::open_parts(video, manifest, shard, restart),
        None => Job::open(path, path.into(), manifest, shard, restart),
    }?;

    let sequence = FileSequence { directory: job.directory.clone(), kind, count };
    let indices = shard.unwrap_or(Shard::WHOLE).select_range(count);
    let missing = sequence.find_missing(indices.clone());
    let progress = &renderer.progress.clone();
    let mut result = match output {
        _ if missing.is_empty() => Ok(()),
        Output::Keyframes => KeyframeRenderer::new(renderer, movie)
            .and_then(|mut keyframes| keyframes.write_files(&job, &sequence, &missing, indices.len())),
        Output::Frames(depth) => MovieRenderer::new(renderer, movie).and_then(|mut renderer| {
            let scenes = renderer.get_frame_scenes();
            let format = if depth == Depth::Eight { PixelFormat::Rgba8 } else { PixelFormat::Rgba16 };
            run_pipelined(
                |batches| frames::write_frames(&job, &sequence, &scenes, size, depth, batches.flatten()),
                |send| renderer.render_frames(&missing, indices.len(), format, Some(send)),
            )
        }),
        Output::Video(encoder) => MovieRenderer::new(renderer, movie).and_then(|mut renderer| {
            let get_frames = |clip: u32| clip * CLIP_FRAMES..((clip + 1) * CLIP_FRAMES).min(frame_count);
            let frames: Vec<_> = missing.into_iter().flat_map(get_frames).collect();
            let total_count = indices.flat_map(get_frames).count();
            run_pipelined(
                |batches| encoder.write_clips(&job, &sequence, frame_count, batches.flatten(), progress),
                |send| renderer.render_frames(&frames, total_count, encoder.pixel_format(), Some(send)),
            )
        }),
    };
    if let (Ok(()), Some(video), Output::Video(encoder), None) = (&result, &video, output, shard) {
        result = video::join_clips(&job, &sequence, fps, encoder.container, video);
    }
    job.close(result)
}

pub(in crate::export) fn assemble(path: &Path) -> Result<()> {
    let Some(container) = find_container(&get_extension(path)) else {
        let manifest = Manifest::read(path)?;
        let kind =
            [SequenceKind::Keyframes, SequenceKind::Clips].into_iter().find(|kind| manifest.has_kind(kind.name()));
        return FileSequence::open_complete(path, kind.unwrap_or(SequenceKind::Frames)).map(drop);
    };
    let (sequence, manifest) = FileSequence::open_complete(&checkpoint_directory(path), SequenceKind::Clips)?;
    let fps = manifest.0.get("fps").and_then(toml::Value::as_float);
    let fps = fps.ok_or_else(|| Error::UnsupportedManifest { path: sequence.directory.join(MANIFEST_FILE) })?;
    let video = OutputFile::create(path)?;
    let job = Job::open_parts(&video, manifest, None, false)?;
    let result = video::join_clips(&job, &sequence, fps, container, &video);
    job.close(result)
}
