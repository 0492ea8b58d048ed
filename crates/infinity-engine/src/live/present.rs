//! Draws a live view's image in a host's pass.

use std::sync::Arc;

use glam::{DAffine2, DVec2};
use wgpu::BindingResource::{Sampler, TextureView};
use wgpu::{BufferUsages, TextureFormat, TextureUsages};

use crate::error::{Error, Result};
use crate::geometry::Size;
use crate::gpu::kernel::{LIVE_IMAGE_FORMAT, RenderShader};
use crate::gpu::pipeline_cache::{Gpu, Pipeline};
use crate::gpu::upload::Upload;
use crate::gpu_struct::gpu_struct;
use crate::image::Image;

gpu_struct! {
    /// `shaders/live/present.wesl` documents the fields.
    struct PresentUniforms {
        to_texture: [f32; 4],
        translation: [f32; 2],
        max_coordinates: [f32; 2],
        view_size: [f32; 2],
        dither_amplitude: f32,
        _padding: u32,
    }
}

/// An image to draw.
pub(super) struct PresentParams<'a> {
    pub image: &'a wgpu::TextureView,
    /// A normal map with the layout of `image`.
    pub normals: Option<&'a wgpu::TextureView>,
    /// The part of the image that is in use.
    pub used_size: Size,
    pub view_size: Size,
    /// From the view's pixels to the image's.
    pub to_image: DAffine2,
    /// A mesh's triangles, and their number.
    pub triangles: Option<(&'a Upload, usize)>,
}

pub(super) struct Presenter {
    gpu: Arc<Gpu>,
    shader: RenderShader,
    pipeline: Pipeline<wgpu::RenderPipeline>,
    uniform_buffer: wgpu::Buffer,
    sampler: wgpu::Sampler,
    /// The bindings and the vertex count of the draw call.
    draw_call: Option<(wgpu::BindGroup, u32)>,
    /// The image of the draw call and its normal map.
    layers: [Option<wgpu::TextureView>; 2],
    view_size: DVec2,
    output_texture: Option<wgpu::TextureView>,
}

impl Presenter {
    /// `None` if the device is lost.
    pub fn new(gpu: &Arc<Gpu>, shader: RenderShader) -> Result<Option<Self>> {
        let presenter = gpu.catch_errors(|| {
            Ok(Self {
                gpu: gpu.clone(),
                shader,
                pipeline: gpu.get_render_pipeline(shader)?,
                uniform_buffer: gpu.create_buffer(
                    "infinity present uniforms",
                    size_of::<PresentUniforms>() as u64,
                    BufferUsages::UNIFORM | BufferUsages::COPY_DST,
                ),
                sampler: gpu.create_bilinear_sampler(),
                draw_call: None,
                layers: [None, None],
                view_size: DVec2::ZERO,
                output_texture: None,
            })
        });
        if gpu.detect_loss() {
            return Ok(None);
        }
        presenter.map(Some).map_err(|cause| Error::invalid("target", format!("{:?}", shader.target.format), cause))
    }

    pub fn set_image(
        &mut self,
        PresentParams { image, normals, used_size, view_size, to_image, triangles }: PresentParams,
    ) -> Result<()> {
        let texture_size = DVec2::new(image.texture().width().into(), image.texture().height().into());
        let to_texture = DAffine2::from_scale(texture_size.recip()) * to_image;
        let max_level: f32 = match self.shader.target.format {
            TextureFormat::Rgb10a2Unorm => 1023.0,
            TextureFormat::Rgba16Unorm => 65535.0,
            _ => 255.0,
        };
        let uniforms = PresentUniforms {
            to_texture: to_texture.matrix2.as_mat2().to_cols_array(),
            translation: to_texture.translation.as_vec2().into(),
            max_coordinates: ((used_size.as_dvec2() - 0.5) / texture_size).as_vec2().into(),
            view_size: view_size.as_dvec2().as_vec2().into(),
            dither_amplitude: max_level.recip(),
            _padding: 0,
        };
        self.clear_image();
        let bind_group = self.gpu.catch_errors(|| {
            self.gpu.queue.write_buffer(&self.uniform_buffer, 0, bytemuck::bytes_of(&uniforms));
            Ok(self.bind_image(&self.pipeline, image, triangles.map(|(upload, _)| upload)))
        })?;
        self.draw_call = Some((bind_group, 3 * triangles.map_or(1, |(_, count)| count as u32)));
        self.layers = [Some(image.clone()), normals.cloned()];
        self.view_size = view_size.as_dvec2();
        Ok(())
    }

    fn bind_image<P>(
        &self,
        pipeline: &Pipeline<P>,
        image: &wgpu::TextureView,
        mesh: Option<&Upload>,
    ) -> wgpu::BindGroup {
        let resources = [self.uniform_buffer.as_entire_binding(), TextureView(image), Sampler(&self.sampler)].map(Some);
        pipeline.create_bind_group(&self.gpu, resources.into_iter().chain([mesh.map(Upload::as_binding)]))
    }

    pub fn clear_image(&mut self) {
        self.draw_call = None;
        self.layers = [None, None];
    }

