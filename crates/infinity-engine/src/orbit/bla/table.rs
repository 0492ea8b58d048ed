//! The BLA table: a hierarchy of steps between the local minima of `|Z|`.
//!
//! Samples rebase at such points, and the orbit's periods run from one to the next. Each level keeps the minima of the
//! level below. Rebasing always leads to an orbit's first node, which has the longest valid step for each `|dz|`.

use std::ops::Range;

use num_complex::Complex64;

use crate::error::Result;
use crate::number::{ComplexExp, LOG2_SCALE};
use crate::orbit::bla::step::{BlaBounds, BlaStep, SpanCoefficients};
use crate::parallel;
use crate::progress::Progress;
use crate::task::block_on;

/// [`BlaTable::lookup`] has one entry per `2^LOOKUP_SHIFT` orbit points.
pub(crate) const LOOKUP_SHIFT: u32 = 5;
/// A smaller point loses digits as an unscaled `f32`, so it is always a node.
const MIN_UNSCALED_MAGNITUDE: i32 = -60 * LOG2_SCALE;

/// Replaces the stored point at an orbit's end and before a gap, so that the escape test of the unscaled loop stops
/// there. The point's node has its value.
pub(in crate::orbit) const SENTINEL_POINT: Complex64 = Complex64::new(1e15, 0.0);

/// An orbit point at which BLA steps start.
#[derive(Clone, Debug)]
pub(crate) struct BlaNode {
    pub z: ComplexExp,
    pub index: u32,
    /// The iterations from a fixed origin. It exceeds `index` after a gap.
    pub iteration: u64,
    /// Indices into [`BlaTable::steps`], shortest step first.
    pub steps: Range<u32>,
}

/// The lowest level: a node, and the coefficients from the point after it to the next node.
pub(in crate::orbit) struct BlaLeaf<C: SpanCoefficients> {
    index: u32,
    iteration: u64,
    point: C::Point,
    coefficients: Option<Box<C>>,
}

impl<C: SpanCoefficients> BlaLeaf<C> {
    pub fn from_gap(index: u32, iteration: u64, point: C::Point, coefficients: C) -> Self {
        Self { index, iteration, point, coefficients: Some(Box::new(coefficients)) }
    }

    pub fn from_last_point(index: u32, iteration: u64, point: C::Point) -> Self {
        Self { index, iteration, point, coefficients: None }
    }
}

/// Splits the indices of `magnitudes` at local minima, mostly `window` to `4 * window` apart, and below `threshold`.
fn split_at_minima(magnitudes: &[i32], window: usize, threshold: i32) -> Vec<Range<usize>> {
    let mut ranges = Vec::with_capacity(magnitudes.len() / window + 1);
    let mut start = 0;
    while start < magnitudes.len() {
        let mut end = magnitudes.len();
        let mut minimum = i32::MAX;
        for (index, &magnitude) in magnitudes.iter().enumerate().take(start + 4 * window + 1).skip(start + 1) {
            if magnitude < threshold {
                end = index;
                break;
            }
            if index >= end + window {
                break;
            }
            if magnitude < minimum && (index >= start + window || magnitude < magnitudes[start]) {
                end = index;
                minimum = magnitude;
            }
        }
        ranges.push(start..end);
        start = end;
    }
    ranges
}

/// The leaves of the part of an orbit that starts at `first_index`. They have coefficients only with `use_bla`.
pub(in crate::orbit) fn build_leaves<C: SpanCoefficients>(
    first_index: u32,
    first_iteration: u64,
    orbit: &[C::Point],
    use_bla: bool,
) -> Vec<BlaLeaf<C>> {
    const MIN_WINDOW: usize = 8;
    const MAX_WINDOW: usize = 512;
    // Samples mostly pass high indices in long steps, so leaves are longer there.
    let window = (first_iteration.min(first_index.into()) as usize / MIN_WINDOW).isqrt().clamp(MIN_WINDOW, MAX_WINDOW);
    let magnitudes: Vec<_> = orbit.iter().map(|point| C::get_z(point).log2_fixed()).collect();
    let build_leaf = |Range { start, end }: Range<usize>| BlaLeaf {
        index: first_index + start as u32,
        iteration: first_iteration + start as u64,
        point: orbit[start],
        coefficients: use_bla.then(|| C::from_orbit(&orbit[start + 1..end])).flatten().map(Box::new),
    };
    let window = if use_bla { window } else { orbit.len().max(1) };
    split_at_minima(&magnitudes, window, MIN_UNSCALED_MAGNITUDE).into_iter().map(build_leaf).collect()
}

/// The iterations from the point after node `from` to node `to`.
struct Span<C: SpanCoefficients> {
    from: u32,
    /// The point at `from`.
    point: C::Point,
    to: u32,
    coefficients: Option<Box<C>>,
}

/// When a sample leaves unscaled iteration to look up a BLA step.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct BlaLookupThresholds {
    /// When both components of `Z + dz` are below this.
    pub near_zero: f32,
    /// When `log2 |Z / dz|` exceeds this, in units of `1 / LOG2_SCALE`.
    pub small_delta: i32,
}

