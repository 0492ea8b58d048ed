//! A deterministic simulation of the pacer, on devices from an H100 down to 1/300 of one.

use super::*;
use crate::gpu::kernel::Arithmetic;

/// Unscaled steps a second, measured on an H100.
const H100_RATE: f64 = 7.7e11;
const SLOWDOWNS: [f64; 6] = [1.0, 3.0, 10.0, 30.0, 100.0, 300.0];
/// What the passes around iteration cost for each pixel.
const COLORING_STEPS: f64 = 14.0;
/// From a submission to its start on an idle device.
const SUBMIT_SECONDS: f64 = 1e-4;

fn create_kernel(arithmetic: Arithmetic) -> SampleKernel {
    SampleKernel {
        arithmetic,
        has_distance: false,
        is_baseline: false,
        is_paged: false,
        has_wide_count: false,
        formula: None,
    }
}

/// A host that calls `prepare` just after vsync, and submits its own passes at the next one, as egui does.
#[derive(Clone, Copy, Debug)]
struct LiveHost {
    refresh_rate: f64,
    budget_seconds: f64,
    /// The part of each refresh period that the host's own passes take.
    load: f64,
    slowdown: f64,
    /// Frames that only reproject, before the first plan arrives.
    idle_frame_count: u32,
}

/// The device time of each frame of a continuous gesture without timestamps, in seconds.
fn simulate_live_frames(host: LiveHost) -> Vec<f64> {
    const FRAME_COUNT: u32 = 240;
    const POLL_SECONDS: f64 = 2e-4;
    const MEAN_STEPS: f64 = 400.0;
    let rate = H100_RATE / host.slowdown;
    // A slower device drives a smaller window.
    let overhead = COLORING_STEPS * 3840.0 * 2160.0 / host.slowdown.powf(0.8) / rate;
    let kernel = create_kernel(Arithmetic::PerturbationF32);
    let mut rng = fastrand::Rng::with_seed(1);
    let mut pacer = Pacer::new(Duration::from_secs_f64(host.budget_seconds));
    let mut peak = MIN_HARDWARE_THROUGHPUT;
    let mut reports = VecDeque::<(f64, QuotaUsage, Duration)>::new();
    let mut device_idle_time = 0.0f64;
    let mut last_completion_time = 0.0f64;
    let mut frame_times = Vec::new();
    for frame in 0..FRAME_COUNT {
        let now = f64::from(frame) / host.refresh_rate;
        while let Some((_, usage, latency)) = reports.pop_front_if(|(arrival_time, ..)| *arrival_time <= now) {
            pacer.record_latency(usage, latency, peak);
            peak.update(usage.step_cost, latency, false);
        }
        device_idle_time = device_idle_time.max(now) + host.load / host.refresh_rate;

        let quota = pacer.get_quota(kernel, peak);
        let started_count = if frame < host.idle_frame_count { 0.0 } else { quota.get_sample_count() };
        let step_cost = started_count * MEAN_STEPS * (0.9 + 0.2 * rng.f64());
        let start_time = device_idle_time + POLL_SECONDS * rng.f64();
        frame_times.push(overhead + step_cost / rate);
        device_idle_time = device_idle_time.max(now + SUBMIT_SECONDS) + overhead + step_cost / rate;
        let completion_time = start_time.max(device_idle_time + POLL_SECONDS * rng.f64());
        let elapsed = completion_time - now.max(std::mem::replace(&mut last_completion_time, completion_time));
        let since_start = Duration::from_secs_f64(completion_time - start_time);
        let latency = exclude_queue_wait(Duration::from_secs_f64(elapsed.max(0.0)), Some(since_start));
        let usage =
            QuotaUsage { kernel, quota, step_cost, started_count, suspended_count: 0.0, is_representative: true };
        reports.push_back((completion_time, usage, latency));
    }
    frame_times
}

#[test]
fn live_view_without_timestamps_uses_most_of_its_budget() {
    const WARM_UP_FRAME_COUNT: usize = 30;
    for (refresh_rate, budget_seconds) in [(60.0, 0.004), (60.0, 0.01), (120.0, 0.004)] {
        for slowdown in SLOWDOWNS {
            for (load, idle_frame_count) in [(0.02, 0), (0.02, 5), (0.35, 0), (0.35, 5)] {
                let host = LiveHost { refresh_rate, budget_seconds, load, slowdown, idle_frame_count };
                let times = simulate_live_frames(host);
                let steady = &times[WARM_UP_FRAME_COUNT..];
                let used_fraction = steady.iter().sum::<f64>() / steady.len() as f64 / budget_seconds;
                let max_fraction = times.iter().copied().fold(0.0, f64::max) / budget_seconds;
                println!("{host:?}: mean {used_fraction:.2}, max {max_fraction:.2}");
                assert!((0.8..1.0).contains(&used_fraction) && max_fraction < 1.5, "{host:?}");
            }
        }
    }
}

