use glam::{DMat4, DVec3};
use wgpu::CompareFunction;

use super::*;
use crate::accuracy::ExpectedSample;
use crate::geometry::{Offset, Transform};
use crate::render::Renderer;
use crate::scene::{Color, Palette};

const TARGET: Target = Target { format: FORMAT, samples: 1, depth: Some(TextureFormat::Depth32Float) };
/// The tangent of half the vertical field of view.
const TAN_HALF_FOV: f64 = 0.5;

/// A camera in front of a print that lies in the plane z = 0 and is one unit high.
#[derive(Clone, Copy)]
struct TestCamera {
    position: DVec3,
    target: DVec3,
    size: Size,
}

impl TestCamera {
    fn axes(self) -> [DVec3; 3] {
        let back = (self.position - self.target).normalize();
        let right = DVec3::Y.cross(back).normalize();
        [right, back.cross(right), back]
    }

    fn aspect(self) -> f64 {
        f64::from(self.size.width()) / f64::from(self.size.height())
    }

    /// With reversed depth, and no far plane.
    fn to_clip(self) -> [[f64; 4]; 4] {
        let [right, up, back] = self.axes();
        let create_row = |axis: DVec3| axis.extend(-axis.dot(self.position));
        let near = DVec3::ZERO.extend(1e-3 * self.position.z);
        DMat4::from_cols(
            create_row(right / (TAN_HALF_FOV * self.aspect())),
            create_row(up / TAN_HALF_FOV),
            near,
            create_row(-back),
        )
        .transpose()
        .to_cols_array_2d()
    }

    /// The intersection of the plane z = 0 with the ray through the pixel position `x`, `y`.
    fn cast_ray(self, x: f64, y: f64) -> Option<DVec3> {
        let [right, up, back] = self.axes();
        let height = f64::from(self.size.height());
        let across = (2.0 * x - f64::from(self.size.width())) / height;
        let ray = (right * across + up * (1.0 - 2.0 * y / height)) * TAN_HALF_FOV - back;
        (ray.z < 0.0).then(|| self.position - ray * self.position.z / ray.z)
    }

    /// Direct iteration of every `step`th pixel that shows a print `width` wide.
    fn compute_expected_samples(self, scene: &Scene, width: f64, step: usize) -> Vec<ExpectedSample> {
        let compute_sample = |index: u32| {
            let x = index % self.size.width();
            let y = index / self.size.width();
            let intersect =
                |right: f64, down: f64| self.cast_ray(f64::from(x) + 0.5 + right, f64::from(y) + 0.5 + down);
            let point = intersect(0.0, 0.0).filter(|point| point.x.abs() < 0.499 * width && point.y.abs() < 0.499)?;
            let [right, down] =
                [intersect(0.01, 0.0)?, intersect(0.0, 0.01)?].map(|other| (other - point).truncate() * 100.0);
            let min_pixel_size = Transform(glam::DMat2::from_cols(right, down)).singular_values().0;
            let log2_pixel = (4.0 * min_pixel_size).log2() - scene.viewport.zoom().log2();
            let point = scene.viewport.point_at(Offset { x: point.x, y: point.y }).unwrap();
            Some(ExpectedSample {
                x,
                y,
                escape: accuracy::iterate(&point, None, scene.iterations.unwrap(), log2_pixel),
            })
        };
        (0..self.size.area() as u32).step_by(step).filter_map(compute_sample).collect()
    }
}

impl Host {
    fn create_surface(&self, target: Target) -> Surface {
        let mut surface = Surface::new(&self.engine, target, CompareFunction::Greater).unwrap();
        surface.set_antialiasing(1);
        surface.set_budget(Duration::from_millis(100));
        surface
    }

    fn prepare_surface(&self, surface: &mut Surface, scene: &Scene, mesh: &Mesh, camera: TestCamera) {
        self.submit(|encoder| surface.prepare(encoder, scene, mesh, camera.to_clip(), camera.size)).unwrap();
    }

    fn render_surface_until_done(
        &self,
        surface: &mut Surface,
        scene: &Scene,
        mesh: &Mesh,
        camera: TestCamera,
    ) -> Field {
        wait_until(|| {
            self.prepare_surface(surface, scene, mesh, camera);
            !surface.needs_frame()
        });
        self.read_field(&surface.session)
    }
}

fn assert_passes(expected_samples: &[ExpectedSample], field: &Field) {
    let report = accuracy::check(expected_samples, |x, y| field.smooth(x, y), Precision::Auto);
    assert!(report.passed() && report.resolved_count >= 20, "{report}");
}

/// A print two units wide, cut into triangles.
fn create_tessellated_print() -> Mesh {
    Mesh::grid(7, 5, |across, up| {
        let x = 2.0 * across - 1.0;
        let y = up - 0.5;
        Vertex { position: [x, y, 0.0], offset: Offset { x, y } }
    })
    .unwrap()
}

