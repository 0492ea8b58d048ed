use dashu_int::IBig;
use dashu_int::ops::BitTest;

use crate::number::{ComplexExp, DD, DDExp, Point, shift};
use crate::orbit::arithmetic::interface::OrbitArithmetic;
use crate::parallel;

/// Fixed point on dashu's integers: any precision, with subquadratic products on up to three cores.
#[derive(Clone)]
pub(in crate::orbit) struct BigIntFixed {
    /// In units of `2^-bits`.
    z: [IBig; 2],
    bits: i64,
    /// In units of `2^-max_bits`.
    c: [IBig; 2],
    max_bits: i64,
    /// Each with its own number of fractional bits.
    operands: Vec<([IBig; 2], i64)>,
}

/// The minimum number of significant bits for which each square is a parallel task.
const PARALLEL_BITS: i64 = 40_000;

/// Skips trailing zeros, which dominate exactly representable orbits such as that of `i`.
fn square(value: &IBig) -> IBig {
    const MIN_SKIPPED_BITS: usize = 256;
    match value.trailing_zeros() {
        Some(zeros) if zeros > MIN_SKIPPED_BITS => IBig::from((value >> zeros).sqr()) << (2 * zeros),
        _ => value.sqr().into(),
    }
}

/// The leading bits of a complex number in units of `2^-bits`.
pub(in crate::orbit) fn get_leading_parts(parts: &[IBig; 2], bits: i64) -> [DDExp; 2] {
    parts.each_ref().map(|part| {
        let length = part.bit_len() as i64;
        DDExp { mantissa: DD::from_fixed(part, length), exponent: (length - bits) as i32 }
    })
}

impl BigIntFixed {
    /// Replaces `z` by `parts / 2^product_bits`, rounded to `bits`.
    fn set_product(&mut self, parts: [IBig; 2], product_bits: i64, bits: i32) {
        self.bits = i64::from(bits).min(self.max_bits);
        self.z = parts.map(|part| shift(part, self.bits - product_bits));
    }
}

impl OrbitArithmetic for BigIntFixed {
    fn new(z: &Point, c: &Point, bits: i32) -> Self {
        let bits = i64::from(bits);
        let to_fixed = |point: &Point| [point.re.to_fixed(bits), point.im.to_fixed(bits)];
        Self { z: to_fixed(z), bits, c: to_fixed(c), max_bits: bits, operands: Vec::new() }
    }

    fn advance(&mut self, bits: i32) {
        self.square(bits);
        self.add_c();
    }

    fn square(&mut self, bits: i32) {
        let [x, y] = &self.z;
        let sum = x + y;
        let significant_bits = sum.bit_len() - sum.trailing_zeros().unwrap_or(0);
        let grain = if significant_bits as i64 >= PARALLEL_BITS { 1 } else { 3 };
        let squares = parallel::map(vec![x, y, &sum], grain, square);
        let parts = [&squares[0] - &squares[1], &squares[2] - &squares[0] - &squares[1]];
        self.set_product(parts, 2 * self.bits, bits);
    }

    fn negate(&mut self, part: usize) {
        self.z[part] = -std::mem::take(&mut self.z[part]);
    }

    fn push_operand(&mut self, value: &Point) {
        self.operands.push(([&value.re, &value.im].map(|part| part.to_fixed(self.max_bits)), self.max_bits));
    }

    fn store(&mut self, operand_index: usize) {
        self.operands[operand_index] = (self.z.clone(), self.bits);
    }

    fn multiply(&mut self, operand_index: usize, bits: i32) {
        let [a, b] = &self.z;
        let ([c, d], operand_bits) = &self.operands[operand_index];
        let [ac, bd] = [a * c, b * d];
        let parts = [&ac - &bd, (a + b) * (c + d) - ac - bd];
        self.set_product(parts, self.bits + operand_bits, bits);
    }

    fn add_c(&mut self) {
        let dropped_bits = (self.max_bits - self.bits) as usize;
        self.z.iter_mut().zip(&self.c).for_each(|(part, c)| *part += c >> dropped_bits);
    }

    fn point(&self) -> ComplexExp {
        self.dd_point().narrow()
    }

    fn parts(&self) -> [DDExp; 2] {
        get_leading_parts(&self.z, self.bits)
    }

    fn exact_point(&self) -> Point {
        Point::from_fixed(self.z.clone(), self.bits)
    }
}
