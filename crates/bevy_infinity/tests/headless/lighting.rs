//! Lights and shadows change a material's colors.

use bevy::prelude::*;
use bevy_infinity::FractalMaterial;

use crate::harness::{Harness, SIZE};
use crate::pixels::{Pixels, create_deep_scene};

/// The transform of a light that shines from `direction`.
fn create_light_transform(direction: Vec3) -> Transform {
    Transform::from_translation(direction).looking_at(Vec3::ZERO, Vec3::Y)
}

/// A matte material.
fn create_base() -> StandardMaterial {
    StandardMaterial { reflectance: 0.0, perceptual_roughness: 1.0, ..default() }
}

#[test]
fn light_changes_the_colors_and_a_fractal_mesh_casts_a_shadow() {
    let mut harness = Harness::new(SIZE);
    let material = harness.add_material(&create_deep_scene(), create_base());
    harness.spawn_print(&material, Transform::IDENTITY);
    harness.spawn_camera_3d(Vec3::Z);
    assert_eq!(harness.render_material(&material).get_brightness(), 0.0);

    let light = DirectionalLight { illuminance: 2000.0, shadow_maps_enabled: true, ..default() };
    let light = harness.get_world().spawn((light, create_light_transform(Vec3::Z))).id();
    let lit = harness.render_material(&material);
    assert!(lit.get_brightness() > 30.0, "the brightness is {}", lit.get_brightness());

    // It is behind the camera, and shades the print's left half.
    harness.spawn_print(&material, Transform::from_xyz(-1.0, 0.0, 2.0).with_scale(vec3(1.0, 2.0, 1.0)));
    let shadowed = harness.render_material(&material);
    let part_size = uvec2(48, SIZE.y);
    assert_eq!(shadowed.crop(0, 0, part_size).get_brightness(), 0.0);
    assert_eq!(shadowed.crop(80, 0, part_size).get_mismatch_fraction(&lit.crop(80, 0, part_size)), 0.0);

    harness.get_world().get_mut::<DirectionalLight>(light).unwrap().color = Color::srgb(1.0, 0.0, 0.0);
    let red = harness.render_material(&material);
    assert!(red.get_brightness() > 0.0 && red.rgba.chunks(4).all(|pixel| pixel[1..3] == [0, 0]));
}

#[test]
fn relief_follows_the_light_as_in_a_flat_render() {
    let mut harness = Harness::new(SIZE);
    let mut scene = create_deep_scene();
    let material = harness.add_material(&scene, create_base());
    harness.spawn_print(&material, Transform::IDENTITY);
    harness.spawn_camera_3d(Vec3::Z);
    let light = harness.get_world().spawn(DirectionalLight { illuminance: 2000.0, ..default() }).id();
    let render_opposite_lights = |harness: &mut Harness, angle: f32| {
        [angle, angle + 180.0].map(|angle| {
            let direction = Vec2::from_angle(angle.to_radians()).extend(1.0);
            harness.get_world().entity_mut(light).insert(create_light_transform(direction));
            harness.render_material(&material)
        })
    };
    let get_differences = |[a, b]: [Pixels; 2]| -> Vec<i32> {
        let get_sum = |pixel: &[u8]| pixel[..3].iter().map(|&level| i32::from(level)).sum::<i32>();
        a.rgba.chunks(4).zip(b.rgba.chunks(4)).map(|(a, b)| get_sum(a) - get_sum(b)).collect()
    };
    for angle in [0.0, 90.0] {
        let actual = get_differences(render_opposite_lights(&mut harness, angle));
        let expected = get_differences([angle, angle + 180.0].map(|angle| {
            scene.appearance.light_angle = angle.into();
            Pixels::render_flat(&scene, SIZE)
        }));
        let pairs: Vec<_> = actual.into_iter().zip(expected).filter(|(_, expected)| expected.abs() > 20).collect();
        let match_count = pairs.iter().filter(|(actual, expected)| actual * expected > 0).count();
        assert!(pairs.len() > 200 && match_count > pairs.len() * 95 / 100, "{match_count} of {}", pairs.len());
    }

    // The albedo has no shading of its own: relief alone makes opposite lights differ.
    let mut materials = harness.get_world().resource_mut::<Assets<FractalMaterial>>();
    materials.get_mut(&material).unwrap().extension.scene.appearance.relief = 0.0;
    let [first, second] = render_opposite_lights(&mut harness, 0.0);
    assert!(first.get_mismatch_fraction(&second) < 0.05, "{}", first.get_mismatch_fraction(&second));
}
