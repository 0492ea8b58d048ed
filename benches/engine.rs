//! The number types, orbits, the finder and whole frames. `cargo bench -- orbit` runs one group.

use std::hint::black_box;
use std::ops::{Add, Mul};
use std::time::Duration;

use criterion::{Criterion, SamplingMode, Throughput};
use infinity_engine::number::{ComplexExp, DD, Decimal, Point, QS};
use infinity_engine::orbit::{ReferenceOrbit, find_minibrot};
use infinity_engine::{Options, Progress, Renderer, Scene, Size};
use num_complex::Complex64;

fn bench_numbers(criterion: &mut Criterion) {
    const STEPS: u64 = 1000;
    fn iterate<T: Copy + Add<Output = T> + Mul<Output = T>>(c: T) -> T {
        (0..STEPS).fold(black_box(c), |z, _| z * z + c)
    }
    let c: DD = "-1.9".parse().unwrap();
    let mut group = criterion.benchmark_group("square-and-add");
    group.throughput(Throughput::Elements(STEPS));
    group.bench_function("f64", |bench| bench.iter(|| iterate(c.hi())));
    group.bench_function("DD", |bench| bench.iter(|| iterate(c)));
    group.bench_function("QS", |bench| bench.iter(|| iterate(QS::from(c))));
    group.bench_function("ComplexExp", |bench| bench.iter(|| iterate(ComplexExp::from(Complex64::new(-0.1, 0.6)))));
    group.finish();

    let mut group = criterion.benchmark_group("decimal");
    for digits in [100, 100_000] {
        let text = format!("0.{}", "7".repeat(digits));
        let value: Decimal = text.parse().unwrap();
        group.bench_function(format!("parse/{digits}"), |bench| bench.iter(|| black_box(&text).parse::<Decimal>()));
        group.bench_function(format!("print/{digits}"), |bench| bench.iter(|| value.to_string()));
        group.bench_function(format!("multiply/{digits}"), |bench| bench.iter(|| &value * &value));
    }
}

fn bench_orbits(criterion: &mut Criterion) {
    const STEPS: u32 = 1000;
    // Inside the cardioid the derivative never grows, so every step uses the full precision.
    let point = Point::parse("-0.1", "0.6").unwrap();
    let mut group = criterion.benchmark_group("orbit");
    group.throughput(Throughput::Elements(STEPS.into())).sampling_mode(SamplingMode::Flat);
    for bits in [30, 100, 400, 4000, 40_000] {
        group.bench_function(format!("{bits}-bits"), |bench| {
            bench.iter(|| ReferenceOrbit::compute(&point, None, STEPS, bits, &Progress::new()).unwrap());
        });
    }
}

/// Times `job` on each of the built-in scenes in `names`.
fn bench_scenes(criterion: &mut Criterion, group: &str, names: &[&str], mut job: impl FnMut(&Scene, Size)) {
    let mut group = criterion.benchmark_group(group);
    group.sampling_mode(SamplingMode::Flat);
    for &name in names {
        let scene = Scene::place(name).unwrap().with_samples(1);
        let size = Size::new(1280, 720).unwrap();
        group.bench_function(name, |bench| bench.iter(|| job(&scene, size)));
    }
}

fn main() {
    let second = Duration::from_secs(1);
    let criterion = &mut Criterion::default()
        .sample_size(10)
        .warm_up_time(second)
        .measurement_time(2 * second)
        .configure_from_args();
    bench_numbers(criterion);
    bench_orbits(criterion);
    bench_scenes(criterion, "find", &["seahorse-e4", "ceiling-e25", "bench-e113", "bench-e533"], |scene, size| {
        black_box(find_minibrot(scene, size, &Progress::new()).unwrap());
    });
    let mut renderer = Renderer::new(Options::default()).unwrap();
    let frames = ["home", "seahorse-e4", "ceiling-e25", "bench-e113", "bench-e533", "julia-e20"];
    bench_scenes(criterion, "frame", &frames, |scene, size| {
        assert_eq!(renderer.time(scene, size).unwrap().gpu_failure, None);
    });
    criterion.final_summary();
}
