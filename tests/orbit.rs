//! Reference orbits against direct iteration in arbitrary-precision fixed point.

use std::assert_matches;

use dashu_int::IBig;
use dashu_int::ops::{Abs, BitTest};
use infinity_engine::number::{DD, Point};
use infinity_engine::orbit::{OrbitTermination, ReferenceOrbit, ReferenceOrbitOptions};
use infinity_engine::{Error, Progress, Scene, Size};
use proptest::prelude::*;

mod exact;

/// Each iterate must be within 100 bits of its own size, or within what moving the point by
/// `2^-(bits + 40)` does to it. The check ends once neighbors are far apart.
fn compute_and_check_orbit(point: &Point, julia: Option<&Point>, iterations: u32, bits: u32) -> ReferenceOrbit {
    let orbit = ReferenceOrbit::compute(point, julia, iterations, bits, &Progress::new()).unwrap();
    let width = 2 * bits as usize + 400;
    let to_fixed_point = |point: &Point| [&point.re, &point.im].map(|part| exact::to_fixed_point(part, width));
    let [re, im] = to_fixed_point(point);
    let neighbor = [&re + (IBig::ONE << (width - bits as usize - 100)), im.clone()];
    let mut orbits = [[re, im], neighbor]
        .map(|start| julia.map_or((Default::default(), start.clone()), |c| (start, to_fixed_point(c))));
    let mut max_separation = IBig::ZERO;
    for (index, actual) in orbit.points().iter().enumerate() {
        let [(z, _), (neighbor_z, _)] = &orbits;
        max_separation = max_separation.max((&z[0] - &neighbor_z[0]).abs() + (&z[1] - &neighbor_z[1]).abs());
        if max_separation.bit_len() + 100 > width + 20 {
            assert!(index > 8, "too little of the orbit was checked");
            return orbit;
        }
        let magnitude = (&z[0]).abs().max((&z[1]).abs());
        for (part, expected) in [actual.re, actual.im].into_iter().zip(z) {
            let scale = usize::try_from(width as i32 + actual.exponent).unwrap_or(0);
            let error = (exact::to_fixed_point(&part.to_decimal().unwrap(), scale) - expected).abs();
            assert!(
                error <= (&magnitude >> 100) + (&max_separation << 60),
                "iterate {index} has an error of 2^{}",
                error.bit_len() as i64 - width as i64
            );
        }
        let is_last = index + 1 == orbit.points().len();
        assert_eq!(magnitude.bit_len() > width + 2, is_last && orbit.escaped(), "iterate {index}");
        for (z, c) in &mut orbits {
            *z = exact::iterate_once(z, c, width);
        }
    }
    assert!(orbit.escaped() || orbit.points().len() == iterations as usize + 1);
    orbit
}

#[test]
fn deep_orbits_match_fixed_point_iteration() {
    for name in ["seahorse-e4", "ceiling-e25", "minibrot-e32", "flake-e157", "bench-e533", "julia-e20"] {
        let scene = Scene::place(name).unwrap();
        let bits = scene.viewport.zoom().log2() as u32 + 10;
        let orbit = compute_and_check_orbit(scene.viewport.center(), scene.julia.as_ref(), 9000, bits);
        assert!(orbit.points().len() > 100, "{name}");
    }
}

#[test]
fn escaping_orbit_ends_before_the_limit() {
    let scene = Scene::place("early-escape").unwrap();
    let orbit = compute_and_check_orbit(scene.viewport.center(), None, 20_000, 20);
    assert!(orbit.escaped() && orbit.points().len() < 1000);
}

#[test]
fn limbs_match_points() {
    let orbit = compute_and_check_orbit(&Point::parse("-0.1", "0.65").unwrap(), None, 50, 80);
    assert_eq!(orbit.limbs().len(), 51);
    for (limbs, point) in orbit.limbs().zip(orbit.points()).skip(1) {
        for (limbs, part) in limbs.into_iter().zip([point.re, point.im]) {
            assert!((DD::from(limbs) - part * 2f64.powi(point.exponent)).hi().abs() < 2f64.powi(-95));
        }
    }
}

