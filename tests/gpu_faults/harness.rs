//! Runs a workload once for each selected fault, in a child process that loads the faulty driver.

use std::fs::{self, File};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::Command;
use std::time::{Duration, Instant};

use crate::driver::{DriverState, Fault, FaultKind, FaultyDriver};

/// What one run of a workload produced.
pub struct Output {
    /// Color channels or smooth counts. `None` for a surface whose device is lost, which has no image.
    pub values: Option<Vec<f64>>,
    pub gpu_failure: Option<String>,
}

/// The CPU's values, which are accepted as well as those of a GPU run without a fault.
pub struct Expected {
    pub cpu_values: Vec<f64>,
    pub tolerance: f64,
}

/// Runs `body` in a child process that has the faulty driver. `test_name` is the name of the calling test.
pub fn run_with_driver(test_name: &str, body: impl FnOnce(&DriverState)) {
    /// The child prints a line for each fault, so no output for this long means a hang.
    const OUTPUT_TIMEOUT: Duration = Duration::from_secs(180);
    if let Some(state) = DriverState::from_environment() {
        return body(&state);
    }
    let driver = FaultyDriver::build();
    let log_path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    let log_file = File::options().append(true).open(&log_path).unwrap();
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args([test_name, "--exact", "--nocapture"]);
    command.stdout(log_file.try_clone().unwrap()).stderr(log_file.try_clone().unwrap());
    driver.configure_command(&mut command);
    let mut child = command.spawn().unwrap();
    let mut log_length = 0;
    let mut last_output_time = Instant::now();
    while child.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(50));
        let length = log_file.metadata().unwrap().len();
        if length > log_length {
            log_length = length;
            last_output_time = Instant::now();
        } else if last_output_time.elapsed() > OUTPUT_TIMEOUT {
            child.kill().unwrap();
        }
    }
    let status = child.wait().unwrap();
    let log = fs::read_to_string(log_path).unwrap();
    log.lines().filter(|line| !line.contains("XDG_RUNTIME_DIR")).for_each(|line| println!("{line}"));
    assert!(status.success() && log.contains("1 passed"), "the child ended with {status}");
    assert!(!log.contains("panicked"), "a thread of the child panicked");
}

/// Every call of every kind if `INFINITY_FAULTS=all`. Otherwise the last call of each kind, and `sample_count` others
/// that are chosen with that variable as the seed.
fn select_faults(state: &DriverState, sample_count: usize) -> Vec<Fault> {
    let setting = std::env::var("INFINITY_FAULTS").unwrap_or("0".into());
    let mut rng = (setting != "all").then(|| fastrand::Rng::with_seed(setting.parse().unwrap()));
    let mut faults = Vec::new();
    for kind in FaultKind::ALL {
        let call_count = state.call_count(kind);
        println!("{kind:?}: {call_count} calls");
        let mut candidates = (1..=call_count).map(|call_number| Fault { kind, call_number });
        faults.extend(candidates.next_back());
        match &mut rng {
            Some(rng) => faults.extend(rng.choose_multiple(candidates, sample_count)),
            None => faults.extend(candidates),
        }
    }
    faults
}

/// The number of `values` that differ by more than `tolerance` from those in all of `references`.
fn count_mismatches(values: &[f64], references: &[&[f64]], tolerance: f64) -> usize {
    assert!(references.iter().all(|reference| reference.len() == values.len()));
    let is_match = |index: usize| references.iter().any(|other| (values[index] - other[index]).abs() <= tolerance);
    (0..values.len()).filter(|&index| !is_match(index)).count()
}

fn check_output(output: &Output, gpu_values: &[f64], expected: &Expected, is_lost: bool) -> Result<(), String> {
    // The CPU may take over between two tiles or frames, but only if it reports a cause.
    let references = match output.gpu_failure.as_deref() {
        Some("") => return Err("gpu_failure is empty".into()),
        Some(_) => vec![gpu_values, &expected.cpu_values],
        None if is_lost || output.values.is_none() => return Err("the device is lost, but gpu_failure is None".into()),
        None => vec![gpu_values],
    };
    let Some(values) = &output.values else { return Ok(()) };
    match count_mismatches(values, &references, expected.tolerance) {
        0 => Ok(()),
        count => Err(format!("{count} of {} values are wrong; gpu_failure = {:?}", values.len(), output.gpu_failure)),
    }
}

/// Asserts that `run` gives correct values under each selected fault. Each run gets a new device from `open_device`.
pub fn assert_recovers<Device>(
    state: &DriverState,
    expected: &Expected,
    sample_count: usize,
    open_device: impl Fn() -> Device,
    run: impl Fn(Device) -> Output,
) {
    let run_with_fault = |fault| {
        state.reset(None);
        let device = open_device();
        state.reset(fault);
        run(device)
    };
    let baseline = run_with_fault(None);
    assert_eq!(baseline.gpu_failure, None);
    let faults = select_faults(state, sample_count);
    let gpu_values = baseline.values.unwrap();
    // A workload with a tolerance has only resolved pixels, so a fallback has one correct image.
    if expected.tolerance > 0.0 {
        assert_eq!(count_mismatches(&gpu_values, &[&expected.cpu_values], expected.tolerance), 0, "without a fault");
    }
    let zeros = vec![0.0; gpu_values.len()];
    assert!(count_mismatches(&gpu_values, &[&zeros], expected.tolerance) > gpu_values.len() / 2, "the output is blank");

    let mut failure_count = 0;
    let mut fired_count = 0;
    for &fault in &faults {
        print!("{:?} {}: ", fault.kind, fault.call_number);
        let result =
            catch_unwind(AssertUnwindSafe(|| run_with_fault(Some(fault)))).map_err(|_| "panic".to_string()).and_then(
                |output| check_output(&output, &gpu_values, expected, state.is_lost()).map(|()| output.gpu_failure),
            );
        match &result {
            Ok(gpu_failure) => println!("ok, has_fired = {}, gpu_failure = {gpu_failure:?}", state.has_fired()),
            Err(message) => println!("FAILED: {message}"),
        }
        failure_count += usize::from(result.is_err());
        fired_count += usize::from(state.has_fired());
    }
    assert_eq!(failure_count, 0, "of {} faults", faults.len());
    // Work is split by measured time, so a run may make fewer calls than the first one.
    assert!(fired_count > faults.len() / 2, "only {fired_count} of {} faults fired", faults.len());
}
