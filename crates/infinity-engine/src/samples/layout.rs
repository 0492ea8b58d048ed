use crate::samples::texel::Texel;
use crate::scene::Scene;

/// The channels that each sample stores after its iteration count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SampleLayout {
    pub has_distance: bool,
}

impl SampleLayout {
    pub fn from_scene(scene: &Scene) -> Self {
        Self { has_distance: scene.appearance.needs_distance() }
    }

    #[inline]
    pub fn texel_count(self) -> usize {
        1 + usize::from(self.has_distance)
    }

    pub fn byte_size(self) -> usize {
        self.texel_count() * size_of::<Texel>()
    }
}
