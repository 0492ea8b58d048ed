//! Converts mouse, touch and keyboard input to viewport changes.
//!
//! Events are processed in order, so that a drag that starts and ends in one frame is applied.

use std::collections::HashSet;

use eframe::egui::{
    Color32, Context, CursorIcon, Event, Key, Modifiers, MouseWheelUnit, Order, PointerButton, Pos2, Rect, Stroke,
    StrokeKind, Ui, Vec2, vec2,
};
use infinity_engine::{Offset, Result, SceneHistory, Screen};

/// Doublings of the zoom in one notch of the wheel.
const OCTAVES_PER_NOTCH: f32 = 0.5;
/// The maximum pointer movement in a click, in points.
const CLICK_TOLERANCE: f32 = 6.0;
const POINTS_PER_NOTCH: f32 = 50.0;
const DEGREES_PER_KEY_PRESS: f32 = 15.0;
const REPEAT_FRACTION: f32 = 0.15;
const DOUBLE_CLICK_SECONDS: f64 = 0.4;

#[derive(Clone, Copy, PartialEq)]
enum Tool {
    Pan,
    Rotate,
    BoxZoom,
}

#[derive(Clone, Copy)]
struct Drag {
    tool: Tool,
    button: PointerButton,
    from: Pos2,
    /// The last applied pointer position, once the movement exceeds `CLICK_TOLERANCE`.
    last_position: Option<Pos2>,
}

/// Requested movement that easing has not yet applied.
#[derive(Default)]
struct PendingMotion {
    anchor: Offset,
    octaves: f32,
    degrees: f32,
    pixels: Vec2,
}

#[derive(Default)]
pub struct Gestures {
    pointer: Option<Pos2>,
    drag: Option<Drag>,
    last_click: Option<(Pos2, f64)>,
    pending: PendingMotion,
    /// The physical keys that are down.
    held_keys: HashSet<Key>,
}

/// The context, the screen and the scene history that one frame's gestures use.
pub struct GestureTarget<'a> {
    pub context: &'a Context,
    pub screen: Screen,
    pub history: &'a mut SceneHistory,
}

impl GestureTarget<'_> {
    fn to_offset(&self, position: Pos2) -> Offset {
        self.screen.at_point(position.x.into(), position.y.into())
    }

    fn is_uncovered_at(&self, position: Pos2) -> bool {
        self.context.layer_id_at(position).is_none_or(|layer| layer.order == Order::Background)
    }

    /// A pan by whole pixels lets the view reuse its samples.
    fn pan(&mut self, pixels: Vec2) -> Result<()> {
        let movement = self.screen.by_pixels(pixels.x.round().into(), pixels.y.round().into());
        self.history.navigate(|view| view.pan(movement))
    }

    fn zoom(&mut self, anchor: Offset, factor: f32) -> Result<()> {
        if factor == 1.0 { Ok(()) } else { self.history.navigate(|view| view.zoom_about(anchor, factor.into())) }
    }

    fn rotate(&mut self, anchor: Offset, degrees: f32) -> Result<()> {
        if degrees == 0.0 { Ok(()) } else { self.history.navigate(|view| view.rotate_about(anchor, degrees.into())) }
    }
}

impl Gestures {
    /// The pointer position in the view, unless an overlay covers it.
    pub fn cursor_offset(&self, target: &GestureTarget) -> Option<Offset> {
        self.pointer.filter(|&position| target.is_uncovered_at(position)).map(|position| target.to_offset(position))
    }

    pub fn is_moving(&self) -> bool {
        let PendingMotion { octaves, degrees, pixels, .. } = self.pending;
        self.drag.is_some() || octaves != 0.0 || degrees != 0.0 || pixels != Vec2::ZERO
    }

    pub fn stop(&mut self) {
        self.drag = None;
        self.pending = PendingMotion::default();
    }

    /// Sets a key event's `repeat` by physical key. egui tracks logical keys, so `+` stays down for it if Shift is
    /// released first and the key comes up as `=`.
    pub fn correct_repeat(&mut self, event: &mut Event) {
        match event {
            Event::Key { key, physical_key, pressed: true, repeat, .. } => {
                *repeat = !self.held_keys.insert(physical_key.unwrap_or(*key));
            }
            Event::Key { key, physical_key, .. } => _ = self.held_keys.remove(&physical_key.unwrap_or(*key)),
            Event::WindowFocused(false) => self.held_keys.clear(),
            _ => {}
        }
    }

