//! Both backends against directly iterated samples.

mod common;
#[path = "common/samples.rs"]
mod samples;

use common::{get_grid_size, list_scene_names, load_expected_samples, load_scene};
use infinity_engine::accuracy::{self, AccuracyReport, ExpectedSample};
use infinity_engine::number::Point;
use infinity_engine::schedule::Tile;
use infinity_engine::{Backend, Field, Options, Precision, Renderer, Scene, Screen, Size, Transform, Viewport};
use samples::render_samples;

const BACKENDS: [Backend; 2] = [Backend::Cpu, Backend::Gpu];
const MIN_RESOLVED_COUNT: usize = 30;

fn create_renderer(backend: Backend, precision: Precision) -> Renderer {
    Renderer::new(Options { backend, precision, portable: true }).unwrap()
}

/// Panics if the CPU takes over from the GPU, or a count is not finite.
fn render_field(renderer: &mut Renderer, scene: &Scene, size: Size, tile: Tile) -> Field {
    let mut plan = renderer.plan(scene, size).unwrap();
    let field = renderer.field_tile(&mut plan, tile).unwrap();
    assert_eq!(renderer.diagnostics().gpu_failure, None);
    assert!(field.smooth_counts().flatten().all(f64::is_finite));
    field
}

#[track_caller]
fn assert_passed(report: AccuracyReport, renderer: &Renderer, scene: &Scene) {
    assert!(
        report.passed() && report.resolved_count >= MIN_RESOLVED_COUNT,
        "{}: {report}\n{scene}",
        renderer.adapter_name()
    );
}

#[track_caller]
fn assert_accurate(renderer: &mut Renderer, scene: &Scene, size: Size, expected: &[ExpectedSample]) {
    let field = render_field(renderer, scene, size, size.into());
    assert_passed(accuracy::check(expected, |x, y| field.smooth(x, y), Precision::Auto), renderer, scene);
}

#[test]
fn every_scene_is_accurate() {
    /// A grid on which every scene has enough resolved samples.
    const FINE_SCALE: u32 = 105;
    for backend in BACKENDS {
        let mut renderer = create_renderer(backend, Precision::Auto);
        for name in list_scene_names() {
            let scene = load_scene(&name);
            let field = render_field(&mut renderer, &scene, get_grid_size(1), get_grid_size(1).into());
            let report = accuracy::check(&load_expected_samples(&name, 1), |x, y| field.smooth(x, y), Precision::Auto);
            assert!(report.passed(), "{name} on {backend:?}: {report}");
            // The deepest scene has fewer samples than `MIN_RESOLVED_COUNT`, and all of them must be resolved.
            let min_resolved_count = MIN_RESOLVED_COUNT.min(report.sample_count);
            if report.resolved_count < min_resolved_count {
                let expected = load_expected_samples(&name, FINE_SCALE);
                let counts = render_samples(&mut renderer, &scene, get_grid_size(FINE_SCALE), &expected);
                let report = accuracy::check(&expected, |x, y| counts[&(x, y)], Precision::Auto);
                assert!(
                    report.passed() && report.resolved_count >= min_resolved_count,
                    "{name} on {backend:?}: {report}"
                );
            }
        }
    }
}

#[test]
fn gpu_with_f64_is_accurate() {
    let mut renderer = Renderer::new(Options { backend: Backend::Gpu, ..Options::default() }).unwrap();
    let size = get_grid_size(1);
    for name in ["seahorse-e4", "trap-false-interior"] {
        assert_accurate(&mut renderer, &load_scene(name), size, &load_expected_samples(name, 1));
        let has_f64 = renderer.adapter_name().contains("llvmpipe");
        assert!(!has_f64 || renderer.diagnostics().counts.direct == size.area());
    }
    // Beside the tip, orbits stay just outside the escape radius for many iterations.
    let tip = "re = -2.000002\nim = 0\nzoom = 7e6\niterations = 2000".parse().unwrap();
    assert_accurate(&mut renderer, &tip, size, &accuracy::compute_expected_samples(&tip, size, 100).unwrap());
}

#[test]
fn exact_and_baseline_precisions_are_accurate() {
    let exact_names = ["home", "bench-e14", "needle-e20", "julia-e20", "trap-julia-critical", "trap-left-of-tip"];
    let baseline_names = ["home", "seahorse-e4", "bench-e14", "julia", "trap-left-of-tip"];
    let tile = Tile { x: 32, y: 16, width: 96, height: 64 };
    let is_in_tile = |sample: &ExpectedSample| {
        sample.x.wrapping_sub(tile.x) < tile.width && sample.y.wrapping_sub(tile.y) < tile.height
    };
    for backend in BACKENDS {
        for (precision, names) in [(Precision::Exact, &exact_names[..]), (Precision::Baseline, &baseline_names)] {
            let mut renderer = create_renderer(backend, precision);
            for name in names {
                let scene = load_scene(name);
                let field = render_field(&mut renderer, &scene, get_grid_size(1), tile);
                let expected: Vec<_> = load_expected_samples(name, 1).into_iter().filter(is_in_tile).collect();
                let report = accuracy::check(&expected, |x, y| field.smooth(x - tile.x, y - tile.y), precision);
                assert_passed(report, &renderer, &scene);
            }
        }
    }
}

