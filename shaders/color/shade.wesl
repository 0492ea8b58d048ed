// Colors one sample of an iteration buffer. cpu/colorize.rs computes the same, with counts in `f64`.

@if(CUSTOM_COLOR) import package::color::custom::color as apply_custom_color;
import package::color::palette::sample_palette;
import package::color::sample::Sample;
import package::common::texel::{decode_distance, decode_smooth_count, subtract_counts};
import package::constants::{
    CURVE_ATAN, CURVE_CUBE_ROOT, CURVE_FOURTH_ROOT, CURVE_LOG, CURVE_LOG_LOG, CURVE_SQUARE_ROOT, HALF_SHIFT_GRADIENT,
    HALFWAY_TILT, HIGHLIGHT_GAIN, INPUT_COUNT, INPUT_DISTANCE, INTERIOR, MAX_CURVED_INPUT, MAX_SPECULAR_TILT,
    SPECULAR_EXPONENT, UNIT_GRADIENT_HEIGHT,
};
import package::number::integer::u64_to_f32;

// color/params.rs documents the fields.
struct ColorUniforms {
    interior: vec3<f32>,
    curve: u32,
    ink: vec3<f32>,
    input: u32,
    light_direction: vec2<f32>,
    start_count: vec2<u32>,
    start_fraction: f32,
    inverse_unit: f32,
    inverse_cycle: f32,
    offset: f32,
    input_scale: f32,
    input_inverse_cycle: f32,
    input_offset: f32,
    slope_shift: f32,
    phase: f32,
    relief: f32,
    relief_depth: f32,
    specular: f32,
    ambient: f32,
    gradient_scale: f32,
    distance: f32,
    distance_threshold: f32,
    line_feather: f32,
    samples_per_axis: u32,
}

struct ShadeUniforms {
    color: ColorUniforms,
    // Where the buffer lies on the image's grid of samples.
    origin: vec2<i32>,
    size: vec2<i32>,
    texels_per_sample: u32,
}

@if(STORAGE_UNIFORMS) @group(0) @binding(1) var<storage> shade_uniforms: ShadeUniforms;
@else @group(0) @binding(1) var<uniform> shade_uniforms: ShadeUniforms;
@group(0) @binding(3) var<storage> texels: array<vec2<u32>>;

// The index of the nearest sample in the buffer.
fn get_texel_index(position: vec2<i32>) -> u32 {
    let local = clamp(position - shade_uniforms.origin, vec2(0), shade_uniforms.size - 1);
    return u32(local.y * shade_uniforms.size.x + local.x) * shade_uniforms.texels_per_sample;
}

fn load_texel(position: vec2<i32>) -> vec2<u32> {
    return texels[get_texel_index(position)];
}

fn apply_curve(value: f32) -> f32 {
    let x = max(abs(value), 1e-30);
    var y = x;
    switch shade_uniforms.color.curve {
        case CURVE_SQUARE_ROOT: { y = sqrt(x); }
        case CURVE_CUBE_ROOT: { y = pow(x, 1.0 / 3.0); }
        case CURVE_FOURTH_ROOT: { y = sqrt(sqrt(x)); }
        case CURVE_LOG: { y = log(1.0 + x); }
        case CURVE_LOG_LOG: { y = log(1.0 + log(1.0 + x)); }
        case CURVE_ATAN: { y = atan(x); }
        default: {}
    }
    return y * sign(value);
}

// The count at `position` minus that of `texel`, or zero if the sample there has not escaped.
fn get_relative_height(texel: vec2<u32>, position: vec2<i32>) -> f32 {
    let other = load_texel(position);
    return select(0.0, subtract_counts(other, texel), other.y > INTERIOR);
}

// Of the counts around `texel`, rightward and downward.
fn get_central_difference(texel: vec2<u32>, position: vec2<i32>) -> vec2<f32> {
    let dx = get_relative_height(texel, position + vec2(1, 0)) - get_relative_height(texel, position - vec2(1, 0));
    let dy = get_relative_height(texel, position + vec2(0, 1)) - get_relative_height(texel, position - vec2(0, 1));
    return vec2(dx, dy);
}

// The gradient, compressed into the unit disc.
fn get_tilt(params: ColorUniforms, gradient: vec2<f32>) -> vec2<f32> {
    let slope = clamp(gradient * params.relief_depth, vec2(-1e18), vec2(1e18));
    return slope * inverseSqrt(1.0 + dot(slope, slope));
}

