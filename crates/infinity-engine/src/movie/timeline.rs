//! A movie's keys, and their file format.

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::path::Path;
use std::str::FromStr;

use toml::de::{DeTable, DeValue};
use toml::{Spanned, Table, Value};

use super::appearance_tracks::normalize_value;
use crate::error::{Error, Result};
use crate::files::read_text;
use crate::limits::{check_range, check_zoom};
use crate::number::{Decimal, parse_float};
use crate::scene::Appearance;
use crate::scene::entry::{parse_toml, quote_bare_values};

/// How a movie's camera and appearance change over time.
///
/// Each parameter is interpolated between the keys that set it, and keeps its value after the last of them.
///
/// ```
/// use infinity_engine::export::{KeyZoom, Timeline, TimelineKey};
/// let timeline = Timeline::default()
///     .with_key(TimelineKey::at(20.0).with_zoom(KeyZoom::Scene))
///     .with_key(TimelineKey::at(25.0).with_appearance("offset", "3"));
/// assert_eq!(timeline, "[[key]]\ntime = 20\nzoom = 'scene'\n[[key]]\ntime = 25\noffset = 3".parse()?);
/// assert_eq!(timeline.duration(), Some(25.0));
/// # Ok::<(), infinity_engine::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Timeline {
    /// The keys, in any order.
    pub keys: Vec<TimelineKey>,
    /// Whether the widest view is centered on the whole set and has no skew. The camera then pans to the scene's
    /// center, and blends to its skew, as it zooms in. True by default.
    pub opening: bool,
    /// The fraction of a frame's duration over which the camera's motion is averaged, from 0 (off) to 1.
    pub motion_blur: f64,
}

/// The values that some parameters have at one time.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct TimelineKey {
    /// In seconds.
    pub time: f64,
    /// The seconds spent changing speed on each side of the key, or `None` for [`Zoom::ease`](crate::export::Zoom::ease).
    pub ease: Option<f64>,
    /// The magnification, which is at most the scene's.
    pub zoom: Option<KeyZoom>,
    /// The image's clockwise rotation from the scene's orientation, in degrees.
    pub rotation: Option<f64>,
    pub(super) appearance: Table,
}

/// The zoom of a [`TimelineKey`].
#[derive(Clone, Debug, PartialEq)]
pub enum KeyZoom {
    /// The zoom that shows the whole set. Its text is `whole`.
    WholeSet,
    /// The scene's zoom. Its text is `scene`.
    Scene,
    /// A magnification.
    Value(Decimal),
}

impl Default for Timeline {
    fn default() -> Self {
        Self { keys: Vec::new(), opening: true, motion_blur: 0.0 }
    }
}

impl Timeline {
    /// Reads a timeline file.
    ///
    /// # Errors
    /// [`Error::Read`] if the file cannot be read, and [`Error::InFile`] if its content is invalid.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        read_text(path.as_ref())?.parse().map_err(|error: Error| error.in_file(path.as_ref()))
    }

    /// Adds a key.
    #[must_use]
    pub fn with_key(mut self, key: TimelineKey) -> Self {
        self.keys.push(key);
        self
    }

    /// Sets [`opening`](Self::opening).
    #[must_use]
    pub fn with_opening(self, opening: bool) -> Self {
        Self { opening, ..self }
    }

    /// Sets [`motion_blur`](Self::motion_blur).
    #[must_use]
    pub fn with_motion_blur(self, motion_blur: f64) -> Self {
        Self { motion_blur, ..self }
    }

    /// The time of the last key, if that is after zero.
    pub fn duration(&self) -> Option<f64> {
        self.keys.iter().map(|key| key.time).filter(|&time| time > 0.0).reduce(f64::max)
    }

    pub(super) fn validate(&self) -> Result<()> {
        check_range("motion_blur", self.motion_blur, 0.0..=1.0)?;
        let mut assignments = HashSet::new();
        for (index, key) in self.keys.iter().enumerate() {
            key.validate().map_err(add_key_number(index))?;
            let camera_names = [key.zoom.as_ref().map(|_| "zoom"), key.rotation.map(|_| "rotation")];
            for name in camera_names.into_iter().flatten().chain(key.appearance.keys().map(String::as_str)) {
                if !assignments.insert((name, key.time.abs().to_bits())) {
                    let error = Error::invalid("time", key.time, format!("an earlier key sets `{name}` at this time"));
                    return Err(add_key_number(index)(error));
                }
            }
        }
        Ok(())
    }
}

pub(super) fn add_key_number(index: usize) -> impl Fn(Error) -> Error {
    move |error| Error::Syntax(format!("timeline key {}: {error}", index + 1))
}

impl TimelineKey {
    /// A key at `time` seconds that sets nothing.
    pub fn at(time: f64) -> Self {
        Self { time, ease: None, zoom: None, rotation: None, appearance: Table::new() }
    }

    /// Sets [`ease`](Self::ease).
    #[must_use]
    pub fn with_ease(self, ease: f64) -> Self {
        Self { ease: Some(ease), ..self }
    }

    /// Sets [`zoom`](Self::zoom).
    #[must_use]
    pub fn with_zoom(self, zoom: KeyZoom) -> Self {
        Self { zoom: Some(zoom), ..self }
    }

    /// Sets [`rotation`](Self::rotation).
    #[must_use]
    pub fn with_rotation(self, rotation: f64) -> Self {
        Self { rotation: Some(rotation), ..self }
    }

