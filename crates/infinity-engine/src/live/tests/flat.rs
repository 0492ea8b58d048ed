use std::assert_matches;

use super::*;
use crate::geometry::{Offset, Screen, Transform};
use crate::render::Renderer;
use crate::scene::{Color, ColorRange, Curve, Palette};

/// A scene that needs perturbation, and whose expected samples are quick to compute.
fn create_fast_scene() -> Scene {
    Scene { iterations: Some(400), .."re = 0\nim = 1\nzoom = 1e20".parse().unwrap() }
}

fn apply_random_gesture(rng: &mut TestRng, scene: &mut Scene, size: &mut Size) {
    let viewport = &mut scene.viewport;
    let screen = Screen::from(*size);
    let x = rng.sample_uniform(-9.0, 9.0);
    let y = rng.sample_uniform(-9.0, 9.0);
    match rng.sample_below(8) {
        0..3 => viewport.pan(screen.by_pixels(x.round(), y.round())).unwrap(),
        3 => viewport.pan(screen.by_pixels(x, y)).unwrap(),
        4 => viewport.zoom_about(screen.by_pixels(x, y), rng.sample_uniform(-1.0, 1.0).exp2()).unwrap(),
        5 => viewport.rotate_about(Offset::CENTER, x).unwrap(),
        6 => *size = create_size(40 + rng.sample_below(110), 30 + rng.sample_below(40)),
        _ => scene.iterations = scene.iterations.map(|_| 300 + u64::from(rng.sample_below(300))),
    }
}

#[test]
fn frame_from_empty_caches_converges_to_the_one_shot_frame() {
    let host = Host::with_features_and_limits(wgpu::Features::TIMESTAMP_QUERY, Default::default());
    let mut shaded = load_scene("bench-e14");
    shaded.appearance.relief = 0.7;
    shaded.appearance.distance = 0.7;
    let automatic = Scene { iterations: None, ..load_scene("seahorse-e4") };
    for scene in [
        load_scene("home"),
        load_scene("ceiling-e25"),
        load_scene("julia"),
        load_scene("elephants-e12"),
        shaded,
        automatic,
    ] {
        let mut view = host.create_view();
        let size = create_size(150, 40);
        view.set_budget(Duration::from_millis(10));
        host.render_until_done(&mut view, &scene, size);
        let mut renderer = host.engine.renderer();
        assert!(host.read_view_field(&view) == renderer.field(&scene, size).unwrap(), "{scene}");
        assert!(
            get_max_difference(
                &host.read_pixels(&mut view),
                &renderer.render(&scene.clone().with_samples(1), size).unwrap().rgba
            ) <= 1,
            "{scene}"
        );
        let LiveStatus { diagnostics, latencies, .. } = view.status();
        assert_eq!(diagnostics.gpu_failure, None);
        assert!(latencies.preview.is_some() && latencies.preview <= latencies.first_region);
        assert!(latencies.first_region <= latencies.full_frame);
    }
}

#[test]
fn superseded_generation_never_writes_a_pixel() {
    let host = Host::new();
    let mut checked_count = 0;
    let mut partial_frame_count = 0;
    for seed in 0..3 {
        let mut rng = TestRng::new(seed);
        let mut view = host.create_view();
        let mut scene = create_fast_scene();
        let mut size = create_size(96, 54);
        scene.appearance.interior = Color([0, 0, 255]);
        scene.appearance.palette = Palette::from_colors(&[Color([255, 0, 0]), Color([0, 255, 0])]).unwrap();
        view.set_budget(Duration::from_micros(300 << (2 * seed)));
        for _ in 0..60 {
            if rng.0.f64() < 0.5 {
                apply_random_gesture(&mut rng, &mut scene, &mut size);
            }
            view.session.should_delay_reports = rng.0.f64() < 0.4;
            host.render_frame(&mut view, &scene, size);
            let field = host.read_view_field(&view);
            let mut expected_samples = accuracy::compute_expected_samples(&scene, size, 100).unwrap();
            expected_samples
                .retain(|sample| field.texels[(sample.y * size.width() + sample.x) as usize].state >= Texel::INTERIOR);
            let report = accuracy::check(&expected_samples, |x, y| field.smooth(x, y), Precision::Auto);
            assert!(expected_samples.is_empty() || report.passed(), "seed {seed}: {report}");
            checked_count += report.resolved_count;
            partial_frame_count += usize::from((1..100).contains(&expected_samples.len()));
            assert!(
                host.read_pixels(&mut view).chunks(4).all(|pixel| pixel[..3].iter().any(|&channel| channel > 60)),
                "a pixel is black"
            );
        }
        view.session.should_delay_reports = false;
        host.render_until_done(&mut view, &scene, size);
        assert_accurate(&host.read_view_field(&view), &scene, 300);
        // No reprojected or preview pixel remains in the image.
        let expected = host.engine.capture(&view.snapshot().unwrap().with_samples(1), size).wait().unwrap();
        let wrong_count =
            host.read_pixels(&mut view).iter().zip(&expected.rgba).filter(|(a, b)| a.abs_diff(**b) > 2).count();
        assert!(wrong_count < expected.rgba.len() / 100, "seed {seed}: {wrong_count}");
    }
    assert!(
        checked_count > 3000 && partial_frame_count > 10,
        "{checked_count} samples, in {partial_frame_count} unfinished frames"
    );
}

