use std::fs;

use infinity_engine::{Palette, Scene, formats};

use crate::{TestEnvironment, get_backend, get_stderr};

#[test]
fn invalid_input_gives_one_error_and_no_output() {
    let env = TestEnvironment::new();
    fs::write(env.path("typo.toml"), "re = 0\nim = 0\nzoon = 1").unwrap();
    fs::write(env.path("ship.kfr"), "Re: 0\nIm: 0\nZoom: 1\nFractalType: 57").unwrap();
    fs::write(env.path("old.png"), "old").unwrap();
    fs::create_dir(env.path("directory.png")).unwrap();
    for (arguments, cause) in [
        ("--re -0.7x5", "re = -0.7x5"),
        ("typo.toml", "typo.toml: unknown key `zoon`"),
        ("--size 0x10", "size = 0x10"),
        ("--size 262145x1", "size = 262145x1"),
        ("--zoom 1e1000001", "zoom = 1e1000001"),
        ("--im 1\x1b[2J", "im = 1\\u{1b}[2J"),
        ("--zoom -1", "zoom = -1"),
        ("--iterations 0", "iterations = 0"),
        ("--samples 17", "samples = 17"),
        ("--relief NaN", "relief = NaN"),
        ("--julia 0.3", "julia = 0.3"),
        ("--palette mud", "palette = mud"),
        ("--shard 0/3", "shard = 0/3"),
        ("--backend abacus", "abacus"),
        ("atlantis", "place = atlantis"),
        ("missing.toml", "cannot read missing.toml"),
        ("ship.kfr", "FractalType"),
        ("bench-e50 --precision baseline", "baseline"),
    ] {
        env.assert_fails(&format!("render {arguments} --out old.png"), 2, cause);
    }
    env.assert_fails("render --out new.gif", 2, "new.gif");
    env.assert_fails("render --size 70000x10 --out new.jpg", 2, "70000x10");
    env.assert_fails("render --size 200000x200000 --out new.exr", 2, "GiB");
    env.assert_fails("render --out missing/new.png", 1, "cannot write missing/new.png");
    env.assert_fails("render --out directory.png", 1, "cannot write directory.png");
    env.assert_fails("convert home new.ini", 2, "new.ini");
    env.assert_fails("assemble new.png", 2, "new.png.parts");
    assert_eq!(env.read("old.png"), b"old");
    env.run_ok("render --size 8x8 --out old.png");
    assert!(env.read("old.png").starts_with(b"\x89PNG"));
}

#[test]
fn options_match_scene_keys() {
    let env = TestEnvironment::new();
    env.run_ok(
        "render home --size 16x9 --out a.png --re -1.25e-1 --im -.5 --zoom 3 --iterations 2e2 --julia -0.8,-0.156 \
        --rotation -30 --stretch 2 --stretch-angle -10 --samples 2 --palette ember --interior #102030 --range -2,7 \
        --curve atan --cycle 2 --offset -0.25 --contrast 1.5 --relief 0.5 --light-angle -45 --distance 0.3",
    );
    let expected = "re = -0.125\nim = -0.5\nzoom = 3\niterations = 200\njulia = [-0.8, -0.156]\nrotation = -30\n\
        stretch = 2\nstretch_angle = -10\nsamples = 2\npalette = 'ember'\ninterior = '#102030'\nrange = [-2, 7]\n\
        curve = 'atan'\ncycle = 2\noffset = -0.25\ncontrast = 1.5\nrelief = 0.5\nlight_angle = -45\ndistance = 0.3";
    assert_eq!(formats::open(env.path("a.png")).unwrap().value, expected.parse().unwrap());
    env.run_ok("render a.png --size 16x9 --out b.png");
    assert_eq!(env.read("a.png"), env.read("b.png"));
}

#[test]
fn foreign_files_convert_with_warnings() {
    let env = TestEnvironment::new();
    env.run_ok("convert bench-e533 a.toml");
    assert_eq!(Scene::load(env.path("a.toml")).unwrap(), Scene::place("bench-e533").unwrap());
    fs::write(env.path("flat.kfr"), "Re: -1\nIm: 0\nZoom: 2\nIterations: 50\nColors: 0,0,255,9,9,9,\nFlat: 1").unwrap();
    let output = env.create_command("render --palette flat.kfr --size 8x8 --out a.png").output().unwrap();
    assert!(
        output.status.success() && get_stderr(&output).starts_with("warning: flat.kfr: "),
        "{}",
        get_stderr(&output)
    );
    assert_eq!(formats::open(env.path("a.png")).unwrap().value.appearance.palette.color_at(0.0).0, [255, 0, 0]);
}

