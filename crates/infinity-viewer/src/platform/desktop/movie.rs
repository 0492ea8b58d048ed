//! The panel that previews and exports a zoom into the current view.

use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use eframe::egui::{
    Button, ColorImage, ComboBox, DragValue, Image, Key, ProgressBar, TextureHandle, TextureOptions, Ui, vec2,
};
use infinity_engine::export::{Codec, Frame, MovieOptions, PixelFormat, Timeline, Zoom, render_movie, save_movie};
use infinity_engine::{Backend, Error, Executor, Options, Renderer, Result, Scene, Size, Task};
use web_time::Instant;

use super::output::Output;
use crate::job::take_result;
use crate::notices::Notices;
use crate::theme::{self, show_row};

const SIZE_PRESETS: [(&str, [u32; 2]); 5] = [
    ("Draft", [640, 360]),
    ("Full HD", [1920, 1080]),
    ("4K", [3840, 2160]),
    ("Square", [1080, 1080]),
    ("Phone", [1080, 1920]),
];
const FORMATS: [(&str, Codec, u8); 4] = [
    ("H.264", Codec::H264, 8),
    ("HEVC, 10 bits", Codec::Hevc, 10),
    ("AV1, 10 bits", Codec::Av1, 10),
    ("ProRes", Codec::ProRes, 10),
];
const PREVIEW_BOUNDS: [u32; 2] = [288, 162];
const PREVIEW_FPS: f64 = 15.0;
/// A longer movie's preview is sped up.
const MAX_PREVIEW_SECONDS: f64 = 10.0;

/// A small movie, which plays in a loop once it is rendered.
struct Preview {
    /// The scene and the zoom that it was rendered from.
    scene: Scene,
    zoom: Zoom,
    job: Option<Task<()>>,
    receiver: Receiver<Frame>,
    frames: Vec<Frame>,
    start_time: Instant,
    texture: Option<TextureHandle>,
}

impl Preview {
    fn start(scene: &Scene, zoom: Zoom) -> Self {
        let (sender, receiver) = channel();
        let (job_scene, job_zoom) = (scene.clone().with_samples(1), zoom.clone());
        let job = Executor::default().spawn(move |progress| async move {
            let mut renderer = Renderer::new(Options::default())?;
            renderer.set_progress(progress);
            let send_frame = |frame| sender.send(frame).map_err(|_| Error::Cancelled);
            render_movie(&mut renderer, &job_scene, &job_zoom, PixelFormat::Rgba8, send_frame)
        });
        Self {
            scene: scene.clone(),
            zoom,
            job: Some(job),
            receiver,
            frames: Vec::new(),
            start_time: Instant::now(),
            texture: None,
        }
    }

    fn show(&mut self, ui: &mut Ui, notices: &mut Notices) {
        if let Some(result) = take_result(ui.ctx(), &mut self.job) {
            notices.report_error(result);
            self.start_time = Instant::now();
        }
        self.frames.extend(self.receiver.try_iter());
        let position = (self.start_time.elapsed().as_secs_f64() * PREVIEW_FPS) as usize % self.frames.len().max(1);
        let size = [self.zoom.size.width(), self.zoom.size.height()].map(|side| side as usize);
        let points = vec2(size[0] as f32, size[1] as f32);
        match if self.job.is_some() { self.frames.last() } else { self.frames.get(position) } {
            Some(frame) => {
                let image = ColorImage::from_rgba_premultiplied(size, frame.bytes());
                let texture =
                    self.texture.insert(ui.ctx().load_texture("movie preview", image, TextureOptions::LINEAR));
                ui.add(Image::new((texture.id(), points)));
            }
            None => _ = ui.allocate_space(points),
        }
        let fraction = self
            .job
            .as_ref()
            .map_or(position as f32 / self.frames.len().max(1) as f32, |job| job.progress().fraction());
        ui.add(ProgressBar::new(fraction).desired_width(points.x).desired_height(3.0).fill(theme::ACCENT));
        ui.ctx().request_repaint_after(Duration::from_secs_f64(PREVIEW_FPS.recip()));
    }
}

pub struct MoviePanel {
    /// Indices into [`SIZE_PRESETS`] and [`FORMATS`].
    size_index: usize,
    format_index: usize,
    fps: u32,
    /// `None` selects a second for each doubling of zoom.
    seconds: Option<f64>,
    spin: f64,
    has_motion_blur: bool,
    output: Output,
    preview: Option<Preview>,
}

impl Default for MoviePanel {
    fn default() -> Self {
        let output = Output::new("mp4", "An .mp4 or a .mov, which needs ffmpeg.");
        Self {
            size_index: 1,
            format_index: 0,
            fps: 60,
            seconds: None,
            spin: 0.0,
            has_motion_blur: false,
            output,
            preview: None,
        }
    }
}