// The normal of the relief that `shade` lights, as `0.5 + 0.5 * normal`, with x right and y up.
fn shade_normal(params: ColorUniforms, position: vec2<i32>) -> vec3<f32> {
    let texel = load_texel(position);
    var tilt = vec2(0.0);
    if texel.y > INTERIOR {
        tilt = vec2(-1.0, 1.0) * params.relief * get_tilt(params, get_central_difference(texel, position) * params.gradient_scale);
    }
    return 0.5 + 0.5 * vec3(tilt, sqrt(max(1.0 - dot(tilt, tilt), 0.0)));
}

fn apply_lighting(params: ColorUniforms, albedo: vec3<f32>, gradient: vec2<f32>) -> vec3<f32> {
    let tilt = get_tilt(params, gradient);
    let facing = -dot(tilt, params.light_direction);
    let diffuse = params.relief * facing;
    // Scaling all channels alike keeps the hue and saturation.
    let gain = 1.0 + diffuse * select(HIGHLIGHT_GAIN + diffuse, 1.0 - params.ambient, diffuse < 0.0);
    let color = albedo * min(gain, 1.0 / max(max(albedo.r, albedo.g), max(albedo.b, 1e-6)));
    let upward = (1.0 - HALFWAY_TILT * HALFWAY_TILT) * (1.0 - MAX_SPECULAR_TILT * MAX_SPECULAR_TILT * dot(tilt, tilt));
    let cosine = HALFWAY_TILT * MAX_SPECULAR_TILT * facing + sqrt(upward);
    return mix(color, vec3(1.0), params.specular * pow(cosine, SPECULAR_EXPONENT));
}

// A sample with its built-in color. Its gradient is zero unless something reads it.
fn load_sample(params: ColorUniforms, position: vec2<i32>) -> Sample {
    let index = get_texel_index(position);
    let texel = texels[index];
    var sample: Sample;
    if texel.y <= INTERIOR {
        sample.is_interior = true;
        sample.color = params.interior;
        return sample;
    }
    let count = decode_smooth_count(texel);
    sample.iterations = u64_to_f32(count.integer) + count.fraction;
    sample.fraction = fract(count.fraction);
    sample.count = (subtract_counts(texel, params.start_count) - params.start_fraction) * params.inverse_unit;
    @if(CUSTOM_COLOR) let needs_gradient = true;
    @else let needs_gradient = params.relief > 0.0 || params.slope_shift != 0.0;
    if needs_gradient {
        sample.gradient = get_central_difference(texel, position) * params.gradient_scale;
    }
    var distance = 1e30;
    if shade_uniforms.texels_per_sample > 1u {
        let estimate = decode_distance(texels[index + 1u]);
        distance = estimate.distance;
        sample.angle = estimate.angle;
    }
    sample.distance = max(distance / (params.gradient_scale * UNIT_GRADIENT_HEIGHT), 1e-20);

    if params.input == INPUT_COUNT {
        sample.cycles = params.offset + apply_curve(sample.count) * params.inverse_cycle;
    } else {
        let input = params.input_scale * select(sample.angle, 1.0 / sample.distance, params.input == INPUT_DISTANCE);
        sample.cycles = params.input_offset + min(apply_curve(input), MAX_CURVED_INPUT) * params.input_inverse_cycle;
    }
    let slope = length(min(abs(sample.gradient), vec2(1e18)));
    sample.cycles += params.slope_shift * slope / (slope + HALF_SHIFT_GRADIENT) + params.phase * sample.angle;
    var color = sample_palette(sample.cycles);
    if params.relief > 0.0 {
        color = apply_lighting(params, color, sample.gradient);
    }
    let feather = min(2.0 * params.distance_threshold, params.line_feather);
    let coverage = saturate(0.5 + max(params.distance_threshold - distance, -feather) / feather);
    sample.color = min(mix(color, params.ink, params.distance * coverage), vec3(1.0));
    return sample;
}

// A sample's color in linear RGB.
fn shade(params: ColorUniforms, position: vec2<i32>) -> vec3<f32> {
    @if(CUSTOM_COLOR) return saturate(apply_custom_color(load_sample(params, position)));
    @else return load_sample(params, position).color;
}
