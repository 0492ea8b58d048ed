//! Every shader entry point: its module, its feature flags and its bindings.

use wgpu::{BindingType, BufferBindingType, CompareFunction, TextureFormat, TextureSampleType, TextureViewDimension};

use crate::formula::Formula;

pub(crate) const LIVE_IMAGE_FORMAT: TextureFormat = TextureFormat::Rgba16Float;
pub(crate) const OFFSETS_FORMAT: TextureFormat = TextureFormat::Rgba32Float;
pub(crate) const VISIBILITY_TARGET: Target =
    Target { format: TextureFormat::R32Uint, samples: 1, depth: Some(VISIBILITY_DEPTH_FORMAT) };
pub(crate) const VISIBILITY_DEPTH_FORMAT: TextureFormat = TextureFormat::Depth32Float;
pub(crate) const MOVIE_MAP_FORMAT: TextureFormat = TextureFormat::Rgba16Uint;

/// The algorithm that computes the rounding error of a product.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TwoProductMethod {
    /// By `fma`, which is exact only where the device fuses it.
    Fma,
    /// By splitting each factor in two.
    Split,
}

/// The attachments of the render pass that a view draws into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    /// The color format. Float formats get linear RGB, and all others dithered sRGB.
    pub format: TextureFormat,
    /// The multisample count.
    pub samples: u32,
    /// The depth format, if the pass has a depth attachment.
    pub depth: Option<TextureFormat>,
}