#[test]
fn deep_frame_reached_by_gestures_is_accurate() {
    let host = Host::new();
    let mut rng = TestRng::new(7);
    let mut view = host.create_view();
    let mut scene = load_scene("ceiling-e25");
    let mut size = create_size(96, 54);
    for _ in 0..30 {
        apply_random_gesture(&mut rng, &mut scene, &mut size);
        scene.iterations = load_scene("ceiling-e25").iterations;
        host.render_frame(&mut view, &scene, size);
    }
    host.render_until_done(&mut view, &scene, size);
    assert_accurate(&host.read_view_field(&view), &scene, 60);
}

#[test]
fn stretched_view_stays_accurate_through_gestures() {
    let host = Host::new();
    let mut rng = TestRng::new(3);
    let mut view = host.create_view();
    let mut scene = create_fast_scene();
    let mut size = create_size(96, 54);
    for stretch in [300.0, 1e5, 1.0] {
        scene.viewport = scene.viewport.with_transform(Transform::stretch(stretch, 20.0).unwrap());
        for _ in 0..3 {
            apply_random_gesture(&mut rng, &mut scene, &mut size);
            host.render_until_done(&mut view, &scene, size);
            assert_accurate(&host.read_view_field(&view), &scene, 100);
        }
    }
}

#[test]
fn view_change_is_previewed_in_the_same_frame() {
    let host = Host::new();
    let size = create_size(64, 64);
    let mut view = host.create_view();
    let mut scene = load_scene("seahorse-e4");
    host.render_until_done(&mut view, &scene, size);
    let before = host.read_pixels(&mut view);
    // Frames whose reports are overdue start no samples, so only the preview is displayed.
    view.session.should_delay_reports = true;
    for rotation_count in 1..=5 {
        scene.viewport.rotate_about(Offset::CENTER, 90.0).unwrap();
        host.render_frame(&mut view, &scene, size);
        assert_eq!(
            host.read_view_field(&view).texels.iter().all(|texel| texel.state == Texel::PENDING),
            rotation_count == 5
        );
    }
    let rotated = (0..64 * 64).flat_map(|index| &before[4 * (64 * (63 - index % 64) + index / 64)..][..4]);
    let match_count = host.read_pixels(&mut view).iter().zip(rotated).filter(|(a, b)| a.abs_diff(**b) <= 2).count();
    assert!(match_count > before.len() * 9 / 10, "{match_count}");
}

