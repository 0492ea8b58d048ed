//! Movie frames against stills of the same views, on both backends.

#[path = "common/host.rs"]
mod host;
#[path = "common/png_file.rs"]
mod png_file;

use std::cell::OnceCell;
use std::f64::consts::TAU;
use std::fs;
use std::path::{Path, PathBuf};

use host::Host;
use infinity_engine::export::{self, MovieOptions, PixelFormat, Shard, Timeline, Zoom, assemble, save_movie};
use infinity_engine::{Backend, Options, Renderer, Scene, Size, formats};
use num_complex::Complex64;
use png_file::decode_png;

const WIDTH: usize = 80;
const HEIGHT: usize = 45;
/// No count is below this range, so the palette spline is unused and each frame's scene has the frame's colors.
const ABSOLUTE_COLORS: &str = "range = [-9, 1]\ncurve = 'linear'\ncycle = 40";

fn get_frame_size() -> Size {
    Size::new(WIDTH as u32, HEIGHT as u32).unwrap()
}

fn create_renderers() -> [Renderer; 2] {
    [Renderer::cpu(), Renderer::new(Options { backend: Backend::Gpu, portable: true, ..Options::default() }).unwrap()]
}

/// Near `i`, where the set branches at every depth and counts stay low.
fn create_scene(settings: &str) -> Scene {
    format!("version = 1\nre = 1e-45\nim = 1\niterations = 400\n{settings}").parse().unwrap()
}

fn get_frame_path(directory: &Path, number: u32) -> PathBuf {
    directory.join(format!("frame-{number:07}.png"))
}

fn render_movie(renderer: &mut Renderer, scene: &Scene, zoom: &Zoom) -> tempfile::TempDir {
    let directory = tempfile::tempdir().unwrap();
    save_movie(renderer, scene, zoom, &directory, MovieOptions::default()).unwrap();
    assert_eq!(renderer.diagnostics().gpu_failure, None);
    directory
}

fn read_levels(path: &Path) -> Vec<f64> {
    decode_png(path).into_iter().map(f64::from).collect()
}

fn render_still(scene: &Scene) -> Vec<f64> {
    render_still_of_size(scene, get_frame_size())
}

fn render_still_of_size(scene: &Scene, size: Size) -> Vec<f64> {
    let mut scene = scene.clone();
    scene.samples = 4;
    let rgba = Renderer::cpu().render(&scene, size).unwrap().rgba;
    rgba.chunks(4).flat_map(|pixel| &pixel[..3]).map(|&level| level.into()).collect()
}

fn compute_psnr(a: &[f64], b: &[f64]) -> f64 {
    assert_eq!(a.len(), b.len());
    let error = a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f64>() / a.len() as f64;
    10.0 * (255.0 * 255.0 / error).log10()
}

#[test]
fn frames_match_supersampled_stills_without_radial_bias() {
    let appearance = format!("{ABSOLUTE_COLORS}\nrelief = 0");
    let skewed = create_scene(&format!("zoom = 1e42\ntransform = [[1.2, 0.3], [0.1, -0.9]]\n{appearance}"));
    let julia = create_scene(&format!("zoom = 1e9\njulia = [0, 1]\nsamples = 2\n{appearance}"));
    let mut zoom = Zoom::new(get_frame_size(), 1.0, 5.0);
    zoom.spin = 200.0;
    for (mut renderer, scene) in
        [&skewed, &julia].into_iter().flat_map(|scene| create_renderers().map(|renderer| (renderer, scene)))
    {
        let directory = render_movie(&mut renderer, scene, &zoom);
        let mut rings = [(0.0, 0.0); 12];
        for number in 1..=5 {
            let path = get_frame_path(directory.path(), number);
            let frame = read_levels(&path);
            let still = render_still(&formats::open(&path).unwrap().value);
            let psnr = compute_psnr(&frame, &still);
            assert!(psnr > 33.0, "frame {number} on {}: {psnr} dB", renderer.adapter_name());
            for (index, (actual, expected)) in frame.iter().zip(&still).enumerate() {
                let radius = ((index / 3 % WIDTH) as f64 - 39.5).hypot((index / 3 / WIDTH) as f64 - 22.0);
                let (sum, count) = &mut rings[(radius / 4.0) as usize];
                *sum += actual - expected;
                *count += 1.0;
            }
        }
        assert!(rings.iter().all(|(sum, count)| (sum / count).abs() < 0.6), "{rings:?}");
        assert!(formats::open(get_frame_path(directory.path(), 5)).unwrap().value == *scene);
    }
}