/// `scene` with a palette and an interior color that contain no black.
fn remove_black(mut scene: Scene) -> Scene {
    scene.appearance.interior = Color([0, 0, 255]);
    scene.appearance.palette = Palette::from_colors(&[Color([255, 0, 0]), Color([0, 255, 0])]).unwrap();
    scene
}

#[test]
fn quad_that_faces_the_camera_gives_the_flat_field() {
    let host = Host::new();
    let camera = TestCamera { position: DVec3::Z, target: DVec3::ZERO, size: create_size(128, 64) };
    for mut scene in [load_scene("home"), load_scene("ceiling-e25"), load_scene("julia")] {
        let mut surface = host.create_surface(TARGET);
        let field = host.render_surface_until_done(&mut surface, &scene, &Mesh::print(2.0, 1.0).unwrap(), camera);
        // The CPU's flat field uses no series approximation, whose error would hide a fault in the geometry.
        let flat = Renderer::cpu().field(&scene, camera.size).unwrap();
        // Counts are chaotic next to the set, so they are compared where the flat render's distances resolve them.
        scene.appearance.distance = 1.0;
        let distances = host.engine.renderer().field(&scene, camera.size).unwrap();
        let get_sample = |(x, y)| {
            let distance =
                distances.distance(x, y).map_or(0.0, |estimate| estimate.vector[0].hypot(estimate.vector[1]).into());
            ExpectedSample { x, y, escape: flat.smooth(x, y).map(|smooth| accuracy::Escape { smooth, distance }) }
        };
        let expected: Vec<_> = (0..128 * 64).map(|index| (index % 128, index / 128)).map(get_sample).collect();
        let report = accuracy::check(&expected, |x, y| field.smooth(x, y), Precision::Auto);
        assert!(report.passed() && report.max_displacement < 0.002 && report.resolved_count > 500, "{report}");
    }
}

#[test]
fn tilted_mesh_is_accurate_and_has_no_seams() {
    let host = Host::new();
    let camera = TestCamera {
        position: DVec3::new(0.9, -0.4, 0.45),
        target: DVec3::new(0.2, -0.1, 0.0),
        size: create_size(160, 90),
    };
    let misiurewicz = "re = 0\nim = 1\nzoom = 1e25\niterations = 500".parse().unwrap();
    for (scene, step) in [(load_scene("home"), 1), (misiurewicz, 1), (load_scene("ceiling-e25"), 41)] {
        let mut surface = host.create_surface(TARGET);
        let scene = remove_black(scene);
        let field = host.render_surface_until_done(&mut surface, &scene, &create_tessellated_print(), camera);
        let expected_samples = camera.compute_expected_samples(&scene, 2.0, step);
        assert_passes(&expected_samples, &field);
        let drawn = host.draw_and_read(TARGET, camera.size, 0.0, |pass| surface.draw(pass));
        assert!(expected_samples.iter().all(|pixel| drawn[4 * (pixel.y * 160 + pixel.x) as usize + 3] == 255));
        assert!(drawn.chunks(4).any(|pixel| pixel == [0; 4]), "no pixel is outside the print");
    }
}

#[test]
fn camera_approaching_a_large_triangle_stays_accurate() {
    let host = Host::new();
    let mesh = Mesh::print(2.0, 1.0).unwrap();
    let scene: Scene = "re = -0.5\nim = 0.75\nzoom = 1\niterations = 400".parse().unwrap();
    // The point i, which has detail at every scale.
    let mut surface = host.create_surface(TARGET);
    let target = DVec3::new(0.125, 0.0625, 0.0);
    for step in 0..=60 {
        let offset = DVec3::new(0.6, -0.3, 0.5) * 0.7_f64.powi(step);
        let camera = TestCamera { position: target + offset, target, size: create_size(96, 54) };
        host.prepare_surface(&mut surface, &scene, &mesh, camera);
        if step % 20 == 0 {
            assert_passes(
                &camera.compute_expected_samples(&scene, 2.0, 3),
                &host.render_surface_until_done(&mut surface, &scene, &mesh, camera),
            );
        }
    }
}

#[test]
fn host_depth_occludes_surface_and_multisampled_edges_have_its_color() {
    let host = Host::new();
    let scene = remove_black(load_scene("home"));
    let target = Target { samples: 4, ..TARGET };
    let camera = TestCamera { position: DVec3::new(1.5, 0.3, 1.5), target: DVec3::ZERO, size: create_size(96, 54) };
    let mut surface = host.create_surface(target);
    host.render_surface_until_done(&mut surface, &scene, &create_tessellated_print(), camera);
    let unoccluded = host.draw_and_read(target, camera.size, 0.0, |pass| surface.draw(pass));
    let edges: Vec<_> = unoccluded.chunks(4).filter(|pixel| (1..255).contains(&pixel[3])).collect();
    assert!(edges.len() > 30 && edges.iter().all(|pixel| pixel[..3].iter().any(|&channel| channel > pixel[3] / 2)));

    // A wall that faces the camera, through the middle of the print.
    let wall_depth = (1e-3 * camera.position.z / camera.position.length()) as f32;
    let occluded = host.draw_and_read(target, camera.size, wall_depth, |pass| surface.draw(pass));
    let get_alphas = |pixels: &[u8]| [40, 56].map(|x| pixels[4 * (27 * 96 + x) + 3]);
    assert_eq!([get_alphas(&unoccluded), get_alphas(&occluded)], [[255, 255], [0, 255]]);
}

