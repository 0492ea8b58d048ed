// The perturbed formula. For a reference iterate Z and a sample's iterate z = Z + dz:
//
//   dz <- (2 Z + dz) dz + dc

import package::number::complex::norm_sqr;
import package::number::float_exp::{FloatExp, floatexp_add};
import package::number::generic::{Number, add, mul, mul_add, mul_pow2, narrow};

// Whether to go on from the start of the critical orbit, with `z` as the delta. That avoids glitches.
public fn should_rebase(z: Number, dz: Number) -> bool {
    return norm_sqr(narrow(z)) < norm_sqr(narrow(dz));
}

// The next delta. After rebasing, `dz` is `z`.
public fn perturb(z: Number, dz: Number, dc: Number) -> Number {
    return mul_add(add(mul_pow2(z, 2.0), mul_pow2(dz, -1.0)), dz, dc);
}

// The next delta in floatexp, not normalized. `sum` is `2 Z + dz`.
public fn perturb_floatexp(sum: FloatExp, dz: FloatExp, dc: FloatExp) -> FloatExp {
    return floatexp_add(FloatExp(mul(sum.mantissa, dz.mantissa), sum.exponent + dz.exponent), dc);
}
