//! Renders a movie's frames in order, from a sliding window of the exponential map.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::time::Duration;

use web_time::Instant;

use super::backend::{FrameSink, MapBackend, MapChunk};
use super::camera::{Camera, CameraPose};
use super::colors::MovieColors;
use super::cpu_backend::CpuBackend;
use super::frame::{Frame, PixelFormat};
use super::gpu_backend::GpuBackend;
use super::layout::{MapLayout, PREFETCH_OCTAVES};
use super::map::ExponentialMap;
use super::map_window::{MapWindow, StripId};
use super::zoom::Zoom;
use crate::error::Result;
use crate::geometry::{Tile, Transform};
use crate::progress::Stage;
use crate::render::Renderer;
use crate::samples::chunk::split_into_chunks;
use crate::samples::layout::SampleLayout;
use crate::scene::{Appearance, ColorRange, Scene};

/// A validated movie, before any iteration.
pub(crate) struct Movie<'a> {
    pub scene: &'a Scene,
    pub zoom: &'a Zoom,
    pub camera: Camera,
    pub layout: MapLayout,
}

impl<'a> Movie<'a> {
    pub fn new(scene: &'a Scene, zoom: &'a Zoom) -> Result<Self> {
        Ok(Self { scene, zoom, camera: Camera::new(scene, zoom)?, layout: MapLayout::new(zoom.size, scene)? })
    }
}

/// Builds the scene that each frame carries.
pub(crate) struct FrameScenes<'a> {
    camera: &'a Camera,
    target: Scene,
    pub view_range: ColorRange,
    has_palette_spline: bool,
}

impl FrameScenes<'_> {
    pub fn build_scene(&self, frame: u32) -> Result<Scene> {
        let mut scene = self.camera.build_scene(&self.target, frame)?;
        // A scene cannot represent the palette spline, so a frame that shows it reopens with an automatic range.
        let shows_spline = self.has_palette_spline && scene.viewport.zoom() < self.target.viewport.zoom();
        scene.appearance.range = (!shows_spline).then(|| scene.appearance.range.unwrap_or(self.view_range));
        Ok(scene)
    }
}

/// What the samples in memory were iterated for.
struct SampleSettings {
    appearance: Appearance,
    layout: SampleLayout,
    transform: Transform,
}

pub(crate) struct MovieRenderer<'a, 'r> {
    renderer: &'r mut Renderer,
    movie: &'a Movie<'a>,
    map: ExponentialMap,
    colors: MovieColors,
    /// The time spent iterating strips so far.
    pub map_time: Duration,
}

impl<'a, 'r> MovieRenderer<'a, 'r> {
    pub fn new(renderer: &'r mut Renderer, movie: &'a Movie<'a>) -> Result<Self> {
        let map = ExponentialMap::new(renderer, movie.scene, &movie.layout, movie.zoom.map_directory.as_deref())?;
        let colors = MovieColors::new(&movie.scene.appearance, &map.survey);
        Ok(Self { renderer, movie, map, colors, map_time: Duration::ZERO })
    }

