//! Reads each submission's report back without waiting, and verifies its checksum.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use futures_channel::oneshot;
use web_time::Instant;
use wgpu::BufferUsages;

use super::pipeline_cache::Gpu;
use super::recorder::Recorder;
use super::report::Report;
use super::timestamps::{GpuTime, TIMESTAMP_BYTES, TIMESTAMP_RING_LENGTH, TimestampQueries};
use crate::error::{Error, GpuError, Result};

pub(crate) const READBACK_USAGE: BufferUsages = BufferUsages::MAP_READ.union(BufferUsages::COPY_DST);
const REPORT_BYTES: u64 = size_of::<Report>() as u64;
/// The capacity of the uniform buffer, which fits the largest submission.
const UNIFORM_BUFFER_BYTES: u64 = 256 << 10;

struct InFlightSubmission<T> {
    metadata: T,
    index: u64,
    /// The submission whose timestamps it resolves, and when that was recorded.
    timed_submission: Option<(u64, Instant)>,
    /// Its contribution to the expected checksum.
    checksum: u32,
    buffer: wgpu::Buffer,
    record_time: Instant,
    mapped: oneshot::Receiver<(Result<(), wgpu::BufferAsyncError>, Instant)>,
}

pub(crate) struct CompletedSubmission<T> {
    pub metadata: T,
    pub index: u64,
    pub report: Report,
    pub completion_time: Instant,
    /// Since it was recorded, or since the submission before it completed.
    pub elapsed: Duration,
    /// The index of this submission or of an earlier one, and its time by timestamps.
    pub gpu_time: Option<(u64, GpuTime)>,
}

/// The submissions of one user of a device, each with metadata `T`, in the order of recording.
pub(crate) struct ReadbackQueue<T> {
    report: wgpu::Buffer,
    uniform_buffer: wgpu::Buffer,
    timestamps: Option<TimestampQueries>,
    in_flight: VecDeque<InFlightSubmission<T>>,
    free_buffers: Vec<wgpu::Buffer>,
    submission_count: u64,
    /// The index of the last submission that completed, and when it was recorded.
    last_completed: Option<(u64, Instant)>,
    expected_checksum: u32,
    last_completion_time: Instant,
    /// Each pending mapping holds a clone.
    pub pending_token: Arc<()>,
}

impl<T> ReadbackQueue<T> {
    /// With `use_timestamps`, on a device that has them, every submission must write all of them.
    pub fn new(gpu: &Gpu, use_timestamps: bool) -> Result<Self> {
        let has_timestamps = use_timestamps && gpu.device.features().contains(wgpu::Features::TIMESTAMP_QUERY);
        let uniform_usage = BufferUsages::UNIFORM | BufferUsages::STORAGE | BufferUsages::COPY_DST;
        gpu.catch_errors(|| {
            Ok(Self {
                report: gpu.create_buffer(
                    "infinity report",
                    REPORT_BYTES,
                    BufferUsages::STORAGE | BufferUsages::COPY_SRC,
                ),
                uniform_buffer: gpu.create_buffer("infinity uniforms", UNIFORM_BUFFER_BYTES, uniform_usage),
                timestamps: has_timestamps.then(|| TimestampQueries::new(gpu)),
                in_flight: VecDeque::new(),
                free_buffers: Vec::new(),
                submission_count: 0,
                last_completed: None,
                expected_checksum: 0,
                last_completion_time: Instant::now(),
                pending_token: Arc::default(),
            })
        })
    }

    pub fn len(&self) -> usize {
        self.in_flight.len()
    }

    /// Encodes the commands of `record`, and the readback of its report. Submit `encoder` before the next call.
    pub fn record(
        &mut self,
        gpu: &Gpu,
        encoder: &mut wgpu::CommandEncoder,
        record: impl FnOnce(&mut Recorder) -> Result<T>,
    ) -> Result<()> {
        /// Odd, with bits in every byte.
        const SERIAL_MULTIPLIER: u32 = 0x9e37_79b9;
        self.submission_count += 1;
        let index = self.submission_count;
        let serial = (index as u32).wrapping_mul(SERIAL_MULTIPLIER);
        let (metadata, (commands, checksum), buffer) = gpu.catch_errors(|| {
            let mut recorder = Recorder::new(gpu, &self.report, &self.uniform_buffer, serial);
            let create_buffer =
                || gpu.create_buffer("infinity report readback", TIMESTAMP_BYTES + REPORT_BYTES, READBACK_USAGE);
            Ok((record(&mut recorder)?, recorder.finish()?, self.free_buffers.pop().unwrap_or_else(create_buffer)))
        })?;
        let query_set = self.timestamps.as_ref().map(|timestamps| &timestamps.query_set);
        for command in commands {
            command.encode(encoder, query_set, TimestampQueries::get_first_query(index));
        }
        let record_time = Instant::now();
        let timed_submission = match &self.timestamps {
            None => None,
            Some(_) if gpu.resolves_timestamps_late => {
                self.last_completed.take().filter(|(completed, _)| index - completed < TIMESTAMP_RING_LENGTH)
            }
            Some(_) => Some((index, record_time)),
        };
        if let Some((timestamps, (timed_index, _))) = self.timestamps.as_ref().zip(timed_submission) {
            timestamps.resolve(encoder, timed_index, &buffer);
        }
        encoder.copy_buffer_to_buffer(&self.report, 0, &buffer, TIMESTAMP_BYTES, REPORT_BYTES);
        let (sender, mapped) = oneshot::channel();
        let token = self.pending_token.clone();
        encoder.map_buffer_on_submit(&buffer, wgpu::MapMode::Read, .., move |result| {
            drop((sender.send((result, Instant::now())), token));
        });
        self.in_flight.push_back(InFlightSubmission {
            metadata,
            index,
            timed_submission,
            checksum,
            buffer,
            record_time,
            mapped,
        });
        Ok(())
    }

