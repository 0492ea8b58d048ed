//! The search for an automatic iteration limit.

use std::ops::RangeInclusive;

use glam::DVec2;

use crate::cpu::SampleResult;
use crate::geometry::Tile;
use crate::limits;
use crate::orbit::reference::Reference;

const MIN_LIMIT: u64 = 1 << 10;
/// The highest limit for a reference orbit that is stored whole.
const MAX_STORED_LIMIT: u64 = 1 << 30;
/// A reference orbit with gaps may have any limit while it has fewer points than this.
const MAX_POINT_COUNT_WITH_GAPS: usize = 1 << 17;
/// The ratio of the limit to the highest count of a probe, and of each round's limit to the previous one.
const HEADROOM: u64 = 4;
/// The maximum number of unfinished probes at which the search counts as converged.
const NEGLIGIBLE_PROBE_COUNT: usize = 2;
/// After a round of more steps than this, only one probe in [`HEADROOM`] goes on, down to one SIMD packet.
const SUBSAMPLING_STEPS: u64 = 1 << 22;
const MIN_PROBE_COUNT: usize = 8;
/// A round of more steps is the last one: if some probe has escaped, and if none has.
const MAX_STEPS_AFTER_ESCAPE: u64 = 1 << 24;
const MAX_STEPS: u64 = 1 << 27;
/// For a view that does not expand, the limit is this many periods of the minibrot that it is in, within these bounds.
const MAX_NEUTRAL_PERIOD_COUNT: u64 = 1 << 12;
const NEUTRAL_LIMITS: RangeInclusive<u64> = 1 << 22..=1 << 26;
/// Chaotic probes never finish, and a few escape at any count. So the search also ends at a round in which probes take
/// this many steps each, and at most one in so many escapes: of all probes, and of those that are left.
const MAX_CHAOTIC_STEPS: u64 = 1 << 13;
const CHAOTIC_PROBES_PER_ESCAPE: usize = 100;
const UNFINISHED_PROBES_PER_ESCAPE: usize = 8;
/// Bounds on the limit of a view in which no probe escapes, and on the steps that a sample takes to reach it.
const MAX_INTERIOR_LIMIT: u64 = 1 << 20;
const MAX_INTERIOR_STEPS: u64 = 1 << 12;

/// Probe positions for `area`: its center, `count` inside it, and a quarter as many on its border.
///
/// The exterior of the set is connected, so even a thin part of it crosses the border.
pub(super) fn generate_probes(area: Tile, count: u32) -> Vec<DVec2> {
    let project_to_border = |position: DVec2| {
        let offset = position - area.center();
        area.center() + offset / (offset.abs() / (area.size_as_dvec2() / 2.0)).max_element()
    };
    let border = area.generate_r2_points(count / 4).map(project_to_border);
    [area.center()].into_iter().chain(area.generate_r2_points(count)).chain(border).collect()
}

/// The limit at which the search ends, which bounds the memory of `reference`.
fn get_max_limit(reference: &Reference) -> u64 {
    if reference.has_gaps() && reference.points.len() < MAX_POINT_COUNT_WITH_GAPS {
        limits::ITERATIONS
    } else if reference.ranges.is_neutral() {
        reference
            .find_minibrot_period()
            .saturating_mul(MAX_NEUTRAL_PERIOD_COUNT)
            .clamp(*NEUTRAL_LIMITS.start(), *NEUTRAL_LIMITS.end())
    } else {
        MAX_STORED_LIMIT
    }
}

/// Iterates probes to ever higher limits, until almost none is unfinished.
///
/// A gap in the counts ends the search only once almost no probe is unfinished: in a Julia set near a parabolic
/// parameter, a large region escapes long after the rest.
pub(super) struct LimitSearch {
    /// The probes and the limit of the next round. The search ends when there are none.
    pub positions: Vec<DVec2>,
    pub round_limit: u64,
    interior_limit: u64,
    max_count: Option<u64>,
    is_subsampled: bool,
    /// The highest limit that the search may return.
    max_limit: u64,
    probe_count: usize,
}

impl LimitSearch {
    pub fn new(positions: Vec<DVec2>) -> Self {
        let round_limit = HEADROOM * MIN_LIMIT;
        Self {
            probe_count: positions.len(),
            positions,
            round_limit,
            interior_limit: round_limit,
            max_count: None,
            is_subsampled: false,
            max_limit: MAX_STORED_LIMIT,
        }
    }

    /// Takes a round's results, and the reference that it used.
    pub fn finish_round(&mut self, results: &[SampleResult], step_count: u64, reference: &Reference) {
        self.max_limit = if reference.has_gaps() { limits::ITERATIONS } else { MAX_STORED_LIMIT };
        let limit = self.round_limit;
        if limit <= MAX_INTERIOR_LIMIT && step_count <= MAX_INTERIOR_STEPS * results.len() as u64 {
            self.interior_limit = limit;
        }
        let escaped = results.iter().filter(|result| result.texel.smooth().is_some());
        let escaped_count = escaped.clone().count();
        let steps_per_probe = step_count / results.len().max(1) as u64;
        self.max_count = self.max_count.max(escaped.map(|result| result.texel.decode().0).max());
        let mut results = results.iter();
        self.positions.retain(|_| results.next().is_some_and(SampleResult::is_unfinished));
        let unfinished_count = self.positions.len();

        let has_count_gap = self.max_count.is_some_and(|count| count <= limit / HEADROOM.pow(2));
        let is_converged = has_count_gap && !self.is_subsampled && unfinished_count <= NEGLIGIBLE_PROBE_COUNT;
        let max_steps = if self.max_count.is_some() { MAX_STEPS_AFTER_ESCAPE } else { MAX_STEPS };
        let is_over_budget = step_count > max_steps && unfinished_count <= MIN_PROBE_COUNT;
        let is_chaotic = reference.params.fractal.formula.has_chaotic_regions()
            && self.max_count.is_some()
            && steps_per_probe >= MAX_CHAOTIC_STEPS
            && escaped_count * CHAOTIC_PROBES_PER_ESCAPE <= self.probe_count
            && escaped_count * UNFINISHED_PROBES_PER_ESCAPE <= unfinished_count;
        if is_chaotic {
            self.max_limit = self.max_limit.min(limit);
        }
        if is_chaotic || is_converged || is_over_budget || limit >= get_max_limit(reference) {
            return self.positions.clear();
        }
        if step_count > SUBSAMPLING_STEPS && unfinished_count > MIN_PROBE_COUNT {
            let count = (unfinished_count / HEADROOM as usize).max(MIN_PROBE_COUNT);
            self.positions = (0..count).map(|index| self.positions[index * unfinished_count / count]).collect();
            self.is_subsampled = true;
        }
        self.round_limit *= HEADROOM;
    }

    pub fn get_limit(&self) -> u64 {
        let add_headroom =
            |count: u64| (count.min(self.max_limit / HEADROOM) * HEADROOM).next_power_of_two().max(MIN_LIMIT);
        self.max_count.map_or(self.interior_limit, add_headroom)
    }
}
