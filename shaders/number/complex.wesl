// Complex `f32` arithmetic, and powers of two.

const LN_2 = 0.693147180560;
const TAU = 6.28318530718;

// Zero below the normal range, and clamped above it.
public fn pow2(exponent: i32) -> f32 {
    return bitcast<f32>(clamp(exponent + 127, 0, 254) << 23u);
}

// `pow2` of an exponent that is not positive.
fn pow2_nonpositive(exponent: i32) -> f32 {
    return bitcast<f32>(max(exponent + 127, 0) << 23u);
}

public fn norm_sqr(z: vec2<f32>) -> f32 {
    return z.x * z.x + z.y * z.y;
}

public fn max_norm(z: vec2<f32>) -> f32 {
    return max(abs(z.x), abs(z.y));
}

public fn complex_mul(a: vec2<f32>, b: vec2<f32>) -> vec2<f32> {
    return vec2(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

public fn complex_mul_add(a: vec2<f32>, b: vec2<f32>, c: vec2<f32>) -> vec2<f32> {
    return vec2(fma(a.x, b.x, fma(-a.y, b.y, c.x)), fma(a.x, b.y, fma(a.y, b.x, c.y)));
}

// Multiplies both complex numbers of `pair`.
fn complex_mul_pair(pair: vec4<f32>, factor: vec2<f32>) -> vec4<f32> {
    return vec4(complex_mul(pair.xy, factor), complex_mul(pair.zw, factor));
}

// The argument of `z`, in turns. WGSL bounds `atan2` only off the axes, and Metal has been wrong by pi on them.
fn get_turns(z: vec2<f32>) -> f32 {
    let off_axis = select(z, vec2(1e-20), abs(z) < vec2(1e-20));
    return atan2(off_axis.y, off_axis.x) / TAU;
}