#[test]
fn cancelled_orbit_returns_an_error() {
    let progress = Progress::new();
    progress.cancel();
    assert_matches!(
        ReferenceOrbit::compute(&Point::default(), None, u32::MAX - 1, 64, &progress),
        Err(Error::Cancelled)
    );
}

#[test]
fn extended_orbit_matches_orbit_computed_at_once() {
    let progress = Progress::new();
    for name in ["seahorse-e4", "ceiling-e25", "flake-e157", "bench-e533", "julia-e20"] {
        let options = ReferenceOrbitOptions::from_scene(&Scene::place(name).unwrap(), Size::new(64, 36).unwrap());
        let options = options.unwrap().with_iteration_limit(20_000);
        let expected = ReferenceOrbit::from_options(&options, &progress).unwrap();
        let mut orbit = ReferenceOrbit::from_options(&options.with_iteration_limit(50), &progress).unwrap();
        assert_eq!((orbit.termination(), orbit.iteration_count()), (OrbitTermination::IterationLimit, 50), "{name}");
        for iteration_limit in [51, 10, 4096, 20_000] {
            orbit.extend(iteration_limit, &progress).unwrap();
        }
        assert_eq!(orbit.termination(), expected.termination(), "{name}");
        assert!(orbit.points() == expected.points(), "{name}");
    }
}

#[test]
fn failed_extension_leaves_the_orbit_unchanged() {
    let compute =
        |limit| ReferenceOrbit::compute(&Point::parse("-1.9", "0").unwrap(), None, limit, 60, &Progress::new());
    let mut orbit = compute(100).unwrap();
    let cancelled = Progress::new();
    cancelled.cancel();
    assert_matches!(orbit.extend(1000, &cancelled), Err(Error::Cancelled));
    assert_matches!(orbit.extend(u64::MAX, &Progress::new()), Err(Error::Invalid { .. }));
    orbit.extend(200, &Progress::new()).unwrap();
    assert!(orbit.points() == compute(200).unwrap().points());
}

#[test]
fn period_detection_stops_at_the_period_or_at_a_cycle() {
    let progress = Progress::new();
    let scene = Scene::place("minibrot-e32").unwrap();
    let orbit = ReferenceOrbit::from_scene(&scene, Size::new(64, 36).unwrap(), &progress).unwrap();
    assert_eq!((orbit.termination(), orbit.iteration_count()), (OrbitTermination::Period, 8007));

    let in_period_3_bulb = ReferenceOrbitOptions::new(Point::parse("-0.12", "0.75").unwrap(), 10_000);
    let orbit = ReferenceOrbit::from_options(&in_period_3_bulb.with_period_detection(4), &progress).unwrap();
    let OrbitTermination::Cycle { start_index } = orbit.termination() else { panic!("{orbit:?}") };
    assert_eq!((orbit.iteration_count() - start_index) % 3, 0);
}

#[test]
fn orbits_and_their_futures_are_send() {
    fn assert_send(_: impl Send) {}
    let options = ReferenceOrbitOptions::new(Point::default(), 10);
    let progress = Progress::new();
    let mut orbit = ReferenceOrbit::from_options(&options, &progress).unwrap();
    assert_send(ReferenceOrbit::from_options_async(&options, &progress));
    assert_send(orbit.extend_async(20, &progress));
    assert_send(&orbit);
}

proptest! {
    #![proptest_config(exact::create_seeded_config(200))]

    #[test]
    fn random_orbits_match_fixed_point_iteration(
        (re, im) in ("-?[01]\\.[0-9]{70}", "-?0\\.[0-9]{70}"),
        is_julia in any::<bool>(),
        bits in 10..200u32,
    ) {
        let julia = is_julia.then(|| Point::parse("-0.8", "0.156").unwrap());
        compute_and_check_orbit(&Point::parse(&re, &im).unwrap(), julia.as_ref(), 200, bits);
    }
}
