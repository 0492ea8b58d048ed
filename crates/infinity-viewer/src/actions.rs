//! The actions that buttons and keys trigger.

use eframe::egui::{Event, Key, Modifiers, PointerButton, ViewportCommand};
use infinity_engine::explore::Autopilot;
use infinity_engine::formats::{self, Imported};
use infinity_engine::{Executor, Offset, Palette, Result, Scene, Screen};

use crate::app::{Panel, Viewer};
use crate::opening::{self, Dialog};
use crate::platform::{IS_WEB, InputFile};
use crate::search::Search;

pub enum Action {
    Undo,
    Redo,
    Home,
    ResetRotation,
    /// Goes to a scene with its own appearance.
    OpenScene(Box<Scene>),
    /// Goes to a scene in the current appearance.
    GoToLocation(Box<Scene>),
    Edit(Box<Scene>),
    NextPalette(isize),
    /// Starts a search, or cancels the one that is running.
    Find(Search),
    ToggleAutopilot,
    ToggleInspector,
    ToggleCycling,
    /// Starts or stops choosing a Julia set, or leaves the one that is shown.
    ToggleJulia,
    /// As `ToggleJulia`, but during selection it accepts the current point.
    StepJulia,
    EnterJulia,
    Bookmark,
    Copy,
    Paste(String),
    Open(InputFile),
    OpenPalette(InputFile),
    Browse(Dialog),
    Export,
    Toggle(Panel),
    ToggleControls,
    ToggleFullscreen,
    Dismiss,
    Quit,
}

impl Action {
    pub fn from_event(event: &Event) -> Option<Self> {
        match event {
            Event::Copy => Some(Self::Copy),
            Event::Paste(text) => Some(Self::Paste(text.clone())),
            Event::PointerButton { button: PointerButton::Extra1, pressed: true, .. } => Some(Self::Undo),
            Event::PointerButton { button: PointerButton::Extra2, pressed: true, .. } => Some(Self::Redo),
            Event::Key { key, pressed: true, repeat, modifiers, .. } => Self::from_key(*key, *modifiers)
                .filter(|action| !repeat || matches!(action, Self::Undo | Self::Redo | Self::NextPalette(_))),
            _ => None,
        }
    }

    fn from_key(key: Key, Modifiers { command, shift, .. }: Modifiers) -> Option<Self> {
        Some(match (command, key) {
            (true, Key::Z) if shift => Self::Redo,
            (true, Key::Z) | (false, Key::Backspace) => Self::Undo,
            (true, Key::Y) => Self::Redo,
            (true, Key::O) => Self::Browse(Dialog::Scene),
            (true, Key::S) | (false, Key::E) => Self::Toggle(Panel::Export),
            (false, Key::V) if !IS_WEB => Self::Toggle(Panel::Movie),
            (true, Key::Q | Key::W) => Self::Quit,
            (false, Key::Home) => Self::Home,
            (false, Key::U) => Self::ResetRotation,
            (false, Key::P) => Self::NextPalette(if shift { -1 } else { 1 }),
            (false, Key::M) => Self::Find(if shift { Search::MinibrotAtPointer(1.0) } else { Search::MinibrotInView }),
            (false, Key::N) => Self::Find(Search::MinibrotAtPointer(0.5)),
            (false, Key::X) => Self::Find(Search::MisiurewiczAtPointer),
            (false, Key::K) => Self::Find(Search::Unskew),
            (false, Key::A) => Self::ToggleAutopilot,
            (false, Key::I) => Self::ToggleInspector,
            (false, Key::O) => Self::ToggleCycling,
            (false, Key::L) => Self::Toggle(Panel::Location),
            (false, Key::J) => Self::StepJulia,
            (false, Key::B) => Self::Bookmark,
            (false, Key::G) => Self::Toggle(Panel::Places),
            (false, Key::C) => Self::Toggle(Panel::Colors),
            (false, Key::F1 | Key::Questionmark) => Self::Toggle(Panel::Help),
            (false, Key::H) => Self::ToggleControls,
            (false, Key::F | Key::F11) => Self::ToggleFullscreen,
            (false, Key::Escape) => Self::Dismiss,
            _ => return None,
        })
    }
}

impl Viewer {
    pub fn perform_action(&mut self, action: Action, screen: Screen) {
        let result = self.try_perform_action(action, screen);
        self.notices.report_error(result);
    }