#[test]
fn distant_moving_surface_does_not_flicker() {
    let host = Host::new();
    let scene = load_scene("seahorse-e4");
    let mesh = Mesh::print(2.0, 1.0).unwrap();
    let measure_flicker = |samples| {
        let create_camera = |step: u32| {
            let offset = DVec3::X * 0.002 * f64::from(step);
            TestCamera { position: DVec3::new(1.2, 0.0, 0.8) + offset, target: offset, size: create_size(64, 36) }
        };
        let mut surface = host.create_surface(TARGET);
        surface.set_antialiasing(samples);
        host.render_surface_until_done(&mut surface, &scene, &mesh, create_camera(0));
        let render_frame = |step| {
            // Each frame is finished, and none accumulates more samples while the camera is still.
            wait_until(|| {
                host.prepare_surface(&mut surface, &scene, &mesh, create_camera(step));
                assert!(
                    surface.session.renderers[0]
                        .gpu_frames
                        .as_ref()
                        .unwrap()
                        .allocation
                        .as_ref()
                        .unwrap()
                        .progressive
                        .get_accumulated_count()
                        <= 1
                );
                host.read_field(&surface.session).texels.iter().all(|texel| texel.state != Texel::SUSPENDED)
            });
            host.draw_and_read(TARGET, create_size(64, 36), 0.0, |pass| surface.draw(pass))
        };
        let frames: Vec<_> = (1..20).map(render_frame).collect();
        let has_same_coverage = |(a, b): &(&[u8], &[u8])| a[3] == b[3];
        let get_squared_change = |pair: &[Vec<u8>]| -> u32 {
            pair[0]
                .chunks(4)
                .zip(pair[1].chunks(4))
                .filter(has_same_coverage)
                .map(|(a, b)| u32::from(a[1].abs_diff(b[1])).pow(2))
                .sum()
        };
        frames.windows(2).map(get_squared_change).sum::<u32>()
    };
    let aliased = measure_flicker(1);
    let antialiased = measure_flicker(8);
    assert!(antialiased < aliased / 8, "flicker is {antialiased} with antialiasing and {aliased} without");
}

#[test]
fn degenerate_input_is_rejected_or_draws_nothing() {
    let host = Host::new();
    let scene = load_scene("home");
    let create_vertex = |x, y| Vertex { position: [x, y, 0.0], offset: Offset { x, y } };
    assert!(Mesh::new(vec![create_vertex(0.0, 0.0)], vec![[0, 0, 1]]).is_err());
    assert!(Mesh::print(f64::NAN, 1.0).is_err() && Mesh::print(1.0, 0.0).is_err());
    assert!(Mesh::grid(u32::MAX, u32::MAX, create_vertex).is_err() && Mesh::grid(0, 1, create_vertex).is_err());
    assert!(Surface::new(&host.engine, TARGET, CompareFunction::Equal).is_err());

    let mut surface = host.create_surface(TARGET);
    let print = Mesh::print(1.0, 1.0).unwrap();
    let camera = TestCamera { position: DVec3::Z, target: DVec3::ZERO, size: create_size(16, 16) };
    host.render_surface_until_done(&mut surface, &scene, &print, TestCamera { size: create_size(1, 1), ..camera });
    let line = Mesh::grid(2, 2, |x, _| create_vertex(x, x)).unwrap();
    let reversed_camera = TestCamera { target: 2.0 * DVec3::Z, ..camera };
    for (mesh, camera) in
        [(Mesh::new(Vec::new(), Vec::new()).unwrap(), camera), (line, camera), (print.clone(), reversed_camera)]
    {
        host.prepare_surface(&mut surface, &scene, &mesh, camera);
        assert!(!surface.needs_frame());
        assert!(
            host.draw_and_read(TARGET, camera.size, 0.0, |pass| surface.draw(pass)).iter().all(|&channel| channel == 0)
        );
    }
    for (number, is_rejected) in [(0.0, false), (f64::NAN, true), (f64::INFINITY, true)] {
        let prepared = host.submit(|encoder| surface.prepare(encoder, &scene, &print, [[number; 4]; 4], camera.size));
        assert_eq!(prepared.is_err(), is_rejected);
    }
}
