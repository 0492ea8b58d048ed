//! A shader of your own that imports the engine's quad-single arithmetic and perturbation step.
//! `cargo run --release --example shader_modules`.

use infinity_engine::number::QS;
use infinity_engine::orbit::ReferenceOrbit;
use infinity_engine::wgpu::util::{BufferInitDescriptor, DeviceExt};
use infinity_engine::{Progress, Scene, shaders, wgpu};

const COLUMN_COUNT: usize = 96;
const ROW_COUNT: usize = 32;

const SHADER: &str = "
import infinity::formula::perturbation::{perturb, should_rebase};
import infinity::number::complex::norm_sqr;
import infinity::number::error_free::opaque_zero;
import infinity::number::generic::{Number, add, narrow, widen};

@group(0) @binding(0) var<storage> orbit: array<Number>;
@group(0) @binding(1) var<uniform> pixel_size: f32;
@group(0) @binding(2) var<storage, read_write> counts: array<array<u32, 96>, 32>;

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) position: vec3<u32>) {
    // The orbit starts at zero, which the compiler cannot know.
    opaque_zero = bitcast<u32>(orbit[0].re.x);
    let dc = widen((vec2<f32>(position.xy) - vec2(47.5, 15.5)) * vec2(0.5, -1.0) * pixel_size);
    var dz = Number();
    var index = 0u;
    var count = 0u;
    for (; count < 2000u; count++) {
        let z = add(orbit[index], dz);
        if norm_sqr(narrow(z)) > 4.0 {
            break;
        }
        if should_rebase(z, dz) || index + 1u == arrayLength(&orbit) {
            dz = z;
            index = 0u;
        }
        dz = perturb(z, dz, dc);
        index++;
    }
    counts[position.y][position.x] = count;
}";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let viewport = Scene::place("bench-e14")?.viewport;
    let orbit = ReferenceOrbit::compute(viewport.center(), None, 2000, 120, &Progress::new())?;
    let limbs: Vec<[QS; 2]> = orbit.limbs().collect();
    let pixel_size = (4.0 / viewport.zoom().to_f64() / ROW_COUNT as f64) as f32;

    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle());
    let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
    let (device, queue) = pollster::block_on(adapter.request_device(&Default::default()))?;
    let source = wgpu::ShaderSource::Wgsl(shaders::link(SHADER, &["QUAD_SINGLE"])?.into());
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    });
    let usage = wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::COPY_SRC;
    let buffers = [bytemuck::cast_slice(&limbs), bytemuck::bytes_of(&pixel_size), &[0; 4 * COLUMN_COUNT * ROW_COUNT]]
        .map(|contents| device.create_buffer_init(&BufferInitDescriptor { label: None, contents, usage }));
    let entries = [0, 1, 2]
        .map(|binding| wgpu::BindGroupEntry { binding, resource: buffers[binding as usize].as_entire_binding() });
    let layout = &pipeline.get_bind_group_layout(0);
    let bind_group = device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries });

    let mut encoder = device.create_command_encoder(&Default::default());
    let mut pass = encoder.begin_compute_pass(&Default::default());
    pass.set_pipeline(&pipeline);
    pass.set_bind_group(0, &bind_group, &[]);
    pass.dispatch_workgroups(COLUMN_COUNT as u32 / 8, ROW_COUNT as u32 / 8, 1);
    drop(pass);
    queue.submit([encoder.finish()]);
    wgpu::util::DownloadBuffer::read_buffer(&device, &queue, &buffers[2].slice(..), |bytes| {
        let counts: Vec<u32> = bytemuck::pod_collect_to_vec(&bytes.expect("the readback failed"));
        for row in counts.chunks(COLUMN_COUNT) {
            println!("{}", String::from_iter(row.iter().map(|&count| char::from(b" .:-=+*#"[count as usize / 8 % 8]))));
        }
    });
    device.poll(wgpu::PollType::wait_indefinitely())?;
    Ok(())
}
