//! Exports zoom movies as a video, numbered PNG frames, EXR keyframes or a stream.

mod ffmpeg;
mod frames;
mod keyframes;
mod save;
mod sequence;
mod stream;
mod timing;
mod video;

pub(super) use self::save::assemble;
pub use self::save::save_movie;
pub use self::stream::{render_movie, stream_movie};
pub use self::timing::{MovieTimes, time_movie};
