//! Plans a changing view, and uploads its reference, in a background task.

use std::sync::Arc;
use std::time::Duration;

use web_time::Instant;

use super::request::{ViewRequest, get_scale};
use crate::diagnostics::Diagnostics;
use crate::error::Result;
use crate::gpu::iteration::job::PassKind;
use crate::gpu::iteration::passes::{MAX_NARROW_LIMIT, PreparedPass, ReferenceCache, compile_pass};
use crate::gpu::kernel::{Arithmetic, SampleKernel};
use crate::gpu::pipeline_cache::Gpu;
use crate::plan::{MAX_REGION_SIDE, PlanContext, Planner, Precision};
use crate::progress::Progress;
use crate::samples::params::{IterationParams, PrecisionStrategy};
use crate::scene::ColorRange;
use crate::task::{Executor, Task};

#[derive(Clone, Debug)]
pub(super) struct Passes {
    pub primary: PreparedPass,
    /// Prepared once a sample has glitched.
    pub glitch_correction: Option<PreparedPass>,
}

#[derive(Clone, Debug)]
pub(super) struct ViewPlan {
    pub request: Arc<ViewRequest>,
    pub params: IterationParams,
    pub range: ColorRange,
    /// `None` without a GPU.
    pub passes: Option<Passes>,
    pub diagnostics: Diagnostics,
    planner: Planner,
    uploads: ReferenceCache,
}

impl ViewPlan {
    /// The parameters of `request` on this plan's reference and passes, if they are valid for it. It takes
    /// microseconds, so a gesture need not wait for its own plan.
    pub fn get_params_for(&self, request: &Arc<ViewRequest>) -> Option<IterationParams> {
        if Arc::ptr_eq(request, &self.request) {
            return Some(self.params.clone());
        }
        let limit = request.key.iteration_limit.unwrap_or(self.params.iteration_limit);
        let params = self.planner.try_plan_cached(request.as_view(), limit)?;
        let allows_direct = |params: &IterationParams| match params.strategy {
            PrecisionStrategy::Perturbation { allow_direct_f32, .. } => Some(allow_direct_f32),
            _ => None,
        };
        (params.layout == self.params.layout
            && params.iteration_limit.max(MAX_NARROW_LIMIT) <= self.params.iteration_limit.max(MAX_NARROW_LIMIT)
            && allows_direct(&params)? >= allows_direct(&self.params)?)
        .then_some(params)
    }
}

async fn compute_plan(
    request: Arc<ViewRequest>,
    last: Option<Arc<ViewPlan>>,
    gpu: Option<Arc<Gpu>>,
    needs_glitch_pass: bool,
    progress: Progress,
) -> Result<Arc<ViewPlan>> {
    /// An automatic limit is reduced only by this factor or more, so that it does not flicker.
    const MIN_LIMIT_REDUCTION_FACTOR: u64 = 8;
    let mut planner = last.as_ref().map_or_else(|| Planner::new(Precision::Auto, true), |last| last.planner.clone());
    let mut diagnostics = Diagnostics::default();
    let context = &mut PlanContext { progress: &progress, diagnostics: &mut diagnostics };
    let view = request.as_view();
    let mut limit = planner.find_iteration_limit(view, view.grid.into(), context).await?;
    if let Some(last) =
        last.as_ref().filter(|last| last.request.key.iteration_limit.or(request.key.iteration_limit).is_none())
        && limit > last.params.iteration_limit / MIN_LIMIT_REDUCTION_FACTOR
    {
        limit = limit.max(last.params.iteration_limit);
    }
    let range = planner.find_color_range(view, limit, context).await?;
    let params = planner.plan(view, view.grid.into(), limit, context).await?;
    diagnostics.iterations = limit;
    let mut uploads = last.filter(|_| gpu.is_some()).map_or_default(|last| last.uploads.clone());
    let mut passes = None;
    if let Some(gpu) = &gpu {
        let primary = uploads.prepare_pass(gpu, &params, PassKind::Primary, &progress).await?;
        let mut glitch_correction = None;
        if needs_glitch_pass || uploads.has_glitch_pass(&params) {
            glitch_correction = Some(uploads.prepare_pass(gpu, &params, PassKind::GlitchCorrection, &progress).await?);
        }
        passes = Some(Passes { primary, glitch_correction });
    }
    Ok(Arc::new(ViewPlan { request, params, range, passes, diagnostics, planner, uploads }))
}

struct RunningPlan {
    request: Arc<ViewRequest>,
    task: Task<Arc<ViewPlan>>,
    start_time: Instant,
}

