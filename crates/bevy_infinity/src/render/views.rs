//! Draws a `LiveView` into the image of each `FractalView`.

use std::collections::HashMap;

use bevy::prelude::*;
use bevy::render::Extract;
use bevy::render::render_asset::RenderAssets;
use bevy::render::renderer::RenderContext;
use bevy::render::texture::GpuImage;
use infinity_engine::{Engine, LiveStatus, LiveView, Result, Scene, Size, wgpu};

use super::error_log::ErrorLog;
use crate::settings::FractalSettings;
use crate::view::{FractalView, VIEW_FORMAT, ViewImage};

#[derive(Resource)]
pub(super) struct Views {
    engine: Engine,
    settings: FractalSettings,
    /// By the entity of the main world.
    states: HashMap<Entity, ViewState>,
}

#[derive(Default)]
struct ViewState {
    scene: Scene,
    /// `None` while the view is hidden or has no size.
    image: Option<AssetId<Image>>,
    live_view: Option<LiveView>,
    error_log: ErrorLog,
}

impl Views {
    pub fn new(engine: Engine) -> Self {
        Self { engine, settings: default(), states: default() }
    }

    pub fn get_statuses(&self) -> HashMap<Entity, LiveStatus> {
        let states = self.states.iter();
        states.filter_map(|(&entity, state)| Some((entity, state.live_view.as_ref()?.status().clone()))).collect()
    }
}

type ViewComponents<'a> = (Entity, &'a FractalView, &'a ViewImage, &'a InheritedVisibility);

pub(super) fn extract_views(
    mut views: ResMut<Views>,
    settings: Extract<Res<FractalSettings>>,
    entities: Extract<Query<ViewComponents<'static>>>,
) {
    views.settings = **settings;
    views.states.retain(|&entity, _| entities.contains(entity));
    for (entity, view, image, visibility) in &entities {
        let state = views.states.entry(entity).or_default();
        state.scene.clone_from(&view.scene);
        state.image = image.0.as_ref().filter(|_| visibility.get()).map(|(handle, _)| handle.id());
    }
}

pub(super) fn render_views(mut views: ResMut<Views>, images: Res<RenderAssets<GpuImage>>, mut context: RenderContext) {
    let Views { engine, settings, states } = &mut *views;
    for (entity, state) in states {
        let Some(image) = state.image.and_then(|id| images.get(id)) else { continue };
        let result = state.render(engine, *settings, context.command_encoder(), image);
        state.error_log.report(format_args!("the fractal view on {entity}"), result);
    }
}

impl ViewState {
    fn render(
        &mut self,
        engine: &Engine,
        settings: FractalSettings,
        encoder: &mut wgpu::CommandEncoder,
        image: &GpuImage,
    ) -> Result<()> {
        let live_view = match &mut self.live_view {
            Some(live_view) => live_view,
            None => self.live_view.insert(LiveView::new(engine, VIEW_FORMAT)?),
        };
        live_view.set_budget(settings.time_budget);
        live_view.set_antialiasing(settings.sample_count);
        live_view.prepare(encoder, &self.scene, Size::new(image.size_2d().x, image.size_2d().y)?)?;
        let attachment = wgpu::RenderPassColorAttachment {
            view: &image.texture_view,
            depth_slice: None,
            resolve_target: None,
            ops: default(),
        };
        live_view.draw(&mut encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            label: Some("fractal view"),
            color_attachments: &[Some(attachment)],
            ..default()
        }));
        Ok(())
    }
}
