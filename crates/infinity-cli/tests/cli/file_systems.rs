//! File systems that lack `fsync` or locks, or fail a rename. `faults.c` injects the errors.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use crate::concurrency::{PRINT, PausedJob};
use crate::{FILE_COMMANDS, SMALL_ZOOM, TestEnvironment, get_stderr};

const EIO: &str = "5";
const EINVAL: &str = "22";
const ENOLCK: &str = "37";
const ENOTSUP: &str = "95";
const SMALL_PRINT: &str = "render --size 16x16";

static FAULT_LIBRARY: LazyLock<PathBuf> = LazyLock::new(|| {
    let library = Path::new(env!("CARGO_TARGET_TMPDIR")).join("file-system-faults.so");
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/faults.c");
    assert!(Command::new("cc").args(["-shared", "-fPIC", source, "-o"]).arg(&library).status().unwrap().success());
    library
});

fn create_faulty_command(env: &TestEnvironment, arguments: &str, variable: &str, value: &str) -> Command {
    let mut command = env.create_command(arguments);
    command.env("LD_PRELOAD", &*FAULT_LIBRARY).env(variable, value);
    command
}

#[test]
fn outputs_are_written_without_fsync_or_locks() {
    let mut commands = FILE_COMMANDS.map(|(command, extension)| format!("{command} a.{extension}")).to_vec();
    commands.extend([
        format!("{SMALL_PRINT} --shard 1/2 --out sharded.png"),
        format!("{SMALL_PRINT} --shard 2/2 --out sharded.png"),
        "assemble sharded.png".into(),
        format!("{SMALL_ZOOM} --out ."),
        format!("{SMALL_ZOOM} --keyframes --out keyframes"),
    ]);
    let expected = TestEnvironment::new();
    commands.iter().for_each(|command| drop(expected.run_ok(command)));
    for (variable, errno) in [("SYNC_ERRNO", ENOTSUP), ("SYNC_ERRNO", EINVAL), ("LOCK_ERRNO", ENOLCK)] {
        let env = TestEnvironment::new();
        for command in &commands {
            let output = create_faulty_command(&env, command, variable, errno).output().unwrap();
            assert!(output.status.success(), "{command}, {variable}={errno}: {}", get_stderr(&output));
        }
        assert_eq!(env.list_names(""), expected.list_names(""));
        assert_eq!(env.list_names("keyframes"), expected.list_names("keyframes"));
        for name in env.list_names("").iter().filter(|name| *name != "keyframes") {
            assert_eq!(env.path(name).metadata().unwrap().len(), expected.path(name).metadata().unwrap().len());
            // The order of an EXR's attributes is not fixed.
            assert!(name.ends_with(".exr") || env.read(name) == expected.read(name), "{name}");
        }
    }
}

#[test]
fn fsync_io_error_preserves_existing_file() {
    for (command, extension) in FILE_COMMANDS {
        let env = TestEnvironment::new();
        let name = format!("a.{extension}");
        fs::write(env.path(&name), "old").unwrap();
        let output = create_faulty_command(&env, &format!("{command} {name}"), "SYNC_ERRNO", EIO).output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert_eq!(env.read(&name), b"old");
    }
}

#[test]
fn failed_rename_keeps_and_names_output() {
    let assemble = ("assemble", "png");
    for (command, extension) in FILE_COMMANDS.into_iter().chain([assemble]) {
        let env = TestEnvironment::new();
        let name = format!("target.{extension}");
        let run = |command: &mut Command| {
            if command.get_args().any(|argument| argument == "assemble") {
                env.run_ok(&format!("{SMALL_PRINT} --shard 1/1 --out {name}"));
            }
            command.output().unwrap()
        };
        let arguments = format!("{command} {name}");
        assert!(run(&mut env.create_command(&arguments)).status.success());
        let expected = env.read(&name);
        fs::write(env.path(&name), "old").unwrap();
        let output = run(&mut create_faulty_command(&env, &arguments, "RENAME_TARGET", &name));
        let recovered_name = format!("infinity-recovered-1.{extension}");
        assert!(
            output.status.code() == Some(1) && get_stderr(&output).contains(&recovered_name),
            "{}",
            get_stderr(&output)
        );
        assert_eq!(env.read(&name), b"old");
        // A later run must not delete it.
        env.run_ok(&arguments);
        assert_eq!(env.read(&recovered_name).len(), expected.len());
        assert!(extension == "exr" || env.read(&recovered_name) == expected);
        assert_eq!(env.list_names(""), [recovered_name, name]);
    }
}

#[test]
fn restart_without_locks_never_yields_a_wrong_print() {
    let env = TestEnvironment::new();
    env.run_ok(&format!("{PRINT} --zoom 2 --out expected.png"));
    let spawn = |options: &str| {
        let mut command = create_faulty_command(&env, &format!("{PRINT} {options} --out a.png"), "LOCK_ERRNO", ENOLCK);
        command.stderr(Stdio::null()).spawn().unwrap()
    };
    let first = PausedJob::new(&env, spawn(""), "a.png.parts/shard-1.data");
    // The restart deletes this file. Deleting it earlier shows when the second job has begun to write.
    fs::remove_file(env.path("a.png.parts/shard-1.data")).unwrap();
    let second = PausedJob::new(&env, spawn("--zoom 2 --restart"), "a.png.parts/shard-1.data");
    assert_ne!(first.finish(), Some(0));
    assert!(!env.path("a.png").exists());
    assert_eq!(second.finish(), Some(0));
    assert!(env.read("a.png") == env.read("expected.png"));
}
