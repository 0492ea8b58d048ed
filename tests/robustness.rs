//! Extreme values through the public API: each call gives a valid result or an error that names its input.

use std::assert_matches;

use infinity_engine::number::Point;
use infinity_engine::orbit::{ReferenceOrbit, find_minibrot};
use infinity_engine::schedule::Tile;
use infinity_engine::{
    Color, ColorRange, Curve, Depth, Error, Offset, Palette, Precision, Progress, Renderer, Result, Scene, Screen,
    Size, Stop, Transform, Viewport, accuracy, limits,
};
use proptest::prelude::*;
use proptest::sample::select;

mod exact;

/// The value, or `None` if the input was rejected. Panics on any other error.
#[track_caller]
fn get_if_accepted<T>(result: Result<T>) -> Option<T> {
    result.inspect_err(|error| assert!(error.is_bad_input() && error.to_string().len() < 600, "{error}")).ok()
}

fn generate_float() -> impl Strategy<Value = f64> {
    const EDGES: &[f64] = &[f64::NAN, f64::INFINITY, f64::MAX, 1e15, 1e10, 1e9, 4.0, 1.0, 1e-9, 5e-324, 0.0];
    prop_oneof![select(EDGES), select(EDGES).prop_map(|edge| -edge), 0.0..1.0, prop::num::f64::ANY]
}

fn generate_integer() -> impl Strategy<Value = u32> {
    prop_oneof![select(&[0, 1, limits::SIDE, limits::SIDE + 1, 1 << 31, u32::MAX - 1, u32::MAX][..]), 1..12u32]
}

fn generate_size() -> impl Strategy<Value = Size> {
    let generate_dimension = || prop_oneof![2 => Just(1), 4 => 1..12u32, 1 => Just(limits::SIDE)];
    (generate_dimension(), generate_dimension()).prop_map(|(width, height)| Size::new(width, height).unwrap())
}

fn generate_point() -> impl Strategy<Value = Point> {
    const PARTS: &[&str] =
        &["0", "0", "-2", "0.25", "-0.75", "1", "-1", "2", "3.999999", "-4", "1e6", "-1e6", "1e-400", "1e-9000"];
    (select(PARTS), select(PARTS)).prop_map(|(re, im)| Point::parse(re, im).unwrap())
}

fn generate_transform() -> impl Strategy<Value = Transform> {
    let generate_scale = || select(&[1.0, -1.0, 1e9, 1e-9, 1.0001e-9, 3e4][..]);
    (generate_scale(), generate_scale(), select(&[0.0, 45.0, 90.0][..])).prop_map(|(x, y, degrees)| {
        let rotated =
            Transform::from_rows([[x, 0.0], [0.0, y]]).and_then(|scaled| Transform::rotation(degrees)?.after(scaled));
        get_if_accepted(rotated).unwrap_or_default()
    })
}

/// Valid scenes with boundary values.
fn generate_scene() -> impl Strategy<Value = Scene> {
    let zoom = select(&["0.01", "1", "1e7", "1e25", "1e38", "1e308", "1e700"][..]);
    let appearance = (any::<[bool; 4]>(), select(&Curve::ALL[..]), select(&[1e-9, 1e10][..]));
    (
        generate_point(),
        zoom,
        generate_transform(),
        prop::option::of(generate_point()),
        select(&[1, 2, 300][..]),
        appearance,
    )
        .prop_map(
            |(center, zoom, transform, julia, iterations, ([relief, distance, pinned, sampled], curve, extreme))| {
                let mut scene =
                    Scene::new(Viewport::new(center, zoom.parse().unwrap()).unwrap().with_transform(transform));
                scene.julia = julia;
                scene.iterations = Some(iterations);
                scene.samples = if sampled { 16 } else { 1 };
                let appearance = &mut scene.appearance;
                appearance.relief = relief.into();
                appearance.distance = distance.into();
                appearance.curve = curve;
                appearance.cycle = extreme;
                appearance.range = pinned.then_some(ColorRange { start: -extreme, unit: extreme });
                scene
            },
        )
}

