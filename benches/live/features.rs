//! Each feature through each interface, at a location that is in no other benchmark. `infinity` must be on the path.

use std::process::Command;
use std::time::Instant;

use infinity_engine::{LiveView, Options, Phase, Renderer, Scene, Size};

use crate::host::Host;
use crate::{FORMAT, Result, check_gpu};

const LOCATION: &str = "re = '-0.23508235339785935045364024722925294657695734245047502250844578923'
im = '0.82728047837620749692377273001293392973461510754117544482959648217'";
const DEPTH: &str = "zoom = 1e34\niterations = 60000";

struct Case {
    name: &'static str,
    size: &'static str,
    scene_lines: &'static [&'static str],
}

impl Case {
    const fn new(name: &'static str, size: &'static str, scene_lines: &'static [&'static str]) -> Self {
        Self { name, size, scene_lines }
    }
}

const CASES: [Case; 13] = [
    Case::new("Default appearance", "1920x1080", &[LOCATION, DEPTH]),
    Case::new("Thumbnail", "256x144", &[LOCATION, DEPTH]),
    Case::new("8K", "7680x4320", &[LOCATION, DEPTH]),
    Case::new("No relief", "1920x1080", &[LOCATION, DEPTH, "relief = 0", "slope_shift = 0"]),
    Case::new("Distance shading", "1920x1080", &[LOCATION, DEPTH, "distance = 1"]),
    Case::new("3 x 3 samples", "1920x1080", &[LOCATION, DEPTH, "samples = 3"]),
    Case::new("Rotated", "1920x1080", &[LOCATION, DEPTH, "rotation = 37"]),
    Case::new("Stretched 3 times", "1920x1080", &[LOCATION, DEPTH, "stretch = 3\nstretch_angle = 20"]),
    Case::new("Stretched 30 times", "1920x1080", &[LOCATION, DEPTH, "stretch = 30\nstretch_angle = 20"]),
    Case::new("Automatic iterations", "1920x1080", &[LOCATION, "zoom = 1e34"]),
    Case::new("Inside a minibrot", "1920x1080", &[LOCATION, "zoom = 4e44\niterations = 2000000"]),
    Case::new("A valley between bulbs", "1920x1080", &["re = -1.25\nim = 0.01\nzoom = 600\niterations = 30000"]),
    Case::new(
        "Julia",
        "1920x1080",
        &["re = 0\nim = 0\nzoom = 1e3\niterations = 5000\njulia = [-0.23508235, 0.82728048]"],
    ),
];

/// The median milliseconds of three runs, after one warm-up run.
fn measure_median(mut job: impl FnMut() -> Result) -> Result<f64> {
    let mut run = |_| {
        let start_time = Instant::now();
        job().map(|()| start_time.elapsed().as_secs_f64() * 1e3)
    };
    let mut times = (0..4).map(&mut run).collect::<Result<Vec<_>>>()?.split_off(1);
    times.sort_by(f64::total_cmp);
    Ok(times[1])
}

pub fn run(host: &Host) -> Result {
    let mut gpu = Renderer::new(Options::default())?;
    let mut cpu = Renderer::cpu();
    let directory = tempfile::tempdir()?;
    // One interface at a time, since an idle GPU lowers its clock.
    print_interface_times("On the device", |scene, size| measure_median(|| Ok(gpu.time(scene, size).map(drop)?)))?;
    print_interface_times("Read back", |scene, size| measure_median(|| Ok(gpu.render(scene, size).map(drop)?)))?;
    check_gpu(gpu.diagnostics())?;
    print_interface_times("Live", |scene, size| {
        let attachments = host.create_attachments(FORMAT.into(), size);
        measure_median(|| {
            let mut view = LiveView::new(&host.engine, FORMAT)?;
            loop {
                host.run_frame(
                    &attachments,
                    &mut view,
                    |view, encoder| view.prepare(encoder, scene, size),
                    LiveView::draw,
                )?;
                if matches!(view.status().phase, Phase::Smoothing | Phase::Done) {
                    return check_gpu(&view.status().diagnostics);
                }
            }
        })
    })?;
    print_interface_times("Command", |scene, size| {
        scene.save(directory.path().join("scene.toml"))?;
        measure_median(|| {
            let arguments = ["render", "scene.toml", "--size", &size.to_string(), "--out", "frame.png"];
            let status = Command::new("infinity").args(arguments).current_dir(&directory).status()?;
            status.success().ok_or(status.to_string().into())
        })
    })?;
    print_interface_times("CPU", |scene, size| measure_median(|| Ok(cpu.render(scene, size).map(drop)?)))
}

fn print_interface_times(interface: &str, mut measure: impl FnMut(&Scene, Size) -> Result<f64>) -> Result {
    println!("{interface}, ms");
    for Case { name, size, scene_lines } in CASES {
        let scene = scene_lines.join("\n").parse::<Scene>()?.with_antialiasing(false);
        println!("  {name:24}{:10.1}", measure(&scene, size.parse()?)?);
    }
    Ok(())
}
