//! Custom coloring functions.

use std::assert_matches;

use infinity_engine::export::{ImageOptions, save_image};
use infinity_engine::{ColorShader, Depth, Error, Renderer, Scene, formats};

use crate::{create_renderers, create_size, get_mismatch_fraction, load_scene, render_rgb};

fn add_shader(scene: &Scene, body: &str) -> Scene {
    let shader = ColorShader::new(&format!("fn color(sample: Sample) -> vec3<f32> {{ {body} }}")).unwrap();
    scene.clone().with_appearance(scene.appearance.clone().with_shader(shader))
}

#[test]
fn shader_reproduces_built_in_inputs() {
    let [_, mut gpu] = create_renderers();
    let size = create_size(48, 27);
    let scene = load_scene("needle-e20", &[("relief", "0"), ("slope_shift", "0"), ("samples", "1")]);
    for (body, overrides) in [
        ("return palette(sign(sample.count) * log(1.0 + abs(sample.count)) / 3.5);", &[][..]),
        (
            "return palette(log(1.0 + 1.0 / sample.distance) / 3.5 + sample.angle);",
            &[("input", "distance"), ("phase", "1")],
        ),
        (
            "return palette(sample.cycles + 0.5 * length(sample.gradient) / (length(sample.gradient) + 100.0));",
            &[("slope_shift", "0.5")],
        ),
        ("return palette(sample.fraction);", &[("curve", "linear"), ("range", "0,1"), ("cycle", "1")]),
    ] {
        let expected = render_rgb(&mut gpu, &scene.with_overrides(overrides).unwrap(), size);
        let custom = add_shader(&scene, body);
        assert!(get_mismatch_fraction(&render_rgb(&mut gpu, &custom, size), &expected, 1) < 0.01, "{body}");
    }
}

#[test]
fn shader_colors_a_stored_field_and_pays_only_for_its_channels() {
    let [mut cpu, mut gpu] = create_renderers();
    let scene = add_shader(&Scene::default(), "return vec3(f32(sample.is_interior), 0.0, 7.0);");
    let field = cpu.field(&scene, create_size(64, 36)).unwrap();
    assert_eq!(field.distance(0, 0), None);
    let image = gpu.colorize(&field, &scene.appearance, Depth::Eight).unwrap();
    for (pixel, count) in image.rgba.chunks(4).zip(field.smooth_counts()) {
        assert_eq!(pixel, [if count.is_none() { 255 } else { 0 }, 0, 255, 255]);
    }
    assert_matches!(cpu.colorize(&field, &scene.appearance, Depth::Eight), Err(Error::NoGpu(_)));
}

#[test]
fn shader_needs_a_gpu_and_is_not_saved() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("a.png");
    let scene = add_shader(&Scene::default(), "return sample.color.bgr;");
    let save =
        |renderer: &mut Renderer| save_image(renderer, &scene, create_size(16, 9), &path, ImageOptions::default());
    let [mut cpu, mut gpu] = create_renderers();
    assert!(save(&mut cpu).unwrap_err().to_string().contains("shader runs only on a GPU") && !path.exists());
    save(&mut gpu).unwrap();
    assert_eq!(formats::open(&path).unwrap().value.appearance.shader, None);
    assert!(formats::parse("re = 0\nim = 0\nzoom = 1\nshader = 'a.wgsl'").is_err());
}

#[test]
fn errors_name_the_line() {
    const HEADER: &str = "// A comment\nfn color(sample: Sample) -> vec3<f32> {\n";
    for (source, expected) in [
        (format!("{HEADER}    return sample.colour;\n}}"), "line 3"),
        (format!("{HEADER}    let a = 1.0;\n    return vec3(a)\n}}"), "line 5"),
        (format!("{HEADER}\n    return sample.count;\n}}"), "line 4"),
        (format!("{HEADER}    return sample.color;"), "line 3"),
        ("fn colour(sample: Sample) -> vec3<f32> { return sample.color; }".into(), "expected `fn color("),
        (format!("{HEADER}return data; }}\n@group(0) @binding(9) var<uniform> data: vec3<f32>;"), "bindings"),
    ] {
        let error = ColorShader::new(&source).unwrap_err();
        assert!(error.is_bad_input() && error.to_string().contains(expected), "{error}\n{source}");
    }
}
