// Fills a buffer of samples from the start of another. Unlike a copy command, a dispatch is verified.

import package::common::report::count_dispatch;
import package::constants::IMAGE_WORKGROUP_SIZE;

@group(0) @binding(1) var<storage> input: array<vec2<u32>>;
@group(0) @binding(2) var<storage, read_write> output: array<vec2<u32>>;

@compute @workgroup_size(IMAGE_WORKGROUP_SIZE, IMAGE_WORKGROUP_SIZE)
fn main(@builtin(global_invocation_id) invocation: vec3<u32>, @builtin(num_workgroups) workgroup_counts: vec3<u32>) {
    count_dispatch(invocation);
    let index = invocation.y * workgroup_counts.x * IMAGE_WORKGROUP_SIZE + invocation.x;
    if index < arrayLength(&output) {
        output[index] = input[index];
    }
}
