//! Image files and prints, read back by other decoders.

#[path = "common/png_file.rs"]
mod png_file;

use std::assert_matches;
use std::fs;
use std::path::Path;

use exr::prelude::{AttributeValue, FlatSamples, read_first_flat_layer_from_file};
use infinity_engine::export::{ImageOptions, Shard, assemble, checkpoint_directory, discard_checkpoint, save_image};
use infinity_engine::{Depth, Error, OutputFile, Progress, Renderer, Scene, Size, accuracy, formats};
use png_file::decode_png;

fn create_size(width: u32, height: u32) -> Size {
    Size::new(width, height).unwrap()
}

/// Its iteration limit and color range are automatic, and relief makes each row depend on its neighbors.
fn create_relief_scene() -> Scene {
    "re = -0.7436\nim = 0.1318\nzoom = 300\nrotation = 20\nrelief = 0.7\npalette = 'ember'".parse().unwrap()
}

fn save_on_cpu(scene: &Scene, size: Size, path: &Path, options: ImageOptions) -> Result<(), Error> {
    save_image(&mut Renderer::cpu(), scene, size, path, options)
}

fn create_shard_options(number: u32, count: u32) -> ImageOptions {
    ImageOptions { shard: Some(Shard::new(number, count).unwrap()), ..ImageOptions::default() }
}

fn list_names(directory: &Path) -> Vec<String> {
    let mut names: Vec<_> =
        fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn banded_png_equals_single_tile_render() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("print.PNG");
    let mut banded = create_relief_scene();
    banded.samples = 3;
    banded.iterations = Some(150);
    for (scene, size) in [(banded, create_size(401, 333)), (create_relief_scene(), create_size(1, 1))] {
        for depth in [Depth::Eight, Depth::Sixteen] {
            save_on_cpu(&scene, size, &path, ImageOptions::default().with_depth(depth)).unwrap();
            let mut renderer = Renderer::cpu();
            let mut plan = renderer.plan(&scene, size).unwrap();
            let rgba = renderer.render_tile(&mut plan, size.into(), depth).unwrap().rgba;
            let channels = rgba.chunks(depth.bytes()).flat_map(|pixel| pixel.chunks(depth.bytes() / 4).take(3));
            let big_endian: Vec<u8> = channels.flat_map(|channel| channel.iter().rev().copied()).collect();
            assert!(decode_png(&path) == big_endian, "{size} {depth:?}");
            assert_eq!(list_names(directory.path()), ["print.PNG"]);
        }
    }
}

#[test]
fn embedded_scene_reproduces_image() {
    let directory = tempfile::tempdir().unwrap();
    // Longer than two JPEG comment segments.
    let long_scene = format!("re = '-0.7436{}'\nim = 0.1318\nzoom = 300", "1234567".repeat(20_000)).parse().unwrap();
    for (scene, name) in [create_relief_scene(), long_scene]
        .iter()
        .flat_map(|scene| ["a.png", "a.jpg", "a.exr"].map(|name| (scene, name)))
    {
        let path = directory.path().join(name);
        let size = create_size(48, 27);
        save_on_cpu(scene, size, &path, ImageOptions::default()).unwrap();
        let reopened = formats::open(&path).unwrap().value;
        assert!(reopened.viewport == scene.viewport, "{name}");
        assert!(reopened.iterations.is_some() && reopened.appearance.range.is_some());
        assert_eq!(Renderer::cpu().render(&reopened, size).unwrap(), Renderer::cpu().render(scene, size).unwrap());
    }
}

#[test]
fn jpeg_matches_render_within_tolerance() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("a.jpeg");
    let size = create_size(96, 54);
    save_on_cpu(&create_relief_scene(), size, &path, ImageOptions { quality: 100, ..ImageOptions::default() }).unwrap();
    let decoded = image::open(&path).unwrap().into_rgba8().into_raw();
    let rendered = Renderer::cpu().render(&create_relief_scene(), size).unwrap().rgba;
    assert_eq!(decoded.len(), rendered.len());
    assert!(decoded.iter().zip(rendered).all(|(actual, expected)| actual.abs_diff(expected) <= 6));
}

