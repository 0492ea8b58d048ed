use dashu_int::IBig;
use fearless_simd::{Level, dispatch, prelude::*};
use num_complex::Complex64;

use crate::number::{ComplexExp, DD, DDExp, Decimal, Point, pow2};
use crate::orbit::arithmetic::fft::FftSquarer;
use crate::orbit::arithmetic::interface::OrbitArithmetic;

/// Digit counts are multiples of the widest vector.
const MAX_LANES: usize = 8;
/// Vectors of product columns summed at once: enough to hide the latency of a multiply-add.
const UNROLL: usize = 4;
/// Zeros before the first digit, which shifted loads read.
const PADDING: usize = MAX_LANES;
/// One digit before the binary point, and two that absorb the truncation error.
const GUARD_DIGITS: usize = 3;
/// Beyond this many vectors of digits, an FFT is faster than direct convolution.
const MAX_DIRECT_VECTORS: usize = 64;

/// Fixed point in signed digits of about 22 bits, each held in an `f64`.
///
/// Sums of digit products are exact, so a product is a SIMD convolution,
/// and signed digits limit carry propagation to two passes. Components of `z` and `c` must be under 4.
#[derive(Clone)]
pub(in crate::orbit) struct SimdFixed {
    level: Level,
    digit_bits: i32,
    /// The number of digits in use. The others are zero.
    digit_count: usize,
    /// `x`, `y`, `x + y` and `x - y`, most significant first, after [`PADDING`].
    factors: [AlignedDigits; 4],
    c: [AlignedDigits; 2],
    /// In the layout of `factors`.
    operands: Vec<[AlignedDigits; 2]>,
    /// The columns of `x^2 - y^2` and `x y`.
    columns: [AlignedDigits; 2],
    /// Present only if `digit_bits` leaves room for its rounding error.
    fft: Option<FftSquarer>,
}

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
struct CacheLine([f64; MAX_LANES]);

/// Zero-padded digits aligned to a cache line. A vector that straddles two lines is slow to store and reload.
#[derive(Clone)]
struct AlignedDigits(Vec<CacheLine>);

impl From<Vec<f64>> for AlignedDigits {
    fn from(digits: Vec<f64>) -> Self {
        Self(bytemuck::pod_collect_to_vec(&digits))
    }
}

impl std::ops::Deref for AlignedDigits {
    type Target = [f64];

    #[inline(always)]
    fn deref(&self) -> &[f64] {
        bytemuck::cast_slice(&self.0)
    }
}

impl std::ops::DerefMut for AlignedDigits {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f64] {
        bytemuck::cast_slice_mut(&mut self.0)
    }
}

impl SimdFixed {
    fn count_digits(bits: i32, digit_bits: i32) -> usize {
        ((bits / digit_bits) as usize + 1 + GUARD_DIGITS).next_multiple_of(MAX_LANES)
    }

    #[inline(always)]
    fn sum_products<S: Simd>(&mut self, simd: S) {
        let [x, y, sum, difference] = &self.factors;
        let pairs = [[&sum[..], &difference[..]], [&x[..], &y[..]]];
        let vectors = self.digit_count / S::f64s::LEN;
        match vectors % UNROLL {
            1 => convolve::<S, 1>(simd, pairs, 0, &mut self.columns),
            2 => convolve::<S, 2>(simd, pairs, 0, &mut self.columns),
            3 => convolve::<S, 3>(simd, pairs, 0, &mut self.columns),
            _ => {}
        }
        for first in (vectors % UNROLL..vectors).step_by(UNROLL) {
            convolve::<S, UNROLL>(simd, pairs, first, &mut self.columns);
        }
    }

    fn set_precision(&mut self, bits: i32) {
        let required_count = Self::count_digits(bits, self.digit_bits).min(self.c[0].len());
        if required_count < self.digit_count {
            self.factors.iter_mut().for_each(|factor| factor[PADDING..][required_count..self.digit_count].fill(0.0));
        }
        self.digit_count = required_count;
    }

    /// Writes the columns of both products of `factors`. With `is_square`, they are those of a complex square.
    fn compute_columns(&mut self, is_square: bool) {
        fn get_max_direct_count<S: Simd>(_: S) -> usize {
            MAX_DIRECT_VECTORS * S::f64s::LEN
        }
        let count = self.digit_count;
        dispatch!(self.level, simd => match self.fft.as_mut().filter(|_| is_square && count > get_max_direct_count(simd)) {
            Some(fft) => {
                let [x, y] = [0, 1].map(|part| &self.factors[part][PADDING..][..count]);
                fft.square(x, y, self.columns.each_mut().map(|part| &mut part[..]));
            }
            None => self.sum_products(simd),
        });
    }

