//! Jobs that are interrupted, and then resumed or restarted.

use std::fs;
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use crate::signals::{Signal, send_signal, terminate_with_signal};
use crate::{SMALL_ZOOM, TestEnvironment, get_stderr, parse_arguments, wait_until};

const PRINT: &str = "render --iterations 40 --relief 0.5 --size 3200x3000";

/// Starts a print and pauses it for longer than the checkpoint interval, so that it saves a checkpoint on any machine.
fn spawn_paused_print(env: &TestEnvironment, mut command: Command, name: &str) -> Child {
    let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
    let data_path = env.path(&format!("{name}.parts/shard-1.data"));
    wait_until(&mut child, || data_path.metadata().is_ok_and(|file| file.len() > 0));
    send_signal(&mut child, Signal::Stop);
    sleep(Duration::from_millis(1100));
    send_signal(&mut child, Signal::Continue);
    child
}

/// Asserts that the interrupted print of `name` resumes, and equals `whole.png`. Deletes the output.
fn assert_print_resumes(env: &TestEnvironment, name: &str) {
    let print = format!(r#"{PRINT} "--out={name}""#);
    assert_eq!(env.list_names(""), [&format!("{name}.parts"), "whole.png"]);
    env.assert_fails(&format!("{print} --zoom 2"), 2, "different job");
    // A flipped bit in the saved data shows that it is reused, not rendered again.
    let data_name = format!("{name}.parts/shard-1.data");
    let mut data = env.read(&data_name);
    data[2000] ^= 1;
    fs::write(env.path(&data_name), data).unwrap();
    env.run_ok(&print);
    let mut resumed = env.read(name);
    resumed[2000] ^= 1;
    assert!(resumed == env.read("whole.png"));
    fs::remove_file(env.path(name)).unwrap();
}

#[test]
fn interrupted_print_resumes_with_identical_bytes() {
    let env = TestEnvironment::new();
    env.run_ok(&format!("{PRINT} --out whole.png"));
    for (signal, name) in [(Signal::Interrupt, "a.png"), (Signal::Kill, "-Größe 分形 🌀.png")] {
        let mut child = spawn_paused_print(&env, env.create_command(&format!(r#"{PRINT} "--out={name}""#)), name);
        wait_until(&mut child, || env.path(&format!("{name}.parts/shard-1.checkpoint")).exists());
        terminate_with_signal(&mut child, signal);
        assert_print_resumes(&env, name);
    }
    // A limit on file size fails a write as a full disk does. Its unit is 512 or 1024 bytes.
    if cfg!(unix) {
        let mut limited = Command::new("sh");
        let script = format!("trap '' XFSZ; ulimit -f {}; exec \"$0\" \"$@\"", env.read("whole.png").len() / 1100);
        limited.args(["-c", &script, env!("CARGO_BIN_EXE_infinity")]).current_dir(env.path(""));
        limited.args(parse_arguments(&format!("{PRINT} --out a.png")));
        let output = spawn_paused_print(&env, limited, "a.png").wait_with_output().unwrap();
        let stderr = get_stderr(&output);
        assert!(output.status.code() == Some(1) && stderr.contains("cannot write a.png"), "{stderr}");
        assert_print_resumes(&env, "a.png");
    }
}

#[test]
fn early_interruption_leaves_no_temporary_file() {
    for (name, signal) in [("a.png", Signal::Interrupt), ("a.jpg", Signal::Interrupt), ("a.jpg", Signal::Kill)] {
        let env = TestEnvironment::new();
        let mut child = env.spawn(&format!("render deep-e8000 --size 8000x8000 --backend cpu --out {name}"));
        if name == "a.png" {
            wait_until(&mut child, || env.path("a.png.parts").exists());
        } else {
            // A JPEG job creates no file to wait for, and this one takes seconds. Processes start slowly under Wine.
            sleep(Duration::from_millis(if cfg!(windows) { 3000 } else { 200 }));
        }
        terminate_with_signal(&mut child, signal);
        assert_eq!(env.list_names(""), [""; 0]);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn job_exceeding_memory_limit_is_rejected() {
    for job in ["render --size 30000x30000 --out a.jpg", "zoom --size 3840x2160 --out frames"] {
        let env = TestEnvironment::new();
        let script = format!("ulimit -v 1000000; exec \"$0\" {job} --backend cpu");
        let mut limited = Command::new("sh");
        limited.args(["-c", &script, env!("CARGO_BIN_EXE_infinity")]).current_dir(env.path(""));
        let output = limited.output().unwrap();
        assert!(output.status.code() == Some(2) && get_stderr(&output).contains("MiB"), "{}", get_stderr(&output));
        assert_eq!(env.list_names(""), [""; 0]);
    }
}

#[test]
fn restart_preserves_unrelated_files() {
    let env = TestEnvironment::new();
    env.run_ok(&format!("{SMALL_ZOOM} --out frames"));
    fs::write(env.path("frames/frame-1.png"), "user data").unwrap();
    env.run_ok(&format!("{SMALL_ZOOM} --spin 9 --restart --out frames"));
    assert_eq!(env.read("frames/frame-1.png"), b"user data");
}

#[test]
fn rejected_restart_preserves_saved_work() {
    let env = TestEnvironment::new();
    for (job, directory) in [
        (format!("{SMALL_ZOOM} --out frames"), "frames"),
        (format!("{SMALL_ZOOM} --keyframes --out keyframes"), "keyframes"),
        (format!("{SMALL_ZOOM} --out a.mp4"), "a.mp4.parts"),
        ("render --size 16x16 --out a.png".into(), "a.png.parts"),
    ] {
        env.run_ok(&format!("{job} --shard 1/1"));
        let saved = env.list_names(directory);
        env.assert_fails(
            &format!("{} --zoom 1e50 --iterations 99 --precision baseline --restart", job.replace("--zoom 4", "")),
            2,
            "baseline",
        );
        assert_eq!(env.list_names(directory), saved);
    }
}
