// Direct iteration, for views shallow enough for a `Real`.

import package::constants::{INTERIOR, SUSPENDED};
import package::formula::direct::{Real, is_known_interior, step_direct};
import package::iterate::budget::{budget, step_count};
import package::iterate::escape::{ESCAPED, Escape};
import package::iterate::mapping::Sample;
import package::iterate::uniforms::uniforms;
import package::number::complex::pow2;
import package::number::float_exp::to_f32;

// Steps between escape tests. From a radius of 2 they cannot overflow, and they change no smooth count.
const ESCAPE_TEST_INTERVAL = 5u;
const PERIODICITY_TEST_INTERVAL = 3u * ESCAPE_TEST_INTERVAL;
const MIN_CHECKPOINT_INTERVAL = 16u;
// An orbit that returns to within 2^-this of a sample's size is taken to be periodic.
const PERIODICITY_BITS = 16;

struct IterationState {
    z: vec2<Real>,
    // An earlier iterate, for Brent's periodicity detection, and the count at which to replace it.
    checkpoint: vec2<Real>,
    next_checkpoint_count: u32,
    count: u32,
}

var<private> state: IterationState;

fn get_real_c(sample: Sample) -> vec2<Real> {
    let re = vec4<Real>(uniforms.c_re);
    let im = vec4<Real>(uniforms.c_im);
    return vec2(re.x + (re.y + re.z), im.x + (im.y + im.z)) + vec2<Real>(to_f32(sample.offset));
}

fn has_escaped() -> bool {
    return dot(state.z, state.z) > 4.0;
}

fn start_sample(sample: Sample) -> u32 {
    let c = get_real_c(sample);
    state = IterationState(c, c, MIN_CHECKPOINT_INTERVAL, 1u);
    return select(SUSPENDED, INTERIOR, is_known_interior(vec2<f32>(c)));
}

fn iterate(sample: Sample) -> u32 {
    let c = get_real_c(sample);
    let first_count = state.count;
    let max_step_count = min(uniforms.iteration_limit - first_count, u32(budget) + PERIODICITY_TEST_INTERVAL - 1u);
    let last_count = first_count + max_step_count / PERIODICITY_TEST_INTERVAL * PERIODICITY_TEST_INTERVAL;
    let tolerance = Real(sample.size * pow2(sample.offset.exponent - PERIODICITY_BITS));
    var is_periodic = false;
    var is_escaped = has_escaped();
    while (state.count != last_count) & !is_escaped & !is_periodic {
        if state.count >= state.next_checkpoint_count {
            state.checkpoint = state.z;
            state.next_checkpoint_count = state.count + min(state.count / 4u + MIN_CHECKPOINT_INTERVAL, ~state.count);
        }
        for (var taken_count = 0u; taken_count < PERIODICITY_TEST_INTERVAL && !is_escaped;
            taken_count += ESCAPE_TEST_INTERVAL) {
            state.z = step_direct(step_direct(step_direct(step_direct(step_direct(state.z, c), c), c), c), c);
            state.count += ESCAPE_TEST_INTERVAL;
            is_escaped = has_escaped();
        }
        is_periodic = all(abs(state.z - state.checkpoint) <= vec2(tolerance));
    }
    let is_near_limit = uniforms.iteration_limit - state.count < PERIODICITY_TEST_INTERVAL;
    for (; is_near_limit && state.count != uniforms.iteration_limit && !has_escaped(); state.count++) {
        state.z = step_direct(state.z, c);
    }
    // Near c = -2 an orbit stays just outside radius 2, where `encode_escape` would lose its last digits in `f32`.
    for (var extra_count = 0; extra_count < 32 && has_escaped() && dot(state.z, state.z) < 16.0; extra_count++) {
        state.z = step_direct(state.z, c);
        state.count += u32(state.count != ~0u);
    }
    step_count = state.count - first_count;
    budget -= i32(step_count);
    return select(select(SUSPENDED, INTERIOR, is_periodic | is_near_limit), ESCAPED, has_escaped());
}

fn get_escape() -> Escape {
    return Escape(vec2(state.count, 0u), vec2<f32>(state.z), vec2(0.0));
}
