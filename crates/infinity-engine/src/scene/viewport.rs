use glam::DVec2;

use crate::error::{Error, Result};
use crate::geometry::{Offset, Size, Transform};
use crate::limits::{self, FromScientific};
use crate::number::{ComplexDDExp, Decimal, Point};

/// A view of the complex plane. The image's height spans `4 / zoom`.
///
/// The center is exact, so navigation keeps the smallest offset at any depth, and a move followed
/// by its opposite restores every digit. A move that would exceed a limit has no effect.
///
/// ```
/// use infinity_engine::{Screen, Size, Viewport};
/// let screen = Screen { size: Size::new(3840, 2160)?, pixels_per_point: 2.0 };
/// let mut view = Viewport::default();
/// view.zoom_about(screen.at_point(400.0, 300.0), 1e200)?;
/// let before = view.clone();
/// view.pan(screen.by_pixels(1.0, 0.0))?;
/// assert_ne!(view, before);
/// view.pan(screen.by_points(-0.5, 0.0))?;
/// assert_eq!(view, before);
/// # Ok::<(), infinity_engine::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Viewport {
    center: Point,
    zoom: Decimal,
    transform: Transform,
}

impl Default for Viewport {
    /// The whole Mandelbrot set.
    fn default() -> Self {
        let center = Point { re: Decimal::from_scientific(-75, -2), im: Decimal::default() };
        Self { center, zoom: Decimal::from_scientific(150, -2), transform: Transform::IDENTITY }
    }
}

/// Digits kept in a zoom or a step, a few more than an `f64` has.
const NAVIGATION_DIGITS: u32 = 20;

fn to_finite_decimal(key: &str, value: f64) -> Result<Decimal> {
    Decimal::from_f64(value).ok_or_else(|| Error::invalid(key, value, "must be finite"))
}

impl Viewport {
    /// A view with the identity transform, checked against [`limits`].
    ///
    /// # Errors
    /// [`Error::Invalid`] names the coordinate or zoom that is out of range.
    pub fn new(center: Point, zoom: Decimal) -> Result<Self> {
        limits::check_coordinate("re", &center.re)?;
        limits::check_coordinate("im", &center.im)?;
        limits::check_zoom(&zoom)?;
        Ok(Self { center, zoom, transform: Transform::IDENTITY })
    }

    /// The same center and zoom under another transform.
    pub fn with_transform(self, transform: Transform) -> Self {
        Self { transform, ..self }
    }

    /// The point in the middle of the image.
    pub fn center(&self) -> &Point {
        &self.center
    }

    /// The magnification.
    pub fn zoom(&self) -> &Decimal {
        &self.zoom
    }

    /// The rotation, skew and mirroring.
    pub fn transform(&self) -> Transform {
        self.transform
    }

    /// The point shown at a position in the image.
    pub fn point_at(&self, position: Offset) -> Result<Point> {
        Ok(&self.center + &self.to_plane_offset(position)?)
    }

    /// Where a point appears in the image. Far points give huge or infinite positions.
    pub fn position_of(&self, point: &Point) -> Offset {
        let offset = point - &self.center;
        let heights = |part: &Decimal| (part * &self.zoom).to_f64() / 4.0;
        let DVec2 { x, y } = self.transform.0.inverse() * DVec2::new(heights(&offset.re), heights(&offset.im));
        Offset { x, y }
    }

    /// Translates the image by `movement`.
    pub fn pan(&mut self, movement: Offset) -> Result<()> {
        *self = Self::new(&self.center - &self.to_plane_offset(movement)?, self.zoom.clone())?
            .with_transform(self.transform);
        Ok(())
    }

    /// Magnifies by `factor`, keeping the point at `anchor` in place.
    pub fn zoom_about(&mut self, anchor: Offset, factor: f64) -> Result<()> {
        let zoom = (&self.zoom * &to_finite_decimal("zoom", factor)?).rounded_to_digits(NAVIGATION_DIGITS.into());
        self.reframe_about(anchor, zoom, self.transform)
    }

    /// Rotates the image clockwise, keeping the point at `anchor` in place.
    pub fn rotate_about(&mut self, anchor: Offset, degrees: f64) -> Result<()> {
        self.reframe_about(anchor, self.zoom.clone(), self.transform.after(Transform::rotation(degrees)?)?)
    }

    /// Centers the box between two corners, and magnifies until it just fits an image shaped like `size`.
    pub fn zoom_to_box(&mut self, from: Offset, to: Offset, size: Size) -> Result<()> {
        let aspect = size.aspect_ratio();
        let mut view = self.clone();
        view.pan(Offset { x: -(from.x + to.x) / 2.0, y: -(from.y + to.y) / 2.0 })?;
        view.zoom_about(Offset::CENTER, ((to.x - from.x).abs() / aspect).max((to.y - from.y).abs()).recip())?;
        *self = view;
        Ok(())
    }

    /// The image's height in the plane before the transform, as a real number.
    pub(crate) fn height(&self) -> ComplexDDExp {
        Point { re: Decimal::from(4).divided(&self.zoom, 36), im: Decimal::default() }.to_dd_exp()
    }

    fn reframe_about(&mut self, anchor: Offset, zoom: Decimal, transform: Transform) -> Result<()> {
        let mut moved = Self::new(self.point_at(anchor)?, zoom)?.with_transform(transform);
        moved.pan(anchor)?;
        *self = moved;
        Ok(())
    }

    fn to_plane_offset(&self, offset: Offset) -> Result<Point> {
        let scaled = self.transform.0 * DVec2::new(offset.x, offset.y) * 4.0;
        let part =
            |heights| Ok::<_, Error>(to_finite_decimal("offset", heights)?.divided(&self.zoom, NAVIGATION_DIGITS));
        Ok(Point { re: part(scaled.x)?, im: part(scaled.y)? })
    }
}
