use std::sync::Mutex;
use std::time::Duration;

use num_complex::Complex64;
use web_time::Instant;

use crate::error::Result;
use crate::number::ComplexExp;
use crate::orbit::arithmetic::dispatch::AnyArithmetic;
use crate::orbit::arithmetic::interface::GUARD_BITS;
use crate::orbit::bla::{BlaCoefficients, BlaLeaf, BlaTable, GeneralCoefficients, SENTINEL_POINT, build_leaves};
use crate::orbit::builder::{OrbitEnd, OrbitJob, OrbitParams, OrbitRanges, OrbitSink, Termination, compute_orbits};
use crate::orbit::general::OrbitValues;
use crate::orbit::series::SeriesJob;
use crate::parallel::{lock, run_pipeline};
use crate::progress::{Progress, Stage};

/// The number of points that one task turns into BLA leaves.
const CHUNK_LENGTH: usize = 1024;

/// The reference orbits of a view in `f64`, and their BLA table.
#[derive(Debug)]
pub(crate) struct Reference {
    pub params: OrbitParams,
    /// For a formula other than `z^2 + c`, these are the `values` without their exponents.
    pub points: Vec<Complex64>,
    pub values: OrbitValues,
    pub ranges: OrbitRanges,
    /// Without `has_bla` it has no steps, but its nodes still hold the points that need an exponent.
    pub bla: BlaTable,
    /// The time spent on the table after the orbits were complete.
    pub table_time: Duration,
    pub has_bla: bool,
}

impl Reference {
    /// Computes the orbits, while other cores build the BLA leaves.
    ///
    /// A long orbit is also computed with gaps, and whichever job ends first is used. They alternate by counted work,
    /// so the choice does not depend on timing.
    pub async fn compute(params: &OrbitParams, use_bla: bool, progress: &Progress) -> Result<Self> {
        /// The length from which gaps may win, and the stepwise iterations in each round.
        const ROUND_LENGTH: u64 = 1 << 20;
        /// What the job with gaps may spend in each round, beyond the iterations that it covers.
        const ROUND_BUDGET: u64 = ROUND_LENGTH / 4;
        if !params.fractal.formula.is_quadratic() {
            return Self::compute_general(params, use_bla, progress).await;
        }
        progress.report(Stage::Reference, 0.0)?;
        let mut builder = ReferenceBuilder::new(use_bla);
        let mut job = OrbitJob::new(params, AnyArithmetic::select_fastest);
        let allows_gaps = use_bla && params.max_log2_gap_offset.is_some() && !params.fractal.is_julia();
        let mut series_job = None;
        let mut round = 1;
        let end = loop {
            if let Some(end) = job.resume(round * ROUND_LENGTH, &mut builder, progress).await? {
                break end;
            }
            if allows_gaps {
                let series_job = series_job.get_or_insert_with(|| SeriesJob::new(&job.config));
                if let Some(end) = series_job.run(round * ROUND_BUDGET, progress).await? {
                    builder = ReferenceBuilder::from_series_job(series_job);
                    break end;
                }
            }
            round += 1;
        };
        let ranges = job.append_critical_orbits(end, &mut builder, progress).await?;
        builder.build(params, ranges, progress).await
    }

    async fn compute_general(params: &OrbitParams, use_bla: bool, progress: &Progress) -> Result<Self> {
        let formula = &params.fractal.formula;
        let mut values = OrbitValues::new(formula);
        let ranges = compute_orbits(params, AnyArithmetic::select_fastest, &mut values, progress).await?;
        let start_time = Instant::now();
        let mut points: Vec<_> = values.values.iter().map(|value| value.narrow().to_complex()).collect();
        let mut bla = BlaTable::default();
        for (start, end) in ranges.iter() {
            let first_line_index = ranges.critical_starts.iter().position(|&index| index == start).unwrap_or(0);
            let linearize = |index: u32| {
                formula.get_line(u64::from(index - start) + first_line_index as u64).linearize(values.get(index))
            };
            let build_chunk = |first: u32| {
                let orbit: Vec<_> = (first..end.index).take(CHUNK_LENGTH).map(linearize).collect();
                build_leaves::<GeneralCoefficients>(first, (first - start).into(), &orbit, use_bla)
            };
            let chunks = progress.map((start..end.index).step_by(CHUNK_LENGTH).collect(), 1, build_chunk).await?;
            let last = BlaLeaf::from_last_point(end.index, end.iteration, linearize(end.index));
            bla.append(chunks.into_iter().flatten().chain([last]).collect(), progress).await?;
            points[end.index as usize * values.stride] = SENTINEL_POINT;
        }
        let table_time = start_time.elapsed();
        Ok(Self { params: params.clone(), points, values, ranges, bla, table_time, has_bla: use_bla })
    }

