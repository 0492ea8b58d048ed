//! The scene file format: one table that reads and writes each key.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use super::entry::{Entry, parse_toml, quote_bare_values};
use super::{Appearance, Blend, ColorRange, Look, Palette, Scene, Stop, Viewport};
use crate::error::{Error, Result};
use crate::files::{OutputFile, read_text};
use crate::formula::Formula;
use crate::geometry::Transform;
use crate::limits;
use crate::number::{Decimal, Point, parse_imaginary, parse_real};

const VERSION: u32 = 2;
const REQUIRED_KEYS: [&str; 3] = ["re", "im", "zoom"];

/// A scene whose viewport is not yet assembled or validated.
struct SceneBuilder {
    scene: Scene,
    center: Point,
    zoom: Decimal,
    matrix: Transform,
    rotation: f64,
    stretch: f64,
    stretch_angle: f64,
    samples: Option<u32>,
    antialiasing: Option<bool>,
    power: Option<u32>,
}

struct Key {
    name: &'static str,
    read: fn(&mut SceneBuilder, Entry<'_>) -> Result<()>,
    /// Formats the TOML value, or returns `None` to omit the key.
    write: fn(&Scene) -> Option<String>,
}

/// `key!(name, builder field, parser, writer)`, or `key!(name)` for an `f64` field of `Appearance`.
macro_rules! key {
    ($name:ident) => {
        key!($name, scene.appearance.$name, Entry::to_float, |scene| Some(format!("{:?}", scene.appearance.$name)))
    };
    ($name:ident, $($field:ident).+, $parse:expr, $write:expr) => {
        Key {
            name: stringify!($name),
            read: |builder, entry| Ok(entry).and_then($parse).map(|value| builder.$($field).+ = value),
            write: $write,
        }
    };
}

/// In the order of reading and writing. Appearance defaults are written too, so that changing a default affects no saved scene.
#[rustfmt::skip]
const KEYS: &[Key] = &[
    Key { name: "version", read: read_version, write: |_| Some(VERSION.to_string()) },
    key!(re, center.re, |entry| entry.parse_with(parse_real), |scene| quote_value(&scene.viewport.center().re)),
    key!(im, center.im, |entry| entry.parse_with(parse_imaginary), |scene| quote_value(&scene.viewport.center().im)),
    key!(zoom, zoom, |entry| entry.parse_with(str::parse), |scene| quote_value(scene.viewport.zoom())),
    key!(iterations, scene.iterations, |entry| entry.unless_auto(|entry| entry.to_count(limits::ITERATIONS)),
        |scene| scene.iterations.map(|limit| limit.to_string())),
    key!(formula, scene.formula, Entry::to_formula, |scene| format_formula(&scene.formula)),
    key!(power, power, |entry| entry.to_count(u32::MAX).map(Some),
        |scene| scene.formula.preset().filter(|&(_, power)| power != 2).map(|(_, power)| power.to_string())),
    key!(julia, scene.julia, |entry| entry.to_point().map(Some),
        |scene| scene.julia.as_ref().map(|Point { re, im }| format!("[\"{re}\", \"{im}\"]"))),
    key!(rotation, rotation, Entry::to_float, |_| None),
    key!(stretch, stretch, Entry::to_float, |_| None),
    key!(stretch_angle, stretch_angle, Entry::to_float, |_| None),
    key!(transform, matrix, |entry| Transform::from_rows(entry.to_pair(|row| row.to_pair(Entry::to_float))?),
        |scene| Some(scene.viewport.transform()).filter(|&matrix| matrix != Transform::IDENTITY)
            .map(|matrix| format!("{:?}", matrix.rows()))),
    key!(samples, samples, |entry| entry.to_count(limits::SAMPLES).map(Some),
        |scene| (scene.samples != 1).then(|| scene.samples.to_string())),
    key!(antialiasing, antialiasing, |entry| entry.to_bool().map(Some), |scene| Some(scene.antialiasing.to_string())),
    Key { name: "look", read: |builder, entry| Look::named(entry.text).map(|look| look.apply(&mut builder.scene.appearance)),
        write: |_| None },
    key!(palette, scene.appearance.palette, Entry::to_palette, |scene| format_palette(&scene.appearance.palette)),
    Key { name: "blend", read: read_blend,
        write: |scene| Some(scene.appearance.palette.blend()).filter(|&blend| blend != Blend::Oklab).and_then(quote_value) },
    key!(interior, scene.appearance.interior, Entry::to_color, |scene| quote_value(scene.appearance.interior)),
    key!(input, scene.appearance.input, |entry| entry.text.parse(), |scene| quote_value(scene.appearance.input)),
    key!(input_scale),
    key!(curve, scene.appearance.curve, |entry| entry.text.parse(), |scene| quote_value(scene.appearance.curve)),
    key!(range, scene.appearance.range,
        |entry| entry.unless_auto(|pair| pair.to_pair(Entry::to_float).map(|[start, unit]| ColorRange { start, unit })),
        |scene| scene.appearance.range.map(|ColorRange { start, unit }| format!("[{start:?}, {unit:?}]"))),
    key!(cycle),
    key!(offset),
    key!(slope_shift),
    key!(phase),
    key!(contrast),
    key!(relief),
    key!(relief_depth),
    key!(specular),
    key!(ambient),
    key!(light_angle),
    key!(distance),
    key!(line_width, scene.appearance.line_width, |entry| entry.unless_auto(Entry::to_float),
        |scene| scene.appearance.line_width.map_or_else(|| quote_value("auto"), |width| Some(format!("{width:?}")))),
    key!(ink, scene.appearance.ink, Entry::to_color, |scene| quote_value(scene.appearance.ink)),
];

/// Selects the defaults of the stated version.
fn read_version(builder: &mut SceneBuilder, entry: Entry<'_>) -> Result<()> {
    match entry.to_count(u32::MAX)? {
        1 => builder.scene = builder.scene.clone().with_antialiasing(false).with_appearance(Appearance::classic()),
        VERSION => {}
        _ => return Err(entry.invalid(format!("this release reads versions up to {VERSION}"))),
    }
    Ok(())
}

fn read_blend(builder: &mut SceneBuilder, entry: Entry<'_>) -> Result<()> {
    let palette = &mut builder.scene.appearance.palette;
    *palette = palette.clone().with_blend(entry.text.parse()?);
    Ok(())
}

fn find_key_index(name: &str) -> Option<usize> {
    KEYS.iter().position(|key| key.name.eq_ignore_ascii_case(name))
}

fn quote_value(value: impl fmt::Display) -> Option<String> {
    Some(format!("\"{value}\""))
}

fn format_formula(formula: &Formula) -> Option<String> {
    match formula.preset() {
        _ if formula.is_quadratic() => None,
        Some((name, _)) => quote_value(name),
        None => Some(format!("{:?}", formula.to_lines())),
    }
}

fn format_palette(palette: &Palette) -> Option<String> {
    let stops = palette.stops().iter().map(|Stop { position, color }| format!("    [{position:?}, \"{color}\"],\n"));
    palette.name().and_then(quote_value).or_else(|| Some(format!("[\n{}]", stops.collect::<String>())))
}

impl Scene {
    /// Reads a scene file.
    ///
    /// # Errors
    /// [`Error::Read`] if the file cannot be read, and [`Error::InFile`] if its content is invalid.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        read_text(path.as_ref())?.parse().map_err(|error: Error| error.in_file(path.as_ref()))
    }

