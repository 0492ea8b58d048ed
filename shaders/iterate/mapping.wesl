// From a position in the iteration buffer to the sample's offset from the reference, as in samples/mapping.rs.

import package::constants::{JITTER_MULTIPLIER, POLAR_MAPPING, RASTERIZED_MAPPING};
import package::iterate::uniforms::uniforms;
import package::number::complex::{max_norm, pow2};
import package::number::float_exp::{FloatExp, normalize_floatexp, to_f32};
import package::number::generic::{Number, add, from_limbs, mul_real, narrow, widen};

// Each column's direction, then each row's radius as a mantissa and an exponent.
@group(0) @binding(4) var<storage> polar_table: array<vec2<f32>>;
// The output of mesh/offsets_kernel.wesl.
@group(0) @binding(5) var rasterized_offsets: texture_2d<f32>;

struct Sample {
    offset: FloatExp,
    // In the offset's units. Zero if there is nothing to compute.
    size: f32,
    // The size of the terms that sum to the offset, in samples. They may cancel, but their rounding errors do not.
    term_size: f32,
}

// A derivative shares its delta's exponent, so a delta of zero becomes this fraction of a sample.
@if(QUAD_SINGLE) const MIN_OFFSET = 1e-15;
@else const MIN_OFFSET = 1e-6;

fn mix_bits(value: u32) -> u32 {
    return (value ^ (value >> 15u)) * JITTER_MULTIPLIER;
}

// The displacement of the sample in `cell`, which counts from the reference.
fn get_jitter(cell: vec2<u32>) -> vec2<f32> {
    let hash = mix_bits(mix_bits(mix_bits(cell.x) ^ cell.y));
    return uniforms.jitter * (vec2<f32>(vec2(hash >> 20u, (hash >> 8u) & 0xfffu)) / 4096.0 - 0.5);
}

fn get_sample(position: vec2<u32>) -> Sample {
    var offset = FloatExp(Number(), uniforms.offset_exponent);
    var size = uniforms.min_sample_width;
    var term_size: f32;
    if uniforms.mapping_kind == POLAR_MAPPING {
        let radius = polar_table[uniforms.buffer_size.x + position.y];
        offset = FloatExp(widen(polar_table[position.x] * radius.x), i32(radius.y));
        size *= radius.x;
        term_size = length(polar_table[position.x]) / uniforms.min_sample_width;
    } else {
        var relative = vec2<f32>(vec2<i32>(position) + uniforms.origin);
        @if(!SERIES) relative += get_jitter(position + bitcast<vec2<u32>>(uniforms.origin));
        // Two limbs can keep what this sum would round away.
        @if(!DOUBLE_SINGLE) relative += uniforms.origin_fraction;
        if uniforms.mapping_kind == RASTERIZED_MAPPING {
            let texel = textureLoad(rasterized_offsets, position, 0);
            relative = texel.xy;
            size *= texel.z * texel.w;
        }
        let right = from_limbs(uniforms.right_re, uniforms.right_im);
        let down = from_limbs(uniforms.down_re, uniforms.down_im);
        let horizontal = mul_real(right, relative.x);
        let vertical = mul_real(down, relative.y);
        offset.mantissa = add(horizontal, vertical);
        @if(DOUBLE_SINGLE) {
            let fraction = uniforms.origin_fraction;
            offset.mantissa = add(offset.mantissa, add(mul_real(right, fraction.x), mul_real(down, fraction.y)));
        }
        term_size = (max_norm(narrow(horizontal)) + max_norm(narrow(vertical))) / uniforms.min_sample_width;
    }
    @if(DERIVATIVE) if max_norm(narrow(offset.mantissa)) == 0.0 {
        offset.mantissa = widen(vec2(size * MIN_OFFSET, 0.0));
    }
    let normalized = normalize_floatexp(offset);
    return Sample(normalized, size * pow2(min(offset.exponent - normalized.exponent, 64)), term_size);
}

// The sample's own c.
fn get_sample_c(sample: Sample) -> vec2<f32> {
    let c = vec2(uniforms.c_re.x, uniforms.c_im.x);
    return select(c + to_f32(sample.offset), c, uniforms.is_julia != 0u);
}
