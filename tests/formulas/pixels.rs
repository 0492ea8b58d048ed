//! Both backends against samples that were iterated with MPFR.

use std::fs;

use infinity_engine::accuracy::{self, ExpectedSample};
use infinity_engine::schedule::Tile;
use infinity_engine::{Backend, Error, Formula, Options, Precision, Renderer, Scene, Size};

use crate::common::{get_grid_size, list_scene_names, load_expected_samples, load_scene, parse_expected_samples};

const DIRECTORY: &str = "tests/formulas/scenes";

fn create_renderers(precision: Precision) -> [Renderer; 2] {
    [Backend::Cpu, Backend::Gpu].map(|backend| Renderer::new(Options { backend, precision, portable: true }).unwrap())
}

fn load_case(name: &str) -> (Scene, Vec<ExpectedSample>) {
    if list_scene_names().iter().any(|known| known == name) {
        return (load_scene(name), load_expected_samples(name, 1));
    }
    let expected_csv = fs::read_to_string(format!("{DIRECTORY}/{name}.csv")).unwrap();
    (Scene::load(format!("{DIRECTORY}/{name}.toml")).unwrap(), parse_expected_samples(&expected_csv, 1))
}

#[test]
fn every_scene_is_accurate() {
    let paths = fs::read_dir(DIRECTORY).unwrap().map(|entry| entry.unwrap().path());
    let names: Vec<_> =
        paths.filter_map(|path| Some(path.file_name()?.to_str()?.strip_suffix(".toml")?.to_owned())).collect();
    assert!(names.len() >= 10);
    for mut renderer in create_renderers(Precision::Auto) {
        for name in &names {
            let (scene, expected) = load_case(name);
            let field = renderer.field(&scene, get_grid_size(1)).unwrap();
            let report = accuracy::check(&expected, |x, y| field.smooth(x, y), Precision::Auto);
            assert!(report.passed() && report.resolved_count >= 25, "{name} on {}: {report}", renderer.adapter_name());
            assert_eq!(renderer.diagnostics().gpu_failure, None);
        }
    }
}

#[test]
fn exact_precision_is_accurate() {
    let tile = Tile { x: 0, y: 0, width: 80, height: 48 };
    for mut renderer in create_renderers(Precision::Exact) {
        for name in ["ship-needle-e20", "ship-julia-e15"] {
            let (scene, mut expected) = load_case(name);
            expected.retain(|sample| sample.x < tile.width && sample.y < tile.height);
            let mut plan = renderer.plan(&scene, get_grid_size(1)).unwrap();
            let field = renderer.field_tile(&mut plan, tile).unwrap();
            let report = accuracy::check(&expected, |x, y| field.smooth(x, y), Precision::Exact);
            assert!(report.passed() && report.resolved_count >= 10, "{name} on {}: {report}", renderer.adapter_name());
            assert_eq!(renderer.diagnostics().gpu_failure, None);
        }
    }
}

/// The expected distances use the Jacobian's largest singular value. The gradient's length is at most that, and equals
/// it for a pure power.
#[test]
fn distance_estimates_match_direct_iteration() {
    let product = "re = -0.3847048544863166\nim = -0.5476375485747061\nzoom = 1e11\niterations = 400\n\
        formula = 'absx absy mul mul'"
        .parse()
        .unwrap();
    let product_samples = accuracy::compute_expected_samples(&product, get_grid_size(1), 300).unwrap();
    let cases = [
        ("power3-e60", load_case("power3-e60"), 1.01),
        ("ship-e101", load_case("ship-e101"), 1.5),
        ("not conformal", (product, product_samples), 3.0),
    ];
    for mut renderer in create_renderers(Precision::Auto) {
        for (name, (mut scene, expected), max_median_ratio) in cases.clone() {
            scene.appearance.distance = 1.0;
            let field = renderer.field(&scene, get_grid_size(1)).unwrap();
            assert!(accuracy::check(&expected, |x, y| field.smooth(x, y), Precision::Auto).passed(), "{name}");
            let get_ratio = |&ExpectedSample { x, y, escape }: &ExpectedSample| {
                let distance = escape.filter(|escape| escape.distance > 0.25)?.distance;
                let [right, down] = field.distance(x, y)?.vector;
                Some(f64::from(right.hypot(down)) / distance)
            };
            let mut ratios: Vec<_> = expected.iter().filter_map(get_ratio).collect();
            ratios.sort_by(f64::total_cmp);
            let [min, median] = [ratios[0], ratios[ratios.len() / 2]];
            assert!(ratios.len() > 100 && min > 0.95 && median < max_median_ratio, "{name}: {min}, {median}");
        }
    }
}

#[test]
fn reference_iteration_matches_mpfr() {
    let (scene, expected) = load_case("mixed-degree-e25");
    let computed = accuracy::compute_expected_samples(&scene.with_iterations(200), get_grid_size(1), 2000).unwrap();
    let mut match_count = 0;
    for sample in &expected {
        let other = computed.iter().find(|other| (other.x, other.y) == (sample.x, sample.y));
        let Some((actual, expected)) = other.and_then(|other| other.escape.zip(sample.escape)) else { continue };
        assert!(
            (actual.smooth - expected.smooth).abs() < 1e-5 && (actual.distance / expected.distance - 1.0).abs() < 0.01
        );
        match_count += 1;
    }
    assert!(match_count >= 5, "{match_count}");
}

#[test]
fn home_view_holds_the_whole_set_with_automatic_iterations() {
    let size = Size::new(96, 54).unwrap();
    let mut renderer = Renderer::cpu();
    for formula in Formula::names().flat_map(|name| [2, 5].map(|power| Formula::named(name, power).unwrap())) {
        let field = renderer.field(&Scene::home(formula.clone()), size).unwrap();
        let interior_count = field.smooth_counts().filter(Option::is_none).count();
        assert!(interior_count as u64 > size.area() / 40, "{formula}: {interior_count}");
        assert!(
            (0..size.width()).all(|x| field.smooth(x, 0).and(field.smooth(x, size.height() - 1)).is_some()),
            "{formula}"
        );
    }
}

/// A tenth of this view is chaotic, and takes every iteration up to the limit.
#[test]
fn automatic_limit_is_bounded_in_chaotic_regions() {
    let scene: Scene = "re = -1.762\nim = -0.028\nzoom = 60\nformula = 'burning-ship'".parse().unwrap();
    let size = Size::new(64, 36).unwrap();
    let mut renderer = Renderer::cpu();
    let mut count_interior =
        |scene: &Scene| renderer.field(scene, size).unwrap().smooth_counts().filter(Option::is_none).count();
    let [expected, actual] = [&scene.clone().with_iterations(300_000), &scene].map(&mut count_interior);
    assert!(actual as u64 <= expected as u64 + size.area() / 100, "{actual} and {expected}");
    assert!(renderer.diagnostics().iterations <= 1 << 14, "{:?}", renderer.diagnostics());
}

#[test]
fn baseline_precision_refuses_other_formulas() {
    let result =
        Renderer::cpu().with_precision(Precision::Baseline).field(&load_scene("ship-armada"), get_grid_size(1));
    assert!(matches!(result, Err(Error::Invalid { .. })));
}
