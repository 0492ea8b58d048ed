//! Validates a user's coloring function before it is compiled for a device.

use std::path::Path;

use wgpu::naga::valid::{Capabilities, ValidationFlags, Validator};
use wgpu::naga::{self, SourceLocation};

use super::linker::{get_module_source, link_module};
use crate::error::{Error, Result};
use crate::files::read_text;
use crate::scene::ColorShader;

/// With the `sample` module, this is a stub of the engine's side of the interface.
const INTERFACE: &str = "
fn palette(cycles: f32) -> vec3<f32> { return vec3(cycles); }
fn infinity_call_color(sample: Sample) -> vec3<f32> { return color(sample); }
";
const SIGNATURE: &str = "fn color(sample: Sample) -> vec3<f32>";

impl ColorShader {
    /// Validates `source`, which must declare `fn color(sample: Sample) -> vec3<f32>`. Not available in a browser.
    ///
    /// ```
    /// use infinity_engine::{Appearance, ColorShader};
    /// let shader = ColorShader::new("fn color(sample: Sample) -> vec3<f32> { return sample.color.bgr; }")?;
    /// let appearance = Appearance::default().with_shader(shader);
    /// # Ok::<(), infinity_engine::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Syntax`] names the line.
    pub fn new(source: &str) -> Result<Self> {
        let create_error = |location: Option<SourceLocation>, message: String| {
            Error::Syntax(match location.filter(|location| location.offset as usize <= source.len()) {
                Some(location) => format!("line {}: {message}", location.line_number),
                None => format!("expected `{SIGNATURE}`, and no other `Sample` or `palette`: {message}"),
            })
        };
        let text = format!("{source}\n{}{INTERFACE}", get_module_source("color/sample").unwrap_or_default());
        let module = naga::front::wgsl::parse_str(&text).map_err(|error| {
            // An unclosed block ends in the interface, so the end of `source` is where it is reported.
            let unfinished =
                naga::front::wgsl::parse_str(source).err().filter(|own| own.message().contains("found \"\""));
            let error = unfinished.unwrap_or(error);
            create_error(error.location(&text), error.message().into())
        })?;
        Validator::new(ValidationFlags::all(), Capabilities::empty()).validate(&module).map_err(|error| {
            let causes =
                std::iter::successors(Some(error.as_inner() as &dyn std::error::Error), |cause| cause.source());
            let location = error.spans().last().map(|(span, _)| span.location(&text));
            create_error(location, causes.last().map_or_default(ToString::to_string))
        })?;
        let has_resources =
            module.global_variables.iter().any(|(_, global)| global.space != naga::AddressSpace::Private);
        if has_resources || !module.entry_points.is_empty() || !module.overrides.is_empty() {
            return Err(Error::Syntax("a coloring shader cannot declare bindings, overrides or entry points".into()));
        }
        let mut words = source.split(|character: char| !character.is_alphanumeric() && character != '_');
        let shader =
            Self { source: source.into(), needs_distance: words.any(|word| matches!(word, "distance" | "angle")) };
        link_module("color/colorize_kernel", &[], Some(&shader), &Default::default())
            .map_err(|_| Error::Syntax("the shader uses a directive or other syntax that cannot be linked".into()))?;
        Ok(shader)
    }

    /// Reads and validates a WGSL file.
    ///
    /// # Errors
    /// [`Error::Read`] if the file cannot be read, and [`Error::InFile`] if its content is invalid.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::new(&read_text(path.as_ref())?).map_err(|error| error.in_file(path.as_ref()))
    }
}
