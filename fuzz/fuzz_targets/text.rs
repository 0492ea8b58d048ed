//! Every parser of text. Whatever one accepts must read back unchanged from its own text.
#![no_main]

use std::fmt::{Debug, Display};
use std::str::FromStr;

use infinity_engine::number::{DD, Decimal, Point, QS};
use infinity_engine::{Color, Curve, Scene, Size, formats};

fn assert_round_trip<T: FromStr<Err: Debug> + Display + Debug + PartialEq>(value: T) {
    assert_eq!(value.to_string().parse::<T>().unwrap(), value);
}

fn check_parser<T: FromStr<Err: Debug> + Display + Debug + PartialEq>(text: &str) {
    if let Ok(value) = text.parse::<T>() {
        assert_round_trip(value);
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    for check in [
        check_parser::<Decimal>,
        check_parser::<DD>,
        check_parser::<QS>,
        check_parser::<Color>,
        check_parser::<Curve>,
        check_parser::<Size>,
        check_parser::<Scene>,
    ] {
        check(text);
    }
    if let Ok(point) = text.parse::<Point>() {
        assert_eq!(format!("{}, {}", point.re, point.im).parse(), Ok(point));
    }
    if let Ok(imported) = formats::parse(text) {
        assert_round_trip(imported.value);
    }
});
