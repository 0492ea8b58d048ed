//! The view and the appearance of each frame.

use std::collections::BTreeSet;
use std::f64::consts::LOG10_2;

use glam::{DAffine2, DMat2, DVec2};

use super::appearance_tracks::AppearanceTracks;
use super::opening::Opening;
use super::timeline::{KeyZoom, TimelineKey, add_key_number};
use super::track::{Track, TrackKey};
use super::zoom::Zoom;
use crate::error::{Error, Result};
use crate::geometry::{Offset, Size, Transform};
use crate::gpu::constants::MAX_SUBFRAME_COUNT;
use crate::limits;
use crate::number::Decimal;
use crate::scene::{Appearance, Scene, Viewport};

/// One frame's view of the map.
#[derive(Clone, Debug)]
pub(crate) struct CameraPose {
    /// The base-2 logarithm of the zoom, relative to the scene's. It is at most zero.
    pub octaves: f64,
    /// The clockwise rotation, relative to the scene.
    pub degrees: f64,
    /// The transform of the map that the frame reads. While a skew blends in, it follows the frame's in steps.
    pub map_transform: Transform,
    /// From a pixel's offset from the frame's center, with y up, to its offset from the map's center, in pixels along
    /// the map's axes. Motion blur averages several.
    pub subframes: Vec<DAffine2>,
    /// The largest of those offsets.
    pub max_radius: f64,
}

#[derive(Clone, Debug)]
pub(crate) struct Camera {
    pub frame_count: u32,
    /// The zoom that the movie starts at if no key sets it, as in [`CameraPose::octaves`].
    pub start_octaves: f64,
    size: Size,
    opening: Opening,
    motion_blur: f64,
    /// Each track's time is in frames.
    octaves: Track,
    degrees: Track,
    appearance: AppearanceTracks,
}

/// The keys of the parameter that `get_value` selects, by ascending frame. If none is at time zero, the first has no value.
fn collect_keys<'a, T>(
    zoom: &'a Zoom,
    frame_count: u32,
    get_value: impl Fn(&'a TimelineKey) -> Option<T>,
) -> Vec<(TrackKey, Option<T>)> {
    let frames_per_second = zoom.fps * zoom.seconds / zoom.timeline.duration().unwrap_or(zoom.seconds);
    let create_key = |time: f64, ease: Option<f64>| {
        // Rounding puts a key exactly on its frame. The movie's end is one frame after its last frame starts.
        let time = ((time * frames_per_second * 1e6).round() / 1e6).min((frame_count - 1).into());
        TrackKey { time, ease: ease.map_or(zoom.ease * zoom.fps, |ease| ease * frames_per_second), value: 0.0 }
    };
    let mut keys: Vec<_> = zoom.timeline.keys.iter().filter_map(|key| Some((key, get_value(key)?))).collect();
    keys.sort_by(|(a, _), (b, _)| a.time.total_cmp(&b.time));
    let start_ease = zoom.timeline.keys.iter().filter(|key| key.time == 0.0).find_map(|key| key.ease);
    let start = keys.first().is_none_or(|(key, _)| key.time > 0.0).then(|| (create_key(0.0, start_ease), None));
    start
        .into_iter()
        .chain(keys.into_iter().map(|(key, value)| (create_key(key.time, key.ease), Some(value))))
        .collect()
}

/// A track through `keys`, from `start` unless they set that. With no value in them, it ends at zero in the last frame.
fn build_camera_track(mut keys: Vec<(TrackKey, Option<f64>)>, start: f64, frame_count: u32) -> Track {
    if let [(first, None)] = keys[..] {
        keys.push((TrackKey { time: (frame_count - 1).into(), ..first }, Some(0.0)));
    }
    Track::new(keys.into_iter().map(|(key, value)| TrackKey { value: value.unwrap_or(start), ..key }).collect())
}

impl Camera {
    pub fn new(scene: &Scene, zoom: &Zoom) -> Result<Self> {
        const MAX_FRAMES: f64 = 9_999_999.0;
        scene.validate()?;
        if scene.appearance.shader.is_some() {
            return Err(Error::invalid("shader", "custom", "a movie has only the built-in coloring"));
        }
        limits::check_range("fps", zoom.fps, 0.01..=1000.0)?;
        let frames = (zoom.fps * zoom.seconds).round();
        if !(1.0..=MAX_FRAMES).contains(&frames) {
            return Err(Error::invalid("seconds", zoom.seconds, format!("must give from 1 to {MAX_FRAMES} frames")));
        }
        let frame_count = frames as u32;
        limits::check_range("ease", zoom.ease, 0.0..=1e9)?;
        limits::check_range("spin", zoom.spin, -1e9..=1e9)?;
        let timeline = &zoom.timeline;
        timeline.validate()?;
        let scene_zoom = scene.viewport.zoom();
        let check_zoom = |name: &str, value: &Decimal| {
            let reason = || format!("must be from 1e{} to the scene's zoom", limits::ZOOM_EXPONENTS.start());
            (value <= scene_zoom && limits::check_zoom(value).is_ok())
                .ok_or_else(|| Error::invalid(name, value, reason()))
        };
        zoom.from.iter().try_for_each(|from| check_zoom("from", from))?;
        for (index, key) in timeline.keys.iter().enumerate() {
            if let Some(KeyZoom::Value(value)) = &key.zoom {
                check_zoom("zoom", value).map_err(add_key_number(index))?;
            }
        }

        let opening = Opening::new(scene, zoom.size, timeline.opening);
        let to_octaves = |key_zoom: &KeyZoom| match key_zoom {
            KeyZoom::WholeSet => opening.start_octaves,
            KeyZoom::Scene => 0.0,
            KeyZoom::Value(value) => (value.log2() - scene_zoom.log2()).min(0.0),
        };
        let start_octaves = to_octaves(&zoom.from.clone().map_or(KeyZoom::WholeSet, KeyZoom::Value));
        let zoom_keys = collect_keys(zoom, frame_count, |key| key.zoom.as_ref().map(to_octaves));
        let start_degrees = if timeline.keys.iter().any(|key| key.rotation.is_some()) { 0.0 } else { -zoom.spin };
        let mut appearance = AppearanceTracks::new(scene.appearance.clone());
        for name in timeline.keys.iter().flat_map(|key| key.appearance.keys()).collect::<BTreeSet<_>>() {
            appearance.add_track(name, collect_keys(zoom, frame_count, |key| key.appearance.get(name)))?;
        }
        Ok(Self {
            frame_count,
            start_octaves,
            size: zoom.size,
            opening,
            motion_blur: timeline.motion_blur,
            octaves: build_camera_track(zoom_keys, start_octaves, frame_count),
            degrees: build_camera_track(
                collect_keys(zoom, frame_count, |key| key.rotation),
                start_degrees,
                frame_count,
            ),
            appearance,
        })
    }

