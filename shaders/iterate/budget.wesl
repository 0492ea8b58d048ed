// The step budget of the current sample, and statistics on what it cost. The unit is one unscaled `f32` step.

import package::common::report::report;
import package::constants::STATISTICS_STRIDE;
import package::iterate::uniforms::uniforms;
import package::number::integer::{U64, u64_add};

@if(DOUBLE_SINGLE && GENERAL) const UNSCALED_STEP_COST = 8;
@elif(DOUBLE_SINGLE) const UNSCALED_STEP_COST = 4;
@elif(GENERAL) const UNSCALED_STEP_COST = 2;
@else const UNSCALED_STEP_COST = 1;

// The cost of a floatexp step, which is the highest of any iteration.
@if(DIRECT) const MAX_STEP_COST = 1;
@elif(QUAD_SINGLE) const MAX_STEP_COST = 64;
@elif(DOUBLE_SINGLE) const MAX_STEP_COST = 32;
@else const MAX_STEP_COST = 16;

var<private> budget: i32;
var<private> step_count: u32;
@if(WIDE_COUNT) var<private> skipped_count: U64;
@else var<private> skipped_count: u32;

fn add_skipped_count(length: U64) {
    @if(WIDE_COUNT) skipped_count = u64_add(skipped_count, length);
    @else skipped_count += length.x;
}

// Only a sparse grid of samples is counted, since all of them add to the same words.
fn record_statistics(position: vec2<u32>, cost: i32) {
    if all(position % STATISTICS_STRIDE == vec2(STATISTICS_STRIDE / 2u - 1u)) {
        let counters = &report.queues[uniforms.queue_index];
        atomicAdd(&(*counters).step_cost, u32(cost));
        atomicAdd(&(*counters).step_count, step_count);
        @if(WIDE_COUNT) let skipped = skipped_count;
        @else let skipped = U64(skipped_count, 0u);
        let carry = skipped.x > 0u && atomicAdd(&(*counters).skipped_count_low, skipped.x) > ~skipped.x;
        if carry || skipped.y > 0u {
            atomicAdd(&(*counters).skipped_count_high, skipped.y + u32(carry));
        }
    }
}
