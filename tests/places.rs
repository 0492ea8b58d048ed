//! Deep views from a seeded generator, each compared with direct wide-integer iteration.
//!
//! `INFINITY_PLACES=0..1000` chooses the seeds of `z^2 + c`, `INFINITY_FORMULAS` those of random formulas, and
//! `INFINITY_BACKEND=cpu` or `gpu` one backend.

#[path = "common/backends.rs"]
mod backends;
#[path = "common/samples.rs"]
mod samples;

use std::f64::consts::LOG10_2;
use std::ops::Range;

use backends::{create_selected_renderers, get_seeds};
use fastrand::Rng;
use infinity_engine::accuracy::{self, AccuracyReport};
use infinity_engine::number::{Decimal, Point};
use infinity_engine::orbit::{find_minibrot, unskew};
use infinity_engine::{Formula, Offset, Precision, Progress, Renderer, Scene, Screen, Size, Transform, Viewport};
use samples::render_samples;

/// Direct iteration to a higher limit would take minutes.
const MAX_ITERATIONS: u64 = 40_000;
const SAMPLE_COUNT: u32 = 128;
const MIN_RESOLVED_COUNT: usize = 30;

fn sample_uniform(rng: &mut Rng, range: Range<f64>) -> f64 {
    range.start + (range.end - range.start) * rng.f64()
}

fn get_log10_zoom(scene: &Scene) -> f64 {
    scene.viewport.zoom().log2() * LOG10_2
}

fn magnify_scene(scene: &mut Scene, decades: f64) {
    let log10_zoom = (get_log10_zoom(scene) + decades).max(0.0);
    let zoom = format!("{}e{}", 10f64.powf(log10_zoom.fract()), log10_zoom.trunc()).parse().unwrap();
    scene.viewport = Viewport::new(scene.viewport.center().clone(), zoom).unwrap();
}

fn create_scene_at(center: Point) -> Scene {
    Scene::new(Viewport::new(center, Decimal::from(1)).unwrap())
}

struct EscapingPixel {
    x: u32,
    y: u32,
    count: f64,
    distance: f32,
}

/// Zooms toward the boundary, each time into a pixel whose count is below `iteration_quantile` of those beside the set.
/// A quantile of 0 leads to Misiurewicz points.
fn zoom_to_boundary(
    mut scene: Scene,
    log10_zoom: f64,
    iteration_quantile: f64,
    is_on_real_axis: bool,
    rng: &mut Rng,
) -> Scene {
    let size = Size::new(33, if is_on_real_axis { 1 } else { 33 }).unwrap();
    let mut renderer = Renderer::cpu();
    let mut limit = 2000;
    while get_log10_zoom(&scene) < log10_zoom && limit < MAX_ITERATIONS {
        let mut probe = scene.clone();
        probe.iterations = Some(limit);
        probe.appearance.distance = 1.0;
        let field = renderer.field(&probe, size).unwrap();
        let get_pixel = |(x, y)| {
            let [right, down] = field.distance(x, y)?.vector;
            Some(EscapingPixel { x, y, count: field.smooth(x, y)?, distance: right.hypot(down) })
        };
        let positions = (0..size.height()).flat_map(|y| (0..size.width()).map(move |x| (x, y)));
        let mut candidates: Vec<_> = positions.filter_map(get_pixel).collect();
        candidates.sort_by(|a, b| a.distance.total_cmp(&b.distance));
        candidates.truncate(candidates.partition_point(|pixel| pixel.distance < 0.2).max(1));
        candidates.sort_by(|a, b| a.count.total_cmp(&b.count));
        let index = sample_uniform(rng, iteration_quantile / 2.0..iteration_quantile) * candidates.len() as f64;
        let Some(pixel) = candidates.get(index as usize) else { break };
        limit = (2.0 * pixel.count) as u64 + 2000;
        let target = Screen::from(size).at_pixel(f64::from(pixel.x) + 0.5, f64::from(pixel.y) + 0.5);
        scene.viewport.pan(Offset { x: -target.x, y: -target.y }).unwrap();
        scene.viewport.zoom_about(Offset::CENTER, sample_uniform(rng, 2.0..12.0)).unwrap();
    }
    scene.iterations = Some(limit.min(MAX_ITERATIONS));
    scene
}

/// A view centered on the lowest-period minibrot in `scene`, at a zoom between that of `scene` and its own.
fn zoom_to_minibrot(scene: Scene, rng: &mut Rng) -> Scene {
    let Ok(minibrot) = find_minibrot(&scene, Size::new(64, 64).unwrap(), &Progress::new()) else { return scene };
    let mut framed = minibrot.scene;
    let decade_range = if rng.bool() { -2.0..2.0 } else { 0.0..get_log10_zoom(&framed) - get_log10_zoom(&scene) };
    magnify_scene(&mut framed, -sample_uniform(rng, decade_range));
    framed.iterations = Some((100 * u64::from(minibrot.period)).clamp(2000, MAX_ITERATIONS));
    framed
}

