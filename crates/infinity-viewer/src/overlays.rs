//! The overlays on the fractal view: readout, toolbar, panels and notices.

use std::time::Duration;

use eframe::egui::{
    Align, Align2, Area, Frame, Id, InnerResponse, Layout, Modal, ProgressBar, RichText, ScrollArea, Sense, Ui, Vec2,
    vec2,
};
use infinity_engine::{Offset, Progress, Screen, Stage};

use crate::actions::Action;
use crate::app::{Panel, Viewer};
use crate::icons::Icon;
use crate::search::Search;
use crate::theme::{self, MARGIN, panel_frame};
use crate::{help, readout};

/// The height that the toolbar takes, with its gap.
const TOOLBAR_HEIGHT: f32 = 44.0 + MARGIN;
const PANEL_WIDTH: f32 = 300.0;

impl Viewer {
    /// Lays out the overlays, and returns the requested actions.
    pub fn show_overlays(&mut self, screen: Screen) -> Vec<Action> {
        let context = &self.context.clone();
        let mut actions = Vec::new();
        let create_area = |name: &str, anchor: Align2, y_offset: f32| {
            let offset = -anchor.to_sign() * MARGIN - vec2(0.0, y_offset);
            Area::new(Id::unique(name)).anchor(anchor, offset).fade_in(false)
        };
        if self.shows_controls {
            let scene = self.history.scene();
            let status = self.fractal_view.status();
            let InnerResponse { response, .. } = create_area("readout", Align2::LEFT_TOP, 0.0)
                .sense(Sense::CLICK)
                .show(context, |ui| panel_frame(12, 8).show(ui, |ui| readout::show(ui, scene, &status)));
            actions.extend(response.clicked().then_some(Action::Toggle(Panel::Location)));
            response.on_hover_ui(|ui| readout::show_details(ui, scene, &status, &self.adapter));
            create_area("toolbar", Align2::CENTER_BOTTOM, 0.0).show(context, |ui| {
                panel_frame(5, 5).show(ui, |ui| ui.horizontal(|ui| self.show_toolbar(ui, &mut actions)))
            });
        }
        if let Some(pointer) = context.pointer_hover_pos().filter(|_| self.inspector.is_some()) {
            let scene = self.pinned_scene();
            let position = self.get_pointer(screen);
            let area = Area::new(Id::unique("inspector"))
                .fixed_pos(pointer + Vec2::splat(18.0))
                .interactable(false)
                .fade_in(false);
            area.show(context, |ui| {
                ui.style_mut().wrap_mode = Some(eframe::egui::TextWrapMode::Extend);
                ui.spacing_mut().item_spacing.y = 1.0;
                panel_frame(8, 6).show(ui, |ui| {
                    self.inspector.as_mut().map(|inspector| inspector.show(ui, scene, screen.size, position))
                })
            });
        }
        if let Some(point) = self.julia_point {
            create_area("inset", Align2::RIGHT_TOP, 0.0)
                .interactable(false)
                .show(context, |ui| panel_frame(6, 6).show(ui, |ui| self.show_julia_inset(ui, point)));
        }
        match self.panel {
            Some(Panel::Help) => {
                let modal = Modal::new(Id::unique("help")).frame(panel_frame(22, 16)).show(context, help::show);
                self.panel.take_if(|_| modal.inner || modal.backdrop_response.clicked());
            }
            Some(panel) => {
                create_area("panel", Align2::RIGHT_TOP, 0.0).show(context, |ui| {
                    panel_frame(14, 10).show(ui, |ui| self.show_side_panel(ui, panel, screen, &mut actions))
                });
            }
            None => {}
        }
        if self.search.is_some() || self.export.job.is_some() {
            create_area("jobs", Align2::LEFT_TOP, -62.0)
                .show(context, |ui| panel_frame(12, 6).show(ui, |ui| self.show_jobs(ui)));
        }
        if self.notices.is_showing() {
            create_area("notice", Align2::CENTER_BOTTOM, TOOLBAR_HEIGHT).interactable(false).show(context, |ui| {
                ui.set_max_width((context.content_rect().width() - 2.0 * MARGIN).min(600.0));
                panel_frame(14, 8).show(ui, |ui| self.notices.show(ui));
            });
        }
        if context.input(|input| !input.raw.hovered_files.is_empty()) {
            create_area("drop", Align2::CENTER_CENTER, 0.0)
                .show(context, |ui| panel_frame(28, 20).show(ui, |ui| ui.heading("Drop to open")));
        }
        actions
    }

