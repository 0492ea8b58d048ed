//! The host's device, and captures on it.

use std::sync::Arc;

use crate::geometry::Size;
use crate::gpu::kernel::Kernel;
use crate::gpu::pipeline_cache::Gpu;
use crate::image::Image;
use crate::render::Renderer;
use crate::scene::Scene;
use crate::task::{Executor, Task};

/// An image that is being rendered beside the live views.
///
/// ```no_run
/// # fn save(engine: &infinity_engine::Engine, view: &infinity_engine::LiveView) -> infinity_engine::Result<()> {
/// if let Some(scene) = view.snapshot() {
///     let capture = engine.capture(&scene, "7680x4320".parse()?);
///     println!("{:.0}%", 100.0 * capture.progress().fraction());
///     let image = capture.wait()?;
/// }
/// # Ok(()) }
/// ```
pub type Capture = Task<Image>;

/// The host's device, with the pipelines that its views and captures share. Clones are cheap.
///
/// It needs no more than wgpu's default limits, and sets no device-wide callback. If the device has
/// [`wgpu::Features::TIMESTAMP_QUERY`], views keep to their budgets more closely.
///
/// ```no_run
/// # use infinity_engine::{Engine, LiveView, wgpu};
/// # fn views(device: &wgpu::Device, queue: &wgpu::Queue) -> infinity_engine::Result<()> {
/// let engine = Engine::new(device, queue);
/// let main = LiveView::new(&engine, wgpu::TextureFormat::Bgra8UnormSrgb)?;
/// let inset = LiveView::new(&engine, wgpu::TextureFormat::Bgra8UnormSrgb)?;
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Engine {
    pub(super) gpu: Arc<Gpu>,
    pub(super) executor: Executor,
}

impl Engine {
    /// Compiles the few small shaders that every view needs. The others are compiled in background tasks.
    pub fn new(device: &wgpu::Device, queue: &wgpu::Queue) -> Self {
        use Kernel::{Checksum, Compose, Preview, ResetCounters, Scroll, SwapQueue};
        let engine =
            Self { gpu: Arc::new(Gpu::new(device.clone(), queue.clone(), true)), executor: Executor::default() };
        engine.precompile(&[
            Checksum { is_paged: false },
            ResetCounters,
            SwapQueue,
            Scroll,
            Preview { is_mesh: false },
            Compose { is_mesh: false },
        ]);
        engine
    }

    /// The same engine, with later views and captures running their background tasks on `executor`.
    pub fn with_executor(self, executor: Executor) -> Self {
        Self { executor, ..self }
    }

    /// An offline renderer on this device, for files and prints. Use it on another thread.
    pub fn renderer(&self) -> Renderer {
        Renderer::on_gpu(self.gpu.clone())
    }

    /// Starts to render `scene` at any size, whatever the live views do meanwhile.
    pub fn capture(&self, scene: &Scene, size: Size) -> Capture {
        let mut renderer = self.renderer();
        let scene = scene.clone();
        self.executor.spawn(|progress| async move {
            renderer.set_progress(progress);
            renderer.render_async(&scene, size).await
        })
    }

    /// A failure is not cached, so it recurs in the frame that needs the kernel, which then falls back to the CPU.
    pub(super) fn precompile(&self, kernels: &[Kernel]) {
        if let Err(error) = kernels.iter().try_for_each(|&kernel| self.gpu.get_compute_pipeline(kernel).map(drop)) {
            log::warn!("{error}");
        }
    }
}