    pub fn upload_image(&self, image: &Image) -> Result<wgpu::TextureView> {
        self.gpu.catch_errors(|| {
            let view = self.gpu.create_texture(
                "infinity CPU frame",
                image.size,
                TextureFormat::Rgba8UnormSrgb,
                TextureUsages::COPY_DST,
            );
            let layout =
                wgpu::TexelCopyBufferLayout { bytes_per_row: Some(4 * image.size.width()), ..Default::default() };
            self.gpu.queue.write_texture(view.texture().as_image_copy(), &image.rgba, layout, view.texture().size());
            Ok(view)
        })
    }

    pub fn draw(&self, pass: &mut wgpu::RenderPass<'_>) {
        self.draw_with(&self.pipeline.pipeline, pass);
    }

    fn draw_with(&self, pipeline: &wgpu::RenderPipeline, pass: &mut wgpu::RenderPass<'_>) {
        if let Some((bind_group, vertex_count)) = &self.draw_call {
            pass.set_pipeline(pipeline);
            pass.set_bind_group(0, bind_group, &[]);
            pass.draw(0..*vertex_count, 0..1);
        }
    }

    pub fn draw_to_texture(&mut self, encoder: &mut wgpu::CommandEncoder, size: Size) -> Result<wgpu::TextureView> {
        let format = self.shader.target.format;
        let cached = self
            .output_texture
            .take()
            .filter(|view| [view.texture().width(), view.texture().height()] == [size.width(), size.height()]);
        let create_texture = || {
            self.gpu.create_texture(
                "infinity live view",
                size,
                format,
                TextureUsages::RENDER_ATTACHMENT | TextureUsages::COPY_SRC,
            )
        };
        let view = self.gpu.catch_errors(|| Ok(cached.unwrap_or_else(create_texture)))?;
        let pipeline = self.gpu.get_render_pipeline(RenderShader { target: format.into(), ..self.shader })?;
        let color_attachments = &[get_cleared_attachment(&view)];
        let descriptor =
            wgpu::RenderPassDescriptor { label: Some("infinity present"), color_attachments, ..Default::default() };
        self.draw_with(&pipeline.pipeline, &mut encoder.begin_render_pass(&descriptor));
        Ok(self.output_texture.insert(view.clone()).clone())
    }

    /// Draws the image and its normal map, without the mesh, into the top left corners of `targets`.
    pub fn draw_layers(&self, encoder: &mut wgpu::CommandEncoder, targets: [&wgpu::Texture; 2]) -> Result<()> {
        const FLAT_NORMAL: wgpu::Color = wgpu::Color { r: 0.5, g: 0.5, b: 1.0, a: 1.0 };
        let [width, height] = self.view_size.as_uvec2().into();
        for (key, target) in ["albedo", "normal"].into_iter().zip(targets) {
            check_layer_target(key, target, width, height)?;
        }
        let shader = RenderShader { is_visibility_pass: false, target: LIVE_IMAGE_FORMAT.into(), depth_test: None };
        let pipeline = self.gpu.get_render_pipeline(shader)?;
        let clear_colors = [wgpu::Color::TRANSPARENT, FLAT_NORMAL];
        for ((layer, target), clear_color) in self.layers.iter().zip(targets).zip(clear_colors) {
            let (view, bind_group) = self.gpu.catch_errors(|| {
                let bind_group = layer.as_ref().map(|layer| self.bind_image(&pipeline, layer, None));
                Ok((target.create_view(&Default::default()), bind_group))
            })?;
            let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
                label: Some("infinity surface texture"),
                color_attachments: &[create_attachment(&view, clear_color)],
                ..Default::default()
            });
            if let Some(bind_group) = bind_group {
                pass.set_viewport(0.0, 0.0, width as f32, height as f32, 0.0, 1.0);
                pass.set_pipeline(&pipeline.pipeline);
                pass.set_bind_group(0, &bind_group, &[]);
                pass.draw(0..3, 0..1);
            }
        }
        Ok(())
    }
}

/// wgpu would report an unsuitable attachment only when the host finishes its encoder.
fn check_layer_target(key: &str, texture: &wgpu::Texture, width: u32, height: u32) -> Result<()> {
    let is_suitable = texture.format() == LIVE_IMAGE_FORMAT
        && texture.usage().contains(TextureUsages::RENDER_ATTACHMENT)
        && texture.dimension() == wgpu::TextureDimension::D2
        && [texture.depth_or_array_layers(), texture.mip_level_count(), texture.sample_count()] == [1; 3]
        && texture.width() >= width
        && texture.height() >= height;
    is_suitable.ok_or_else(|| {
        let value = format!("{}x{} {:?}", texture.width(), texture.height(), texture.format());
        let reason = format!(
            "must be a 2D {LIVE_IMAGE_FORMAT:?} render attachment of at least {width}x{height} pixels, with one layer, \
             mip level and sample"
        );
        Error::invalid(key, value, reason)
    })
}

pub(super) fn get_cleared_attachment(view: &wgpu::TextureView) -> Option<wgpu::RenderPassColorAttachment<'_>> {
    create_attachment(view, wgpu::Color::TRANSPARENT)
}

fn create_attachment(
    view: &wgpu::TextureView,
    clear_color: wgpu::Color,
) -> Option<wgpu::RenderPassColorAttachment<'_>> {
    let ops = wgpu::Operations { load: wgpu::LoadOp::Clear(clear_color), store: wgpu::StoreOp::Store };
    Some(wgpu::RenderPassColorAttachment { view, depth_slice: None, resolve_target: None, ops })
}
