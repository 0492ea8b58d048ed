//! A GPU that fails during a command: the file is correct, and stderr names the cause.

#[path = "../../../../tests/gpu_faults/driver.rs"]
mod driver;

use driver::{Fault, FaultKind, FaultyDriver};

use crate::{TestEnvironment, get_stderr};

/// Injects a fault at the last call of each of `kinds` in the command `arguments`, which writes `file_name`.
fn assert_command_recovers(arguments: &str, file_name: &str, kinds: &[FaultKind]) {
    const WARNING_PREFIX: &str = "warning: the CPU took over from the GPU: ";
    let driver = FaultyDriver::build();
    let run = |backend: &str, fault| {
        let env = TestEnvironment::new();
        let mut command = env.create_command(&format!("{arguments} --portable --backend {backend}"));
        driver.configure_command(&mut command);
        driver.state.reset(fault);
        let output = command.output().unwrap();
        let stderr = get_stderr(&output);
        assert!(output.status.success() && !stderr.contains("panicked"), "{fault:?}: {}: {stderr}", output.status);
        (env.read(file_name), stderr)
    };
    let [cpu_bytes, gpu_bytes] = ["cpu", "gpu"].map(|backend| {
        let (bytes, stderr) = run(backend, None);
        assert_eq!(stderr, "");
        bytes
    });
    let faults: Vec<_> = kinds.iter().map(|&kind| Fault { kind, call_number: driver.state.call_count(kind) }).collect();
    for mut fault in faults {
        let (bytes, stderr) = loop {
            assert!(fault.call_number > 0, "{fault:?} cannot be injected");
            let result = run("gpu", Some(fault));
            if driver.state.has_fired() {
                break result;
            }
            // Work is split by measured time, so this run made fewer calls.
            fault.call_number = driver.state.call_count(fault.kind);
        };
        let has_cause = stderr.strip_prefix(WARNING_PREFIX).is_some_and(|cause| !cause.trim().is_empty());
        assert!(has_cause || (stderr.is_empty() && !driver.state.is_lost()), "{fault:?}: {stderr}");
        assert!(bytes == gpu_bytes || (has_cause && bytes == cpu_bytes), "{fault:?}: {file_name} is wrong: {stderr}");
    }
}

#[test]
fn render_recovers_from_gpu_faults() {
    let kinds = [
        FaultKind::DroppedDispatch,
        FaultKind::DroppedBufferCopy,
        FaultKind::LossAtSubmission,
        FaultKind::FailedPipeline,
    ];
    assert_command_recovers("render needle-e20 --size 32x18 --out a.png", "a.png", &kinds);
}

#[test]
fn zoom_recovers_from_gpu_faults() {
    let arguments = "zoom --re 0 --im 1 --zoom 8 --iterations 100 --size 32x18 --fps 1 --seconds 1 --out frames";
    let kinds = [FaultKind::DroppedDispatch, FaultKind::LossAfterSubmission];
    assert_command_recovers(arguments, "frames/frame-0000001.png", &kinds);
}
