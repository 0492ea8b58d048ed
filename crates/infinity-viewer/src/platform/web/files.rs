//! Input files, which a browser provides as a name and contents.

use std::path::{Path, PathBuf};

use eframe::egui::DroppedFileHandle;
use infinity_engine::formats::{self, Imported};
use infinity_engine::{Appearance, Error, Result, Scene};

pub struct InputFile {
    name: PathBuf,
    bytes: Vec<u8>,
}

impl InputFile {
    pub async fn from_dialog(file: rfd::FileHandle) -> Self {
        Self { name: file.file_name().into(), bytes: file.read().await }
    }

    pub async fn from_dropped(file: DroppedFileHandle) -> Result<Self> {
        let name = file.path().to_owned();
        match file.bytes_async().await {
            Ok(bytes) => Ok(Self { name, bytes }),
            Err(cause) => Err(Error::Read { path: name, cause: std::io::Error::other(cause) }),
        }
    }

    pub fn path(&self) -> &Path {
        &self.name
    }

    pub fn open_scene(&self) -> Result<Imported<Scene>> {
        formats::open_bytes(&self.bytes).map_err(|error| self.add_name(error))
    }

    pub fn open_palette(&self, appearance: &mut Appearance) -> Result<Vec<String>> {
        formats::open_palette_bytes(&self.bytes, appearance).map_err(|error| self.add_name(error))
    }

    fn add_name(&self, error: Error) -> Error {
        Error::InFile { path: self.name.clone(), cause: error.into() }
    }
}
