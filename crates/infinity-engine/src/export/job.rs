//! A job directory: the saved work of one print or movie, identified by a manifest and guarded by locks.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::lock::{DirectoryLock, RUN_PREFIX, get_run_prefix, list_names};
use super::manifest::{MANIFEST_FILE, Manifest};
use super::{Shard, checkpoint_directory};
use crate::error::{Error, Result};
use crate::files::{OutputFile, to_write_error, write_new};

/// The digit count of the number in the file name of a frame, keyframe or clip.
pub(super) const INDEX_DIGITS: usize = 7;

/// How long the files in a job directory are needed.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Retention {
    /// They are the output.
    Permanent,
    /// They are joined into the output, and until then allow resuming.
    UntilComplete,
    /// They are in a uniquely named temporary directory, which no later run finds.
    UntilClosed,
}

/// One run's access to a job directory. End it with [`close`](Self::close).
pub(super) struct Job {
    pub directory: PathBuf,
    pub temp_prefix: String,
    manifest: Manifest,
    shard: Option<Shard>,
    retention: Retention,
    lock: DirectoryLock,
}

impl Job {
    /// Opens the directory of intermediate files for `output`.
    pub fn open_parts(output: &OutputFile, manifest: Manifest, shard: Option<Shard>, restart: bool) -> Result<Self> {
        let path = output.path();
        let parts = checkpoint_directory(path);
        if output.is_replaceable || shard.is_some() || parts.is_dir() {
            let job = Self::open(path, parts, manifest, shard, restart)?;
            return Ok(Self { retention: Retention::UntilComplete, ..job });
        }
        let directory = tempfile::tempdir().map_err(to_write_error(path))?.keep();
        Ok(Self { retention: Retention::UntilClosed, ..Self::open(path, directory, manifest, shard, restart)? })
    }

    /// Locks `directory`, and checks that any work in it has the same `manifest`. `restart` deletes that work instead.
    pub fn open(
        output: &Path,
        directory: PathBuf,
        manifest: Manifest,
        shard: Option<Shard>,
        restart: bool,
    ) -> Result<Self> {
        let write_error = |cause: io::Error| match cause.kind() {
            ErrorKind::WouldBlock => Error::OutputLocked { path: output.into() },
            _ => to_write_error(output)(cause),
        };
        let lock = DirectoryLock::acquire(&directory, shard, shard.is_none() || restart).map_err(write_error)?;
        let temp_prefix = get_run_prefix(shard) + "tmp";
        let job = Self { directory, temp_prefix, manifest, shard, retention: Retention::Permanent, lock };
        // List before testing for the manifest: a concurrent shard writes the manifest before any other file.
        let names = list_names(&job.directory).map_err(write_error)?;
        let manifest_path = job.directory.join(MANIFEST_FILE);
        if !manifest_path.exists() {
            if let Some(name) = names.iter().find(|name| is_work_file(name)) {
                return Err(Error::ForeignFile { path: job.directory.join(name) });
            }
        } else if restart {
            job.remove_work().map_err(write_error)?;
        } else {
            return job.verify().map(|()| job);
        }
        match write_new(job.manifest.0.to_string().as_bytes(), [manifest_path]) {
            Err(cause) if cause.kind() != ErrorKind::AlreadyExists => {
                job.release();
                Err(write_error(cause))
            }
            _ => job.verify().map(|()| job),
        }
    }

    /// Deletes the saved work for `output`, by restarting it as an empty job and completing that.
    pub fn discard(output: &Path) -> Result<()> {
        let directory = checkpoint_directory(output);
        if !directory.join(MANIFEST_FILE).exists() {
            return Ok(());
        }
        let job = Self::open(output, directory, Manifest::default(), None, true)?;
        Self { retention: Retention::UntilComplete, ..job }.close(Ok(()))
    }

    /// Fails if another job has restarted in the directory, which is possible on a file system without locks.
    pub fn verify(&self) -> Result<()> {
        self.manifest.verify(&self.directory)
    }

