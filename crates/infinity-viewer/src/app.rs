//! The viewer's state, and one frame of it.

use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::time::Duration;

use eframe::egui::{self, Context, CursorIcon, Event, Key, Ui, ViewportCommand};
use infinity_engine::explore::Autopilot;
use infinity_engine::{ColorShader, Engine, Executor, Offset, Phase, Result, Scene, SceneHistory, Screen, Task};
use web_time::Instant;

use crate::actions::Action;
use crate::colors::Colors;
use crate::export::Export;
use crate::fractal_view::{FractalView, get_screen_for_rect};
use crate::gestures::{GestureTarget, Gestures};
use crate::inspector::Inspector;
use crate::job::{cancel_and_wait, take_result};
use crate::location::LocationPanel;
use crate::notices::Notices;
use crate::opening::open_dropped_files;
use crate::places::Places;
use crate::platform::{self, Bookmarks};
use crate::search::SearchResult;
use crate::{readout, theme};

/// The panel that is open beside the picture.
#[derive(Clone, Copy, PartialEq)]
pub enum Panel {
    Places,
    Colors,
    Location,
    Export,
    Movie,
    Help,
}

pub struct Viewer {
    pub context: Context,
    pub history: SceneHistory,
    pub gestures: Gestures,
    pub fractal_view: FractalView,
    pub inset: FractalView,
    pub adapter: String,
    /// The point whose Julia set the inset shows, while one is being chosen.
    pub julia_point: Option<Offset>,
    pub panel: Option<Panel>,
    pub shows_controls: bool,
    pub places: Places,
    pub colors: Colors,
    pub export: Export,
    #[cfg(not(target_family = "wasm"))]
    pub movie: platform::MoviePanel,
    pub notices: Notices,
    pub location: LocationPanel,
    pub inspector: Option<Inspector>,
    pub search: Option<Task<SearchResult>>,
    pub autopilot: Option<Autopilot>,
    /// What palette cycling adds to the scene's offset, while it runs.
    pub cycling_shift: Option<f64>,
    /// The versions of the file that `--shader` names, and the last one that compiled.
    pub shader_updates: Option<Receiver<Result<ColorShader>>>,
    shader: Option<ColorShader>,
    /// A file dialog, or the reading of dropped files.
    pub file_task: Option<Task<Vec<Action>>>,
    /// The previous frame's scene.
    last_scene: Scene,
    last_change: Instant,
    saved_scene: Option<Scene>,
    save_task: Option<Task<()>>,
    title: String,
    /// Whether closing was refused once, because of the running export.
    has_close_warning: bool,
}

impl Viewer {
    pub fn new(
        creation: &eframe::CreationContext,
        scene: Scene,
        store: Bookmarks,
        notices: Notices,
    ) -> Result<Self, Box<dyn std::error::Error + Send + Sync>> {
        let state = creation.wgpu_render_state.as_ref().ok_or("the window has no graphics device")?;
        // By default wgpu panics, which would lose the running export.
        state.device.on_uncaptured_error(Arc::new(|error| eprintln!("warning: {error}")));
        let engine = Engine::new(&state.device, &state.queue);
        theme::apply(&creation.egui_ctx);
        Ok(Self {
            context: creation.egui_ctx.clone(),
            history: SceneHistory::new(scene.clone()),
            gestures: Gestures::default(),
            fractal_view: FractalView::new(&engine, state, 1.0)?,
            inset: FractalView::new(&engine, state, 0.4)?,
            adapter: state.adapter.get_info().name,
            julia_point: None,
            panel: None,
            shows_controls: true,
            places: Places::new(store)?,
            colors: Colors::default(),
            export: Export::default(),
            #[cfg(not(target_family = "wasm"))]
            movie: platform::MoviePanel::default(),
            notices,
            location: LocationPanel::default(),
            inspector: None,
            search: None,
            autopilot: None,
            cycling_shift: None,
            shader_updates: None,
            shader: None,
            file_task: None,
            last_scene: scene,
            last_change: Instant::now(),
            saved_scene: None,
            save_task: None,
            title: String::new(),
            has_close_warning: false,
        })
    }

