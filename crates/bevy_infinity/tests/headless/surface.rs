//! The camera and texture calls of `Surface`, on a device with wgpu's default limits and without Bevy's renderer.

use std::time::{Duration, Instant};

use bevy::math::{DMat4, DVec3};
use bevy::tasks::block_on;
use bevy_infinity::infinity_engine::{Engine, Error, Mesh, Offset, Size, Surface, SurfaceCamera, Vertex, limits, wgpu};

use crate::pixels::create_deep_scene;

/// A row of this many texels needs no padding.
const SIDE: u32 = 32;
const FLAT_NORMAL: [u16; 4] = [0x3800, 0x3800, 0x3c00, 0x3c00];

struct Host {
    device: wgpu::Device,
    queue: wgpu::Queue,
    surface: Surface,
}

impl Host {
    fn new() -> Self {
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle());
        let adapter = block_on(instance.request_adapter(&Default::default())).unwrap();
        let (device, queue) = block_on(adapter.request_device(&Default::default())).unwrap();
        let engine = Engine::new(&device, &queue);
        let mut surface = Surface::new(&engine, Surface::TEXTURE_FORMAT, wgpu::CompareFunction::Less).unwrap();
        surface.set_antialiasing(1);
        Self { device, queue, surface }
    }

    fn submit<T>(&mut self, record: impl FnOnce(&mut Surface, &mut wgpu::CommandEncoder) -> T) -> T {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let value = record(&mut self.surface, &mut encoder);
        self.queue.submit([encoder.finish()]);
        self.device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
        value
    }

    fn prepare_until_done(&mut self, cameras: &[SurfaceCamera]) {
        const TIMEOUT: Duration = Duration::from_secs(300);
        let start_time = Instant::now();
        let scene = create_deep_scene();
        loop {
            self.submit(|surface, encoder| surface.prepare_cameras(encoder, &scene, cameras)).unwrap();
            assert_eq!(self.surface.status().diagnostics.gpu_failure, None);
            if !self.surface.needs_frame() {
                return;
            }
            assert!(start_time.elapsed() < TIMEOUT, "the surface is not done after {TIMEOUT:?}");
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    fn create_texture(&self, side: u32, format: wgpu::TextureFormat) -> wgpu::Texture {
        self.device.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d { width: side, height: side, depth_or_array_layers: 1 },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format,
            usage: wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::COPY_SRC,
            view_formats: &[],
        })
    }

    /// The bits of each texel's `f16` channels.
    fn read_texture(&mut self, texture: &wgpu::Texture) -> Vec<[u16; 4]> {
        let buffer = self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: (8 * SIDE * SIDE).into(),
            usage: wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST,
            mapped_at_creation: false,
        });
        self.submit(|_, encoder| {
            let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(8 * SIDE), ..Default::default() };
            let destination = wgpu::TexelCopyBufferInfo { buffer: &buffer, layout };
            encoder.copy_texture_to_buffer(texture.as_image_copy(), destination, texture.size());
        });
        let (sender, receiver) = std::sync::mpsc::channel();
        buffer.map_async(wgpu::MapMode::Read, .., move |result| sender.send(result).unwrap());
        self.device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
        receiver.recv().unwrap().unwrap();
        let bytes = buffer.get_mapped_range(..).unwrap();
        let channels: Vec<_> = bytes.as_chunks().0.iter().map(|&pair| u16::from_le_bytes(pair)).collect();
        channels.as_chunks().0.to_vec()
    }

    /// The albedo and the normals.
    fn read_layers(&mut self, camera_index: usize) -> [Vec<[u16; 4]>; 2] {
        let [albedo, normal] = [(); 2].map(|()| self.create_texture(SIDE, Surface::TEXTURE_FORMAT));
        self.submit(|surface, encoder| surface.draw_to_textures(encoder, camera_index, &albedo, &normal)).unwrap();
        [albedo, normal].map(|texture| self.read_texture(&texture))
    }

    fn draw_and_read(&mut self, camera_index: usize) -> Vec<[u16; 4]> {
        let texture = self.create_texture(SIDE, Surface::TEXTURE_FORMAT);
        let view = &texture.create_view(&Default::default());
        let attachment =
            wgpu::RenderPassColorAttachment { view, depth_slice: None, resolve_target: None, ops: Default::default() };
        let pass = wgpu::RenderPassDescriptor { color_attachments: &[Some(attachment)], ..Default::default() };
        self.submit(|surface, encoder| surface.draw_camera(camera_index, &mut encoder.begin_render_pass(&pass)));
        self.read_texture(&texture)
    }
}

