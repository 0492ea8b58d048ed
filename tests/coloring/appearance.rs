//! Inputs, line art, lighting, looks and format versions.

use std::f64::consts::{LN_2, TAU};
use std::path::Path;

use dashu_int::IBig;
use infinity_engine::{Color, ColorInput, Curve, Look, Palette, Renderer, Scene, formats};
use num_complex::Complex64;

use crate::png_file::decode_png;
use crate::{create_renderers, create_size, get_mismatch_fraction, load_scene, render_rgb};

const ITERATIONS: u32 = 2000;

/// The distance estimate in image heights and the final angle in turns, by iteration in fixed point. `position` is in
/// image heights from `center`, at a zoom of `10^zoom_exponent`.
fn iterate_directly(is_ship: bool, center: [f64; 2], zoom_exponent: usize, position: [f64; 2]) -> Option<(f64, f64)> {
    let log2_zoom = zoom_exponent as f64 / 2f64.log10();
    let bits = log2_zoom as usize + 100;
    let to_fixed = |value: f64| IBig::from((value * 2f64.powi(40)) as i64) << (bits - 40);
    let c =
        [0, 1].map(|part| to_fixed(center[part]) + to_fixed(4.0 * position[part]) / IBig::from(10).pow(zoom_exponent));
    let mut z = c.clone();
    // The derivatives by one image height along each axis are `derivatives * 2^exponent`.
    let axes = [Complex64::ONE, Complex64::I];
    let mut derivatives = axes;
    let mut exponent = 2.0 - log2_zoom;
    for _ in 0..ITERATIONS {
        let [re, im] = z.each_ref().map(|part| (part >> (bits - 60)).to_f64().value() / 2f64.powi(60));
        let rounded = Complex64::new(re, im);
        if rounded.norm() > 256.0 {
            let [x_slope, y_slope] = derivatives.map(|derivative| (derivative / rounded).re);
            let distance = rounded.norm().ln() / x_slope.hypot(y_slope) / exponent.exp2();
            return Some((distance, (rounded.arg() / TAU).rem_euclid(1.0)));
        }
        let signs = z.each_ref().map(|part| if is_ship && *part < IBig::ZERO { -1 } else { 1 });
        let fold = |value: Complex64| Complex64::new(value.re * f64::from(signs[0]), value.im * f64::from(signs[1]));
        let c_derivative = (2.0 - log2_zoom - exponent).exp2();
        derivatives = [0, 1].map(|axis| 2.0 * fold(rounded) * fold(derivatives[axis]) + axes[axis] * c_derivative);
        let scale = derivatives[0].norm() + derivatives[1].norm();
        exponent += scale.ln() / LN_2;
        derivatives = derivatives.map(|derivative| derivative / scale);
        let product = &z[0] * &z[1] * (signs[0] * signs[1]);
        z = [((&z[0] * &z[0] - &z[1] * &z[1]) >> bits) + &c[0], (product >> (bits - 1)) + &c[1]];
    }
    None
}

#[test]
fn distance_and_angle_inputs_match_direct_iteration() {
    const SIDE: u32 = 32;
    let palette = Palette::from_colors(&[Color([60; 3]), Color([255; 3])]).unwrap();
    let mut renderers = create_renderers();
    for (formula, center @ [re, im], zoom_exponent) in [
        ("mandelbrot", [-0.625, 0.125], 0),
        ("mandelbrot", [0.0, 1.0], 25),
        ("mandelbrot", [0.0, 1.0], 533),
        ("burning-ship", [-0.625, 0.125], 0),
        ("burning-ship", [-2.0, 0.0], 25),
    ] {
        let location =
            format!("formula = '{formula}'\nre = {re}\nim = {im}\nzoom = 1e{zoom_exponent}\niterations = {ITERATIONS}");
        let mut scene: Scene = format!("{location}\nsamples = 1\nrelief = 0\nslope_shift = 0").parse().unwrap();
        let compute_expected = |index: u32| {
            let [x, y] = [index % SIDE, index / SIDE].map(|side| (f64::from(side) + 0.5) / f64::from(SIDE) - 0.5);
            let expected = iterate_directly(formula == "burning-ship", center, zoom_exponent, [x, -y])?;
            (expected.0 * f64::from(SIDE) > 0.1).then_some((index as usize, expected))
        };
        let expected: Vec<_> = (0..SIDE * SIDE).step_by(23).filter_map(compute_expected).collect();
        assert!(expected.len() > 30);
        for (input, curve, cycle, phase) in [
            (ColorInput::Distance, Curve::Log, 3.0, 0.0),
            (ColorInput::Angle, Curve::Linear, 2.0, 0.0),
            (ColorInput::Distance, Curve::Log, 3.0, -1.0),
        ] {
            let appearance =
                scene.appearance.clone().with_palette(palette.clone()).with_input(input).with_input_scale(2.0);
            scene.appearance = appearance.with_curve(curve).with_cycle(cycle).with_phase(phase).with_offset(0.1);
            for renderer in &mut renderers {
                let rgb = render_rgb(renderer, &scene, create_size(SIDE, SIDE));
                for &(index, (distance, angle)) in &expected {
                    let value = if input == ColorInput::Angle { 2.0 * angle } else { (2.0 / distance).ln_1p() };
                    let level = palette.color_at(0.1 + value / cycle + phase * angle).0[0];
                    // Two levels are half a percent of a cycle.
                    assert!(
                        rgb[3 * index].abs_diff(level) <= 2,
                        "{location}, {input}: {} is not {level}",
                        rgb[3 * index]
                    );
                }
            }
        }
    }
}

