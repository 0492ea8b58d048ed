// With RESET, resets the counters at the start of a submission. Otherwise, swaps the queue's halves, and writes the
// indirect arguments of the dispatch that resumes the suspended samples.

import package::common::report::{count_dispatch, report};
import package::constants::ITERATION_WORKGROUP_SIZE;
import package::iterate::uniforms::uniforms;

@group(0) @binding(2) var<storage, read_write> workgroup_counts: array<u32, 3>;

@compute @workgroup_size(1)
fn main() {
    count_dispatch(vec3(0u));
    let counters = &report.queues[uniforms.queue_index];
    @if(RESET) {
        if uniforms.should_clear_queue != 0u {
            atomicStore(&(*counters).suspended_count, 0u);
        }
        (*counters).is_resuming = 0u;
        atomicStore(&(*counters).has_overflowed, 0u);
        atomicStore(&(*counters).glitch_count, 0u);
        atomicStore(&(*counters).extended_precision_count, 0u);
        atomicStore(&(*counters).step_cost, 0u);
        atomicStore(&(*counters).step_count, 0u);
        atomicStore(&(*counters).skipped_count_low, 0u);
        atomicStore(&(*counters).skipped_count_high, 0u);
    } @else {
        const LANE_COUNT = ITERATION_WORKGROUP_SIZE * ITERATION_WORKGROUP_SIZE;
        let resume_count = atomicExchange(&(*counters).suspended_count, 0u);
        (*counters).resume_count = resume_count;
        (*counters).write_half = ((*counters).write_half + 1u) % 2u;
        (*counters).is_resuming = 1u;
        // At least one workgroup runs, so that the dispatch is counted.
        workgroup_counts = array(clamp((resume_count + LANE_COUNT - 1u) / LANE_COUNT, 1u, 65535u), 1u, 1u);
    }
}
