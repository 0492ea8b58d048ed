//! Complex fixed-point numbers of any length, and sums of their products.

use dashu_int::ops::BitTest;
use dashu_int::{DoubleWord, IBig, Sign, UBig, Word};

use crate::number::shift;

/// A complex integer. The caller tracks the position of the binary point.
#[derive(Clone, Debug, Default)]
pub(super) struct ComplexFixed(pub [IBig; 2]);

impl ComplexFixed {
    pub fn bit_length(&self) -> i32 {
        self.0[0].bit_len().max(self.0[1].bit_len()) as i32
    }

    /// The value times `2^bits`, rounded down.
    pub fn mul_pow2(self, bits: i32) -> Self {
        Self(self.0.map(|part| shift(part, bits.into())))
    }

    pub fn add(&mut self, other: &Self) {
        self.0[0] += &other.0[0];
        self.0[1] += &other.0[1];
    }
}

/// A real sum of products in carry-save form: column `i` has weight `2^(i Word::BITS)`.
#[derive(Default)]
struct Columns {
    sums: Vec<i128>,
    words: Vec<Word>,
    /// The work so far, in products of words.
    cost: u64,
}

impl Columns {
    #[inline(always)]
    fn add_product(&mut self, sign: Sign, a: &IBig, b: &IBig) {
        const OVERHEAD_COST: usize = 8;
        let (a_sign, a) = a.as_sign_words();
        let (b_sign, b) = b.as_sign_words();
        self.cost += (OVERHEAD_COST + a.len() * b.len()) as u64;
        let length = a.len() + b.len();
        if self.sums.len() < length {
            self.sums.resize(length, 0);
        }
        let mask = if sign * a_sign * b_sign == Sign::Negative { -1 } else { 0 };
        for (offset, &a) in a.iter().enumerate() {
            let mut carry = 0;
            for (sum, &b) in self.sums[offset..].iter_mut().zip(b) {
                let product = DoubleWord::from(a) * DoubleWord::from(b) + DoubleWord::from(carry);
                *sum += (i128::from(product as Word) ^ mask) - mask;
                carry = (product >> Word::BITS) as Word;
            }
            self.sums[offset + b.len()] += (i128::from(carry) ^ mask) - mask;
        }
    }

    /// Resets the sum, and returns it times `2^bits`, rounded toward zero.
    fn take(&mut self, bits: i32) -> IBig {
        let is_negative = self.sums.iter().fold(0, |carry, sum| (carry + sum) >> Word::BITS) < 0;
        let mut carry = 0;
        self.words.clear();
        for sum in self.sums.drain(..).chain([0]) {
            carry += if is_negative { -sum } else { sum };
            self.words.push(carry as Word);
            carry >>= Word::BITS;
        }
        let dropped_count = (bits.min(0).unsigned_abs() / Word::BITS).min(self.words.len() as u32);
        let magnitude = UBig::from_words(&self.words[dropped_count as usize..]);
        shift(magnitude.into(), (bits + (dropped_count * Word::BITS) as i32).into()) * Sign::from(is_negative)
    }
}

/// Sums complex products without allocating for each.
#[derive(Default)]
pub(super) struct Accumulator {
    re: Columns,
    im: Columns,
}

impl Accumulator {
    /// The work so far, in products of words.
    pub fn get_cost(&self) -> u64 {
        self.re.cost + self.im.cost
    }

    /// The sum of the products of `pairs`, times `2^bits`.
    pub fn sum_products<'a>(
        &mut self,
        pairs: impl IntoIterator<Item = (&'a ComplexFixed, &'a ComplexFixed)>,
        bits: i32,
    ) -> ComplexFixed {
        for (ComplexFixed([a, b]), ComplexFixed([c, d])) in pairs {
            self.re.add_product(Sign::Positive, a, c);
            self.re.add_product(Sign::Negative, b, d);
            self.im.add_product(Sign::Positive, a, d);
            self.im.add_product(Sign::Positive, b, c);
        }
        ComplexFixed([self.re.take(bits), self.im.take(bits)])
    }
}
