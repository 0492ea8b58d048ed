//! Truncated polynomials on the unit disk, with fixed-point coefficients.

use super::fixed::{Accumulator, ComplexFixed};

/// The most coefficients that a polynomial keeps.
pub(super) const MAX_TERM_COUNT: usize = 33;

/// Coefficients from that of `u^0`.
#[derive(Clone, Debug)]
pub(super) struct Polynomial(pub Vec<ComplexFixed>);

/// The largest bit length of `terms`.
pub(super) fn get_max_bit_length(terms: &[ComplexFixed]) -> i32 {
    terms.iter().map(ComplexFixed::bit_length).fold(0, i32::max)
}

/// Up to `max_term_count` terms of a product, times `2^bits`, without those that round to zero.
fn multiply_terms(
    [a, b]: [&[ComplexFixed]; 2],
    bits: i32,
    max_term_count: usize,
    accumulator: &mut Accumulator,
) -> Vec<ComplexFixed> {
    /// The most negligible products in a term add up to less than its rounding error.
    const MARGIN_BITS: i32 = 6;
    let [a_lengths, b_lengths] = [a, b].map(|terms| terms.iter().map(ComplexFixed::bit_length).collect::<Vec<_>>());
    let get_term = |power: usize| {
        let mut pairs = ((power + 1).saturating_sub(b.len())..a.len().min(power + 1))
            .filter(|&index| a_lengths[index] + b_lengths[power - index] + bits > -MARGIN_BITS)
            .map(|index| (&a[index], &b[power - index]))
            .peekable();
        if pairs.peek().is_some() { accumulator.sum_products(pairs, bits) } else { ComplexFixed::default() }
    };
    (0..max_term_count.min(a.len() + b.len() - 1)).map(get_term).collect()
}

impl Polynomial {
    /// Drops the trailing coefficients that are only rounding errors.
    fn trim(mut self) -> Self {
        const NOISE_BITS: i32 = 1;
        while self.0.len() > 1 && self.0.pop_if(|term| term.bit_length() <= NOISE_BITS).is_some() {}
        self
    }

    /// Substitutes `2^exponent u` for `u`.
    pub fn rescale(self, exponent: i32) -> Self {
        Self(self.0.into_iter().zip(0..).map(|(term, power)| term.mul_pow2(exponent * power)).collect()).trim()
    }

    /// The polynomial times `2^bits`.
    pub fn mul_pow2(self, bits: i32) -> Self {
        Self(self.0.into_iter().map(|term| term.mul_pow2(bits)).collect()).trim()
    }

    /// The square times `2^bits`.
    pub fn square(&self, bits: i32, accumulator: &mut Accumulator) -> Self {
        Self(multiply_terms([&self.0, &self.0], bits, MAX_TERM_COUNT, accumulator)).trim()
    }

    /// `self(inner(u))`, in the units of `self`. `inner` has `inner_bits` fractional bits, and lies in the unit disk.
    pub fn compose(&self, inner: &Self, inner_bits: i32, accumulator: &mut Accumulator) -> Self {
        // On the smaller disk that holds `inner`, fewer terms matter, and they are shorter.
        let bits = inner_bits.min(get_max_bit_length(&inner.0) + 2);
        let mut outer = self.clone().rescale(bits - inner_bits).0;
        let mut result = Self(outer.pop().into_iter().collect());
        while let Some(constant) = outer.pop() {
            result = Self(multiply_terms([&result.0, &inner.0], -bits, MAX_TERM_COUNT, accumulator)).trim();
            result.0[0].add(&constant);
        }
        result
    }
}
