use std::collections::HashMap;

use bevy::prelude::*;
use infinity_engine::LiveStatus;

use crate::material::FractalMaterial;

/// The progress of every view and material. It comes from the render world, so it is up to two frames old.
#[derive(Resource, Clone, Debug, Default)]
pub struct FractalStatuses {
    pub(crate) views: HashMap<Entity, LiveStatus>,
    pub(crate) materials: HashMap<AssetId<FractalMaterial>, LiveStatus>,
}

impl FractalStatuses {
    /// The status of the [`FractalView`](crate::FractalView) on `entity`, once it has been rendered.
    pub fn get_view(&self, entity: Entity) -> Option<&LiveStatus> {
        self.views.get(&entity)
    }

    /// The status of `material`, once it has been rendered.
    pub fn get_material(&self, material: impl Into<AssetId<FractalMaterial>>) -> Option<&LiveStatus> {
        self.materials.get(&material.into())
    }
}
