//! The progress bar, and a clean stop on Ctrl-C.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressStyle};
use infinity_engine::{Progress, Stage};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// The time before the bar appears.
const BAR_DELAY: Duration = Duration::from_millis(400);
const BAR_STEPS: f32 = 1000.0;

/// The signal that requested cancellation, or zero. A second Ctrl-C ends the process at once.
static SIGNAL: LazyLock<Arc<AtomicUsize>> = LazyLock::new(|| {
    let signal = Arc::default();
    let interrupted = Arc::new(AtomicBool::new(false));
    // If registration fails, the default action terminates the process, and the job can still be resumed.
    let _ = flag::register_conditional_default(SIGINT, interrupted.clone()).and(flag::register(SIGINT, interrupted));
    for number in [SIGINT, SIGTERM] {
        let _ = flag::register_usize(number, Arc::clone(&signal), number as usize);
    }
    signal
});

/// Raises the signal that canceled the job, if any, with its default action, so that a calling script stops too.
pub fn reraise_signal() {
    let signal = SIGNAL.load(Relaxed);
    if signal != 0 {
        let _ = signal_hook::low_level::emulate_default_handler(signal as i32);
    }
}

/// Runs a job, drawing its progress if stderr is a terminal and canceling it on a signal.
pub fn run_with_progress<T>(job: impl FnOnce(Progress) -> T) -> T {
    let progress = Progress::new();
    let signal = &*SIGNAL;
    let (sender, receiver) = channel::<()>();
    std::thread::scope(|scope| {
        let polled = progress.clone();
        scope.spawn(move || {
            let mut bar = ProgressDisplay::new();
            while receiver.recv_timeout(POLL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                if signal.load(Relaxed) != 0 {
                    polled.cancel();
                }
                bar.update(polled.stage(), polled.fraction());
            }
            bar.bar.finish_and_clear();
        });
        // Dropping the sender ends the polling thread.
        let _sender = sender;
        job(progress)
    })
}

struct ProgressDisplay {
    bar: ProgressBar,
    /// The first report of the pixel stage. Its fraction is above zero for a resumed job.
    first_report: Option<Report>,
}

struct Report {
    time: Instant,
    fraction: f32,
}

impl ProgressDisplay {
    fn new() -> Self {
        let style = ProgressStyle::with_template("{prefix:9} {wide_bar} {percent:>3}% {msg:22}");
        let bar = ProgressBar::new(BAR_STEPS as u64).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        Self { bar, first_report: None }
    }

    fn update(&mut self, stage: Stage, fraction: f32) {
        let (name, remaining) = match stage {
            Stage::Reference => ("reference", None),
            Stage::Search => ("searching", None),
            _ => {
                let first = self.first_report.get_or_insert(Report { time: Instant::now(), fraction });
                let seconds = first.time.elapsed().as_secs_f32() * (1.0 - fraction) / (fraction - first.fraction);
                ("rendering", Duration::try_from_secs_f32(seconds).ok())
            }
        };
        if self.bar.elapsed() >= BAR_DELAY {
            self.bar.set_prefix(name);
            self.bar.set_message(remaining.map_or_default(|time| format!("{} left", HumanDuration(time))));
            self.bar.set_position((fraction * BAR_STEPS) as u64);
        }
    }
}
