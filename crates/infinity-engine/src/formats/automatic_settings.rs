//! Resolves a scene's automatic settings, for conversions that need their values.

use crate::error::Result;
use crate::geometry::Size;
use crate::render::Renderer;
use crate::scene::{ColorRange, Scene};

/// The automatic values for a 1920x1080 render of a scene.
pub(super) struct AutomaticSettings {
    /// The scene's own limit, if it has one.
    pub iterations: u64,
    pub range: ColorRange,
}

impl AutomaticSettings {
    pub(super) fn new(scene: &Scene) -> Result<Self> {
        let mut scene = scene.clone();
        scene.appearance.range = None;
        let plan = Renderer::cpu().plan(&scene, Size::new(1920, 1080)?)?;
        let range = plan.scene().appearance.range.unwrap_or(ColorRange { start: 0.0, unit: 1.0 });
        Ok(Self { iterations: plan.scene().iterations.unwrap_or(1), range })
    }
}

impl Scene {
    /// Makes the color range automatic. A range in absolute iteration counts, as in other programs' files, is
    /// rescaled so that this view keeps its colors; that computes a reference orbit.
    pub fn unpin_range(&mut self) -> Result<()> {
        if self.appearance.is_absolute() {
            let range = AutomaticSettings::new(self)?.range;
            self.appearance.rescale_to(range);
        }
        self.appearance.range = None;
        Ok(())
    }
}
