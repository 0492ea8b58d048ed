//! The flat live view, and its image.

use bevy::prelude::*;
use bevy::render::render_resource::TextureFormat;
use bevy::window::PrimaryWindow;
use infinity_engine::Scene;

use crate::images::create_target_image;

pub(crate) const VIEW_FORMAT: TextureFormat = TextureFormat::Rgba8UnormSrgb;
/// The largest texture side on wgpu's default limits.
const MAX_SIDE: f32 = 8192.0;
const DEFAULT_SPRITE_SIZE: Vec2 = Vec2::splat(512.0);

/// Shows a live view of a scene as the image of this entity's [`ImageNode`] or [`Sprite`].
#[derive(Component, Clone, Debug)]
#[require(ViewImage)]
pub struct FractalView {
    /// What is shown. It may change in every frame.
    pub scene: Scene,
    /// The size of the image in pixels, up to 8192 on a side.
    ///
    /// `None` gives a node its physical size, and a sprite its `custom_size` times the primary window's scale factor. A
    /// sprite without a `custom_size` gets 512 by 512.
    pub resolution: Option<UVec2>,
}

impl FractalView {
    /// A view with an automatic [`resolution`](Self::resolution).
    pub fn new(scene: Scene) -> Self {
        Self { scene, resolution: None }
    }
}

/// The image that a view is drawn into, and its size.
#[derive(Component, Default)]
pub(crate) struct ViewImage(pub Option<(Handle<Image>, UVec2)>);

type ViewComponents<'a> =
    (&'a FractalView, &'a mut ViewImage, Option<(&'a mut ImageNode, &'a ComputedNode)>, Option<&'a mut Sprite>);

/// Gives each view an image of its size, and assigns that to its node or sprite.
pub(crate) fn allocate_view_images(
    mut views: Query<ViewComponents>,
    window: Option<Single<&Window, With<PrimaryWindow>>>,
    mut images: ResMut<Assets<Image>>,
) {
    let scale_factor = window.map_or(1.0, |window| window.scale_factor());
    for (view, mut view_image, node, sprite) in &mut views {
        let size = match (view.resolution, &node, &sprite) {
            (Some(resolution), ..) => resolution.as_vec2(),
            (_, Some((_, computed_node)), _) => computed_node.content_box().size(),
            (.., Some(sprite)) => sprite.custom_size.map_or(DEFAULT_SPRITE_SIZE, |size| size.abs() * scale_factor),
            _ => Vec2::ZERO,
        };
        let size = (size / (size.max_element() / MAX_SIDE).max(1.0)).round().as_uvec2();
        if size.min_element() == 0 {
            continue;
        }
        view_image.0.take_if(|(_, image_size)| *image_size != size);
        let (image, _) = view_image.0.get_or_insert_with(|| (images.add(create_target_image(size, VIEW_FORMAT)), size));
        if let Some((mut node, _)) = node.filter(|(node, _)| node.image != *image) {
            node.image = image.clone();
            // In the default mode, the layout would follow the image that follows the layout.
            node.image_mode = NodeImageMode::Stretch;
        }
        if let Some(mut sprite) = sprite.filter(|sprite| sprite.image != *image) {
            sprite.image = image.clone();
        }
    }
}