/// Checks a stretched view on both backends. The GPU must use extended precision.
fn assert_stretched_view_is_accurate(mut scene: Scene, stretch: f64) -> [infinity_engine::Counts; 2] {
    let size = Size::new(192, 16).unwrap();
    scene.viewport = scene.viewport.with_transform(Transform::stretch(stretch, 20.0).unwrap());
    let expected = accuracy::compute_expected_samples(&scene, size, 400).unwrap();
    BACKENDS.map(|backend| {
        let mut renderer = create_renderer(backend, Precision::Auto);
        assert_accurate(&mut renderer, &scene, size, &expected);
        let counts = renderer.diagnostics().counts;
        // The CPU's `f64` perturbation is precise enough unless the whole plan is exact.
        assert!(backend == Backend::Cpu || counts.wide > 100, "{counts:?}\n{scene}");
        counts
    })
}

#[test]
fn stretched_views_are_accurate() {
    assert_stretched_view_is_accurate(load_scene("julia-e20"), 300.0);
    assert_stretched_view_is_accurate(load_scene("seahorse-e4"), 300.0);
    // Double-single arithmetic is not enough for this stretch.
    assert_stretched_view_is_accurate(load_scene("bench-e14"), 1e5);
}

#[test]
fn stretched_view_skips_iterations_in_extended_precision() {
    for distance in [0.0, 1.0] {
        let mut scene = load_scene("ceiling-e25");
        scene.appearance.distance = distance;
        for counts in assert_stretched_view_is_accurate(scene, 100.0) {
            assert!(counts.skipped > 10 * counts.steps, "{counts:?}");
        }
    }
}

#[test]
fn tiny_delta_at_iteration_limit_needs_no_second_reference() {
    let mut scene: Scene = "re = 0\nim = 1\nzoom = 1e200".parse().unwrap();
    // At one of these limits, the squared derivative leaves the range of `f64`.
    for iterations in 60..160 {
        scene.iterations = Some(iterations);
        let mut renderer = Renderer::cpu();
        renderer.plan(&scene, get_grid_size(15)).unwrap();
        assert_eq!(renderer.diagnostics().references_computed, 1, "iterations = {iterations}");
    }
}

#[test]
fn short_period_interior_is_detected_early() {
    let scene: Scene = "re = -1.7501\nim = 0.0001\nzoom = 1e5\niterations = 2000".parse().unwrap();
    let size = get_grid_size(1);
    let mut renderer = create_renderer(Backend::Gpu, Precision::Auto);
    let field = render_field(&mut renderer, &scene, size, size.into());
    for ExpectedSample { x, y, escape } in accuracy::compute_expected_samples(&scene, size, 50).unwrap() {
        assert_eq!(field.smooth(x, y).is_some(), escape.is_some(), "column {x}, row {y}");
    }
    let counts = renderer.diagnostics().counts;
    assert!(counts.steps < 100 * size.area(), "{counts:?}");
}

#[test]
fn direct_iteration_matches_mpfr() {
    let size = get_grid_size(1);
    for name in ["home", "bench-e14", "julia-e20"] {
        let scene = load_scene(name);
        let log2_pixel = 2.0 - scene.viewport.zoom().log2() - f64::from(size.height()).log2();
        let compute_count = |x: u32, y: u32| {
            let position = Screen::from(size).at_pixel(f64::from(x) + 0.5, f64::from(y) + 0.5);
            let point = scene.viewport.point_at(position).unwrap();
            accuracy::iterate(&point, scene.julia.as_ref(), scene.iterations.unwrap(), log2_pixel)
                .map(|escape| escape.smooth)
        };
        let expected = load_expected_samples(name, 1);
        let report = accuracy::check(&expected, compute_count, Precision::Exact);
        assert!(report.passed() && report.resolved_count >= MIN_RESOLVED_COUNT, "{name}: {report}");
        let compute_biased_count = |x, y| compute_count(x, y).map(|count| count + 0.01);
        assert!(!accuracy::check(&expected, compute_biased_count, Precision::Exact).passed());
        assert!(!accuracy::check(&expected, |x, y| compute_count(x + 1, y), Precision::Auto).passed());
    }
}

#[test]
fn non_finite_counts_are_wrong() {
    let expected = load_expected_samples("home", 1);
    for count in [f64::NAN, f64::INFINITY] {
        let report = accuracy::check(&expected, |_, _| Some(count), Precision::Auto);
        assert!(
            report.resolved_count >= MIN_RESOLVED_COUNT && report.wrong_count == report.resolved_count,
            "{count}: {report}"
        );
    }
}

