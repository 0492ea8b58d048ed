//! Video through ffmpeg. Clips are encoded separately, so that a movie can be resumed and split, and then joined.

use std::collections::VecDeque;
use std::io;
use std::path::Path;
use std::sync::mpsc::{Receiver, sync_channel};

use super::ffmpeg::{Ffmpeg, format_url};
use super::frames::join_worker;
use super::sequence::FileSequence;
use crate::error::{Error, Result};
use crate::export::job::Job;
use crate::export::{Codec, MovieOptions};
use crate::files::{OutputFile, to_write_error};
use crate::geometry::Size;
use crate::limits::check_range;
use crate::movie::frame::{Frame, PixelFormat};
use crate::movie::zoom::Zoom;
use crate::parallel::thread_count;
use crate::progress::Progress;

/// The frame count of every clip but the last.
pub(super) const CLIP_FRAMES: u32 = 60;

/// How clips are encoded.
#[derive(Clone, Copy, Debug)]
pub(super) struct Encoder {
    size: Size,
    fps: f64,
    crf: u8,
    pub codec: Codec,
    pub bit_depth: u8,
    /// The name of ffmpeg's muxer, and the output's extension.
    pub container: &'static str,
}

impl Encoder {
    /// Validates the settings.
    pub fn new(zoom: &Zoom, container: &'static str, options: MovieOptions) -> Result<Self> {
        let codec = options.codec.unwrap_or(if container == "mov" { Codec::ProRes } else { Codec::H264 });
        let bit_depth = options.bit_depth.unwrap_or(if codec == Codec::ProRes { 10 } else { 8 });
        check_range("crf", options.crf, 1..=MovieOptions::MAX_CRF)?;
        match (codec, container) {
            (Codec::ProRes, "mp4") => Err(Error::invalid("codec", codec, "needs an output name ending in .mov")),
            (Codec::Av1, "mov") => Err(Error::invalid("codec", codec, "needs an output name ending in .mp4")),
            (Codec::ProRes, ..) if bit_depth != 10 => Err(Error::invalid("depth", bit_depth, "ProRes has 10 bits")),
            _ if !matches!(bit_depth, 8 | 10) => {
                Err(Error::invalid("depth", bit_depth, "a video has 8 or 10 bits; a directory of PNGs has 8 or 16"))
            }
            _ if (zoom.size.width() | zoom.size.height()) % 2 == 1 => {
                Err(Error::invalid("size", zoom.size, "a video needs an even width and height"))
            }
            _ => Ok(Self { size: zoom.size, fps: zoom.fps, crf: options.crf, codec, bit_depth, container }),
        }
    }

    pub fn pixel_format(self) -> PixelFormat {
        match (self.codec, self.bit_depth) {
            (Codec::ProRes, _) => PixelFormat::Yuv422p10,
            (_, 10) => PixelFormat::Yuv420p10,
            _ => PixelFormat::Yuv420p8,
        }
    }

    fn start(self, directory: &Path, temp_prefix: &str) -> io::Result<Ffmpeg> {
        const MIN_SVT_AV1_SIDE: u32 = 64;
        let Self { size, fps, crf, container, .. } = self;
        let pixel_format = match self.pixel_format() {
            PixelFormat::Yuv422p10 => "yuv422p10le",
            PixelFormat::Yuv420p10 => "yuv420p10le",
            _ => "yuv420p",
        };
        let encoder = match self.codec {
            Codec::H264 => format!("libx264 -crf {crf}"),
            Codec::Hevc => format!("libx265 -crf {crf} -x265-params log-level=error -tag:v hvc1"),
            Codec::Av1 if size.width().min(size.height()) < MIN_SVT_AV1_SIDE => {
                format!("libaom-av1 -crf {crf} -cpu-used 6")
            }
            Codec::Av1 => format!("libsvtav1 -crf {crf} -preset 8"),
            Codec::ProRes => "prores_ks -profile:v hq".into(),
        };
        // The `+` makes an encoder that lacks the pixel format an error, instead of a conversion.
        let arguments = format!(
            "-f rawvideo -pixel_format {pixel_format} -video_size {size} -framerate {fps} -i pipe:0 \
             -vf setparams=range=tv:colorspace=bt709:color_primaries=bt709:color_trc=iec61966-2-1,setsar=1 \
             -colorspace bt709 -color_primaries bt709 -color_trc iec61966-2-1 -color_range tv \
             -chroma_sample_location left -pix_fmt +{pixel_format} -c:v {encoder} -f {container}"
        );
        Ffmpeg::start(directory, temp_prefix, &arguments)
    }