#[test]
fn range_change_recolors_pixels_whose_samples_are_unfinished() {
    const UNIT: f64 = 1e6;
    let host = Host::new();
    let size = create_size(256, 144);
    let mut view = host.create_view();
    // Every pixel takes about 800 iterations, so the image needs many frames.
    let mut scene: Scene = "re = -0.750003\nim = 0.004\nzoom = 4e6\niterations = 2000".parse().unwrap();
    // Every count is far below `UNIT`, so the start of the range alone selects red or green.
    scene.appearance.palette = Palette::from_colors(&[Color([255, 0, 0]), Color([0, 255, 0])]).unwrap();
    scene.appearance.curve = Curve::Linear;
    scene.appearance.cycle = 1.0;
    scene.appearance.offset = 0.0;
    scene.appearance.relief = 0.0;
    scene.appearance.slope_shift = 0.0;
    scene.appearance.range = Some(ColorRange { start: 0.0, unit: UNIT });
    let count_red_pixels =
        |view: &mut LiveView| host.read_pixels(view).chunks(4).filter(|pixel| pixel[0] > pixel[1]).count() as u64;
    host.render_until_done(&mut view, &scene, size);
    assert!(count_red_pixels(&mut view) > size.area() * 9 / 10);

    // After this zoom the reprojected image is sharper than the preview, but has the previous range's colors.
    view.set_budget(Duration::from_micros(300));
    scene.viewport.zoom_about(Offset::CENTER, 1.05).unwrap();
    scene.appearance.range = Some(ColorRange { start: -UNIT / 2.0, unit: UNIT });
    wait_until(|| {
        host.render_frame(&mut view, &scene, size);
        count_red_pixels(&mut view) == 0
    });
    let unfinished_count =
        host.read_view_field(&view).texels.iter().filter(|texel| texel.state < Texel::INTERIOR).count() as u64;
    assert!(unfinished_count > size.area() / 10, "red pixels remained until {unfinished_count} samples were left");
}

#[test]
fn pan_and_recoloring_reuse_finished_samples() {
    let host = Host::new();
    let size = create_size(160, 96);
    let mut view = host.create_view();
    let mut scene = create_fast_scene();
    let render_and_get_diagnostics = |view: &mut LiveView, scene: &Scene| {
        host.render_until_done(view, scene, size);
        view.status().diagnostics.clone()
    };
    let initial = render_and_get_diagnostics(&mut view, &scene);
    assert_eq!(initial.counts.samples(), size.area());

    scene.viewport.pan(Screen::from(size).by_pixels(16.0, -16.0)).unwrap();
    let panned = render_and_get_diagnostics(&mut view, &scene);
    assert_eq!(panned.counts.samples(), size.area() - 144 * 80);
    assert!(panned.counts.steps < initial.counts.steps / 3);
    assert_accurate(&host.read_view_field(&view), &scene, 300);

    let before = host.read_pixels(&mut view);
    scene.appearance.offset = 0.4;
    assert_eq!(render_and_get_diagnostics(&mut view, &scene), panned);
    assert_ne!(host.read_pixels(&mut view), before);

    let last_frame = view.status().last_frame;
    (0..3).for_each(|_| host.render_frame(&mut view, &scene, size));
    assert!(view.status().last_frame == last_frame && !view.needs_frame());
}

#[test]
fn raised_limit_continues_only_the_interior() {
    let host = Host::new();
    let size = create_size(160, 96);
    let mut view = host.create_view();
    let mut scene = Scene { iterations: Some(300), ..load_scene("seahorse-e4") };
    host.render_until_done(&mut view, &scene, size);
    let before = host.read_view_field(&view);
    scene.iterations = Some(3000);
    host.render_until_done(&mut view, &scene, size);
    assert_accurate(&host.read_view_field(&view), &scene, 300);
    let count_escaped = |field: &Field| field.smooth_counts().flatten().count();
    let after = host.read_view_field(&view);
    assert!(count_escaped(&after) > count_escaped(&before));
    // A restart would change most counts slightly, through other BLA steps or another reference orbit.
    assert!(before.texels.iter().zip(&after.texels).all(|(old, new)| old.smooth().is_none() || old == new));
}

#[test]
fn small_move_at_e1086_computes_no_reference() {
    let host = Host::new();
    let size = create_size(16, 9);
    let mut view = host.create_view();
    let mut scene = load_scene("bench-e1086");
    let mut count_references = |scene: &Scene| {
        host.render_until_done(&mut view, scene, size);
        assert!(host.read_view_field(&view).smooth_counts().flatten().count() > 0);
        view.status().diagnostics.references_computed
    };
    assert!(count_references(&scene) > 0);
    scene.viewport.pan(Screen::from(size).by_pixels(1.0, 0.0)).unwrap();
    assert_eq!(count_references(&scene), 0);
    scene.viewport.zoom_about(Offset::CENTER, 2.0).unwrap();
    assert_eq!(count_references(&scene), 0);
}