#[test]
fn colors_are_stable_and_last_frame_matches_scene() {
    let scene = create_scene("zoom = 1048576");
    // Each frame is an octave deeper.
    let mut zoom = Zoom::new(get_frame_size(), 1.0, 21.0);
    zoom.ease = 0.0;
    zoom.from = "1".parse().ok();
    let [cpu, gpu] = create_renderers().map(|mut renderer| render_movie(&mut renderer, &scene, &zoom));
    let frames: Vec<_> = (1..=21).map(|number| read_levels(&get_frame_path(cpu.path(), number))).collect();
    for (number, frame) in (1..).zip(&frames) {
        // The backends may disagree only where the boundary is too fine to resolve.
        let gpu_frame = read_levels(&get_frame_path(gpu.path(), number));
        let mismatch_count = frame.iter().zip(gpu_frame).filter(|&(a, b)| (a - b).abs() > 2.0).count();
        assert!(mismatch_count < frame.len() / 50, "frame {number}: {mismatch_count}");
        let (min_level, max_level) =
            frame.iter().fold((255.0, 0.0), |(min, max), level| (level.min(min), level.max(max)));
        assert!(max_level - min_level > 150.0, "frame {number} is flat");
    }
    for pair in frames.windows(2) {
        // A pixel in the middle of one frame covers two columns of the next, in one row and two halves.
        let get_change = |index: usize| {
            let x = index / 3 % 40;
            let y = index / 3 / 40;
            let channel = index % 3;
            let get_level = |frame: &[f64], x: usize, y: usize| frame[(y * WIDTH + x) * 3 + channel];
            let get_row_sum = |y| get_level(&pair[1], 2 * x, y) + get_level(&pair[1], 2 * x + 1, y);
            (get_level(&pair[0], 20 + x, 12 + y)
                - (get_row_sum(2 * y + 1) + 2.0 * get_row_sum(2 * y + 2) + get_row_sum(2 * y + 3)) / 8.0)
                .abs()
        };
        let mut changes: Vec<_> = (0..40 * 21 * 3).map(get_change).collect();
        changes.sort_by(f64::total_cmp);
        let median = changes[changes.len() / 2];
        assert!(median <= 2.0, "{median}");
    }
    assert!(compute_psnr(&frames[20], &render_still(&scene)) > 30.0);
}

#[test]
fn last_frame_matches_relief_and_distance_shading() {
    let shaded = create_scene("zoom = 300\nrotation = 40\nrelief = 1\nlight_angle = 70\ndistance = 1\nsamples = 2");
    let mut control = shaded.clone();
    control.appearance.relief = 0.7;
    for mut renderer in create_renderers() {
        let directory = render_movie(&mut renderer, &shaded, &Zoom::new(get_frame_size(), 1.0, 1.0));
        let frame = read_levels(&get_frame_path(directory.path(), 1));
        let psnr = compute_psnr(&frame, &render_still(&shaded));
        let control_psnr = compute_psnr(&frame, &render_still(&control));
        assert!(psnr > 42.0 && psnr > control_psnr + 6.0, "{psnr} dB, and {control_psnr} dB with less relief");
    }
}

#[test]
fn zoom_eases_in_and_out() {
    let directory = render_movie(
        &mut Renderer::cpu(),
        &create_scene("zoom = 1e3"),
        &Zoom::new(Size::new(2, 1).unwrap(), 10.0, 4.0),
    );
    let get_log2_zoom =
        |number| formats::open(get_frame_path(directory.path(), number)).unwrap().value.viewport.zoom().log2();
    let steps: Vec<_> = (1..40).map(|number| get_log2_zoom(number + 1) - get_log2_zoom(number)).collect();
    assert!(get_log2_zoom(1) < 0.0 && steps.iter().all(|&step| step > 0.0));
    assert!(steps[0].max(steps[38]) < steps[20] / 50.0 && (steps[12] - steps[26]).abs() < 1e-6, "{steps:?}");
}