    /// The number of points in all orbits.
    pub fn point_count(&self) -> u32 {
        self.ranges.ends.last().map_or(0, |end| end.index + 1)
    }

    /// The last iteration at which the reference point's orbit comes far closer to zero than ever before, or else 1.
    pub fn find_minibrot_period(&self) -> u64 {
        const MIN_APPROACH_BITS: i32 = 8;
        let mut period = 1;
        let mut min_exponent = 0;
        for node in self.bla.nodes.iter().skip(1).take_while(|node| node.index <= self.ranges.ends[0].index) {
            if node.z.exponent < min_exponent - MIN_APPROACH_BITS {
                period = node.iteration;
            }
            min_exponent = min_exponent.min(node.z.exponent);
        }
        period
    }

    /// Whether the stored orbit skips points.
    pub fn has_gaps(&self) -> bool {
        self.ranges.ends[0].iteration > self.ranges.ends[0].index.into()
    }

    /// Whether computing `requested` would give these same orbits.
    pub fn matches_exactly(&self, requested: &OrbitParams, use_bla: bool) -> bool {
        let iteration_limit = requested.iteration_limit;
        let ends_before_limit =
            |end: &OrbitEnd| !matches!(end.termination, Termination::Limit { .. }) && end.iteration < iteration_limit;
        let has_same_length =
            self.params.iteration_limit == iteration_limit || self.ranges.ends.iter().all(ends_before_limit);
        has_same_length
            && self.has_bla == use_bla
            && *requested == OrbitParams { iteration_limit, ..self.params.clone() }
    }

    /// Whether these orbits are long and precise enough for `requested`, whose reference point is nearby.
    pub fn is_reusable_for(&self, requested: &OrbitParams, use_bla: bool) -> bool {
        /// The nucleus may be `2^MARGIN_BITS` times as far from the reference point as a new orbit would allow.
        const MARGIN_BITS: i32 = 3;
        let log2_margin = requested.log2_pixel_size + MARGIN_BITS;
        let is_long_enough = self.ranges.ends.iter().all(|end| match end.termination {
            Termination::Escaped | Termination::Cycle { .. } => true,
            Termination::Limit { .. } => self.params.iteration_limit >= requested.iteration_limit,
            Termination::Period { .. } if requested.fractal.is_julia() => log2_margin > self.params.log2_pixel_size,
            Termination::Period { log2_distance } => {
                requested.log2_view_radius.is_some_and(|log2_radius| log2_distance < log2_margin + log2_radius)
            }
        });
        let is_precise_enough = requested.log2_pixel_size + GUARD_BITS / 4 >= self.params.log2_pixel_size;
        let covers_offsets = !self.has_gaps()
            || requested.max_log2_gap_offset <= self.params.max_log2_gap_offset.map(|offset| offset + MARGIN_BITS);
        is_long_enough
            && is_precise_enough
            && covers_offsets
            && self.params.fractal == requested.fractal
            && self.has_bla == use_bla
    }
}

/// Consecutive orbit points, or the BLA leaves built from them.
struct Chunk<T> {
    first_index: usize,
    items: Vec<T>,
}

/// Converts points to `f64`, and groups them into chunks.
pub(super) struct PointWriter {
    points: Vec<Complex64>,
    pending: Vec<ComplexExp>,
}

/// Queues a chunk to be turned into leaves.
pub(super) struct ChunkQueue<'a>(&'a dyn Fn(Chunk<ComplexExp>));

