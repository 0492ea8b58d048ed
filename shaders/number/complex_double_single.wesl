// `Number` as a complex double-single: both high limbs, then both low limbs.

import package::number::complex::complex_mul_add;
import package::number::error_free::{fast_two_sum, two_product, two_sum};

public alias Number = vec4<f32>;

public fn from_limbs(re: vec4<f32>, im: vec4<f32>) -> Number {
    return vec4(re.x, im.x, re.y, im.y);
}

public fn narrow(z: Number) -> vec2<f32> {
    return z.xy;
}

public fn add(a: Number, b: Number) -> Number {
    let re = two_sum(a.x, b.x);
    let im = two_sum(a.y, b.y);
    return fast_two_sum(vec2(re.x, im.x), vec2(re.y, im.y) + a.zw + b.zw);
}

public fn mul(a: Number, b: Number) -> Number {
    let product = mul_unnormalized(a, b);
    return fast_two_sum(product.xy, product.zw);
}

public fn mul_add(a: Number, b: Number, c: Number) -> Number {
    return add(mul_unnormalized(a, b), c);
}

public fn mul_real(z: Number, factor: f32) -> Number {
    return mul(z, vec4(factor, 0.0, 0.0, 0.0));
}

public fn mul_pow2(z: Number, factor: f32) -> Number {
    return z * factor;
}

// The rounded dot product and its error.
fn two_dot(a: vec2<f32>, b: vec2<f32>) -> vec2<f32> {
    let first = two_product(a.x, b.x);
    let second = two_product(a.y, b.y);
    let sum = two_sum(first.x, second.x);
    return vec2(sum.x, sum.y + first.y + second.y);
}

// A product whose limbs may overlap.
fn mul_unnormalized(a: Number, b: Number) -> Number {
    let re = two_dot(vec2(a.x, -a.y), b.xy);
    let im = two_dot(a.xy, b.yx);
    return vec4(re.x, im.x, complex_mul_add(a.xy, b.zw, complex_mul_add(a.zw, b.xy, vec2(re.y, im.y))));
}

public fn scale_parts(z: Number, factors: vec2<f32>) -> Number {
    return z * factors.xyxy;
}
