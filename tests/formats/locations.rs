//! Other programs' locations: digits, transforms, formulas and defaults.

use infinity_engine::formats::{self, Imported};
use infinity_engine::{Color, Scene};

use crate::{
    BOOKMARK, IM, IMAGINARY_DOWN, IMAGINARY_UP, MANDELBROT_TYPE, RE, RED_THEN_BLUE, assert_location, assert_rejected,
    assert_rows, assert_warns, create_deep_drill, create_f3, create_kfr, create_native_scene, create_rust_fractal,
    open_palette, open_scene, parse_scene,
};

#[test]
fn every_format_preserves_digits_and_axis_direction() {
    for (text, rows) in [
        (create_native_scene(), IMAGINARY_UP),
        (create_kfr(""), IMAGINARY_DOWN),
        (create_f3(""), IMAGINARY_UP),
        (create_rust_fractal(MANDELBROT_TYPE), IMAGINARY_DOWN),
        (create_deep_drill(), IMAGINARY_UP),
    ] {
        let Imported { value, warnings } = open_scene(&text).unwrap();
        assert_eq!(value.viewport.center().re.to_string(), RE);
        assert_eq!(value.viewport.center().im, IM.parse().unwrap());
        assert_eq!(value.viewport.zoom().to_string(), "4e533");
        assert_eq!((value.iterations, warnings), (Some(5000), vec![]));
        assert_rows(&value, rows, 0.0);
    }
}

fn create_hybrid(formula: &str) -> String {
    create_kfr(&format!("FractalType: 1\nUseHybridFormula: 1\nHybridFormula: {formula}"))
}

#[test]
fn formulas_open_as_their_operations() {
    const ZERO: &str = "0,0,0,0,0,0,0;0";
    let cases = [
        (create_kfr("FractalType: 1"), "absx absy sqr"),
        (create_kfr("Power: 3"), "sqr mul"),
        (create_kfr("FractalType: 4\nPower: 3"), "negx store sqr mul"),
        (create_kfr("FractalType: 10\nPower: 3"), "absx store sqr mul absy negy"),
        (create_hybrid(&format!("0/1|0,0,0,0,2,1,0;{ZERO}")), "sqr"),
        (
            create_hybrid(&format!("0/2|0,0,0,0,2,1,0;{ZERO}/1|0,1,0,1,2,0,0.5;{ZERO}|1,0,0,0,1,1,0;{ZERO}")),
            "sqr; sqr; absy negy sqr scale{0,0.5} absx",
        ),
        (create_hybrid("0/1|0,0,0,0,2,1,0;1,1,0,0,2,1,0;2"), "absx absy mul sqr"),
        (create_f3("[[formula]]\n[[formula]]\nabs_x = true\nabs_y = true\n[[formula]]"), "sqr; absx absy sqr; sqr"),
        (create_f3("[[formula]]\nneg_y = true\npower = 5"), "negy store sqr sqr mul"),
        (create_f3("[[formula]]\n[[formula]]\nabs_x = true\nopcodes = \"sqr add\""), "sqr"),
        (
            create_f3("[[formula]]\nopcodes = \"sqr rot{-1} add\""),
            "sqr scale{0.999847710132598876953125,-0.01745240576565265655517578125}",
        ),
        (create_rust_fractal("fractal_type = \"BurningShip\"\nfractal_power = 3"), "absx absy store sqr mul"),
        ("re = -1.7\nim = 0\nzoom = 1\nformula = 'tricorn'".into(), "negy sqr"),
    ];
    for (text, expected) in cases {
        assert_eq!(parse_scene(&text).formula.to_string(), expected, "{text}");
    }
}

#[test]
fn formulas_are_written_back_or_refused() {
    let directory = tempfile::tempdir().unwrap();
    let save_and_open = |formula: &str, extension: &str| {
        let path = directory.path().join(format!("scene.{extension}"));
        formats::save(&Scene::default().with_iterations(100).with_formula(formula.parse().unwrap()), &path)?;
        formats::open(&path).map(|imported| imported.value.formula)
    };
    let rotation = Scene::place("flying-fish").unwrap().formula.to_string();
    for formula in [
        "buffalo",
        "negy store sqr mul",
        "absx absy store sqr mul sqr",
        "sqr; sqr mul absy",
        "absx absy mul",
        &rotation,
    ] {
        for extension in ["kfr", "f3.toml"] {
            assert_eq!(save_and_open(formula, extension).unwrap(), formula.parse().unwrap(), "{extension}");
        }
    }
    for (formula, extension) in [("sqr scale{0.6,0.8}", "kfr"), ("sqr scale{2,0}", "f3.toml"), ("negy mul mul", "kfr")]
    {
        assert!(save_and_open(formula, extension).unwrap_err().to_string().contains(".toml"), "{formula}");
    }
}

#[test]
fn other_formulas_are_rejected_by_name_and_key() {
    let cases = [
        (create_kfr("FractalType: 57"), ["FractalType", "formula 57"]),
        (create_kfr("Power: 30"), ["Power", "16"]),
        (create_kfr("SeedI: 0.25"), ["SeedI", "perturbed"]),
        (create_hybrid("0/1|0,0,0,0,2,1,0;0,0,0,0,3,1,0;0"), ["HybridFormula", "hybrid"]),
        (create_hybrid("1/1|0,0,0,0,2,1,0;0,0,0,0,0,0,0;0"), ["HybridFormula", "first stanza"]),
        (create_f3("[[formula]]\nopcodes = \"add sqr add\""), ["opcodes", "`add`"]),
        (create_rust_fractal("fractal_type = \"Newton\""), ["fractal_type", "Newton"]),
        (BOOKMARK.replace("Mode\": 0", "Mode\": 2"), ["fractalMode", "formula"]),
    ];
    cases.iter().for_each(|(text, words)| assert_rejected(open_scene(text), words));
    open_palette(create_kfr(&format!("FractalType: 1\n{RED_THEN_BLUE}"))).unwrap();
}

