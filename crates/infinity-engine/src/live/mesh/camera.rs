//! A host's camera, and the meshes that it draws.

use glam::DMat4;

use super::definition::{Mesh, check_finite};
use super::triangle::{Camera, ClippedTriangle, clip_mesh};
use crate::error::Result;
use crate::geometry::Size;
use crate::limits;

/// One camera of a [`Surface`](crate::Surface), with the meshes that it draws.
#[derive(Clone, Debug, PartialEq)]
pub struct SurfaceCamera {
    pub(in crate::live) size: Size,
    cull_mode: Option<wgpu::Face>,
    /// Each mesh, and the matrix that takes its positions to clip space.
    instances: Vec<(Mesh, DMat4)>,
}

impl SurfaceCamera {
    /// A camera with a viewport of `size` pixels, and no mesh.
    pub fn new(size: Size) -> Self {
        Self { size, cull_mode: None, instances: Vec::new() }
    }

    /// Adds a mesh. `to_clip` takes its positions to wgpu's clip space, column by column.
    ///
    /// Where meshes overlap, the nearest is shown. Together they may have [`limits::TRIANGLES`] triangles. Add them in
    /// the same order in every frame, so that each is reprojected from its own pixels.
    #[must_use]
    pub fn with_mesh(mut self, mesh: &Mesh, to_clip: [[f64; 4]; 4]) -> Self {
        self.instances.push((mesh.clone(), DMat4::from_cols_array_2d(&to_clip)));
        self
    }

    /// Skips the triangles that show this face, as the host's pipeline does. Front faces are counterclockwise. The
    /// default is `None`.
    #[must_use]
    pub fn with_cull_mode(self, cull_mode: Option<wgpu::Face>) -> Self {
        Self { cull_mode, ..self }
    }

    pub(in crate::live) fn validate(&self) -> Result<()> {
        let triangle_count = self.instances.iter().map(|(mesh, _)| mesh.triangles.len()).sum();
        limits::check_range("triangles", triangle_count, 0..=limits::TRIANGLES)?;
        self.instances.iter().try_for_each(|(_, to_clip)| check_finite("to_clip", &to_clip.to_cols_array()))
    }

    /// The triangles in view on `grid`, and whether any of their meshes can be reprojected from the `previous` camera
    /// and grid.
    pub(in crate::live) fn clip_meshes(
        &self,
        grid: Size,
        previous: Option<(&Self, Size)>,
    ) -> (Vec<ClippedTriangle>, bool) {
        let mut triangles = Vec::new();
        let mut has_history = false;
        for (index, (mesh, to_clip)) in self.instances.iter().enumerate() {
            let previous = previous.and_then(|(camera, grid)| {
                let has_same_mesh = |instance: &&(Mesh, DMat4)| instance.0 == *mesh;
                // Indices shift when the host culls an instance.
                let same_index = camera.instances.get(index).filter(has_same_mesh);
                let &(_, to_clip) = same_index.or_else(|| camera.instances.iter().find(has_same_mesh))?;
                Some(Camera { to_clip, grid })
            });
            has_history |= previous.is_some();
            triangles.extend(clip_mesh(mesh, Camera { to_clip: *to_clip, grid }, previous, self.cull_mode));
        }
        (triangles, has_history)
    }
}
