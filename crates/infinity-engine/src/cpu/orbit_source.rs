use fearless_simd::prelude::*;

use crate::cpu::delta::FloatExp;
use crate::cpu::lanes::Real;
use crate::number::{ComplexDDExp, ComplexExp};
use crate::orbit::builder::OrbitRanges;
use crate::orbit::exact::ExactReference;
use crate::orbit::general::OrbitValues;
use crate::orbit::reference::Reference;

/// Access to the reference orbits of either precision.
pub(super) trait OrbitSource {
    fn ranges(&self) -> &OrbitRanges;
    fn values(&self) -> &OrbitValues;
    /// The `f64` points and the BLA table, which an [`ExactReference`] lacks.
    fn as_reference(&self) -> Option<&Reference>;
    /// Point `index` of an orbit of `z^2 + c`, in every lane. `node` is the result of [`find_node`](Self::find_node).
    fn load_point<S: Simd, R: Real<S>>(&self, simd: S, index: u32, node: usize) -> FloatExp<R>;

    #[inline(always)]
    fn find_node(&self, index: u32) -> usize {
        self.as_reference().map_or(0, |reference| reference.bla.find_node(index))
    }
}

impl OrbitSource for Reference {
    #[inline(always)]
    fn ranges(&self) -> &OrbitRanges {
        &self.ranges
    }
    #[inline(always)]
    fn values(&self) -> &OrbitValues {
        &self.values
    }
    #[inline(always)]
    fn as_reference(&self) -> Option<&Reference> {
        Some(self)
    }
    #[inline(always)]
    fn load_point<S: Simd, R: Real<S>>(&self, simd: S, index: u32, node: usize) -> FloatExp<R> {
        let node = &self.bla.nodes[node];
        let z = if node.index == index { node.z } else { ComplexExp::from(self.points[index as usize]) };
        FloatExp::splat(simd, ComplexDDExp { re: z.mantissa.re.into(), im: z.mantissa.im.into(), exponent: z.exponent })
    }
}

impl OrbitSource for ExactReference {
    #[inline(always)]
    fn ranges(&self) -> &OrbitRanges {
        &self.ranges
    }
    #[inline(always)]
    fn values(&self) -> &OrbitValues {
        &self.values
    }
    #[inline(always)]
    fn as_reference(&self) -> Option<&Reference> {
        None
    }
    #[inline(always)]
    fn load_point<S: Simd, R: Real<S>>(&self, simd: S, index: u32, _: usize) -> FloatExp<R> {
        FloatExp::splat(simd, self.points[index as usize])
    }
}
