//! The path of an export, which renders on a thread and a device of its own.

use std::path::{Path, PathBuf};

use eframe::egui::{TextEdit, Ui, vec2};
use infinity_engine::export::{ImageOptions, checkpoint_directory, discard_checkpoint, save_image};
use infinity_engine::{Backend, Error, Executor, Options, Renderer, Result, Scene, Size, Task, formats};

use crate::job::take_result;
use crate::notices::Notices;
use crate::opening::await_dialog;
use crate::theme;

pub struct Output {
    path: String,
    /// For a typed name that has none.
    extension: &'static str,
    hint: &'static str,
    dialog: Option<Task<Option<rfd::FileHandle>>>,
}

impl Default for Output {
    fn default() -> Self {
        Self::new("png", "A .png, .jpg or .exr, which holds this location too, or a .kfr or .toml.")
    }
}

impl Output {
    pub fn new(extension: &'static str, hint: &'static str) -> Self {
        let home = std::env::home_dir().unwrap_or_default();
        let directory = Some(home.join("Pictures")).filter(|pictures| pictures.is_dir()).unwrap_or(home);
        let path = directory.join("infinity-1").with_extension(extension).display().to_string();
        Self { path, extension, hint, dialog: None }
    }

    pub fn set_extension(&mut self, extension: &'static str) {
        self.extension = extension;
        self.set_path(&self.output_path().with_extension(extension));
    }

    fn set_path(&mut self, path: &Path) {
        self.path = path.display().to_string();
    }

    /// Numbers the name until it is free, so that a second export doesn't replace the first.
    pub fn suggest_name(&mut self) {
        let path = self.output_path();
        let is_free = |path: &PathBuf| !path.exists() && !checkpoint_directory(path).exists();
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let stem = stem.rsplit_once('-').filter(|(_, end)| end.parse::<u32>().is_ok()).map_or(&*stem, |parts| parts.0);
        let extension = path.extension().unwrap_or_default().to_string_lossy();
        let numbered = (2..u32::MAX).map(|number| path.with_file_name(format!("{stem}-{number}.{extension}")));
        self.set_path(&std::iter::once(path.clone()).chain(numbered).find(is_free).unwrap_or_default());
    }

    fn output_path(&self) -> PathBuf {
        let typed = Path::new(self.path.trim());
        let path = typed.strip_prefix("~").ok().zip(std::env::home_dir()).map(|(relative, home)| home.join(relative));
        let path = path.unwrap_or_else(|| typed.into());
        if path.extension().is_some() { path } else { path.with_extension(self.extension) }
    }

    pub fn exists(&self) -> bool {
        self.output_path().exists()
    }

    /// The task returns the name of the file, followed by any warnings.
    pub fn start(&self, scene: Scene, size: Size) -> Task<String> {
        let path = self.output_path();
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        if matches!(extension.as_str(), "kfr" | "toml" | "kfp" | "map") {
            let save = |_| async move {
                Ok([vec![path.display().to_string()], formats::save(&scene, &path)?].concat().join("\n"))
            };
            return Executor::default().spawn(save);
        }
        let backend = if scene.appearance.shader.is_some() { Backend::Gpu } else { Backend::Auto };
        self.spawn_job(backend, move |renderer, path| save_image(renderer, &scene, size, path, ImageOptions::default()))
    }

    /// Runs `save` with the path. The task returns the name of the file.
    pub fn spawn_job(
        &self,
        backend: Backend,
        save: impl FnOnce(&mut Renderer, &Path) -> Result<()> + Send + 'static,
    ) -> Task<String> {
        let path = self.output_path();
        Executor::default().spawn(move |progress| async move {
            let mut renderer = Renderer::new(Options::default().with_backend(backend))?;
            renderer.set_progress(progress);
            let is_resumed = checkpoint_directory(&path).exists();
            let result = save(&mut renderer, &path);
            if matches!(result, Err(Error::Cancelled)) && !is_resumed {
                // A cancelled export leaves no checkpoint directory.
                let _ = discard_checkpoint(&path);
            }
            result.map(|()| path.display().to_string())
        })
    }

    /// Returns whether the text field has just lost the focus.
    pub fn show(&mut self, ui: &mut Ui, notices: &mut Notices) -> bool {
        let choice = take_result(ui.ctx(), &mut self.dialog);
        if let Some(file) = choice.and_then(|choice| notices.report_error(choice)).flatten() {
            self.set_path(file.path());
        }
        let row = ui.horizontal(|ui| {
            let field = TextEdit::singleline(&mut self.path).margin(vec2(8.0, 4.0));
            let has_lost_focus = ui.add(field.desired_width(ui.available_width() - 88.0)).lost_focus();
            if ui.button("Browse…").clicked() && self.dialog.is_none() {
                let path = self.output_path();
                let dialog =
                    rfd::AsyncFileDialog::new().set_title("Export to").set_directory(path.parent().unwrap_or(&path));
                let choice = dialog.set_file_name(path.file_name().unwrap_or_default().to_string_lossy()).save_file();
                self.dialog = Some(Executor::default().spawn(|_| await_dialog(choice)));
            }
            has_lost_focus
        });
        ui.label(theme::create_secondary_text(self.hint));
        row.inner
    }
}
