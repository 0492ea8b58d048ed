// Computes the quad-single sum and product of each pair of operands.

import package::common::report::count_dispatch;
import package::number::error_free::opaque_zero;
import package::number::quad_single::{QuadSingle, qs_add, qs_mul};

// The first pair is zero.
@group(0) @binding(1) var<storage> operands: array<array<QuadSingle, 2>>;
@group(0) @binding(2) var<storage, read_write> results: array<array<QuadSingle, 2>>;

@compute @workgroup_size(1)
fn main(@builtin(global_invocation_id) invocation: vec3<u32>) {
    count_dispatch(invocation);
    opaque_zero = bitcast<u32>(operands[0][0].x);
    let pair = operands[invocation.x + 1u];
    results[invocation.x] = array(qs_add(pair[0], pair[1]), qs_mul(pair[0], pair[1]));
}
