//! A private X server with the viewer on it, its input devices and its screen.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use infinity_engine::{Bookmarks, Renderer, Scene, Screen, Size};
use tempfile::TempDir;

/// The window size in points.
const WIDTH: u32 = 480;
const HEIGHT: u32 = 360;
/// The rows between the readout and the notices, in points.
const UNCOVERED_ROWS: std::ops::Range<u32> = 120..240;
/// The mean difference in a channel, of 255, that antialiasing and dither may cause.
pub const MAX_MEAN_DIFFERENCE: f64 = 3.0;

/// A child process that is killed on drop.
struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub struct TestEnvironment {
    viewer: Option<Process>,
    _server: Process,
    display: String,
    scale: u32,
    home: TempDir,
}

/// A command for the viewer, isolated from the user's display, data directory and D-Bus session.
pub fn create_viewer_command(home: &TempDir) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_infinity-viewer"));
    for name in ["DISPLAY", "WAYLAND_DISPLAY", "WAYLAND_SOCKET", "XDG_DATA_HOME"] {
        command.env_remove(name);
    }
    command.env("HOME", home.path()).env("XDG_RUNTIME_DIR", home.path()).current_dir(home.path());
    command.env("DBUS_SESSION_BUS_ADDRESS", format!("unix:path={}", home.path().join("no-bus").display()));
    command
}

