//! The panel in which the location is typed, and the formula chosen.

use eframe::egui::{ComboBox, DragValue, Key, TextEdit, Ui, vec2};
use infinity_engine::{Formula, Result, Scene, TransformParts, Viewport};

use crate::actions::Action;
use crate::notices::Notices;
use crate::theme::{self, show_row, show_section};

/// Each field's label and scene key. The last three make up the transform.
const FIELDS: [(&str, &str); 6] = [
    ("Real", "re"),
    ("Imaginary", "im"),
    ("Zoom", "zoom"),
    ("Angle", "rotation"),
    ("Skew", "stretch"),
    ("Skew angle", "stretch_angle"),
];
const FIRST_TRANSFORM_FIELD: usize = 3;
const MAX_PRESET_POWER: u32 = 16;

#[derive(Default)]
pub struct LocationPanel {
    /// The view that `texts` were filled from.
    viewport: Option<Viewport>,
    texts: [String; FIELDS.len()],
    /// The formula that `formula_text` was filled from.
    formula: Option<Formula>,
    formula_text: String,
}

fn format_fields(viewport: &Viewport) -> [String; FIELDS.len()] {
    let TransformParts { rotation, stretch, stretch_angle, .. } = viewport.transform().decompose();
    let [rotation, stretch, stretch_angle] =
        [rotation, stretch, stretch_angle].map(|value| ((value * 1e9).round() / 1e9 + 0.0).to_string());
    let center = viewport.center();
    [center.re.to_string(), center.im.to_string(), viewport.zoom().to_string(), rotation, stretch, stretch_angle]
}

/// Returns whether Enter has been pressed in it.
fn show_text_field(ui: &mut Ui, label: &str, text: &mut String) -> bool {
    let field = TextEdit::singleline(text).margin(vec2(8.0, 4.0));
    let response = show_row(ui, label, |ui| ui.add(field.desired_width(ui.available_width())));
    response.lost_focus() && ui.input(|input| input.key_pressed(Key::Enter))
}

impl LocationPanel {
    pub fn show(&mut self, ui: &mut Ui, scene: &Scene, actions: &mut Vec<Action>, notices: &mut Notices) {
        if self.viewport.as_ref() != Some(&scene.viewport) {
            self.viewport = Some(scene.viewport.clone());
            self.texts = format_fields(&scene.viewport);
        }
        let mut is_entered = false;
        for ((label, _), text) in FIELDS.iter().zip(&mut self.texts) {
            is_entered |= show_text_field(ui, label, text);
        }
        if theme::show_main_button(ui, "Go").clicked() || is_entered {
            actions
                .extend(notices.report_error(self.parse_fields(scene)).map(|scene| Action::GoToLocation(scene.into())));
        }
        show_section(ui, "Formula");
        if let Some(formula) = self.show_formula(ui, &scene.formula).and_then(|formula| notices.report_error(formula)) {
            actions.push(Action::GoToLocation(Scene::home(formula).into()));
        }
    }

    /// Returns the formula that has been chosen or entered, if any.
    fn show_formula(&mut self, ui: &mut Ui, formula: &Formula) -> Option<Result<Formula>> {
        if self.formula.as_ref() != Some(formula) {
            self.formula = Some(formula.clone());
            self.formula_text = formula.to_string();
        }
        let preset = formula.preset().unwrap_or(("custom", 2));
        let (mut name, mut power) = preset;
        show_row(ui, "Name", |ui| {
            ComboBox::from_id_salt("formula").selected_text(name).show_ui(ui, |ui| {
                Formula::names().for_each(|option| _ = ui.selectable_value(&mut name, option, option));
            })
        });
        let field = DragValue::new(&mut power).range(2..=MAX_PRESET_POWER).speed(0.05).update_while_editing(false);
        show_row(ui, "Power", |ui| ui.add_enabled(formula.preset().is_some(), field.clamp_existing_to_range(false)));
        if show_text_field(ui, "Lines", &mut self.formula_text) {
            return Some(self.formula_text.parse());
        }
        ((name, power) != preset).then(|| Formula::named(name, power))
    }

    fn parse_fields(&self, scene: &Scene) -> Result<Scene> {
        let mut overrides: Vec<_> =
            FIELDS.iter().zip(&self.texts).map(|((_, key), text)| (*key, text.as_str())).collect();
        let mut scene = scene.clone().with_iterations(None);
        if self.texts[FIRST_TRANSFORM_FIELD..] == format_fields(&scene.viewport)[FIRST_TRANSFORM_FIELD..] {
            overrides.truncate(FIRST_TRANSFORM_FIELD);
        } else {
            scene.viewport = scene.viewport.clone().with_transform(scene.viewport.transform().decompose().base);
        }
        scene.with_overrides(&overrides)
    }
}
