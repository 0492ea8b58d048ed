//! The intermediate files of a print. Each shard appends to one data file, and periodically checkpoints its length.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::job::{Job, check_complete};
use super::manifest::{Manifest, get_integer};
use super::png::{self, Checksum, Segment};
use super::{Shard, checkpoint_directory};
use crate::error::{Error, Result};
use crate::files::{OutputFile, sync_file, to_write_error};

const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(1);

/// A format whose rows can be written as they are rendered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum StreamFormat {
    Png,
    Npy,
}

impl StreamFormat {
    /// The job's `kind` in the manifest.
    pub fn name(self) -> &'static str {
        if self == Self::Png { "png" } else { "npy" }
    }

    fn encode_trailer(self, checksum: Checksum) -> Vec<u8> {
        if self == Self::Png { png::encode_trailer(checksum) } else { Vec::new() }
    }
}

/// The valid prefix of a data file.
#[derive(Clone, Copy)]
struct Checkpoint {
    rows: u32,
    bytes: u64,
    checksum: Checksum,
    finished: bool,
}

impl Checkpoint {
    const START: Self = Self { rows: 0, bytes: 0, checksum: Checksum::EMPTY, finished: false };

    fn get_path(data_path: &Path) -> PathBuf {
        data_path.with_extension("checkpoint")
    }

    /// The saved checkpoint, unless it or its data file is missing or truncated.
    fn read(data_path: &Path) -> Option<Self> {
        let table: &toml::Table = &fs::read_to_string(Self::get_path(data_path)).ok()?.parse().ok()?;
        let checkpoint = Self {
            rows: get_integer(table, "rows")?,
            bytes: get_integer(table, "bytes")?,
            checksum: Checksum { adler: get_integer(table, "adler")?, length: get_integer(table, "length")? },
            finished: table.get("finished")?.as_bool()?,
        };
        (fs::metadata(data_path).ok()?.len() >= checkpoint.bytes).then_some(checkpoint)
    }

    fn write(self, job: &Job, data_path: &Path) -> Result<()> {
        let Self { rows, bytes, checksum: Checksum { adler, length }, finished } = self;
        let table = toml::toml! {
            rows = rows
            bytes = bytes
            adler = adler
            length = length
            finished = finished
        };
        job.write_file(&Self::get_path(data_path), table.to_string().as_bytes()).map_err(|error| match error {
            // A checkpoint at a fallback path cannot be resumed, and must not be reported as the output.
            Error::OutputKept { path, recovered_path, cause } => {
                let _ = fs::remove_file(recovered_path);
                Error::Write { path, cause }
            }
            error => error,
        })
    }
}

fn get_data_path(directory: &Path, shard_number: u32) -> PathBuf {
    directory.join(format!("shard-{shard_number}.data"))
}

/// Appends to one shard's data file.
pub(super) struct ShardWriter<'a> {
    job: &'a Job,
    /// The final output, whose path is reported in errors.
    output: &'a OutputFile,
    path: PathBuf,
    file: File,
    written: Checkpoint,
    open_time: Instant,
    checkpoint_time: Instant,
}

impl<'a> ShardWriter<'a> {
    /// Opens the data file at its last checkpoint.
    pub fn open(job: &'a Job, output: &'a OutputFile, shard: Shard) -> Result<Self> {
        let path = get_data_path(&job.directory, shard.number);
        let written = Checkpoint::read(&path).unwrap_or(Checkpoint::START);
        let open = || {
            if written.bytes == 0 && Checkpoint::get_path(&path).exists() {
                fs::remove_file(Checkpoint::get_path(&path))?;
            }
            // Not truncated: without file locks, a run of the same job may be writing the same bytes further on.
            let mut file = File::options().write(true).create(true).truncate(false).open(&path)?;
            file.seek(io::SeekFrom::Start(written.bytes)).map(|_| file)
        };
        let file = open().map_err(to_write_error(output.path()))?;
        Ok(Self { job, output, path, file, written, open_time: Instant::now(), checkpoint_time: Instant::now() })
    }

    pub fn row_count(&self) -> u32 {
        self.written.rows
    }

