use std::sync::Arc;

use glam::DVec2;
use pollster::block_on;

use crate::cpu::{iterate, probe};
use crate::geometry::Size;
use crate::orbit::ReferenceOrbit;
use crate::progress::{Progress, run_time_sliced};
use crate::samples::mapping::{AffineMapping, SampleMapping};
use crate::samples::params::{IterationParams, PrecisionStrategy};
use crate::scene::Scene;
use crate::schedule::Tile;

#[test]
fn time_sliced_samples_yield_and_match_unsliced_ones() {
    let mut scene = Scene::place("ceiling-e25").unwrap();
    scene.appearance.distance = 1.0;
    let size = Size::new(64, 36).unwrap();
    let progress = Progress::new();
    let orbit = ReferenceOrbit::from_scene(&scene, size, &progress).unwrap();
    let reference = Arc::new(block_on(orbit.to_reference(true, &progress)).unwrap());
    let mapping = AffineMapping::new(&scene.viewport, size.height(), Tile::from(size).center());
    let max_log2_offset = mapping.max_log2_offset(size.into());
    let strategy = PrecisionStrategy::Perturbation { reference, allow_direct_f32: false };
    let params =
        IterationParams::new(&scene, orbit.params(), SampleMapping::Affine(mapping), strategy, max_log2_offset);
    let tile = Tile { x: 3, y: 1, width: 50, height: 32 };
    let positions = Vec::from_fn(61, |index| DVec2::new(index as f64, 7.5));
    let (expected_texels, _) = block_on(iterate(&params, tile, &progress)).unwrap();
    let (expected_results, _) = block_on(probe(&params, &positions, &progress)).unwrap();
    assert!(expected_results.iter().any(|result| result.texel.smooth().is_some()));

    let ((texels, _), yield_count) = run_time_sliced(&progress, iterate(&params, tile, &progress));
    assert!(texels == expected_texels && yield_count > 0);
    let ((results, _), yield_count) = run_time_sliced(&progress, probe(&params, &positions, &progress));
    assert!(results.iter().map(|result| result.texel).eq(expected_results.iter().map(|result| result.texel)));
    assert!(yield_count > 0);
}