/// `seed` selects the kind of view, and `rng` its parameters.
fn generate_view(seed: u32, rng: &mut Rng) -> (Scene, Size) {
    const SPECIAL_POINTS: [(&str, &str); 5] =
        [("-2", "0"), ("0", "1"), ("-1.75", "0"), ("0.25", "0"), ("-1.4011551890920506", "0")];
    let log10_zoom = 401f64.powf(rng.f64().sqrt()) - 1.0;
    let quantile = rng.f64().sqrt();
    let home = Scene::default();
    let mut scene = match seed % 8 {
        0 | 1 => zoom_to_boundary(home, log10_zoom, quantile, false, rng),
        2 | 3 => zoom_to_minibrot(zoom_to_boundary(home, log10_zoom / 2.0, quantile, false, rng), rng),
        4 => zoom_to_boundary(home, log10_zoom, 0.0, false, rng),
        5 => {
            let (re, im) = SPECIAL_POINTS[seed as usize / 8 % SPECIAL_POINTS.len()];
            let mut scene = create_scene_at(Point::parse(re, im).unwrap());
            magnify_scene(&mut scene, log10_zoom);
            zoom_to_boundary(scene, log10_zoom + 2.0, quantile, im == "0", rng)
        }
        _ => {
            let parameter = zoom_to_boundary(home, sample_uniform(rng, 0.5..12.0), quantile, false, rng);
            let mut scene = create_scene_at(Point::default());
            scene.julia = Some(parameter.viewport.center().clone());
            if rng.f64() < 0.3 {
                magnify_scene(&mut scene, log10_zoom.min(get_log10_zoom(&parameter)) / 2.0);
            }
            zoom_to_boundary(scene, log10_zoom, quantile, false, rng)
        }
    };
    let size = perturb_view(&mut scene, rng);
    (scene, size)
}

/// Moves and stretches the view at random, and returns a size for it.
fn perturb_view(scene: &mut Scene, rng: &mut Rng) -> Size {
    // Off the boundary, the center escapes before many of the pixels do.
    if rng.bool() {
        scene.viewport.pan(Offset { x: sample_uniform(rng, -0.4..0.4), y: sample_uniform(rng, -0.4..0.4) }).unwrap();
    }
    if rng.bool() {
        let stretch = Transform::stretch(sample_uniform(rng, 0.0..2.0).powi(3).exp2(), 180.0 * rng.f64()).unwrap();
        let transform = Transform::rotation(360.0 * rng.f64()).unwrap().after(stretch).unwrap();
        scene.viewport = scene.viewport.clone().with_transform(transform);
    }
    let height = sample_uniform(rng, 7.0..13.5).exp2();
    let width = height * sample_uniform(rng, -1.5..1.5).exp2();
    Size::new(width as u32, height as u32).unwrap()
}

fn generate_formula(rng: &mut Rng) -> Formula {
    const REFLECTIONS: [&str; 4] = ["absx", "absy", "negx", "negy"];
    const POWERS: [&str; 8] =
        ["sqr", "sqr", "sqr", "sqr", "store sqr mul", "sqr sqr", "store sqr sqr mul", "store sqr mul sqr"];
    const OTHER_WORDS: [&str; 7] = ["sqr", "mul", "mul", "store", "scale{0.6,0.8}", "scale{-1.7,0.3}", "scale{0,0.4}"];
    let generate_line = |rng: &mut Rng| {
        let mut words = Vec::from_fn(rng.usize(0..3), |_| rng.choice(REFLECTIONS).unwrap());
        words.extend(rng.choice(POWERS));
        for _ in 0..rng.usize(0..4) {
            words.extend(if rng.bool() { rng.choice(REFLECTIONS) } else { rng.choice(OTHER_WORDS) });
        }
        words.join(" ")
    };
    loop {
        let line_count = rng.choice([1, 1, 1, 2, 2, 3, 5]).unwrap();
        if let Ok(formula) = Formula::from_lines(Vec::from_fn(line_count, |_| generate_line(rng))) {
            return formula;
        }
    }
}

/// Consecutive seeds share a formula, whose shaders take long to compile.
fn generate_formula_view(seed: u32, rng: &mut Rng) -> (Scene, Size) {
    const SEEDS_PER_FORMULA: u32 = 5;
    let home = Scene::home(generate_formula(&mut Rng::with_seed((seed / SEEDS_PER_FORMULA).into())));
    let log10_zoom = 401f64.powf(rng.f64()) - 1.0;
    let quantile = 0.7 * rng.f64();
    let mut scene = match seed % SEEDS_PER_FORMULA {
        0 | 1 => zoom_to_boundary(home, log10_zoom, quantile, false, rng),
        2 => zoom_to_minibrot(zoom_to_boundary(home, log10_zoom / 4.0, quantile, false, rng), rng),
        3 => zoom_to_boundary(create_scene_at(Point::default()).with_formula(home.formula), log10_zoom, 0.0, true, rng),
        _ => {
            let parameter = zoom_to_boundary(home, sample_uniform(rng, 0.5..6.0), quantile, false, rng);
            let julia = create_scene_at(Point::default()).with_julia(parameter.viewport.center().clone());
            zoom_to_boundary(julia.with_formula(parameter.formula), log10_zoom, quantile, false, rng)
        }
    };
    let size = perturb_view(&mut scene, rng);
    let unskewed = rng.bool().then(|| unskew(&scene, &Progress::new()).ok()).flatten();
    (unskewed.unwrap_or(scene), size)
}

