//! The flat live view.

use std::sync::Arc;
use std::time::Duration;

use super::displayed::{DisplayedView, choose_grid};
use super::engine::Engine;
use super::request::{ViewChange, ViewRequest};
use super::session::Session;
use super::status::{LiveStatus, Phase};
use crate::error::{GpuError, Result};
use crate::geometry::Size;
use crate::gpu::kernel::{RenderShader, Target};
use crate::image::Image;
use crate::samples::key::IterationKey;
use crate::scene::Scene;
use glam::{DAffine2, DVec2};

/// A flat view that follows a scene, frame by frame, on the host's device.
///
/// Give it the current scene in every frame, and it detects the changes. A move shows the
/// last picture in its new position at once, and true samples replace it from the center outwards.
/// A pan by whole pixels computes only the exposed ones, and a new appearance computes none.
///
/// ```no_run
/// # use infinity_engine::{LiveView, Scene, Size, wgpu};
/// # fn frame(view: &mut LiveView, scene: &Scene, size: Size, mut encoder: wgpu::CommandEncoder,
/// #     pass: &wgpu::RenderPassDescriptor, queue: &wgpu::Queue, window: &winit::window::Window) -> infinity_engine::Result<()> {
/// view.prepare(&mut encoder, scene, size)?;
/// view.draw(&mut encoder.begin_render_pass(pass));
/// queue.submit([encoder.finish()]);
/// if view.needs_frame() {
///     window.request_redraw();
/// }
/// # Ok(()) }
/// ```
pub struct LiveView {
    pub(super) session: Session,
    /// The last scene and size that were passed in.
    last_input: Option<(Scene, Size)>,
    drift: DVec2,
}

/// The samples at the pixel centers of a [`LiveView`], for a pass of your own.
///
/// Bind it as `array<vec2<u32>>` in read-only storage. The sample at `x`, `y` starts at index
/// `(y * size.width() + x) * texels_per_sample`. The [module](crate::shaders) `common::texel` decodes its texels.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct IterationBuffer {
    /// The storage buffer. It may be longer than the samples.
    pub buffer: wgpu::Buffer,
    /// The view's size, or an integer fraction of it if the device cannot hold as many samples.
    pub size: Size,
    /// One for the smooth count, or two if the appearance uses the distance estimate or the final angle.
    pub texels_per_sample: u32,
}

impl LiveView {
    /// A view that draws into passes with the attachments of `target`, which may be just a format.
    pub fn new(engine: &Engine, target: impl Into<Target>) -> Result<Self> {
        let shader = RenderShader { is_visibility_pass: false, target: target.into(), depth_test: None };
        Ok(Self { session: Session::new(engine, shader)?, last_input: None, drift: DVec2::ZERO })
    }

    /// Records this frame's work on `scene`, at `size` pixels. It never waits. Submit `encoder` before the next call.
    ///
    /// # Errors
    /// The scene is invalid, or, once, it cannot be planned; the last picture can still be drawn. A failure of the
    /// device is no error: the CPU takes over, and [`status`](Self::status) says why. With a coloring shader,
    /// which the CPU cannot run, it is [`Error::NoGpu`](crate::Error::NoGpu).
    pub fn prepare(&mut self, encoder: &mut wgpu::CommandEncoder, scene: &Scene, size: Size) -> Result<()> {
        self.update_view(scene, size)?;
        self.session.prepare(Some(encoder), &scene.appearance, &[size])
    }

    /// Sets the device time that a frame may take, from 0.1 to 100 ms. The default is 4 ms.
    pub fn set_budget(&mut self, budget: Duration) {
        self.session.set_budget(budget);
    }

    /// Sets the samples that each pixel accumulates in idle time, from 1 to 64. The default is 16.
    /// The scene's own `samples` and `antialiasing` only apply to captures.
    pub fn set_antialiasing(&mut self, samples: u32) {
        self.session.set_antialiasing(samples);
    }

    /// Whether further frames would change the image, even with the same input.
    pub fn needs_frame(&self) -> bool {
        self.status().phase != Phase::Done
    }

