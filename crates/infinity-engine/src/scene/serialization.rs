//! `serde` support for the types that have a text form or an invariant. Deserializing validates.

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Appearance, Blend, Color, ColorInput, ColorRange, ColorShader, Curve, Palette, Scene, Stop, Viewport};
use crate::error::Error;
use crate::formula::Formula;
use crate::geometry::{Size, Transform};
use crate::number::{Decimal, Point};

/// Serializes `$type` as `$encode(&value)`, and deserializes it as an `$encoded` that `$decode` checks and converts.
macro_rules! impl_serde_as {
    ($type:ty, $encoded:ty, $encode:expr, $decode:expr) => {
        impl Serialize for $type {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                $encode(self).serialize(serializer)
            }
        }

        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                $decode(<$encoded>::deserialize(deserializer)?).map_err(D::Error::custom)
            }
        }
    };
}

/// Serializes `$type` by the remote definition `$fields`, and calls `validate` on a deserialized value.
macro_rules! impl_validated_serde {
    ($type:ty, $fields:ty) => {
        impl Serialize for $type {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                <$fields>::serialize(self, serializer)
            }
        }

        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let value = <$fields>::deserialize(deserializer)?;
                value.validate().map(|()| value).map_err(D::Error::custom)
            }
        }
    };
}

impl_serde_as!(Decimal, String, Decimal::to_string, |text: String| text.parse::<Decimal>());
impl_serde_as!(Size, String, Size::to_string, |text: String| text.parse::<Size>());
impl_serde_as!(Color, String, Color::to_string, |text: String| text.parse::<Color>());
impl_serde_as!(Curve, String, Curve::to_string, |text: String| text.parse::<Curve>());
impl_serde_as!(Formula, String, Formula::to_string, |text: String| text.parse::<Formula>());
impl_serde_as!(ColorInput, String, ColorInput::to_string, |text: String| text.parse::<ColorInput>());
impl_serde_as!(Blend, String, Blend::to_string, |text: String| text.parse::<Blend>());
impl_serde_as!(Palette, PaletteFields, PaletteFields::from_palette, PaletteFields::into_palette);
impl_serde_as!(Transform, [[f64; 2]; 2], |transform: &Transform| transform.rows(), Transform::from_rows);
impl_serde_as!(Viewport, ViewportFields, ViewportFields::from_viewport, ViewportFields::into_viewport);
impl_validated_serde!(Scene, SceneFields);
impl_validated_serde!(Appearance, AppearanceFields);

#[derive(Serialize, Deserialize)]
#[serde(rename = "Palette", deny_unknown_fields)]
struct PaletteFields {
    stops: Vec<Stop>,
    #[serde(default)]
    blend: Blend,
}

impl PaletteFields {
    fn from_palette(palette: &Palette) -> Self {
        Self { stops: palette.stops().to_vec(), blend: palette.blend() }
    }

    fn into_palette(self) -> Result<Palette, Error> {
        Ok(Palette::new(self.stops)?.with_blend(self.blend))
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Viewport", deny_unknown_fields)]
struct ViewportFields {
    center: Point,
    zoom: Decimal,
    #[serde(default)]
    transform: Transform,
}

impl ViewportFields {
    fn from_viewport(viewport: &Viewport) -> Self {
        Self { center: viewport.center().clone(), zoom: viewport.zoom().clone(), transform: viewport.transform() }
    }

    fn into_viewport(self) -> Result<Viewport, Error> {
        Ok(Viewport::new(self.center, self.zoom)?.with_transform(self.transform))
    }
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Scene", rename = "Scene", default = "Scene::default", deny_unknown_fields)]
struct SceneFields {
    viewport: Viewport,
    formula: Formula,
    julia: Option<Point>,
    iterations: Option<u64>,
    samples: u32,
    antialiasing: bool,
    appearance: Appearance,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Appearance", rename = "Appearance", default = "Appearance::default", deny_unknown_fields)]
struct AppearanceFields {
    palette: Palette,
    interior: Color,
    input: ColorInput,
    input_scale: f64,
    range: Option<ColorRange>,
    curve: Curve,
    cycle: f64,
    offset: f64,
    slope_shift: f64,
    phase: f64,
    contrast: f64,
    relief: f64,
    relief_depth: f64,
    specular: f64,
    ambient: f64,
    light_angle: f64,
    distance: f64,
    line_width: Option<f64>,
    ink: Color,
    #[serde(skip)]
    shader: Option<ColorShader>,
}
