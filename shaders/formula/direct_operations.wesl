// The operations of a formula's line on an `f32` iterate. gpu/formula_source.rs generates their calls.
//
// An `axis` is (1, 0) for the real part, and (0, 1) for the imaginary part.

import package::number::complex::{complex_mul, complex_mul_pair};

struct Dual {
    z: vec2<f32>,
    derivative: vec4<f32>,
}

// The line's input, and then its result.
var<private> value: Dual;
var<private> stored: Dual;

fn negate(axis: vec2<f32>) {
    let signs = 1.0 - 2.0 * axis;
    value = Dual(value.z * signs, value.derivative * signs.xyxy);
}

// Only a perturbed fold reads the other arguments.
fn fold(axis: vec2<f32>, value_index: u32, operand_sign: f32, degree: i32) {
    let is_folded = axis != vec2(0.0);
    let signs = select(vec2(1.0), vec2(-1.0), is_folded & (value.z < vec2(0.0)));
    value = Dual(select(value.z, abs(value.z), is_folded), value.derivative * signs.xyxy);
}

fn square() {
    value = Dual(complex_mul(value.z, value.z), complex_mul_pair(value.derivative, 2.0 * value.z));
}

fn store() {
    stored = value;
}

fn multiply() {
    let derivative = complex_mul_pair(value.derivative, stored.z) + complex_mul_pair(stored.derivative, value.z);
    value = Dual(complex_mul(value.z, stored.z), derivative);
}

fn scale(re: vec4<f32>, im: vec4<f32>) {
    value = Dual(complex_mul(value.z, vec2(re.x, im.x)), complex_mul_pair(value.derivative, vec2(re.x, im.x)));
}