#[test]
fn idle_view_accumulates_antialiasing_samples() {
    let host = Host::new();
    let size = create_size(64, 36);
    let mut view = host.create_view();
    let mut scene = load_scene("seahorse-e4");
    // Relief is measured between neighboring samples, so finer ones would light the image differently.
    scene.appearance.relief = 0.0;
    scene.appearance.slope_shift = 0.0;
    let measure_error = |view: &mut LiveView, scene: &Scene| {
        host.render_until_done(view, scene, size);
        let supersampled = Renderer::cpu().render(&Scene { samples: 8, ..view.snapshot().unwrap() }, size).unwrap();
        host.read_pixels(view).iter().zip(supersampled.rgba).map(|(a, b)| u32::from(a.abs_diff(b)).pow(2)).sum::<u32>()
    };
    let aliased_error = measure_error(&mut view, &scene);
    view.set_antialiasing(16);
    assert!(view.needs_frame() && measure_error(&mut view, &scene) < aliased_error / 8);
    scene.viewport.pan(Screen::from(size).by_pixels(-20.0, 3.0)).unwrap();
    assert!(measure_error(&mut view, &scene) < aliased_error / 8);
    scene.appearance.offset = 0.3;
    assert!(measure_error(&mut view, &scene) < aliased_error / 8);
}

#[test]
fn common_targets_give_the_same_image() {
    let host = Host::new();
    let size = create_size(48, 32);
    let scene = load_scene("home");
    let expected = host.engine.renderer().render(&scene.clone().with_samples(1), size).unwrap().rgba;
    for (format, samples, depth) in [
        (TextureFormat::Rgba8UnormSrgb, 1, None),
        (TextureFormat::Bgra8Unorm, 4, None),
        (TextureFormat::Bgra8UnormSrgb, 4, Some(TextureFormat::Depth32Float)),
    ] {
        let target = Target { format, samples, depth };
        let mut view = LiveView::new(&host.engine, target).unwrap();
        view.set_antialiasing(1);
        host.render_until_done(&mut view, &scene, size);
        let mut drawn = host.draw_and_read(target, size, 0.0, |pass| view.draw(pass));
        if format.remove_srgb_suffix() == TextureFormat::Bgra8Unorm {
            drawn.chunks_mut(4).for_each(|pixel| pixel.swap(0, 2));
        }
        assert!(get_max_difference(&drawn, &expected) <= 2, "{target:?}");
    }
    assert!(LiveView::new(&host.engine, TextureFormat::Rgba16Float).is_ok());
    assert!(LiveView::new(&host.engine, TextureFormat::Depth32Float).unwrap_err().is_bad_input());
}

#[test]
fn capture_is_unchanged_by_live_navigation() {
    let host = Host::new();
    let mut rng = TestRng::new(3);
    let mut view = host.create_view();
    let mut scene = create_fast_scene();
    let mut view_size = create_size(96, 54);
    host.render_until_done(&mut view, &scene, view_size);
    let snapshot = Scene { samples: 2, ..view.snapshot().unwrap() };
    let size = create_size(300, 200);
    let mut capture = host.engine.capture(&snapshot, size);
    let mut result = None;
    wait_until(|| {
        apply_random_gesture(&mut rng, &mut scene, &mut view_size);
        host.render_frame(&mut view, &scene, view_size);
        result = capture.try_take();
        result.is_some()
    });
    let other_host = Host::new();
    assert!(
        result.unwrap().unwrap()
            == Renderer::on_device(&other_host.device, &other_host.queue).render(&snapshot, size).unwrap()
    );

    let slow_capture = host.engine.capture(&load_scene("deep-e8000"), size);
    slow_capture.progress().cancel();
    assert_matches!(pollster::block_on(slow_capture), Err(crate::Error::Cancelled));
}

