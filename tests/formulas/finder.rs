//! Minibrots and skew.

use infinity_engine::orbit::{find_minibrot, unskew};
use infinity_engine::{Progress, Renderer, Scene, Size, Transform};

use crate::common::load_scene;
use crate::interpreter::{Fixed, from_point, iterate_once, to_complex_exp};

/// The ratio of the singular values.
fn get_anisotropy(transform: Transform) -> f64 {
    let [[a, b], [c, d]] = transform.rows();
    let [sum, difference] = [(a + d).hypot(c - b), (a - d).hypot(c + b)];
    (sum + difference) / (sum - difference).abs()
}

fn get_interior_fraction(scene: &Scene) -> f64 {
    let size = Size::new(64, 64).unwrap();
    let field = Renderer::cpu().field(scene, size).unwrap();
    field.smooth_counts().filter(Option::is_none).count() as f64 / size.area() as f64
}

#[test]
fn found_minibrots_return_to_zero_and_fill_their_frame() {
    for name in ["ship-e101", "power3-e60", "stripe-coloring", "flying-fish"] {
        let scene = load_scene(name);
        let minibrot = find_minibrot(&scene, Size::new(160, 90).unwrap(), &Progress::new()).unwrap();
        let formula = scene.formula.to_string();
        let c = from_point(&minibrot.nucleus);
        let z = (0..minibrot.period.into()).fold(Fixed::default(), |z, index| iterate_once(&formula, index, z, &c));
        // An orbit from within the minibrot returns to within about the square root of its size.
        assert!(to_complex_exp(&z).log2() < minibrot.size.log2() / 4.0 - 30.0, "{name}");
        let round = unskew(&minibrot.scene, &Progress::new()).unwrap();
        let fraction = get_interior_fraction(&round.with_iterations(40 * u64::from(minibrot.period)));
        assert!((0.03..0.5).contains(&fraction), "{name}: {fraction}");
    }
}

/// The scene's own transform was chosen by another program.
#[test]
fn unskew_recovers_a_published_transform() {
    let scene = Scene::load("tests/formulas/scenes/saturated-boundary.toml").unwrap();
    let published = scene.viewport.transform();
    let stretched = scene.clone().with_viewport(scene.viewport.clone().with_transform(Transform::IDENTITY));
    let [[a, b], [c, d]] = unskew(&stretched, &Progress::new()).unwrap().viewport.transform().rows();
    assert!((a * d - b * c - 1.0).abs() < 1e-9);
    let residual = Transform::from_rows([[d, -b], [-c, a]]).unwrap().after(published).unwrap();
    assert!(get_anisotropy(published) > 500.0 && get_anisotropy(residual) < 1.5, "{}", get_anisotropy(residual));
}

#[test]
fn unskew_of_the_mandelbrot_set_keeps_only_the_rotation() {
    let scene = load_scene("seahorse-e4").with_overrides(&[("stretch", "7"), ("rotation", "30")]).unwrap();
    let actual = unskew(&scene, &Progress::new()).unwrap().viewport.transform().rows();
    let expected = Transform::rotation(30.0).unwrap().rows();
    assert!(
        actual.as_flattened().iter().zip(expected.as_flattened()).all(|(a, b)| (a - b).abs() < 1e-12),
        "{actual:?}"
    );
}
