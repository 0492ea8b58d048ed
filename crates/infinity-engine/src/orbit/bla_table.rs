//! The public interface to BLA tables.

use num_complex::Complex64;

use crate::error::Result;
use crate::number::{ComplexExp, Jacobian, LOG2_SCALE};
use crate::orbit::bla::{self, BlaBounds};
use crate::orbit::reference::Reference;
use crate::orbit::reference_orbit::ReferenceOrbit;
use crate::progress::Progress;
use crate::task::block_on;

/// The steps that skip iterations of a [`ReferenceOrbit`], for your own perturbation code.
///
/// This is higher-order bilinear approximation (BLA). Steps start just after the local minima of the orbit's
/// magnitude, so look for one after each ordinary iteration.
///
/// ```
/// use infinity_engine::orbit::{BlaTable, ReferenceOrbit};
/// use infinity_engine::{Progress, Scene, Size, number::ComplexExp};
/// let progress = Progress::new();
/// let orbit = ReferenceOrbit::from_scene(&Scene::place("ceiling-e25")?, Size::new(640, 360)?, &progress)?;
/// let table = BlaTable::new(&orbit, &progress)?;
/// let dc = ComplexExp::new(1.0.into(), -85);
/// // After the first iteration, `dz` is `dc`.
/// let step = table.find_step(1, dc, dc, u64::MAX).unwrap();
/// let points = &orbit.points()[1..][..step.length() as usize];
/// let expected = points.iter().fold(dc, |dz, z| (z.narrow() + z.narrow() + dz) * dz + dc);
/// assert!(step.length() > 1000 && (step.apply(dc, dc) - expected).log2() < expected.log2() - 20.0);
/// # Ok::<(), infinity_engine::Error>(())
/// ```
#[derive(Debug)]
pub struct BlaTable(Reference);

impl BlaTable {
    /// Builds the table of `orbit`.
    ///
    /// # Errors
    /// As for [`ReferenceOrbit`].
    pub fn new(orbit: &ReferenceOrbit, progress: &Progress) -> Result<Self> {
        block_on(Self::new_async(orbit, progress))
    }

    /// The async form of [`new`](Self::new).
    pub async fn new_async(orbit: &ReferenceOrbit, progress: &Progress) -> Result<Self> {
        orbit.to_reference(true, progress).await.map(Self)
    }

    /// The steps from the orbit's point `index`, shortest first. Most points have none.
    pub fn steps_from(&self, index: u64) -> impl DoubleEndedIterator<Item = BlaStep<'_>> {
        let Reference { bla, ranges, params, .. } = &self.0;
        let previous = index.checked_sub(1).filter(|&index| index < ranges.ends[0].iteration).map(|index| index as u32);
        let node = previous.map(|index| bla.find_node(index)).filter(|&node| Some(bla.nodes[node].index) == previous);
        let is_polynomial = params.fractal.formula.is_conformal();
        node.map_or_default(|node| bla.steps_from(node)).iter().map(move |step| BlaStep { step, is_polynomial })
    }

    /// The longest step from `index` that is valid for `dz` and `dc`, and skips at most `max_length` iterations.
    ///
    /// `dc` is zero for a Julia set.
    pub fn find_step(&self, index: u64, dz: ComplexExp, dc: ComplexExp, max_length: u64) -> Option<BlaStep<'_>> {
        let is_valid = |step: &BlaStep| dz.log2() < step.max_log2_dz() && dc.log2() < step.max_log2_dc();
        self.steps_from(index).rfind(|step| step.length() <= max_length && is_valid(step))
    }
}

/// Consecutive iterations as one polynomial in a sample's perturbation `dz` and its offset `dc`:
///
/// ```text
/// A (w (1 + k1 u + k2 u^2 + ...)),   w = dz + (A^-1 B) dc,   u = w / 2^scale
/// ```
///
/// A formula that multiplies a reflected value by one that is not has only linear steps, `A dz + B dc`.
#[derive(Clone, Copy, Debug)]
pub struct BlaStep<'a> {
    step: &'a bla::BlaStep,
    is_polynomial: bool,
}

impl BlaStep<'_> {
    /// The number of iterations skipped, by which the orbit index advances too.
    pub fn length(&self) -> u64 {
        self.step.length
    }

    /// Below this `log2 |dz|`, and [`max_log2_dc`](Self::max_log2_dc), the relative error is under `2^-20`.
    pub fn max_log2_dz(&self) -> f64 {
        self.get_bound(|bounds| bounds.max_dz)
    }

    /// The bound on `log2 |dc|`.
    pub fn max_log2_dc(&self) -> f64 {
        self.get_bound(|bounds| bounds.max_dc)
    }

    fn get_bound(&self, select: fn(BlaBounds) -> i32) -> f64 {
        f64::from(select(self.step.radius.tighten(0))) / f64::from(LOG2_SCALE)
    }

    /// The derivative by `dz`. For `z^2 + c` it is a complex number.
    pub fn a(&self) -> Jacobian {
        to_jacobian(self.step.a, self.step.antilinear[0])
    }

    /// The derivative by `dc`.
    pub fn b(&self) -> Jacobian {
        if self.is_polynomial { self.a() * self.get_dc_factor() } else { self.get_dc_factor() }
    }

    fn get_dc_factor(&self) -> Jacobian {
        to_jacobian(self.step.b_over_a, self.step.antilinear[1])
    }

    /// The power of two that scales `u`.
    pub fn scale(&self) -> i32 {
        self.step.scale
    }

    /// The coefficients `k1`, `k2` and so on.
    pub fn terms(&self) -> &[Complex64] {
        if self.is_polynomial { &self.step.terms } else { &[] }
    }

    /// The perturbation after the step.
    pub fn apply(&self, dz: ComplexExp, dc: ComplexExp) -> ComplexExp {
        let dc_term = self.get_dc_factor().apply(dc);
        if !self.is_polynomial {
            return self.a().apply(dz) + dc_term;
        }
        let w = dz + dc_term;
        let u = w.in_units_of(self.scale());
        self.a().apply(w * (1.0 + self.terms().iter().rfold(Complex64::ZERO, |sum, term| (sum + term) * u)).into())
    }
}

fn to_jacobian(ComplexExp { mantissa, exponent }: ComplexExp, antilinear: Complex64) -> Jacobian {
    Jacobian { linear: ComplexExp::new(mantissa, exponent), antilinear: ComplexExp::new(antilinear, exponent) }
}
