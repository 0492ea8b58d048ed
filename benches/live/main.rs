//! Live views under a headless host: `cargo bench --bench live -- [flat] [gallery] [features] [soak] [trace] [WIDTHxHEIGHT]`.
//!
//! With no mode named it runs the first two. `trace` prints every frame.

mod features;
mod host;
#[path = "../../examples/gallery/room.rs"]
mod room;
mod soak;

use std::time::{Duration, Instant};

use host::{FrameTimes, Host, Measurements};
use infinity_engine::{Diagnostics, LiveStatus, LiveView, Phase, Scene, Screen, Size, Target, wgpu};
use room::Room;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Bgra8UnormSrgb;
const BUDGET: Duration = Duration::from_millis(4);

fn has_argument(word: &str) -> bool {
    std::env::args().any(|argument| argument == word)
}

/// Fails if the CPU took over, since the times would not be the GPU's.
fn check_gpu(diagnostics: &Diagnostics) -> Result {
    diagnostics.gpu_failure.clone().map_or(Ok(()), |cause| Err(cause.into()))
}

/// Records a frame's times, and the report of the one before it if that is new.
fn record_frame(table: &mut Measurements, times: &FrameTimes, status: &LiveStatus, last_report: &mut u64) {
    let cost = status.last_frame;
    if has_argument("trace") {
        let FrameTimes { prepare, host, device } = times;
        println!(
            "    {:?} prepare {prepare:.2?} host {host:.2?} device {device:.2?}; before: {cost:.2?}",
            status.phase
        );
    }
    table.add_duration("host thread, ms", times.host);
    table.add_duration("  of which prepare", times.prepare);
    table.add_duration("device, submission to completion, ms", times.device);
    if std::mem::replace(last_report, cost.number) != cost.number {
        table.add_duration("  prepare's work, as the view reports it", cost.time);
        table.add_duration("  of which not iteration", cost.overhead);
        table.add("samples started, millions", cost.started as f64 / 1e6);
        table.add("samples suspended, thousands", cost.suspended as f64 / 1e3);
        table.add("unscaled steps, billions", cost.steps as f64 / 1e9);
        table.add("fully refined in its own frame, %", 100.0 * f64::from(cost.refined));
    }
}

/// Pans, zooms in, pans and zooms out, at 120 frames a second.
fn bench_flat_view(host: &Host, name: &str, size: Size) -> Result {
    const FRAME_INTERVAL: Duration = Duration::from_micros(8333);
    let mut scene = Scene::place(name)?;
    let mut view = LiveView::new(&host.engine, FORMAT)?;
    let attachments = host.create_attachments(Target::from(FORMAT), size);
    let screen = Screen::from(size);
    view.set_budget(BUDGET);
    let run_frame = |view: &mut LiveView, scene: &Scene| {
        host.run_frame(&attachments, view, |view, encoder| view.prepare(encoder, scene, size), LiveView::draw)
    };
    let run_until = |view: &mut LiveView, scene: &Scene, phase: Phase| -> Result<Duration> {
        let start_time = Instant::now();
        while run_frame(view, scene).map(|_| view.needs_frame() && view.status().phase != phase)? {}
        Ok(start_time.elapsed())
    };
    run_until(&mut view, &scene, Phase::Smoothing)?;
    println!("{name} at {size}, with a budget of {BUDGET:?}\n  from empty caches: {:.2?}", view.status().latencies);

    let mut table = Measurements::default();
    let mut last_report = view.status().last_frame.number;
    let mut had_reference = false;
    for index in 0..320 {
        let start_time = Instant::now();
        let cursor = screen.by_pixels(40.0, -25.0);
        match index / 80 {
            0 => scene.viewport.pan(screen.by_pixels(-12.0, 5.0)),
            1 => scene.viewport.zoom_about(cursor, 1.03),
            2 => scene.viewport.pan(screen.by_pixels(23.0, 9.0)),
            _ => scene.viewport.zoom_about(cursor, 1.0 / 1.04),
        }?;
        let times = run_frame(&mut view, &scene)?;
        let status = view.status();
        record_frame(&mut table, &times, status, &mut last_report);
        if index > 0 {
            table.add_duration("input to preview, ms", status.latencies.preview);
            let missing_latency = Duration::from_secs(1000);
            table.add_duration(
                "input to first refined region, ms",
                had_reference.then(|| status.latencies.first_region.unwrap_or(missing_latency)),
            );
        }
        had_reference = status.phase != Phase::Planning;
        table.add("waiting for a reference, %", 100.0 * f64::from(!had_reference));
        table.add("references computed", status.diagnostics.references_computed.into());
        std::thread::sleep(FRAME_INTERVAL.saturating_sub(start_time.elapsed()));
    }
    table.print();
    run_until(&mut view, &scene, Phase::Smoothing)?;
    println!("  after the last move: {:.2?}", view.status().latencies);
    println!("  16 samples a pixel {:.2?} later", run_until(&mut view, &scene, Phase::Done)?);

    let mut table = Measurements::default();
    for _ in 0..20 {
        let idle = run_frame(&mut view, &scene)?;
        table.add_duration("finished: host thread, ms", idle.host);
        table.add_duration("finished: device (the drawing), ms", idle.device);
    }
    for _ in 0..20 {
        scene.appearance.offset += 0.01;
        table.add_duration("recoloring: device, ms", run_frame(&mut view, &scene)?.device);
        table.add_duration("  without the drawing", Some(view.status().last_frame.time));
    }
    table.print();
    check_gpu(&view.status().diagnostics)
}