    /// Returns the position of the click that the event completed, if any.
    pub fn handle_event(&mut self, target: &mut GestureTarget, event: &Event) -> Result<Option<Offset>> {
        match *event {
            Event::PointerMoved(position) => self.move_to(target, position)?,
            Event::PointerGone => self.pointer = None,
            Event::WindowFocused(false) => self.drag = None,
            Event::PointerButton { pos, button, pressed: true, modifiers } => {
                target.history.end_gesture();
                if target.is_uncovered_at(pos) {
                    self.drag =
                        Some(Drag { tool: select_tool(button, modifiers), button, from: pos, last_position: None });
                }
            }
            Event::PointerButton { pos, button, modifiers, .. } => {
                if let Some(drag) = self.drag.take_if(|drag| drag.button == button) {
                    return self.handle_release(target, drag, pos, modifiers);
                }
            }
            Event::MouseWheel { unit, delta, modifiers, .. } => {
                let notches = (delta.x * f32::from(modifiers.shift) + delta.y)
                    / if unit == MouseWheelUnit::Point { POINTS_PER_NOTCH } else { 1.0 };
                if let Some(cursor) = self.cursor_offset(target) {
                    self.pending.anchor = cursor;
                    self.pending.octaves += notches * OCTAVES_PER_NOTCH * if modifiers.shift { 4.0 } else { 1.0 };
                }
            }
            Event::Zoom(factor) => self.cursor_offset(target).map_or(Ok(()), |cursor| target.zoom(cursor, factor))?,
            Event::Rotate(radians) => {
                self.cursor_offset(target).map_or(Ok(()), |cursor| target.rotate(cursor, radians.to_degrees()))?;
            }
            _ => {}
        }
        Ok(None)
    }

    /// A key repeat moves by a fraction of a key press.
    pub fn handle_key(&mut self, target: &GestureTarget, key: Key, repeat: bool) {
        let pending = &mut self.pending;
        let fraction = if repeat { REPEAT_FRACTION } else { 1.0 };
        let stride = (fraction * target.screen.size.height() as f32 / 8.0).round();
        match key {
            Key::ArrowLeft => pending.pixels.x += stride,
            Key::ArrowRight => pending.pixels.x -= stride,
            Key::ArrowUp => pending.pixels.y += stride,
            Key::ArrowDown => pending.pixels.y -= stride,
            Key::Plus | Key::Equals | Key::Minus => {
                pending.anchor = Offset::CENTER;
                pending.octaves += if key == Key::Minus { -fraction } else { fraction };
            }
            Key::Comma => pending.degrees -= DEGREES_PER_KEY_PRESS * fraction,
            Key::Period => pending.degrees += DEGREES_PER_KEY_PRESS * fraction,
            _ => {}
        }
    }

    /// Applies one frame of touch input, of the zoom while Space is held, and of the pending motion.
    pub fn advance(&mut self, target: &mut GestureTarget, has_keyboard_focus: bool) -> Result<()> {
        const AUTO_ZOOM_OCTAVES_PER_SECOND: f32 = 2.5;
        const EASE_SECONDS: f32 = 0.07;
        let (seconds, touch, is_auto_zooming, shift) = target.context.input(|input| {
            (input.stable_dt.min(0.25), input.multi_touch(), input.key_down(Key::Space), input.modifiers.shift)
        });
        if let Some(touch) = touch.filter(|touch| target.is_uncovered_at(touch.start_pos)) {
            self.drag = None;
            target.pan(touch.translation_delta * target.screen.pixels_per_point as f32)?;
            target.zoom(target.to_offset(touch.center_pos), touch.zoom_delta)?;
            target.rotate(target.to_offset(touch.center_pos), touch.rotation_delta.to_degrees())?;
        }
        if is_auto_zooming && has_keyboard_focus {
            self.pending.anchor = self.cursor_offset(target).unwrap_or(Offset::CENTER);
            self.pending.octaves += seconds * AUTO_ZOOM_OCTAVES_PER_SECOND * if shift { -1.0 } else { 1.0 };
            target.context.request_repaint();
        }
        let fraction = 1.0 - (-seconds / EASE_SECONDS).exp();
        let ease = |remaining: &mut f32, min: f32| {
            let step = (remaining.abs() * fraction).clamp(min, 64.0).min(remaining.abs()).copysign(*remaining);
            *remaining -= step;
            step
        };
        let take_whole_pixels = |remaining: f32| (remaining.abs() * fraction).ceil().copysign(remaining);
        let pending = &mut self.pending;
        let pixels = vec2(take_whole_pixels(pending.pixels.x), take_whole_pixels(pending.pixels.y));
        pending.pixels -= pixels;
        if pixels != Vec2::ZERO {
            target.pan(pixels)?;
        }
        target.zoom(pending.anchor, ease(&mut pending.octaves, 0.004).exp2())?;
        target.rotate(Offset::CENTER, ease(&mut pending.degrees, 0.1))?;
        if self.is_moving() && self.drag.is_none() {
            target.context.request_repaint();
        }
        Ok(())
    }

