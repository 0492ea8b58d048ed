use std::path::{Path, PathBuf};

/// The result of any fallible call in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A value is malformed or out of range.
    #[error("{key} = {value}: {reason}")]
    Invalid {
        /// The scene key or argument.
        key: String,
        /// The value as given, truncated if long.
        value: String,
        /// What is wrong with it.
        reason: String,
    },
    /// Text is not in the format that it should have.
    #[error("{0}")]
    Syntax(String),
    /// A file holds bad input.
    #[error("{}: {cause}", path.display())]
    InFile {
        /// The file.
        path: PathBuf,
        /// What is wrong with its contents.
        cause: Box<Error>,
    },
    /// An input file could not be read.
    #[error("cannot read {}: {cause}", path.display())]
    Read {
        /// The file.
        path: PathBuf,
        /// The operating system's error.
        cause: std::io::Error,
    },
    /// An output file could not be written.
    #[error("cannot write {}: {cause}", path.display())]
    Write {
        /// The file.
        path: PathBuf,
        /// The operating system's error.
        cause: std::io::Error,
    },
    /// An output was written in full, but could not be moved to its path.
    #[error("cannot write {}: {cause}; the output is kept as {}", path.display(), recovered_path.display())]
    OutputKept {
        /// The requested path.
        path: PathBuf,
        /// The file that holds the output.
        recovered_path: PathBuf,
        /// The operating system's error.
        cause: std::io::Error,
    },
    /// Another job is writing the same output. The call can be repeated once that job has ended.
    #[error("{} is locked by a running job", path.display())]
    OutputLocked {
        /// The output.
        path: PathBuf,
    },
    /// A job directory holds the work of a job with other settings. Restarting discards that work.
    #[error("{}: holds the work of a different job (`{key}` differs)", directory.display())]
    JobMismatch {
        /// The job directory.
        directory: PathBuf,
        /// A setting or scene key that differs.
        key: String,
    },
    /// A job's manifest is in a format that this release does not read. Restarting discards the job's work.
    #[error("{}: cannot resume this job: the manifest is from another release, or is damaged", path.display())]
    UnsupportedManifest {
        /// The manifest.
        path: PathBuf,
    },
    /// A directory with no manifest holds a file that a job would overwrite. Restarting does not delete it.
    #[error("{} exists, and no job recorded it; choose another output", path.display())]
    ForeignFile {
        /// The file.
        path: PathBuf,
    },
    /// A job cannot be assembled until more of its shards have run.
    #[error("{}: of {count} {unit}, these are missing or unfinished: {}", directory.display(), format_ranges(missing))]
    IncompleteJob {
        /// The job directory.
        directory: PathBuf,
        /// What is counted: `shards`, `frames`, `keyframes` or `clips`.
        unit: &'static str,
        /// How many the job has.
        count: u32,
        /// The missing numbers in ascending order, counting from 1.
        missing: Vec<u32>,
    },
    /// The job needs more memory than it can have.
    #[error("{0}")]
    TooLarge(String),
    /// No GPU could be opened.
    #[error("no GPU is available: {0}")]
    NoGpu(String),
    /// The GPU failed or dropped work.
    #[error("the GPU failed: {0}")]
    Gpu(#[from] GpuError),
    /// A search ended without a result.
    #[error("{0}")]
    NotFound(String),
    /// Renders of these scenes differ from direct iteration by more than the accuracy rule allows.
    #[error("these scenes fail the accuracy rule: {}", .0.join(", "))]
    Inaccurate(Vec<String>),
    /// The user's home directory is unknown, and so is the platform's data directory.
    #[error("cannot locate the data directory: the home directory is unknown")]
    NoDataDirectory,
    /// A background thread panicked before it returned its result.
    #[error("a worker thread ended without a result")]
    WorkerPanicked,
    /// A blocking call would wait for a GPU or a task in a browser, which cannot wait. Its `_async` form works.
    #[error("a browser cannot block on this call; await its async form")]
    WouldBlock,
    /// The job was cancelled through its [`Progress`](crate::Progress).
    #[error("cancelled")]
    Cancelled,
}

/// How a GPU failed.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum GpuError {
    /// The adapter exists, but gave no device.
    #[error("the device did not open: {0}")]
    OpenFailed(String),
    /// The device was lost or destroyed. A new one may work.
    #[error("the device was lost")]
    DeviceLost,
    /// An allocation failed. A smaller size may work.
    #[error("the device is out of memory")]
    OutOfMemory,
    /// A resource, a shader or a command was refused.
    #[error("{0}")]
    Rejected(String),
    /// The driver reported success for a command that it did not run.
    #[error("the driver dropped a command: the checksum is {actual:#010x}, expected {expected:#010x}")]
    WorkDropped {
        /// The checksum of what was submitted.
        expected: u32,
        /// The checksum that the device computed.
        actual: u32,
    },
    /// The driver ended a shader's loop early.
    #[error("the driver ended a shader's loop before its step budget was spent")]
    LoopAborted,
    /// The shader compiler breaks extended-precision arithmetic.
    #[error("quad-single arithmetic has {bits:.1} correct bits on this device, and needs {required_bits}")]
    InaccurateArithmetic {
        /// What the self-test measured.
        bits: f64,
        /// The minimum.
        required_bits: f64,
    },
}

impl Error {
    /// An [`Error::Invalid`], with a long value truncated to fit one line.
    pub fn invalid(key: &str, value: impl ToString, reason: impl ToString) -> Self {
        const MAX_VALUE_CHARS: usize = 48;
        let mut value = value.to_string();
        if let Some((end, _)) = value.char_indices().nth(MAX_VALUE_CHARS) {
            value.replace_range(end.., "...");
        }
        Self::Invalid { key: key.into(), value, reason: reason.to_string() }
    }

    /// Whether the caller's input is at fault, rather than the machine.
    pub fn is_bad_input(&self) -> bool {
        matches!(
            self,
            Self::Invalid { .. } | Self::Syntax(_) | Self::InFile { .. } | Self::Read { .. } | Self::TooLarge(_)
        ) || matches!(self, Self::JobMismatch { .. } | Self::UnsupportedManifest { .. } | Self::ForeignFile { .. })
    }

    /// An [`Error::Invalid`] for a `name` that is not among `expected`.
    pub(crate) fn unknown_name<'a>(key: &str, name: &str, expected: impl IntoIterator<Item = &'a str>) -> Self {
        Self::invalid(key, name, format!("expected one of {}", Vec::from_iter(expected).join(", ")))
    }

    pub(crate) fn in_file(self, path: &Path) -> Self {
        Self::InFile { path: path.into(), cause: Box::new(self) }
    }
}

/// Formats ascending numbers as `1, 4-7, 9`.
fn format_ranges(numbers: &[u32]) -> String {
    let format_range = |range: &[u32]| match range {
        [first, .., last] => format!("{first}-{last}"),
        _ => range[0].to_string(),
    };
    numbers.chunk_by(|a, b| a.checked_add(1) == Some(*b)).map(format_range).collect::<Vec<_>>().join(", ")
}
