use std::sync::LazyLock;

use num_complex::Complex64;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};

use crate::geometry::Size;
use crate::number::{ComplexExp, LOG2_SCALE};
use crate::orbit::bla::step::BlaStep;
use crate::orbit::reference::Reference;
use crate::orbit::reference_orbit::ReferenceOrbit;
use crate::progress::Progress;
use crate::scene::Scene;

/// Each reference orbit as it was iterated, and with its BLA table.
static ORBITS: LazyLock<Vec<(ReferenceOrbit, Reference)>> = LazyLock::new(|| {
    let compute = |name| {
        let scene = Scene::place(name).unwrap();
        let orbit = ReferenceOrbit::from_scene(&scene, Size::new(64, 36).unwrap(), &Progress::new()).unwrap();
        let reference = pollster::block_on(orbit.to_reference(true, &Progress::new())).unwrap();
        (orbit, reference)
    };
    ["seahorse-e15", "ceiling-e25", "minibrot-e32", "flake-e157", "bench-e533"].map(compute).into()
});

fn evaluate_step(step: &BlaStep, dz: ComplexExp, dc: ComplexExp) -> ComplexExp {
    let w = dz + step.b_over_a * dc;
    let u = w.in_units_of(step.scale);
    step.a * w * (1.0 + step.terms.iter().rev().fold(Complex64::ZERO, |sum, term| (sum + term) * u)).into()
}

proptest! {
    #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn bla_step_matches_single_iterations(
        [orbit_index, node_index, step_index] in any::<[Index; 3]>(),
        is_initial_step in any::<bool>(),
        extra_bits in 0..=12,
        angles in [0.0..7.0, 0.0..7.0],
        margin_bits in [0.0..3.0, 0.0..3.0],
    ) {
        let (orbit, Reference { bla, .. }) = orbit_index.get(&ORBITS);
        let node = if is_initial_step { 0 } else { node_index.index(bla.nodes.len()) };
        prop_assume!(!bla.steps_from(node).is_empty());
        let step = step_index.get(bla.steps_from(node));
        let bounds = step.radius.tighten(extra_bits);
        let [dz, dc] = [(bounds.max_dz, 0), (bounds.max_dc, 1)].map(|(bound, i): (i32, usize)| {
            let magnitude = ComplexExp::from_log2(f64::from(bound) / f64::from(LOG2_SCALE) - margin_bits[i]);
            magnitude * Complex64::cis(angles[i]).into()
        });
        let start = bla.nodes[node].index + 1;
        prop_assert_eq!(start + step.length as u32, bla.nodes[step.target as usize].index);
        let points = &orbit.points()[start as usize..][..step.length as usize];
        let expected = points.iter().fold(dz, |dz, z| (z.narrow().mul_pow2(1) + dz) * dz + dc);
        let log2_scale = step.a.log2() + dz.log2().max(dc.log2() + step.b_over_a.log2().max(0.0));
        let log2_error = (evaluate_step(step, dz, dc) - expected).log2() - log2_scale;
        prop_assert!(log2_error < -f64::from(20 + extra_bits), "relative error 2^{log2_error} in {step:?}");
    }
}
