//! A reference orbit in sublinear time, by skipping its repeats of its own start.
//!
//! After a close return to zero, an orbit repeats its first `n` iterations with the same `c`, and they are a series in
//! `z^2`. That series, at full precision, is a *level*. There is one for each closest return, and whenever the length
//! has grown by half. At each point the job applies the longest level that converges there. The skipped points are a
//! *gap* in the stored orbit, which samples cross by a BLA step.

mod fixed;
mod job;
mod levels;
mod polynomial;
#[cfg(test)]
mod tests;

pub(super) use job::SeriesJob;
