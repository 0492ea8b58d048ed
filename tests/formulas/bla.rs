//! Each kind of BLA step, against the same iterations taken singly.

use std::sync::LazyLock;

use infinity_engine::Progress;
use infinity_engine::number::ComplexExp;
use infinity_engine::number::num_complex::Complex64;
use infinity_engine::orbit::{BlaTable, ReferenceOrbit, ReferenceOrbitOptions};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};

use crate::interpreter::{Fixed, add, from_complex_exp, iterate_once, subtract, to_complex_exp, to_point};

/// Holomorphic, reflected, folded before and after the power, hybrid, and not conformal.
const FORMULAS: [&str; 11] = [
    "sqr",
    "sqr mul",
    "sqr sqr sqr sqr",
    "negy sqr",
    "absx absy sqr",
    "sqr absx",
    "negx absx store sqr mul absy sqr negy absy",
    "sqr; absy sqr scale{0.6,0.8}; sqr mul scale{1.5,0}",
    "absx absy mul",
    "negy mul mul",
    "sqr; absx sqr mul",
];
const ORBIT_LENGTH: u64 = 150;

struct Case {
    formula: &'static str,
    c: Fixed,
    points: Vec<Fixed>,
    table: BlaTable,
}

/// The orbit of `c`, until it escapes or has `ORBIT_LENGTH` iterations.
fn compute_points(formula: &str, c: &Fixed) -> Vec<Fixed> {
    let mut points = vec![Fixed::default()];
    while let Some(z) = points.last().filter(|z| points.len() as u64 <= ORBIT_LENGTH && to_complex_exp(z).exponent < 1)
    {
        points.push(iterate_once(formula, points.len() as u64 - 1, z.clone(), c));
    }
    points
}

/// For each formula, points at which a ray from zero leaves its set.
static CASES: LazyLock<Vec<Case>> = LazyLock::new(|| {
    const BISECTION_COUNT: i32 = 50;
    let create_case = |formula: &'static str, angle: f64| {
        let mut c = Fixed::default();
        for exponent in 0..BISECTION_COUNT {
            let candidate = add(&c, &from_complex_exp(ComplexExp::new(Complex64::cis(angle), -exponent)));
            if compute_points(formula, &candidate).len() as u64 > ORBIT_LENGTH {
                c = candidate;
            }
        }
        let options = ReferenceOrbitOptions::new(to_point(&c), ORBIT_LENGTH).with_precision_bits(300);
        let orbit = ReferenceOrbit::from_options(&options.with_formula(formula.parse().unwrap()), &Progress::new());
        let table = BlaTable::new(&orbit.unwrap(), &Progress::new()).unwrap();
        Case { formula, points: compute_points(formula, &c), c, table }
    };
    FORMULAS.into_iter().flat_map(|formula| [1.9, 3.4, 5.2].map(|angle| create_case(formula, angle))).collect()
});

#[test]
fn every_kind_of_formula_has_long_steps() {
    for formula in FORMULAS {
        let cases = CASES.iter().filter(|case| case.formula == formula);
        let steps: Vec<_> = cases.flat_map(|case| case.table.steps_from(1)).collect();
        assert!(steps.iter().any(|step| step.length() > 20), "{formula}");
        let is_linear = FORMULAS[8..].contains(&formula);
        assert!(steps.iter().all(|step| step.terms().is_empty() == is_linear), "{formula}");
    }
}

proptest! {
    #![proptest_config(Config { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn step_matches_single_iterations(
        [case_index, step_index] in any::<[Index; 2]>(),
        angles in [0.0..7f64, 0.0..7f64],
        margin_bits in [0.0..2f64, 0.0..2f64],
    ) {
        let Case { formula, c, points, table } = case_index.get(&CASES);
        let steps: Vec<_> = (0..ORBIT_LENGTH).flat_map(|start| table.steps_from(start).map(move |step| (start, step))).collect();
        prop_assume!(!steps.is_empty());
        let &(start, step) = step_index.get(&steps);
        let [dz, dc] = [(step.max_log2_dz(), 0), (step.max_log2_dc(), 1)].map(|(bound, index): (f64, usize)| {
            let log2 = bound - margin_bits[index];
            ComplexExp::new(Complex64::from_polar(log2.fract().exp2(), angles[index]), log2 as i32)
        });
        // Smaller results would be below the interpreter's precision.
        prop_assume!(dz.exponent.min(dc.exponent) > -700);
        let perturbed_c = add(c, &from_complex_exp(dc));
        let first = add(&points[start as usize], &from_complex_exp(dz));
        let end = start + step.length();
        let last = (start..end).fold(first, |z, iteration| iterate_once(formula, iteration, z, &perturbed_c));
        let expected = to_complex_exp(&subtract(&last, &points[end as usize]));
        let [log2_a, log2_b] = [step.a(), step.b()].map(|matrix| matrix.linear.log2().max(matrix.antilinear.log2()));
        let log2_scale = (log2_a + dz.log2().max(dc.log2())).max(log2_b + dc.log2());
        let log2_error = (step.apply(dz, dc) - expected).log2() - log2_scale;
        prop_assert!(log2_error < -20.0, "{formula}: relative error 2^{log2_error} from {start} in {step:?}");
    }
}