impl RunningPlan {
    /// Whether the task is slow, and its reference unlikely to be valid for `request`. Cancelling any other task would
    /// starve a continuous gesture.
    fn should_cancel_for(&self, request: &Arc<ViewRequest>) -> bool {
        const CANCEL_TIMEOUT: Duration = Duration::from_millis(100);
        const MAX_SCALE: f64 = 256.0;
        if Arc::ptr_eq(&self.request, request) || self.start_time.elapsed() < CANCEL_TIMEOUT {
            return false;
        }
        let map = self.request.map_to(request);
        let distance = map.transform_point2(self.request.grid.as_dvec2() / 2.0).distance(request.grid.as_dvec2() / 2.0);
        let is_near = distance < f64::from(MAX_REGION_SIDE) && (MAX_SCALE.recip()..MAX_SCALE).contains(&get_scale(map));
        !is_near
            || self.request.key.fractal != request.key.fractal
            || self.request.key.iteration_limit != request.key.iteration_limit
    }
}

/// Keeps a task working on the latest request.
#[derive(Default)]
pub(super) struct AsyncPlanner {
    /// The newest plan, which may be for an earlier request.
    pub plan: Option<Arc<ViewPlan>>,
    /// The plan before it, which the next task frees so that the host's thread need not.
    retired_plan: Option<Arc<ViewPlan>>,
    running: Option<RunningPlan>,
    /// The last request whose task finished, with a plan or an error.
    finished_request: Option<Arc<ViewRequest>>,
    warm_up: Option<Task<()>>,
}

impl AsyncPlanner {
    /// Discards the passes and uploads of the previous device. The reference orbit stays cached.
    pub fn reset_device(&mut self) {
        let strip = |plan: Arc<ViewPlan>| ViewPlan {
            passes: None,
            diagnostics: Diagnostics::default(),
            uploads: ReferenceCache::default(),
            ..(*plan).clone()
        };
        *self = Self { plan: self.plan.take().map(strip).map(Arc::new), ..Self::default() };
    }

    /// The progress of the running task, if there is one.
    pub fn progress(&self) -> Option<&Progress> {
        self.running.as_ref().map(|running| running.task.progress())
    }

    pub fn is_finished_with(&self, request: &Arc<ViewRequest>) -> bool {
        self.finished_request.as_ref().is_some_and(|finished| Arc::ptr_eq(finished, request))
    }

    /// The plan, if it was made for exactly `request`.
    pub fn get_plan_of(&self, request: &Arc<ViewRequest>) -> Option<&Arc<ViewPlan>> {
        self.plan.as_ref().filter(|plan| Arc::ptr_eq(&plan.request, request))
    }

    /// Returns whether there is a new plan. Only `request` itself gives errors.
    pub fn poll(
        &mut self,
        request: &Arc<ViewRequest>,
        executor: &Executor,
        gpu: Option<&Arc<Gpu>>,
        needs_glitch_pass: bool,
    ) -> Result<bool> {
        let result = self.running.as_mut().and_then(|running| running.task.try_take());
        if result.is_some() {
            self.finished_request = self.running.take().map(|running| running.request);
        }
        let is_finished = self.is_finished_with(request);
        let has_new_plan = match result {
            Some(Ok(plan)) => {
                self.retired_plan = self.plan.replace(plan);
                true
            }
            Some(Err(error)) if is_finished => return Err(error),
            _ => false,
        };
        self.running.take_if(|running| running.should_cancel_for(request));
        let passes = self.get_plan_of(request).and_then(|plan| plan.passes.clone());
        let lacks_glitch_pass =
            needs_glitch_pass && passes.as_ref().is_some_and(|passes| passes.glitch_correction.is_none());
        if self.running.is_none() && (!is_finished || lacks_glitch_pass) {
            let retired_plan = self.retired_plan.take();
            let task = executor.spawn(|progress| {
                let plan = compute_plan(request.clone(), self.plan.clone(), gpu.cloned(), needs_glitch_pass, progress);
                async move {
                    drop(retired_plan);
                    plan.await
                }
            });
            self.running = Some(RunningPlan { request: request.clone(), task, start_time: Instant::now() });
        }
        // A time-sliced task advances only when it is polled. A failure recurs in the plan that needs the kernel.
        drop(self.warm_up.as_mut().and_then(Task::try_take));
        // Compiles the perturbation kernels while the view is still shallow, so that a zoom need not wait for them.
        if let Some((gpu, passes)) = gpu.zip(passes).filter(|_| self.warm_up.is_none()) {
            let kernel = SampleKernel { arithmetic: Arithmetic::PerturbationF32, ..passes.primary.kernel };
            let gpu = gpu.clone();
            self.warm_up = Some(executor.spawn(|progress| async move { compile_pass(&gpu, kernel, &progress).await }));
        }
        Ok(has_new_plan)
    }
}
