//! Properties of one-shot renders other than accuracy.

#[path = "common/host.rs"]
mod host;

use std::assert_matches;
use std::collections::HashSet;

use host::Host;
use infinity_engine::schedule::Tile;
use infinity_engine::{
    Backend, Color, Curve, Depth, Error, Options, Palette, Progress, Renderer, Scene, Size, Stage, Stop, accuracy, wgpu,
};
use palette::Srgb;

fn create_renderers() -> [Renderer; 2] {
    [Backend::Cpu, Backend::Gpu].map(|backend| Renderer::new(Options { backend, ..Options::default() }).unwrap())
}

fn create_shaded_scene(name: &str) -> Scene {
    let mut scene = Scene::place(name).unwrap();
    scene.samples = 2;
    scene.appearance.relief = 0.7;
    scene.appearance.distance = 0.5;
    scene
}

/// The RGBA channels of an image, in levels of `depth`. Panics if the CPU takes over from the GPU.
fn render_channels(renderer: &mut Renderer, scene: &Scene, size: Size, depth: Depth) -> Vec<u16> {
    let mut plan = renderer.plan(scene, size).unwrap();
    let bytes = renderer.render_tile(&mut plan, size.into(), depth).unwrap().rgba;
    assert_eq!(renderer.diagnostics().gpu_failure, None);
    match depth {
        Depth::Eight => bytes.into_iter().map(u16::from).collect(),
        Depth::Sixteen => bytes.as_chunks().0.iter().copied().map(u16::from_le_bytes).collect(),
    }
}

#[test]
fn relief_is_independent_of_tiling() {
    let size = Size::new(61, 37).unwrap();
    for mut renderer in create_renderers() {
        let scene = create_shaded_scene("bench-e14");
        let whole = renderer.render(&scene, size).unwrap();
        let mut plan = renderer.plan(&scene, size).unwrap();
        for (x, y, width, height) in [(0, 0, 61, 1), (7, 5, 13, 11), (60, 0, 1, 37), (20, 16, 41, 21)] {
            let tile = renderer.render_tile(&mut plan, Tile { x, y, width, height }, Depth::Eight).unwrap();
            let rows = whole.rgba.chunks(61 * 4).skip(y as usize).take(height as usize);
            let expected: Vec<_> = rows.flat_map(|row| &row[x as usize * 4..][..width as usize * 4]).copied().collect();
            assert_eq!(tile.rgba, expected);
        }
        assert_eq!(renderer.diagnostics().gpu_failure, None);
    }
}

#[test]
fn relief_preserves_hue_and_saturation_of_dark_colors() {
    // Hue and saturation depend only on the ratios of the linear channels.
    let get_chromaticity = |linear: [f64; 3]| linear.map(|channel| channel / linear.iter().sum::<f64>());
    let mut renderers = create_renderers();
    for rgb in [[40, 10, 4], [3, 12, 50], [0, 30, 0]] {
        let mut scene = Scene::place("seahorse-e4").unwrap();
        scene.appearance.palette = Palette::new(vec![Stop { position: 0.0, color: Color(rgb) }]).unwrap();
        scene.appearance.interior = Color(rgb);
        scene.appearance.relief = 1.0;
        scene.appearance.specular = 0.0;
        let base: [f64; 3] = Srgb::from(rgb).into_linear().into();
        for renderer in &mut renderers {
            let channels = render_channels(renderer, &scene, Size::new(64, 36).unwrap(), Depth::Sixteen);
            let mut gains = Vec::new();
            for pixel in channels.chunks(4) {
                let linear: [f64; 3] =
                    Srgb::new(pixel[0], pixel[1], pixel[2]).into_format::<f64>().into_linear().into();
                let mut pairs = get_chromaticity(linear).into_iter().zip(get_chromaticity(base));
                assert!(pairs.all(|(actual, expected)| (actual - expected).abs() < 0.01), "{rgb:?} became {pixel:?}");
                gains.push(linear.iter().sum::<f64>() / base.iter().sum::<f64>());
            }
            assert!(
                gains.iter().any(|&gain| gain > 1.5) && gains.iter().any(|&gain| gain < 0.5),
                "relief has no effect"
            );
        }
    }
}

