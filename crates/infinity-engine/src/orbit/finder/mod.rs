//! Finds the lowest-period minibrot in a view.

mod cursor;
mod general;
mod misiurewicz;
mod refine;
mod search;
mod taylor;
mod unskew;

use std::f64::consts::LOG10_2;

use crate::error::{Error, Result};
use crate::geometry::{Size, Transform};
use crate::number::{ComplexExp, Decimal, Point};
use crate::progress::Progress;
use crate::scene::{Scene, Viewport};
use crate::task::block_on;

pub use misiurewicz::{MisiurewiczPoint, find_misiurewicz, find_misiurewicz_async};
pub use unskew::{unskew, unskew_async};

/// A small copy of the Mandelbrot set.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Minibrot {
    /// The length of the cycle in its cardioid.
    pub period: u32,
    /// The point whose orbit returns to zero, to about 20 digits beyond the minibrot's size.
    pub nucleus: Point,
    /// Its scale and rotation: the whole set's point `c` corresponds to about `nucleus + size * c`.
    ///
    /// For other formulas than `z^2 + c` it is real: the geometric mean of the scales along two axes.
    pub size: ComplexExp,
    /// The searched scene, moved to frame it, with automatic iterations and color range.
    pub scene: Scene,
}

/// Finds the minibrot of lowest period whose nucleus is in an image of `scene` shaped like `size`.
///
/// Among equal periods, it returns the one nearest the center. The round bulbs on a cardioid are not minibrots.
/// Periods are searched to `2^24` (`2^21` at a parabolic point), or to the scene's iteration limit if that is higher.
/// Deep in a cusp, where minibrots occupy a very thin region of the view, the search may miss them or stop at the best
/// so far.
///
/// For other formulas it returns the lowest period that the orbit of the center, or else of another point, leads to,
/// up to `2^20` or the limit. That may be a bulb. The view keeps its skew, which [`unskew`] adjusts.
///
/// ```
/// use infinity_engine::{Progress, Scene, Size, orbit::find_minibrot};
/// let found = find_minibrot(&Scene::place("ceiling-e25")?, Size::new(1920, 1080)?, &Progress::new())?;
/// assert_eq!(found.period, 8007);
/// # Ok::<(), infinity_engine::Error>(())
/// ```
///
/// # Errors
/// [`Error::NotFound`] if there is none, and [`Error::Invalid`] for a Julia set.
pub fn find_minibrot(scene: &Scene, size: Size, progress: &Progress) -> Result<Minibrot> {
    block_on(find_minibrot_async(scene, size, progress))
}

/// The async form of [`find_minibrot`]. It searches on the thread that polls it.
pub async fn find_minibrot_async(scene: &Scene, size: Size, progress: &Progress) -> Result<Minibrot> {
    scene.validate()?;
    if let Some(Point { re, im }) = &scene.julia {
        let reason = "a Julia set has no minibrots; search the Mandelbrot set";
        return Err(Error::invalid("julia", format!("[{re}, {im}]"), reason));
    }
    let aspect = size.aspect_ratio();
    let mut transform = scene.viewport.transform();
    let (period, nucleus, size) = if scene.formula.is_quadratic() {
        let estimate = search::find_lowest_period(scene, aspect, progress).await?;
        // A minibrot past the zoom limit is refused before its nucleus is refined.
        compute_framing_zoom(estimate.size, aspect)?;
        transform = remove_skew(transform);
        (estimate.period, refine::refine_nucleus(scene.viewport.center(), &estimate, progress).await?, estimate.size)
    } else {
        let general::Nucleus { period, point, log2_size } = general::find_nucleus(scene, size, progress).await?;
        (period, point, ComplexExp::from_log2(log2_size))
    };
    let mean_scale = transform.0.determinant().abs().sqrt();
    let zoom = compute_framing_zoom(size * ComplexExp::from_log2(-mean_scale.log2()), aspect)?;
    let viewport = Viewport::new(nucleus.clone(), zoom)?.with_transform(transform);
    let mut scene = Scene { viewport, iterations: None, ..scene.clone() };
    scene.appearance.unpin_relative_range();
    Ok(Minibrot { period, nucleus, size, scene })
}

/// The zoom, to three digits, at which a minibrot fits the image at any rotation.
fn compute_framing_zoom(size: ComplexExp, aspect: f64) -> Result<Decimal> {
    /// The tip of the needle is two sizes from the nucleus.
    const SIZES_ACROSS: f64 = 5.0;
    let (min_exponent, max_exponent) = crate::limits::ZOOM_EXPONENTS.into_inner();
    let log10 = ((4.0 * aspect.min(1.0) / SIZES_ACROSS).log10() - size.log2() * LOG10_2).max(min_exponent as f64);
    if log10 > max_exponent as f64 {
        return Err(Error::TooLarge(format!(
            "the minibrot needs a zoom of 1e{log10:.0}, past the limit of 1e{max_exponent}"
        )));
    }
    let exponent = log10.floor() - 2.0;
    Ok(&Decimal::from(10f64.powf(log10 - exponent).round() as i32) * &Decimal::power_of_ten(exponent as i64))
}

/// Keeps a rotation or a reflection. A skew that suits the surroundings would distort the minibrot.
fn remove_skew(transform: Transform) -> Transform {
    const TOLERANCE: f64 = 0.01;
    let (min_scale, max_scale) = transform.singular_values();
    if min_scale > 1.0 - TOLERANCE && max_scale < 1.0 + TOLERANCE { transform } else { Transform::IDENTITY }
}
