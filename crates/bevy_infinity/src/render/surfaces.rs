//! Keeps a `Surface` for each `FractalMaterial` in use, and fills the material's textures before each camera's passes.

use std::collections::HashMap;

use bevy::camera::visibility::RenderLayers;
use bevy::math::{DAffine2, DMat4};
use bevy::prelude::*;
use bevy::render::Extract;
use bevy::render::render_asset::RenderAssets;
use bevy::render::renderer::{RenderContext, ViewQuery};
use bevy::render::sync_world::MainEntity;
use bevy::render::texture::GpuImage;
use infinity_engine::{Engine, LiveStatus, Result, Scene, Size, Surface, SurfaceCamera, wgpu};

use super::error_log::ErrorLog;
use crate::material::FractalMaterial;
use crate::mesh::{convert_mesh, get_uv_mapping};
use crate::settings::FractalSettings;

#[derive(Resource)]
pub(super) struct Surfaces {
    engine: Engine,
    settings: FractalSettings,
    /// The main world's entity for each camera index.
    camera_entities: Vec<Entity>,
    states: HashMap<AssetId<FractalMaterial>, SurfaceState>,
}

#[derive(Default)]
struct SurfaceState {
    scene: Scene,
    is_lit: bool,
    cameras: Vec<SurfaceCamera>,
    /// The albedo and the normals. `None` while no mesh with the material is visible.
    textures: Option<[AssetId<Image>; 2]>,
    uv_mapping: DAffine2,
    /// Converted with `uv_mapping`, or `None` if that failed.
    meshes: HashMap<AssetId<Mesh>, Option<infinity_engine::Mesh>>,
    surface: Option<Surface>,
    prepare_error_log: ErrorLog,
    draw_error_log: ErrorLog,
}

struct ExtractedCamera<'a> {
    entity: Entity,
    size: Size,
    clip_from_world: DMat4,
    is_culling_inverted: bool,
    layers: &'a RenderLayers,
}

struct MeshInstance<'a> {
    entity: Entity,
    mesh: AssetId<Mesh>,
    world_from_local: DMat4,
    layers: &'a RenderLayers,
}

impl Surfaces {
    pub fn new(engine: Engine) -> Self {
        Self { engine, settings: default(), camera_entities: default(), states: default() }
    }

    pub fn get_statuses(&self) -> HashMap<AssetId<FractalMaterial>, LiveStatus> {
        self.states.iter().filter_map(|(&id, state)| Some((id, state.surface.as_ref()?.status().clone()))).collect()
    }
}

type Placement<'a> = (Entity, &'a GlobalTransform, Option<&'a RenderLayers>);
type MeshComponents<'a> = (Placement<'a>, &'a Mesh3d, &'a MeshMaterial3d<FractalMaterial>, &'a ViewVisibility);
type CameraComponents<'a> = (Placement<'a>, &'a Camera, &'a Camera3d);

pub(super) fn extract_surfaces(
    mut surfaces: ResMut<Surfaces>,
    settings: Extract<Res<FractalSettings>>,
    cameras: Extract<Query<CameraComponents<'static>>>,
    entities: Extract<Query<MeshComponents<'static>>>,
    materials: Extract<Res<Assets<FractalMaterial>>>,
    meshes: Extract<Res<Assets<Mesh>>>,
    mut mesh_events: Extract<MessageReader<AssetEvent<Mesh>>>,
) {
    let mut cameras: Vec<_> = cameras.iter().filter_map(extract_camera).collect();
    cameras.sort_by_key(|camera| camera.entity.index());
    surfaces.camera_entities = cameras.iter().map(|camera| camera.entity).collect();
    surfaces.settings = **settings;

    let mut instances: HashMap<_, Vec<_>> = HashMap::new();
    for ((entity, transform, layers), mesh, material, visibility) in &entities {
        instances.entry(material.id()).or_default().extend(visibility.get().then(|| MeshInstance {
            entity,
            mesh: mesh.id(),
            world_from_local: transform.to_matrix().as_dmat4(),
            layers: layers.unwrap_or_default(),
        }));
    }
    surfaces.states.retain(|id, _| instances.contains_key(id) && materials.contains(*id));
    for event in mesh_events.read() {
        if let AssetEvent::Modified { id } | AssetEvent::Removed { id } = event {
            surfaces.states.values_mut().for_each(|state| drop(state.meshes.remove(id)));
        }
    }
    for (id, mut instances) in instances {
        let Some(material) = materials.get(id) else { continue };
        instances.sort_by_key(|instance| instance.entity.index());
        surfaces.states.entry(id).or_default().update(material, &instances, &cameras, &meshes);
    }
}

