//! Period detection on a quadtree. The node with the fewest iterations is advanced next, and is split once its Taylor
//! model is inaccurate, so nuclei are found in order of period.

use std::collections::BTreeMap;

use glam::{DMat2, DVec2};
use num_complex::Complex64;

use crate::error::{Error, Result};
use crate::number::{ComplexExp, pow2};
use crate::orbit::builder::Termination;
use crate::orbit::cycle::CycleDetector;
use crate::orbit::finder::taylor::{SearchReference, TaylorModel};
use crate::progress::{Progress, Stage};
use crate::scene::Scene;

const MAX_PERIOD: u32 = 1 << 24;
/// The longest period where the orbit of the center does not expand the view, as at a parabolic point.
const MAX_NEUTRAL_PERIOD: u32 = 1 << 21;
/// Deeper nodes would leave too few of an offset's 53 bits.
const MAX_DEPTH: i32 = 22;
/// Near a cusp, nodes can split indefinitely. These limits bound the memory and the time.
const MAX_NODE_COUNT: u32 = 1 << 18;
const MAX_STEP_COUNT: u64 = 1 << 27;
/// Each iteration of the current period adds this many steps to the budget.
const STEPS_PER_PERIOD: u64 = 64;
/// The maximum iteration count between switches to another node, and between checks of the progress handle.
const BATCH_LENGTH: u32 = 1 << 12;

/// A nucleus to a small fraction of `half_diagonal`, within which its period's iterate is nearly linear.
pub(super) struct NucleusEstimate {
    pub period: u32,
    /// From the view's center.
    pub offset: ComplexExp,
    pub half_diagonal: ComplexExp,
    /// The derivative of the period's iterate.
    pub derivative: ComplexExp,
    pub size: ComplexExp,
}

struct QuadtreeNode {
    model: TaylorModel,
    /// A recent iteration at which the model has negligible error. Child nodes start there.
    checkpoint: TaylorModel,
    /// The last period at which the square had a single zero. Its multiples have the same one.
    known_period: Option<u32>,
    cycle_detector: CycleDetector,
}

impl QuadtreeNode {
    fn new(model: TaylorModel) -> Self {
        Self { model, checkpoint: model, known_period: None, cycle_detector: CycleDetector::INITIAL }
    }
}

enum NodeEvent {
    Inaccurate,
    /// Every orbit escapes, or that of the center has converged to a cycle.
    Finished,
    /// The node may contain a nucleus whose period is the current iteration.
    Zero,
}

/// The image's bounds, about its center.
struct ViewBounds {
    /// Takes an offset in units of `2^exponent` to coordinates that are ±1 at the image's edges.
    to_image: DMat2,
    exponent: i32,
}

impl ViewBounds {
    /// Whether the square with center `offset` may intersect the image.
    fn intersects(&self, offset: ComplexExp, half_diagonal: ComplexExp) -> bool {
        let [offset, half_diagonal] =
            [offset, half_diagonal].map(|z| z.in_units_of(self.exponent)).map(|z| DVec2::new(z.re, z.im));
        ((self.to_image * offset).abs() - self.to_image.abs() * half_diagonal).max_element() <= 1.0
    }
}

struct Search<'a> {
    reference: SearchReference,
    bounds: ViewBounds,
    min_exponent: i32,
    /// By the lowest period that each may still contain, then by creation order.
    queue: BTreeMap<(u32, u32), QuadtreeNode>,
    node_count: u32,
    step_count: u64,
    best: Option<NucleusEstimate>,
    progress: &'a Progress,
}

