//! The planner's input for a live view, and the affine map between two such views.

use glam::{DAffine2, DMat2, DVec2, IVec2};

use crate::geometry::Size;
use crate::plan::View;
use crate::samples::key::IterationKey;
use crate::scene::Scene;

/// A flat view of a scene, on a grid of samples.
#[derive(Debug)]
pub(super) struct ViewRequest {
    pub scene: Scene,
    pub key: IterationKey,
    pub grid: Size,
}

impl ViewRequest {
    pub fn new(scene: Scene, grid: Size) -> Self {
        Self { key: IterationKey::from_scene(&scene), scene, grid }
    }

    pub fn as_view(&self) -> View<'_> {
        View { scene: &self.scene, grid: self.grid.into() }
    }

    /// Takes positions on this grid to the positions of the same points on the grid of `other`.
    pub fn map_to(&self, other: &Self) -> DAffine2 {
        let [from, to] = [self, other].map(|request| &request.key.viewport);
        let center = to.position_of(from.center());
        let linear: DMat2 =
            to.transform().0.inverse() * from.transform().0 * to.zoom().divided(from.zoom(), 20).to_f64();
        to_heights(other.grid).inverse()
            * DAffine2::from_mat2_translation(linear, DVec2::new(center.x, center.y))
            * to_heights(self.grid)
    }
}

/// Takes positions on a grid to image heights from its center, with y up.
fn to_heights(grid: Size) -> DAffine2 {
    DAffine2::from_scale(DVec2::new(1.0, -1.0) / f64::from(grid.height()))
        * DAffine2::from_translation(-grid.as_dvec2() / 2.0)
}

/// The factor by which `map` scales lengths, on average.
pub(super) fn get_scale(map: DAffine2) -> f64 {
    map.matrix2.determinant().abs().sqrt()
}

/// How the previous image can be reused after a change of view. Each map takes new positions to old ones.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum ViewChange {
    /// The sample at `position` is the previous one at `position` plus this offset.
    IntegerPan(IVec2),
    Affine(DAffine2),
    /// The previous image cannot be reprojected. It is displayed until new samples replace it.
    Cut(DAffine2),
}

impl ViewChange {
    /// `drift` accumulates how far retained samples are from their positions, in samples.
    pub fn new(new: &ViewRequest, old: &ViewRequest, drift: &mut DVec2) -> Self {
        const MAX_DRIFT: f64 = 0.002;
        const MAX_SCALE: f64 = 1024.0;
        let map = new.map_to(old);
        let scale = get_scale(map);
        let total_drift = std::mem::take(drift) + map.translation - map.translation.round();
        let distance = map.transform_point2(new.grid.as_dvec2() / 2.0).distance(old.grid.as_dvec2() / 2.0);
        let overlaps = distance < old.grid.as_dvec2().length() + scale * new.grid.as_dvec2().length();
        if !overlaps || !(MAX_SCALE.recip()..MAX_SCALE).contains(&scale) || new.key.fractal != old.key.fractal {
            return Self::Cut(to_heights(old.grid).inverse() * to_heights(new.grid));
        }
        let [from, to] = [new, old].map(|request| &request.key.viewport);
        let is_same_grid = new.grid == old.grid && to.zoom() == from.zoom() && to.transform() == from.transform();
        if is_same_grid && new.key.layout == old.key.layout && total_drift.length() < MAX_DRIFT {
            *drift = total_drift;
            return Self::IntegerPan(map.translation.round().as_ivec2());
        }
        Self::Affine(map)
    }

    pub fn to_map(self) -> DAffine2 {
        match self {
            Self::IntegerPan(offset) => DAffine2::from_translation(offset.as_dvec2()),
            Self::Affine(map) | Self::Cut(map) => map,
        }
    }
}
