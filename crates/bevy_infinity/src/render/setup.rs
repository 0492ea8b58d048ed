//! Schedules the render world's systems, and creates the resources that they share.

use bevy::core_pipeline::schedule::{Core3d, Core3dSystems, camera_driver};
use bevy::prelude::*;
use bevy::render::renderer::{RenderDevice, RenderGraph, RenderGraphSystems, RenderQueue};
use bevy::render::{MainWorld, RenderStartup};
use infinity_engine::Engine;

use super::surfaces::{Surfaces, draw_surface_textures, extract_surfaces, prepare_surfaces};
use super::views::{Views, extract_views, render_views};
use crate::status::FractalStatuses;

pub(crate) fn add_systems(render_app: &mut SubApp) {
    render_app
        .add_systems(RenderStartup, create_resources)
        .add_systems(ExtractSchedule, (publish_statuses, extract_views, extract_surfaces).chain())
        .add_systems(
            RenderGraph,
            (render_views, prepare_surfaces).chain().in_set(RenderGraphSystems::Render).before(camera_driver),
        )
        .add_systems(Core3d, draw_surface_textures.before(Core3dSystems::Prepass).before(Core3dSystems::MainPass));
}

/// Runs again whenever Bevy replaces a lost device.
fn create_resources(mut commands: Commands, device: Res<RenderDevice>, queue: Res<RenderQueue>) {
    let engine = Engine::new(device.wgpu_device(), &queue);
    commands.insert_resource(Views::new(engine.clone()));
    commands.insert_resource(Surfaces::new(engine));
}

fn publish_statuses(mut main_world: ResMut<MainWorld>, views: Res<Views>, surfaces: Res<Surfaces>) {
    main_world.insert_resource(FractalStatuses { views: views.get_statuses(), materials: surfaces.get_statuses() });
}