#[test]
fn pinned_scene_is_independent_of_earlier_renders() {
    let size = Size::new(64, 36).unwrap();
    for mut renderer in create_renderers() {
        for name in ["home", "ceiling-e25", "julia"] {
            let mut scene = Scene::place(name).unwrap();
            scene.iterations = None;
            let first = renderer.render(&scene, size).unwrap();
            let pinned = renderer.plan(&scene, size).unwrap().scene().to_string();
            renderer.render(&create_shaded_scene("needle-e20"), size).unwrap();
            assert_eq!(renderer.render(&pinned.parse().unwrap(), size).unwrap(), first, "{name}");
        }
        assert_eq!(renderer.diagnostics().gpu_failure, None);
    }
}

#[test]
fn gpu_colors_match_cpu_colors() {
    let size = Size::new(96, 54).unwrap();
    let mut renderers = create_renderers();
    for curve in Curve::ALL {
        let mut scene = create_shaded_scene("needle-e20");
        scene.appearance.curve = curve;
        // The 16-bit tolerance is an eighth of an 8-bit level, so a wrong low byte exceeds it.
        for (depth, tolerance) in [(Depth::Eight, 1), (Depth::Sixteen, 32)] {
            let [cpu, gpu] = renderers.each_mut().map(|renderer| render_channels(renderer, &scene, size, depth));
            let mismatch_count = cpu.iter().zip(&gpu).filter(|(a, b)| a.abs_diff(**b) > tolerance).count();
            assert!(mismatch_count * 100 < cpu.len(), "{curve}, {depth:?}: {mismatch_count} channels differ");
            let min_level_count = if depth == Depth::Eight { 100 } else { 1000 };
            assert!(cpu.iter().collect::<HashSet<_>>().len() > min_level_count);
        }
    }
}

#[test]
fn reference_larger_than_binding_gives_same_field() {
    let scene = Scene::place("bench-e50").unwrap();
    let [unpaged, paged] = [128 << 20, 1 << 18].map(|max_storage_buffer_binding_size| {
        let host = Host::with_limits(wgpu::Limits { max_storage_buffer_binding_size, ..Default::default() });
        let mut renderer = Renderer::on_device(&host.device, &host.queue);
        let field = renderer.field(&scene, Size::new(64, 36).unwrap()).unwrap();
        assert!(renderer.diagnostics().reference_length * 8 > 1 << 18);
        assert_eq!(renderer.diagnostics().gpu_failure, None);
        field
    });
    assert_eq!(unpaged, paged);
}

#[test]
fn destroyed_device_falls_back_to_cpu() {
    let scene = Scene::place("bench-e14").unwrap();
    let size = Size::new(64, 36).unwrap();
    let host = Host::new();
    let mut renderer = Renderer::on_device(&host.device, &host.queue);
    renderer.render(&scene, size).unwrap();
    assert_eq!(renderer.diagnostics().gpu_failure, None);
    host.device.destroy();
    let field = renderer.field(&scene, size).unwrap();
    let expected = accuracy::compute_expected_samples(&scene, size, 100).unwrap();
    let report = accuracy::check(&expected, |x, y| field.smooth(x, y), Default::default());
    assert!(report.passed() && report.resolved_count >= 30, "{report}");
    assert!(renderer.diagnostics().gpu_failure.is_some());
    assert_eq!(renderer.adapter_name(), "CPU");
}

#[test]
fn cancelled_render_does_not_affect_next_render() {
    let scene = Scene::place("minibrot-e32").unwrap();
    let size = Size::new(32, 18).unwrap();
    for mut renderer in create_renderers() {
        let expected = renderer.render(&scene, size).unwrap();
        let progress = Progress::new();
        renderer.set_progress(progress.clone());
        std::thread::scope(|scope| {
            let job = scope.spawn(|| renderer.render(&scene, Size::new(8000, 8000).unwrap()));
            while progress.stage() != Stage::Pixels && !job.is_finished() {
                std::thread::yield_now();
            }
            progress.cancel();
            assert_matches!(job.join().unwrap(), Err(Error::Cancelled));
        });
        renderer.set_progress(Progress::new());
        assert_eq!(renderer.render(&scene, size).unwrap(), expected);
        assert_eq!(renderer.diagnostics().gpu_failure, None);
    }
}