proptest! {
    #![proptest_config(exact::create_seeded_config(2000))]

    #[test]
    fn navigation_result_round_trips(
        scene in generate_scene(),
        [x, y, amount, pixels_per_point] in prop::array::uniform4(generate_float()),
        size in generate_size(),
    ) {
        let screen = Screen { size, pixels_per_point };
        for position in [Offset { x, y }, screen.at_point(x, y), Offset::CENTER] {
            let mut scenes = [scene.clone(), scene.clone(), scene.clone()];
            let [panned, zoomed, rotated] = scenes.each_mut().map(|moved| &mut moved.viewport);
            let results = [panned.pan(position), zoomed.zoom_about(position, amount), rotated.rotate_about(position, amount)];
            for (result, moved) in results.into_iter().zip(scenes) {
                prop_assert!(get_if_accepted(result).is_some() || moved == scene);
                prop_assert!(moved.to_string().parse::<Scene>().unwrap() == moved);
            }
        }
    }

    #[test]
    fn constructed_transform_round_trips([a, b, c, d] in prop::array::uniform4(generate_float())) {
        let results = [Transform::from_rows([[a, b], [c, d]]), Transform::rotation(a), Transform::stretch(a, b)];
        for transform in results.into_iter().filter_map(get_if_accepted) {
            let scene = Scene::new(Viewport::default().with_transform(transform));
            prop_assert_eq!(scene.to_string().parse::<Scene>().unwrap(), scene);
        }
    }

    #[test]
    fn size_is_accepted_only_within_limit(width in generate_integer(), height in generate_integer()) {
        let fits = [width, height].iter().all(|dimension| (1..=262_144).contains(dimension));
        prop_assert_eq!(get_if_accepted(Size::new(width, height)).is_some(), fits);
        prop_assert_eq!(get_if_accepted(format!("{width}x{height}").parse::<Size>()).is_some(), fits);
    }

    #[test]
    fn single_color_palette_is_constant(positions in prop::collection::vec(generate_float(), 0..3), position in generate_float()) {
        let color = Color([200, 100, 0]);
        let stops = positions.into_iter().map(|position| Stop { position, color }).collect();
        if let Some(palette) = get_if_accepted(Palette::new(stops)) {
            prop_assert_eq!(palette.color_at(position), color);
        }
    }

    #[test]
    fn scene_renders_if_and_only_if_valid(key in 0..10, value in generate_float(), count in generate_integer()) {
        let mut scene: Scene = "re = 1\nim = 1\nzoom = 9\niterations = 9".parse().unwrap();
        let appearance = &mut scene.appearance;
        match key {
            0 => scene.iterations = Some(count.into()),
            1 => scene.samples = count,
            2 => appearance.range = Some(ColorRange { start: value, unit: 1.0 }),
            3 => appearance.range = Some(ColorRange { start: 0.0, unit: value }),
            _ => *[&mut appearance.cycle, &mut appearance.offset, &mut appearance.contrast, &mut appearance.relief, &mut appearance.light_angle, &mut appearance.distance]
                [key as usize - 4] = value,
        }
        let is_valid = get_if_accepted(scene.validate()).is_some();
        prop_assert_eq!(get_if_accepted(Renderer::cpu().render(&scene, Size::new(1, 1).unwrap())).is_some(), is_valid);
        prop_assert_eq!(scene.to_string().parse::<Scene>().is_ok(), is_valid);
    }
}

