use std::fs;
use std::process::Command;

use crate::signals::{Signal, terminate_with_signal};
use crate::{TestEnvironment, get_backend, get_stderr, wait_until};

const ZOOM: &str = "zoom --re 0 --im 1 --zoom 1e9 --iterations 200 --size 64x36 --spin -30";

/// Runs one of ffmpeg's programs, which must succeed with an empty stderr.
fn run_ffmpeg_tool(env: &TestEnvironment, line: &str) -> Vec<u8> {
    let mut words = line.split_whitespace();
    let output = Command::new(words.next().unwrap()).args(words).current_dir(env.path("")).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{}", get_stderr(&output));
    output.stdout
}

fn kill_after_file_exists(env: &TestEnvironment, arguments: &str, name: &str) {
    let mut child = env.spawn(arguments);
    wait_until(&mut child, || env.path(name).exists());
    terminate_with_signal(&mut child, Signal::Kill);
}

#[test]
fn killed_frame_directory_resumes_with_identical_frames() {
    let env = TestEnvironment::new();
    let zoom = format!("{ZOOM} --fps 50 --seconds 6");
    env.run_ok(&format!("{zoom} --out whole"));
    kill_after_file_exists(&env, &format!("{zoom} --out killed"), "killed/frame-0000020.png");
    env.assert_fails("assemble killed", 1, "-300\nhint: run their shards again");
    env.assert_fails(&format!("{zoom} --ease 0 --out killed"), 2, "`ease` differs");
    let get_modified_time = || env.path("killed/frame-0000001.png").metadata().unwrap().modified().unwrap();
    let before = get_modified_time();
    env.run_ok(&format!("{zoom} --out killed"));
    assert_eq!((env.list_names("killed"), get_modified_time()), (env.list_names("whole"), before));
    assert!(
        env.list_names("whole")
            .iter()
            .all(|name| env.read(&format!("whole/{name}")) == env.read(&format!("killed/{name}")))
    );
    env.run_ok(&format!("{ZOOM} --fps 1 --seconds 2 --restart --out killed"));
    assert_eq!(env.list_names("killed"), ["frame-0000001.png", "frame-0000002.png", "infinity-job.txt"]);
}

/// Each channel's mean in each frame, after ffmpeg has decoded `input` by its own tags.
fn decode_mean_levels(env: &TestEnvironment, input: &str) -> Vec<f64> {
    let line =
        format!("ffmpeg -v error -i {input} -sws_flags accurate_rnd+full_chroma_int -f rawvideo -pix_fmt rgb24 -");
    let get_mean = |rgb: &[u8]| rgb.iter().step_by(3).map(|&level| f64::from(level)).sum::<f64>() / (96.0 * 64.0);
    run_ffmpeg_tool(env, &line)
        .chunks(96 * 64 * 3)
        .flat_map(|rgb| [0, 1, 2].map(|channel| get_mean(&rgb[channel..])))
        .collect()
}

#[test]
fn each_output_has_expected_stream_properties_and_colors() {
    let env = TestEnvironment::new();
    let zoom = format!("{} --fps 29.97 --seconds 2.2", ZOOM.replace("64x36", "96x64"));
    env.run_ok(&format!("{zoom} --depth 16 --out frames"));
    let probed =
        run_ffmpeg_tool(&env, "ffprobe -v error -show_entries stream=pix_fmt -of csv frames/frame-0000066.png");
    assert_eq!(String::from_utf8_lossy(&probed).trim(), "stream,rgb48be");
    let expected_levels = decode_mean_levels(&env, "frames/frame-%07d.png");
    for (options, name, codec, pixel_format) in [
        ("", "a.mp4", "h264", "yuv420p"),
        ("--codec h264 --depth 10", "b.mov", "h264", "yuv420p10le"),
        ("--codec hevc", "c.mp4", "hevc", "yuv420p"),
        ("--codec HEVC --depth 10", "d.mp4", "hevc", "yuv420p10le"),
        ("--codec av1", "e.mp4", "av1", "yuv420p"),
        ("--codec av1 --depth 10", "f.mp4", "av1", "yuv420p10le"),
        ("", "g.mov", "prores", "yuv422p10le"),
    ] {
        env.run_ok(&format!("{zoom} {options} --out {name}"));
        let entries = "codec_name,width,height,pix_fmt,color_range,color_space,color_transfer,color_primaries,\
                       r_frame_rate,avg_frame_rate,nb_read_frames";
        let line = format!("ffprobe -v error -count_frames -show_entries stream={entries} -of csv {name}");
        assert_eq!(
            String::from_utf8_lossy(&run_ffmpeg_tool(&env, &line)).trim(),
            format!("stream,{codec},96,64,{pixel_format},tv,bt709,iec61966-2-1,bt709,2997/100,2997/100,66")
        );
        // A wrong matrix or range would shift a channel's mean.
        let levels = decode_mean_levels(&env, name);
        assert_eq!(levels.len(), expected_levels.len());
        assert!(levels.iter().zip(&expected_levels).all(|(a, b)| (a - b).abs() < 3.0), "{name}");
    }
}

#[test]
fn standard_output_has_yuv4mpeg2() {
    let env = TestEnvironment::new();
    for (depth, pixel_format) in [(8, "yuv420p"), (10, "yuv420p10le")] {
        let output =
            env.create_command(&format!("{ZOOM} --fps 29.97 --seconds 1 --depth {depth} --out -")).output().unwrap();
        assert!(output.status.success(), "{}", get_stderr(&output));
        fs::write(env.path("stream"), output.stdout).unwrap();
        let entries = "stream=width,height,pix_fmt,color_range,r_frame_rate,nb_read_frames";
        let probed =
            run_ffmpeg_tool(&env, &format!("ffprobe -v error -count_frames -show_entries {entries} -of csv stream"));
        assert_eq!(String::from_utf8_lossy(&probed).trim(), format!("stream,64,36,{pixel_format},tv,2997/100,30"));
    }
    assert_eq!(env.list_names(""), ["stream"]);
}

