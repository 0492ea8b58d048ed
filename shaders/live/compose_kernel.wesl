// Makes a live view's image by temporal reprojection. A pixel takes its finished sample, or else the history image
// or the preview, whichever is sharper there.
//
// An image holds linear RGB, and in alpha the width of its detail in pixels. Under one, that is the reciprocal of the
// number of samples in the pixel. With NORMALS, an encoded normal replaces the RGB.

import package::color::palette::sample_palette;
import package::color::shade::{load_texel, shade_uniforms};
@if(NORMALS) import package::color::shade::shade_normal as shade;
@else import package::color::shade::shade;
import package::common::report::count_dispatch;
import package::constants::{IMAGE_WORKGROUP_SIZE, INTERIOR};
import package::live::geometry::find_source_sample;
@if(MESH) import package::live::geometry::reproject_mesh;

struct ComposeUniforms {
    // The affine map from a position to the same point's position in the history image.
    to_history: vec4<f32>,
    history_translation: vec2<f32>,
    // Zero if there is no history image.
    history_size: vec2<f32>,
    // The width of a pixel in the history image.
    history_scale: f32,
    // Zero if the view has moved by whole pixels, or not at all.
    is_resampled: u32,
    // Nonzero if the history image has another location or other colors.
    is_history_stale: u32,
    // The width of a preview sample, or zero if there is no preview.
    preview_scale: f32,
    // Nonzero if pixels that have accumulated several samples are still valid.
    keeps_accumulated: u32,
    // Pixels that have fewer samples than this accumulate the one in the buffer.
    target_sample_count: f32,
    // The maximum weight of a pixel's history, in samples.
    max_history_weight: f32,
}

@group(0) @binding(6) var image: texture_storage_2d<rgba16float, write>;
@if(STORAGE_UNIFORMS) @group(0) @binding(7) var<storage> uniforms: ComposeUniforms;
@else @group(0) @binding(7) var<uniform> uniforms: ComposeUniforms;
@group(0) @binding(8) var history: texture_2d<f32>;
@group(0) @binding(9) var preview: texture_2d<f32>;
@group(0) @binding(10) var bilinear: sampler;

// The detail width of a color that anything else should replace.
const NO_DETAIL = 1e4;
// What one resampling adds to the detail width, in quadrature.
const RESAMPLE_BLUR = 0.7;
// Accumulated samples are dropped before magnification has grown them by more than this.
const MAX_SAMPLE_GROWTH = 0.2;
const MIN_PREVIEW_COVERAGE = 0.05;

fn sample_bilinear(source: texture_2d<f32>, position: vec2<f32>, size: vec2<f32>) -> vec4<f32> {
    let clamped = clamp(position, vec2(0.5), size - 0.5);
    return textureSampleLevel(source, bilinear, clamped / vec2<f32>(textureDimensions(source)), 0.0);
}

fn sample_weighted(position: vec2<f32>, weight: f32) -> vec4<f32> {
    return vec4(sample_bilinear(history, position, uniforms.history_size).rgb, 1.0) * weight;
}

// The history image by a five-tap Catmull-Rom filter, which does not blur it frame after frame.
fn sample_catmull_rom(position: vec2<f32>) -> vec3<f32> {
    let center = floor(position - 0.5) + 0.5;
    let f = position - center;
    let before = f * (f * (1.0 - 0.5 * f) - 0.5);
    let after = f * f * (0.5 * f - 0.5);
    let inner = 1.0 - before - after;
    let middle = center + f * (0.5 + f * (2.0 - 1.5 * f)) / inner;
    let sum = sample_weighted(middle, inner.x * inner.y)
        + sample_weighted(vec2(center.x - 1.0, middle.y), before.x * inner.y)
        + sample_weighted(vec2(center.x + 2.0, middle.y), after.x * inner.y)
        + sample_weighted(vec2(middle.x, center.y - 1.0), inner.x * before.y)
        + sample_weighted(vec2(middle.x, center.y + 2.0), inner.x * after.y);
    return saturate(sum.rgb / sum.a);
}

