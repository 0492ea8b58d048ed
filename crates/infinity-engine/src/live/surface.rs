//! The live view of a mesh.

use std::sync::Arc;
use std::time::Duration;

use super::displayed::{DisplayedView, VisibleGeometry, choose_grid};
use super::engine::Engine;
use super::mesh::focus::Focus;
use super::mesh::raster::get_visibility_shader;
use super::mesh::triangle::ClippedTriangle;
use super::mesh::{Mesh, SurfaceCamera};
use super::request::ViewChange;
use super::session::Session;
use super::status::{LiveStatus, Phase};
use crate::error::{Error, GpuError, Result};
use crate::geometry::Size;
use crate::gpu::kernel::{Kernel, LIVE_IMAGE_FORMAT, RenderShader, Target};
use crate::limits;
use crate::samples::key::IterationKey;
use crate::scene::Scene;
use glam::DAffine2;
use wgpu::CompareFunction;

/// A scene on a [`Mesh`], drawn among the host's own objects with its camera and depth buffer.
///
/// Every pixel gets its own point of the plane, so the picture stays sharp however close the camera
/// comes. An automatic iteration limit and color range follow what is seen from closest. The calls
/// are those of a [`LiveView`](crate::LiveView).
///
/// For stereo, or several meshes with one picture, see [`prepare_cameras`](Self::prepare_cameras). To light the surface
/// in a shader of your own, see [`draw_to_textures`](Self::draw_to_textures).
///
/// ```no_run
/// # use infinity_engine::{Engine, Mesh, Scene, Size, Surface, Target, wgpu};
/// # fn frame(engine: &Engine, target: Target, size: Size, to_clip: [[f64; 4]; 4], encoder: &mut wgpu::CommandEncoder,
/// #     pass: &wgpu::RenderPassDescriptor) -> infinity_engine::Result<()> {
/// let mut surface = Surface::new(engine, target, wgpu::CompareFunction::Less)?;
/// let scene = Scene::place("ceiling-e25")?;
/// let print = Mesh::print(5.0, 3.0)?;
/// // In each frame:
/// surface.prepare(encoder, &scene, &print, to_clip, size)?;
/// surface.draw(&mut encoder.begin_render_pass(pass));
/// # Ok(()) }
/// ```
pub struct Surface {
    pub(super) session: Session,
    is_depth_reversed: bool,
    has_normals: bool,
}

impl Surface {
    /// The format of the textures of [`draw_to_textures`](Self::draw_to_textures). A host that uses only those can also
    /// pass it to [`new`](Self::new) as the target.
    pub const TEXTURE_FORMAT: wgpu::TextureFormat = LIVE_IMAGE_FORMAT;

    /// A surface that draws into passes with the attachments of `target`. `depth` is the host's test: `Less` or
    /// `LessEqual`, or `Greater` or `GreaterEqual` if its depth is reversed.
    pub fn new(engine: &Engine, target: impl Into<Target>, depth: CompareFunction) -> Result<Self> {
        use CompareFunction::{Greater, GreaterEqual, Less, LessEqual};
        if ![Less, LessEqual, Greater, GreaterEqual].contains(&depth) {
            return Err(Error::invalid(
                "depth",
                format!("{depth:?}"),
                "must be Less, LessEqual, Greater or GreaterEqual",
            ));
        }
        let shader = RenderShader { is_visibility_pass: false, target: target.into(), depth_test: Some(depth) };
        let is_depth_reversed = shader.is_depth_reversed();
        engine.precompile(&[Kernel::MeshOffsets, Kernel::Preview { is_mesh: true }, Kernel::Compose { is_mesh: true }]);
        // As with those kernels, a failure recurs in the first frame.
        drop(engine.gpu.get_render_pipeline(get_visibility_shader(is_depth_reversed)));
        Ok(Self { session: Session::new(engine, shader)?, is_depth_reversed, has_normals: false })
    }

    /// Records this frame's work, for a viewport of `size` pixels. It never waits. Submit `encoder` before the next call.
    ///
    /// `to_clip` takes the mesh's positions to wgpu's clip space, column by column. Form it in `f64` if the camera is to
    /// come close.
    ///
    /// # Errors
    /// As for [`LiveView::prepare`](crate::LiveView::prepare).
    pub fn prepare(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        scene: &Scene,
        mesh: &Mesh,
        to_clip: [[f64; 4]; 4],
        size: Size,
    ) -> Result<()> {
        self.prepare_cameras(encoder, scene, &[SurfaceCamera::new(size).with_mesh(mesh, to_clip)])
    }

