//! Other programs' palettes and color settings.

use infinity_engine::formats::{self, Imported};
use infinity_engine::{Appearance, Color, ColorInput, Curve, Palette};

use crate::{
    METAL_PALETTE, RED_THEN_BLUE, assert_rejected, assert_warns, create_deep_drill, create_f3, create_kfr,
    create_native_scene, create_temp_file, get_palette_position, open_palette, open_scene, parse_scene, save_to_string,
};

/// The first iteration past `radius` for a point that escapes slowly, and `|z|` there.
fn iterate_until_escape(radius: f64) -> (f64, f64) {
    let mut x = 0.0f64;
    let mut count = 0.0;
    while x <= radius {
        x = x * x + 0.2501;
        count += 1.0;
    }
    (count, x)
}

fn compute_engine_smooth_count() -> f64 {
    let (count, magnitude) = iterate_until_escape(1e30);
    count + 1.0 - magnitude.log2().log2()
}

#[test]
fn kalles_gradient_is_bgr_with_cosine_interpolation() {
    let appearance = parse_scene(&create_kfr(&format!("{RED_THEN_BLUE}InteriorColor: 1,2,3,"))).appearance;
    assert_eq!(appearance.interior, Color([3, 2, 1]));
    // A quarter of the way to the next key, its weight is (1 - cos 45°) / 2 = 0.1464.
    let expected = [Color([255, 0, 0]), Color([217, 0, 37]), Color([0, 0, 255])];
    assert_eq!([0.0, 0.125, 0.5].map(|position| appearance.palette.color_at(position)), expected);
}

#[test]
fn imported_transfer_functions_preserve_palette_position() {
    let compute_smooth_count = |radius: f64, base: f64| {
        let (count, magnitude) = iterate_until_escape(radius);
        count - (magnitude.ln() / base.ln()).log2()
    };
    let x = compute_smooth_count(1e4, 1e4);
    let cases = [
        ("Version: 2150200", x),
        ("Rotate: 0", compute_smooth_count(1e4, std::f64::consts::E)),
        ("RotateAngle: 0\nBailoutRadiusPreset: 3\nBailoutRadiusCustom: 1e6", compute_smooth_count(1e6, 1e6)),
        ("RotateAngle: 0\nColorMethod: 1", x.sqrt()),
        ("RotateAngle: 0\nColorMethod: 2", x.cbrt()),
        ("RotateAngle: 0\nColorMethod: 3", x.ln()),
        ("RotateAngle: 0\nColorMethod: 9", x.ln_1p().ln_1p()),
        ("RotateAngle: 0\nColorMethod: 10", x.atan()),
        ("RotateAngle: 0\nColorMethod: 11", x.powf(0.25)),
    ];
    for (keys, transferred) in cases {
        let appearance = open_palette(format!("{RED_THEN_BLUE}IterDiv: 0.01\nColorOffset: 100\n{keys}")).unwrap().value;
        assert!(
            (get_palette_position(&appearance, compute_engine_smooth_count()) * 1024.0 - (transferred / 0.01 + 100.0))
                .abs()
                < 1e-4,
            "{keys}"
        );
    }
    let text = "palette = [255, 0, 0, 0, 0, 255, 255, 0, 0]\npalette_iteration_span = 30\npalette_offset = 0.25";
    let appearance = open_palette(text).unwrap().value;
    assert!(
        (get_palette_position(&appearance, compute_engine_smooth_count())
            - ((compute_smooth_count(1e8, 1e8) + 1.0) / 30.0 + 0.25))
            .abs()
            < 1e-9
    );
    assert_eq!(appearance.palette, Palette::from_colors(&[Color([255, 0, 0]), Color([0, 0, 255])]).unwrap());
}

#[test]
fn kalles_distance_and_phase_methods_carry_over_both_ways() {
    // Two pixels from the set at 1280x720 is a gradient of 1.
    let gradient = 1.0f64;
    let reciprocal_distance = 720.0 / 2.0;
    for (method, transferred) in [(5, gradient), (7, gradient.ln_1p()), (8, gradient.sqrt())] {
        let keys = format!("ColorMethod: {method}\nDifferences: 7\nIterDiv: 0.01\nColorPhaseStrength: 50");
        let scene = parse_scene(&create_kfr(&format!("{RED_THEN_BLUE}{keys}")));
        let appearance = &scene.appearance;
        let index = 1024.0 * appearance.curve.apply(appearance.input_scale * reciprocal_distance) / appearance.cycle;
        assert!((index - transferred / 0.01).abs() < 1e-9, "{method}: {index}");
        assert_eq!((appearance.input, appearance.phase), (ColorInput::Distance, 10.24 * 50.0 / 1024.0));
        let (text, warnings) = save_to_string(&scene, "a.kfr").unwrap();
        assert_eq!((&parse_scene(&text).appearance, warnings), (appearance, vec![]));
    }
}