/// The report of each of `renderers`.
fn check_view(renderers: &mut [Renderer], scene: &Scene, size: Size) -> Vec<AccuracyReport> {
    let expected = accuracy::compute_expected_samples(scene, size, SAMPLE_COUNT).unwrap();
    let check_renderer = |renderer: &mut Renderer| {
        let counts = render_samples(renderer, scene, size, &expected);
        let report = accuracy::check(&expected, |x, y| counts[&(x, y)], Precision::Auto);
        let diagnostics = renderer.diagnostics();
        println!(
            "  zoom 1e{:.0} at {size} on {}: {report}; {} in extended precision, {} references",
            get_log10_zoom(scene),
            renderer.adapter_name(),
            diagnostics.counts.wide,
            diagnostics.references_computed
        );
        report
    };
    renderers.iter_mut().map(check_renderer).collect()
}

/// Whether direct iteration changes which samples escape when the view moves by a millionth of a pixel. That is so
/// where the iteration limit cuts through a chaotic region, which formulas with folds have.
fn is_truth_unstable(scene: &Scene, size: Size) -> bool {
    let mut moved = scene.clone();
    moved.viewport.pan(Screen::from(size).by_points(1e-6, 1e-6)).unwrap();
    let [expected, actual] =
        [scene, &moved].map(|scene| accuracy::compute_expected_samples(scene, size, SAMPLE_COUNT).unwrap());
    let get_count = |x, y| Some(actual.iter().find(|sample| (sample.x, sample.y) == (x, y))?.escape?.smooth);
    !accuracy::check(&expected, get_count, Precision::Auto).passed()
}

fn assert_view_is_accurate(scene: &str, size: &str) {
    for report in check_view(&mut create_selected_renderers(), &scene.parse().unwrap(), size.parse().unwrap()) {
        assert!(report.passed() && report.resolved_count >= MIN_RESOLVED_COUNT, "{report}");
    }
}

#[test]
fn rotated_view_beside_tip_is_accurate() {
    let scene = "re = '-2.0000020405327005794559667914'\nim = '-0.000000033111633445056326602'\nzoom = 6884237\n\
        iterations = 2022\ntransform = [[0.33782136, 0.92882803], [-0.9830428, 0.25730252]]";
    assert_view_is_accurate(scene, "851x1736");
}

/// Bounded orbits of this formula leave the disk of radius 2.
#[test]
fn formula_with_small_constant_is_accurate() {
    let scene = "re = '0.5723405446997883310853351882414736147397265101192415089994934'\n\
        im = '2.3117518833357512253866119710578853917322688773310324875528626'\nzoom = 2.19e41\niterations = 3163\n\
        formula = 'absy sqr scale{0,0.4}'";
    assert_view_is_accurate(scene, "640x1200");
}

/// The terms of each pixel's offset cancel.
#[test]
fn nearly_singular_transform_is_accurate() {
    let scene = "re = 0\nim = 1\nzoom = 1e340\niterations = 4000\n\
        transform = [[33.30139358903294, 36.343358745441876], [129.67268058880802, 141.5478525701853]]";
    assert_view_is_accurate(scene, "7031x5245");
}

#[test]
fn seeded_views_are_accurate() {
    assert_seeds_are_accurate(get_seeds("INFINITY_PLACES", 0..16), generate_view);
}

#[test]
fn seeded_formulas_are_accurate() {
    assert_seeds_are_accurate(get_seeds("INFINITY_FORMULAS", 0..15), generate_formula_view);
}

fn assert_seeds_are_accurate(seeds: Range<u32>, generate_view: fn(u32, &mut Rng) -> (Scene, Size)) {
    const MAX_VIEWS_PER_SEED: usize = 50;
    let mut renderers = create_selected_renderers();
    let mut failures = Vec::new();
    for seed in seeds {
        println!("seed {seed}");
        let mut rng = Rng::with_seed(seed.into());
        // Every view must pass, and a seed generates views until one has enough resolved samples.
        let has_resolved_view = (0..MAX_VIEWS_PER_SEED).any(|_| {
            let (scene, size) = generate_view(seed, &mut rng);
            let reports = check_view(&mut renderers, &scene, size);
            if !scene.formula.is_quadratic()
                && reports.iter().all(|report| report.wrong_count == 0 && !report.passed())
                && is_truth_unstable(&scene, size)
            {
                println!("  direct iteration fails the rule against itself here, so the seed takes another view");
                return false;
            }
            let failed = reports.iter().zip(&renderers).filter(|(report, _)| !report.passed());
            failures.extend(failed.map(|(report, renderer)| {
                format!("seed {seed} at {size} on {}: {report}\n{scene}", renderer.adapter_name())
            }));
            reports[0].resolved_count >= MIN_RESOLVED_COUNT
        });
        assert!(has_resolved_view, "seed {seed} gives no view with {MIN_RESOLVED_COUNT} resolved samples");
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
