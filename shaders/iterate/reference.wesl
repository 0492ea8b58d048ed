// Reads the reference orbit and its BLA table, as gpu/iteration/pack.rs packs them.

import package::constants::{BLA_STEP_SIZE, LOOKUP_SHIFT, PAGE_SHIFT};
@if(GENERAL) import package::generated::properties::VALUE_COUNT;
import package::iterate::uniforms::uniforms;
import package::number::complex::pow2;
import package::number::float_exp::FloatExp;
import package::number::generic::{Number, from_limbs};
@if(GENERAL) import package::number::generic::scale_parts;
import package::number::integer::{U64, u64_less};

// PAGED is for a reference that is too large for a storage binding. It lies in the layers of two textures.
@if(PAGED) @group(0) @binding(7) var orbit: texture_2d_array<u32>;
@else @group(0) @binding(7) var<storage> orbit: array<vec2<f32>>;
@if(PAGED) @group(0) @binding(8) var table: texture_2d_array<u32>;
@else @group(0) @binding(8) var<storage> table: array<vec4<u32>>;

// Each point, node and BLA step is stored once for each limb of its numbers.
@if(DOUBLE_SINGLE) const LIMB_COUNT = 2u;
@else const LIMB_COUNT = 1u;
const NODE_SIZE = 1u + LIMB_COUNT;
const NO_BLA_STEP = 0xffffffffu;
// The offsets of a BLA step's parts. Its header is the two validity radii, the length's low word and the target node.
const LINEAR_OFFSET = 1u;
const EXPONENTS_OFFSET = 2u;
const TERMS_OFFSET = 3u;
const ANTILINEAR_OFFSET = BLA_STEP_SIZE;
@if(GENERAL) const STEP_SIZE = BLA_STEP_SIZE + 1u;
@else const STEP_SIZE = BLA_STEP_SIZE;

// An orbit point at which BLA steps start, or which is too small for an `f32`.
struct BlaNode {
    z: FloatExp,
    index: u32,
}

// A complex number whose parts each have an exponent.
struct SplitComplex {
    mantissa: Number,
    exponents: vec2<i32>,
}

struct OrbitRange {
    start_index: u32,
    start_node_index: u32,
    end_index: u32,
    // The index that the last point repeats; zero to rebase.
    cycle_start_index: u32,
}

fn load_page_texel(pages: texture_2d_array<u32>, index: u32) -> vec4<u32> {
    return textureLoad(pages, vec2(index, index >> PAGE_SHIFT) % (1u << PAGE_SHIFT), index >> (2u * PAGE_SHIFT), 0);
}

fn load_orbit(index: u32) -> vec2<f32> {
    @if(PAGED) return bitcast<vec2<f32>>(load_page_texel(orbit, index).xy);
    @else return orbit[index];
}

fn load_table(offset: u32) -> vec4<u32> {
    @if(PAGED) return load_page_texel(table, offset);
    @else return table[offset];
}

fn load_table_floats(offset: u32) -> vec4<f32> {
    return bitcast<vec4<f32>>(load_table(offset));
}

fn join_limbs(high: vec2<f32>, low: vec2<f32>) -> Number {
    return from_limbs(vec4(high.x, low.x, 0.0, 0.0), vec4(high.y, low.y, 0.0, 0.0));
}

// The orbit of the reference point at zero, and from 1 on each line's critical orbit. Not for z^2 + c.
fn load_orbit_range(orbit_index: u32) -> OrbitRange {
    let words = load_table(uniforms.ranges_offset + orbit_index);
    return OrbitRange(words.x, words.y, words.z, words.w);
}

// The point at `index`, or from `value_index` 1 on, a later operand of a fold in its iteration.
@if(GENERAL)
fn load_value(index: u32, value_index: u32) -> SplitComplex {
    @if(QUAD_SINGLE) {
        let offset = (index * VALUE_COUNT + value_index) * 5u;
        let limbs = transpose(mat4x2(load_orbit(offset), load_orbit(offset + 1u), load_orbit(offset + 2u), load_orbit(offset + 3u)));
        return SplitComplex(from_limbs(limbs[0], limbs[1]), vec2<i32>(load_orbit(offset + 4u)));
    } @else {
        let offset = (index * VALUE_COUNT + value_index) * (LIMB_COUNT + 1u);
        return SplitComplex(join_limbs(load_orbit(offset), load_orbit(offset + LIMB_COUNT - 1u)), vec2<i32>(load_orbit(offset + LIMB_COUNT)));
    }
}

