// The argument of a custom coloring function. docs/coloring.md documents the members.

struct Sample {
    color: vec3<f32>,
    is_interior: bool,
    cycles: f32,
    count: f32,
    iterations: f32,
    fraction: f32,
    gradient: vec2<f32>,
    distance: f32,
    angle: f32,
}
