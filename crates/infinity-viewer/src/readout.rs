//! The overlay that shows the zoom, the iteration limit and timings.

use std::f64::consts::LOG10_2;
use std::time::Duration;

use eframe::egui::{Align, FontId, Grid, Rect, TextFormat, Ui, text::LayoutJob, vec2};
use infinity_engine::{LiveStatus, Phase, Scene};

use crate::theme;

/// `1234567` as `1,234,567`.
pub fn format_thousands(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", format_thousands(number / 1000), number % 1000),
    }
}

/// The zoom to two significant digits: its mantissa and its power of ten.
fn split_zoom(scene: &Scene) -> (f64, i64) {
    let log10 = scene.viewport.zoom().log2() * LOG10_2;
    let exponent = (log10 - 0.995f64.log10()).floor();
    (10f64.powf(log10 - exponent), exponent as i64)
}

pub fn format_scene_name(scene: &Scene) -> String {
    let fractal = scene.fractal_name();
    match split_zoom(scene) {
        (mantissa, exponent @ 6..) => format!("{fractal} at {mantissa:.1}e{exponent}"),
        _ => format!("{fractal} at {}", layout_zoom(scene, 1.0, theme::TEXT).text),
    }
}

/// Lays out the zoom, in scientific notation from 1e6.
pub fn layout_zoom(scene: &Scene, size: f32, color: eframe::egui::Color32) -> LayoutJob {
    let mut job = LayoutJob::default();
    let text_format = TextFormat::simple(FontId::proportional(size), color);
    let zoom = scene.viewport.zoom().to_f64();
    match split_zoom(scene) {
        (_, ..0) => job.append(&format!("{zoom:.2}×"), 0.0, text_format),
        (_, 0) => job.append(&format!("{zoom:.1}×"), 0.0, text_format),
        (_, 1..6) => job.append(&format!("{}×", format_thousands(zoom.round() as u64)), 0.0, text_format),
        (mantissa, exponent) => {
            job.append(&format!("{mantissa:.1} × 10"), 0.0, text_format.clone());
            let superscript =
                TextFormat { font_id: FontId::proportional(size * 0.72), valign: Align::TOP, ..text_format };
            job.append(&exponent.to_string(), 1.0, superscript);
        }
    }
    job
}

fn format_duration(duration: Duration) -> String {
    match duration.as_secs_f64() {
        ..0.01 => format!("{:.1} ms", duration.as_secs_f64() * 1e3),
        ..1.0 => format!("{} ms", duration.as_millis()),
        seconds => format!("{seconds:.1} s"),
    }
}

pub fn show(ui: &mut Ui, scene: &Scene, status: &LiveStatus) {
    let is_busy = matches!(status.phase, Phase::Planning | Phase::Refining);
    let cost = match status.latencies.full_frame {
        Some(duration) if !is_busy => format_duration(duration),
        _ => format!("{:.0}%", (100.0 * status.fraction).min(99.0)),
    };
    ui.spacing_mut().item_spacing.y = 1.0;
    ui.style_mut().wrap_mode = Some(eframe::egui::TextWrapMode::Extend);
    ui.set_min_width(150.0);
    ui.label(layout_zoom(scene, 18.0, theme::TEXT));
    ui.label(theme::create_secondary_text(match status.phase {
        Phase::Planning => format!("Preparing  ·  {cost}"),
        _ => format!("{} iterations  ·  {cost}", format_thousands(status.diagnostics.iterations)),
    }));
    if is_busy {
        let start = ui.min_rect().left_bottom() + vec2(0.0, 3.0);
        let width = ui.min_rect().width() * status.fraction;
        ui.painter().rect_filled(Rect::from_min_size(start, vec2(width, 2.0)), 1.0, theme::ACCENT);
    }
}

pub fn show_details(ui: &mut Ui, scene: &Scene, status: &LiveStatus, adapter: &str) {
    let diagnostics = &status.diagnostics;
    let center = scene.viewport.center();
    let format_point =
        |point: &infinity_engine::number::Point| format!("{:.12}  {:+.12} i", point.re.to_f64(), point.im.to_f64());
    let rows = [
        ("Center", Some(format_point(center))),
        ("Julia constant", scene.julia.as_ref().map(format_point)),
        (
            "Reference orbit",
            Some(format!(
                "{}, {} points",
                format_duration(diagnostics.reference),
                format_thousands(diagnostics.reference_length.into())
            )),
        ),
        ("BLA table", Some(format_duration(diagnostics.table))),
        ("Survey", Some(format_duration(diagnostics.survey))),
        ("Pixels", Some(format_duration(diagnostics.pixels))),
        ("First pixels after", status.latencies.first_region.map(format_duration)),
        ("Whole picture after", status.latencies.full_frame.map(format_duration)),
        ("Adapter", Some(adapter.into())),
        ("On the CPU because", diagnostics.gpu_failure.clone()),
    ];
    Grid::new("details").spacing([16.0, 0.0]).show(ui, |ui| {
        for (name, value) in rows.into_iter().filter_map(|(name, value)| Some((name, value?))) {
            ui.label(theme::create_secondary_text(name));
            ui.small(value);
            ui.end_row();
        }
    });
}
