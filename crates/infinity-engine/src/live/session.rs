//! The frame loop of flat views and meshes: planning, coloring, the choice of backend, and the status.

use std::sync::Arc;
use std::time::Duration;

use web_time::Instant;

use super::displayed::DisplayedView;
use super::engine::Engine;
use super::gpu_frames::GpuFrames;
use super::planning::AsyncPlanner;
use super::present::Presenter;
use super::request::{ViewChange, ViewRequest};
use super::status::{Phase, StatusTracker};
use super::view_renderer::{FrameContext, ViewRenderer};
use crate::color::params::{ColorParams, ColorUniforms, PaletteLutCache};
use crate::color::range::ColorRangeSmoother;
use crate::error::{GpuError, Result};
use crate::geometry::Size;
use crate::gpu::kernel::RenderShader;
use crate::samples::key::IterationKey;
use crate::scene::{Appearance, ColorRange, Scene};

/// One or more views that share a plan and a color range.
pub(super) struct Session {
    pub engine: Engine,
    shader: RenderShader,
    /// One for each camera, and at least one. Their views have the same key and request, and use the same backend.
    pub renderers: Vec<ViewRenderer>,
    planner: AsyncPlanner,
    time_budget: Duration,
    sample_count: u32,
    smoother: ColorRangeSmoother,
    range: Option<ColorRange>,
    palettes: PaletteLutCache,
    pub tracker: StatusTracker,
    #[cfg(test)]
    pub should_delay_reports: bool,
}

impl Session {
    pub fn new(engine: &Engine, shader: RenderShader) -> Result<Self> {
        let mut session = Self {
            engine: engine.clone(),
            shader,
            renderers: Vec::new(),
            planner: AsyncPlanner::default(),
            time_budget: Duration::from_millis(4),
            sample_count: 16,
            smoother: ColorRangeSmoother::default(),
            range: None,
            palettes: PaletteLutCache::default(),
            tracker: StatusTracker::new(),
            #[cfg(test)]
            should_delay_reports: false,
        };
        session.attach(engine).map(|()| session)
    }

    fn create_renderer(&self, engine: &Engine, is_on_gpu: bool) -> Result<ViewRenderer> {
        Ok(ViewRenderer {
            presenter: Presenter::new(&engine.gpu, self.shader)?,
            gpu_frames: is_on_gpu.then(|| GpuFrames::new(engine.gpu.clone(), self.time_budget)),
            ..ViewRenderer::default()
        })
    }

    pub fn attach(&mut self, engine: &Engine) -> Result<()> {
        self.renderers = vec![self.create_renderer(engine, true)?];
        self.engine = engine.clone();
        self.planner.reset_device();
        self.tracker.status.diagnostics.gpu_failure = None;
        self.tracker.set_phase(Phase::Planning, 0.0);
        if self.renderers[0].presenter.is_none() {
            self.detach();
        }
        Ok(())
    }

    /// Stops using the device, even to draw.
    pub fn detach(&mut self) {
        for renderer in &mut self.renderers {
            renderer.presenter = None;
            renderer.uploaded_cpu_frame = None;
        }
        if self.is_on_gpu() {
            drop(self.catch_gpu_error::<()>(Err(GpuError::DeviceLost.into())));
        }
    }

    /// Adds or removes renderers at the end.
    pub fn set_renderer_count(&mut self, count: usize) -> Result<()> {
        self.renderers.truncate(count.max(1));
        while self.renderers.len() < count {
            self.renderers.push(self.create_renderer(&self.engine, self.is_on_gpu())?);
        }
        Ok(())
    }

    fn is_on_gpu(&self) -> bool {
        self.renderers[0].gpu_frames.is_some()
    }

    fn catch_gpu_error<T>(&mut self, result: Result<T>) -> Result<Option<T>> {
        let value = self.tracker.status.diagnostics.catch_gpu_error(&mut self.renderers[0].gpu_frames, result)?;
        if value.is_none() {
            self.renderers.iter_mut().for_each(|renderer| renderer.gpu_frames = None);
            self.planner.reset_device();
            self.tracker.set_phase(Phase::Planning, 0.0);
        }
        Ok(value)
    }

