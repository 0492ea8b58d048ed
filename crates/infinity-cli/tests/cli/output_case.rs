//! A test case for each kind of output file.

use std::fs;

use crate::{FILE_COMMANDS, TestEnvironment};

/// One kind of output file, and an empty directory to write it in.
pub struct Case {
    pub env: TestEnvironment,
    pub command: &'static str,
    pub extension: &'static str,
    /// What the command writes to a new regular file.
    expected: Vec<u8>,
}

impl Case {
    pub fn new(extension: &'static str) -> Self {
        let (command, _) = FILE_COMMANDS.into_iter().find(|&(_, other)| other == extension).unwrap();
        let reference = TestEnvironment::new();
        reference.run_ok(&format!("{command} a.{extension}"));
        Self { env: TestEnvironment::new(), command, extension, expected: reference.read(&format!("a.{extension}")) }
    }

    pub fn all() -> [Self; 6] {
        FILE_COMMANDS.map(|(_, extension)| Self::new(extension))
    }

    /// Writes the output to `name`.
    pub fn run(&self, name: &str) {
        self.env.run_ok(&format!("{} \"{name}\"", self.command));
    }

    /// Creates a file that is longer than any output, so that a missing truncation shows.
    pub fn create_old_file(&self, stem: &str) -> String {
        let name = format!("{stem}.{}", self.extension);
        fs::write(self.env.path(&name), "old".repeat(10_000)).unwrap();
        name
    }

    #[track_caller]
    pub fn assert_output(&self, actual: &[u8]) {
        assert_eq!(actual.len(), self.expected.len(), "{}", self.extension);
        // The order of an EXR's attributes is not fixed.
        assert!(self.extension == "exr" || actual == self.expected, "{}", self.extension);
    }
}