    /// [`prepare`](Self::prepare) for any number of cameras, such as the eyes of a headset.
    ///
    /// They share one reference orbit, iteration limit and color range, so a point has the same color in all of them.
    /// Each has its own pixels and time budget. Pass them in the same order in every frame: a camera's index selects
    /// the image that is reprojected, and names it in [`draw_camera`](Self::draw_camera) and
    /// [`draw_to_textures`](Self::draw_to_textures).
    ///
    /// Offsets from the reference are `f32`. Cameras whose views lie more than about 100,000 of their own pixels apart
    /// on the picture therefore lose accuracy, and need a surface each.
    ///
    /// ```no_run
    /// # use infinity_engine::{Mesh, Scene, Size, Surface, SurfaceCamera, wgpu};
    /// # fn frame(surface: &mut Surface, scene: &Scene, mesh: &Mesh, size: Size, to_clip: [[[f64; 4]; 4]; 2],
    /// #     encoder: &mut wgpu::CommandEncoder, passes: [wgpu::RenderPassDescriptor; 2]) -> infinity_engine::Result<()> {
    /// let eyes = to_clip.map(|to_clip| SurfaceCamera::new(size).with_mesh(mesh, to_clip));
    /// surface.prepare_cameras(encoder, scene, &eyes)?;
    /// for (index, pass) in passes.iter().enumerate() {
    ///     surface.draw_camera(index, &mut encoder.begin_render_pass(pass));
    /// }
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// As for [`prepare`](Self::prepare), or a camera has more than [`limits::TRIANGLES`]
    /// triangles.
    pub fn prepare_cameras(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        scene: &Scene,
        cameras: &[SurfaceCamera],
    ) -> Result<()> {
        scene.validate()?;
        cameras.iter().try_for_each(SurfaceCamera::validate)?;
        self.update_views(scene, cameras)?;
        let sizes: Vec<_> = cameras.iter().map(|camera| camera.size).collect();
        self.session.prepare(Some(encoder), &scene.appearance, &sizes)
    }

    /// Sets whether relief is left to the host's lights. The default is `false`.
    ///
    /// If so, the colors have no relief shading, and [`draw_to_textures`](Self::draw_to_textures) gives the relief as
    /// normals, for 16 more bytes a pixel. If not, the colors are those of a flat view, and the normals are flat. A
    /// change recomputes every pixel.
    pub fn set_normal_mapping(&mut self, is_enabled: bool) {
        self.has_normals = is_enabled;
    }

    /// Sets the device time that a frame may take for each camera, from 0.1 to 100 ms. The default is 4 ms.
    pub fn set_budget(&mut self, budget: Duration) {
        self.session.set_budget(budget);
    }

    /// Sets the samples that each pixel accumulates in idle time, from 1 to 64. The default is 16.
    /// While the camera moves, up to 8 come from earlier frames.
    pub fn set_antialiasing(&mut self, samples: u32) {
        self.session.set_antialiasing(samples);
    }

    /// Whether further frames would change the image, even with the same input.
    pub fn needs_frame(&self) -> bool {
        self.status().phase != Phase::Done
    }

    /// Progress, costs and latencies. With several cameras, the phase is that of the least advanced one, the latencies
    /// are those of the fastest, and the last frame is one camera's.
    pub fn status(&self) -> &LiveStatus {
        &self.session.tracker.status
    }

    /// Moves to another device, or tries the same one again. The reference orbit is kept.
    pub fn attach(&mut self, engine: &Engine) -> Result<()> {
        self.session.attach(engine)
    }

    /// Draws the surface for the first camera, testing and writing the depth of `pass`.
    pub fn draw(&self, pass: &mut wgpu::RenderPass<'_>) {
        self.draw_camera(0, pass);
    }

    /// [`draw`](Self::draw) for the camera at `camera_index`. It draws nothing if there is no such camera.
    pub fn draw_camera(&self, camera_index: usize, pass: &mut wgpu::RenderPass<'_>) {
        if let Some(presenter) =
            self.session.renderers.get(camera_index).and_then(|renderer| renderer.presenter.as_ref())
        {
            presenter.draw(pass);
        }
    }

