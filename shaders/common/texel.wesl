// A texel of the iteration buffer: an integer count, and a state or the rest of the smooth count. samples/texel.rs
// documents the formats.

import package::constants::{FRACTION_BIAS, FRACTION_UNIT, INTEGER_FLAG, INTERIOR, WIDE_FLAG, WIDE_FRACTION_BITS};
import package::number::integer::{U64, u64_add, u64_less, u64_sub, u64_to_f32};

// A sample that adaptive antialiasing does not need.
const MASKED_TEXEL = vec2(0xffffffffu, INTERIOR);

public struct SmoothCount {
    integer: U64,
    fraction: f32,
}

fn encode_smooth_count(count: U64, fraction: f32) -> vec2<u32> {
    if count.y == 0u {
        return vec2(count.x, u32((fraction + FRACTION_BIAS) * FRACTION_UNIT));
    }
    let fixed_fraction = i32(round(fraction * f32(1u << WIDE_FRACTION_BITS)));
    let integer = u64_add(count, bitcast<U64>(vec2(fixed_fraction >> WIDE_FRACTION_BITS, fixed_fraction >> 31u)));
    let with_fraction = (integer.y << WIDE_FRACTION_BITS) | (bitcast<u32>(fixed_fraction) % (1u << WIDE_FRACTION_BITS));
    let without_fraction = INTEGER_FLAG | min(integer.y, INTEGER_FLAG - 1u);
    let fits_with_fraction = integer.y < (INTEGER_FLAG >> WIDE_FRACTION_BITS);
    return vec2(integer.x, WIDE_FLAG | select(without_fraction, with_fraction, fits_with_fraction));
}

public fn decode_smooth_count(texel: vec2<u32>) -> SmoothCount {
    if texel.y < WIDE_FLAG {
        return SmoothCount(U64(texel.x, 0u), f32(texel.y) / FRACTION_UNIT - FRACTION_BIAS);
    }
    let fraction_bits = select(0u, WIDE_FRACTION_BITS, (texel.y & INTEGER_FLAG) == 0u);
    let payload = texel.y % INTEGER_FLAG;
    let fraction = f32(payload % (1u << fraction_bits)) / f32(1u << fraction_bits);
    return SmoothCount(U64(texel.x, payload >> fraction_bits), fraction);
}

// The second texel of an escaped sample.
public struct DistanceEstimate {
    // In samples.
    distance: f32,
    // In turns: of the vector away from the set, from right to down, and of the first iterate past the bailout radius.
    direction: f32,
    angle: f32,
}

public fn decode_distance(texel: vec2<u32>) -> DistanceEstimate {
    return DistanceEstimate(bitcast<f32>(texel.x), f32(texel.y & 0xffffu) / 65536.0, f32(texel.y >> 16u) / 65536.0);
}

public fn has_escaped(texel: vec2<u32>) -> bool {
    return texel.y > INTERIOR;
}

// Whether the sample has escaped or is interior.
public fn is_finished(texel: vec2<u32>) -> bool {
    return texel.y >= INTERIOR;
}

// The difference of two smooth counts. An `f32` could not hold either count itself.
public fn subtract_counts(texel: vec2<u32>, other: vec2<u32>) -> f32 {
    if (texel.y | other.y) < WIDE_FLAG {
        let integer = select(-f32(other.x - texel.x), f32(texel.x - other.x), texel.x >= other.x);
        return integer + f32(bitcast<i32>(texel.y - other.y)) / FRACTION_UNIT;
    }
    let a = decode_smooth_count(texel);
    let b = decode_smooth_count(other);
    let negative = -u64_to_f32(u64_sub(b.integer, a.integer));
    let integer = select(u64_to_f32(u64_sub(a.integer, b.integer)), negative, u64_less(a.integer, b.integer));
    return integer + (a.fraction - b.fraction);
}
