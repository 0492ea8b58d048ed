// `Number` as a complex quad-single.

import package::number::quad_single::{QuadSingle, qs_add, qs_mul};

public struct Number {
    re: QuadSingle,
    im: QuadSingle,
}

public fn from_limbs(re: vec4<f32>, im: vec4<f32>) -> Number {
    return Number(re, im);
}

public fn narrow(z: Number) -> vec2<f32> {
    return vec2(z.re.x, z.im.x);
}

public fn add(a: Number, b: Number) -> Number {
    return Number(qs_add(a.re, b.re), qs_add(a.im, b.im));
}

public fn mul(a: Number, b: Number) -> Number {
    return Number(qs_add(qs_mul(a.re, b.re), -qs_mul(a.im, b.im)), qs_add(qs_mul(a.re, b.im), qs_mul(a.im, b.re)));
}

public fn mul_add(a: Number, b: Number, c: Number) -> Number {
    return add(mul(a, b), c);
}

public fn mul_real(z: Number, factor: f32) -> Number {
    let limbs = QuadSingle(factor, 0.0, 0.0, 0.0);
    return Number(qs_mul(z.re, limbs), qs_mul(z.im, limbs));
}

public fn mul_pow2(z: Number, factor: f32) -> Number {
    return Number(z.re * factor, z.im * factor);
}

public fn scale_parts(z: Number, factors: vec2<f32>) -> Number {
    return Number(z.re * factors.x, z.im * factors.y);
}
