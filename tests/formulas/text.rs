//! Formulas in scene files.

use infinity_engine::{Formula, Result, Scene};

fn parse_scene(keys: &str) -> Result<Scene> {
    format!("re = 0\nim = 0\nzoom = 1\n{keys}").parse()
}

#[test]
fn equivalent_spellings_give_the_same_scene_and_round_trip() {
    let groups: [&[&str]; 4] = [
        &["", "formula = 'mandelbrot'", "power = 2", "formula = ['sqr', 'SQR']"],
        &["power = 3", "formula = ['store sqr mul']", "formula = 'sqr, mul'"],
        &[
            "formula = 'burning-ship'\npower = 4",
            "Power = 4\nformula = Burning Ship",
            "formula = ['absx absy sqr sqr']",
        ],
        &["formula = ['sqr', 'negy sqr scale{0.1,-1}']", "formula = 'sqr; negy  sqr scale{0.10, -1.0};'"],
    ];
    for group in groups {
        let expected = parse_scene(group[0]).unwrap();
        assert_eq!(expected.to_string().parse::<Scene>().unwrap(), expected);
        group.iter().for_each(|keys| assert_eq!(parse_scene(keys).unwrap(), expected, "{keys}"));
    }
    assert_eq!(Formula::named("burning-ship", 4).unwrap().preset(), Some(("burning-ship", 4)));
}

#[test]
fn constants_keep_every_digit() {
    let line = format!("sqr scale{{0.{},1}}", "123456789".repeat(30));
    assert!(parse_scene(&format!("formula = ['{line}']")).unwrap().to_string().contains(&line));
}

#[test]
fn errors_name_the_line_and_the_word() {
    let many_lines = format!("formula = [{}]", "'sqr', 'sqr mul', ".repeat(33));
    let cases: [(&str, &[&str]); 10] = [
        ("formula = ['sqr', 'absz sqr']", &["line 2", "`absz`"]),
        ("formula = ['sqr', 'sqr', 'sqr sqr sqr sqr mul']", &["line 3", "`mul`", "16"]),
        ("formula = ['absx']", &["line 1", "degree"]),
        ("formula = ['sqr scale{0,0}']", &["line 1", "scale{0,0}"]),
        ("formula = ['sqr scale{1,x}']", &["line 1", "scale{1,x}"]),
        ("formula = []", &["no lines"]),
        (&many_lines, &["line 65", "64"]),
        ("formula = 'burning-shop'", &["burning-shop", "burning-ship"]),
        ("power = 17", &["power", "16"]),
        ("formula = ['sqr', 'sqr mul']\npower = 3", &["power", "named"]),
    ];
    for (keys, words) in cases {
        let message = parse_scene(keys).unwrap_err().to_string();
        assert!(words.iter().all(|word| message.contains(word)), "{keys}: {message}");
    }
    assert!(Formula::from_lines(["negx ".repeat(1 << 20) + "sqr"]).unwrap_err().to_string().contains("32 operations"));
}
