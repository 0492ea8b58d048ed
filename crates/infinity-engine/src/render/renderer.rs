//! The offline renderer: an async core with blocking wrappers.

use std::ops::Range;
use std::sync::Arc;

use web_time::Instant;
use wgpu::{TextureFormat, TextureUsages};

use super::cpu_chunk::render_on_cpu;
use super::options::{Backend, Options};
use super::plan::Plan;
use crate::color::antialias::Refinement;
use crate::color::params::{ColorParams, ColorizeParams, PaletteLutCache};
use crate::diagnostics::Diagnostics;
use crate::error::{Error, Result};
use crate::geometry::{Size, Tile};
use crate::gpu::adapter::open_gpu;
use crate::gpu::offline::OfflineGpu;
use crate::gpu::pipeline_cache::Gpu;
use crate::gpu::recorder::Binding;
use crate::image::{Depth, Image};
use crate::limits;
use crate::orbit::ReferenceOrbit;
use crate::plan::{PlanContext, Planner, Precision, View};
use crate::progress::Progress;
use crate::samples::chunk::{RenderChunk, split_into_chunks};
use crate::samples::field::Field;
use crate::samples::layout::SampleLayout;
use crate::samples::texel::Texel;
use crate::scene::Scene;
use crate::task::block_on;

/// Renders scenes to images, textures and fields.
///
/// A result depends only on the scene, the size and the device. If the GPU fails, the CPU finishes the frame and
/// renders all later ones, and [`Diagnostics::gpu_failure`] says why.
///
/// Each blocking call has an `_async` form, which a browser needs. Natively those still compute on the thread that
/// polls them; [`Executor::spawn`](crate::Executor::spawn) runs one in the background.
///
/// ```
/// use infinity_engine::{Renderer, Scene, Size};
/// let mut renderer = Renderer::cpu();
/// let image = renderer.render(&Scene::place("bench-e14")?, Size::new(64, 36)?)?;
/// assert!(renderer.diagnostics().counts.skipped > 0);
/// # Ok::<(), infinity_engine::Error>(())
/// ```
#[derive(Debug, Default)]
pub struct Renderer {
    pub(crate) gpu: Option<OfflineGpu>,
    pub(crate) precision: Precision,
    pub(crate) progress: Progress,
    pub(crate) diagnostics: Diagnostics,
    pub(super) palettes: PaletteLutCache,
    reference_orbit: Option<ReferenceOrbit>,
    no_gpu_reason: Option<String>,
}

