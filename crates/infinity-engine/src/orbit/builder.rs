//! The resumable computation of reference orbits: the precision of each iteration, and where an orbit ends.

use crate::error::Result;
use crate::formula::Fractal;
use crate::limits;
use crate::number::{ComplexDDExp, ComplexExp, DDExp, Point, SplitComplex};
use crate::orbit::arithmetic::dispatch::{AnyArithmetic, ArithmeticSelector, dispatch_arithmetic};
use crate::orbit::arithmetic::interface::{GUARD_BITS, OrbitArithmetic};
use crate::orbit::bla::BlaCoefficients;
use crate::orbit::cycle::CycleDetector;
use crate::orbit::derivative::ScaledDerivative;
use crate::orbit::general::{GeneralOrbit, OrbitValues};
use crate::progress::{Progress, Stage};
use crate::scene::Viewport;

/// The shortest orbit that ends at a period or a cycle. Samples leave their fast loop at the end of an orbit.
pub(super) const MIN_PERIODIC_LENGTH: u32 = 128;

/// The parameters that determine a view's reference orbits.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct OrbitParams {
    /// The origin of sample offsets.
    pub reference_point: Point,
    pub fractal: Fractal,
    pub iteration_limit: u64,
    pub log2_pixel_size: i32,
    /// In pixels. The orbit may end once the image of this disk covers zero. `None` disables period detection.
    pub log2_view_radius: Option<i32>,
    /// Bounds the offsets of samples, times the view's anisotropy, as a power of two. `None` forbids gaps.
    pub max_log2_gap_offset: Option<i32>,
}

/// The minimum width of a sample of `viewport` on a grid of `row_count` rows, as a real number.
pub(crate) fn compute_sample_size(viewport: &Viewport, row_count: u32) -> ComplexDDExp {
    let height = viewport.height();
    let (min_scale, _) = viewport.transform().singular_values();
    let mantissa = height.re * min_scale / f64::from(row_count).into();
    ComplexDDExp::from_parts(DDExp { mantissa, exponent: height.exponent }, DDExp::ZERO)
}

/// Why an orbit ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Termination {
    Escaped,
    /// It reached the iteration limit. It is neutral if the derivative was growing only polynomially.
    Limit {
        is_neutral: bool,
    },
    /// The view contains a preimage of zero, at `2^log2_distance` from the reference point.
    Period {
        log2_distance: i32,
    },
    /// The last point repeats the one at `start_index`.
    Cycle {
        start_index: u32,
    },
}

/// The last point of an orbit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct OrbitEnd {
    pub index: u32,
    /// The orbit's length.
    pub iteration: u64,
    pub termination: Termination,
}

impl OrbitEnd {
    /// The index at which a sample continues with the same `dz`, or zero if it must rebase.
    pub fn cycle_start_index(self) -> u32 {
        if let Termination::Cycle { start_index } = self.termination { start_index } else { 0 }
    }
}

/// The index ranges of the orbits in one array. The orbit of the reference point starts at zero.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct OrbitRanges {
    /// For each line of the formula, the first index of the critical orbit that starts with it. Samples rebase there.
    pub critical_starts: Vec<u32>,
    /// The end of each orbit. In a Mandelbrot set, that of the reference point is the first critical orbit.
    pub ends: Vec<OrbitEnd>,
    pub escape_exponent: i32,
}

impl OrbitRanges {
    /// Whether an orbit reached its limit with no exponential growth, as at a parabolic point or in a Siegel disk.
    pub fn is_neutral(&self) -> bool {
        self.ends.iter().any(|end| end.termination == Termination::Limit { is_neutral: true })
    }

    /// The first index and the end of each orbit.
    pub fn iter(&self) -> impl Iterator<Item = (u32, OrbitEnd)> {
        std::iter::once(0).chain(self.ends.iter().map(|end| end.index + 1)).zip(self.ends.iter().copied())
    }
}

/// Storage for orbit points.
pub(super) trait OrbitSink: Send {
    /// Discards the points from index `length` on.
    fn truncate_points(&mut self, length: usize);

    /// Stores the points of one call of [`OrbitJob::run`], and returns its result.
    fn fill(&mut self, job: &mut OrbitJob, progress: &Progress) -> Result<Option<OrbitEnd>>;
}

impl OrbitSink for OrbitValues {
    fn truncate_points(&mut self, length: usize) {
        self.values.truncate(length * self.stride);
    }

    fn fill(&mut self, job: &mut OrbitJob, progress: &Progress) -> Result<Option<OrbitEnd>> {
        job.run_general(progress, self.stride * size_of::<SplitComplex>(), &mut |values| self.push(values))
    }
}

