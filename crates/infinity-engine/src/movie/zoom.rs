//! The public description of a movie.

use std::path::PathBuf;

use super::timeline::Timeline;
use crate::geometry::Size;
use crate::number::Decimal;
use crate::scene::Scene;

/// A zoom into a scene.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Zoom {
    /// A frame's size.
    pub size: Size,
    /// Frames per second.
    pub fps: f64,
    /// The duration of the movie. The timeline's keys are stretched so that the last one is at the end.
    pub seconds: f64,
    /// The seconds spent changing speed on each side of a key that has no `ease` of its own.
    pub ease: f64,
    /// The image's total clockwise rotation in degrees, if no key sets `rotation`. It ends in the scene's orientation.
    pub spin: f64,
    /// The first frame's zoom if no key sets it, or `None` to show the whole set.
    pub from: Option<Decimal>,
    /// How the camera and the appearance change.
    pub timeline: Timeline,
    /// A directory that caches the exponential map, so that a later movie of this scene and size does not iterate it.
    pub map_directory: Option<PathBuf>,
}

impl Zoom {
    /// A centered zoom from the whole set to the scene, with no spin, that eases for up to three seconds.
    pub fn new(size: Size, fps: f64, seconds: f64) -> Self {
        Self {
            size,
            fps,
            seconds,
            ease: (seconds / 4.0).min(3.0),
            spin: 0.0,
            from: None,
            timeline: Timeline::default().with_opening(false),
            map_directory: None,
        }
    }

    /// A length for a zoom into `scene`: a second for each doubling of zoom since `from`, or since 1, and at least four.
    pub fn get_default_seconds(scene: &Scene, from: Option<&Decimal>) -> f64 {
        (scene.viewport.zoom().log2() - from.map_or(0.0, Decimal::log2)).round().clamp(4.0, 1e6)
    }

    /// Sets [`ease`](Self::ease).
    #[must_use]
    pub fn with_ease(self, ease: f64) -> Self {
        Self { ease, ..self }
    }

    /// Sets [`spin`](Self::spin).
    #[must_use]
    pub fn with_spin(self, spin: f64) -> Self {
        Self { spin, ..self }
    }

    /// Sets [`from`](Self::from).
    #[must_use]
    pub fn with_from(self, from: impl Into<Option<Decimal>>) -> Self {
        Self { from: from.into(), ..self }
    }

    /// Sets [`timeline`](Self::timeline).
    #[must_use]
    pub fn with_timeline(self, timeline: Timeline) -> Self {
        Self { timeline, ..self }
    }

    /// Sets [`map_directory`](Self::map_directory).
    #[must_use]
    pub fn with_map_directory(self, directory: impl Into<PathBuf>) -> Self {
        Self { map_directory: Some(directory.into()), ..self }
    }
}