    /// Sets one of the scene file's appearance keys. `value` is as in that file, where quotes are optional.
    #[must_use]
    pub fn with_appearance(mut self, name: &str, value: &str) -> Self {
        self.appearance.insert(name.to_ascii_lowercase(), value.parse().unwrap_or_else(|_| Value::from(value)));
        self
    }

    fn validate(&self) -> Result<()> {
        check_range("time", self.time, 0.0..=1e9)?;
        check_range("ease", self.ease.unwrap_or_default(), 0.0..=1e9)?;
        check_range("rotation", self.rotation.unwrap_or_default(), -1e9..=1e9)?;
        if let Some(KeyZoom::Value(zoom)) = &self.zoom {
            check_zoom(zoom)?;
        }
        self.appearance
            .iter()
            .try_for_each(|(name, value)| normalize_value(&Appearance::default(), name, value).map(drop))
    }

    fn from_table(table: &DeTable, document: &str) -> Result<Self> {
        let mut time = None;
        let mut key = Self::at(0.0);
        for (name, value) in get_entries(table)? {
            let source = document.get(value.span()).unwrap_or_default();
            let text = value.get_ref().as_str().unwrap_or(source).trim();
            let parse_number = || parse_float(text).map_err(|reason| Error::invalid(&name, source, reason));
            match name.as_str() {
                "time" => time = Some(parse_number()?),
                "ease" if text.eq_ignore_ascii_case("linear") => key.ease = Some(0.0),
                "ease" => {
                    let error = |_| Error::invalid(&name, source, "expected a number of seconds, or \"linear\"");
                    key.ease = Some(parse_number().map_err(error)?);
                }
                "rotation" => key.rotation = Some(parse_number()?),
                "zoom" => key.zoom = Some(text.parse()?),
                _ => key = key.with_appearance(&name, source),
            }
        }
        Ok(Self { time: time.ok_or_else(|| Error::Syntax("`time` is missing".into()))?, ..key })
    }
}

/// The entries of `table`, with lowercase names.
fn get_entries<'a>(table: &'a DeTable<'a>) -> Result<BTreeMap<String, &'a Spanned<DeValue<'a>>>> {
    let mut entries = BTreeMap::new();
    for (name, value) in table {
        if entries.insert(name.get_ref().to_ascii_lowercase(), value).is_some() {
            return Err(Error::Syntax(format!("`{:.48}` is set twice", name.get_ref())));
        }
    }
    Ok(entries)
}

impl FromStr for KeyZoom {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.trim().to_ascii_lowercase().as_str() {
            "whole" => Ok(Self::WholeSet),
            "scene" => Ok(Self::Scene),
            number => (number.parse().map(Self::Value))
                .map_err(|_| Error::invalid("zoom", text, "expected a number, \"whole\" or \"scene\"")),
        }
    }
}

impl fmt::Display for KeyZoom {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::WholeSet => formatter.write_str("whole"),
            Self::Scene => formatter.write_str("scene"),
            Self::Value(zoom) => zoom.fmt(formatter),
        }
    }
}

impl FromStr for Timeline {
    type Err = Error;

    /// Reads the text of a timeline file.
    fn from_str(text: &str) -> Result<Self> {
        let document = &quote_bare_values(text)?;
        let table = parse_toml(document)?;
        let mut timeline = Self::default();
        for (name, value) in get_entries(&table)? {
            let source = document.get(value.span()).unwrap_or_default();
            let text = value.get_ref().as_str().unwrap_or(source).trim().to_ascii_lowercase();
            let to_error = |reason: &dyn fmt::Display| Error::invalid(&name, source, reason);
            match name.as_str() {
                "opening" => timeline.opening = text.parse().map_err(|_| to_error(&"expected true or false"))?,
                "motion_blur" => timeline.motion_blur = parse_float(&text).map_err(|reason| to_error(&reason))?,
                "key" => {
                    let to_type_error = || Error::Syntax("each key must be a table that starts with `[[key]]`".into());
                    for (index, item) in value.get_ref().as_array().ok_or_else(to_type_error)?.iter().enumerate() {
                        let table = item.get_ref().as_table().ok_or_else(to_type_error)?;
                        timeline.keys.push(TimelineKey::from_table(table, document).map_err(add_key_number(index))?);
                    }
                }
                _ => {
                    let expected = "a timeline has `opening`, `motion_blur` and `[[key]]` tables";
                    return Err(Error::Syntax(format!("unknown name `{name:.48}`; {expected}")));
                }
            }
        }
        timeline.validate().map(|()| timeline)
    }
}

impl fmt::Display for Timeline {
    /// The text of a timeline file. It reads back as an equal timeline.
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(formatter, "opening = {}\nmotion_blur = {:?}", self.opening, self.motion_blur)?;
        for TimelineKey { time, ease, zoom, rotation, appearance } in &self.keys {
            let mut table = appearance.clone();
            let values = [
                ("ease", ease.map(Value::from)),
                ("zoom", zoom.as_ref().map(|zoom| zoom.to_string().into())),
                ("rotation", rotation.map(Value::from)),
            ];
            table.extend(values.into_iter().filter_map(|(name, value)| Some((name.into(), value?))));
            writeln!(formatter, "\n[[key]]\ntime = {time:?}")?;
            table.iter().try_for_each(|(name, value)| writeln!(formatter, "{name} = {value}"))?;
        }
        Ok(())
    }
}