impl From<TextureFormat> for Target {
    /// One sample, and no depth.
    fn from(format: TextureFormat) -> Self {
        Self { format, samples: 1, depth: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Arithmetic {
    DirectF32,
    /// The only use of an optional device feature.
    DirectF64,
    PerturbationF32,
    PerturbationDoubleSingle(TwoProductMethod),
    PerturbationQuadSingle(TwoProductMethod),
}

/// A variant of the kernel that iterates samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SampleKernel {
    pub arithmetic: Arithmetic,
    pub has_distance: bool,
    pub is_baseline: bool,
    /// Whether the reference is in textures rather than buffers.
    pub is_paged: bool,
    /// Whether counts and BLA lengths have 64 bits, and the reference may have gaps.
    pub has_wide_count: bool,
    /// `None` for `z^2 + c`.
    pub formula: Option<FormulaId>,
}

/// The index of a formula among those that a device has been given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct FormulaId(pub usize);

impl SampleKernel {
    pub fn is_direct(self) -> bool {
        matches!(self.arithmetic, Arithmetic::DirectF32 | Arithmetic::DirectF64)
    }

    pub fn is_extended_precision(self) -> bool {
        !self.is_direct() && self.arithmetic != Arithmetic::PerturbationF32
    }

    pub fn get_series_kernel(self) -> Option<Kernel> {
        let Self { is_paged, has_wide_count, .. } = self;
        (self.tracks_error() && self.formula.is_none()).then_some(Kernel::TileSeries { is_paged, has_wide_count })
    }

    /// Whether samples estimate their error. For `z^2 + c` they then start from their tile's series approximation.
    fn tracks_error(self) -> bool {
        self.arithmetic == Arithmetic::PerturbationF32 && !self.is_baseline
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(not(any(test, feature = "export")), expect(dead_code, reason = "only movies use some"))]
pub(crate) enum Kernel {
    Checksum { is_paged: bool },
    SelfTest(TwoProductMethod),
    Samples(SampleKernel),
    TileSeries { is_paged: bool, has_wide_count: bool },
    ResetCounters,
    SwapQueue,
    Scroll,
    Mask,
    Colorize { is_texture_output: bool },
    Preview { is_mesh: bool },
    Compose { is_mesh: bool },
    PreviewNormals,
    ComposeNormals,
    MeshOffsets,
    MovieColorize,
    MovieCopy,
    MovieResample,
    MovieYuv,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct RenderShader {
    pub is_visibility_pass: bool,
    pub target: Target,
    /// The depth test of a mesh, which also writes depth. `None` for a flat view.
    pub depth_test: Option<CompareFunction>,
}

pub(super) struct ShaderDescriptor {
    pub module: &'static str,
    pub features: Vec<&'static str>,
    /// By binding number.
    pub bindings: Vec<Option<BindingType>>,
    /// What `package::generated` is generated from.
    pub formula: Formula,
}

pub(super) const UNIFORM: Option<BindingType> = bind_buffer(BufferBindingType::Uniform);
pub(super) const READ: Option<BindingType> = bind_buffer(BufferBindingType::Storage { read_only: true });
const WRITE: Option<BindingType> = bind_buffer(BufferBindingType::Storage { read_only: false });
const IMAGE: Option<BindingType> =
    bind_texture(TextureSampleType::Float { filterable: true }, TextureViewDimension::D2);
const OFFSETS: Option<BindingType> =
    bind_texture(TextureSampleType::Float { filterable: false }, TextureViewDimension::D2);
const PAGES: Option<BindingType> = bind_texture(TextureSampleType::Uint, TextureViewDimension::D2Array);
const SAMPLER: Option<BindingType> = Some(BindingType::Sampler(wgpu::SamplerBindingType::Filtering));

const fn bind_buffer(ty: BufferBindingType) -> Option<BindingType> {
    Some(BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None })
}

const fn bind_texture(sample_type: TextureSampleType, view_dimension: TextureViewDimension) -> Option<BindingType> {
    Some(BindingType::Texture { sample_type, view_dimension, multisampled: false })
}

fn bind_output(format: TextureFormat, view_dimension: TextureViewDimension) -> Option<BindingType> {
    Some(BindingType::StorageTexture { access: wgpu::StorageTextureAccess::WriteOnly, format, view_dimension })
}

fn describe(
    module: &'static str,
    features: &[(&'static str, bool)],
    bindings: &[&[Option<BindingType>]],
) -> ShaderDescriptor {
    let features = features.iter().filter_map(|&(name, is_enabled)| is_enabled.then_some(name)).collect();
    ShaderDescriptor { module, features, bindings: bindings.concat(), formula: Formula::default() }
}

impl Kernel {
    /// Binding 0 of every kernel is the report.
    pub(super) fn describe(self) -> ShaderDescriptor {
        use TextureViewDimension::{D2, D2Array};
        let iteration = &[WRITE, UNIFORM, WRITE, WRITE, READ, OFFSETS, WRITE][..];
        let shading = &[WRITE, UNIFORM, READ, READ][..];
        let get_reference = |is_paged| [if is_paged { PAGES } else { READ }; 2];
        let get_geometry = |is_mesh| if is_mesh { [OFFSETS, READ] } else { [None; 2] };
        let live_image = bind_output(LIVE_IMAGE_FORMAT, D2);
        let movie_map = bind_output(MOVIE_MAP_FORMAT, D2Array);
        match self {
            Self::Checksum { is_paged } => {
                describe("common/checksum", &[("PAGED", is_paged)], &[&[WRITE], &get_reference(is_paged)[..1]])
            }
            Self::SelfTest(method) => describe(
                "number/self_test",
                &[("FUSED_FMA", method == TwoProductMethod::Fma)],
                &[&[WRITE, READ, WRITE]],
            ),
            Self::Samples(kernel) => {
                use Arithmetic::{DirectF64, PerturbationDoubleSingle, PerturbationQuadSingle};
                let SampleKernel { arithmetic, has_distance, is_baseline, is_paged, has_wide_count, formula } = kernel;
                let is_double_single = matches!(arithmetic, PerturbationDoubleSingle(_));
                let features = [
                    ("DIRECT", kernel.is_direct()),
                    ("F64", arithmetic == DirectF64),
                    ("DOUBLE_SINGLE", is_double_single),
                    ("QUAD_SINGLE", matches!(arithmetic, PerturbationQuadSingle(_))),
                    (
                        "FUSED_FMA",
                        matches!(
                            arithmetic,
                            PerturbationDoubleSingle(TwoProductMethod::Fma)
                                | PerturbationQuadSingle(TwoProductMethod::Fma)
                        ),
                    ),
                    ("GENERAL", formula.is_some()),
                    ("BASELINE", is_baseline),
                    ("DISTANCE", has_distance),
                    ("DERIVATIVE", has_distance || is_double_single || kernel.tracks_error()),
                    ("ERROR_TRACKING", kernel.tracks_error()),
                    ("PAGED", is_paged),
                    ("WIDE_COUNT", has_wide_count),
                ];
                let reference = if kernel.is_direct() { [None; 2] } else { get_reference(is_paged) };
                describe("iterate/sample_kernel", &features, &[iteration, &reference])
            }
            Self::TileSeries { is_paged, has_wide_count } => {
                let features =
                    [("SERIES", true), ("DERIVATIVE", true), ("PAGED", is_paged), ("WIDE_COUNT", has_wide_count)];
                describe("iterate/series_kernel", &features, &[iteration, &get_reference(is_paged)])
            }
            Self::ResetCounters | Self::SwapQueue => {
                describe("iterate/queue_kernel", &[("RESET", self == Self::ResetCounters)], &[&[WRITE, UNIFORM, WRITE]])
            }
            Self::Scroll => describe("iterate/scroll_kernel", &[], &[&[WRITE, UNIFORM, READ, WRITE]]),
            Self::Mask => describe("color/mask_kernel", &[], &[&[WRITE, UNIFORM, READ, WRITE]]),
            Self::Colorize { is_texture_output } => {
                let output = if is_texture_output { bind_output(TextureFormat::Rgba8Unorm, D2) } else { WRITE };
                describe(
                    "color/colorize_kernel",
                    &[("TEXTURE_OUTPUT", is_texture_output)],
                    &[shading, &[UNIFORM, output]],
                )
            }
            Self::Preview { is_mesh } => {
                describe("live/preview_kernel", &[("MESH", is_mesh)], &[shading, &get_geometry(is_mesh), &[live_image]])
            }
            Self::Compose { is_mesh } => {
                let bindings = [shading, &get_geometry(is_mesh), &[live_image, UNIFORM, IMAGE, IMAGE, SAMPLER]];
                describe("live/compose_kernel", &[("MESH", is_mesh)], &bindings)
            }
            Self::PreviewNormals | Self::ComposeNormals => {
                let is_preview = self == Self::PreviewNormals;
                let kernel = if is_preview { Self::Preview { is_mesh: true } } else { Self::Compose { is_mesh: true } };
                let mut descriptor = kernel.describe();
                descriptor.features.push("NORMALS");
                descriptor
            }
            Self::MeshOffsets => {
                let bindings =
                    [WRITE, UNIFORM, bind_texture(TextureSampleType::Uint, D2), bind_output(OFFSETS_FORMAT, D2), READ];
                describe("mesh/offsets_kernel", &[], &[&bindings])
            }
            Self::MovieColorize => describe("movie/colorize_kernel", &[], &[shading, &[UNIFORM, READ, movie_map]]),
            Self::MovieCopy => describe("movie/copy_kernel", &[], &[&[WRITE, READ, WRITE]]),
            Self::MovieYuv => describe("movie/yuv_kernel", &[], &[&[WRITE, UNIFORM, READ, WRITE]]),
            Self::MovieResample => describe("movie/resample_kernel", &[], &[&[WRITE, UNIFORM, PAGES, WRITE]]),
        }
    }
}

impl RenderShader {
    pub fn is_depth_reversed(self) -> bool {
        matches!(self.depth_test, Some(CompareFunction::Greater | CompareFunction::GreaterEqual))
    }

    pub(super) fn describe(self) -> ShaderDescriptor {
        use TextureFormat::{Rg11b10Ufloat, Rgba16Float, Rgba32Float};
        if self.is_visibility_pass {
            return describe("mesh/visibility", &[("REVERSED_DEPTH", self.is_depth_reversed())], &[&[READ]]);
        }
        let features = [
            ("MESH", self.depth_test.is_some()),
            ("FLOAT_TARGET", matches!(self.target.format, Rgba16Float | Rgba32Float | Rg11b10Ufloat)),
            ("SRGB_TARGET", self.target.format.is_srgb()),
        ];
        describe("live/present", &features, &[&[UNIFORM, IMAGE, SAMPLER, self.depth_test.and(READ)]])
    }
}