impl PointWriter {
    #[inline(always)]
    pub fn push(&mut self, z: ComplexExp, queue: &ChunkQueue) {
        if self.pending.len() == CHUNK_LENGTH {
            let items = std::mem::replace(&mut self.pending, Vec::with_capacity(CHUNK_LENGTH));
            queue.0(Chunk { first_index: self.points.len() - CHUNK_LENGTH, items });
        }
        self.points.push(z.to_complex());
        self.pending.push(z);
    }
}

/// A [`Reference`] under construction.
pub(super) struct ReferenceBuilder {
    use_bla: bool,
    writer: PointWriter,
    /// In order of completion.
    leaves: Mutex<Vec<Chunk<BlaLeaf<BlaCoefficients>>>>,
}

impl ReferenceBuilder {
    pub fn new(use_bla: bool) -> Self {
        let writer = PointWriter { points: Vec::new(), pending: Vec::with_capacity(CHUNK_LENGTH) };
        Self { use_bla, writer, leaves: Mutex::default() }
    }

    /// Takes the points and the leaves of a job that has ended.
    pub fn from_series_job(job: &mut SeriesJob) -> Self {
        let writer = PointWriter { points: std::mem::take(&mut job.points), pending: Vec::new() };
        let leaves = Mutex::new(vec![Chunk { first_index: 0, items: std::mem::take(&mut job.leaves) }]);
        Self { use_bla: true, writer, leaves }
    }

    /// Builds leaves from the points that `produce` pushes. It returns `Some` once it has pushed an orbit's last point.
    pub fn write(
        &mut self,
        produce: impl FnOnce(&mut PointWriter, &ChunkQueue) -> Result<Option<OrbitEnd>>,
    ) -> Result<Option<OrbitEnd>> {
        let Self { use_bla, writer, leaves } = self;
        let build_chunk = |first_index: usize, points: &[ComplexExp], last: Option<BlaLeaf<BlaCoefficients>>| {
            let mut items = build_leaves(first_index as u32, first_index as u64, points, *use_bla);
            items.extend(last);
            lock(leaves).push(Chunk { first_index, items });
        };
        let consume = |chunk: Chunk<ComplexExp>| build_chunk(chunk.first_index, &chunk.items, None);
        run_pipeline(consume, |submit| {
            let end = produce(writer, &ChunkQueue(submit))?;
            if let (Some(end), Some((&z, points))) = (end, writer.pending.split_last()) {
                let index = end.index as usize;
                build_chunk(
                    index - points.len(),
                    points,
                    Some(BlaLeaf::from_last_point(end.index, end.index.into(), z)),
                );
                writer.points[index] = SENTINEL_POINT;
                writer.pending.clear();
            }
            Ok(end)
        })
    }

    pub async fn build(self, params: &OrbitParams, ranges: OrbitRanges, progress: &Progress) -> Result<Reference> {
        let start_time = Instant::now();
        let mut chunks = std::mem::take(&mut *lock(&self.leaves));
        chunks.sort_by_key(|chunk| chunk.first_index);
        let critical =
            chunks.split_off(chunks.partition_point(|chunk| chunk.first_index < ranges.critical_starts[0] as usize));
        let mut bla = BlaTable::default();
        for chunks in [chunks, critical] {
            let mut leaves = Vec::with_capacity(chunks.iter().map(|chunk| chunk.items.len()).sum());
            chunks.into_iter().for_each(|chunk| leaves.extend(chunk.items));
            if !leaves.is_empty() {
                bla.append(leaves, progress).await?;
            }
        }
        let table_time = start_time.elapsed();
        let points = self.writer.points;
        Ok(Reference {
            params: params.clone(),
            points,
            values: OrbitValues::default(),
            ranges,
            bla,
            table_time,
            has_bla: self.use_bla,
        })
    }
}

impl OrbitSink for ReferenceBuilder {
    fn truncate_points(&mut self, length: usize) {
        self.writer.points.truncate(length);
        lock(&self.leaves).retain(|chunk| chunk.first_index < length);
    }

    fn fill(&mut self, job: &mut OrbitJob, progress: &Progress) -> Result<Option<OrbitEnd>> {
        self.write(|writer, queue| {
            job.run::<Complex64>(
                progress,
                #[inline(always)]
                |_, z| writer.push(z, queue),
            )
        })
    }
}
