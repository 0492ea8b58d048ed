use bevy::asset::{AssetEventSystems, embedded_asset};
use bevy::camera::CameraUpdateSystems;
use bevy::prelude::*;
use bevy::render::RenderApp;
use bevy::ui::UiSystems;

use crate::material::{FractalMaterial, allocate_material_textures};
use crate::render;
use crate::settings::FractalSettings;
use crate::status::FractalStatuses;
use crate::view::allocate_view_images;

/// Renders every [`FractalView`](crate::FractalView) and [`FractalMaterial`]. Add it after `DefaultPlugins`.
#[derive(Clone, Copy, Debug, Default)]
pub struct InfinityPlugin;

impl Plugin for InfinityPlugin {
    fn build(&self, app: &mut App) {
        embedded_asset!(app, "material.wesl");
        app.add_plugins(MaterialPlugin::<FractalMaterial>::default())
            .init_resource::<FractalSettings>()
            .init_resource::<FractalStatuses>()
            .add_systems(
                PostUpdate,
                (
                    allocate_view_images.before(UiSystems::Content),
                    allocate_material_textures.after(CameraUpdateSystems),
                )
                    .before(AssetEventSystems),
            );
        if let Some(render_app) = app.get_sub_app_mut(RenderApp) {
            render::add_systems(render_app);
        }
    }
}
