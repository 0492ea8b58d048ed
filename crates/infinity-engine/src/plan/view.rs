//! The planner's inputs: a scene on a grid, and a region of samples.

use glam::DVec2;

use crate::error::Result;
use crate::geometry::{Offset, Tile};
use crate::number::{LOG2_SCALE, Point};
use crate::samples::mapping::{AffineMapping, PolarMapping, SampleMapping};
use crate::scene::Scene;

/// The most samples on a side of a region that shares a reference. Rounding errors grow with distance from it.
pub(crate) const MAX_REGION_SIDE: u32 = 8192;

/// A scene on a grid of samples.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    pub scene: &'a Scene,
    pub grid: Tile,
}

impl View<'_> {
    pub(super) fn point_at(&self, position: DVec2) -> Result<Point> {
        let DVec2 { x, y } = (position - self.grid.center()) / f64::from(self.grid.height);
        self.scene.viewport.point_at(Offset { x, y: -y })
    }

    pub(super) fn position_of(&self, point: &Point) -> DVec2 {
        let Offset { x, y } = self.scene.viewport.position_of(point);
        self.grid.center() + DVec2::new(x, -y) * f64::from(self.grid.height)
    }

    /// The samples nearest the real axis, where it crosses the view. The thin exterior beside each real cusp lies there.
    pub(super) fn generate_real_axis_points(&self) -> impl Iterator<Item = DVec2> {
        const POINTS_PER_SIDE: i32 = 8;
        let origin = self.position_of(&Point { re: self.scene.viewport.center().re.clone(), ..Point::default() });
        let size = self.grid.size_as_dvec2();
        let direction = (self.scene.viewport.transform().0.inverse().x_axis * DVec2::new(1.0, -1.0)).normalize();
        let step = direction * size.length() / f64::from(2 * POINTS_PER_SIDE);
        let points =
            (-POINTS_PER_SIDE..=POINTS_PER_SIDE).map(move |index| (origin + step * f64::from(index)).floor() + 0.5);
        points.filter(move |point| point.cmpge(DVec2::ZERO).all() && point.cmple(size).all())
    }

    /// The view's mapping, for a reference at `origin`.
    pub(super) fn get_mapping(&self, origin: DVec2) -> AffineMapping {
        AffineMapping::new(&self.scene.viewport, self.grid.height, origin)
    }
}

/// Samples that share a reference: part of the view's own grid, or of an exponential map about its center.
#[derive(Clone, Copy)]
pub(crate) struct Region<'a> {
    pub area: Tile,
    pub polar: Option<&'a PolarMapping>,
}

impl From<Tile> for Region<'_> {
    fn from(area: Tile) -> Self {
        Self { area, polar: None }
    }
}

/// A region's mapping, and the bounds that decide its precision.
pub(super) struct RegionGeometry {
    pub mapping: SampleMapping,
    /// The largest offset, as a fixed-point logarithm.
    pub max_log2_offset: i32,
    pub min_log2_sample_size: i32,
    /// About the largest offset, in samples of its own size.
    pub radius: f64,
}

impl Region<'_> {
    /// The part of the view's grid whose center is the reference point.
    pub(super) fn get_reference_area(&self, view: View) -> Tile {
        if self.polar.is_some() { view.grid } else { self.area }
    }

    /// `affine` is the view's mapping about the reference.
    pub(super) fn get_geometry(&self, affine: AffineMapping) -> RegionGeometry {
        let Some(polar) = self.polar else {
            return RegionGeometry {
                max_log2_offset: affine.max_log2_offset(self.area),
                min_log2_sample_size: affine.exponent,
                radius: self.area.size_as_dvec2().length() / 2.0,
                mapping: SampleMapping::Affine(affine),
            };
        };
        let [outer, inner] = [self.area.y, self.area.y + self.area.height].map(|row| polar.radius(row.into()).log2());
        RegionGeometry {
            mapping: SampleMapping::Polar(polar.clone()),
            max_log2_offset: ((outer + polar.transform.singular_values().1.log2()) * f64::from(LOG2_SCALE)).ceil()
                as i32,
            min_log2_sample_size: (inner + polar.min_width().log2()).floor() as i32,
            radius: f64::from(polar.column_count) / std::f64::consts::TAU,
        }
    }
}
