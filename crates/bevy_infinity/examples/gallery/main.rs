//! Walk up to a 5 m print in a lit room: `cargo run --release --example gallery [-- --stereo]`.
//!
//! W, A, S and D move, the right mouse button turns, and the wheel sets the speed.

mod room;

use bevy::camera::Viewport;
use bevy::camera_controller::free_camera::{FreeCamera, FreeCameraPlugin};
use bevy::core_pipeline::tonemapping::Tonemapping;
use bevy::prelude::*;
use bevy_infinity::{FractalExtension, FractalMaterial, InfinityPlugin, infinity_engine::Scene};

fn main() -> AppExit {
    App::new()
        .add_plugins((DefaultPlugins, FreeCameraPlugin, InfinityPlugin))
        .add_systems(Startup, (room::spawn_room, spawn_print, spawn_eyes))
        .add_systems(Update, (room::confine_camera, split_window))
        .run()
}

fn spawn_print(mut commands: Commands, assets: Res<AssetServer>) -> Result {
    let extension = FractalExtension::new(Scene::place("ceiling-e25")?, 5.0 / 3.0);
    let material = assets.add(FractalMaterial { base: StandardMaterial { reflectance: 0.1, ..default() }, extension });
    let mesh = assets.add(Rectangle::new(5.0, 3.0).into());
    commands.spawn((Mesh3d(mesh), MeshMaterial3d(material), Transform::from_xyz(0.0, 2.0, 0.0)));
    Ok(())
}

fn spawn_eyes(mut commands: Commands) {
    let projection = Projection::from(PerspectiveProjection { near: 1e-4, fov: 1.0, ..default() });
    let eye = (Camera3d::default(), projection, Tonemapping::KhronosPbrNeutral);
    let mut left_eye = commands.spawn((eye.clone(), FreeCamera::default(), Transform::from_xyz(0.0, 1.7, 6.0)));
    if std::env::args().any(|argument| argument == "--stereo") {
        left_eye.with_child((eye, Camera { order: 1, ..default() }, Transform::from_xyz(0.064, 0.0, 0.0)));
    }
}

fn split_window(window: Single<&Window>, mut eyes: Query<&mut Camera>) {
    let physical_size = (window.physical_size() / uvec2(eyes.count() as u32, 1)).max(UVec2::ONE);
    for mut eye in &mut eyes {
        let physical_position = uvec2(eye.order as u32 * physical_size.x, 0);
        eye.viewport = Some(Viewport { physical_position, physical_size, ..default() });
    }
}
