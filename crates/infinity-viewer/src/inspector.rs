//! The readout of the point under the pointer.

use eframe::egui::Ui;
use infinity_engine::explore::{PointValues, inspect_point};
use infinity_engine::number::Decimal;
use infinity_engine::{Executor, Offset, Scene, Size, Task};

use crate::job::take_result;
use crate::theme;

/// The deepest zoom at which an `f64` coordinate resolves a pixel.
const MAX_LOG2_ABSOLUTE_ZOOM: f64 = 36.0;

/// A signed number to four digits, at any exponent.
fn format_offset(offset: &Decimal) -> String {
    let log10 = offset.log2() * std::f64::consts::LOG10_2;
    let sign = if *offset < Decimal::default() { '-' } else { '+' };
    if log10.is_finite() {
        format!("{sign} {:.3}e{}", 10f64.powf(log10 - log10.floor()), log10.floor())
    } else {
        String::new()
    }
}

#[derive(Default)]
pub struct Inspector {
    /// The input of the running or finished task.
    request: Option<(Scene, Size, Offset)>,
    task: Option<Task<Option<PointValues>>>,
    text: String,
}

impl Inspector {
    pub fn show(&mut self, ui: &mut Ui, scene: Scene, size: Size, position: Offset) {
        // At depth, only the offset from the center fits on a line.
        let center = scene.viewport.center();
        if let Ok(point) = scene.viewport.point_at(position) {
            let is_deep = scene.viewport.zoom().log2() > MAX_LOG2_ABSOLUTE_ZOOM;
            for (name, part, center) in [("re", point.re, &center.re), ("im", point.im, &center.im)] {
                ui.small(if is_deep {
                    format!("{name}  center {}", format_offset(&(&part - center)))
                } else {
                    format!("{name}  {:.14}", part.to_f64())
                });
            }
        }
        let request = Some((scene.clone(), size, position));
        if self.request != request {
            self.request = request;
            self.text = "…".into();
            let inspect = move |progress| async move { inspect_point(&scene, size, position, progress).await };
            self.task = Some(Executor::default().spawn(inspect));
        }
        if let Some(result) = take_result(ui.ctx(), &mut self.task) {
            self.text = match result {
                Ok(Some(PointValues { count, distance, .. })) => {
                    format!("count {count:.2}  ·  {distance:.2} px from the set")
                }
                Ok(None) => "does not escape".into(),
                Err(error) => error.to_string(),
            };
        }
        ui.label(theme::create_secondary_text(&self.text));
    }
}