/// Calls `attempt` until it returns `Ok`. On timeout, panics with `description` and the last error.
#[track_caller]
pub fn wait_for<T>(description: &str, mut attempt: impl FnMut() -> Result<T, String>) -> T {
    let deadline = Instant::now() + Duration::from_secs(240);
    loop {
        match attempt() {
            Ok(value) => return value,
            Err(last_error) => {
                assert!(Instant::now() < deadline, "timeout waiting for {description}; last error: {last_error}")
            }
        }
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// The mean difference between the color channels of two RGBA buffers.
pub fn get_mean_difference(first: &[u8], second: &[u8]) -> f64 {
    assert_eq!(first.len(), second.len());
    let channels = first.iter().zip(second).enumerate().filter(|(index, _)| index % 4 < 3);
    channels.map(|(_, (a, b))| f64::from(a.abs_diff(*b))).sum::<f64>() / (first.len() as f64 * 0.75)
}

impl TestEnvironment {
    /// `scale` is the number of pixels per point.
    pub fn new(scale: u32) -> Self {
        let home = tempfile::tempdir().unwrap();
        let mut server = Command::new("Xvfb");
        // `-r` keeps a stalled xdotool's key from repeating.
        server.args(["-displayfd", "1", "-r", "-nolisten", "tcp", "-noreset", "-nocursor", "-screen", "0"]);
        server.arg(format!("{}x{}x24", WIDTH * scale, HEIGHT * scale)).arg("-fbdir").arg(home.path());
        let mut server = Process(server.stdout(Stdio::piped()).spawn().expect("these tests need Xvfb"));
        let mut number = String::new();
        BufReader::new(server.0.stdout.as_mut().unwrap()).read_line(&mut number).unwrap();
        assert!(!number.trim().is_empty(), "Xvfb did not start");
        Self { viewer: None, _server: server, display: format!(":{}", number.trim()), scale, home }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    pub fn bookmarks(&self) -> Bookmarks {
        Bookmarks::new(self.path("data/bookmarks"))
    }

    pub fn screen(&self) -> Screen {
        Size::new(WIDTH * self.scale, HEIGHT * self.scale).unwrap().into()
    }

    pub fn create_command(&self) -> Command {
        let mut command = create_viewer_command(&self.home);
        command.env("DISPLAY", &self.display).env("WINIT_X11_SCALE_FACTOR", self.scale.to_string());
        command.args(["--data-dir", "data", "--size", &format!("{WIDTH}x{HEIGHT}")]);
        command
    }

    /// Starts the viewer, and gives its window keyboard focus.
    pub fn launch(&mut self, arguments: &[&str]) {
        let mut viewer = Process(self.create_command().args(arguments).spawn().unwrap());
        let window = wait_for("the window", || {
            assert_eq!(viewer.0.try_wait().unwrap(), None, "the viewer has exited");
            self.run_xdotool("search --onlyvisible --name Infinity")
        });
        self.viewer = Some(viewer);
        self.send_input(&format!("windowfocus --sync {}", window.trim()));
    }

    pub fn quit(&mut self) {
        self.send_input("key ctrl+q");
        let mut viewer = self.viewer.take().unwrap();
        let status = wait_for("the viewer to exit", || viewer.0.try_wait().unwrap().ok_or("still running".into()));
        assert!(status.success(), "{status}");
    }

    /// Waits for a whole second in which none of the viewer's threads runs. lavapipe's are among them.
    pub fn wait_until_idle(&self) {
        let stat = format!("/proc/{}/stat", self.viewer.as_ref().unwrap().0.id());
        let read_ticks =
            || fs::read_to_string(&stat).unwrap().split(' ').skip(13).take(2).collect::<Vec<_>>().join("+");
        let mut last_ticks = read_ticks();
        let mut change_time = Instant::now();
        wait_for("the viewer to idle", || {
            if last_ticks != read_ticks() {
                last_ticks = read_ticks();
                change_time = Instant::now();
            }
            if change_time.elapsed() > Duration::from_secs(1) { Ok(()) } else { Err(format!("{last_ticks} ticks")) }
        });
    }

    /// Sends real events through the X server.
    #[track_caller]
    pub fn send_input(&self, script: &str) {
        self.run_xdotool(script).unwrap();
    }

    fn run_xdotool(&self, script: &str) -> Result<String, String> {
        let output = Command::new("xdotool").args(script.split(' ')).env("DISPLAY", &self.display).output();
        let output = output.expect("these tests need xdotool");
        let to_text = String::from_utf8_lossy_owned;
        if output.status.success() { Ok(to_text(output.stdout)) } else { Err(to_text(output.stderr)) }
    }

    /// Waits until the viewer's saved last view satisfies `is_expected`.
    #[track_caller]
    pub fn wait_for_scene(&self, description: &str, is_expected: impl Fn(&Scene) -> bool) -> Scene {
        wait_for(description, || match self.bookmarks().last_view().unwrap() {
            Some(scene) if is_expected(&scene) => Ok(scene),
            other => Err(format!("{other:?}")),
        })
    }

    /// Waits until a view that satisfies `is_expected` is finished, which pins its limit and range, and is displayed.
    #[track_caller]
    pub fn wait_for_image(&self, description: &str, is_expected: impl Fn(&Scene) -> bool) -> (Scene, Vec<u8>) {
        let is_pinned = |scene: &Scene| scene.iterations.is_some() && scene.appearance.range.is_some();
        let scene = self.wait_for_scene(description, |scene| is_pinned(scene) && is_expected(scene));
        let reference_image = self.render_reference_image(&scene);
        assert!(
            get_mean_difference(&reference_image, &reference_image[..4].repeat(reference_image.len() / 4))
                > 4.0 * MAX_MEAN_DIFFERENCE,
            "{description} is flat: {scene}"
        );
        let pixels = wait_for(&format!("the image of {description}"), || {
            let pixels = self.get_uncovered_rows(&self.read_pixels()).to_vec();
            let error = get_mean_difference(&pixels, &reference_image);
            if error < MAX_MEAN_DIFFERENCE {
                Ok(pixels)
            } else {
                Err(format!("a mean difference of {error} from {scene}"))
            }
        });
        (scene, pixels)
    }

    /// The [`UNCOVERED_ROWS`] of `scene`, rendered on the CPU.
    fn render_reference_image(&self, scene: &Scene) -> Vec<u8> {
        let mut scene = scene.clone();
        scene.samples = 2;
        self.get_uncovered_rows(&Renderer::cpu().render(&scene, self.screen().size).unwrap().rgba).to_vec()
    }

    pub fn get_uncovered_rows<'a>(&self, rgba: &'a [u8]) -> &'a [u8] {
        let get_row_offset = |points: u32| (points * self.scale * WIDTH * self.scale * 4) as usize;
        &rgba[get_row_offset(UNCOVERED_ROWS.start)..get_row_offset(UNCOVERED_ROWS.end)]
    }

    /// The whole screen as RGBA. The server keeps it at the end of an XWD file, as BGRX.
    pub fn read_pixels(&self) -> Vec<u8> {
        let file = fs::read(self.path("Xvfb_screen0")).unwrap();
        let pixels = &file[file.len() - 4 * self.screen().size.area() as usize..];
        pixels.chunks(4).flat_map(|pixel| [pixel[2], pixel[1], pixel[0], 255]).collect()
    }

    /// Waits until the pixel at a position in points is, or is not, as dark as a panel.
    #[track_caller]
    pub fn wait_for_panel(&self, x: u32, y: u32, is_visible: bool) {
        let offset = 4 * (y * self.scale * WIDTH * self.scale + x * self.scale) as usize;
        wait_for("a panel to open or close", || {
            let pixel = self.read_pixels()[offset..offset + 3].to_vec();
            let is_dark = pixel.iter().all(|channel| (12..48).contains(channel));
            if is_dark == is_visible { Ok(()) } else { Err(format!("{pixel:?}")) }
        });
    }
}
