//! `infinity check`

use std::time::Instant;

use clap::Args;
use infinity_engine::{Error, GpuError, Renderer, Result, Scene, Size, accuracy};

use crate::bench::to_milliseconds;
use crate::device::DeviceArgs;
use crate::print_stdout;

const EXAMPLES: &str = "\
Renders each built-in place and compares scattered pixels with direct iteration in wide integers. It takes about a
minute, and exits with status 1 if any place fails. Paste all that it prints into a bug report.

Example:
  infinity check --backend gpu";

/// Test this machine's arithmetic and accuracy
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Check {
    /// Built-in places [default: all that can be checked in seconds]
    places: Vec<String>,
    /// The size in pixels
    #[arg(short, long, value_name = "WxH", default_value = "640x360")]
    size: String,
    #[command(flatten)]
    device: DeviceArgs,
}

/// The number of samples that one core iterates directly within the time budget, if each reaches the iteration limit.
fn estimate_sample_count(scene: &Scene) -> u32 {
    const BUDGET_NANOSECONDS: f64 = 8e9;
    const MAX_SAMPLES: u32 = 256;
    /// The fixed cost of an iteration. Multiplication adds about 1 ns per pair of words.
    const ITERATION_NANOSECONDS: f64 = 250.0;
    let words = 2.0 + scene.viewport.zoom().log2().max(0.0) / 64.0;
    let sample_nanoseconds = scene.iterations.unwrap_or(u64::MAX) as f64 * (ITERATION_NANOSECONDS + words * words);
    ((BUDGET_NANOSECONDS / sample_nanoseconds) as u32).min(MAX_SAMPLES)
}

impl Check {
    pub fn run(self) -> Result<()> {
        const MIN_SAMPLES: u32 = 8;
        let size: Size = self.size.parse()?;
        let options = self.device.to_options();
        let is_explicit = !self.places.is_empty();
        let names = if is_explicit { self.places } else { Scene::place_names().map(String::from).collect() };
        let scenes = names.iter().map(|name| Scene::place(name)).collect::<Result<Vec<_>>>()?;
        print_stdout(self.device.format_info()?)?;
        print_stdout(format!("accuracy at {size}, precision {:?}, portable {}:", options.precision, options.portable))?;
        let mut renderer = Renderer::new(options)?;
        let mut failed = Vec::new();
        for (name, scene) in names.into_iter().zip(scenes) {
            let sample_count = estimate_sample_count(&scene);
            if sample_count < MIN_SAMPLES && !is_explicit {
                print_stdout(format!(
                    "  {name:14} not checked: direct iteration takes minutes; name the place to check it"
                ))?;
                continue;
            }
            let start_time = Instant::now();
            let field = renderer.field(&scene, size)?;
            let time = to_milliseconds(start_time.elapsed());
            if let Some(cause) = &renderer.diagnostics().gpu_failure {
                return Err(GpuError::Rejected(format!("at {name}: {cause}")).into());
            }
            let expected = accuracy::compute_expected_samples(&scene, size, sample_count.max(MIN_SAMPLES))?;
            let report = accuracy::check(&expected, |x, y| field.smooth(x, y), options.precision);
            print_stdout(format!("  {name:14} {report}; {time:.0} ms"))?;
            failed.extend((!report.passed()).then_some(name));
        }
        if failed.is_empty() {
            return print_stdout("every place that was checked passes");
        }
        Err(Error::Inaccurate(failed))
    }
}
