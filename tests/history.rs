//! Undo history, pinned settings, box zoom, and entering and leaving a Julia set.

use infinity_engine::number::Point;
use infinity_engine::{ColorRange, Curve, Offset, Palette, Renderer, Scene, SceneHistory, Size, Transform};

const OFF_CENTER: Offset = Offset { x: 0.25, y: -0.125 };

fn zoom_in(history: &mut SceneHistory) {
    history.navigate(|view| view.zoom_about(OFF_CENTER, 2.0)).unwrap();
}

fn create_pinned_scene() -> Scene {
    "re = -0.75\nim = 0.1\nzoom = 10\niterations = 50\nrange = [3, 2]\npalette = 'ember'".parse().unwrap()
}

#[test]
fn gesture_is_one_undo_step_and_a_change_clears_redo() {
    let mut history = SceneHistory::new(create_pinned_scene());
    let mut steps = vec![create_pinned_scene()];
    for _ in 0..2 {
        history.end_gesture();
        (0..5).for_each(|_| zoom_in(&mut history));
        steps.push(history.scene().clone());
    }
    (1..5).for_each(|tenths| history.edit(|scene| scene.appearance.relief = f64::from(tenths) / 10.0).unwrap());
    steps.push(history.scene().clone());

    for step in steps.iter().rev().skip(1) {
        history.undo();
        assert_eq!(history.scene(), step);
    }
    assert!(!history.can_undo());
    for step in &steps[1..] {
        history.redo();
        assert_eq!(history.scene(), step);
    }
    history.undo();
    assert!(history.can_redo());
    zoom_in(&mut history);
    assert!(!history.can_redo());
}

#[test]
fn history_is_bounded() {
    let mut history = SceneHistory::new(Scene::default());
    for _ in 0..SceneHistory::MAX_UNDO_STEPS + 3 {
        history.end_gesture();
        zoom_in(&mut history);
    }
    (0..2 * SceneHistory::MAX_UNDO_STEPS).for_each(|_| history.undo());
    assert_eq!(history.scene().viewport.zoom().to_f64(), 12.0);
}

#[test]
fn failed_or_empty_change_adds_no_undo_step() {
    let mut history = SceneHistory::new(create_pinned_scene());
    assert!(history.navigate(|view| view.pan(OFF_CENTER).and_then(|()| view.zoom_about(OFF_CENTER, 1e-9))).is_err());
    assert!(history.edit(|scene| scene.appearance.relief = 7.0).is_err());
    history.navigate(|view| view.pan(Offset::CENTER)).unwrap();
    history.open(create_pinned_scene());
    assert!(history.scene() == &create_pinned_scene() && !history.can_undo());
}

#[test]
fn navigation_unpins_file_values_but_not_edited_values() {
    let mut history = SceneHistory::new(create_pinned_scene());
    history.edit(|scene| scene.appearance.palette = Palette::default()).unwrap();
    assert_eq!(
        (history.scene().iterations, history.scene().appearance.range),
        (Some(50), create_pinned_scene().appearance.range)
    );
    zoom_in(&mut history);
    assert_eq!((history.scene().iterations, history.scene().appearance.range), (None, None));

    let range = Some(ColorRange { start: 1.0, unit: 5.0 });
    history
        .edit(|scene| {
            scene.iterations = Some(77);
            scene.appearance.range = range;
        })
        .unwrap();
    zoom_in(&mut history);
    assert_eq!((history.scene().iterations, history.scene().appearance.range), (Some(77), range));

    history.open(create_pinned_scene());
    zoom_in(&mut history);
    assert_eq!((history.scene().iterations, history.scene().appearance.range), (None, None));
}

#[test]
fn navigation_preserves_a_range_in_iteration_units() {
    let mut imported = create_pinned_scene();
    imported.appearance.range = Some(ColorRange { start: -2.7, unit: 1.0 });
    imported.appearance.curve = Curve::Linear;
    imported.appearance.cycle = 1e6;
    let mut history = SceneHistory::new(imported.clone());
    zoom_in(&mut history);
    assert_eq!((&history.scene().appearance, history.scene().iterations), (&imported.appearance, None));

    history.edit(|scene| scene.appearance.range = None).unwrap();
    let image = Renderer::cpu().render(history.scene(), Size::new(96, 72).unwrap()).unwrap();
    let red_levels: std::collections::HashSet<_> = image.rgba.iter().step_by(4).collect();
    assert!(red_levels.len() > 50, "{} shades", red_levels.len());

    let mut customized = create_pinned_scene();
    customized.appearance.set_bands(Curve::Linear, 16.0);
    history.open(customized.clone());
    zoom_in(&mut history);
    assert_eq!(history.scene().appearance.cycle, customized.appearance.cycle);
}

#[test]
fn leaving_julia_restores_the_mandelbrot_viewport() {
    let mut history = SceneHistory::new(create_pinned_scene());
    history.enter_julia(OFF_CENTER).unwrap();
    let julia = history.scene().clone();
    assert_eq!(julia.julia, Some(Point::parse("-0.65", "0.05").unwrap()));
    assert_eq!((julia.iterations, julia.appearance.palette.name()), (None, Some("ember")));
    zoom_in(&mut history);
    history.leave_julia().unwrap();
    assert_eq!((&history.scene().viewport, &history.scene().julia), (&create_pinned_scene().viewport, &None));

    history.open(julia.clone());
    history.leave_julia().unwrap();
    assert_eq!(Some(history.scene().viewport.center()), julia.julia.as_ref());
}

#[test]
fn box_zoom_fits_the_image_at_any_zoom_and_rotation() {
    let size = Size::new(200, 100).unwrap();
    let before = Scene::place("bench-e533").unwrap().viewport.with_transform(Transform::rotation(30.0).unwrap());
    for (corner, expected) in [([0.35, 0.275], [0.125, 0.5]), ([-0.55, -0.025], [-1.0, 0.125])] {
        let mut view = before.clone();
        let corner = Offset { x: corner[0], y: corner[1] };
        view.zoom_to_box(OFF_CENTER, corner, size).unwrap();
        let actual = view.position_of(&before.point_at(corner).unwrap());
        assert!((actual.x - expected[0]).hypot(actual.y - expected[1]) < 1e-9, "{actual:?}");
    }
    let mut view = before.clone();
    assert!(view.zoom_to_box(OFF_CENTER, OFF_CENTER, size).is_err() && view == before);
}
