//! The cache key of iterated samples.

use super::layout::SampleLayout;
use crate::formula::Fractal;
use crate::scene::{Scene, Viewport};

/// Everything in a scene that its samples depend on. Scenes with equal keys differ only in coloring.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct IterationKey {
    pub viewport: Viewport,
    pub fractal: Fractal,
    pub iteration_limit: Option<u64>,
    pub layout: SampleLayout,
}

impl IterationKey {
    pub fn from_scene(scene: &Scene) -> Self {
        // A new field of `Scene` does not compile until it is listed here.
        let Scene { viewport, iterations, formula: _, julia: _, samples: _, antialiasing: _, appearance: _ } = scene;
        Self {
            viewport: viewport.clone(),
            fractal: scene.fractal(),
            iteration_limit: *iterations,
            layout: SampleLayout::from_scene(scene),
        }
    }
}
