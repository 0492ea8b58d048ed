//! One frame from code: `cargo run --release --features export --example frame`.

use infinity_engine::{Options, Renderer, Scene, export};

fn main() -> infinity_engine::Result<()> {
    let scene = Scene::place("ceiling-e25")?;
    let mut renderer = Renderer::new(Options::default())?;
    export::save_image(&mut renderer, &scene, "1280x720".parse()?, "frame.png", Default::default())
}
