//! The public interface to reference orbits.

use crate::error::Result;
use crate::formula::{Formula, Fractal};
use crate::geometry::Size;
use crate::limits;
use crate::number::{ComplexDDExp, Point, QS};
use crate::orbit::arithmetic::dispatch::AnyArithmetic;
use crate::orbit::builder::{MIN_PERIODIC_LENGTH, OrbitEnd, OrbitJob, OrbitParams, Termination, compute_sample_size};
use crate::orbit::reference::{Reference, ReferenceBuilder};
use crate::progress::{Progress, Stage};
use crate::scene::Scene;
use crate::task::block_on;

/// Which [`ReferenceOrbit`] to compute, and where it may end.
///
/// ```
/// use infinity_engine::orbit::{OrbitTermination, ReferenceOrbit, ReferenceOrbitOptions};
/// use infinity_engine::{Progress, number::Point};
/// let nucleus = Point::parse("-1.754877666246692760", "0")?;
/// let options = ReferenceOrbitOptions::new(nucleus, 1000).with_precision_bits(50).with_period_detection(10);
/// let orbit = ReferenceOrbit::from_options(&options, &Progress::new())?;
/// assert_eq!((orbit.termination(), orbit.iteration_count()), (OrbitTermination::Period, 3));
/// # Ok::<(), infinity_engine::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct ReferenceOrbitOptions {
    point: Point,
    fractal: Fractal,
    iteration_limit: u64,
    precision_bits: u32,
    log2_view_radius: Option<u32>,
    min_periodic_length: u32,
}

impl ReferenceOrbitOptions {
    /// The Mandelbrot orbit with `c = point`, with 53 bits of precision and no period detection.
    pub fn new(point: Point, iteration_limit: u64) -> Self {
        let precision_bits = f64::MANTISSA_DIGITS;
        Self {
            point,
            fractal: Fractal::default(),
            iteration_limit,
            precision_bits,
            log2_view_radius: None,
            min_periodic_length: 1,
        }
    }

    /// The orbit of the center of `scene`, with the precision and period detection for an image of `size`.
    ///
    /// The iteration limit is the scene's, or `2^20` if that is automatic. A period below 128 is repeated until the
    /// orbit has that length, which renders faster.
    ///
    /// # Errors
    /// [`Error::Invalid`](crate::Error::Invalid) if [`Scene::validate`] fails.
    pub fn from_scene(scene: &Scene, size: Size) -> Result<Self> {
        const DEFAULT_ITERATION_LIMIT: u64 = 1 << 20;
        scene.validate()?;
        let sample_size = compute_sample_size(&scene.viewport, size.height() * scene.samples);
        Ok(Self {
            point: scene.viewport.center().clone(),
            fractal: scene.fractal(),
            iteration_limit: scene.iterations.unwrap_or(DEFAULT_ITERATION_LIMIT),
            precision_bits: sample_size.exponent.min(0).unsigned_abs(),
            log2_view_radius: Some((size.width().min(size.height()) * scene.samples / 2).max(1).ilog2()),
            min_periodic_length: MIN_PERIODIC_LENGTH,
        })
    }

    /// Iterates the Julia set of `c`, with the point as the initial `z`.
    #[must_use]
    pub fn with_julia(self, c: Point) -> Self {
        Self { fractal: Fractal { julia: Some(c), ..self.fractal }, ..self }
    }

    /// Sets the iterated map, which is `z^2 + c` by default.
    #[must_use]
    pub fn with_formula(self, formula: Formula) -> Self {
        Self { fractal: Fractal { formula, ..self.fractal }, ..self }
    }

    /// Sets the maximum number of iterations.
    #[must_use]
    pub fn with_iteration_limit(self, iteration_limit: u64) -> Self {
        Self { iteration_limit, ..self }
    }

    /// Sets the pixel size to `2^-precision_bits`: points that far apart stay distinct.
    #[must_use]
    pub fn with_precision_bits(self, precision_bits: u32) -> Self {
        Self { precision_bits, ..self }
    }

    /// Ends the orbit at the period of a view with a radius of `2^log2_view_radius` pixels, or at an attracting cycle.
    #[must_use]
    pub fn with_period_detection(self, log2_view_radius: u32) -> Self {
        Self { log2_view_radius: Some(log2_view_radius), ..self }
    }

