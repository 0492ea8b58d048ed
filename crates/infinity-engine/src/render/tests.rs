//! The accuracy scenes, on shaders that compute the worst results that WGSL allows.

#[path = "../../../../tests/common/mod.rs"]
mod common;

use std::sync::Arc;

use self::common::{get_grid_size, list_scene_names, load_expected_samples, load_scene};
use super::Renderer;
use crate::accuracy::{self, ExpectedSample};
use crate::geometry::{Size, Transform};
use crate::gpu::adapter::open_gpu;
use crate::plan::Precision;
use crate::scene::Scene;

fn create_worst_case_renderer() -> Renderer {
    let mut gpu = pollster::block_on(open_gpu(true, true)).unwrap();
    Arc::get_mut(&mut gpu).unwrap().is_worst_case = true;
    Renderer::on_gpu(gpu)
}

#[track_caller]
fn assert_accurate(renderer: &mut Renderer, scene: &Scene, size: Size, expected: &[ExpectedSample]) {
    let field = renderer.field(scene, size).unwrap();
    assert_eq!(renderer.diagnostics().gpu_failure, None);
    let report = accuracy::check(expected, |x, y| field.smooth(x, y), renderer.precision);
    assert!(report.passed(), "{report}\n{scene}");
}

#[test]
fn every_scene_is_accurate_in_worst_case_arithmetic() {
    let mut renderer = create_worst_case_renderer();
    for name in list_scene_names() {
        assert_accurate(&mut renderer, &load_scene(&name), get_grid_size(1), &load_expected_samples(&name, 1));
    }
}

#[test]
fn extended_precision_is_accurate_in_worst_case_arithmetic() {
    let mut scene = load_scene("ceiling-e25");
    scene.viewport = scene.viewport.with_transform(Transform::stretch(100.0, 20.0).unwrap());
    let size = Size::new(96, 8).unwrap();
    let expected = accuracy::compute_expected_samples(&scene, size, 100).unwrap();
    let mut renderer = create_worst_case_renderer();
    assert_accurate(&mut renderer, &scene, size, &expected);
    assert!(renderer.diagnostics().counts.wide > 50, "{:?}", renderer.diagnostics());

    let scene = load_scene("bench-e14");
    let expected = accuracy::compute_expected_samples(&scene, size, 100).unwrap();
    assert_accurate(&mut renderer.with_precision(Precision::Exact), &scene, size, &expected);
}

#[test]
fn colors_and_distances_on_the_axes_match_the_cpu_in_worst_case_arithmetic() {
    // With odd sides, the middle row lies on the real axis.
    let size = Size::new(33, 19).unwrap();
    let scene: Scene = "re = 0.6\nim = 0\nzoom = 20\niterations = 100\ndistance = 0.5".parse().unwrap();
    let mut renderers = [create_worst_case_renderer(), Renderer::cpu()];
    let [actual, expected] = renderers.each_mut().map(|renderer| renderer.field(&scene, size).unwrap());
    for x in 0..size.width() {
        let [actual, expected] = [&actual, &expected].map(|field| field.distance(x, 9).unwrap().vector);
        let error = glam::Vec2::from(actual).distance(expected.into());
        assert!(error < 0.01 * glam::Vec2::from(expected).length(), "{actual:?}, expected {expected:?}");
    }
    let [actual, expected] = renderers.each_mut().map(|renderer| renderer.render(&scene, size).unwrap().rgba);
    assert!(actual.iter().zip(&expected).all(|(a, b)| a.abs_diff(*b) <= 2));
    assert_eq!(renderers[0].diagnostics().gpu_failure, None);
}
