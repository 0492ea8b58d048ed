use std::collections::VecDeque;

use super::{Appearance, Scene, Viewport};
use crate::error::Result;
use crate::geometry::Offset;
use crate::limits::FromScientific;
use crate::number::{Decimal, Point};

/// An interactively edited scene, with undo and redo.
///
/// Consecutive changes of one kind are merged into one undo step, until [`end_gesture`](Self::end_gesture).
/// The iteration limit and color range of an opened scene are specific to its view, so the first move makes them
/// automatic. Values set by an [`edit`](Self::edit) are preserved, as is a range in absolute iteration counts, which
/// other programs' files have. A change that fails has no effect.
///
/// ```
/// use infinity_engine::{SceneHistory, Offset, Scene};
/// let mut history = SceneHistory::new(Scene::place("seahorse-e4")?);
/// for _ in 0..10 {
///     history.navigate(|view| view.zoom_about(Offset::CENTER, 2.0))?;
/// }
/// assert_eq!(history.scene().iterations, None);
/// history.undo();
/// assert_eq!(history.scene(), &Scene::place("seahorse-e4")?);
/// # Ok::<(), infinity_engine::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct SceneHistory {
    current: State,
    undo_stack: VecDeque<State>,
    redo_stack: Vec<State>,
    gesture: Option<Gesture>,
}

#[derive(Clone, Debug, PartialEq)]
struct State {
    scene: Scene,
    /// Whether an `edit` set the value, so that navigation keeps it.
    has_user_iterations: bool,
    has_user_range: bool,
    /// The view of the Mandelbrot set from which this Julia set was entered.
    mandelbrot_viewport: Option<Viewport>,
}

impl From<Scene> for State {
    fn from(scene: Scene) -> Self {
        Self { scene, has_user_iterations: false, has_user_range: false, mandelbrot_viewport: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Gesture {
    Move,
    Edit,
}

impl SceneHistory {
    /// How many steps can be undone.
    pub const MAX_UNDO_STEPS: usize = 1000;

    /// Starts at `scene`, with nothing to undo.
    pub fn new(scene: Scene) -> Self {
        Self { current: scene.into(), undo_stack: VecDeque::new(), redo_stack: Vec::new(), gesture: None }
    }

    /// The current scene.
    pub fn scene(&self) -> &Scene {
        &self.current.scene
    }

    /// Pans, zooms or rotates the view.
    pub fn navigate(&mut self, change: impl FnOnce(&mut Viewport) -> Result<()>) -> Result<()> {
        let mut state = self.current.clone();
        change(&mut state.scene.viewport)?;
        if state != self.current {
            state.scene.iterations.take_if(|_| !state.has_user_iterations);
            if !state.has_user_range {
                state.scene.appearance.unpin_relative_range();
            }
            self.push_state(state, Some(Gesture::Move));
        }
        Ok(())
    }

    /// Changes the appearance, or any other setting.
    pub fn edit(&mut self, change: impl FnOnce(&mut Scene)) -> Result<()> {
        let mut state = self.current.clone();
        let old = self.scene();
        change(&mut state.scene);
        state.scene.validate()?;
        state.has_user_iterations |= state.scene.iterations != old.iterations;
        state.has_user_range |= state.scene.appearance.range != old.appearance.range;
        let appearance = &mut state.scene.appearance;
        if appearance.range.is_none() && appearance.cycle == old.appearance.cycle {
            appearance.range = old.appearance.range;
            appearance.clear_range();
        }
        self.push_state(state, Some(Gesture::Edit));
        Ok(())
    }

    /// Replaces the whole scene.
    pub fn open(&mut self, scene: Scene) {
        self.push_state(scene.into(), None);
    }

    /// Goes to the location of `scene`, and keeps the current appearance.
    pub fn go_to_location(&mut self, scene: Scene) {
        self.open(Scene { appearance: self.unpinned_appearance(), ..scene });
    }

    /// The whole Julia set of the point at `position`, in the current appearance.
    pub fn julia_at(&self, position: Offset) -> Result<Scene> {
        let viewport = Viewport::new(Point::default(), Decimal::from_scientific(14, -1))?;
        let julia = Some(self.scene().viewport.point_at(position)?);
        let formula = self.scene().formula.clone();
        let scene = Scene { formula, julia, appearance: self.unpinned_appearance(), ..Scene::new(viewport) };
        scene.validate().map(|()| scene)
    }

    /// Goes to [`julia_at`](Self::julia_at) `position`.
    pub fn enter_julia(&mut self, position: Offset) -> Result<()> {
        let mandelbrot_viewport = self.scene().julia.is_none().then(|| self.scene().viewport.clone());
        self.push_state(State { mandelbrot_viewport, ..self.julia_at(position)?.into() }, None);
        Ok(())
    }

    /// Goes back to the view from which this Julia set was entered, or else to its constant in the Mandelbrot set.
    pub fn leave_julia(&mut self) -> Result<()> {
        let Some(constant) = self.scene().julia.clone() else { return Ok(()) };
        let view =
            self.current.mandelbrot_viewport.clone().map_or_else(|| Viewport::new(constant, Decimal::from(20)), Ok)?;
        self.go_to_location(Scene::new(view).with_formula(self.scene().formula.clone()));
        Ok(())
    }

    /// Makes the next change a step of its own.
    pub fn end_gesture(&mut self) {
        self.gesture = None;
    }

    /// Whether there is a step to undo.
    pub fn can_undo(&self) -> bool {
        !self.undo_stack.is_empty()
    }

    /// Whether there is a step to redo.
    pub fn can_redo(&self) -> bool {
        !self.redo_stack.is_empty()
    }

    /// Goes back one step, if there is one.
    pub fn undo(&mut self) {
        self.end_gesture();
        if let Some(state) = self.undo_stack.pop_back() {
            self.redo_stack.push(std::mem::replace(&mut self.current, state));
        }
    }

    /// Reapplies the last undone step, if nothing has changed since.
    pub fn redo(&mut self) {
        self.end_gesture();
        if let Some(state) = self.redo_stack.pop() {
            self.undo_stack.push_back(std::mem::replace(&mut self.current, state));
        }
    }

    fn unpinned_appearance(&self) -> Appearance {
        let mut appearance = self.scene().appearance.clone();
        appearance.unpin_relative_range();
        appearance
    }

    fn push_state(&mut self, state: State, gesture: Option<Gesture>) {
        if state.scene == self.current.scene {
            return;
        }
        let previous = std::mem::replace(&mut self.current, state);
        if gesture.is_none() || gesture != self.gesture {
            self.undo_stack.push_back(previous);
            self.undo_stack.drain(..self.undo_stack.len().saturating_sub(Self::MAX_UNDO_STEPS));
        }
        self.gesture = gesture;
        self.redo_stack.clear();
    }
}
