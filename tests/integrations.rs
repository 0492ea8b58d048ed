//! The `serde` and `image` features.

use std::fmt::Debug;

use image::{DynamicImage, RgbaImage};
use infinity_engine::number::{Decimal, Point};
use infinity_engine::{
    Appearance, Blend, Color, ColorInput, ColorRange, Curve, Depth, Image, Offset, Palette, Renderer, Scene, Size,
    Transform, Viewport,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

fn assert_round_trip<T: Serialize + DeserializeOwned + PartialEq + Debug>(value: &T) {
    assert_eq!(&serde_json::from_str::<T>(&serde_json::to_string(value).unwrap()).unwrap(), value);
}

fn assert_rejected<T: DeserializeOwned + Debug>(value: Value, expected: &str) {
    let message = serde_json::from_value::<T>(value).unwrap_err().to_string();
    assert!(message.contains(expected), "{message}");
}

#[test]
fn json_round_trip_keeps_every_digit() {
    for name in Scene::place_names() {
        assert_round_trip(&Scene::place(name).unwrap());
    }
    let mut viewport = Scene::place("bench-e533").unwrap().viewport;
    viewport.rotate_about(Offset { x: 0.3, y: -0.1 }, 37.0).unwrap();
    let appearance = Appearance::default()
        .with_palette(
            Palette::from_colors(&[Color([1, 2, 3]), Color([250, 0, 9]), Color([7; 3])])
                .unwrap()
                .with_blend(Blend::Cosine),
        )
        .with_interior(Color([4, 5, 6]))
        .with_range(ColorRange { start: 0.1, unit: 1.0 / 3.0 })
        .with_curve(Curve::LogLog)
        .with_cycle(0.7)
        .with_offset(0.1 + 0.2)
        .with_contrast(1.5)
        .with_relief(0.9)
        .with_light_angle(-12.0)
        .with_distance(0.25)
        .with_input(ColorInput::Angle)
        .with_line_width(None);
    let scene = Scene::default()
        .with_viewport(viewport)
        .with_julia(Point::parse("-0.8", "1e-90").unwrap())
        .with_iterations(123_456)
        .with_samples(3)
        .with_appearance(appearance);
    assert_round_trip(&scene);
    assert_round_trip(&Size::new(1920, 1080).unwrap());
}

#[test]
fn json_layout_is_stable_and_missing_fields_default() {
    let viewport =
        json!({ "center": { "re": "-0.75", "im": "0" }, "zoom": "1.5", "transform": [[1.0, 0.0], [0.0, 1.0]] });
    assert_eq!(json!(Viewport::default()), viewport);
    let scene: Scene = serde_json::from_value(json!({ "samples": 2, "appearance": { "curve": "atan" } })).unwrap();
    let mut expected = Scene::default().with_appearance(Appearance::default().with_curve(Curve::Atan));
    expected.samples = 2;
    assert_eq!(scene, expected);
}

#[test]
fn deserializing_validates() {
    assert_rejected::<Scene>(json!({ "samples": 0 }), "samples = 0");
    assert_rejected::<Scene>(json!({ "sample": 2 }), "unknown field");
    assert_rejected::<Scene>(json!({ "julia": { "re": "1e7", "im": "0" } }), "julia = ");
    assert_rejected::<Appearance>(json!({ "relief": 2.0 }), "relief = 2");
    assert_rejected::<Viewport>(json!({ "center": { "re": "0", "im": "0" }, "zoom": "0" }), "zoom = 0");
    assert_rejected::<Transform>(json!([[1.0, 1.0], [1.0, 1.0]]), "invertible");
    assert_rejected::<Palette>(json!({ "stops": [] }), "palette stops");
    assert_rejected::<Size>(json!("0x10"), "size = 0x10");
    assert_rejected::<Color>(json!("red"), "#rrggbb");
    assert_rejected::<Curve>(json!("sine"), "curve = sine");
    assert_rejected::<Decimal>(json!(0.1), "expected a string");
}

#[test]
fn rendered_image_converts_to_rgba_image() {
    let image = Renderer::cpu().render(&Scene::default(), Size::new(16, 9).unwrap()).unwrap();
    let converted = RgbaImage::try_from(image.clone()).unwrap();
    assert_eq!(converted.dimensions(), (16, 9));
    assert_eq!(converted.into_raw(), image.rgba);
}

#[test]
fn sixteen_bit_image_keeps_its_depth() {
    let image =
        Image::new(Size::new(1, 1).unwrap(), Depth::Sixteen, vec![0x34, 0x12, 0, 0, 0x80, 0x80, 0xff, 0xff]).unwrap();
    let converted = DynamicImage::try_from(image.clone()).unwrap();
    assert_eq!(converted.as_rgba16().unwrap().as_raw(), &[0x1234, 0, 0x8080, 0xffff]);
    assert_eq!(RgbaImage::try_from(image).unwrap().into_raw(), [0x12, 0, 0x80, 0xff]);
}

#[test]
fn wrong_pixel_length_is_rejected() {
    let size = Size::new(2, 1).unwrap();
    assert!(Image::new(size, Depth::Sixteen, vec![0; 8]).unwrap_err().to_string().contains("has 16 bytes"));
    let mut image = Image::new(size, Depth::Eight, vec![0; 8]).unwrap();
    image.rgba.push(0);
    assert!(DynamicImage::try_from(image).is_err());
}