#[test]
fn scene_change_cancels_slow_reference() {
    let host = Host::new();
    let size = create_size(32, 18);
    let mut view = host.create_view();
    host.render_frame(&mut view, &load_scene("deep-e8000"), size);
    assert!(view.needs_frame() && view.status().phase == Phase::Planning);
    host.render_until_done(&mut view, &load_scene("home"), size);
    assert_eq!(view.status().diagnostics.references_computed, 1);
    assert_accurate(&host.read_view_field(&view), &load_scene("home"), 100);
}

#[test]
fn samples_that_overflow_the_queue_are_restarted() {
    let limits = wgpu::Limits { max_storage_buffer_binding_size: 1 << 18, ..Default::default() };
    let host = Host::with_features_and_limits(wgpu::Features::empty(), limits);
    let size = create_size(128, 128);
    let mut view = host.create_view();
    // This budget starts more samples at once than the queue can hold.
    view.set_budget(Duration::from_millis(100));
    let scene = Scene {
        iterations: Some(20_000),
        viewport: "re = -0.75\nim = 0.0004\nzoom = 3e5".parse::<Scene>().unwrap().viewport,
        ..load_scene("seahorse-e4")
    };
    let mut started_count = 0;
    wait_until(|| {
        let before = view.status().last_frame.number;
        host.render_frame(&mut view, &scene, size);
        let cost = view.status().last_frame;
        started_count += if cost.number == before { 0 } else { cost.started };
        !view.needs_frame()
    });
    assert!(started_count > size.area() * 11 / 10, "{started_count}");
    assert!(host.read_view_field(&view) == host.engine.renderer().field(&scene, size).unwrap());
}

#[test]
fn pan_in_every_frame_leaves_no_sample_unfinished() {
    let host = Host::new();
    let size = create_size(320, 24);
    let mut view = host.create_view();
    let mut scene = load_scene("elephants-e12");
    view.set_budget(Duration::from_millis(5));
    for _ in 0..25 {
        scene.viewport.pan(Screen::from(size).by_pixels(7.0, 1.0)).unwrap();
        host.render_frame(&mut view, &scene, size);
    }
    host.render_until_done(&mut view, &scene, size);
    assert!(host.read_view_field(&view).texels.iter().all(|texel| texel.state >= Texel::INTERIOR));
    assert_accurate(&host.read_view_field(&view), &scene, 200);
}

#[test]
fn julia_constant_that_changes_every_frame_is_still_drawn() {
    let host = Host::new();
    let size = create_size(32, 32);
    let mut view = host.create_view();
    let mut scene = load_scene("julia");
    let mut step = 0;
    let mut drawn_count = 0;
    wait_until(|| {
        step += 1;
        scene.julia = Some(crate::number::Point::parse("-0.8", &format!("0.2{step:04}")).unwrap());
        host.render_frame(&mut view, &scene, size);
        drawn_count += u32::from(host.read_view_field(&view).smooth(0, 0).is_some());
        drawn_count == 5
    });
    host.render_until_done(&mut view, &scene, size);
    assert_accurate(&host.read_view_field(&view), &scene, 200);
}

#[test]
fn memory_is_bounded_under_random_navigation() {
    let host = Host::new();
    let mut rng = TestRng::new(11);
    let mut view = host.create_view();
    let mut scene = create_fast_scene();
    let mut size = create_size(96, 54);
    view.set_budget(Duration::from_micros(200));
    view.set_antialiasing(2);
    let mut measure_memory = |frame_count| {
        for _ in 0..frame_count {
            apply_random_gesture(&mut rng, &mut scene, &mut size);
            host.render_frame(&mut view, &scene, size);
        }
        host.render_until_done(&mut view, &create_fast_scene(), create_size(400, 8));
        host.render_until_done(&mut view, &create_fast_scene(), create_size(96, 54));
        let report = host.device.generate_allocator_report().unwrap();
        (report.allocations.len(), report.total_allocated_bytes)
    };
    let (count_before, bytes_before) = measure_memory(100);
    let (count_after, bytes_after) = measure_memory(1000);
    assert!(count_after <= count_before + 8, "{count_before} allocations grew to {count_after}");
    assert!(bytes_after <= bytes_before + bytes_before / 10, "{bytes_before} bytes grew to {bytes_after}");
}
