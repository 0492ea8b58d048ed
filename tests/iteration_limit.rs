//! The automatic iteration limit near parabolic points: no false interior, and bounded work.

#[path = "common/host.rs"]
mod host;
#[path = "common/png_file.rs"]
mod png_file;

use std::assert_matches;
use std::time::Duration;

use dashu_int::UBig;
use dashu_int::ops::SquareRoot;
use host::{FORMAT, Host};
use infinity_engine::export::{MovieOptions, Zoom, save_movie};
use infinity_engine::number::Point;
use infinity_engine::orbit::find_minibrot;
use infinity_engine::schedule::Tile;
use infinity_engine::{Color, Engine, Error, Field, LiveView, Progress, Renderer, Scene, Size, accuracy, formats};
use png_file::decode_png;

/// Not in the default palette.
const INTERIOR_COLOR: [u8; 3] = [255, 0, 255];
/// Far above the count of every visible region in these tests.
const HIGH_LIMIT: u64 = 1 << 20;

/// The root of the main cardioid's 1/3 bulb, `-1/8 + i sqrt(0.421875)`, to 403 decimal places.
fn compute_third_root() -> Point {
    let digits = (UBig::from(421_875u32) * UBig::from(10u32).pow(800)).sqrt();
    Point::parse("-0.125", &format!("0.{digits}")).unwrap()
}

fn create_scene(re: impl std::fmt::Display, im: impl std::fmt::Display, zoom: &str) -> Scene {
    let mut scene: Scene = format!("re = '{re}'\nim = '{im}'\nzoom = {zoom}").parse().unwrap();
    scene.appearance.interior = Color(INTERIOR_COLOR);
    scene
}

/// A Julia set without interior, whose critical point escapes only after thousands of iterations.
fn create_julia_dust(re: &str, im: &str) -> Scene {
    let parameter = Point::parse(re, im).unwrap();
    let critical_escape = accuracy::iterate(&parameter, None, HIGH_LIMIT, -30.0).unwrap();
    assert!(critical_escape.smooth > 2000.0, "{re} + {im}i escapes at {}", critical_escape.smooth);
    let mut scene = create_scene(0, 0, "1.5");
    scene.julia = Some(parameter);
    scene
}

fn render_tile(scene: &Scene, iterations: Option<u64>, size: Size, tile: Tile) -> Field {
    let mut scene = scene.clone();
    scene.iterations = iterations;
    scene.appearance.distance = 1.0;
    let mut renderer = Renderer::cpu();
    let mut plan = renderer.plan(&scene, size).unwrap();
    renderer.field_tile(&mut plan, tile).unwrap()
}

/// Applies the accuracy rule to the pixels that escape in `expected`, but whose flag in `is_interior` is set: none may
/// be resolved, and they are at most 2% of all pixels. Counts have no upper bound next to the set.
#[track_caller]
fn assert_no_false_interior(is_interior: impl Iterator<Item = bool>, expected: &Field, scene: &Scene) {
    const MIN_ESCAPING_COUNT: usize = 20;
    let size = expected.size();
    let distances: Vec<_> = (0..)
        .zip(is_interior)
        .filter(|&(_, is_interior)| is_interior)
        .filter_map(|(index, _)| expected.distance(index % size.width(), index / size.width()))
        .map(|distance| distance.vector[0].hypot(distance.vector[1]))
        .collect();
    let false_count = distances.len() as u64;
    let resolved_count = distances.iter().filter(|&&distance| distance > 0.25).count();
    let escaping_count = expected.smooth_counts().flatten().count();
    assert!(
        escaping_count >= MIN_ESCAPING_COUNT && resolved_count == 0 && false_count * 50 <= size.area(),
        "{false_count} of {escaping_count} escaping pixels are interior, {resolved_count} of them resolved\n{scene}"
    );
}

#[track_caller]
fn assert_tile_has_no_false_interior(scene: &Scene, size: Size, tile: Tile) {
    let field = render_tile(scene, None, size, tile);
    let expected = render_tile(scene, Some(HIGH_LIMIT), size, tile);
    assert_no_false_interior(field.smooth_counts().map(|count| count.is_none()), &expected, scene);
}

#[test]
fn julia_dust_has_no_false_interior() {
    let size = Size::new(48, 27).unwrap();
    for (re, im) in [
        ("0.2500001", "0"),
        ("0.250000001", "0"),
        ("-0.75", "0.0001"),
        ("-1.25", "0.0001"),
        ("-0.1249", "0.649519052838"),
        ("0.2499", "0.5001"),
    ] {
        assert_tile_has_no_false_interior(&create_julia_dust(re, im), size, size.into());
    }
}

#[test]
fn live_view_of_julia_dust_has_no_interior() {
    let host = Host::new();
    let size = Size::new(48, 27).unwrap();
    let mut view = LiveView::new(&Engine::new(&host.device, &host.queue), FORMAT).unwrap();
    view.set_antialiasing(1);
    view.set_budget(Duration::from_millis(100));
    let mut count_interior_pixels = |scene: &Scene| {
        host.prepare_until_done(&mut view, scene, size);
        assert_eq!(view.status().diagnostics.gpu_failure, None);
        let rgba = host.draw_to_bytes(size, false, |pass| view.draw(pass)).unwrap();
        rgba.chunks(4).filter(|pixel| pixel[..3] == INTERIOR_COLOR).count()
    };
    // The first view has a real interior and a low limit, which the second must not inherit.
    assert!(count_interior_pixels(&create_scene(-0.75, 0, "1.5")) > 50);
    assert_eq!(count_interior_pixels(&create_julia_dust("0.2500001", "0")), 0);
}

