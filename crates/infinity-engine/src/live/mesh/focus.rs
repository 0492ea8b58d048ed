//! The flat view that the planner uses for a surface: the visible region with the smallest samples.
//!
//! Further parts lie further from its reference, but their samples are larger by as much.

use glam::DVec2;

use super::triangle::{ClippedTriangle, UvToSampleTransform};
use crate::error::Result;
use crate::geometry::{Offset, Size};
use crate::limits;
use crate::live::planning::ViewPlan;
use crate::live::request::ViewRequest;
use crate::number::Decimal;
use crate::plan::MAX_REGION_SIDE;
use crate::samples::key::IterationKey;
use crate::samples::params::PrecisionStrategy;
use crate::scene::{Scene, Viewport};

/// Lengths are in heights of the scene's image.
#[derive(Clone, Copy, Debug)]
pub(in crate::live) struct Focus {
    center: DVec2,
    size: DVec2,
    /// The size of the smallest sample.
    min_sample_size: f64,
}

/// A plan is made for samples this much finer, so that it is still valid once the camera has come closer.
const OVERSAMPLING_FACTOR: f64 = 2.0;

/// Visits points of a triangle, each with an area, that integrate quadratics exactly.
fn integrate_triangle([a, b, c]: [DVec2; 3], max_area: f64, visit: &mut impl FnMut(DVec2, f64)) {
    let area = (b - a).perp_dot(c - a).abs() / 2.0;
    let [ab, bc, ca] = [a.midpoint(b), b.midpoint(c), c.midpoint(a)];
    if area > max_area {
        [[a, ab, ca], [ab, b, bc], [ca, bc, c], [ab, bc, ca]]
            .into_iter()
            .for_each(|part| integrate_triangle(part, max_area, visit));
    } else {
        [ab, bc, ca].into_iter().for_each(|point| visit(point, area / 3.0));
    }
}

impl Focus {
    /// The mean and the variance of the points in view, weighted by the inverse sample area. Each item has
    /// one camera's triangles and grid.
    pub fn from_triangles<'a>(cameras: impl Iterator<Item = (&'a [ClippedTriangle], Size)>) -> Option<Self> {
        let mut weight = 0.0;
        let mut center = DVec2::ZERO;
        let mut variance = DVec2::ZERO;
        let mut min_sample_size = f64::INFINITY;
        for (triangle, grid) in
            cameras.flat_map(|(triangles, grid)| triangles.iter().map(move |triangle| (triangle, grid)))
        {
            integrate_triangle(triangle.pixels, grid.area() as f64 / 100.0, &mut |pixel, area| {
                let (point, size) = triangle.offset.apply(pixel - triangle.center);
                let point_weight = area / (size * size);
                if point_weight.is_normal() && point.is_finite() {
                    weight += point_weight;
                    let step = point - center;
                    center += step * (point_weight / weight);
                    variance += point_weight * step * (point - center);
                    min_sample_size = min_sample_size.min(size);
                }
            });
        }
        (weight > 0.0).then(|| Self {
            center,
            size: (12.0 * variance / weight).max(DVec2::ZERO).map(f64::sqrt),
            min_sample_size,
        })
    }

    pub fn get_request(&self, scene: &Scene) -> Result<ViewRequest> {
        const MIN_SAMPLE_COUNT: f64 = 16.0;
        let sample = (self.min_sample_size / OVERSAMPLING_FACTOR)
            .min(self.size.max_element().max(self.min_sample_size) / MIN_SAMPLE_COUNT);
        let [width, height] =
            (self.size / sample).round().map(|side| side.clamp(2.0, MAX_REGION_SIDE.into())).as_uvec2().into();
        let magnification = Decimal::from_f64((sample * f64::from(height)).recip()).unwrap_or_default();
        let zoom = (scene.viewport.zoom() * &magnification).rounded_to_digits(20);
        let zoom = zoom.max(Decimal::power_of_ten(*limits::ZOOM_EXPONENTS.start()));
        let center = scene.viewport.point_at(Offset { x: self.center.x, y: self.center.y })?;
        let viewport = Viewport::new(center, zoom)?.with_transform(scene.viewport.transform());
        let mut scene = scene.clone();
        scene.viewport = viewport;
        Ok(ViewRequest::new(scene, Size::new(width, height)?))
    }

    /// Where a plan's reference and samples lie on the scene of `key`. Unless the plan `is_current`, it must be fine and
    /// near enough for this frame.
    pub fn get_transform(&self, key: &IterationKey, plan: &ViewPlan, is_current: bool) -> Option<UvToSampleTransform> {
        const MAX_OVERSAMPLING: f64 = 1024.0;
        let planned = &plan.request.key;
        let reference_point = match &plan.params.strategy {
            PrecisionStrategy::Perturbation { reference, .. } => &reference.params.reference_point,
            _ => planned.viewport.center(),
        };
        let Offset { x, y } = key.viewport.position_of(reference_point);
        let reference = DVec2::new(x, y);
        let samples_per_height =
            planned.viewport.zoom().divided(key.viewport.zoom(), 20).to_f64() * f64::from(plan.request.grid.height());
        let is_valid = planned.viewport.transform() == key.viewport.transform()
            && *key == IterationKey { viewport: key.viewport.clone(), ..planned.clone() }
            && (1.0..MAX_OVERSAMPLING).contains(&(self.min_sample_size * samples_per_height))
            && reference.distance(self.center) < f64::from(MAX_REGION_SIDE) * self.min_sample_size;
        (is_current || is_valid).then_some(UvToSampleTransform { reference, samples_per_height })
    }
}