/// `INFINITY_DEPTH=99990` runs this near the deepest zoom.
#[test]
fn view_at_i_is_self_similar_over_twenty_octaves() {
    let depth = std::env::var("INFINITY_DEPTH").unwrap_or("1200".into());
    let size = Size::new(48, 32).unwrap();
    for backend in BACKENDS {
        let mut renderer = create_renderer(backend, Precision::Auto);
        let [outer, inner] = ["1", "1048576"].map(|factor| {
            let zoom = format!("{factor}e{depth}").parse().unwrap();
            let mut scene = Scene::new(Viewport::new(Point::parse("0", "1").unwrap(), zoom).unwrap());
            scene.iterations = Some(1_000_000);
            render_field(&mut renderer, &scene, size, size.into())
        });
        let differences =
            outer.smooth_counts().zip(inner.smooth_counts()).map(|(outer, inner)| inner.unwrap() - outer.unwrap());
        let match_count = differences.filter(|difference| (difference - 16.0).abs() < 0.01).count();
        assert!(match_count as u64 * 100 >= size.area() * 99, "{backend:?}: {match_count} pixels");
    }
}

#[test]
fn high_iteration_counts_are_accurate() {
    // Just past the cusp of the cardioid, counts are about pi over the square root of the distance.
    let scene: Scene = "re = 0.2500000001\nim = 0\nzoom = 1e17\niterations = 1000000".parse().unwrap();
    let size = Size::new(8, 8).unwrap();
    let expected = accuracy::compute_expected_samples(&scene, size, MIN_RESOLVED_COUNT as u32).unwrap();
    assert!(expected.iter().all(|sample| sample.escape.unwrap().smooth > 300_000.0));
    for backend in BACKENDS {
        assert_accurate(&mut create_renderer(backend, Precision::Auto), &scene, size, &expected);
    }
}

#[test]
fn automatic_limit_gives_no_false_interior() {
    for name in list_scene_names().iter().filter(|name| *name != "deep-e8000") {
        let mut scene = load_scene(name);
        scene.iterations = None;
        let mut escaping = load_expected_samples(name, 1);
        escaping.retain(|sample| sample.escape.is_some());
        let counts = render_samples(&mut Renderer::cpu(), &scene, get_grid_size(1), &escaping);
        let interior_count = counts.values().filter(|count| count.is_none()).count();
        assert!(escaping.len() >= MIN_RESOLVED_COUNT);
        assert!(interior_count * 100 <= escaping.len(), "{name}: {interior_count} of {}", escaping.len());
    }
}

#[test]
fn distances_match_direct_iteration() {
    let size = get_grid_size(1);
    for backend in BACKENDS {
        let mut renderer = create_renderer(backend, Precision::Auto);
        for name in ["home", "seahorse-e15", "bench-e113", "julia-e20"] {
            let mut scene = load_scene(name);
            scene.appearance.distance = 1.0;
            let field = render_field(&mut renderer, &scene, size, size.into());
            let mut resolved = load_expected_samples(name, 1);
            resolved.retain(|sample| sample.escape.is_some_and(|escape| escape.distance > 0.25));
            assert!(resolved.len() > 50);
            for ExpectedSample { x, y, escape } in resolved {
                let [right, down] = field.distance(x, y).unwrap().vector;
                let ratio = f64::from(right.hypot(down)) / escape.unwrap().distance;
                assert!((ratio - 1.0).abs() < 0.02, "{name} on {backend:?} at column {x}, row {y}: {ratio}");
            }
        }
    }
}

/// A detail of FractalShark's public view 20, whose reference orbit is a thousand million points long. The samples were
/// iterated without perturbation, by a separate model of the series method in Arb.
#[test]
fn counts_beyond_32_bits_are_accurate() {
    const SCENE: &str = r#"
        re = "-0.708629559893199373462249361171627445147997107174967546237205952965573143731438115702414538"
        im = "0.258843760578193851766291691547748715299348571148609041303770954230980996241530744255217055"
        zoom = "6.775e70"
        iterations = 50000000000
    "#;
    const SAMPLES: &str = "x,y,smooth,log2_distance
28,103,5909613397.412595,-1.597
116,12,5909613411.770061,-3.671
225,68,5909613421.847992,-5.465
204,81,5909613425.811059,-6.281
196,137,5909613480.871145,-8.258";
    let scene: Scene = SCENE.parse().unwrap();
    let size = get_grid_size(1);
    let expected = common::parse_expected_samples(SAMPLES, 1);
    for backend in BACKENDS {
        let mut renderer = create_renderer(backend, Precision::Auto);
        let field = render_field(&mut renderer, &scene, size, size.into());
        let report = accuracy::check(&expected, |x, y| field.smooth(x, y), Precision::Auto);
        assert!(report.passed() && report.resolved_count == expected.len(), "{backend:?}: {report}");
        assert!(renderer.diagnostics().reference_length < 100_000);
    }
    let automatic = Renderer::cpu().field(&scene.with_iterations(None), size).unwrap();
    let report = accuracy::check(&expected, |x, y| automatic.smooth(x, y), Precision::Auto);
    assert!(report.passed(), "automatic limit: {report}");
}
