//! Interpolates an appearance as the values of its scene file, so that a timeline can set each key of that file.

use glam::Vec3;
use toml::{Table, Value};

use super::track::{Track, TrackKey};
use crate::error::{Error, Result};
use crate::scene::{Appearance, Color, Scene};

fn convert_to_table(appearance: &Appearance) -> Result<Table> {
    Scene::default().with_appearance(appearance.clone()).to_table()
}

/// `appearance`, with the scene keys in `values` replaced.
fn apply_values<'a>(appearance: &Appearance, values: impl IntoIterator<Item = (&'a str, Value)>) -> Result<Scene> {
    let mut table = convert_to_table(appearance)?;
    table.extend(values.into_iter().map(|(name, value)| (name.into(), value)));
    table.to_string().parse()
}

impl Scene {
    /// The keys and values of the scene's file.
    pub(crate) fn to_table(&self) -> Result<Table> {
        self.to_string().parse().map_err(|cause| Error::Syntax(format!("scene: {cause}")))
    }
}

/// Checks that `name` is an appearance key that accepts `value`. Returns the value as a scene file would store it.
pub(super) fn normalize_value(appearance: &Appearance, name: &str, value: &Value) -> Result<Value> {
    if name == "look" {
        return Err(Error::invalid(name, value, "a timeline animates a look's keys, not its name"));
    }
    let scene = apply_values(appearance, [(name, value.clone())])?;
    if scene != Scene::default().with_appearance(scene.appearance.clone()) {
        return Err(Error::invalid(name, value, "a timeline can change only zoom, rotation and the appearance"));
    }
    Ok(scene.to_table()?.remove(name).unwrap_or_else(|| value.clone()))
}

/// Blends numbers, colors and lists of them. Any other value stays `from`.
fn blend_values(from: &Value, to: &Value, fraction: f64) -> Value {
    match (from, to) {
        (Value::Float(from), Value::Float(to)) => (from + (to - from) * fraction).into(),
        (&Value::Integer(from), &Value::Integer(to)) => {
            ((from as f64 + (to as f64 - from as f64) * fraction).round() as i64).into()
        }
        (Value::Array(from), Value::Array(to)) if from.len() == to.len() => {
            from.iter().zip(to).map(|(from, to)| blend_values(from, to, fraction)).collect::<Vec<_>>().into()
        }
        (Value::String(from_text), Value::String(to_text)) => match (from_text.parse(), to_text.parse()) {
            (Ok(from), Ok(to)) => {
                let [from, to] = [from, to].map(|color: Color| Vec3::from(color.to_linear()));
                Color::from_linear(from.lerp(to, fraction as f32).into()).to_string().into()
            }
            _ => from.clone(),
        },
        _ => from.clone(),
    }
}

/// A palette's colors at equal distances, which can be blended with any other palette's.
fn sample_palette(palette: &Value) -> Result<Value> {
    const COLOR_COUNT: u32 = 256;
    let palette = apply_values(&Appearance::default(), [("palette", palette.clone())])?.appearance.palette;
    let get_color = |index| palette.color_at(f64::from(index) / f64::from(COLOR_COUNT)).to_string();
    Ok((0..COLOR_COUNT).map(get_color).collect::<Vec<_>>().into())
}

#[derive(Clone, Debug)]
enum ValueTrack {
    Number(Track),
    /// The track gives a fractional index into the values.
    Indexed(Track, Vec<Value>),
}

#[derive(Clone, Debug)]
pub(super) struct AppearanceTracks {
    base: Appearance,
    tracks: Vec<(String, ValueTrack)>,
}

impl AppearanceTracks {
    pub fn new(base: Appearance) -> Self {
        Self { base, tracks: Vec::new() }
    }

    /// Animates the scene key `name`. The first of `keys` may have no value, which stands for the base appearance's.
    pub fn add_track(&mut self, name: &str, keys: Vec<(TrackKey, Option<&Value>)>) -> Result<()> {
        // A scene file omits these keys at their defaults.
        let omitted = [("blend", "oklab"), ("range", "auto")].into_iter().find(|&(key, _)| key == name);
        let base_value = convert_to_table(&self.base)?.remove(name).or(omitted.map(|(_, value)| value.into()));
        let mut track_keys = Vec::new();
        let mut values = Vec::new();
        for (key, value) in keys {
            let value = value.map(|value| normalize_value(&self.base, name, value)).transpose()?;
            if let Some(value) = value.or_else(|| base_value.clone()) {
                track_keys.push(TrackKey { value: values.len() as f64, ..key });
                values.push(value);
            }
        }
        let to_number_key = |(&key, value): (&TrackKey, &Value)| Some(TrackKey { value: value.as_float()?, ..key });
        let track = match track_keys.iter().zip(&values).map(to_number_key).collect() {
            Some(keys) => ValueTrack::Number(Track::new(keys)),
            None => ValueTrack::Indexed(Track::new(track_keys), values),
        };
        self.tracks.push((name.into(), track));
        Ok(())
    }

    pub fn evaluate(&self, time: f64) -> Result<Appearance> {
        if self.tracks.is_empty() {
            return Ok(self.base.clone());
        }
        let mut current_values = Vec::new();
        for (name, track) in &self.tracks {
            let value = match track {
                ValueTrack::Number(track) => track.evaluate(time).into(),
                ValueTrack::Indexed(track, values) => {
                    let index = track.evaluate(time);
                    let [from, to] = [index.floor(), index.ceil()].map(|index| &values[index as usize]);
                    if name == "palette" && from != to {
                        blend_values(&sample_palette(from)?, &sample_palette(to)?, index.fract())
                    } else {
                        blend_values(from, to, index.fract())
                    }
                }
            };
            current_values.push((name.as_str(), value));
        }
        Ok(apply_values(&self.base, current_values)?.appearance)
    }
}