proptest! {
    #![proptest_config(exact::create_seeded_config(400))]

    #[test]
    fn extreme_scenes_render_only_tiles_in_bounds(
        scene in generate_scene(),
        size in generate_size(),
        precision in select(&[Precision::Auto, Precision::Auto, Precision::Exact, Precision::Baseline][..]),
        [x, y, width, height] in prop::array::uniform4(generate_integer()),
    ) {
        let mut renderer = Renderer::cpu().with_precision(precision);
        let Some(mut plan) = get_if_accepted(renderer.plan(&scene, size)) else {
            prop_assert_eq!(precision, Precision::Baseline);
            return Ok(());
        };
        let last_pixel = Tile { x: size.width() - 1, y: size.height() - 1, width: 1, height: 1 };
        prop_assert_eq!(renderer.render_tile(&mut plan, last_pixel, Depth::Sixteen).unwrap().rgba.len(), 8);
        let field = renderer.field_tile(&mut plan, last_pixel).unwrap();
        prop_assert!(field.smooth_counts().flatten().all(f64::is_finite));
        prop_assert_eq!(field.smooth(x.max(1), y), None);
        let fits = |start: u32, length: u32, dimension: u32| {
            length > 0 && u64::from(start) + u64::from(length) <= dimension.into()
        };
        if !fits(x, width, size.width()) || !fits(y, height, size.height()) {
            assert!(get_if_accepted(renderer.render_tile(&mut plan, Tile { x, y, width, height }, Depth::Eight)).is_none());
        }
    }

    #[test]
    fn extreme_scenes_have_finite_expected_samples(scene in generate_scene(), size in generate_size()) {
        for sample in accuracy::compute_expected_samples(&scene, size, 3).unwrap() {
            prop_assert!(sample.x < size.width() && sample.y < size.height());
            prop_assert!(sample.escape.is_none_or(|escape| escape.smooth.is_finite() && escape.distance >= 0.0));
        }
    }

    #[test]
    fn extreme_orbits_are_finite(point in generate_point(), julia in prop::option::of(generate_point()), iterations in 0..20u32, bits in select(&[0, 36, 37, 5000, limits::ORBIT_BITS + 1, u32::MAX][..])) {
        if let Some(orbit) = get_if_accepted(ReferenceOrbit::compute(&point, julia.as_ref(), iterations, bits, &Progress::new())) {
            prop_assert!((1..=iterations as usize + 1).contains(&orbit.points().len()));
            prop_assert!(orbit.limbs().flatten().all(|part| part.0.iter().all(|limb| limb.is_finite())));
        }
    }

    #[test]
    fn extreme_searches_terminate(mut scene in generate_scene(), size in generate_size()) {
        // At a cusp the search uses its whole step budget.
        let Point { re, im } = scene.viewport.center();
        prop_assume!(![re, im].iter().any(|part| [0.25, -0.75].contains(&part.to_f64())));
        scene.julia = None;
        match find_minibrot(&scene, size, &Progress::new()) {
            Ok(found) => prop_assert!(found.scene.to_string().parse::<Scene>().unwrap() == found.scene),
            Err(error) => prop_assert!(matches!(error, Error::NotFound(_)), "{error}"),
        }
    }
}

#[test]
fn largest_image_is_rejected_as_single_frame() {
    let size = Size::new(limits::SIDE, limits::SIDE).unwrap();
    assert_matches!(Renderer::cpu().render(&Scene::default(), size), Err(Error::TooLarge(_)));
    assert_matches!(Renderer::cpu().field(&Scene::default(), size), Err(Error::TooLarge(_)));
}

#[test]
fn million_digit_coordinate_round_trips() {
    let re = format!("-0.{}", "7".repeat(1_000_000));
    let scene: Scene = format!("re = {re}\nim = 1e-1000000\nzoom = 1e100000\niterations = 5").parse().unwrap();
    let field = Renderer::cpu().field(&scene, Size::new(1, 1).unwrap()).unwrap();
    assert_eq!(field.smooth(0, 0), None);
    assert!(scene.to_string().contains(&re));
}

#[test]
fn text_exceeding_limit_is_rejected() {
    let append_to_scene = |line: String| format!("re = 0\nim = 0\nzoom = 1\n{line}");
    for (text, word) in [
        (append_to_scene(format!("palette = [{}]", "1,".repeat(8_000_000))), "limit"),
        (append_to_scene(format!("palette = {}", "[".repeat(16_000_000))), "limit"),
        (append_to_scene(format!("palette = {}", "[".repeat(100_000))), "line 4"),
        (append_to_scene(format!("{}b = 1", "a.".repeat(100_000))), "line"),
        (append_to_scene("= ".repeat(8_000_000)), "limit"),
        (append_to_scene(format!("palette = [{}]", "[1e2000000, '#000000'],".repeat(4000))), "palette position"),
        (append_to_scene(format!("{} = 1", "k".repeat(1_000_000))), "unknown key"),
        (append_to_scene("iterations = 1e1000000000".into()), "iterations"),
        (append_to_scene("julia = ['1e-1000000000', 0]".into()), "exponent"),
        (format!("re = 0.{}", "1".repeat(16_000_000)), "too many digits"),
        (format!("im = 0\nzoom = 1\nre = {}", "1".repeat(2_000_000)), "within 1e6"),
    ] {
        let message = text.parse::<Scene>().unwrap_err().to_string();
        assert!(message.contains(word) && message.len() < 600, "{message:.600}");
    }
}
