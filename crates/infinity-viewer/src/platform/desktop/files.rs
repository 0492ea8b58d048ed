//! Input files, which are read by path: an image may be far larger than memory.

use std::path::{Path, PathBuf};

use eframe::egui::DroppedFileHandle;
use infinity_engine::formats::{self, Imported};
use infinity_engine::{Appearance, Result, Scene};

pub struct InputFile(pub PathBuf);

impl InputFile {
    pub async fn from_dialog(file: rfd::FileHandle) -> Self {
        Self(file.into())
    }

    pub async fn from_dropped(file: DroppedFileHandle) -> Result<Self> {
        Ok(Self(file.path().into()))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn open_scene(&self) -> Result<Imported<Scene>> {
        formats::open(&self.0)
    }

    pub fn open_palette(&self, appearance: &mut Appearance) -> Result<Vec<String>> {
        formats::open_palette(&self.0, appearance)
    }
}
