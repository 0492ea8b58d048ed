//! A palette as a strip, and with handles on its stops.

use eframe::egui::{Button, Color32, CursorIcon, Mesh, Painter, Rect, Sense, Ui, Vec2, pos2, vec2};
use infinity_engine::{Color, Palette, Stop};

use crate::theme;

fn to_color32(Color([red, green, blue]): Color) -> Color32 {
    Color32::from_rgb(red, green, blue)
}

pub fn paint(painter: &Painter, rect: Rect, palette: &Palette) {
    let mut mesh = Mesh::default();
    let steps = (rect.width() / 2.0).max(1.0) as u32;
    for step in 0..=steps {
        let fraction = step as f32 / steps as f32;
        let x = rect.left() + fraction * rect.width();
        let color = to_color32(palette.color_at(fraction.into()));
        mesh.colored_vertex(pos2(x, rect.top()), color);
        mesh.colored_vertex(pos2(x, rect.bottom()), color);
    }
    (0..2 * steps).for_each(|first| mesh.add_triangle(first, first + 1, first + 2));
    painter.add(mesh);
}

/// Drag a handle to move its stop, and click the strip to add one.
pub fn edit(ui: &mut Ui, palette: &mut Palette, selected: &mut usize) {
    const HANDLE_RADIUS: f32 = 6.0;
    let mut stops = palette.stops().to_vec();
    let (widget_rect, _) =
        ui.allocate_exact_size(vec2(ui.available_width(), 28.0 + 3.0 * HANDLE_RADIUS), Sense::hover());
    let strip = Rect::from_min_size(widget_rect.min, vec2(widget_rect.width(), 28.0)).shrink2(vec2(HANDLE_RADIUS, 0.0));
    let position_at = |x: f32| f64::from((x - strip.left()) / strip.width()).clamp(0.0, 1.0);
    paint(ui.painter(), strip, palette);

    let response = ui.interact(strip, ui.scope_id().with("strip"), Sense::CLICK).on_hover_text("Click to add a color");
    if let Some(pointer) = response.interact_pointer_pos().filter(|_| response.clicked()) {
        let position = position_at(pointer.x);
        *selected = stops.partition_point(|stop| stop.position <= position);
        stops.insert(*selected, Stop { position, color: palette.color_at(position) });
    }
    *selected = (*selected).min(stops.len() - 1);
    for index in 0..stops.len() {
        let center =
            pos2(strip.left() + stops[index].position as f32 * strip.width(), strip.bottom() + 1.8 * HANDLE_RADIUS);
        let area = Rect::from_center_size(center, Vec2::splat(2.6 * HANDLE_RADIUS));
        let handle = ui.interact(area, ui.scope_id().with(index), Sense::CLICK | Sense::DRAG);
        if let Some(pointer) = handle.interact_pointer_pos() {
            *selected = index;
            if handle.dragged() {
                // A stop stays between its neighbors, so that it keeps its handle.
                let min = index.checked_sub(1).map_or(0.0, |before| stops[before].position);
                let max = stops.get(index + 1).map_or(1.0, |after| after.position);
                stops[index].position = position_at(pointer.x).clamp(min, max);
            }
        }
        handle.on_hover_cursor(CursorIcon::ResizeHorizontal);
        let ring = if index == *selected { (2.0, theme::ACCENT) } else { (1.0, theme::SECONDARY_TEXT) };
        ui.painter().circle(center, HANDLE_RADIUS - 1.0, to_color32(stops[index].color), ring);
    }

    ui.horizontal(|ui| {
        ui.color_edit_button_srgb(&mut stops[*selected].color.0).on_hover_text("The color of the chosen stop");
        if ui.add_enabled(stops.len() > 1, Button::new("Remove")).clicked() {
            stops.remove(*selected);
        }
        if ui.button("Reverse").clicked() {
            stops = stops.iter().rev().map(|stop| Stop { position: 1.0 - stop.position, ..*stop }).collect();
        }
    });
    if let Ok(edited) = Palette::new(stops) {
        *palette = edited.with_blend(palette.blend());
    }
}
