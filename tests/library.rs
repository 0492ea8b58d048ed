//! The parts of the API that an application builds on: textures, recoloring, its own orbits, and executors.

#[path = "common/host.rs"]
mod host;

use std::assert_matches;
use std::time::Duration;

use host::Host;
use infinity_engine::export::{ImageOptions, save_image, save_image_async};
use infinity_engine::orbit::{ReferenceOrbit, ReferenceOrbitOptions};
use infinity_engine::{
    Depth, Error, Executor, Palette, Precision, Progress, Renderer, Scene, Size, accuracy, shaders, wgpu,
};

fn create_texture(host: &Host, size: Size, format: wgpu::TextureFormat) -> wgpu::Texture {
    use wgpu::TextureUsages as Usages;
    host.device.create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width: size.width(), height: size.height(), depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage: Usages::STORAGE_BINDING | Usages::COPY_DST | Usages::COPY_SRC,
        view_formats: &[],
    })
}

#[test]
fn texture_receives_the_rendered_image() {
    let host = Host::new();
    let scene = Scene::place("bench-e14").unwrap();
    // A row is 256 bytes, so the copy needs no padding.
    let size = Size::new(64, 36).unwrap();
    for mut renderer in [Renderer::on_device(&host.device, &host.queue), Renderer::cpu()] {
        let texture = create_texture(&host, size, wgpu::TextureFormat::Rgba8Unorm);
        renderer.render_to_texture(&scene, &host.queue, &texture).unwrap();
        let buffer = &host.create_readback_buffer(4 * size.area());
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(256), ..Default::default() };
        let output = wgpu::TexelCopyBufferInfo { buffer, layout };
        host.submit(|encoder| encoder.copy_texture_to_buffer(texture.as_image_copy(), output, texture.size()));
        assert!(host.read_buffer(buffer).unwrap() == renderer.render(&scene, size).unwrap().rgba);
        assert_eq!(renderer.diagnostics().gpu_failure, None);

        let texture = create_texture(&host, size, wgpu::TextureFormat::Rgba16Float);
        assert_matches!(renderer.render_to_texture(&scene, &host.queue, &texture), Err(Error::Invalid { .. }));
    }
}

#[test]
fn recolored_field_equals_a_new_render() {
    let size = Size::new(64, 36).unwrap();
    let mut renderer = Renderer::cpu();
    let mut scene = renderer.plan(&Scene::place("ceiling-e25").unwrap().with_samples(1), size).unwrap().scene().clone();
    let field = renderer.field(&scene, size).unwrap();
    let original = renderer.render(&scene, size).unwrap();
    scene.appearance.palette = Palette::named("ember").unwrap();
    let recolored = renderer.colorize(&field, &scene.appearance, Depth::Eight).unwrap();
    assert_eq!(recolored, renderer.render(&scene, size).unwrap());
    assert_ne!(recolored, original);
}

#[test]
fn renderer_uses_the_callers_orbit() {
    let size = Size::new(64, 36).unwrap();
    let scene = Scene::place("bench-e14").unwrap();
    let options = ReferenceOrbitOptions::from_scene(&scene, size).unwrap();
    let mut renderer = Renderer::cpu();
    renderer.set_reference_orbit(Some(ReferenceOrbit::from_options(&options, &Progress::new()).unwrap()));
    for (scene, expected_reference_count) in [(scene, 0), (Scene::place("needle-e20").unwrap(), 1)] {
        let field = renderer.field(&scene, size).unwrap();
        assert_eq!(renderer.diagnostics().references_computed, expected_reference_count);
        let expected = accuracy::compute_expected_samples(&scene, size, 100).unwrap();
        let report = accuracy::check(&expected, |x, y| field.smooth(x, y), Precision::Auto);
        assert!(report.passed() && report.resolved_count > 20, "{report}");
    }
}

#[test]
fn every_executor_renders_the_same_image() {
    let size = Size::new(64, 36).unwrap();
    let scene = Scene::place("bench-e113").unwrap();
    let expected = Renderer::cpu().render(&scene, size).unwrap();
    let pool = Executor::from_spawner(|future| drop(std::thread::spawn(|| pollster::block_on(future))));
    for executor in [Executor::threads(), Executor::time_sliced(Duration::ZERO), pool] {
        let scene = scene.clone();
        let task = executor.spawn(|progress| async move {
            let mut renderer = Renderer::cpu();
            renderer.set_progress(progress);
            renderer.render_async(&scene, size).await
        });
        assert_eq!(pollster::block_on(task).unwrap(), expected);
    }
}

#[test]
fn async_export_writes_the_same_file_and_returns_a_usable_renderer() {
    let directory = tempfile::tempdir().unwrap();
    let paths = ["async.png", "blocking.png"].map(|name| directory.path().join(name));
    let size = Size::new(64, 36).unwrap();
    let task = save_image_async(Renderer::cpu(), Scene::default(), size, &paths[0], ImageOptions::default());
    let mut renderer = pollster::block_on(task).unwrap();
    save_image(&mut renderer, &Scene::default(), size, &paths[1], ImageOptions::default()).unwrap();
    assert!(std::fs::read(&paths[0]).unwrap() == std::fs::read(&paths[1]).unwrap());
}

#[test]
fn link_error_names_the_missing_item() {
    let source = "import infinity::number::quad_single::qs_sub;\n@compute @workgroup_size(1) fn main() { qs_sub(); }";
    assert_matches!(shaders::link(source, &[]), Err(Error::Syntax(message)) if message.contains("qs_sub"));
}
