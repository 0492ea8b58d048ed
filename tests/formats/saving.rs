//! Scenes saved in other programs' formats.

use infinity_engine::{Appearance, ColorRange, Curve, Renderer, Scene, Size, Transform};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{
    IMAGINARY_UP, RED_THEN_BLUE, assert_rejected, assert_rows, create_kfr, create_native_scene, get_palette_position,
    parse_scene, save_to_string,
};

#[test]
fn exported_files_follow_each_programs_syntax() {
    let (text, _) = save_to_string(&parse_scene(&create_native_scene()), "a.KFR").unwrap();
    assert_eq!(text.matches('\n').count(), text.matches("\r\n").count());
    assert!(text.contains("Zoom: 4E533\r\n") && text.contains("ImagPointsUp: 1\r\n"));
    let (text, warnings) = save_to_string(&parse_scene(&create_native_scene()), "a.f3.toml").unwrap();
    assert!(text.contains("maximum_perturb_iterations = 5000") && warnings.is_empty());

    // The other programs ignore `InfinityZoom`, and read the transform's scale as part of the zoom.
    let doubled = parse_scene("re = 0\nim = 0\nzoom = 10\ntransform = [[2, 0], [0, 2]]");
    for name in ["a.kfr", "a.f3.toml"] {
        let (text, _) = save_to_string(&doubled, name).unwrap();
        let imported = parse_scene(&text.replace("InfinityZoom", "Unknown"));
        assert_eq!(imported.viewport.zoom().to_string(), "5");
        assert_rows(&imported, IMAGINARY_UP, 0.0);
        assert_rejected(save_to_string(&Scene::place("julia").unwrap(), name), &["julia"]);
    }
    assert_eq!(parse_scene(&save_to_string(&doubled, "a.toml").unwrap().0), doubled);
    assert_rejected(save_to_string(&doubled, "a.ini"), &["a.ini", ".kfr"]);
}

#[test]
fn colors_round_trip_through_kfr() {
    let imported = parse_scene(&create_kfr(&format!(
        "{RED_THEN_BLUE}RotateAngle: 0\nColorMethod: 3\nIterDiv: 0.25\nColorOffset: 7"
    )));
    let (text, warnings) = save_to_string(&imported, "a.kfr").unwrap();
    assert_eq!((parse_scene(&text).appearance, warnings), (imported.appearance, vec![]));

    let mut native = parse_scene(&create_native_scene());
    native.appearance.range = Some(ColorRange { start: 321.5, unit: 17.0 });
    native.appearance.curve = Curve::Linear;
    let reloaded = parse_scene(&save_to_string(&native, "a.kfr").unwrap().0);
    for count in [400.0, 777.7, 4321.0] {
        let [a, b] = [&native.appearance, &reloaded.appearance]
            .map(|appearance| appearance.palette.color_at(get_palette_position(appearance, count)).0);
        assert!(a.iter().zip(b).all(|(a, b)| a.abs_diff(b) <= 2), "{a:?} {b:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 100,
        rng_seed: RngSeed::Fixed(2),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn round_trips_keep_every_digit_and_the_transform(rows in [[-3.0..3.0, -3.0..3.0], [-3.0..3.0, -3.0..3.0f64]]) {
        prop_assume!((rows[0][0] * rows[1][1] - rows[0][1] * rows[1][0]).abs() > 0.05);
        let mut before = parse_scene(&create_native_scene());
        before.viewport = before.viewport.with_transform(Transform::from_rows(rows).unwrap());
        for name in ["a.kfr", "a.f3.toml"] {
            let after = parse_scene(&save_to_string(&before, name).unwrap().0);
            assert_rows(&after, rows, 1e-12);
            prop_assert_eq!(after.viewport.with_transform(before.viewport.transform()), before.viewport.clone());
            prop_assert_eq!(after.iterations, before.iterations);
        }
    }
}

#[test]
fn written_kfr_renders_the_same_colors_for_every_curve() {
    let size = Size::new(64, 36).unwrap();
    let render = |scene: &Scene| Renderer::cpu().render(&scene.clone().with_samples(1), size).unwrap().rgba;
    let every_curve = Curve::ALL.map(|curve| ("seahorse-e4", curve));
    for (name, curve) in
        every_curve.into_iter().chain(["home", "bench-e14", "ceiling-e25"].map(|name| (name, Curve::Log)))
    {
        let mut original = Scene::place(name).unwrap();
        original.appearance.relief = 0.0;
        original.appearance.slope_shift = 0.0;
        original.appearance.set_bands(curve, Appearance::default().bands());
        let (text, warnings) = save_to_string(&original, "a.kfr").unwrap();
        assert!(warnings.is_empty() && !text.contains("ColorMethod: 11"), "{name} {curve}: {warnings:?}");
        let differences: Vec<_> =
            render(&original).iter().zip(render(&parse_scene(&text))).map(|(a, b)| a.abs_diff(b)).collect();
        let wrong_count = differences.chunks(4).filter(|pixel| pixel.iter().any(|&channel| channel > 16)).count();
        assert!(wrong_count * 50 < size.area() as usize, "{name} {curve}: {wrong_count} pixels differ");
    }
}

#[test]
fn automatic_limit_is_written_as_the_planned_one() {
    let mut original = Scene::place("seahorse-e4").unwrap();
    original.iterations = None;
    let expected = Renderer::cpu().plan(&original, Size::new(1920, 1080).unwrap()).unwrap().scene().iterations;
    for name in ["a.kfr", "a.f3.toml"] {
        assert_eq!(parse_scene(&save_to_string(&original, name).unwrap().0).iterations, expected);
    }
}