    /// Prepares to write `path`, a file in the directory.
    pub fn create_output(&self, path: &Path) -> Result<OutputFile> {
        self.verify()?;
        Ok(OutputFile { path: path.into(), temp_prefix: self.temp_prefix.clone(), is_replaceable: true })
    }

    pub fn write_file(&self, path: &Path, bytes: &[u8]) -> Result<()> {
        self.create_output(path)?.commit_bytes(bytes)
    }

    /// Deletes the files that are not needed after a run with this `result`, and returns `result`.
    ///
    /// A failure to delete is ignored, because it does not affect the output.
    pub fn close(self, result: Result<()>) -> Result<()> {
        let names = list_names(&self.directory);
        let has_file = |test: &dyn Fn(&str) -> bool| names.as_ref().map_or(true, |all| all.iter().any(|x| test(x)));
        let is_needed = match (&result, self.retention) {
            (Ok(()), retention) => retention == Retention::Permanent,
            (Err(Error::OutputLocked { .. }), _) => true,
            (Err(Error::OutputKept { recovered_path, .. }), _) if has_file(&|name| recovered_path.ends_with(name)) => {
                true
            }
            (Err(_), Retention::UntilClosed) => false,
            // A data file cannot be resumed without its checkpoint.
            (Err(_), _) => has_file(&|name| is_work_file(name) && !name.ends_with(".data")),
        };
        if self.shard.is_none() && !is_needed && self.verify().is_ok() {
            let _ = self.remove_work();
        } else if result.is_ok() {
            // Other shards may be active on machines whose locks are not visible here.
            let prefix = if self.shard.is_some() { &self.temp_prefix } else { RUN_PREFIX };
            let _ = self.remove_files(|name| name.starts_with(prefix));
        }
        self.release();
        result
    }

    /// Unlocks the directory. Removes it if it is empty, unless it is an output directory that already existed.
    fn release(self) {
        let is_removable = self.lock.created_directory || self.retention != Retention::Permanent;
        drop(self.lock);
        if is_removable {
            let _ = fs::remove_dir(self.directory);
        }
    }

    /// Deletes the manifest last, so that an interruption leaves no work file without one.
    fn remove_work(&self) -> io::Result<()> {
        // Release 0.1.0 named its temporary files `*.draft`.
        let is_recorded = |name: &str| is_work_file(name.trim_suffix(".draft")) || name == "joined.draft";
        self.remove_files(|name| is_recorded(name) || name.starts_with(RUN_PREFIX))?;
        fs::remove_file(self.directory.join(MANIFEST_FILE))
    }

    fn remove_files(&self, filter: impl Fn(&str) -> bool) -> io::Result<()> {
        let names = list_names(&self.directory)?;
        let mut selected = names.iter().filter(|name| filter(name) && **name != self.lock.name);
        selected.try_for_each(|name| match fs::remove_file(self.directory.join(name)) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(()),
            result => result,
        })
    }
}

/// Whether some kind of job saves its work under this name.
fn is_work_file(name: &str) -> bool {
    let Some((stem, extension)) = name.split_once('.') else { return false };
    let Some((prefix, number)) = stem.split_once('-') else { return false };
    number.bytes().all(|byte| byte.is_ascii_digit())
        && match (prefix, extension) {
            ("shard", "data" | "checkpoint") => !number.is_empty(),
            ("frame", "png") | ("keyframe", "exr") | ("clip", "mp4") => number.len() == INDEX_DIGITS,
            _ => false,
        }
}

/// Fails with the numbers, from 1 to `count`, of the items that are not complete.
pub(super) fn check_complete(
    directory: &Path,
    unit: &'static str,
    count: u32,
    is_complete: impl Fn(u32) -> bool,
) -> Result<()> {
    let missing: Vec<_> = (1..=count).filter(|&number| !is_complete(number)).collect();
    missing.is_empty().ok_or_else(|| Error::IncompleteJob { directory: directory.into(), unit, count, missing })
}