pub(super) async fn find_lowest_period(scene: &Scene, aspect: f64, progress: &Progress) -> Result<NucleusEstimate> {
    const MIN_BATCH_LENGTH: u32 = 8;
    let view = &scene.viewport;
    let height = view.height().narrow();
    let to_plane = view.transform().0 * DMat2::from_diagonal(DVec2::new(aspect, 1.0) * height.mantissa.re / 2.0);
    let half_diagonal =
        ComplexExp::new(Complex64::new(1.0, 1.0) * (to_plane.abs() * DVec2::ONE).max_element(), height.exponent);
    let mut max_period = scene.iterations.unwrap_or(0).clamp(MAX_NEUTRAL_PERIOD.into(), (u32::MAX - 1).into()) as u32;
    let mut reference = SearchReference::compute(view.center(), half_diagonal.exponent, max_period, progress).await?;
    if !reference.ranges.is_neutral() && max_period < MAX_PERIOD {
        max_period = MAX_PERIOD;
        if matches!(reference.ranges.ends[0].termination, Termination::Limit { .. }) {
            reference = SearchReference::compute(view.center(), half_diagonal.exponent, max_period, progress).await?;
        }
    }
    let mut search = Search {
        reference,
        bounds: ViewBounds { to_image: to_plane.inverse(), exponent: height.exponent },
        min_exponent: half_diagonal.exponent - MAX_DEPTH,
        queue: BTreeMap::from([((0, 0), QuadtreeNode::new(TaylorModel::new(ComplexExp::ZERO, half_diagonal)))]),
        node_count: 1,
        step_count: 0,
        best: None,
        progress,
    };
    let not_found =
        |period| Error::NotFound(format!("found no minibrot in view, up to period {period}; zoom out or move"));
    while let Some(((period, node_id), mut node)) = search.queue.pop_first() {
        let period_limit = search.best.as_ref().map_or(max_period, |best| best.period);
        let is_over_budget = search.node_count > MAX_NODE_COUNT
            || search.step_count > MAX_STEP_COUNT + STEPS_PER_PERIOD * u64::from(period);
        if period > period_limit || is_over_budget {
            return search.best.ok_or_else(|| not_found(period - 1));
        }
        progress.report(Stage::Search, 0.0)?;
        let last =
            period.saturating_add((period / MIN_BATCH_LENGTH).clamp(MIN_BATCH_LENGTH, BATCH_LENGTH)).min(period_limit);
        if search.advance_node(&mut node, last).await? {
            search.queue.insert((period.max(node.model.iteration + 1), node_id), node);
        }
    }
    search.best.ok_or_else(|| Error::NotFound("found no minibrot in view; move to a filament of the set".into()))
}