#[test]
fn sharded_frames_equal_unsharded_frames() {
    let scene = create_scene("zoom = 1e12\nrelief = 0.5");
    let mut zoom = Zoom::new(Size::new(33, 19).unwrap(), 10.0, 4.0);
    zoom.spin = -45.0;
    for mut renderer in create_renderers() {
        let unsharded = render_movie(&mut renderer, &scene, &zoom);
        let sharded = tempfile::tempdir().unwrap();
        for number in [3, 1, 2] {
            if number == 2 {
                assert!(
                    assemble(&sharded)
                        .unwrap_err()
                        .to_string()
                        .contains("of 40 frames, these are missing or unfinished: 14-26")
                );
            }
            let options = MovieOptions::default().with_shard(Shard::new(number, 3).ok());
            save_movie(&mut renderer, &scene, &zoom, &sharded, options).unwrap();
        }
        assert_eq!(renderer.diagnostics().gpu_failure, None);
        assemble(&sharded).unwrap();
        let read_frame =
            |directory: &tempfile::TempDir, number| fs::read(get_frame_path(directory.path(), number)).unwrap();
        assert!((1..=40).all(|number| read_frame(&unsharded, number) == read_frame(&sharded, number)));
    }
}

#[test]
fn lost_device_falls_back_to_cpu() {
    let host = Host::new();
    let mut renderer = Renderer::on_device(&host.device, &host.queue);
    host.device.destroy();
    let scene = create_scene("zoom = 100");
    let zoom = Zoom::new(Size::new(16, 9).unwrap(), 1.0, 2.0);
    let directory = tempfile::tempdir().unwrap();
    let on_cpu = render_movie(&mut Renderer::cpu(), &scene, &zoom);
    save_movie(&mut renderer, &scene, &zoom, &directory, MovieOptions::default()).unwrap();
    assert!(renderer.diagnostics().gpu_failure.is_some());
    assert_eq!(read_levels(&get_frame_path(directory.path(), 2)), read_levels(&get_frame_path(on_cpu.path(), 2)));
}

#[test]
fn keyframes_match_direct_iteration() {
    let mut zoom = Zoom::new(get_frame_size(), 1.0, 1.0);
    zoom.from = "2".parse().ok();
    for mut renderer in create_renderers() {
        let directory = tempfile::tempdir().unwrap();
        let options = MovieOptions { keyframes: true, ..Default::default() };
        save_movie(&mut renderer, &create_scene("zoom = 16\nrotation = 90"), &zoom, &directory, options).unwrap();
        assert_eq!(renderer.diagnostics().gpu_failure, None);
        // Three octaves of zoom, then six and a half from the corner to the middle pixel.
        assert!(directory.path().join("keyframe-0000010.exr").exists());
        let image =
            exr::prelude::read_first_flat_layer_from_file(directory.path().join("keyframe-0000003.exr")).unwrap();
        let layer = &image.layer_data;
        let (columns, rows) = image.layer_data.size.into();
        for (x, y) in [(0, 0), (columns / 3, rows / 2), (columns * 4 / 5, rows - 1)] {
            let get_value = |name: &str| {
                let channel = layer.channel_data.list.iter().find(|channel| channel.name == *name).unwrap();
                f64::from(channel.sample_data.value_by_flat_index(y * columns + x).to_f32())
            };
            let radius = 80f64.hypot(45.0) / 45.0 * (-2.0 - y as f64 / rows as f64).exp2();
            let c = Complex64::I + Complex64::I * Complex64::from_polar(radius, -TAU * x as f64 / columns as f64);
            let mut z = c;
            let mut derivative = Complex64::ONE;
            let mut count = 1.0;
            while z.norm() < 256.0 {
                derivative = 2.0 * z * derivative + 1.0;
                z = z * z + c;
                count += 1.0;
            }
            let unit = 2.0 * radius / (columns as f64).hypot(rows as f64);
            let distance = z * z.norm().ln() / derivative / unit / Complex64::I;
            assert!((get_value("N") + get_value("NF") - 1024.0 - (count - z.norm().log(256.0).log2())).abs() < 2e-3);
            assert!((Complex64::new(get_value("DEX"), get_value("DEY")) - distance).norm() < 2e-3 * distance.norm());
        }
    }
}

fn create_zoom(fps: f64, timeline: &str) -> Zoom {
    let timeline: Timeline = timeline.parse().unwrap();
    Zoom::new(get_frame_size(), fps, timeline.duration().unwrap()).with_timeline(timeline)
}

