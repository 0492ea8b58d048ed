//! The iteration job: resumable compute passes that fill an iteration buffer over any number of submissions.

pub(crate) mod buffers;
pub(crate) mod job;
mod pack;
pub(crate) mod passes;
mod uniforms;
