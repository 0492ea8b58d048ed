//! The images that the engine draws into.

use bevy::prelude::*;
use bevy::render::render_resource::{Extent3d, TextureDimension, TextureFormat, TextureUsages};

/// An image with no data on the CPU.
pub(crate) fn create_target_image(size: UVec2, format: TextureFormat) -> Image {
    let extent = Extent3d { width: size.x, height: size.y, depth_or_array_layers: 1 };
    let mut image = Image::new_uninit(extent, TextureDimension::D2, format, default());
    image.texture_descriptor.usage |= TextureUsages::RENDER_ATTACHMENT;
    image
}
