//! `infinity-viewer`: input and widgets around the library's live view.

mod actions;
mod app;
mod colors;
mod export;
mod fractal_view;
mod gestures;
mod gradient;
mod help;
mod icons;
mod inspector;
mod job;
mod location;
mod notices;
mod opening;
mod overlays;
mod places;
mod platform;
mod readout;
mod search;
mod theme;
mod thumbnails;

fn main() -> std::process::ExitCode {
    platform::start()
}
