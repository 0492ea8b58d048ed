//! Rasterizes a mesh's triangles to each sample's offset, on the GPU and on the CPU.

use glam::DVec2;
use wgpu::{CompareFunction, TextureUsages};

use super::triangle::{ClippedTriangle, UvToSampleTransform, get_bounds};
use crate::error::Result;
use crate::geometry::Size;
use crate::gpu::constants::TRIANGLE_NUMBER_BITS;
use crate::gpu::context::GpuContext;
use crate::gpu::kernel::{Kernel, OFFSETS_FORMAT, RenderShader, VISIBILITY_DEPTH_FORMAT, VISIBILITY_TARGET};
use crate::gpu::recorder::{Binding, Recorder, Workgroups};
use crate::gpu::upload::Upload;
use crate::gpu_struct::gpu_struct;
use crate::live::present::get_cleared_attachment;

gpu_struct! {
    struct SampleGridUniforms {
        jitter: [f32; 2],
        view_size: [f32; 2],
        sample_width: f32,
        visibility_tag: u32,
    }
}

pub(in crate::live) fn upload_triangles(
    gpu: &GpuContext,
    triangles: &[ClippedTriangle],
    transform: UvToSampleTransform,
) -> Result<Upload> {
    let packed: Vec<_> = triangles.iter().map(|triangle| triangle.pack(transform)).collect();
    gpu.catch_errors(|| Upload::new(gpu, "infinity triangles", &packed))
}

/// The shader of the visibility pass. Its depth test passes for the background at the far plane.
pub(in crate::live) fn get_visibility_shader(is_depth_reversed: bool) -> RenderShader {
    let depth_test = if is_depth_reversed { CompareFunction::GreaterEqual } else { CompareFunction::LessEqual };
    RenderShader { is_visibility_pass: true, target: VISIBILITY_TARGET, depth_test: Some(depth_test) }
}

pub(in crate::live) struct MeshBuffers {
    shader: RenderShader,
    visibility: wgpu::TextureView,
    depth: wgpu::TextureView,
    pub offsets: wgpu::TextureView,
    pub preview_offsets: wgpu::TextureView,
    pub triangles: Upload,
    triangle_count: u32,
    visibility_tag: u32,
    /// The jitter with which `offsets` holds the current triangles.
    rasterized_jitter: Option<DVec2>,
}

impl MeshBuffers {
    pub fn new(gpu: &GpuContext, is_depth_reversed: bool, size: Size, preview_size: Size) -> Result<Self> {
        let create_target =
            |label: &str, format| gpu.create_texture(label, size, format, TextureUsages::RENDER_ATTACHMENT);
        let create_offsets =
            |size| gpu.create_texture("infinity mesh offsets", size, OFFSETS_FORMAT, TextureUsages::STORAGE_BINDING);
        Ok(Self {
            shader: get_visibility_shader(is_depth_reversed),
            visibility: create_target("infinity visibility buffer", VISIBILITY_TARGET.format),
            depth: create_target("infinity depth buffer", VISIBILITY_DEPTH_FORMAT),
            offsets: create_offsets(size),
            preview_offsets: create_offsets(preview_size),
            triangles: upload_triangles(gpu, &[], UvToSampleTransform::default())?,
            triangle_count: 0,
            visibility_tag: 0,
            rasterized_jitter: None,
        })
    }

    pub fn set_triangles(
        &mut self,
        gpu: &GpuContext,
        triangles: &[ClippedTriangle],
        transform: UvToSampleTransform,
    ) -> Result<()> {
        self.triangles = upload_triangles(gpu, triangles, transform)?;
        self.triangle_count = triangles.len() as u32;
        self.rasterized_jitter = None;
        Ok(())
    }

    pub fn rasterize(&mut self, recorder: &mut Recorder, grid: Size, jitter: DVec2) -> Result<()> {
        if self.rasterized_jitter.is_none() {
            self.draw_visibility(recorder, grid)?;
        }
        if self.rasterized_jitter.replace(jitter) == Some(jitter) {
            return Ok(());
        }
        self.compute_offsets(recorder, &self.offsets, grid, 1, jitter)
    }

