// `Number` as a truncated Taylor series in a position within the unit disc.

import package::number::complex::{complex_mul_add as madd, max_norm};

public struct Number {
    value: vec2<f32>,
    terms: mat4x2<f32>,
}

public fn from_limbs(re: vec4<f32>, im: vec4<f32>) -> Number {
    return Number(vec2(re.x, im.x), mat4x2<f32>());
}

public fn narrow(z: Number) -> vec2<f32> {
    return z.value;
}

public fn add(a: Number, b: Number) -> Number {
    return Number(a.value + b.value, a.terms + b.terms);
}

public fn mul(a: Number, b: Number) -> Number {
    return mul_add(a, b, Number());
}

public fn mul_add(a: Number, b: Number, c: Number) -> Number {
    let x = a.terms;
    let y = b.terms;
    let cubic = madd(x[0], y[1], madd(x[1], y[0], c.terms[2]));
    let quartic = madd(x[0], y[2], madd(x[1], y[1], madd(x[2], y[0], c.terms[3])));
    return Number(madd(a.value, b.value, c.value), mat4x2(
        madd(a.value, y[0], madd(x[0], b.value, c.terms[0])),
        madd(a.value, y[1], madd(x[1], b.value, madd(x[0], y[0], c.terms[1]))),
        madd(a.value, y[2], madd(x[2], b.value, cubic)),
        madd(a.value, y[3], madd(x[3], b.value, quartic)),
    ));
}

public fn mul_real(z: Number, factor: f32) -> Number {
    return Number(z.value * factor, z.terms * factor);
}

public fn mul_pow2(z: Number, factor: f32) -> Number {
    return mul_real(z, factor);
}

// An upper bound on the distance from `z.value` to the value at any position.
fn get_series_radius(z: Number) -> f32 {
    let sum = abs(z.terms[0]) + abs(z.terms[1]) + abs(z.terms[2]) + abs(z.terms[3]);
    return sum.x + sum.y;
}

// Whether each term is at most `max_ratio` times the bound on the one before. Squared norms could underflow.
fn is_convergent(z: Number, max_ratio: f32) -> bool {
    let max_quadratic = max_norm(z.terms[0]) * max_ratio;
    let max_cubic = max_quadratic * max_ratio;
    return (max_norm(z.terms[1]) <= max_quadratic) & (max_norm(z.terms[2]) <= max_cubic) & (max_norm(z.terms[3]) <= max_cubic * max_ratio);
}
