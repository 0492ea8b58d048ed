//! Chooses the kernel of each pass, uploads its reference and compiles its pipelines.

use std::any::Any;
use std::sync::{Arc, Weak};

use super::job::PassKind;
use super::pack::{PackedReference, pack_exact_reference, pack_reference};
use crate::error::Result;
use crate::gpu::kernel::{Arithmetic, Kernel, SampleKernel};
use crate::gpu::pipeline_cache::Gpu;
use crate::gpu::self_test::get_two_product_method;
use crate::gpu::upload::Upload;
use crate::orbit::builder::OrbitRanges;
use crate::progress::Progress;
use crate::samples::params::{IterationParams, PrecisionStrategy};
use crate::samples::texel::Texel;

/// The highest iteration limit of a kernel with 32-bit counts.
pub(crate) const MAX_NARROW_LIMIT: u64 = u32::MAX as u64 - 1;

#[derive(Debug)]
pub(super) struct ReferenceBuffers {
    pub orbit: Upload,
    pub table: Upload,
    pub ranges: OrbitRanges,
    pub steps_offset: u32,
    pub lookup_offset: u32,
    pub ranges_offset: u32,
    is_paged: bool,
    /// The reference that it was packed from, and for which kernel.
    source: Weak<dyn Any + Send + Sync>,
    arithmetic: Arithmetic,
}

/// A pass that can be recorded without waiting for a compiler or an upload.
#[derive(Clone, Debug)]
pub(crate) struct PreparedPass {
    pub kernel: SampleKernel,
    /// The state of the samples that it starts.
    pub(super) start_state: u32,
    /// `None` for direct iteration.
    pub(super) reference: Option<Arc<ReferenceBuffers>>,
}

impl PartialEq for PreparedPass {
    fn eq(&self, other: &Self) -> bool {
        self.kernel == other.kernel
            && self.reference.as_ref().map(Arc::as_ptr) == other.reference.as_ref().map(Arc::as_ptr)
    }
}

/// The uploads of the references that still exist. Clones share them.
#[derive(Clone, Debug, Default)]
pub(crate) struct ReferenceCache(Vec<Arc<ReferenceBuffers>>);

impl ReferenceCache {
    pub async fn prepare_pass(
        &mut self,
        gpu: &Arc<Gpu>,
        params: &IterationParams,
        kind: PassKind,
        progress: &Progress,
    ) -> Result<PreparedPass> {
        use PassKind::{GlitchCorrection, Primary};
        use PrecisionStrategy::{Baseline, Exact, Perturbation};
        self.0.retain(|buffers| buffers.source.strong_count() > 0);
        let formula = gpu.register_formula(&params.formula);
        let (arithmetic, reference) = match (&params.strategy, kind) {
            (Perturbation { allow_direct_f32: true, .. }, Primary) => (Arithmetic::DirectF32, None),
            (Perturbation { .. }, Primary) if params.allow_direct_f64 && formula.is_none() && gpu.has_fast_f64 => {
                (Arithmetic::DirectF64, None)
            }
            (Perturbation { reference, .. } | Baseline(reference, _), Primary) => {
                let arithmetic = Arithmetic::PerturbationF32;
                (arithmetic, Some(self.upload(gpu, reference, arithmetic, &reference.ranges, pack_reference::<1>)?))
            }
            (Perturbation { reference, .. }, GlitchCorrection) => {
                let arithmetic = Arithmetic::PerturbationDoubleSingle(get_two_product_method(gpu, progress).await?);
                (arithmetic, Some(self.upload(gpu, reference, arithmetic, &reference.ranges, pack_reference::<2>)?))
            }
            (Exact(reference) | Baseline(_, reference), _) => {
                let arithmetic = Arithmetic::PerturbationQuadSingle(get_two_product_method(gpu, progress).await?);
                (arithmetic, Some(self.upload(gpu, reference, arithmetic, &reference.ranges, pack_exact_reference)?))
            }
        };
        let has_gaps = params.strategy.reference().is_some_and(|reference| reference.has_gaps());
        let is_baseline = matches!(params.strategy, Baseline(..));
        let kernel = SampleKernel {
            arithmetic,
            has_distance: params.layout.has_distance,
            is_baseline,
            formula,
            // Without skipping, no sample reaches 2^32 iterations.
            has_wide_count: reference.is_some()
                && !is_baseline
                && (params.iteration_limit > MAX_NARROW_LIMIT || has_gaps),
            is_paged: reference.as_ref().is_some_and(|buffers| buffers.is_paged),
        };
        compile_pass(gpu, kernel, progress).await?;
        Ok(PreparedPass {
            kernel,
            start_state: if kind == Primary { Texel::PENDING } else { Texel::GLITCHED },
            reference,
        })
    }

    /// Whether the reference of `params` has been uploaded for glitch correction.
    pub fn has_glitch_pass(&self, params: &IterationParams) -> bool {
        let is_match = |buffers: &Arc<ReferenceBuffers>, reference| {
            buffers.arithmetic != Arithmetic::PerturbationF32
                && std::ptr::addr_eq(buffers.source.as_ptr(), Arc::as_ptr(reference))
        };
        params.strategy.reference().is_some_and(|reference| self.0.iter().any(|buffers| is_match(buffers, reference)))
    }

    fn upload<R: Send + Sync + 'static>(
        &mut self,
        gpu: &Gpu,
        reference: &Arc<R>,
        arithmetic: Arithmetic,
        ranges: &OrbitRanges,
        pack: fn(&R) -> PackedReference,
    ) -> Result<Arc<ReferenceBuffers>> {
        let source = Arc::downgrade(reference) as Weak<dyn Any + Send + Sync>;
        if let Some(buffers) =
            self.0.iter().find(|buffers| buffers.arithmetic == arithmetic && buffers.source.ptr_eq(&source))
        {
            return Ok(buffers.clone());
        }
        let PackedReference { orbit, table, steps_offset, lookup_offset, ranges_offset } = pack(reference);
        let is_paged = size_of_val(&orbit[..]).max(size_of_val(&table[..])) as u64 > gpu.get_max_binding_size();
        let buffers = gpu.catch_errors(|| {
            let orbit =
                if is_paged { Upload::new_paged } else { Upload::new }(gpu, "infinity reference orbit", &orbit)?;
            let table = if is_paged { Upload::new_paged } else { Upload::new }(gpu, "infinity BLA table", &table)?;
            Ok(Arc::new(ReferenceBuffers {
                orbit,
                table,
                ranges: ranges.clone(),
                steps_offset,
                lookup_offset,
                ranges_offset,
                is_paged,
                source,
                arithmetic,
            }))
        })?;
        self.0.push(buffers.clone());
        Ok(buffers)
    }
}

pub(crate) async fn compile_pass(gpu: &Gpu, kernel: SampleKernel, progress: &Progress) -> Result<()> {
    for kernel in kernel.get_series_kernel().into_iter().chain([Kernel::Samples(kernel)]) {
        progress.yield_if_expired().await?;
        gpu.get_compute_pipeline(kernel)?;
    }
    progress.yield_if_expired().await
}
