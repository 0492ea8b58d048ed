//! Zooms towards detail.

use glam::DVec2;

use crate::error::Result;
use crate::geometry::{Offset, Screen, Size};
use crate::number::Point;
use crate::progress::Progress;
use crate::render::Renderer;
use crate::samples::field::Field;
use crate::scene::{Scene, SceneHistory, Viewport};
use crate::task::{Executor, Task};

/// The side of the grid on which the middle square of a view is surveyed.
const GRID_SIDE: u32 = 32;
/// The zoom change between surveys, in octaves.
const SURVEY_INTERVAL: f64 = 0.5;
/// The maximum zoom change since the last completed survey, in octaves.
const MAX_OCTAVES_SINCE_SURVEY: f64 = 1.5;
/// The fraction of the target's offset from the center that remains after one octave.
const CENTERING_RATE: f64 = 0.6;

#[derive(Debug)]
struct Survey {
    viewport: Viewport,
    /// Positions on the set's boundary, each with a cost in image heights.
    candidates: Vec<(Offset, f64)>,
}

impl Survey {
    /// The best candidate in `current`, to which the view has moved while it was surveyed.
    fn choose_target(&self, current: &Viewport, preferred: Offset) -> Result<Option<Point>> {
        /// A target further from the center might leave the next survey.
        const SAFE_RADIUS: f64 = 0.2;
        const EDGE_WEIGHT: f64 = 8.0;
        let origin = current.position_of(self.viewport.center());
        let scale = (current.zoom().log2() - self.viewport.zoom().log2()).exp2();
        let get_total_cost = |&&(Offset { x, y }, cost): &&(Offset, f64)| {
            let position = Offset { x: origin.x + scale * x, y: origin.y + scale * y };
            let excess_radius = (get_distance(position, Offset::CENTER) - SAFE_RADIUS).max(0.0);
            cost + EDGE_WEIGHT * excess_radius + get_distance(position, preferred)
        };
        let best = self.candidates.iter().min_by(|a, b| get_total_cost(a).total_cmp(&get_total_cost(b)));
        best.map(|&(position, _)| self.viewport.point_at(position)).transpose()
    }
}

fn get_distance(a: Offset, b: Offset) -> f64 {
    (a.x - b.x).hypot(a.y - b.y)
}

/// Zooms in continuously towards the boundary of the set, and zooms out of a view that shows none of it.
///
/// It surveys the view on the CPU in a background task, and limits the zoom change until that task completes.
#[derive(Debug)]
pub struct Autopilot {
    executor: Executor,
    task: Option<Task<Survey>>,
    /// The zoom of the last survey, and its point on the boundary if it has one.
    surveyed_log2_zoom: Option<f64>,
    target: Option<Point>,
}

impl Autopilot {
    /// An autopilot whose surveys run on `executor`.
    pub fn new(executor: Executor) -> Self {
        Self { executor, task: None, surveyed_log2_zoom: None, target: None }
    }

    /// Moves the view by up to `octaves` doublings of the zoom, towards the detail nearest `preferred`. Call it in
    /// every frame. It never blocks.
    ///
    /// # Errors
    /// The view has reached a limit, or cannot be rendered.
    pub fn advance(&mut self, history: &mut SceneHistory, preferred: Offset, octaves: f64) -> Result<()> {
        if let Some(result) = self.task.as_mut().and_then(Task::try_take) {
            self.task = None;
            let survey = result?;
            self.target = survey.choose_target(&history.scene().viewport, preferred)?;
            self.surveyed_log2_zoom = Some(survey.viewport.zoom().log2());
        }
        let log2_zoom = history.scene().viewport.zoom().log2();
        let octaves_since_survey =
            self.surveyed_log2_zoom.map_or(f64::INFINITY, |surveyed| (log2_zoom - surveyed).abs());
        if self.task.is_none() && octaves_since_survey >= SURVEY_INTERVAL {
            let scene = history.scene().clone();
            self.task = Some(self.executor.spawn(move |progress| survey_view(scene, progress)));
        }
        let octaves = octaves.min(MAX_OCTAVES_SINCE_SURVEY - octaves_since_survey);
        if octaves <= 0.0 {
            return Ok(());
        }
        history.navigate(|view| {
            let Some(target) = &self.target else { return view.zoom_about(Offset::CENTER, (-octaves).exp2()) };
            let position = view.position_of(target);
            view.zoom_about(position, octaves.exp2())?;
            let fraction = CENTERING_RATE.powf(octaves) - 1.0;
            view.pan(Offset { x: position.x * fraction, y: position.y * fraction })
        })
    }
}

async fn survey_view(mut scene: Scene, progress: Progress) -> Result<Survey> {
    scene.appearance.distance = 1.0;
    let mut renderer = Renderer::cpu();
    renderer.set_progress(progress);
    let field = renderer.field_async(&scene, Size::new(GRID_SIDE, GRID_SIDE)?).await?;
    Ok(Survey { viewport: scene.viewport, candidates: find_candidates(&field) })
}

/// The samples within half a sample of the boundary. Those among many others cost less. High counts cost more, since
/// they lead into cusps and onto minibrots, where every frame is slower than the last.
fn find_candidates(field: &Field) -> Vec<(Offset, f64)> {
    /// The offsets, in image heights, that weigh as much as doubling the count, and as halving the neighbors.
    const COUNT_WEIGHT: f64 = 0.5;
    const NEIGHBOR_WEIGHT: f64 = 0.3;
    const NEIGHBOR_RADIUS: f64 = 0.08;
    let screen = Screen::from(field.size());
    let to_candidate = |index: u32| {
        let [x, y] = [index % GRID_SIDE, index / GRID_SIDE];
        let vector = DVec2::from(field.distance(x, y)?.vector.map(f64::from));
        let position = screen.at_pixel(f64::from(x) + 0.5 - vector.x, f64::from(y) + 0.5 - vector.y);
        (vector.length() < 0.5).then_some((position, field.smooth(x, y)?))
    };
    let candidates: Vec<_> = (0..GRID_SIDE * GRID_SIDE).filter_map(to_candidate).collect();
    let add_cost = |&(position, count): &(Offset, f64)| {
        let neighbor_count =
            candidates.iter().filter(|other| get_distance(other.0, position) < NEIGHBOR_RADIUS).count();
        (position, COUNT_WEIGHT * count.max(1.0).log2() - NEIGHBOR_WEIGHT * (neighbor_count as f64).log2())
    };
    candidates.iter().map(add_cost).collect()
}
