//! The engine's [WESL](https://wesl-lang.dev) modules, for shaders of your own.
//!
//! They form the package `infinity`. These modules declare no bindings, and their `public` items are stable:
//!
//! | Module | Holds |
//! |---|---|
//! | `common::texel` | Decodes the texels of an [`IterationBuffer`](crate::IterationBuffer) |
//! | `number::error_free` | `two_sum`, `two_product`, and `opaque_zero`, which an entry point must set |
//! | `number::quad_single` | `QuadSingle`, `qs_add` and `qs_mul`, in the layout of [`QS`](crate::number::QS) |
//! | `number::complex` | Complex `f32` arithmetic |
//! | `number::generic` | A complex `Number`: `f32`, or by feature `DOUBLE_SINGLE` or `QUAD_SINGLE` |
//! | `number::float_exp` | A `Number` with a separate exponent |
//! | `formula::perturbation` | `perturb`, `perturb_floatexp` and `should_rebase` |
//!
//! ```
//! let wgsl = infinity_engine::shaders::link(
//!     "import infinity::number::quad_single::qs_mul;
//!      import infinity::number::error_free::opaque_zero;
//!      @group(0) @binding(0) var<storage, read_write> data: array<vec4<f32>, 2>;
//!      @compute @workgroup_size(1) fn main() {
//!          opaque_zero = bitcast<u32>(data[0].x);
//!          data[1] = qs_mul(data[1], data[1]);
//!      }",
//!     &[],
//! )?;
//! assert!(!wgsl.contains("import"));
//! # Ok::<(), infinity_engine::Error>(())
//! ```

use std::borrow::Cow;

use wesl::error::ResolveError;
use wesl::resolver::Resolver;
use wesl::syntax::{ModulePath, PathOrigin};

use super::constants::generate_constants_module;
use super::formula_source::generate_module;
use crate::error::{Error, GpuError, Result};
use crate::formula::Formula;
use crate::scene::ColorShader;

const PACKAGE_NAME: &str = "infinity";

macro_rules! include_modules {
    ($($path:literal,)*) => {
        &[$(($path, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/shaders/", $path, ".wesl")))),*]
    };
}

/// The path and the source of each file in `shaders/`.
pub(super) const MODULES: &[(&str, &str)] = include_modules! {
    "color/colorize_kernel", "color/mask_kernel", "color/palette", "color/sample", "color/shade", "color/srgb", "common/checksum", "common/report", "common/texel",
    "formula/direct", "formula/direct_operations", "formula/line", "formula/perturbed_operations", "iterate/derivative", "formula/perturbation", "iterate/baseline", "iterate/bla", "iterate/budget", "iterate/direct",
    "iterate/direct_phase", "iterate/escape", "iterate/mapping", "iterate/perturbation", "iterate/queue_kernel",
    "iterate/reference", "iterate/sample_kernel", "iterate/scroll_kernel", "iterate/series_kernel", "iterate/state",
    "iterate/tile_series", "iterate/uniforms", "iterate/unscaled", "live/compose_kernel", "live/geometry",
    "live/present", "live/preview_kernel", "mesh/offsets_kernel", "mesh/triangle", "mesh/visibility",
    "movie/colorize_kernel", "movie/copy_kernel", "movie/resample_kernel", "movie/texel", "movie/yuv_kernel",
    "number/complex",
    "number/complex_double_single", "number/complex_quad_single", "number/complex_series", "number/complex_single",
    "number/error_free", "number/float_exp", "number/generic", "number/integer", "number/quad_single", "number/self_test",
};

/// The source of a module of the package, such as `number/quad_single`, for a linker of your own.
pub fn get_module_source(path: &str) -> Option<Cow<'static, str>> {
    match path {
        "constants" => Some(generate_constants_module().into()),
        _ => MODULES.iter().find(|(name, _)| *name == path).map(|&(_, source)| source.into()),
    }
}

/// Resolves the package, and `package::main` to the root module's source.
struct EmbeddedResolver<'a> {
    root_source: &'a str,
    /// The module `color::custom`.
    color_shader: Option<&'a ColorShader>,
    formula: &'a Formula,
}

impl Resolver for EmbeddedResolver<'_> {
    fn resolve_source<'a>(&'a self, path: &ModulePath) -> Result<Cow<'a, str>, ResolveError> {
        const CUSTOM_IMPORTS: &str = "import package::color::{sample::Sample, palette::sample_palette as palette};";
        let source = match &path.origin {
            _ if path.components == ["color", "custom"] => {
                self.color_shader.map(|shader| format!("{CUSTOM_IMPORTS}{}", shader.source).into())
            }
            PathOrigin::Package(_) if path.components.first().is_some_and(|name| name == "generated") => {
                path.last().and_then(|name| generate_module(self.formula, name)).map(Cow::Owned)
            }
            PathOrigin::Package(name) if name == PACKAGE_NAME => get_module_source(&path.components.join("/")),
            PathOrigin::Absolute if path.components == ["main"] => Some(self.root_source.into()),
            _ => None,
        };
        source.ok_or_else(|| ResolveError::ModuleNotFound(path.clone(), "no such module".into()))
    }
}

/// Links `source`, which may import from `infinity`, to WGSL. `features` are the `@if` flags to enable.
///
/// # Errors
/// [`Error::Syntax`], with the module and the line.
pub fn link(source: &str, features: &[&str]) -> Result<String> {
    let root = ModulePath::new(PathOrigin::Absolute, vec!["main".into()]);
    link_root(
        &root,
        EmbeddedResolver { root_source: source, color_shader: None, formula: &Formula::default() },
        features,
        true,
    )
    .map_err(|error| Error::Syntax(error.to_string()))
}

/// Links one of the engine's own entry points. Only tests validate those, which takes a third of the time.
pub(super) fn link_module(
    path: &str,
    features: &[&str],
    color_shader: Option<&ColorShader>,
    formula: &Formula,
) -> Result<String> {
    let components = path.split('/').map(String::from).collect();
    let root = ModulePath::new(PathOrigin::Package(PACKAGE_NAME.into()), components);
    // The code that formats a diagnostic is 4% of a web build.
    let describe = |error: wesl::Error| if cfg!(test) { error.to_string() } else { format!("cannot link {path}") };
    link_root(&root, EmbeddedResolver { root_source: "", color_shader, formula }, features, cfg!(test))
        .map_err(|error| GpuError::Rejected(describe(error)).into())
}

fn link_root(
    root: &ModulePath,
    resolver: EmbeddedResolver,
    features: &[&str],
    validate: bool,
) -> Result<String, wesl::Error> {
    // wesl 0.6 would require `public` even on what the package's modules import from each other.
    let mut options = wesl::CompileOptions { visibility: false, validate, sourcemap: validate, ..Default::default() };
    features.iter().for_each(|feature| options.features.set(feature, true));
    options.features.set("CUSTOM_COLOR", resolver.color_shader.is_some());
    wesl::compile(root, &options, &resolver).map(|linked| linked.syntax.to_string())
}
