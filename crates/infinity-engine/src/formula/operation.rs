//! The operations of a formula's line, and their text.

use std::fmt;

use crate::number::Point;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Operation {
    /// Of the real part (0) or the imaginary part (1).
    Abs(usize),
    Negate(usize),
    Square,
    Store,
    /// By the last stored value, or by the line's input.
    Multiply,
    Scale(Point),
}

const WORDS: [(&str, Operation); 7] = [
    ("absx", Operation::Abs(0)),
    ("absy", Operation::Abs(1)),
    ("negx", Operation::Negate(0)),
    ("negy", Operation::Negate(1)),
    ("sqr", Operation::Square),
    ("store", Operation::Store),
    ("mul", Operation::Multiply),
];

impl Operation {
    /// Splits a line at spaces and commas outside braces.
    pub fn split_words(line: &str) -> impl Iterator<Item = &str> {
        let mut is_in_braces = false;
        let is_separator = move |character: char| {
            is_in_braces = character == '{' || is_in_braces && character != '}';
            !is_in_braces && (character == ',' || character.is_whitespace())
        };
        line.split(is_separator).filter(|word| !word.is_empty())
    }

    /// The text between the braces of `word`, if it is `name{...}`.
    pub fn parse_argument<'a>(word: &'a str, name: &str) -> Option<&'a str> {
        let (prefix, argument) = word.strip_suffix('}')?.split_once('{')?;
        prefix.eq_ignore_ascii_case(name).then_some(argument)
    }

    /// The error is the reason why `word` is not an operation.
    pub fn parse(word: &str) -> Result<Self, String> {
        if let Some(argument) = Self::parse_argument(word, "scale") {
            return argument.parse().map(Self::Scale).map_err(|reason| format!("`{word:.48}`: {reason}"));
        }
        let known = WORDS.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(word));
        known.map(|(_, operation)| operation).ok_or_else(|| {
            let names = WORDS.map(|(name, _)| name).join(" ");
            format!("unknown operation `{word:.48}`; the operations are {names} scale{{RE,IM}}")
        })
    }

    /// The absolute values of the flagged parts, and then their negations.
    #[cfg(feature = "formats")]
    pub fn from_flags(is_absolute: [bool; 2], is_negated: [bool; 2]) -> Vec<Self> {
        let folds = (0..2).filter(|&part| is_absolute[part]).map(Self::Abs);
        folds.chain((0..2).filter(|&part| is_negated[part]).map(Self::Negate)).collect()
    }

    /// The operations that raise a value to `power`, by square-and-multiply.
    pub fn raise_to(power: u32) -> Vec<Self> {
        let mut operations = Vec::from_iter((!power.is_power_of_two()).then_some(Self::Store));
        for bit in (0..power.max(1).ilog2()).rev() {
            operations.push(Self::Square);
            operations.extend((power >> bit & 1 == 1).then_some(Self::Multiply));
        }
        operations
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Self::Scale(Point { re, im }) = self {
            return write!(formatter, "scale{{{re},{im}}}");
        }
        WORDS.iter().filter(|(_, known)| known == self).try_for_each(|(name, _)| formatter.write_str(name))
    }
}
