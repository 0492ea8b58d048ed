//! Benchmarks the stages of a movie. Its outputs go to a temporary directory.

use std::path::Path;
use std::time::Duration;

use web_time::Instant;

use super::video::{CLIP_FRAMES, Encoder};
use super::{render_movie, save_movie};
use crate::error::{Error, Result};
use crate::export::bands::run_pipelined;
use crate::export::{MovieOptions, Shard};
use crate::files::to_write_error;
use crate::movie::frame::PixelFormat;
use crate::movie::renderer::{Movie, MovieRenderer};
use crate::movie::zoom::Zoom;
use crate::render::Renderer;
use crate::scene::Scene;

/// The result of [`time_movie`]. Each time is for the whole movie, unless it names a part.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct MovieTimes {
    /// The frame count.
    pub frames: u32,
    /// Until the last frame is complete on the device. It includes `plan`, `map` and shader compilation.
    pub total: Duration,
    /// Computing the reference orbit, and probing for the iteration limit and the colors.
    pub plan: Duration,
    /// Iterating the exponential map.
    pub map: Duration,
    /// A call of [`render_movie`] for 8-bit 4:2:0 frames, from its start to its end.
    pub callback: Duration,
    /// How much longer `callback` is than `total`.
    pub readback: Duration,
    /// The frames at the movie's end, up to a minute of them, that were written as PNG files.
    pub png_frames: u32,
    /// A call of [`save_movie`] for those frames.
    pub png_part: Duration,
    /// Writing all frames as PNG files, extrapolated from `png_part`.
    pub png: Duration,
    /// The frames at the movie's end, up to ten seconds of them, that were encoded as H.264.
    pub mp4_frames: u32,
    /// For those frames: rendering alone, one ffmpeg process alone, and [`save_movie`]. `None` if ffmpeg failed.
    pub mp4_parts: Option<[Duration; 3]>,
    /// Writing all frames as an MP4, extrapolated from the last of `mp4_parts`.
    pub mp4: Option<Duration>,
    /// Rendering each frame as a still, with no readback, estimated from a sample.
    pub direct: Duration,
    /// The part of `direct` spent on pixels, which is its cost if all frames shared a reference orbit.
    pub direct_pixels: Duration,
}

fn measure_time<T>(step: impl FnOnce() -> Result<T>) -> Result<(T, Duration)> {
    let start_time = Instant::now();
    step().map(|value| (value, start_time.elapsed()))
}

/// The last of the equal shards of `item_count` items that have at most `max_length`.
fn select_last_shard(item_count: u32, max_length: f64) -> Result<Shard> {
    let count = item_count.div_ceil((max_length as u32).max(1)).min(Shard::MAX_COUNT);
    Shard::new(count, count)
}

/// The frame count and the times for [`MovieTimes::mp4_parts`].
fn time_video(renderer: &mut Renderer, movie: &Movie, directory: &Path) -> Result<(u32, [Duration; 3])> {
    const MAX_SECONDS: f64 = 10.0;
    /// ffmpeg alone reads its frames from memory.
    const MAX_BYTES: f64 = 2e9;
    let Movie { scene, zoom, .. } = *movie;
    let frame_count = movie.camera.frame_count;
    let encoder = Encoder::new(zoom, "mp4", MovieOptions::default())?;
    let format = encoder.pixel_format();
    let max_frames = (MAX_SECONDS * zoom.fps).min(MAX_BYTES / format.get_byte_count(zoom.size) as f64);
    let clip_count = frame_count.div_ceil(CLIP_FRAMES);
    let shard = select_last_shard(clip_count, max_frames / f64::from(CLIP_FRAMES))?;
    let indices: Vec<_> = (shard.select_range(clip_count).start * CLIP_FRAMES..frame_count).collect();
    let path = directory.join("movie.mp4");
    let options = MovieOptions::default().with_shard(shard);
    let ((), combined) = measure_time(|| save_movie(renderer, scene, zoom, &path, options))?;
    let mut frames = Vec::new();
    let ((), rendering) = measure_time(|| {
        let mut renderer = MovieRenderer::new(renderer, movie)?;
        let store_frames = |batches: std::sync::mpsc::IntoIter<Vec<_>>| {
            frames.extend(batches.flatten());
            Ok(())
        };
        run_pipelined(store_frames, |send| renderer.render_frames(&indices, indices.len(), format, Some(send)))
    })?;
    let encode = || encoder.run_test_encode(frames.iter().map(|frame| frame.bytes())).map_err(to_write_error(&path));
    Ok((indices.len() as u32, [rendering, measure_time(encode)?.1, combined]))
}

/// Renders a movie without reading it back, and again for a callback. Then it writes the end of it as PNG files and as
/// an MP4, in a temporary directory, and estimates the cost of stills from a sample.
pub fn time_movie(renderer: &mut Renderer, scene: &Scene, zoom: &Zoom) -> Result<MovieTimes> {
    const MAX_STILL_COUNT: u32 = 24;
    const MAX_PNG_SECONDS: f64 = 60.0;
    let movie = &Movie::new(scene, zoom)?;
    let frames = movie.camera.frame_count;
    let indices: Vec<_> = (0..frames).collect();
    let start_time = Instant::now();
    let mut movie_renderer = MovieRenderer::new(renderer, movie)?;
    let plan = start_time.elapsed();
    movie_renderer.render_frames(&indices, indices.len(), PixelFormat::Yuv420p8, None)?;
    let total = start_time.elapsed();
    let map = movie_renderer.map_time;
    let scenes = movie_renderer.get_frame_scenes();
    let ((), callback) = measure_time(|| render_movie(renderer, scene, zoom, PixelFormat::Yuv420p8, |_| Ok(())))?;

    let directory = tempfile::tempdir().map_err(to_write_error(&std::env::temp_dir()))?;
    let shard = select_last_shard(frames, MAX_PNG_SECONDS * zoom.fps)?;
    let png_frames = shard.select_range(frames).len() as u32;
    let options = MovieOptions::default().with_shard(shard);
    let ((), png_part) = measure_time(|| save_movie(renderer, scene, zoom, directory.path().join("frames"), options))?;
    let video = match time_video(renderer, movie, directory.path()) {
        Err(Error::Write { .. } | Error::Invalid { .. }) => None,
        result => Some(result?),
    };

    let mut direct = Duration::ZERO;
    let mut direct_pixels = Duration::ZERO;
    let still_count = MAX_STILL_COUNT.min(frames);
    for still in 0..still_count {
        let mut scene =
            scenes.build_scene((f64::from(frames) * (f64::from(still) + 0.5) / f64::from(still_count)) as u32)?;
        // A movie has `samples` in every pixel.
        scene.antialiasing = false;
        // A pinned range needs no probes.
        scene.appearance.range.get_or_insert(scenes.view_range);
        // The first run may compile a shader.
        renderer.time(&scene, zoom.size)?;
        let (pixels, time) = measure_time(|| renderer.time(&scene, zoom.size).map(|diagnostics| diagnostics.pixels))?;
        direct += time * frames / still_count;
        direct_pixels += pixels * frames / still_count;
    }
    Ok(MovieTimes {
        frames,
        total,
        plan,
        map,
        callback,
        readback: callback.saturating_sub(total),
        png_frames,
        png_part,
        png: png_part * frames / png_frames,
        mp4_frames: video.map_or(0, |(frame_count, _)| frame_count),
        mp4_parts: video.map(|(_, times)| times),
        mp4: video.map(|(frame_count, [.., combined])| combined * frames / frame_count),
        direct,
        direct_pixels,
    })
}
