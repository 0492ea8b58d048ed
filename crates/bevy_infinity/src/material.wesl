// The standard material's fragment shader, with the albedo and the normals of `Surface::draw_to_textures`.

import bevy_pbr::decal::clustered::apply_decals;
import bevy_pbr::render::{
    mesh_view_bindings::view,
    pbr_fragment::pbr_input_from_standard_material,
    pbr_functions::alpha_discard,
};

@if(PREPASS_PIPELINE)
import bevy_pbr::{
    deferred::functions::deferred_output,
    prepass::io::{FragmentOutput, VertexOutput},
};
@else
import bevy_pbr::render::{
    forward_io::{FragmentOutput, VertexOutput},
    pbr_functions::{apply_pbr_lighting, main_pass_post_lighting_processing},
    pbr_types::STANDARD_MATERIAL_FLAGS_UNLIT_BIT,
};

@group(constants::MATERIAL_BIND_GROUP) @binding(100) var albedo_texture: texture_2d<f32>;
@group(constants::MATERIAL_BIND_GROUP) @binding(101) var normal_texture: texture_2d<f32>;

// Tilts `mesh_normal` by the relief at `pixel`, whose tangent space is the screen.
fn apply_relief(mesh_normal: vec3<f32>, pixel: vec2<i32>) -> vec3<f32> {
    let relief = 2.0 * textureLoad(normal_texture, pixel, 0).xyz - 1.0;
    let tilt = relief.x * normalize(view.world_from_view[0].xyz) + relief.y * normalize(view.world_from_view[1].xyz);
    return normalize(tilt + mesh_normal * (relief.z - dot(tilt, mesh_normal)));
}

@fragment
fn fragment(input: VertexOutput, @builtin(front_facing) is_front: bool) -> FragmentOutput {
    // The main pass may have a lower resolution than the viewport.
    let scale = view.viewport.zw / view.main_pass_viewport.zw;
    let pixel = vec2<i32>((input.position.xy - view.main_pass_viewport.xy) * scale);
    var pbr_input = pbr_input_from_standard_material(input, is_front);
    let base_color = pbr_input.material.base_color * vec4(textureLoad(albedo_texture, pixel, 0).rgb, 1.0);
    pbr_input.material.base_color = alpha_discard(pbr_input.material.flags, pbr_input.material.alpha_cutoff, base_color);
    pbr_input.N = apply_relief(pbr_input.N, pixel);
    apply_decals(&pbr_input);

    @if(PREPASS_PIPELINE) {
        return deferred_output(input, pbr_input);
    } @else {
        var color = pbr_input.material.base_color;
        if (pbr_input.material.flags & STANDARD_MATERIAL_FLAGS_UNLIT_BIT) == 0u {
            color = apply_pbr_lighting(pbr_input);
        }
        return FragmentOutput(main_pass_post_lighting_processing(pbr_input, color));
    }
}
