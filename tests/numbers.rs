//! The number types against wide integers.

use std::hash::{BuildHasher, RandomState};

use dashu_int::IBig;
use dashu_int::ops::{Abs, BitTest, SquareRoot, UnsignedAbs};
use infinity_engine::limits;
use infinity_engine::number::twofloat::TwoFloat;
use infinity_engine::number::{DD, Decimal, ParseNumberError, Point, QS};
use proptest::prelude::*;

mod exact;

/// Bits after the binary point: enough to hold any product here exactly.
const BITS: usize = 1400;

fn sum_to_fixed(limbs: &[f64]) -> IBig {
    let convert_limb = |&limb: &f64| {
        let (fraction, exponent) = libm::frexp(limb);
        IBig::from(libm::ldexp(fraction, 53) as i64) << (BITS as i32 + exponent - 53) as usize
    };
    limbs.iter().map(convert_limb).sum()
}

fn dd_to_fixed(value: DD) -> IBig {
    sum_to_fixed(&[value.hi(), value.lo()])
}

fn qs_to_fixed(value: QS) -> IBig {
    sum_to_fixed(&value.0.map(f64::from))
}

#[track_caller]
fn assert_within(actual: IBig, expected: &IBig, scale: &IBig, bits: usize) {
    let error = (actual - expected).abs();
    assert!(&error << bits <= scale.abs(), "only {} of {bits} bits", scale.bit_len() as i64 - error.bit_len() as i64);
}

/// Mantissas that are random, or at the edges where carries propagate furthest.
fn generate_mantissa() -> impl Strategy<Value = f64> {
    let magnitude =
        prop_oneof![4 => 1.0..2.0f64, 1 => Just(1.0), 1 => Just(2.0 - f64::EPSILON), 1 => Just(1.0 + f64::EPSILON)];
    (magnitude, any::<bool>()).prop_map(|(magnitude, is_negative)| if is_negative { -magnitude } else { magnitude })
}

fn generate_dd(max_exponent: i32) -> impl Strategy<Value = DD> {
    (generate_mantissa(), generate_mantissa(), -max_exponent..=max_exponent, prop_oneof![4 => 54..56, 1 => 56..90])
        .prop_map(|(hi, lo, exponent, gap)| DD::sum(libm::ldexp(hi, exponent), libm::ldexp(lo, exponent - gap)))
}

/// Two numbers, of which the second often cancels the leading bits of the first, or all of them.
fn generate_dd_pair(max_exponent: i32) -> impl Strategy<Value = (DD, DD)> {
    let cancelling = (generate_dd(max_exponent), generate_dd(0), 1..120i32)
        .prop_map(|(a, b, bits)| (a, a * b * libm::ldexp(1.0, -bits) - a));
    prop_oneof![(generate_dd(max_exponent), generate_dd(max_exponent)), cancelling]
}

/// A number's text, with its digits and its power of ten.
fn generate_decimal_text() -> impl Strategy<Value = (String, IBig, i32)> {
    ("[-+]?", "[0-9]{1,40}", "[0-9]{0,150}", -100..100).prop_map(|(sign, whole, fraction, exponent)| {
        let digits = format!("{sign}{whole}{fraction}").parse().unwrap();
        (format!("{sign}{whole}.{fraction}e{exponent}"), digits, exponent - fraction.len() as i32)
    })
}

fn create_decimal(digits: IBig, exponent: i32) -> Decimal {
    format!("{digits}e{exponent}").parse().unwrap()
}

