//! Fraktaler 3's `[[formula]]` tables, one for each line.

use std::collections::BTreeSet;

use super::fields::{Field, Fields};
use crate::error::{Error, Result};
use crate::formula::{Formula, Operation};
use crate::limits;
use crate::number::{Decimal, Point, parse_float};

pub(super) fn read(fields: &Fields) -> Result<Formula> {
    let get_index = |field: &Field| field.key.split('.').nth(1).and_then(|index| index.parse::<usize>().ok());
    let indices: BTreeSet<_> = fields.iter_table("formula").map(get_index).collect();
    let read_table =
        |index: Option<usize>| read_line(fields, &index.map_or("formula".into(), |index| format!("formula.{index}")));
    let lines = indices.into_iter().take(limits::FORMULA_LINES + 1).map(read_table).collect::<Result<Vec<_>>>()?;
    if lines.is_empty() { Ok(Formula::default()) } else { Formula::from_operations(lines) }
}

fn read_line(fields: &Fields, table: &str) -> Result<Vec<Operation>> {
    let Some(opcodes) = fields.get(&format!("{table}.opcodes"))?.filter(|field| !field.text.trim().is_empty()) else {
        let read_flags = |name: &str| {
            Ok::<_, Error>([
                fields.is_enabled(&format!("{table}.{name}_x"))?,
                fields.is_enabled(&format!("{table}.{name}_y"))?,
            ])
        };
        let power = Operation::raise_to(fields.get_power(&format!("{table}.power"))?);
        return Ok([Operation::from_flags(read_flags("abs")?, read_flags("neg")?), power].concat());
    };
    let mut words: Vec<_> = Operation::split_words(&opcodes.text).take(limits::FORMULA_OPERATIONS + 2).collect();
    words.pop_if(|word| word.eq_ignore_ascii_case("add"));
    let parse_word = |word: &str| match Operation::parse_argument(word, "rot").map(parse_float) {
        Some(Ok(degrees)) => Ok(Operation::Scale(get_rotation(degrees as f32))),
        _ => Operation::parse(word).map_err(|reason| opcodes.invalid(reason)),
    };
    words.into_iter().map(parse_word).collect()
}

/// The constant of `rot{degrees}`. The program computes it in `f32`, and a deep location needs those exact values.
fn get_rotation(degrees: f32) -> Point {
    let radians = f64::from(degrees * std::f32::consts::PI / 180.0);
    let [re, im] = [libm::cos(radians), libm::sin(radians)]
        .map(|part| Decimal::from_f64_exact(f64::from(part as f32)).unwrap_or_default());
    Point { re, im }
}

/// The angle whose [`get_rotation`] is `constant`.
fn find_rotation_angle(constant: &Point) -> Option<f32> {
    const MAX_ULP_DISTANCE: i32 = 8;
    let degrees = constant.im.to_f64().atan2(constant.re.to_f64()).to_degrees();
    let get_neighbors = |degrees: f64| {
        let bits = (degrees as f32).to_bits();
        (0..=MAX_ULP_DISTANCE)
            .flat_map(move |distance| [distance, -distance].map(|ulps| f32::from_bits(bits.wrapping_add_signed(ulps))))
    };
    [degrees, degrees + 360.0, degrees - 360.0]
        .into_iter()
        .flat_map(get_neighbors)
        .find(|&angle| get_rotation(angle) == *constant)
}

pub(super) fn write(formula: &Formula) -> Result<String> {
    let format_operation = |operation: &Operation| match operation {
        Operation::Scale(constant) => {
            find_rotation_angle(constant).map(|degrees| format!("rot{{{degrees}}} ")).ok_or_else(|| {
                let reason = "Fraktaler 3 files hold only its own `f32` rotations; save it as .toml";
                Error::invalid("formula", operation, reason)
            })
        }
        _ => Ok(format!("{operation} ")),
    };
    let mut text = String::new();
    for line in formula.lines().iter().filter(|_| !formula.is_quadratic()) {
        let opcodes: String = line.operations.iter().map(format_operation).collect::<Result<_>>()?;
        text += &format!("\n[[formula]]\nopcodes = \"{opcodes}add\"\n");
    }
    Ok(text)
}
