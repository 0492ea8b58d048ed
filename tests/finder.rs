//! The minibrot finder, against direct iteration and against a full list of short periods.

use std::assert_matches;
use std::sync::LazyLock;

use dashu_int::IBig;
use dashu_int::ops::BitTest;
use infinity_engine::number::{Decimal, Point};
use infinity_engine::orbit::{Minibrot, find_minibrot};
use infinity_engine::{
    ColorRange, Error, Offset, Palette, Progress, Renderer, Result, Scene, Screen, Size, Stage, Transform,
};
use num_complex::Complex64;
use proptest::prelude::*;

mod exact;

fn create_scene(re: impl ToString, im: impl ToString, zoom: impl ToString) -> Scene {
    format!("re = '{}'\nim = '{}'\nzoom = '{}'", re.to_string(), im.to_string(), zoom.to_string()).parse().unwrap()
}

fn get_landscape_size() -> Size {
    Size::new(64, 36).unwrap()
}

fn find_in_landscape_view(scene: &Scene) -> Result<Minibrot> {
    find_minibrot(scene, get_landscape_size(), &Progress::new())
}

fn is_in_view(point: &Point, scene: &Scene, size: Size) -> bool {
    let position = scene.viewport.position_of(point);
    let origin = Screen::from(size).at_pixel(0.0, 0.0);
    position.x.abs() <= origin.x.abs() && position.y.abs() <= origin.y.abs()
}

/// Iterates the nucleus in arbitrary-precision fixed point: it must first return to zero at its period.
fn assert_is_nucleus(minibrot: &Minibrot) {
    let bits = 256 + -minibrot.size.log2() as usize;
    let c = [&minibrot.nucleus.re, &minibrot.nucleus.im].map(|part| exact::to_fixed_point(part, bits));
    // In a minibrot, iterates near zero are on the scale of the root of its size, or below.
    let mut z = [IBig::ZERO; 2];
    let mut min_bit_length = usize::MAX;
    for step in 1..=minibrot.period {
        z = exact::iterate_once(&z, &c, bits);
        let bit_length = z[0].bit_len().max(z[1].bit_len());
        if step == minibrot.period {
            assert!(bit_length + 50 < bits - (bits - 256) / 2, "2^{bit_length} of 2^{bits} at period {step}");
            assert!(bit_length + 50 < min_bit_length, "an earlier iterate is zero too");
        }
        min_bit_length = min_bit_length.min(bit_length);
    }
}

#[test]
fn ceiling_scene_has_period_8007() {
    let minibrot = find_in_landscape_view(&Scene::place("ceiling-e25").unwrap()).unwrap();
    let expected = Scene::place("minibrot-e32").unwrap();
    assert_eq!(minibrot.period, 8007);
    assert!((&minibrot.nucleus - expected.viewport.center()).to_dd_exp().narrow().log2() < -140.0);
    assert_is_nucleus(&minibrot);
}

#[test]
fn nuclei_match_direct_iteration_at_any_depth() {
    let names = ["seahorse-e4", "early-escape", "elephants-e12", "needle-e20", "bench-e113", "bench-e533"];
    let tips = [create_scene(0, 1, "1e600"), create_scene(-2, 0, "1e1500")];
    for scene in names.map(|name| Scene::place(name).unwrap()).into_iter().chain(tips) {
        let minibrot = find_in_landscape_view(&scene).unwrap();
        assert!(is_in_view(&minibrot.nucleus, &scene, get_landscape_size()));
        assert_is_nucleus(&minibrot);
        assert_eq!(find_in_landscape_view(&minibrot.scene).unwrap().period, minibrot.period);
    }
}

