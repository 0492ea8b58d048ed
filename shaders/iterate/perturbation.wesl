// The perturbation loop, for every `Number`.
//
// Each pass tests for escape, rebases if |Z + dz| < |dz|, and takes one step in floatexp. It then applies the longest
// valid BLA step. If there is none, it takes a run of unscaled steps. Quad-single does neither.

import package::constants::{INTERIOR, SUSPENDED, ZERO_EXPONENT};
import package::formula::perturbation::should_rebase;
import package::iterate::bla::try_apply_bla;
import package::iterate::budget::{MAX_STEP_COST, budget};
import package::iterate::escape::ESCAPED;
import package::iterate::mapping::Sample;
import package::iterate::reference::{NO_BLA_STEP, find_node, is_sentinel_point, load_node, load_orbit_range, load_point};
import package::iterate::state::{advance_count, has_escaped, is_interior, is_valid_delta, move_to_critical_orbit, set_delta_c, set_delta_z, state};
@if(GENERAL) import package::iterate::state::step_line;
@else import package::iterate::state::step_floatexp;
@if(SERIES) import package::iterate::state::last_valid_state;
import package::iterate::uniforms::uniforms;
import package::iterate::unscaled::try_unscaled_run;
import package::number::float_exp::{FloatExp, floatexp_add, in_units_of, normalize_floatexp};
import package::number::generic::{Number, add, mul};

fn iterate(sample: Sample) -> u32 {
    set_delta_c(sample);
    @if(!GENERAL) let critical_node_index = find_node(uniforms.critical_start);
    var node_index = find_node(state.reference_index);
    while budget > 0 && is_valid_delta(state.dz.mantissa) {
        @if(SERIES) last_valid_state = state;
        @if(WIDE_COUNT) advance_count(vec2(0u));
        budget -= MAX_STEP_COST;
        var node = load_node(node_index);
        var reference = load_point(state.reference_index, node);
        let z = floatexp_add(reference, state.dz);
        if has_escaped(z) {
            set_delta_z(z);
            return ESCAPED;
        }
        if is_interior() {
            return INTERIOR;
        }

        @if(GENERAL) let range = load_orbit_range(state.orbit_index);
        @if(GENERAL) let is_at_end = vec2(state.reference_index == range.end_index);
        @else let is_at_end = vec2(state.reference_index) == uniforms.end_indices;
        @if(GENERAL) let cycle_start = range.cycle_start_index;
        @else let cycle_start = select(uniforms.cycle_start_indices.y, uniforms.cycle_start_indices.x, is_at_end.x);
        var sum = FloatExp(add(z.mantissa, in_units_of(reference, z.exponent)), z.exponent);
        if should_rebase(z.mantissa, in_units_of(state.dz, z.exponent)) || (any(is_at_end) && cycle_start == 0u) {
            set_delta_z(normalize_floatexp(z));
            move_to_critical_orbit();
            @if(GENERAL) node_index = load_orbit_range(state.orbit_index).start_node_index;
            @else node_index = critical_node_index;
            @if(GENERAL) reference = FloatExp(Number(), ZERO_EXPONENT);
            node.index = state.reference_index;
            sum = state.dz;
        } else if any(is_at_end) {
            // The last point stands for the one that it repeats.
            state.reference_index = cycle_start;
            node_index = find_node(cycle_start);
            node = load_node(node_index);
        }

        let is_at_node = node.index == state.reference_index;
        @if(GENERAL) step_line(reference);
        @else step_floatexp(sum);
        state.reference_index++;
        @if(!QUAD_SINGLE) {
            var next_node_index = NO_BLA_STEP;
            if is_at_node {
                next_node_index = try_apply_bla(node_index);
                @if(WIDE_COUNT && !GENERAL) if next_node_index == NO_BLA_STEP && is_sentinel_point(node.index) {
                    // The sample cannot cross the gap, so it rebases retroactively: the first iterate of the critical
                    // orbit lacks only Z^2.
                    let square = FloatExp(mul(node.z.mantissa, node.z.mantissa), 2 * node.z.exponent);
                    set_delta_z(normalize_floatexp(floatexp_add(state.dz, square)));
                    state.reference_index = uniforms.critical_start + 1u;
                    node_index = critical_node_index;
                    next_node_index = try_apply_bla(node_index);
                }
            }
            if next_node_index == NO_BLA_STEP {
                next_node_index = try_unscaled_run(sample, node_index + u32(is_at_node));
            }
            node_index = next_node_index;
        }
    }
    return SUSPENDED;
}
