//! The boilerplate of a winit app on wgpu: a window, a device and an event loop. Nothing here is about fractals.

use std::sync::Arc;

use infinity_engine::{Size, wgpu};
use winit::application::ApplicationHandler;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::window::{Window, WindowId};

pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

pub struct Host {
    pub window: Arc<Window>,
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub config: wgpu::SurfaceConfiguration,
    surface: wgpu::Surface<'static>,
}

pub trait App: Sized {
    fn new(host: &Host) -> Result<Self>;
    fn handle_input(&mut self, host: &Host, event: &WindowEvent) -> Result;
    fn record_frame(&mut self, host: &Host, encoder: &mut wgpu::CommandEncoder, target: &wgpu::TextureView) -> Result;
}

impl Host {
    async fn open(events: &ActiveEventLoop) -> Result<Self> {
        let window = Arc::new(events.create_window(Window::default_attributes().with_title("infinity-engine"))?);
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle());
        let surface = instance.create_surface(window.clone())?;
        let options = wgpu::RequestAdapterOptions { compatible_surface: Some(&surface), ..Default::default() };
        let adapter = instance.request_adapter(&options).await?;
        let required_features = adapter.features() & wgpu::Features::TIMESTAMP_QUERY;
        let (device, queue) =
            adapter.request_device(&wgpu::DeviceDescriptor { required_features, ..Default::default() }).await?;
        let mut config = surface.get_default_config(&adapter, 1, 1).ok_or("the adapter can't draw to this window")?;
        config.present_mode = wgpu::PresentMode::AutoVsync;
        let mut host = Self { window, device, queue, config, surface };
        host.configure();
        Ok(host)
    }

    fn configure(&mut self) {
        let size = self.window.inner_size();
        self.config.width = size.width.max(1);
        self.config.height = size.height.max(1);
        self.surface.configure(&self.device, &self.config);
        self.window.request_redraw();
    }

    pub fn size(&self) -> Result<Size> {
        Ok(Size::new(self.config.width, self.config.height)?)
    }

    fn redraw(&mut self, app: &mut impl App) -> Result {
        use wgpu::CurrentSurfaceTexture::{Occluded, Suboptimal, Success};
        match self.surface.get_current_texture() {
            Success(frame) | Suboptimal(frame) => {
                let mut encoder = self.device.create_command_encoder(&Default::default());
                app.record_frame(self, &mut encoder, &frame.texture.create_view(&Default::default()))?;
                self.queue.submit([encoder.finish()]);
                self.queue.present(frame);
            }
            Occluded => {}
            _ => self.configure(),
        }
        Ok(())
    }
}

struct Runner<A> {
    state: Option<(Host, A)>,
    result: Result,
}

impl<A: App> ApplicationHandler for Runner<A> {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        let opened = pollster::block_on(Host::open(events)).and_then(|host| A::new(&host).map(|app| (host, app)));
        self.result = opened.map(|state| self.state = Some(state)).inspect_err(|_| events.exit());
    }

    fn window_event(&mut self, events: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        let Some((host, app)) = self.state.as_mut().filter(|_| self.result.is_ok()) else { return };
        match event {
            WindowEvent::CloseRequested => events.exit(),
            WindowEvent::Resized(_) => host.configure(),
            WindowEvent::RedrawRequested => self.result = host.redraw(app).inspect_err(|_| events.exit()),
            event => self.result = app.handle_input(host, &event).inspect_err(|_| events.exit()),
        }
    }

    fn exiting(&mut self, _: &ActiveEventLoop) {
        self.state = None;
    }
}

pub fn run<A: App>() -> Result {
    let mut runner = Runner::<A> { state: None, result: Ok(()) };
    EventLoop::new()?.run_app(&mut runner)?;
    runner.result
}
