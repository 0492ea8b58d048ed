// The host's own geometry: the inside of a room, and a frame behind the print.

@group(0) @binding(0) var<uniform> to_clip: mat4x4<f32>;

struct VertexOutput {
    @builtin(position) clip: vec4<f32>,
    @location(0) color: vec3<f32>,
}

@vertex
fn vertex_main(@builtin(vertex_index) index: u32, @builtin(instance_index) box_index: u32) -> VertexOutput {
    var square = array(vec2(0.0, 0.0), vec2(1.0, 0.0), vec2(1.0, 1.0), vec2(0.0, 0.0), vec2(1.0, 1.0), vec2(0.0, 1.0));
    let face = index / 6u;
    let point = vec3(f32(face % 2u), square[index % 6u]);
    var permutations = array(point, point.yxz, point.yzx);
    let unit = permutations[face / 2u];
    if box_index == 1u {
        let position = mix(vec3(-2.6, 0.4, -0.1), vec3(2.6, 3.6, -0.02), unit);
        return VertexOutput(to_clip * vec4(position, 1.0), vec3(0.01));
    }
    var colors = array(vec3(0.42), vec3(0.42), vec3(0.16, 0.09, 0.05), vec3(0.7), vec3(0.58), vec3(0.5));
    let position = mix(vec3(-5.0, 0.0, -0.1), vec3(6.0, 4.2, 11.0), unit);
    return VertexOutput(to_clip * vec4(position, 1.0), colors[face] * (0.7 + 0.3 * unit.y));
}

@fragment
fn fragment_main(input: VertexOutput) -> @location(0) vec4<f32> {
    return vec4(input.color, 1.0);
}
