//! The named formulas.

use super::definition::Formula;
use super::operation::Operation::{self, Abs, Negate};
use crate::error::{Error, Result};
use crate::limits;

/// A name, and the operations before and after the power.
const PRESETS: [(&str, &[Operation], &[Operation]); 10] = [
    ("mandelbrot", &[], &[]),
    ("burning-ship", &[Abs(0), Abs(1)], &[]),
    ("buffalo", &[], &[Abs(0), Abs(1)]),
    ("celtic", &[], &[Abs(0)]),
    ("tricorn", &[Negate(1)], &[]),
    ("celtic-tricorn", &[Negate(1)], &[Abs(0)]),
    ("perpendicular-mandelbrot", &[Abs(0), Negate(1)], &[]),
    ("perpendicular-burning-ship", &[Abs(1), Negate(1)], &[]),
    ("perpendicular-celtic", &[Abs(0), Negate(1)], &[Abs(0)]),
    ("perpendicular-buffalo", &[Abs(1), Negate(1)], &[Abs(0)]),
];

impl Formula {
    /// The names that [`named`](Self::named) accepts.
    pub fn names() -> impl Iterator<Item = &'static str> {
        PRESETS.iter().map(|&(name, ..)| name)
    }

    /// A named formula at `power`. Case is ignored, and a space or `_` may stand for `-`.
    ///
    /// # Errors
    /// [`Error::Invalid`] for an unknown name, or a power outside [`limits::FORMULA_DEGREES`].
    pub fn named(name: &str, power: u32) -> Result<Self> {
        let get_letters = |name: &str| name.replace([' ', '_', '-'], "").to_ascii_lowercase();
        let preset = PRESETS.iter().find(|(known, ..)| get_letters(known) == get_letters(name));
        let &(_, before, after) = preset.ok_or_else(|| Error::unknown_name("formula", name, Self::names()))?;
        limits::check_range("power", power, limits::FORMULA_DEGREES)?;
        Self::from_operations(vec![[before, &Operation::raise_to(power), after].concat()])
    }

    /// The name and the power of the named formula that equals this one.
    pub fn preset(&self) -> Option<(&'static str, u32)> {
        let power = self.max_degree();
        Self::names().find(|name| Self::named(name, power).is_ok_and(|named| named == *self)).map(|name| (name, power))
    }
}