impl Search<'_> {
    /// Advances a node to iteration `last` or to its next zero, and returns whether it stays in the queue.
    async fn advance_node(&mut self, node: &mut QuadtreeNode, last: u32) -> Result<bool> {
        const MAX_RELATIVE_ERROR: f64 = 1.0 / 16.0;
        const MAX_QUADRATIC_RATIO: f64 = 0.25;
        const CHECKPOINT_INTERVAL: u32 = 32;
        const CHECKPOINT_ERROR: f64 = 1.0 / (1u64 << 48) as f64;
        let QuadtreeNode { model, checkpoint, known_period, cycle_detector } = &mut *node;
        let find_event = |model: &TaylorModel| {
            let may_be_zero = model.may_be_zero();
            if !model.is_accurate_to(MAX_RELATIVE_ERROR)
                || may_be_zero && model.quadratic_ratio().norm() > MAX_QUADRATIC_RATIO
            {
                return Some(NodeEvent::Inaccurate);
            }
            if model.has_escaped()
                || cycle_detector.update(model.z, model.z.mul_pow2(1), model.iteration, |_| true).is_some()
            {
                return Some(NodeEvent::Finished);
            }
            if may_be_zero && known_period.is_none_or(|known| !model.iteration.is_multiple_of(known)) {
                *known_period = Some(model.iteration);
                return Some(NodeEvent::Zero);
            }
            if model.iteration == checkpoint.iteration + CHECKPOINT_INTERVAL && model.is_accurate_to(CHECKPOINT_ERROR) {
                *checkpoint = *model;
            }
            None
        };
        let event = self.advance_until(model, last, find_event).await?;
        match event {
            Some(NodeEvent::Inaccurate) => self.split(node),
            Some(NodeEvent::Zero) => self.record_candidate(node).await?,
            Some(NodeEvent::Finished) | None => {}
        }
        Ok(matches!(event, Some(NodeEvent::Zero) | None))
    }

    /// Iterates `model` up to iteration `last`, or until `inspect`, which follows each iteration, returns `Some`.
    async fn advance_until<T>(
        &mut self,
        model: &mut TaylorModel,
        last: u32,
        mut inspect: impl FnMut(&TaylorModel) -> Option<T>,
    ) -> Result<Option<T>> {
        let mut result = None;
        while result.is_none() && model.iteration < last {
            self.progress.yield_if_expired().await?;
            let first = model.iteration;
            result = model.advance_batch(&self.reference, (last - first).min(BATCH_LENGTH), &mut inspect);
            self.step_count += u64::from(model.iteration - first);
        }
        Ok(result)
    }

    fn split(&mut self, node: &QuadtreeNode) {
        for (re, im) in [(0.5, 0.0), (0.0, 0.5), (-0.5, 0.0), (0.0, -0.5)] {
            let child = node.checkpoint.recenter(Complex64::new(re, im), 0.5);
            if child.half_diagonal.exponent >= self.min_exponent
                && self.bounds.intersects(child.offset, child.half_diagonal)
            {
                self.queue.insert((node.model.iteration, self.node_count), QuadtreeNode::new(child));
                self.node_count += 1;
            }
        }
    }

    /// Records the node's zero at its current iteration, if that is the best minibrot so far.
    async fn record_candidate(&mut self, node: &QuadtreeNode) -> Result<()> {
        /// Prevents measuring one minibrot again for each node near it.
        const LOG2_MARGIN: f64 = 1e-6;
        let period = node.model.iteration;
        let Some(root) = self.find_root(node).await? else { return Ok(()) };
        let is_better =
            |best: &NucleusEstimate| (period, root.offset.log2() + LOG2_MARGIN) < (best.period, best.offset.log2());
        if self.bounds.intersects(root.offset, ComplexExp::ZERO)
            && self.best.as_ref().is_none_or(is_better)
            && let Some(size) = self.estimate_size(&root).await?
        {
            let derivative = root.derivative() * root.half_diagonal.recip();
            self.best = Some(NucleusEstimate {
                period,
                offset: root.offset,
                half_diagonal: root.half_diagonal,
                derivative,
                size,
            });
        }
        Ok(())
    }

    /// The node's model recentered on its zero by Newton's method, unless that diverges.
    async fn find_root(&mut self, node: &QuadtreeNode) -> Result<Option<TaylorModel>> {
        const MAX_PASS_COUNT: usize = 12;
        const LOG2_TOLERANCE: i32 = -20;
        const MAX_DISTANCE: f64 = 1.5;
        let mut model = node.model;
        let mut u = Complex64::ZERO;
        for _ in 0..MAX_PASS_COUNT {
            let step = -(model.z * model.derivative().recip()).to_complex();
            // Halley's correction, from the quadratic term.
            let step = step / (1.0 + model.quadratic_ratio() * step);
            if step.norm() < pow2(LOG2_TOLERANCE) {
                return Ok(Some(model.recenter(step, 1.0)));
            }
            u += step;
            if !u.is_finite() || u.norm() > MAX_DISTANCE {
                break;
            }
            model = node.checkpoint.recenter(u, 1.0);
            self.advance_until(&mut model, node.model.iteration, |_| None::<()>).await?;
        }
        Ok(None)
    }

    /// The size and shape estimates: `None` for a bulb, and for a nucleus of lower period.
    async fn estimate_size(&mut self, root: &TaylorModel) -> Result<Option<ComplexExp>> {
        /// A larger `dz/du / z` means that an earlier iterate is zero.
        const MAX_LOG_DERIVATIVE_EXPONENT: i32 = 12;
        let mut model = TaylorModel::new(root.offset, root.half_diagonal);
        // The derivative by the first iterate, and the derivative of its logarithm by `u`.
        let mut multiplier = ComplexExp::ONE;
        let mut multiplier_log_derivative = ComplexExp::ZERO;
        let find_earlier_zero = |model: &TaylorModel| {
            let log_derivative = model.derivative() * model.z.recip();
            multiplier = multiplier * model.z.mul_pow2(1);
            multiplier_log_derivative = multiplier_log_derivative + log_derivative;
            (model.z == ComplexExp::ZERO || log_derivative.exponent > MAX_LOG_DERIVATIVE_EXPONENT).then_some(())
        };
        if self.advance_until(&mut model, root.iteration - 1, find_earlier_zero).await?.is_some() {
            return Ok(None);
        }
        self.advance_until(&mut model, root.iteration, |_| None::<()>).await?;
        let relative_size = (multiplier * model.derivative()).recip();
        // Near 0 for a cardioid, and near 1 for a disk.
        let shape = -((multiplier_log_derivative + model.quadratic_ratio().into()) * relative_size).to_complex();
        Ok((shape.re < 0.5).then(|| relative_size * root.half_diagonal))
    }
}
