//! Renders single samples of an image that is too large to render whole.

use std::collections::HashMap;

use infinity_engine::accuracy::ExpectedSample;
use infinity_engine::schedule::Tile;
use infinity_engine::{Renderer, Scene, Size};

/// The smooth count at the position of each of `samples`, by column and row. Panics if the GPU fails.
pub fn render_samples(
    renderer: &mut Renderer,
    scene: &Scene,
    size: Size,
    samples: &[ExpectedSample],
) -> HashMap<(u32, u32), Option<f64>> {
    let mut plan = renderer.plan(scene, size).unwrap();
    let mut tiles: Vec<_> =
        samples.iter().map(|&ExpectedSample { x, y, .. }| Tile { x, y, width: 1, height: 1 }).collect();
    // Row order lets consecutive tiles share a reference orbit.
    tiles.sort_by_key(|tile| tile.y);
    let render_tile = |tile: Tile| ((tile.x, tile.y), renderer.field_tile(&mut plan, tile).unwrap().smooth(0, 0));
    let counts: HashMap<_, _> = tiles.into_iter().map(render_tile).collect();
    assert_eq!(renderer.diagnostics().gpu_failure, None);
    assert!(counts.values().flatten().all(|count| count.is_finite()));
    counts
}
