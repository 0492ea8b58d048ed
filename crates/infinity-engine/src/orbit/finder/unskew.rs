//! The transform that removes a view's anisotropy.

use glam::{DMat2, DVec2};
use num_complex::Complex64;

use super::cursor::OrbitCursor;
use crate::error::{Error, Result};
use crate::geometry::Transform;
use crate::number::{ComplexExp, Jacobian};
use crate::progress::Progress;
use crate::scene::Scene;
use crate::task::block_on;

/// The same view, with the skew at which its features are round. It keeps the center, the area and the orientation.
///
/// Away from the real axis, the features of a formula with folds or reflections are usually stretched. Those of
/// `z^2 + c` never are, so this removes its skew.
///
/// ```
/// use infinity_engine::{Progress, Scene, Transform, orbit::unskew};
/// let round = Scene::place("ship-e101")?;
/// let stretched = round.clone().with_viewport(round.viewport.clone().with_transform(Transform::IDENTITY));
/// assert_ne!(unskew(&stretched, &Progress::new())?.viewport.transform(), Transform::IDENTITY);
/// # Ok::<(), infinity_engine::Error>(())
/// ```
///
/// # Errors
/// [`Error::Invalid`] if that takes more than [`limits::STRETCH`](crate::limits::STRETCH).
pub fn unskew(scene: &Scene, progress: &Progress) -> Result<Scene> {
    block_on(unskew_async(scene, progress))
}

/// The async form of [`unskew`]. It iterates on the thread that polls it.
pub async fn unskew_async(scene: &Scene, progress: &Progress) -> Result<Scene> {
    const DEFAULT_ITERATION_LIMIT: u64 = 1 << 20;
    const LOG2_RESOLUTION: f64 = -32.0;
    scene.validate()?;
    let view = &scene.viewport;
    let matrix = view.transform().0;
    let transform = Jacobian::from_columns(matrix.to_cols_array_2d().map(|[re, im]| Complex64::new(re, im)), 0);
    let radius = view.height().narrow().mul_pow2(-1);
    let mut cursor = OrbitCursor::new(scene, view.center(), radius.log2() + LOG2_RESOLUTION);
    let limit = if scene.formula.is_quadratic() { 1 } else { scene.iterations.unwrap_or(DEFAULT_ITERATION_LIMIT) };
    // The image of the view keeps its shape until it covers zero.
    while cursor.iteration < limit && cursor.advance(progress).await?.is_some() {
        if ((cursor.get_jacobian() * transform).norm() * radius).log2() > cursor.get_z().log2() {
            break;
        }
    }
    let (jacobian, _) = cursor.get_jacobian().split_exponent();
    // The rotation or reflection that is nearest to the view's image.
    let Jacobian { linear, antilinear } = jacobian * transform;
    let orientation = if linear.log2() < antilinear.log2() {
        Jacobian { linear: ComplexExp::ZERO, antilinear }
    } else {
        linear.into()
    };
    let inverse = jacobian.inverse().ok_or_else(|| Error::invalid("transform", "unskewed", "the view has no area"))?;
    let (isotropic, _) = (inverse * orientation).split_exponent();
    let [right, up] = [Complex64::ONE, Complex64::I].map(|axis| isotropic.apply(axis.into()).to_complex());
    let isotropic = DMat2::from_cols(DVec2::new(right.re, right.im), DVec2::new(up.re, up.im));
    let rows = Transform(isotropic * (matrix.determinant() / isotropic.determinant()).abs().sqrt()).rows();
    Ok(scene.clone().with_viewport(view.clone().with_transform(Transform::from_rows(rows)?)))
}