#[test]
fn npy_counts_match_direct_iteration() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("a.npy");
    let size = create_size(80, 45);
    let mut scene = Scene::place("home").unwrap();
    scene.samples = 2;
    scene.appearance.distance = 1.0;
    save_on_cpu(&scene, size, &path, ImageOptions::default()).unwrap();
    let bytes = fs::read(path).unwrap();
    let (header, data) = bytes.split_at(10 + usize::from(u16::from_le_bytes([bytes[8], bytes[9]])));
    assert!(header.starts_with(b"\x93NUMPY\x01\x00") && header.ends_with(b"\n") && header.len() % 64 == 0);
    assert!(String::from_utf8_lossy(header).contains("{'descr': '<f8', 'fortran_order': False, 'shape': (45, 80), }"));
    assert_eq!(data.len(), 80 * 45 * 8);
    let get_count =
        |x, y| Some(f64::from_le_bytes(data.as_chunks().0[(y * 80 + x) as usize])).filter(|count| !count.is_nan());
    let report =
        accuracy::check(&accuracy::compute_expected_samples(&scene, size, 300).unwrap(), get_count, Default::default());
    assert!(report.passed() && report.resolved_count > 100 && get_count(48, 22).is_none(), "{report}");
}

#[test]
fn exr_channels_match_direct_iteration() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("a.exr");
    let mut scene = Scene::place("home").unwrap();
    save_on_cpu(&scene, create_size(32, 18), &path, ImageOptions::default()).unwrap();
    let layer = read_first_flat_layer_from_file(&path).unwrap().layer_data;
    assert_eq!(layer.attributes.other[b"Iterations".as_slice()], AttributeValue::I32(1000));
    assert_eq!(layer.attributes.other[b"IterationsBias".as_slice()], AttributeValue::I32(1024));
    let get_channel =
        |name: &str| &layer.channel_data.list.iter().find(|channel| channel.name == *name).unwrap().sample_data;
    let FlatSamples::U32(integer_counts) = get_channel("N") else { panic!("N is not uint") };
    assert_eq!(integer_counts[9 * 32 + 19], u32::MAX);
    let colors = Renderer::cpu().render(&scene, create_size(32, 18)).unwrap().rgba;
    for (x, y) in [(3, 2), (28, 4), (10, 15)] {
        let index = y * 32 + x;
        let pixel_size = 4.0 / 1.5 / 18.0;
        let get_value = |name| f64::from(get_channel(name).value_by_flat_index(index).to_f32());
        let c = num_complex::Complex64::new(-0.75 + (x as f64 - 15.5) * pixel_size, (8.5 - y as f64) * pixel_size);
        let mut z = c;
        let mut derivative = num_complex::Complex64::ONE;
        let mut count = 1;
        while z.norm() < 256.0 {
            derivative = 2.0 * z * derivative + 1.0;
            z = z * z + c;
            count += 1;
        }
        let distance = z * z.norm().ln() / derivative / pixel_size;
        assert_eq!(integer_counts[index], count - 1 + 1024);
        assert!((get_value("NF") - (1.0 - z.norm().log(256.0).log2())).abs() < 1e-3);
        assert!((get_value("T") - (z.arg() / std::f64::consts::TAU).rem_euclid(1.0)).abs() < 1e-3);
        assert!((get_value("DEX") - distance.re).hypot(get_value("DEY") - distance.im) < 1e-3 * distance.norm());
        let encoded =
            palette::Srgb::<u8>::from_linear(palette::LinSrgb::new(get_value("R"), get_value("G"), get_value("B")));
        assert!(
            <[u8; 3]>::from(encoded)
                .iter()
                .zip(&colors[4 * index..])
                .all(|(actual, &expected)| actual.abs_diff(expected) <= 1)
        );
    }
    scene.iterations = Some(4_294_967_294);
    scene.viewport = "re = 1\nim = 1\nzoom = 100".parse::<Scene>().unwrap().viewport;
    save_on_cpu(&scene, create_size(2, 2), &path, ImageOptions::default()).unwrap();
    let layer = read_first_flat_layer_from_file(&path).unwrap().layer_data;
    assert_eq!(layer.attributes.other[b"Iterations".as_slice()], AttributeValue::Text("4294967294".into()));
    assert!(layer.channel_data.list.iter().any(|channel| channel.name == *"N1"));
}

