//! Other renderers' location and palette files, and scenes embedded in images.
//!
//! A file's format is detected from its content. A scene keeps the other program's framing, and what
//! cannot carry over is named in a warning.
//!
//! ```
//! let imported = infinity_engine::formats::parse("Re: -0.75\nIm: 0.1\nZoom: 4E533\nIterations: 9000")?;
//! assert_eq!(imported.value.viewport.zoom().to_string(), "4e533");
//! # Ok::<(), infinity_engine::Error>(())
//! ```

mod automatic_settings;
mod deep_drill;
mod detect;
mod embedded;
mod fields;
mod fractadyne;
mod fractint;
mod fractint_par;
mod fraktaler3;
mod fraktaler3_formula;
mod framing;
mod kalles;
mod kalles_colors;
mod kalles_formula;
mod kalles_gradient;
mod labels;
mod mandelbrot_metal;
mod pasted;
mod rust_fractal;
mod text;

use std::fs::File;
use std::io::Cursor;
use std::path::Path;

use self::detect::Format;
use self::fields::{Field, Fields};
use crate::error::{Error, Result};
use crate::files::{OutputFile, decode_text, read_text};
use crate::orbit::Minibrot;
use crate::scene::{Appearance, Scene};

/// What was read from a file.
#[derive(Clone, Debug, PartialEq)]
pub struct Imported<T> {
    /// The file's content.
    pub value: T,
    /// One line for each setting that did not carry over, and each value that was assumed.
    pub warnings: Vec<String>,
}

/// Opens a scene in any supported format, or the one that a PNG, JPEG or EXR image carries.
///
/// # Errors
/// [`Error::Read`] if the file cannot be read, and [`Error::InFile`] if it holds no valid scene.
pub fn open(path: impl AsRef<Path>) -> Result<Imported<Scene>> {
    open_with(path, &[])
}

/// As [`open`], then applies [`Scene::with_overrides`]. An overridden value may be missing or invalid in the file.
pub fn open_with(path: impl AsRef<Path>, overrides: &[(&str, &str)]) -> Result<Imported<Scene>> {
    let path = path.as_ref();
    // An invalid override is not the file's error.
    Scene::default().with_overrides(overrides)?;
    let imported = parse_with(&read_parameters(path)?, overrides).map_err(|error| error.in_file(path))?;
    Ok(Imported { value: imported.value.with_overrides(overrides)?, ..imported })
}

/// As [`open`], for the contents of a file, such as one that a browser has uploaded.
pub fn open_bytes(bytes: &[u8]) -> Result<Imported<Scene>> {
    parse(&decode_parameters(bytes)?)
}

/// Reads a scene from text in any supported format, or from coordinates pasted from a forum.
///
/// # Errors
/// [`Error::Syntax`] if no format matches, [`Error::Invalid`] for a bad value, and [`Error::TooLarge`] past a limit.
pub fn parse(text: &str) -> Result<Imported<Scene>> {
    parse_with(text, &[])
}

fn parse_with(text: &str, fallbacks: &[(&str, &str)]) -> Result<Imported<Scene>> {
    type Reader = fn(&Fields, &mut Vec<String>) -> Result<Scene>;
    let text = &text::normalize(text)?;
    let mut warnings = Vec::new();
    let (mut fields, keys, read): (_, _, Reader) = match Format::detect(text)? {
        Format::Infinity => return Ok(Imported { value: Scene::parse(text, fallbacks)?, warnings }),
        Format::Kalles => (kalles::parse_fields(text)?, kalles::KEYS, kalles::read),
        Format::Fraktaler3 => (Fields::from_toml(text)?, fraktaler3::KEYS, fraktaler3::read),
        Format::RustFractal => (Fields::from_toml(text)?, rust_fractal::KEYS, rust_fractal::read),
        Format::DeepDrill => (Fields::from_lines(text::parse_lines(text))?, deep_drill::KEYS, deep_drill::read),
        Format::Fractadyne => (kalles::parse_fields(text)?, fractadyne::KEYS, fractadyne::read),
        Format::MandelbrotMetal => (Fields::from_json(text)?, mandelbrot_metal::KEYS, mandelbrot_metal::read),
        Format::FractintPar => {
            (fractint_par::parse_fields(text, &mut warnings)?, fractint_par::KEYS, fractint_par::read)
        }
        Format::Pasted => (pasted::parse_fields(text, &mut warnings)?, pasted::KEYS, pasted::read),
        Format::Fractint => return Err(Error::Syntax("holds a Fractint palette, but no location".into())),
    };
    for (key, scene_key) in keys.into_iter().zip(pasted::KEYS) {
        let is_valid = |field: &Field| Scene::default().with_overrides(&[(scene_key, &field.text)]).is_ok();
        if let Some((_, value)) = fallbacks.iter().find(|fallback| fallback.0 == scene_key)
            && !fields.get(key).is_ok_and(|field| field.is_some_and(is_valid))
        {
            fields.replace(key, value)?;
        }
    }
    let scene = read(&fields, &mut warnings)?;
    scene.validate().map(|()| Imported { value: scene, warnings })
}