    pub fn set_budget(&mut self, budget: Duration) {
        self.time_budget = budget.clamp(Duration::from_micros(100), Duration::from_millis(100));
        for frames in self.renderers.iter_mut().flat_map(|renderer| &mut renderer.gpu_frames) {
            frames.pacer.time_budget = self.time_budget;
        }
    }

    pub fn set_antialiasing(&mut self, sample_count: u32) {
        let old_count = std::mem::replace(&mut self.sample_count, sample_count.clamp(1, 64));
        if self.sample_count != old_count && self.tracker.status.phase == Phase::Done {
            self.tracker.status.phase = Phase::Smoothing;
        }
    }

    /// `scene` with the limit and the range that are in use.
    pub fn pin_scene(&self, mut scene: Scene) -> Scene {
        scene.iterations = scene.iterations.or(self.planner.plan.as_ref().map(|plan| plan.params.iteration_limit));
        scene.appearance.range = scene.appearance.range.or(self.range);
        scene
    }

    /// The first view that is visible.
    pub fn get_view(&self) -> Option<&DisplayedView> {
        self.renderers.iter().find_map(|renderer| renderer.view.as_deref())
    }

    /// Whether `key` is the displayed view with another Julia constant.
    fn is_other_julia_set(&self, key: &IterationKey) -> bool {
        let Some(DisplayedView { key: old, .. }) = self.get_view() else { return false };
        old.fractal.is_julia() && key.fractal.is_julia() && old.fractal != key.fractal && old.viewport == key.viewport
    }

    /// Whether to keep the current Julia constant although `key` has another. No reference is valid for two, so a
    /// constant that changes in every frame would otherwise never be drawn.
    pub fn should_debounce_julia(&self, key: &IterationKey) -> bool {
        const JULIA_DEBOUNCE_TIMEOUT: Duration = Duration::from_millis(100);
        self.is_other_julia_set(key)
            && self.tracker.status.phase == Phase::Planning
            && self.tracker.input_time.elapsed() < JULIA_DEBOUNCE_TIMEOUT
    }

    /// Gives each renderer its view, or `None` if that is not visible. A view with no change keeps its samples.
    pub fn set_views(&mut self, views: Vec<Option<(DisplayedView, Option<ViewChange>)>>) {
        if let Some((view, _)) = views.iter().flatten().next() {
            let is_cut = views.iter().flatten().all(|(_, change)| matches!(change, Some(ViewChange::Cut(_))));
            if is_cut && !self.is_other_julia_set(&view.key) {
                self.smoother = ColorRangeSmoother::default();
            }
            self.tracker.begin_change();
        }
        let mut views = views.into_iter();
        for renderer in &mut self.renderers {
            let (view, change) = views.next().flatten().unzip();
            renderer.view = view.map(Arc::new);
            renderer.change = change.flatten().or(renderer.change);
        }
    }

    /// Advances by one frame. `sizes` has the pixels of each view. An error is the planner's, and is returned once.
    pub fn prepare(
        &mut self,
        encoder: Option<&mut wgpu::CommandEncoder>,
        appearance: &Appearance,
        sizes: &[Size],
    ) -> Result<()> {
        let should_poll = true;
        #[cfg(test)]
        let should_poll = should_poll && !self.should_delay_reports;
        let result = self
            .renderers
            .iter_mut()
            .flat_map(|renderer| &mut renderer.gpu_frames)
            .filter(|_| should_poll)
            .try_for_each(|frames| frames.poll_reports(&mut self.tracker));
        self.catch_gpu_error(result)?;
        for renderer in self.renderers.iter_mut().filter(|renderer| renderer.view.is_none()) {
            renderer.presenter.iter_mut().for_each(Presenter::clear_image);
        }
        let Some(request) = self.get_view().map(|view| view.request.clone()) else {
            self.tracker.set_phase(Phase::Done, 1.0);
            return Ok(());
        };
        let plan_result = self.poll_planner(&request);
        if let Some(encoder) = encoder.filter(|_| self.is_on_gpu()) {
            let result = self.prepare_on_gpu(encoder, appearance, sizes, matches!(plan_result, Ok(true)));
            self.catch_gpu_error(result)?;
        }
        if !self.is_on_gpu() {
            let is_planned = self.planner.get_plan_of(&request).is_some();
            self.prepare_views(appearance, sizes, is_planned, ViewRenderer::prepare_on_cpu)?;
        }
        plan_result.map(drop)
    }

