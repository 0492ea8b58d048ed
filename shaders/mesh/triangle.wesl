// The part of a mesh's triangle that is in view. live/mesh/triangle.rs clips them.

// Takes an offset from a triangle's center to `value + linear * offset / (1 + perspective . offset)`.
// Measuring from a point in view keeps the precision, however large the unclipped triangle is.
struct Homography {
    linear: vec4<f32>,
    value: vec2<f32>,
    perspective: vec2<f32>,
}

struct PackedTriangle {
    // Normalized device coordinates.
    vertices: array<vec4<f32>, 3>,
    // From pixels to sample offsets from the reference, and to the pixels of the history image.
    to_offset: Homography,
    to_history: Homography,
    center: vec2<f32>,
}

// The value of `map` at `offset`, and the minimum singular value of its Jacobian there.
fn apply_homography(map: Homography, offset: vec2<f32>) -> vec3<f32> {
    let linear = mat2x2(map.linear.xy, map.linear.zw);
    // A jittered sample may lie past the horizon.
    let scale = 1.0 / max(1.0 + dot(map.perspective, offset), 1e-6);
    let change = linear * offset * scale;
    let dx = (linear[0] - change * map.perspective.x) * scale;
    let dy = (linear[1] - change * map.perspective.y) * scale;
    let max_scale = 0.5 * (length(vec2(dx.x + dy.y, dx.y - dy.x)) + length(vec2(dx.x - dy.y, dx.y + dy.x)));
    return vec3(map.value + change, abs(dx.x * dy.y - dx.y * dy.x) / max(max_scale, 1e-20));
}
