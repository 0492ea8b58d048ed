// The operations of a formula's line on a perturbed iterate, as in cpu/line.rs. gpu/formula_source.rs generates their
// calls.
//
// An `axis` is (1, 0) for the real part, and (0, 1) for the imaginary part.

import package::iterate::reference::{get_part_scales, load_value};
import package::number::complex::{complex_mul_pair, pow2_nonpositive};
import package::number::generic::{Number, add, from_limbs, mul, mul_add, mul_pow2, narrow, scale_parts};

// The value `reference + dz * 2^(dz_exponent - exponent)`. Its derivative is in the units of `dz`.
struct Operand {
    reference: Number,
    dz: Number,
    derivative: vec4<f32>,
}

// The reference's point, and the units of the line's input: of the whole value, and of `dz`.
struct LineInput {
    reference_index: u32,
    exponent: i32,
    dz_exponent: i32,
}

var<private> line_input: LineInput;
// The line's input, and then its result.
var<private> operand: Operand;
var<private> stored: Operand;

// The units of `dz` in a value of `degree`.
fn get_dz_exponent(degree: i32) -> i32 {
    return line_input.dz_exponent + (degree - 1) * line_input.exponent;
}

fn get_whole_value(value: Operand) -> Number {
    return add(value.reference, mul_pow2(value.dz, pow2_nonpositive(line_input.dz_exponent - line_input.exponent)));
}

fn reflect_operand(reference_signs: vec2<f32>, signs: vec2<f32>) {
    operand = Operand(scale_parts(operand.reference, reference_signs), scale_parts(operand.dz, signs), operand.derivative * signs.xyxy);
}

fn negate(axis: vec2<f32>) {
    reflect_operand(1.0 - 2.0 * axis, 1.0 - 2.0 * axis);
}

// |X + x| - |X| is x or 2 X + x, times the sign of X + x. The orbit stores X, to its own exponent.
fn fold(axis: vec2<f32>, value_index: u32, operand_sign: f32, degree: i32) {
    // X is clamped to this power of two, far above any `dz`.
    const MAX_EXPONENT = 80;
    let value = load_value(line_input.reference_index, value_index);
    let is_folded = axis != vec2(0.0);
    let scales = get_part_scales(min(value.exponents - get_dz_exponent(degree), vec2(MAX_EXPONENT)));
    let part = scale_parts(value.mantissa, select(vec2(0.0), scales * operand_sign, is_folded));
    let sum = add(part, operand.dz);
    let was_negative = is_folded & (narrow(part) < vec2(0.0));
    let is_negative = is_folded & (narrow(sum) < vec2(0.0));
    if any(was_negative != is_negative) {
        operand.dz = add(part, sum);
    }
    reflect_operand(select(vec2(1.0), vec2(-1.0), was_negative), select(vec2(1.0), vec2(-1.0), is_negative));
}

fn square() {
    let z = get_whole_value(operand);
    let derivative = complex_mul_pair(operand.derivative, 2.0 * narrow(z));
    operand = Operand(mul(operand.reference, operand.reference), mul(add(operand.reference, z), operand.dz), derivative);
}

fn store() {
    stored = operand;
}

fn multiply() {
    let factor = get_whole_value(stored);
    let derivative = complex_mul_pair(operand.derivative, narrow(factor)) + complex_mul_pair(stored.derivative, narrow(get_whole_value(operand)));
    let dz = mul_add(operand.reference, stored.dz, mul(factor, operand.dz));
    operand = Operand(mul(operand.reference, stored.reference), dz, derivative);
}

fn scale(re: vec4<f32>, im: vec4<f32>) {
    let factor = from_limbs(re, im);
    operand = Operand(mul(operand.reference, factor), mul(operand.dz, factor), complex_mul_pair(operand.derivative, narrow(factor)));
}
