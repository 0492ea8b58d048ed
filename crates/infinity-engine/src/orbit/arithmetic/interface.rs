use crate::number::{ComplexDDExp, ComplexExp, DDExp, Point};

/// Bits of precision beyond the pixel size.
pub(in crate::orbit) const GUARD_BITS: i32 = 64;

/// The current `z` and the `c` of an orbit.
pub(in crate::orbit) trait OrbitArithmetic {
    /// Starts at `z`, with capacity for `bits` fractional bits.
    fn new(z: &Point, c: &Point, bits: i32) -> Self
    where
        Self: Sized;

    /// Iterates `z^2 + c` once, with an absolute error of about `2^-bits` or less.
    fn advance(&mut self, bits: i32);

    /// `z` to 53 bits.
    fn point(&self) -> ComplexExp;

    /// The real and the imaginary part of `z`, each to about 106 bits.
    fn parts(&self) -> [DDExp; 2];

    /// `z` to about 106 bits.
    fn dd_point(&self) -> ComplexDDExp {
        let [re, im] = self.parts();
        ComplexDDExp::from_parts(re, im)
    }

    /// `z` with every digit.
    fn exact_point(&self) -> Point;

    /// Negates the real part (0) or the imaginary part (1) of `z`. Other formulas are made of this and what follows.
    fn negate(&mut self, part: usize);

    fn square(&mut self, bits: i32);

    /// Appends `value` to the operands of [`multiply`](Self::multiply).
    fn push_operand(&mut self, value: &Point);

    /// Replaces an operand by `z`.
    fn store(&mut self, operand_index: usize);

    fn multiply(&mut self, operand_index: usize, bits: i32);

    fn add_c(&mut self);
}