/// The number of iterations between progress reports: a power of two that takes under a millisecond where possible.
pub(super) fn get_report_interval(bits: i32) -> u32 {
    const LOG2_BIT_PRODUCTS: u32 = 30;
    const LOG2_MAX_INTERVAL: u32 = 12;
    1 << LOG2_BIT_PRODUCTS.saturating_sub(2 * bits.ilog2()).min(LOG2_MAX_INTERVAL)
}

/// The inputs of the iteration loop.
#[derive(Clone)]
pub(super) struct LoopConfig {
    pub params: OrbitParams,
    pub min_periodic_length: u32,
    first_index: u32,
    first_line_index: usize,
    pub max_bits: i32,
    escape_exponent: i32,
    select_arithmetic: ArithmeticSelector,
    /// The iteration, about, at which [`OrbitJob::resume`] returns.
    pause_iteration: u64,
}

/// The variables of the iteration loop, apart from `z`.
#[derive(Clone, Copy)]
pub(super) struct LoopState {
    pub iteration: u64,
    pub derivative: ScaledDerivative,
    cycle_detector: CycleDetector,
    /// The highest precision that an iteration requested.
    required_bits: i32,
    /// The smallest scaled derivative at which samples may rebase.
    log2_rebase_size: i32,
    /// The largest scaled derivative so far, and up to a quarter of the iteration limit.
    log2_max_size: i32,
    log2_early_max_size: i32,
}

impl LoopState {
    pub fn new(OrbitParams { fractal, log2_pixel_size, .. }: &OrbitParams) -> Self {
        Self {
            iteration: 0,
            derivative: ScaledDerivative::new(fractal.is_julia(), *log2_pixel_size),
            cycle_detector: CycleDetector::INITIAL,
            required_bits: 0,
            log2_rebase_size: 0,
            log2_max_size: *log2_pixel_size,
            log2_early_max_size: *log2_pixel_size,
        }
    }

    /// Accounts for the iteration from `z`.
    #[inline(always)]
    pub fn advance(&mut self, z: ComplexExp) {
        self.derivative.advance(z);
        self.iteration += 1;
    }

    /// Accounts for `length` skipped iterations.
    pub fn skip(&mut self, length: u64, coefficients: &BlaCoefficients) {
        self.derivative.skip(coefficients.a, coefficients.b_over_a);
        self.cycle_detector.skip(coefficients.a);
        self.iteration += length;
    }
}

/// The computation of one orbit. If its iteration limit is raised, it resumes by emitting its last point again.
#[derive(Clone)]
pub(super) struct OrbitJob {
    pub config: LoopConfig,
    orbit: Orbit,
    restart_count: u32,
    state: LoopState,
}

#[derive(Clone)]
enum Orbit {
    Quadratic(Box<AnyArithmetic>),
    General(Box<GeneralOrbit>),
}

impl OrbitJob {
    pub fn new(params: &OrbitParams, select_arithmetic: ArithmeticSelector) -> Self {
        Self::start(LoopConfig::new(params, select_arithmetic), 0)
    }

    fn start(config: LoopConfig, restart_count: u32) -> Self {
        let OrbitParams { reference_point, fractal, log2_pixel_size, .. } = &config.params;
        let z = if fractal.is_julia() { reference_point } else { &Point::default() };
        let c = fractal.constant(reference_point);
        let arithmetic = (config.select_arithmetic)(z, c, config.max_bits);
        let orbit = if fractal.formula.is_quadratic() {
            Orbit::Quadratic(Box::new(arithmetic))
        } else {
            let LoopConfig { max_bits, first_line_index, .. } = config;
            let orbit = GeneralOrbit::new(fractal, arithmetic, c, max_bits, *log2_pixel_size, first_line_index);
            Orbit::General(Box::new(orbit))
        };
        Self { state: LoopState::new(&config.params), config, orbit, restart_count }
    }

    /// Iterates to the end of the orbit, and restarts with more bits if the precision was too low.
    pub async fn complete(&mut self, sink: &mut impl OrbitSink, progress: &Progress) -> Result<OrbitEnd> {
        loop {
            if let Some(end) = self.resume(u64::MAX, sink, progress).await? {
                return Ok(end);
            }
        }
    }

