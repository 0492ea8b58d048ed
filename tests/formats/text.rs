//! Text files: encodings, size limits and error messages.

use infinity_engine::{formats, limits};

use crate::images::encode_jpeg;
use crate::{
    BOOKMARK, METAL_PALETTE, RE, RED_THEN_BLUE, assert_rejected, create_deep_drill, create_f3, create_kfr,
    create_native_scene, create_rust_fractal, open_palette, open_scene, parse_scene,
};

#[test]
fn line_endings_encodings_and_case_parse_identically() {
    for text in
        [create_native_scene(), create_kfr(RED_THEN_BLUE), create_f3(""), create_rust_fractal(""), create_deep_drill()]
    {
        let wrapped = text.replace(RE, &format!("{}\n{} \n\n  {}", &RE[..20], &RE[20..40], &RE[40..]));
        let variants = [
            text.replace('\n', "\r\n"),
            text.replace('\n', "\r"),
            text.replace('\n', "  \n\n"),
            format!("\u{feff}{text}"),
            format!("[code]{text}[/code]"),
            format!("```toml\n{text}```"),
            text.replace('"', "\u{201d}"),
            text.replace("E533", "e+0533"),
            text.replace("E533", "\nE533"),
            text.replace("-1.749", "\u{2212}1.7\u{200b}49").replace(' ', "\u{a0}"),
            wrapped.replace('\n', "\r\n"),
        ];
        variants.iter().for_each(|variant| assert_eq!(parse_scene(variant), parse_scene(&text), "{variant}"));
        let utf16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(open_scene(utf16).unwrap().value, parse_scene(&text));
        assert_eq!(parse_scene(&text.to_uppercase()), parse_scene(&text));
    }
    assert_eq!(parse_scene(&format!("Look at this one!\n{}----\nEnjoy", create_kfr(""))), parse_scene(&create_kfr("")));
    assert_eq!(parse_scene(&BOOKMARK.replace("Dawn", "\u{201c}Dawn\u{201d}")), parse_scene(BOOKMARK));
    let shader = "program = \"fraktaler-3\"\ncolour.shader = \"\"\"\nre = 1.0;\n\"\"\"";
    assert_eq!(parse_scene(&create_f3(shader)), parse_scene(&create_f3("")));
    let block = format!("\"\"\"\n{}\\\n{}\\\n\"\"\"", &RE[..30], &RE[30..]);
    assert_eq!(parse_scene(&create_f3("").replace(&format!("\"{RE}\""), &block)), parse_scene(&create_f3("")));
}

#[test]
fn errors_report_the_line_number() {
    assert_rejected(open_scene(create_kfr("Zoom: 2")), &["line 5", "line 3", "Zoom"]);
    assert_rejected(open_scene(create_kfr("12345")), &["line 5", "no key"]);
    assert_rejected(open_scene(create_kfr("Colors: 1,2,3,4,")), &["line 5", "Colors", "4 numbers"]);
    assert_rejected(open_scene("Re: -0.1\n23\nIm: 1,250\nZoom: 1"), &["line 3", "Im", "1,250", "ambiguous"]);
    assert_rejected(open_scene(create_rust_fractal("rotate = \"left\"")), &["line 5", "rotate", "left"]);
    assert_rejected(open_scene(create_native_scene().replace("zoom", "zom")), &["unknown key `zom`"]);
    assert_rejected(open_scene(create_native_scene() + "rotate = 3"), &["unknown key `rotate`"]);
    assert_rejected(open_palette("0 0 0\n1 2 red\n"), &["line 2", "0 to 255"]);
    assert_rejected(open_scene(format!("// mine\n{BOOKMARK}")), &["JSON", "line 1"]);
    assert_rejected(open_scene(""), &["no location"]);
    for text in ["Power: 2\nFractalType: 0", "palette = [1, 2, 3]", "[bailout]\niterations = 9", METAL_PALETTE, "1 2 3"]
    {
        assert_rejected(open_scene(text), &["no location"]);
    }
    for text in [create_kfr(""), create_f3(""), create_rust_fractal(""), create_deep_drill(), BOOKMARK.into()] {
        assert_rejected(open_palette(text), &["no palette"]);
    }
}

#[test]
fn input_exceeding_a_limit_is_rejected() {
    assert_rejected(open_scene(create_kfr("").replace("E533", "E1000001")), &["line 3", "1e1000000"]);
    assert_rejected(open_scene(create_kfr("").replace("5000", "10000000000000000000")), &["line 4", "Iterations"]);
    assert_rejected(open_scene(create_kfr("StretchAmount: 400")), &["line 5", "StretchAmount"]);
    assert_rejected(open_scene(create_kfr(&"a: 1\n".repeat(100_000))), &["limit"]);
    assert_rejected(formats::parse(&format!("[{}{{}}]", r#"{"a":{"b":0}},"#.repeat(1_000_000))), &["limit"]);
    let oversized_text = " ".repeat(limits::FILE_BYTES as usize) + &create_native_scene();
    assert_rejected(formats::parse(&oversized_text), &["16 MiB"]);
    assert_rejected(open_scene(encode_jpeg(&oversized_text)), &["16 MiB"]);
}

#[test]
fn mistyped_scene_is_not_detected_as_another_format() {
    assert_rejected(open_scene("real = -0.75\nimag = 0.1\nzoom = 10\njulia = [-0.8, 0.156]"), &["unknown key"]);
    assert_rejected(open_scene("re: -0.75\nim: 0.1\nzoom: 10\npalette: ember"), &["line 1"]);
}

#[test]
fn stray_digits_do_not_join_a_short_number() {
    assert_rejected(open_scene("re = -0.75\nim = 0.1\nzoom = 1e2\n5"), &["line 4"]);
    assert_rejected(open_scene("Re: -0.75\nIm: 0.1\nZoom: 1E10\n50"), &["line 4"]);
}

#[test]
fn palette_file_needs_no_location_and_auto_is_accepted() {
    assert_eq!(open_palette("palette = \"ember\"").unwrap().value.palette.name(), Some("ember"));
    let location = "re = 0\nim = 1\nzoom = 8";
    assert_eq!(parse_scene(&format!("{location}\niterations = \"auto\"\nrange = \"auto\"")), parse_scene(location));
}
