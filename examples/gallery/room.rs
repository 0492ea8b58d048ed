//! A room with a 5 m print on its wall and a column wrapped in another. Lengths are in meters.

use std::time::Duration;

use glam::{DMat4, DVec3};
use infinity_engine::number::Point;
use infinity_engine::{Engine, Mesh, Offset, Result, Scene, Size, Surface, Target, Vertex, Viewport, wgpu};

pub const DEPTH: wgpu::TextureFormat = wgpu::TextureFormat::Depth32Float;
const PRINT_CENTER: DVec3 = DVec3::new(0.0, 2.0, 0.0);

pub struct Exhibit {
    pub surface: Surface,
    scene: Scene,
    mesh: Mesh,
    to_world: DMat4,
}

pub struct Room {
    pub exhibits: [Exhibit; 2],
    queue: wgpu::Queue,
    walls: Walls,
}

struct Walls {
    pipeline: wgpu::RenderPipeline,
    camera: wgpu::Buffer,
    bind_group: wgpu::BindGroup,
}

impl Room {
    /// `target` has [`DEPTH`], which is reversed: clear it to zero.
    pub fn new(device: &wgpu::Device, queue: &wgpu::Queue, engine: &Engine, target: Target) -> Result<Self> {
        let create_exhibit = |scene, mesh, position| {
            let mut surface = Surface::new(engine, target, wgpu::CompareFunction::Greater)?;
            surface.set_budget(Duration::from_millis(8));
            Ok::<_, infinity_engine::Error>(Exhibit {
                surface,
                scene,
                mesh,
                to_world: DMat4::from_translation(position),
            })
        };
        let deep = Scene::place("ceiling-e25")?;
        // A Misiurewicz point, which has detail at every zoom.
        let spiral = Scene::new(Viewport::new(
            Point::parse("-0.7756837680090537974694", "0.1364673682946901247332")?,
            400.into(),
        )?);
        let column = Mesh::grid(48, 1, |around, up| {
            let (sin, cos) = (around * std::f64::consts::TAU).sin_cos();
            Vertex {
                position: [-0.6 * sin, 3.0 * up, -0.6 * cos],
                offset: Offset { x: 1.26 * (around - 0.5), y: up - 0.5 },
            }
        })?;
        let exhibits = [
            create_exhibit(spiral, Mesh::print(5.0, 3.0)?, PRINT_CENTER)?,
            create_exhibit(deep, column, DVec3::new(-3.6, 0.0, 1.4))?,
        ];
        Ok(Self { exhibits, queue: queue.clone(), walls: create_walls(device, target) })
    }

    /// Records a frame, as seen from `distance` in front of the print's center, `degrees` to its right.
    pub fn prepare(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        size: Size,
        distance: f64,
        degrees: f64,
    ) -> Result<()> {
        let (sin, cos) = degrees.to_radians().sin_cos();
        let eye = PRINT_CENTER + DVec3::new(sin, -0.05, cos) * distance;
        let aspect = f64::from(size.width()) / f64::from(size.height());
        let to_clip = glam::dcamera::rh::proj::directx::perspective_infinite_reverse(0.9, aspect, distance / 100.0)
            * glam::dcamera::rh::view::look_at_mat4(eye, PRINT_CENTER, DVec3::Y);
        self.queue.write_buffer(&self.walls.camera, 0, bytemuck::bytes_of(&to_clip.as_mat4().to_cols_array()));
        self.exhibits.iter_mut().try_for_each(|Exhibit { surface, scene, mesh, to_world }| {
            surface.prepare(encoder, scene, mesh, (to_clip * *to_world).to_cols_array_2d(), size)
        })
    }

    pub fn draw(&self, pass: &mut wgpu::RenderPass) {
        self.exhibits.iter().for_each(|exhibit| exhibit.surface.draw(pass));
        pass.set_pipeline(&self.walls.pipeline);
        pass.set_bind_group(0, &self.walls.bind_group, &[]);
        pass.draw(0..36, 0..2);
    }

    pub fn needs_frame(&self) -> bool {
        self.exhibits.iter().any(|exhibit| exhibit.surface.needs_frame())
    }
}

fn create_walls(device: &wgpu::Device, target: Target) -> Walls {
    let module = &device.create_shader_module(wgpu::include_wgsl!("walls.wgsl"));
    let entry_point = None;
    let targets = &[Some(target.format.into())];
    let pipeline = device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: Some("walls"),
        layout: None,
        vertex: wgpu::VertexState { module, entry_point, compilation_options: Default::default(), buffers: &[] },
        primitive: Default::default(),
        depth_stencil: Some(wgpu::DepthStencilState {
            format: DEPTH,
            depth_write_enabled: Some(true),
            depth_compare: Some(wgpu::CompareFunction::Greater),
            stencil: Default::default(),
            bias: Default::default(),
        }),
        multisample: wgpu::MultisampleState { count: target.samples, ..Default::default() },
        fragment: Some(wgpu::FragmentState { module, entry_point, compilation_options: Default::default(), targets }),
        multiview_mask: None,
        cache: None,
    });
    let usage = wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::COPY_DST;
    let camera =
        device.create_buffer(&wgpu::BufferDescriptor { label: None, size: 64, usage, mapped_at_creation: false });
    let layout = &pipeline.get_bind_group_layout(0);
    let entries = &[wgpu::BindGroupEntry { binding: 0, resource: camera.as_entire_binding() }];
    let bind_group = device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries });
    Walls { pipeline, camera, bind_group }
}
