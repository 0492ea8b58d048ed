use dashu_int::IBig;
use num_complex::Complex64;

use crate::number::{ComplexExp, DD, DDExp, Point, pow2};
use crate::orbit::arithmetic::interface::OrbitArithmetic;

/// Bits before the binary point, with the sign.
const INTEGER_BITS: i32 = 8;

/// Two's complement, least significant limb first.
type Fixed<const N: usize> = [u64; N];

/// Fixed point in `N` machine words, kept in registers. Components of `z` and `c` must be under 4.
#[derive(Clone)]
pub(in crate::orbit) struct LimbFixed<const N: usize> {
    z: [Fixed<N>; 2],
    c: [Fixed<N>; 2],
    operands: Vec<[Fixed<N>; 2]>,
}

impl<const N: usize> LimbFixed<N> {
    /// The number of fractional bits that are accurate after an iteration.
    pub const BITS: i32 = 64 * N as i32 - 2 * INTEGER_BITS - 4;

    /// One iteration in the leading `min(K, N)` limbs.
    #[inline(always)]
    fn step_leading<const K: usize>(&mut self) {
        if K >= N {
            self.z = if N <= 4 { step(self.z, self.c) } else { step_out_of_line(&self.z, &self.c) };
            return;
        }
        let leading = |parts: &[Fixed<N>; 2]| parts.each_ref().map(|part| std::array::from_fn(|i| part[N - K + i]));
        let next = step_out_of_line::<K>(&leading(&self.z), &leading(&self.c));
        for (part, next) in self.z.iter_mut().zip(next) {
            part[..N - K].fill(0);
            part[N - K..].copy_from_slice(&next);
        }
    }
}

#[inline(always)]
fn add<const N: usize>(mut a: Fixed<N>, b: Fixed<N>) -> Fixed<N> {
    let mut carry = false;
    for i in 0..N {
        (a[i], carry) = a[i].carrying_add(b[i], carry);
    }
    a
}

#[inline(always)]
fn subtract<const N: usize>(mut a: Fixed<N>, b: Fixed<N>) -> Fixed<N> {
    let mut borrow = false;
    for i in 0..N {
        (a[i], borrow) = a[i].borrowing_sub(b[i], borrow);
    }
    a
}

/// Runs `$body` for each `$index` below `$count`, which is at most 16. The compiler would not unroll the triangular
/// loop of a product, which is then a third slower from 12 limbs.
macro_rules! unroll {
    ($index:ident < $count:expr, $body:block) => {
        unroll!($index < $count, $body, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)
    };
    ($index:ident < $count:expr, $body:block, $($value:literal)*) => {
        $(if let Some($index) = (0..$count).nth($value) $body)*
    };
}

/// All ones if `a` is negative.
#[inline(always)]
fn get_sign_mask<const N: usize>(a: Fixed<N>) -> u64 {
    ((a[N - 1] as i64) >> 63) as u64
}

/// `a b 2^doublings`, omitting the partial products that lie below the last limb.
#[inline(always)]
fn multiply<const N: usize>(a: Fixed<N>, b: Fixed<N>, doublings: i32) -> Fixed<N> {
    let mut high = [0; N];
    // The running sum of a column, whose products are added without storing their carries.
    let mut sum = [0u64; 2];
    unroll!(column < N, {
        let [mut low, mut middle] = sum;
        let mut top = 0u64;
        for i in column..N {
            let (product_low, product_high) = a[i].carrying_mul(b[N - 1 + column - i], 0);
            let mut carry;
            (low, carry) = low.overflowing_add(product_low);
            (middle, carry) = middle.carrying_add(product_high, carry);
            top = top.wrapping_add(carry.into());
        }
        high[column.max(1) - 1] = low;
        sum = [middle, top];
    });
    high[N - 1] = sum[0];
    let [mut a_if_negative, mut b_if_negative] = [a, b];
    for i in 0..N {
        a_if_negative[i] &= get_sign_mask(b);
        b_if_negative[i] &= get_sign_mask(a);
    }
    let mut product = subtract(subtract(high, a_if_negative), b_if_negative);
    let shift = INTEGER_BITS + doublings;
    for i in (0..N).rev() {
        product[i] = product[i] << shift | if i == 0 { 0 } else { product[i - 1] >> (64 - shift) };
    }
    product
}

#[inline(always)]
fn step<const N: usize>([x, y]: [Fixed<N>; 2], c: [Fixed<N>; 2]) -> [Fixed<N>; 2] {
    [add(multiply(add(x, y), subtract(x, y), 0), c[0]), add(multiply(x, y, 1), c[1])]
}

/// One copy for each width, which all capacities and loops share.
#[inline(never)]
fn step_out_of_line<const N: usize>(z: &[Fixed<N>; 2], c: &[Fixed<N>; 2]) -> [Fixed<N>; 2] {
    step(*z, *c)
}

