//! A device and its shared state: compiled pipelines, peak throughputs and the self-test's result.

use std::collections::HashMap;
use std::hash::Hash;
use std::ops::Deref;
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use wgpu::ShaderStages;

use super::context::GpuContext;
use super::kernel::{FormulaId, Kernel, READ, RenderShader, SampleKernel, ShaderDescriptor, TwoProductMethod, UNIFORM};
use super::linker::link_module;
use super::pacing::{MIN_HARDWARE_THROUGHPUT, get_max_pass_area};
use crate::error::Result;
use crate::formula::Formula;
use crate::parallel::lock;
use crate::scene::ColorShader;
use crate::schedule::Throughput;

#[derive(Clone, Debug)]
pub(crate) struct Pipeline<P> {
    pub pipeline: P,
    layout: wgpu::BindGroupLayout,
}

impl<P> Pipeline<P> {
    /// Binds `resources` by their index.
    pub fn create_bind_group<'a>(
        &self,
        gpu: &GpuContext,
        resources: impl IntoIterator<Item = Option<wgpu::BindingResource<'a>>>,
    ) -> wgpu::BindGroup {
        let to_entry =
            |(resource, binding): (Option<_>, u32)| Some(wgpu::BindGroupEntry { binding, resource: resource? });
        let entries: Vec<_> = resources.into_iter().zip(0..).filter_map(to_entry).collect();
        gpu.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: Some("infinity"),
            layout: &self.layout,
            entries: &entries,
        })
    }
}

type PipelineMap<K, P> = HashMap<(K, Option<ColorShader>), Pipeline<P>>;

#[derive(Debug)]
pub(crate) struct Gpu {
    context: GpuContext,
    /// Whether the device belongs to a host, whose frames must interleave with our submissions.
    pub is_shared: bool,
    /// Whether `f64` is fast enough to use where it suffices.
    pub has_fast_f64: bool,
    /// Whether timestamps can be resolved only once their submission has completed, as on Apple GPUs.
    pub resolves_timestamps_late: bool,
    /// Whether shaders compute the worst results that WGSL allows.
    #[cfg(test)]
    pub is_worst_case: bool,
    /// The self-test's choice, once it has run.
    pub two_product_method: OnceLock<TwoProductMethod>,
    formulas: Mutex<Vec<Formula>>,
    compute_pipelines: Mutex<PipelineMap<Kernel, wgpu::ComputePipeline>>,
    render_pipelines: Mutex<PipelineMap<RenderShader, wgpu::RenderPipeline>>,
    peak_throughputs: Mutex<HashMap<SampleKernel, Throughput>>,
}

impl Deref for Gpu {
    type Target = GpuContext;
    fn deref(&self) -> &GpuContext {
        &self.context
    }
}

impl Gpu {
    pub fn new(device: wgpu::Device, queue: wgpu::Queue, is_shared: bool) -> Self {
        Self {
            resolves_timestamps_late: device.adapter_info().backend == wgpu::Backend::Metal,
            context: GpuContext::new(device, queue),
            is_shared,
            has_fast_f64: false,
            #[cfg(test)]
            is_worst_case: false,
            two_product_method: OnceLock::new(),
            formulas: Mutex::default(),
            compute_pipelines: Mutex::default(),
            render_pipelines: Mutex::default(),
            peak_throughputs: Mutex::default(),
        }
    }

    /// The key of the kernels of `formula`, unless it is `z^2 + c`.
    pub fn register_formula(&self, formula: &Formula) -> Option<FormulaId> {
        let mut formulas = (!formula.is_quadratic()).then(|| lock(&self.formulas))?;
        let index = formulas.iter().position(|known| known == formula).unwrap_or(formulas.len());
        if index == formulas.len() {
            formulas.push(formula.clone());
        }
        Some(FormulaId(index))
    }

    /// The most steps a second that `kernel` has reached, or else a rate that the slowest device meets.
    pub fn get_peak_throughput(&self, kernel: SampleKernel) -> Throughput {
        const EXTENDED_PRECISION_SLOWDOWN: f64 = 4.0;
        let Throughput(rate) = self.get_initial_throughput();
        let initial = if kernel.is_extended_precision() { rate / EXTENDED_PRECISION_SLOWDOWN } else { rate };
        lock(&self.peak_throughputs).get(&kernel).copied().unwrap_or(Throughput(initial))
    }

    fn get_initial_throughput(&self) -> Throughput {
        if self.is_software() { Throughput(1e8) } else { MIN_HARDWARE_THROUGHPUT }
    }

    /// The most samples that a pass with no step budget, such as coloring, may cover in one submission.
    pub fn get_max_pass_area(&self) -> u64 {
        let initial = self.get_initial_throughput().0;
        get_max_pass_area(Throughput(lock(&self.peak_throughputs).values().fold(initial, |max, peak| peak.0.max(max))))
    }

    pub fn update_peak_throughput(&self, kernel: SampleKernel, step_cost: u64, elapsed: Duration) {
        let mut throughput = self.get_peak_throughput(kernel);
        throughput.update(step_cost as f64, elapsed, false);
        lock(&self.peak_throughputs).insert(kernel, throughput);
    }

    pub fn get_compute_pipeline(&self, kernel: Kernel) -> Result<Pipeline<wgpu::ComputePipeline>> {
        self.get_custom_pipeline(kernel, None)
    }

