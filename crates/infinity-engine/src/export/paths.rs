//! Output paths: their formats and checkpoint directories.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use crate::files::{is_stream, resolve_links};

/// The directory that holds the unfinished work for an output file: its path with `.parts` added.
///
/// For a symbolic link, it is beside the link's target. A name that would be too long is truncated, and gets a hash.
pub fn checkpoint_directory(output: impl AsRef<Path>) -> PathBuf {
    const MAX_NAME_BYTES: usize = 255;
    const TRUNCATED_NAME_BYTES: usize = 100;
    let output = output.as_ref();
    let has_own_directory = is_stream(output) || output.with_added_extension("parts").is_dir();
    let target = if has_own_directory { output.into() } else { resolve_links(output) };
    let directory = target.with_added_extension("parts");
    let is_too_long = directory.file_name().unwrap_or_default().len() > MAX_NAME_BYTES
        || directory.symlink_metadata().is_err_and(|cause| cause.kind() == ErrorKind::InvalidFilename);
    if !is_too_long {
        return directory;
    }
    let hash = zlib_rs::crc32::crc32(0, target.file_name().unwrap_or_default().as_encoded_bytes());
    let name = get_file_name(&target);
    target.with_file_name(format!("{}-{hash:08x}.parts", &name[..name.floor_char_boundary(TRUNCATED_NAME_BYTES)]))
}

pub(super) fn get_extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// The extension that selects the format of `path`. A pipe or device without one gets `stream_default`.
pub(super) fn select_format(path: &Path, stream_default: &str) -> String {
    if path.extension().is_none() && is_stream(path) { stream_default.into() } else { get_extension(path) }
}

pub(super) fn get_file_name(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
}