    /// Progress, costs and latencies.
    pub fn status(&self) -> &LiveStatus {
        &self.session.tracker.status
    }

    /// Moves to another device, or tries the same one again. The reference orbit is kept.
    pub fn attach(&mut self, engine: &Engine) -> Result<()> {
        self.session.attach(engine)
    }

    /// Draws the picture over the viewport of `pass`.
    pub fn draw(&self, pass: &mut wgpu::RenderPass<'_>) {
        self.session.renderers[0].presenter.iter().for_each(|presenter| presenter.draw(pass));
    }

    /// Draws the picture into a texture of the view's size and the target's format, which can be sampled and copied.
    /// It is the same texture until the size changes.
    pub fn draw_to_texture(&mut self, encoder: &mut wgpu::CommandEncoder) -> Result<wgpu::TextureView> {
        let size = self.last_input.as_ref().map_or(Size::new(1, 1), |&(_, size)| Ok(size))?;
        self.session.renderers[0].presenter.as_mut().ok_or(GpuError::DeviceLost)?.draw_to_texture(encoder, size)
    }

    /// The samples as of the last [`prepare`](Self::prepare), for passes that are recorded after it. Call it in every
    /// frame, since the buffer changes. `None` before the first frame, and once the CPU has taken over.
    pub fn iteration_buffer(&self) -> Option<IterationBuffer> {
        let allocation = self.session.renderers[0].gpu_frames.as_ref()?.allocation.as_ref()?;
        Some(IterationBuffer {
            buffer: allocation.buffers.get_center_texels(&allocation.progressive).clone(),
            size: allocation.progressive.grid,
            texels_per_sample: allocation.buffers.layout.texel_count() as u32,
        })
    }

    /// The last scene, with the iteration limit and the color range pinned as they are shown, for a capture or a
    /// bookmark. `None` before the first frame.
    pub fn snapshot(&self) -> Option<Scene> {
        let (scene, _) = self.last_input.clone()?;
        // While planning, the limit and the range are still those of another location.
        Some(if self.status().phase == Phase::Planning { scene } else { self.session.pin_scene(scene) })
    }

    /// Tells the view that its device is lost. Go on with [`prepare_on_cpu`](Self::prepare_on_cpu), or
    /// [`attach`](Self::attach) a new one.
    pub fn device_lost(&mut self) {
        self.session.detach();
    }

    /// [`prepare`](Self::prepare) for a host that has no device left. It implies [`device_lost`](Self::device_lost),
    /// and [`pixels`](Self::pixels) returns the frames.
    pub fn prepare_on_cpu(&mut self, scene: &Scene, size: Size) -> Result<()> {
        self.device_lost();
        self.update_view(scene, size)?;
        self.session.prepare(None, &scene.appearance, &[size])
    }

    /// The last frame that the CPU has finished, if it has taken over.
    pub fn pixels(&self) -> Option<&Image> {
        self.session.renderers[0].cpu_frames.frame.as_ref().map(|frame| &frame.image)
    }

    fn update_view(&mut self, scene: &Scene, size: Size) -> Result<()> {
        scene.validate()?;
        self.last_input = Some((scene.clone(), size));
        let key = IterationKey::from_scene(scene);
        let grid = choose_grid(&self.session.engine.gpu, size, key.layout);
        let old = self.session.get_view();
        if old.is_some_and(|old| old.grid == grid && old.key == key) || self.session.should_debounce_julia(&key) {
            return Ok(());
        }
        let request = Arc::new(ViewRequest::new(scene.clone(), grid));
        let change = old.map_or(ViewChange::Cut(DAffine2::IDENTITY), |old| {
            ViewChange::new(&request, &old.request, &mut self.drift)
        });
        self.session.set_views(vec![Some((DisplayedView { key, grid, request, geometry: None }, Some(change)))]);
        Ok(())
    }
}

impl std::fmt::Debug for LiveView {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("LiveView").field("status", self.status()).finish_non_exhaustive()
    }
}
