//! Bounded reads, and the atomic writer that every output goes through.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::error::{Error, Result};
use crate::limits;

const TEMP_PREFIX: &str = ".infinity-";

/// Reads a scene or palette file as text, whichever Unicode encoding its byte-order mark names.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limits::FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|cause| Error::Read { path: path.into(), cause })?;
    decode_text(&bytes).map_err(|error| error.in_file(path))
}

pub(crate) fn decode_text(bytes: &[u8]) -> Result<String> {
    limits::check_file_size(bytes.len() as u64)?;
    Ok(encoding_rs::UTF_8.decode(bytes).0.into_owned())
}

/// An output file that appears at its path only once it is complete.
///
/// Create it before a long job, so that an unwritable path fails at once. Dropping it leaves the path untouched.
///
/// The data goes to a temporary file, which is then renamed. Symbolic links are followed, and an existing file keeps
/// its permissions and owner. Where a rename cannot preserve the target (hard links, another user's file, a read-only
/// directory, a pipe or a device), the complete temporary file is copied into it instead.
#[derive(Debug)]
pub struct OutputFile {
    pub(crate) path: PathBuf,
    pub(crate) temp_prefix: String,
    /// Whether the target is a regular file, or absent, in a writable directory.
    pub(crate) is_replaceable: bool,
}

impl OutputFile {
    /// Checks that `path` can be written. It holds no temporary file, which a killed process would leave behind.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let probe_directory = || create_temp_file(get_parent(&resolve_links(path)), TEMP_PREFIX).map(|_| true);
        let names_directory = path.file_name().is_none() || path.to_string_lossy().ends_with(std::path::is_separator);
        // NTFS opens `a:b.png` as an alternate data stream of `a`, so only the final rename would fail.
        let names_data_stream = cfg!(windows) && path.file_name().is_some_and(|x| x.as_encoded_bytes().contains(&b':'));
        let is_replaceable = match fs::metadata(path) {
            _ if names_directory || path.is_dir() => Err(ErrorKind::IsADirectory.into()),
            _ if names_data_stream => Err(ErrorKind::InvalidFilename.into()),
            // Opening a FIFO would block, and closing it would send its reader an end of file.
            Ok(_) if is_stream(path) => Ok(false),
            Ok(_) => File::options().write(true).open(path).and_then(|_| {
                probe_directory().or_else(|cause| match cause.kind() {
                    ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => Ok(false),
                    _ => Err(cause),
                })
            }),
            Err(cause) if cause.kind() == ErrorKind::NotFound => probe_directory(),
            Err(cause) => Err(cause),
        };
        let is_replaceable = is_replaceable.map_err(to_write_error(path))?;
        Ok(Self { path: path.into(), temp_prefix: TEMP_PREFIX.into(), is_replaceable })
    }

    /// The path that the file will have.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Fills a temporary file with `write`, then makes it the output.
    ///
    /// # Errors
    /// [`Error::Write`] if `write` fails. After that, [`Error::OutputKept`], which names the file that has the data.
    pub fn commit(self, write: impl FnOnce(&mut File) -> io::Result<()>) -> Result<()> {
        let write_temp_file = || {
            let target = resolve_links(&self.path);
            let sibling = self.is_replaceable.then(|| create_temp_file(get_parent(&target), &self.temp_prefix));
            let mut temp = match sibling {
                Some(Ok(temp)) => temp,
                _ => NamedTempFile::with_prefix(&self.temp_prefix)?,
            };
            write(temp.as_file_mut())?;
            // On Windows, `keep` would fail for a path that is longer than `MAX_PATH`.
            temp.disable_cleanup(true);
            io::Result::Ok(temp.path().to_owned())
        };
        self.commit_file(&write_temp_file().map_err(to_write_error(&self.path))?)
    }

    /// Writes `bytes` as [`commit`](Self::commit) does.
    pub fn commit_bytes(self, bytes: &[u8]) -> Result<()> {
        self.commit(|file| file.write_all(bytes))
    }

    /// Makes the complete file at `source` the output. On failure it is kept, under a visible name if possible.
    pub(crate) fn commit_file(&self, source: &Path) -> Result<()> {
        self.replace_with(source).map_err(|cause| {
            let target = resolve_links(&self.path);
            let directory = if self.is_replaceable { get_parent(&target).into() } else { std::env::temp_dir() };
            let extension = self.path.extension().unwrap_or_default();
            let candidates = (1..).map(|n| directory.join(format!("infinity-recovered-{n}")).with_extension(extension));
            let recovered_path = rename_to_unused(source, candidates).unwrap_or_else(|_| source.into());
            Error::OutputKept { path: self.path.clone(), recovered_path, cause }
        })
    }

    fn replace_with(&self, source_path: &Path) -> io::Result<()> {
        let mut source = File::options().read(true).write(true).open(source_path)?;
        sync_file(&source)?;
        let is_stream = is_stream(&self.path);
        if self.is_replaceable && !is_stream && copy_attributes(&self.path, &source).is_ok() {
            match fs::rename(source_path, resolve_links(&self.path)) {
                // The target is on another file system, or is a mount point.
                Err(cause) if matches!(cause.kind(), ErrorKind::CrossesDevices | ErrorKind::ResourceBusy) => {}
                result => return result,
            }
        }
        let mut target = File::options().write(true).append(is_stream).create(true).truncate(false).open(&self.path)?;
        if !is_stream {
            // Serializes concurrent copies, on file systems that have locks.
            let _ = target.lock();
            target.set_len(0)?;
        }
        io::copy(&mut source, &mut target)?;
        sync_file(&target)?;
        drop(source);
        let _ = fs::remove_file(source_path);
        Ok(())
    }
}

