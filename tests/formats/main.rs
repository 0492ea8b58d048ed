//! Importing other programs' files, and exporting scenes to their formats.

mod colors;
mod images;
mod locations;
mod mutations;
mod pasted;
mod saving;
mod text;

use std::path::PathBuf;

use infinity_engine::formats::{self, Imported};
use infinity_engine::{Appearance, Result, Scene};
use tempfile::TempDir;

const RE: &str = "-1.7490812690237420347962632031857234958712340987123409871";
const IM: &str = "0.0000000123456789012345678901234567890123456789012345677";
const IMAGINARY_DOWN: [[f64; 2]; 2] = [[1.0, 0.0], [0.0, -1.0]];
const IMAGINARY_UP: [[f64; 2]; 2] = [[1.0, 0.0], [0.0, 1.0]];
const MANDELBROT_TYPE: &str = "fractal_type = \"mandelbrot\"";
const RED_THEN_BLUE: &str = "Colors: 0,0,255,255,0,0,\n";
const BOOKMARK: &str = r#"{"type": "bookmark", "schemaVersion": 7, "centerX": 0.1, "centerLowX": -5.551115123125783e-18,
    "centerY": -0.5, "centerLowY": 0, "scalePixelsPerUnit": 2.11e22, "iterations": 9000, "autoIterations": false,
    "fractalMode": 0, "juliaCX": -0.75, "juliaCY": 0.125, "palette": "Dawn", "threeD": {"enabled": true}}"#;
const METAL_PALETTE: &str = r#"{"type": "palette", "schemaVersion": 1, "colorSpace": "display-p3", "stops": [
    {"t": 0, "r": 0.9175, "g": 0.2003, "b": 0.1386}, {"t": 0.25, "r": 0.2, "g": 0.2, "b": 0.2},
    {"t": 1, "r": 0, "g": 1, "b": 0}]}"#;

fn create_kfr(extra_lines: &str) -> String {
    format!("Re: {RE}\nIm: {IM}\nZoom: 4E533\nIterations: 5000\n{extra_lines}")
}

fn create_f3(extra_lines: &str) -> String {
    format!(
        "location.real = \"{RE}\"\nlocation.imag = \"{IM}\"\nlocation.zoom = \"4E533\"\nbailout.iterations = 5000\n{extra_lines}"
    )
}

fn create_rust_fractal(extra_lines: &str) -> String {
    format!("real = \"{RE}\"\nimag = \"{IM}\"\nzoom = \"4E533\"\niterations = 5000\n{extra_lines}")
}

fn create_deep_drill() -> String {
    format!("# A place\n[location]\nreal = {RE}\nimag = {IM} # up\nzoom = 4E533\ndepth = 5000\n7-9: depth = 1\n")
}

fn create_native_scene() -> String {
    format!("re = \"{RE}\"\nim = \"{IM}\"\nzoom = \"4E533\"\niterations = 5000\n")
}

fn parse_scene(text: &str) -> Scene {
    formats::parse(text).unwrap_or_else(|error| panic!("{error}\n{text}")).value
}

fn create_temp_file(bytes: impl AsRef<[u8]>) -> (TempDir, PathBuf) {
    let directory = TempDir::new().unwrap();
    let path = directory.path().join("input");
    std::fs::write(&path, bytes).unwrap();
    (directory, path)
}

fn open_scene(bytes: impl AsRef<[u8]>) -> Result<Imported<Scene>> {
    formats::open(&create_temp_file(bytes).1)
}

fn open_palette(bytes: impl AsRef<[u8]>) -> Result<Imported<Appearance>> {
    let mut value = Appearance::default();
    formats::open_palette(&create_temp_file(bytes).1, &mut value).map(|warnings| Imported { value, warnings })
}

/// Saves `scene` to a file called `name`. Returns the file's text and the warnings.
fn save_to_string(scene: &Scene, name: &str) -> Result<(String, Vec<String>)> {
    let directory = TempDir::new().unwrap();
    let path = directory.path().join(name);
    let warnings = formats::save(scene, &path).inspect_err(|_| assert!(!path.exists()))?;
    Ok((std::fs::read_to_string(path).unwrap(), warnings))
}

#[track_caller]
fn assert_rows(scene: &Scene, expected: [[f64; 2]; 2], tolerance: f64) {
    let rows = scene.viewport.transform().rows();
    let is_close = rows.as_flattened().iter().zip(expected.as_flattened()).all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(is_close, "{rows:?} is not {expected:?}");
}

#[track_caller]
fn assert_rejected<T: std::fmt::Debug>(result: Result<T>, words: &[&str]) {
    let error = result.unwrap_err();
    assert!(error.is_bad_input() && words.iter().all(|word| error.to_string().contains(word)), "{error}");
}

#[track_caller]
fn assert_warns(warnings: &[String], words: &[&str]) {
    assert!(words.iter().all(|word| warnings.concat().contains(word)), "{warnings:?}");
}

/// The palette position of `count`, by the formula that `Appearance` documents.
fn get_palette_position(appearance: &Appearance, count: f64) -> f64 {
    let range = appearance.range.unwrap();
    appearance.offset + appearance.curve.apply((count - range.start) / range.unit) / appearance.cycle
}

#[track_caller]
fn assert_location(scene: &Scene, text: &str) {
    let center = scene.viewport.center();
    let actual = [&center.re, &center.im, scene.viewport.zoom()].map(ToString::to_string);
    assert_eq!(actual, ["-0.7453", "0.1127", "340"], "{text}");
}
