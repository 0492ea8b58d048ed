//! The real viewer in a real window, driven by real input events.
#![cfg(target_os = "linux")]

mod environment;
mod tools;

use std::fs;
use std::io::BufReader;
use std::process::Output;

use environment::{MAX_MEAN_DIFFERENCE, TestEnvironment, create_viewer_command, get_mean_difference, wait_for};
use infinity_engine::number::Point;
use infinity_engine::{Renderer, Scene, Size, Transform, formats};

/// `i` is on the set's boundary, which has detail at every depth. The limit and the range suit only this view.
const START: &str = "re = 0\nim = 1\nzoom = 8\niterations = 60\nrange = [4, 0.3]\n";

fn get_zoom(scene: &Scene) -> f64 {
    scene.viewport.zoom().to_f64()
}

fn get_palette_name(scene: &Scene) -> &str {
    scene.appearance.palette.name().unwrap_or("")
}

/// Whether `point` is shown at the pixel position `x`, `y`.
fn is_point_at_pixel(environment: &TestEnvironment, scene: &Scene, point: &Point, x: f64, y: f64) -> bool {
    let actual = scene.viewport.position_of(point);
    let expected = environment.screen().at_pixel(x, y);
    (actual.x - expected.x).hypot(actual.y - expected.y) < 1e-6
}

fn launch_with_start_scene(scale: u32) -> (TestEnvironment, Scene) {
    let mut environment = TestEnvironment::new(scale);
    fs::write(environment.path("start.toml"), START).unwrap();
    environment.launch(&["start.toml"]);
    let (start, _) = environment.wait_for_image("the opened file", |scene| *scene == START.parse().unwrap());
    (environment, start)
}

#[test]
fn navigation_palette_bookmark_export_and_restart() {
    let (mut environment, start) = launch_with_start_scene(1);
    let i = start.viewport.center();

    environment.send_input("mousemove 240 180 click --repeat 210 --delay 5 4");
    environment.wait_for_scene("the wheel to pass 1e30", |scene| get_zoom(scene) > 1e30);
    // Escape ends the zoom animation, and the new palette shows that all input has been processed.
    environment.send_input("key Escape p");
    let (deep, deep_pixels) = environment.wait_for_image("the deep zoom", |scene| get_palette_name(scene) == "ember");
    assert!(get_zoom(&deep) > 1e30 && deep.viewport.center() == i);
    let field = Renderer::cpu().field(&deep, Size::new(64, 48).unwrap()).unwrap();
    assert!(field.smooth_counts().all(|count| count > Some(60.0)), "the file's limit was kept: {deep}");
    assert_ne!(deep.appearance.range, start.appearance.range);

    environment.send_input("mousemove 140 150 mousedown 1 mousemove 170 170 mousemove 230 160 mouseup 1");
    let (_, panned_pixels) =
        environment.wait_for_image("the pan", |scene| is_point_at_pixel(&environment, scene, i, 330.0, 190.0));
    assert!(get_mean_difference(&panned_pixels, &deep_pixels) > 3.0 * MAX_MEAN_DIFFERENCE);

    environment.send_input("key ctrl+z");
    environment.wait_for_image("the undone pan", |scene| scene.viewport == deep.viewport);
    environment.send_input("key ctrl+shift+z");
    environment.wait_for_scene("the redone pan", |scene| is_point_at_pixel(&environment, scene, i, 330.0, 190.0));

    environment.send_input("key j mousemove 100 200 click 1");
    let (julia, julia_pixels) = environment.wait_for_image("the Julia set", |scene| scene.julia.is_some());
    assert!(
        is_point_at_pixel(&environment, &deep, julia.julia.as_ref().unwrap(), 10.0, 190.0),
        "the Julia constant is not the clicked point"
    );

    // The toolbar's button for colors, and the third swatch.
    environment.send_input("mousemove 223 326 click 1");
    environment.wait_for_panel(300, 24, true);
    environment.send_input("mousemove 260 192 click 1");
    environment.wait_for_scene("the clicked palette", |scene| get_palette_name(scene) == "glacier");
    environment.send_input("key Escape");
    let (recolored, recolored_pixels) =
        environment.wait_for_image("the recolored Julia set", |scene| get_palette_name(scene) == "glacier");
    assert!(get_mean_difference(&recolored_pixels, &julia_pixels) > 3.0 * MAX_MEAN_DIFFERENCE);

    environment.send_input("key b");
    let bookmark =
        wait_for("a bookmark", || environment.bookmarks().list().unwrap().pop().ok_or("none".into())).unwrap();
    assert_eq!((&*bookmark.name, &bookmark.scene), ("Julia at 1.4×", &recolored));

    environment.send_input("key e");
    environment.wait_for_panel(300, 24, true);
    environment.send_input("key Return");
    let file = wait_for("the export", || {
        fs::File::open(environment.path("infinity-1.png")).map_err(|error| error.to_string())
    });
    let exported = formats::open(environment.path("infinity-1.png")).unwrap().value;
    assert_eq!(exported, recolored);
    assert!(
        get_mean_difference(
            environment.get_uncovered_rows(&downsample_png(file, environment.screen().size)),
            &recolored_pixels
        ) < MAX_MEAN_DIFFERENCE
    );

    // Quitting keeps even a change that has only just been made.
    environment.send_input("key p");
    environment.quit();
    environment.launch(&[]);
    let (reopened, _) = environment.wait_for_image("the reopened view", |scene| get_palette_name(scene) == "aurora");
    assert_eq!((&reopened.viewport, &reopened.julia), (&recolored.viewport, &recolored.julia));
    environment.wait_until_idle();
    environment.send_input("key j");
    environment.wait_for_scene("the Mandelbrot set", |scene| {
        scene.julia.is_none() && Some(scene.viewport.center()) == recolored.julia.as_ref()
    });
    environment.quit();
}

