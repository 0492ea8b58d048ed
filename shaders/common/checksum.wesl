// Adds every word of a buffer or a texture array to the report's checksum.

import package::common::report::{count_dispatch, report};
import package::constants::{CHECKSUM_WORDS_PER_INVOCATION, CHECKSUM_WORKGROUP_SIZE};

@if(PAGED) @group(0) @binding(1) var input: texture_2d_array<u32>;
@else @group(0) @binding(1) var<storage> input: array<u32>;

var<workgroup> workgroup_sum: atomic<u32>;

// Zero past the end.
fn load_word(index: u32) -> u32 {
    @if(PAGED) {
        let size = textureDimensions(input);
        let row = index / size.x;
        let texel = textureLoad(input, vec2(index % size.x, row % size.y), row / size.y, 0);
        return select(0u, dot(texel, vec4(1u)), row / size.y < textureNumLayers(input));
    } @else {
        return select(0u, input[index], index < arrayLength(&input));
    }
}

@compute @workgroup_size(CHECKSUM_WORKGROUP_SIZE)
fn main(
    @builtin(global_invocation_id) invocation: vec3<u32>,
    @builtin(workgroup_id) workgroup_id: vec3<u32>,
    @builtin(num_workgroups) workgroup_counts: vec3<u32>,
    @builtin(local_invocation_index) lane: u32,
) {
    count_dispatch(invocation);
    let workgroup_index = workgroup_id.y * workgroup_counts.x + workgroup_id.x;
    var sum = 0u;
    for (var row = 0u; row < CHECKSUM_WORDS_PER_INVOCATION; row++) {
        sum += load_word((workgroup_index * CHECKSUM_WORDS_PER_INVOCATION + row) * CHECKSUM_WORKGROUP_SIZE + lane);
    }
    atomicAdd(&workgroup_sum, sum);
    workgroupBarrier();
    if lane == 0u {
        atomicAdd(&report.checksum, atomicLoad(&workgroup_sum));
    }
}