    fn try_perform_action(&mut self, action: Action, screen: Screen) -> Result<()> {
        let is_julia = self.history.scene().julia.is_some();
        match action {
            Action::Undo => self.begin_navigation().undo(),
            Action::Redo => self.begin_navigation().redo(),
            Action::Home => {
                let home = Scene::home(self.history.scene().formula.clone());
                self.begin_navigation().go_to_location(home);
            }
            Action::OpenScene(scene) => self.begin_navigation().open(*scene),
            Action::GoToLocation(scene) => self.begin_navigation().go_to_location(*scene),
            Action::ResetRotation => self.begin_navigation().navigate(|view| {
                *view = view.clone().with_transform(view.transform().without_rotation());
                Ok(())
            })?,
            Action::Edit(edited) => self.history.edit(|scene| *scene = *edited)?,
            Action::NextPalette(step) => self.cycle_palette(step)?,
            Action::Find(_) if self.search.is_some() => self.search = None,
            Action::Find(search) if is_julia && !matches!(search, Search::Unskew) => {
                self.notices.info("Searches run in the Mandelbrot set. Press J.")
            }
            Action::Find(search) => {
                self.autopilot = None;
                self.search = Some(search.start(self.history.scene().clone(), screen.size, self.get_pointer(screen)));
            }
            Action::ToggleAutopilot if self.autopilot.is_some() => self.autopilot = None,
            Action::ToggleAutopilot => {
                self.begin_navigation();
                self.autopilot = Some(Autopilot::new(Executor::default()));
                self.notices.info("Autopilot: steer with the pointer, and press A to stop");
            }
            Action::ToggleInspector => self.inspector = self.inspector.is_none().then(Default::default),
            Action::ToggleCycling => match self.cycling_shift.take() {
                Some(shift) => self
                    .history
                    .edit(|scene| scene.appearance.offset = (scene.appearance.offset + shift).rem_euclid(1.0))?,
                None => self.cycling_shift = Some(0.0),
            },
            Action::ToggleJulia | Action::StepJulia if is_julia => self.begin_navigation().leave_julia()?,
            Action::ToggleJulia if self.julia_point.is_some() => self.julia_point = None,
            Action::ToggleJulia | Action::StepJulia | Action::EnterJulia => match self.julia_point {
                Some(point) => self.begin_navigation().enter_julia(point)?,
                None => {
                    self.julia_point = Some(self.get_pointer(screen));
                    self.panel = None;
                }
            },
            Action::Bookmark => {
                let name = self.places.add(&self.pinned_scene())?;
                self.notices.info(format!("Bookmarked as “{name}”"));
            }
            Action::Copy => {
                self.context.copy_text(self.pinned_scene().to_string());
                self.notices.info("Copied this location as text");
            }
            Action::Paste(text) => self.open_scene(formats::parse(&text)?),
            Action::Open(file) => self.open_scene(opening::open(&file, self.history.scene())?),
            Action::OpenPalette(file) => self.open_scene(opening::apply_palette(&file, self.history.scene())?),
            Action::Browse(dialog) => _ = self.file_task.get_or_insert_with(|| dialog.show()),
            Action::Export => {
                self.export.start(self.pinned_scene(), screen.size)?;
                self.panel = None;
            }
            Action::Toggle(panel) => self.toggle_panel(panel),
            Action::ToggleControls => {
                self.shows_controls = !self.shows_controls;
                self.panel = None;
                if !self.shows_controls {
                    self.notices.info("Press H to bring the controls back");
                }
            }
            Action::ToggleFullscreen => {
                self.context.send_viewport_cmd(ViewportCommand::Fullscreen(!self.is_fullscreen()))
            }
            Action::Dismiss => self.dismiss_overlay(),
            Action::Quit => self.context.send_viewport_cmd(ViewportCommand::Close),
        }
        Ok(())
    }

    /// The pointer's position in the view, or else the center.
    pub fn get_pointer(&self, screen: Screen) -> Offset {
        let pointer = self.context.pointer_latest_pos();
        pointer.map_or(Offset::CENTER, |position| screen.at_point(position.x.into(), position.y.into()))
    }

    /// Cancels the search, the autopilot, the Julia selection and the gesture of the current view.
    fn begin_navigation(&mut self) -> &mut infinity_engine::SceneHistory {
        self.search = None;
        self.autopilot = None;
        self.julia_point = None;
        self.gestures.stop();
        self.history.end_gesture();
        &mut self.history
    }

    fn open_scene(&mut self, imported: Imported<Scene>) {
        self.notices.warn_all(&imported.warnings);
        self.begin_navigation().open(imported.value);
    }

    fn cycle_palette(&mut self, step: isize) -> Result<()> {
        let names: Vec<_> = Palette::names().collect();
        let current = self.history.scene().appearance.palette.name();
        let index = names.iter().position(|&name| Some(name) == current).map_or(0, |index| index as isize + step);
        let name = names[index.rem_euclid(names.len() as isize) as usize];
        let palette = Palette::named(name)?;
        self.notices.info(format!("Palette: {name}"));
        self.history.end_gesture();
        self.history.edit(|scene| scene.appearance.palette = palette)
    }

    fn toggle_panel(&mut self, panel: Panel) {
        self.panel = Some(panel).filter(|&panel| self.panel != Some(panel));
        self.shows_controls = true;
        self.julia_point = None;
        match self.panel {
            Some(Panel::Places) => self.places.reload(),
            Some(Panel::Export) => self.export.output.suggest_name(),
            _ => {}
        }
    }

    fn is_fullscreen(&self) -> bool {
        self.context.input(|input| input.viewport().fullscreen == Some(true))
    }

    /// Closes the most transient of the Julia selection, the panel, the search and full screen.
    fn dismiss_overlay(&mut self) {
        self.gestures.stop();
        self.autopilot = None;
        self.notices.clear();
        if self.julia_point.take().is_some() || self.panel.take().is_some() || self.search.take().is_some() {
            return;
        }
        self.shows_controls = true;
        if self.is_fullscreen() {
            self.context.send_viewport_cmd(ViewportCommand::Fullscreen(false));
        }
    }
}