/// The RGBA pixels of a PNG of twice `size`, downsampled to `size`.
fn downsample_png(file: fs::File, size: Size) -> Vec<u8> {
    let mut reader = png::Decoder::new(BufReader::new(file)).read_info().unwrap();
    let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
    let frame = reader.next_frame(&mut bytes).unwrap();
    assert_eq!((frame.width, frame.height), (2 * size.width(), 2 * size.height()));
    let width = size.width() as usize;
    let pixel_bytes = frame.color_type.samples();
    let row_bytes = frame.line_size;
    let get_channel = |index: usize| {
        let first = index / 4 / width * 2 * row_bytes + index / 4 % width * 2 * pixel_bytes + (index % 4).min(2);
        ([0, pixel_bytes, row_bytes, row_bytes + pixel_bytes]
            .iter()
            .map(|step| u32::from(bytes[first + step]))
            .sum::<u32>()
            / 4) as u8
    };
    (0..4 * size.area() as usize).map(get_channel).collect()
}

#[test]
fn gestures_clipboard_and_finder_at_scale_factor_two() {
    let (mut environment, start) = launch_with_start_scene(2);
    let i = start.viewport.center();
    environment.send_input("key ctrl+c");

    environment.send_input("mousemove 300 300 mousedown 1 mousemove 401 333 mouseup 1");
    environment.wait_for_scene("a drag by odd pixels", |scene| is_point_at_pixel(&environment, scene, i, 581.0, 393.0));
    environment.send_input("mousemove 581 393 click 4 click 4");
    environment.wait_for_scene("the wheel at the pointer", |scene| {
        get_zoom(scene) > 15.0 && is_point_at_pixel(&environment, scene, i, 581.0, 393.0)
    });

    environment.send_input("key ctrl+v");
    environment.wait_for_scene("the pasted location", |scene| *scene == start);
    environment.send_input("mousemove 480 360 mousedown 3 mousemove 600 540 mouseup 3");
    environment.wait_for_scene("a box", |scene| {
        (get_zoom(scene) - 32.0).abs() < 1e-9 && is_point_at_pixel(&environment, scene, i, 240.0, 0.0)
    });
    environment.send_input("mousemove 680 360 keydown ctrl mousedown 1 mousemove 480 500 mouseup 1 keyup ctrl");
    environment.wait_for_scene("a quarter turn", |scene| is_point_at_pixel(&environment, scene, i, 840.0, 120.0));
    environment.send_input("key u Left");
    environment.wait_for_scene("keys", |scene| {
        scene.viewport.transform() == Transform::IDENTITY && is_point_at_pixel(&environment, scene, i, 330.0, 0.0)
    });

    environment.send_input("key ctrl+v m");
    let minibrot = environment.wait_for_scene("a minibrot", |scene| get_zoom(scene) > 40.0);
    let re = minibrot.viewport.center().re.to_f64();
    let im = minibrot.viewport.center().im.to_f64();
    let orbit = std::iter::successors(Some((re, im)), |(x, y)| Some((x * x - y * y + re, 2.0 * x * y + im)));
    assert!(orbit.take(20).any(|(x, y)| x.hypot(y) < 1e-9), "the center is not a nucleus: {minibrot}");
    environment.quit();
}

