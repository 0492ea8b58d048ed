//! A device: resource creation, error scopes and polling.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Once};

use wgpu::{BufferUsages, TextureFormat, TextureUsages};

use crate::error::{GpuError, Result};
use crate::geometry::Size;
use crate::parallel::lock;
use crate::task::{BoxFuture, poll_once};

pub(crate) struct GpuContext {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub info: wgpu::AdapterInfo,
    /// Error scopes whose results have not arrived. Only a browser has any.
    pending_scopes: Mutex<Vec<BoxFuture<Option<wgpu::Error>>>>,
    is_lost: AtomicBool,
}

impl GpuContext {
    pub fn new(device: wgpu::Device, queue: wgpu::Queue) -> Self {
        Self { info: device.adapter_info(), device, queue, pending_scopes: Mutex::default(), is_lost: false.into() }
    }

    pub fn is_software(&self) -> bool {
        self.info.device_type == wgpu::DeviceType::Cpu
    }

    /// The size of the largest buffer that can be bound whole.
    pub fn get_max_binding_size(&self) -> u64 {
        let limits = self.device.limits();
        limits.max_storage_buffer_binding_size.min(limits.max_buffer_size)
    }

    pub fn create_buffer(&self, label: &str, size: u64, usage: BufferUsages) -> wgpu::Buffer {
        self.device.create_buffer(&wgpu::BufferDescriptor {
            label: Some(label),
            size,
            usage,
            mapped_at_creation: false,
        })
    }

    /// A texture of one layer and one mip level, which shaders can read.
    pub fn create_texture(
        &self,
        label: &str,
        size: Size,
        format: TextureFormat,
        usage: TextureUsages,
    ) -> wgpu::TextureView {
        self.device.create_texture(&describe_texture(label, size, format, usage)).create_view(&Default::default())
    }

    pub fn create_bilinear_sampler(&self) -> wgpu::Sampler {
        let filter = wgpu::FilterMode::Linear;
        self.device.create_sampler(&wgpu::SamplerDescriptor {
            label: Some("infinity"),
            mag_filter: filter,
            min_filter: filter,
            ..Default::default()
        })
    }

    /// Runs `calls`, and catches their errors before the device's own handler sees them.
    ///
    /// A browser reports errors later, through [`check_errors`](Self::check_errors).
    pub fn catch_errors<T>(&self, calls: impl FnOnce() -> Result<T>) -> Result<T> {
        use wgpu::ErrorFilter::{Internal, OutOfMemory, Validation};
        // In a browser, wgpu panics on catching an internal error. Using what failed is a validation error too.
        let filters = if cfg!(target_family = "wasm") {
            &[Validation, OutOfMemory][..]
        } else {
            &[Validation, Internal, OutOfMemory]
        };
        let scopes: Vec<_> = filters.iter().map(|&filter| self.device.push_error_scope(filter)).collect();
        let result = calls();
        let mut popped: Vec<_> = scopes.into_iter().rev().map(|scope| Box::pin(scope.pop()) as BoxFuture<_>).collect();
        let scope_result = poll_scopes(&mut popped);
        if !popped.is_empty() {
            lock(&self.pending_scopes).append(&mut popped);
        }
        scope_result.and(result)
    }

    /// The first error that has arrived since the last call, or the loss of the device.
    pub fn check_errors(&self) -> Result<()> {
        if self.is_lost.load(Relaxed) {
            Err(GpuError::DeviceLost.into())
        } else {
            poll_scopes(&mut lock(&self.pending_scopes))
        }
    }

    /// Runs the callbacks of finished work, after waiting for `submission` if there is one.
    ///
    /// wgpu panics here if the device is lost, and has no other call that waits. That panic becomes an error.
    pub fn poll(&self, submission: Option<wgpu::SubmissionIndex>) -> Result<()> {
        let poll_type = match submission {
            Some(index) => wgpu::PollType::Wait { submission_index: Some(index), timeout: None },
            None => wgpu::PollType::Poll,
        };
        // Polling fails only if the device refused the submission.
        if !self.is_lost.load(Relaxed) && !catch_poll_panic(|| self.device.poll(poll_type).is_ok()) {
            self.is_lost.store(true, Relaxed);
        }
        if self.is_lost.load(Relaxed) { Err(GpuError::DeviceLost.into()) } else { Ok(()) }
    }

    /// Whether the device has been lost or destroyed. Error scopes do not report that, but a mapping fails at once.
    pub fn detect_loss(&self) -> bool {
        let has_failed = Arc::new(AtomicBool::new(false));
        let flag = has_failed.clone();
        let is_lost = self.catch_errors(|| {
            let buffer = self.create_buffer("device loss probe", 4, BufferUsages::MAP_READ);
            buffer.map_async(wgpu::MapMode::Read, .., move |result| flag.store(result.is_err(), Relaxed));
            Ok(has_failed.load(Relaxed))
        });
        is_lost.unwrap_or(true)
    }
}

impl std::fmt::Debug for GpuContext {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.info.fmt(formatter)
    }
}

pub(crate) fn describe_texture(
    label: &str,
    size: Size,
    format: TextureFormat,
    usage: TextureUsages,
) -> wgpu::TextureDescriptor<'_> {
    wgpu::TextureDescriptor {
        label: Some(label),
        size: wgpu::Extent3d { width: size.width(), height: size.height(), depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage: usage | TextureUsages::TEXTURE_BINDING,
        view_formats: &[],
    }
}

/// Removes the scopes whose results have arrived, and returns the first error among them.
fn poll_scopes(scopes: &mut Vec<BoxFuture<Option<wgpu::Error>>>) -> Result<()> {
    let mut first_error = None;
    scopes.retain_mut(|scope| {
        let Some(error) = poll_once(scope.as_mut()) else { return true };
        first_error = first_error.take().or(error);
        false
    });
    match first_error {
        None => Ok(()),
        Some(wgpu::Error::OutOfMemory { .. }) => Err(GpuError::OutOfMemory.into()),
        Some(error) => Err(GpuError::Rejected(error.to_string()).into()),
    }
}

/// The result of `poll`, or `false` if `Device::poll` panicked in it. The panic hook does not print that panic.
fn catch_poll_panic(poll: impl FnOnce() -> bool) -> bool {
    const MESSAGE_PREFIX: &str = "Error in Device::poll";
    static INSTALL_HOOK: Once = Once::new();
    thread_local!(static IS_POLLING: Cell<bool> = const { Cell::new(false) });
    if cfg!(all(panic = "unwind", not(target_family = "wasm"))) && !std::thread::panicking() {
        INSTALL_HOOK.call_once(|| {
            let previous_hook = panic::take_hook();
            panic::set_hook(Box::new(move |info| {
                if !(IS_POLLING.get()
                    && info.payload_as_str().is_some_and(|message| message.starts_with(MESSAGE_PREFIX)))
                {
                    previous_hook(info);
                }
            }));
        });
    }
    IS_POLLING.set(true);
    let result = panic::catch_unwind(AssertUnwindSafe(poll));
    IS_POLLING.set(false);
    result.unwrap_or_else(|payload| match payload.downcast_ref::<String>() {
        Some(message) if message.starts_with(MESSAGE_PREFIX) => false,
        // It came from one of the host's own callbacks.
        _ => panic::resume_unwind(payload),
    })
}
