//! Kalles Fraktaler's `FractalType`, `Power` and `HybridFormula`.

use super::fields::{Field, Fields};
use crate::error::{Error, Result};
use crate::formula::{Formula, Operation};
use crate::limits;
use crate::number::{Decimal, Point, parse_count, parse_float};

/// The first types are these named formulas, at the file's `Power`.
const NAMED_TYPES: [&str; 5] = ["mandelbrot", "burning-ship", "buffalo", "celtic", "tricorn"];
/// The program's cubic tricorn is the usual one, rotated.
const CUBIC_TRICORN: &str = "negx store sqr mul";
/// The types that have one power.
const FIXED_TYPES: &[(u32, &str)] = &[
    (5, "negy sqr absx"),
    (6, "absx negy sqr"),
    (7, "absy negy sqr"),
    (8, "absx negy sqr absx"),
    (9, "absy negy sqr absx"),
    (10, "absx store sqr mul absy negy"),
    (11, "absx store sqr mul"),
    (12, "absy store sqr mul"),
    (13, "sqr mul absy"),
    (15, "absy sqr sqr"),
    (16, "absx sqr sqr"),
    (17, "absx negy sqr sqr"),
    (18, "absy sqr sqr absx"),
    (19, "absx sqr sqr absx"),
    (20, "absx negy sqr sqr absx"),
    (21, "sqr sqr absy"),
    (22, "negy sqr sqr absx"),
    (27, "absx store sqr sqr mul"),
    (28, "absx negy store sqr sqr mul"),
    (29, "negy store sqr sqr mul absx"),
    (30, "absx store sqr sqr mul absy negy"),
    (33, "absx absy mul sqr"),
    (40, "absx absy mul store sqr mul"),
    (51, "sqr store absx absy mul"),
    (54, "absx absy mul"),
    (55, "absx absy sqr mul"),
    (56, "absx absy mul mul"),
    (58, "absx absy mul sqr"),
    (59, "absx absy mul mul mul"),
    (60, "absx absy sqr sqr mul"),
    (62, "absx absy sqr mul mul mul"),
    (63, "absx absy mul mul mul mul"),
    (65, "absx absy sqr sqr mul mul"),
    (66, "absx absy mul store sqr mul"),
    (67, "absx absy mul mul sqr"),
    (68, "absx absy mul mul mul mul mul"),
];

fn get_type_formula(fractal_type: u32, power: u32) -> Option<Result<Formula>> {
    match NAMED_TYPES.get(fractal_type as usize) {
        Some(&"tricorn") if power == 3 => Some(CUBIC_TRICORN.parse()),
        Some(name) => Some(Formula::named(name, power)),
        None => FIXED_TYPES.iter().find(|&&(known, _)| known == fractal_type).map(|(_, line)| line.parse()),
    }
}

pub(super) fn read(fields: &Fields) -> Result<Formula> {
    if let Some(seed) = fields.get_non_default("SeedR", 0.0)?.or(fields.get_non_default("SeedI", 0.0)?) {
        return Err(seed.unsupported_formula_error("a perturbed Mandelbrot set, whose orbits do not start at zero"));
    }
    if fields.is_enabled("UseHybridFormula")? {
        return read_hybrid(fields.require("HybridFormula", "formula for UseHybridFormula")?);
    }
    let power = fields.get_power("Power")?;
    let Some(field) = fields.get_non_default("FractalType", 0.0)? else { return Formula::named(NAMED_TYPES[0], power) };
    let formula = parse_count(&field.text, u32::MAX).ok().and_then(|number| get_type_formula(number, power));
    formula.unwrap_or_else(|| {
        Err(field.unsupported_formula_error(&format!("Kalles Fraktaler's formula {:.24}", field.text)))
    })
}

/// An operator of a hybrid: reflections, a power, and a constant factor, in that order.
#[derive(Clone, Copy, PartialEq)]
struct Operator {
    is_absolute: [bool; 2],
    is_negated: [bool; 2],
    power: u32,
    factor: [f64; 2],
}

impl Operator {
    const IDENTITY: Self = Self { is_absolute: [false; 2], is_negated: [false; 2], power: 1, factor: [1.0, 0.0] };

    fn parse(text: &str) -> Option<Self> {
        let numbers: Vec<_> = text.split(',').map(|number| parse_float(number).ok()).collect::<Option<_>>()?;
        let [abs_x, abs_y, neg_x, neg_y, power, re, im] = numbers[..] else { return None };
        let [is_absolute, is_negated] = [[abs_x, abs_y], [neg_x, neg_y]].map(|flags| flags.map(|flag| flag != 0.0));
        (power == f64::from(power as u32)).then_some(Self {
            is_absolute,
            is_negated,
            power: power as u32,
            factor: [re, im],
        })
    }

    fn get_reflections(self) -> Vec<Operation> {
        Operation::from_flags(self.is_absolute, self.is_negated)
    }

    fn get_scale(self) -> Option<Operation> {
        let [re, im] = self.factor.map(|part| Decimal::from_f64_exact(part).unwrap_or_default());
        (self.factor != Self::IDENTITY.factor).then_some(Operation::Scale(Point { re, im }))
    }

