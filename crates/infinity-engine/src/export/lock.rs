//! File locks that keep conflicting runs out of a job directory.
//!
//! Each run holds an exclusive lock on a file named after its shard, and then probes the lock files of the runs that
//! it conflicts with. Of two such runs, at least one sees the other. The operating system releases a killed run's lock.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::Shard;
use crate::files::resolve_links;

/// The name prefix of every lock file and temporary file in a job directory.
pub(super) const RUN_PREFIX: &str = ".infinity-job-";
const LOCK_SUFFIX: &str = "lock";

/// The name prefix of the lock file and temporary files of `shard`, or of an unsharded run.
pub(super) fn get_run_prefix(shard: Option<Shard>) -> String {
    let run = shard.map_or("all".into(), |Shard { number, count }| format!("{number}of{count}"));
    format!("{RUN_PREFIX}{run}.")
}

/// One run's lock on a job directory. Dropping it deletes the lock file.
pub(super) struct DirectoryLock {
    file: File,
    pub name: String,
    path: PathBuf,
    pub created_directory: bool,
}

impl DirectoryLock {
    /// Creates `directory` if necessary, and locks it for `shard`. Succeeds on a file system that has no locks.
    ///
    /// Fails with `WouldBlock` if the same shard or an unsharded run is active, or any run is and `is_exclusive`.
    pub fn acquire(directory: &Path, shard: Option<Shard>, is_exclusive: bool) -> io::Result<Self> {
        let lock = Self::lock_file(directory, get_run_prefix(shard) + LOCK_SUFFIX)?;
        let mut conflicting = vec![get_run_prefix(None) + LOCK_SUFFIX];
        if is_exclusive {
            conflicting = list_names(directory)?;
            conflicting.retain(|name| name.starts_with(RUN_PREFIX) && name.ends_with(LOCK_SUFFIX));
        }
        let is_held = |name: &String| {
            let file = File::open(directory.join(name));
            file.is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
        };
        if conflicting.iter().filter(|name| **name != lock.name).any(is_held) {
            return Err(ErrorKind::WouldBlock.into());
        }
        Ok(lock)
    }

    /// Retries if a run that is ending deletes the directory or the file in between the steps.
    fn lock_file(directory: &Path, name: String) -> io::Result<Self> {
        const MAX_ATTEMPTS: u32 = 8;
        let path = directory.join(&name);
        for _ in 0..MAX_ATTEMPTS {
            let created_directory = match fs::create_dir(resolve_links(directory)) {
                Err(cause) if cause.kind() != ErrorKind::AlreadyExists => return Err(cause),
                result => result.is_ok(),
            };
            let file = match File::options().write(true).create(true).truncate(false).open(&path) {
                Err(cause) if cause.kind() == ErrorKind::NotFound => continue,
                // Another user's lock file is read-only.
                result => result.or_else(|cause| File::open(&path).or(Err(cause)))?,
            };
            if let Err(TryLockError::WouldBlock) = file.try_lock() {
                return Err(ErrorKind::WouldBlock.into());
            }
            if file.metadata()?.len() == 0 {
                return Ok(Self { file, name, path, created_directory });
            }
        }
        Err(ErrorKind::WouldBlock.into())
    }
}

impl Drop for DirectoryLock {
    fn drop(&mut self) {
        // A nonzero length marks the file as deleted, for a run that has opened it but not yet locked it.
        let _ = fs::remove_file(&self.path).and_then(|()| self.file.set_len(1));
    }
}

/// The file names in `directory` that are valid Unicode, as all of a job's are.
pub(super) fn list_names(directory: &Path) -> io::Result<Vec<String>> {
    fs::read_dir(directory)?
        .filter_map(|entry| entry.map(|entry| entry.file_name().into_string().ok()).transpose())
        .collect()
}
