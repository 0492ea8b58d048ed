//! Timestamp queries around the passes of a live frame.

use std::time::Duration;

use wgpu::BufferUsages;

use super::context::GpuContext;

/// A frame's queries: at its start, at the start and the end of iteration, and at its end.
const QUERY_COUNT: u32 = 4;
pub(super) const TIMESTAMP_BYTES: u64 = 8 * QUERY_COUNT as u64;
/// The submissions whose queries are kept at once.
pub(crate) const TIMESTAMP_RING_LENGTH: u64 = 16;

/// The device time of a submission.
#[derive(Clone, Copy, Debug)]
pub(crate) struct GpuTime {
    pub iteration: Duration,
    /// The time of all other passes.
    pub overhead: Duration,
}

impl GpuTime {
    /// `None` if a tick is missing, or the total exceeds `max_time`: drivers may omit timestamps, or reset counters.
    pub(super) fn from_ticks(ticks: [u64; QUERY_COUNT as usize], period: f32, max_time: Duration) -> Option<Self> {
        let [_, iteration_start, iteration_end, end] =
            ticks.map(|tick| Duration::from_nanos((tick.wrapping_sub(ticks[0]) as f64 * f64::from(period)) as u64));
        (ticks[0] > 0 && ticks.is_sorted() && end <= max_time).then(|| {
            let iteration = iteration_end - iteration_start;
            Self { iteration, overhead: end - iteration }
        })
    }
}

pub(super) struct TimestampQueries {
    pub query_set: wgpu::QuerySet,
    resolve_buffer: wgpu::Buffer,
}

impl TimestampQueries {
    pub fn new(gpu: &GpuContext) -> Self {
        let label = "infinity timestamps";
        let count = QUERY_COUNT * TIMESTAMP_RING_LENGTH as u32;
        let descriptor = wgpu::QuerySetDescriptor { label: Some(label), ty: wgpu::QueryType::Timestamp, count };
        let usage = BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC;
        Self {
            query_set: gpu.device.create_query_set(&descriptor),
            resolve_buffer: gpu.create_buffer(label, TIMESTAMP_BYTES, usage),
        }
    }

    pub fn get_first_query(submission_index: u64) -> u32 {
        (submission_index % TIMESTAMP_RING_LENGTH) as u32 * QUERY_COUNT
    }

    /// Copies the ticks of a submission to the start of `output`.
    pub fn resolve(&self, encoder: &mut wgpu::CommandEncoder, submission_index: u64, output: &wgpu::Buffer) {
        let first_query = Self::get_first_query(submission_index);
        encoder.resolve_query_set(&self.query_set, first_query..first_query + QUERY_COUNT, &self.resolve_buffer, 0);
        encoder.copy_buffer_to_buffer(&self.resolve_buffer, 0, output, 0, TIMESTAMP_BYTES);
    }
}