    /// Turns the columns, plus `c_weight` times `c`, into the next point.
    fn carry_columns(&mut self, c_weight: f64) {
        dispatch!(self.level, simd => self.add_and_carry(simd, c_weight));
    }

    /// From the least significant vector up.
    #[inline(always)]
    fn add_and_carry<S: Simd>(&mut self, simd: S, c_weight: f64) {
        let count = self.digit_count;
        let lanes = S::f64s::LEN;
        let base = pow2(self.digit_bits);
        let re = &self.columns[0][..count];
        let im = &self.columns[1][..count];
        let c_re = &self.c[0][..count];
        let c_im = &self.c[1][..count];
        let [x, y, sum, difference] = &mut self.factors;
        let mut factors = [x, y, sum, difference].map(|factor| &mut factor[PADDING..][..count]);
        let [mut re_first, mut re_second, mut im_first, mut im_second] = [S::f64s::splat(simd, 0.0); 4];
        for vector in (0..count / lanes).rev() {
            let index = vector * lanes;
            let x = carry::<S>(load(simd, re, index), &mut re_first, base) + load(simd, c_re, index) * c_weight;
            let y = carry::<S>(load(simd, im, index) * 2.0, &mut im_first, base) + load(simd, c_im, index) * c_weight;
            let x = carry::<S>(x, &mut re_second, base);
            let y = carry::<S>(y, &mut im_second, base);
            for (factor, digits) in factors.iter_mut().zip([x, y, x + y, x - y]) {
                digits.store_slice(&mut factor[index..index + lanes]);
            }
        }
    }
}

#[inline(always)]
fn load<S: Simd>(simd: S, digits: &[f64], index: usize) -> S::f64s {
    S::f64s::from_slice(simd, &digits[index..index + S::f64s::LEN])
}

/// Each column's own digit, plus the carry from the next column. `excess` passes from vector to vector.
#[inline(always)]
fn carry<S: Simd>(columns: S::f64s, excess: &mut S::f64s, base: f64) -> S::f64s {
    // Adding this rounds to an integer.
    const ROUNDING_BIAS: f64 = 1.5 * (1u64 << 52) as f64;
    let lower_excess = std::mem::replace(excess, columns.mul_add(base.recip(), ROUNDING_BIAS) - ROUNDING_BIAS);
    excess.mul_add(-base, columns) + excess.slide::<1>(lower_excess)
}

/// Writes `T` vectors of both products' columns, starting at vector `first`.
#[inline(always)]
fn convolve<S: Simd, const T: usize>(simd: S, pairs: [[&[f64]; 2]; 2], first: usize, columns: &mut [AlignedDigits; 2]) {
    let lanes = S::f64s::LEN;
    let zero = S::f64s::splat(simd, 0.0);
    let mut sums = [[zero; T]; 2];
    let end = (first + T) * lanes;
    for phase in 0..lanes {
        // Scalars one vector apart multiply the same vectors, so a sliding window loads each vector once.
        let first_digit = PADDING - phase;
        let shared_length = (first + 1) * lanes;
        let mut windows = [[zero; T]; 2];
        for part in 0..2 {
            let upper_digits = &pairs[part][1][first_digit + shared_length..][..(T - 1) * lanes];
            for slot in 1..T {
                windows[part][slot - 1] = load(simd, upper_digits, (slot - 1) * lanes);
            }
        }
        let scalars = |part: usize| pairs[part][0][PADDING..][..shared_length].chunks_exact(lanes);
        let vectors = |part: usize| pairs[part][1][first_digit..][..shared_length].chunks_exact(lanes).rev();
        for (re, im) in scalars(0).zip(vectors(0)).zip(scalars(1).zip(vectors(1))) {
            for (part, (scalar, vector)) in [re, im].into_iter().enumerate() {
                let scalar = S::f64s::splat(simd, scalar[phase]);
                for slot in (1..T).rev() {
                    windows[part][slot] = windows[part][slot - 1];
                }
                windows[part][0] = S::f64s::from_slice(simd, vector);
                for slot in 0..T {
                    sums[part][slot] = windows[part][slot].mul_add(scalar, sums[part][slot]);
                }
            }
        }
        // The last digits reach only the later columns.
        for part in 0..2 {
            let last = &pairs[part][0][PADDING + shared_length..][..(T - 1) * lanes];
            for distance in 1..T {
                let scalar = S::f64s::splat(simd, last[(distance - 1) * lanes + phase]);
                for slot in distance..T {
                    sums[part][slot] = windows[part][slot - distance].mul_add(scalar, sums[part][slot]);
                }
            }
        }
    }
    for (sums, columns) in sums.iter().zip(columns) {
        for (sum, column) in sums.iter().zip(columns[first * lanes..end].chunks_exact_mut(lanes)) {
            sum.store_slice(column);
        }
    }
}

