//! Every shader variant translates for every platform, and agrees with Rust on its structs.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::PathBuf;

use naga::back::{hlsl, msl, spv};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use wgpu::{BindingType, BufferBindingType, CompareFunction, TextureFormat};

use super::adapter::open_gpu;
use super::constants::MAX_TILE_COUNT;
use super::iteration::buffers::{MAX_SUSPENDED_SAMPLE_BYTES, TILE_SERIES_BYTES};
use super::kernel::{
    Arithmetic, FormulaId, Kernel, RenderShader, SampleKernel, ShaderDescriptor, TwoProductMethod, VISIBILITY_TARGET,
};
use super::linker::{MODULES, link_module};
use super::self_test::{compute_sums_and_products, get_two_product_method};
use crate::gpu_struct::StructLayout;
use crate::number::{DD, Decimal, QS};
use crate::progress::Progress;

/// Every variant that needs no optional feature.
fn describe_portable_shaders() -> Vec<ShaderDescriptor> {
    use Kernel::*;
    let methods = [TwoProductMethod::Fma, TwoProductMethod::Split];
    let mut kernels =
        vec![ResetCounters, SwapQueue, Scroll, MeshOffsets, MovieColorize, MovieCopy, MovieResample, MovieYuv];
    kernels.extend([Mask, PreviewNormals, ComposeNormals]);
    kernels.extend(methods.map(SelfTest));
    kernels.push(Samples(SampleKernel {
        arithmetic: Arithmetic::DirectF32,
        has_distance: false,
        is_baseline: false,
        is_paged: false,
        has_wide_count: false,
        formula: None,
    }));
    for flag in [false, true] {
        kernels.extend([
            Checksum { is_paged: flag },
            TileSeries { is_paged: flag, has_wide_count: false },
            TileSeries { is_paged: flag, has_wide_count: true },
            Colorize { is_texture_output: flag },
        ]);
        kernels.extend([Preview { is_mesh: flag }, Compose { is_mesh: flag }]);
    }
    let extended = methods
        .map(|method| [Arithmetic::PerturbationDoubleSingle(method), Arithmetic::PerturbationQuadSingle(method)]);
    for &arithmetic in [Arithmetic::PerturbationF32].iter().chain(extended.as_flattened()) {
        let to_kernel = |flags: u32| SampleKernel {
            arithmetic,
            has_distance: flags & 1 > 0,
            is_paged: flags & 2 > 0,
            has_wide_count: flags & 4 > 0,
            is_baseline: flags & 8 > 0,
            formula: None,
        };
        let variant_count = if matches!(arithmetic, Arithmetic::PerturbationDoubleSingle(_)) { 8 } else { 12 };
        kernels.extend((0..variant_count).map(to_kernel).map(Samples));
        kernels.extend([0, 7].map(|flags| Samples(SampleKernel { formula: Some(FormulaId(0)), ..to_kernel(flags) })));
    }
    let mut shaders: Vec<_> = kernels.into_iter().map(Kernel::describe).collect();
    for shader in shaders.iter_mut().filter(|shader| shader.features.contains(&"GENERAL")) {
        shader.formula = "sqr; absx negy store sqr absy mul scale{0.6,0.8}; sqr".parse().unwrap();
    }
    for depth_test in [None, Some(CompareFunction::Greater)] {
        shaders.push(RenderShader { is_visibility_pass: true, target: VISIBILITY_TARGET, depth_test }.describe());
        for format in [TextureFormat::Rgba8Unorm, TextureFormat::Bgra8UnormSrgb, TextureFormat::Rgba16Float] {
            shaders.push(RenderShader { is_visibility_pass: false, target: format.into(), depth_test }.describe());
        }
    }
    shaders
}

fn get_variant_name(shader: &ShaderDescriptor) -> String {
    [&[shader.module][..], &shader.features].concat().join("-").replace('/', "-")
}

/// Links, parses and validates a shader.
fn parse_shader(shader: &ShaderDescriptor) -> (naga::Module, ModuleInfo) {
    let name = get_variant_name(shader);
    let source = link_module(shader.module, &shader.features, None, &shader.formula)
        .unwrap_or_else(|error| panic!("{name}: {error}"));
    let module = naga::front::wgsl::parse_str(&source)
        .unwrap_or_else(|error| panic!("{name}: {}", error.emit_to_string(&source)));
    let info = Validator::new(ValidationFlags::all(), Capabilities::empty()).validate(&module);
    let info = info.unwrap_or_else(|error| panic!("{name}: {}", error.emit_to_string(&source)));
    (module, info)
}

/// Validates a shader, and translates it for Metal and Vulkan.
fn translate(shader: &ShaderDescriptor) -> naga::Module {
    let name = get_variant_name(shader);
    let (module, info) = parse_shader(shader);
    let metal = msl::Options { lang_version: (2, 0), ..Default::default() };
    let (_, translated) = msl::write_string(&module, &info, &metal, &Default::default()).unwrap();
    assert!(translated.entry_point_names.iter().all(Result::is_ok), "{name}");
    assert!(!spv::write_vec(&module, &info, &Default::default(), None).unwrap().is_empty());
    module
}