    /// The product of two operators on the same input, if one stored value is enough for it.
    fn multiply(self, other: Self) -> Option<Vec<Operation>> {
        let mut operations = if other.power == 0 || other.get_reflections() == self.get_reflections() {
            [self.get_reflections(), Operation::raise_to(self.power.checked_add(other.power)?)].concat()
        } else {
            let max_power = limits::FORMULA_DEGREES.into_inner().1;
            let is_valid_root = |&root: &u32| {
                self.power.is_multiple_of(root)
                    && other.power.is_multiple_of(root)
                    && (self.power / root).is_power_of_two()
            };
            let is_expressible = other.get_reflections().is_empty() && other.power <= max_power;
            let root = (1..=max_power).rev().find(is_valid_root).filter(|_| is_expressible)?;
            let products = vec![Operation::Multiply; (other.power / root) as usize];
            let power = Operation::raise_to(self.power / root);
            [vec![Operation::Store], self.get_reflections(), power, products, Operation::raise_to(root)].concat()
        };
        operations.extend([self, other].into_iter().filter_map(Self::get_scale));
        (self.power > 0).then_some(operations)
    }
}

/// Reads `operator;operator;mode`. Modes 0 to 3 add, subtract, multiply and divide.
fn read_hybrid_line(text: &str) -> Option<Vec<Operation>> {
    let [first, second, mode] = text.split(';').collect::<Vec<_>>()[..] else { return None };
    let [first, second] = [Operator::parse(first)?, Operator::parse(second)?];
    match mode.trim() {
        "0" | "1" if second.factor == [0.0; 2] => first.multiply(Operator { power: 0, ..Operator::IDENTITY }),
        "2" => first.multiply(second).or_else(|| second.multiply(first)),
        _ => None,
    }
}

/// Reads `loop_start/stanza/stanza...`, where a stanza is `repeats|line|line...`.
fn read_hybrid(field: &Field) -> Result<Formula> {
    let mut stanzas = field.text.split('/');
    if stanzas.next().is_some_and(|loop_start| loop_start.trim() != "0") {
        return Err(field.unsupported_formula_error("a hybrid whose loop does not start at its first stanza"));
    }
    let mut lines = Vec::new();
    for stanza in stanzas.take(limits::FORMULA_LINES + 1) {
        let unsupported_error = |part: &str| field.unsupported_formula_error(&format!("a hybrid with `{part:.48}`"));
        let (repeats, parts) = stanza.split_once('|').ok_or_else(|| unsupported_error(stanza))?;
        let repeat_count: usize = repeats.trim().parse().map_err(|_| unsupported_error(stanza))?;
        let mut operations = Vec::new();
        for part in parts.split('|') {
            operations.extend(read_hybrid_line(part).ok_or_else(|| unsupported_error(part))?);
            operations.truncate(limits::FORMULA_OPERATIONS + 1);
        }
        lines.extend(std::iter::repeat_n(operations, repeat_count.min(limits::FORMULA_LINES + 1)));
    }
    field.with_field_context(Formula::from_operations(lines))
}

/// The keys of `formula`.
pub(super) fn write(formula: &Formula) -> Result<String> {
    let power = formula.max_degree();
    let mut types = (0..NAMED_TYPES.len() as u32).chain(FIXED_TYPES.iter().map(|&(number, _)| number));
    /// The program has no higher power of the types that are not the Mandelbrot set.
    const MAX_POWER: u32 = 5;
    let is_match = |&number: &u32| {
        let has_power = number == 0 || number >= NAMED_TYPES.len() as u32 || power <= MAX_POWER;
        has_power && get_type_formula(number, power).and_then(Result::ok).as_ref() == Some(formula)
    };
    if let Some(number) = types.find(is_match) {
        return Ok(format!("FractalType: {number}\nPower: {power}\nUseHybridFormula: 0"));
    }
    let stanzas: Option<String> = formula.lines().iter().map(|line| write_stanza(&line.operations)).collect();
    let reason = "Kalles Fraktaler files cannot hold this product, or a constant that is not an f64; save it as .toml";
    let stanzas = stanzas.ok_or_else(|| Error::invalid("formula", formula, reason))?;
    Ok(format!("FractalType: 0\nPower: 2\nUseHybridFormula: 1\nHybridFormula: 0{stanzas}"))
}

fn write_stanza(operations: &[Operation]) -> Option<String> {
    let mut operators = vec![Operator::IDENTITY];
    // The stored value, as a power of the current operator's reflected input.
    let mut stored_power = Some(1);
    for operation in operations {
        let last = *operators.last()?;
        let is_reflection = matches!(operation, Operation::Abs(_) | Operation::Negate(_));
        if last.factor != Operator::IDENTITY.factor || is_reflection && last.power > 1 {
            operators.push(Operator::IDENTITY);
            stored_power = None;
        }
        let operator = operators.last_mut()?;
        match *operation {
            Operation::Abs(part) => {
                operator.is_absolute[part] = true;
                operator.is_negated[part] = false;
            }
            Operation::Negate(part) => operator.is_negated[part] ^= true,
            Operation::Square => operator.power *= 2,
            Operation::Store => stored_power = Some(operator.power),
            Operation::Multiply => operator.power += stored_power?,
            Operation::Scale(Point { ref re, ref im }) => {
                let to_exact_f64 = |part: &Decimal| {
                    Some(part.to_f64()).filter(|&value| Decimal::from_f64_exact(value).as_ref() == Some(part))
                };
                operator.factor = [to_exact_f64(re)?, to_exact_f64(im)?];
            }
        }
        stored_power.take_if(|_| is_reflection);
    }
    let format_line = |Operator { is_absolute, is_negated, power, factor: [re, im] }: Operator| {
        let [abs_x, abs_y] = is_absolute.map(u8::from);
        let [neg_x, neg_y] = is_negated.map(u8::from);
        format!("|{abs_x},{abs_y},{neg_x},{neg_y},{power},{re},{im};0,0,0,0,0,0,0;0")
    };
    Some(format!("/1{}", operators.into_iter().map(format_line).collect::<String>()))
}
