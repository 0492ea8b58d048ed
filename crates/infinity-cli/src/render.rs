//! `infinity render`

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use infinity_engine::export::{self, ImageOptions, Shard};
use infinity_engine::{Depth, Error, OutputFile, Result};

use crate::device::DeviceArgs;
use crate::print_stderr;
use crate::scene::{SceneArgs, parse_count_option};

const EXAMPLES: &str = "\
Examples:
  infinity render ceiling-e25 --out spiral.png
  infinity render --re -1.7499 --im 0 --zoom 1e4 --look chrome --out needle.jpg
  infinity render --julia -0.8,0.156 --palette ember --out julia.png
  infinity render spiral.png --size 34560x19440 --depth 16 --out wall.png
  infinity render spiral.kfr --size 100000x100000 --shard 3/16 --out wall.png

A PNG or .npy that is interrupted resumes when the same command is run again.";

#[derive(Clone, Copy, ValueEnum)]
enum BitDepth {
    #[value(name = "8")]
    Eight,
    #[value(name = "16")]
    Sixteen,
}

/// The options of an image file's encoding.
#[derive(Args)]
pub struct EncodingArgs {
    /// Bits in each channel of a PNG
    #[arg(long, default_value = "8", value_name = "BITS")]
    depth: BitDepth,
    /// A JPEG's quality
    #[arg(long, default_value_t = ImageOptions::default().quality.to_string(), value_name = "1..100")]
    quality: String,
}

impl EncodingArgs {
    pub fn to_options(&self) -> Result<ImageOptions> {
        let depth = match self.depth {
            BitDepth::Eight => Depth::Eight,
            BitDepth::Sixteen => Depth::Sixteen,
        };
        let quality = parse_count_option("quality", &self.quality, ImageOptions::MAX_QUALITY.into())?;
        Ok(ImageOptions::default().with_depth(depth).with_quality(quality as u8))
    }
}

/// The options of a job that can be split and resumed.
#[derive(Args)]
pub struct JobArgs {
    /// Do only part I of N, counting from 1
    #[arg(long, value_name = "I/N")]
    shard: Option<String>,
    /// Discard the work saved for this output, instead of resuming it
    #[arg(long, conflicts_with = "shard")]
    pub restart: bool,
}

impl JobArgs {
    pub fn parse_shard(&self) -> Result<Option<Shard>> {
        self.shard.as_deref().map(str::parse).transpose()
    }
}

/// The options or commands that resolve `error`, which the library's messages do not name.
pub fn get_hint(error: &Error) -> Option<&'static str> {
    Some(match error {
        Error::OutputLocked { .. } => "wait for that job to end, stop it, or choose another --out",
        Error::JobMismatch { .. } => "choose another --out, or add --restart to discard that work",
        Error::UnsupportedManifest { .. } => {
            "finish it with the release that started it, or add --restart to discard it"
        }
        Error::IncompleteJob { unit: "shards", .. } => "run the job again with each missing --shard",
        Error::IncompleteJob { .. } => "run their shards again, or the job without --shard",
        _ => return None,
    })
}

/// Prints the directory in which an interrupted job has saved its work.
pub fn report_saved_work(error: &Error, directory: &Path) {
    if matches!(error, Error::Cancelled | Error::Write { .. } | Error::NoGpu(_)) && directory.is_dir() {
        print_stderr(format!("The work so far is in {}. Run the same command to resume.", directory.display()));
    }
}

/// Render one image, of any size
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Render {
    /// A name ending in .png, .jpg, .exr or .npy (smooth counts)
    #[arg(short, long, value_name = "FILE")]
    out: PathBuf,
    /// The size in pixels
    #[arg(short, long, value_name = "WxH", default_value = "1920x1080")]
    size: String,
    #[command(flatten)]
    encoding: EncodingArgs,
    #[command(flatten)]
    job: JobArgs,
    #[command(flatten)]
    scene: SceneArgs,
    #[command(flatten)]
    device: DeviceArgs,
}

impl Render {
    pub fn run(self) -> Result<()> {
        let size = self.size.parse()?;
        let shard = self.job.parse_shard()?;
        let scene = self.scene.load_scene()?;
        // Check the path first: opening a device is slow, and some drivers print messages at startup.
        drop(OutputFile::create(&self.out)?);
        let options = self.encoding.to_options()?.with_shard(shard).with_restart(self.job.restart);
        self.device
            .run_job(|renderer| export::save_image(renderer, &scene, size, &self.out, options))
            .inspect_err(|error| report_saved_work(error, &export::checkpoint_directory(&self.out)))
    }
}