    /// [`record`](Self::record) into an encoder of its own, which is submitted at once.
    pub fn submit(
        &mut self,
        gpu: &Gpu,
        record: impl FnOnce(&mut Recorder) -> Result<T>,
    ) -> Result<wgpu::SubmissionIndex> {
        submit_commands(gpu, self.encode(gpu, record)?)
    }

    /// [`record`](Self::record) into an encoder of its own. Submit the result before the next call.
    pub fn encode(
        &mut self,
        gpu: &Gpu,
        record: impl FnOnce(&mut Recorder) -> Result<T>,
    ) -> Result<wgpu::CommandBuffer> {
        catch_errors_or_loss(gpu, || {
            let descriptor = wgpu::CommandEncoderDescriptor { label: Some("infinity") };
            let mut encoder = gpu.device.create_command_encoder(&descriptor);
            self.record(gpu, &mut encoder, record)?;
            Ok(encoder.finish())
        })
    }

    /// Accounts for data that the oldest submission summed and has copied to the host.
    pub(super) fn add_readback_checksum(&mut self, checksum: u32) {
        self.expected_checksum = self.expected_checksum.wrapping_add(checksum);
    }

    /// The oldest submission, if it has completed. [`Error::Cancelled`] means that it was never submitted.
    pub fn poll_completed(&mut self, gpu: &Gpu) -> Result<Option<CompletedSubmission<T>>> {
        /// After this long without a report, the device is tested for loss.
        const LOSS_TEST_DELAY: Duration = Duration::from_millis(200);
        gpu.check_errors()?;
        let Some(oldest) = self.in_flight.front_mut() else { return Ok(None) };
        let (mapping, completion_time) = match oldest.mapped.try_recv() {
            Ok(Some(mapped)) => mapped,
            Ok(None) if oldest.record_time.elapsed() < LOSS_TEST_DELAY => return Ok(None),
            _ if gpu.detect_loss() => return Err(GpuError::DeviceLost.into()),
            Ok(None) => return Ok(None),
            Err(oneshot::Canceled) => return Err(Error::Cancelled),
        };
        let Some(InFlightSubmission { metadata, index, timed_submission, checksum, buffer, record_time, .. }) =
            self.in_flight.pop_front()
        else {
            return Ok(None);
        };
        mapping.map_err(|_| GpuError::DeviceLost)?;
        let (ticks, report) = read_mapped(gpu, &buffer, buffer.size(), |bytes| {
            let (ticks, report) = bytes.split_at(TIMESTAMP_BYTES as usize);
            (bytemuck::pod_read_unaligned(ticks), bytemuck::pod_read_unaligned::<Report>(report))
        })?;
        self.free_buffers.push(buffer);
        self.expected_checksum = self.expected_checksum.wrapping_add(checksum);
        if report.checksum != self.expected_checksum {
            return Err(GpuError::WorkDropped { expected: self.expected_checksum, actual: report.checksum }.into());
        }
        if report.queues.iter().any(|counters| counters.is_loop_aborted != 0) {
            return Err(GpuError::LoopAborted.into());
        }
        self.last_completed = Some((index, record_time));
        let gpu_time = timed_submission.and_then(|(timed_index, record_time)| {
            let max_time = 2 * (completion_time - record_time);
            Some((timed_index, GpuTime::from_ticks(ticks, gpu.queue.get_timestamp_period(), max_time)?))
        });
        let elapsed =
            completion_time - record_time.max(std::mem::replace(&mut self.last_completion_time, completion_time));
        Ok(Some(CompletedSubmission { metadata, index, report, completion_time, elapsed, gpu_time }))
    }
}

pub(super) fn submit_commands(gpu: &Gpu, commands: wgpu::CommandBuffer) -> Result<wgpu::SubmissionIndex> {
    catch_errors_or_loss(gpu, || Ok(gpu.queue.submit([commands])))
}

/// On a lost device, errors about invalid objects would hide the cause.
fn catch_errors_or_loss<R>(gpu: &Gpu, calls: impl FnOnce() -> Result<R>) -> Result<R> {
    gpu.catch_errors(calls).map_err(|error| if gpu.detect_loss() { GpuError::DeviceLost.into() } else { error })
}

/// Reads the first `size` bytes of a mapped buffer, and unmaps it.
pub(super) fn read_mapped<R>(gpu: &Gpu, buffer: &wgpu::Buffer, size: u64, read: impl FnOnce(&[u8]) -> R) -> Result<R> {
    gpu.catch_errors(|| {
        let value = read(&buffer.get_mapped_range(..size).map_err(|_| GpuError::DeviceLost)?);
        buffer.unmap();
        Ok(value)
    })
}
