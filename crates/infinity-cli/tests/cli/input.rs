//! Typed values, and options that override a file.

use std::fs;

use infinity_engine::number::Point;
use infinity_engine::{Curve, Renderer, Scene, Size, formats};

use crate::TestEnvironment;

const LOCATION: &str = "Re: -0.7453\nIm: 0.1127\nZoom: 3.4E2\n";
const COLORS: &str = "Iterations: 2000\nColors: 0,0,255,255,255,0,0,90,0,\nIterDiv: 0.2\n";

/// Renders a small image, and returns the scene embedded in it.
fn render_scene(env: &TestEnvironment, arguments: &str) -> Scene {
    env.run_ok(&format!("render {arguments} --size 32x18 --out out.png"));
    formats::open(env.path("out.png")).unwrap().value
}

#[test]
fn options_accept_common_notations() {
    let env = TestEnvironment::new();
    let arguments =
        "--re \u{2013}0.5 --im 0.1i --zoom 2^3 --iterations 1,000 --julia -0.8+0.156i --curve Atan --relief 0,5";
    let scene = render_scene(&env, arguments);
    assert_eq!(scene.viewport, "re = -0.5\nim = 0.1\nzoom = 8".parse::<Scene>().unwrap().viewport);
    assert_eq!(scene.julia, Some(Point::parse("-0.8", "0.156").unwrap()));
    assert_eq!((scene.iterations, scene.appearance.curve, scene.appearance.relief), (Some(1000), Curve::Atan, 0.5));
    env.assert_fails("render --iterations 10.000 --out new.png", 2, "ambiguous");
    env.run_ok("render --quality 9e1 --size 16x16 --backend CPU --out quality.jpg");
    env.assert_fails("render --quality 300 --out new.jpg", 2, "quality = 300: must be a whole number from 1 to 100");
    assert!(env.run_ok("bench home --size 16x16 --runs 2^1 --samples 2e0").contains("median of 2"));
}

#[test]
fn options_override_missing_and_invalid_file_values() {
    let env = TestEnvironment::new();
    for (text, options) in [
        (format!("{LOCATION}Iterations: 10000000000"), "--iterations 1000"),
        ("Re: -0.7453\nIm: 0.1127\nIterations: 1000".into(), "--zoom 340"),
        ("re = -0.7453\nim = 0.1127\niterations = 1000\nsamples = 99".into(), "--zoom 340 --samples 1"),
    ] {
        fs::write(env.path("input.txt"), text).unwrap();
        let scene = render_scene(&env, &format!("input.txt {options}"));
        assert_eq!((scene.viewport.zoom().to_f64(), scene.iterations), (340.0, Some(1000)));
    }
}

#[test]
fn changing_the_view_unpins_the_iteration_limit() {
    let env = TestEnvironment::new();
    env.run_ok("render --re -0.7453 --im 0.1127 --zoom 2 --iterations 20 --size 32x18 --out old.png");
    assert_eq!(render_scene(&env, "old.png --zoom 2 --palette ember").iterations, Some(20));
    assert_eq!(render_scene(&env, "old.png --zoom 340 --iterations 30").iterations, Some(30));
    assert_eq!(render_scene(&env, "old.png --zoom 340"), render_scene(&env, "--re -0.7453 --im 0.1127 --zoom 340"));
}

#[test]
fn automatic_range_preserves_imported_colors() {
    let env = TestEnvironment::new();
    fs::write(env.path("input.kfr"), [LOCATION, COLORS].concat()).unwrap();
    let [expected, actual] = ["input.kfr", "input.kfr --range auto"]
        .map(|arguments| Renderer::cpu().render(&render_scene(&env, arguments), Size::new(32, 18).unwrap()).unwrap());
    assert!(expected.rgba.iter().zip(&actual.rgba).all(|(a, b)| a.abs_diff(*b) <= 2));
}

#[test]
fn find_keeps_imported_colors_and_writes_the_period() {
    let env = TestEnvironment::new();
    fs::write(env.path("input.kfr"), format!("Re: -1.76\nIm: 0.001\nZoom: 100\n{COLORS}")).unwrap();
    let open = |name| formats::open(env.path(name)).unwrap().value;
    env.run_ok("find input.kfr --out found.toml");
    assert_eq!(open("found.toml").appearance, open("input.kfr").appearance);
    env.run_ok("find input.kfr --out found.kfr");
    assert!(String::from_utf8(env.read("found.kfr")).unwrap().contains("Period: 3\r\n"));
}
