//! Several processes on one output.

use std::fs;
use std::process::Child;

use crate::signals::{Signal, send_signal};
use crate::{TestEnvironment, wait_until};

pub const PRINT: &str = "render --iterations 40 --size 2400x2000";
const ZOOM: &str = "zoom --re 0 --im 1 --zoom 1e9 --iterations 200 --size 64x36 --fps 60 --seconds 6";
const LOCKED: &str = "is locked by a running job";

/// A job that was stopped while it was running. Dropping it kills the process, so that a failed test leaves none.
pub struct PausedJob(Child);

impl PausedJob {
    /// Pauses `child` once the file `name` has data.
    pub fn new(env: &TestEnvironment, mut child: Child, name: &str) -> Self {
        wait_until(&mut child, || env.path(name).metadata().is_ok_and(|metadata| metadata.len() > 0));
        send_signal(&mut child, Signal::Stop);
        Self(child)
    }

    /// Lets the job run to its end, and returns its exit code.
    pub fn finish(mut self) -> Option<i32> {
        send_signal(&mut self.0, Signal::Continue);
        self.0.wait().unwrap().code()
    }
}

impl Drop for PausedJob {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
fn running_print_rejects_other_jobs() {
    let env = TestEnvironment::new();
    env.run_ok(&format!("{PRINT} --out expected.png"));
    // Windows ignores case, and needs a privilege for symbolic links.
    let alias = if cfg!(windows) { "A.PNG" } else { "link.png" };
    #[cfg(unix)]
    std::os::unix::fs::symlink("a.png", env.path(alias)).unwrap();
    let first = PausedJob::new(&env, env.spawn(&format!("{PRINT} --out a.png")), "a.png.parts/shard-1.data");
    for options in [
        "--zoom 2 --restart --out a.png",
        "--out a.png",
        "--shard 1/1 --out a.png",
        &format!("--restart --out {alias}"),
    ] {
        env.assert_fails(&format!("{PRINT} {options}"), 1, LOCKED);
    }
    assert_eq!(first.finish(), Some(0));
    assert!(env.read("a.png") == env.read("expected.png"));
    #[cfg(unix)]
    fs::remove_file(env.path(alias)).unwrap();
    assert_eq!(env.list_names(""), ["a.png", "expected.png"]);
}

#[test]
fn running_shard_admits_only_other_shards() {
    let env = TestEnvironment::new();
    env.run_ok(&format!("{PRINT} --out expected.png"));
    let print = format!("{PRINT} --out a.png");
    let first = PausedJob::new(&env, env.spawn(&format!("{print} --shard 1/2")), "a.png.parts/shard-1.data");
    env.assert_fails(&format!("{print} --restart"), 1, LOCKED);
    env.assert_fails(&format!("{print} --shard 1/2"), 1, LOCKED);
    env.run_ok(&format!("{print} --shard 2/2"));
    env.assert_fails("assemble a.png", 1, "missing or unfinished: 1\n");
    assert_eq!(first.finish(), Some(0));
    env.run_ok("assemble a.png");
    assert!(env.read("a.png") == env.read("expected.png"));
    assert_eq!(env.list_names(""), ["a.png", "expected.png"]);
}

#[test]
fn running_movie_rejects_other_jobs() {
    for (output, first_file) in [
        ("a.mp4", "a.mp4.parts/clip-0000001.mp4"),
        ("frames", "frames/frame-0000001.png"),
        ("keyframes --keyframes", "keyframes/keyframe-0000001.exr"),
    ] {
        let env = TestEnvironment::new();
        let zoom = format!("{ZOOM} --out {output}");
        let first = PausedJob::new(&env, env.spawn(&zoom), first_file);
        for options in ["", "--spin 5 --restart", "--shard 2/2"] {
            env.assert_fails(&format!("{zoom} {options}"), 1, LOCKED);
        }
        assert!(env.path(first_file).exists());
        assert_eq!(first.finish(), Some(0));
        match output.split(' ').next().unwrap() {
            "a.mp4" => assert_eq!(env.list_names(""), ["a.mp4"]),
            directory => assert_eq!(env.run_ok(&format!("assemble {directory}")), ""),
        }
    }
}

#[test]
fn simultaneous_movie_runs_give_one_complete_mp4() {
    let env = TestEnvironment::new();
    env.run_ok(&format!("{ZOOM} --out expected.mp4"));
    for options in [["", ""], ["--shard 1/2", "--shard 2/2"]] {
        let children = options.map(|options| env.spawn(&format!("{ZOOM} --out a.mp4 {options}")));
        let succeeded = children.map(|mut child| child.wait().unwrap().success());
        if options[0].is_empty() {
            assert!(succeeded.contains(&true));
        } else {
            assert_eq!(succeeded, [true, true]);
            env.run_ok("assemble a.mp4");
        }
        assert!(env.read("a.mp4") == env.read("expected.mp4"));
        assert_eq!(env.list_names(""), ["a.mp4", "expected.mp4"]);
        fs::remove_file(env.path("a.mp4")).unwrap();
    }
}