fn collect_frames(renderer: &mut Renderer, scene: &Scene, zoom: &Zoom, format: PixelFormat) -> Vec<Vec<u8>> {
    let mut frames = Vec::new();
    let store_frame = |frame: export::Frame| {
        assert_eq!(frame.index() as usize, frames.len());
        frames.push(frame.bytes().to_vec());
        Ok(())
    };
    export::render_movie(renderer, scene, zoom, format, store_frame).unwrap();
    assert_eq!(renderer.diagnostics().gpu_failure, None);
    frames
}

/// The RGB levels of each frame.
fn collect_levels(renderer: &mut Renderer, scene: &Scene, zoom: &Zoom) -> Vec<Vec<f64>> {
    let to_levels = |rgba: &Vec<u8>| rgba.chunks(4).flat_map(|pixel| &pixel[..3]).map(|&level| level.into()).collect();
    collect_frames(renderer, scene, zoom, PixelFormat::Rgba8).iter().map(to_levels).collect()
}

#[test]
fn timeline_frames_match_supersampled_stills() {
    // A pan, a hold with palette cycling, and a turning zoom out.
    let mut zoom = create_zoom(
        2.0,
        "[[key]]\ntime = 2\nzoom = 8\n[[key]]\ntime = 3\nzoom = 1e6\noffset = 0\nrotation = 0\n\
         [[key]]\ntime = 4\nzoom = 1e6\noffset = 1.5\npalette = 'infinity'\n\
         [[key]]\ntime = 6\nzoom = 1e4\nrotation = 100\npalette = ['#fff', '#37f']",
    );
    zoom.size = Size::new(320, 180).unwrap();
    for appearance in ["relief = 0.4", "relief = 0\ndistance = 1\nline_width = 12\nstretch = 3\nstretch_angle = 25"] {
        let scene = create_scene(&format!("zoom = 1e6\n{ABSOLUTE_COLORS}\n{appearance}"));
        let stills: [OnceCell<_>; 12] = Default::default();
        for mut renderer in create_renderers() {
            let directory = render_movie(&mut renderer, &scene, &zoom);
            let mut scenes = Vec::new();
            for (number, still) in (1..).zip(&stills) {
                let path = get_frame_path(directory.path(), number);
                scenes.push(formats::open(&path).unwrap().value);
                let psnr = compute_psnr(
                    &read_levels(&path),
                    still.get_or_init(|| render_still_of_size(scenes.last().unwrap(), zoom.size)),
                );
                println!("frame {number} with {appearance:?} on {}: {psnr:.1} dB", renderer.adapter_name());
                assert!(psnr > 28.0);
            }
            let first = &scenes[0].viewport;
            assert!((first.center().re.to_f64() + 0.6).hypot(first.center().im.to_f64()) < 1e-9);
            assert!(
                first.transform().rows().as_flattened().iter().map(|entry| entry * entry).sum::<f64>() < 2.0 + 1e-9
            );
            assert!(scenes[6] == scene && scenes[7].viewport.zoom() == scene.viewport.zoom());
            assert_eq!([7, 8].map(|index| scenes[index].appearance.offset), [0.75, 1.5]);
            assert_eq!([4, 11].map(|index| scenes[index].viewport.zoom().to_f64()), [8.0, 1e4]);
        }
    }
}

#[test]
fn relief_and_line_art_are_as_strong_at_center_as_in_still() {
    let zoom = Zoom::new(get_frame_size(), 1.0, 4.0).with_from("1e3".parse().ok()).with_spin(300.0);
    let is_central = |index: &usize| ((index / 3 % WIDTH) as f64 - 39.5).hypot((index / 3 / WIDTH) as f64 - 22.0) < 8.0;
    let select_center =
        |levels: Vec<f64>| (0..levels.len()).filter(is_central).map(|index| levels[index]).collect::<Vec<_>>();
    for appearance in ["relief = 1", "relief = 0\ndistance = 1"] {
        let scene = create_scene(&format!("zoom = 1e12\n{ABSOLUTE_COLORS}\n{appearance}"));
        for mut renderer in create_renderers() {
            let directory = render_movie(&mut renderer, &scene, &zoom);
            let path = get_frame_path(directory.path(), 2);
            let mut frame_scene = formats::open(&path).unwrap().value;
            let still = select_center(render_still(&frame_scene));
            frame_scene.appearance = frame_scene.appearance.with_relief(0.0).with_distance(0.0);
            let unshaded = select_center(render_still(&frame_scene));
            // The projection of the frame's shading onto the still's.
            let project = |levels: &[f64]| {
                levels.iter().zip(&still).zip(&unshaded).map(|((a, b), base)| (a - base) * (b - base)).sum::<f64>()
            };
            let strength = project(&select_center(read_levels(&path))) / project(&still);
            println!("{appearance:?} on {}: {strength:.3}", renderer.adapter_name());
            assert!((strength - 1.0).abs() < 0.1);
        }
    }
}

