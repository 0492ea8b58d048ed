//! The pan from the whole set to the scene's center, and the blend to its skew. Both depend on the zoom alone.

use glam::{DMat2, DVec2};
use num_complex::Complex64;

use crate::geometry::{Size, Transform};
use crate::limits;
use crate::scene::Scene;

/// The center and the radius of a disk that contains the whole set, with the center relative to the scene's.
fn get_set_bounds(scene: &Scene) -> (DVec2, f64) {
    let (set_center, radius) = match &scene.julia {
        Some(constant) => (Complex64::ZERO, 0.5 + (0.25 + constant.to_dd_exp().narrow().to_complex().norm()).sqrt()),
        None if scene.formula.is_quadratic() => (Complex64::from(-0.6), 1.45),
        None => {
            let home = Scene::home(scene.formula.clone()).viewport;
            (home.center().to_dd_exp().narrow().to_complex(), 2.0 / home.zoom().to_f64())
        }
    };
    let offset = set_center - scene.viewport.center().to_dd_exp().narrow().to_complex();
    (DVec2::new(offset.re, offset.im), radius)
}

/// The base-2 logarithm of the zoom at which a disk of `radius` fits a frame, relative to the scene's. At most zero.
fn get_octaves_to_fit(scene: &Scene, aspect_ratio: f64, radius: f64) -> f64 {
    let (min_scale, max_scale) = scene.viewport.transform().singular_values();
    let zoom = 2.0 * aspect_ratio.min(1.0) * (min_scale * max_scale).sqrt() / radius;
    (zoom.max(10f64.powi(*limits::ZOOM_EXPONENTS.start() as i32)).log2() - scene.viewport.zoom().log2()).min(0.0)
}

/// The zoom, in octaves from the scene's, at which a frame at the scene's center contains the whole set.
pub(super) fn get_centered_octaves(scene: &Scene, aspect_ratio: f64) -> f64 {
    let (set_center, radius) = get_set_bounds(scene);
    get_octaves_to_fit(scene, aspect_ratio, radius + set_center.length())
}

#[derive(Clone, Debug)]
pub(super) struct Opening {
    /// The zoom of the view of the whole set, in octaves from the scene's.
    pub start_octaves: f64,
    /// That view's center relative to the scene's, in frame heights.
    start_pan: DVec2,
    /// That view's [`get_unskew`](Self::get_unskew).
    start_unskew: f64,
    transform: Transform,
    /// The singular value decomposition of `transform` is `left_rotation * diagonal(scales) * right_rotation`.
    left_rotation: DMat2,
    scales: DVec2,
    right_rotation: DMat2,
}

impl Opening {
    /// Unless `is_enabled`, every view has the scene's center and skew.
    pub fn new(scene: &Scene, size: Size, is_enabled: bool) -> Self {
        let transform = scene.viewport.transform();
        let [[a, b], [c, d]] = transform.rows();
        let [rotation_angle, reflection_angle] = [(c - b).atan2(a + d), (c + b).atan2(a - d)];
        let (min_scale, max_scale) = transform.singular_values();
        let mut opening = Self {
            start_octaves: get_centered_octaves(scene, size.aspect_ratio()),
            start_pan: DVec2::ZERO,
            start_unskew: 0.0,
            transform,
            left_rotation: DMat2::from_angle((rotation_angle + reflection_angle) / 2.0),
            scales: DVec2::new(max_scale, min_scale.copysign(transform.0.determinant())),
            right_rotation: DMat2::from_angle((rotation_angle - reflection_angle) / 2.0),
        };
        let (set_center, radius) = get_set_bounds(scene);
        let start_octaves = get_octaves_to_fit(scene, size.aspect_ratio(), radius.max(set_center.length()));
        if is_enabled && start_octaves < 0.0 {
            opening.start_octaves = start_octaves;
            opening.start_unskew = transform.anisotropy().log2() / 2.0;
            let zoom = (scene.viewport.zoom().log2() + start_octaves).exp2();
            let pan = opening.get_transform(opening.start_unskew).0.inverse() * set_center * zoom / 4.0;
            opening.start_pan = pan.clamp_length_max(size.aspect_ratio().min(1.0) / 2.0);
        }
        opening
    }

    /// Falls from 1 to 0 by smoothstep, over the first `length` octaves or until the scene's zoom.
    fn get_remaining_fraction(&self, octaves: f64, length: f64) -> f64 {
        let length = length.min(-self.start_octaves).max(f64::MIN_POSITIVE);
        let fraction = ((octaves - self.start_octaves) / length).clamp(0.0, 1.0);
        1.0 - fraction * fraction * (3.0 - 2.0 * fraction)
    }

    /// The view's center relative to the scene's, in frame heights along the axes of the frame without its rotation.
    pub fn get_pan(&self, octaves: f64) -> DVec2 {
        const PAN_OCTAVES: f64 = 4.0;
        self.start_pan
            * self.get_remaining_fraction(octaves, PAN_OCTAVES)
            * (octaves - self.start_octaves).min(0.0).exp2()
    }

    /// The base-2 logarithm of the stretch that is removed from the scene's transform.
    pub fn get_unskew(&self, octaves: f64) -> f64 {
        self.start_unskew * self.get_remaining_fraction(octaves, f64::INFINITY)
    }

    /// The scene's transform with `unskew` removed.
    pub fn get_transform(&self, unskew: f64) -> Transform {
        let scales = DMat2::from_diagonal(self.scales * DVec2::new(-unskew, unskew).exp2());
        if unskew == 0.0 { self.transform } else { Transform(self.left_rotation * scales * self.right_rotation) }
    }

    /// The inverse of any `get_transform(x)` times `get_transform(x + unskew)`, without that product's cancellation.
    pub fn get_relative_transform(&self, unskew: f64) -> DMat2 {
        self.right_rotation.transpose() * DMat2::from_diagonal(DVec2::new(-unskew, unskew).exp2()) * self.right_rotation
    }
}