#[test]
fn assembled_shards_equal_unsharded_output() {
    let directory = tempfile::tempdir().unwrap();
    let mut scene = create_relief_scene();
    scene.iterations = Some(100);
    for name in ["a.png", "a.npy"] {
        // Three segments, so that two of the five shards are empty.
        let path = directory.path().join(name);
        let size = create_size(500, 300);
        save_on_cpu(&scene, size, &path, ImageOptions::default()).unwrap();
        let unsharded = fs::read(&path).unwrap();
        fs::remove_file(&path).unwrap();
        save_on_cpu(&scene, size, &path, create_shard_options(4, 5)).unwrap();
        let error = assemble(&path).unwrap_err();
        assert_matches!(&error, Error::IncompleteJob { count: 5, missing, .. } if *missing == [1, 2, 3, 5]);
        let error = error.to_string();
        assert!(error.ends_with("missing or unfinished: 1-3, 5") && !path.exists(), "{error}");
        [5, 2, 1, 3, 2]
            .into_iter()
            .for_each(|number| save_on_cpu(&scene, size, &path, create_shard_options(number, 5)).unwrap());
        assemble(&path).unwrap();
        assert!(fs::read(&path).unwrap() == unsharded && !checkpoint_directory(&path).exists());
    }
}

#[test]
fn mismatched_job_is_rejected_until_restart() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("a.png");
    let size = create_size(40, 30);
    let mut other = create_relief_scene();
    other.appearance.relief = 0.2;
    save_on_cpu(&create_relief_scene(), size, &path, create_shard_options(2, 2)).unwrap();
    let saved = list_names(&checkpoint_directory(&path));
    for (scene, options, expected_key) in
        [(&other, create_shard_options(1, 2), "relief"), (&create_relief_scene(), ImageOptions::default(), "shards")]
    {
        let error = save_on_cpu(scene, size, &path, options).unwrap_err();
        assert_matches!(&error, Error::JobMismatch { key, .. } if key == expected_key);
        assert!(error.is_bad_input() && !error.to_string().contains("--"), "{error}");
        assert_eq!(list_names(&checkpoint_directory(&path)), saved);
    }
    save_on_cpu(&other, size, &path, ImageOptions::default().with_restart(true)).unwrap();
    assert_eq!(list_names(directory.path()), ["a.png"]);
}

#[test]
fn discard_checkpoint_respects_locks_and_foreign_files() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("a.png");
    let checkpoint = checkpoint_directory(&path);
    discard_checkpoint(&path).unwrap();
    save_on_cpu(&create_relief_scene(), create_size(40, 30), &path, create_shard_options(2, 2)).unwrap();
    let lock = fs::File::create(checkpoint.join(".infinity-job-1of2.lock")).unwrap();
    lock.lock().unwrap();
    let saved = list_names(&checkpoint);
    assert_matches!(discard_checkpoint(&path), Err(Error::OutputLocked { .. }));
    assert_eq!(list_names(&checkpoint), saved);
    drop(lock);
    discard_checkpoint(&path).unwrap();
    assert!(!checkpoint.exists());

    save_on_cpu(&create_relief_scene(), create_size(40, 30), &path, create_shard_options(2, 2)).unwrap();
    fs::write(checkpoint.join("notes.txt"), "").unwrap();
    discard_checkpoint(&path).unwrap();
    assert_eq!(list_names(&checkpoint), ["notes.txt"]);
}

