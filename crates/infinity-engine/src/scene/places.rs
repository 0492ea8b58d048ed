use super::Scene;
use glam::DVec2;
use num_complex::Complex64;

use super::Viewport;
use crate::error::{Error, Result};
use crate::formula::{Dual, Formula};
use crate::number::{Decimal, Point};

macro_rules! places {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/scenes/", $name, ".toml")))),*]
    };
}

const PLACES: &[(&str, &str)] = places![
    "home",
    "early-escape",
    "seahorse-e4",
    "elephants-e12",
    "bench-e14",
    "seahorse-e15",
    "needle-e20",
    "ceiling-e25",
    "minibrot-e32",
    "bench-e50",
    "bench-e113",
    "flake-e157",
    "bench-e227",
    "bench-e533",
    "bench-e1086",
    "deep-e8000",
    "julia",
    "julia-e20",
    "ship-armada",
    "ship-e101",
    "power3-e60",
    "flying-fish",
    "stripe-coloring",
];

impl Scene {
    /// The whole Mandelbrot set of `formula`.
    pub fn home(formula: Formula) -> Self {
        Self::new(if formula.is_quadratic() { Viewport::default() } else { frame_set(&formula) }).with_formula(formula)
    }

    /// The names of the built-in places, from shallow to deep, then the Julia sets and other formulas.
    pub fn place_names() -> impl Iterator<Item = &'static str> {
        PLACES.iter().map(|&(name, _)| name)
    }

    /// A built-in place.
    ///
    /// # Errors
    /// [`Error::Invalid`] if `name` is not one of [`place_names`](Self::place_names).
    pub fn place(name: &str) -> Result<Self> {
        let found = PLACES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        found.ok_or_else(|| Error::unknown_name("place", name, Self::place_names()))?.1.parse()
    }
}

/// The view of the points of a coarse grid that do not escape at once.
fn frame_set(formula: &Formula) -> Viewport {
    const STEPS_PER_SIDE: i32 = 40;
    const ITERATION_COUNT: u64 = 12;
    const ASPECT: f64 = 1.5;
    const MARGIN: f64 = 1.2;
    let radius = f64::from(4 << formula.get_attenuation_bits());
    let spacing = radius / f64::from(STEPS_PER_SIDE);
    let is_bounded = |&c: &Complex64| {
        let iterate = |z: Complex64, iteration| {
            let next = formula.get_line(iteration).evaluate(Dual { z, derivatives: [Complex64::ZERO; 2] }).z + c;
            (next.norm() < radius).then_some(next)
        };
        (0..ITERATION_COUNT).try_fold(Complex64::ZERO, iterate).is_some()
    };
    let steps = || (-STEPS_PER_SIDE..=STEPS_PER_SIDE).map(|step| f64::from(step) * spacing);
    let points = steps().flat_map(|re| steps().map(move |im| Complex64::new(re, im))).filter(is_bounded);
    let [min, max] =
        points.map(|c| DVec2::new(c.re, c.im)).fold([DVec2::ZERO; 2], |[min, max], c| [min.min(c), max.max(c)]);
    let size = max - min + 3.0 * spacing;
    let round = |value: f64| Decimal::from_f64(value).unwrap_or_default().rounded_to_digits(2);
    let [re, im] = ((min + max) / 2.0).to_array().map(round);
    Viewport::new(Point { re, im }, round(4.0 / (MARGIN * size.y.max(size.x / ASPECT)))).unwrap_or_default()
}
