//! Reloads a coloring shader when its file changes.

use std::fs;
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use eframe::egui::Context;
use infinity_engine::{ColorShader, Result};

/// Polling also sees a file that an editor replaces, or that is on a network drive.
const POLL_INTERVAL: Duration = Duration::from_millis(250);

/// Sends the shader in `path`, and then each new version. The thread exits when a send fails.
pub fn watch_shader(path: PathBuf, context: Context) -> Receiver<Result<ColorShader>> {
    let (sender, receiver) = channel();
    std::thread::spawn(move || {
        let mut last_version = None;
        loop {
            let version = Some(fs::metadata(&path).ok().map(|metadata| (metadata.modified().ok(), metadata.len())));
            if std::mem::replace(&mut last_version, version) != version {
                let result = ColorShader::load(&path).inspect_err(|error| eprintln!("warning: {error}"));
                let Ok(()) = sender.send(result) else { return };
                context.request_repaint();
            }
            std::thread::sleep(POLL_INTERVAL);
        }
    });
    receiver
}
