use pollster::block_on;

use crate::geometry::Size;
use crate::orbit::exact::ExactReference;
use crate::orbit::finder::{find_minibrot, find_minibrot_async};
use crate::orbit::reference::Reference;
use crate::orbit::reference_orbit::ReferenceOrbit;
use crate::progress::{Progress, run_time_sliced};
use crate::scene::Scene;

const MAX_YIELD_INTERVAL: usize = 4096;

fn compute_orbit(name: &str) -> ReferenceOrbit {
    ReferenceOrbit::from_scene(&Scene::place(name).unwrap(), Size::new(64, 36).unwrap(), &Progress::new()).unwrap()
}

#[test]
fn time_sliced_references_yield_and_match_unsliced_ones() {
    for name in ["ceiling-e25", "bench-e533", "julia-e20"] {
        let params = compute_orbit(name).params().clone();
        let progress = Progress::new();
        let expected = block_on(Reference::compute(&params, true, &progress)).unwrap();
        let expected_exact = block_on(ExactReference::compute(&params, &progress)).unwrap();
        let (actual, yield_count) = run_time_sliced(&progress, Reference::compute(&params, true, &progress));
        assert_eq!((&actual.points, &actual.ranges), (&expected.points, &expected.ranges), "{name}");
        assert_eq!(format!("{:?}", actual.bla), format!("{:?}", expected.bla), "{name}");
        let (exact, orbit_yield_count) = run_time_sliced(&progress, ExactReference::compute(&params, &progress));
        assert_eq!(exact.points, expected_exact.points, "{name}");
        assert!(
            orbit_yield_count > exact.points.len() / MAX_YIELD_INTERVAL,
            "{name}: the orbit yielded {orbit_yield_count} times"
        );
        assert!(yield_count > orbit_yield_count, "{name}: the BLA table did not yield");
    }
}

#[test]
fn converted_orbit_matches_computed_reference() {
    for name in ["ceiling-e25", "bench-e533", "julia-e20"] {
        let orbit = compute_orbit(name);
        let progress = Progress::new();
        let expected = block_on(Reference::compute(orbit.params(), true, &progress)).unwrap();
        let (actual, _) = run_time_sliced(&progress, orbit.to_reference(true, &progress));
        assert!(actual.matches_exactly(orbit.params(), true));
        assert_eq!((&actual.ranges, actual.points.len()), (&expected.ranges, expected.points.len()), "{name}");
        for (actual, expected) in actual.points.iter().zip(&expected.points) {
            assert!((actual - expected).norm() <= 1e-15 * expected.norm(), "{name}: {actual} != {expected}");
        }
        assert!(actual.bla.steps.len().abs_diff(expected.bla.steps.len()) <= expected.bla.steps.len() / 50, "{name}");
    }
}

#[test]
fn time_sliced_search_yields_and_finds_the_same_minibrot() {
    let scene = Scene::place("ceiling-e25").unwrap();
    let size = Size::new(64, 36).unwrap();
    let progress = Progress::new();
    let expected = find_minibrot(&scene, size, &progress).unwrap();
    let (actual, yield_count) = run_time_sliced(&progress, find_minibrot_async(&scene, size, &progress));
    assert_eq!(actual, expected);
    // The reference orbit, the search and at least two Newton passes each iterate the whole period.
    assert!(yield_count >= 4 * (expected.period as usize / MAX_YIELD_INTERVAL), "yielded {yield_count} times");
}