proptest! {
    #![proptest_config(exact::create_seeded_config(5000))]

    #[test]
    fn dd_precision_holds_under_cancellation((a, b) in generate_dd_pair(100)) {
        let x = dd_to_fixed(a);
        let y = dd_to_fixed(b);
        for (actual, expected) in [(a + b, &x + &y), (a - -b, &x + &y), (a - b, &x - &y), (a * b, (&x * &y) >> BITS)] {
            assert_within(dd_to_fixed(actual), &expected, &expected, 103);
        }
        let quotient = (&x << BITS) / &y;
        assert_within(dd_to_fixed(a / b), &quotient, &quotient, 102);
        prop_assert_eq!(a.partial_cmp(&b), Some(x.cmp(&y)));
    }

    #[test]
    fn qs_precision_holds_under_cancellation((a, b) in generate_dd_pair(8), c in generate_dd(0)) {
        let split = QS::from(a);
        assert_within(qs_to_fixed(split), &dd_to_fixed(a), &dd_to_fixed(a), 95);
        let a = split;
        let b = QS::from(b);
        let c = QS::from(c);
        let x = qs_to_fixed(a);
        let y = qs_to_fixed(b);
        let larger = (&x).abs().max((&y).abs());
        assert_within(qs_to_fixed(a + b), &(&x + &y), &larger, 90);
        assert_within(qs_to_fixed(a - b), &(&x - &y), &larger, 90);
        let product = (&x * qs_to_fixed(c)) >> BITS;
        assert_within(qs_to_fixed(a * c), &product, &product, 88);
        let [product, uncancelled] = [x + y, larger].map(|factor| (factor * qs_to_fixed(c)) >> BITS);
        assert_within(qs_to_fixed((a + b) * c), &product, &uncancelled, 88);
    }

    #[test]
    fn abs_and_sqrt_match_integers(a in generate_dd(100), (b, c) in generate_dd_pair(8)) {
        let integer_sqrt = |value: IBig| IBig::from((value.unsigned_abs() << BITS).sqrt());
        prop_assert_eq!(dd_to_fixed(a.abs()), dd_to_fixed(a).abs());
        let expected = integer_sqrt(dd_to_fixed(a));
        assert_within(dd_to_fixed(a.abs().sqrt()), &expected, &expected, 103);
        // A sum that cancels may have a zero leading limb. The scale keeps its root's last limb from underflowing.
        let [b, c] = [b, c].map(|term| QS::from(term * 2f64.powi(80)));
        for value in [b, b + c] {
            prop_assert_eq!(qs_to_fixed(value.abs()), qs_to_fixed(value).abs());
            let expected = integer_sqrt(qs_to_fixed(value));
            assert_within(qs_to_fixed(value.abs().sqrt()), &expected, &expected, 94);
        }
    }

    #[test]
    fn qs_division_and_ordering_match_integers((a, b) in generate_dd_pair(8)) {
        let [a, b] = [a, b].map(QS::from);
        let expected = (qs_to_fixed(a) << BITS) / qs_to_fixed(b);
        assert_within(qs_to_fixed(a / b), &expected, &expected, 94);
        for (left, right) in [(a, b), (a, -b), (a, a), (a + b, QS::default()), ((a + b) - b, a)] {
            prop_assert_eq!(left.partial_cmp(&right), Some(qs_to_fixed(left).cmp(&qs_to_fixed(right))));
        }
    }

    #[test]
    fn assignment_operators_match_binary_operators(a in generate_dd(8), b in generate_dd(8), c in generate_dd(8)) {
        let mut value = a;
        value += b;
        value *= c;
        value -= a;
        value /= b;
        value *= 3.0;
        prop_assert_eq!(value, ((a + b) * c - a) / b * 3.0);
        let [a, b, c] = [a, b, c].map(QS::from);
        let mut value = a;
        value += b;
        value *= c;
        value -= a;
        value /= b;
        prop_assert_eq!(value.0, (((a + b) * c - a) / b).0);
    }

    #[test]
    fn twofloat_conversions_preserve_value(a in generate_dd(8)) {
        let converted = TwoFloat::from(a);
        prop_assert_eq!(sum_to_fixed(&[converted.hi(), converted.lo()]), dd_to_fixed(a));
        prop_assert_eq!(DD::from(converted), a);
        let split = QS::from(converted);
        assert_within(qs_to_fixed(split), &dd_to_fixed(a), &dd_to_fixed(a), 95);
        let joined = TwoFloat::from(split);
        assert_within(sum_to_fixed(&[joined.hi(), joined.lo()]), &qs_to_fixed(split), &qs_to_fixed(split), 104);
    }
}

proptest! {
    #![proptest_config(exact::create_seeded_config(1000))]

    #[test]
    fn dd_and_qs_text_is_exact(a in generate_dd(900), b in generate_dd(20)) {
        prop_assert_eq!(a.to_string().parse(), Ok(a));
        prop_assert_eq!(exact::to_fixed_point(&b.to_string().parse().unwrap(), BITS), dd_to_fixed(b));
        let b = QS::from(b);
        prop_assert_eq!(exact::to_fixed_point(&b.to_string().parse().unwrap(), BITS), qs_to_fixed(b));
        prop_assert_eq!(qs_to_fixed(b.to_string().parse().unwrap()), qs_to_fixed(b));
    }

    #[test]
    fn decimal_text_round_trips((text, digits, exponent) in generate_decimal_text()) {
        let value: Decimal = text.parse().unwrap();
        let power = IBig::from(10).pow(exponent.unsigned_abs() as usize);
        let expected = if exponent < 0 { (digits << BITS) / power } else { (digits << BITS) * power };
        prop_assert_eq!(&exact::to_fixed_point(&value, BITS), &expected);
        prop_assert_eq!(value.to_string().parse(), Ok(value.clone()));
        prop_assert_eq!(Ok(value.to_f64()), text.parse());
        assert_within(dd_to_fixed(text.parse().unwrap()), &expected, &expected, 105);
    }

    #[test]
    fn decimal_arithmetic_is_exact(
        (a, x, x_power) in generate_decimal_text(),
        (b, y, y_power) in generate_decimal_text(),
    ) {
        let [a, b]: [Decimal; 2] = [a, b].map(|text| text.parse().unwrap());
        prop_assert_eq!((&a * &b).to_string(), create_decimal(&x * &y, x_power + y_power).to_string());
        let power = x_power.min(y_power);
        let [x, y] = [(x, x_power), (y, y_power)]
            .map(|(digits, exponent)| digits * IBig::from(10).pow((exponent - power) as usize));
        prop_assert_eq!((&a + &b).to_string(), create_decimal(&x + &y, power).to_string());
        prop_assert_eq!((&a - &b).to_string(), create_decimal(&x - &y, power).to_string());
        prop_assert_eq!((&(&a + &b) - &a).to_string(), b.to_string());
        prop_assert_eq!(a.cmp(&b), x.cmp(&y));
        prop_assert_eq!((&a + &b).cmp(&a), y.cmp(&IBig::ZERO));
    }

    #[test]
    fn finite_f64_round_trips_through_decimal(value in prop::num::f64::ANY) {
        prop_assert_eq!(Decimal::from_f64(value).map(|exact| exact.to_f64()), value.is_finite().then_some(value));
    }
}