#[test]
fn shard_uses_the_count_parser() {
    assert_eq!("2 / 1k".parse::<Shard>().unwrap(), Shard::new(2, 1000).unwrap());
    assert!("2/1.000".parse::<Shard>().unwrap_err().to_string().contains("ambiguous"));
}

#[test]
fn manifest_is_toml() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("a.png");
    save_on_cpu(
        &create_relief_scene(),
        create_size(40, 30),
        &path,
        ImageOptions { depth: Depth::Sixteen, ..create_shard_options(2, 2) },
    )
    .unwrap();
    let manifest: toml::Table =
        fs::read_to_string(checkpoint_directory(&path).join("infinity-job.txt")).unwrap().parse().unwrap();
    assert_eq!(manifest["depth"].as_integer(), Some(16));
    assert_eq!(manifest["precision"].as_str(), Some("auto"));
    assert_eq!(manifest["scene"].as_table().unwrap().to_string().parse::<Scene>().unwrap(), create_relief_scene());
}

#[test]
fn job_from_first_release_is_rejected_until_restart() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("a.png");
    let checkpoint = checkpoint_directory(&path);
    fs::create_dir(&checkpoint).unwrap();
    let manifest = "release = 0.1.0\nsize = 8x8\ndepth = Eight\nprecision = Auto\nshards = 1\nversion = 1\n";
    fs::write(checkpoint.join("infinity-job.txt"), manifest).unwrap();
    for name in ["shard-1.data", "shard-1.checkpoint", "shard-1.checkpoint.draft"] {
        fs::write(checkpoint.join(name), "saved").unwrap();
    }
    let saved = list_names(&checkpoint);
    let result = save_on_cpu(&create_relief_scene(), create_size(8, 8), &path, ImageOptions::default());
    assert_matches!(result, Err(Error::UnsupportedManifest { .. }));
    assert_matches!(assemble(&path), Err(Error::UnsupportedManifest { .. }));
    assert_eq!(list_names(&checkpoint), saved);
    save_on_cpu(
        &create_relief_scene(),
        create_size(8, 8),
        &path,
        ImageOptions { restart: true, ..ImageOptions::default() },
    )
    .unwrap();
    assert_eq!(list_names(directory.path()), ["a.png"]);
}

#[test]
fn output_is_kept_when_target_becomes_a_directory() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("a.jpg");
    let outputs = ["first", "second"].map(|contents| (contents, OutputFile::create(&path).unwrap()));
    fs::create_dir(&path).unwrap();
    for (contents, output) in outputs {
        let error = output.commit_bytes(contents.as_bytes()).unwrap_err();
        assert_matches!(error, Error::OutputKept { recovered_path, .. } if fs::read_to_string(&recovered_path).unwrap() == contents);
    }
    assert_eq!(list_names(directory.path()), ["a.jpg", "infinity-recovered-1.jpg", "infinity-recovered-2.jpg"]);
}

#[test]
fn cancelled_job_leaves_only_existing_file() {
    let mut renderer = Renderer::cpu();
    let progress = Progress::new();
    progress.cancel();
    renderer.set_progress(progress);
    for name in ["a.png", "a.jpg", "a.exr", "a.npy"] {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join(name);
        fs::write(&path, "old").unwrap();
        let mut try_save =
            |path| save_image(&mut renderer, &create_relief_scene(), create_size(8, 8), path, ImageOptions::default());
        assert_matches!(try_save(path.clone()), Err(Error::Cancelled));
        // The path is checked before rendering, which would return `Cancelled`.
        assert_matches!(try_save(directory.path().join("missing").join(name)), Err(Error::Write { .. }));
        assert_eq!(fs::read_to_string(path).unwrap(), "old");
        assert_eq!(list_names(directory.path()), [name]);
    }
}
