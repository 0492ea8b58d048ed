//! Output paths on Windows that are invalid, read-only or open in another program.

use std::fs::{self, File};
use std::os::windows::fs::OpenOptionsExt;

use crate::output_case::Case;
use crate::{FILE_COMMANDS, TestEnvironment, get_stderr};

#[test]
fn invalid_names_are_rejected() {
    let env = TestEnvironment::new();
    for (command, extension) in FILE_COMMANDS {
        for stem in ["what?", "a*", "a|b", "<a>", "12:30"] {
            env.assert_fails(&format!("{command} {stem}.{extension}"), 1, &format!("cannot write {stem}.{extension}"));
        }
    }
}

#[test]
fn backslash_drive_and_verbatim_paths_are_written() {
    for case @ Case { env, extension, .. } in &Case::all() {
        fs::create_dir(env.path("output")).unwrap();
        let directory = env.path("output");
        let verbatim_directory = directory.canonicalize().unwrap();
        for directory in [r".\output", directory.to_str().unwrap(), verbatim_directory.to_str().unwrap()] {
            let name = case.create_old_file("output/a");
            case.run(&format!(r"{directory}\a.{extension}"));
            case.assert_output(&env.read(&name));
            assert_eq!(env.list_names("output"), [format!("a.{extension}")]);
        }
    }
}

#[test]
fn read_only_file_is_rejected() {
    let env = TestEnvironment::new();
    for (command, extension) in FILE_COMMANDS {
        let name = format!("a.{extension}");
        fs::write(env.path(&name), "old").unwrap();
        let mut permissions = env.path(&name).metadata().unwrap().permissions();
        permissions.set_readonly(true);
        fs::set_permissions(env.path(&name), permissions).unwrap();
        env.assert_fails(&format!("{command} {name}"), 1, &format!("cannot write {name}"));
        assert_eq!(env.read(&name), b"old");
    }
}

#[test]
fn output_is_recovered_if_target_is_open() {
    // A rename needs `FILE_SHARE_DELETE` too.
    const FILE_SHARE_READ_AND_WRITE: u32 = 3;
    for case @ Case { env, command, extension, .. } in &Case::all() {
        let name = case.create_old_file("target");
        let _target = File::options().read(true).share_mode(FILE_SHARE_READ_AND_WRITE).open(env.path(&name)).unwrap();
        let output = env.create_command(&format!("{command} {name}")).output().unwrap();
        let recovered_name = format!("infinity-recovered-1.{extension}");
        let stderr = get_stderr(&output);
        assert!(output.status.code() == Some(1) && stderr.contains(&recovered_name), "{stderr}");
        assert!(env.read(&name).starts_with(b"old"));
        case.assert_output(&env.read(&recovered_name));
    }
}