    fn show_toolbar(&self, ui: &mut Ui, actions: &mut Vec<Action>) {
        let is_wide = ui.ctx().content_rect().width() > 680.0;
        let is_julia = self.history.scene().julia.is_some();
        ui.spacing_mut().item_spacing.x = if is_wide { 2.0 } else { 1.0 };
        let mut button = |ui: &mut Ui, icon: Icon, label: &str, hint: &str, is_active: bool, action: Action| {
            if icon.show_button(ui, if is_wide { label } else { "" }, is_active).on_hover_text(hint).clicked() {
                actions.push(action);
            }
        };
        let is_open = |panel| self.panel == Some(panel);
        button(ui, Icon::Home, "", "The whole set (Home)", false, Action::Home);
        ui.add_enabled_ui(self.history.can_undo(), |ui| button(ui, Icon::Undo, "", "Undo", false, Action::Undo));
        ui.add_enabled_ui(self.history.can_redo(), |ui| button(ui, Icon::Redo, "", "Redo", false, Action::Redo));
        ui.separator();
        let places = Panel::Places;
        let colors = Panel::Colors;
        let export = Panel::Export;
        button(ui, Icon::Pin, "Places", "Places and bookmarks (G)", is_open(places), Action::Toggle(places));
        button(ui, Icon::Drop, "Colors", "Palette and lighting (C)", is_open(colors), Action::Toggle(colors));
        ui.add_enabled_ui(!is_julia, |ui| {
            let hint = "Fly to a tiny copy of the set that hides in this view (M)";
            button(ui, Icon::Minibrot, "Minibrot", hint, self.search.is_some(), Action::Find(Search::MinibrotInView));
        });
        let hint = if is_julia { "Back to the Mandelbrot set (J)" } else { "Every point has its own Julia set (J)" };
        button(ui, Icon::Spiral, "Julia", hint, is_julia || self.julia_point.is_some(), Action::ToggleJulia);
        ui.separator();
        button(ui, Icon::Star, "", "Bookmark this view (B)", false, Action::Bookmark);
        button(ui, Icon::Save, "Export", "Save a picture (E)", is_open(export), Action::Toggle(export));
        button(ui, Icon::Help, "", "Mouse and keys (F1)", is_open(Panel::Help), Action::Toggle(Panel::Help));
    }

    fn show_julia_inset(&self, ui: &mut Ui, point: Offset) {
        /// Low enough for the inset to render in every frame.
        const ITERATIONS: u64 = 1000;
        let size = vec2(4.0, 3.0) * (ui.ctx().content_rect().height() / 10.0).min(90.0).round();
        let (rect, _) = ui.allocate_exact_size(size, Sense::hover());
        if let Ok(mut scene) = self.history.julia_at(point) {
            scene.iterations = Some(ITERATIONS);
            self.inset.show(ui, rect, scene);
        }
        ui.allocate_ui_with_layout(vec2(size.x, 0.0), Layout::top_down(Align::Center), |ui| {
            ui.label(theme::create_secondary_text("Click to enter this Julia set"));
        });
    }

    fn show_side_panel(&mut self, ui: &mut Ui, panel: Panel, screen: Screen, actions: &mut Vec<Action>) {
        const HEADER_AND_MARGINS: f32 = 64.0;
        let height = (ui.ctx().content_rect().height() - TOOLBAR_HEIGHT - 2.0 * MARGIN - HEADER_AND_MARGINS).max(60.0);
        ui.set_width(PANEL_WIDTH);
        let title = match panel {
            Panel::Places => "Places",
            Panel::Colors => "Colors",
            Panel::Movie => "Export a movie",
            Panel::Location => "Location and formula",
            _ => "Export a picture",
        };
        if show_header(ui, title) {
            self.panel = None;
        }
        ScrollArea::vertical().id_salt(title).max_height(height).min_scrolled_height(height).show(ui, |ui| {
            Frame::new().inner_margin(2).show(ui, |ui| match panel {
                Panel::Places => self.places.show(ui, actions),
                #[cfg(not(target_family = "wasm"))]
                Panel::Movie => {
                    if self.movie.show(ui, &self.pinned_scene(), &mut self.export.job, &mut self.notices) {
                        self.panel = None;
                    }
                }
                Panel::Colors => {
                    let shown = self.pinned_scene();
                    self.colors.show(ui, self.history.scene(), &shown, &mut self.places.thumbnails, actions);
                }
                Panel::Location => self.location.show(ui, self.history.scene(), actions, &mut self.notices),
                _ => self.export.show(ui, screen.size, actions, &mut self.notices),
            })
        });
    }

    fn show_jobs(&mut self, ui: &mut Ui) {
        ui.ctx().request_repaint_after(Duration::from_millis(200));
        self.search.take_if(|job| show_job_progress(ui, "Searching", job.progress()));
        if let Some(job) = &self.export.job {
            let title = if job.progress().stage() == Stage::Pixels { "Exporting" } else { "Preparing to export" };
            if show_job_progress(ui, title, job.progress()) {
                job.progress().cancel();
            }
        }
    }
}

/// A title with a button to close it. Returns whether that was clicked.
pub fn show_header(ui: &mut Ui, title: &str) -> bool {
    let content = |ui: &mut Ui| {
        let is_closed = Icon::Close.show_button(ui, "", false).clicked();
        ui.with_layout(Layout::left_to_right(Align::Center), |ui| ui.label(RichText::new(title).size(18.0)));
        is_closed
    };
    ui.allocate_ui_with_layout(vec2(ui.available_width(), 32.0), Layout::right_to_left(Align::Center), content).inner
}

/// Returns whether its cancel button was clicked.
fn show_job_progress(ui: &mut Ui, title: &str, progress: &Progress) -> bool {
    let content = |ui: &mut Ui| {
        ui.vertical(|ui| {
            ui.spacing_mut().item_spacing = Vec2::splat(5.0);
            ui.add_space(2.0);
            ui.small(title);
            ui.add(ProgressBar::new(progress.fraction()).desired_width(130.0).desired_height(4.0).fill(theme::ACCENT));
        });
        Icon::Close.show_button(ui, "", false).on_hover_text("Cancel").clicked()
    };
    ui.horizontal(content).inner
}
