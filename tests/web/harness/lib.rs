//! The library calls that `tests/web/library.test.js` makes in a browser.
#![cfg(target_family = "wasm")]

#[path = "../../common/mod.rs"]
#[expect(dead_code, reason = "a browser has no files to load")]
mod common;

use infinity_engine::orbit::find_minibrot;
use infinity_engine::{
    Backend, Engine, Options, Precision, Progress, Renderer, Scene, Size, accuracy, adapters_async, wgpu,
};
use wasm_bindgen::prelude::*;

const GPU_OPTIONS: Options = Options { backend: Backend::Gpu, precision: Precision::Auto, portable: true };

/// A renderer on the browser's adapter.
#[wasm_bindgen]
pub struct GpuRenderer(Renderer);

#[wasm_bindgen]
impl GpuRenderer {
    /// Opens the adapter, even if it is a software one.
    pub async fn open() -> Result<GpuRenderer, JsError> {
        Ok(Self(Renderer::new_async(GPU_OPTIONS).await?))
    }

    /// The accuracy report of a scene against its truth file. It is an error if the CPU took over.
    pub async fn check_scene(&mut self, scene: &str, truth: &str) -> Result<String, JsError> {
        let field = self.0.field_async(&scene.parse()?, common::get_grid_size(1)).await?;
        if let Some(cause) = &self.0.diagnostics().gpu_failure {
            return Err(JsError::new(cause));
        }
        let expected = common::parse_expected_samples(truth, 1);
        Ok(accuracy::check(&expected, |x, y| field.smooth(x, y), Precision::Auto).to_string())
    }

    /// The outcome of each blocking call: `ok`, or its error.
    pub fn make_blocking_calls(&mut self) -> Result<Vec<String>, JsError> {
        let scene = Scene::place("bench-e14")?;
        let size = Size::new(32, 18)?;
        let results = [
            Renderer::cpu().render(&scene, size).map(drop),
            find_minibrot(&scene, size, &Progress::new()).map(drop),
            Renderer::new(GPU_OPTIONS).map(drop),
            self.0.field(&scene, size).map(drop),
        ];
        Ok(results.map(|result| result.map_or_else(|error| error.to_string(), |()| "ok".into())).into())
    }
}

/// The correct bits of the better two-product method, in each adapter's self-test.
#[wasm_bindgen]
pub async fn run_self_tests() -> Result<Vec<f64>, JsError> {
    let reports = adapters_async(true).await.into_iter();
    Ok(reports
        .map(|report| report.self_test.map(|test| test.fused_bits.max(test.split_bits)))
        .collect::<Result<_, _>>()?)
}

/// The cause that a render reports, on a host's device that may have been destroyed. Its picture must be the CPU's.
#[wasm_bindgen]
pub async fn render_on_failing_device(should_destroy: bool) -> Result<Option<String>, JsError> {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle());
    let (device, queue) =
        instance.request_adapter(&Default::default()).await?.request_device(&Default::default()).await?;
    let mut renderer = Engine::new(&device, &queue).renderer();
    if should_destroy {
        device.destroy();
    }
    let scene = Scene::place("bench-e14")?;
    let size = Size::new(32, 18)?;
    if renderer.render_async(&scene, size).await? != Renderer::cpu().render(&scene, size)? {
        return Err(JsError::new("the picture is not the CPU's"));
    }
    Ok(renderer.diagnostics().gpu_failure.clone())
}