#[test]
fn bench_prints_a_row_for_each_scene() {
    let env = TestEnvironment::new();
    let rows: serde_json::Value = env.run_ok("bench home bench-e14 --size 32x18 --backend cpu --json").parse().unwrap();
    assert_eq!((&rows[1]["scene"], &rows[1]["adapter"]), (&"bench-e14".into(), &"CPU".into()));
    let get_number = |key| rows[1][key].as_f64().unwrap();
    let stages: f64 = ["reference_ms", "table_ms", "survey_ms", "pixels_ms"].map(get_number).iter().sum();
    assert!(stages > 0.0 && get_number("total_ms") >= stages && get_number("runs") == 5.0);
    assert_eq!(["direct_pixels", "float_pixels", "wide_pixels"].map(get_number).iter().sum::<f64>(), 32.0 * 18.0);
    assert!(env.run_ok("bench home --size 32x18 --runs 1").lines().last().unwrap().starts_with("home "));
}

#[test]
fn listings_are_complete() {
    let env = TestEnvironment::new();
    assert!(env.run_ok("palettes").lines().eq(Palette::names()));
    assert!(env.run_ok("places").lines().map(|line| line.split(' ').next().unwrap()).eq(Scene::place_names()));
    assert!(env.run_ok("completions bash").contains("--light-angle"));
    assert!(env.run_ok("render --help").contains("Examples:"));
    assert!(env.run_ok("info").contains("1e1000000"));
    assert_eq!(env.run_ok("check home julia --size 64x36 --backend auto").matches("pass: ").count(), 2);
}

#[test]
fn selected_backend_passes_accuracy_check() {
    let report = TestEnvironment::new().run_ok("check home needle-e20 --size 32x18");
    assert_eq!(report.matches("pass: ").count(), 2, "{report}");
    assert_eq!(report.contains("rendering on: CPU"), get_backend() == "cpu", "{report}");
    // After a failed self-test, the CPU would compute the pixels that need extended precision.
    assert!(get_backend() == "cpu" || report.contains("self-test    pass") && !report.contains("FAIL"), "{report}");
}

#[test]
fn recolor_applies_a_listed_look_and_a_shader() {
    let env = TestEnvironment::new();
    assert!(env.run_ok("looks").lines().any(|line| line.starts_with("ink ")));
    env.run_ok("render seahorse-e4 --size 32x18 --out a.exr");
    env.run_ok("recolor a.exr --look ink --palette ember --line-width 3 --out a.png");
    let appearance = infinity_engine::formats::open(env.path("a.png")).unwrap().value.appearance;
    assert_eq!(
        (appearance.distance, appearance.palette.name(), appearance.line_width),
        (1.0, Some("ember"), Some(3.0))
    );
    std::fs::write(env.path("a.wgsl"), "fn color(sample: Sample) -> vec3<f32> {\n return sample.color.bgr;\n}")
        .unwrap();
    env.run_ok("recolor a.exr --shader a.wgsl --backend gpu --out b.jpg");
    env.assert_fails("render --shader a.wgsl --backend cpu --out c.png", 1, "only on a GPU");
    std::fs::write(env.path("a.wgsl"), "\nfn color(").unwrap();
    env.assert_fails("recolor a.exr --shader a.wgsl --out c.png", 2, "a.wgsl: line 2");
}

#[test]
fn find_locates_period_3_nucleus() {
    let env = TestEnvironment::new();
    assert_eq!(env.run_ok("find --re -1.76 --im 0.001 --zoom 100 --out a.toml"), "period 3\n");
    let nucleus = Scene::load(env.path("a.toml")).unwrap().viewport.center().re.to_f64();
    assert!((nucleus + 1.754_877_666_246_693).abs() < 1e-14);
    env.run_ok("find --re -1.76 --im 0.001 --zoom 1000 --size 64x1 --depth-fraction 0 --out c.toml");
    assert_eq!(Scene::load(env.path("c.toml")).unwrap().viewport.zoom().to_f64(), 1000.0);
    env.assert_fails("find --depth-fraction 2 --out b.toml", 2, "depth-fraction");
    assert_eq!(
        env.run_ok("find --re 0.001 --im 1 --zoom 1000 --kind misiurewicz --out c.toml"),
        "preperiod 2, period 2\n"
    );
    env.assert_fails("find --re 3 --zoom 100 --out b.toml", 1, "minibrot");
    env.assert_fails("find deep-e8000 --out missing/b.toml", 1, "cannot write");
}
