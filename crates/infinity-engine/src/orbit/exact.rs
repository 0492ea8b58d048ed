use crate::error::Result;
use crate::number::ComplexDDExp;
use crate::orbit::arithmetic::dispatch::AnyArithmetic;
use crate::orbit::builder::{OrbitEnd, OrbitJob, OrbitParams, OrbitRanges, OrbitSink, compute_orbits};
use crate::orbit::general::OrbitValues;
use crate::progress::Progress;

/// The reference orbits of a view to about 106 bits, for double-double and quad-single perturbation.
#[derive(Debug)]
pub(crate) struct ExactReference {
    /// Those of `z^2 + c`. Other formulas have `values` instead.
    pub points: Vec<ComplexDDExp>,
    pub values: OrbitValues,
    pub ranges: OrbitRanges,
}

impl ExactReference {
    pub async fn compute(params: &OrbitParams, progress: &Progress) -> Result<Self> {
        let mut points = Vec::<ComplexDDExp>::new();
        let mut values = OrbitValues::new(&params.fractal.formula);
        let ranges = if params.fractal.formula.is_quadratic() {
            compute_orbits(params, AnyArithmetic::select_exact, &mut points, progress).await?
        } else {
            compute_orbits(params, AnyArithmetic::select_exact, &mut values, progress).await?
        };
        Ok(Self { points, values, ranges })
    }
}

impl OrbitSink for Vec<ComplexDDExp> {
    fn truncate_points(&mut self, length: usize) {
        self.truncate(length);
    }

    fn fill(&mut self, job: &mut OrbitJob, progress: &Progress) -> Result<Option<OrbitEnd>> {
        job.run::<ComplexDDExp>(progress, |get_dd_point, _| self.push(get_dd_point()))
    }
}