#[test]
fn frame_depends_on_its_zoom_alone() {
    let scene = Scene::place("bench-e14").unwrap().with_overrides(&[("distance", "0.5")]).unwrap();
    let full = create_zoom(3.0, "[[key]]\ntime = 1\nzoom = 3e6\n[[key]]\ntime = 2\nzoom = 'scene'");
    let piece = Zoom::new(get_frame_size(), 1.0, 2.0).with_from("3e6".parse().ok());
    let large_piece =
        Zoom::new(Size::new(2 * WIDTH as u32, 2 * HEIGHT as u32).unwrap(), 1.0, 2.0).with_from(piece.from.clone());
    for mut renderer in create_renderers() {
        let frame = &collect_levels(&mut renderer, &scene, &piece)[0];
        let psnr = compute_psnr(frame, &collect_levels(&mut renderer, &scene, &full)[3]);
        println!("{}: {psnr:.1} dB", renderer.adapter_name());
        assert!(psnr > 60.0);
    }
    // A preview has the same palette positions. Line art is left out, since its minimum width depends on the size.
    let scene = Scene::place("bench-e14").unwrap();
    let [preview, large] =
        [piece, large_piece].map(|zoom| collect_levels(&mut Renderer::cpu(), &scene, &zoom).remove(0));
    let get_difference = |index: usize| {
        let corner = (index / 3 / WIDTH * 4 * WIDTH + index / 3 % WIDTH * 2) * 3 + index % 3;
        (preview[index]
            - [0, 3, 6 * WIDTH, 6 * WIDTH + 3].map(|offset| large[corner + offset]).iter().sum::<f64>() / 4.0)
            .abs()
    };
    let mut differences: Vec<_> = (0..preview.len()).map(get_difference).collect();
    differences.sort_by(f64::total_cmp);
    assert!(differences[preview.len() / 2] <= 2.0, "{}", differences[preview.len() / 2]);
}

#[test]
fn cached_map_serves_another_timeline_and_appearance() {
    let scene = create_scene("zoom = 1e3");
    let restyled = create_scene("zoom = 1e3\ndistance = 1\ncycle = 2");
    for backend in 0..2 {
        let directory = tempfile::tempdir().unwrap();
        let run_movie = |scene, zoom: &Zoom| {
            let mut renderer = create_renderers().into_iter().nth(backend).unwrap();
            let frames = collect_levels(&mut renderer, scene, zoom);
            (frames, renderer.diagnostics().counts.samples(), renderer.diagnostics().references_computed)
        };
        run_movie(&scene, &Zoom::new(get_frame_size(), 4.0, 4.0).with_map_directory(directory.path()));
        let uncached = create_zoom(2.0, "[[key]]\ntime = 0\nzoom = 500\n[[key]]\ntime = 2\nzoom = 20\noffset = 1");
        let cached = uncached.clone().with_map_directory(directory.path());
        let (expected, ..) = run_movie(&restyled, &uncached);
        assert!(run_movie(&restyled, &cached) == (expected.clone(), 0, 0));

        for entry in fs::read_dir(&directory).unwrap() {
            let path = entry.unwrap().path();
            let mut bytes = fs::read(&path).unwrap();
            bytes[9] ^= 1;
            fs::write(path, bytes).unwrap();
        }
        let (frames, sample_count, _) = run_movie(&restyled, &cached);
        assert!(frames == expected && sample_count > 0);
    }
}

#[test]
fn short_movie_iterates_only_what_its_frames_show() {
    const FRAME_COUNT: u64 = 3;
    let size = Size::new(320, 180).unwrap();
    let mut renderer = Renderer::cpu();
    collect_frames(
        &mut renderer,
        &create_scene("zoom = 1e40"),
        &Zoom::new(size, 1.0, FRAME_COUNT as f64),
        PixelFormat::Rgba8,
    );
    let stills_per_frame = renderer.diagnostics().counts.samples() / FRAME_COUNT / size.area();
    assert!((3..13).contains(&stills_per_frame), "{stills_per_frame}");
}

