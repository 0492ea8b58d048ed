//! The command line and the window.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use eframe::egui::{IconData, ViewportBuilder, vec2};
use infinity_engine::{Bookmarks, Renderer, Result, Scene, Size};

use super::files::InputFile;
use super::shader_file::watch_shader;
use crate::app::Viewer;
use crate::fractal_view::create_wgpu_options;
use crate::notices::Notices;
use crate::opening;

const EXAMPLES: &str = "\
Press F1 in the window for the mouse and the keys.

Examples:
  infinity-viewer                      reopen where you left off
  infinity-viewer ceiling-e25          start at a built-in place
  infinity-viewer spiral.kfr           open another program's location
  infinity-viewer spiral.png           continue from an exported picture
  infinity-viewer --data-dir ./trip    keep this trip's bookmarks apart";

const HEADLESS_HINT: &str = "Pictures need neither a display nor a GPU: try `infinity render home --out home.png`.";

/// Explore the Mandelbrot set and its Julia sets, at any depth
#[derive(Parser)]
#[command(version, after_help = EXAMPLES)]
struct Arguments {
    /// A scene or palette file in any supported format, an exported picture, or a built-in place
    scene: Option<PathBuf>,
    /// The directory for bookmarks and the last view [default: infinity-engine in the platform's data directory]
    #[arg(long, value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// The window's size in points
    #[arg(short, long, value_name = "WxH", default_value = "1280x800", value_parser = parse_window_size)]
    size: Size,
    /// A WGSL file with your own coloring function, which is reloaded when it changes
    #[arg(long, value_name = "FILE")]
    shader: Option<PathBuf>,
    /// Fill the screen
    #[arg(short, long)]
    fullscreen: bool,
}

const MIN_WINDOW_SIZE: [u32; 2] = [400, 300];

fn parse_window_size(text: &str) -> Result<Size> {
    let size: Size = text.parse()?;
    Size::new(size.width().max(MIN_WINDOW_SIZE[0]), size.height().max(MIN_WINDOW_SIZE[1]))
}

/// Renders the whole Mandelbrot set as the window icon.
fn render_window_icon() -> IconData {
    const SIDE: u32 = 64;
    let mut scene = Scene::default();
    scene.iterations = Some(100);
    scene.samples = 2;
    let image = Size::new(SIDE, SIDE).and_then(|size| Renderer::cpu().render(&scene, size));
    image.map_or_default(|image| IconData { rgba: image.rgba, width: SIDE, height: SIDE })
}

fn create_window_options(arguments: &Arguments) -> eframe::NativeOptions {
    let viewport = ViewportBuilder::default()
        .with_app_id("infinity-viewer")
        .with_icon(render_window_icon())
        .with_inner_size(vec2(arguments.size.width() as f32, arguments.size.height() as f32))
        .with_min_inner_size(MIN_WINDOW_SIZE.map(|side| side as f32))
        .with_fullscreen(arguments.fullscreen);
    eframe::NativeOptions { viewport, wgpu_options: create_wgpu_options(), ..Default::default() }
}

fn describe_startup_error(error: &eframe::Error) -> String {
    match error {
        eframe::Error::Wgpu(cause) => format!(
            "no graphics adapter can draw the window ({cause}).\n\
             Install or update your graphics driver; it needs Vulkan, Metal or DirectX 12. \
             On Debian and Ubuntu, mesa-vulkan-drivers works even without a GPU.\n{HEADLESS_HINT}"
        ),
        eframe::Error::Winit(_) | eframe::Error::WinitEventLoop(_) => {
            // winit puts a line of its own source before the cause.
            let report = error.to_string();
            format!(
                "no display is available ({}).\n\
                 Start the viewer from a desktop, or connect with `ssh -X`.\n{HEADLESS_HINT}",
                report.rsplit(": ").next().unwrap_or_default().trim_end_matches('.')
            )
        }
        other => other.to_string(),
    }
}

/// The scene that the argument names, else the last view, else the whole set.
fn load_initial_scene(argument: Option<&Path>, store: &Bookmarks, notices: &mut Notices) -> Result<Scene> {
    let last = opening::load_last_view(store, notices);
    let Some(path) = argument else { return Ok(last) };
    if (path.is_dir() || !path.exists()) && path.extension().is_none() {
        return Scene::place(&path.to_string_lossy());
    }
    let imported = opening::open(&InputFile(path.into()), &last)?;
    notices.warn_all(&imported.warnings);
    Ok(imported.value)
}

fn run(arguments: &Arguments) -> Result<(), (String, u8)> {
    let to_exit_status = |error: infinity_engine::Error| (error.to_string(), if error.is_bad_input() { 2 } else { 1 });
    let store = match &arguments.data_dir {
        Some(directory) => Bookmarks::new(directory.join("bookmarks")),
        None => Bookmarks::open_default().map_err(to_exit_status)?,
    };
    let mut notices = Notices::default();
    let scene = load_initial_scene(arguments.scene.as_deref(), &store, &mut notices).map_err(to_exit_status)?;
    let create = |creation: &eframe::CreationContext| {
        let mut viewer = Viewer::new(creation, scene, store, notices)?;
        viewer.shader_updates = arguments.shader.clone().map(|path| watch_shader(path, creation.egui_ctx.clone()));
        Ok(Box::new(viewer) as Box<dyn eframe::App>)
    };
    eframe::run_native("Infinity", create_window_options(arguments), Box::new(create))
        .map_err(|error| (describe_startup_error(&error), 1))
}

pub fn start() -> ExitCode {
    run(&Arguments::parse()).map_or_else(
        |(message, code)| {
            eprintln!("error: {message}");
            code.into()
        },
        |()| ExitCode::SUCCESS,
    )
}
