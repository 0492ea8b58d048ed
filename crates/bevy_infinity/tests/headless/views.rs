//! A live view in the UI and on a sprite.

use bevy::prelude::*;
use bevy_infinity::infinity_engine::Offset;
use bevy_infinity::{FractalStatuses, FractalView};

use crate::harness::{Harness, SIZE};
use crate::pixels::{Pixels, create_deep_scene};

fn render_view(harness: &mut Harness, entity: Entity) -> Pixels {
    harness.wait_until_done(|statuses| statuses.get_view(entity));
    harness.take_screenshot()
}

#[test]
fn node_matches_a_flat_render_and_follows_its_layout() {
    let mut harness = Harness::new(SIZE);
    let scene = create_deep_scene();
    let camera = harness.spawn_camera(Camera2d);
    let node = Node { width: percent(100), height: percent(100), ..default() };
    let view = (FractalView::new(scene.clone()), ImageNode::default(), node, UiTargetCamera(camera));
    let view = harness.get_world().spawn(view).id();
    render_view(&mut harness, view).assert_matches(&Pixels::render_flat(&scene, SIZE));

    harness.get_world().get_mut::<Node>(view).unwrap().width = percent(50);
    let size = SIZE / uvec2(2, 1);
    render_view(&mut harness, view).crop(0, 0, size).assert_matches(&Pixels::render_flat(&scene, size));
}

#[test]
fn sprite_matches_a_flat_render_and_follows_its_scene() {
    let mut harness = Harness::new(SIZE);
    let mut scene = create_deep_scene();
    harness.spawn_camera(Camera2d);
    let view = harness.get_world().spawn((FractalView::new(scene.clone()), Sprite::sized(SIZE.as_vec2()))).id();
    let first = render_view(&mut harness, view);
    first.assert_matches(&Pixels::render_flat(&scene, SIZE));

    // An invalid scene leaves the last picture.
    harness.get_world().get_mut::<FractalView>(view).unwrap().scene.iterations = Some(0);
    render_view(&mut harness, view).assert_matches(&first);

    scene.viewport.zoom_about(Offset { x: 0.0, y: 0.0 }, 3.0).unwrap();
    harness.get_world().get_mut::<FractalView>(view).unwrap().scene = scene.clone();
    render_view(&mut harness, view).assert_matches(&Pixels::render_flat(&scene, SIZE));

    harness.get_world().despawn(view);
    assert_eq!(harness.take_screenshot().get_brightness(), 0.0);
    harness.take_screenshot();
    assert!(harness.get_world().resource::<FractalStatuses>().get_view(view).is_none());
}
