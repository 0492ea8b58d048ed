//! Renders with a Bevy app that has no window, and checks the pixels.

mod harness;
mod lighting;
mod pixels;
mod stereo;
mod surface;
mod unlit;
mod views;