    /// As [`complete`](Self::complete), but returns `None` soon after `pause_iteration`.
    pub async fn resume(
        &mut self,
        pause_iteration: u64,
        sink: &mut impl OrbitSink,
        progress: &Progress,
    ) -> Result<Option<OrbitEnd>> {
        /// Each close approach to the critical point multiplies the bits that a Julia orbit requires by the degree.
        const MAX_RESTART_COUNT: u32 = 4;
        self.config.pause_iteration = pause_iteration;
        while self.state.iteration < pause_iteration {
            progress.yield_if_expired().await?;
            let Some(end) = sink.fill(self, progress)? else { continue };
            let required_bits = self.state.required_bits;
            if required_bits <= self.config.max_bits + GUARD_BITS / 4 || self.restart_count == MAX_RESTART_COUNT {
                return Ok(Some(end));
            }
            let degree = self.config.params.fractal.formula.max_degree() as i32;
            let max_bits = required_bits.min(self.config.max_bits.saturating_mul(degree));
            *self = Self::start(LoopConfig { max_bits, ..self.config.clone() }, self.restart_count + 1);
            sink.truncate_points(self.config.first_index as usize);
        }
        Ok(None)
    }

    /// Appends the critical orbits that differ from this job's to `sink`, once this job has completed with `end`.
    pub async fn append_critical_orbits(
        &self,
        end: OrbitEnd,
        sink: &mut impl OrbitSink,
        progress: &Progress,
    ) -> Result<OrbitRanges> {
        let LoopConfig { ref params, max_bits, select_arithmetic, escape_exponent, .. } = self.config;
        let mut params = params.clone();
        let mut ranges = OrbitRanges { critical_starts: Vec::new(), ends: vec![end], escape_exponent };
        if params.fractal.is_julia() {
            params.reference_point = Point::default();
            params.log2_pixel_size = self.state.log2_rebase_size.min(self.state.derivative.log2()).max(-max_bits);
        } else {
            ranges.critical_starts.push(0);
        }
        let mut first_index = end.index + 1;
        for first_line_index in ranges.critical_starts.len()..params.fractal.formula.lines().len() {
            let config = LoopConfig { first_index, first_line_index, ..LoopConfig::new(&params, select_arithmetic) };
            let end = Self::start(config, 0).complete(sink, progress).await?;
            ranges.critical_starts.push(first_index);
            ranges.ends.push(end);
            first_index = end.index + 1;
        }
        Ok(ranges)
    }

    /// Passes points to `store`, which keeps a `T` for each, until the orbit ends or the time slice expires (`None`).
    ///
    /// Its first argument gives the point to about 106 bits.
    pub fn run<T>(
        &mut self,
        progress: &Progress,
        mut store: impl FnMut(&dyn Fn() -> ComplexDDExp, ComplexExp),
    ) -> Result<Option<OrbitEnd>> {
        let Self { config, orbit: Orbit::Quadratic(arithmetic), state, .. } = self else {
            let store_point = &mut |values: &[SplitComplex]| store(&|| values[0].to_dd_exp(), values[0].narrow());
            return self.run_general(progress, size_of::<T>(), store_point);
        };
        dispatch_arithmetic!(&mut **arithmetic, z => config.iterate::<T>(z, state, progress, store))
    }

    /// As [`run`](Self::run), but passes each point with the operands of its folds. `z^2 + c` gives no point.
    fn run_general(
        &mut self,
        progress: &Progress,
        point_bytes: usize,
        store: &mut dyn FnMut(&[SplitComplex]),
    ) -> Result<Option<OrbitEnd>> {
        let Self { config, orbit: Orbit::General(orbit), state, .. } = self else { return Ok(None) };
        loop {
            let z = orbit.z.narrow();
            let index = config.get_index(state);
            if let Some(termination) = config.find_termination(state, z, orbit.line().bound_derivative(z), index) {
                store(&[orbit.z]);
                return Ok(Some(config.get_end(state, termination)));
            }
            state.required_bits = state.required_bits.max(orbit.advance().0);
            state.derivative.set(orbit.get_size());
            state.iteration += 1;
            store(&orbit.values);
            if config.should_pause(state, point_bytes, progress)? {
                return Ok(None);
            }
        }
    }
}

impl LoopConfig {
    fn new(params: &OrbitParams, select_arithmetic: ArithmeticSelector) -> Self {
        Self {
            params: params.clone(),
            min_periodic_length: MIN_PERIODIC_LENGTH,
            first_index: 0,
            first_line_index: 0,
            max_bits: GUARD_BITS - params.log2_pixel_size.min(0),
            escape_exponent: params.fractal.escape_exponent(),
            select_arithmetic,
            pause_iteration: u64::MAX,
        }
    }

    /// The index of the current point, in an orbit without gaps.
    #[inline(always)]
    fn get_index(&self, state: &LoopState) -> u32 {
        self.first_index + state.iteration as u32
    }

