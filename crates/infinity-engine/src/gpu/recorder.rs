//! Records dispatches so that the host can verify that all of them ran.
//!
//! A driver may drop work and still report success, as Metal does. So every dispatch adds one to a checksum on the
//! device, and a kernel adds every word that was uploaded or is read back. The host keeps the same sum. Each pass ends
//! with the checksum of its uniforms, so a pass that was killed part of the way fails too. No clear or copy other than
//! those is ever recorded.
//!
//! Commands are collected first and encoded later, so that nothing invalid reaches a host's encoder.

use std::num::NonZeroU64;

use wgpu::{BindingResource, BufferBinding};

use super::constants::{CHECKSUM_WORDS_PER_INVOCATION, CHECKSUM_WORKGROUP_SIZE, IMAGE_WORKGROUP_SIZE};
use super::kernel::Kernel;
use super::pipeline_cache::Gpu;
use super::upload::{Upload, UploadedResource, compute_checksum};
use crate::error::Result;
use crate::geometry::Tile;
use crate::scene::ColorShader;

/// The largest offset alignment that a device may require.
const BINDING_ALIGNMENT: usize = 256;

#[derive(Clone, Copy)]
pub(crate) enum Binding<'a> {
    /// A range of the submission's uniform buffer, from [`Recorder::push_uniforms`].
    Uniforms {
        offset: u64,
        size: u64,
    },
    Buffer(&'a wgpu::Buffer),
    Upload(&'a Upload),
    Texture(&'a wgpu::TextureView),
    Sampler(&'a wgpu::Sampler),
    Unused,
}

#[derive(Clone)]
pub(crate) struct BoundKernel {
    pipeline: wgpu::ComputePipeline,
    bind_group: wgpu::BindGroup,
}

#[derive(Clone)]
pub(crate) enum Workgroups {
    Direct([u32; 3]),
    Indirect(wgpu::Buffer),
}

impl Workgroups {
    /// For a kernel with one invocation for each pixel of `area`, in `layer_count` layers.
    pub fn cover(area: impl Into<Tile>, layer_count: u32) -> Self {
        let Tile { width, height, .. } = area.into();
        Self::Direct([width.div_ceil(IMAGE_WORKGROUP_SIZE), height.div_ceil(IMAGE_WORKGROUP_SIZE), layer_count])
    }
}

/// The timestamp queries at the beginning and the end of a pass.
#[derive(Clone, Copy, Default)]
pub(crate) struct PassTimestamps {
    pub beginning: Option<u32>,
    pub end: Option<u32>,
}

pub(super) struct ComputePass {
    label: &'static str,
    timestamps: PassTimestamps,
    dispatches: Vec<(BoundKernel, Workgroups)>,
}

pub(super) enum Command {
    Compute(ComputePass),
    Encode(Box<dyn FnOnce(&mut wgpu::CommandEncoder)>),
}

impl Command {
    pub fn encode(self, encoder: &mut wgpu::CommandEncoder, query_set: Option<&wgpu::QuerySet>, first_query: u32) {
        let ComputePass { label, timestamps: PassTimestamps { beginning, end }, dispatches } = match self {
            Self::Compute(pass) => pass,
            Self::Encode(encode) => return encode(encoder),
        };
        let timestamp_writes =
            query_set.filter(|_| beginning.or(end).is_some()).map(|query_set| wgpu::ComputePassTimestampWrites {
                query_set,
                beginning_of_pass_write_index: beginning.map(|query| first_query + query),
                end_of_pass_write_index: end.map(|query| first_query + query),
            });
        let mut pass =
            encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label: Some(label), timestamp_writes });
        for (kernel, workgroups) in dispatches {
            pass.set_pipeline(&kernel.pipeline);
            pass.set_bind_group(0, &kernel.bind_group, &[]);
            match workgroups {
                Workgroups::Direct([x, y, z]) => pass.dispatch_workgroups(x, y, z),
                Workgroups::Indirect(buffer) => pass.dispatch_workgroups_indirect(&buffer, 0),
            }
        }
    }
}

pub(crate) struct Recorder<'a> {
    pub gpu: &'a Gpu,
    report: &'a wgpu::Buffer,
    uniform_buffer: &'a wgpu::Buffer,
    uniforms: Vec<u8>,
    /// The bytes of `uniforms` that earlier passes have verified.
    verified_length: usize,
    serial: u32,
    /// The checksum contribution of the recorded commands, excluding readback data.
    checksum: u32,
    commands: Vec<Command>,
    pass: Option<ComputePass>,
}

impl<'a> Recorder<'a> {
    /// `serial` makes this submission's checksum differ from the last one's.
    pub(super) fn new(gpu: &'a Gpu, report: &'a wgpu::Buffer, uniform_buffer: &'a wgpu::Buffer, serial: u32) -> Self {
        Self {
            gpu,
            report,
            uniform_buffer,
            uniforms: Vec::new(),
            verified_length: 0,
            serial,
            checksum: 0,
            commands: Vec::new(),
            pass: None,
        }
    }

