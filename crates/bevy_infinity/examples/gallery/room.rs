//! The room around the print, which hangs at z = 0.

use bevy::camera_controller::free_camera::FreeCamera;
use bevy::prelude::*;

pub fn spawn_room(mut commands: Commands, assets: Res<AssetServer>) {
    let plaster = Color::srgb(0.80, 0.78, 0.74);
    let wood = Color::srgb(0.42, 0.30, 0.20);
    let charcoal = Color::srgb(0.08, 0.08, 0.09);
    // The size, the center and the color of each box.
    let boxes = [
        (vec3(10.0, 0.1, 9.0), vec3(0.0, -0.05, 4.4), wood),       // floor
        (vec3(10.0, 0.1, 9.0), vec3(0.0, 4.55, 4.4), plaster),     // ceiling
        (vec3(10.0, 4.5, 0.1), vec3(0.0, 2.25, -0.12), plaster),   // front wall
        (vec3(10.0, 4.5, 0.1), vec3(0.0, 2.25, 8.9), plaster),     // back wall
        (vec3(0.1, 4.5, 9.0), vec3(-5.0, 2.25, 4.4), plaster),     // left wall
        (vec3(0.1, 4.5, 9.0), vec3(5.0, 2.25, 4.4), plaster),      // right wall
        (vec3(5.16, 3.16, 0.06), vec3(0.0, 2.0, -0.04), charcoal), // frame
        (vec3(0.3, 4.5, 0.3), vec3(-2.6, 2.25, 1.6), plaster),     // pillar
        (vec3(1.8, 0.08, 0.5), vec3(0.9, 0.42, 2.4), charcoal),    // bench
        (vec3(0.08, 0.38, 0.44), vec3(0.15, 0.19, 2.4), charcoal), // left leg
        (vec3(0.08, 0.38, 0.44), vec3(1.65, 0.19, 2.4), charcoal), // right leg
    ];
    for (size, center, base_color) in boxes {
        let material = assets.add(StandardMaterial { base_color, perceptual_roughness: 0.8, ..default() });
        let mesh = assets.add(Cuboid::from_size(size).into());
        commands.spawn((Mesh3d(mesh), MeshMaterial3d(material), Transform::from_translation(center)));
    }
    // The left light casts the pillar's shadow across the print.
    for x in [-3.6, 3.0] {
        let light =
            SpotLight { intensity: 1e6, inner_angle: 0.4, outer_angle: 0.95, shadow_maps_enabled: true, ..default() };
        commands.spawn((light, Transform::from_xyz(x, 4.1, 4.0).looking_at(vec3(0.0, 1.6, 0.0), Vec3::Y)));
    }
    commands.insert_resource(GlobalAmbientLight { brightness: 200.0, ..default() });
}

/// Keeps the camera in the room, and slows it as it approaches the print, down to a distance of 1 mm.
pub fn confine_camera(camera: Single<(&mut Transform, &mut FreeCamera)>) {
    let (mut transform, mut controller) = camera.into_inner();
    transform.translation = transform.translation.clamp(vec3(-4.8, 0.2, 0.001), vec3(4.8, 4.3, 8.7));
    controller.walk_speed = transform.translation.z.min(1.4);
    controller.run_speed = 3.0 * controller.walk_speed;
}
