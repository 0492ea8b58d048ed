//! The scenes in `scenes/` and their samples in `tests/truth/`, which were iterated with MPFR.

use infinity_engine::accuracy::{Escape, ExpectedSample};
use infinity_engine::{Scene, Size};

/// The grid of the truth files, `scale` times as fine. Odd scales keep the samples at pixel centers.
pub fn get_grid_size(scale: u32) -> Size {
    Size::new(256 * scale, 144 * scale).unwrap()
}

pub fn list_scene_names() -> Vec<String> {
    let get_stem =
        |entry: std::io::Result<std::fs::DirEntry>| entry.unwrap().path().file_stem().unwrap().to_str().unwrap().into();
    let names: Vec<_> = std::fs::read_dir("scenes").unwrap().map(get_stem).collect();
    assert!(names.len() >= 23);
    names
}

pub fn load_scene(name: &str) -> Scene {
    Scene::load(format!("scenes/{name}.toml")).unwrap()
}

pub fn load_expected_samples(name: &str, scale: u32) -> Vec<ExpectedSample> {
    let parse_line = |line: &str| {
        let cells: Vec<_> = line.split(',').map(|cell| cell.parse::<f64>().ok()).collect();
        let [x, y] = [0, 1].map(|column| cells[column].unwrap() as u32 * scale + scale / 2);
        let height = f64::from(get_grid_size(scale).height());
        let escape = cells[2].zip(cells[3]).map(|(smooth, log2)| Escape { smooth, distance: log2.exp2() * height });
        ExpectedSample { x, y, escape }
    };
    std::fs::read_to_string(format!("tests/truth/{name}.csv")).unwrap().lines().skip(1).map(parse_line).collect()
}
