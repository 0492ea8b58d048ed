//! DeepDrill's `.ini`. It has no rotation and no other formula.

use super::fields::Fields;
use super::framing;
use crate::error::Result;
use crate::geometry::Transform;
use crate::scene::Scene;

/// A setting for some keyframes only, like `81-89: depth = 9`, has its frames as its key and is ignored.
pub(super) const KEYS: [&str; 4] = ["location.real", "location.imag", "location.zoom", "location.depth"];
const DEFAULT_ITERATIONS: u64 = 800;
const COLOR_SECTIONS: [&str; 4] = ["colors", "palette", "texture", "lighting"];

pub(super) fn read(fields: &Fields, warnings: &mut Vec<String>) -> Result<Scene> {
    framing::warn_of_defaults(fields, KEYS, "0", warnings)?;
    let used = COLOR_SECTIONS.into_iter().filter(|section| fields.iter_table(section).next().is_some());
    warnings.extend(used.map(|section| format!("[{section}]: DeepDrill's coloring does not carry over")));
    framing::read_location(fields, KEYS, "0", Some(DEFAULT_ITERATIONS), Transform::IDENTITY)
}