#[test]
fn line_art_has_its_ink_and_the_same_width_at_any_size() {
    // Beside the needle, the estimate is the distance to the real axis, and the line is one of a few that cross the view.
    let text = "re = -1.9999\nim = 0\nzoom = 1e3\nlook = 'ink'\npalette = ['#ffffff']\nink = '#0000ff'\nsamples = 1";
    let scene: Scene = text.parse().unwrap();
    for mut renderer in create_renderers() {
        for (line_width, height) in [(100.0, 100), (100.0, 400), (25.0, 400)] {
            let scene = scene.clone().with_appearance(scene.appearance.clone().with_line_width(line_width));
            let rgb =
                render_rgb(&mut renderer, &scene.with_overrides(&[("re", "-1.99")]).unwrap(), create_size(1, height));
            let inked_count = rgb.chunks(3).filter(|pixel| pixel[0] < 188).count() as f64;
            let expected_count = line_width * f64::from(height) / 1000.0;
            assert!((inked_count - expected_count).abs() <= 1.0 + 0.1 * expected_count, "{inked_count} of {height}");
            assert!(rgb.chunks(3).all(|pixel| pixel[2] == 255) && rgb.chunks(3).any(|pixel| pixel == [0, 0, 255]));
        }
    }
}

#[test]
fn each_lighting_term_acts_on_its_own_slopes() {
    let text =
        "re = -0.7453\nim = 0.1127\nzoom = 340\nsamples = 1\nspecular = 0\npalette = ['#808080']\ninterior = '#808080'";
    let base: Scene = text.parse().unwrap();
    for mut renderer in create_renderers() {
        let mut render =
            |key, value| render_rgb(&mut renderer, &base.with_overrides(&[(key, value)]).unwrap(), create_size(48, 27));
        let lit = render("ambient", "0.1");
        assert!(lit.iter().any(|&level| level < 100));
        assert!(render("relief_depth", "0").iter().all(|level| level.abs_diff(128) <= 1));
        // Full ambient light removes the shadows, and changes nothing else.
        assert!(render("ambient", "1").iter().zip(&lit).all(|(level, &lit)| level.abs_diff(lit.max(128)) <= 1));
        let glossy = render("specular", "1");
        assert!(glossy.iter().zip(&lit).all(|(level, lit)| level >= lit) && glossy.iter().any(|&level| level > 240));
        assert!(glossy.iter().zip(&lit).filter(|(_, lit)| **lit < 100).all(|(level, lit)| level - lit <= 2));
    }
}

#[test]
fn looks_round_trip_and_agree_on_both_backends() {
    let mut renderers = create_renderers();
    assert!(Look::ALL.len() >= 12);
    for look in Look::ALL {
        let scene = load_scene("needle-e20", &[("look", look.name), ("samples", "1")]);
        let reloaded: Scene = scene.to_string().parse().unwrap();
        assert_eq!(Look::find(&reloaded.appearance).unwrap().name, look.name);
        let [cpu, gpu] = renderers.each_mut().map(|renderer| render_rgb(renderer, &scene, create_size(64, 36)));
        assert!(get_mismatch_fraction(&cpu, &gpu, 2) < 0.01, "{}", look.name);
    }
    let scene: Scene = "relief = 0.1\nlook = 'gold'\nre = 0\nim = 0\nzoom = 1".parse().unwrap();
    assert_eq!((scene.appearance.relief, scene.appearance.palette.name()), (0.1, Some("gold")));
    assert!(Look::named("golf").unwrap_err().to_string().contains("gold"));
}

#[test]
fn version_1_keeps_its_sampling_and_look() {
    // Release 0.1.0 wrote this file.
    let path = Path::new("tests/truth/version-1.png");
    let scene = formats::open(path).unwrap().value;
    let rgb = render_rgb(&mut Renderer::cpu(), &scene, create_size(64, 36));
    assert!(get_mismatch_fraction(&rgb, &decode_png(path), 1) < 0.01);
    assert_eq!(scene.to_string().parse::<Scene>().unwrap(), scene);

    let parse = |keys: &str| format!("re = 0\nim = 0\nzoom = 1\n{keys}").parse::<Scene>().unwrap();
    for (keys, look, antialiasing) in [
        ("", "default", true),
        ("Version = 1", "classic", false),
        ("version = 2", "default", true),
        ("samples = 1", "default", false),
        ("antialiasing = true\nversion = 1", "classic", true),
    ] {
        let scene = parse(keys);
        assert_eq!((Look::find(&scene.appearance).unwrap().name, scene.antialiasing), (look, antialiasing), "{keys}");
    }
    let adaptive = parse("samples = 3").with_overrides(&[("antialiasing", "true")]).unwrap();
    assert_eq!(adaptive, parse(""));
}

#[test]
fn every_look_follows_the_view_after_its_range_was_pinned() {
    for look in Look::ALL {
        let pinned = Scene::default().with_overrides(&[("look", look.name), ("range", "5, 100")]).unwrap();
        assert_eq!(pinned.with_overrides(&[("zoom", "1e9")]).unwrap().appearance.range, None, "{}", look.name);
    }
}
