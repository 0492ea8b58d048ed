// The properties of a line of any formula but z^2 + c. formula/line.rs defines them.

import package::generated::properties::{DEGREES, GAINS, LINE_COUNT};
import package::number::integer::U64;

// The line that follows `count` iterations.
fn get_line_index(count: U64) -> u32 {
    const WORD_REMAINDER = 0xffffffffu % LINE_COUNT + 1u;
    return (count.y % LINE_COUNT * WORD_REMAINDER + count.x % LINE_COUNT) % LINE_COUNT;
}

fn get_next_line_index(line_index: u32) -> u32 {
    return select(line_index + 1u, 0u, line_index + 1u >= LINE_COUNT);
}

// The variance of a line's rounding errors, relative to that of a square.
fn get_error_variance(line_index: u32) -> f32 {
    return 0.5 * DEGREES[line_index] * (DEGREES[line_index] - 1.0);
}

// A bound on the squared norm of a line's Jacobian at `|z|^2`, which a conformal line attains.
fn bound_derivative_norm_sqr(line_index: u32, z_norm_sqr: f32) -> f32 {
    let power = u32(DEGREES[line_index]) - 1u;
    let factor = DEGREES[line_index] * GAINS[line_index];
    let square = z_norm_sqr * z_norm_sqr;
    let fourth = square * square;
    let powers = select(vec4(1.0), vec4(z_norm_sqr, square, fourth, fourth * fourth), (vec4(power) & vec4(1u, 2u, 4u, 8u)) != vec4(0u));
    return factor * factor * powers.x * powers.y * powers.z * powers.w;
}
