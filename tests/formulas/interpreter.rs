//! A formula's text, iterated in wide integers. It shares no code with the library.

use dashu_int::IBig;
use infinity_engine::number::num_complex::Complex64;
use infinity_engine::number::{ComplexExp, Point};

/// A complex number in units of `2^-BITS`.
pub type Fixed = [IBig; 2];
pub const BITS: usize = 1000;

pub fn from_complex_exp(z: ComplexExp) -> Fixed {
    const MANTISSA_BITS: i32 = 60;
    [z.mantissa.re, z.mantissa.im].map(|part| {
        let mantissa = IBig::from((part * 2f64.powi(MANTISSA_BITS)) as i64);
        (mantissa << (2 * BITS as i32 + z.exponent - MANTISSA_BITS).max(0) as usize) >> BITS
    })
}

pub fn to_complex_exp(z: &Fixed) -> ComplexExp {
    let [re, im] = z.each_ref().map(|part| part.to_f64().value());
    ComplexExp::new(Complex64::new(re, im), -(BITS as i32))
}

pub fn to_point(z: &Fixed) -> Point {
    let [re, im] = z.each_ref().map(|part| format!("{}e-{BITS}", part * IBig::from(5).pow(BITS)));
    Point::parse(&re, &im).unwrap()
}

pub fn from_point(point: &Point) -> Fixed {
    [&point.re, &point.im].map(|part| {
        let text = part.to_string();
        let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
        let fraction_length = mantissa.split_once('.').map_or(0, |(_, fraction)| fraction.len());
        let exponent = exponent.parse::<i32>().unwrap() - fraction_length as i32;
        let digits = mantissa.replace('.', "").parse::<IBig>().unwrap() << BITS;
        let power = IBig::from(10).pow(exponent.unsigned_abs() as usize);
        if exponent < 0 { digits / power } else { digits * power }
    })
}

pub fn add(a: &Fixed, b: &Fixed) -> Fixed {
    [&a[0] + &b[0], &a[1] + &b[1]]
}

pub fn subtract(a: &Fixed, b: &Fixed) -> Fixed {
    [&a[0] - &b[0], &a[1] - &b[1]]
}

fn multiply([a, b]: &Fixed, [c, d]: &Fixed) -> Fixed {
    [(a * c - b * d) >> BITS, (a * d + b * c) >> BITS]
}

/// Iteration number `iteration` of `formula`, whose lines are separated by semicolons.
pub fn iterate_once(formula: &str, iteration: u64, mut z: Fixed, c: &Fixed) -> Fixed {
    let lines: Vec<_> = formula.split(';').collect();
    let mut stored = z.clone();
    for word in lines[iteration as usize % lines.len()].split_whitespace() {
        let part = usize::from(word.ends_with('y'));
        match word {
            "absx" | "absy" => z[part] = (-&z[part]).max(z[part].clone()),
            "negx" | "negy" => z[part] = -&z[part],
            "sqr" => z = multiply(&z, &z),
            "store" => stored = z.clone(),
            "mul" => z = multiply(&z, &stored),
            _ => z = multiply(&z, &from_point(&word["scale{".len()..word.len() - 1].parse().unwrap())),
        }
    }
    add(&z, c)
}
