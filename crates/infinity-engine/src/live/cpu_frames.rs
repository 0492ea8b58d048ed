//! CPU rendering for a live view after a GPU error. Active while `Diagnostics::gpu_failure` is `Some`.

use std::sync::Arc;

use super::displayed::DisplayedView;
use super::mesh::raster::rasterize_on_cpu;
use super::planning::ViewPlan;
use crate::color::params::ColorParams;
use crate::cpu::{self, colorize::colorize};
use crate::diagnostics::Counts;
use crate::error::{Error, Result};
use crate::image::{Depth, Image};
use crate::progress::Progress;
use crate::samples::field::FieldView;
use crate::samples::mapping::SampleMapping;
use crate::samples::texel::{DistanceTexel, Texel};
use crate::task::{Executor, Task};

pub(super) struct CpuFrame {
    pub view: Arc<DisplayedView>,
    color: ColorParams,
    pub texels: Arc<Vec<Texel>>,
    pub image: Image,
    pub counts: Counts,
}

#[derive(Default)]
pub(super) struct CpuFrames {
    running: Option<(Arc<DisplayedView>, Task<CpuFrame>)>,
    pub frame: Option<CpuFrame>,
}

impl CpuFrames {
    pub fn progress(&self) -> Option<&Progress> {
        self.running.as_ref().map(|(_, task)| task.progress())
    }

    /// Starts a task for `view` once `plan` is `Some`, and cancels any other. Returns whether a frame has completed.
    pub fn poll(
        &mut self,
        executor: &Executor,
        view: &Arc<DisplayedView>,
        plan: Option<&Arc<ViewPlan>>,
        color: &ColorParams,
    ) -> Result<bool> {
        self.running.take_if(|(running, _)| !Arc::ptr_eq(running, view));
        let result = self.running.as_mut().and_then(|(_, task)| task.try_take());
        let has_arrived = self.running.take_if(|_| result.is_some()).is_some();
        self.frame = result.transpose()?.or_else(|| self.frame.take());
        let cached = self.frame.as_ref().filter(|frame| Arc::ptr_eq(&frame.view, view));
        if let Some(plan) = plan.filter(|_| self.running.is_none() && cached.is_none_or(|frame| frame.color != *color))
        {
            let texels = cached.map(|frame| frame.texels.clone());
            let task =
                executor.spawn(|progress| render_frame(view.clone(), plan.clone(), color.clone(), texels, progress));
            self.running = Some((view.clone(), task));
        }
        Ok(has_arrived)
    }
}

async fn render_frame(
    view: Arc<DisplayedView>,
    plan: Arc<ViewPlan>,
    color: ColorParams,
    cached: Option<Arc<Vec<Texel>>>,
    progress: Progress,
) -> Result<CpuFrame> {
    let (texels, counts) = match cached {
        Some(texels) => (texels, Counts::default()),
        None => iterate_view(&view, &plan, &progress).await.map(|(texels, counts)| (Arc::new(texels), counts))?,
    };
    let area = view.grid.into();
    let rgba = colorize(&color, FieldView { texels: &texels, layout: view.key.layout, area }, area, Depth::Eight);
    Ok(CpuFrame { image: Image { size: view.grid, depth: Depth::Eight, rgba }, view, color, texels, counts })
}

async fn iterate_view(view: &DisplayedView, plan: &ViewPlan, progress: &Progress) -> Result<(Vec<Texel>, Counts)> {
    let (Some(geometry), SampleMapping::Affine(affine)) = (&view.geometry, &plan.params.mapping) else {
        return cpu::iterate(&plan.params, view.grid.into(), progress).await;
    };
    let (_, transform) = view.get_params(plan).ok_or(Error::Cancelled)?;
    let fragments = rasterize_on_cpu(&geometry.triangles, view.grid, transform, geometry.is_depth_reversed);
    let positions: Vec<_> = fragments.iter().flatten().map(|fragment| affine.origin + fragment.offset).collect();
    let (results, counts) = cpu::probe(&plan.params, &positions, progress).await?;
    let mut results = results.into_iter();
    let mut texels = Vec::new();
    for fragment in fragments {
        let result = fragment.and_then(|_| results.next()).unwrap_or_default();
        let distance = result.distance.distance / fragment.map_or(1.0, |fragment| fragment.size as f32);
        texels.extend(
            &[result.texel, bytemuck::cast(DistanceTexel { distance, ..result.distance })]
                [..view.key.layout.texel_count()],
        );
    }
    Ok((texels, counts))
}
