//! Finding and opening GPUs.

use std::sync::Arc;

use super::pipeline_cache::Gpu;
use super::self_test::{SelfTest, run_self_test};
use crate::error::{Error, GpuError, Result};
use crate::progress::Progress;
use crate::task::block_on;

fn create_instance() -> wgpu::Instance {
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
    // Our indirect dispatches are clamped where they are written, so they need no validation pass.
    descriptor.flags = wgpu::InstanceFlags::empty();
    wgpu::Instance::new(descriptor.with_env())
}

/// Whether `f64` runs at half the speed of `f32`, where most GPUs manage 1/32. No API reports that, and a choice made
/// by timing could change the picture from run to run.
fn has_fast_f64(adapter: &wgpu::Adapter) -> bool {
    const MODELS: [&str; 8] = ["P100", "V100", "A30", "A100", "H100", "H200", "GH200", "B200"];
    let info = adapter.get_info();
    let is_listed = info.name.split([' ', '-']).any(|word| MODELS.contains(&word));
    adapter.features().contains(wgpu::Features::SHADER_F64) && (is_listed || info.device_type == wgpu::DeviceType::Cpu)
}

fn get_limits(adapter: &wgpu::Adapter, portable: bool) -> wgpu::Limits {
    if portable { wgpu::Limits::default() } else { adapter.limits() }
}

/// Opens the fastest adapter. [`Error::NoGpu`] means that there is none, and [`Error::Gpu`] that it did not open.
pub(crate) async fn open_gpu(allows_software: bool, portable: bool) -> Result<Arc<Gpu>> {
    let power_preference = wgpu::PowerPreference::from_env().unwrap_or(wgpu::PowerPreference::HighPerformance);
    let adapter = create_instance()
        .request_adapter(&wgpu::RequestAdapterOptions { power_preference, ..Default::default() })
        .await;
    let adapter = adapter.map_err(|cause| Error::NoGpu(cause.to_string()))?;
    let info = adapter.get_info();
    if !allows_software && info.device_type == wgpu::DeviceType::Cpu {
        return Err(Error::NoGpu(format!("{} is a software adapter", info.name)));
    }
    log::info!("opening {} on {:?}", info.name, info.backend);
    open_adapter(&adapter, portable).await
}

async fn open_adapter(adapter: &wgpu::Adapter, portable: bool) -> Result<Arc<Gpu>> {
    let has_fast_f64 = !portable && has_fast_f64(adapter);
    let descriptor = wgpu::DeviceDescriptor {
        label: Some("infinity"),
        required_limits: get_limits(adapter, portable),
        required_features: if has_fast_f64 { wgpu::Features::SHADER_F64 } else { wgpu::Features::empty() },
        ..Default::default()
    };
    let (device, queue) =
        adapter.request_device(&descriptor).await.map_err(|cause| GpuError::OpenFailed(cause.to_string()))?;
    let mut gpu = Gpu::new(device, queue, false);
    gpu.has_fast_f64 = has_fast_f64;
    Ok(Arc::new(gpu))
}

/// The properties and the self-test result of one adapter, from [`adapters`].
#[derive(Debug)]
#[non_exhaustive]
pub struct AdapterReport {
    /// Its name, type and driver.
    pub info: wgpu::AdapterInfo,
    /// The limits that a renderer would work under.
    pub limits: wgpu::Limits,
    /// The arithmetic self-test's result, or why it could not run.
    pub self_test: Result<SelfTest>,
}

/// Lists the machine's adapters and runs the self-test on each. `portable` is as in [`Options`](crate::Options).
///
/// In a browser the list is empty; use [`adapters_async`].
pub fn adapters(portable: bool) -> Vec<AdapterReport> {
    block_on(async { Ok(adapters_async(portable).await) }).unwrap_or_default()
}

/// The async form of [`adapters`].
pub async fn adapters_async(portable: bool) -> Vec<AdapterReport> {
    let mut reports = Vec::new();
    for adapter in create_instance().enumerate_adapters(wgpu::Backends::all()).await {
        let self_test = async { run_self_test(&open_adapter(&adapter, portable).await?, &Progress::new()).await }.await;
        reports.push(AdapterReport { info: adapter.get_info(), limits: get_limits(&adapter, portable), self_test });
    }
    reports
}
