// `Number` as a complex `f32`.

import package::number::complex::{complex_mul, complex_mul_add};

public alias Number = vec2<f32>;

public fn from_limbs(re: vec4<f32>, im: vec4<f32>) -> Number {
    return vec2(re.x, im.x);
}

public fn narrow(z: Number) -> vec2<f32> {
    return z;
}

public fn add(a: Number, b: Number) -> Number {
    return a + b;
}

public fn mul(a: Number, b: Number) -> Number {
    return complex_mul(a, b);
}

public fn mul_add(a: Number, b: Number, c: Number) -> Number {
    return complex_mul_add(a, b, c);
}

public fn mul_real(z: Number, factor: f32) -> Number {
    return z * factor;
}

public fn mul_pow2(z: Number, factor: f32) -> Number {
    return z * factor;
}

public fn scale_parts(z: Number, factors: vec2<f32>) -> Number {
    return z * factors;
}
