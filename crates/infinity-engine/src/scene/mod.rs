//! Scenes: the viewport, the fractal and its appearance, and their file format.

mod appearance;
mod coloring;
mod definition;
pub(crate) mod entry;
mod file;
mod history;
mod looks;
mod palette;
mod palettes;
mod places;
#[cfg(feature = "serde")]
mod serialization;
mod shader;
mod viewport;

pub use appearance::{Appearance, ColorRange};
pub use coloring::{Blend, ColorInput, Curve};
pub use definition::Scene;
pub use history::SceneHistory;
pub use looks::Look;
pub use palette::{Color, Palette, Stop};
pub use shader::ColorShader;
pub use viewport::Viewport;