#[test]
fn motion_blur_averages_views_during_shutter() {
    const SUBFRAME_COUNT: usize = 9;
    let scene = create_scene(&format!("zoom = 1e3\n{ABSOLUTE_COLORS}\nrelief = 0"));
    let keys = "[[key]]\ntime = 0\nzoom = 600\nease = 0\n[[key]]\ntime = 3\nzoom = 1e3\nrotation = 45\nease = 0\n[[key]]\ntime = 5";
    let sharp = collect_levels(&mut Renderer::cpu(), &scene, &create_zoom(SUBFRAME_COUNT as f64, keys));
    let subframes = &sharp[SUBFRAME_COUNT - SUBFRAME_COUNT / 2..][..SUBFRAME_COUNT];
    let get_mean =
        |index: usize| subframes.iter().map(|frame| frame[index].powf(2.2)).sum::<f64>() / SUBFRAME_COUNT as f64;
    let expected: Vec<_> = (0..sharp[0].len()).map(|index: usize| get_mean(index).powf(1.0 / 2.2)).collect();
    for mut renderer in create_renderers() {
        let blurred = collect_levels(&mut renderer, &scene, &create_zoom(1.0, &format!("motion_blur = 1\n{keys}")));
        let psnr = compute_psnr(&blurred[1], &expected);
        assert!(psnr > 45.0 && psnr > compute_psnr(&sharp[SUBFRAME_COUNT], &expected) + 10.0, "{psnr} dB");
    }
}

#[test]
fn yuv_frames_are_bt709_conversions_of_deep_rgb_frames() {
    let [width, height] = [37, 21];
    let scene = create_scene("zoom = 30");
    let zoom = Zoom::new(Size::new(width as u32, height as u32).unwrap(), 1.0, 20.0);
    let decode_samples = |bytes: &[u8], sample_bytes| -> Vec<f64> {
        bytes
            .chunks(sample_bytes)
            .map(|sample| sample.iter().rfold(0.0, |sum, &byte| 256.0 * sum + f64::from(byte)))
            .collect()
    };
    for mut renderer in create_renderers() {
        let rgba = decode_samples(&collect_frames(&mut renderer, &scene, &zoom, PixelFormat::Rgba16)[18], 2);
        assert!(rgba.iter().map(|&level| level as u16).collect::<std::collections::HashSet<_>>().len() > 1500);
        let convert_pixel = |x: usize, y: usize| {
            let [red, green, blue] =
                [0, 1, 2].map(|channel| rgba[4 * (y.min(height - 1) * width + x.min(width - 1)) + channel] / 65535.0);
            let luma = 0.2126 * red + 0.7152 * green + 0.0722 * blue;
            [16.0 + 219.0 * luma, 128.0 + 224.0 * (blue - luma) / 1.8556, 128.0 + 224.0 * (red - luma) / 1.5748]
        };
        for (format, sample_bytes, row_step) in
            [(PixelFormat::Yuv420p8, 1, 2), (PixelFormat::Yuv420p10, 2, 2), (PixelFormat::Yuv422p10, 2, 1)]
        {
            let mut expected: Vec<_> =
                (0..width * height).map(|index| convert_pixel(index % width, index / width)[0]).collect();
            for (plane, y) in
                [1, 2].into_iter().flat_map(|plane| (0..height).step_by(row_step).map(move |y| (plane, y)))
            {
                let filter_row = |x: usize, y| {
                    [x.saturating_sub(1), x, x, x + 1].map(|x| convert_pixel(x, y)[plane]).iter().sum::<f64>()
                };
                expected
                    .extend((0..width).step_by(2).map(|x| (filter_row(x, y) + filter_row(x, y + row_step - 1)) / 8.0));
            }
            let actual = decode_samples(&collect_frames(&mut renderer, &scene, &zoom, format)[18], sample_bytes);
            assert_eq!(actual.len(), expected.len());
            let scale = if sample_bytes == 2 { 4.0 } else { 1.0 };
            let errors: Vec<_> =
                actual.iter().zip(expected).map(|(actual, expected)| actual - scale * expected).collect();
            let mean_error = errors.iter().sum::<f64>() / errors.len() as f64;
            assert!(
                errors.iter().all(|error| error.abs() < 1.0) && mean_error.abs() < 0.05,
                "{format:?}: {mean_error}"
            );
        }
    }
}

