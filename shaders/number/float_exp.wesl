// Floatexp: a `Number` with a separate exponent.

import package::constants::{LOG2_SCALE, ZERO_EXPONENT};
import package::number::complex::{max_norm, norm_sqr, pow2, pow2_nonpositive};
import package::number::generic::{Number, add, get_envelope, mul_pow2, narrow};

public struct FloatExp {
    mantissa: Number,
    exponent: i32,
}

// `z / 2^exponent`, for an exponent no smaller than its own.
public fn in_units_of(z: FloatExp, exponent: i32) -> Number {
    return mul_pow2(z.mantissa, pow2_nonpositive(z.exponent - exponent));
}

public fn to_f32(z: FloatExp) -> vec2<f32> {
    return narrow(z.mantissa) * pow2(z.exponent);
}

public fn floatexp_add(a: FloatExp, b: FloatExp) -> FloatExp {
    let exponent = max(a.exponent, b.exponent);
    return FloatExp(add(in_units_of(a, exponent), in_units_of(b, exponent)), exponent);
}

// The same value, with the larger part of its mantissa from 1 to 2.
public fn normalize_floatexp(z: FloatExp) -> FloatExp {
    let biased = bitcast<i32>(max_norm(get_envelope(z.mantissa))) >> 23u;
    let exponent = select(max(z.exponent + biased - 127, ZERO_EXPONENT), ZERO_EXPONENT, biased == 0);
    return FloatExp(mul_pow2(z.mantissa, bitcast<f32>((254 - biased) << 23u)), exponent);
}

// `LOG2_SCALE * log2 |z|`, approximated as in number/float_exp.rs.
fn get_log2_fixed(z: FloatExp) -> i32 {
    return z.exponent * LOG2_SCALE + (bitcast<i32>(norm_sqr(get_envelope(z.mantissa))) >> 18u) - 127 * LOG2_SCALE / 2;
}