    fn build_params(&self) -> Result<OrbitParams> {
        let iteration_limit = check_iteration_limit(self.iteration_limit)?;
        limits::check_range("bits", self.precision_bits, 0..=limits::ORBIT_BITS)?;
        limits::check_range("log2_view_radius", self.log2_view_radius.unwrap_or(0), 0..=limits::ORBIT_BITS)?;
        for Point { re, im } in std::iter::once(&self.point).chain(&self.fractal.julia) {
            limits::check_coordinate("re", re).and(limits::check_coordinate("im", im))?;
        }
        Ok(OrbitParams {
            reference_point: self.point.clone(),
            fractal: self.fractal.clone(),
            iteration_limit,
            log2_pixel_size: -(self.precision_bits as i32),
            log2_view_radius: self.log2_view_radius.map(|log2_radius| log2_radius as i32),
            max_log2_gap_offset: None,
        })
    }
}

fn check_iteration_limit(iteration_limit: u64) -> Result<u64> {
    limits::check_range("iterations", iteration_limit, 1..=limits::ITERATIONS).map(|()| iteration_limit)
}

/// Why a [`ReferenceOrbit`] ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OrbitTermination {
    /// It diverges: a component of its last point is 4 or more.
    Escaped,
    /// It reached the iteration limit, and [`ReferenceOrbit::extend`] can continue it.
    IterationLimit,
    /// The last iterate of some point in the view is zero. Samples that reach the end rebase.
    Period,
    /// It has converged to an attracting cycle.
    Cycle {
        /// The index of the point that the last one repeats.
        start_index: u64,
    },
}

/// The orbit of one point, for your own perturbation code or for a renderer.
///
/// It is iterated with 64 bits more than its neighbors require, and each iterate is stored to about 106 bits, at any
/// magnitude.
///
/// ```
/// use infinity_engine::{Progress, number::Point, orbit::ReferenceOrbit};
/// let orbit = ReferenceOrbit::compute(&Point::parse("1", "0")?, None, 100, 20, &Progress::new())?;
/// let real_parts: Vec<_> = orbit.points().iter().map(|z| z.narrow().to_complex().re).collect();
/// assert_eq!(real_parts, [0.0, 1.0, 2.0, 5.0]);
/// assert!(orbit.escaped());
/// # Ok::<(), infinity_engine::Error>(())
/// ```
///
/// # Errors
/// The methods that iterate return [`Error::Invalid`](crate::Error::Invalid) for a value beyond [`limits`],
/// [`Error::TooLarge`](crate::Error::TooLarge) if the points don't fit in memory, and
/// [`Error::Cancelled`](crate::Error::Cancelled).
#[derive(Clone)]
pub struct ReferenceOrbit {
    points: Vec<ComplexDDExp>,
    end: OrbitEnd,
    job: Box<OrbitJob>,
}

impl ReferenceOrbit {
    /// Iterates `point` until it escapes or has taken `iterations` steps.
    ///
    /// It is the parameter `c`, or with `julia` the initial `z`. Neighbors that differ from it by `2^-bits` stay
    /// distinct.
    pub fn compute(
        point: &Point,
        julia: Option<&Point>,
        iterations: u32,
        bits: u32,
        progress: &Progress,
    ) -> Result<Self> {
        let mut options = ReferenceOrbitOptions::new(point.clone(), iterations.into()).with_precision_bits(bits);
        options.fractal.julia = julia.cloned();
        Self::from_options(&options, progress)
    }

    /// Computes the orbit that [`ReferenceOrbitOptions::from_scene`] describes.
    pub fn from_scene(scene: &Scene, size: Size, progress: &Progress) -> Result<Self> {
        Self::from_options(&ReferenceOrbitOptions::from_scene(scene, size)?, progress)
    }

    /// Computes the orbit that `options` describes.
    pub fn from_options(options: &ReferenceOrbitOptions, progress: &Progress) -> Result<Self> {
        block_on(Self::from_options_async(options, progress))
    }

