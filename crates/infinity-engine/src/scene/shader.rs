use std::sync::Arc;

/// A coloring function in WGSL, which runs on the GPU for every sample. `docs/coloring.md` gives its interface.
///
/// No scene file, image or serialized scene holds one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ColorShader {
    pub(crate) source: Arc<str>,
    /// Whether it may read a member of its sample that needs the distance channel.
    pub(crate) needs_distance: bool,
}

impl ColorShader {
    /// The WGSL source.
    pub fn source(&self) -> &str {
        &self.source
    }
}
