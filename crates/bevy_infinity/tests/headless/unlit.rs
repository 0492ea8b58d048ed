//! An unlit material has the colors of a flat render.

use bevy::core_pipeline::prepass::{DeferredPrepass, DepthPrepass};
use bevy::material::OpaqueRendererMethod;
use bevy::prelude::*;
use bevy_infinity::FractalMaterial;
use bevy_infinity::infinity_engine::Offset;

use crate::harness::{Harness, SIZE};
use crate::pixels::{Pixels, create_deep_scene};

#[test]
fn material_matches_a_flat_render_at_1e25_from_any_distance() {
    let mut harness = Harness::new(SIZE);
    let mut scene = create_deep_scene();
    let material = harness.add_material(&scene, StandardMaterial { unlit: true, ..default() });
    harness.spawn_print(&material, Transform::IDENTITY);
    let camera = harness.spawn_camera_3d(Vec3::Z);
    harness.render_material(&material).assert_matches(&Pixels::render_flat(&scene, SIZE));

    // The point i moves off the print's center, and the camera comes 65,536 times as close to it.
    scene.viewport.pan(Offset { x: 0.5, y: 0.25 }).unwrap();
    let Offset { x, y } = scene.viewport.position_of(create_deep_scene().viewport.center());
    let world = harness.get_world();
    world.resource_mut::<Assets<FractalMaterial>>().get_mut(&material).unwrap().extension.scene = scene;
    world.entity_mut(camera).insert((Transform::from_xyz(x as f32, y as f32, 1.0 / 65536.0), Msaa::Sample4));
    let mut magnified = create_deep_scene();
    magnified.viewport.zoom_about(Offset { x: 0.0, y: 0.0 }, 65536.0).unwrap();
    harness.render_material(&material).assert_matches(&Pixels::render_flat(&magnified, SIZE));
}

#[test]
fn meshes_share_a_material_and_culled_faces_hide_nothing() {
    let mut harness = Harness::new(SIZE * 2);
    let scene = create_deep_scene();
    let material = harness.add_material(&scene, StandardMaterial { unlit: true, ..default() });
    harness.spawn_print(&material, Transform::from_xyz(-1.0, 0.5, 0.0));
    harness.spawn_print(&material, Transform::from_xyz(1.0, -0.5, 0.0));
    // It fills the view, and shows its back face.
    harness.spawn_print(&material, Transform::from_xyz(0.0, 0.0, 1.0).looking_to(Vec3::Z, Vec3::Y));
    harness.spawn_camera_3d(2.0 * Vec3::Z);
    let pixels = harness.render_material(&material);
    // Relief scales with the height of the viewport, so the flat render has that height too.
    let mut wide = scene;
    wide.viewport.zoom_about(Offset { x: 0.0, y: 0.0 }, 0.5).unwrap();
    // Relief at a print's edge lacks neighbors.
    let inner_size = SIZE - 2;
    let expected = Pixels::render_flat(&wide, SIZE * 2).crop(SIZE.x / 2 + 1, SIZE.y / 2 + 1, inner_size);
    pixels.crop(1, 1, inner_size).assert_matches(&expected);
    pixels.crop(SIZE.x + 1, SIZE.y + 1, inner_size).assert_matches(&expected);
    assert_eq!(pixels.crop(SIZE.x, 0, SIZE).get_brightness(), 0.0);
}

#[test]
fn deferred_material_matches_a_flat_render() {
    let mut harness = Harness::new(SIZE);
    let scene = create_deep_scene();
    let base = StandardMaterial { unlit: true, opaque_render_method: OpaqueRendererMethod::Deferred, ..default() };
    let material = harness.add_material(&scene, base);
    harness.spawn_print(&material, Transform::IDENTITY);
    let camera = harness.spawn_camera_3d(Vec3::Z);
    harness.get_world().entity_mut(camera).insert((DepthPrepass, DeferredPrepass));
    harness.render_material(&material).assert_matches(&Pixels::render_flat(&scene, SIZE));
}
