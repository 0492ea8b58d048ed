use super::*;
use crate::geometry::Screen;
use crate::render::Renderer;

/// Asserts that `gpu_failure` contains `cause`, and that the CPU's frame of `scene` is accurate.
fn assert_recovered(view: &LiveView, scene: &Scene, cause: &str) {
    let failure = view.status().diagnostics.gpu_failure.clone().unwrap();
    assert!(failure.contains(cause), "{failure}");
    let frame = view.session.renderers[0].cpu_frames.frame.as_ref().unwrap();
    assert_accurate(
        &Field {
            size: frame.image.size,
            layout: crate::samples::layout::SampleLayout { has_distance: false },
            texels: frame.texels.to_vec(),
        },
        scene,
        100,
    );
    let expected = Renderer::cpu().render(&view.snapshot().unwrap().with_samples(1), frame.image.size).unwrap();
    let wrong_count =
        view.pixels().unwrap().rgba.iter().zip(&expected.rgba).filter(|(a, b)| a.abs_diff(**b) > 2).count();
    assert!(wrong_count < expected.rgba.len() / 10, "{wrong_count}");
}

#[test]
fn failed_allocation_leaves_host_encoder_valid() {
    let host = Host::with_features_and_limits(
        wgpu::Features::empty(),
        wgpu::Limits { max_buffer_size: 1 << 20, ..Default::default() },
    );
    let mut view = host.create_view();
    let scene = load_scene("bench-e14");
    host.render_until_done(&mut view, &scene, create_size(64, 36));
    assert_recovered(&view, &scene, "buffer");
    assert!(get_max_difference(&host.read_pixels(&mut view), &view.pixels().unwrap().rgba) <= 1);
}

#[test]
fn destroyed_device_falls_back_to_the_cpu_and_then_to_a_new_one() {
    let host = Host::new();
    let size = create_size(64, 36);
    let mut view = host.create_view();
    let scene = load_scene("bench-e14");
    view.set_budget(Duration::ZERO);
    wait_until(|| {
        host.render_frame(&mut view, &scene, size);
        view.status().phase == Phase::Refining
    });
    host.device.destroy();
    wait_until(|| {
        view.prepare_on_cpu(&scene, size).unwrap();
        !view.needs_frame()
    });
    assert_recovered(&view, &scene, "lost");

    let host = Host::new();
    view.attach(&host.engine).unwrap();
    view.set_budget(Duration::from_millis(50));
    host.render_until_done(&mut view, &scene, size);
    assert_accurate(&host.read_view_field(&view), &scene, 100);
    let diagnostics = &view.status().diagnostics;
    assert!(diagnostics.gpu_failure.is_none() && diagnostics.references_computed == 0 && view.pixels().is_none());
}

#[test]
fn unreported_device_loss_falls_back_to_cpu() {
    let host = Host::new();
    let size = create_size(64, 36);
    let mut view = host.create_view();
    let scene = load_scene("bench-e14");
    host.render_until_done(&mut view, &load_scene("home"), size);
    host.device.destroy();
    wait_until(|| {
        view.prepare(&mut host.device.create_command_encoder(&Default::default()), &scene, size).unwrap();
        !view.needs_frame()
    });
    assert_recovered(&view, &scene, "lost");
}

#[test]
fn unsubmitted_frame_is_rendered_again() {
    let host = Host::new();
    let size = create_size(64, 36);
    let mut view = host.create_view();
    let mut scene = load_scene("seahorse-e4");
    host.render_until_done(&mut view, &scene, size);
    scene.viewport.pan(Screen::from(size).by_pixels(9.0, 4.0)).unwrap();
    view.prepare(&mut host.device.create_command_encoder(&Default::default()), &scene, size).unwrap();
    host.render_until_done(&mut view, &scene, size);
    assert_eq!(view.status().diagnostics.gpu_failure, None);
    assert_accurate(&host.read_view_field(&view), &scene, 200);
}

#[test]
fn view_exceeding_device_limits_is_upscaled() {
    let host = Host::with_features_and_limits(
        wgpu::Features::empty(),
        wgpu::Limits { max_texture_dimension_2d: 64, ..Default::default() },
    );
    let mut view = host.create_view();
    let scene = load_scene("home");
    host.render_until_done(&mut view, &scene, create_size(120, 60));
    assert_eq!(
        (host.read_view_field(&view).size(), &view.status().diagnostics.gpu_failure),
        (create_size(60, 30), &None)
    );
    assert_accurate(&host.read_view_field(&view), &scene, 200);
}
