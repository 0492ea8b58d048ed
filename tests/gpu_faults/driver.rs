//! Builds and controls `driver.c`, a Vulkan driver that injects faults into lavapipe.
#![allow(dead_code, reason = "the CLI tests use a subset")]

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::process::Command;

const STATE_VARIABLE: &str = "INFINITY_FAULT_STATE";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    /// The submission fails, as does every later submission, wait and query.
    LossAtSubmission,
    /// The submission succeeds, and every later submission, wait and query fails.
    LossAfterSubmission,
    /// The submission signals its completion without running any command.
    DroppedSubmission,
    /// Every dispatch, copy, clear and draw of one Vulkan command buffer is skipped.
    DroppedCommandBuffer,
    DroppedDispatch,
    DroppedIndirectDispatch,
    DroppedBufferCopy,
    DroppedImageCopy,
    DroppedClear,
    DroppedDraw,
    /// A compute pipeline fails to compile.
    FailedPipeline,
}

impl FaultKind {
    pub const ALL: [Self; 11] = [
        Self::LossAtSubmission,
        Self::LossAfterSubmission,
        Self::DroppedSubmission,
        Self::DroppedCommandBuffer,
        Self::DroppedDispatch,
        Self::DroppedIndirectDispatch,
        Self::DroppedBufferCopy,
        Self::DroppedImageCopy,
        Self::DroppedClear,
        Self::DroppedDraw,
        Self::FailedPipeline,
    ];
}

#[derive(Clone, Copy, Debug)]
pub struct Fault {
    pub kind: FaultKind,
    /// The call that fails among those of its kind, counted from 1.
    pub call_number: u32,
}

/// The index of each word of `struct State`.
enum StateWord {
    Kind,
    CallNumber,
    IsSuspended,
    HasFired,
    IsLost,
    CallCounts,
}

/// The state file that the driver maps.
pub struct DriverState(File);

impl DriverState {
    /// The state of the driver in this process, if [`FaultyDriver::configure_command`] has set one up.
    pub fn from_environment() -> Option<Self> {
        std::env::var_os(STATE_VARIABLE).map(|path| Self::open(path.as_ref()))
    }

    fn open(path: &Path) -> Self {
        Self(File::options().read(true).write(true).create(true).truncate(false).open(path).unwrap())
    }

    /// Clears the call counts and any device loss, and selects the next fault.
    pub fn reset(&self, fault: Option<Fault>) {
        for index in 0..StateWord::CallCounts as usize + FaultKind::ALL.len() {
            self.write_word(index, 0);
        }
        if let Some(fault) = fault {
            self.write_word(StateWord::Kind as usize, fault.kind as u32);
            self.write_word(StateWord::CallNumber as usize, fault.call_number);
        }
    }

    /// Runs `record`, whose commands are neither counted nor dropped.
    pub fn without_faults<T>(&self, record: impl FnOnce() -> T) -> T {
        self.write_word(StateWord::IsSuspended as usize, 1);
        let result = record();
        self.write_word(StateWord::IsSuspended as usize, 0);
        result
    }

    pub fn call_count(&self, kind: FaultKind) -> u32 {
        self.read_word(StateWord::CallCounts as usize + kind as usize)
    }

    pub fn has_fired(&self) -> bool {
        self.read_word(StateWord::HasFired as usize) != 0
    }

    pub fn is_lost(&self) -> bool {
        self.read_word(StateWord::IsLost as usize) != 0
    }

    fn read_word(&self, index: usize) -> u32 {
        let mut bytes = [0; 4];
        self.0.read_exact_at(&mut bytes, 4 * index as u64).unwrap();
        u32::from_ne_bytes(bytes)
    }

    fn write_word(&self, index: usize, value: u32) {
        self.0.write_all_at(&value.to_ne_bytes(), 4 * index as u64).unwrap();
    }
}

/// A compiled driver with its own state.
pub struct FaultyDriver {
    directory: tempfile::TempDir,
    pub state: DriverState,
}

impl FaultyDriver {
    pub fn build() -> Self {
        const MANIFEST: &str =
            r#"{"file_format_version": "1.0.0", "ICD": {"api_version": "1.3.0", "library_path": "./driver.so"}}"#;
        let directory = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        fs::write(directory.path().join("driver.c"), include_str!("driver.c")).unwrap();
        fs::write(directory.path().join("icd.json"), MANIFEST).unwrap();
        let arguments = ["-shared", "-fPIC", "-pthread", "-Wl,-z,nodelete", "driver.c", "-o", "driver.so", "-ldl"];
        assert!(Command::new("cc").args(arguments).current_dir(&directory).status().unwrap().success());
        let state = DriverState::open(&directory.path().join("state"));
        state.reset(None);
        Self { directory, state }
    }

    /// Makes this driver the only one that `command` finds.
    pub fn configure_command(&self, command: &mut Command) {
        let manifest = self.directory.path().join("icd.json");
        command.env("VK_DRIVER_FILES", &manifest).env("VK_ICD_FILENAMES", &manifest).env("WGPU_BACKEND", "vulkan");
        command.env(STATE_VARIABLE, self.directory.path().join("state"));
    }
}
