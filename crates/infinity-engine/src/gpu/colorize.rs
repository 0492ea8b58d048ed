//! The bindings of every kernel that imports `shaders/color/shade.wesl`, and the pass that colors a still.

use std::sync::Arc;

use super::iteration::buffers::IterationBuffer;
use super::kernel::Kernel;
use super::recorder::{Binding, Recorder, Workgroups};
use super::upload::Upload;
use crate::color::antialias::Refinement;
use crate::color::params::{ColorParams, ColorUniforms, ColorizeParams, PaletteLut};
use crate::error::Result;
use crate::geometry::Tile;
use crate::gpu_struct::gpu_struct;

gpu_struct! {
    struct ShadeUniforms {
        color: ColorUniforms,
        origin: [u32; 2],
        size: [u32; 2],
        texels_per_sample: u32,
        _padding: [u32; 3],
    }
}

gpu_struct! {
    struct ColorizeUniforms {
        origin: [u32; 2],
        size: [u32; 2],
        words_per_pixel: u32,
        _padding: u32,
    }
}

gpu_struct! {
    struct MaskUniforms {
        pixels: [u32; 4],
        guide_area: [u32; 4],
        buffer_area: [u32; 4],
        margin: u32,
        texels_per_sample: u32,
        _padding: [u32; 2],
    }
}

/// Makes pending the samples for those of `pixels` that are selected in `guide`, an image of `guide_area`.
pub(super) fn record_mask(
    recorder: &mut Recorder,
    refinement: &Refinement,
    pixels: Tile,
    (guide, guide_area): (&wgpu::Buffer, Tile),
    buffer: IterationBuffer,
) -> Result<()> {
    let to_array = |tile: Tile| [tile.x, tile.y, tile.width, tile.height];
    let uniforms = recorder.push_uniforms(&MaskUniforms {
        pixels: to_array(pixels),
        guide_area: to_array(guide_area),
        buffer_area: to_array(buffer.area),
        margin: refinement.margin,
        texels_per_sample: buffer.layout.texel_count() as u32,
        _padding: [0; 2],
    });
    let bindings = [uniforms, Binding::Buffer(guide), Binding::Buffer(buffer.texels)];
    recorder.run(Kernel::Mask, &bindings, Workgroups::cover(guide_area, 1))
}

/// The palette that was uploaded last.
#[derive(Debug, Default)]
pub(crate) struct PaletteUpload(Option<(PaletteLut, Upload)>);

impl PaletteUpload {
    /// Runs a kernel that colors `buffer`. `bindings` follow those of the shade module.
    pub fn shade(
        &mut self,
        recorder: &mut Recorder,
        kernel: Kernel,
        color: &ColorParams,
        buffer: IterationBuffer,
        bindings: &[Binding],
        workgroups: Workgroups,
    ) -> Result<()> {
        let cached = match self.0.take().filter(|(palette, _)| Arc::ptr_eq(palette, &color.palette)) {
            Some(cached) => cached,
            None => (color.palette.clone(), Upload::new(recorder.gpu, "infinity palette", &color.palette)?),
        };
        let uniforms = recorder.push_uniforms(&ShadeUniforms {
            color: color.uniforms,
            origin: [buffer.area.x, buffer.area.y],
            size: [buffer.area.width, buffer.area.height],
            texels_per_sample: buffer.layout.texel_count() as u32,
            _padding: [0; 3],
        });
        let shade_bindings = [uniforms, Binding::Upload(&self.0.insert(cached).1), Binding::Buffer(buffer.texels)];
        let kernel = recorder.bind_custom(kernel, color.shader.as_ref(), &[&shade_bindings, bindings].concat())?;
        recorder.dispatch(kernel, workgroups);
        Ok(())
    }

    /// Writes the pixels of `params` to `output`: a buffer of their size, or a texture of the whole image.
    pub fn colorize(
        &mut self,
        recorder: &mut Recorder,
        params: ColorizeParams,
        buffer: IterationBuffer,
        output: Binding,
    ) -> Result<()> {
        let ColorizeParams { color, pixels, depth } = params;
        let uniforms = recorder.push_uniforms(&ColorizeUniforms {
            origin: [pixels.x, pixels.y],
            size: [pixels.width, pixels.height],
            words_per_pixel: depth.bytes() as u32 / 4,
            _padding: 0,
        });
        let kernel = Kernel::Colorize { is_texture_output: matches!(output, Binding::Texture(_)) };
        self.shade(recorder, kernel, color, buffer, &[uniforms, output], Workgroups::cover(pixels, 1))
    }
}
