//! How a job is split between machines.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use crate::error::{Error, Result};
use crate::number::parse_count;

/// One of several equal ranges of a print's rows or a movie's frames. Its text is `I/N`, counting from 1.
///
/// ```
/// let shard: infinity_engine::export::Shard = "2/3".parse()?;
/// assert_eq!(shard, infinity_engine::export::Shard::new(2, 3)?);
/// # Ok::<(), infinity_engine::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    pub(super) number: u32,
    pub(super) count: u32,
}

impl Shard {
    pub(super) const WHOLE: Self = Self { number: 1, count: 1 };
    pub(super) const MAX_COUNT: u32 = 100_000;

    /// Part `number` of `count`.
    pub fn new(number: u32, count: u32) -> Result<Self> {
        let shard = Self { number, count };
        if (1..=count).contains(&number) && count <= Self::MAX_COUNT {
            return Ok(shard);
        }
        Err(Error::invalid("shard", shard, format!("I/N needs I from 1 to N, and N up to {}", Self::MAX_COUNT)))
    }

    /// This shard's range of `item_count` items.
    pub(super) fn select_range(self, item_count: u32) -> Range<u32> {
        let get_boundary = |number: u32| (u64::from(item_count) * u64::from(number) / u64::from(self.count)) as u32;
        get_boundary(self.number - 1)..get_boundary(self.number)
    }
}

impl FromStr for Shard {
    type Err = Error;
    fn from_str(text: &str) -> Result<Self> {
        let (number, count) =
            text.split_once('/').ok_or_else(|| Error::invalid("shard", text, "expected I/N, like 2/8"))?;
        let parse = |part| parse_count(part, Self::MAX_COUNT).map_err(|reason| Error::invalid("shard", text, reason));
        Self::new(parse(number)?, parse(count)?)
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.number, self.count)
    }
}
