//! One live view's buffers and images on the device, and the passes that make its image.

use glam::DAffine2;
use wgpu::TextureUsages;

use super::displayed::{DisplayedView, fits_device_limits};
use super::mesh::raster::MeshBuffers;
use super::progressive::{BufferEdit, FrameActions, Progressive};
use super::request::{ViewChange, get_scale};
use crate::color::params::ColorParams;
use crate::error::Result;
use crate::geometry::Size;
use crate::gpu::colorize::PaletteUpload;
use crate::gpu::context::GpuContext;
use crate::gpu::iteration::buffers::{JobBuffers, create_texel_buffer};
use crate::gpu::kernel::{Kernel, LIVE_IMAGE_FORMAT};
use crate::gpu::recorder::{Binding, Recorder, Workgroups};
use crate::gpu_struct::gpu_struct;
use crate::samples::layout::SampleLayout;

/// A capacity is a multiple of this, which saves allocating at each step of a resize.
const CAPACITY_STEP: u32 = 128;

gpu_struct! {
    /// `shaders/live/compose_kernel.wesl` documents the fields.
    struct ComposeUniforms {
        to_history: [f32; 4],
        history_translation: [f32; 2],
        history_size: [f32; 2],
        history_scale: f32,
        is_resampled: u32,
        is_history_stale: u32,
        preview_scale: f32,
        keeps_accumulated: u32,
        target_sample_count: f32,
        max_history_weight: f32,
        _padding: u32,
    }
}

/// The image that was composed last. Its top left corner is in use.
pub(super) struct History {
    pub image: wgpu::TextureView,
    pub normals: Option<wgpu::TextureView>,
    pub grid: Size,
    pub color: ColorParams,
    /// How the view has changed since.
    pub change: Option<ViewChange>,
}

/// The images of one quantity that is computed from the samples.
struct Layer {
    preview_kernel: Kernel,
    compose_kernel: Kernel,
    has_relief: bool,
    /// A ping-pong pair: the output image and the history image.
    images: [wgpu::TextureView; 2],
    preview_image: wgpu::TextureView,
}

impl Layer {
    fn adapt_color(&self, color: &ColorParams) -> ColorParams {
        let mut color = color.clone();
        if !self.has_relief {
            color.uniforms.relief = 0.0;
        }
        color
    }
}

pub(super) struct FrameBuffers {
    /// The largest grid that fits.
    capacity: Size,
    pub layout: SampleLayout,
    pub downsample_factor: u32,
    pub full: JobBuffers,
    pub preview: JobBuffers,
    pub mesh: Option<MeshBuffers>,
    saved_texels: wgpu::Buffer,
    /// The colors, then the normals if the view has them.
    layers: Vec<Layer>,
    sampler: wgpu::Sampler,
    palette: PaletteUpload,
}

impl FrameBuffers {
    pub fn new(gpu: &GpuContext, view: &DisplayedView) -> Result<Self> {
        const PREVIEW_SAMPLE_COUNT: f64 = 60_000.0;
        const MIN_DOWNSAMPLE_FACTOR: u32 = 6;
        let layout = view.key.layout;
        let rounded = Size::new(
            view.grid.width().next_multiple_of(CAPACITY_STEP),
            view.grid.height().next_multiple_of(CAPACITY_STEP),
        );
        let capacity = rounded.ok().filter(|&size| fits_device_limits(gpu, size, layout)).unwrap_or(view.grid);
        let downsample_factor =
            ((capacity.area() as f64 / PREVIEW_SAMPLE_COUNT).sqrt().ceil() as u32).max(MIN_DOWNSAMPLE_FACTOR);
        let preview_size = capacity.downsample(downsample_factor);
        let get_byte_size = |size: Size| size.area() * layout.byte_size() as u64;
        let create_image =
            |size| gpu.create_texture("infinity live image", size, LIVE_IMAGE_FORMAT, TextureUsages::STORAGE_BINDING);
        let create_layer = |preview_kernel, compose_kernel, has_relief| Layer {
            preview_kernel,
            compose_kernel,
            has_relief,
            images: [capacity; 2].map(create_image),
            preview_image: create_image(preview_size),
        };
        let is_mesh = view.geometry.is_some();
        let mut layers =
            vec![create_layer(Kernel::Preview { is_mesh }, Kernel::Compose { is_mesh }, !view.has_normals())];
        if view.has_normals() {
            layers.push(create_layer(Kernel::PreviewNormals, Kernel::ComposeNormals, true));
        }
        Ok(Self {
            capacity,
            layout,
            downsample_factor,
            full: JobBuffers::new(gpu, get_byte_size(capacity), 0)?,
            preview: JobBuffers::new(gpu, get_byte_size(preview_size), 1)?,
            mesh: view
                .geometry
                .as_ref()
                .map(|geometry| MeshBuffers::new(gpu, geometry.is_depth_reversed, capacity, preview_size))
                .transpose()?,
            saved_texels: create_texel_buffer(gpu, get_byte_size(capacity)),
            layers,
            sampler: gpu.create_bilinear_sampler(),
            palette: PaletteUpload::default(),
        })
    }

