use crate::number::Point;
use crate::orbit::arithmetic::big_int::BigIntFixed;
use crate::orbit::arithmetic::double_double::DoubleDouble;
use crate::orbit::arithmetic::interface::OrbitArithmetic;
use crate::orbit::arithmetic::limbs::LimbFixed;
use crate::orbit::arithmetic::simd::SimdFixed;

/// An [`OrbitArithmetic`] chosen at run time.
#[derive(Clone)]
pub(in crate::orbit) enum AnyArithmetic {
    DoubleDouble(DoubleDouble),
    Limbs2(LimbFixed<2>),
    Limbs3(LimbFixed<3>),
    Limbs4(LimbFixed<4>),
    /// WebAssembly has no 128-bit product, and these widths would be 4% of a web build.
    #[cfg(not(target_family = "wasm"))]
    Limbs8(LimbFixed<8>),
    #[cfg(not(target_family = "wasm"))]
    Limbs16(LimbFixed<16>),
    Simd(SimdFixed),
    BigInt(BigIntFixed),
}

/// Chooses and initializes the arithmetic for `z`, `c` and a number of fractional bits.
pub(in crate::orbit) type ArithmeticSelector = fn(&Point, &Point, i32) -> AnyArithmetic;

/// Evaluates `$body`, monomorphized for the variant of a `&mut AnyArithmetic`.
macro_rules! dispatch_arithmetic {
    ($any:expr, $arithmetic:ident => $body:expr) => {
        match $any {
            AnyArithmetic::DoubleDouble($arithmetic) => $body,
            AnyArithmetic::Limbs2($arithmetic) => $body,
            AnyArithmetic::Limbs3($arithmetic) => $body,
            AnyArithmetic::Limbs4($arithmetic) => $body,
            #[cfg(not(target_family = "wasm"))]
            AnyArithmetic::Limbs8($arithmetic) => $body,
            #[cfg(not(target_family = "wasm"))]
            AnyArithmetic::Limbs16($arithmetic) => $body,
            AnyArithmetic::Simd($arithmetic) => $body,
            AnyArithmetic::BigInt($arithmetic) => $body,
        }
    };
}
pub(in crate::orbit) use dispatch_arithmetic;

impl AnyArithmetic {
    pub fn select_fastest(z: &Point, c: &Point, bits: i32) -> Self {
        // The fixed-width types require components below 4.
        match z.to_dd_exp().exponent.max(c.to_dd_exp().exponent) {
            2.. => Self::BigInt(BigIntFixed::new(z, c, bits)),
            _ if bits <= LimbFixed::<2>::BITS => Self::Limbs2(LimbFixed::new(z, c, bits)),
            _ if bits <= LimbFixed::<3>::BITS => Self::Limbs3(LimbFixed::new(z, c, bits)),
            _ if bits <= LimbFixed::<4>::BITS => Self::Limbs4(LimbFixed::new(z, c, bits)),
            #[cfg(not(target_family = "wasm"))]
            _ if bits <= LimbFixed::<8>::BITS => Self::Limbs8(LimbFixed::new(z, c, bits)),
            #[cfg(not(target_family = "wasm"))]
            _ if bits <= LimbFixed::<16>::BITS => Self::Limbs16(LimbFixed::new(z, c, bits)),
            _ => Self::Simd(SimdFixed::new(z, c, bits)),
        }
    }

    /// The arithmetic for `Precision::Exact`, which shares no code with the fast paths that it is compared with.
    pub fn select_exact(z: &Point, c: &Point, bits: i32) -> Self {
        if bits <= DoubleDouble::BITS {
            return Self::DoubleDouble(DoubleDouble::new(z, c, bits));
        }
        Self::BigInt(BigIntFixed::new(z, c, bits))
    }

    pub fn as_dyn(&mut self) -> &mut dyn OrbitArithmetic {
        dispatch_arithmetic!(self, arithmetic => arithmetic)
    }
}
