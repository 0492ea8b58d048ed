//! Seeds for property tests, and wide-integer arithmetic that shares no code with the library.
#![allow(dead_code, reason = "each test file uses a subset")]

use dashu_int::IBig;
use infinity_engine::number::Decimal;
use proptest::test_runner::{Config, RngSeed};

pub fn create_seeded_config(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// `value * 2^bits`, parsed from the decimal text of `value`.
pub fn to_fixed_point(value: &Decimal, bits: usize) -> IBig {
    let text = value.to_string();
    let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = [whole, fraction].concat().parse::<IBig>().unwrap() << bits;
    let exponent = exponent.parse::<isize>().unwrap() - fraction.len() as isize;
    let power = IBig::from(10).pow(exponent.unsigned_abs());
    if exponent < 0 { digits / power } else { digits * power }
}

/// `z^2 + c`, all in units of `2^-bits`.
pub fn iterate_once([x, y]: &[IBig; 2], c: &[IBig; 2], bits: usize) -> [IBig; 2] {
    [((x * x - y * y) >> bits) + &c[0], ((x * y) >> (bits - 1)) + &c[1]]
}