fn pad_digits(digits: Vec<f64>) -> AlignedDigits {
    [vec![0.0; PADDING], digits].concat().into()
}

fn to_digits(value: &Decimal, count: usize, digit_bits: i32) -> Vec<f64> {
    let integer = value.to_fixed((count as i64 - 1) * i64::from(digit_bits));
    let width = digit_bits as usize;
    let mut bytes = Vec::from(integer.to_le_bytes());
    bytes.resize(count * width / 8 + size_of::<u32>(), if integer < IBig::ZERO { u8::MAX } else { 0 });
    let mut digits = vec![0.0; count];
    let mut carry = 0;
    for (digit, first_bit) in digits.iter_mut().rev().zip((0..).step_by(width)) {
        let window = u32::from_le_bytes(std::array::from_fn(|index| bytes[first_bit / 8 + index]));
        let unsigned = ((window >> (first_bit % 8)) % (1 << width)) as i32 + carry;
        carry = i32::from(unsigned >= 1 << (width - 1));
        *digit = f64::from(unsigned - (carry << width));
    }
    digits
}

impl OrbitArithmetic for SimdFixed {
    fn new(z: &Point, c: &Point, bits: i32) -> Self {
        fn count_lanes<S: Simd>(_: S) -> usize {
            S::f64s::LEN
        }
        const MIN_DIGIT_BITS: i32 = 12;
        const MAX_DIGIT_BITS: i32 = 24;
        const FFT_DIGIT_BITS: i32 = 18;
        const MAX_COLUMN_BITS: f64 = 52.9;
        let level = Level::new();
        let max_direct_count = MAX_DIRECT_VECTORS * dispatch!(level, simd => count_lanes(simd)) * 3 / 2;
        let use_fft = Self::count_digits(bits, FFT_DIGIT_BITS) > max_direct_count;
        // A column sums `count` products of two digit sums, and must stay exact in 53 bits.
        let column_bits = MAX_COLUMN_BITS - if use_fft { FftSquarer::ERROR_BITS } else { 0.0 };
        let is_exact =
            |&width: &i32| (Self::count_digits(bits, width) as f64).log2() + 2.0 * f64::from(width) < column_bits;
        let digit_bits = (MIN_DIGIT_BITS..=MAX_DIGIT_BITS).rev().find(is_exact).unwrap_or(MIN_DIGIT_BITS);
        let count = Self::count_digits(bits, digit_bits);
        let digits = |part| to_digits(part, count, digit_bits);
        let [x, y] = [&z.re, &z.im].map(digits);
        let [sum, difference] = [1.0, -1.0].map(|sign| x.iter().zip(&y).map(|(x, y)| x + sign * y).collect());
        Self {
            level,
            fft: use_fft.then(FftSquarer::new),
            digit_bits,
            digit_count: count,
            factors: [x, y, sum, difference].map(pad_digits),
            c: [&c.re, &c.im].map(digits).map(AlignedDigits::from),
            operands: Vec::new(),
            columns: [(); 2].map(|()| vec![0.0; count].into()),
        }
    }

    #[inline]
    fn advance(&mut self, bits: i32) {
        self.set_precision(bits);
        self.compute_columns(true);
        self.carry_columns(1.0);
    }

    fn square(&mut self, bits: i32) {
        self.set_precision(bits);
        self.compute_columns(true);
        self.carry_columns(0.0);
    }

    fn negate(&mut self, part: usize) {
        // `x + y` and `x - y` change places, and change sign with `x`.
        self.factors.swap(2, 3);
        for &index in if part == 0 { &[0, 2, 3][..] } else { &[1] } {
            self.factors[index][PADDING..][..self.digit_count].iter_mut().for_each(|digit| *digit = -*digit);
        }
    }

    fn push_operand(&mut self, Point { re, im }: &Point) {
        self.operands.push([re, im].map(|part| pad_digits(to_digits(part, self.c[0].len(), self.digit_bits))));
    }