#[test]
fn plus_key_doubles_zoom_and_rotation_reset_keeps_mirroring_and_skew() {
    let mut environment = TestEnvironment::new(1);
    let location = "Re: 0\nIm: 1\nZoom: 8\nStretchAmount: 1\nStretchAngle: 0\nRotateAngle: 30";
    fs::write(environment.path("start.kfr"), location).unwrap();
    environment.launch(&["start.kfr"]);
    environment.wait_for_scene("the opened file", |scene| get_zoom(scene) == 8.0);
    for expected in [16.0, 32.0, 64.0] {
        environment.send_input("keydown shift keydown equal keyup shift keyup equal");
        let scene = environment.wait_for_scene("the zoom", |scene| get_zoom(scene) > 0.51 * expected);
        assert!((get_zoom(&scene) / expected - 1.0).abs() < 1e-3, "{scene}");
    }
    environment.send_input("key u");
    let scene = environment.wait_for_scene("no rotation", |scene| scene.viewport.transform().rows()[0][1].abs() < 1e-9);
    let [[width, _], [_, height]] = scene.viewport.transform().rows();
    assert!((width - 2.0).hypot(height + 0.5) < 1e-9, "{scene}");
    environment.quit();
}

#[track_caller]
fn assert_fails(output: Output, code: i32, words: &[&str]) {
    let message = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(code), "{message}");
    assert!(words.iter().all(|word| message.contains(word)) && !message.contains("panicked"), "{message}");
}

#[test]
fn missing_display_or_adapter_reports_advice() {
    let home = tempfile::tempdir().unwrap();
    assert_fails(create_viewer_command(&home).output().unwrap(), 1, &["no display", "ssh -X", "infinity render"]);

    let environment = TestEnvironment::new(1);
    let without_drivers = environment.create_command().env("WGPU_BACKEND", "metal").output().unwrap();
    assert_fails(without_drivers, 1, &["no graphics adapter", "driver", "infinity render"]);
}

#[test]
fn invalid_argument_fails_before_window_creation() {
    let home = tempfile::tempdir().unwrap();
    fs::write(home.path().join("typo.toml"), "re = 0\nim = 0\nzoom = 1\nitrations = 5").unwrap();
    for (argument, word) in [("typo.toml", "itrations"), ("absent.kfr", "absent.kfr"), ("nowhere", "ceiling-e25")] {
        assert_fails(create_viewer_command(&home).arg(argument).output().unwrap(), 2, &[word]);
    }
}

#[test]
fn movie_preview_plays_and_export_is_cancelled() {
    let (environment, _) = launch_with_start_scene(1);
    let get_preview_pixels = || environment.read_pixels()[4 * (480 * 140 + 180)..][..4 * 250].to_vec();
    environment.send_input("key v");
    environment.wait_for_panel(300, 24, true);
    for _ in 0..3 {
        let previous = get_preview_pixels();
        let has_changed = || get_mean_difference(&get_preview_pixels(), &previous) > 10.0;
        wait_for("the preview to play", || has_changed().ok_or("it is still".into()));
    }

    environment.send_input("key Return");
    let parts = environment.path("infinity-1.mp4.parts");
    wait_for("the export to start", || parts.exists().ok_or("it has no directory".into()));
    environment.wait_for_panel(30, 80, true);
    environment.send_input("mousemove 180 98 click 1");
    wait_for("the export to stop", || (!parts.exists()).ok_or("it has a directory".into()));
    assert!(!environment.path("infinity-1.mp4").exists());
}
