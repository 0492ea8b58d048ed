//! Adaptive antialiasing.

use infinity_engine::schedule::Tile;
use infinity_engine::{ColorRange, Depth, Renderer, Scene};

use crate::{create_renderers, create_size, get_mismatch_fraction, load_scene, render_rgb};

#[test]
fn error_is_close_to_that_of_4x4_samples_for_fewer_samples() {
    let size = create_size(96, 54);
    let mut renderers = create_renderers();
    for name in ["home", "julia"] {
        let scene = load_scene(name, &[("iterations", "300")]);
        let expected = render_rgb(&mut Renderer::cpu(), &scene.clone().with_samples(12), size);
        let compute_error =
            |rgb: Vec<u8>| rgb.iter().zip(&expected).map(|(a, b)| f64::from(a.abs_diff(*b)).powi(2)).sum::<f64>();
        for renderer in &mut renderers {
            let fixed_error = compute_error(render_rgb(renderer, &scene.clone().with_samples(4), size));
            let loss = 10.0 * (compute_error(render_rgb(renderer, &scene, size)) / fixed_error).log10();
            let samples_per_pixel = renderer.diagnostics().counts.samples() as f64 / size.area() as f64;
            assert!(loss < 1.0 && (2.0..14.0).contains(&samples_per_pixel), "{name}: {loss} dB, {samples_per_pixel}");
        }
    }
}

#[test]
fn jitter_suppresses_moire() {
    // Left of the needle's tip, a narrow view has straight, evenly spaced bands. With a period near one sample, a
    // regular grid aliases them to wide stripes.
    let size = create_size(64, 64);
    let text =
        "re = -3\nim = 0\nzoom = 1e2\nrelief = 0\nslope_shift = 0\ncurve = 'linear'\npalette = ['#000000', '#ffffff']";
    let mut scene: Scene = text.parse().unwrap();
    let field = Renderer::cpu().field(&scene, size).unwrap();
    let step = (field.smooth(63, 32).unwrap() - field.smooth(0, 32).unwrap()) / 63.0;
    scene.appearance.range = Some(ColorRange { start: field.smooth(0, 32).unwrap(), unit: step });
    // The first pass sees the alias at 0.2 cycles a pixel, and so selects the pixels.
    scene.appearance.cycle = 1.0 / 4.2;
    let mut renderer = Renderer::cpu();
    let mut measure_stripes = |scene: &Scene| {
        let rgb = render_rgb(&mut renderer, scene, size);
        let columns =
            (0..64).map(|x| rgb.chunks(3).skip(x).step_by(64).map(|pixel| f64::from(pixel[0])).sum::<f64>() / 64.0);
        columns.clone().fold(0.0, f64::max) - columns.fold(255.0, f64::min)
    };
    let [jittered, regular] = [measure_stripes(&scene), measure_stripes(&scene.clone().with_samples(4))];
    assert!(regular > 60.0 && jittered < 0.4 * regular, "{jittered} levels, and {regular} on a grid");
}

#[test]
fn gpu_takes_the_same_samples_as_the_cpu() {
    for scene in [load_scene("home", &[("iterations", "20")]), load_scene("needle-e20", &[])] {
        let [cpu, gpu] = create_renderers().map(|mut renderer| render_rgb(&mut renderer, &scene, create_size(64, 36)));
        assert!(get_mismatch_fraction(&cpu, &gpu, 2) < 0.01, "{scene}");
    }
}

#[test]
fn smooth_image_takes_one_sample_per_pixel() {
    let scene = load_scene("home", &[("re", "1"), ("zoom", "100"), ("range", "0,20")]);
    for mut renderer in create_renderers() {
        let single = render_rgb(&mut renderer, &scene.clone().with_samples(1), create_size(64, 36));
        assert_eq!(render_rgb(&mut renderer, &scene, create_size(64, 36)), single);
        assert_eq!(renderer.diagnostics().counts.samples(), 64 * 36);
    }
}

#[test]
fn bytes_are_independent_of_tiling() {
    let size = create_size(61, 37);
    for mut renderer in create_renderers() {
        for scene in
            [load_scene("home", &[]), load_scene("bench-e14", &[]), load_scene("needle-e20", &[("look", "ink")])]
        {
            let whole = renderer.render(&scene, size).unwrap();
            let mut plan = renderer.plan(&scene, size).unwrap();
            for (x, y, width, height) in [(0, 0, 61, 1), (7, 5, 13, 11), (60, 0, 1, 37), (20, 16, 41, 21)] {
                let tile = renderer.render_tile(&mut plan, Tile { x, y, width, height }, Depth::Eight).unwrap();
                let rows = whole.rgba.chunks(61 * 4).skip(y as usize).take(height as usize);
                let expected: Vec<_> =
                    rows.flat_map(|row| &row[x as usize * 4..][..width as usize * 4]).copied().collect();
                assert!(tile.rgba == expected, "{width}x{height}+{x}+{y} of\n{scene}");
            }
        }
        assert_eq!(renderer.diagnostics().gpu_failure, None);
    }
}
