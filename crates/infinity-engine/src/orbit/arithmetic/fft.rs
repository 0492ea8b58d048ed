use std::collections::HashMap;
use std::f64::consts::PI;
use std::sync::Arc;

use num_complex::Complex64;
use rustfft::algorithm::Radix4;
use rustfft::{Fft, FftDirection, FftPlanner};

use crate::parallel;

/// The minimum transform length for which the two convolutions are parallel tasks.
const PARALLEL_LENGTH: usize = 4096;

/// The planner's algorithms are 7% of a web build, which therefore has only powers of two.
const HAS_PLANNER: bool = !cfg!(target_family = "wasm");
/// A transform's length is one of these times a power of two. Lengths with only small factors are the fast ones.
const BASE_LENGTHS: &[usize] = if HAS_PLANNER { &[8, 9, 12] } else { &[8] };

fn plan_transform(length: usize) -> Arc<dyn Fft<f64>> {
    if HAS_PLANNER {
        FftPlanner::new().plan_fft_forward(length)
    } else {
        Arc::new(Radix4::new(length, FftDirection::Forward))
    }
}

/// The transform of one length, and the weights that make it negacyclic.
struct Plan {
    transform: Arc<dyn Fft<f64>>,
    weights: Vec<Complex64>,
}

/// Squares a complex number's digits by FFT.
///
/// A cyclic square adds the trailing columns to the leading ones and a negacyclic one subtracts
/// them, so the mean of the two is the leading columns alone.
pub(super) struct FftSquarer {
    plans: HashMap<usize, Plan>,
    convolutions: [Convolution; 2],
}

/// The fields are only caches and scratch buffers.
impl Clone for FftSquarer {
    fn clone(&self) -> Self {
        Self::new()
    }
}

#[derive(Default)]
struct Convolution {
    values: Vec<Complex64>,
    scratch: Vec<Complex64>,
}

impl Convolution {
    /// Replaces the values by the conjugate of their cyclic square, times their number.
    #[inline(always)]
    fn square(&mut self, transform: &dyn Fft<f64>) {
        self.values.resize(transform.len(), Complex64::ZERO);
        self.scratch.resize(self.scratch.len().max(transform.get_inplace_scratch_len()), Complex64::ZERO);
        transform.process_with_scratch(&mut self.values, &mut self.scratch);
        // Between conjugations, the forward transform is its own inverse.
        self.values.iter_mut().for_each(|value| *value = (*value * *value).conj());
        transform.process_with_scratch(&mut self.values, &mut self.scratch);
    }
}

impl FftSquarer {
    /// The number of low bits of an `f64` that the rounding error of a transform may affect.
    pub const ERROR_BITS: f64 = 4.0;

    pub fn new() -> Self {
        Self { plans: HashMap::new(), convolutions: Default::default() }
    }

    /// Writes the leading columns of `x^2 - y^2` and `x y`, as many as `x` has digits.
    #[inline(always)]
    pub fn square(&mut self, x: &[f64], y: &[f64], [re, im]: [&mut [f64]; 2]) {
        // Exact orbits such as that of `i` are mostly zeros.
        let nonzero_length = x.iter().zip(y).rposition(|(&x, &y)| x != 0.0 || y != 0.0).map_or(1, |last| last + 1);
        let column_count = x.len().min(2 * nonzero_length);
        let lengths = BASE_LENGTHS.iter().map(|&base| base * column_count.div_ceil(base).next_power_of_two());
        let length = lengths.fold(usize::MAX, usize::min);
        let Plan { transform, weights } = self.plans.entry(length).or_insert_with(|| {
            let weight = |index| Complex64::cis(PI * index as f64 / length as f64);
            Plan { transform: plan_transform(length), weights: Vec::from_fn(length, weight) }
        });
        let [cyclic, negacyclic] = &mut self.convolutions;
        cyclic.values.clear();
        cyclic.values.extend(x[..nonzero_length].iter().zip(y).map(|(&x, &y)| Complex64::new(x, y)));
        negacyclic.values.clear();
        negacyclic.values.extend(cyclic.values.iter().zip(&*weights).map(|(digit, weight)| digit * weight));
        if length < PARALLEL_LENGTH {
            cyclic.square(&**transform);
            negacyclic.square(&**transform);
        } else {
            parallel::map(vec![&mut *cyclic, &mut *negacyclic], 1, |convolution| convolution.square(&**transform));
        }
        let scale = 0.5 / length as f64;
        let sums = cyclic.values.iter().zip(&negacyclic.values).zip(&*weights).map(|((a, b), weight)| a + b * weight);
        for (sum, (re, im)) in sums.zip(re[..column_count].iter_mut().zip(&mut *im)) {
            *re = (sum.re * scale).round_ties_even();
            *im = (sum.im * scale * -0.5).round_ties_even();
        }
        re[column_count..x.len()].fill(0.0);
        im[column_count..x.len()].fill(0.0);
    }
}
