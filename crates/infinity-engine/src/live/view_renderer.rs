//! Renders one view of a session: a flat view, or one camera's view of a surface.

use std::sync::Arc;

use glam::{DAffine2, DVec2};
use web_time::Instant;

use super::cpu_frames::CpuFrames;
use super::displayed::DisplayedView;
use super::engine::Engine;
use super::gpu_frames::{Allocation, GpuFrames};
use super::mesh::raster::upload_triangles;
use super::planning::AsyncPlanner;
use super::present::{PresentParams, Presenter};
use super::progressive::State;
use super::request::ViewChange;
use super::status::{Phase, StatusTracker};
use crate::color::params::ColorParams;
use crate::error::Result;
use crate::geometry::Size;
use crate::progress::Progress;

/// The per-frame state that the views of a session share.
pub(super) struct FrameContext<'a> {
    pub engine: &'a Engine,
    pub planner: &'a AsyncPlanner,
    pub tracker: &'a mut StatusTracker,
    /// The samples that a pixel accumulates in idle time.
    pub sample_count: u32,
    pub is_range_settled: bool,
}

#[derive(Default)]
pub(super) struct ViewRenderer {
    /// `None` once the device is lost.
    pub presenter: Option<Presenter>,
    /// `None` while no triangle of a mesh is visible.
    pub view: Option<Arc<DisplayedView>>,
    /// How the view has changed since the last frame.
    pub change: Option<ViewChange>,
    /// `None` after a GPU error.
    pub gpu_frames: Option<GpuFrames>,
    pub cpu_frames: CpuFrames,
    pub uploaded_cpu_frame: Option<wgpu::TextureView>,
}

impl ViewRenderer {
    /// Whether the GPU has a plan that is valid for the view.
    pub fn is_planned(&self) -> bool {
        let allocation = self.view.as_ref().and(self.gpu_frames.as_ref()).and_then(|frames| frames.allocation.as_ref());
        allocation.is_some_and(|allocation| allocation.progressive.state != State::Unplanned)
    }

    /// Records a frame of `size` pixels. Returns the view's phase, and the fraction of it that is done.
    pub fn prepare_on_gpu(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        context: &FrameContext,
        color: &ColorParams,
        size: Size,
    ) -> Result<(Phase, f32)> {
        let FrameContext { engine, planner, is_range_settled, .. } = *context;
        let is_planned = self.is_planned();
        let (Some(view), Some(frames)) = (&self.view, &mut self.gpu_frames) else { return Ok((Phase::Done, 1.0)) };
        // Pixels accumulate more samples only once the limit and the colors are final.
        let is_settled = planner.get_plan_of(&view.request).is_some() && is_range_settled;
        let sample_count = if is_settled { context.sample_count } else { 1 };
        frames.record(encoder, color, sample_count, context.sample_count, context.tracker.input_time)?;
        frames.start_poller(&engine.executor);

        let (Some(Allocation { buffers, progressive, .. }), Some(history)) = (&frames.allocation, &frames.history)
        else {
            return Ok((Phase::Planning, 0.0));
        };
        let triangles = buffers
            .mesh
            .as_ref()
            .zip(view.geometry.as_ref())
            .map(|(mesh, geometry)| (&mesh.triangles, geometry.triangles.len()));
        let params = PresentParams {
            image: &history.image,
            normals: history.normals.as_ref(),
            used_size: view.grid,
            view_size: size,
            to_image: map_to_grid(size, view),
            triangles,
        };
        self.presenter.as_mut().map_or(Ok(()), |presenter| presenter.set_image(params))?;
        let accumulated_count = progressive.get_accumulated_count();
        Ok(match planner.progress().map(Progress::fraction) {
            Some(fraction) if !is_planned => (Phase::Planning, fraction),
            None if !is_planned => (Phase::Done, 1.0),
            planning if accumulated_count == 0 || planning.is_some() => {
                (Phase::Refining, 1.0 - progressive.job.queued_sample_count() as f32 / view.grid.area() as f32)
            }
            _ if frames.in_flight_count() > 0 || !is_range_settled || progressive.has_work(sample_count) => {
                (Phase::Smoothing, accumulated_count as f32 / context.sample_count as f32)
            }
            _ => (Phase::Done, 1.0),
        })
    }

    /// [`prepare_on_gpu`](Self::prepare_on_gpu) after a GPU error.
    pub fn prepare_on_cpu(
        &mut self,
        context: &mut FrameContext,
        color: &ColorParams,
        size: Size,
    ) -> Result<(Phase, f32)> {
        let FrameContext { engine, planner, is_range_settled, .. } = *context;
        let Some(view) = &self.view else { return Ok((Phase::Done, 1.0)) };
        color.check_cpu_support(context.tracker.status.diagnostics.gpu_failure.as_deref())?;
        let plan = planner.get_plan_of(&view.request);
        let has_new_frame = self.cpu_frames.poll(&engine.executor, view, plan, color)?;
        let progress = match (planner.progress(), self.cpu_frames.progress()) {
            (_, Some(progress)) => (Phase::Refining, progress.fraction()),
            (Some(progress), _) => (Phase::Planning, progress.fraction()),
            _ if !planner.is_finished_with(&view.request) => (Phase::Planning, 0.0),
            _ if plan.is_some() && !is_range_settled => (Phase::Smoothing, 1.0),
            _ => (Phase::Done, 1.0),
        };
        let Some(frame) = &self.cpu_frames.frame else { return Ok(progress) };
        if has_new_frame {
            context.tracker.status.diagnostics.counts += frame.counts;
            context.tracker.record_latencies(context.tracker.input_time, Instant::now(), true, true);
            self.uploaded_cpu_frame =
                self.presenter.as_ref().and_then(|presenter| presenter.upload_image(&frame.image).ok());
        }
        let Some((presenter, image)) = self.presenter.as_mut().zip(self.uploaded_cpu_frame.as_ref()) else {
            return Ok(progress);
        };
        let mut params = PresentParams {
            image,
            normals: None,
            used_size: frame.image.size,
            view_size: size,
            to_image: map_to_grid(size, view),
            triangles: None,
        };
        let result = match &view.geometry {
            Some(geometry) => {
                upload_triangles(&engine.gpu, &geometry.triangles, Default::default()).and_then(|upload| {
                    presenter
                        .set_image(PresentParams { triangles: Some((&upload, geometry.triangles.len())), ..params })
                })
            }
            None => {
                params.to_image = ViewChange::new(&view.request, &frame.view.request, &mut DVec2::default()).to_map()
                    * params.to_image;
                presenter.set_image(params)
            }
        };
        self.presenter.take_if(|_| result.is_err());
        Ok(progress)
    }
}

/// Takes a view's pixels to the samples of its grid, which may be coarser.
fn map_to_grid(size: Size, view: &DisplayedView) -> DAffine2 {
    let ratios = view.grid.as_dvec2() / size.as_dvec2();
    // A flat view's grid has square samples, and a mesh's covers the viewport exactly.
    let scale = if view.geometry.is_some() { ratios } else { DVec2::splat(ratios.y) };
    DAffine2::from_scale_angle_translation(scale, 0.0, (view.grid.as_dvec2() - size.as_dvec2() * scale) / 2.0)
}
