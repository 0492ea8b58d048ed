//! The panel for the look, the palette, the lighting and the iteration limit.

use std::ops::RangeInclusive;

use eframe::egui::{ComboBox, Image, Response, Sense, Slider, SliderClamping, StrokeKind, Ui, vec2};
use infinity_engine::number::parse_float;
use infinity_engine::{Appearance, ColorInput, Curve, Look, Palette, Scene, limits};

use crate::actions::Action;
use crate::gradient;
use crate::opening::Dialog;
use crate::theme::{self, show_row, show_section};
use crate::thumbnails::Thumbnails;

#[derive(Default)]
pub struct Colors {
    selected_stop: usize,
}

impl Colors {
    /// `displayed` is `scene` with its automatic values pinned.
    pub fn show(
        &mut self,
        ui: &mut Ui,
        scene: &Scene,
        displayed: &Scene,
        thumbnails: &mut Thumbnails,
        actions: &mut Vec<Action>,
    ) {
        let mut edited = scene.clone();
        let appearance = &mut edited.appearance;
        show_looks(ui, appearance, thumbnails);
        show_swatches(ui, &mut appearance.palette);
        show_section(ui, appearance.palette.name().unwrap_or("Your own palette"));
        gradient::edit(ui, &mut appearance.palette, &mut self.selected_stop);

        ui.add_space(2.0);
        ui.spacing_mut().item_spacing.y = 4.0;
        show_curve_controls(ui, appearance);
        show_slider(ui, "Shift", &mut appearance.offset, 0.0..=1.0, "Slides the colors along");
        show_slider(ui, "Detail", &mut appearance.slope_shift, -1.0..=1.0, "Shifts the colors of steep slopes");
        show_slider(ui, "Phase", &mut appearance.phase, -1.0..=1.0, "Shifts the colors by the final angle");
        show_slider(ui, "Contrast", &mut appearance.contrast, 0.0..=2.0, "Spreads light and dark apart");
        show_slider(ui, "Relief", &mut appearance.relief, 0.0..=1.0, "Lights the picture like a landscape");
        ui.add_enabled_ui(appearance.relief > 0.0, |ui| {
            show_slider(ui, "Light", &mut appearance.light_angle, 0.0..=360.0, "Where the light comes from");
            show_slider(ui, "Depth", &mut appearance.relief_depth, 0.0..=2.0, "Steepens the slopes");
            show_slider(ui, "Specular", &mut appearance.specular, 0.0..=1.0, "Adds highlights");
            show_slider(ui, "Ambient", &mut appearance.ambient, 0.0..=1.0, "Lightens the shadows");
        });
        show_slider(ui, "Line art", &mut appearance.distance, 0.0..=1.0, "Draws the set's filaments");
        ui.add_enabled_ui(appearance.distance > 0.0, |ui| {
            let mut width = appearance.line_width.unwrap_or(1.0);
            if show_log_slider(ui, "Width", &mut width, 0.02..=20.0, "In thousandths of the height") {
                appearance.line_width = Some(width);
            }
            show_row(ui, "Ink", |ui| ui.color_edit_button_srgb(&mut appearance.ink.0));
        });
        show_row(ui, "Inside", |ui| ui.color_edit_button_srgb(&mut appearance.interior.0));

        let mut is_range_automatic = appearance.range.is_none();
        if show_row(ui, "Range", |ui| ui.checkbox(&mut is_range_automatic, "Follows the view")).changed() {
            appearance.range = displayed.appearance.range.filter(|_| !is_range_automatic);
        }
        show_row(ui, "Iterations", |ui| show_iteration_controls(ui, &mut edited.iterations, displayed.iterations));

        ui.add_space(6.0);
        ui.horizontal(|ui| {
            if ui.button("Colors from a file…").clicked() {
                actions.push(Action::Browse(Dialog::Palette));
            }
            if ui.button("Reset").clicked() {
                edited.appearance = Appearance::default();
                edited.iterations = None;
            }
        });
        if edited != *scene {
            actions.push(Action::Edit(edited.into()));
        }
    }
}

fn show_looks(ui: &mut Ui, appearance: &mut Appearance, thumbnails: &mut Thumbnails) {
    const COLUMNS: f32 = 5.0;
    const SPACING: f32 = 6.0;
    let size = vec2(((ui.available_width() + SPACING) / COLUMNS - SPACING).floor(), 32.0);
    let chosen_name = Look::find(appearance).map(|look| look.name);
    let Ok(mut example) = Scene::place("seahorse-e4") else { return };
    ui.scope(|ui| {
        ui.spacing_mut().item_spacing = vec2(SPACING, SPACING);
        ui.spacing_mut().interact_size.y = size.y;
        ui.horizontal_wrapped(|ui| {
            for look in Look::ALL {
                let (rect, response) = ui.allocate_exact_size(size, Sense::click());
                look.apply(&mut example.appearance);
                if let Some(texture) = thumbnails.get_or_render(ui.ctx(), look.name, &example, size) {
                    Image::new(texture).corner_radius(3).paint_at(ui, rect);
                }
                show_selection(ui, &response, chosen_name == Some(look.name));
                if response.on_hover_text(format!("{}: {}", look.name, look.description)).clicked() {
                    look.apply(appearance);
                }
            }
        });
    });
}

