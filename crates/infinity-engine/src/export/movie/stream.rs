//! Frames for a callback, and as a YUV4MPEG2 stream.

use std::io::Write;
use std::path::Path;

use crate::error::{Error, Result};
use crate::export::bands::run_pipelined;
use crate::files::to_write_error;
use crate::movie::frame::{Frame, PixelFormat};
use crate::movie::renderer::{Movie, MovieRenderer};
use crate::movie::zoom::Zoom;
use crate::render::Renderer;
use crate::scene::Scene;

/// Renders a movie, and passes each frame to `consume`, in order. That runs on another thread, while later frames render.
///
/// # Errors
/// The first error of `consume`, which stops the movie, and [`Error::Invalid`] for a `zoom` that is out of range.
///
/// # Examples
/// ```
/// use infinity_engine::export::{PixelFormat, Zoom, render_movie};
/// use infinity_engine::{Renderer, Scene, Size};
/// let zoom = Zoom::new(Size::new(32, 18)?, 10.0, 2.0);
/// let mut byte_count = 0;
/// render_movie(&mut Renderer::cpu(), &Scene::place("seahorse-e4")?, &zoom, PixelFormat::Yuv420p8, |frame| {
///     byte_count += frame.bytes().len();
///     Ok(())
/// })?;
/// assert_eq!(byte_count, 20 * 32 * 18 * 3 / 2);
/// # Ok::<(), infinity_engine::Error>(())
/// ```
pub fn render_movie(
    renderer: &mut Renderer,
    scene: &Scene,
    zoom: &Zoom,
    format: PixelFormat,
    consume: impl FnMut(Frame) -> Result<()> + Send,
) -> Result<()> {
    let movie = Movie::new(scene, zoom)?;
    let frames: Vec<_> = (0..movie.camera.frame_count).collect();
    let mut movie = MovieRenderer::new(renderer, &movie)?;
    run_pipelined(
        |batches| batches.flatten().try_for_each(consume),
        |send| movie.render_frames(&frames, frames.len(), format, Some(send)),
    )
}

/// Renders a movie to `output` as YUV4MPEG2.
///
/// # Errors
/// As [`render_movie`]. [`Error::Invalid`] also reports a `format` that is not YUV.
pub fn stream_movie(
    renderer: &mut Renderer,
    scene: &Scene,
    zoom: &Zoom,
    format: PixelFormat,
    mut output: impl Write + Send,
) -> Result<()> {
    let chroma = match format {
        PixelFormat::Yuv420p8 => "420mpeg2",
        PixelFormat::Yuv420p10 => "420p10",
        PixelFormat::Yuv422p10 => "422p10",
        _ => return Err(Error::invalid("format", format!("{format:?}"), "YUV4MPEG2 needs a YUV format")),
    };
    let to_error = to_write_error(Path::new("the YUV4MPEG2 stream"));
    render_movie(renderer, scene, zoom, format, |frame| {
        if frame.index() == 0 {
            let [width, height] = [zoom.size.width(), zoom.size.height()];
            let rate = format_frame_rate(zoom.fps);
            writeln!(output, "YUV4MPEG2 W{width} H{height} F{rate} Ip A1:1 C{chroma} XCOLORRANGE=LIMITED")
                .map_err(to_error)?;
        }
        output.write_all(b"FRAME\n").and_then(|()| output.write_all(frame.bytes())).map_err(to_error)
    })?;
    output.flush().map_err(to_error)
}

/// `fps` as a ratio, with the smallest denominator that gives it to nine digits.
fn format_frame_rate(fps: f64) -> String {
    const MAX_DENOMINATOR: u32 = 1_000_000;
    let is_exact = |denominator: &f64| ((fps * denominator).round() / denominator - fps).abs() <= fps * 1e-9;
    let denominator = (1..MAX_DENOMINATOR).map(f64::from).find(is_exact).unwrap_or(MAX_DENOMINATOR.into());
    format!("{}:{denominator}", (fps * denominator).round())
}