    fn store(&mut self, operand_index: usize) {
        self.operands[operand_index].iter_mut().zip(&self.factors).for_each(|(operand, z)| operand.copy_from_slice(z));
    }

    fn multiply(&mut self, operand_index: usize, bits: i32) {
        self.set_precision(bits);
        let length = PADDING + self.digit_count;
        // For `(a + b i) (c + d i)`, the factors are `a d b c` and then `b d a c`.
        self.factors.swap(1, 2);
        for (index, part) in [(1, 1), (3, 0)] {
            self.factors[index][..length].copy_from_slice(&self.operands[operand_index][part][..length]);
        }
        self.compute_columns(false);
        let [bc, ad] = self.columns.clone();
        self.factors.swap(0, 2);
        self.compute_columns(false);
        let [re, im] = &mut self.columns;
        for index in 0..self.digit_count {
            re[index] -= im[index];
            im[index] = 0.5 * (ad[index] + bc[index]);
        }
        self.carry_columns(0.0);
    }

    fn add_c(&mut self) {
        for ((columns, digits), weight) in self.columns.iter_mut().zip(&self.factors).zip([1.0, 0.5]) {
            columns.iter_mut().zip(&digits[PADDING..]).for_each(|(column, digit)| *column = digit * weight);
        }
        self.carry_columns(1.0);
    }

    #[inline]
    fn point(&self) -> ComplexExp {
        const DIGITS_READ: usize = 5;
        let [x, y] = [0, 1].map(|part| &self.factors[part][PADDING..][..self.digit_count]);
        let leading =
            x.iter().zip(y).position(|(&x, &y)| x != 0.0 || y != 0.0).unwrap_or(0).min(self.digit_count - DIGITS_READ);
        let unit = pow2(-self.digit_bits);
        let value =
            |digits: &[f64]| digits[leading..][..DIGITS_READ].iter().rev().fold(0.0, |sum, digit| sum * unit + digit);
        ComplexExp::new(Complex64::new(value(x), value(y)), -(leading as i32) * self.digit_bits)
    }

    fn parts(&self) -> [DDExp; 2] {
        const SIGNIFICANT_BITS: i32 = 112;
        [0, 1].map(|part| {
            let digits = &self.factors[part][PADDING..][..self.digit_count];
            let leading = digits.iter().position(|&digit| digit != 0.0).unwrap_or(0);
            let digits = digits[leading..].iter().take((SIGNIFICANT_BITS / self.digit_bits + 2) as usize);
            let mantissa = digits.rev().fold(DD::ZERO, |sum, &digit| sum * pow2(-self.digit_bits) + DD::from(digit));
            DDExp { mantissa, exponent: -(leading as i32) * self.digit_bits }
        })
    }

    fn exact_point(&self) -> Point {
        let append = |integer: IBig, &digit: &f64| (integer << self.digit_bits as usize) + digit as i64;
        let integer = |part: usize| self.factors[part][PADDING..][..self.digit_count].iter().fold(IBig::ZERO, append);
        Point::from_fixed([0, 1].map(integer), (self.digit_count as i64 - 1) * i64::from(self.digit_bits))
    }
}

/// At this width, comparing whole numbers would take minutes, so this compares some columns of the product.
#[test]
fn fft_is_exact_at_the_highest_precision() {
    let mut arithmetic = SimdFixed::new(&Point::default(), &Point::default(), crate::limits::ORBIT_BITS as i32);
    let count = arithmetic.digit_count;
    let max_digit = 1i64 << (arithmetic.digit_bits - 1);
    let mut rng = fastrand::Rng::with_seed(1);
    // Equal digits give the largest sums, and so the largest rounding errors.
    for spread in [0, 16, 2 * max_digit] {
        let [x, y] = [(); 2].map(|()| Vec::from_fn(count, |_| max_digit - rng.i64(0..=spread)));
        for (factor, digits) in arithmetic.factors.iter_mut().zip([&x, &y]) {
            *factor = pad_digits(digits.iter().map(|&digit| digit as f64).collect());
        }
        arithmetic.compute_columns(true);
        for column in (0..count).rev().step_by(count / 100) {
            let convolve = |a: &[i64], b: &[i64]| (0..=column).map(|index| a[index] * b[column - index]).sum::<i64>();
            let expected = [convolve(&x, &x) - convolve(&y, &y), convolve(&x, &y)];
            assert_eq!(arithmetic.columns.each_ref().map(|part| part[column] as i64), expected, "column {column}");
        }
    }
}