    pub fn get_appearance(&self, frame: u32) -> Result<Appearance> {
        self.appearance.evaluate(frame.into())
    }

    pub fn get_pose(&self, frame: u32) -> CameraPose {
        /// The interval between the skews of maps, in octaves of stretch.
        const UNSKEW_STEP: f64 = 0.25;
        /// The longest blur on each side of a frame, in octaves of zoom or of stretch. The map's window allows for it.
        const MAX_BLUR_OCTAVES: f64 = 0.125;
        let time = f64::from(frame);
        let octaves = self.octaves.evaluate(time);
        let map_unskew = (self.opening.get_unskew(octaves) / UNSKEW_STEP).round() * UNSKEW_STEP;
        let get_subframe = |time: f64| {
            // In a movie of one frame, the keys coincide.
            let time = time.max(0.0);
            let subframe_octaves = self.octaves.evaluate(time);
            let to_map = self.opening.get_relative_transform(self.opening.get_unskew(subframe_octaves) - map_unskew)
                * (octaves - subframe_octaves).exp2();
            let pan = self.opening.get_pan(subframe_octaves) * f64::from(self.size.height());
            DAffine2::from_mat2_translation(
                to_map * DMat2::from_angle(self.degrees.evaluate(time).to_radians()),
                to_map * pan,
            )
        };
        let half_size = DVec2::new(self.size.width().into(), self.size.height().into()) / 2.0;
        let corners = [half_size, -half_size, half_size.with_x(-half_size.x), half_size.with_y(-half_size.y)];
        let is_within_limit = |time: f64| {
            let other = self.octaves.evaluate(time.max(0.0));
            let unskew_change = self.opening.get_unskew(other) - self.opening.get_unskew(octaves);
            (other - octaves).abs().max(unskew_change.abs()) <= MAX_BLUR_OCTAVES
        };
        let mut half_shutter = self.motion_blur / 2.0;
        while !(is_within_limit(time - half_shutter) && is_within_limit(time + half_shutter)) {
            half_shutter *= 0.9;
        }
        let [first, last] = [time - half_shutter, time + half_shutter].map(get_subframe);
        let get_distance = |corner| first.transform_point2(corner).distance(last.transform_point2(corner));
        let count = corners.map(get_distance).into_iter().fold(1.0, f64::max).ceil().min(MAX_SUBFRAME_COUNT as f64);
        let get_time = |index: u32| time + half_shutter * (f64::from(2 * index + 1) / count - 1.0);
        let subframes: Vec<_> = (0..count as u32).map(get_time).map(get_subframe).collect();
        let radii =
            subframes.iter().flat_map(|subframe| corners.map(|corner| subframe.transform_point2(corner).length()));
        CameraPose {
            octaves,
            degrees: self.degrees.evaluate(time),
            map_transform: self.opening.get_transform(map_unskew),
            max_radius: radii.fold(0.0, f64::max),
            subframes,
        }
    }

    /// The scene that `frame` shows, given the scene that the movie zooms into.
    pub fn build_scene(&self, target: &Scene, frame: u32) -> Result<Scene> {
        let view = &target.viewport;
        let octaves = self.octaves.evaluate(frame.into());
        let zoom = view.zoom() * Decimal::from_log10(octaves * LOG10_2).unwrap_or_default();
        let min_zoom = Decimal::power_of_ten(*limits::ZOOM_EXPONENTS.start());
        let zoom = if octaves < 0.0 { zoom.rounded_to_digits(12).clamp(min_zoom, view.zoom().clone()) } else { zoom };
        let transform = self.opening.get_transform(self.opening.get_unskew(octaves));
        let mut viewport = Viewport::new(view.center().clone(), zoom)?.with_transform(transform);
        let pan = self.opening.get_pan(octaves);
        if pan != DVec2::ZERO {
            viewport.pan(Offset { x: -pan.x, y: -pan.y })?;
        }
        let viewport =
            viewport.with_transform(transform.after(Transform::rotation(self.degrees.evaluate(frame.into()))?)?);
        Ok(Scene { viewport, appearance: self.get_appearance(frame)?, ..target.clone() })
    }
}