    /// Draws the albedo and the normals of the camera at `camera_index`, for a host that draws and lights the meshes
    /// itself.
    ///
    /// Both textures are render attachments in [`TEXTURE_FORMAT`](Self::TEXTURE_FORMAT), at least as large as the
    /// camera's viewport. They are in screen space: a fragment loads the texel at its own position in the viewport.
    /// Texels are valid up to one pixel outside the meshes, which covers multisampling and jitter.
    ///
    /// - `albedo` gets linear RGB.
    /// - `normal` gets `0.5 + 0.5 * n`, where `n.x` and `n.y` tilt the mesh's own normal toward the right and the top of
    ///   the screen. It needs [`set_normal_mapping`](Self::set_normal_mapping), and no tangents. After a GPU failure
    ///   it is flat, and the albedo has the relief shading.
    ///
    /// ```wgsl
    /// let n = 2.0 * textureLoad(normal_texture, pixel, 0).xyz - 1.0;
    /// let tilt = n.x * camera_right + n.y * camera_up;
    /// let normal = normalize(tilt + mesh_normal * (n.z - dot(tilt, mesh_normal)));
    /// ```
    ///
    /// # Errors
    /// [`Error::Invalid`] if there is no such camera or a texture is unsuitable, and [`Error::Gpu`] if the device
    /// cannot draw.
    pub fn draw_to_textures(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        camera_index: usize,
        albedo: &wgpu::Texture,
        normal: &wgpu::Texture,
    ) -> Result<()> {
        limits::check_range("camera_index", camera_index, 0..=self.session.renderers.len() - 1)?;
        let presenter = self.session.renderers[camera_index].presenter.as_ref().ok_or(GpuError::DeviceLost)?;
        presenter.draw_layers(encoder, [albedo, normal])
    }

    fn update_views(&mut self, scene: &Scene, cameras: &[SurfaceCamera]) -> Result<()> {
        let key = IterationKey::from_scene(scene);
        let old_views: Vec<_> = self.session.renderers.iter().map(|renderer| renderer.view.clone()).collect();
        let is_unmoved = |index: usize, view: &DisplayedView| {
            view.geometry.as_ref().is_some_and(|geometry| Some(&geometry.camera) == cameras.get(index))
        };
        let are_all_unmoved =
            old_views.iter().enumerate().all(|(index, view)| view.as_ref().is_none_or(|view| is_unmoved(index, view)));
        self.session.set_renderer_count(cameras.len())?;
        if are_all_unmoved && self.session.should_debounce_julia(&key) {
            return Ok(());
        }
        let clip_for_camera =
            |(index, camera)| self.clip_for_camera(&key, camera, old_views.get(index).and_then(Option::as_deref));
        let clipped_views: Vec<_> = cameras.iter().enumerate().map(clip_for_camera).collect();
        // A camera that moves with no visible triangles does not invalidate the others.
        let is_unchanged = |(index, view): (usize, &ClippedView)| {
            view.change.is_none() || view.triangles.is_empty() && old_views.get(index).is_none_or(Option::is_none)
        };
        if are_all_unmoved && clipped_views.iter().enumerate().all(is_unchanged) {
            return Ok(());
        }
        let Some(focus) = Focus::from_triangles(clipped_views.iter().map(|view| (&*view.triangles, view.grid))) else {
            self.session.set_views(Vec::new());
            return Ok(());
        };
        let request = Arc::new(focus.get_request(scene)?);
        let Self { has_normals, is_depth_reversed, .. } = *self;
        let create_view = |(ClippedView { grid, triangles, change }, camera): (_, &SurfaceCamera)| {
            (!triangles.is_empty()).then(|| {
                let geometry =
                    VisibleGeometry { camera: camera.clone(), has_normals, is_depth_reversed, triangles, focus };
                (DisplayedView { key: key.clone(), grid, request: request.clone(), geometry: Some(geometry) }, change)
            })
        };
        self.session.set_views(clipped_views.into_iter().zip(cameras).map(create_view).collect());
        Ok(())
    }

    fn clip_for_camera(&self, key: &IterationKey, camera: &SurfaceCamera, old: Option<&DisplayedView>) -> ClippedView {
        let grid = choose_grid(&self.session.engine.gpu, camera.size, key.layout);
        let old = old.filter(|old| old.key == *key && old.has_normals() == self.has_normals);
        let old = old.and_then(|old| Some((old.geometry.as_ref()?, old.grid)));
        if let Some((geometry, _)) = old.filter(|(geometry, _)| geometry.camera == *camera) {
            return ClippedView { grid, triangles: geometry.triangles.clone(), change: None };
        }
        let (triangles, has_history) = camera.clip_meshes(grid, old.map(|(geometry, grid)| (&geometry.camera, grid)));
        // The triangles carry the real reprojection.
        let change = if has_history { ViewChange::Affine } else { ViewChange::Cut }(DAffine2::IDENTITY);
        ClippedView { grid, triangles: triangles.into(), change: Some(change) }
    }
}

/// The clipped triangles of one camera in this frame.
struct ClippedView {
    grid: Size,
    triangles: Arc<[ClippedTriangle]>,
    change: Option<ViewChange>,
}

impl std::fmt::Debug for Surface {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Surface").field("status", self.status()).finish_non_exhaustive()
    }
}
