//! Coloring inputs, looks, antialiasing, custom shaders and recoloring.

mod antialiasing;
mod appearance;
#[path = "../common/png_file.rs"]
mod png_file;
mod recolor;
mod shaders;

use infinity_engine::{Backend, Options, Renderer, Scene, Size};

fn create_renderers() -> [Renderer; 2] {
    [Backend::Cpu, Backend::Gpu].map(|backend| Renderer::new(Options { backend, ..Options::default() }).unwrap())
}

fn create_size(width: u32, height: u32) -> Size {
    Size::new(width, height).unwrap()
}

/// A built-in place with `overrides` applied.
fn load_scene(name: &str, overrides: &[(&str, &str)]) -> Scene {
    Scene::place(name).unwrap().with_overrides(overrides).unwrap()
}

/// The RGB bytes of a render. Panics if the CPU takes over from the GPU.
fn render_rgb(renderer: &mut Renderer, scene: &Scene, size: Size) -> Vec<u8> {
    let rgba = renderer.render(scene, size).unwrap().rgba;
    assert_eq!(renderer.diagnostics().gpu_failure, None);
    rgba.chunks(4).flat_map(|pixel| &pixel[..3]).copied().collect()
}

/// The fraction of channels that differ by more than `tolerance`.
fn get_mismatch_fraction(a: &[u8], b: &[u8], tolerance: u8) -> f64 {
    assert_eq!(a.len(), b.len());
    a.iter().zip(b).filter(|(a, b)| a.abs_diff(**b) > tolerance).count() as f64 / a.len() as f64
}