    /// The scene as it is shown: what a bookmark, a copy or an export holds.
    pub fn pinned_scene(&self) -> Scene {
        self.fractal_view.pin_scene(&self.get_displayed_scene())
    }

    /// The scene, with what is no part of the undo history.
    fn get_displayed_scene(&self) -> Scene {
        let mut scene = self.history.scene().clone();
        scene.appearance.offset += self.cycling_shift.unwrap_or(0.0);
        scene.appearance.shader = self.shader.clone();
        scene
    }

    /// Advances the autopilot and palette cycling by one frame.
    fn animate(&mut self, screen: Screen) {
        const OCTAVES_PER_SECOND: f64 = 1.5;
        const CYCLES_PER_SECOND: f64 = 0.1;
        let seconds = self.context.input(|input| input.stable_dt.min(0.25).into());
        self.cycling_shift = self.cycling_shift.map(|shift| CYCLES_PER_SECOND.mul_add(seconds, shift).fract());
        self.autopilot.take_if(|_| self.gestures.is_moving());
        let pointer = self.get_pointer(screen);
        if let Some(autopilot) = &mut self.autopilot {
            let result = autopilot.advance(&mut self.history, pointer, OCTAVES_PER_SECOND * seconds);
            self.notices.report_error(result).unwrap_or_else(|| self.autopilot = None);
        }
        if self.autopilot.is_some() || self.cycling_shift.is_some() {
            self.context.request_repaint();
        }
    }

    fn handle_input(&mut self, screen: Screen) {
        let context = &self.context.clone();
        let (mut events, dropped) = context.input(|input| (input.events.clone(), input.raw.dropped_files.clone()));
        let has_keyboard_focus =
            context.memory(|memory| memory.focused().is_none()) && !egui::Popup::is_any_open(context);
        events.iter_mut().for_each(|event| self.gestures.correct_repeat(event));
        for event in &events {
            let mut target = GestureTarget { context, screen, history: &mut self.history };
            if let (Event::Key { key, pressed: true, repeat, modifiers, .. }, true) = (event, has_keyboard_focus)
                && !modifiers.command
            {
                self.gestures.handle_key(&target, *key, *repeat);
            }
            let clicked = self.gestures.handle_event(&mut target, event);
            if let Some(point) = &mut self.julia_point {
                *point = self.gestures.cursor_offset(&target).unwrap_or(*point);
            }
            let action = match self.notices.report_error(clicked).flatten() {
                Some(_) if self.julia_point.is_some() => Some(Action::EnterJulia),
                _ => Action::from_event(event).filter(|action| has_keyboard_focus || matches!(action, Action::Quit)),
            };
            action.into_iter().for_each(|action| self.perform_action(action, screen));
        }
        let target = &mut GestureTarget { context, screen, history: &mut self.history };
        if self.notices.report_error(self.gestures.advance(target, has_keyboard_focus)).is_none() {
            self.gestures.stop();
        }
        if self.julia_point.is_some() && self.gestures.cursor_offset(target).is_some() {
            context.set_cursor_icon(CursorIcon::Crosshair);
        }
        if !dropped.is_empty() {
            self.file_task = Some(open_dropped_files(dropped));
        }
    }

    fn poll_jobs(&mut self, screen: Screen) {
        let context = &self.context.clone();
        if let Some(found) = take_result(context, &mut self.search).and_then(|found| self.notices.report_error(found)) {
            self.notices.info(found.message);
            self.perform_action(Action::GoToLocation(found.scene.into()), screen);
        }
        if let Some(shader) = self.shader_updates.as_ref().and_then(|updates| updates.try_iter().last()) {
            self.notices.clear();
            self.shader = self.notices.report_error(shader).or(self.shader.take());
        }
        let actions = take_result(context, &mut self.file_task).and_then(|actions| self.notices.report_error(actions));
        for action in actions.unwrap_or_default() {
            self.perform_action(action, screen);
            context.request_repaint();
        }
        if let Some(result) = take_result(context, &mut self.export.job) {
            self.has_close_warning = false;
            if let Some(name) = self.notices.report_error(result) {
                self.notices.info(format!("Saved {name}"));
            }
        }
        let save_error = take_result(context, &mut self.save_task).and_then(Result::err);
        [self.fractal_view.take_error(), save_error].into_iter().flatten().for_each(|error| self.notices.warn(error));
    }

