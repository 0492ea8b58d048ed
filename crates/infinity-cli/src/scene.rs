//! A scene from a file or a name, and the options that change it.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use clap::Args;
use infinity_engine::number::parse_count;
use infinity_engine::{ColorShader, Error, Palette, Result, Scene, formats};

use crate::appearance::{AppearanceArgs, collect_overrides};
use crate::print_warnings;

/// The built-in name that an argument stands for: a bare word that is not the name of a file.
fn as_built_in_name(argument: &Path) -> Option<&str> {
    let is_file = argument.exists() && !argument.is_dir();
    argument.to_str().filter(|text| !is_file && !text.contains(['.', '/', '\\']))
}

fn print_file_warnings(path: &Path, warnings: Vec<String>) {
    print_warnings(warnings.into_iter().map(|warning| format!("{}: {warning}", path.display())));
}

/// Opens a scene file, an image that carries one, or a built-in place.
pub fn open_scene(source: &Path, overrides: &[(&str, &str)]) -> Result<Scene> {
    if let Some(name) = as_built_in_name(source) {
        return Scene::place(name)?.with_overrides(overrides);
    }
    let imported = formats::open_with(source, overrides)?;
    print_file_warnings(source, imported.warnings);
    Ok(imported.value)
}

/// Parses the value of the option `key` as an integer from 1 to `max`.
pub fn parse_count_option(key: &str, text: &str, max: u32) -> Result<u32> {
    parse_count(text, max).map_err(|reason| Error::invalid(key, text, reason))
}

pub fn parse_option<T: FromStr<Err: ToString>>(key: &str, text: &str) -> Result<T> {
    text.trim().parse().map_err(|reason| Error::invalid(key, text, reason))
}

#[derive(Args)]
pub struct SceneArgs {
    /// A scene file in any supported format, an image that carries one, or a name from `infinity places`
    /// [default: the whole set]
    scene: Option<PathBuf>,
    #[command(flatten)]
    location: LocationArgs,
    #[command(flatten)]
    appearance: AppearanceArgs,
}

impl SceneArgs {
    pub fn load_scene(&self) -> Result<Scene> {
        let overrides = [self.location.to_overrides(), self.appearance.to_file_overrides()].concat();
        let scene = match (&self.scene, &self.location.julia) {
            (Some(source), _) => open_scene(source, &overrides)?,
            (None, None) => {
                Scene::home(Scene::default().with_overrides(&overrides)?.formula).with_overrides(&overrides)?
            }
            (None, Some(_)) => Scene::new(Scene::place("julia")?.viewport).with_overrides(&overrides)?,
        };
        finish_appearance(scene, &self.appearance)
    }
}

/// Opens `source` as [`open_scene`] does, in another appearance.
pub fn open_scene_with_appearance(source: &Path, options: &AppearanceArgs) -> Result<Scene> {
    finish_appearance(open_scene(source, &options.to_file_overrides())?, options)
}

/// Applies the options that are not plain scene keys.
fn finish_appearance(mut scene: Scene, options: &AppearanceArgs) -> Result<Scene> {
    if let Some(source) = &options.palette {
        match as_built_in_name(source) {
            Some(name) => scene.appearance.palette = Palette::named(name)?,
            None => print_file_warnings(source, formats::open_palette(source, &mut scene.appearance)?),
        }
    }
    if options.has_automatic_range() {
        scene.unpin_range()?;
    }
    scene.appearance.shader = options.shader.as_ref().map(ColorShader::load).transpose()?;
    // The options also override the settings in a palette file.
    scene.with_overrides(&options.to_overrides())
}

#[derive(Args)]
#[command(next_help_heading = "Location (overrides the scene)", allow_negative_numbers = true)]
struct LocationArgs {
    /// The center's real part, with any number of digits
    #[arg(long, allow_hyphen_values = true, value_name = "NUMBER")]
    re: Option<String>,
    /// The center's imaginary part
    #[arg(long, allow_hyphen_values = true, value_name = "NUMBER")]
    im: Option<String>,
    /// The magnification: the image's height spans 4 / zoom
    #[arg(long, value_name = "NUMBER")]
    zoom: Option<String>,
    /// The iteration limit [default: the scene's, or auto if an option changes the view]
    #[arg(long, value_name = "N|auto")]
    iterations: Option<String>,
    /// A name from `infinity formulas`, or lines of operations separated by semicolons
    #[arg(long, value_name = "NAME|LINES")]
    formula: Option<String>,
    /// The power of a named formula
    #[arg(long, value_name = "2..16")]
    power: Option<String>,
    /// Draw the Julia set of this constant
    #[arg(long, allow_hyphen_values = true, value_name = "RE,IM")]
    julia: Option<String>,
    /// Rotate the image clockwise, in addition to the scene's rotation
    #[arg(long, allow_hyphen_values = true, value_name = "DEGREES")]
    rotation: Option<String>,
    /// Skew: widen the view by this factor along --stretch-angle, and narrow it as much across
    #[arg(long, value_name = "FACTOR")]
    stretch: Option<String>,
    /// The direction of --stretch
    #[arg(long, allow_hyphen_values = true, value_name = "DEGREES", requires = "stretch")]
    stretch_angle: Option<String>,
    /// Take N x N samples in each pixel, instead of antialiasing adaptively
    #[arg(long, value_name = "N")]
    samples: Option<String>,
    /// Take up to 4 x 4 samples in the pixels of a still that need them [default: the scene's, or true]
    #[arg(long, value_name = "true|false", num_args = 0..=1, default_missing_value = "true", conflicts_with = "samples")]
    antialiasing: Option<String>,
}

impl LocationArgs {
    fn to_overrides(&self) -> Vec<(&str, &str)> {
        collect_overrides(&[
            ("re", &self.re),
            ("im", &self.im),
            ("zoom", &self.zoom),
            ("iterations", &self.iterations),
            ("formula", &self.formula),
            ("power", &self.power),
            ("julia", &self.julia),
            ("rotation", &self.rotation),
            ("stretch", &self.stretch),
            ("stretch_angle", &self.stretch_angle),
            ("samples", &self.samples),
            ("antialiasing", &self.antialiasing),
        ])
    }
}