fn show_choice(ui: &mut Ui, label: &str, selected_index: &mut usize, names: &[&str]) -> bool {
    show_row(ui, label, |ui| {
        ComboBox::from_id_salt(label).show_index(ui, selected_index, names.len(), |index| names[index]).changed()
    })
}

impl MoviePanel {
    /// Cancels the preview, and frees it.
    pub fn close(&mut self) {
        self.preview = None;
    }

    fn get_seconds(&self, scene: &Scene) -> f64 {
        self.seconds.unwrap_or(Zoom::get_default_seconds(scene, None))
    }

    fn build_zoom(&self, [width, height]: [u32; 2], fps: f64, seconds: f64) -> Result<Zoom> {
        Ok(Zoom::new(Size::new(width, height)?, fps, seconds).with_spin(self.spin).with_timeline(Timeline::default()))
    }

    fn build_preview_zoom(&self, scene: &Scene) -> Result<Zoom> {
        let [width, height] = SIZE_PRESETS[self.size_index].1;
        let size = [PREVIEW_BOUNDS[0].min(PREVIEW_BOUNDS[1] * width / height), PREVIEW_BOUNDS[1]];
        let seconds = self.get_seconds(scene);
        let zoom = self.build_zoom(size, PREVIEW_FPS, seconds)?;
        let time_scale = (MAX_PREVIEW_SECONDS / seconds).min(1.0);
        Ok(self.build_zoom(size, PREVIEW_FPS, seconds * time_scale)?.with_ease(zoom.ease * time_scale))
    }

    fn start_export(&self, scene: &Scene) -> Result<Task<String>> {
        const MOTION_BLUR: f64 = 0.5;
        let mut zoom = self.build_zoom(SIZE_PRESETS[self.size_index].1, self.fps.into(), self.get_seconds(scene))?;
        zoom.timeline.motion_blur = if self.has_motion_blur { MOTION_BLUR } else { 0.0 };
        let (_, codec, bit_depth) = FORMATS[self.format_index];
        let options = MovieOptions::default().with_codec(codec).with_bit_depth(bit_depth);
        let scene = scene.clone().with_samples(1);
        Ok(self
            .output
            .spawn_job(Backend::Auto, move |renderer, path| save_movie(renderer, &scene, &zoom, path, options)))
    }

    fn show_settings(&mut self, ui: &mut Ui, scene: &Scene) {
        let mut seconds = self.get_seconds(scene);
        if show_row(ui, "Length", |ui| ui.add(DragValue::new(&mut seconds).range(1.0..=1e5).suffix(" s"))).changed() {
            self.seconds = Some(seconds);
        }
        show_row(ui, "Spin", |ui| {
            ui.add(DragValue::new(&mut self.spin).range(-1e6..=1e6).speed(5).suffix("°"));
            ui.checkbox(&mut self.has_motion_blur, "Motion blur");
        });
        show_choice(ui, "Size", &mut self.size_index, &SIZE_PRESETS.map(|(name, _)| name));
        show_row(ui, "Rate", |ui| ui.add(theme::create_count_field(&mut self.fps, 240).suffix(" fps")));
        if show_choice(ui, "Format", &mut self.format_index, &FORMATS.map(|(name, ..)| name)) {
            self.output.set_extension(if FORMATS[self.format_index].1 == Codec::ProRes { "mov" } else { "mp4" });
        }
    }

    /// Starts the export in `job`, if that is empty and the user requests it. Returns whether it did.
    pub fn show(&mut self, ui: &mut Ui, scene: &Scene, job: &mut Option<Task<String>>, notices: &mut Notices) -> bool {
        let has_no_focus = ui.memory(|memory| memory.focused().is_none());
        let Some(zoom) = notices.report_error(self.build_preview_zoom(scene)) else { return false };
        let preview = self.preview.get_or_insert_with(|| {
            self.output.suggest_name();
            Preview::start(scene, zoom.clone())
        });
        preview.show(ui, notices);
        if ui.add_enabled(preview.scene != *scene || preview.zoom != zoom, Button::new("Update the preview")).clicked()
        {
            *preview = Preview::start(scene, zoom);
        }
        self.show_settings(ui, scene);
        let is_entered =
            (self.output.show(ui, notices) || has_no_focus) && ui.input(|input| input.key_pressed(Key::Enter));
        let is_requested = theme::show_export_button(ui, job.is_none(), self.output.exists(), is_entered);
        if is_requested {
            *job = notices.report_error(self.start_export(scene));
        }
        is_requested
    }
}
