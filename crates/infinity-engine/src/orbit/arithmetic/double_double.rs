use crate::number::{ComplexExp, DD, DDExp, Point};
use crate::orbit::arithmetic::interface::OrbitArithmetic;

#[derive(Clone)]
pub(in crate::orbit) struct DoubleDouble {
    z: [DD; 2],
    c: [DD; 2],
    operands: Vec<[DD; 2]>,
}

impl DoubleDouble {
    /// The number of fractional bits that are accurate after an iteration.
    pub const BITS: i32 = 100;
}

impl OrbitArithmetic for DoubleDouble {
    fn new(z: &Point, c: &Point, _bits: i32) -> Self {
        Self { z: z.to_dd_exp().in_units_of(0), c: c.to_dd_exp().in_units_of(0), operands: Vec::new() }
    }

    fn advance(&mut self, bits: i32) {
        self.square(bits);
        self.add_c();
    }

    fn point(&self) -> ComplexExp {
        num_complex::Complex64::new(self.z[0].hi(), self.z[1].hi()).into()
    }

    fn parts(&self) -> [DDExp; 2] {
        self.z.map(|mantissa| DDExp { mantissa, exponent: 0 })
    }

    fn exact_point(&self) -> Point {
        let [re, im] = self.z.map(|part| part.to_decimal().unwrap_or_default());
        Point { re, im }
    }

    fn negate(&mut self, part: usize) {
        self.z[part] = -self.z[part];
    }

    fn square(&mut self, _bits: i32) {
        let [x, y] = self.z;
        self.z = [(x + y) * (x - y), x * y * 2.0];
    }

    fn push_operand(&mut self, value: &Point) {
        self.operands.push(value.to_dd_exp().in_units_of(0));
    }

    fn store(&mut self, operand_index: usize) {
        self.operands[operand_index] = self.z;
    }

    fn multiply(&mut self, operand_index: usize, _bits: i32) {
        let [[a, b], [c, d]] = [self.z, self.operands[operand_index]];
        self.z = [a * c - b * d, a * d + b * c];
    }

    fn add_c(&mut self) {
        self.z = [self.z[0] + self.c[0], self.z[1] + self.c[1]];
    }
}
