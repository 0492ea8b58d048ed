//! Live views and surfaces, on a host's device. The host's own pass and readback get no faults.

use infinity_engine::{Engine, LiveView, Mesh, Renderer, Scene, Screen, Size, Surface, Target, wgpu};

use crate::convert_to_values;
use crate::driver::DriverState;
use crate::harness::{Expected, Output, assert_recovers, run_with_driver};
use crate::host::{DEPTH_FORMAT, FORMAT, Host, wait_until};

/// In 8-bit levels: dithering, and the offsets of antialiasing samples in a smooth gradient.
const TOLERANCE: f64 = 3.0;
const FAULTS_PER_KIND: usize = 3;
const ANTIALIASING_SAMPLES: u32 = 2;

fn get_size() -> Size {
    Size::new(64, 36).unwrap()
}

/// A view inside the neck at -3/4, and the same view after a pan by whole pixels. The color range is pinned.
///
/// Every pixel is resolved, and takes about 800 iterations by perturbation.
fn create_scenes() -> [Scene; 2] {
    let text = "re = -0.750003\nim = 0.004\nzoom = 4e6\niterations = 2000\nrelief = 0\nslope_shift = 0\n\
        palette = ['#4060e0', '#e0c040']\ncurve = 'linear'\ncycle = 8";
    let scene = Renderer::cpu().plan(&text.parse().unwrap(), get_size()).unwrap().scene().clone();
    let mut panned = scene.clone();
    panned.viewport.pan(Screen::from(get_size()).by_pixels(9.0, 7.0)).unwrap();
    [scene, panned]
}

/// Asserts that `run` shows the stills of its scenes under every selected fault.
fn assert_host_recovers(test_name: &str, run: impl Fn(&DriverState, &Host, &[Scene; 2]) -> Output) {
    run_with_driver(test_name, |state| {
        let scenes = create_scenes();
        let stills = scenes
            .each_ref()
            .map(|scene| Renderer::cpu().render(&scene.clone().with_samples(1), get_size()).unwrap().rgba);
        let changed_count =
            stills[0].iter().zip(&stills[1]).filter(|(a, b)| f64::from(a.abs_diff(**b)) > TOLERANCE).count();
        assert!(changed_count > stills[0].len() / 3, "a stale image would pass: {changed_count} channels change");
        let expected = Expected { cpu_values: convert_to_values(stills.concat()), tolerance: TOLERANCE };
        assert_recovers(state, &expected, FAULTS_PER_KIND, Host::new, |host| run(state, &host, &scenes));
    });
}

fn render_after_loss(view: &mut LiveView, scene: &Scene) -> Vec<u8> {
    view.device_lost();
    wait_until(|| {
        view.prepare_on_cpu(scene, get_size()).unwrap();
        !view.needs_frame()
    });
    view.pixels().unwrap().rgba.clone()
}

#[test]
fn live_view_is_correct() {
    assert_host_recovers("live::live_view_is_correct", |state, host, scenes| {
        let mut view = LiveView::new(&Engine::new(&host.device, &host.queue), FORMAT).unwrap();
        view.set_antialiasing(ANTIALIASING_SAMPLES);
        let images = scenes.each_ref().map(|scene| {
            host.prepare_until_done(&mut view, scene, get_size());
            let image = state.without_faults(|| host.draw_to_bytes(get_size(), false, |pass| view.draw(pass)));
            image.unwrap_or_else(|| render_after_loss(&mut view, scene))
        });
        let gpu_failure = view.status().diagnostics.gpu_failure.clone();
        Output { values: Some(convert_to_values(images.concat())), gpu_failure }
    });
}

#[test]
fn surface_is_correct() {
    assert_host_recovers("live::surface_is_correct", |state, host, scenes| {
        let size = get_size();
        let target = Target { format: FORMAT, samples: 1, depth: Some(DEPTH_FORMAT) };
        let engine = Engine::new(&host.device, &host.queue);
        let mut surface = Surface::new(&engine, target, wgpu::CompareFunction::Less).unwrap();
        surface.set_antialiasing(ANTIALIASING_SAMPLES);
        // An orthographic camera in which the print fills the viewport, so that it shows the flat image.
        let aspect = f64::from(size.width()) / f64::from(size.height());
        let mesh = Mesh::print(aspect, 1.0).unwrap();
        let to_clip = [[2.0 / aspect, 0.0, 0.0, 0.0], [0.0, 2.0, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0], [0.0, 0.0, 0.5, 1.0]];
        let images = scenes.each_ref().map(|scene| {
            wait_until(|| {
                host.submit(|encoder| surface.prepare(encoder, scene, &mesh, to_clip, size).unwrap());
                !surface.needs_frame()
            });
            state.without_faults(|| host.draw_to_bytes(size, true, |pass| surface.draw(pass)))
        });
        let images: Option<Vec<_>> = images.into_iter().collect();
        Output {
            values: images.map(|images| convert_to_values(images.concat())),
            gpu_failure: surface.status().diagnostics.gpu_failure.clone(),
        }
    });
}
