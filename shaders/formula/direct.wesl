// The formula itself, z <- z^2 + c, and its interior test.

import package::number::complex::norm_sqr;

@if(F64) alias Real = f64;
@else alias Real = f32;

fn step_direct(z: vec2<Real>, c: vec2<Real>) -> vec2<Real> {
    return vec2(fma(z.x, z.x, fma(-z.y, z.y, c.x)), fma(z.x + z.x, z.y, c.y));
}

// One step of `2 z`, in `state.xy`. `state.z` is the squared norm of the derivative, and `state.w` its minimum.
fn step_with_derivative_norm(state: vec4<f32>, twice_c: vec2<f32>) -> vec4<f32> {
    let xx = state.x * state.x;
    let derivative_norm_sqr = state.z * fma(state.y, state.y, xx);
    let re = fma(0.5, fma(-state.y, state.y, xx), twice_c.x);
    return vec4(re, fma(state.x, state.y, twice_c.y), derivative_norm_sqr, min(state.w, derivative_norm_sqr));
}

// Whether `c` lies in the main cardioid or the period-2 disc, by more than rounding could move it.
fn is_known_interior(c: vec2<f32>) -> bool {
    const MARGIN = 2e-6;
    const ROUNDING_ERROR_SQR = 4e-15;
    let x = c.x - 0.25;
    let q = x * x + c.y * c.y;
    let is_in_cardioid = q * (q + x) < 0.25 * c.y * c.y - MARGIN * (q + ROUNDING_ERROR_SQR);
    return is_in_cardioid || norm_sqr(c + vec2(1.0, 0.0)) < 0.0625 - MARGIN;
}
