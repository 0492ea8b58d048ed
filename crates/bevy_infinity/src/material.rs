//! The PBR material, and its screen-space textures.

use std::collections::HashMap;

use bevy::pbr::{ExtendedMaterial, MaterialExtension};
use bevy::prelude::*;
use bevy::render::render_resource::AsBindGroup;
use bevy::shader::ShaderRef;
use infinity_engine::{Scene, Surface};

use crate::images::create_target_image;

const SHADER_PATH: &str = "embedded://bevy_infinity/material.wesl";

/// A [`StandardMaterial`] whose base color is multiplied by a fractal, computed for each pixel of each camera.
pub type FractalMaterial = ExtendedMaterial<StandardMaterial, FractalExtension>;

/// The fractal of a [`FractalMaterial`].
#[derive(Asset, AsBindGroup, TypePath, Clone, Debug)]
pub struct FractalExtension {
    /// The picture that covers UVs from 0 to 1. It continues beyond them, and may change in every frame.
    pub scene: Scene,
    /// The width of that picture divided by its height.
    pub aspect_ratio: f64,
    #[texture(100, visibility(fragment))]
    pub(crate) albedo: Option<Handle<Image>>,
    #[texture(101, visibility(fragment))]
    pub(crate) normal: Option<Handle<Image>>,
}

impl FractalExtension {
    /// Sets [`scene`](Self::scene) and [`aspect_ratio`](Self::aspect_ratio).
    pub fn new(scene: Scene, aspect_ratio: f64) -> Self {
        Self { scene, aspect_ratio, albedo: None, normal: None }
    }
}

impl MaterialExtension for FractalExtension {
    fn fragment_shader() -> ShaderRef {
        SHADER_PATH.into()
    }

    fn deferred_fragment_shader() -> ShaderRef {
        SHADER_PATH.into()
    }
}

/// The textures that each material was given. They are kept outside it, since a clone must not share them.
#[derive(Default)]
pub(crate) struct MaterialTextures {
    size: UVec2,
    handles: HashMap<AssetId<FractalMaterial>, [Handle<Image>; 2]>,
}

/// Gives each material two textures that fit the viewport of any camera. The cameras fill and read them in turn.
pub(crate) fn allocate_material_textures(
    mut textures: Local<MaterialTextures>,
    cameras: Query<&Camera, With<Camera3d>>,
    mut materials: ResMut<Assets<FractalMaterial>>,
    mut images: ResMut<Assets<Image>>,
) {
    /// Sides are multiples of this, which saves allocating at each step of a resize.
    const SIZE_STEP: u32 = 128;
    let size = cameras
        .iter()
        .filter(|camera| camera.is_active)
        .filter_map(Camera::physical_viewport_size)
        .fold(UVec2::ONE, UVec2::max)
        .map(|side| side.next_multiple_of(SIZE_STEP));
    let is_same_size = std::mem::replace(&mut textures.size, size) == size;
    textures.handles.retain(|&id, _| is_same_size && materials.contains(id));
    for id in materials.ids().collect::<Vec<_>>() {
        let create_images = || [(); 2].map(|()| images.add(create_target_image(size, Surface::TEXTURE_FORMAT)));
        let [albedo, normal] = textures.handles.entry(id).or_insert_with(create_images).clone().map(Some);
        if materials.get(id).is_some_and(|material| material.extension.albedo != albedo)
            && let Some(mut material) = materials.get_mut(id)
        {
            material.extension.albedo = albedo;
            material.extension.normal = normal;
        }
    }
}