    pub fn is_empty(&self) -> bool {
        self.written.bytes == 0
    }

    pub fn append(&mut self, row_count: u32, segments: &[Segment]) -> Result<()> {
        let mut written = Checkpoint { rows: self.written.rows + row_count, ..self.written };
        for Segment { bytes, checksum } in segments {
            self.file.write_all(bytes).map_err(to_write_error(self.output.path()))?;
            written.bytes += bytes.len() as u64;
            written.checksum = written.checksum.combine(*checksum);
        }
        self.written = written;
        let is_due = row_count > 0 && self.checkpoint_time.elapsed() >= CHECKPOINT_INTERVAL;
        if is_due { self.save_checkpoint() } else { Ok(()) }
    }

    /// Flushes the data file, and checks that no other run has replaced it, as one can without file locks.
    fn sync_data(&self) -> Result<()> {
        let metadata =
            sync_file(&self.file).and_then(|()| self.file.metadata()).map_err(to_write_error(self.output.path()))?;
        if fs::metadata(&self.path).is_ok_and(|current| current.len() >= metadata.len()) {
            return self.job.verify();
        }
        Err(Error::OutputLocked { path: self.output.path().into() })
    }

    fn save_checkpoint(&mut self) -> Result<()> {
        self.sync_data()?;
        self.written.write(self.job, &self.path)?;
        self.checkpoint_time = Instant::now();
        Ok(())
    }

    /// Tries to save a checkpoint after `error`, if the run has lasted [`CHECKPOINT_INTERVAL`]. Returns `error`.
    pub fn abort(mut self, error: Error) -> Error {
        if self.written.rows > 0 && self.open_time.elapsed() >= CHECKPOINT_INTERVAL {
            if matches!(error, Error::Write { .. }) {
                // Dropping a partial band frees space for the checkpoint on a full disk.
                let _ = self.file.set_len(self.written.bytes);
            }
            let _ = self.save_checkpoint();
        }
        error
    }

    /// Marks the shard as ready for [`assemble`].
    pub fn finish_shard(mut self) -> Result<()> {
        self.written.finished = true;
        self.save_checkpoint()
    }

    /// Completes the data file of an unsharded print, and makes it the output.
    pub fn finish_output(mut self, format: StreamFormat) -> Result<()> {
        let trailer = format.encode_trailer(self.written.checksum);
        let length = self.written.bytes + trailer.len() as u64;
        let completed = self.file.write_all(&trailer).and_then(|()| self.file.set_len(length));
        let completed = completed.map_err(to_write_error(self.output.path())).and_then(|()| self.sync_data());
        if let Err(error) = completed {
            return Err(self.abort(error));
        }
        drop(self.file);
        self.output.commit_file(&self.path).inspect_err(|_| {
            if self.path.exists() {
                let _ = self.written.write(self.job, &self.path);
            } else {
                let _ = fs::remove_file(Checkpoint::get_path(&self.path));
            }
        })
    }
}

pub(super) fn assemble(path: &Path, format: StreamFormat) -> Result<()> {
    let directory = &checkpoint_directory(path);
    let (manifest, count) = Manifest::read_with_count(directory, format.name(), "shards", Shard::MAX_COUNT)?;
    let read_finished = |number| Checkpoint::read(&get_data_path(directory, number)).filter(|saved| saved.finished);
    // Checked before locking, so that polling never makes a starting shard fail with `OutputLocked`.
    check_complete(directory, "shards", count, |number| read_finished(number).is_some())?;
    let output = OutputFile::create(path)?;
    let job = Job::open_parts(&output, manifest, None, false)?;
    job.close(output.commit(|file| {
        let mut checksum = Checksum::EMPTY;
        for number in 1..=count {
            let checkpoint =
                read_finished(number).ok_or_else(|| io::Error::other(format!("shard {number} changed")))?;
            io::copy(&mut File::open(get_data_path(directory, number))?.take(checkpoint.bytes), file)?;
            checksum = checksum.combine(checkpoint.checksum);
        }
        file.write_all(&format.encode_trailer(checksum))
    }))
}