#[test]
fn transforms_match_each_programs_convention() {
    let rotation = 0.7f64.to_degrees();
    let octaves = 1.6f64.log2();
    let angle = 0.3f64.to_degrees();
    let skewed = format!("RotateAngle: {rotation}\nStretchAmount: {octaves}\nStretchAngle: {angle}\nRotate: 1\n");
    // Kalles Fraktaler's matrix is (1.335951, -0.765361), (0.668023, 0.365822), for rows that run down.
    assert_rows(&parse_scene(&create_kfr(&skewed)), [[1.335951, 0.765361], [0.668023, -0.365822]], 1e-6);
    assert_rows(
        &parse_scene(&create_kfr(&(skewed + "ImagPointsUp: 1"))),
        [[1.335951, 0.765361], [-0.668023, 0.365822]],
        1e-6,
    );
    assert_rows(&parse_scene(&create_kfr("Rotate: 1.5707963\nRatio: 180")), [[0.0, -1.0], [-2.0, 0.0]], 1e-6);
    assert_rows(&parse_scene(&create_rust_fractal("rotate = 90")), [[0.0, 1.0], [1.0, 0.0]], 1e-15);
    let rotated = "[transform]\nrotate = 90.0\nstretch_amount = 100.0\n";
    assert_rows(&parse_scene(&create_f3(rotated)), [[0.0, -0.5], [2.0, 0.0]], 1e-15);
    assert_rows(&parse_scene(&create_f3(&format!("{rotated}reflect = true"))), [[0.0, -0.5], [-2.0, 0.0]], 1e-15);
    assert_rows(
        &parse_scene(&create_f3(&format!("{rotated}stretch_angle = 45"))),
        [[-0.75, -1.25], [1.25, 0.75]],
        1e-15,
    );
}

#[test]
fn absent_keys_take_the_other_programs_defaults() {
    let home = parse_scene("program = \"fraktaler-3\"\nversion = \"3.1\"");
    assert_eq!(home, parse_scene("re = 0\nim = 0\nzoom = 1\niterations = 1024"));
    let opened = formats::parse("imag = \"0.5\"").unwrap();
    assert_eq!((opened.value.viewport.center().re.to_f64(), opened.value.iterations), (-0.75, Some(1000)));
    assert_warns(&opened.warnings, &["`real`", "`zoom`"]);
    assert_eq!(parse_scene("[Location]\nzoom = 2").iterations, Some(800));
}

#[test]
fn bookmark_center_is_exact_sum_of_its_doubles() {
    let Imported { value, warnings } = open_scene(BOOKMARK).unwrap();
    // The double nearest 0.1 is too large by 5.55e-18, which the low part cancels.
    assert!((&value.viewport.center().re - &"0.1".parse().unwrap()).to_f64().abs() < 1e-33);
    assert_eq!((value.viewport.zoom().to_string(), value.iterations), ("1e20".into(), Some(9000)));
    assert_rows(&value, IMAGINARY_DOWN, 0.0);
    assert_warns(&warnings, &["844", "Dawn", "threeD.enabled"]);
    let julia = parse_scene(&BOOKMARK.replace("Mode\": 0", "Mode\": 1").replace("false", "true"));
    assert_eq!((julia.julia.unwrap().im.to_f64(), julia.iterations), (0.125, None));
}

#[test]
fn fractint_and_fractadyne_locations_open() {
    let par =
        "Mine { ; by me\n  reset=2004 type=mandel\n  center-mag=-0.74\\\n  53/0.1127/170 params=0/0 maxiter=2000\n  }";
    let fdn =
        "app=Fractadyne\nfractal=Mandelbrot\njulia=0\ncenter_re=-0.7453\ncenter_im=0.1127\nzoom=340\nmax_iter=2000";
    for text in [par, fdn] {
        assert_location(&parse_scene(text), text);
        assert_eq!(parse_scene(text).iterations, Some(2000));
    }
    assert_eq!(parse_scene("a { corners=-2/1/-1/1 }").viewport, parse_scene("re = -0.5\nim = 0\nzoom = 2").viewport);
    assert_rejected(open_scene(par.replace("mandel", "newton")), &["type", "newton"]);
    assert_rejected(open_scene(fdn.replace("Mandelbrot", "Tricorn")), &["fractal", "Tricorn"]);
}

#[test]
fn assumed_values_are_named_in_warnings() {
    assert_warns(&open_scene(create_rust_fractal("")).unwrap().warnings, &["fractal_type", "z^2 + c is assumed"]);
    assert_warns(&open_scene("real = \"-1\"\nimag = \"0\"").unwrap().warnings, &["`zoom` is missing, so 1 is assumed"]);
    let wrapped = open_palette("256 215 7\n1 2 3").unwrap();
    assert_eq!(wrapped.value.palette.color_at(0.25), Color([0, 215, 7]));
    assert_warns(&wrapped.warnings, &["line 1", "modulo 256"]);
}
