//! Searches near one position in a view, and the values of the point there.

use std::f64::consts::LOG10_2;

use crate::error::{Error, Result};
use crate::geometry::{Offset, Size};
use crate::limits::check_range;
use crate::number::{Decimal, Point};
use crate::orbit::{Minibrot, MisiurewiczPoint, find_minibrot_async, find_misiurewicz_async};
use crate::progress::Progress;
use crate::render::Renderer;
use crate::scene::{Scene, Viewport};

/// The magnifications of the squares about a position that are searched, in turn.
const SEARCH_MAGNIFICATIONS: [f64; 2] = [12.0, 3.0];

/// `scene`, centered on `position` and magnified by `factor`.
fn magnify_at(scene: &Scene, position: Offset, factor: f64) -> Result<Scene> {
    let mut scene = scene.clone();
    scene.viewport.pan(Offset { x: -position.x, y: -position.y })?;
    scene.viewport.zoom_about(Offset::CENTER, factor).map(|()| scene)
}

/// Finds the minibrot of lowest period within 1/24 of the image's height of `position`, or else within 1/6.
///
/// # Errors
/// As [`find_minibrot`](crate::orbit::find_minibrot).
pub async fn find_minibrot_near(scene: &Scene, position: Offset, progress: &Progress) -> Result<Minibrot> {
    let [near, far] = SEARCH_MAGNIFICATIONS.map(|factor| magnify_at(scene, position, factor));
    match find_minibrot_async(&near?, Size::new(1, 1)?, progress).await {
        Err(Error::NotFound(_)) => find_minibrot_async(&far?, Size::new(1, 1)?, progress).await,
        result => result,
    }
}

/// As [`find_minibrot_near`], for a Misiurewicz point. Its scene has the zoom of `scene`.
pub async fn find_misiurewicz_near(scene: &Scene, position: Offset, progress: &Progress) -> Result<MisiurewiczPoint> {
    let [near, far] = SEARCH_MAGNIFICATIONS.map(|factor| magnify_at(scene, position, factor));
    let mut found = match find_misiurewicz_async(&near?, Size::new(1, 1)?, progress).await {
        Err(Error::NotFound(_)) => find_misiurewicz_async(&far?, Size::new(1, 1)?, progress).await,
        result => result,
    }?;
    found.scene.viewport = create_centered_viewport(&scene.viewport, &found.point, scene.viewport.zoom().clone())?;
    Ok(found)
}

fn create_centered_viewport(viewport: &Viewport, point: &Point, zoom: Decimal) -> Result<Viewport> {
    Ok(Viewport::new(point.clone(), zoom)?.with_transform(viewport.transform()))
}

/// `minibrot`, with its scene stopped at `fraction` of the way from `start`, in the logarithm of the zoom.
///
/// Half way, the pattern of `start` appears twice around the center. Repeating that is called Julia morphing.
///
/// # Errors
/// [`Error::Invalid`] unless `fraction` is from 0 to 1.
pub fn set_depth_fraction(mut minibrot: Minibrot, start: &Viewport, fraction: f64) -> Result<Minibrot> {
    const ZOOM_DIGITS: i64 = 4;
    check_range("depth_fraction", fraction, 0.0..=1.0)?;
    let log2_zoom = start.zoom().log2() + fraction * (minibrot.scene.viewport.zoom().log2() - start.zoom().log2());
    if let Some(zoom) = Decimal::from_log10(log2_zoom * LOG10_2).filter(|_| fraction < 1.0) {
        minibrot.scene.viewport =
            create_centered_viewport(start, &minibrot.nucleus, zoom.rounded_to_digits(ZOOM_DIGITS))?;
    }
    Ok(minibrot)
}

/// The values of one point that escapes.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct PointValues {
    /// The smooth count.
    pub count: f64,
    /// The distance estimate, in pixels.
    pub distance: f64,
}

/// Iterates the point at `position` in an image of `size`, on the CPU. `None` if it does not escape.
pub async fn inspect_point(
    scene: &Scene,
    size: Size,
    position: Offset,
    progress: Progress,
) -> Result<Option<PointValues>> {
    let mut pixel = magnify_at(scene, position, size.height().into())?;
    pixel.appearance.distance = 1.0;
    let mut renderer = Renderer::cpu();
    renderer.set_progress(progress);
    let field = renderer.field_async(&pixel, Size::new(1, 1)?).await?;
    let to_values = |(count, [x, y]): (f64, [f32; 2])| PointValues { count, distance: x.hypot(y).into() };
    Ok(field.smooth(0, 0).zip(field.distance(0, 0).map(|estimate| estimate.vector)).map(to_values))
}
