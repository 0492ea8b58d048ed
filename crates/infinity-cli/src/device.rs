//! The options that choose a device and its arithmetic.

use clap::{Args, ValueEnum};
use infinity_engine::{AdapterReport, Backend, Options, Precision, Renderer, Result, SelfTest, adapters, limits};

use crate::{print_warnings, progress::run_with_progress};

#[derive(Clone, Copy, ValueEnum)]
enum BackendName {
    /// A hardware GPU if there is one, else the CPU
    Auto,
    /// Any GPU, software ones included
    Gpu,
    /// The processor, on all cores
    Cpu,
}

#[derive(Clone, Copy, ValueEnum)]
enum PrecisionName {
    /// The fastest arithmetic that keeps each pixel within 1/20 pixel of its center
    Auto,
    /// The widest arithmetic for every pixel
    Exact,
    /// No iteration skipping, to a zoom of 1e25: a control for benchmarks
    Baseline,
}

#[derive(Args)]
#[command(next_help_heading = "Device")]
pub struct DeviceArgs {
    /// Where pixels are computed
    #[arg(long, default_value = "auto")]
    backend: BackendName,
    /// The arithmetic used for pixels
    #[arg(long, default_value = "auto")]
    precision: PrecisionName,
    /// Use only the limits and features that every GPU has
    #[arg(long)]
    portable: bool,
}

impl DeviceArgs {
    pub fn to_options(&self) -> Options {
        let backend = match self.backend {
            BackendName::Auto => Backend::Auto,
            BackendName::Gpu => Backend::Gpu,
            BackendName::Cpu => Backend::Cpu,
        };
        let precision = match self.precision {
            PrecisionName::Auto => Precision::Auto,
            PrecisionName::Exact => Precision::Exact,
            PrecisionName::Baseline => Precision::Baseline,
        };
        Options { backend, precision, portable: self.portable }
    }

    /// Runs a job under a progress bar, and prints a warning if the GPU failed.
    pub fn run_job<T>(&self, job: impl FnOnce(&mut Renderer) -> Result<T>) -> Result<T> {
        let mut renderer = Renderer::new(self.to_options())?;
        let result = run_with_progress(|progress| {
            renderer.set_progress(progress);
            job(&mut renderer)
        });
        report_gpu_failure(&renderer);
        result
    }

    pub fn format_info(&self) -> Result<String> {
        let platform = format!("{} {}", std::env::consts::OS, std::env::consts::ARCH);
        let core_count = std::thread::available_parallelism().map_or(1, usize::from);
        let mut lines = vec![format!("infinity {} on {platform}, {core_count} cores", env!("CARGO_PKG_VERSION"))];
        lines.extend(adapters(self.portable).into_iter().map(format_adapter));
        let renderer = Renderer::new(self.to_options())?;
        let reason = renderer.no_gpu_reason().map_or_default(|reason| format!(" ({reason})"));
        lines.push(format!("rendering on: {}{reason}", renderer.adapter_name()));
        let (min_exponent, max_exponent) = limits::ZOOM_EXPONENTS.into_inner();
        lines.extend([
            "limits:".into(),
            format!("  zoom         1e{min_exponent} to 1e{max_exponent}"),
            format!("  re and im    within 1e{} of zero", limits::COORDINATE_EXPONENT),
            format!("  iterations   {}", limits::ITERATIONS),
            format!("  image side   {} pixels, {1}x{1} samples each", limits::SIDE, limits::SAMPLES),
            format!("  scene file   {} MiB", limits::FILE_BYTES >> 20),
        ]);
        Ok(lines.join("\n"))
    }
}

pub fn report_gpu_failure(renderer: &Renderer) {
    print_warnings(
        renderer.diagnostics().gpu_failure.iter().map(|cause| format!("the CPU took over from the GPU: {cause}")),
    );
}

fn format_adapter(AdapterReport { info, limits, self_test, .. }: AdapterReport) -> String {
    let self_test = self_test.map(|test @ SelfTest { fused_bits, split_bits, .. }| {
        let result = test.preferred_method().map_or("FAIL, so the CPU does extended precision".into(), |product| {
            format!("pass with {} products", format!("{product:?}").to_lowercase())
        });
        format!("{result} ({fused_bits:.1} bits fused, {split_bits:.1} split)")
    });
    [
        format!("adapter: {} ({:?}, {:?})", info.name, info.backend, info.device_type),
        format!("  driver       {} {}", info.driver, info.driver_info),
        format!("  buffers      {} MiB a binding", limits.max_storage_buffer_binding_size >> 20),
        format!("  textures     {} texels a side", limits.max_texture_dimension_2d),
        format!("  self-test    {}", self_test.unwrap_or_else(|error| format!("did not run: {error}"))),
    ]
    .join("\n")
}
