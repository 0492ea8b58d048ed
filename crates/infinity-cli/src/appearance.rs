//! The options that change a scene's appearance.

use std::path::PathBuf;

use clap::Args;
use clap::builder::PossibleValuesParser;
use infinity_engine::{Blend, ColorInput, Curve};

/// The options that were given, as pairs of a scene key and its value.
pub fn collect_overrides<'a>(options: &[(&'a str, &'a Option<String>)]) -> Vec<(&'a str, &'a str)> {
    options.iter().filter_map(|&(key, value)| Some((key, value.as_deref()?))).collect()
}

#[derive(Args)]
#[command(next_help_heading = "Appearance (overrides the scene)")]
pub struct AppearanceArgs {
    /// A complete appearance from `infinity looks`, which the other options adjust
    #[arg(long, value_name = "NAME")]
    look: Option<String>,
    /// A name from `infinity palettes`, or a .kfp, .kfr, .map, .toml or .json file
    #[arg(long, value_name = "NAME|FILE")]
    pub palette: Option<PathBuf>,
    /// How the palette is interpolated
    #[arg(long, value_parser = PossibleValuesParser::new(Blend::ALL.map(Blend::name)))]
    blend: Option<String>,
    /// The color of points that do not escape
    #[arg(long, value_name = "#RRGGBB")]
    interior: Option<String>,
    /// The quantity that selects a position on the palette
    #[arg(long, value_parser = PossibleValuesParser::new(ColorInput::ALL.map(ColorInput::name)))]
    input: Option<String>,
    /// A factor on any input but the count
    #[arg(long, value_name = "NUMBER")]
    input_scale: Option<String>,
    /// The count at which the palette starts, and the iterations per unit of the curve's input
    #[arg(long, allow_hyphen_values = true, value_name = "START,UNIT|auto")]
    range: Option<String>,
    /// The transfer curve from the input to the palette
    #[arg(long, value_parser = PossibleValuesParser::new(Curve::ALL.map(Curve::name)))]
    curve: Option<String>,
    /// How far the curve rises in one cycle of the palette
    #[arg(long, value_name = "NUMBER")]
    cycle: Option<String>,
    /// A shift along the palette
    #[arg(long, allow_hyphen_values = true, value_name = "CYCLES")]
    offset: Option<String>,
    /// A shift along the palette where counts rise steeply
    #[arg(long, allow_hyphen_values = true, value_name = "CYCLES")]
    slope_shift: Option<String>,
    /// A shift along the palette for one turn of the final angle
    #[arg(long, allow_hyphen_values = true, value_name = "CYCLES")]
    phase: Option<String>,
    /// The spread of lightness; 1 leaves the palette as it is
    #[arg(long, value_name = "0..4")]
    contrast: Option<String>,
    /// The strength of relief lighting
    #[arg(long, value_name = "0..1")]
    relief: Option<String>,
    /// A factor on the relief's slopes
    #[arg(long, value_name = "NUMBER")]
    relief_depth: Option<String>,
    /// The strength of the relief's highlights
    #[arg(long, value_name = "0..1")]
    specular: Option<String>,
    /// The light in the relief's shadows
    #[arg(long, value_name = "0..1")]
    ambient: Option<String>,
    /// Where the light comes from, counterclockwise from the right
    #[arg(long, allow_hyphen_values = true, value_name = "DEGREES")]
    light_angle: Option<String>,
    /// The opacity of line art along the set's filaments
    #[arg(long, value_name = "0..1")]
    distance: Option<String>,
    /// The width of line art, in thousandths of the image's height
    #[arg(long, value_name = "NUMBER|auto")]
    line_width: Option<String>,
    /// The color of line art
    #[arg(long, value_name = "#RRGGBB")]
    ink: Option<String>,
    /// A WGSL file with your own coloring function. It needs a GPU
    #[arg(long, value_name = "FILE")]
    pub shader: Option<PathBuf>,
}

impl AppearanceArgs {
    pub fn has_automatic_range(&self) -> bool {
        self.range.as_ref().is_some_and(|range| range.eq_ignore_ascii_case("auto"))
    }

    /// The overrides with which a scene is opened: the look too.
    pub fn to_file_overrides(&self) -> Vec<(&str, &str)> {
        [collect_overrides(&[("look", &self.look)]), self.to_overrides()].concat()
    }

    /// The options that each set one value.
    pub fn to_overrides(&self) -> Vec<(&str, &str)> {
        collect_overrides(&[
            ("range", if self.has_automatic_range() { &None } else { &self.range }),
            ("blend", &self.blend),
            ("interior", &self.interior),
            ("input", &self.input),
            ("input_scale", &self.input_scale),
            ("curve", &self.curve),
            ("cycle", &self.cycle),
            ("offset", &self.offset),
            ("slope_shift", &self.slope_shift),
            ("phase", &self.phase),
            ("contrast", &self.contrast),
            ("relief", &self.relief),
            ("relief_depth", &self.relief_depth),
            ("specular", &self.specular),
            ("ambient", &self.ambient),
            ("light_angle", &self.light_angle),
            ("distance", &self.distance),
            ("line_width", &self.line_width),
            ("ink", &self.ink),
        ])
    }
}
