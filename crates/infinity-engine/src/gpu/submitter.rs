//! Submits work and awaits its verified report, for callers that have no frame loop.

use std::sync::Arc;

use futures_channel::oneshot;

use super::pipeline_cache::Gpu;
use super::readback::{CompletedSubmission, READBACK_USAGE, ReadbackQueue, read_mapped};
use super::recorder::Recorder;
use super::upload::compute_checksum;
use crate::error::{GpuError, Result};
use crate::progress::Progress;

pub(crate) struct Submitter {
    pub gpu: Arc<Gpu>,
    submissions: ReadbackQueue<()>,
    readback_buffer: Option<wgpu::Buffer>,
}

impl Submitter {
    pub fn new(gpu: Arc<Gpu>) -> Result<Self> {
        Ok(Self { submissions: ReadbackQueue::new(&gpu, false)?, gpu, readback_buffer: None })
    }

    /// Submits the commands of `record`, and returns once they have completed.
    pub async fn submit(
        &mut self,
        progress: &Progress,
        record: impl FnOnce(&mut Recorder) -> Result<()>,
    ) -> Result<CompletedSubmission<()>> {
        let index = self.start_submission(record)?;
        poll_until(&self.gpu, &index, progress, || self.submissions.poll_completed(&self.gpu)).await
    }

    /// Passes the first `size` bytes of `source` to `read`, once their checksum is verified.
    pub async fn read<R>(
        &mut self,
        progress: &Progress,
        source: &wgpu::Buffer,
        size: u64,
        read: impl FnOnce(&[u8]) -> R,
    ) -> Result<R> {
        let gpu = self.gpu.clone();
        let cached = self.readback_buffer.take().filter(|buffer| buffer.size() >= size);
        let buffer = gpu.catch_errors(|| {
            Ok(cached.unwrap_or_else(|| gpu.create_buffer("infinity readback", size, READBACK_USAGE)))
        })?;
        let (sender, mapping) = oneshot::channel();
        let index = self.start_submission(|recorder| record_readback(recorder, source, &buffer, size, sender))?;
        await_mapping(&gpu, &index, progress, mapping).await?;
        let checksum = compute_checksum(&buffer.get_mapped_range(..size).map_err(|_| GpuError::DeviceLost)?);
        self.submissions.add_readback_checksum(checksum);
        poll_until(&gpu, &index, progress, || self.submissions.poll_completed(&gpu)).await?;
        let value = read_mapped(&gpu, &buffer, size, read);
        self.readback_buffer = Some(buffer);
        value
    }

    fn start_submission(&mut self, record: impl FnOnce(&mut Recorder) -> Result<()>) -> Result<wgpu::SubmissionIndex> {
        let gpu = &self.gpu;
        // A future that was dropped has left a submission unaccounted for.
        if self.submissions.len() > 0 {
            self.submissions = ReadbackQueue::new(gpu, false)?;
        }
        self.submissions.submit(gpu, record)
    }
}

pub(super) type MappingResult = Result<(), wgpu::BufferAsyncError>;

/// Adds the first `size` bytes of `source` to the checksum, copies them to `target`, and maps that.
pub(super) fn record_readback(
    recorder: &mut Recorder,
    source: &wgpu::Buffer,
    target: &wgpu::Buffer,
    size: u64,
    sender: oneshot::Sender<MappingResult>,
) -> Result<()> {
    recorder.sum_buffer(source, 0, size)?;
    let [source, target] = [source, target].map(Clone::clone);
    recorder.encode(move |encoder| {
        encoder.copy_buffer_to_buffer(&source, 0, &target, 0, size);
        encoder.map_buffer_on_submit(&target, wgpu::MapMode::Read, ..size, |result| drop(sender.send(result)));
    })
}

pub(super) async fn await_mapping(
    gpu: &Gpu,
    index: &wgpu::SubmissionIndex,
    progress: &Progress,
    mut mapping: oneshot::Receiver<MappingResult>,
) -> Result<()> {
    let get_mapping = || match mapping.try_recv() {
        Ok(None) if !gpu.detect_loss() => Ok(None),
        Ok(Some(Ok(()))) => Ok(Some(())),
        _ => Err(GpuError::DeviceLost.into()),
    };
    poll_until(gpu, index, progress, get_mapping).await
}

/// Polls the device until `get_result` gives a value. It blocks only where that is allowed: natively, and outside a
/// time-sliced task.
pub(super) async fn poll_until<T>(
    gpu: &Gpu,
    index: &wgpu::SubmissionIndex,
    progress: &Progress,
    mut get_result: impl FnMut() -> Result<Option<T>>,
) -> Result<T> {
    loop {
        gpu.poll((!progress.is_time_sliced()).then(|| index.clone()))?;
        if let Some(value) = get_result()? {
            return Ok(value);
        }
        if cfg!(target_family = "wasm") {
            // A browser completes work only while the page's event loop runs.
            let (sender, receiver) = oneshot::channel();
            gpu.queue.on_submitted_work_done(move || sender.send(()).unwrap_or_default());
            receiver.await.map_err(|_| GpuError::DeviceLost)?;
        } else {
            crate::progress::yield_now().await;
        }
    }
}
