//! The `infinity` command: argument parsing and progress display over the library.

mod appearance;
mod bench;
mod check;
mod device;
mod find;
mod progress;
mod recolor;
mod render;
mod scene;
mod zoom;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};
use infinity_engine::{Error, Formula, Look, Palette, Result, Scene, export, formats};

const EXAMPLES: &str = "\
Examples:
  infinity render ceiling-e25 --size 1920x1080 --out spiral.png
  infinity render --re -0.7436447860 --im 0.1318252536 --zoom 1e6 --out seahorse.jpg
  infinity render bench-e113 --look ink --out leaves.png
  infinity zoom ceiling-e25 --seconds 60 --out spiral.mp4
  infinity find ceiling-e25 --out minibrot.toml
  infinity convert spiral.kfr spiral.toml

Exit status: 0 on success, 2 for bad input, 1 for any other failure.";

/// Deep-zoom Mandelbrot and Julia images and movies
#[derive(Parser)]
#[command(name = "infinity", version, after_help = EXAMPLES)]
enum Command {
    Render(render::Render),
    Recolor(recolor::Recolor),
    Zoom(zoom::Zoom),
    Find(find::Find),
    /// Join the shards of a print or a movie, or list the missing ones
    #[command(after_help = "Example:\n  infinity assemble wall.png")]
    Assemble {
        /// The --out that the shards were given
        out: PathBuf,
    },
    /// Write a scene, or its palette, in another format
    #[command(
        after_help = "Examples:\n  infinity convert spiral.kfr spiral.f3.toml\n  infinity convert spiral.png spiral.toml"
    )]
    Convert {
        /// A scene file in any supported format, an image that carries one, or a built-in place
        #[arg(value_name = "INPUT")]
        source: PathBuf,
        /// A name ending in .toml, .f3.toml or .kfr; or .kfp or .map for the palette
        output: PathBuf,
        #[command(flatten)]
        appearance: appearance::AppearanceArgs,
    },
    Bench(bench::Bench),
    /// Show the adapters, the limits and the arithmetic self-test's result
    Info(device::DeviceArgs),
    Check(check::Check),
    /// List the built-in places
    Places,
    /// List the built-in looks
    Looks,
    /// List the named formulas, with their operations at power 2
    Formulas,
    /// List the built-in palettes
    Palettes,
    /// Print a completion script for a shell
    #[command(
        after_help = "Example:\n  infinity completions bash > ~/.local/share/bash-completion/completions/infinity"
    )]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

impl Command {
    fn run(self) -> Result<()> {
        match self {
            Self::Render(render) => render.run(),
            Self::Recolor(recolor) => recolor.run(),
            Self::Zoom(zoom) => zoom.run(),
            Self::Find(find) => find.run(),
            Self::Assemble { out } => progress::run_with_progress(|_| export::assemble(out)),
            Self::Convert { source, output, appearance } => {
                formats::save(&scene::open_scene_with_appearance(&source, &appearance)?, output).map(print_warnings)
            }
            Self::Bench(bench) => bench.run(),
            Self::Info(device) => print_stdout(device.format_info()?),
            Self::Check(check) => check.run(),
            Self::Places => Scene::place_names().try_for_each(|name| {
                let scene = Scene::place(name)?;
                print_stdout(format!("{name:20}{:20}zoom {}", scene.fractal_name(), scene.viewport.zoom()))
            }),
            Self::Looks => {
                Look::ALL.iter().try_for_each(|look| print_stdout(format!("{:12}{}", look.name, look.description)))
            }
            Self::Formulas => {
                Formula::names().try_for_each(|name| print_stdout(format!("{name:28}{}", Formula::named(name, 2)?)))
            }
            Self::Palettes => Palette::names().try_for_each(print_stdout),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "infinity", &mut script);
                print_stdout(String::from_utf8_lossy(&script))
            }
        }
    }
}

/// Prints a line of the result. Unlike `println!`, it does not panic on a closed pipe.
fn print_stdout(line: impl std::fmt::Display) -> Result<()> {
    writeln!(std::io::stdout(), "{line}").map_err(|cause| Error::Write { path: "standard output".into(), cause })
}

/// Prints a line to stderr, ignoring write errors. Control characters from a file are escaped.
fn print_stderr(line: String) {
    let escape = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.into() };
    let line: String = line.chars().map(escape).collect();
    let _ = writeln!(std::io::stderr(), "{line}");
}

fn print_warnings(warnings: impl IntoIterator<Item = String>) {
    warnings.into_iter().for_each(|warning| print_stderr(format!("warning: {warning}")));
}

fn main() -> ExitCode {
    let parser = Command::command().mut_subcommands(|command| command.mut_args(|argument| argument.ignore_case(true)));
    match Command::from_arg_matches(&parser.get_matches()).unwrap_or_else(|error| error.exit()).run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(Error::Write { cause, .. }) if cause.kind() == std::io::ErrorKind::BrokenPipe => ExitCode::FAILURE,
        Err(error) => {
            print_stderr(format!("error: {error}"));
            if let Some(hint) = render::get_hint(&error) {
                print_stderr(format!("hint: {hint}"));
            }
            progress::reraise_signal();
            ExitCode::from(if error.is_bad_input() { 2 } else { 1 })
        }
    }
}
