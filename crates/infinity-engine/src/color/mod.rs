//! From an [`Appearance`](crate::Appearance) and a view's counts to the parameters that both backends color with.

pub(crate) mod antialias;
pub(crate) mod params;
pub(crate) mod range;
