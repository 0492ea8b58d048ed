//! Output paths on Unix that are links, special files or read-only.

use std::fs::{self, Permissions};
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::process::{Command, Output};

use crate::output_case::Case;
use crate::{SMALL_ZOOM, TestEnvironment, get_stderr, parse_arguments};

const NOBODY: u32 = 65534;

impl Case {
    /// Writes the output to `name`, as a user whom permissions restrict even if the tests run as root.
    fn run_unprivileged(&self, name: &str) -> Output {
        // That user may have no access to the build directory.
        let binaries = TestEnvironment::new();
        set_mode(&binaries, "", 0o755);
        let copied = Command::new("cp").arg(env!("CARGO_BIN_EXE_infinity")).arg(binaries.path("")).status();
        assert!(copied.unwrap().success());
        let mut command = Command::new(binaries.path("infinity"));
        if is_root(&self.env) {
            command.uid(NOBODY).gid(NOBODY);
        }
        command.args(parse_arguments(self.command)).arg(name).current_dir(self.env.path("")).output().unwrap()
    }
}

fn set_mode(env: &TestEnvironment, name: &str, mode: u32) {
    fs::set_permissions(env.path(name), Permissions::from_mode(mode)).unwrap();
}

fn is_root(env: &TestEnvironment) -> bool {
    env.path("").metadata().unwrap().uid() == 0
}

#[test]
fn symlinks_are_followed() {
    for case @ Case { env, extension, .. } in &Case::all() {
        let link = format!("link.{extension}");
        fs::create_dir(env.path("store")).unwrap();
        symlink("store/indirect", env.path(&link)).unwrap();
        symlink("target", env.path("store/indirect")).unwrap();
        // The link is dangling in the first run only.
        for _ in 0..2 {
            case.run(&link);
            case.assert_output(&env.read("store/target"));
            assert!(env.path(&link).is_symlink() && env.path("store/indirect").is_symlink());
            assert_eq!(env.list_names("store"), ["indirect", "target"]);
            fs::write(env.path("store/target"), "old").unwrap();
        }
        let cycle = format!("cycle.{extension}");
        symlink(&cycle, env.path(&cycle)).unwrap();
        env.assert_fails(&format!("{} {cycle}", case.command), 1, "symbolic links");
    }
}

#[test]
fn frame_directory_and_frame_symlinks_are_followed() {
    let env = TestEnvironment::new();
    symlink("target", env.path("frames")).unwrap();
    env.run_ok(&format!("{SMALL_ZOOM} --out frames/"));
    assert_eq!(env.list_names("target"), ["frame-0000001.png", "frame-0000002.png", "infinity-job.txt"]);
    let frame = "target/frame-0000002.png";
    let expected = env.read(frame);
    fs::remove_file(env.path(frame)).unwrap();
    symlink("../last.png", env.path(frame)).unwrap();
    env.run_ok(&format!("{SMALL_ZOOM} --out frames"));
    assert!(env.path(frame).is_symlink() && env.read("last.png") == expected);
}

#[test]
fn mode_and_owner_are_preserved() {
    for case @ Case { env, .. } in &Case::all() {
        for mode in [0o600, 0o666] {
            let name = case.create_old_file("a");
            set_mode(env, &name, mode);
            let owner = if is_root(env) { NOBODY } else { env.path(&name).metadata().unwrap().uid() };
            std::os::unix::fs::chown(env.path(&name), Some(owner), None).unwrap();
            case.run(&name);
            case.assert_output(&env.read(&name));
            let metadata = env.path(&name).metadata().unwrap();
            assert_eq!(metadata.mode() & 0o777, mode);
            assert_eq!(metadata.uid(), owner);
        }
    }
}

#[test]
fn hard_links_are_preserved() {
    for case @ Case { env, .. } in &Case::all() {
        let name = case.create_old_file("a");
        fs::hard_link(env.path(&name), env.path("alias")).unwrap();
        case.run(&name);
        case.assert_output(&env.read("alias"));
        assert_eq!(env.path(&name).metadata().unwrap().nlink(), 2);
        assert_eq!(env.list_names(""), [&name, "alias"]);
    }
}

#[test]
fn read_only_file_is_rejected() {
    for case @ Case { env, .. } in &Case::all() {
        let name = case.create_old_file("a");
        set_mode(env, "", 0o777);
        set_mode(env, &name, 0o444);
        let output = case.run_unprivileged(&name);
        assert_eq!(output.status.code(), Some(1));
        assert!(get_stderr(&output).contains(&format!("cannot write {name}: Permission denied")));
        assert!(env.read(&name).starts_with(b"old"));
        assert_eq!(env.list_names(""), [name]);
    }
}

#[test]
fn writable_file_in_read_only_directory_is_written() {
    for case @ Case { env, .. } in &Case::all() {
        let name = case.create_old_file("a");
        set_mode(env, &name, 0o666);
        set_mode(env, "", 0o555);
        let output = case.run_unprivileged(&name);
        set_mode(env, "", 0o755);
        assert!(output.status.success(), "{}", get_stderr(&output));
        case.assert_output(&env.read(&name));
    }
}

#[test]
fn fifo_receives_output() {
    for case @ Case { env, extension, .. } in &Case::all() {
        let name = format!("pipe.{extension}");
        let path = env.path(&name);
        assert!(Command::new("mkfifo").arg(&path).status().unwrap().success());
        let reader = std::thread::spawn(|| fs::read(path).unwrap());
        case.run(&name);
        assert!(env.path(&name).metadata().unwrap().file_type().is_fifo());
        case.assert_output(&reader.join().unwrap());
        assert_eq!(env.list_names(""), [name]);
    }
}

#[test]
fn devices_receive_output() {
    for case @ Case { env, command, extension, .. } in &Case::all() {
        let name = format!("null.{extension}");
        symlink("/dev/null", env.path(&name)).unwrap();
        // Unprivileged, so that a regression cannot replace the device.
        set_mode(env, "", 0o777);
        assert!(case.run_unprivileged(&name).status.success());
        assert!(env.path(&name).metadata().unwrap().file_type().is_char_device());
        assert_eq!(env.list_names(""), [name]);
        if ["png", "mp4"].contains(extension) {
            assert!(case.run_unprivileged("/dev/null").status.success());
            case.assert_output(&env.create_command(&format!("{command} /dev/fd/1")).output().unwrap().stdout);
        }
    }
}