/// The options that `create_pipeline_layout` in wgpu's DX12 backend derives from one bind group with `bindings`.
fn create_dx12_options(bindings: &[Option<BindingType>]) -> hlsl::Options {
    use BufferBindingType::{Storage, Uniform};
    let to_target = |space, register| hlsl::BindTarget { space, register, ..Default::default() };
    let mut options = hlsl::Options { fake_missing_bindings: false, ..Default::default() };
    options.sampler_heap_target.standard_samplers = to_target(0, 0);
    options.sampler_heap_target.comparison_samplers = to_target(0, 2048);
    let [mut cbv_count, mut srv_count, mut uav_count, mut sampler_count] = [0; 4];
    for (ty, binding) in bindings.iter().zip(0..) {
        let (space, register_count) = match ty {
            None => continue,
            Some(BindingType::Sampler(_)) => (255, &mut sampler_count),
            Some(BindingType::Buffer { ty: Uniform, .. }) => (0, &mut cbv_count),
            Some(BindingType::Buffer { ty: Storage { read_only: false }, .. } | BindingType::StorageTexture { .. }) => {
                (0, &mut uav_count)
            }
            Some(_) => (0, &mut srv_count),
        };
        options.binding_map.insert(naga::ResourceBinding { group: 0, binding }, to_target(space, *register_count));
        *register_count += 1;
    }
    if sampler_count > 0 {
        options.sampler_buffer_binding_map.insert(hlsl::SamplerIndexBufferKey { group: 0 }, to_target(0, srv_count));
    }
    options.special_constants_binding = Some(to_target(0, cbv_count));
    options
}

/// Translates one entry point as `load_shader` in wgpu's DX12 backend does. Returns the HLSL and its function's name.
fn translate_to_hlsl(
    module: &naga::Module,
    info: &ModuleInfo,
    entry_point: &naga::EntryPoint,
    options: &hlsl::Options,
) -> Result<(String, String), Box<dyn std::error::Error>> {
    let naga::EntryPoint { stage, name, .. } = entry_point;
    // A vertex shader omits the outputs that the fragment shader does not read.
    let fragment = module.entry_points.iter().find_map(|other| hlsl::FragmentEntryPoint::new(module, &other.name));
    let fragment = fragment.filter(|_| *stage == naga::ShaderStage::Vertex);
    let (module, info) =
        naga::back::pipeline_constants::process_overrides(module, info, Some((*stage, name)), &Default::default())?;
    let pipeline_options = hlsl::PipelineOptions { entry_point: Some((*stage, name.clone())) };
    let mut source = String::new();
    let mut reflection =
        hlsl::Writer::new(&mut source, options, &pipeline_options).write(&module, &info, fragment.as_ref())?;
    Ok((source, reflection.entry_point_names.remove(0)?))
}

/// For `tests/dxc-check`, it writes the HLSL to `INFINITY_HLSL_DIRECTORY` if that is set. Each line of `index.txt` there
/// has a file's name, entry point and profile.
#[test]
fn entry_points_translate_for_dx12() {
    // wgpu uses the highest shader model that the device and DXC support. Loops are bounded on software adapters only.
    let configurations =
        [(hlsl::ShaderModel::V6_0, false), (hlsl::ShaderModel::V6_9, false), (hlsl::ShaderModel::V6_9, true)];
    let mut files = BTreeMap::new();
    for shader in describe_portable_shaders() {
        let variant_name = get_variant_name(&shader);
        let (module, info) = parse_shader(&shader);
        assert!(!module.entry_points.is_empty(), "{variant_name} has no entry point");
        for (shader_model, force_loop_bounding) in configurations {
            let options = hlsl::Options { shader_model, force_loop_bounding, ..create_dx12_options(&shader.bindings) };
            for entry_point in &module.entry_points {
                let profile =
                    format!("{}_{}", hlsl::shader_stage_to_hlsl_str(entry_point.stage), shader_model.to_str());
                let suffix = if force_loop_bounding { "-bounded" } else { "" };
                let file_name = format!("{variant_name}-{}-{profile}{suffix}.hlsl", entry_point.name);
                let (source, function_name) = translate_to_hlsl(&module, &info, entry_point, &options)
                    .unwrap_or_else(|error| panic!("{file_name}: {error}"));
                // naga's `SetMat` helpers write to a copy.
                let has_matrix_store = source.lines().any(|line| line.trim_start().starts_with("SetMat"));
                assert!(!has_matrix_store, "{file_name} stores to a matrix member");
                files.insert(file_name, (source, function_name, profile));
            }
        }
    }
    if let Some(directory) = std::env::var_os("INFINITY_HLSL_DIRECTORY").map(PathBuf::from) {
        fs::create_dir_all(&directory).unwrap();
        let mut index = String::new();
        for (file_name, (source, function_name, profile)) in files {
            fs::write(directory.join(&file_name), source).unwrap();
            index += &format!("{file_name} {function_name} {profile}\n");
        }
        fs::write(directory.join("index.txt"), index).unwrap();
    }
}

