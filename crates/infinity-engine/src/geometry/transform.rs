use std::f64::consts::LN_2;

use glam::{DMat2, DVec2};

use crate::error::{Error, Result};
use crate::limits;

/// An invertible 2x2 matrix from the image's axes (x right, y up) to the complex plane's.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Transform(pub(crate) DMat2);

/// The result of [`Transform::decompose`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct TransformParts {
    /// A uniform scale, and any mirroring of the vertical axis.
    pub base: Transform,
    /// The factor of [`Transform::stretch`], which is at least 1.
    pub stretch: f64,
    /// Its direction, in degrees.
    pub stretch_angle: f64,
    /// The angle of [`Transform::rotation`], in degrees.
    pub rotation: f64,
}

impl Transform {
    /// No rotation, skew or mirroring.
    pub const IDENTITY: Self = Self(DMat2::IDENTITY);

    /// Checks a matrix: it may scale no direction by more than [`limits::STRETCH`] either way.
    pub fn from_rows(rows: [[f64; 2]; 2]) -> Result<Self> {
        let transform = Self(DMat2::from_cols_array_2d(&rows).transpose());
        let (min_scale, max_scale) = transform.singular_values();
        if min_scale >= limits::STRETCH.recip() && max_scale <= limits::STRETCH {
            return Ok(transform);
        }
        let reason = format!("must be invertible, and stretch by no more than {:e}", limits::STRETCH);
        Err(Error::invalid("transform", format!("{rows:?}"), reason))
    }

    /// Rotates the view counterclockwise in the plane, so that the image rotates clockwise.
    pub fn rotation(degrees: f64) -> Result<Self> {
        limits::check_range("rotation", degrees, -1e9..=1e9)?;
        Ok(Self(DMat2::from_angle(degrees.to_radians())))
    }

    /// Widens the view by `factor` along the direction `degrees`, and narrows it as much across.
    pub fn stretch(factor: f64, degrees: f64) -> Result<Self> {
        limits::check_range("stretch", factor, limits::STRETCH.recip()..=limits::STRETCH)?;
        let rotation = Self::rotation(degrees)?.0;
        Self(rotation * DMat2::from_diagonal(DVec2::new(factor, factor.recip()))).after(Self(rotation.transpose()))
    }

    /// The matrix product: `inner` acts first.
    pub fn after(self, inner: Self) -> Result<Self> {
        Self::from_rows(Self(self.0 * inner.0).rows())
    }

    /// Removes the rotation, and keeps the skew, the scale and any mirroring of the vertical axis.
    pub fn without_rotation(self) -> Self {
        /// Removes the rounding error that repeated rotations accumulate.
        const TOLERANCE: f64 = 1e-12;
        let flip = DMat2::from_diagonal(DVec2::new(1.0, self.0.determinant().signum()));
        let [[a, b], [c, d]] = Self(self.0 * flip).rows();
        // The symmetric factor of the polar decomposition.
        let unrotated = self.0 * flip * DMat2::from_angle((b - c).atan2(a + d)) * flip;
        let unrotated =
            [flip, self.0].into_iter().find(|exact| exact.abs_diff_eq(unrotated, TOLERANCE)).unwrap_or(unrotated);
        Self::from_rows(Self(unrotated).rows()).unwrap_or(self)
    }

    /// The values of the scene keys `transform`, `stretch`, `stretch_angle` and `rotation` that give this matrix,
    /// where the first only scales and mirrors.
    pub fn decompose(self) -> TransformParts {
        let (min_scale, max_scale) = self.singular_values();
        // A stretch magnifies the rounding error of the determinant.
        let scale = Some((min_scale * max_scale).sqrt()).filter(|scale| (scale - 1.0).abs() > 1e-9).unwrap_or(1.0);
        let base = Self(DMat2::from_diagonal(DVec2::new(scale, scale.copysign(self.0.determinant()))));
        let PolarDecomposition { rotation, stretch_octaves, stretch_angle } =
            PolarDecomposition::from_matrix(base.0.inverse() * self.0);
        TransformParts { base, stretch: stretch_octaves.exp2(), stretch_angle, rotation }
    }

    /// The matrix, row by row.
    pub fn rows(self) -> [[f64; 2]; 2] {
        self.0.transpose().to_cols_array_2d()
    }

    /// The condition number: the ratio of a sample's length to its width.
    pub(crate) fn anisotropy(self) -> f64 {
        let (min_scale, max_scale) = self.singular_values();
        max_scale / min_scale
    }

    /// The minimum and maximum singular values.
    pub(crate) fn singular_values(self) -> (f64, f64) {
        let [[a, b], [c, d]] = self.rows();
        let max_scale = ((a + d).hypot(c - b) + (a - d).hypot(c + b)) / 2.0;
        (self.0.determinant().abs() / max_scale, max_scale)
    }
}

/// A matrix of determinant one, as a rotation followed by a stretch. Angles are in degrees.
pub(crate) struct PolarDecomposition {
    pub rotation: f64,
    pub stretch_octaves: f64,
    pub stretch_angle: f64,
}

impl PolarDecomposition {
    pub(crate) fn from_matrix(matrix: DMat2) -> Self {
        let [[a, b], [c, d]] = Transform(matrix).rows();
        let rotation = (c - b).atan2(a + d).to_degrees();
        let skew = (a - d).hypot(c + b) / 2.0;
        if skew <= f64::EPSILON {
            return Self { rotation, stretch_octaves: 0.0, stretch_angle: 0.0 };
        }
        let stretch_angle = ((c + b).atan2(a - d).to_degrees() + rotation) / 2.0;
        Self { rotation, stretch_octaves: skew.asinh() / LN_2, stretch_angle }
    }
}