#[test]
fn special_values_order_and_sqrt_like_f64() {
    let values = [f64::NEG_INFINITY, -4.0, -0.0, 0.0, 4.0, f64::INFINITY, f64::NAN];
    let to_qs = |value: f64| QS([value as f32, 0.0, 0.0, 0.0]);
    for a in values {
        for b in values {
            assert_eq!(DD::from(a).partial_cmp(&DD::from(b)), a.partial_cmp(&b), "{a}, {b}");
            assert_eq!(to_qs(a).partial_cmp(&to_qs(b)), a.partial_cmp(&b), "{a}, {b}");
        }
        assert_eq!(DD::from(a).sqrt().hi().to_string(), a.sqrt().to_string());
    }
    assert_eq!(to_qs(0.0).sqrt(), to_qs(0.0));
    assert!(to_qs(-4.0).sqrt().0[0].is_nan());
    assert!(QS([1e38, 1.0, 1e-45, 0.0]) > QS([1e38, 1.0, 0.0, 0.0]));
}

#[test]
fn qs_equality_is_by_value() {
    // The text reads back with the tie in the last two limbs rounded the other way.
    let tie = QS([2124030.0, 4.0737094e-38, 1e-45, 0.0]);
    assert_eq!(tie.to_string().parse(), Ok(tie));
    assert_eq!(QS([0.0, 1.0, 0.0, 0.0]), QS([1.0, 0.0, 0.0, 0.0]));
    assert_ne!(QS([1e38, 1.0, 1e-45, 0.0]), QS([1e38, 1.0, 0.0, 0.0]));
    let [infinite, nan] = [f32::INFINITY, f32::NAN].map(|limb| QS([limb, 0.0, 0.0, 0.0]));
    assert_eq!([infinite, -infinite, nan].map(|other| other == infinite), [true, false, false]);
    assert_ne!(nan, nan);
}

#[test]
fn malformed_text_is_rejected() {
    for text in ["", "-", ".", "e5", "1e", "1e+", "1.2.3", "--1", "0x10", "NaN", "inf", "1,5,5", "١"] {
        assert_eq!(text.parse::<Decimal>(), Err(ParseNumberError::Malformed), "{text}");
    }
    for text in ["1e1000000000", "1e-1000000000", "1e99999999999999999999", &"7".repeat(limits::DIGITS + 1)] {
        assert_eq!(text.parse::<Decimal>(), Err(ParseNumberError::OutOfRange));
    }
    assert_eq!("1e309".parse::<DD>(), Err(ParseNumberError::OutOfRange));
    assert_eq!("1e39".parse::<QS>(), Err(ParseNumberError::OutOfRange));
    assert_eq!(
        ["-1e2000000", "1e-2000000"].map(|text| text.parse::<Decimal>().unwrap().to_f64()),
        [-f64::INFINITY, 0.0]
    );
}

proptest! {
    #[test]
    fn equal_decimals_hash_equally(mantissa: i64, exponent in -400..400, padding_exponent in -900..900) {
        let value: Decimal = format!("{mantissa}e{exponent}").parse().unwrap();
        let padding: Decimal = format!("1e{padding_exponent}").parse().unwrap();
        let padded = &value + &padding - &padding;
        let state = RandomState::new();
        prop_assert_eq!(&padded, &value);
        prop_assert_eq!(state.hash_one(&padded), state.hash_one(&value));
        prop_assert_ne!(state.hash_one(&value + padding), state.hash_one(&value));
    }

    #[test]
    fn decimal_rounds_to_the_nearest_f64(mantissa: i128, exponent in -360..300) {
        let text = format!("{mantissa}e{exponent}");
        prop_assert_eq!(text.parse::<Decimal>().unwrap().to_f64(), text.parse::<f64>().unwrap());
    }
}

#[test]
fn operators_accept_owned_operands() {
    let [two, three] = [2, 3].map(Decimal::from);
    assert_eq!(-(&two * &three + &two) - &three * two, Decimal::from(-14));
    let parse_point = |text: &str| text.parse::<Point>().unwrap();
    assert_eq!(-(parse_point("1, 2") + parse_point("0.5, 1e-40")) - &parse_point("1, -2"), parse_point("-2.5, -1e-40"));
}
