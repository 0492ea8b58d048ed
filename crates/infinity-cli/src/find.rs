//! `infinity find`

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use infinity_engine::number::parse_float;
use infinity_engine::orbit::{find_minibrot, find_misiurewicz, unskew};
use infinity_engine::{Error, Result, explore, formats};

use crate::device::DeviceArgs;
use crate::progress::run_with_progress;
use crate::scene::SceneArgs;
use crate::{print_stdout, print_warnings};

const EXAMPLES: &str = "\
The search runs on the CPU, whatever the device options.

Examples:
  infinity find ceiling-e25 --out minibrot.toml && infinity render minibrot.toml --out minibrot.png
  infinity find ceiling-e25 --depth-fraction 0.5 --out morph.toml
  infinity find seahorse-e4 --kind misiurewicz --out spiral.toml";

#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    /// The lowest-period minibrot in view, framed
    Minibrot,
    /// The center of a spiral, a branch or a tip near the view's center, at the same zoom
    Misiurewicz,
}

/// Find a minibrot or a Misiurewicz point in view, and print its period
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Find {
    /// A name ending in .toml, .f3.toml or .kfr
    #[arg(short, long, value_name = "SCENE")]
    out: PathBuf,
    /// An image size, whose shape is that of the view searched
    #[arg(short, long, value_name = "WxH", default_value = "1920x1080")]
    size: String,
    /// Skew the view so that the minibrot is round
    #[arg(long)]
    unskew: bool,
    /// What to find
    #[arg(long, default_value = "minibrot")]
    kind: Kind,
    /// Stop at this fraction of the way to the minibrot, in log zoom; 0.5 doubles the pattern in view [default: 1]
    #[arg(long, value_name = "0..1")]
    depth_fraction: Option<String>,
    #[command(flatten)]
    scene: SceneArgs,
    #[command(flatten)]
    _device: DeviceArgs,
}

impl Find {
    pub fn run(self) -> Result<()> {
        let size = self.size.parse()?;
        let scene = self.scene.load_scene()?;
        formats::check_output(&self.out)?;
        if let Kind::Misiurewicz = self.kind {
            if let Some(fraction) = self.depth_fraction {
                return Err(Error::invalid("depth-fraction", fraction, "a Misiurewicz point has no depth"));
            }
            let mut found = run_with_progress(|progress| find_misiurewicz(&scene, size, &progress))?;
            if self.unskew {
                found.scene = run_with_progress(|progress| unskew(&found.scene, &progress))?;
            }
            print_warnings(formats::save(&found.scene, &self.out)?);
            return print_stdout(format!("preperiod {}, period {}", found.preperiod, found.period));
        }
        let text = self.depth_fraction.as_deref().unwrap_or("1");
        let fraction = parse_float(text).ok().filter(|fraction| (0.0..=1.0).contains(fraction));
        let fraction = fraction.ok_or_else(|| Error::invalid("depth-fraction", text, "must be from 0 to 1"))?;
        let minibrot = run_with_progress(|progress| find_minibrot(&scene, size, &progress))?;
        let mut minibrot = explore::set_depth_fraction(minibrot, &scene.viewport, fraction)?;
        if self.unskew {
            minibrot.scene = run_with_progress(|progress| unskew(&minibrot.scene, &progress))?;
        }
        print_warnings(formats::save_minibrot(&minibrot, &self.out)?);
        print_stdout(format!("period {}", minibrot.period))
    }
}
