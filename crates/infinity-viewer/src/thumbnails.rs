//! Thumbnails of scenes, rendered one at a time in the background, and only when visible.

use std::collections::HashMap;

use eframe::egui::{ColorImage, Context, TextureHandle, TextureOptions, Vec2};
use infinity_engine::{Executor, Image, Renderer, Scene, Size, Task};

use crate::job::take_result;

#[derive(Default)]
pub struct Thumbnails {
    /// Keyed by the scene's text or the look's name. `None` marks a failed render.
    textures: HashMap<String, Option<TextureHandle>>,
    job: Option<Task<Image>>,
    job_key: String,
    /// Whether this frame has requested the thumbnail that is being rendered.
    is_requested: bool,
}

impl Thumbnails {
    /// Returns the cached texture, or starts rendering it if no job is running.
    pub fn get_or_render(
        &mut self,
        context: &Context,
        key: &str,
        scene: &Scene,
        points: Vec2,
    ) -> Option<&TextureHandle> {
        if self.job.is_none() && !self.textures.contains_key(key) {
            let mut scene = scene.clone();
            let pixels = (points * context.pixels_per_point()).round();
            scene.samples = 2;
            self.job_key = key.into();
            self.job = Some(Executor::default().spawn(move |progress| async move {
                let mut renderer = Renderer::cpu();
                renderer.set_progress(progress);
                renderer.render_async(&scene, Size::new(pixels.x as u32, pixels.y as u32)?).await
            }));
            context.request_repaint();
        }
        self.is_requested |= self.job_key == key;
        self.textures.get(key)?.as_ref()
    }

    /// Caches a finished thumbnail, and cancels a job that was not requested since the last call.
    pub fn poll_job(&mut self, context: &Context) {
        if let Some(result) = take_result(context, &mut self.job) {
            let texture = result.ok().map(|image| {
                let size = [image.size.width(), image.size.height()].map(|side| side as usize);
                let pixels = ColorImage::from_rgba_unmultiplied(size, &image.rgba);
                context.load_texture("thumbnail", pixels, TextureOptions::LINEAR)
            });
            self.textures.insert(std::mem::take(&mut self.job_key), texture);
        }
        if !std::mem::take(&mut self.is_requested) {
            self.job = None;
        }
    }
}
