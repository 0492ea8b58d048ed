// The change of an iterate over one sample. For z^2 + c it is a complex number. For other formulas it is a Jacobian:
// one complex number for each axis of the image.

import package::iterate::uniforms::uniforms;
import package::number::complex::{max_norm, norm_sqr};

@if(GENERAL) alias Derivative = vec4<f32>;
@else alias Derivative = vec2<f32>;

// That of the offset of a sample of `size`.
fn get_offset_derivative(size: f32) -> Derivative {
    @if(GENERAL) return uniforms.sample_axes * size;
    @else return vec2(size, 0.0);
}

// At most the square of the largest singular value.
fn get_derivative_norm_sqr(derivative: Derivative) -> f32 {
    @if(GENERAL) return 0.5 * dot(derivative, derivative);
    @else return norm_sqr(derivative);
}

fn get_derivative_max_norm(derivative: Derivative) -> f32 {
    @if(GENERAL) return max(max_norm(derivative.xy), max_norm(derivative.zw));
    @else return max_norm(derivative);
}
