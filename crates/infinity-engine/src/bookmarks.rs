//! Named scenes in a directory, and the view to reopen at.

use std::io::ErrorKind::NotFound;
use std::path::{Path, PathBuf};
use std::{fs, io};

use etcetera::base_strategy::{BaseStrategy, choose_native_strategy};
use percent_encoding::{percent_decode_str, percent_encode_byte};

use crate::error::{Error, Result};
use crate::files::{resolve_links, to_write_error, write_new};
use crate::scene::Scene;

/// Cannot collide with a bookmark, since [`encode_name`] escapes a leading dot.
const LAST_VIEW_FILE: &str = ".last-view.toml";

/// A saved scene.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Bookmark {
    /// The name as typed, truncated if very long, and numbered if it was taken.
    pub name: String,
    /// Its scene file.
    pub path: PathBuf,
    /// The scene in that file.
    pub scene: Scene,
}

/// A directory of scene files. Each is written atomically.
///
/// ```
/// use infinity_engine::{Bookmarks, Scene};
/// # let directory = tempfile::tempdir().unwrap();
/// let bookmarks = Bookmarks::new(directory.path());
/// bookmarks.add("1/3 bulb", &Scene::default())?;
/// assert_eq!(bookmarks.add("1/3 bulb", &Scene::default())?.name, "1/3 bulb (2)");
/// assert_eq!(bookmarks.list()?.len(), 2);
/// # Ok::<(), infinity_engine::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Bookmarks {
    directory: PathBuf,
}

impl Bookmarks {
    /// The bookmarks in `directory`, which is created at the first write.
    pub fn new(directory: impl Into<PathBuf>) -> Self {
        Self { directory: directory.into() }
    }

    /// The bookmarks in `infinity-engine/bookmarks`, under the platform's data directory.
    ///
    /// # Errors
    /// [`Error::NoDataDirectory`] if the home directory is unknown.
    pub fn open_default() -> Result<Self> {
        let platform = choose_native_strategy().map_err(|_| Error::NoDataDirectory)?;
        Ok(Self::new(platform.data_dir().join("infinity-engine").join("bookmarks")))
    }

    /// The directory that holds the files.
    pub fn directory(&self) -> &Path {
        &self.directory
    }

    /// Saves a scene under any name. It never replaces another bookmark.
    ///
    /// # Errors
    /// [`Error::Invalid`] if `scene` is invalid, and [`Error::Write`] if the directory cannot be written.
    pub fn add(&self, name: &str, scene: &Scene) -> Result<Bookmark> {
        scene.validate()?;
        self.create_directory()?;
        let stem = encode_name(name);
        let candidates = (1..).map(|number| match number {
            1 => self.directory.join(format!("{stem}.toml")),
            _ => self.directory.join(format!("{stem} ({number}).toml")),
        });
        let path = write_new(scene.to_string().as_bytes(), candidates).map_err(to_write_error(&self.directory))?;
        Ok(Bookmark { name: decode_name(&path), path, scene: scene.clone() })
    }

    /// Every bookmark, by name. A damaged file gives an error that names it, and is not modified.
    pub fn list(&self) -> Result<Vec<Result<Bookmark>>> {
        let entries =
            fs::read_dir(&self.directory).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut paths: Vec<PathBuf> =
            default_if_not_found(entries).map_err(|cause| Error::Read { path: self.directory.clone(), cause })?;
        paths.retain(|path| {
            let is_hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
            !is_hidden
                && path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
                && path.is_file()
        });
        paths.sort_by_cached_key(|path| (decode_name(path).to_lowercase(), path.clone()));
        Ok(paths
            .into_iter()
            .map(|path| Ok(Bookmark { name: decode_name(&path), scene: Scene::load(&path)?, path }))
            .collect())
    }

    /// Deletes a bookmark's file from this directory, if it is still there.
    pub fn remove(&self, bookmark: &Bookmark) -> Result<()> {
        let path = self.directory.join(bookmark.path.file_name().unwrap_or_default());
        if path != bookmark.path {
            return Err(Error::invalid("bookmark", &bookmark.name, "is in another directory"));
        }
        default_if_not_found(fs::remove_file(&path)).map_err(to_write_error(&path))
    }

    /// Records the view to reopen at. It is not listed.
    pub fn save_last_view(&self, scene: &Scene) -> Result<()> {
        self.create_directory()?;
        scene.save(self.directory.join(LAST_VIEW_FILE))
    }

    /// The view to reopen at, if one was recorded.
    pub fn last_view(&self) -> Result<Option<Scene>> {
        match Scene::load(self.directory.join(LAST_VIEW_FILE)) {
            Err(Error::Read { cause, .. }) if cause.kind() == NotFound => Ok(None),
            loaded => loaded.map(Some),
        }
    }

    fn create_directory(&self) -> Result<()> {
        fs::create_dir_all(resolve_links(&self.directory)).map_err(to_write_error(&self.directory))
    }
}

fn default_if_not_found<T: Default>(result: io::Result<T>) -> io::Result<T> {
    result.or_else(|error| if error.kind() == NotFound { Ok(T::default()) } else { Err(error) })
}

/// The file stem for `name`. Characters that any file system would reject or hide are percent-encoded.
fn encode_name(name: &str) -> String {
    /// Leaves room for a number and the extension within the usual limit of 255 bytes.
    const MAX_STEM_BYTES: usize = 200;
    let name = Some(name.trim()).filter(|name| !name.is_empty()).unwrap_or("Untitled");
    let mut stem = String::new();
    for (index, character) in name.char_indices() {
        let is_unsafe = character.is_control()
            || r#"%/\:*?"<>|"#.contains(character)
            || index == 0 && (character == '.' || is_windows_device(name));
        let literal = character.to_string();
        let encoded = if is_unsafe { literal.bytes().map(percent_encode_byte).collect() } else { literal };
        if stem.len() + encoded.len() > MAX_STEM_BYTES {
            break;
        }
        stem += &encoded;
    }
    stem
}

/// Windows reserves these names for devices, whatever extension follows.
fn is_windows_device(name: &str) -> bool {
    let base = name.split('.').next().unwrap_or(name).trim_end().to_ascii_uppercase();
    ["CON", "PRN", "AUX", "NUL", "COM", "LPT", "CONIN$", "CONOUT$"].contains(&base.trim_end_matches(char::is_numeric))
}

fn decode_name(path: &Path) -> String {
    percent_decode_str(&path.file_stem().unwrap_or_default().to_string_lossy()).decode_utf8_lossy().into_owned()
}