    pub fn get_frame_scenes(&self) -> FrameScenes<'a> {
        FrameScenes {
            camera: &self.movie.camera,
            target: self.map.scene.clone(),
            view_range: self.map.survey.view_range,
            has_palette_spline: self.colors.has_palette_spline(),
        }
    }

    /// Renders the ascending indices `frames`, which remain of `total_count`. Without `sink`, there is no readback.
    pub fn render_frames(
        &mut self,
        frames: &[u32],
        total_count: usize,
        format: PixelFormat,
        sink: Option<FrameSink>,
    ) -> Result<()> {
        let layout = &self.movie.layout;
        let finished_count = Cell::new(0);
        if let Some(gpu) = self.renderer.gpu.as_ref().map(|gpu| gpu.submitter.gpu.clone()) {
            let count_frames = |batch: Vec<Frame>| {
                finished_count.update(|count| count + batch.len());
                sink.map_or(Ok(()), |sink| sink(batch))
            };
            let result = GpuBackend::new(gpu, layout, format, sink.and(Some(&count_frames)))
                .and_then(|backend| self.render_on_backend(backend, frames, total_count));
            if self.renderer.diagnostics.catch_gpu_error(&mut self.renderer.gpu, result)?.is_some() {
                return Ok(());
            }
        }
        self.render_on_backend(CpuBackend::new(layout, format, sink), &frames[finished_count.get()..], total_count)
    }

    fn render_on_backend(&mut self, backend: impl MapBackend, frames: &[u32], total_count: usize) -> Result<()> {
        let Movie { camera, layout, scene, .. } = self.movie;
        let mut window = MapWindow::new(backend, layout);
        let mut current = None;
        let mut settings: Option<SampleSettings> = None;
        for (position, &frame) in frames.iter().enumerate() {
            let fraction = 1.0 - (frames.len() - position) as f64 / total_count as f64;
            self.renderer.progress.report(Stage::Pixels, fraction)?;
            let pose = camera.get_pose(frame);
            let appearance = camera.get_appearance(frame)?;
            let required = self.get_sample_settings(&appearance, &pose);
            if settings.take_if(|old| old.layout != required.layout || old.transform != required.transform).is_some() {
                window.evict_strips(&BTreeSet::new())?;
                window.invalidate_colors();
            }
            let settings = settings.get_or_insert(required);
            if !window.list_strips(&pose).all(|id| window.strips.contains_key(&id)) {
                self.load_strips(&mut window, &frames[position..], settings, fraction)?;
            }
            current.take_if(|(old, _)| *old != appearance);
            let (_, colors) = current.get_or_insert_with(|| {
                window.invalidate_colors();
                let colors = self.colors.get_frame_colors(&appearance, layout.frame.height(), scene.samples);
                (appearance, colors)
            });
            window.update_colors(&pose, colors)?;
            window.backend.resample_frame(frame, &pose)?;
        }
        window.backend.flush()?;
        self.renderer.progress.report(Stage::Pixels, 1.0)
    }

    fn get_sample_settings(&self, appearance: &Appearance, pose: &CameraPose) -> SampleSettings {
        let mut scene = Scene::default().with_appearance(appearance.clone());
        if self.map.cache.is_some() {
            // A cached map has the distance channel, so that it serves appearances that read it too.
            scene.appearance.distance = 1.0;
        }
        SampleSettings {
            layout: SampleLayout::from_scene(&scene),
            appearance: scene.appearance,
            transform: pose.map_transform,
        }
    }

    /// Loads the strips of the first of `frames`. Iterating stalls a GPU's pipeline, so it also loads those of the next few.
    fn load_strips<B: MapBackend>(
        &mut self,
        window: &mut MapWindow<B>,
        frames: &[u32],
        settings: &SampleSettings,
        fraction: f64,
    ) -> Result<()> {
        const MAX_PREFETCH_FRAME_COUNT: usize = 128;
        // With more samples, memory is scarce and the stall is negligible.
        let is_prefetching = self.renderer.gpu.is_some() && self.movie.scene.samples == 1;
        let frame_count = if is_prefetching { MAX_PREFETCH_FRAME_COUNT } else { 1 };
        let first_octaves = self.movie.camera.get_pose(frames[0]).octaves;
        let poses = frames.iter().take(frame_count).map(|&frame| self.movie.camera.get_pose(frame));
        let mut strips = BTreeSet::new();
        for pose in poses.take_while(|pose| {
            (pose.octaves - first_octaves).abs() <= PREFETCH_OCTAVES && pose.map_transform == settings.transform
        }) {
            strips.extend(window.list_strips(&pose));
        }
        window.evict_strips(&strips)?;
        strips.retain(|id| !window.strips.contains_key(id));

        let start_time = Instant::now();
        let progress = self.renderer.progress.clone();
        self.renderer.progress = progress.subrange(fraction..fraction);
        let result = strips.into_iter().try_for_each(|id| {
            self.load_strip(&mut window.backend, id, settings).map(|chunks| drop(window.strips.insert(id, chunks)))
        });
        self.renderer.progress = progress;
        self.map_time += start_time.elapsed();
        result
    }

    fn load_strip<B: MapBackend>(
        &mut self,
        backend: &mut B,
        (level_index, strip): StripId,
        &SampleSettings { ref appearance, layout, transform }: &SampleSettings,
    ) -> Result<Vec<MapChunk<B::Samples>>> {
        /// Small enough for a slow GPU to color in one submission. It is fixed, since a chunk's area sets its precision.
        const MAX_CHUNK_AREA: u64 = 1 << 22;
        let level = &self.movie.layout.levels[level_index];
        let samples_per_axis = self.movie.scene.samples;
        let polar = self.map.get_strip_mapping(level, strip, transform);
        let bounds = Tile { x: 0, y: 0, width: level.column_count, height: level.strip_height };
        let load_chunk = |texels: Tile| {
            self.renderer.progress.check_cancelled()?;
            let inner = texels.scale(samples_per_axis);
            let area = Tile { width: inner.width + 2, height: inner.height + 2, ..inner };
            let key = format!("{level_index} {strip} {area:?} {layout:?} {transform:?}");
            let cached = self.map.cache.as_ref().map_or(Ok(None), |cache| cache.read(&key))?;
            let samples = match cached.filter(|texels| texels.len() == area.area() as usize * layout.texel_count()) {
                Some(texels) => backend.upload_samples(self.renderer, texels)?,
                None => {
                    let chunk = self.map.plan_chunk(self.renderer, appearance, &polar, area)?;
                    let samples = backend.iterate_chunk(self.renderer, &chunk)?;
                    if let Some(cache) = &self.map.cache {
                        cache.write(&key, &backend.download_samples(self.renderer, &samples)?)?;
                    }
                    samples
                }
            };
            Ok(MapChunk { texels, area, layout, samples })
        };
        split_into_chunks(bounds, samples_per_axis, 1, layout, MAX_CHUNK_AREA).map(load_chunk).collect()
    }
}