#[test]
fn timeline_video_is_identical_when_resumed_or_sharded() {
    let env = TestEnvironment::new();
    let timeline =
        "\u{feff}motion_blur = 0.5\n[[key]]\ntime = 3\nzoom = 1e3\n[[key]]\ntime = 5\nzoom = 30\noffset = 2\n";
    fs::write(env.path("dive.toml"), timeline).unwrap();
    for (options, extension) in [("--codec hevc --depth 10", "mp4"), ("--codec av1", "mp4"), ("--codec prores", "mov")]
    {
        // At 64x64, one coding tree unit, the output of x265 depends on uninitialized memory.
        let zoom = format!("{} --timeline dive.toml {options}", ZOOM.replace("64x36", "128x128"));
        let [whole, killed, sharded] = ["whole", "killed", "sharded"].map(|stem| format!("{stem}.{extension}"));
        env.run_ok(&format!("{zoom} --out {whole}"));
        kill_after_file_exists(&env, &format!("{zoom} --out {killed}"), &format!("{killed}.parts/clip-0000001.mp4"));
        env.assert_fails(&format!("{zoom} --motion-blur 0 --out {killed}"), 2, "`timeline` differs");
        env.run_ok(&format!("{zoom} --out {killed}"));
        for shard in [3, 1, 2] {
            env.run_ok(&format!("{zoom} --shard {shard}/3 --out {sharded}"));
        }
        env.run_ok(&format!("assemble {sharded}"));
        assert!(env.read(&killed) == env.read(&whole) && env.read(&sharded) == env.read(&whole), "{options}");
    }
}

#[test]
fn mp4_is_identical_when_resumed_or_sharded() {
    let env = TestEnvironment::new();
    let zoom = format!("{ZOOM} --fps 29.97 --seconds 9");
    env.run_ok(&format!("{zoom} --out whole.mp4"));

    kill_after_file_exists(&env, &format!("{zoom} --out killed.mp4"), "killed.mp4.parts/clip-0000001.mp4");
    env.run_ok(&format!("{zoom} --out killed.mp4"));
    // ffmpeg would take this name for an option, or for a protocol.
    let option_like_name = if cfg!(windows) { "-y$x.mp4" } else { "-y:$x.mp4" };
    for shard in [3, 1] {
        env.run_ok(&format!("{zoom} --shard {shard}/3 --out={option_like_name}"));
    }
    env.assert_fails(
        &format!("assemble -- {option_like_name}"),
        1,
        "of 5 clips, these are missing or unfinished: 2-3\n",
    );
    env.run_ok(&format!("{zoom} --shard 2/3 --out={option_like_name}"));
    env.run_ok(&format!("assemble -- {option_like_name}"));
    assert_eq!(env.list_names(""), [option_like_name, "killed.mp4", "whole.mp4"]);
    assert!(env.read("killed.mp4") == env.read("whole.mp4") && env.read(option_like_name) == env.read("whole.mp4"));
}

#[test]
fn invalid_movie_is_rejected_before_rendering() {
    let env = TestEnvironment::new();
    fs::create_dir(env.path("taken")).unwrap();
    fs::write(env.path("taken/frame-0000001.png"), "someone's").unwrap();
    for (arguments, status, cause) in [
        ("--out taken --restart", 2, "frame-0000001.png"),
        ("--out a.mkv", 2, "a.mkv"),
        ("--out a.mp4 --size 33x20", 2, "even"),
        ("--out a.mp4 --crf 99", 2, "crf = 99"),
        ("--out a.mp4 --codec prores", 2, ".mov"),
        ("--out a.mov --depth 8", 2, "ProRes has 10 bits"),
        ("--out a.mp4 --depth 16", 2, "depth = 16"),
        ("--out a --depth 10", 2, "depth = 10"),
        ("--out a --codec hevc", 2, ".mp4 or .mov"),
        ("--out - --shard 1/2", 2, "--shard"),
        ("--out a --timeline taken/frame-0000001.png", 2, "line 1"),
        ("--out a --map missing/map", 1, "cannot write missing/map"),
        ("--out a --size 3840x2160 --samples 6", 2, "samples = 6"),
        ("--out a --fps 0", 2, "fps = 0"),
        ("--out a --seconds -1", 2, "seconds = -1"),
        ("--out a --from 1e9000", 2, "from = 1e9000"),
        ("--out a --size 100000x100000", 2, "GiB"),
        ("--out missing/a.mp4", 1, "cannot write missing/a.mp4"),
    ] {
        env.assert_fails(&format!("zoom deep-e8000 {arguments}"), status, cause);
    }
    let output = env.create_command("zoom deep-e8000 --out a.mp4").env("PATH", env.path("taken")).output().unwrap();
    assert!(
        output.status.code() == Some(1) && get_stderr(&output).contains("cannot run ffmpeg"),
        "{}",
        get_stderr(&output)
    );
    assert_eq!(env.list_names(""), ["taken"]);
}

#[test]
fn movie_benchmark_writes_no_file() {
    let env = TestEnvironment::new();
    let report = env.run_ok(&format!("{ZOOM} --fps 2 --seconds 3 --bench"));
    assert_eq!(report.contains(" on CPU"), get_backend() == "cpu", "{report}");
    assert!(report.starts_with("6 frames of 64x36 on ") && report.matches(" s").count() >= 9, "{report}");
    assert!(env.list_names("").is_empty());
}
