//! `infinity bench`

use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::Args;
use infinity_engine::number::parse_count;
use infinity_engine::{Diagnostics, Renderer, Result, Scene, Size};
use serde_json::{Value, json};

use crate::appearance::collect_overrides;
use crate::device::{DeviceArgs, report_gpu_failure};
use crate::{print_stdout, scene};

const EXAMPLES: &str = "\
A frame is timed from an empty cache until it is colored on the device. Each row is the median run.

Example:
  infinity bench home ceiling-e25 bench-e113 --size 3840x2160 --json";

struct Column {
    heading: &'static str,
    json_key: &'static str,
    decimals: usize,
}

const COLUMNS: [Column; 10] = [
    Column { heading: "total ms", json_key: "total_ms", decimals: 2 },
    Column { heading: "reference", json_key: "reference_ms", decimals: 2 },
    Column { heading: "table", json_key: "table_ms", decimals: 2 },
    Column { heading: "survey", json_key: "survey_ms", decimals: 2 },
    Column { heading: "pixels", json_key: "pixels_ms", decimals: 2 },
    Column { heading: "steps/px", json_key: "steps_per_pixel", decimals: 0 },
    Column { heading: "skipped/px", json_key: "skipped_per_pixel", decimals: 0 },
    Column { heading: "direct px", json_key: "direct_pixels", decimals: 0 },
    Column { heading: "float px", json_key: "float_pixels", decimals: 0 },
    Column { heading: "wide px", json_key: "wide_pixels", decimals: 0 },
];

/// Time frames
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Bench {
    /// Scene files or built-in places
    #[arg(required = true)]
    scenes: Vec<PathBuf>,
    /// The size in pixels
    #[arg(short, long, value_name = "WxH", default_value = "1920x1080")]
    size: String,
    /// Take N x N samples in each pixel
    #[arg(long, value_name = "N")]
    samples: Option<String>,
    /// Antialias adaptively, as `render` does
    #[arg(long, conflicts_with = "samples")]
    antialiasing: bool,
    /// A name from `infinity looks`
    #[arg(long, value_name = "NAME")]
    look: Option<String>,
    /// Timed runs of each scene, after one warm-up run
    #[arg(long, value_name = "N", default_value = "5", value_parser = |text: &str| parse_count(text, u32::MAX))]
    runs: u32,
    /// Print a JSON list instead of a table
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    device: DeviceArgs,
}

pub fn to_milliseconds(time: Duration) -> f64 {
    time.as_nanos() as f64 / 1e6
}

impl Bench {
    pub fn run(self) -> Result<()> {
        let size: Size = self.size.parse()?;
        let mut overrides = collect_overrides(&[("samples", &self.samples), ("look", &self.look)]);
        overrides.push(("antialiasing", if self.antialiasing { "true" } else { "false" }));
        let open = |source: &PathBuf| Ok((source.display().to_string(), scene::open_scene(source, &overrides)?));
        let scenes = self.scenes.iter().map(open).collect::<Result<Vec<_>>>()?;
        let mut renderer = Renderer::new(self.device.to_options())?;
        let width = scenes.iter().map(|(name, _)| name.chars().count()).fold("scene".len(), usize::max);
        if !self.json {
            print_stdout(format!("{} at {size}, median of {}", renderer.adapter_name(), self.runs))?;
            let headings = COLUMNS.map(|Column { heading, .. }| format!("{heading:>11}")).concat();
            print_stdout(format!("{:width$}{headings}", "scene"))?;
        }
        let mut rows = Vec::new();
        for (name, scene) in scenes {
            let row = self.measure_scene(&mut renderer, &name, &scene, size)?;
            if !self.json {
                let format_cell = |Column { json_key, decimals, .. }| {
                    format!(" {:10.decimals$}", row[json_key].as_f64().unwrap_or(f64::NAN))
                };
                print_stdout(format!("{name:width$}{}", COLUMNS.map(format_cell).concat()))?;
            }
            rows.push(row);
        }
        report_gpu_failure(&renderer);
        if self.json { print_stdout(format!("{:#}", Value::from(rows))) } else { Ok(()) }
    }

    fn measure_scene(&self, renderer: &mut Renderer, name: &str, scene: &Scene, size: Size) -> Result<Value> {
        let mut run = || {
            let start_time = Instant::now();
            renderer.time(scene, size).map(|diagnostics| (start_time.elapsed(), diagnostics.clone()))
        };
        run()?;
        let mut runs = (0..self.runs).map(|_| run()).collect::<Result<Vec<_>>>()?;
        runs.sort_by_key(|&(total, _)| total);
        let (total, Diagnostics { reference, table, survey, pixels, counts, iterations, reference_length, .. }) =
            runs[runs.len() / 2];
        Ok(json!({
            "scene": name,
            "adapter": renderer.adapter_name(),
            "size": size.to_string(),
            "runs": self.runs,
            "total_ms": to_milliseconds(total),
            "reference_ms": to_milliseconds(reference),
            "table_ms": to_milliseconds(table),
            "survey_ms": to_milliseconds(survey),
            "pixels_ms": to_milliseconds(pixels),
            "iterations": iterations,
            "reference_length": reference_length,
            "steps_per_pixel": counts.steps as f64 / size.area() as f64,
            "skipped_per_pixel": counts.skipped as f64 / size.area() as f64,
            "direct_pixels": counts.direct,
            "float_pixels": counts.float,
            "wide_pixels": counts.wide,
        }))
    }
}