/// Walks from the back of the room until 5 mm of the print fills the view, in four seconds.
fn bench_gallery(host: &Host, size: Size) -> Result {
    const FRAME_COUNT: u32 = 1000;
    let target = Target { depth: Some(room::DEPTH), ..FORMAT.into() };
    let mut room = Room::new(&host.device, &host.queue, &host.engine, target)?;
    let attachments = host.create_attachments(target, size);
    let run_frame = |room: &mut Room, path_fraction: f64| {
        let distance = 9.0 * (3e-3_f64 / 9.0).powf(path_fraction);
        let degrees = 20.0 + 25.0 * (9.0 * path_fraction).sin() * path_fraction;
        host.run_frame(&attachments, room, |room, encoder| room.prepare(encoder, size, distance, degrees), Room::draw)
    };
    while run_frame(&mut room, 0.0).map(|_| room.needs_frame())? {}
    let mut table = Measurements::default();
    let mut column_table = Measurements::default();
    let start_time = Instant::now();
    let mut last_reports = room.exhibits.each_ref().map(|exhibit| exhibit.surface.status().last_frame.number);
    for index in 1..=FRAME_COUNT {
        let times = run_frame(&mut room, f64::from(index) / f64::from(FRAME_COUNT))?;
        table.add_duration("whole frame, ms", times.host + times.device);
        for ((exhibit, table), last_report) in
            room.exhibits.iter().zip([&mut table, &mut column_table]).zip(&mut last_reports)
        {
            if exhibit.surface.needs_frame() {
                record_frame(table, &times, exhibit.surface.status(), last_report);
                table.add("iteration limit", exhibit.surface.status().diagnostics.iterations as f64);
            }
        }
        // The walk takes the time that it would at 250 frames a second, at least.
        while start_time.elapsed() < Duration::from_millis(4) * index {
            std::hint::spin_loop();
        }
    }
    println!("the gallery at {size}, {FRAME_COUNT} frames in {:.2?}; the print:", start_time.elapsed());
    table.print();
    println!("  the column, while it is in view:");
    column_table.print();
    room.exhibits.iter().try_for_each(|exhibit| check_gpu(&exhibit.surface.status().diagnostics))
}

fn main() -> Result {
    let size = std::env::args().find_map(|argument| argument.parse::<Size>().ok());
    if has_argument("soak") {
        return soak::run(&Host::open(true)?, size.unwrap_or(Size::new(640, 360)?));
    }
    if has_argument("features") {
        return features::run(&Host::open(true)?);
    }
    for timestamps in [true, false] {
        let host = Host::open(timestamps)?;
        for name in
            ["ceiling-e25", "bench-e533"].into_iter().filter(|_| has_argument("flat") || !has_argument("gallery"))
        {
            bench_flat_view(&host, name, size.unwrap_or(Size::new(3840, 2160)?))?;
        }
        if has_argument("gallery") || !has_argument("flat") {
            bench_gallery(&host, size.unwrap_or(Size::new(1920, 1080)?))?;
        }
    }
    Ok(())
}
