//! Navigation at any depth, and the scene file.

use infinity_engine::number::{Decimal, Point};
use infinity_engine::{
    Color, ColorRange, Curve, Offset, Palette, Renderer, Scene, Screen, Size, Stop, Transform, Viewport, limits,
};
use proptest::prelude::*;

mod exact;

fn generate_offset() -> impl Strategy<Value = Offset> {
    (-1.0..1.0, -0.5..0.5).prop_map(|(x, y)| Offset { x, y })
}

fn generate_viewport() -> impl Strategy<Value = Viewport> {
    let depth = prop_oneof![8 => 0..40, 4 => 40..2000, 1 => Just(99_990)];
    ("-?[01]\\.[0-9]{1,60}", "-?0\\.[0-9]{1,60}", 1.0..10.0, depth, 1.0..20.0, 0.0..360.0, 0.0..360.0).prop_map(
        |(re, im, mantissa, depth, stretch, angle, rotation)| {
            let transform = Transform::stretch(stretch, angle).unwrap().after(Transform::rotation(rotation).unwrap());
            let zoom = format!("{mantissa}e{depth}").parse().unwrap();
            Viewport::new(Point::parse(&re, &im).unwrap(), zoom).unwrap().with_transform(transform.unwrap())
        },
    )
}

fn save_and_reload(scene: &Scene) -> Scene {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("scene.toml");
    scene.save(&path).unwrap();
    Scene::load(&path).unwrap()
}

fn get_distance(a: Offset, b: Offset) -> f64 {
    (a.x - b.x).hypot(a.y - b.y)
}

proptest! {
    #![proptest_config(exact::create_seeded_config(64))]

    #[test]
    fn tiny_pan_is_exact_and_reversible(start in generate_viewport(), Offset { x, y } in generate_offset()) {
        let mut view = start.clone();
        let tiny = 1e-30;
        view.pan(Offset { x: x * tiny, y: y * tiny }).unwrap();
        let mut view = save_and_reload(&Scene::new(view)).viewport;
        let moved = view.position_of(start.center());
        prop_assert!((moved.x / tiny - x).hypot(moved.y / tiny - y) < 1e-12);
        view.pan(Offset { x: -x * tiny, y: -y * tiny }).unwrap();
        prop_assert!(view == start);
    }

    #[test]
    fn zoom_and_rotation_preserve_the_anchor(
        start in generate_viewport(),
        (anchor, other) in (generate_offset(), generate_offset()),
        factor in 0.1..1000.0,
        degrees in -360.0..360.0f64,
    ) {
        let fixed = start.point_at(anchor).unwrap();
        let moving = start.point_at(other).unwrap();
        let mut view = start;
        view.zoom_about(anchor, factor).unwrap();
        view.rotate_about(anchor, degrees).unwrap();
        let view = save_and_reload(&Scene::new(view)).viewport;
        prop_assert!(get_distance(view.position_of(&fixed), anchor) < 1e-12);
        let (sin, cos) = degrees.to_radians().sin_cos();
        let x = other.x - anchor.x;
        let y = other.y - anchor.y;
        let clockwise = Offset { x: anchor.x + factor * (x * cos + y * sin), y: anchor.y + factor * (y * cos - x * sin) };
        prop_assert!(get_distance(view.position_of(&moving), clockwise) < 1e-9);
    }

    #[test]
    fn scene_round_trips_through_a_file(
        view in generate_viewport(),
        julia in prop::option::of("-?[0-9]\\.[0-9]{1,80}"),
        (iterations, samples) in (prop::option::of(1..=limits::ITERATIONS), 1..=limits::SAMPLES),
        stops in prop::collection::vec((0.0..=1.0, any::<[u8; 3]>()), 0..20),
        range in prop::option::of((-1e10..1e10, 1e-9..1e10)),
        curve in prop::sample::select(&Curve::ALL[..]),
        [cycle, offset, contrast, relief, light_angle, distance] in prop::array::uniform6(1e-9..1.0),
    ) {
        let mut scene = Scene::new(view);
        scene.julia = julia.map(|re| Point::parse(&re, "1e-99").unwrap());
        scene.iterations = iterations;
        scene.samples = samples;
        let appearance = &mut scene.appearance;
        let stops = stops.into_iter().map(|(position, color)| Stop { position, color: Color(color) }).collect();
        appearance.palette = Palette::new(stops).unwrap_or_default();
        appearance.curve = curve;
        appearance.range = range.map(|(start, unit)| ColorRange { start, unit });
        appearance.cycle = cycle;
        appearance.offset = offset;
        appearance.contrast = contrast;
        appearance.relief = relief;
        appearance.light_angle = light_angle;
        appearance.distance = distance;
        prop_assert!(save_and_reload(&scene) == scene);
    }
}

