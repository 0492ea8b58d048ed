//! Measures the precision of quad-single arithmetic as compiled for the device.

use std::sync::Arc;

use wgpu::BufferUsages;

use super::kernel::{Kernel, TwoProductMethod};
use super::pipeline_cache::Gpu;
use super::recorder::{Binding, Workgroups};
use super::submitter::Submitter;
use super::upload::Upload;
use crate::error::{GpuError, Result};
use crate::number::{DD, QS};
use crate::progress::Progress;

const REQUIRED_BITS: f64 = 88.0;

/// The bits of quad-single arithmetic that are correct on a device, at worst, with each two-product method.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct SelfTest {
    /// With [`TwoProductMethod::Fma`].
    pub fused_bits: f64,
    /// With [`TwoProductMethod::Split`].
    pub split_bits: f64,
}

impl SelfTest {
    /// The faster method that works. With `None`, the CPU renders what needs extended precision.
    pub fn preferred_method(&self) -> Option<TwoProductMethod> {
        let methods = [(self.fused_bits, TwoProductMethod::Fma), (self.split_bits, TwoProductMethod::Split)];
        methods.into_iter().find(|&(bits, _)| bits >= REQUIRED_BITS).map(|(_, method)| method)
    }
}

/// The method for a device's extended-precision kernels. The self-test runs once for each device.
pub(crate) async fn get_two_product_method(gpu: &Arc<Gpu>, progress: &Progress) -> Result<TwoProductMethod> {
    if let Some(&method) = gpu.two_product_method.get() {
        return Ok(method);
    }
    let test = run_self_test(gpu, progress).await?;
    log::debug!("{test:?}");
    let error =
        GpuError::InaccurateArithmetic { bits: test.fused_bits.max(test.split_bits), required_bits: REQUIRED_BITS };
    let method = test.preferred_method().ok_or(error)?;
    Ok(*gpu.two_product_method.get_or_init(|| method))
}

pub(crate) async fn run_self_test(gpu: &Arc<Gpu>, progress: &Progress) -> Result<SelfTest> {
    // A chaotic orbit fills every limb, and every other sum cancels.
    let orbit = std::iter::successors(Some(DD::from(0.3)), |&x| Some(x * x - DD::from(1.9)));
    let operands: Vec<_> = orbit.skip(8).take(257).collect();
    let to_pair = |(pair, index): (&[DD], i32)| {
        [pair[0], if index % 2 == 0 { pair[1] } else { pair[1] * 2f64.powi(-index / 4) - pair[0] }].map(QS::from)
    };
    let pairs: Vec<_> = operands.windows(2).zip(0..).map(to_pair).collect();
    let count_bits = |results: Vec<[QS; 2]>| {
        let errors = pairs.iter().zip(results).flat_map(|(pair, results)| {
            let [a, b] = pair.map(DD::from);
            let [sum, product] = results.map(DD::from);
            [(sum - (a + b)).hi() / a.hi().abs().max(b.hi().abs()), (product - a * b).hi() / (a * b).hi()]
        });
        -errors.map(f64::abs).max_by(f64::total_cmp).unwrap_or(1.0).log2()
    };
    Ok(SelfTest {
        fused_bits: count_bits(compute_sums_and_products(gpu, &pairs, TwoProductMethod::Fma, progress).await?),
        split_bits: count_bits(compute_sums_and_products(gpu, &pairs, TwoProductMethod::Split, progress).await?),
    })
}

pub(super) async fn compute_sums_and_products(
    gpu: &Arc<Gpu>,
    pairs: &[[QS; 2]],
    method: TwoProductMethod,
    progress: &Progress,
) -> Result<Vec<[QS; 2]>> {
    let size = size_of_val(pairs) as u64;
    let results = gpu.catch_errors(|| {
        Ok(gpu.create_buffer("infinity self-test results", size, BufferUsages::STORAGE | BufferUsages::COPY_SRC))
    })?;
    let mut submitter = Submitter::new(gpu.clone())?;
    let submission = submitter.submit(progress, |recorder| {
        let operands = Upload::new(gpu, "infinity self-test operands", &[&[Default::default()], pairs].concat())?;
        let bindings = [Binding::Upload(&operands), Binding::Buffer(&results)];
        recorder.run(Kernel::SelfTest(method), &bindings, Workgroups::Direct([pairs.len() as u32, 1, 1]))
    });
    submission.await?;
    submitter.read(progress, &results, size, bytemuck::pod_collect_to_vec).await
}