fn extract_camera(((entity, transform, layers), camera, _): CameraComponents<'_>) -> Option<ExtractedCamera<'_>> {
    let size = camera.physical_viewport_size().filter(|_| camera.is_active)?;
    Some(ExtractedCamera {
        entity,
        size: Size::new(size.x, size.y).ok()?,
        // In `f32`, this product would move the picture by many pixels once the camera is close.
        clip_from_world: camera.clip_from_view().as_dmat4() * transform.to_matrix().as_dmat4().inverse(),
        is_culling_inverted: camera.invert_culling,
        layers: layers.unwrap_or_default(),
    })
}

impl SurfaceState {
    fn update(
        &mut self,
        material: &FractalMaterial,
        instances: &[MeshInstance],
        cameras: &[ExtractedCamera],
        meshes: &Assets<Mesh>,
    ) {
        let FractalMaterial { base, extension } = material;
        self.scene.clone_from(&extension.scene);
        self.is_lit = !base.unlit;
        let textures = extension.albedo.as_ref().zip(extension.normal.as_ref()).filter(|_| !instances.is_empty());
        self.textures = textures.map(|(albedo, normal)| [albedo.id(), normal.id()]);
        self.convert_meshes(get_uv_mapping(material), instances, meshes);
        let create_camera = |camera: &ExtractedCamera| {
            let cull_mode = base.cull_mode.map(|face| match (face, camera.is_culling_inverted) {
                (wgpu::Face::Front, false) | (wgpu::Face::Back, true) => wgpu::Face::Front,
                _ => wgpu::Face::Back,
            });
            let mut surface_camera = SurfaceCamera::new(camera.size).with_cull_mode(cull_mode);
            for instance in instances.iter().filter(|instance| instance.layers.intersects(camera.layers)) {
                if let Some(Some(mesh)) = self.meshes.get(&instance.mesh) {
                    let to_clip = camera.clip_from_world * instance.world_from_local;
                    surface_camera = surface_camera.with_mesh(mesh, to_clip.to_cols_array_2d());
                }
            }
            surface_camera
        };
        self.cameras = cameras.iter().map(create_camera).collect();
    }

    fn convert_meshes(&mut self, uv_mapping: DAffine2, instances: &[MeshInstance], meshes: &Assets<Mesh>) {
        // Bits are compared, so that a NaN is reported once.
        let get_bits = |mapping: DAffine2| mapping.to_cols_array().map(f64::to_bits);
        if get_bits(std::mem::replace(&mut self.uv_mapping, uv_mapping)) != get_bits(uv_mapping) {
            self.meshes.clear();
        }
        for instance in instances {
            let Some(mesh) = meshes.get(instance.mesh) else { continue };
            let log_error = |error: &_| error!("cannot map a fractal onto the mesh of {}: {error}", instance.entity);
            let convert = || convert_mesh(mesh, uv_mapping).inspect_err(log_error).ok();
            self.meshes.entry(instance.mesh).or_insert_with(convert);
        }
    }

    fn prepare(
        &mut self,
        engine: &Engine,
        settings: FractalSettings,
        encoder: &mut wgpu::CommandEncoder,
    ) -> Result<()> {
        let surface = match &mut self.surface {
            Some(surface) => surface,
            // Bevy's depth is reversed.
            None => self.surface.insert(Surface::new(engine, Surface::TEXTURE_FORMAT, wgpu::CompareFunction::Greater)?),
        };
        surface.set_budget(settings.time_budget);
        surface.set_antialiasing(settings.sample_count);
        surface.set_normal_mapping(self.is_lit);
        surface.prepare_cameras(encoder, &self.scene, &self.cameras)
    }
}

pub(super) fn prepare_surfaces(mut surfaces: ResMut<Surfaces>, mut context: RenderContext) {
    let Surfaces { engine, settings, states, .. } = &mut *surfaces;
    for (id, state) in states {
        let result = state.prepare(engine, *settings, context.command_encoder());
        state.prepare_error_log.report(format_args!("the fractal material {id}"), result);
    }
}

pub(super) fn draw_surface_textures(
    camera: ViewQuery<&MainEntity>,
    mut surfaces: ResMut<Surfaces>,
    images: Res<RenderAssets<GpuImage>>,
    mut context: RenderContext,
) {
    let camera_entity = camera.into_inner().id();
    let Some(camera_index) = surfaces.camera_entities.iter().position(|&entity| entity == camera_entity) else {
        return;
    };
    for (id, state) in &mut surfaces.states {
        if let Some(surface) = &state.surface
            && let Some([Some(albedo), Some(normal)]) = state.textures.map(|ids| ids.map(|id| images.get(id)))
        {
            let result =
                surface.draw_to_textures(context.command_encoder(), camera_index, &albedo.texture, &normal.texture);
            let subject = format_args!("the fractal material {id}");
            // Success for one camera must not repeat another camera's error in every frame.
            if result.is_err() {
                state.draw_error_log.report(subject, result);
            }
        }
    }
}