#[test]
fn single_frame_shows_last_key_even_with_motion_blur() {
    let scene = create_scene("zoom = 1e3");
    let sharp = Zoom::new(get_frame_size(), 1.0, 1.0).with_spin(90.0);
    let blurred = sharp.clone().with_timeline(Timeline::default().with_motion_blur(1.0));
    let [sharp, blurred] = [sharp, blurred].map(|zoom| collect_levels(&mut Renderer::cpu(), &scene, &zoom));
    assert!(sharp == blurred && compute_psnr(&sharp[0], &render_still(&scene)) > 30.0);
}

#[test]
fn example_timeline_suits_its_scene() {
    let timeline = Timeline::load(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/timelines/dive.toml")).unwrap();
    let zoom = Zoom::new(Size::new(16, 9).unwrap(), 1.0, 5.0).with_timeline(timeline);
    assert_eq!(collect_levels(&mut Renderer::cpu(), &Scene::place("ceiling-e25").unwrap(), &zoom).len(), 5);
}

#[test]
fn callback_error_stops_movie() {
    for mut renderer in create_renderers() {
        let zoom = Zoom::new(get_frame_size(), 1000.0, 9000.0);
        let reject_frame = |_| Err(infinity_engine::Error::NotFound("no sink".into()));
        let result =
            export::render_movie(&mut renderer, &create_scene("zoom = 9"), &zoom, PixelFormat::Rgba8, reject_frame);
        assert_eq!(result.unwrap_err().to_string(), "no sink");
    }
}

#[test]
fn timeline_file_reads_as_typed_and_round_trips() {
    let clean: Timeline =
        "motion_blur = 0.5\n[[key]]\ntime = 90\nzoom = '2.5e400'\nease = 0\ncurve = 'log'".parse().unwrap();
    let typed = "Motion_Blur = .5\r\n\r\n[[key]]  # the end\r\nTime = 90\r\nzoom = 2.5 x 10^400\r\nease = linear\r\nCurve = log\r\n";
    assert_eq!(typed.parse::<Timeline>().unwrap(), clean);
    assert_eq!(clean.to_string().parse::<Timeline>().unwrap(), clean);
}

#[test]
fn invalid_timeline_names_key_and_cause() {
    for (text, expected) in [
        ("[[key]]\nzoom = 5", "key 1: `time` is missing"),
        ("[[key]]\ntime = 1\n[[key]]\ntime = -1", "key 2: time = -1"),
        ("[[key]]\ntime = 1\nofset = 2", "unknown key `ofset`"),
        ("[[key]]\ntime = 1\nlook = 'ink'", "look"),
        ("[[key]]\ntime = 1\nrelief = 2", "relief = 2"),
        ("[[key]]\ntime = 1\niterations = 9", "only zoom, rotation and the appearance"),
        ("[[key]]\ntime = 1\nre = 0.3", "only zoom, rotation and the appearance"),
        ("[[key]]\ntime = 1\nzoom = deep", "zoom = deep"),
        ("[[key]]\ntime = 1\nzoom = 0", "zoom = 0"),
        ("[[key]]\ntime = 1\nease = bounce", "seconds"),
        ("[[key]]\ntime = 1\noffset = 1\n[[key]]\ntime = 1\noffset = 2", "key 2: time = 1"),
        ("[key]\ntime = 1", "[[key]]"),
        ("motion_blur = 2", "motion_blur = 2"),
        ("zoom = 2", "unknown name `zoom`"),
    ] {
        let error = text.parse::<Timeline>().unwrap_err();
        assert!(error.is_bad_input() && error.to_string().contains(expected), "{error}");
    }
}

#[test]
fn key_that_scene_files_omit_starts_from_its_default() {
    let scene = create_scene("zoom = 10");
    let [plain, changed] = ["", "blend = 'cosine'"].map(|setting| {
        collect_levels(&mut Renderer::cpu(), &scene, &create_zoom(3.0, &format!("[[key]]\ntime = 1\n{setting}")))
    });
    assert!(plain.first() == changed.first() && plain.last() != changed.last());
}
