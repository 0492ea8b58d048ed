use super::{Appearance, Viewport};
use crate::error::Result;
use crate::formula::{Formula, Fractal};
use crate::limits;
use crate::number::Point;

/// All parameters of an image except its size.
///
/// ```
/// use infinity_engine::Scene;
/// let scene: Scene = "re = -0.75\nim = 0.1\nzoom = 1e3".parse()?;
/// assert_eq!(scene.to_string().parse::<Scene>()?, scene);
/// let scene = scene.with_iterations(5000).with_samples(3);
/// assert_eq!(scene.iterations, Some(5000));
/// # Ok::<(), infinity_engine::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Scene {
    /// The part of the plane in view.
    pub viewport: Viewport,
    /// The iterated map.
    pub formula: Formula,
    /// The constant of a Julia set, or `None` for the formula's Mandelbrot set.
    pub julia: Option<Point>,
    /// The iteration limit, or `None` to choose one for the view.
    pub iterations: Option<u64>,
    /// Samples per pixel along each axis.
    pub samples: u32,
    /// Whether stills take up to 4 x 4 samples in the pixels that need them. It applies only while `samples` is 1.
    pub antialiasing: bool,
    /// How counts become colors.
    pub appearance: Appearance,
}

impl Default for Scene {
    /// The whole Mandelbrot set.
    fn default() -> Self {
        Self::new(Viewport::default())
    }
}

impl Scene {
    /// The Mandelbrot set in `viewport`, with automatic iterations, adaptive antialiasing and the default appearance.
    pub fn new(viewport: Viewport) -> Self {
        Self {
            viewport,
            formula: Formula::default(),
            julia: None,
            iterations: None,
            samples: 1,
            antialiasing: true,
            appearance: Appearance::default(),
        }
    }

    /// Sets [`viewport`](Self::viewport).
    #[must_use]
    pub fn with_viewport(self, viewport: Viewport) -> Self {
        Self { viewport, ..self }
    }

    /// Sets [`formula`](Self::formula).
    #[must_use]
    pub fn with_formula(self, formula: Formula) -> Self {
        Self { formula, ..self }
    }

    /// Sets [`julia`](Self::julia).
    #[must_use]
    pub fn with_julia(self, julia: impl Into<Option<Point>>) -> Self {
        Self { julia: julia.into(), ..self }
    }

    /// Sets [`iterations`](Self::iterations).
    #[must_use]
    pub fn with_iterations(self, iterations: impl Into<Option<u64>>) -> Self {
        Self { iterations: iterations.into(), ..self }
    }

    /// Sets [`samples`](Self::samples), and turns off [`antialiasing`](Self::antialiasing).
    #[must_use]
    pub fn with_samples(self, samples: u32) -> Self {
        Self { samples, antialiasing: false, ..self }
    }

    /// Sets [`antialiasing`](Self::antialiasing). Turning it on resets [`samples`](Self::samples) to 1.
    #[must_use]
    pub fn with_antialiasing(self, antialiasing: bool) -> Self {
        Self { antialiasing, samples: if antialiasing { 1 } else { self.samples }, ..self }
    }

    pub(crate) fn is_adaptive(&self) -> bool {
        self.antialiasing && self.samples == 1
    }

    /// Sets [`appearance`](Self::appearance).
    #[must_use]
    pub fn with_appearance(self, appearance: Appearance) -> Self {
        Self { appearance, ..self }
    }

    /// A short description of what is iterated, such as `Mandelbrot`, `Burning Ship^3` or `Hybrid Julia`.
    pub fn fractal_name(&self) -> String {
        let formula = match self.formula.preset() {
            Some((name, power)) => {
                let capitalize = |word: &str| word[..1].to_uppercase() + &word[1..];
                let suffix = if power == 2 { String::new() } else { format!("^{power}") };
                name.split('-').map(capitalize).collect::<Vec<_>>().join(" ") + &suffix
            }
            None => if self.formula.lines().len() > 1 { "Hybrid" } else { "Custom" }.into(),
        };
        match self.julia {
            Some(_) if self.formula.is_quadratic() => "Julia".into(),
            Some(_) => formula + " Julia",
            None => formula,
        }
    }

    pub(crate) fn fractal(&self) -> Fractal {
        Fractal { formula: self.formula.clone(), julia: self.julia.clone() }
    }

    /// Checks every field against [`limits`]. Renderers call this themselves.
    ///
    /// # Errors
    /// [`Error::Invalid`](crate::Error::Invalid) names the first field that is out of range.
    pub fn validate(&self) -> Result<()> {
        if let Some(constant) = &self.julia {
            limits::check_coordinate("julia", &constant.re)?;
            limits::check_coordinate("julia", &constant.im)?;
        }
        limits::check_range("iterations", self.iterations.unwrap_or(1), 1..=limits::ITERATIONS)?;
        limits::check_range("samples", self.samples, 1..=limits::SAMPLES)?;
        self.appearance.validate()
    }
}
