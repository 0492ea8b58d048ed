//! Keeps several submissions in flight, so that recording, the device's work and readback overlap.

use std::collections::VecDeque;
use std::sync::Arc;

use futures_channel::oneshot;
use rayon::prelude::*;

use super::pipeline_cache::Gpu;
use super::readback::{READBACK_USAGE, ReadbackQueue, read_mapped, submit_commands};
use super::recorder::Recorder;
use super::submitter::{MappingResult, await_mapping, poll_until, record_readback};
use super::upload::compute_checksum;
use crate::error::Result;
use crate::progress::Progress;
use crate::task::block_on;

/// While the host reads one submission and records another, the device has two to run.
const MAX_IN_FLIGHT_COUNT: usize = 3;

struct Submission<T> {
    index: wgpu::SubmissionIndex,
    outputs: Vec<T>,
    /// The staging buffer of the outputs, if there are any.
    readback: Option<(wgpu::Buffer, oneshot::Receiver<MappingResult>)>,
}

/// Each submission fills some outputs `T`, in order, from the start of one source buffer. It returns them once the
/// checksum has verified their bytes and all work until then.
pub(crate) struct PipelinedSubmitter<T> {
    gpu: Arc<Gpu>,
    source: wgpu::Buffer,
    reports: ReadbackQueue<()>,
    in_flight: VecDeque<Submission<T>>,
    free_buffers: Vec<wgpu::Buffer>,
}

fn count_bytes(outputs: &mut [impl AsMut<[u8]>]) -> u64 {
    outputs.iter_mut().map(|output| output.as_mut().len() as u64).sum()
}

/// Copies `bytes` to `outputs` on all cores, and returns the checksum of the copy.
fn copy_to_outputs(mut bytes: &[u8], outputs: &mut [impl AsMut<[u8]>]) -> u32 {
    /// Small enough to be summed from the cache.
    const BYTES_PER_TASK: usize = 256 << 10;
    let targets = outputs.iter_mut().flat_map(|output| output.as_mut().chunks_mut(BYTES_PER_TASK));
    let tasks: Vec<_> = targets.filter_map(|target| Some((bytes.split_off(..target.len())?, target))).collect();
    let copy = |(source, target): (&[u8], &mut [u8])| {
        target.copy_from_slice(source);
        compute_checksum(target)
    };
    tasks.into_par_iter().map(copy).reduce(|| 0, u32::wrapping_add)
}

impl<T: AsMut<[u8]> + Send> PipelinedSubmitter<T> {
    pub fn new(gpu: Arc<Gpu>, source: wgpu::Buffer) -> Result<Self> {
        let reports = ReadbackQueue::new(&gpu, false)?;
        Ok(Self { gpu, source, reports, in_flight: VecDeque::new(), free_buffers: Vec::new() })
    }

    /// Submits the commands of `record`. At [`MAX_IN_FLIGHT_COUNT`], it returns the oldest submission's outputs.
    pub fn submit(&mut self, mut outputs: Vec<T>, record: impl FnOnce(&mut Recorder) -> Result<()>) -> Result<Vec<T>> {
        let oldest = if self.in_flight.len() < MAX_IN_FLIGHT_COUNT { None } else { self.in_flight.pop_front() };
        let size = count_bytes(&mut outputs);
        let mut readback = None;
        let mut finished = Vec::new();
        let encode = |this: &mut Self| {
            this.reports.encode(&this.gpu, |recorder| {
                record(recorder)?;
                if size > 0 {
                    let create_buffer =
                        || recorder.gpu.create_buffer("infinity readback", this.source.size(), READBACK_USAGE);
                    let buffer = this.free_buffers.pop().unwrap_or_else(create_buffer);
                    let (sender, mapping) = oneshot::channel();
                    record_readback(recorder, &this.source, &buffer, size, sender)?;
                    readback = Some((buffer, mapping));
                }
                Ok(())
            })
        };
        let commands = match oldest {
            Some(oldest) => self.read_outputs(oldest, &mut finished, encode),
            None => encode(self),
        }?;
        self.in_flight.push_back(Submission { index: submit_commands(&self.gpu, commands)?, outputs, readback });
        Ok(finished)
    }

    /// Waits for the oldest submission, if any is in flight, and returns its outputs.
    pub fn receive(&mut self) -> Result<Option<Vec<T>>> {
        let Some(oldest) = self.in_flight.pop_front() else { return Ok(None) };
        let mut finished = Vec::new();
        self.read_outputs(oldest, &mut finished, |_| Ok(())).map(|()| Some(finished))
    }

    /// Waits for `submission`, and sets `finished` to its outputs. While other threads copy those, this one runs `overlapped`.
    fn read_outputs<R>(
        &mut self,
        Submission { index, mut outputs, readback }: Submission<T>,
        finished: &mut Vec<T>,
        overlapped: impl FnOnce(&mut Self) -> Result<R>,
    ) -> Result<R> {
        let gpu = self.gpu.clone();
        let progress = Progress::new();
        let mut checksum = 0;
        let value = match readback {
            None => overlapped(self)?,
            Some((buffer, mapping)) => {
                block_on(await_mapping(&gpu, &index, &progress, mapping))?;
                let value = read_mapped(&gpu, &buffer, count_bytes(&mut outputs), |bytes| {
                    rayon::in_place_scope(|scope| {
                        scope.spawn(|_| checksum = copy_to_outputs(bytes, &mut outputs));
                        overlapped(self)
                    })
                });
                self.free_buffers.push(buffer);
                value??
            }
        };
        self.reports.add_readback_checksum(checksum);
        block_on(poll_until(&gpu, &index, &progress, || self.reports.poll_completed(&gpu)))?;
        *finished = outputs;
        Ok(value)
    }
}
