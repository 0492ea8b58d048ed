//! Converts between a viewport and other programs' parameters: center, zoom, rotation and stretch.

use glam::{DMat2, DVec2};

use super::automatic_settings::AutomaticSettings;
use super::fields::{Field, Fields};
use crate::error::{Error, Result};
pub(super) use crate::geometry::PolarDecomposition;
use crate::geometry::Transform;
use crate::limits;
use crate::number::{Decimal, Point, parse_imaginary, parse_real};
use crate::scene::{Scene, Viewport};

/// Mirrors the vertical axis, for programs whose imaginary axis points down the screen.
pub(super) const FLIP: Transform = Transform(DMat2::from_diagonal(DVec2::new(1.0, -1.0)));

/// An extension key in exported files, which other programs ignore.
///
/// Their transforms have unit determinant, so a transform's scale is folded into the exported zoom.
/// This key holds the original zoom, from which the reader restores the scale.
pub(super) const ORIGINAL_ZOOM_KEY: &str = "InfinityZoom";

pub(super) fn flip_if(is_flipped: bool) -> Transform {
    if is_flipped { FLIP } else { Transform::IDENTITY }
}

/// The product of `factors`, of which the last acts first.
pub(super) fn compose(factors: &[Transform]) -> Result<Transform> {
    factors.iter().try_fold(Transform::IDENTITY, |outer, &inner| outer.after(inner))
}

/// Reads a stretch from the keys `amount` and `angle`. Its factor is `2^(amount / per_octave)`.
pub(super) fn read_stretch(fields: &Fields, amount: &str, per_octave: f64, angle: &str) -> Result<Transform> {
    let angle = fields.get_angle(angle)?;
    fields.get_non_default(amount, 0.0)?.map_or(Ok(Transform::IDENTITY), |amount| {
        amount.with_field_context(Transform::stretch((amount.to_number()? / per_octave).exp2(), angle))
    })
}

fn read_zoom(field: &Field) -> Result<Decimal> {
    let value = field.to_decimal()?;
    field.with_field_context(limits::check_zoom(&value)).map(|()| value)
}

/// Reads the `keys` of the real part, the imaginary part, the zoom and the iteration limit.
///
/// Absent keys stand for `default_re`, zero, one and `default_iterations`.
pub(super) fn read_location(
    fields: &Fields,
    keys: [&str; 4],
    default_re: &str,
    default_iterations: Option<u64>,
    transform: Transform,
) -> Result<Scene> {
    let mut center = Point::parse(default_re, "0")?;
    for (key, part, parse) in
        [(keys[0], &mut center.re, parse_real as fn(&str) -> _), (keys[1], &mut center.im, parse_imaginary)]
    {
        if let Some(field) = fields.get(key)? {
            *part = field.parse_with(parse)?;
            field.with_field_context(limits::check_coordinate(key, part))?;
        }
    }
    let file_zoom = fields.get(keys[2])?.map_or(Ok(1.into()), read_zoom)?;
    let restored = fields.get(ORIGINAL_ZOOM_KEY)?.map(read_zoom).transpose()?.and_then(|original_zoom| {
        let scale = original_zoom.divided(&file_zoom, 20).to_f64();
        Some((original_zoom, Transform::from_rows(Transform(transform.0 * scale).rows()).ok()?))
    });
    let (zoom, transform) = restored.unwrap_or((file_zoom, transform));
    let scene = Scene::new(Viewport::new(center, zoom)?.with_transform(transform));
    Ok(scene.with_iterations(fields.get(keys[3])?.map_or(Ok(default_iterations), Field::to_iteration_limit)?))
}

/// Rejects a file with no center and no zoom, and otherwise warns of each default that [`read_location`] assumes.
pub(super) fn warn_of_defaults(
    fields: &Fields,
    keys: [&str; 4],
    default_re: &str,
    warnings: &mut Vec<String>,
) -> Result<()> {
    let defaults = keys.into_iter().zip([default_re, "0", "1"]);
    let missing: Vec<_> = defaults.filter(|(key, _)| matches!(fields.get(key), Ok(None))).collect();
    if missing.len() == 3 {
        fields.require(keys[0], "location")?;
    }
    warnings
        .extend(missing.iter().map(|(key, default)| format!("the key `{key}` is missing, so {default} is assumed")));
    Ok(())
}

/// A scene in the terms of a format that has no Julia sets, no sampling and no automatic limit.
pub(super) struct ExportedView {
    pub zoom: Decimal,
    /// The value for [`ORIGINAL_ZOOM_KEY`], if the zoom had to change.
    pub original_zoom: Option<Decimal>,
    pub iterations: u64,
    /// Whether the transform reverses orientation.
    pub is_mirrored: bool,
    /// The transform scaled to unit determinant.
    pub transform: Transform,
}

impl ExportedView {
    pub(super) fn new(scene: &Scene, program: &str, warnings: &mut Vec<String>) -> Result<Self> {
        if let Some(Point { re, im }) = &scene.julia {
            let reason = format!("{program} files cannot hold a Julia set; save it as .toml");
            return Err(Error::invalid("julia", format!("[{re}, {im}]"), reason));
        }
        if scene.samples != 1 {
            warnings.push(format!("samples = {} does not carry over", scene.samples));
        }
        let original_zoom = scene.viewport.zoom();
        let matrix = scene.viewport.transform().0;
        let iterations =
            scene.iterations.map_or_else(|| AutomaticSettings::new(scene).map(|settings| settings.iterations), Ok)?;
        let (min, max) = Transform(matrix).singular_values();
        let scale = (min * max).sqrt();
        // A stretch magnifies the rounding error of the determinant.
        let is_scaled = (scale - 1.0).abs() > (8.0 * f64::EPSILON * max / min).min(1e-9);
        let shrink = Decimal::from_f64(scale.recip()).filter(|_| is_scaled);
        let zoom = shrink.map_or_else(|| original_zoom.clone(), |shrink| original_zoom * &shrink);
        limits::check_zoom(&zoom)?;
        let original_zoom = is_scaled.then(|| original_zoom.clone());
        let is_mirrored = matrix.determinant() < 0.0;
        Ok(Self { zoom, original_zoom, iterations, is_mirrored, transform: Transform(matrix / scale) })
    }
}
