//! Every pixel of whole frames, against direct iteration.
//!
//! `INFINITY_FRAMES=0..2000` chooses the seeds, and `INFINITY_BACKEND=cpu` or `gpu` one backend.

#[path = "../common/backends.rs"]
mod backends;
mod generator;
mod oracle;

use std::sync::Mutex;

use backends::{create_selected_renderers, get_seeds};
use infinity_engine::accuracy::{self, ExpectedSample};
use infinity_engine::{Precision, Renderer, Scene, Size};

const MIN_RESOLVED_COUNT: usize = 100;

fn count_resolved(expected: &[ExpectedSample]) -> usize {
    expected.iter().filter(|pixel| pixel.escape.is_some_and(|escape| escape.distance > 0.25)).count()
}

/// Returns whether every pixel from `renderer` meets the accuracy rule, and a one-line summary of the errors.
fn check_frame(renderer: &mut Renderer, scene: &Scene, size: Size, expected: &[ExpectedSample]) -> (bool, String) {
    const MAX_INTERIOR_FRACTION_ERROR: f64 = 0.02;
    let field = renderer.field(scene, size).unwrap();
    let diagnostics = renderer.diagnostics();
    assert_eq!(diagnostics.gpu_failure, None);
    // A point that escapes in the last few iterations may have a neighbor that does not.
    let max_count = (scene.iterations.unwrap() - 3) as f64;
    let checked: Vec<_> =
        expected.iter().filter(|pixel| pixel.escape.is_some_and(|escape| escape.smooth < max_count)).copied().collect();
    let report = accuracy::check(&checked, |x, y| field.smooth(x, y), Precision::Auto);
    // Next to the set, single pixels escape or not by chance, so only the totals must agree.
    let expected_interior_count = expected.iter().filter(|pixel| pixel.escape.is_none()).count();
    let interior_count = field.smooth_counts().filter(Option::is_none).count();
    let interior_error = interior_count.abs_diff(expected_interior_count) as f64 / size.area() as f64;
    let passed =
        report.wrong_count == 0 && report.distribution_gap <= 0.25 && interior_error <= MAX_INTERIOR_FRACTION_ERROR;
    let summary = format!(
        "{}: {}/{} resolved wrong, worst {:.4} px; interior fraction off by {interior_error:.4}; {} in extended precision",
        renderer.adapter_name(),
        report.wrong_count,
        report.resolved_count,
        report.max_displacement,
        diagnostics.counts.wide
    );
    (passed, summary)
}

fn assert_frame_is_accurate(scene: &str, size: &str) {
    let scene = scene.parse().unwrap();
    let size = size.parse().unwrap();
    let expected = oracle::compute_frame(&scene, size);
    assert!(count_resolved(&expected) >= MIN_RESOLVED_COUNT);
    for mut renderer in create_selected_renderers() {
        let (passed, summary) = check_frame(&mut renderer, &scene, size, &expected);
        assert!(passed, "{summary}");
    }
}

#[test]
fn pixels_that_cross_a_neck_more_often_than_the_reference_are_accurate() {
    assert_frame_is_accurate("re = -0.75\nim = 0.0001\nzoom = 1.07e9\niterations = 70000", "96x54");
}

#[test]
fn slow_pixels_in_a_narrow_neck_are_not_periodic() {
    assert_frame_is_accurate("re = -0.75\nim = 0.00001\nzoom = 1.07e11\niterations = 700000", "34x34");
}

#[test]
fn thin_strip_beside_minibrot_is_accurate() {
    assert_frame_is_accurate("re = -0.743643805117\nim = 0.131825904205\nzoom = 1e11\niterations = 5000", "2048x2");
}

#[test]
fn minibrot_boundary_is_accurate() {
    assert_frame_is_accurate(
        "re = -1.74772857461505\nim = 0.00533006412718\nzoom = 1.31e9\niterations = 12000",
        "192x108",
    );
}

#[test]
fn oracle_matches_wide_integer_iteration() {
    for name in ["seahorse-e15", "julia"] {
        let scene = Scene::place(name).unwrap();
        let size = Size::new(32, 18).unwrap();
        let frame = oracle::compute_frame(&scene, size);
        let get_count = |x: u32, y: u32| frame[(y * size.width() + x) as usize].escape.map(|escape| escape.smooth);
        let report = accuracy::check(
            &accuracy::compute_expected_samples(&scene, size, 200).unwrap(),
            get_count,
            Precision::Exact,
        );
        assert!(report.passed() && report.resolved_count >= 50, "{name}: {report}");
    }
}

#[test]
fn seeded_hard_frames_are_accurate() {
    let seeds = Mutex::new(get_seeds("INFINITY_FRAMES", 0..7));
    let renderers = Mutex::new(create_selected_renderers());
    let failures = Mutex::new(Vec::new());
    let check_seed = |seed: u32| {
        let mut candidates = generator::generate_frames(seed.into()).map(|frame| {
            let expected = oracle::compute_frame(&frame.scene, frame.size);
            (frame, expected)
        });
        let (frame, expected) =
            candidates.find(|(_, expected)| count_resolved(expected) >= MIN_RESOLVED_COUNT).unwrap();
        for renderer in renderers.lock().unwrap().iter_mut() {
            let (passed, summary) = check_frame(renderer, &frame.scene, frame.size, &expected);
            let line = format!("seed {seed}, {:?} at {} on {summary}", frame.kind, frame.size);
            println!("{line}");
            if !passed {
                failures.lock().unwrap().push(format!("{line}\n{}", frame.scene));
            }
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().unwrap().get() {
            scope.spawn(|| std::iter::from_fn(|| seeds.lock().unwrap().next()).for_each(check_seed));
        }
    });
    let failures = failures.into_inner().unwrap();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
