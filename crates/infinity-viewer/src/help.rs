//! The dialog that lists mouse and key bindings.

use eframe::egui::{Grid, RichText, ScrollArea, Ui};

use crate::overlays::show_header;
use crate::theme;

const NAVIGATION_BINDINGS: &[(&str, &str)] = &[
    ("Wheel, pinch", "Zoom at the pointer"),
    ("Hold Space", "Dive towards the pointer"),
    ("A", "Autopilot"),
    ("Double-click", "Zoom in; with Shift, out"),
    ("Drag, arrows", "Move"),
    ("Shift+drag", "Zoom to a box"),
    ("Ctrl+drag", "Rotate"),
    ("+  and  -", "Zoom at the center"),
    (",  and  .", "Rotate in steps"),
    ("U", "Turn upright"),
    ("Ctrl+Z, Ctrl+Y", "Undo, redo"),
    ("Home", "The whole set"),
    ("L", "Location and formula"),
    ("I", "Values at the pointer"),
];

const COMMAND_BINDINGS: &[(&str, &str)] = &[
    ("M", "Fly to a minibrot"),
    ("Shift+M", "The one at the pointer"),
    ("N", "Half way there: a morph"),
    ("X", "Center on a spiral"),
    ("K", "Unskew the center"),
    ("J", "Julia set, and back"),
    ("C", "Colors"),
    ("P, O", "Next palette, cycle it"),
    ("G", "Places and bookmarks"),
    ("B", "Bookmark this view"),
    ("E", "Export a picture"),
    #[cfg(not(target_family = "wasm"))]
    ("V", "Export a movie"),
    ("Ctrl+C, Ctrl+V", "Copy, paste a location"),
    ("Ctrl+O", "Open a file, or drop one"),
    ("H", "Hide the controls"),
    ("F", "Full screen"),
];

/// Returns whether it was closed.
pub fn show(ui: &mut Ui) -> bool {
    let window = ui.ctx().content_rect().size();
    let is_wide = window.x > 700.0;
    ui.set_width(if is_wide { 600.0 } else { 300.0 });
    let is_closed = show_header(ui, "Finding your way");
    ScrollArea::vertical().max_height(window.y - 110.0).min_scrolled_height(window.y - 110.0).show(ui, |ui| {
        ui.weak("Point at the edge of the black shape and scroll. The detail never ends.");
        if is_wide {
            ui.columns_const(|[left, right]| {
                (show_bindings(left, "Moving", NAVIGATION_BINDINGS), show_bindings(right, "Doing", COMMAND_BINDINGS))
            });
        } else {
            show_bindings(ui, "Moving", NAVIGATION_BINDINGS);
            show_bindings(ui, "Doing", COMMAND_BINDINGS);
        }
    });
    is_closed
}

fn show_bindings(ui: &mut Ui, title: &str, rows: &[(&str, &str)]) {
    theme::show_section(ui, title);
    Grid::new(title).spacing([18.0, 3.0]).show(ui, |ui| {
        for (keys, effect) in rows {
            let keys = keys.replace("Ctrl", if cfg!(target_os = "macos") { "Cmd" } else { "Ctrl" });
            ui.label(RichText::new(keys).color(theme::ACCENT));
            ui.label(*effect);
            ui.end_row();
        }
    });
}
