//! Deep-zoom fractals in [Bevy](https://bevy.org), rendered by [`infinity_engine`].
//!
//! Add [`InfinityPlugin`]. A [`FractalView`] then shows a live view in the UI or on a sprite, and a [`FractalMaterial`]
//! puts the fractal on a mesh. `docs/bevy.md` is the manual.
//!
//! ```no_run
//! use bevy::prelude::*;
//! use bevy_infinity::{FractalView, InfinityPlugin, infinity_engine::Scene};
//!
//! fn spawn_view(mut commands: Commands) {
//!     commands.spawn(Camera2d);
//!     let node = Node { width: percent(100), height: percent(100), ..default() };
//!     commands.spawn((FractalView::new(Scene::default()), ImageNode::default(), node));
//! }
//!
//! App::new().add_plugins((DefaultPlugins, InfinityPlugin)).add_systems(Startup, spawn_view).run();
//! ```

mod images;
mod material;
mod mesh;
mod plugin;
mod render;
mod settings;
mod status;
mod view;

pub use infinity_engine;
pub use material::{FractalExtension, FractalMaterial};
pub use plugin::InfinityPlugin;
pub use settings::FractalSettings;
pub use status::FractalStatuses;
pub use view::FractalView;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/bevy.md")]
struct Manual;
