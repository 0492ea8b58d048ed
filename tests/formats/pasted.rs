//! Coordinates pasted from web pages and messages.

use infinity_engine::formats;

use crate::{assert_location, assert_rejected, assert_warns, create_kfr, create_native_scene, open_scene, parse_scene};

#[test]
fn pasted_coordinates_open() {
    for text in [
        "Re = -0.7453\nIm = 0.1127\nZoom = 3.4e2",
        "Center X: \"-0.7453\"\nCenter Y: \"0.1127\"\nzoomFactor: \"340\"",
        "Real: -0.7453\nImaginary: 0.1127\nZoom: 3.4e2",
        "Real = -0.7453\nImaginary = +0.1127i\nZoom = 340x",
        "Deep zoom 2 [4K]\n\nReal part:\n\u{2013}0.74\n53\nImaginary part:\n0.11\n27i\nZoom: 3.4 × 10²\n0:00 Intro",
        "Seahorse valley\nre = -0.7453\nim = 0.1127\nzoom = 340",
        "x = -0.7453, y = 0.1127, zoom = 340.",
        "Re: -0.7453 Im: 0.1127 Zoom: 340 (roughly)",
        "**Re(c):** -0,7453\n**Im(c):** 0,1127\n**Zoom level:** 340",
        "-0.7453 + 0.1127i at zoom 340",
        "Real: -0.745\u{2009}3 · Imaginary: 0.112\u{202f}7 · Zoom: 0.34 Thousand",
        "Re: Nice spot\nRe: -0.7453\nIm: 0.1127\nZoom: 340",
        "center: -0.7453 + 0.1127 * I\nzoom depth: 340",
        r#"{"re": -0.7453, "im": 0.1127, "zoom": 340}"#,
        "Mandelbrot zoom\n-0.7453+0.1127 i\nzoom x340",
        "Center: (-0.7453, 0.1127)\nZoom: 3.4*10^2",
        "re\t-0.7453\nim\t0.1127\nzoom\t340",
    ] {
        let opened = formats::parse(text).unwrap_or_else(|error| panic!("{error}\n{text}"));
        assert_location(&opened.value, text);
        assert_eq!((opened.value.iterations, opened.warnings), (None, vec![]), "{text}");
    }
    for limit in ["Iterations: 1,000,000", "Max iterations: 1 million", "Min iterations: 7\nIteration limit = 10^6"] {
        assert_eq!(parse_scene(&format!("Re: -0.7453\nIm: 0.1127\nZoom: 3.4e2\n{limit}")).iterations, Some(1_000_000));
    }
    let opened = formats::parse("Re: -0.7453\nIm: 0.1127\nMagnification: 3.4e2").unwrap();
    assert_location(&opened.value, "magnification");
    assert_warns(&opened.warnings, &["magnification", "programs differ"]);
    assert_eq!(parse_scene("c = -0.75 + 0.1i, radius 1e-5").viewport.zoom().to_string(), "200000");
}

#[test]
fn ambiguous_pasted_coordinates_name_the_cause() {
    assert_rejected(open_scene(create_kfr("").replace("5000", "10.000")), &["line 4", "ambiguous"]);
    assert_rejected(open_scene(create_native_scene().replace("5000", "10.000")), &["iterations", "ambiguous"]);
    assert_rejected(open_scene("Real - 0.7453\nImaginary - 0.1127\nZoom: 340"), &["line 1", "minus sign"]);
    assert_rejected(open_scene("Real: -0.74O3\nImaginary: 0.1127\nZoom: 340"), &["line 1", "not a decimal"]);
    assert_rejected(open_scene("Real: -0.7453...\nImaginary: 0.1127\nZoom: 340"), &["line 1", "not a decimal"]);
    assert_rejected(open_scene("Real: -3/4\nImaginary: 0.1\nZoom: 340"), &["line 1", "not a decimal"]);
    assert_rejected(open_scene("x: 0.1\ny: 0.2\nzoom: 3\nx: 0.4"), &["line 4", "contradicts"]);
}
