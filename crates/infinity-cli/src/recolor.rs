//! `infinity recolor`

use std::path::PathBuf;

use clap::Args;
use infinity_engine::{OutputFile, Result, export};

use crate::appearance::AppearanceArgs;
use crate::device::DeviceArgs;
use crate::render::EncodingArgs;
use crate::scene::open_scene_with_appearance;

const EXAMPLES: &str = "\
Example:
  infinity render ceiling-e25 --size 8K --out spiral.exr
  infinity recolor spiral.exr --look ink --out spiral.png";

/// Color the samples that an EXR stores, without iterating
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Recolor {
    /// An .exr from `infinity render`
    #[arg(value_name = "EXR")]
    source: PathBuf,
    /// A name ending in .png or .jpg
    #[arg(short, long, value_name = "FILE")]
    out: PathBuf,
    #[command(flatten)]
    encoding: EncodingArgs,
    #[command(flatten)]
    appearance: AppearanceArgs,
    #[command(flatten)]
    device: DeviceArgs,
}

impl Recolor {
    pub fn run(self) -> Result<()> {
        let options = self.encoding.to_options()?;
        let appearance = open_scene_with_appearance(&self.source, &self.appearance)?.appearance;
        drop(OutputFile::create(&self.out)?);
        self.device.run_job(|renderer| export::recolor(renderer, &self.source, &appearance, &self.out, options))
    }
}