/// A new device that renders offline.
#[derive(Clone, Copy, Debug)]
struct OfflineDevice {
    slowdown: f64,
    time_budget: Duration,
    /// The latency of an empty submission.
    round_trip_seconds: f64,
}

/// The device time of each submission, in seconds, for frames whose samples take `frame_steps` each.
fn simulate_offline_submissions(device: OfflineDevice, kernel: SampleKernel, frame_steps: &[f64]) -> Vec<f64> {
    const ITERATION_LIMIT: u64 = 1 << 20;
    const FRAME_AREA: u64 = 1 << 24;
    const QUEUE_CAPACITY: f64 = (1 << 19) as f64;
    /// The steps a second that one sample takes on the slowest device.
    const SERIAL_RATE: f64 = 5e6;
    let mut pacer = Pacer::new(device.time_budget);
    pacer.round_trip_time = Some(Duration::from_secs_f64(device.round_trip_seconds));
    let rate = H100_RATE / device.slowdown;
    let mut peak = MIN_HARDWARE_THROUGHPUT;
    let mut times = Vec::new();
    for &sample_steps in frame_steps {
        let area = get_max_pass_area(peak).min(FRAME_AREA);
        let mut queued_count = area;
        // The steps that suspended samples still need.
        let mut backlog = 0.0f64;
        while queued_count > 0 || backlog > 0.0 {
            let quota = pacer.get_quota(kernel, peak);
            let suspended_count = (backlog / sample_steps).ceil().min(QUEUE_CAPACITY);
            let (max_count, budget) =
                quota.get_offline_budget(kernel, ITERATION_LIMIT, queued_count, suspended_count as u32);
            let started_count = max_count.min(queued_count) as f64;
            queued_count -= started_count as u64;
            let start_steps = sample_steps.min(budget.start_steps.into());
            backlog += started_count * (sample_steps - start_steps);
            let pass_count = f64::from(budget.resume_pass_count);
            let pass_steps = budget.total_resume_steps.max(suspended_count * f64::from(MIN_RESUME_BUDGET));
            let resume_steps = backlog.min(pass_count * pass_steps);
            backlog -= resume_steps;
            let step_cost = started_count * start_steps + resume_steps;
            let serial_steps = sample_steps.min(start_steps + pass_count * f64::from(budget.max_resume_steps));
            let coloring_steps = if queued_count == 0 { COLORING_STEPS * area as f64 } else { 0.0 };
            let seconds = (step_cost / rate).max(serial_steps / SERIAL_RATE) + coloring_steps / rate;
            times.push(seconds);
            let latency = Duration::from_secs_f64(device.round_trip_seconds + seconds);
            peak.update(step_cost, latency, false);
            let usage =
                QuotaUsage { kernel, quota, step_cost, started_count, suspended_count, is_representative: true };
            pacer.record_offline_latency(usage, latency, peak);
        }
    }
    times
}

#[test]
fn offline_submissions_stay_below_watchdog_timeout() {
    for arithmetic in [Arithmetic::DirectF32, Arithmetic::PerturbationF32] {
        for slowdown in SLOWDOWNS {
            // The slowest frame comes first, or after fast ones.
            for frame_steps in [&[50_000.0][..], &[60.0, 60.0, 2000.0, 50_000.0]] {
                let device =
                    OfflineDevice { slowdown, time_budget: OFFLINE_TIME_BUDGET, round_trip_seconds: SUBMIT_SECONDS };
                let times = simulate_offline_submissions(device, create_kernel(arithmetic), frame_steps);
                let seconds = times.into_iter().fold(0.0, f64::max);
                println!("{arithmetic:?} at 1/{slowdown}: {:.0} ms", 1e3 * seconds);
                assert!(seconds < 0.07, "{arithmetic:?} at 1/{slowdown}: {seconds} s");
            }
        }
    }
}

#[test]
fn slow_round_trip_does_not_keep_submissions_small() {
    for time_budget in [Duration::from_millis(6), OFFLINE_TIME_BUDGET] {
        let device = OfflineDevice { slowdown: 10.0, time_budget, round_trip_seconds: 0.004 };
        let times = simulate_offline_submissions(device, create_kernel(Arithmetic::PerturbationF32), &[100.0; 2]);
        assert!(times.len() < 40, "{device:?}: {} submissions", times.len());
    }
}