/// Where the pixels of a call go.
enum PixelOutput<'a> {
    /// They stay on the device.
    None,
    Memory(&'a mut [u8]),
    Texture(&'a wgpu::TextureView),
}

impl Renderer {
    /// Opens the backend that `options` selects.
    ///
    /// # Errors
    /// [`Error::NoGpu`] or [`Error::Gpu`], only with [`Backend::Gpu`].
    pub fn new(options: Options) -> Result<Self> {
        block_on(Self::new_async(options))
    }

    /// The async form of [`new`](Self::new).
    pub async fn new_async(Options { backend, precision, portable }: Options) -> Result<Self> {
        let renderer = match backend {
            Backend::Cpu => Self::cpu(),
            Backend::Gpu => Self::on_gpu(open_gpu(true, portable).await?),
            Backend::Auto => match open_gpu(false, portable).await {
                Ok(gpu) => Self::on_gpu(gpu),
                Err(error) => {
                    log::info!("rendering on the CPU: {error}");
                    let gpu_failure = matches!(error, Error::Gpu(_)).then(|| error.to_string());
                    let diagnostics = Diagnostics { gpu_failure, ..Diagnostics::default() };
                    Self { diagnostics, no_gpu_reason: Some(error.to_string()), ..Self::default() }
                }
            },
        };
        Ok(renderer.with_precision(precision))
    }

    /// A renderer on your own device, which needs no more than wgpu's default limits. Its submissions are short, so
    /// that your frames interleave with them.
    pub fn on_device(device: &wgpu::Device, queue: &wgpu::Queue) -> Self {
        Self::on_gpu(Arc::new(Gpu::new(device.clone(), queue.clone(), true)))
    }

    pub(crate) fn on_gpu(gpu: Arc<Gpu>) -> Self {
        let mut renderer = Self::default();
        renderer.gpu =
            renderer.diagnostics.catch_gpu_error(&mut renderer.gpu, OfflineGpu::new(gpu)).unwrap_or_default();
        renderer
    }

    /// A renderer that uses no GPU.
    pub fn cpu() -> Self {
        Self::default()
    }

    /// The same renderer with other arithmetic.
    pub fn with_precision(self, precision: Precision) -> Self {
        Self { precision, ..self }
    }

    /// The name of the GPU in use, or `CPU`.
    pub fn adapter_name(&self) -> String {
        self.gpu.as_ref().map_or("CPU", |gpu| &gpu.submitter.gpu.info.name).into()
    }

    /// Why [`Backend::Auto`] chose the CPU, if it did.
    pub fn no_gpu_reason(&self) -> Option<&str> {
        self.no_gpu_reason.as_deref()
    }

    /// Makes later calls report to `progress`, and stop once it is cancelled.
    pub fn set_progress(&mut self, progress: Progress) {
        self.progress = progress;
    }

    /// Offers an orbit of your own to later plans. They use it for any view that it is near, long and precise enough
    /// for. Such a frame keeps the accuracy rule, but may differ from one on its own reference in chaotic pixels.
    pub fn set_reference_orbit(&mut self, orbit: Option<ReferenceOrbit>) {
        self.reference_orbit = orbit;
    }

    /// The costs of the last plan, and of the tiles rendered since.
    pub fn diagnostics(&self) -> &Diagnostics {
        &self.diagnostics
    }

    /// Renders an 8-bit image.
    ///
    /// # Errors
    /// [`Error::Invalid`] or [`Error::TooLarge`] past a [limit](crate::limits), and [`Error::Cancelled`].
    /// [`Error::NoGpu`] if the appearance has a shader, and there is no GPU or it fails.
    pub fn render(&mut self, scene: &Scene, size: Size) -> Result<Image> {
        block_on(self.render_async(scene, size))
    }

    /// The async form of [`render`](Self::render).
    pub async fn render_async(&mut self, scene: &Scene, size: Size) -> Result<Image> {
        limits::check_frame(size.area(), Depth::Eight.bytes())?;
        let mut plan = self.plan_async(scene, size).await?;
        self.render_tile_async(&mut plan, size.into(), Depth::Eight).await
    }

    /// Renders sRGB-encoded pixels into `texture`, at its size.
    ///
    /// It must be `Rgba8Unorm` with the usages `STORAGE_BINDING` and `COPY_DST`, and belong to the device of `queue`.
    /// A renderer on that device writes it with no readback. Any other uploads an image.
    pub fn render_to_texture(&mut self, scene: &Scene, queue: &wgpu::Queue, texture: &wgpu::Texture) -> Result<()> {
        block_on(self.render_to_texture_async(scene, queue, texture))
    }

    /// The async form of [`render_to_texture`](Self::render_to_texture).
    pub async fn render_to_texture_async(
        &mut self,
        scene: &Scene,
        queue: &wgpu::Queue,
        texture: &wgpu::Texture,
    ) -> Result<()> {
        let has_usages = texture.usage().contains(TextureUsages::STORAGE_BINDING | TextureUsages::COPY_DST);
        let is_flat = texture.dimension() == wgpu::TextureDimension::D2 && texture.depth_or_array_layers() == 1;
        if texture.format() != TextureFormat::Rgba8Unorm || !has_usages || !is_flat {
            let description = format!("{:?}, {:?}", texture.format(), texture.usage());
            return Err(Error::invalid(
                "texture",
                description,
                "must be one Rgba8Unorm layer with STORAGE_BINDING and COPY_DST",
            ));
        }
        let size = Size::new(texture.width(), texture.height())?;
        let mut plan = self.plan_async(scene, size).await?;
        if self.gpu.as_ref().is_some_and(|gpu| gpu.submitter.gpu.is_shared && gpu.submitter.gpu.queue == *queue) {
            let view =
                texture.create_view(&wgpu::TextureViewDescriptor { mip_level_count: Some(1), ..Default::default() });
            self.render_pixels(&mut plan, size.into(), Depth::Eight, PixelOutput::Texture(&view)).await?;
            if self.gpu.is_some() {
                return Ok(());
            }
        }
        let image = self.render_tile_async(&mut plan, size.into(), Depth::Eight).await?;
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(4 * size.width()), ..Default::default() };
        queue.write_texture(texture.as_image_copy(), &image.rgba, layout, texture.size());
        Ok(())
    }

    /// Computes the smooth count at each pixel's center, whatever the scene's `samples`.
    pub fn field(&mut self, scene: &Scene, size: Size) -> Result<Field> {
        block_on(self.field_async(scene, size))
    }

    /// The async form of [`field`](Self::field).
    pub async fn field_async(&mut self, scene: &Scene, size: Size) -> Result<Field> {
        limits::check_frame(size.area(), size_of::<Texel>())?;
        let mut plan = self.plan_async(&Scene { samples: 1, ..scene.clone() }, size).await?;
        self.field_tile_async(&mut plan, size.into()).await
    }

    /// Renders a frame and leaves it on the device, to measure it without the readback.
    pub fn time(&mut self, scene: &Scene, size: Size) -> Result<&Diagnostics> {
        block_on(self.time_async(scene, size))
    }

    /// The async form of [`time`](Self::time).
    pub async fn time_async(&mut self, scene: &Scene, size: Size) -> Result<&Diagnostics> {
        let mut plan = self.plan_async(scene, size).await?;
        self.render_pixels(&mut plan, size.into(), Depth::Eight, PixelOutput::None).await?;
        Ok(&self.diagnostics)
    }

    /// Chooses the iteration limit, color range and references of an image that is rendered in tiles.
    pub fn plan(&mut self, scene: &Scene, size: Size) -> Result<Plan> {
        block_on(self.plan_async(scene, size))
    }

    /// The async form of [`plan`](Self::plan).
    pub async fn plan_async(&mut self, scene: &Scene, size: Size) -> Result<Plan> {
        scene.validate()?;
        self.diagnostics = Diagnostics { gpu_failure: self.diagnostics.gpu_failure.take(), ..Diagnostics::default() };
        let mut planner = Planner::new(self.precision, false);
        if let Some(orbit) = &self.reference_orbit {
            planner
                .adopt_orbit(orbit, View { scene, grid: Tile::from(size).scale(scene.samples) }, &self.progress)
                .await?;
        }
        let palette = self.palettes.get_or_build(&scene.appearance);
        Plan::new(planner, scene, size, palette, &mut self.get_plan_context()).await
    }

    /// Renders part of a planned image.
    pub fn render_tile(&mut self, plan: &mut Plan, pixels: Tile, depth: Depth) -> Result<Image> {
        block_on(self.render_tile_async(plan, pixels, depth))
    }

    /// The async form of [`render_tile`](Self::render_tile).
    pub async fn render_tile_async(&mut self, plan: &mut Plan, pixels: Tile, depth: Depth) -> Result<Image> {
        let size = validate_tile(pixels, plan.size().into(), depth.bytes())?;
        let mut rgba = vec![0; size.area() as usize * depth.bytes()];
        self.render_pixels(plan, pixels, depth, PixelOutput::Memory(&mut rgba)).await?;
        Ok(Image { size, depth, rgba })
    }

    /// Computes part of a planned image's field, whose grid has `samples` times as many rows and columns.
    pub fn field_tile(&mut self, plan: &mut Plan, samples: Tile) -> Result<Field> {
        block_on(self.field_tile_async(plan, samples))
    }

    /// The async form of [`field_tile`](Self::field_tile).
    pub async fn field_tile_async(&mut self, plan: &mut Plan, samples: Tile) -> Result<Field> {
        let layout = SampleLayout::from_scene(plan.scene());
        let size = validate_tile(samples, plan.grid(), layout.byte_size())?;
        let mut texels: Vec<Texel> = bytemuck::zeroed_vec(size.area() as usize * layout.texel_count());
        for area in split_into_chunks(samples, 1, 0, layout, self.get_max_pass_area()) {
            let chunk = plan.get_chunk(area, &mut self.get_plan_context()).await?;
            let read = |bytes: &[u8]| area.copy_rows(bytes, samples, bytemuck::cast_slice_mut(&mut texels));
            self.render_chunk(&chunk, None, area.get_fraction_range(samples), Some(read)).await?;
        }
        Ok(Field { size, layout, texels })
    }

    async fn render_pixels(
        &mut self,
        plan: &mut Plan,
        pixels: Tile,
        depth: Depth,
        mut output: PixelOutput<'_>,
    ) -> Result<()> {
        let samples_per_axis = plan.scene().samples;
        // Adaptive antialiasing reads the colors around each pixel.
        let margin = plan.scene().appearance.get_margin() + u32::from(plan.scene().is_adaptive());
        let layout = SampleLayout::from_scene(plan.scene());
        for tile in split_into_chunks(pixels, plan.get_max_samples_per_axis(), margin, layout, self.get_max_pass_area())
        {
            let area = tile.scale(samples_per_axis).expand(margin).intersect(plan.grid()).unwrap_or(plan.grid());
            let chunk = plan.get_chunk(area, &mut self.get_plan_context()).await?;
            let params = ColorizeParams { color: &plan.color, pixels: tile, depth };
            let refinement = plan.get_refinement(&chunk, tile);
            let fractions = tile.get_fraction_range(pixels);
            let read = match &mut output {
                PixelOutput::None => None,
                PixelOutput::Memory(rgba) => Some(|bytes: &[u8]| tile.copy_rows(bytes, pixels, rgba)),
                PixelOutput::Texture(view) => {
                    let Some(gpu) = &mut self.gpu else { break };
                    let progress = self.progress.subrange(fractions);
                    let result =
                        gpu.render_pixels(&chunk, params, refinement.as_ref(), &progress, Binding::Texture(view)).await;
                    let counts = self.diagnostics.catch_gpu_error(&mut self.gpu, result)?;
                    self.diagnostics.counts += counts.unwrap_or_default();
                    continue;
                }
            };
            self.render_refined_chunk(&chunk, Some(params), refinement.as_ref(), fractions, read).await?;
        }
        Ok(())
    }

    /// Computes a chunk that is `fractions` of the call. Passes its pixels, or without `params` its texels, to `read`.
    pub(crate) async fn render_chunk(
        &mut self,
        chunk: &RenderChunk,
        params: Option<ColorizeParams<'_>>,
        fractions: Range<f64>,
        read: Option<impl FnMut(&[u8])>,
    ) -> Result<()> {
        self.render_refined_chunk(chunk, params, None, fractions, read).await
    }

    async fn render_refined_chunk(
        &mut self,
        chunk: &RenderChunk,
        params: Option<ColorizeParams<'_>>,
        refinement: Option<&Refinement>,
        fractions: Range<f64>,
        mut read: Option<impl FnMut(&[u8])>,
    ) -> Result<()> {
        let progress = self.progress.subrange(fractions);
        let start_time = Instant::now();
        let mut gpu_counts = None;
        if let Some(gpu) = &mut self.gpu {
            let result = gpu.render(chunk, params, refinement, &progress, read.as_mut()).await;
            gpu_counts = self.diagnostics.catch_gpu_error(&mut self.gpu, result)?;
        }
        self.diagnostics.counts += match gpu_counts {
            Some(counts) => counts,
            None => {
                params.map_or(Ok(()), |params| self.check_cpu_support(params.color))?;
                render_on_cpu(chunk, params, refinement, &progress, read).await?
            }
        };
        self.diagnostics.pixels += start_time.elapsed();
        Ok(())
    }

    pub(super) fn check_cpu_support(&self, color: &ColorParams) -> Result<()> {
        color.check_cpu_support(self.diagnostics.gpu_failure.as_deref().or(self.no_gpu_reason()))
    }

    pub(crate) fn get_max_pass_area(&self) -> u64 {
        self.gpu.as_ref().map_or(u64::MAX, |gpu| gpu.submitter.gpu.get_max_pass_area())
    }

    pub(crate) fn get_plan_context(&mut self) -> PlanContext<'_> {
        PlanContext { progress: &self.progress, diagnostics: &mut self.diagnostics }
    }
}

/// The size of a tile that must lie within `bounds`, and fit in memory.
fn validate_tile(tile: Tile, bounds: Tile, bytes_per_pixel: usize) -> Result<Size> {
    let fits = |start: u32, length: u32, max: u32| start.checked_add(length).is_some_and(|end| end <= max);
    if !fits(tile.x, tile.width, bounds.width) || !fits(tile.y, tile.height, bounds.height) {
        let reason = format!("must lie within {}x{}", bounds.width, bounds.height);
        return Err(Error::invalid("tile", format!("{}x{}+{}+{}", tile.width, tile.height, tile.x, tile.y), reason));
    }
    limits::check_frame(tile.area(), bytes_per_pixel)?;
    Size::new(tile.width, tile.height)
}
