//! The iteration key, sample grid and geometry of a live view's current frame.

use std::sync::Arc;

use super::mesh::SurfaceCamera;
use super::mesh::focus::Focus;
use super::mesh::triangle::{ClippedTriangle, UvToSampleTransform, get_bounds};
use super::planning::ViewPlan;
use super::request::ViewRequest;
use crate::geometry::{Size, Tile};
use crate::gpu::context::GpuContext;
use crate::limits;
use crate::plan::MAX_REGION_SIDE;
use crate::samples::key::IterationKey;
use crate::samples::layout::SampleLayout;
use crate::samples::mapping::SampleMapping;
use crate::samples::params::IterationParams;

/// The clipped triangles of a surface for one camera.
pub(super) struct VisibleGeometry {
    pub camera: SurfaceCamera,
    /// Whether relief goes to a normal map instead of the colors.
    pub has_normals: bool,
    pub is_depth_reversed: bool,
    pub triangles: Arc<[ClippedTriangle]>,
    /// Shared by all the surface's cameras.
    pub focus: Focus,
}

pub(super) struct DisplayedView {
    pub key: IterationKey,
    pub grid: Size,
    /// The view itself if it is flat, else the flat view that is planned for the mesh.
    pub request: Arc<ViewRequest>,
    pub geometry: Option<VisibleGeometry>,
}

impl DisplayedView {
    /// The bounding box of the samples to iterate.
    pub fn get_area(&self) -> Tile {
        self.geometry.as_ref().map_or(self.grid.into(), |geometry| get_bounds(&geometry.triangles, self.grid))
    }

    pub fn has_normals(&self) -> bool {
        self.geometry.as_ref().is_some_and(|geometry| geometry.has_normals)
    }

    /// The parameters with which to iterate this view on `plan`, if that is valid for it. Only a mesh uses the transform.
    pub fn get_params(&self, plan: &ViewPlan) -> Option<(IterationParams, UvToSampleTransform)> {
        let (Some(geometry), SampleMapping::Affine(affine)) = (&self.geometry, &plan.params.mapping) else {
            return Some((plan.get_params_for(&self.request)?, UvToSampleTransform::default()));
        };
        let transform = geometry.focus.get_transform(&self.key, plan, Arc::ptr_eq(&plan.request, &self.request))?;
        Some((IterationParams { mapping: SampleMapping::Rasterized(affine.clone()), ..plan.params.clone() }, transform))
    }
}

pub(super) fn fits_device_limits(gpu: &GpuContext, size: Size, layout: SampleLayout) -> bool {
    size.area() * layout.byte_size() as u64 <= gpu.get_max_binding_size()
        && size.width().max(size.height()) <= gpu.device.limits().max_texture_dimension_2d.min(MAX_REGION_SIDE)
}

/// The grid of a view: its pixels, or an integer fraction of them if the device cannot hold as many.
pub(super) fn choose_grid(gpu: &GpuContext, size: Size, layout: SampleLayout) -> Size {
    (1..=limits::SIDE)
        .map(|factor| size.downsample(factor))
        .find(|&grid| fits_device_limits(gpu, grid, layout))
        .unwrap_or(size)
}
