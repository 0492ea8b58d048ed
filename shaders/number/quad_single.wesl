// Quad-single arithmetic: the sum of four `f32`, about 90 bits, in the layout and algorithms of number/qs.rs.

import package::number::error_free::{make_opaque, two_product, two_sum};

public alias QuadSingle = vec4<f32>;

// Sums terms of roughly decreasing size into limbs, without branching on cancellation.
fn renormalize(t0: f32, t1: f32, t2: f32, t3: f32, t4: f32) -> QuadSingle {
    let a3 = two_sum(t3, make_opaque(t4));
    let a2 = two_sum(t2, a3.x);
    let a1 = two_sum(t1, a2.x);
    let a0 = two_sum(t0, a1.x);
    let b3 = two_sum(a2.y, a3.y);
    let b2 = two_sum(a1.y, b3.x);
    let b1 = two_sum(a0.y, b2.x);
    let c3 = two_sum(b2.y, b3.y);
    let c2 = two_sum(b1.y, c3.x);
    return QuadSingle(a0.x, b1.x, c2.x, make_opaque(c2.y + c3.y));
}

public fn qs_add(a: QuadSingle, b: QuadSingle) -> QuadSingle {
    let s0 = two_sum(a.x, b.x);
    let s1 = two_sum(a.y, b.y);
    let s2 = two_sum(a.z, b.z);
    let s3 = two_sum(a.w, b.w);
    let t1 = two_sum(s1.x, s0.y);
    let partial = two_sum(s2.x, s1.y);
    let t2 = two_sum(partial.x, t1.y);
    let t3 = two_sum(s3.x, make_opaque(s2.y + partial.y + t2.y));
    return renormalize(s0.x, t1.x, t2.x, t3.x, t3.y + s3.y);
}

// Adds `term` to `sum.x`, and the rounding error to `sum.y`.
fn compensated_add(sum: vec2<f32>, term: f32) -> vec2<f32> {
    let next = two_sum(sum.x, term);
    return vec2(next.x, sum.y + next.y);
}

public fn qs_mul(a: QuadSingle, b: QuadSingle) -> QuadSingle {
    let p00 = two_product(a.x, b.x);
    let p01 = two_product(a.x, b.y);
    let p10 = two_product(a.y, b.x);
    let p02 = two_product(a.x, b.z);
    let p11 = two_product(a.y, b.y);
    let p20 = two_product(a.z, b.x);
    let partial = two_sum(p01.x, p10.x);
    let t1 = two_sum(partial.x, p00.y);
    var t2 = vec2(p11.x, p02.y + p11.y + p20.y);
    t2 = compensated_add(compensated_add(compensated_add(t2, p02.x), p20.x), p01.y);
    t2 = compensated_add(compensated_add(compensated_add(t2, p10.y), partial.y), t1.y);
    return renormalize(p00.x, t1.x, t2.x, make_opaque(t2.y), dot(a, b.wzyx));
}