    /// The async form of [`from_options`](Self::from_options). It iterates on the thread that polls it.
    pub async fn from_options_async(options: &ReferenceOrbitOptions, progress: &Progress) -> Result<Self> {
        let mut job = Box::new(OrbitJob::new(&options.build_params()?, AnyArithmetic::select_fastest));
        job.config.min_periodic_length = options.min_periodic_length;
        progress.report(Stage::Reference, 0.0)?;
        let mut points = Vec::<ComplexDDExp>::new();
        let end = job.complete(&mut points, progress).await?;
        Ok(Self { points, end, job })
    }

    /// Continues the orbit from its last point up to `iteration_limit`. After an error the orbit is unchanged.
    ///
    /// A limit that is not higher has no effect. A Julia orbit is recomputed if the new part requires more precision.
    pub fn extend(&mut self, iteration_limit: u64, progress: &Progress) -> Result<()> {
        block_on(self.extend_async(iteration_limit, progress))
    }

    /// The async form of [`extend`](Self::extend). Dropping the future leaves the orbit unchanged.
    pub async fn extend_async(&mut self, iteration_limit: u64, progress: &Progress) -> Result<()> {
        let mut job = self.job.clone();
        job.config.params.iteration_limit =
            check_iteration_limit(iteration_limit)?.max(job.config.params.iteration_limit);
        if self.termination() == OrbitTermination::IterationLimit {
            let mut suffix = Vec::<ComplexDDExp>::new();
            self.end = job.complete(&mut suffix, progress).await?;
            self.points.truncate(self.end.index as usize + 1 - suffix.len());
            self.points.append(&mut suffix);
        }
        self.job = job;
        Ok(())
    }

    /// The iterates, from the zeroth.
    pub fn points(&self) -> &[ComplexDDExp] {
        &self.points
    }

    /// The index of the last iterate.
    pub fn iteration_count(&self) -> u64 {
        self.end.index.into()
    }

    /// Why the orbit ends.
    pub fn termination(&self) -> OrbitTermination {
        match self.end.termination {
            Termination::Escaped => OrbitTermination::Escaped,
            Termination::Limit { .. } => OrbitTermination::IterationLimit,
            Termination::Period { .. } => OrbitTermination::Period,
            Termination::Cycle { start_index } => OrbitTermination::Cycle { start_index: start_index.into() },
        }
    }

    /// Whether the orbit ends because it escaped. A component of its last point is then 4 or more.
    pub fn escaped(&self) -> bool {
        self.termination() == OrbitTermination::Escaped
    }

    /// Each iterate's real and imaginary part as four `f32` limbs: 32 bytes per iterate.
    pub fn limbs(&self) -> impl ExactSizeIterator<Item = [QS; 2]> + '_ {
        self.points.iter().map(|point| point.in_units_of(0).map(QS::from))
    }

    pub(crate) fn params(&self) -> &OrbitParams {
        &self.job.config.params
    }

    /// Rounds the points to `f64` and builds their BLA table. For a Julia set it also computes the critical orbit.
    pub(crate) async fn to_reference(&self, use_bla: bool, progress: &Progress) -> Result<Reference> {
        if !self.params().fractal.formula.is_quadratic() {
            // The operands of folds are not among the points.
            return Reference::compute(self.params(), use_bla, progress).await;
        }
        let mut builder = ReferenceBuilder::new(use_bla);
        let mut remaining = self.points.iter();
        while remaining.len() > 0 {
            builder.write(|writer, queue| {
                const POINTS_PER_CHECK: usize = 4096;
                while remaining.len() > 0 {
                    remaining.by_ref().take(POINTS_PER_CHECK).for_each(|z| writer.push(z.narrow(), queue));
                    progress.check_cancelled()?;
                    if progress.is_slice_expired() {
                        break;
                    }
                }
                Ok((remaining.len() == 0).then_some(self.end))
            })?;
            progress.yield_if_expired().await?;
        }
        let ranges = self.job.append_critical_orbits(self.end, &mut builder, progress).await?;
        builder.build(self.params(), ranges, progress).await
    }
}

impl std::fmt::Debug for ReferenceOrbit {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "ReferenceOrbit({} iterations, {:?})", self.iteration_count(), self.termination())
    }
}