/// Maps an I/O error to an [`Error::Write`] for `path`.
pub(crate) fn to_write_error(path: &Path) -> impl Fn(io::Error) -> Error + Copy {
    move |cause| Error::Write { path: path.into(), cause }
}

/// Whether `path` is a pipe, a device or an inherited file descriptor.
pub(crate) fn is_stream(path: &Path) -> bool {
    let is_descriptor = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"].iter().any(|x| path.starts_with(x));
    is_descriptor || fs::metadata(path).is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir())
}

/// Follows symbolic links in the last component of `path`. Unlike `canonicalize`, it accepts a dangling link.
pub(crate) fn resolve_links(path: &Path) -> PathBuf {
    const MAX_LINK_DEPTH: usize = 64;
    let follow = |link: &PathBuf| Some(get_parent(link).join(fs::read_link(link).ok()?));
    std::iter::successors(Some(path.components().collect()), follow).take(MAX_LINK_DEPTH).last().unwrap_or_default()
}

fn get_parent(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new(""))
}

/// Creates a uniquely named file in `directory`, with the default permissions instead of private ones.
pub(crate) fn create_temp_file(directory: &Path, prefix: &str) -> io::Result<NamedTempFile> {
    tempfile::Builder::new().prefix(prefix).make_in(directory, |path| File::create_new(path))
}

/// Gives `replacement` the owner and permissions of any file at `path`. Fails if a rename would not preserve that file.
fn copy_attributes(path: &Path, replacement: &File) -> io::Result<()> {
    let Ok(old) = fs::metadata(path) else { return Ok(()) };
    let new = replacement.metadata()?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        if old.nlink() > 1 {
            return Err(ErrorKind::TooManyLinks.into());
        }
        if old.uid() != new.uid() || old.gid() != new.gid() {
            fchown(replacement, Some(old.uid()), Some(old.gid()))?;
        }
    }
    if old.permissions() == new.permissions() { Ok(()) } else { replacement.set_permissions(old.permissions()) }
}

/// Flushes a file to the disk, unless its file system does not implement that, as some network shares do not.
pub(crate) fn sync_file(file: &File) -> io::Result<()> {
    /// Codes that have no `ErrorKind`: Apple's `ENOTTY` and `ENOTSUP`; `ERROR_INVALID_FUNCTION`, `ERROR_NOT_SUPPORTED`.
    const UNSUPPORTED_CODES: &[i32] = cfg_select! {
        target_vendor = "apple" => &[25, 45],
        windows => &[1, 50],
        _ => &[],
    };
    file.sync_all().or_else(|cause| {
        let is_unsupported = matches!(cause.kind(), ErrorKind::Unsupported | ErrorKind::InvalidInput)
            || cause.raw_os_error().is_some_and(|code| UNSUPPORTED_CODES.contains(&code));
        if is_unsupported { Ok(()) } else { Err(cause) }
    })
}

/// Renames `source` to the first of `candidates` that does not exist. Fails with `AlreadyExists` if all do.
fn rename_to_unused(source: &Path, candidates: impl IntoIterator<Item = PathBuf>) -> io::Result<PathBuf> {
    for path in candidates {
        let mut source_handle = tempfile::TempPath::try_from_path(source)?;
        source_handle.disable_cleanup(true);
        match source_handle.persist_noclobber(&path) {
            Ok(()) => return Ok(path),
            Err(failure) if failure.error.kind() == ErrorKind::AlreadyExists || path.symlink_metadata().is_ok() => {}
            // Some file systems have neither an exclusive rename nor hard links.
            Err(_) => return fs::rename(source, &path).map(|()| path),
        }
    }
    Err(ErrorKind::AlreadyExists.into())
}

/// Writes `bytes` atomically to the first of `candidates` that does not exist. They must share one directory.
#[cfg(any(feature = "bookmarks", feature = "export"))]
pub(crate) fn write_new(bytes: &[u8], candidates: impl IntoIterator<Item = PathBuf>) -> io::Result<PathBuf> {
    let mut candidates = candidates.into_iter().peekable();
    let mut temp = create_temp_file(get_parent(candidates.peek().ok_or(ErrorKind::InvalidInput)?), TEMP_PREFIX)?;
    temp.write_all(bytes)?;
    sync_file(temp.as_file())?;
    rename_to_unused(&temp.into_temp_path(), candidates)
}
