//! A movie as numbered PNG files.

use std::sync::Mutex;

use super::sequence::FileSequence;
use crate::error::Result;
use crate::export::job::Job;
use crate::export::png;
use crate::files::to_write_error;
use crate::geometry::Size;
use crate::image::Depth;
use crate::movie::frame::Frame;
use crate::movie::renderer::FrameScenes;
use crate::parallel::{lock, thread_count};

/// Encodes and writes `frames` on all cores.
pub(super) fn write_frames(
    job: &Job,
    sequence: &FileSequence,
    scenes: &FrameScenes,
    size: Size,
    depth: Depth,
    frames: impl Iterator<Item = Frame> + Send,
) -> Result<()> {
    /// A thread spends part of its time waiting for the disk.
    const THREADS_PER_CORE: usize = 2;
    /// Bounds the memory of the frames that are being encoded.
    const MAX_PIXEL_COUNT: u64 = 1 << 28;
    let write_frame = |frame: Frame| {
        let path = sequence.path(frame.index());
        let file = png::encode_frame(frame.bytes(), size, depth, &scenes.build_scene(frame.index())?.to_string());
        drop(frame);
        job.write_file(&path, &file.map_err(to_write_error(&path))?)
    };
    let queue = Mutex::new(Some(frames));
    let run_worker = || {
        let result = std::iter::from_fn(|| lock(&queue).as_mut()?.next()).try_for_each(write_frame);
        // After an error, this stops the other workers and the renderer.
        *lock(&queue) = None;
        result
    };
    let worker_count = (THREADS_PER_CORE * thread_count()).min(MAX_PIXEL_COUNT.div_ceil(size.area()) as usize);
    std::thread::scope(|scope| {
        let workers: Vec<_> = (0..worker_count).map(|_| scope.spawn(run_worker)).collect();
        workers.into_iter().try_for_each(join_worker)
    })
}

pub(super) fn join_worker(worker: std::thread::ScopedJoinHandle<Result<()>>) -> Result<()> {
    worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