    /// Encodes frames in one process, and discards the result.
    pub fn run_test_encode<'a>(self, frames: impl IntoIterator<Item = &'a [u8]>) -> io::Result<()> {
        let directory = tempfile::tempdir()?;
        let mut ffmpeg = self.start(directory.path(), "test")?;
        frames.into_iter().try_for_each(|frame| ffmpeg.write_input(frame))?;
        ffmpeg.wait()
    }

    /// Checks that ffmpeg can encode a frame with these settings.
    pub fn check(self, output: &Path) -> Result<()> {
        const MAX_TEST_SIDE: u32 = 128;
        let size = Size::new(self.size.width().min(MAX_TEST_SIDE), self.size.height().min(MAX_TEST_SIDE))?;
        let frame = vec![0; self.pixel_format().get_byte_count(size)];
        Self { size, ..self }.run_test_encode([&frame[..]]).map_err(to_write_error(output))
    }

    /// Encodes the clip at `path`, unless `frames` ends before it has `frame_count`.
    fn write_clip(
        self,
        job: &Job,
        path: &Path,
        frame_count: u32,
        frames: Receiver<Frame>,
        progress: &Progress,
    ) -> Result<()> {
        let output = job.create_output(path)?;
        let mut ffmpeg = self.start(&job.directory, &job.temp_prefix).map_err(to_write_error(path))?;
        for _ in 0..frame_count {
            let Ok(frame) = frames.recv() else { return Ok(()) };
            progress.check_cancelled()?;
            ffmpeg.write_input(frame.bytes()).map_err(to_write_error(path))?;
        }
        ffmpeg.finish(job, &output)
    }

    /// Encodes `frames`, which make up whole clips of a movie of `frame_count` frames.
    ///
    /// An encoder does not occupy all cores at the start and the end of a clip, so several clips are encoded at once.
    pub fn write_clips(
        self,
        job: &Job,
        sequence: &FileSequence,
        frame_count: u32,
        mut frames: impl Iterator<Item = Frame>,
        progress: &Progress,
    ) -> Result<()> {
        const CORES_PER_CLIP: usize = 4;
        const MAX_CLIP_COUNT: usize = 4;
        const MAX_QUEUED_BYTES: usize = 256 << 20;
        let max_clip_count = (thread_count() / CORES_PER_CLIP).clamp(2, MAX_CLIP_COUNT);
        let queue_length = (MAX_QUEUED_BYTES / self.pixel_format().get_byte_count(self.size)).min(CLIP_FRAMES as usize);
        std::thread::scope(|scope| {
            let mut workers = VecDeque::new();
            while let Some(first) = frames.next() {
                if workers.len() == max_clip_count {
                    workers.pop_front().map_or(Ok(()), join_worker)?;
                }
                let path = sequence.path(first.index() / CLIP_FRAMES);
                let length = CLIP_FRAMES.min(frame_count - first.index());
                let (sender, receiver) = sync_channel(queue_length);
                workers.push_back(scope.spawn(move || self.write_clip(job, &path, length, receiver, progress)));
                let mut clip = [first].into_iter().chain(&mut frames).take(length as usize);
                if clip.any(|frame| sender.send(frame).is_err()) {
                    break;
                }
            }
            workers.into_iter().try_for_each(join_worker)
        })
    }
}

/// Joins a complete sequence of clips into `output` without encoding them again.
pub(super) fn join_clips(
    job: &Job,
    sequence: &FileSequence,
    fps: f64,
    container: &str,
    output: &OutputFile,
) -> Result<()> {
    // ffmpeg reads durations in whole microseconds. Rounding the start times keeps the errors from accumulating.
    let get_start_time = |clip: u32| (f64::from(clip * CLIP_FRAMES) / fps * 1e6).round() as u64;
    let format_entry = |clip| {
        let duration = get_start_time(clip + 1) - get_start_time(clip);
        let quoted_url = format_url(&job.directory, sequence.file_name(clip))?.replace('\'', r"'\''");
        Ok(format!("file '{quoted_url}'\nduration {duration}us\n"))
    };
    let playlist: io::Result<String> = (0..sequence.count).map(format_entry).collect();
    let playlist = playlist.map_err(to_write_error(output.path()))?;
    let arguments = &format!(
        "-f concat -safe 0 -protocol_whitelist file,pipe,fd -i pipe:0 -c copy -movflags +faststart -f {container}"
    );
    let mut ffmpeg =
        Ffmpeg::start(&job.directory, &job.temp_prefix, arguments).map_err(to_write_error(output.path()))?;
    ffmpeg.write_input(playlist.as_bytes()).map_err(to_write_error(output.path()))?;
    ffmpeg.finish(job, output)
}
