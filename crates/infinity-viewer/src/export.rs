//! The panel that exports an image.

use eframe::egui::{Color32, ComboBox, Key, Rect, StrokeKind, Ui, vec2};
use infinity_engine::{Result, Scene, Size, Task, limits};

use crate::actions::Action;
use crate::app::Panel;
use crate::notices::Notices;
use crate::platform::{IS_WEB, Output};
use crate::theme::{self, show_row};

const SIZE_PRESETS: [(&str, [u32; 2]); 6] = [
    ("Full HD", [1920, 1080]),
    ("4K", [3840, 2160]),
    ("8K", [7680, 4320]),
    ("Phone", [1290, 2796]),
    ("A3 print", [4961, 3508]),
    ("A0 poster", [14043, 9933]),
];

#[derive(Default)]
pub struct Export {
    pub job: Option<Task<String>>,
    /// `None` selects twice the window size, which has the same aspect ratio.
    size: Option<[u32; 2]>,
    /// `None` selects adaptive antialiasing.
    samples: Option<u32>,
    pub output: Output,
}

impl Export {
    fn size(&self, window: Size) -> [u32; 2] {
        self.size.unwrap_or([2 * window.width(), 2 * window.height()])
    }

    /// Dims what the picture leaves out of the view. The picture has the view's height.
    pub fn show_frame_guide(&self, ui: &Ui, view: Rect, window: Size) {
        let [width, height] = self.size(window);
        let frame =
            Rect::from_center_size(view.center(), vec2(view.height() * width as f32 / height as f32, view.height()));
        if frame.width() < view.width() - 1.0 {
            for margin in [view.with_max_x(frame.left()), view.with_min_x(frame.right())] {
                ui.painter().rect_filled(margin, 0.0, Color32::from_black_alpha(170));
            }
            ui.painter().rect_stroke(frame, 0.0, (1.0, theme::ACCENT), StrokeKind::Inside);
        }
    }

    pub fn start(&mut self, scene: Scene, window: Size) -> Result<()> {
        let [width, height] = self.size(window);
        let scene = scene.with_samples(self.samples.unwrap_or(1)).with_antialiasing(self.samples.is_none());
        self.job = Some(self.output.start(scene, Size::new(width, height)?));
        Ok(())
    }

    pub fn show(&mut self, ui: &mut Ui, window: Size, actions: &mut Vec<Action>, notices: &mut Notices) {
        const WINDOW: &str = "Twice the window";
        let mut accepts_enter = ui.memory(|memory| memory.focused().is_none());
        let preset = SIZE_PRESETS.iter().find(|(_, size)| Some(*size) == self.size).map(|(name, _)| *name);
        show_row(ui, "Size", |ui| {
            let name = preset.unwrap_or(if self.size.is_some() { "Custom" } else { WINDOW });
            ComboBox::from_id_salt("size").selected_text(name).height(300.0).show_ui(ui, |ui| {
                ui.selectable_value(&mut self.size, None, WINDOW);
                SIZE_PRESETS.iter().for_each(|&(name, size)| _ = ui.selectable_value(&mut self.size, Some(size), name));
            })
        });
        let mut size = self.size(window);
        show_row(ui, "Pixels", |ui| {
            ui.add(theme::create_count_field(&mut size[0], limits::SIDE).speed(10));
            ui.weak("×");
            ui.add(theme::create_count_field(&mut size[1], limits::SIDE).speed(10));
        });
        if size != self.size(window) {
            self.size = Some(size);
        }
        show_row(ui, "Quality", |ui| {
            ui.spacing_mut().item_spacing.x = 2.0;
            for (samples, name) in [(Some(1), "Draft"), (None, "Smooth"), (Some(6), "Finest")] {
                let hint = samples.map_or("Up to 4 × 4 samples where they are needed".into(), |samples| {
                    format!("{samples} × {samples} samples in each pixel")
                });
                ui.selectable_value(&mut self.samples, samples, name).on_hover_text(hint);
            }
        });
        if size[0] as f32 / size[1] as f32 > 1.001 * window.width() as f32 / window.height() as f32 {
            ui.label(theme::create_secondary_text(
                "The picture is wider than the window, and shows more on both sides.",
            ));
        }
        accepts_enter |= self.output.show(ui, notices);
        let is_enter_pressed = accepts_enter && ui.input(|input| input.key_pressed(Key::Enter));
        if theme::show_export_button(ui, self.job.is_none(), self.output.exists(), is_enter_pressed) {
            actions.push(Action::Export);
        }
        if !IS_WEB && ui.link("Export a zoom movie instead (V)").clicked() {
            actions.push(Action::Toggle(Panel::Movie));
        }
    }
}