    /// Must follow [`rasterize`](Self::rasterize).
    pub fn rasterize_preview(&self, recorder: &mut Recorder, grid: Size, sample_width: u32) -> Result<()> {
        self.compute_offsets(recorder, &self.preview_offsets, grid, sample_width, DVec2::ZERO)
    }

    fn draw_visibility(&mut self, recorder: &mut Recorder, grid: Size) -> Result<()> {
        self.visibility_tag = self.visibility_tag % (u32::MAX >> TRIANGLE_NUMBER_BITS) + 1;
        let Self { visibility_tag: tag, triangle_count, .. } = *self;
        let pipeline = recorder.gpu.get_render_pipeline(self.shader)?;
        let bind_group = pipeline.create_bind_group(recorder.gpu, [Some(self.triangles.as_binding())]);
        let [visibility, depth] = [&self.visibility, &self.depth].map(Clone::clone);
        let load = wgpu::LoadOp::Clear(if self.shader.is_depth_reversed() { 0.0 } else { 1.0 });
        recorder.encode(move |encoder| {
            let depth_ops = Some(wgpu::Operations { load, store: wgpu::StoreOp::Discard });
            let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
                label: Some("infinity visibility"),
                color_attachments: &[get_cleared_attachment(&visibility)],
                depth_stencil_attachment: Some(wgpu::RenderPassDepthStencilAttachment {
                    view: &depth,
                    depth_ops,
                    stencil_ops: None,
                }),
                ..Default::default()
            });
            pass.set_viewport(0.0, 0.0, grid.width() as f32, grid.height() as f32, 0.0, 1.0);
            pass.set_pipeline(&pipeline.pipeline);
            pass.set_bind_group(0, &bind_group, &[]);
            pass.draw(0..3 * (triangle_count + 1), tag..tag + 1);
        })
    }

    fn compute_offsets(
        &self,
        recorder: &mut Recorder,
        output: &wgpu::TextureView,
        grid: Size,
        sample_width: u32,
        jitter: DVec2,
    ) -> Result<()> {
        let uniforms = recorder.push_uniforms(&SampleGridUniforms {
            jitter: jitter.as_vec2().into(),
            view_size: grid.as_dvec2().as_vec2().into(),
            sample_width: sample_width as f32,
            visibility_tag: self.visibility_tag,
        });
        let bindings =
            [uniforms, Binding::Texture(&self.visibility), Binding::Texture(output), Binding::Upload(&self.triangles)];
        recorder.run(Kernel::MeshOffsets, &bindings, Workgroups::cover(grid.downsample(sample_width), 1))
    }
}

/// A pixel that a mesh covers, in the units of the plan's samples.
#[derive(Clone, Copy)]
pub(in crate::live) struct Fragment {
    depth: f64,
    pub offset: DVec2,
    pub size: f64,
}

/// The nearest fragment of each pixel, row by row.
pub(in crate::live) fn rasterize_on_cpu(
    triangles: &[ClippedTriangle],
    grid: Size,
    transform: UvToSampleTransform,
    is_depth_reversed: bool,
) -> Vec<Option<Fragment>> {
    let mut fragments: Vec<Option<Fragment>> = vec![None; grid.area() as usize];
    for triangle in triangles {
        for pixel in get_bounds(std::slice::from_ref(triangle), grid).split(1, 1) {
            let Some(depth) = triangle.get_depth(pixel.center()) else { continue };
            let fragment = &mut fragments[(pixel.y * grid.width() + pixel.x) as usize];
            if fragment.is_none_or(|other| (depth < other.depth) != is_depth_reversed) {
                let (position, size) = triangle.offset.apply(pixel.center() - triangle.center);
                let offset = (position - transform.reference) * DVec2::new(1.0, -1.0) * transform.samples_per_height;
                *fragment = Some(Fragment { depth, offset, size: size * transform.samples_per_height });
            }
        }
    }
    fragments
}