#[test]
fn size_estimate_maps_the_set_onto_the_minibrot() {
    let minibrot = find_in_landscape_view(&Scene::place("bench-e14").unwrap()).unwrap();
    let does_escape = |re, im| {
        let offset = minibrot.size.to_complex() * Complex64::new(re, im);
        let [re, im] = [offset.re, offset.im].map(|part| Decimal::from_f64(part).unwrap());
        let point = &minibrot.nucleus + &Point { re, im };
        infinity_engine::accuracy::iterate(&point, None, 100 * u64::from(minibrot.period), -100.0).is_some()
    };
    assert!(!does_escape(0.2, 0.0) && !does_escape(-1.0, 0.0) && !does_escape(-0.12, 0.75));
    assert!(does_escape(0.3, 0.0) && does_escape(-1.0, 0.4) && does_escape(0.0, 1.2));
}

#[test]
fn framed_scene_preserves_appearance_and_contains_the_minibrot() {
    let mut start = Scene::place("bench-e14").unwrap();
    start.appearance.palette = Palette::named(Palette::names().last().unwrap()).unwrap();
    let appearance = start.appearance.clone();
    start.appearance.range = Some(ColorRange { start: 1.0, unit: 1.0 });
    start.viewport = start.viewport.with_transform(Transform::rotation(30.0).unwrap());
    for size in [get_landscape_size(), Size::new(36, 64).unwrap()] {
        let framed = find_minibrot(&start, size, &Progress::new()).unwrap().scene;
        assert_eq!((&framed.appearance, framed.iterations), (&appearance, None));
        assert_eq!(framed.viewport.transform(), start.viewport.transform());
        let field = Renderer::cpu().field(&framed, size).unwrap();
        let pixels = (0..size.height()).flat_map(|y| (0..size.width()).map(move |x| (x, y)));
        let interior_count = pixels.filter(|&(x, y)| field.smooth(x, y).is_none()).count();
        // The set's area is 1.51, and the shorter side is five sizes long.
        assert!((70..=90).contains(&interior_count), "{interior_count} interior pixels");
    }
}

#[test]
fn view_without_minibrot_returns_not_found() {
    // Outside the set, far outside, in the cardioid, and on the nucleus of a bulb.
    for view in [
        create_scene(1, 1, 100),
        create_scene(1e6, -1e6, 0.01),
        create_scene(-0.1, 0.1, "1e300"),
        create_scene(-1, 0, 30),
    ] {
        assert_matches!(find_in_landscape_view(&view), Err(Error::NotFound(_)), "{view}");
    }
    let error = find_in_landscape_view(&Scene::place("julia").unwrap()).unwrap_err();
    assert!(error.is_bad_input() && error.to_string().contains("Julia set has no minibrots"));
}

#[test]
fn search_reports_progress_and_can_be_cancelled() {
    let progress = Progress::new();
    find_minibrot(&Scene::place("bench-e14").unwrap(), get_landscape_size(), &progress).unwrap();
    assert_eq!((progress.stage(), progress.fraction()), (Stage::Search, 1.0));
    let progress = Progress::new();
    std::thread::scope(|scope| {
        let search =
            scope.spawn(|| find_minibrot(&Scene::place("bench-e1086").unwrap(), get_landscape_size(), &progress));
        while progress.stage() != Stage::Search && !search.is_finished() {
            std::thread::yield_now();
        }
        progress.cancel();
        assert_matches!(search.join().unwrap(), Err(Error::Cancelled));
    });
}

const MAX_LISTED_PERIOD: u32 = 10;

