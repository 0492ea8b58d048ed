//! Compares each arithmetic with [`BigIntFixed`], and that with exact decimals.

use dashu_int::IBig;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::number::{Decimal, Point};
use crate::orbit::arithmetic::big_int::BigIntFixed;
use crate::orbit::arithmetic::double_double::DoubleDouble;
use crate::orbit::arithmetic::interface::OrbitArithmetic;
use crate::orbit::arithmetic::limbs::LimbFixed;
use crate::orbit::arithmetic::simd::SimdFixed;

/// How far above `2^-bits` a step's error may be, in bits.
const TOLERANCE_BITS: f64 = 2.0;

/// A bit pattern for a component below 4, at any precision.
#[derive(Clone, Debug)]
enum Component {
    Random(Vec<u8>),
    /// A byte repeated gives the longest carries, and the largest column sums.
    Repeated(u8),
    Tiny(Vec<u8>),
    /// Signed digits of this width, all at their largest.
    MaxDigits(usize),
    Maximum,
    Zero,
}

impl Component {
    fn to_decimal(&self, bits: i32, is_negative: bool) -> Decimal {
        let total_bits = bits as usize + 2;
        let cycled = |bytes: &[u8]| {
            let bytes: Vec<_> = bytes.iter().copied().cycle().take(total_bits / 8 + 1).collect();
            IBig::from_le_bytes(&bytes) & ((IBig::ONE << total_bits) - 1)
        };
        let value = match self {
            Self::Random(bytes) => cycled(bytes),
            Self::Repeated(byte) => cycled(&[*byte]),
            Self::Tiny(bytes) => cycled(bytes) >> (bits as usize * 2 / 3),
            Self::MaxDigits(width) => (IBig::ONE << (bits as usize + width - 1)) / ((IBig::ONE << *width) - 1),
            Self::Maximum => (IBig::ONE << total_bits) - 1,
            Self::Zero => IBig::ZERO,
        };
        Decimal::from_binary(if is_negative { -value } else { value }, (-bits).into())
    }
}

fn generate_components() -> impl Strategy<Value = [(Component, bool); 4]> {
    let bytes = || prop::collection::vec(any::<u8>(), 61);
    let component = prop_oneof![
        3 => bytes().prop_map(Component::Random),
        1 => any::<u8>().prop_map(Component::Repeated),
        1 => bytes().prop_map(Component::Tiny),
        2 => (19..=24usize).prop_map(Component::MaxDigits),
        2 => Just(Component::Maximum),
        1 => Just(Component::Zero),
    ];
    prop::array::uniform4((component, any::<bool>()))
}

fn build_points(components: &[(Component, bool); 4], bits: i32) -> [Point; 2] {
    let [x, y, re, im] = components.each_ref().map(|(component, is_negative)| component.to_decimal(bits, *is_negative));
    [Point { re: x, im: y }, Point { re, im }]
}

#[track_caller]
fn assert_close(actual: &Point, expected: &Point, log2: f64) {
    let error = (actual - expected).to_dd_exp().narrow().log2();
    assert!(error <= log2, "the error is 2^{error}, and the tolerance 2^{log2}");
}

/// Iterates once at each of `precisions`, and compares with a more precise iteration from the same point.
fn assert_agrees<S: OrbitArithmetic>([z, c]: &[Point; 2], precisions: &[i32]) {
    let mut arithmetic = S::new(z, c, precisions[0]);
    assert_close(&arithmetic.exact_point(), z, TOLERANCE_BITS - f64::from(precisions[0]));
    let mut last = precisions[0];
    for &bits in precisions {
        let mut expected = BigIntFixed::new(&arithmetic.exact_point(), c, precisions[0] + 100);
        expected.advance(precisions[0] + 100);
        arithmetic.advance(bits);
        let point = arithmetic.point();
        let exact = arithmetic.exact_point();
        assert_close(&exact, &expected.exact_point(), TOLERANCE_BITS - f64::from(bits));
        let narrowed = exact.to_dd_exp().narrow();
        assert!((point - narrowed).log2() <= (narrowed.log2() - 50.0).max(-f64::from(bits.min(last))));
        let [re, im] = arithmetic.dd_point().in_units_of(narrowed.exponent);
        let [expected_re, expected_im] = exact.to_dd_exp().in_units_of(narrowed.exponent);
        assert!((re - expected_re).hi().hypot((im - expected_im).hi()) < 2f64.powi(-100));
        if point.exponent >= 2 {
            break;
        }
        last = bits;
    }
}

/// Precisions that decrease, as along an orbit, and increase again, as after a close approach to zero.
fn vary_precision(bits: i32) -> [i32; 7] {
    [bits, bits, bits * 3 / 4, bits / 2, 64, bits / 3, bits].map(|width| width.max(64))
}

/// A point near the Feigenbaum point and its own constant, whose orbit does not escape.
fn build_bounded_points(components: &[(Component, bool); 4], bits: i32) -> [Point; 2] {
    let scale = Decimal::from_binary(IBig::ONE, -12);
    let [_, Point { re, im }] = build_points(components, bits - 12);
    let c = Point { re: &(&re * &scale) - &Decimal::from_binary(359.into(), -8), im: &im * &scale };
    [c.clone(), c]
}

fn assert_always_agrees<S: OrbitArithmetic>(components: &[(Component, bool); 4], bits: i32) {
    assert_agrees::<S>(&build_points(components, bits), &vary_precision(bits));
    assert_agrees::<S>(&build_bounded_points(components, bits), &vary_precision(bits));
}

fn create_seeded_config(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

proptest! {
    #![proptest_config(create_seeded_config(300))]

    #[test]
    fn low_precision_arithmetic_matches_big_int(components in generate_components(), bits in 64..4000) {
        assert_always_agrees::<DoubleDouble>(&components, DoubleDouble::BITS);
        assert_always_agrees::<LimbFixed<2>>(&components, LimbFixed::<2>::BITS);
        assert_always_agrees::<LimbFixed<3>>(&components, LimbFixed::<3>::BITS);
        assert_always_agrees::<LimbFixed<4>>(&components, LimbFixed::<4>::BITS);
        assert_always_agrees::<LimbFixed<16>>(&components, LimbFixed::<16>::BITS);
        assert_always_agrees::<LimbFixed<8>>(&components, LimbFixed::<8>::BITS);
        assert_always_agrees::<SimdFixed>(&components, bits);
        assert_always_agrees::<BigIntFixed>(&components, bits);
    }
}

proptest! {
    #![proptest_config(create_seeded_config(24))]

    #[test]
    fn high_precision_simd_matches_big_int(components in generate_components(), bits in prop_oneof![4 => 4000..50_000, 1 => Just(400_000)]) {
        assert_always_agrees::<SimdFixed>(&components, bits);
    }

    #[test]
    fn big_int_matches_exact_decimals(components in generate_components(), bits in prop_oneof![64..1000, Just(45_000)]) {
        let [z, c] = build_points(&components, bits);
        let mut big = BigIntFixed::new(&z, &c, bits);
        big.advance(bits);
        let square = Point { re: &(&z.re * &z.re) - &(&z.im * &z.im), im: &(&z.re * &z.im) * &2.into() };
        assert_close(&big.exact_point(), &(&square + &c), 1.0 - f64::from(bits));
    }
}
