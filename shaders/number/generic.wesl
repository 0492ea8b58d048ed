// The complex `Number` that the perturbation loop is generic over. A feature flag selects its type:
//
//   (none)         complex `f32`
//   DOUBLE_SINGLE  two `f32` limbs for each part, about 45 bits. Errors are relative to the operands
//   QUAD_SINGLE    four limbs, about 90 bits
//   SERIES         complex `f32` with four Taylor terms in the position within a tile

@if(DOUBLE_SINGLE) public import package::number::complex_double_single::{Number, add, from_limbs, mul, mul_add, mul_pow2, mul_real, narrow};
@elif(QUAD_SINGLE) public import package::number::complex_quad_single::{Number, add, from_limbs, mul, mul_add, mul_pow2, mul_real, narrow};
@elif(SERIES) public import package::number::complex_series::{Number, add, from_limbs, mul, mul_add, mul_pow2, mul_real, narrow};
@else public import package::number::complex_single::{Number, add, from_limbs, mul, mul_add, mul_pow2, mul_real, narrow};
@if(SERIES) import package::number::complex_series::get_series_radius;
// `scale_parts` multiplies each part by zero, or by a power of two of either sign.
@if(DOUBLE_SINGLE) public import package::number::complex_double_single::scale_parts;
@elif(QUAD_SINGLE) public import package::number::complex_quad_single::scale_parts;
@elif(!SERIES) public import package::number::complex_single::scale_parts;

public fn widen(z: vec2<f32>) -> Number {
    return from_limbs(vec4(z.x, 0.0, 0.0, 0.0), vec4(z.y, 0.0, 0.0, 0.0));
}

// An upper bound on each part of every value that `z` stands for.
fn get_envelope(z: Number) -> vec2<f32> {
    @if(SERIES) return abs(narrow(z)) + get_series_radius(z);
    @else return abs(narrow(z));
}

// The value that periodicity detection compares with its checkpoint.
@if(DOUBLE_SINGLE) alias CycleKey = vec4<f32>;
@else alias CycleKey = vec2<f32>;

fn to_cycle_key(z: Number) -> CycleKey {
    @if(SERIES) return narrow(z) + get_series_radius(z);
    @else return z;
}
