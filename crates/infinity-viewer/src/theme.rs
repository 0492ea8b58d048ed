//! The dark theme, and shared widgets.

use eframe::egui::emath::Numeric;
use eframe::egui::{
    Align, Button, Color32, Context, CornerRadius, DragValue, FontId, Frame, Layout, Margin, Response, RichText,
    Shadow, Stroke, TextStyle, Theme, Ui, style::HandleShape, vec2,
};
use infinity_engine::number::parse_count;

pub const TEXT: Color32 = Color32::from_rgb(238, 240, 245);
pub const SECONDARY_TEXT: Color32 = Color32::from_rgb(165, 172, 186);
pub const ACCENT: Color32 = Color32::from_rgb(249, 196, 83);
pub const WARNING: Color32 = Color32::from_rgb(255, 170, 140);
pub const BACKGROUND: Color32 = Color32::from_rgb(17, 19, 26);
/// Between the window's edge and an overlay.
pub const MARGIN: f32 = 12.0;

pub fn apply(context: &Context) {
    context.set_theme(Theme::Dark);
    // A click that spans a slow frame is still a click.
    context.options_mut(|options| options.input_options.max_click_duration = f64::INFINITY);
    context.global_style_mut(|style| {
        let sizes = [(TextStyle::Body, 14.0), (TextStyle::Button, 14.0), (TextStyle::Small, 12.0)];
        style.text_styles.extend(sizes.map(|(kind, size)| (kind, FontId::proportional(size))));
        style.interaction.selectable_labels = false;
        style.spacing.item_spacing = vec2(8.0, 8.0);
        style.spacing.button_padding = vec2(10.0, 4.0);
        style.spacing.interact_size.y = 22.0;
        style.spacing.slider_rail_height = 4.0;
        style.spacing.scroll.dormant_handle_opacity = 0.35;
        style.spacing.scroll.floating_allocated_width = 6.0;
        let visuals = &mut style.visuals;
        visuals.window_fill = BACKGROUND;
        visuals.extreme_bg_color = Color32::from_black_alpha(150);
        visuals.selection.bg_fill = Color32::from_rgb(104, 82, 36);
        visuals.selection.stroke = Stroke::new(1.0, Color32::from_rgb(255, 226, 160));
        visuals.slider_trailing_fill = true;
        visuals.handle_shape = HandleShape::Rect { aspect_ratio: 0.6 };
        visuals.weak_text_color = Some(SECONDARY_TEXT);
        // A blinking cursor would request continuous repaints.
        visuals.text_cursor.blink = false;
        let widgets = &mut visuals.widgets;
        widgets.noninteractive.fg_stroke.color = TEXT;
        widgets.noninteractive.bg_stroke.color = Color32::from_white_alpha(24);
        let states = [&mut widgets.inactive, &mut widgets.hovered, &mut widgets.active, &mut widgets.open];
        for (state, brightness) in states.into_iter().zip([0, 16, 28, 16]) {
            let fill = Color32::from_rgb(44 + brightness, 48 + brightness, 60 + brightness);
            state.bg_fill = fill;
            state.weak_bg_fill = fill;
            state.bg_stroke = Stroke::NONE;
            state.corner_radius = CornerRadius::same(6);
            state.fg_stroke = (1.2, TEXT).into();
            state.expansion = 0.0;
        }
    });
}

pub fn panel_frame(horizontal_margin: i8, vertical_margin: i8) -> Frame {
    Frame::new()
        .fill(BACKGROUND.gamma_multiply(0.96))
        .stroke((1.0, Color32::from_white_alpha(22)))
        .corner_radius(12)
        .inner_margin(Margin::symmetric(horizontal_margin, vertical_margin))
        .shadow(Shadow { offset: [0, 3], blur: 14, spread: 0, color: Color32::from_black_alpha(70) })
}

pub fn create_secondary_text(text: impl Into<String>) -> RichText {
    RichText::new(text).small().color(SECONDARY_TEXT)
}

pub fn show_section(ui: &mut Ui, title: &str) {
    ui.add_space(4.0);
    ui.label(create_secondary_text(title.to_uppercase()).size(11.0).extra_letter_spacing(1.2));
}

/// A label, with its control in a column of its own.
pub fn show_row<R>(ui: &mut Ui, label: &str, control: impl FnOnce(&mut Ui) -> R) -> R {
    const LABEL_WIDTH: f32 = 84.0;
    let content = |ui: &mut Ui| {
        ui.allocate_ui_with_layout(vec2(LABEL_WIDTH, 22.0), Layout::left_to_right(Align::Center), |ui| {
            ui.set_min_width(LABEL_WIDTH);
            ui.label(label);
        });
        let width = ui.available_width();
        ui.spacing_mut().slider_width = width;
        ui.spacing_mut().combo_width = width;
        control(ui)
    };
    ui.horizontal(content).inner
}

/// A field for an integer from 1 to `max`, which accepts the same notations as a scene file.
pub fn create_count_field<T: Numeric>(value: &mut T, max: T) -> DragValue<'_> {
    let parse = |text: &str| parse_count(text, u64::MAX).ok().map(|count| count as f64);
    DragValue::new(value).range(T::from_f64(1.0)..=max).custom_parser(parse)
}

pub fn show_main_button(ui: &mut Ui, text: &str) -> Response {
    ui.add_sized(vec2(ui.available_width(), 32.0), Button::new(RichText::new(text).color(Color32::BLACK)).fill(ACCENT))
}

/// The button that starts an export. Returns whether a click or Enter has requested that. Enter never overwrites a file.
pub fn show_export_button(ui: &mut Ui, is_idle: bool, replaces_file: bool, is_entered: bool) -> bool {
    let label = match () {
        () if !is_idle => "Another export is running",
        () if replaces_file => "Replace that file",
        () => "Export",
    };
    ui.add_enabled_ui(is_idle, |ui| show_main_button(ui, label)).inner.clicked()
        || is_entered && is_idle && !replaces_file
}