#[test]
fn gradients_keep_their_stops_and_can_be_written() {
    let colors: String = (0..128).map(|index| format!("{index},0,{},", 255 - index)).collect();
    let scene = parse_scene(&create_kfr(&format!("RotateAngle: 0\nColors: {colors}")));
    assert_eq!(scene.appearance.palette.stops().len(), 128);
    assert_eq!(parse_scene(&scene.to_string()), scene);
    assert!(save_to_string(&scene, "a.kfp").unwrap().0.contains(&format!("Colors: {colors}\r\n")));

    let native = parse_scene(&(create_native_scene() + "palette = 'ember'"));
    for name in ["a.kfp", "a.map"] {
        let palette = open_palette(save_to_string(&native, name).unwrap().0).unwrap().value.palette;
        for position in (0..256).map(|index| (f64::from(index) + 0.5) / 256.0) {
            let [actual, expected] = [&palette, &native.appearance.palette].map(|palette| palette.color_at(position).0);
            assert!(actual.iter().zip(expected).all(|(a, b)| a.abs_diff(b) <= 2), "{name}: {actual:?} {expected:?}");
        }
    }
}

#[test]
fn unsupported_color_settings_produce_warnings() {
    let keys = "ColorMethod: 4\nMultiColor: 1\nUseOpenGL: 1\nFlat: 1\nSlopes: 1\nSlopeRatio: 20\nSlopeAngle: 45";
    let Imported { value, warnings } = open_scene(create_kfr(&format!("{RED_THEN_BLUE}{keys}"))).unwrap();
    assert_warns(&warnings, &["ColorMethod", "MultiColor", "UseOpenGL", "Flat", "SlopePower"]);
    assert_eq!((value.appearance.range, value.appearance.relief, value.appearance.light_angle), (None, 0.2, 135.0));
    assert_warns(&open_scene(create_f3("colour.shader = \"vec3 colour();\"")).unwrap().warnings, &["colour.shader"]);
    assert_warns(&open_scene(create_deep_drill() + "[palette]\nimage = a.png").unwrap().warnings, &["[palette]"]);
}

#[test]
fn palettes_open_from_every_source() {
    let metal = open_palette(METAL_PALETTE).unwrap();
    let stops: Vec<_> = metal.value.palette.stops().iter().map(|stop| (stop.position, stop.color.0)).collect();
    // The first stop is sRGB's red, written in Display P3.
    assert_eq!(stops, [(0.0, [255, 0, 0]), (0.25, [51, 51, 51]), (1.0, [0, 255, 0])]);
    assert_warns(&metal.warnings, &["clipped"]);

    let bands = open_palette("0 0 170  Made by: me\r\n 10\t20 30\r\n\r\n").unwrap().value.palette;
    let colors = [0.01, 0.49, 0.51, 0.99].map(|position| bands.color_at(position).0);
    assert_eq!(colors, [[0, 0, 170], [0, 0, 170], [10, 20, 30], [10, 20, 30]]);
    assert_eq!(open_palette("0 0 0\n252 252 252").unwrap().value.palette.color_at(0.75), Color([255; 3]));
    assert_warns(&open_palette("1 2 3\n".repeat(257)).unwrap().warnings, &["line 257"]);

    let native = create_native_scene() + "palette = \"ember\"\ncycle = 9";
    assert_eq!(open_palette(&native).unwrap().value, parse_scene(&native).appearance);
    let mut appearance = Appearance::default();
    assert_rejected(
        formats::open_palette(&create_temp_file(format!("{RED_THEN_BLUE}IterDiv: 0")).1, &mut appearance),
        &["IterDiv"],
    );
    assert_eq!(appearance, Appearance::default());
}

#[test]
fn kfr_settings_are_read_without_colors() {
    let opened = open_scene(create_kfr("ColorMethod: 1\nIterDiv: 0.5\nSlopes: 1\nSlopeRatio: 20\nMirror: 1")).unwrap();
    let appearance = opened.value.appearance;
    assert_eq!((appearance.curve, appearance.cycle, appearance.relief), (Curve::SquareRoot, 512.0, 0.2));
    assert_warns(&opened.warnings, &["Mirror"]);
    assert_eq!(parse_scene(&create_kfr("")).appearance, Appearance::default());
}