    pub fn push_uniforms(&mut self, uniforms: &impl bytemuck::Pod) -> Binding<'static> {
        self.push_uniform_bytes(bytemuck::bytes_of(uniforms))
    }

    pub fn push_uniform_bytes(&mut self, bytes: &[u8]) -> Binding<'static> {
        let offset = self.uniforms.len() as u64;
        self.uniforms.extend(bytes);
        self.uniforms.resize(self.uniforms.len().next_multiple_of(BINDING_ALIGNMENT), 0);
        Binding::Uniforms { offset, size: bytes.len().next_multiple_of(16) as u64 }
    }

    /// Binds the report at 0, and `bindings` from 1 on.
    pub fn bind(&mut self, kernel: Kernel, bindings: &[Binding]) -> Result<BoundKernel> {
        self.bind_custom(kernel, None, bindings)
    }

    /// [`bind`](Self::bind), for a kernel that may apply a user's coloring function.
    pub fn bind_custom(
        &mut self,
        kernel: Kernel,
        color_shader: Option<&ColorShader>,
        bindings: &[Binding],
    ) -> Result<BoundKernel> {
        for binding in bindings {
            if let Binding::Upload(upload) = binding {
                self.verify_upload(upload)?;
            }
        }
        let uniform_buffer = self.uniform_buffer;
        let resources = bindings.iter().map(|binding| match *binding {
            Binding::Uniforms { offset, size } => Some(slice_buffer(uniform_buffer, offset, size)),
            Binding::Buffer(buffer) => Some(buffer.as_entire_binding()),
            Binding::Upload(upload) => Some(upload.as_binding()),
            Binding::Texture(view) => Some(BindingResource::TextureView(view)),
            Binding::Sampler(sampler) => Some(BindingResource::Sampler(sampler)),
            Binding::Unused => None,
        });
        self.bind_resources(kernel, color_shader, resources)
    }

    fn bind_resources<'b>(
        &self,
        kernel: Kernel,
        color_shader: Option<&ColorShader>,
        resources: impl IntoIterator<Item = Option<BindingResource<'b>>>,
    ) -> Result<BoundKernel>
    where
        'a: 'b,
    {
        let pipeline = self.gpu.get_custom_pipeline(kernel, color_shader)?;
        let bind_group =
            pipeline.create_bind_group(self.gpu, [Some(self.report.as_entire_binding())].into_iter().chain(resources));
        Ok(BoundKernel { pipeline: pipeline.pipeline, bind_group })
    }

    /// There must be at least one workgroup.
    pub fn dispatch(&mut self, kernel: BoundKernel, workgroups: Workgroups) {
        let create_pass =
            || ComputePass { label: "infinity", timestamps: PassTimestamps::default(), dispatches: Vec::new() };
        self.pass.get_or_insert_with(create_pass).dispatches.push((kernel, workgroups));
        self.checksum = self.checksum.wrapping_add(1);
    }

    pub fn run(&mut self, kernel: Kernel, bindings: &[Binding], workgroups: Workgroups) -> Result<()> {
        self.bind(kernel, bindings).map(|kernel| self.dispatch(kernel, workgroups))
    }

    pub fn begin_pass(&mut self, label: &'static str, timestamps: PassTimestamps) -> Result<()> {
        self.end_pass()?;
        self.pass = Some(ComputePass { label, timestamps, dispatches: Vec::new() });
        Ok(())
    }

    /// Records a render pass or a copy. The caller must verify its result.
    pub fn encode(&mut self, encode: impl FnOnce(&mut wgpu::CommandEncoder) + 'static) -> Result<()> {
        self.end_pass()?;
        self.commands.push(Command::Encode(Box::new(encode)));
        Ok(())
    }

    /// Adds the words of `resource`, which has `element_count` words or texels, to the checksum on the device.
    fn sum_resource(&mut self, resource: BindingResource, element_count: u64) -> Result<()> {
        const MAX_ROW_LENGTH: u64 = 1 << 15;
        let kernel = Kernel::Checksum { is_paged: matches!(resource, BindingResource::TextureView(_)) };
        let workgroup_count = element_count.div_ceil((CHECKSUM_WORKGROUP_SIZE * CHECKSUM_WORDS_PER_INVOCATION).into());
        let kernel = self.bind_resources(kernel, None, [Some(resource)])?;
        self.dispatch(
            kernel,
            Workgroups::Direct([
                workgroup_count.min(MAX_ROW_LENGTH) as u32,
                workgroup_count.div_ceil(MAX_ROW_LENGTH) as u32,
                1,
            ]),
        );
        Ok(())
    }

    pub(super) fn sum_buffer(&mut self, buffer: &wgpu::Buffer, offset: u64, size: u64) -> Result<()> {
        self.sum_resource(slice_buffer(buffer, offset, size), size / 4)
    }

    pub(super) fn verify_upload(&mut self, upload: &Upload) -> Result<()> {
        let Some(checksum) = upload.take_unverified_checksum() else { return Ok(()) };
        self.checksum = self.checksum.wrapping_add(checksum);
        let element_count = match &upload.resource {
            UploadedResource::Buffer(buffer) => buffer.size() / 4,
            UploadedResource::Pages(view) => {
                let size = view.texture().size();
                u64::from(size.width * size.height) * u64::from(size.depth_or_array_layers)
            }
        };
        self.sum_resource(upload.as_binding(), element_count)
    }

    fn end_pass(&mut self) -> Result<()> {
        if self.pass.is_some() {
            let serial = self.serial;
            self.push_uniforms(&serial);
            let unverified = self.verified_length..self.uniforms.len();
            self.checksum = self.checksum.wrapping_add(compute_checksum(&self.uniforms[unverified.clone()]));
            self.verified_length = unverified.end;
            self.sum_buffer(self.uniform_buffer, unverified.start as u64, unverified.len() as u64)?;
        }
        self.commands.extend(self.pass.take().map(Command::Compute));
        Ok(())
    }

    /// Uploads the uniforms. Returns the commands, and their contribution to the checksum.
    pub(super) fn finish(mut self) -> Result<(Vec<Command>, u32)> {
        self.end_pass()?;
        self.gpu.queue.write_buffer(self.uniform_buffer, 0, &self.uniforms);
        Ok((self.commands, self.checksum))
    }
}

fn slice_buffer(buffer: &wgpu::Buffer, offset: u64, size: u64) -> BindingResource<'_> {
    BindingResource::Buffer(BufferBinding { buffer, offset, size: NonZeroU64::new(size) })
}
