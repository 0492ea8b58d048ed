//! Stills, prints and movies, on a device that the renderer owns.

use std::sync::Once;

use infinity_engine::export::{ImageOptions, MovieOptions, PixelFormat, Zoom, render_movie, save_image, save_movie};
use infinity_engine::{Backend, Offset, Options, Renderer, Scene, Size, Transform};

use crate::convert_to_values;
use crate::harness::{Expected, Output, assert_recovers, run_with_driver};
use crate::png_file::decode_png;

const FAULTS_PER_KIND: usize = 3;

/// Asserts that each value from `render` is exactly the GPU's or the CPU's, under every selected fault.
fn assert_renderer_recovers(test_name: &str, render: impl Fn(&mut Renderer) -> Vec<f64>) {
    run_with_driver(test_name, |state| {
        let expected = Expected { cpu_values: render(&mut Renderer::cpu()), tolerance: 0.0 };
        let options = Options { backend: Backend::Gpu, portable: true, ..Options::default() };
        assert_recovers(
            state,
            &expected,
            FAULTS_PER_KIND,
            || Renderer::new(options).unwrap(),
            |mut renderer| {
                let values = render(&mut renderer);
                let gpu_failure = renderer.diagnostics().gpu_failure.clone();
                assert!(gpu_failure.is_some() || renderer.adapter_name() != "CPU");
                Output { values: Some(values), gpu_failure }
            },
        );
    });
}

#[test]
fn image_is_correct() {
    let mut scene = Scene::place("bench-e14").unwrap();
    scene.appearance.relief = 0.7;
    // The second frame would expose a stale buffer of the first.
    let mut zoomed = scene.clone();
    zoomed.viewport.zoom_about(Offset::CENTER, 3.0).unwrap();
    assert_renderer_recovers("offline::image_is_correct", |renderer| {
        let render = |scene| renderer.render(scene, Size::new(48, 27).unwrap()).unwrap().rgba;
        convert_to_values([&scene, &zoomed].map(render).concat())
    });
}

#[test]
fn extended_precision_field_is_correct() {
    const INTERIOR: f64 = -1.0;
    let mut scene = Scene::place("ceiling-e25").unwrap();
    scene.viewport = scene.viewport.with_transform(Transform::stretch(100.0, 20.0).unwrap());
    let first_gpu_run = Once::new();
    assert_renderer_recovers("offline::extended_precision_field_is_correct", |renderer| {
        let field = renderer.field(&scene, Size::new(96, 8).unwrap()).unwrap();
        // Only the first run on the GPU has no fault, and a fault may affect statistics alone.
        if renderer.adapter_name() != "CPU" {
            first_gpu_run.call_once(|| assert!(renderer.diagnostics().counts.wide > 0));
        }
        field.smooth_counts().map(|count| count.unwrap_or(INTERIOR)).collect()
    });
}

#[test]
fn print_is_correct() {
    let scene: Scene = "re = 0.3\nim = 1\nzoom = 6\niterations = 30\nrelief = 0.7\nsamples = 4".parse().unwrap();
    // More samples than the first band holds.
    let size = Size::new(320, 240).unwrap();
    assert_renderer_recovers("offline::print_is_correct", |renderer| {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("print.png");
        save_image(renderer, &scene, size, &path, ImageOptions::default()).unwrap();
        convert_to_values(decode_png(&path))
    });
}

#[test]
fn movie_is_correct() {
    const FRAME_COUNT: u32 = 4;
    let scene: Scene = "re = 1e-45\nim = 1\nzoom = 1e6\niterations = 200".parse().unwrap();
    let mut zoom = Zoom::new(Size::new(32, 18).unwrap(), 1.0, FRAME_COUNT.into());
    zoom.from = "1e5".parse().ok();
    assert_renderer_recovers("offline::movie_is_correct", |renderer| {
        let directory = tempfile::tempdir().unwrap();
        save_movie(renderer, &scene, &zoom, &directory, MovieOptions::default()).unwrap();
        let decode_frame = |number| decode_png(&directory.path().join(format!("frame-{number:07}.png")));
        convert_to_values((1..=FRAME_COUNT).flat_map(decode_frame).collect())
    });
}

#[test]
fn pipelined_yuv_movie_is_correct() {
    let scene: Scene = "re = 1e-45\nim = 1\nzoom = 1e6\niterations = 200".parse().unwrap();
    // More submissions than are in flight at once.
    let zoom = Zoom::new(Size::new(16, 10).unwrap(), 70.0, 1.0).with_from("9.9e5".parse().ok());
    assert_renderer_recovers("offline::pipelined_yuv_movie_is_correct", |renderer| {
        let mut bytes = Vec::new();
        render_movie(renderer, &scene, &zoom, PixelFormat::Yuv420p8, |frame| {
            bytes.extend(frame.bytes());
            Ok(())
        })
        .unwrap();
        convert_to_values(bytes)
    });
}
