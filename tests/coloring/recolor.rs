//! Recoloring of a stored EXR.

use std::fs;

use infinity_engine::export::{ImageOptions, recolor, save_image};
use infinity_engine::{Look, Renderer, formats};

use crate::png_file::decode_png;
use crate::{create_size, get_mismatch_fraction, load_scene, render_rgb};

#[test]
fn recolored_exr_equals_a_render_in_that_look() {
    let directory = tempfile::tempdir().unwrap();
    let [input, output] = ["a.exr", "a.png"].map(|name| directory.path().join(name));
    // The first has two bands, and the last has counts in two words.
    for (scene, size, look) in [
        (load_scene("home", &[("iterations", "30")]), create_size(1500, 1420), "default"),
        (load_scene("bench-e14", &[]), create_size(64, 36), "feathers"),
        (load_scene("needle-e20", &[("iterations", "1e10")]), create_size(1, 40), "gold"),
    ] {
        save_image(&mut Renderer::cpu(), &scene.with_samples(1), size, &input, ImageOptions::default()).unwrap();
        let mut scene = formats::open(&input).unwrap().value;
        Look::named(look).unwrap().apply(&mut scene.appearance);
        let mut renderer = Renderer::cpu();
        recolor(&mut renderer, &input, &scene.appearance, &output, ImageOptions::default()).unwrap();
        assert_eq!(renderer.diagnostics().counts.samples(), 0);
        assert_eq!(formats::open(&output).unwrap().value, scene);
        let mismatch_fraction =
            get_mismatch_fraction(&decode_png(&output), &render_rgb(&mut renderer, &scene, size), 1);
        assert!(mismatch_fraction < 1e-4, "{look}: {mismatch_fraction}");
    }
}

#[test]
fn other_and_damaged_inputs_are_rejected() {
    let directory = tempfile::tempdir().unwrap();
    let [exr, png, output] = ["a.exr", "a.png", "b.png"].map(|name| directory.path().join(name));
    let scene = load_scene("home", &[]);
    for path in [&exr, &png] {
        save_image(&mut Renderer::cpu(), &scene, create_size(64, 36), path, ImageOptions::default()).unwrap();
    }
    let bytes = fs::read(&exr).unwrap();
    fs::write(&exr, &bytes[..bytes.len() - 100]).unwrap();
    for input in [&exr, &png] {
        let error =
            recolor(&mut Renderer::cpu(), input, &scene.appearance, &output, ImageOptions::default()).unwrap_err();
        assert!(error.is_bad_input() && error.to_string().contains("EXR") && !output.exists(), "{error}");
    }
}
