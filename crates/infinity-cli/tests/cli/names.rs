//! File names that are long, are not ASCII, or have characters that are special to a shell or an argument parser.

use std::fs;

use crate::output_case::Case;
use crate::{SMALL_ZOOM, TestEnvironment};

const MAX_NAME_BYTES: usize = 255;
const EXTENSIONS_WITHOUT_MP4: [&str; 5] = ["png", "npy", "jpg", "exr", "toml"];
/// Valid on every platform. No legacy code page has all of the second, and its last character is a surrogate pair.
const UNUSUAL_STEMS: [&str; 3] = [" two  spaces ", "Größe-фрактал-分形-🌀", "-o %PATH% %03d $x & 'a' (b);[c]^#!"];

#[test]
fn unusual_names_are_written_and_replaced() {
    for case @ Case { env, extension, .. } in &Case::all() {
        for stem in UNUSUAL_STEMS {
            let name = case.create_old_file(stem);
            case.run(&format!("./{name}"));
            case.assert_output(&env.read(&name));
            assert_eq!(env.list_names(""), [format!("{stem}.{extension}")]);
            fs::remove_file(env.path(&name)).unwrap();
        }
    }
}

#[test]
fn unusual_names_are_read() {
    let env = TestEnvironment::new();
    env.run_ok("render julia --size 16x16 --out expected.png");
    for stem in UNUSUAL_STEMS {
        fs::copy(env.path("expected.png"), env.path(&format!("{stem}.png"))).unwrap();
        env.run_ok(&format!(r#"convert -- "{stem}.png" "{stem}.toml""#));
        env.run_ok(&format!(r#"render --size 16x16 --out actual.png -- "{stem}.toml""#));
        assert!(env.read("actual.png") == env.read("expected.png"), "{stem}");
        env.assert_fails(&format!(r#"convert -- "{stem}.kfr" a.toml"#), 2, &format!("cannot read {stem}.kfr"));
    }
}

#[test]
fn shards_with_unusual_names_are_assembled() {
    let stem = format!("-{}", UNUSUAL_STEMS.concat());
    for case @ Case { env, command, extension, .. } in &["png", "mp4"].map(Case::new) {
        let name = format!("{stem}.{extension}");
        for shard_number in [2, 1] {
            env.run_ok(&format!(r#"{} "--out={name}" --shard {shard_number}/2"#, command.replace("--out", "")));
        }
        env.run_ok(&format!(r#"assemble -- "{name}""#));
        case.assert_output(&env.read(&name));
        assert_eq!(env.list_names(""), [name]);
    }
}

/// A relative path that exceeds `MAX_PATH`, which is 260 and limits many Windows functions.
fn create_long_directory(env: &TestEnvironment) -> String {
    let directory = ["a", "b", "c"].map(|letter| letter.repeat(100)).join("/");
    fs::create_dir_all(env.path(&directory)).unwrap();
    directory
}

fn assert_long_path_is_written(case @ Case { env, extension, .. }: &Case) {
    let directory = create_long_directory(env);
    let path = format!("{directory}/a.{extension}");
    case.run(&path);
    case.assert_output(&env.read(&path));
    assert_eq!(env.list_names(&directory), [format!("a.{extension}")]);
}

fn assert_long_names_are_written(case @ Case { env, command, extension, .. }: &Case) {
    let create_name =
        |length: usize| format!("x{}{}.{extension}", "é".repeat(100), "x".repeat(length - 202 - extension.len()));
    for length in [249, 252, MAX_NAME_BYTES] {
        case.run(&create_name(length));
        case.assert_output(&env.read(&create_name(length)));
    }
    assert_eq!(env.list_names("").len(), 3);
    // Windows counts UTF-16 code units, so only an ASCII name has the same limit everywhere.
    let arguments = format!("{command} {}.{extension}", "x".repeat(MAX_NAME_BYTES - extension.len()));
    if cfg!(windows) {
        // Wine reports that such a file does not exist, so only the final rename fails.
        assert_eq!(env.create_command(&arguments).output().unwrap().status.code(), Some(1));
    } else {
        env.assert_fails(&arguments, 1, "too long");
    }
}

#[test]
fn paths_longer_than_max_path_are_written() {
    EXTENSIONS_WITHOUT_MP4.map(Case::new).iter().for_each(assert_long_path_is_written);
    let env = TestEnvironment::new();
    let directory = create_long_directory(&env);
    env.run_ok(&format!("{SMALL_ZOOM} --out {directory}"));
    assert_eq!(env.list_names(&directory), ["frame-0000001.png", "frame-0000002.png", "infinity-job.txt"]);
}

#[test]
fn names_up_to_the_file_system_limit_are_written() {
    EXTENSIONS_WITHOUT_MP4.map(Case::new).iter().for_each(assert_long_names_are_written);
}

#[test]
fn mp4_with_long_path_or_name_is_written() {
    assert_long_path_is_written(&Case::new("mp4"));
    assert_long_names_are_written(&Case::new("mp4"));
}

#[test]
fn long_names_with_a_common_prefix_have_separate_shards() {
    let env = TestEnvironment::new();
    let names = [1, 2].map(|number| format!("{number:x>251}.png"));
    let get_arguments = |index: usize| format!("render --size 16x16 --zoom {}", index + 1);
    for (index, name) in names.iter().enumerate() {
        env.run_ok(&format!("{} --shard 1/1 --out {name}", get_arguments(index)));
    }
    for (index, name) in names.iter().enumerate() {
        env.run_ok(&format!("assemble {name}"));
        env.run_ok(&format!("{} --out expected.png", get_arguments(index)));
        assert!(env.read(name) == env.read("expected.png"));
    }
    assert_eq!(env.list_names("").len(), 3);
}
