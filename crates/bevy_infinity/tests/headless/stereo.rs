//! Two cameras agree on the color of every point.

use bevy::camera::Viewport;
use bevy::prelude::*;
use bevy_infinity::FractalStatuses;

use crate::harness::{Harness, SIZE};
use crate::pixels::create_deep_scene;

#[test]
fn eyes_agree_on_an_automatic_limit_and_color_range() {
    /// In pixels. It is large, so that the eyes see different counts.
    const DISPARITY: u32 = 96;
    const DISTANCE: f32 = 0.25;
    let mut harness = Harness::new(SIZE * uvec2(2, 1));
    let scene = create_deep_scene().with_iterations(None).with_appearance(default());
    let material = harness.add_material(&scene, StandardMaterial { unlit: true, ..default() });
    harness.spawn_print(&material, Transform::IDENTITY);
    let eyes = [0, 1].map(|index| {
        let x = DISTANCE * (index * DISPARITY) as f32 / SIZE.y as f32 - 0.15;
        let eye = harness.spawn_camera_3d(vec3(x, 0.0, DISTANCE));
        let viewport = Viewport { physical_position: uvec2(index * SIZE.x, 0), physical_size: SIZE, ..default() };
        let camera = Camera { order: index as isize, viewport: Some(viewport), ..default() };
        harness.get_world().entity_mut(eye).insert(camera).id()
    });
    let pixels = harness.render_material(&material);
    let status = harness.get_world().resource::<FractalStatuses>().get_material(&material).unwrap();
    assert_eq!(status.diagnostics.references_computed, 1);
    // Relief at a viewport's edge lacks neighbors.
    let overlap_size = uvec2(SIZE.x - DISPARITY - 2, SIZE.y);
    let overlaps = [DISPARITY + 1, SIZE.x + 1].map(|x| pixels.crop(x, 0, overlap_size));
    overlaps[0].assert_matches(&overlaps[1]);

    // The control: each eye alone, on a new material, chooses another range.
    let [left, right] = [(0, DISPARITY + 1), (1, SIZE.x + 1)].map(|(active_index, x)| {
        for (index, eye) in eyes.into_iter().enumerate() {
            harness.get_world().get_mut::<Camera>(eye).unwrap().is_active = index == active_index;
        }
        let material = harness.add_material(&scene, StandardMaterial { unlit: true, ..default() });
        let world = harness.get_world();
        world.query::<&mut MeshMaterial3d<_>>().single_mut(world).unwrap().0 = material.clone();
        harness.render_material(&material).crop(x, 0, overlap_size)
    });
    assert!(left.get_mismatch_fraction(&right) > 0.5, "{}", left.get_mismatch_fraction(&right));
}
