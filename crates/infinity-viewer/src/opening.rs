//! Opens files from a file dialog or from drag and drop.

use std::time::Duration;

use eframe::egui::DroppedFileHandle;
use infinity_engine::formats::Imported;
use infinity_engine::{Error, Executor, Result, Scene, Task};
use rfd::{AsyncFileDialog, FileHandle};
use web_time::Instant;

use crate::actions::Action;
use crate::notices::Notices;
use crate::platform::{Bookmarks, IS_WEB, InputFile};

/// The view that was shown last, or else the whole set.
pub fn load_last_view(store: &Bookmarks, notices: &mut Notices) -> Scene {
    let last = store.last_view();
    if matches!(last, Ok(None)) {
        notices.info("Scroll to zoom and drag to move. The detail is at the edge of the set.");
    }
    notices.report_error(last).flatten().unwrap_or_default()
}

/// The scene in a file, or `current` in the colors of a palette file.
pub fn open(file: &InputFile, current: &Scene) -> Result<Imported<Scene>> {
    match file.path().extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
        "kfp" | "map" => apply_palette(file, current),
        "json" => file.open_scene().or_else(|error| apply_palette(file, current).map_err(|_| error)),
        _ => file.open_scene(),
    }
}

pub fn apply_palette(file: &InputFile, current: &Scene) -> Result<Imported<Scene>> {
    let mut value = current.clone();
    file.open_palette(&mut value.appearance).map(|warnings| Imported { value, warnings })
}

pub fn open_dropped_files(files: Vec<DroppedFileHandle>) -> Task<Vec<Action>> {
    Executor::default().spawn(|_| async {
        let mut actions = Vec::new();
        for file in files {
            actions.push(Action::Open(InputFile::from_dropped(file).await?));
        }
        Ok(actions)
    })
}

#[derive(Clone, Copy)]
pub enum Dialog {
    Scene,
    Palette,
}

impl Dialog {
    /// Shows the system's dialog without blocking the window.
    pub fn show(self) -> Task<Vec<Action>> {
        let (title, create_action): (_, fn(InputFile) -> Action) = match self {
            Self::Scene => ("Open a location or a picture", Action::Open),
            Self::Palette => ("Take the colors of a file", Action::OpenPalette),
        };
        let choice = AsyncFileDialog::new().set_title(title).pick_file();
        Executor::default().spawn(move |_| async move {
            let Some(file) = await_dialog(choice).await? else { return Ok(Vec::new()) };
            Ok(vec![create_action(InputFile::from_dialog(file).await)])
        })
    }
}

/// The user's choice, or an error if the system has no file dialog.
pub async fn await_dialog(choice: impl Future<Output = Option<FileHandle>>) -> Result<Option<FileHandle>> {
    /// `rfd` reports a missing dialog as a cancelled one. A user takes at least this long to cancel.
    const MIN_CANCEL_TIME: Duration = Duration::from_millis(250);
    let start_time = Instant::now();
    match choice.await {
        None if !IS_WEB && start_time.elapsed() < MIN_CANCEL_TIME => Err(Error::NotFound(
            "No file dialog opened. Install xdg-desktop-portal or zenity, or drop a file on the window.".into(),
        )),
        file => Ok(file),
    }
}