    /// After `IDLE_TIMEOUT` without a change, ends the gesture and saves the view for the next start.
    fn on_idle(&mut self) {
        const IDLE_TIMEOUT: Duration = Duration::from_millis(400);
        let scene = &self.get_displayed_scene();
        if self.last_scene != *scene {
            self.last_scene = scene.clone();
            self.last_change = Instant::now();
        }
        if let Some(remaining) = IDLE_TIMEOUT.checked_sub(self.last_change.elapsed()) {
            return self.context.request_repaint_after(remaining);
        }
        let is_held = self.context.input(|input| input.pointer.any_down() || input.key_down(Key::Space));
        if is_held || self.autopilot.is_some() || self.gestures.is_moving() {
            return;
        }
        let is_finished = self.fractal_view.has_rendered(scene) && self.fractal_view.status().phase == Phase::Done;
        let displayed = if is_finished { self.pinned_scene() } else { scene.clone() };
        if self.save_task.is_none() && self.saved_scene.as_ref() != Some(&displayed) {
            let store = self.places.store.clone();
            self.saved_scene = Some(displayed.clone());
            self.save_task = Some(Executor::default().spawn(|_| async move { store.save_last_view(&displayed) }));
            // The next frame polls the task.
            self.context.request_repaint();
        }
        let title = format!("{} – Infinity", readout::format_scene_name(self.history.scene()));
        if self.title != title {
            platform::set_title(&self.context, &title);
            self.title = title;
        }
        self.history.end_gesture();
    }

    fn confirm_close_during_export(&mut self) {
        let is_closing = self.context.input(|input| input.viewport().close_requested());
        if is_closing && self.export.job.is_some() && !std::mem::replace(&mut self.has_close_warning, true) {
            self.context.send_viewport_cmd(ViewportCommand::CancelClose);
            self.notices.warn("An export is still running. Close again to abandon it.");
        }
    }
}

impl eframe::App for Viewer {
    fn ui(&mut self, ui: &mut Ui, _: &mut eframe::Frame) {
        let viewport_rect = ui.ctx().viewport_rect();
        let Ok(screen) = get_screen_for_rect(ui.ctx(), viewport_rect) else { return };
        // Input is taken once, although egui may lay a frame out twice.
        if ui.ctx().current_pass_index() == 0 {
            self.handle_input(screen);
            self.animate(screen);
        }
        self.poll_jobs(screen);
        self.confirm_close_during_export();
        self.places.thumbnails.poll_job(ui.ctx());
        for action in self.show_overlays(screen) {
            self.perform_action(action, screen);
            self.context.request_repaint();
        }
        #[cfg(not(target_family = "wasm"))]
        if self.panel != Some(Panel::Movie) {
            self.movie.close();
        }
        self.fractal_view.show(ui, viewport_rect, self.get_displayed_scene());
        if self.panel == Some(Panel::Export) {
            self.export.show_frame_guide(ui, viewport_rect, screen.size);
        }
        self.gestures.show(ui);
        self.on_idle();
    }

    fn on_exit(&mut self) {
        self.export.job.take().into_iter().for_each(cancel_and_wait);
        self.save_task.take().into_iter().for_each(cancel_and_wait);
        if let Err(error) = self.places.store.save_last_view(&self.pinned_scene()) {
            eprintln!("warning: {error}");
        }
    }

    fn clear_color(&self, _: &egui::Visuals) -> [f32; 4] {
        [0.0, 0.0, 0.0, 1.0]
    }
}
