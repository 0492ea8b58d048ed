//! `infinity zoom`

use std::io::IsTerminal;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use infinity_engine::export::{self, Codec, MovieOptions, MovieTimes, PixelFormat, Timeline};
use infinity_engine::{Error, Renderer, Result, number::parse_float};

use crate::device::DeviceArgs;
use crate::print_stdout;
use crate::render::{JobArgs, report_saved_work};
use crate::scene::{SceneArgs, parse_count_option, parse_option};

const EXAMPLES: &str = "\
Examples:
  infinity zoom ceiling-e25 --seconds 60 --out spiral.mp4
  infinity zoom spiral.kfr --size 3840x2160 --fps 60 --seconds 300 --spin 720 --shard 2/8 --out frames
  infinity zoom spiral.toml --timeline dive.toml --codec hevc --depth 10 --out dive.mp4
  infinity zoom spiral.toml --size 640x360 --out - | mpv -
  infinity zoom bench-e50 --keyframes --out keyframes
  infinity zoom bench-e113 --fps 60 --seconds 360 --bench

A job that is interrupted resumes when the same command is run again.";

/// Render a movie that zooms from the whole set to the scene
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Zoom {
    /// A name ending in .mp4 or .mov, which needs ffmpeg; a directory for numbered PNGs; or - for YUV4MPEG2 on
    /// standard output
    #[arg(short, long, value_name = "MOVIE|DIR|-", required_unless_present = "bench")]
    out: Option<PathBuf>,
    /// A frame's size in pixels
    #[arg(short, long, value_name = "WxH", default_value = "1920x1080")]
    size: String,
    /// Frames per second
    #[arg(long, value_name = "N", default_value_t = 60.0, value_parser = parse_float)]
    fps: f64,
    /// The movie's length [default: the timeline's, or a second for each doubling of zoom, and at least 4]
    #[arg(long, value_name = "S", value_parser = parse_float)]
    seconds: Option<f64>,
    /// The time spent speeding up, and again slowing down [default: a quarter of the length, up to 3]
    #[arg(long, value_name = "S", value_parser = parse_float)]
    ease: Option<f64>,
    /// Rotate the image clockwise by this angle during the movie
    #[arg(long, allow_hyphen_values = true, value_name = "DEGREES", default_value_t = 0.0, value_parser = parse_float)]
    spin: f64,
    /// The first frame's zoom [default: the whole set]
    #[arg(long, value_name = "ZOOM")]
    from: Option<String>,
    /// A TOML file with keys for the zoom, the rotation and the appearance
    #[arg(long, value_name = "FILE")]
    timeline: Option<PathBuf>,
    /// Start centered on the whole set without skew, and pan to the scene, as a timeline does by default
    #[arg(long)]
    opening: bool,
    /// Average the camera's motion over this fraction of each frame's duration
    #[arg(long, value_name = "0..1", value_parser = parse_float)]
    motion_blur: Option<f64>,
    /// Cache the exponential map here, so that another timeline or appearance does not iterate it again
    #[arg(long, value_name = "DIR")]
    map: Option<PathBuf>,
    /// A video's codec [default: h264, or prores for a .mov]
    #[arg(long, value_parser = PossibleValuesParser::new(Codec::ALL.map(Codec::name)).try_map(|name| name.parse::<Codec>()))]
    codec: Option<Codec>,
    /// Bits in each channel: 8 or 10 for a video, 8 or 16 for PNGs [default: 8, or 10 for prores]
    #[arg(long, value_name = "BITS", value_parser = PossibleValuesParser::new(["8", "10", "16"]).try_map(|bits| bits.parse::<u8>()))]
    depth: Option<u8>,
    /// A video's rate factor; lower is better and larger
    #[arg(long, value_name = "1..51", default_value_t = MovieOptions::default().crf.to_string())]
    crf: String,
    /// Write exponential-map keyframes for zoomasm instead of frames
    #[arg(long, conflicts_with_all = ["timeline", "opening", "motion_blur", "map"])]
    keyframes: bool,
    /// Time the movie on the device, to a callback, as PNGs and as an MP4, and keep no file
    #[arg(long, conflicts_with_all = ["out", "keyframes", "shard", "restart", "codec", "depth"])]
    bench: bool,
    #[command(flatten)]
    job: JobArgs,
    #[command(flatten)]
    scene: SceneArgs,
    #[command(flatten)]
    device: DeviceArgs,
}

