//! The built-in looks: complete appearances that suit any depth.

use super::{Appearance, Color, ColorInput, Curve, Palette};
use crate::error::{Error, Result};

/// A built-in [`Appearance`].
///
/// ```
/// use infinity_engine::{Look, Scene};
/// let mut scene = Scene::place("ceiling-e25")?;
/// Look::named("ink")?.apply(&mut scene.appearance);
/// assert_eq!(Look::find(&scene.appearance).map(|look| look.name), Some("ink"));
/// # Ok::<(), infinity_engine::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Look {
    /// Its name in scene files and options.
    pub name: &'static str,
    /// One line that describes it.
    pub description: &'static str,
    create: fn() -> Appearance,
}

fn get_palette(name: &str) -> Palette {
    Palette::named(name).expect("a look names a built-in palette")
}

impl Look {
    /// Every look, the default first.
    pub const ALL: &[Self] = &[
        Self { name: "default", description: "Blue and gold, in soft relief", create: Appearance::default },
        Self {
            name: "ink",
            description: "Line art on paper",
            create: || Appearance {
                palette: Palette::from_hex(&[0xf7f3e8]),
                relief: 0.0,
                slope_shift: 0.0,
                distance: 1.0,
                line_width: Some(0.5),
                ink: Color::from_hex(0x10192b),
                interior: Color::from_hex(0x10192b),
                ..Appearance::default()
            },
        },
        Self {
            name: "blueprint",
            description: "White lines on blue",
            create: || Appearance {
                palette: Palette::from_hex(&[0x0d2f66]),
                relief: 0.3,
                specular: 0.0,
                slope_shift: 0.0,
                distance: 1.0,
                line_width: Some(0.35),
                ink: Color::from_hex(0xe8f2ff),
                interior: Color::from_hex(0x061a3d),
                ..Appearance::default()
            },
        },
        Self {
            name: "chrome",
            description: "Polished metal",
            create: || Appearance {
                palette: get_palette("silver"),
                cycle: 5.0,
                offset: 0.25,
                relief: 1.0,
                specular: 0.7,
                ambient: 0.02,
                relief_depth: 0.15,
                slope_shift: 0.3,
                ..Appearance::default()
            },
        },
        Self {
            name: "gold",
            description: "Gold leaf, by distance",
            create: || Appearance {
                palette: get_palette("gold"),
                input: ColorInput::Distance,
                cycle: 14.0,
                offset: 0.2,
                slope_shift: 0.0,
                relief: 0.9,
                specular: 0.6,
                relief_depth: 0.3,
                ..Appearance::default()
            },
        },
        Self {
            name: "glass",
            description: "Stained glass with dark lines",
            create: || Appearance {
                palette: get_palette("spectrum"),
                cycle: 2.5,
                slope_shift: 0.1,
                relief: 0.3,
                distance: 1.0,
                line_width: Some(0.3),
                ..Appearance::default()
            },
        },
        Self {
            name: "lagoon",
            description: "Turquoise and coral",
            create: || Appearance {
                palette: get_palette("lagoon"),
                offset: 0.1,
                slope_shift: 0.3,
                ..Appearance::default()
            },
        },
        Self {
            name: "verdigris",
            description: "Weathered copper",
            create: || Appearance {
                palette: get_palette("copper"),
                offset: 0.55,
                relief: 0.9,
                specular: 0.4,
                slope_shift: 0.35,
                ..Appearance::default()
            },
        },
        Self {
            name: "embers",
            description: "Glowing filaments on black",
            create: || Appearance {
                palette: get_palette("ember"),
                input: ColorInput::Distance,
                curve: Curve::Atan,
                input_scale: 0.0002,
                cycle: 2.7,
                offset: 0.02,
                slope_shift: 0.0,
                relief: 0.0,
                ..Appearance::default()
            },
        },
        Self {
            name: "porcelain",
            description: "Cobalt on white, by distance",
            create: || Appearance {
                palette: get_palette("porcelain"),
                input: ColorInput::Distance,
                curve: Curve::Atan,
                input_scale: 0.0004,
                cycle: 3.1,
                slope_shift: 0.0,
                relief: 0.4,
                specular: 0.1,
                interior: Color::from_hex(0x0d1f66),
                ..Appearance::default()
            },
        },
        Self {
            name: "nebula",
            description: "Pale filaments on violet",
            create: || Appearance {
                palette: get_palette("nebula"),
                cycle: 8.5,
                offset: 0.1,
                slope_shift: 0.35,
                relief: 0.6,
                specular: 0.0,
                ..Appearance::default()
            },
        },
        Self {
            name: "feathers",
            description: "Peacock colors, textured by the final angle",
            create: || Appearance {
                palette: get_palette("peacock"),
                offset: 0.05,
                cycle: 4.5,
                phase: 0.08,
                slope_shift: 0.25,
                relief: 0.7,
                specular: 0.1,
                ..Appearance::default()
            },
        },
        Self {
            name: "sunset",
            description: "Magenta and amber, in strong relief",
            create: || Appearance {
                palette: get_palette("sunset"),
                offset: 0.05,
                cycle: 5.0,
                slope_shift: 0.3,
                relief: 0.85,
                specular: 0.05,
                ..Appearance::default()
            },
        },
        Self { name: "classic", description: "The default of format version 1", create: Appearance::classic },
    ];

    /// The look of this name.
    ///
    /// # Errors
    /// [`Error::Invalid`] lists the names.
    pub fn named(name: &str) -> Result<Self> {
        let found = Self::ALL.iter().find(|look| look.name.eq_ignore_ascii_case(name.trim()));
        found.copied().ok_or_else(|| Error::unknown_name("look", name, Self::ALL.iter().map(|look| look.name)))
    }

    /// The look that `appearance` equals, apart from its range and shader.
    pub fn find(appearance: &Appearance) -> Option<Self> {
        let appearance = Appearance { range: None, shader: None, ..appearance.clone() };
        Self::ALL.iter().copied().find(|look| (look.create)() == appearance)
    }

    /// Replaces `appearance`. It keeps its shader, and a range that was pinned for the view.
    pub fn apply(self, appearance: &mut Appearance) {
        let range = appearance.range.filter(|_| !appearance.is_absolute());
        *appearance = Appearance { range, shader: appearance.shader.take(), ..(self.create)() };
    }
}