/// An orthographic camera at `x`, two units wide, in front of a print that is four units wide.
fn create_camera(x: f64) -> SurfaceCamera {
    let to_clip = DMat4::from_translation(DVec3::new(-x, 0.0, 0.5)).to_cols_array_2d();
    SurfaceCamera::new(Size::new(SIDE, SIDE).unwrap()).with_mesh(&Mesh::print(4.0, 4.0).unwrap(), to_clip)
}

/// The fraction of the texels in which a channel differs by more than about 1%.
fn get_mismatch_fraction(a: &[[u16; 4]], b: &[[u16; 4]]) -> f64 {
    let is_mismatch = |(a, b): &(&[u16; 4], &[u16; 4])| (0..4).any(|channel| a[channel].abs_diff(b[channel]) > 16);
    a.iter().zip(b).filter(is_mismatch).count() as f64 / a.len() as f64
}

#[test]
fn cameras_keep_their_images_when_added_or_removed() {
    const OFF_SCREEN_X: f64 = 10.0;
    let mut host = Host::new();
    host.prepare_until_done(&[create_camera(0.0), create_camera(0.5)]);
    let [[first, _], [second, _]] = [0, 1].map(|index| host.read_layers(index));
    assert!(get_mismatch_fraction(&first, &second) > 0.5);
    assert_eq!(get_mismatch_fraction(&host.draw_and_read(1), &second), 0.0);

    host.prepare_until_done(&[create_camera(OFF_SCREEN_X), create_camera(0.5), create_camera(0.0)]);
    assert!(host.draw_and_read(0).iter().all(|&texel| texel == [0; 4]));
    assert!(get_mismatch_fraction(&host.draw_and_read(1), &second) < 0.02);
    assert!(get_mismatch_fraction(&host.draw_and_read(2), &first) < 0.02);

    // Moving a camera with no visible triangles records no frame for the others.
    let frame_number = host.surface.status().last_frame.number;
    host.prepare_until_done(&[create_camera(2.0 * OFF_SCREEN_X), create_camera(0.5), create_camera(0.0)]);
    assert_eq!(host.surface.status().last_frame.number, frame_number);

    host.prepare_until_done(&[]);
    assert!((0..3).all(|index| host.draw_and_read(index).iter().all(|&texel| texel == [0; 4])));
}

#[test]
fn normal_mapping_moves_relief_from_the_albedo_to_the_normals() {
    let mut host = Host::new();
    host.prepare_until_done(&[create_camera(0.0)]);
    let [shaded, flat_normals] = host.read_layers(0);
    assert!(flat_normals.iter().all(|&texel| texel == FLAT_NORMAL));

    host.surface.set_normal_mapping(true);
    host.prepare_until_done(&[create_camera(0.0)]);
    let [albedo, normals] = host.read_layers(0);
    assert!(get_mismatch_fraction(&albedo, &shaded) > 0.1 && get_mismatch_fraction(&normals, &flat_normals) > 0.1);
}

#[test]
fn invalid_arguments_are_errors() {
    let mut host = Host::new();
    host.prepare_until_done(&[create_camera(0.0)]);
    let get_key = |result| match result {
        Err(Error::Invalid { key, .. }) => key,
        other => panic!("expected Error::Invalid, got {other:?}"),
    };
    let valid = host.create_texture(SIDE, Surface::TEXTURE_FORMAT);
    let small = host.create_texture(SIDE - 1, Surface::TEXTURE_FORMAT);
    let unorm = host.create_texture(SIDE, wgpu::TextureFormat::Rgba8Unorm);
    let cases = [(1, &valid, &valid, "camera_index"), (0, &small, &valid, "albedo"), (0, &valid, &unorm, "normal")];
    for (index, albedo, normal, expected_key) in cases {
        let result = host.submit(|surface, encoder| surface.draw_to_textures(encoder, index, albedo, normal));
        assert_eq!(get_key(result), expected_key);
    }

    let vertex = Vertex { position: [0.0; 3], offset: Offset { x: 0.0, y: 0.0 } };
    let largest = Mesh::new(vec![vertex], vec![[0; 3]; limits::TRIANGLES]).unwrap();
    let smallest = Mesh::new(vec![vertex], vec![[0; 3]]).unwrap();
    for (mesh, number, expected_key) in [(largest, 0.0, "triangles"), (smallest, f64::NAN, "to_clip")] {
        let cameras = [create_camera(0.0).with_mesh(&mesh, [[number; 4]; 4])];
        let result = host.submit(|surface, encoder| surface.prepare_cameras(encoder, &create_deep_scene(), &cameras));
        assert_eq!(get_key(result), expected_key);
    }
}
