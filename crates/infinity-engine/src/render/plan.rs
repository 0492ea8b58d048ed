//! A still image's plan.

use std::sync::Arc;

use crate::color::antialias::{JITTER, REFINED_SAMPLES, Refinement};
use crate::color::params::{ColorParams, ColorUniforms, PaletteLut};
use crate::error::Result;
use crate::geometry::{Size, Tile};
use crate::plan::{MAX_REGION_SIDE, PlanContext, Planner, Precision, View};
use crate::samples::chunk::RenderChunk;
use crate::samples::layout::SampleLayout;
use crate::samples::params::IterationParams;
use crate::scene::{ColorRange, Scene};

/// A scene made ready for one size, from which any tile can be rendered.
///
/// No pixel depends on which tiles are requested, or in what order.
///
/// ```
/// use infinity_engine::{Depth, Renderer, Scene, Size, schedule::Tile};
/// let mut renderer = Renderer::cpu();
/// let mut plan = renderer.plan(&Scene::default(), Size::new(100_000, 100_000)?)?;
/// let corner = renderer.render_tile(&mut plan, Tile { x: 0, y: 0, width: 32, height: 32 }, Depth::Sixteen)?;
/// assert_eq!(corner.rgba.len(), 32 * 32 * 8);
/// # Ok::<(), infinity_engine::Error>(())
/// ```
#[derive(Debug)]
pub struct Plan {
    scene: Scene,
    size: Size,
    iteration_limit: u64,
    view_range: ColorRange,
    /// The parameters of the regions that were needed last.
    regions: Vec<(Tile, Arc<IterationParams>)>,
    planner: Planner,
    pub(super) color: ColorParams,
}

impl Plan {
    pub(super) async fn new(
        mut planner: Planner,
        scene: &Scene,
        size: Size,
        palette: PaletteLut,
        context: &mut PlanContext<'_>,
    ) -> Result<Self> {
        let view = View { scene, grid: Tile::from(size).scale(scene.samples) };
        let iteration_limit = planner.find_iteration_limit(view, view.grid.into(), context).await?;
        let range = planner.find_color_range(view, iteration_limit, context).await?;
        context.diagnostics.iterations = iteration_limit;
        let color = ColorParams {
            uniforms: ColorUniforms::new(&scene.appearance, range, view.grid.height, scene.samples),
            palette,
            shader: scene.appearance.shader.clone(),
        };
        let mut scene = Scene { iterations: Some(iteration_limit), ..scene.clone() };
        scene.appearance.range.get_or_insert(range);
        let mut plan = Self { scene, size, iteration_limit, view_range: range, regions: Vec::new(), planner, color };
        if plan.split_into_regions().count() == 1 {
            plan.get_chunk(view.grid, context).await?;
        }
        Ok(plan)
    }

    /// The scene with its iteration limit and color range pinned. It renders to the same pixels.
    pub fn scene(&self) -> &Scene {
        &self.scene
    }

    /// The whole image's size.
    pub fn size(&self) -> Size {
        self.size
    }

    /// The most samples that a pixel has along each axis.
    pub(crate) fn get_max_samples_per_axis(&self) -> u32 {
        if self.scene.is_adaptive() { REFINED_SAMPLES } else { self.scene.samples }
    }

    /// The second pass of adaptive antialiasing, if the scene has that. `chunk` covers `pixels` and their neighbors.
    pub(super) fn get_refinement(&self, chunk: &RenderChunk, pixels: Tile) -> Option<Refinement> {
        let appearance = &self.scene.appearance;
        let grid = Tile::from(self.size).scale(REFINED_SAMPLES);
        let margin = appearance.get_margin();
        let area = pixels.scale(REFINED_SAMPLES).expand(margin).intersect(grid).filter(|_| self.scene.is_adaptive())?;
        let uniforms = ColorUniforms::new(appearance, self.view_range, grid.height, REFINED_SAMPLES);
        Some(Refinement {
            chunk: chunk.subdivide(REFINED_SAMPLES, JITTER, area),
            color: ColorParams { uniforms, ..self.color.clone() },
            margin,
        })
    }

    pub(super) fn grid(&self) -> Tile {
        Tile::from(self.size).scale(self.scene.samples)
    }

    /// The parts of the grid that each have a reference of their own.
    fn split_into_regions(&self) -> impl Iterator<Item = Tile> + use<> {
        let grid = self.grid();
        let max_side = if self.planner.precision == Precision::Auto { MAX_REGION_SIDE } else { u32::MAX };
        let [width, height] = [grid.width, grid.height].map(|length| length.div_ceil(length.div_ceil(max_side)));
        grid.split(width, height)
    }

    pub(super) async fn get_chunk(&mut self, area: Tile, context: &mut PlanContext<'_>) -> Result<RenderChunk> {
        // Images are rendered from the top down, so the regions of other rows are not needed again.
        self.regions.retain(|(region, _)| region.y < area.y + area.height && area.y < region.y + region.height);
        let mut chunk = RenderChunk { area, layout: SampleLayout::from_scene(&self.scene), regions: Vec::new() };
        for region in self.split_into_regions() {
            let Some(intersection) = region.intersect(area) else { continue };
            if self.regions.iter().all(|(cached, _)| *cached != region) {
                let view = View { scene: &self.scene, grid: self.grid() };
                let params = self.planner.plan(view, region.into(), self.iteration_limit, context).await?;
                self.regions.push((region, Arc::new(params)));
            }
            let cached = self.regions.iter().filter(|(cached, _)| *cached == region);
            chunk.regions.extend(cached.map(|(_, params)| (intersection, params.clone())));
        }
        context.progress.check_cancelled().map(|()| chunk)
    }
}
