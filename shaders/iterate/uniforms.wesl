// The parameters of one iteration job in one submission. gpu/iteration/uniforms.rs fills them in.

import package::constants::MAX_TILE_COUNT;

struct IterationUniforms {
    // The offsets of one sample to the right and one down, in units of 2^offset_exponent: four limbs for each part.
    right_re: vec4<f32>,
    right_im: vec4<f32>,
    down_re: vec4<f32>,
    down_im: vec4<f32>,
    // The reference's c.
    c_re: vec4<f32>,
    c_im: vec4<f32>,
    // Takes a vector in the plane, in units of a sample's size, to samples right and down.
    to_samples: vec4<f32>,
    // Its inverse.
    sample_axes: vec4<f32>,
    // The position of the buffer's first sample relative to the reference, as an integer and a fraction.
    origin: vec2<i32>,
    origin_fraction: vec2<f32>,
    // The position of the buffer's first sample within its series tile.
    series_phase: vec2<u32>,
    buffer_size: vec2<u32>,
    // For z^2 + c: the last index of each orbit, and the index that it repeats; zero to rebase.
    end_indices: vec2<u32>,
    cycle_start_indices: vec2<u32>,
    // The iteration limit, for WIDE_COUNT.
    wide_iteration_limit: vec2<u32>,
    mapping_kind: u32,
    offset_exponent: i32,
    min_sample_width: f32,
    // The side of the square, in samples, within which each sample is displaced.
    jitter: f32,
    is_julia: u32,
    // Samples in this state are started.
    start_state: u32,
    iteration_limit: u32,
    critical_start: u32,
    escape_exponent: i32,
    bailout: f32,
    // When to look for a BLA step: at an iterate under `near_zero`, or at a delta `small_delta` under the reference.
    near_zero: f32,
    small_delta: i32,
    // Where the parts of the BLA table begin. The nodes come first.
    steps_offset: u32,
    lookup_offset: u32,
    ranges_offset: u32,
    // Step budgets: of a new sample, of a resumed one, and of all those that one dispatch resumes.
    start_budget: u32,
    max_resume_budget: u32,
    total_resume_budget: f32,
    queue_index: u32,
    should_clear_queue: u32,
    zero: u32,
    // Two tiles each: x | y << 16, then width | height << 16.
    tiles: array<vec4<u32>, MAX_TILE_COUNT / 2u>,
}

@if(STORAGE_UNIFORMS) @group(0) @binding(1) var<storage> uniforms: IterationUniforms;
@else @group(0) @binding(1) var<uniform> uniforms: IterationUniforms;

// One of the submission's tiles: its origin, then its size.
fn get_tile(index: u32) -> vec4<u32> {
    let pair = uniforms.tiles[index / 2u];
    let tile = select(pair.xy, pair.zw, index % 2u == 1u);
    return vec4(tile.x & 0xffffu, tile.x >> 16u, tile.y & 0xffffu, tile.y >> 16u);
}