fn get_part_scales(exponents: vec2<i32>) -> vec2<f32> {
    return vec2(pow2(exponents.x), pow2(exponents.y));
}

fn load_unscaled_point(index: u32) -> Number {
    @if(GENERAL) {
        let value = load_value(index, 0u);
        return scale_parts(value.mantissa, get_part_scales(value.exponents));
    } @else {
        return join_limbs(load_orbit(LIMB_COUNT * index), load_orbit(LIMB_COUNT * index + LIMB_COUNT - 1u));
    }
}

// Whether a point is the end of an orbit, or is followed by a gap.
fn is_sentinel_point(index: u32) -> bool {
    return load_orbit(LIMB_COUNT * index).x > 1e14;
}

// The orbit point at `index`. `node` is the first node from there on. A quad-single orbit fills the table instead.
fn load_point(index: u32, node: BlaNode) -> FloatExp {
    @if(GENERAL) {
        let value = load_value(index, 0u);
        let exponent = max(value.exponents.x, value.exponents.y);
        return FloatExp(scale_parts(value.mantissa, get_part_scales(value.exponents - exponent)), exponent);
    } @elif(QUAD_SINGLE) {
        let mantissa = from_limbs(load_table_floats(3u * index), load_table_floats(3u * index + 1u));
        return FloatExp(mantissa, bitcast<i32>(load_table(3u * index + 2u).x));
    } @else {
        if node.index == index {
            return node.z;
        }
        return FloatExp(load_unscaled_point(index), 0);
    }
}

// One of a BLA step's coefficients, which lie in pairs from `offset` on.
fn load_coefficient(offset: u32, index: u32) -> Number {
    let high = load_table_floats(offset + index / 2u);
    let low = load_table_floats(offset + index / 2u + (LIMB_COUNT - 1u) * STEP_SIZE);
    let limbs = select(vec4(high.xy, low.xy), vec4(high.zw, low.zw), index % 2u == 1u);
    return join_limbs(limbs.xy, limbs.zw);
}

fn load_node(node_index: u32) -> BlaNode {
    let words = load_table(node_index * NODE_SIZE);
    let z = join_limbs(bitcast<vec2<f32>>(words.xy), load_table_floats(node_index * NODE_SIZE + LIMB_COUNT - 1u).xy);
    return BlaNode(FloatExp(z, bitcast<i32>(words.z)), words.w);
}

// The first node at or after an orbit index.
fn find_node(index: u32) -> u32 {
    @if(QUAD_SINGLE) {
        return 0u;
    } @else {
        // The first node of this block of points, and a bit for each of its points that is a node.
        let entry = load_table(uniforms.lookup_offset + (index >> LOOKUP_SHIFT));
        return entry.x + countOneBits(entry.y & ((1u << (index % (1u << LOOKUP_SHIFT))) - 1u));
    }
}

fn load_bla_length(offset: u32, header: vec4<u32>) -> U64 {
    @if(WIDE_COUNT) return U64(header.z, load_table(offset + EXPONENTS_OFFSET).w);
    @else return U64(header.z, 0u);
}

// The table offset of a node's longest BLA step that is valid for these magnitudes, or NO_BLA_STEP.
fn find_bla_step(node_index: u32, log2_dz: i32, log2_dc: i32, max_length: U64) -> u32 {
    // The range of the node's steps, and the validity radii of the first.
    let steps = load_table(node_index * NODE_SIZE + LIMB_COUNT);
    var best = NO_BLA_STEP;
    if log2_dz < bitcast<i32>(steps.z) && log2_dc < bitcast<i32>(steps.w) {
        // The radii mostly shrink along the list, but need not, so only a step that was tested is returned.
        var low = steps.x;
        var high = steps.y;
        while low < high {
            let middle = (low + high) / 2u;
            let offset = uniforms.steps_offset + middle * (LIMB_COUNT * STEP_SIZE);
            let header = load_table(offset);
            let is_valid = all(vec2(log2_dz, log2_dc) < bitcast<vec2<i32>>(header.xy)) && !u64_less(max_length, load_bla_length(offset, header));
            best = select(best, offset, is_valid);
            low = select(low, middle + 1u, is_valid);
            high = select(middle, high, is_valid);
        }
    }
    return best;
}