#[test]
fn shaders_translate_and_match_rust_struct_layouts() {
    let mut wgsl_structs: HashMap<_, Vec<_>> = HashMap::new();
    for shader in describe_portable_shaders() {
        for (_, ty) in translate(&shader).types.iter() {
            let (Some(name), naga::TypeInner::Struct { members, span }) = (&ty.name, &ty.inner) else { continue };
            let offsets: Vec<_> = members
                .iter()
                .map(|member| (member.name.clone().unwrap_or_default(), member.offset as usize))
                .collect();
            // The linker prefixes a name with its module's path.
            wgsl_structs
                .entry(name.rsplit('_').next().unwrap().to_owned())
                .or_default()
                .push((offsets, *span as usize));
        }
    }
    let layouts: Vec<_> = inventory::iter::<StructLayout>().collect();
    for StructLayout { name, size, offsets } in &layouts {
        let mut offsets: Vec<_> = offsets
            .iter()
            .filter(|(field, _)| *field != "_padding")
            .map(|&(field, offset)| (field.to_owned(), offset))
            .collect();
        let mut size = *size;
        if *name == "IterationUniforms" {
            offsets.push(("tiles".into(), size));
            size += 8 * MAX_TILE_COUNT;
        }
        assert_eq!(wgsl_structs[*name][0], (offsets, size), "{name}");
    }
    if cfg!(feature = "export") {
        for name in wgsl_structs.keys().filter(|name| name.ends_with("Uniforms")) {
            assert!(layouts.iter().any(|layout| layout.name == name), "{name} has no Rust struct");
        }
    }
    let get_max_size = |name: &str| wgsl_structs[name].iter().map(|&(_, size)| size as u64).max().unwrap();
    assert_eq!(get_max_size("TileSeries"), TILE_SERIES_BYTES);
    assert_eq!(get_max_size("SuspendedSample"), MAX_SUSPENDED_SAMPLE_BYTES);
}

#[test]
fn shader_imports_have_no_cycle() {
    let get_imports = |source: &str| -> Vec<String> {
        let to_module = |text: &str| text.split("::").take(2).collect::<Vec<_>>().join("/");
        source
            .split("import package::")
            .skip(1)
            .map(to_module)
            .filter(|path| !path.starts_with("constants") && !path.starts_with("generated") && path != "color/custom")
            .collect()
    };
    let mut remaining: HashMap<_, _> = MODULES.iter().map(|&(path, source)| (path, get_imports(source))).collect();
    assert!(remaining.values().flatten().all(|path| remaining.contains_key(path.as_str())));
    while let Some((&leaf, _)) =
        remaining.iter().find(|(_, imports)| imports.iter().all(|path| !remaining.contains_key(path.as_str())))
    {
        remaining.remove(leaf);
    }
    assert!(remaining.is_empty(), "{:?}", remaining.keys());
}

#[test]
fn compiled_arithmetic_matches_wide_integers() {
    let gpu = pollster::block_on(open_gpu(true, true)).unwrap();
    let progress = Progress::new();
    let preferred_method = pollster::block_on(get_two_product_method(&gpu, &progress)).unwrap();
    let generate_number = || {
        (1.0..2.0, -1e-16..1e-16, -8..8, any::<bool>()).prop_map(|(hi, lo, exponent, is_negative)| {
            DD::sum(hi, lo) * (2f64.powi(exponent) * if is_negative { -1.0 } else { 1.0 })
        })
    };
    let pair =
        (generate_number(), generate_number(), proptest::option::of(0..90)).prop_map(|(a, b, cancelled_bits)| {
            [a, cancelled_bits.map_or(b, |bits: i32| b * 2f64.powi(-bits - 16) - a)].map(QS::from)
        });
    let mut runner = proptest::test_runner::TestRunner::deterministic();
    let pairs = proptest::collection::vec(pair, 4096).new_tree(&mut runner).unwrap().current();
    for method in [preferred_method, TwoProductMethod::Split] {
        let results = pollster::block_on(compute_sums_and_products(&gpu, &pairs, method, &progress)).unwrap();
        for (pair, results) in pairs.iter().zip(results) {
            let [[a, b], [sum, product]] = [*pair, results].map(|numbers| numbers.map(|x| x.to_decimal().unwrap()));
            let is_within = |error: Decimal, log2: f64| error == Decimal::default() || error.abs().log2() <= log2;
            assert!(is_within(&sum - &(&a + &b), a.abs().max(b.abs()).log2() - 90.0), "{a} + {b}");
            assert!(is_within(&product - &(&a * &b), (&a * &b).abs().log2() - 88.0), "{a} * {b}");
        }
    }
}
