//! Searches at a position, Misiurewicz points and the autopilot.

use std::assert_matches;

use infinity_engine::explore::{Autopilot, find_minibrot_near, inspect_point, set_depth_fraction};
use infinity_engine::number::Point;
use infinity_engine::orbit::find_misiurewicz;
use infinity_engine::{Error, Executor, Offset, Progress, Renderer, Scene, SceneHistory, Size, Transform};
use pollster::block_on;

fn parse_scene(re: &str, im: &str, zoom: &str) -> Scene {
    format!("re = '{re}'\nim = '{im}'\nzoom = '{zoom}'").parse().unwrap()
}

/// The number of samples, of 1,024, that are within one sample of the set's boundary.
fn count_boundary_samples(scene: &Scene) -> usize {
    let scene = scene.clone().with_appearance(scene.appearance.clone().with_distance(1.0));
    let field = Renderer::cpu().field(&scene, Size::new(32, 32).unwrap()).unwrap();
    let estimates = (0..1024).filter_map(|index| field.distance(index % 32, index / 32));
    estimates.filter(|estimate| estimate.vector[0].hypot(estimate.vector[1]) < 1.0).count()
}

#[test]
fn misiurewicz_points_match_known_values() {
    let size = Size::new(16, 9).unwrap();
    for (scene, expected, log2_error, preperiod, period) in [
        (parse_scene("-1.9999", "0.0001", "1e4"), ("-2", "0"), -330.0, 2, 1),
        (parse_scene("3e-301", &format!("1.{}2", "0".repeat(300)), "1e300"), ("0", "1"), -1320.0, 2, 2),
        (parse_scene("-0.1011", "0.9563", "1e4"), ("-0.101096363845622", "0.956286510809142"), -48.0, 4, 1),
        (parse_scene("-1.5437", "0", "1e4"), ("-1.543689012692076", "0"), -48.0, 3, 1),
    ] {
        let found = find_misiurewicz(&scene, size, &Progress::new()).unwrap();
        assert_eq!((found.preperiod, found.period), (preperiod, period), "{expected:?}");
        let error = &found.point - &Point::parse(expected.0, expected.1).unwrap();
        assert!(error.re.log2().max(error.im.log2()) < log2_error, "{error:?}");
    }
    for scene in [parse_scene("1", "1", "100"), parse_scene("-0.1", "0.1", "100")] {
        assert_matches!(find_misiurewicz(&scene, size, &Progress::new()), Err(Error::NotFound(_)));
    }
    assert_matches!(
        find_misiurewicz(&Scene::place("julia").unwrap(), size, &Progress::new()),
        Err(Error::Invalid { .. })
    );
}

#[test]
fn misiurewicz_search_rejects_other_formulas() {
    let error = find_misiurewicz(&Scene::place("ship-armada").unwrap(), Size::new(16, 9).unwrap(), &Progress::new());
    assert!(error.unwrap_err().to_string().contains("only for z^2 + c"));
}

#[test]
fn misiurewicz_point_has_detail_far_below_the_view() {
    for name in ["seahorse-e4", "needle-e20", "ceiling-e25"] {
        let mut scene = Scene::place(name).unwrap();
        scene.viewport.pan(Offset { x: 0.21, y: 0.13 }).unwrap();
        let mut found = find_misiurewicz(&scene, Size::new(16, 9).unwrap(), &Progress::new()).expect(name).scene;
        found.viewport.zoom_about(Offset::CENTER, 1e60).unwrap();
        assert!(count_boundary_samples(&found) > 10, "{found}");
    }
}

#[test]
fn search_at_a_position_stops_part_of_the_way() {
    // The lowest period in view is 3, and the pointer is on the minibrot of period 4.
    let scene = parse_scene("-1.85", "0", "10");
    let pointer = scene.viewport.position_of(&Point::parse("-1.935", "0.005").unwrap());
    let found = block_on(find_minibrot_near(&scene, pointer, &Progress::new())).unwrap();
    assert!(found.period == 4 && (found.nucleus.re.to_f64() + 1.940_799_806_529_485).abs() < 1e-14);
    let stop =
        |fraction| set_depth_fraction(found.clone(), &scene.viewport, fraction).map(|stopped| stopped.scene.viewport);
    let expected_zoom = (10.0 * found.scene.viewport.zoom().to_f64()).sqrt();
    assert!((stop(0.5).unwrap().zoom().to_f64() / expected_zoom - 1.0).abs() < 1e-3);
    assert_eq!((stop(0.5).unwrap().center(), &stop(1.0).unwrap()), (&found.nucleus, &found.scene.viewport));
    assert_matches!(stop(1.5), Err(Error::Invalid { .. }));
}

#[test]
fn autopilot_keeps_detail_in_view_from_any_start() {
    // The whole set, its interior, empty space and a Julia set.
    for scene in [
        Scene::default(),
        parse_scene("-0.1", "0", "1e3"),
        parse_scene("1", "1", "1e3"),
        Scene::place("julia").unwrap(),
    ] {
        let mut history = SceneHistory::new(scene);
        let mut autopilot = Autopilot::new(Executor::threads());
        for log2_zoom in (20..=60).step_by(4).map(f64::from) {
            while history.scene().viewport.zoom().log2() < log2_zoom {
                autopilot.advance(&mut history, Offset { x: 0.1, y: -0.2 }, 0.3).unwrap();
                std::thread::sleep(std::time::Duration::from_micros(200));
            }
            assert!(count_boundary_samples(history.scene()) > 10, "{}", history.scene());
        }
    }
}

#[test]
fn inspected_point_has_the_values_of_its_definition() {
    let inspect = |re| {
        let scene = Scene::default();
        let position = scene.viewport.position_of(&Point::parse(re, "0").unwrap());
        block_on(inspect_point(&scene, Size::new(400, 300).unwrap(), position, Progress::new())).unwrap()
    };
    assert_eq!(inspect("-1"), None);
    // The orbit of 1 is 1, 2, 5, 26, 677, and its derivative is 1, 3, 13, 131, 6813.
    let values = inspect("1").unwrap();
    assert!((values.count - (6.0 - 677f64.log2().log2())).abs() < 1e-4);
    assert!((values.distance - 677.0 * 677f64.ln() / 6813.0 * 300.0 * 1.5 / 4.0).abs() < 0.01);
}

#[test]
fn decomposed_transform_composes_to_the_same_matrix() {
    for rows in [[[1.0, 0.0], [0.0, -1.0]], [[0.3, 2.0], [-1.5, 0.7]], [[-4.0, 2.0], [0.1, 3.0]]] {
        let parts = Transform::from_rows(rows).unwrap().decompose();
        let stretch = Transform::stretch(parts.stretch, parts.stretch_angle).unwrap();
        let composed =
            parts.base.after(stretch).unwrap().after(Transform::rotation(parts.rotation).unwrap()).unwrap().rows();
        assert!(
            composed.as_flattened().iter().zip(rows.as_flattened()).all(|(a, b)| (a - b).abs() < 1e-12),
            "{composed:?}"
        );
    }
}
