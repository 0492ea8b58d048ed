//! A hundred thousand frames of random navigation and resizing, with the memory in use along the way.

use std::time::{Duration, Instant};

use infinity_engine::{LiveView, Scene, Screen, Size};

use crate::host::Host;
use crate::{FORMAT, Result, check_gpu};

/// The process's resident memory, if `/proc` reports it.
fn read_resident_memory() -> Option<String> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    status.lines().find_map(|line| Some(line.strip_prefix("VmRSS:")?.trim().into()))
}

pub fn run(host: &Host, max_size: Size) -> Result {
    const SCENE_NAMES: [&str; 6] = ["home", "seahorse-e4", "bench-e14", "ceiling-e25", "bench-e113", "julia"];
    let mut view = LiveView::new(&host.engine, FORMAT)?;
    let mut scene = Scene::default();
    let mut size = max_size;
    let attachments = host.create_attachments(FORMAT.into(), max_size);
    let start_time = Instant::now();
    let mut rng = fastrand::Rng::with_seed(1);
    view.set_budget(Duration::from_micros(500));
    for index in 1..=100_000 {
        let movement = Screen::from(size).by_pixels(rng.i32(-20..=20).into(), rng.i32(-20..=20).into());
        // The second half of every hundred frames has no input, so that each phase is reached.
        match if index % 100 < 50 { rng.u32(1..=200) } else { 0 } {
            1 => scene = Scene::place(SCENE_NAMES[rng.usize(..SCENE_NAMES.len())])?,
            2..10 => size = Size::new(rng.u32(1..=max_size.width()), rng.u32(1..=max_size.height()))?,
            10..12 => scene.appearance.distance = rng.bool().into(),
            12..20 => scene.appearance.offset = rng.f64(),
            20..30 => scene.viewport.rotate_about(movement, 10.0)?,
            30..110 => scene.viewport.pan(movement)?,
            // Zooming out past the limit is rejected.
            110.. => drop(scene.viewport.zoom_about(movement, (rng.f64() - 0.5).exp2())),
            0 => {}
        }
        host.run_frame(&attachments, &mut view, |view, encoder| view.prepare(encoder, &scene, size), LiveView::draw)?;
        if index % 10_000 == 0 {
            // Memory is compared in the same state each time.
            scene = Scene::default();
            size = max_size;
            let mut run_frame = || {
                host.run_frame(
                    &attachments,
                    &mut view,
                    |view, encoder| view.prepare(encoder, &scene, size),
                    LiveView::draw,
                )?;
                Result::Ok(view.needs_frame())
            };
            while run_frame()? {}
            let device = host.device.generate_allocator_report();
            let device = device.map(|report| {
                format!("{} kB in {} allocations", report.total_allocated_bytes >> 10, report.allocations.len())
            });
            let [resident, device] = [read_resident_memory(), device].map(|text| text.unwrap_or("unknown".into()));
            println!("{index:6} frames in {:.0?}: host {resident}, device {device}", start_time.elapsed());
        }
    }
    check_gpu(&view.status().diagnostics)
}
