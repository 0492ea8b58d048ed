// Starts or resumes samples, and suspends those that exceed their step budget.
//
// Both go through the same code, so no result depends on where a sample was suspended.

import package::common::report::{count_dispatch, report};
import package::constants::{GLITCHED, INTERIOR, ITERATION_WORKGROUP_SIZE, MIN_RESUME_BUDGET, SUSPENDED};
import package::iterate::budget::{MAX_STEP_COST, budget, record_statistics};
@if(DIRECT) import package::iterate::direct::{IterationState, get_escape, start_sample, state};
@else import package::iterate::state::{IterationState, get_escape, is_glitched, start_sample, state};
@if(DIRECT) import package::iterate::direct::iterate;
@elif(BASELINE) import package::iterate::baseline::iterate;
@else import package::iterate::perturbation::iterate;
import package::iterate::escape::{ESCAPED, encode_escape};
import package::iterate::mapping::get_sample;
@if(!GENERAL) import package::iterate::tile_series::evaluate_tile_series;
import package::iterate::uniforms::{get_tile, uniforms};
import package::number::error_free::opaque_zero;

struct SuspendedSample {
    state: IterationState,
    position: u32,
}

@group(0) @binding(2) var<storage, read_write> texels: array<vec2<u32>>;
// Two halves: a dispatch resumes samples from one, and suspends them into the other.
@group(0) @binding(3) var<storage, read_write> queue: array<SuspendedSample>;

// The cost of starting and finishing a sample, in steps.
const SAMPLE_COST = 48;

fn get_texel_index(position: vec2<u32>) -> u32 {
    @if(DISTANCE) return (position.y * uniforms.buffer_size.x + position.x) * 2u;
    @else return position.y * uniforms.buffer_size.x + position.x;
}

@compute @workgroup_size(ITERATION_WORKGROUP_SIZE, ITERATION_WORKGROUP_SIZE)
fn main(
    @builtin(global_invocation_id) invocation: vec3<u32>,
    @builtin(workgroup_id) workgroup_id: vec3<u32>,
    @builtin(local_invocation_index) lane: u32,
) {
    count_dispatch(invocation);
    opaque_zero = uniforms.zero;
    let counters = &report.queues[uniforms.queue_index];
    let capacity = arrayLength(&queue) / 2u;
    let write_half = (*counters).write_half;
    let is_resuming = (*counters).is_resuming != 0u;
    var position: vec2<u32>;
    if is_resuming {
        let resume_count = min((*counters).resume_count, capacity);
        let slot = workgroup_id.x * ITERATION_WORKGROUP_SIZE * ITERATION_WORKGROUP_SIZE + lane;
        if slot >= resume_count {
            return;
        }
        let suspended = queue[(1u - write_half) * capacity + slot];
        state = suspended.state;
        position = vec2(suspended.position & 0xffffu, suspended.position >> 16u);
        budget = i32(clamp(uniforms.total_resume_budget / f32(resume_count), f32(MIN_RESUME_BUDGET), f32(uniforms.max_resume_budget)));
    } else {
        let tile = get_tile(workgroup_id.z);
        position = tile.xy + invocation.xy;
        if any(invocation.xy >= tile.zw) || texels[get_texel_index(position)].y != uniforms.start_state {
            return;
        }
        let may_suspend = uniforms.iteration_limit > uniforms.start_budget / u32(MAX_STEP_COST);
        if may_suspend && atomicLoad(&(*counters).suspended_count) >= capacity {
            atomicStore(&(*counters).has_overflowed, 1u);
            return;
        }
        budget = i32(uniforms.start_budget);
    }

    let sample = get_sample(position);
    let initial_budget = budget;
    var result = SUSPENDED;
    if !is_resuming {
        result = select(start_sample(sample), INTERIOR, sample.size == 0.0);
        @if(ERROR_TRACKING && !GENERAL) if result == SUSPENDED {
            result = evaluate_tile_series(position, sample);
        }
    }
    if result == SUSPENDED {
        result = iterate(sample);
    }
    record_statistics(position, initial_budget - budget + select(SAMPLE_COST, 0, is_resuming));

    let index = get_texel_index(position);
    if result != SUSPENDED {
        @if(ERROR_TRACKING) result = select(result, GLITCHED, is_glitched(sample, result == ESCAPED));
        var encoded = vec4(0u, result, 0u, 0u);
        if result == ESCAPED {
            encoded = encode_escape(sample, get_escape());
        } else if result == GLITCHED {
            atomicAdd(&(*counters).glitch_count, 1u);
        }
        texels[index] = encoded.xy;
        @if(DISTANCE) texels[index + 1u] = encoded.zw;
        @if(DOUBLE_SINGLE || QUAD_SINGLE) atomicAdd(&(*counters).extended_precision_count, 1u);
        return;
    }
    if budget > 0 {
        // The driver ended a loop early.
        atomicStore(&(*counters).is_loop_aborted, 1u);
    }
    let slot = atomicAdd(&(*counters).suspended_count, 1u);
    if slot < capacity {
        queue[write_half * capacity + slot] = SuspendedSample(state, position.x | (position.y << 16u));
        // The count holds the state to go back to if the queue is cleared.
        texels[index] = vec2(uniforms.start_state, SUSPENDED);
    } else {
        atomicStore(&(*counters).has_overflowed, 1u);
    }
}