/// Applies a file's palette to `appearance`, with any other color settings that the file holds, and
/// returns the warnings. On an error `appearance` is unchanged.
pub fn open_palette(path: impl AsRef<Path>, appearance: &mut Appearance) -> Result<Vec<String>> {
    let path = path.as_ref();
    apply_palette(appearance, &read_parameters(path)?).map_err(|error| error.in_file(path))
}

/// As [`open_palette`], for the contents of a file.
pub fn open_palette_bytes(bytes: &[u8], appearance: &mut Appearance) -> Result<Vec<String>> {
    apply_palette(appearance, &decode_parameters(bytes)?)
}

/// Writes a scene as `.toml`, `.f3.toml` or `.kfr`, or its palette as `.kfp` or `.map`, by the path's extension, and
/// returns the warnings. An existing file is replaced only by a complete one.
///
/// Other programs' formats have no automatic settings, so those are resolved on the CPU, as for a 1920x1080 render.
///
/// # Errors
/// [`Error::Invalid`] for another extension or a scene that the format cannot represent, and [`Error::Write`] on an
/// I/O error.
pub fn save(scene: &Scene, path: impl AsRef<Path>) -> Result<Vec<String>> {
    save_with_period(scene, 0, path.as_ref())
}

/// As [`save`] for the minibrot's scene, with its period if the format has a key for it.
pub fn save_minibrot(minibrot: &Minibrot, path: impl AsRef<Path>) -> Result<Vec<String>> {
    save_with_period(&minibrot.scene, minibrot.period, path.as_ref())
}

/// A `period` of zero means unknown.
fn save_with_period(scene: &Scene, period: u32, path: &Path) -> Result<Vec<String>> {
    scene.validate()?;
    let mut warnings = Vec::new();
    let text = select_writer(path)?(scene, period, &mut warnings)?;
    OutputFile::create(path)?.commit_bytes(text.as_bytes())?;
    Ok(warnings)
}

/// Checks that [`save`] could write to `path`, before a long search for the scene.
pub fn check_output(path: impl AsRef<Path>) -> Result<()> {
    select_writer(path.as_ref()).and_then(|_| OutputFile::create(path)).map(drop)
}

type Writer = fn(&Scene, u32, &mut Vec<String>) -> Result<String>;

fn select_writer(path: &Path) -> Result<Writer> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    match name.to_lowercase() {
        name if name.ends_with(".f3.toml") => Ok(fraktaler3::write),
        name if name.ends_with(".kfr") => Ok(kalles::write),
        name if name.ends_with(".kfp") => Ok(kalles_gradient::write_palette),
        name if name.ends_with(".map") => Ok(fractint::write),
        name if name.ends_with(".toml") => Ok(|scene, _, _| Ok(scene.to_string())),
        _ => Err(Error::invalid("output", name, "expected a name ending in .toml, .f3.toml, .kfr, .kfp or .map")),
    }
}

fn read_parameters(path: &Path) -> Result<String> {
    // Reading the signature of a pipe would consume it.
    if !path.is_file() {
        return read_text(path);
    }
    let file = File::open(path).map_err(|cause| Error::Read { path: path.into(), cause })?;
    embedded::read(file).map_err(|error| error.in_file(path))?.map_or_else(|| read_text(path), Ok)
}

fn decode_parameters(bytes: &[u8]) -> Result<String> {
    embedded::read(Cursor::new(bytes))?.map_or_else(|| decode_text(bytes), Ok)
}

fn apply_palette(output: &mut Appearance, text: &str) -> Result<Vec<String>> {
    let mut appearance = output.clone();
    let text = &text::normalize(text)?;
    let mut warnings = Vec::new();
    match Format::detect(text)? {
        Format::Infinity => appearance = Scene::parse(text, &[("re", "0"), ("im", "0"), ("zoom", "1")])?.appearance,
        Format::Kalles => {
            let fields = kalles::parse_fields(text)?;
            fields.require("Colors", "palette")?.to_colors(kalles_colors::TABLE_ENTRIES)?;
            kalles_colors::read(&fields, &mut appearance, &mut warnings)?;
        }
        Format::RustFractal => rust_fractal::read_colors(&Fields::from_toml(text)?, &mut appearance, &mut warnings)?,
        Format::MandelbrotMetal => {
            appearance.palette = mandelbrot_metal::read_palette(&Fields::from_json(text)?, &mut warnings)?;
        }
        Format::Fractint => appearance.palette = fractint::read(text, &mut warnings)?,
        _ => return Err(Error::Syntax("holds a location, but no palette".into())),
    }
    appearance.validate()?;
    *output = appearance;
    Ok(warnings)
}
