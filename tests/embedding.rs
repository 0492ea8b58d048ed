//! Live views and captures under a headless host. `tests/run` also runs these without the `threads` feature.

#[path = "common/host.rs"]
mod host;

use std::assert_matches;

use host::{FORMAT, Host, wait_until};
use infinity_engine::{Engine, Error, LiveView, Phase, Renderer, Scene, Size, shaders, wgpu};

fn create_scene() -> Scene {
    let mut scene = Scene::place("needle-e20").unwrap().with_samples(1);
    scene.iterations = None;
    scene
}

/// Allows for dithering, and for the few unresolved pixels that depend on the backend and the reference orbit.
#[track_caller]
fn assert_matches_cpu_render(rgba: &[u8], scene: &Scene, size: Size) {
    let expected = Renderer::cpu().render(scene, size).unwrap().rgba;
    assert_eq!(rgba.len(), expected.len());
    let mismatch_count = rgba.iter().zip(&expected).filter(|(a, b)| a.abs_diff(**b) > 2).count();
    assert!(mismatch_count * 100 < expected.len(), "{mismatch_count} of {} channels differ", expected.len());
}

#[test]
fn live_view_matches_still_of_its_snapshot() {
    let host = Host::new();
    let size = Size::new(96, 54).unwrap();
    let mut view = LiveView::new(&Engine::new(&host.device, &host.queue), FORMAT).unwrap();
    view.set_antialiasing(1);
    host.prepare_until_done(&mut view, &create_scene(), size);
    assert_eq!(view.status().phase, Phase::Done);
    assert_eq!(view.status().diagnostics.gpu_failure, None);
    let rgba = host.draw_to_bytes(size, false, |pass| view.draw(pass)).unwrap();
    assert_matches_cpu_render(&rgba, &view.snapshot().unwrap(), size);
}

#[test]
fn host_pass_reads_center_samples_from_the_iteration_buffer() {
    const SOURCE: &str = "
        import infinity::common::texel::{decode_distance, decode_smooth_count, has_escaped};
        @group(0) @binding(0) var<storage> texels: array<vec2<u32>>;
        @group(0) @binding(1) var<storage, read_write> output: array<vec2<f32>>;
        @compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3<u32>) {
            let count = decode_smooth_count(texels[2u * id.x]);
            let values = vec2(f32(count.integer.x) + count.fraction, decode_distance(texels[2u * id.x + 1u]).distance);
            output[id.x] = select(vec2(-1.0), values, has_escaped(texels[2u * id.x]));
        }";
    let host = Host::new();
    let size = Size::new(32, 18).unwrap();
    let scene: Scene = "re = -0.5\nim = 0\nzoom = 1.5\niterations = 12\ndistance = 1".parse().unwrap();
    let mut view = LiveView::new(&Engine::new(&host.device, &host.queue), FORMAT).unwrap();
    // The last samples that the view iterates are jittered.
    view.set_antialiasing(3);
    host.prepare_until_done(&mut view, &scene, size);
    let samples = view.iteration_buffer().unwrap();
    assert_eq!((samples.size, samples.texels_per_sample), (size, 2));

    let source = wgpu::ShaderSource::Wgsl(shaders::link(SOURCE, &[]).unwrap().into());
    let pipeline = host.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module: &host.device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    });
    let readback = host.create_readback_buffer(8 * size.area());
    let usage = wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC;
    let output = host.device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: readback.size(),
        usage,
        mapped_at_creation: false,
    });
    let entries = [(0, &samples.buffer), (1, &output)]
        .map(|(binding, buffer)| wgpu::BindGroupEntry { binding, resource: buffer.as_entire_binding() });
    let layout = &pipeline.get_bind_group_layout(0);
    let bind_group =
        host.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries });
    host.submit(|encoder| {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &bind_group, &[]);
        pass.dispatch_workgroups(size.area() as u32, 1, 1);
        drop(pass);
        encoder.copy_buffer_to_buffer(&output, 0, &readback, 0, None);
    });
    let values: Vec<[f32; 2]> = bytemuck::pod_collect_to_vec(&host.read_buffer(&readback).unwrap());
    let field = Renderer::cpu().field(&scene, size).unwrap();
    for ([count, distance], index) in values.into_iter().zip(0..) {
        let [x, y] = [index % 32, index / 32];
        let expected_distance =
            field.distance(x, y).map_or(-1.0, |estimate| estimate.vector[0].hypot(estimate.vector[1]));
        assert!((f64::from(count) - field.smooth(x, y).unwrap_or(-1.0)).abs() < 0.01, "{x}, {y}: {count}");
        assert!((distance / expected_distance - 1.0).abs() < 0.01, "{x}, {y}: {distance}");
    }
}

#[test]
fn capture_matches_gpu_still_whether_polled_or_awaited() {
    let host = Host::new();
    let engine = Engine::new(&host.device, &host.queue);
    let scene = create_scene();
    let size = Size::new(320, 180).unwrap();
    let mut renderer = engine.renderer();
    let expected = renderer.render(&scene, size).unwrap();
    assert_eq!(renderer.diagnostics().gpu_failure, None);
    assert_matches_cpu_render(&expected.rgba, &scene, size);

    assert_eq!(engine.capture(&scene, size).wait().unwrap(), expected);
    let mut capture = engine.capture(&scene, size);
    wait_until(|| capture.try_take().map(|image| assert_eq!(image.unwrap(), expected)).is_some());
    assert!(capture.try_take().is_none());
}

#[test]
fn capture_returns_before_completion_and_can_be_cancelled() {
    let host = Host::new();
    let engine = Engine::new(&host.device, &host.queue);
    let mut capture = engine.capture(&create_scene(), Size::new(3840, 2160).unwrap());
    assert!(capture.try_take().is_none(), "the first poll blocked until the image was complete");
    capture.progress().cancel();
    assert_matches!(capture.wait(), Err(Error::Cancelled));
}