// A pixel's position in the history image, and its width there.
fn reproject(position: vec2<i32>) -> vec3<f32> {
    @if(MESH) if uniforms.is_resampled != 0u {
        return reproject_mesh(position);
    }
    let linear = mat2x2(uniforms.to_history.xy, uniforms.to_history.zw);
    return vec3(linear * (vec2<f32>(position) + 0.5) + uniforms.history_translation, uniforms.history_scale);
}

fn get_background() -> vec4<f32> {
    @if(NORMALS) return vec4(0.5, 0.5, 1.0, NO_DETAIL);
    @else return vec4(sample_palette(0.0), NO_DETAIL);
}

// The edges of the history image extend over what it does not cover.
fn load_history(position: vec2<f32>) -> vec4<f32> {
    if uniforms.history_size.x == 0.0 {
        return get_background();
    }
    let is_covered = all(position >= vec2(0.0)) && all(position <= uniforms.history_size);
    if is_covered && uniforms.is_resampled == 0u {
        return textureLoad(history, vec2<i32>(position), 0);
    }
    let color = sample_bilinear(history, position, uniforms.history_size);
    return vec4(color.rgb, select(NO_DETAIL, color.a, is_covered));
}

// A finished sample, averaged with those that its pixel has already.
fn accumulate_sample(position: vec2<i32>) -> vec4<f32> {
    let color = shade(shade_uniforms.color, position);
    if uniforms.keeps_accumulated == 0u {
        return vec4(color, 1.0);
    }
    let reprojected = reproject(position);
    var previous = load_history(reprojected.xy);
    var sample_count = min(round(1.0 / previous.a), uniforms.max_history_weight);
    if uniforms.is_resampled != 0u {
        sample_count = min(sample_count, floor(MAX_SAMPLE_GROWTH / max(1.0 - reprojected.z, 1e-3)));
        previous = vec4(sample_catmull_rom(reprojected.xy), 1.0);
    }
    if sample_count < uniforms.target_sample_count {
        return vec4(mix(previous.rgb, color, 1.0 / (sample_count + 1.0)), 1.0 / (sample_count + 1.0));
    }
    return select(vec4(color, 1.0), previous, previous.a < 1.0);
}

// The color of a pixel whose sample is not finished.
fn get_fallback_color(position: vec2<i32>) -> vec4<f32> {
    let reprojected = reproject(position);
    let previous = load_history(reprojected.xy);
    let magnified_width = max(max(previous.a, 1.0) / max(reprojected.z, 1e-4), 1.0);
    let blurred_width = min(length(vec2(magnified_width, RESAMPLE_BLUR * f32(uniforms.is_resampled))), NO_DETAIL);
    let width = select(blurred_width, NO_DETAIL, uniforms.is_history_stale != 0u);
    if uniforms.preview_scale > 0.0 && width >= uniforms.preview_scale {
        let size = ceil(vec2<f32>(shade_uniforms.size) / uniforms.preview_scale);
        let color = sample_bilinear(preview, (vec2<f32>(position) + 0.5) / uniforms.preview_scale, size);
        if color.a > MIN_PREVIEW_COVERAGE {
            return vec4(color.rgb / color.a, uniforms.preview_scale);
        }
    }
    return vec4(previous.rgb, width);
}

@compute @workgroup_size(IMAGE_WORKGROUP_SIZE, IMAGE_WORKGROUP_SIZE)
fn main(@builtin(global_invocation_id) invocation: vec3<u32>) {
    count_dispatch(invocation);
    let position = vec2<i32>(invocation.xy);
    if any(position >= shade_uniforms.size) {
        return;
    }
    let source = find_source_sample(position);
    if source.x < 0 {
        textureStore(image, position, get_background());
    } else if load_texel(source).y >= INTERIOR {
        textureStore(image, position, accumulate_sample(source));
    } else {
        textureStore(image, position, get_fallback_color(source));
    }
}