/// Every cardioid's nucleus up to [`MAX_LISTED_PERIOD`], by Newton's method from a circle around the set.
static CARDIOIDS: LazyLock<Vec<(u32, Complex64)>> = LazyLock::new(|| {
    let mut nuclei: Vec<(u32, Complex64)> = Vec::new();
    let mut cardioids = Vec::new();
    // The cardioid count of each period is known from the combinatorics of external angles.
    for (period, expected) in (1..=MAX_LISTED_PERIOD).zip([1, 0, 1, 3, 11, 20, 57, 108, 240, 472]) {
        let start_count = 8 << period;
        let previous_count = cardioids.len();
        for start in 0..start_count {
            let mut c =
                Complex64::from_polar(3.0, std::f64::consts::TAU * (f64::from(start) + 0.3) / f64::from(start_count));
            let root = (0..2000).find_map(|_| {
                let mut z = c;
                let mut dc = Complex64::ONE;
                let mut dz = Complex64::ONE;
                let mut dcdc = Complex64::ZERO;
                let mut dcdz = Complex64::ZERO;
                for _ in 1..period {
                    dcdc = 2.0 * (z * dcdc + dc * dc);
                    dcdz = 2.0 * (z * dcdz + dc * dz);
                    dc = 2.0 * z * dc + 1.0;
                    dz *= 2.0 * z;
                    z = z * z + c;
                    if z.norm_sqr() > 1e100 {
                        break;
                    }
                }
                let step = z / dc;
                c -= step;
                (step.norm() < 1e-13).then(|| (c, -(dcdc / (2.0 * dc) + dcdz / dz) / (dc * dz)))
            });
            if let Some((c, shape)) = root.filter(|(c, _)| nuclei.iter().all(|(_, other)| (c - other).norm() > 1e-9)) {
                nuclei.push((period, c));
                cardioids.extend((shape.re < 0.5).then_some((period, c)));
            }
        }
        assert_eq!(cardioids.len() - previous_count, expected, "period {period}");
    }
    cardioids
});

fn to_point(c: Complex64) -> Point {
    Point::parse(&c.re.to_string(), &c.im.to_string()).unwrap()
}

proptest! {
    #![proptest_config(exact::create_seeded_config(400))]

    #[test]
    fn result_has_the_lowest_listed_period(
        cardioid_index in any::<prop::sample::Index>(),
        (x, y) in (-3.0..3.0, -3.0..3.0),
        zoom in (0.0..4.0).prop_map(|power| 10f64.powf(power)),
        (width, height) in (10..100u32, 10..100u32),
        (stretch, angle) in (prop_oneof![Just(1.0), 1.0..5.0], 0.0..360.0),
    ) {
        let center = cardioid_index.get(&CARDIOIDS).1 + Complex64::new(x, y) / zoom;
        let mut view = create_scene(center.re, center.im, zoom);
        let size = Size::new(width, height).unwrap();
        view.viewport = view.viewport.with_transform(Transform::stretch(stretch, angle).unwrap());
        let lowest = CARDIOIDS.iter().find(|(_, c)| is_in_view(&to_point(*c), &view, size)).map(|&(period, _)| period);
        let result = find_minibrot(&view, size, &Progress::new());
        let period = result.as_ref().ok().map(|minibrot| minibrot.period);
        prop_assert_eq!(period.filter(|&period| period <= MAX_LISTED_PERIOD), lowest);
        if let Ok(minibrot) = result {
            prop_assert!(is_in_view(&minibrot.nucleus, &view, size));
            assert_is_nucleus(&minibrot);
        }
    }
}

proptest! {
    #![proptest_config(exact::create_seeded_config(60))]

    /// Above `MAX_LISTED_PERIOD`, searches of different quadtree nodes must agree.
    #[test]
    fn subviews_contain_no_lower_period(
        name in prop::sample::select(&["seahorse-e15", "elephants-e12", "needle-e20", "bench-e14", "bench-e113"][..]),
        depth in 0.1..1.0f64,
        zooms in prop::array::uniform4((-0.8..0.8, -0.5..0.5, 1.5..20.0)),
    ) {
        let viewport = Scene::place(name).unwrap().viewport;
        let view = create_scene(&viewport.center().re, &viewport.center().im, (viewport.zoom().log2() * depth).exp2());
        let lowest = find_in_landscape_view(&view).unwrap();
        for (x, y, factor) in zooms {
            let mut subview = view.clone();
            subview.viewport.zoom_about(Offset { x, y }, factor).unwrap();
            let period = find_in_landscape_view(&subview).map_or(u32::MAX, |minibrot| minibrot.period);
            prop_assert!(period >= lowest.period);
            prop_assert!(period == lowest.period || !is_in_view(&lowest.nucleus, &subview, get_landscape_size()));
        }
    }
}
