// The checksum and counters of a submission. gpu/report.rs reads it.

// The queue of suspended samples of one iteration job, and the statistics of one submission.
struct QueueCounters {
    // Samples suspended since the queue's halves were last swapped, including those that did not fit.
    suspended_count: atomic<u32>,
    // Samples that the current dispatch resumes, and the half of the queue that it suspends into.
    resume_count: u32,
    write_half: u32,
    // Zero while a submission's dispatch starts samples.
    is_resuming: u32,
    has_overflowed: atomic<u32>,
    is_loop_aborted: atomic<u32>,
    glitch_count: atomic<u32>,
    extended_precision_count: atomic<u32>,
    step_cost: atomic<u32>,
    step_count: atomic<u32>,
    skipped_count_low: atomic<u32>,
    skipped_count_high: atomic<u32>,
}

struct Report {
    // The wrapping sum of one for each dispatch, and of each word that was uploaded or read back.
    checksum: atomic<u32>,
    // The wrapping sum of the samples that color/mask_kernel.wesl has selected.
    selected_count: atomic<u32>,
    queues: array<QueueCounters, 2>,
}

@group(0) @binding(0) var<storage, read_write> report: Report;

// Every entry point calls this first, so that the host detects a dispatch that the driver dropped.
fn count_dispatch(invocation: vec3<u32>) {
    if all(invocation == vec3(0u)) {
        atomicAdd(&report.checksum, 1u);
    }
}