#[test]
fn pixel_size_is_exact_at_maximum_zoom() {
    let screen = Screen { size: Size::new(4000, 2000).unwrap(), pixels_per_point: 2.0 };
    let mut view = Viewport::new(Point::parse("-2", "0").unwrap(), "1e1000000".parse().unwrap()).unwrap();
    view.pan(screen.by_points(-0.5, 1.0)).unwrap();
    assert_eq!(view.center().re.to_string(), format!("-1.{}8", "9".repeat(1_000_002)));
    assert_eq!(view.center().im, "4e-1000003".parse::<Decimal>().unwrap());
    let before = view.clone();
    assert!(view.zoom_about(screen.at_point(1.0, 1.0), 1.01).unwrap_err().to_string().contains("1e1000000"));
    assert!(view == before);
}

#[test]
fn reversed_pans_and_reload_render_identically() {
    let start = Scene::place("ceiling-e25").unwrap();
    let size = Size::new(64, 36).unwrap();
    let render = |scene: &Scene| Renderer::cpu().render(scene, size).unwrap().rgba;
    let mut scene = start.clone();
    for direction in [1.0, -1.0] {
        (0..1000).for_each(|_| scene.viewport.pan(Screen::from(size).by_pixels(direction, 0.0)).unwrap());
        scene = save_and_reload(&scene);
        assert_eq!(render(&scene) == render(&start), direction < 0.0);
    }
}

#[test]
fn unquoted_numbers_keep_every_digit() {
    let digits = "-0.743643887037158704752191506114774";
    let scene: Scene = format!("re = {digits}\nim = 1_000\nzoom = 1e5000").parse().unwrap();
    assert_eq!(scene.viewport.center(), &Point::parse(digits, "1000").unwrap());
    assert_eq!(scene.viewport.zoom().to_string(), "1e5000");
}

#[test]
fn error_names_file_key_and_value() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("bad.toml");
    let append_to_scene = |line: &str| format!("re = 0\nim = 0\nzoom = 1\n{line}");
    for (text, words) in [
        (append_to_scene("iteratons = 5"), &["unknown key `iteratons`", "iterations"][..]),
        (append_to_scene("iterations = 0"), &["iterations = 0", "4611686018427387904"]),
        (append_to_scene("iterations = 2.5"), &["iterations = 2.5", "whole number"]),
        (append_to_scene("samples = 17"), &["samples = 17", "16"]),
        (append_to_scene("julia = [1]"), &["julia = [1]", "list of two"]),
        (append_to_scene("julia = [1, 2e6]"), &["julia = 2000000", "1e6"]),
        (append_to_scene("palette = 'nope'"), &["palette = nope", "expected one of"]),
        (append_to_scene("interior = 'red'"), &["interior = 'red'", "#rrggbb"]),
        (append_to_scene("transform = [[1, 2], [2, 4]]"), &["transform", "invertible"]),
        (append_to_scene("contrast = nan"), &["contrast = nan"]),
        (append_to_scene("version = 3\nnew_key = 1"), &["version = 3"]),
        (append_to_scene("re = 1"), &["line 4", "duplicate"]),
        (append_to_scene("relief ="), &["line 4", "relief"]),
        ("re = '1.2.3'\nim = 0\nzoom = 1".into(), &["re = '1.2.3'", "not a decimal number"]),
        ("re = 0\nim = 0\nzoom = '1e1000001'".into(), &["zoom = 1e1000001", "1e1000000"]),
        ("re = 0\nim = 0\nzoom = -1".into(), &["zoom = -1"]),
        ("re = 0\nzoom = 1".into(), &["`im` is missing"]),
    ] {
        std::fs::write(&path, text).unwrap();
        let error = Scene::load(&path).unwrap_err();
        let message = error.to_string();
        assert!(error.is_bad_input() && message.contains("bad.toml") && !message.contains('\n'), "{message}");
        assert!(words.iter().all(|word| message.contains(word)), "{message}");
    }
}