#[inline(always)]
fn to_f64<const N: usize>(value: Fixed<N>) -> f64 {
    let sign = get_sign_mask(value);
    // Complementing is negation to within one ulp, and dropping a bit makes limbs signed.
    let term = |i: usize| ((value[i] ^ sign) >> 1) as i64 as f64 * pow2(64 * (i as i32 - N as i32) + INTEGER_BITS + 1);
    let low_bit = |i: usize| ((value[i] ^ sign) & 1) as i64 as f64 * pow2(64 * (i as i32 - N as i32) + INTEGER_BITS);
    let mut magnitude = term(N - 1) + (low_bit(N - 1) + term(N - 2));
    // The two leading limbs have too few significant bits below this.
    if magnitude < pow2(-60) {
        magnitude = (0..N).map(|i| low_bit(i) + term(i)).sum();
    }
    f64::from_bits(magnitude.to_bits() | sign << 63)
}

/// The leading 117 bits of `value`.
fn to_dd_exp<const N: usize>(value: Fixed<N>) -> DDExp {
    let is_negative = get_sign_mask(value) != 0;
    let limbs = if is_negative { subtract([0; N], value) } else { value };
    let Some(top) = limbs.iter().rposition(|&limb| limb != 0) else { return DDExp::ZERO };
    let [high, middle, low] = [0, 1, 2].map(|offset| top.checked_sub(offset).map_or(0, |i| u128::from(limbs[i])));
    let zeros = limbs[top].leading_zeros();
    let bits = ((high << 64 | middle) << zeros) | ((low << zeros) >> 64);
    let mantissa = DD::from((bits >> 75) as u64 as f64) + DD::from((bits >> 11) as u64 as f64 * pow2(-64));
    let exponent = 64 * (top as i32 + 1 - N as i32) + INTEGER_BITS - zeros as i32 - 53;
    DDExp { mantissa: if is_negative { -mantissa } else { mantissa }, exponent }
}

fn to_fixed<const N: usize>(Point { re, im }: &Point) -> [Fixed<N>; 2] {
    [re, im].map(|part| {
        let value = part.to_fixed(64 * N as i64 - i64::from(INTEGER_BITS));
        std::array::from_fn(|i| u64::try_from((&value >> (64 * i)) & IBig::from(u64::MAX)).unwrap_or_default())
    })
}

/// One copy of [`multiply`] for the operations of other formulas.
#[inline(never)]
fn multiply_parts<const N: usize>(a: Fixed<N>, b: Fixed<N>) -> Fixed<N> {
    multiply(a, b, 0)
}

impl<const N: usize> OrbitArithmetic for LimbFixed<N> {
    fn new(z: &Point, c: &Point, _bits: i32) -> Self {
        Self { z: to_fixed(z), c: to_fixed(c), operands: Vec::new() }
    }

    #[inline(always)]
    fn advance(&mut self, bits: i32) {
        // Up to 4 limbs, a branch costs more than reduced precision saves.
        match if N > 4 { (bits - LimbFixed::<0>::BITS + 63) / 64 } else { N as i32 } {
            ..=3 => self.step_leading::<3>(),
            4 => self.step_leading::<4>(),
            5 => self.step_leading::<5>(),
            6 => self.step_leading::<6>(),
            7 => self.step_leading::<7>(),
            8 => self.step_leading::<8>(),
            9 | 10 if N > 10 => self.step_leading::<10>(),
            11 | 12 if N > 12 => self.step_leading::<12>(),
            13 | 14 if N > 14 => self.step_leading::<14>(),
            _ => self.step_leading::<N>(),
        }
    }

    #[inline(always)]
    fn point(&self) -> ComplexExp {
        Complex64::new(to_f64(self.z[0]), to_f64(self.z[1])).into()
    }

    fn parts(&self) -> [DDExp; 2] {
        self.z.map(to_dd_exp)
    }

    fn exact_point(&self) -> Point {
        let to_integer = |part: Fixed<N>| IBig::from_le_bytes(part.map(u64::to_le_bytes).as_flattened());
        Point::from_fixed(self.z.map(to_integer), 64 * N as i64 - i64::from(INTEGER_BITS))
    }

    fn negate(&mut self, part: usize) {
        self.z[part] = subtract([0; N], self.z[part]);
    }

    fn square(&mut self, _bits: i32) {
        let [x, y] = self.z;
        self.z = [multiply_parts(add(x, y), subtract(x, y)), multiply_parts(add(x, x), y)];
    }

    fn push_operand(&mut self, value: &Point) {
        self.operands.push(to_fixed(value));
    }

    fn store(&mut self, operand_index: usize) {
        self.operands[operand_index] = self.z;
    }

    fn multiply(&mut self, operand_index: usize, _bits: i32) {
        let [[a, b], [c, d]] = [self.z, self.operands[operand_index]];
        self.z =
            [subtract(multiply_parts(a, c), multiply_parts(b, d)), add(multiply_parts(a, d), multiply_parts(b, c))];
    }

    fn add_c(&mut self) {
        self.z = [add(self.z[0], self.c[0]), add(self.z[1], self.c[1])];
    }
}