    fn get_end(&self, state: &LoopState, termination: Termination) -> OrbitEnd {
        OrbitEnd { index: self.get_index(state), iteration: state.iteration, termination }
    }

    /// Now and then, reports progress and checks that points of `point_bytes` fit in memory.
    #[inline(always)]
    fn should_pause(&self, state: &LoopState, point_bytes: usize, progress: &Progress) -> Result<bool> {
        const MEMORY_CHECK_INTERVAL: u64 = 1 << 18;
        if state.iteration & u64::from(get_report_interval(self.max_bits) - 1) != 0 {
            return Ok(false);
        }
        progress.report(Stage::Reference, state.iteration as f64 / self.params.iteration_limit as f64)?;
        // The check is rare, but precedes each doubling of the storage.
        if state.iteration.is_multiple_of(MEMORY_CHECK_INTERVAL) {
            limits::check_memory(u64::from(self.get_index(state)) * point_bytes as u64 * 5 / 4, "the reference orbit")?;
        }
        Ok(state.iteration >= self.pause_iteration || progress.is_slice_expired())
    }

    /// Takes the orbit's point `z`, which is stored at `index`, and the `derivative` of the iteration from it. Returns
    /// why the orbit ends there, if it does.
    #[inline(always)]
    pub fn find_termination(
        &self,
        state: &mut LoopState,
        z: ComplexExp,
        derivative: ComplexExp,
        index: u32,
    ) -> Option<Termination> {
        /// The derivative of a neutral orbit grows by less than this in the last three quarters of its length.
        const MAX_NEUTRAL_GROWTH_BITS: i32 = 8;
        /// Samples may rebase where `|z|` is within this factor of the image of the view.
        const REBASE_MARGIN_BITS: i32 = 4;
        let OrbitParams { iteration_limit, log2_pixel_size, log2_view_radius, .. } = self.params;
        let log2_size = state.derivative.log2();
        state.log2_max_size = state.log2_max_size.max(log2_size);
        if state.iteration <= iteration_limit / 4 {
            state.log2_early_max_size = state.log2_max_size;
        }
        if z.exponent >= self.escape_exponent {
            return Some(Termination::Escaped);
        }
        if state.iteration >= iteration_limit {
            let is_neutral = state.log2_max_size - state.log2_early_max_size < MAX_NEUTRAL_GROWTH_BITS;
            return Some(Termination::Limit { is_neutral });
        }
        let log2_radius = log2_view_radius?;
        if z.exponent < log2_size + log2_radius + REBASE_MARGIN_BITS {
            state.log2_rebase_size = state.log2_rebase_size.min(log2_size);
            if z.exponent < log2_size + log2_radius && state.iteration >= self.min_periodic_length.into() {
                return Some(Termination::Period { log2_distance: z.exponent - log2_size + log2_pixel_size });
            }
        }
        if state.iteration == 0 {
            return None;
        }
        let is_valid_period = |period: u32| {
            period >= self.min_periodic_length && self.params.fractal.formula.get_line_index(period.into()) == 0
        };
        let start_index = state.cycle_detector.update(z, derivative, index, is_valid_period)?;
        Some(Termination::Cycle { start_index })
    }

    #[inline(never)]
    fn iterate<T>(
        &self,
        arithmetic: &mut impl OrbitArithmetic,
        saved_state: &mut LoopState,
        progress: &Progress,
        mut store: impl FnMut(&dyn Fn() -> ComplexDDExp, ComplexExp),
    ) -> Result<Option<OrbitEnd>> {
        let mut state = *saved_state;
        let termination = loop {
            let z = arithmetic.point();
            let index = self.get_index(&state);
            store(&|| arithmetic.dd_point(), z);
            if let Some(termination) = self.find_termination(&mut state, z, z.mul_pow2(1), index) {
                break Some(termination);
            }
            state.advance(z);
            let bits = state.derivative.get_required_bits();
            state.required_bits = state.required_bits.max(bits);
            arithmetic.advance(bits);
            if self.should_pause(&state, size_of::<T>(), progress)? {
                break None;
            }
        };
        *saved_state = state;
        Ok(termination.map(|termination| self.get_end(&state, termination)))
    }
}

/// Computes the orbit of the reference point, and the critical orbits after it.
pub(super) async fn compute_orbits(
    params: &OrbitParams,
    select_arithmetic: ArithmeticSelector,
    sink: &mut impl OrbitSink,
    progress: &Progress,
) -> Result<OrbitRanges> {
    progress.report(Stage::Reference, 0.0)?;
    let mut job = OrbitJob::new(params, select_arithmetic);
    let end = job.complete(sink, progress).await?;
    job.append_critical_orbits(end, sink, progress).await
}
