//! The inputs and outputs of iteration that both backends share.

pub(crate) mod baseline;
pub(crate) mod chunk;
pub(crate) mod field;
pub(crate) mod key;
pub(crate) mod layout;
pub(crate) mod mapping;
pub(crate) mod params;
pub(crate) mod texel;
