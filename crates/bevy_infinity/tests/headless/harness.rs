//! A Bevy app that renders to an image.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use bevy::camera::RenderTarget;
use bevy::core_pipeline::tonemapping::{DebandDither, Tonemapping};
use bevy::prelude::*;
use bevy::render::RenderPlugin;
use bevy::render::pipelined_rendering::PipelinedRenderingPlugin;
use bevy::render::renderer::RenderDevice;
use bevy::render::view::screenshot::{Screenshot, ScreenshotCaptured};
use bevy::window::ExitCondition;
use bevy::winit::WinitPlugin;
use bevy_infinity::infinity_engine::{LiveStatus, Phase, Scene, wgpu};
use bevy_infinity::{FractalExtension, FractalMaterial, FractalSettings, FractalStatuses, InfinityPlugin};

use crate::pixels::Pixels;

/// The size of a camera's viewport.
pub const SIZE: UVec2 = uvec2(128, 64);

pub struct Harness {
    app: App,
    target: Handle<Image>,
    target_size: UVec2,
}

impl Harness {
    pub fn new(target_size: UVec2) -> Self {
        let plugins = DefaultPlugins
            .set(WindowPlugin { primary_window: None, exit_condition: ExitCondition::DontExit, ..default() })
            .set(RenderPlugin { synchronous_pipeline_compilation: true, ..default() })
            .disable::<PipelinedRenderingPlugin>()
            .disable::<WinitPlugin>();
        let mut app = App::new();
        app.add_plugins((plugins, InfinityPlugin))
            // With one sample, each pixel shows its center, as in a flat render.
            .insert_resource(FractalSettings { time_budget: Duration::from_millis(100), sample_count: 1 })
            .insert_resource(GlobalAmbientLight::NONE)
            .insert_resource(ClearColor(Color::BLACK));
        app.finish();
        app.cleanup();
        let image = Image::new_target_texture(target_size.x, target_size.y, wgpu::TextureFormat::Rgba8UnormSrgb, None);
        let target = app.world_mut().add_asset(image);
        Self { app, target, target_size }
    }

    pub fn get_world(&mut self) -> &mut World {
        self.app.world_mut()
    }

    /// Spawns a camera that leaves colors unchanged.
    pub fn spawn_camera(&mut self, components: impl Bundle) -> Entity {
        let target = RenderTarget::from(self.target.clone());
        self.get_world().spawn((target, Msaa::Off, Tonemapping::None, DebandDither::Disabled, components)).id()
    }

    /// Spawns a camera that looks along -z, and whose view is one unit high at a distance of one.
    pub fn spawn_camera_3d(&mut self, position: Vec3) -> Entity {
        let projection = Projection::from(PerspectiveProjection { fov: 2.0 * 0.5_f32.atan(), near: 1e-6, ..default() });
        self.spawn_camera((Camera3d::default(), projection, Transform::from_translation(position)))
    }

    /// Adds a material for a picture of the viewport's aspect ratio.
    pub fn add_material(&mut self, scene: &Scene, base: StandardMaterial) -> Handle<FractalMaterial> {
        self.get_world().add_asset(FractalMaterial { base, extension: FractalExtension::new(scene.clone(), 2.0) })
    }

    /// Spawns a rectangle of two by one units.
    pub fn spawn_print(&mut self, material: &Handle<FractalMaterial>, transform: Transform) -> Entity {
        let mesh = self.get_world().add_asset(Rectangle::new(2.0, 1.0));
        self.get_world().spawn((Mesh3d(mesh), MeshMaterial3d(material.clone()), transform)).id()
    }

    pub fn render_material(&mut self, material: &Handle<FractalMaterial>) -> Pixels {
        self.wait_until_done(|statuses| statuses.get_material(material));
        self.take_screenshot()
    }

    /// Updates until the status has been `Done` for longer than changes and shaders take to reach the render world.
    pub fn wait_until_done(&mut self, get_status: impl Fn(&FractalStatuses) -> Option<&LiveStatus>) {
        const DONE_FRAME_COUNT: u32 = 8;
        let mut done_count = 0;
        self.update_until(|world| {
            let status = get_status(world.resource());
            assert_eq!(status.and_then(|status| status.diagnostics.gpu_failure.as_ref()), None);
            done_count = if status.is_some_and(|status| status.phase == Phase::Done) { done_count + 1 } else { 0 };
            (done_count == DONE_FRAME_COUNT).then_some(())
        });
    }

    pub fn take_screenshot(&mut self) -> Pixels {
        let (sender, receiver) = mpsc::channel();
        let screenshot = Screenshot::image(self.target.clone());
        self.get_world().spawn(screenshot).observe(move |event: On<ScreenshotCaptured>| {
            sender.send(event.image.data.clone().unwrap()).unwrap();
        });
        Pixels { size: self.target_size, rgba: self.update_until(|_| receiver.try_recv().ok()) }
    }

    fn update_until<T>(&mut self, mut poll: impl FnMut(&World) -> Option<T>) -> T {
        const TIMEOUT: Duration = Duration::from_secs(300);
        let start_time = Instant::now();
        loop {
            self.app.update();
            assert_eq!(self.app.should_exit(), None, "Bevy reported a render error");
            self.app.world().resource::<RenderDevice>().poll(wgpu::PollType::wait_indefinitely()).unwrap();
            if let Some(value) = poll(self.app.world()) {
                return value;
            }
            assert!(start_time.elapsed() < TIMEOUT, "the condition is still false after {TIMEOUT:?}");
        }
    }
}