    /// Returns whether there is a new plan.
    fn poll_planner(&mut self, request: &Arc<ViewRequest>) -> Result<bool> {
        let gpu = self.is_on_gpu().then_some(&self.engine.gpu);
        let needs_glitch_pass = self
            .renderers
            .iter()
            .filter(|renderer| renderer.view.is_some())
            .flat_map(|renderer| &renderer.gpu_frames)
            .any(GpuFrames::needs_glitch_pass);
        let result = self.planner.poll(request, &self.engine.executor, gpu, needs_glitch_pass);
        let Some(has_new_plan) = self.catch_gpu_error(result)? else { return self.poll_planner(request) };
        if let Some(plan) = self.planner.plan.as_ref().filter(|_| has_new_plan) {
            self.tracker.add_plan_costs(&plan.diagnostics);
        }
        Ok(has_new_plan)
    }

    fn prepare_on_gpu(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        appearance: &Appearance,
        sizes: &[Size],
        is_plan_new: bool,
    ) -> Result<()> {
        for ViewRenderer { view, change, gpu_frames, .. } in &mut self.renderers {
            if let (Some(view), Some(frames)) = (view, gpu_frames) {
                frames.update_view(view, change.take(), self.planner.plan.as_deref(), is_plan_new)?;
            }
        }
        let is_planned = self.renderers.iter().any(ViewRenderer::is_planned);
        self.prepare_views(appearance, sizes, is_planned, |renderer, context, color, size| {
            renderer.prepare_on_gpu(encoder, context, color, size)
        })
    }

    /// Calls `prepare_view` with the colors of each view, and reports the phase of the least advanced one. The
    /// automatic range follows the plan only if `is_plan_valid`.
    fn prepare_views(
        &mut self,
        appearance: &Appearance,
        sizes: &[Size],
        is_plan_valid: bool,
        mut prepare_view: impl FnMut(&mut ViewRenderer, &mut FrameContext, &ColorParams, Size) -> Result<(Phase, f32)>,
    ) -> Result<()> {
        if let Some(plan) = self.planner.plan.as_ref().filter(|_| is_plan_valid) {
            let is_image_complete = self.tracker.status.last_frame.refined || !self.is_on_gpu();
            self.range = Some(self.smoother.update(plan.range, Instant::now(), is_image_complete));
        }
        let range = self.range.unwrap_or(ColorRange { start: 0.0, unit: 1.0 });
        let mut context = FrameContext {
            engine: &self.engine,
            planner: &self.planner,
            tracker: &mut self.tracker,
            sample_count: self.sample_count,
            is_range_settled: self.smoother.is_settled(),
        };
        let mut least_progress = (Phase::Done, 1.0);
        for (renderer, &size) in self.renderers.iter_mut().zip(sizes) {
            let Some(view) = &renderer.view else { continue };
            let color = ColorParams {
                uniforms: ColorUniforms::new(appearance, range, view.grid.height(), 1),
                palette: self.palettes.get_or_build(appearance),
                shader: appearance.shader.clone(),
            };
            let (phase, fraction) = prepare_view(renderer, &mut context, &color, size)?;
            if (phase as u32, fraction) < (least_progress.0 as u32, least_progress.1) {
                least_progress = (phase, fraction);
            }
        }
        self.tracker.set_phase(least_progress.0, least_progress.1);
        Ok(())
    }
}