impl BlaLookupThresholds {
    /// The thresholds that look up a step wherever either does.
    pub fn merge(self, other: Self) -> Self {
        Self { near_zero: self.near_zero.max(other.near_zero), small_delta: self.small_delta.min(other.small_delta) }
    }
}

#[derive(Debug, Default)]
pub(crate) struct BlaTable {
    pub nodes: Vec<BlaNode>,
    pub steps: Vec<BlaStep>,
    /// For each group of `2^LOOKUP_SHIFT` points: the first node from there on, and a bit mask of its nodes.
    pub lookup: Vec<[u32; 2]>,
}

impl BlaTable {
    /// Adds the `leaves` of one orbit, which end with its last point.
    pub(in crate::orbit) async fn append<C: SpanCoefficients>(
        &mut self,
        leaves: Vec<BlaLeaf<C>>,
        progress: &Progress,
    ) -> Result<()> {
        const MAX_SERIAL_LEAF_COUNT: usize = 100;
        if leaves.len() <= MAX_SERIAL_LEAF_COUNT || progress.is_time_sliced() {
            return self.build(leaves, progress).await;
        }
        parallel::run_in_pool(|| block_on(self.build(leaves, progress)))
    }

    async fn build<C: SpanCoefficients>(&mut self, leaves: Vec<BlaLeaf<C>>, progress: &Progress) -> Result<()> {
        const STEPS_PER_TASK: usize = 256;
        let first = self.nodes.len() as u32;
        self.nodes.extend(leaves.iter().map(|leaf| BlaNode {
            z: C::get_z(&leaf.point),
            index: leaf.index,
            iteration: leaf.iteration,
            steps: 0..0,
        }));
        let last = self.nodes.len() as u32 - 1;
        for node in first..=last {
            let index = self.nodes[node as usize].index;
            let group = (index >> LOOKUP_SHIFT) as usize;
            self.lookup.resize(group + 1, [node, 0]);
            self.lookup[group][1] |= 1 << (index % (1 << LOOKUP_SHIFT));
        }

        let to_span = |(from, leaf): (u32, BlaLeaf<C>)| Span {
            from,
            point: leaf.point,
            to: from + 1,
            coefficients: leaf.coefficients,
        };
        let mut spans: Vec<_> = (first..last).zip(leaves).map(to_span).collect();
        let mut level: Vec<_> = (0..spans.len()).collect();
        while level.len() > 1 {
            level = merge_level(&mut spans, &level, progress).await?;
        }
        let mut sorted: Vec<_> = spans.iter().filter(|span| span.coefficients.is_some()).collect();
        sorted.sort_by_key(|span| span.from);
        let mut spans_by_node = vec![&sorted[..0]; (last - first) as usize + 1];
        for group in sorted.chunk_by(|a, b| a.from == b.from) {
            spans_by_node[(group[0].from - first) as usize] = group;
        }
        let initial_steps = build_initial_steps(&spans_by_node, first, progress).await?;
        let initial_steps: Vec<_> = initial_steps.iter().collect();
        spans_by_node[0] = &initial_steps;
        let mut selected = Vec::with_capacity(sorted.len() + initial_steps.len());
        for (node, spans) in (first as usize..).zip(spans_by_node) {
            let start = (self.steps.len() + selected.len()) as u32;
            for Span { to, coefficients, .. } in spans {
                let length = self.nodes[*to as usize].iteration - self.nodes[node].iteration - 1;
                let is_gap = *to as usize == node + 1 && self.has_gap_after(node);
                selected
                    .extend(coefficients.as_deref().filter(|_| length > 0).map(|value| (value, length, *to, is_gap)));
            }
            self.nodes[node].steps = start..(self.steps.len() + selected.len()) as u32;
        }
        let steps = progress
            .map(selected, STEPS_PER_TASK, |(value, length, to, is_gap)| {
                let mut step = value.build_step(length, to);
                step.radius.is_gap = is_gap;
                step
            })
            .await?;
        if self.steps.is_empty() {
            self.steps = steps;
        } else {
            self.steps.extend(steps);
        }
        Ok(())
    }

    /// The first node at or after orbit point `index`.
    #[inline(always)]
    pub fn find_node(&self, index: u32) -> usize {
        let [first, mask] = self.lookup[(index >> LOOKUP_SHIFT) as usize];
        (first + (mask & ((1 << (index % (1 << LOOKUP_SHIFT))) - 1)).count_ones()) as usize
    }

    /// Whether the points between `node` and the next are skipped. Only a node's own steps cross them.
    #[inline(always)]
    pub fn has_gap_after(&self, node: usize) -> bool {
        matches!(&self.nodes[node..], [from, to, ..] if to.iteration - from.iteration > u64::from(to.index - from.index))
    }

    pub fn steps_from(&self, node: usize) -> &[BlaStep] {
        let Range { start, end } = self.nodes[node].steps;
        &self.steps[start as usize..end as usize]
    }