    /// `kernel`, with `color_shader` applied to each sample that it shades.
    pub fn get_custom_pipeline(
        &self,
        kernel: Kernel,
        color_shader: Option<&ColorShader>,
    ) -> Result<Pipeline<wgpu::ComputePipeline>> {
        let describe = || {
            let mut descriptor = kernel.describe();
            // Lavapipe 22 folds uniforms into other shaders by compiling them again for each dispatch, and leaks every
            // copy. It leaves these alone, and runs them faster with uniforms.
            let keeps_uniforms = matches!(kernel, Kernel::TileSeries { .. })
                || matches!(kernel, Kernel::Samples(kernel) if !kernel.is_extended_precision());
            if self.is_software() && !keeps_uniforms {
                descriptor.features.push("STORAGE_UNIFORMS");
                descriptor
                    .bindings
                    .iter_mut()
                    .filter(|binding| **binding == UNIFORM)
                    .for_each(|binding| *binding = READ);
            }
            if let Kernel::Samples(SampleKernel { formula: Some(FormulaId(index)), .. }) = kernel {
                descriptor.formula = lock(&self.formulas)[index].clone();
            }
            descriptor
        };
        self.get_pipeline(
            &self.compute_pipelines,
            (kernel, color_shader.cloned()),
            ShaderStages::COMPUTE,
            describe,
            |label, layout, module| {
                self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                    label,
                    layout,
                    module,
                    entry_point: None,
                    compilation_options: Default::default(),
                    cache: None,
                })
            },
        )
    }

    pub fn get_render_pipeline(&self, shader: RenderShader) -> Result<Pipeline<wgpu::RenderPipeline>> {
        let RenderShader { target, depth_test, .. } = shader;
        self.get_pipeline(
            &self.render_pipelines,
            (shader, None),
            ShaderStages::VERTEX_FRAGMENT,
            || shader.describe(),
            |label, layout, module| {
                self.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
                    label,
                    layout,
                    vertex: wgpu::VertexState {
                        module,
                        entry_point: None,
                        compilation_options: Default::default(),
                        buffers: &[],
                    },
                    primitive: Default::default(),
                    depth_stencil: target.depth.map(|format| wgpu::DepthStencilState {
                        format,
                        depth_write_enabled: Some(depth_test.is_some()),
                        depth_compare: Some(depth_test.unwrap_or(wgpu::CompareFunction::Always)),
                        stencil: Default::default(),
                        bias: Default::default(),
                    }),
                    multisample: wgpu::MultisampleState { count: target.samples, ..Default::default() },
                    fragment: Some(wgpu::FragmentState {
                        module,
                        entry_point: None,
                        compilation_options: Default::default(),
                        targets: &[Some(target.format.into())],
                    }),
                    multiview_mask: None,
                    cache: None,
                })
            },
        )
    }

    /// A failure is not cached. The lock is not held while compiling, so that no host thread waits for it.
    fn get_pipeline<K: Copy + Eq + Hash + std::fmt::Debug, P: Clone>(
        &self,
        cache: &Mutex<PipelineMap<K, P>>,
        cache_key: (K, Option<ColorShader>),
        visibility: ShaderStages,
        describe: impl FnOnce() -> ShaderDescriptor,
        create: impl FnOnce(Option<&str>, Option<&wgpu::PipelineLayout>, &wgpu::ShaderModule) -> P,
    ) -> Result<Pipeline<P>> {
        /// A shader that is being edited would otherwise leave a pipeline for every version.
        const MAX_CUSTOM_COUNT: usize = 32;
        if let Some(pipeline) = lock(cache).get(&cache_key) {
            return Ok(pipeline.clone());
        }
        let (key, color_shader) = &cache_key;
        let ShaderDescriptor { module, features, bindings, formula } = describe();
        let name = format!("infinity {key:?}");
        let label = Some(name.as_str());
        let start_time = web_time::Instant::now();
        let source = link_module(module, &features, color_shader.as_ref(), &formula)?;
        #[cfg(test)]
        let source = if self.is_worst_case { super::worst_case::apply_worst_case(&source) } else { source };
        let link_time = start_time.elapsed();
        let pipeline = self.catch_errors(|| {
            let to_entry = |(ty, binding): (Option<_>, u32)| {
                Some(wgpu::BindGroupLayoutEntry { binding, visibility, ty: ty?, count: None })
            };
            let entries: Vec<_> = bindings.into_iter().zip(0..).filter_map(to_entry).collect();
            let layout =
                self.device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label, entries: &entries });
            let pipeline_layout =
                wgpu::PipelineLayoutDescriptor { label, bind_group_layouts: &[Some(&layout)], immediate_size: 0 };
            let module = wgpu::ShaderModuleDescriptor { label, source: wgpu::ShaderSource::Wgsl(source.into()) };
            // A user's loop may not end. Lavapipe 22 miscompiles some loops that have only one exit, and its speed
            // matters little.
            let checks = wgpu::ShaderRuntimeChecks {
                force_loop_bounding: color_shader.is_some() || self.is_software(),
                ..wgpu::ShaderRuntimeChecks::checked()
            };
            #[allow(unsafe_code, reason = "wgpu's countdown in every loop costs 6% of a frame on an H100")]
            // SAFETY: a module with a user's code has every check. Each loop of the engine's own ends whatever it reads:
            // it uses up a budget, counts to a bound or halves a range. Indices and divisors are always checked.
            let module = unsafe { self.device.create_shader_module_trusted(module, checks) };
            Ok(Pipeline {
                pipeline: create(label, Some(&self.device.create_pipeline_layout(&pipeline_layout)), &module),
                layout,
            })
        })?;
        log::debug!("compiled {key:?} in {:?}, of which linking took {link_time:?}", start_time.elapsed());
        let mut cache = lock(cache);
        if cache.keys().filter(|(_, shader)| shader.is_some()).count() >= MAX_CUSTOM_COUNT {
            cache.retain(|(_, shader), _| shader.is_none());
        }
        cache.insert(cache_key, pipeline.clone());
        Ok(pipeline)
    }
}