/// Outlines a swatch that is chosen, hovered or focused.
fn show_selection(ui: &Ui, response: &Response, is_chosen: bool) {
    if is_chosen || response.hovered() || response.has_focus() {
        let color = if is_chosen { theme::ACCENT } else { theme::SECONDARY_TEXT };
        ui.painter().rect_stroke(response.rect, 1.0, (2.0, color), StrokeKind::Outside);
    }
}

fn show_swatches(ui: &mut Ui, selected: &mut Palette) {
    const COLUMNS: f32 = 7.0;
    const SPACING: f32 = 6.0;
    let size = vec2(((ui.available_width() + SPACING) / COLUMNS - SPACING).floor(), 22.0);
    ui.scope(|ui| {
        ui.spacing_mut().item_spacing = vec2(SPACING, SPACING);
        ui.spacing_mut().interact_size.y = size.y;
        ui.horizontal_wrapped(|ui| {
            for (name, palette) in Palette::names().zip(Palette::names().flat_map(Palette::named)) {
                let (rect, response) = ui.allocate_exact_size(size, Sense::click());
                gradient::paint(ui.painter(), rect, &palette);
                show_selection(ui, &response, palette == *selected);
                if response.on_hover_text(name).clicked() {
                    *selected = palette;
                }
            }
        });
    });
}

/// The input, the curve and the cycle. A new curve keeps about as many bands.
fn show_curve_controls(ui: &mut Ui, appearance: &mut Appearance) {
    let mut curve = appearance.curve;
    let mut bands = appearance.bands();
    show_choice(ui, "Input", &mut appearance.input, &ColorInput::ALL);
    if appearance.input != ColorInput::Count {
        show_log_slider(ui, "Scale", &mut appearance.input_scale, 1e-4..=10.0, "A factor on the input");
    }
    show_choice(ui, "Curve", &mut curve, &Curve::ALL);
    if show_log_slider(ui, "Bands", &mut bands, Appearance::BAND_RANGE, "How often the palette repeats")
        || curve != appearance.curve
    {
        appearance.set_bands(curve, bands);
    }
}

fn show_choice<T: Copy + PartialEq + ToString>(ui: &mut Ui, label: &str, value: &mut T, options: &[T]) {
    show_row(ui, label, |ui| {
        ComboBox::from_id_salt(label).selected_text(value.to_string()).show_ui(ui, |ui| {
            options.iter().for_each(|&option| _ = ui.selectable_value(value, option, option.to_string()));
        })
    });
}

/// A slider with a number that can be typed. It keeps a value outside its range, as a scene file may have.
fn add_slider(ui: &mut Ui, label: &str, slider: Slider, hint: &str) -> bool {
    const NUMBER_WIDTH: f32 = 70.0;
    let format_number = |value: f64, _| match value.abs() {
        0.0 | 0.1..100.0 => format!("{value:.2}"),
        0.001..0.1 => format!("{value:.3}"),
        100.0..1e4 => format!("{value:.0}"),
        _ => format!("{value:.1e}"),
    };
    let slider = slider.clamping(SliderClamping::Edits).custom_formatter(format_number).update_while_editing(false);
    let add = |ui: &mut Ui| {
        ui.spacing_mut().slider_width -= NUMBER_WIDTH;
        ui.add(slider.custom_parser(|text| parse_float(text).ok()))
    };
    show_row(ui, label, add).on_hover_text(hint).changed()
}

fn show_slider(ui: &mut Ui, label: &str, value: &mut f64, range: RangeInclusive<f64>, hint: &str) {
    add_slider(ui, label, Slider::new(value, range), hint);
}

/// Returns whether the value changed.
fn show_log_slider(ui: &mut Ui, label: &str, value: &mut f64, range: RangeInclusive<f64>, hint: &str) -> bool {
    add_slider(ui, label, Slider::new(value, range).logarithmic(true), hint)
}

fn show_iteration_controls(ui: &mut Ui, limit: &mut Option<u64>, displayed: Option<u64>) {
    let mut is_automatic = limit.is_none();
    if ui.checkbox(&mut is_automatic, "Automatic").changed() {
        *limit = (!is_automatic).then(|| displayed.unwrap_or(1000));
    }
    if let Some(limit) = limit {
        let speed = *limit as f64 / 100.0;
        ui.add(theme::create_count_field(limit, limits::ITERATIONS).speed(speed).update_while_editing(false));
    }
}