    /// The thresholds for samples with offsets up to `log2_dc`, in units of `1 / LOG2_SCALE`, that rebase onto the
    /// orbit at `critical_start`, whose first line has `degree`.
    pub fn compute_thresholds(
        &self,
        critical_start: u32,
        degree: u32,
        log2_dc: i32,
        extra_bits: i32,
    ) -> BlaLookupThresholds {
        /// A shorter step saves less than leaving the unscaled loop costs.
        const MIN_STEP_LENGTH: u64 = 32;
        /// The most that one unscaled iteration may shrink `dz`, as a power of two.
        const MAX_CONTRACTION_BITS: f32 = 20.0;
        const EAGER_SMALL_DELTA: i32 = 6 * LOG2_SCALE;
        const LAZY_SMALL_DELTA: i32 = 24 * LOG2_SCALE;
        let min_near_zero = (-MAX_CONTRACTION_BITS / (degree - 1) as f32).exp2();
        let initial_steps = self.steps_from(self.find_node(critical_start));
        let step = initial_steps.iter().find(|step| step.length >= MIN_STEP_LENGTH).or(initial_steps.last());
        match step.map(|step| step.radius.tighten(extra_bits)) {
            // After rebasing, `dz` is raised to the degree before the BLA step applies.
            Some(BlaBounds { max_dz, max_dc }) if log2_dc < max_dc => BlaLookupThresholds {
                near_zero: (max_dz as f32 / (degree as i32 * LOG2_SCALE) as f32 - 0.25).exp2().max(min_near_zero),
                small_delta: EAGER_SMALL_DELTA,
            },
            _ => BlaLookupThresholds { near_zero: min_near_zero, small_delta: LAZY_SMALL_DELTA },
        }
    }
}

/// Merges groups of the `spans` that `level` indexes, appends the results, and returns the next level's indices.
async fn merge_level<C: SpanCoefficients>(
    spans: &mut Vec<Span<C>>,
    level: &[usize],
    progress: &Progress,
) -> Result<Vec<usize>> {
    const GROUPS_PER_TASK: usize = 24;
    let magnitudes: Vec<_> = level.iter().map(|&span| C::get_z(&spans[span].point).log2_fixed()).collect();
    let mut groups = split_at_minima(&magnitudes, 2, i32::MIN);
    if groups.len() == level.len() {
        groups = (0..level.len()).step_by(2).map(|start| start..(start + 2).min(level.len())).collect();
    }
    // A group of one span gives `Err` with the index of that span.
    let merge_group = |group: Range<usize>| {
        let head = &spans[level[group.start]];
        let tail = &level[group.start + 1..group.end];
        let to = spans[*tail.last().ok_or(level[group.start])?].to;
        let merge = |a: C, &next: &usize| a.merge(spans[next].point, spans[next].coefficients.as_ref()?);
        let merged = head.coefficients.as_deref().and_then(|&first| tail.iter().try_fold(first, merge));
        Ok(Span { from: head.from, point: head.point, to, coefficients: merged.map(Box::new) })
    };
    let merged = progress.map(groups, GROUPS_PER_TASK, merge_group).await?;
    let store = |merged: Result<Span<C>, usize>| {
        merged.map(|span| spans.push(span)).map_or_else(|index| index, |()| spans.len() - 1)
    };
    Ok(merged.into_iter().map(store).collect())
}

/// The spans from node `first`: for each validity radius, the longest one before that radius halves.
async fn build_initial_steps<C: SpanCoefficients>(
    by_node: &[&[&Span<C>]],
    first: u32,
    progress: &Progress,
) -> Result<Vec<Span<C>>> {
    let get_max_dc = |coefficients: &C| coefficients.validity_radius().tighten(0).max_dc;
    let mut steps = Vec::new();
    let Some(&&Span { mut to, point, coefficients: Some(ref leaf), .. }) = by_node[0].first() else { return Ok(steps) };
    let mut current = **leaf;
    let mut scale = current.scale();
    let mut max_dc = get_max_dc(&current);
    loop {
        progress.yield_if_expired().await?;
        let candidates = by_node[(to - first) as usize];
        let extend = |span: &&Span<C>| Some((current.merge(span.point, span.coefficients.as_ref()?)?, span.to));
        let may_keep_radius = |span: &&&Span<C>| {
            span.coefficients.as_ref().is_some_and(|next| current.estimate_merged_scale(span.point, next) >= scale)
        };
        let keeps_radius =
            |(merged, _): &(C, u32)| merged.scale() >= scale - 1 && get_max_dc(merged) >= max_dc - 2 * LOG2_SCALE;
        let longest = candidates.iter().rev().filter(may_keep_radius).filter_map(extend).find(keeps_radius);
        if let Some(extended) = longest {
            (current, to) = extended;
            continue;
        }
        steps.push(Span { from: first, point, to, coefficients: Some(Box::new(current)) });
        let Some(extended) = candidates.first().and_then(extend) else { return Ok(steps) };
        (current, to) = extended;
        scale = scale.min(current.scale());
        max_dc = max_dc.min(get_max_dc(&current));
    }
}
