//! A directory of numbered files. Each is written atomically, so those that exist are the completed work.

use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::export::job::{INDEX_DIGITS, check_complete};
use crate::export::manifest::Manifest;

/// What the files contain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum SequenceKind {
    Frames,
    Keyframes,
    /// Ranges of frames that are encoded separately, and joined into a video.
    Clips,
}

impl SequenceKind {
    /// The job's `kind` in the manifest.
    pub fn name(self) -> &'static str {
        match self {
            Self::Frames => "frames",
            Self::Keyframes => "keyframes",
            Self::Clips => "clips",
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct FileSequence {
    pub directory: PathBuf,
    pub kind: SequenceKind,
    pub count: u32,
}

impl FileSequence {
    /// Reads the manifest in `directory`, and checks that every file of its sequence exists.
    pub fn open_complete(directory: &Path, kind: SequenceKind) -> Result<(Self, Manifest)> {
        const MAX_COUNT: u32 = 10u32.pow(INDEX_DIGITS as u32) - 1;
        let (manifest, count) = Manifest::read_with_count(directory, kind.name(), "count", MAX_COUNT)?;
        let sequence = Self { directory: directory.into(), kind, count };
        check_complete(directory, kind.name(), count, |number| sequence.path(number - 1).is_file())?;
        Ok((sequence, manifest))
    }

    /// Names count from 1, and sort in order.
    pub fn file_name(&self, index: u32) -> String {
        let number = format!("{:0INDEX_DIGITS$}", index + 1);
        match self.kind {
            SequenceKind::Frames => format!("frame-{number}.png"),
            SequenceKind::Keyframes => format!("keyframe-{number}.exr"),
            SequenceKind::Clips => format!("clip-{number}.mp4"),
        }
    }

    pub fn path(&self, index: u32) -> PathBuf {
        self.directory.join(self.file_name(index))
    }

    pub fn find_missing(&self, indices: Range<u32>) -> Vec<u32> {
        indices.filter(|&index| !self.path(index).is_file()).collect()
    }
}