    /// Writes a scene file. An existing file is replaced only by a complete one.
    ///
    /// # Errors
    /// [`Error::Invalid`] if the scene is invalid, and [`Error::Write`] or [`Error::OutputKept`] on an I/O error.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.validate()?;
        OutputFile::create(path)?.commit_bytes(self.to_string().as_bytes())
    }

    /// Applies `(key, value)` pairs of scene keys, with values as a user types them.
    ///
    /// `rotation` and `stretch` compose with the current transform. If the view changes, the iteration limit and
    /// color range that were pinned for the old view become automatic, unless `overrides` sets them.
    ///
    /// ```
    /// let scene = infinity_engine::Scene::place("seahorse-e4")?.with_overrides(&[("zoom", "2.5 x 10^9")])?;
    /// assert_eq!((scene.viewport.zoom().to_f64(), scene.iterations), (2.5e9, None));
    /// # Ok::<(), infinity_engine::Error>(())
    /// ```
    pub fn with_overrides(&self, overrides: &[(&str, &str)]) -> Result<Self> {
        let entries: Vec<_> = overrides.iter().map(|&(key, text)| Entry::from_text(key, text)).collect();
        let scene = self.with_entries(&entries)?;
        if scene.viewport == self.viewport && scene.fractal() == self.fractal() {
            return Ok(scene);
        }
        let mut unpinned = Self { iterations: None, ..self.clone() };
        unpinned.appearance.unpin_relative_range();
        unpinned.with_entries(&entries)
    }

    fn with_entries(&self, entries: &[Entry<'_>]) -> Result<Self> {
        let mut builder = SceneBuilder {
            scene: self.clone(),
            center: self.viewport.center().clone(),
            zoom: self.viewport.zoom().clone(),
            matrix: self.viewport.transform(),
            rotation: 0.0,
            stretch: 1.0,
            stretch_angle: 0.0,
            samples: None,
            antialiasing: None,
            power: None,
        };
        // Unknown keys come last, so that a newer file fails on its version.
        let mut entries = entries.to_vec();
        entries.sort_by_key(|entry| find_key_index(entry.key).unwrap_or(usize::MAX));
        for (index, &entry) in entries.iter().enumerate() {
            let Some(key) = find_key_index(entry.key).map(|key_index| &KEYS[key_index]) else {
                let names = KEYS.iter().map(|key| key.name).collect::<Vec<_>>().join(", ");
                return Err(Error::Syntax(format!("unknown key `{:.48}`; the keys are {names}", entry.key)));
            };
            if entries[..index].iter().any(|other| other.key.eq_ignore_ascii_case(entry.key)) {
                return Err(entry.invalid("duplicate key"));
            }
            (key.read)(&mut builder, entry)?;
        }
        let SceneBuilder {
            mut scene,
            center,
            zoom,
            matrix,
            rotation,
            stretch,
            stretch_angle,
            samples,
            antialiasing,
            power,
        } = builder;
        // Each of these keys alone overrides the other.
        scene.antialiasing = antialiasing.unwrap_or(scene.antialiasing && samples.is_none());
        scene.samples = samples.unwrap_or(if antialiasing == Some(true) { 1 } else { scene.samples });
        if let Some(power) = power {
            let unnamed_error = || Error::invalid("power", power, "needs a named formula; lines state their own power");
            scene.formula = Formula::named(scene.formula.preset().ok_or_else(unnamed_error)?.0, power)?;
        }
        let skew = if stretch == 1.0 { Transform::IDENTITY } else { Transform::stretch(stretch, stretch_angle)? };
        let transform = matrix.after(skew)?.after(Transform::rotation(rotation)?)?;
        scene.viewport = Viewport::new(center, zoom)?.with_transform(transform);
        scene.validate().map(|()| scene)
    }

    /// Parses a scene file. Each of `fallbacks` replaces its key if that is invalid, or is required and missing.
    pub(crate) fn parse(text: &str, fallbacks: &[(&str, &str)]) -> Result<Self> {
        let text = &quote_bare_values(text)?;
        let table = parse_toml(text)?;
        let mut entries: Vec<_> =
            table.iter().map(|(key, value)| Entry::from_toml(key.get_ref(), value, text)).collect();
        let contains = |entries: &[Entry<'_>], key| entries.iter().any(|entry| entry.key.eq_ignore_ascii_case(key));
        for &(key, value) in fallbacks {
            entries.retain(|entry| !contains(&[*entry], key) || Self::default().with_entries(&[*entry]).is_ok());
            if REQUIRED_KEYS.contains(&key) && !contains(&entries, key) {
                entries.push(Entry::from_text(key, value));
            }
        }
        let scene = Self::default().with_entries(&entries)?;
        let missing = REQUIRED_KEYS.into_iter().find(|key| !contains(&entries, key));
        missing.map_or(Ok(scene), |key| Err(Error::Syntax(format!("the key `{key}` is missing"))))
    }
}

impl FromStr for Scene {
    type Err = Error;

    /// Reads the text of a scene file.
    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text, &[])
    }
}

impl fmt::Display for Scene {
    /// The text of a scene file. It reads back as an equal scene, apart from a shader.
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        KEYS.iter()
            .try_for_each(|key| (key.write)(self).map_or(Ok(()), |value| writeln!(formatter, "{} = {value}", key.name)))
    }
}
