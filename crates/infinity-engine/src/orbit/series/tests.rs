use dashu_int::IBig;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use super::SeriesJob;
use super::fixed::{Accumulator, ComplexFixed};
use crate::geometry::Offset;
use crate::number::ComplexExp;
use crate::orbit::arithmetic::dispatch::AnyArithmetic;
use crate::orbit::builder::{OrbitJob, OrbitParams, compute_sample_size};
use crate::orbit::reference::ReferenceBuilder;
use crate::progress::Progress;
use crate::scene::Scene;

fn generate_integer() -> impl Strategy<Value = IBig> {
    let byte = prop_oneof![Just(0), Just(u8::MAX), any::<u8>()];
    prop::collection::vec(byte, 0..40).prop_map(|bytes| IBig::from_le_bytes(&bytes))
}

proptest! {
    #![proptest_config(Config { cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn sum_of_products_matches_integer_arithmetic(
        factors in prop::collection::vec(prop::array::uniform4(generate_integer()), 0..33),
        dropped_bits in 0..700usize,
    ) {
        let pairs: Vec<_> = factors.iter().cloned().map(|[a, b, c, d]| (ComplexFixed([a, b]), ComplexFixed([c, d]))).collect();
        let actual = Accumulator::default().sum_products(pairs.iter().map(|(a, b)| (a, b)), -(dropped_bits as i32));
        let re: IBig = factors.iter().map(|[a, b, c, d]| a * c - b * d).sum();
        let im: IBig = factors.iter().map(|[a, b, c, d]| a * d + b * c).sum();
        prop_assert_eq!(actual.0, [re, im].map(|part| part / (IBig::ONE << dropped_bits)));
    }

    #[test]
    fn orbit_with_gaps_matches_stepped_orbit(
        name in select(&["minibrot-e32", "bench-e50", "bench-e113", "flake-e157"][..]),
        [x, y] in [-0.5..0.5, -0.5..0.5],
    ) {
        const LOG2_VIEW_RADIUS: i32 = 6;
        let mut scene = Scene::place(name).unwrap();
        scene.viewport.pan(Offset { x, y }).unwrap();
        let log2_pixel_size = compute_sample_size(&scene.viewport, 2 << LOG2_VIEW_RADIUS).exponent;
        let params = OrbitParams {
            reference_point: scene.viewport.center().clone(),
            fractal: scene.fractal(),
            iteration_limit: scene.iterations.unwrap(),
            log2_pixel_size,
            log2_view_radius: Some(LOG2_VIEW_RADIUS),
            max_log2_gap_offset: Some(log2_pixel_size + LOG2_VIEW_RADIUS + 1),
        };
        let progress = Progress::new();
        let mut job = OrbitJob::new(&params, AnyArithmetic::select_fastest);
        let mut series_job = SeriesJob::new(&job.config);
        let end = pollster::block_on(series_job.run(u32::MAX.into(), &progress)).unwrap().unwrap();
        let mut builder = ReferenceBuilder::from_series_job(&mut series_job);
        let ranges = pollster::block_on(job.append_critical_orbits(end, &mut builder, &progress)).unwrap();
        let reference = pollster::block_on(builder.build(&params, ranges, &progress)).unwrap();
        prop_assert!(reference.has_gaps());

        let mut stepped: Vec<ComplexExp> = Vec::new();
        let stepped_end = job.run::<ComplexExp>(&progress, |_, z| stepped.push(z)).unwrap().unwrap();
        prop_assert_eq!((end.iteration, end.termination), (stepped_end.iteration, stepped_end.termination));
        for node in &reference.bla.nodes {
            let expected = stepped[node.iteration as usize];
            prop_assert!((node.z - expected).log2() <= expected.log2() - 45.0, "{node:?}, expected {expected:?}");
        }
    }
}
