//! Line icons on a grid of 16 points, and the buttons that show them.

use std::f32::consts::{PI, TAU};

use eframe::egui::{Color32, FontId, Painter, Pos2, Response, Sense, Shape, Stroke, Ui, Vec2, vec2};

use crate::theme;

#[derive(Clone, Copy)]
pub enum Icon {
    Home,
    Undo,
    Redo,
    Pin,
    Drop,
    Minibrot,
    Spiral,
    Star,
    Save,
    Help,
    Close,
}

type Line = Vec<Vec2>;

fn create_polyline(points: &[[f32; 2]]) -> Line {
    points.iter().map(Vec2::from).collect()
}

fn sample_curve(point: impl Fn(f32) -> Vec2) -> Line {
    (0..=40).map(|step| point(step as f32 / 40.0)).collect()
}

/// Angles are in turns, clockwise from the right.
fn create_arc(x: f32, y: f32, radius: f32, from: f32, to: f32) -> Line {
    sample_curve(|fraction| vec2(x, y) + radius * Vec2::angled(TAU * (from + fraction * (to - from))))
}

impl Icon {
    /// About the origin, with y down.
    fn build_lines(self) -> Vec<Line> {
        let scale_icon = |icon: Self, scale: Vec2| {
            icon.build_lines().iter().map(|line| line.iter().map(|&point| point * scale).collect()).collect()
        };
        match self {
            Self::Home => vec![
                create_polyline(&[[-7.5, 0.0], [0.0, -7.0], [7.5, 0.0]]),
                create_polyline(&[[-5.0, -2.0], [-5.0, 6.5], [5.0, 6.5], [5.0, -2.0]]),
            ],
            Self::Undo => vec![
                create_polyline(&[[-2.5, -6.5], [-6.5, -2.5], [-2.5, 1.5]]),
                [
                    create_polyline(&[[-6.5, -2.5]]),
                    create_arc(2.0, 1.75, 4.25, -0.25, 0.25),
                    create_polyline(&[[-1.0, 6.0]]),
                ]
                .concat(),
            ],
            Self::Redo => scale_icon(Self::Undo, vec2(-1.0, 1.0)),
            Self::Pin => vec![
                [create_polyline(&[[0.0, 7.0]]), create_arc(0.0, -2.0, 5.2, 0.4, 1.1), create_polyline(&[[0.0, 7.0]])]
                    .concat(),
                create_arc(0.0, -2.0, 1.6, 0.0, 1.0),
            ],
            Self::Drop => {
                vec![
                    [
                        create_polyline(&[[0.0, -7.0]]),
                        create_arc(0.0, 2.0, 5.2, -0.1, 0.6),
                        create_polyline(&[[0.0, -7.0]]),
                    ]
                    .concat(),
                ]
            }
            Self::Minibrot => vec![
                sample_curve(|fraction| {
                    vec2(2.5, 0.0) + 4.2 * Vec2::angled(TAU * fraction) - 2.1 * Vec2::angled(2.0 * TAU * fraction)
                        + vec2(1.5, 0.0)
                }),
                create_arc(-4.6, 0.0, 2.3, 0.0, 1.0),
                create_polyline(&[[-7.0, 0.0], [-9.0, 0.0]]),
            ],
            Self::Spiral => {
                vec![sample_curve(|fraction| {
                    (0.6 + 7.0 * fraction) * Vec2::angled(1.9 * TAU * fraction) - vec2(0.5, -0.5)
                })]
            }
            Self::Star => {
                let vertex =
                    |step: u8| [7.5, 3.5][usize::from(step % 2)] * Vec2::angled(PI * (f32::from(step) / 5.0 - 0.5));
                vec![(0..=10).map(|step| vertex(step) + vec2(0.0, 0.6)).collect()]
            }
            Self::Save => vec![
                create_polyline(&[[0.0, -7.0], [0.0, 2.5]]),
                create_polyline(&[[-3.5, -1.0], [0.0, 2.5], [3.5, -1.0]]),
                create_polyline(&[[-6.5, 2.5], [-6.5, 6.5], [6.5, 6.5], [6.5, 2.5]]),
            ],
            Self::Help => vec![
                [create_arc(0.0, -3.2, 3.5, 0.5, 1.16), create_polyline(&[[0.0, 1.2], [0.0, 3.0]])].concat(),
                create_polyline(&[[0.0, 5.2], [0.0, 7.0]]),
            ],
            Self::Close => {
                vec![create_polyline(&[[-4.0, -4.0], [4.0, 4.0]]), create_polyline(&[[-4.0, 4.0], [4.0, -4.0]])]
            }
        }
    }

    pub fn paint(self, painter: &Painter, center: Pos2, color: Color32) {
        for line in self.build_lines() {
            painter.add(Shape::line(line.into_iter().map(|point| center + point).collect(), Stroke::new(1.3, color)));
        }
    }

    /// A flat button. An empty `label` makes it square.
    pub fn show_button(self, ui: &mut Ui, label: &str, is_active: bool) -> Response {
        const SIDE: f32 = 32.0;
        let color = if is_active { theme::ACCENT } else { theme::TEXT };
        let text = ui.painter().layout_no_wrap(label.into(), FontId::proportional(14.0), color);
        let width = SIDE + if label.is_empty() { 0.0 } else { text.size().x + 10.0 };
        let (rect, response) = ui.allocate_exact_size(vec2(width, SIDE), Sense::click());
        if is_active || response.hovered() || response.has_focus() {
            ui.painter().rect_filled(rect, 8.0, Color32::from_white_alpha(if response.hovered() { 26 } else { 14 }));
        }
        self.paint(ui.painter(), rect.left_center() + vec2(SIDE / 2.0, 0.0), color);
        ui.painter().galley(rect.left_center() + vec2(SIDE - 1.0, -text.size().y / 2.0), text, color);
        response
    }
}
