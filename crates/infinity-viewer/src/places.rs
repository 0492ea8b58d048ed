//! The panel of bookmarks and built-in places.

use eframe::egui::{
    Button, Color32, CursorIcon, Image, Key, Label, Rect, Response, Sense, StrokeKind, TextEdit, Ui, ViewportCommand,
    vec2,
};
use infinity_engine::{Result, Scene};

use crate::actions::Action;
use crate::icons::Icon;
use crate::opening::Dialog;
use crate::platform::{Bookmark, Bookmarks, IS_WEB};
use crate::readout;
use crate::theme::{self, show_section};
use crate::thumbnails::Thumbnails;

struct Card {
    title: String,
    scene: Scene,
    /// The key in the thumbnail cache.
    text: String,
}

impl Card {
    fn new(title: &str, scene: Scene) -> Self {
        Self { title: title.into(), text: scene.to_string(), scene }
    }
}

pub struct Places {
    pub store: Bookmarks,
    pub thumbnails: Thumbnails,
    built_in: Vec<Card>,
    bookmarks: Vec<(Card, Bookmark)>,
    /// Damaged files, and deletions that failed.
    errors: Vec<String>,
    new_name: String,
    /// The bookmark whose deletion waits for a second click.
    pending_deletion: Option<usize>,
}

impl Places {
    pub fn new(store: Bookmarks) -> Result<Self> {
        let built_in = Scene::place_names().map(|name| Ok(Card::new(name, Scene::place(name)?)));
        Ok(Self {
            store,
            thumbnails: Thumbnails::default(),
            built_in: built_in.collect::<Result<_>>()?,
            bookmarks: Vec::new(),
            errors: Vec::new(),
            new_name: String::new(),
            pending_deletion: None,
        })
    }

    pub fn reload(&mut self) {
        self.bookmarks = Vec::new();
        self.errors = Vec::new();
        self.pending_deletion = None;
        for entry in self.store.list().unwrap_or_else(|error| vec![Err(error)]) {
            match entry {
                Ok(bookmark) => self.bookmarks.push((Card::new(&bookmark.name, bookmark.scene.clone()), bookmark)),
                Err(error) => self.errors.push(error.to_string()),
            }
        }
    }

    /// Bookmarks `scene` under the typed name, or else by its depth. Returns the name.
    pub fn add(&mut self, scene: &Scene) -> Result<String> {
        let name =
            if self.new_name.trim().is_empty() { readout::format_scene_name(scene) } else { self.new_name.clone() };
        let bookmark = self.store.add(&name, scene)?;
        self.new_name.clear();
        self.reload();
        Ok(bookmark.name)
    }

    pub fn show(&mut self, ui: &mut Ui, actions: &mut Vec<Action>) {
        ui.horizontal(|ui| {
            if ui.button("Open a file…").clicked() {
                actions.push(Action::Browse(Dialog::Scene));
            }
            if ui.button("Copy location").on_hover_text("As text, to share or to keep").clicked() {
                actions.push(Action::Copy);
            }
            // A page gets the clipboard only from the keyboard shortcut.
            if !IS_WEB && ui.button("Paste").on_hover_text("A location in any supported format").clicked() {
                ui.ctx().send_viewport_cmd(ViewportCommand::RequestPaste);
            }
        });
        show_section(ui, "Bookmarks");
        ui.horizontal(|ui| {
            let field = TextEdit::singleline(&mut self.new_name).hint_text("Name this view").margin(vec2(8.0, 4.0));
            let field = ui.add(field.desired_width(ui.available_width() - 60.0));
            if ui.button("Add").clicked() || field.lost_focus() && ui.input(|input| input.key_pressed(Key::Enter)) {
                actions.push(Action::Bookmark);
            }
        });
        for error in &self.errors {
            ui.label(theme::create_secondary_text(error).color(theme::WARNING));
        }
        self.show_bookmarks(ui, actions);
        show_section(ui, "Worth a visit");
        show_grid(ui, self.built_in.len(), |ui, index| {
            let card = &self.built_in[index];
            if show_card(ui, card, &mut self.thumbnails).clicked() {
                actions.push(Action::GoToLocation(card.scene.clone().into()));
            }
        });
    }

    fn show_bookmarks(&mut self, ui: &mut Ui, actions: &mut Vec<Action>) {
        let mut deleted = None;
        show_grid(ui, self.bookmarks.len(), |ui, index| {
            let (card, bookmark) = &self.bookmarks[index];
            let response = show_card(ui, card, &mut self.thumbnails);
            if response.clicked() {
                actions.push(Action::OpenScene(card.scene.clone().into()));
            }
            if !ui.rect_contains_pointer(response.rect) {
                self.pending_deletion.take_if(|pending_deletion| *pending_deletion == index);
                return;
            }
            let is_pending_deletion = self.pending_deletion == Some(index);
            let size = vec2(if is_pending_deletion { 72.0 } else { 24.0 }, 24.0);
            let button_rect = Rect::from_min_size(response.rect.right_top() + vec2(-size.x - 4.0, 4.0), size);
            let button = ui.place(
                button_rect,
                Button::new(if is_pending_deletion { "Delete" } else { "" }).fill(theme::BACKGROUND),
            );
            if !is_pending_deletion {
                Icon::Close.paint(ui.painter(), button_rect.center(), theme::TEXT);
            }
            if button.clicked() && self.pending_deletion.replace(index) == Some(index) {
                deleted = Some(self.store.remove(bookmark));
            }
        });
        if let Some(result) = deleted {
            self.reload();
            self.errors.extend(result.err().map(|error| error.to_string()));
        }
    }
}

fn show_grid(ui: &mut Ui, count: usize, mut cell: impl FnMut(&mut Ui, usize)) {
    for first in (0..count).step_by(2) {
        ui.columns(2, |columns| columns.iter_mut().zip(first..count).for_each(|(ui, index)| cell(ui, index)));
    }
}

fn show_card(ui: &mut Ui, card: &Card, thumbnails: &mut Thumbnails) -> Response {
    let size = (ui.available_width() * vec2(1.0, 0.6)).floor();
    let (rect, response) = ui.allocate_exact_size(size, Sense::click());
    if ui.is_rect_visible(rect) {
        match thumbnails.get_or_render(ui.ctx(), &card.text, &card.scene, size) {
            Some(texture) => Image::new(texture).corner_radius(6).paint_at(ui, rect),
            None => _ = ui.painter().rect_filled(rect, 6.0, Color32::from_white_alpha(12)),
        }
        let zoom_label = ui.painter().layout_job(readout::layout_zoom(&card.scene, 12.0, theme::TEXT));
        let origin = rect.left_bottom() + vec2(8.0, -6.0 - zoom_label.size().y);
        let background = Rect::from_min_size(origin, zoom_label.size()).expand2(vec2(4.0, 2.0));
        ui.painter().rect_filled(background, 4.0, theme::BACKGROUND.gamma_multiply(0.8));
        ui.painter().galley(origin, zoom_label, theme::TEXT);
        if response.hovered() || response.has_focus() {
            ui.painter().rect_stroke(rect, 6.0, (2.0, theme::ACCENT), StrokeKind::Outside);
        }
    }
    ui.add_space(-5.0);
    ui.add(Label::new(theme::create_secondary_text(&card.title).color(theme::TEXT)).truncate());
    response.on_hover_cursor(CursorIcon::PointingHand)
}
