//! The operations on the map that the CPU and the GPU each implement.

use super::camera::CameraPose;
use super::colors::{FrameColors, StripUniforms};
use super::frame::Frame;
use crate::error::Result;
use crate::geometry::Tile;
use crate::render::Renderer;
use crate::samples::chunk::RenderChunk;
use crate::samples::layout::SampleLayout;
use crate::samples::texel::Texel;

/// Receives finished frames, in order.
pub(crate) type FrameSink<'a> = &'a dyn Fn(Vec<Frame>) -> Result<()>;

/// The iterated samples of all or part of a strip.
pub(super) struct MapChunk<S> {
    /// The texels that it colors, within the strip.
    pub texels: Tile,
    /// Their samples, with a margin of one.
    pub area: Tile,
    pub layout: SampleLayout,
    pub samples: S,
}

/// Coloring and resampling may be deferred. They take effect in the order of the calls.
pub(super) trait MapBackend {
    type Samples;

    fn iterate_chunk(&mut self, renderer: &mut Renderer, chunk: &RenderChunk) -> Result<Self::Samples>;

    fn upload_samples(&mut self, renderer: &mut Renderer, texels: Vec<Texel>) -> Result<Self::Samples>;

    fn download_samples(&mut self, renderer: &mut Renderer, samples: &Self::Samples) -> Result<Vec<Texel>>;

    /// Frees samples that no deferred operation reads.
    fn release_samples(&mut self, _samples: Self::Samples) {}

    /// Colors rows of `chunk` into the ring buffer of the level at `level_index`.
    fn colorize_rows(
        &mut self,
        chunk: &MapChunk<Self::Samples>,
        level_index: usize,
        colors: &FrameColors,
        strip: StripUniforms,
    ) -> Result<()>;

    /// Resamples a frame from the ring buffers, for the sink.
    fn resample_frame(&mut self, index: u32, pose: &CameraPose) -> Result<()>;

    /// Completes all deferred operations.
    fn flush(&mut self) -> Result<()> {
        Ok(())
    }
}