impl Zoom {
    pub fn run(self) -> Result<()> {
        let size = self.size.parse()?;
        let shard = self.job.parse_shard()?;
        let scene = self.scene.load_scene()?;
        let from = self.from.map(|text| parse_option("from", &text)).transpose()?;
        let mut timeline =
            self.timeline.as_ref().map_or(Ok(Timeline::default().with_opening(false)), Timeline::load)?;
        timeline.opening |= self.opening;
        timeline.motion_blur = self.motion_blur.unwrap_or(timeline.motion_blur);
        let default_seconds = export::Zoom::get_default_seconds(&scene, from.as_ref());
        let seconds = self.seconds.or(timeline.duration()).unwrap_or(default_seconds);
        let mut zoom =
            export::Zoom::new(size, self.fps, seconds).with_spin(self.spin).with_from(from).with_timeline(timeline);
        zoom.map_directory = self.map;
        zoom.ease = self.ease.unwrap_or(zoom.ease);
        let Some(out) = self.out else {
            let measure =
                |renderer: &mut Renderer| Ok((export::time_movie(renderer, &scene, &zoom)?, renderer.adapter_name()));
            let (times, adapter) = self.device.run_job(measure)?;
            return print_stdout(format!("{} frames of {size} on {adapter}\n{}", times.frames, format_table(&times)));
        };
        let options = MovieOptions::default()
            .with_crf(parse_count_option("crf", &self.crf, MovieOptions::MAX_CRF.into())? as u8)
            .with_codec(self.codec)
            .with_bit_depth(self.depth)
            .with_keyframes(self.keyframes)
            .with_shard(shard)
            .with_restart(self.job.restart);
        if out.as_os_str() == "-" {
            let format = select_stream_format(options)?;
            return self
                .device
                .run_job(|renderer| export::stream_movie(renderer, &scene, &zoom, format, std::io::stdout()));
        }
        let get_job_directory = || if out.is_dir() { out.clone() } else { export::checkpoint_directory(&out) };
        self.device
            .run_job(|renderer| export::save_movie(renderer, &scene, &zoom, &out, options))
            .inspect_err(|error| report_saved_work(error, &get_job_directory()))
    }
}

/// The pixel format for `--out -`. Fails if `options` has a setting that needs a file.
fn select_stream_format(options: MovieOptions) -> Result<PixelFormat> {
    let reject_output = |reason| Err(Error::invalid("out", "-", reason));
    match options.bit_depth {
        _ if options.codec.is_some() => reject_output("YUV4MPEG2 is not compressed, so --codec needs a file"),
        _ if options.keyframes || options.shard.is_some() => {
            reject_output("--keyframes and --shard need a file or a directory")
        }
        _ if std::io::stdout().is_terminal() => {
            reject_output("standard output is a terminal; pipe it to a player or an encoder")
        }
        None | Some(8) => Ok(PixelFormat::Yuv420p8),
        Some(10) => Ok(PixelFormat::Yuv420p10),
        Some(bits) => Err(Error::invalid("depth", bits, "YUV4MPEG2 has 8 or 10 bits")),
    }
}

fn format_table(times: &MovieTimes) -> String {
    let &MovieTimes { total, plan, map, callback, png_frames, mp4_frames, .. } = times;
    let format_row = |name: &str, time: Duration| format!("{name:38}{:10.3} s", time.as_secs_f64());
    let format_ratio_row =
        |name, time: Duration| format!("{}, {:.1} times as long", format_row(name, time), time.div_duration_f64(total));
    let frame_rate = f64::from(times.frames) / callback.as_secs_f64();
    let format_mp4_rows = |[rendering, ffmpeg, combined]: [Duration; 3]| {
        let name = format!("the last {mp4_frames} frames as an MP4");
        [format_row(&name, combined), format_row("  rendering alone", rendering), format_row("  ffmpeg alone", ffmpeg)]
            .join("\n")
    };
    [
        format_row("finished on the device", total),
        format_row("  reference and survey", plan),
        format_row("  exponential map", map),
        format_row("  coloring and resampling", total.saturating_sub(plan + map)),
        format!("{}, {frame_rate:.0} frames a second", format_row("8-bit 4:2:0 frames to a callback", callback)),
        format_row(&format!("the last {png_frames} frames as PNG files"), times.png_part),
        times.mp4_parts.map_or("MP4: ffmpeg cannot encode this movie".into(), format_mp4_rows),
        "estimated from samples:".into(),
        format_ratio_row("  each frame rendered as a still", times.direct),
        format_ratio_row("  the same, pixels only", times.direct_pixels),
    ]
    .join("\n")
}
