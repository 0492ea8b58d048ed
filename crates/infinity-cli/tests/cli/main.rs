//! The `infinity` command, run as a user runs it.
//!
//! `INFINITY_BACKEND=gpu` runs the commands that name no backend on the GPU instead of the CPU.

mod commands;
mod concurrency;
#[cfg(target_os = "linux")]
mod file_systems;
#[cfg(target_os = "linux")]
mod gpu_faults;
mod input;
mod interruptions;
mod movies;
mod names;
mod output_case;
mod signals;
#[cfg(unix)]
mod targets;
#[cfg(windows)]
mod windows_targets;

use std::fs;
use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};
use std::thread::sleep;
use std::time::Duration;

/// A command for each kind of output file, and that file's extension. Each takes the path as its last argument.
const FILE_COMMANDS: [(&str, &str); 6] = [
    ("render --size 16x16 --out", "png"),
    ("render --size 16x16 --out", "npy"),
    ("render --size 16x16 --out", "jpg"),
    ("render --size 16x16 --out", "exr"),
    ("zoom --zoom 4 --size 16x16 --fps 1 --seconds 2 --out", "mp4"),
    ("convert home", "toml"),
];

const SMALL_ZOOM: &str = "zoom --zoom 4 --size 16x16 --fps 1 --seconds 2";

/// An empty directory to run commands in.
struct TestEnvironment(tempfile::TempDir);

impl TestEnvironment {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    fn list_names(&self, directory: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(directory)).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    fn create_command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_infinity"));
        command.args(parse_arguments(arguments)).current_dir(self.0.path());
        command
    }

    /// The standard output of a command that must succeed with an empty stderr, so without a fallback to the CPU.
    fn run_ok(&self, arguments: &str) -> String {
        let output = self.create_command(arguments).output().unwrap();
        assert!(output.status.success() && get_stderr(&output).is_empty(), "{arguments}: {}", get_stderr(&output));
        String::from_utf8(output.stdout).unwrap()
    }

    /// Runs a command that must fail with one message, which contains `cause`, and create no file.
    fn assert_fails(&self, arguments: &str, status: i32, cause: &str) {
        let before = self.list_names("");
        let output = self.create_command(arguments).output().unwrap();
        let message = get_stderr(&output);
        assert_eq!(output.status.code(), Some(status), "{arguments}: {message}");
        assert!(message.contains(cause) && message.matches("error:").count() == 1, "{arguments}: {message}");
        assert_eq!(self.list_names(""), before, "{arguments}");
    }

    fn spawn(&self, arguments: &str) -> Child {
        self.create_command(arguments).stderr(Stdio::null()).spawn().unwrap()
    }
}

fn get_backend() -> String {
    std::env::var("INFINITY_BACKEND").unwrap_or("cpu".into())
}

/// Splits `line` at whitespace outside double quotes, and adds [`get_backend`] to a command that needs a backend.
fn parse_arguments(line: &str) -> Vec<String> {
    let split_unquoted = |(index, text): (usize, &str)| match index % 2 {
        0 => text.split_whitespace().map(String::from).collect(),
        _ => vec![text.to_owned()],
    };
    let mut arguments: Vec<_> = line.split('"').enumerate().flat_map(split_unquoted).collect();
    if ["render", "zoom", "bench", "check"].contains(&arguments[0].as_str()) && !line.contains("--backend") {
        arguments.insert(1, format!("--backend={}", get_backend()));
    }
    arguments
}

fn wait_until(child: &mut Child, condition: impl Fn() -> bool) {
    while !condition() {
        assert!(child.try_wait().unwrap().is_none(), "the process exited before the condition was true");
        sleep(Duration::from_millis(1));
    }
}

/// The stderr of `output`, without the warning that Mesa prints if `XDG_RUNTIME_DIR` is unset.
fn get_stderr(output: &Output) -> String {
    let text = String::from_utf8_lossy(&output.stderr);
    text.split_inclusive('\n').filter(|line| !line.contains("XDG_RUNTIME_DIR")).collect()
}
