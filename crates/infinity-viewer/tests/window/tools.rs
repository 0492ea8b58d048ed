//! Morphing, typed locations, saving and shader reloading.

use std::fs;

use infinity_engine::{Renderer, Scene, Size, Transform, formats};

use crate::environment::{TestEnvironment, get_mean_difference, wait_for};
use crate::{START, get_zoom, launch_with_start_scene};

/// The uncovered window position nearest the set, of those away from the center.
fn find_filament(environment: &TestEnvironment, scene: &Scene) -> (u32, u32) {
    let scene = scene.clone().with_appearance(scene.appearance.clone().with_distance(1.0));
    let size = environment.screen().size;
    let field = Renderer::cpu().field(&scene, Size::new(size.width() / 4, size.height() / 4).unwrap()).unwrap();
    let positions = (18..66).flat_map(|y| (0..120).map(move |x| (x, y)));
    let add_distance =
        |(x, y): (u32, u32)| field.distance(x, y).map(|estimate| (x, y, estimate.vector[0].hypot(estimate.vector[1])));
    let candidates =
        positions.filter(|(x, y): &(u32, u32)| x.abs_diff(60).max(y.abs_diff(45)) > 12).filter_map(add_distance);
    let (x, y, _) = candidates.min_by(|a, b| a.2.total_cmp(&b.2)).unwrap();
    (4 * x + 2, 4 * y + 2)
}

/// Replaces the text of the panel's field at `y`, and presses Enter.
fn type_text(environment: &TestEnvironment, y: u32, text: &str) {
    // egui moves the focus between frames.
    for script in [&format!("mousemove 300 {y} click 1"), "key ctrl+a", &format!("type {text}"), "key Return"] {
        environment.wait_until_idle();
        environment.send_input(script);
    }
}

#[test]
fn two_morphs_take_one_key_each_and_save_as_kfr() {
    let (mut environment, _) = launch_with_start_scene(1);
    environment.send_input("key l");
    environment.wait_for_panel(300, 24, true);
    type_text(&environment, 140, "1e6");
    environment.wait_for_scene("the typed zoom", |scene| get_zoom(scene) == 1e6);
    type_text(&environment, 172, "30");
    let is_pinned = |scene: &Scene| scene.iterations.is_some();
    let mut scene = environment.wait_for_scene("the typed angle", |scene| {
        scene.viewport.transform() != Transform::IDENTITY && is_pinned(scene)
    });
    assert!((scene.viewport.transform().rows()[1][0] - 0.5).abs() < 1e-12);
    environment.send_input("key Escape");
    environment.wait_for_panel(300, 24, false);

    for _ in 0..2 {
        let (x, y) = find_filament(&environment, &scene);
        environment.send_input(&format!("mousemove {x} {y} key n"));
        let morph =
            environment.wait_for_scene("a morph", |morph| get_zoom(morph) > get_zoom(&scene) && is_pinned(morph));
        let position = scene.viewport.position_of(morph.viewport.center());
        let pointer = environment.screen().at_pixel(x.into(), y.into());
        assert!((position.x - pointer.x).hypot(position.y - pointer.y) < 0.06, "{position:?}");
        // A doubled pattern is symmetric under a half turn.
        let field = Renderer::cpu().field(&morph, Size::new(20, 20).unwrap()).unwrap();
        let counts: Vec<_> = field.smooth_counts().map(Option::unwrap_or_default).collect();
        let symmetric_count = counts.iter().zip(counts.iter().rev()).filter(|(a, b)| (**a - **b).abs() < 0.5).count();
        assert!(symmetric_count > 360, "{symmetric_count} of 400 samples are symmetric in {morph}");
        scene = morph;
    }

    environment.send_input("key e");
    environment.wait_for_panel(300, 24, true);
    type_text(&environment, 174, "morph.kfr");
    let saved =
        wait_for("the .kfr", || formats::open(environment.path("morph.kfr")).map_err(|error| error.to_string()));
    assert_eq!(saved.value.viewport.center(), scene.viewport.center());
    environment.quit();
}

#[test]
fn typed_formula_resets_the_view_and_autopilot_zooms_in() {
    let (mut environment, _) = launch_with_start_scene(1);
    environment.send_input("key l");
    environment.wait_for_panel(300, 24, true);
    environment.send_input("mousemove 200 200 click --repeat 20 --delay 5 5");
    type_text(&environment, 260, "tricorn");
    let home = Scene::home("tricorn".parse().unwrap());
    let is_home = |scene: &Scene| scene.formula == home.formula && scene.viewport == home.viewport;
    environment.wait_for_scene("the typed formula", is_home);
    environment.send_input("key Escape");
    environment.wait_until_idle();
    let read_rows = || environment.get_uncovered_rows(&environment.read_pixels()).to_vec();
    let home_rows = read_rows();
    environment.send_input("key a");
    wait_for("the view to move", || (get_mean_difference(&read_rows(), &home_rows) > 20.0).ok_or("it is still".into()));
    environment.send_input("key a");
    environment.wait_for_scene("the autopilot's view", |scene| get_zoom(scene) > get_zoom(&home));
    environment.send_input("key Home");
    environment.wait_for_scene("the formula's home", is_home);
    environment.quit();
}

#[test]
fn shader_is_reloaded_and_an_error_keeps_the_picture() {
    let mut environment = TestEnvironment::new(1);
    let path = environment.path("a.wgsl");
    let write_shader = |color: &str| {
        fs::write(&path, format!("fn color(sample: Sample) -> vec3<f32> {{\n return {color};\n}}")).unwrap()
    };
    let is_filled = |environment: &TestEnvironment, rgb: [u8; 3]| {
        let pixels = environment.read_pixels();
        let rows = environment.get_uncovered_rows(&pixels);
        if rows.chunks(4).all(|pixel| pixel[..3] == rgb) { Ok(()) } else { Err(format!("{:?}", &rows[..3])) }
    };
    write_shader("vec3(1.0, 0.0, 0.0)");
    fs::write(environment.path("start.toml"), START).unwrap();
    environment.launch(&["start.toml", "--shader", "a.wgsl"]);
    wait_for("the first shader", || is_filled(&environment, [255, 0, 0]));
    write_shader("sample.colour");
    environment.wait_for_panel(240, 288, true);
    is_filled(&environment, [255, 0, 0]).unwrap();
    write_shader("vec3(0.0, 0.0, 1.0)");
    wait_for("the corrected shader", || is_filled(&environment, [0, 0, 255]));
    environment.quit();
}
