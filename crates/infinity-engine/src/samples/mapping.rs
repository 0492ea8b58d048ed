//! From a sample's position to its offset from the reference. Flat views, movies and surfaces
//! differ only in this.

use glam::{DMat2, DVec2};
use num_complex::Complex64;

use crate::geometry::{Tile, Transform};
use crate::number::{ComplexExp, DD, log2_magnitude_fixed};
use crate::orbit::builder::compute_sample_size;
use crate::scene::Viewport;

/// An odd constant that spreads each bit of a word over the higher ones.
pub(crate) const JITTER_MULTIPLIER: u32 = 0x846c_a68b;

#[derive(Clone, Debug)]
pub(crate) enum SampleMapping {
    Affine(AffineMapping),
    Polar(PolarMapping),
    /// The GPU reads each offset from a texture, in units of this view's samples.
    Rasterized(AffineMapping),
}

/// A flat view. Positions count samples from the top left corner.
#[derive(Clone, Debug)]
pub(crate) struct AffineMapping {
    /// The reference's position.
    pub origin: DVec2,
    /// The offsets of one sample to the right and one down, in units of `2^exponent`.
    pub steps: [[DD; 2]; 2],
    pub exponent: i32,
    /// The shortest distance across a sample, in the same units.
    pub min_width: f64,
    /// The side of the square, in samples, within which each sample is displaced at random.
    pub jitter: f64,
}

impl AffineMapping {
    /// `viewport` on a grid `height` samples high, with the reference at `origin`.
    pub fn new(viewport: &Viewport, height: u32, origin: DVec2) -> Self {
        let (min_scale, _) = viewport.transform().singular_values();
        let sample = compute_sample_size(viewport, height);
        let unit = sample.re / min_scale.into();
        let [[a, b], [c, d]] = viewport.transform().rows();
        let steps = [[unit * a, unit * c], [unit * -b, unit * -d]];
        Self { origin, steps, exponent: sample.exponent, min_width: sample.re.hi(), jitter: 0.0 }
    }

    /// From the reference to the jittered sample at `position`. `shaders/iterate/mapping.wesl` has the same hash.
    #[inline]
    fn get_displacement(&self, position: DVec2) -> DVec2 {
        let displacement = position - self.origin;
        if self.jitter == 0.0 {
            return displacement;
        }
        let cell = displacement.floor().as_ivec2().as_uvec2();
        let mix = |value: u32| (value ^ value >> 15).wrapping_mul(JITTER_MULTIPLIER);
        let hash = mix(mix(mix(cell.x) ^ cell.y));
        displacement + self.jitter * (DVec2::new((hash >> 20).into(), (hash >> 8 & 0xfff).into()) / 4096.0 - 0.5)
    }

    /// The base-2 logarithm of the largest offset in `area`, in units of `1 / LOG2_SCALE`.
    pub fn max_log2_offset(&self, area: Tile) -> i32 {
        let half = DVec2::new(area.width.into(), area.height.into()) / 2.0;
        let corners = [half, -half, half * DVec2::new(1.0, -1.0), half * DVec2::new(-1.0, 1.0)];
        let size = |corner: DVec2| (self.matrix() * (area.center() + corner - self.origin)).length_squared();
        log2_magnitude_fixed(corners.map(size).into_iter().fold(0.0, f64::max), self.exponent)
    }

    pub fn matrix(&self) -> DMat2 {
        DMat2::from_cols_array_2d(&self.steps.map(|step| step.map(DD::hi)))
    }
}

/// An exponential map: columns are angles about the reference, and each row reduces the radius by a fixed factor.
#[derive(Clone, Debug)]
pub(crate) struct PolarMapping {
    pub column_count: u32,
    pub rows_per_octave: u32,
    /// The base-2 logarithm of the radius at the top edge.
    pub log2_outer_radius: f64,
    pub transform: Transform,
}

impl PolarMapping {
    pub fn direction(&self, x: f64) -> DVec2 {
        self.transform.0 * DVec2::from_angle(std::f64::consts::TAU * x / f64::from(self.column_count))
    }

    pub fn radius(&self, y: f64) -> ComplexExp {
        ComplexExp::from_log2(self.log2_outer_radius - y / f64::from(self.rows_per_octave))
    }

    /// The shortest distance across a sample at radius one.
    pub fn min_width(&self) -> f64 {
        self.transform.singular_values().0 * std::f64::consts::TAU / f64::from(self.column_count)
    }
}

/// One sample's offset and size, in units of `2^exponent`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sample {
    pub offset: Complex64,
    pub size: f64,
    pub exponent: i32,
}

impl SampleMapping {
    #[inline]
    pub fn sample(&self, position: DVec2) -> Sample {
        let (offset, size, exponent) = match self {
            Self::Affine(view) | Self::Rasterized(view) => {
                (view.matrix() * view.get_displacement(position), view.min_width, view.exponent)
            }
            Self::Polar(map) => {
                let ComplexExp { mantissa, exponent } = map.radius(position.y);
                (map.direction(position.x) * mantissa.re, map.min_width() * mantissa.re, exponent)
            }
        };
        Sample { offset: Complex64::new(offset.x, offset.y), size, exponent }
    }

    /// The offset of [`sample`](Self::sample), formed at full precision where the mapping has it.
    pub fn dd_offset(&self, position: DVec2) -> [DD; 2] {
        let Self::Affine(view @ AffineMapping { steps: [right, down], .. }) = self else {
            let Complex64 { re, im } = self.sample(position).offset;
            return [re.into(), im.into()];
        };
        let displacement = view.get_displacement(position);
        [0, 1].map(|part| right[part] * displacement.x + down[part] * displacement.y)
    }

    /// Maps a vector in the plane, in units of a sample's size, to samples right and down.
    pub fn to_samples(&self) -> DMat2 {
        let flip = DMat2::from_diagonal(DVec2::new(1.0, -1.0));
        match self {
            Self::Affine(view) => view.matrix().inverse() * view.min_width,
            Self::Polar(PolarMapping { transform, .. }) => flip * transform.0.inverse() * transform.singular_values().0,
            Self::Rasterized(_) => flip,
        }
    }
}