    /// Whether `view` fits, without wasting most of the memory.
    pub fn is_suitable_for(&self, view: &DisplayedView) -> bool {
        let fits_capacity = |get_side: fn(Size) -> u32| {
            (get_side(view.grid)..2 * (get_side(view.grid) + CAPACITY_STEP)).contains(&get_side(self.capacity))
        };
        view.key.layout == self.layout
            && view.has_normals() == (self.layers.len() > 1)
            && fits_capacity(Size::width)
            && fits_capacity(Size::height)
    }

    /// The buffer of the samples at pixel centers. Jittered ones go to the other.
    pub fn get_center_texels(&self, progressive: &Progressive) -> &wgpu::Buffer {
        if progressive.is_buffer_saved { &self.saved_texels } else { &self.full.texels }
    }

    pub fn apply_edit(&mut self, recorder: &mut Recorder, grid: Size, actions: FrameActions) -> Result<()> {
        if actions.should_save_buffer {
            std::mem::swap(&mut self.full.texels, &mut self.saved_texels);
        }
        match actions.edit {
            None => Ok(()),
            Some(BufferEdit::Reset) => self.full.reset(recorder, grid.into(), self.layout),
            Some(BufferEdit::Scroll { offset, should_reset_interior }) => self
                .full
                .as_buffer(grid.into(), self.layout)
                .scroll(recorder, &self.saved_texels, offset, should_reset_interior),
        }
    }

    pub fn colorize_preview(&mut self, recorder: &mut Recorder, grid: Size, color: &ColorParams) -> Result<()> {
        let size = grid.downsample(self.downsample_factor);
        let [offsets, triangles] = bind_geometry(self.mesh.as_ref(), |mesh| &mesh.preview_offsets);
        for layer in &self.layers {
            let mut color = layer.adapt_color(color);
            color.uniforms = color.uniforms.scale_grid((self.downsample_factor as f32).recip());
            let bindings = [offsets, triangles, Binding::Texture(&layer.preview_image)];
            let buffer = self.preview.as_buffer(size.into(), self.layout);
            self.palette.shade(
                recorder,
                layer.preview_kernel,
                &color,
                buffer,
                &bindings,
                Workgroups::cover(size, 1),
            )?;
        }
        Ok(())
    }

    /// Makes the next image. A moving mesh accumulates up to `motion_sample_count` frames, against temporal aliasing.
    pub fn compose(
        &mut self,
        recorder: &mut Recorder,
        progressive: &Progressive,
        actions: FrameActions,
        color: &ColorParams,
        history: Option<&History>,
        motion_sample_count: u32,
    ) -> Result<History> {
        let grid = progressive.grid;
        let change = history.and_then(|history| history.change);
        let map = change.map_or(DAffine2::IDENTITY, ViewChange::to_map);
        let is_recolored = history.is_none_or(|history| history.color != *color);
        let is_moving = matches!(change, Some(ViewChange::Affine(_)));
        let mut uniforms = ComposeUniforms {
            to_history: map.matrix2.as_mat2().to_cols_array(),
            history_translation: map.translation.as_vec2().into(),
            history_size: [0.0; 2],
            history_scale: get_scale(map) as f32,
            is_resampled: is_moving.into(),
            is_history_stale: (is_recolored || matches!(change, Some(ViewChange::Cut(_)))).into(),
            preview_scale: if progressive.has_preview() { self.downsample_factor as f32 } else { 0.0 },
            keeps_accumulated: actions.keeps_accumulated.into(),
            target_sample_count: actions.accumulated_count.unwrap_or(0) as f32,
            max_history_weight: f32::MAX,
            _padding: 0,
        };
        if self.mesh.is_some() {
            if is_moving {
                uniforms.target_sample_count = motion_sample_count as f32;
            }
            uniforms.keeps_accumulated = (is_moving || change.is_none() && actions.keeps_accumulated).into();
            uniforms.max_history_weight = (uniforms.target_sample_count - 1.0).max(0.0);
        }
        let [offsets, triangles] = bind_geometry(self.mesh.as_ref(), |mesh| &mesh.offsets);
        let history_images = history.map_or([None; 2], |history| [Some(&history.image), history.normals.as_ref()]);
        for (layer, history_image) in self.layers.iter_mut().zip(history_images) {
            layer.images.swap(0, 1);
            uniforms.history_size =
                history_image.and(history).map_or([0.0; 2], |history| history.grid.as_dvec2().as_vec2().into());
            let bindings = [
                offsets,
                triangles,
                Binding::Texture(&layer.images[0]),
                recorder.push_uniforms(&uniforms),
                Binding::Texture(history_image.unwrap_or(&layer.images[1])),
                Binding::Texture(&layer.preview_image),
                Binding::Sampler(&self.sampler),
            ];
            let buffer = self.full.as_buffer(grid.into(), self.layout);
            let color = layer.adapt_color(color);
            self.palette.shade(
                recorder,
                layer.compose_kernel,
                &color,
                buffer,
                &bindings,
                Workgroups::cover(grid, 1),
            )?;
        }
        Ok(History {
            image: self.layers[0].images[0].clone(),
            normals: self.layers.get(1).map(|layer| layer.images[0].clone()),
            grid,
            color: color.clone(),
            change: None,
        })
    }
}

fn bind_geometry(mesh: Option<&MeshBuffers>, get_offsets: fn(&MeshBuffers) -> &wgpu::TextureView) -> [Binding<'_>; 2] {
    mesh.map_or([Binding::Unused; 2], |mesh| [Binding::Texture(get_offsets(mesh)), Binding::Upload(&mesh.triangles)])
}