#[test]
fn failed_save_preserves_existing_file() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("scene.toml");
    let mut scene = Scene::default();
    scene.save(&path).unwrap();
    assert!(!scene.save(directory.path().join("absent/scene.toml")).unwrap_err().is_bad_input());
    scene.samples = 0;
    assert!(scene.save(&path).is_err());
    assert_eq!(Scene::load(&path).unwrap(), Scene::default());
    assert_eq!(directory.path().read_dir().unwrap().count(), 1);
}

#[test]
fn numbers_parse_in_common_notations() {
    for (text, expected) in [
        ("1,000,000", "1e6"),
        ("1_000_000", "1e6"),
        ("1.000.000", "1e6"),
        ("1'000 000", "1e6"),
        ("10,000", "1e4"),
        ("1,234.5", "1234.5"),
        ("1.234,5", "1234.5"),
        ("2,5e10", "2.5e10"),
        ("10k", "1e4"),
        ("340x", "340"),
        ("10^25", "1e25"),
        ("10**25", "1e25"),
        ("2.5 x 10^25", "2.5e25"),
        ("2.5 × 10²⁵", "2.5e25"),
        ("5*10^(\u{2013}1)", "0.5"),
        ("2^40", "1099511627776"),
        ("2^-2", "0.25"),
    ] {
        let scene: Scene = format!("re = \u{2013}.5\nim = 0.1i\nzoom = {text}").parse().unwrap();
        assert_eq!(scene.viewport.zoom(), &expected.parse::<Decimal>().unwrap(), "{text}");
        assert_eq!(scene.viewport.center(), &Point::parse("-0.5", "0.1").unwrap());
    }
    assert!(("2^100000".parse::<Decimal>().unwrap().log2() - 1e5).abs() < 1e-9);
    assert!("1,234e50".parse::<Decimal>().unwrap_err().to_string().contains("ambiguous"));
}

#[test]
fn complex_numbers_parse_in_common_notations() {
    for text in ["-0.8+0.156i", "(-0.8, 0.156)", "-0.8,0.156", "-0.8 0.156", "-0,8; 0,156", "-8e-1 + i*1.56e-1"] {
        let scene: Scene = format!("re = 0\nim = 0\nzoom = 1\njulia = \"{text}\"").parse().unwrap();
        assert_eq!(scene.julia, Some(Point::parse("-0.8", "0.156").unwrap()), "{text}");
    }
    assert_eq!("0.3 \u{2013} i".parse(), Ok(Point::parse("0.3", "-1").unwrap()));
    assert_eq!("0.1i".parse(), Ok(Point::parse("0", "0.1").unwrap()));
}

#[test]
fn sizes_parse_from_video_format_names() {
    for (text, expected) in
        [("4K", "3840x2160"), ("1080p", "1920x1080"), ("480P", "854x480"), ("10,000 × 5k", "10000x5000")]
    {
        assert_eq!(text.parse::<Size>().unwrap().to_string(), expected);
    }
}

#[test]
fn removing_the_rotation_keeps_skew_and_mirroring() {
    for rows in
        [[[1.0, 0.0], [0.0, 1.0]], [[1.0, 0.0], [0.0, -1.0]], [[2.0, -0.5], [0.5, -1.0]], [[2.0, 0.5], [0.5, 1.0]]]
    {
        let rotated = Transform::from_rows(rows).unwrap().after(Transform::rotation(130.0).unwrap()).unwrap();
        let actual = rotated.without_rotation().rows();
        assert!(
            actual.as_flattened().iter().zip(rows.as_flattened()).all(|(a, b)| (a - b).abs() < 1e-12),
            "{actual:?}"
        );
    }
}