#[test]
fn thin_exterior_at_cusp_is_not_interior() {
    let size = Size::new(3840, 2160).unwrap();
    let center_rows = Tile { x: 0, y: 1079, width: 3840, height: 2 };
    for zoom in ["1e5", "1e6", "1e7", "1e8"] {
        assert_tile_has_no_false_interior(&create_scene(0.25, 0, zoom), size, center_rows);
    }
}

#[test]
fn valleys_have_no_false_interior() {
    let size = Size::new(64, 36).unwrap();
    for (re, im, zoom) in
        [(-0.75, 0.001, "1e6"), (-1.25, 0.0005, "1e6"), (-0.1245, 0.649519, "1e6"), (-1.75, 0.0, "1e4")]
    {
        assert_tile_has_no_false_interior(&create_scene(re, im, zoom), size, size.into());
    }
}

/// Asserts that a view of `point` in which nothing escapes has a bounded reference orbit and step count.
fn assert_work_is_bounded(point: &Point, zoom: &str, max_reference_length: u32) {
    const MAX_STEPS_PER_PIXEL: u64 = 1 << 13;
    let scene = create_scene(&point.re, &point.im, zoom);
    // With an even height no row lies on the real axis, where the points right of a cusp do escape.
    let size = Size::new(16, 8).unwrap();
    let mut renderer = Renderer::cpu();
    assert!(renderer.field(&scene, size).unwrap().smooth_counts().all(|count| count.is_none()), "{scene}");
    let diagnostics = renderer.diagnostics();
    assert!(diagnostics.reference_length <= max_reference_length, "{diagnostics:?}\n{scene}");
    assert!(diagnostics.counts.steps <= MAX_STEPS_PER_PIXEL * size.area(), "{diagnostics:?}\n{scene}");
}

#[test]
fn work_between_main_bulbs_is_small() {
    for re in ["0.25", "-0.75"] {
        for zoom in ["1e9", "1e14", "1e25", "1e300"] {
            assert_work_is_bounded(&Point::parse(re, "0").unwrap(), zoom, 1 << 13);
        }
    }
}

#[test]
fn work_at_other_parabolic_points_is_bounded() {
    const MAX_REFERENCE_LENGTH: u32 = (1 << 24) + 1;
    assert_work_is_bounded(&compute_third_root(), "1e9", MAX_REFERENCE_LENGTH);
    assert_work_is_bounded(&compute_third_root(), "1e300", MAX_REFERENCE_LENGTH);
    assert_work_is_bounded(&Point::parse("-1.25", "0").unwrap(), "1e25", MAX_REFERENCE_LENGTH);
    assert_work_is_bounded(&Point::parse("-1.75", "0").unwrap(), "1e25", MAX_REFERENCE_LENGTH);
}

#[test]
fn main_cardioid_beside_cusp_takes_few_steps() {
    let size = Size::new(128, 72).unwrap();
    let mut renderer = Renderer::cpu();
    let field = renderer.field(&create_scene("0.25000001", 0, "1e9"), size).unwrap();
    assert!(field.smooth_counts().all(|count| count.is_none()));
    let diagnostics = renderer.diagnostics();
    assert!(diagnostics.counts.steps <= 1024 * size.area(), "{diagnostics:?}");
}

#[test]
fn minibrot_search_terminates_at_parabolic_points() {
    // The periods of the minibrots in these views exceed 1e12.
    let real_roots = ["0.25", "-0.75", "-1.25", "-1.75"].map(|re| Point::parse(re, "0").unwrap());
    for Point { re, im } in real_roots.into_iter().chain([compute_third_root()]) {
        for zoom in ["1e25", "1e300"] {
            let result = find_minibrot(&create_scene(&re, &im, zoom), Size::new(16, 9).unwrap(), &Progress::new());
            assert_matches!(result, Err(Error::NotFound(_)), "re = {re}, zoom = {zoom}");
        }
    }
}

#[test]
fn movie_through_valley_has_no_false_interior() {
    const FRAME_COUNT: u32 = 6;
    let size = Size::new(64, 36).unwrap();
    let mut zoom = Zoom::new(size, 1.0, FRAME_COUNT.into());
    zoom.ease = 0.0;
    for (re, im) in [(-0.75, 0.01), (-1.25, 0.005)] {
        let directory = tempfile::tempdir().unwrap();
        let scene = create_scene(re, im, "1e12");
        save_movie(&mut Renderer::cpu(), &scene, &zoom, &directory, MovieOptions::default()).unwrap();
        for number in 1..=FRAME_COUNT {
            let path = directory.path().join(format!("frame-{number:07}.png"));
            let frame_scene = formats::open(&path).unwrap().value;
            let expected = render_tile(&frame_scene, Some(HIGH_LIMIT), size, size.into());
            let rgb = decode_png(&path);
            assert_no_false_interior(rgb.chunks(3).map(|pixel| pixel == INTERIOR_COLOR), &expected, &frame_scene);
        }
    }
}