    /// Draws the box that is being dragged, and sets the pointer's shape.
    pub fn show(&self, ui: &Ui) {
        let Some(Drag { tool, from, last_position: Some(to), .. }) = self.drag else { return };
        ui.ctx().set_cursor_icon(if tool == Tool::BoxZoom { CursorIcon::Crosshair } else { CursorIcon::Grabbing });
        if tool == Tool::BoxZoom {
            let rect = Rect::from_two_pos(from, to);
            let outline = Stroke::new(1.0, Color32::from_black_alpha(160));
            ui.painter().rect(rect, 0.0, Color32::from_white_alpha(24), (1.5, Color32::WHITE), StrokeKind::Inside);
            ui.painter().rect_stroke(rect, 0.0, outline, StrokeKind::Outside);
        }
    }

    fn move_to(&mut self, target: &mut GestureTarget, to: Pos2) -> Result<()> {
        self.pointer = Some(to);
        let is_drag = |drag: &&mut Drag| drag.last_position.is_some() || drag.from.distance(to) > CLICK_TOLERANCE;
        let Some(drag) = self.drag.as_mut().filter(is_drag) else { return Ok(()) };
        let last = drag.last_position.replace(to).unwrap_or(drag.from);
        let pixel = |position: Pos2| (position * target.screen.pixels_per_point as f32).round();
        let get_angle = |position: Pos2| (position - target.context.viewport_rect().center()).angle();
        match drag.tool {
            Tool::Pan => target.pan(pixel(to) - pixel(last)),
            Tool::Rotate => target.rotate(Offset::CENTER, (get_angle(to) - get_angle(last)).to_degrees()),
            Tool::BoxZoom => Ok(()),
        }
    }

    fn handle_release(
        &mut self,
        target: &mut GestureTarget,
        drag: Drag,
        position: Pos2,
        modifiers: Modifiers,
    ) -> Result<Option<Offset>> {
        if drag.last_position.is_some() {
            if drag.tool == Tool::BoxZoom && drag.from.distance(position) > CLICK_TOLERANCE {
                let from = target.to_offset(drag.from);
                let to = target.to_offset(position);
                let size = target.screen.size;
                target.history.navigate(|view| view.zoom_to_box(from, to, size))?;
            }
            target.history.end_gesture();
            return Ok(None);
        }
        let now = target.context.input(|input| input.time);
        match self.last_click.take() {
            Some((click_position, click_time))
                if now - click_time < DOUBLE_CLICK_SECONDS && click_position.distance(position) < CLICK_TOLERANCE =>
            {
                let is_out = modifiers.shift || drag.button == PointerButton::Secondary;
                self.pending.anchor = target.to_offset(position);
                self.pending.octaves += if is_out { -2.0 } else { 2.0 };
            }
            _ => self.last_click = Some((position, now)),
        }
        Ok((drag.button == PointerButton::Primary).then(|| target.to_offset(position)))
    }
}

fn select_tool(button: PointerButton, modifiers: Modifiers) -> Tool {
    match button {
        _ if modifiers.command || modifiers.alt => Tool::Rotate,
        _ if modifiers.shift => Tool::BoxZoom,
        PointerButton::Secondary => Tool::BoxZoom,
        _ => Tool::Pan,
    }
}
