//! OpenEXR, with the raw channels that Kalles Fraktaler and zoomasm read.

use std::io::{self, BufWriter, Seek, Write};
use std::path::Path;

use exr::prelude::{
    AnyChannel, AnyChannels, AttributeValue, Encoding, FlatSamples, Image, Layer, LayerAttributes, Text, WritableImage,
    f16,
};
use palette::Srgb;
use rayon::prelude::*;

use super::bands::{render_bands, with_progress_range};
use crate::error::Result;
use crate::files::OutputFile;
use crate::geometry::Size;
use crate::image::Depth;
use crate::limits;
use crate::render::Renderer;
use crate::samples::field::Field;
use crate::scene::Scene;

/// Added to every count, and stored in the `IterationsBias` attribute.
pub(super) const BIAS: u32 = 1024;
/// Converts a smooth count to Kalles Fraktaler's at an escape radius of 256, so that `N` changes where `T` jumps.
pub(super) const COUNT_SHIFT: f64 = 2.0;
pub(super) const SCENE_ATTRIBUTE: &str = "InfinityEngine";
pub(super) const BYTES_PER_PIXEL: usize = 30;

/// The planes of a raw image, filled row by row.
#[derive(Default)]
pub(super) struct RawImage {
    count_low: Vec<u32>,
    count_high: Vec<u32>,
    count_fraction: Vec<f32>,
    distance_x: Vec<f32>,
    distance_y: Vec<f32>,
    angle: Vec<f32>,
    color: [Vec<f16>; 3],
}

/// The scene with one sample per pixel and distance estimation on. Its counts are unchanged.
pub(super) fn with_distances(scene: &Scene) -> Scene {
    let mut scene = Scene { samples: 1, ..scene.clone() };
    scene.appearance.distance = 1.0;
    scene
}

impl RawImage {
    /// Appends a field's rows. `to_file` converts a distance vector, right and down, to the file's `DEX` and `DEY`.
    pub fn push_field(&mut self, field: &Field, to_file: impl Fn([f32; 2]) -> [f32; 2] + Sync) {
        let width = field.size().width() as usize;
        let positions =
            (0..field.size().area() as usize).into_par_iter().map(|i| ((i % width) as u32, (i / width) as u32));
        let counts = positions.clone().map(|(x, y)| Some(field.smooth(x, y)? + COUNT_SHIFT + f64::from(BIAS)));
        let integers = counts.clone().map(|count| count.map_or(u64::MAX, |count| count as u64));
        self.count_low.par_extend(integers.clone().map(|count| count as u32));
        self.count_high.par_extend(integers.map(|count| (count >> u32::BITS) as u32));
        self.count_fraction.par_extend(counts.map(|count| count.map_or(0.0, |count| count.fract() as f32)));
        let estimates = positions.map(|(x, y)| field.distance(x, y));
        let vectors = estimates.clone().map(|estimate| estimate.map_or([0.0; 2], |estimate| to_file(estimate.vector)));
        self.distance_x.par_extend(vectors.clone().map(|[x, _]| x));
        self.distance_y.par_extend(vectors.map(|[_, y]| y));
        self.angle.par_extend(estimates.map(|estimate| estimate.map_or(0.0, |estimate| estimate.angle)));
    }

    /// Writes the image to `file`. `scene.iterations` must be `Some`.
    pub fn write(self, file: impl Write + Seek, size: Size, scene: &Scene) -> io::Result<()> {
        /// A smooth count may exceed the limit by the steps to the bailout radius.
        const OVERSHOOT: u32 = 128;
        let iterations = scene.iterations.unwrap_or_default();
        let Self { count_low, count_high, count_fraction, distance_x, distance_y, angle, color } = self;
        let mut channels = match u32::try_from(iterations + u64::from(BIAS + OVERSHOOT)) {
            Ok(_) => vec![("N", FlatSamples::U32(count_low))],
            Err(_) => vec![("N0", FlatSamples::U32(count_low)), ("N1", FlatSamples::U32(count_high))],
        };
        channels.extend(
            ["NF", "T", "DEX", "DEY"]
                .into_iter()
                .zip([count_fraction, angle, distance_x, distance_y].map(FlatSamples::F32)),
        );
        channels
            .extend(["R", "G", "B"].into_iter().zip(color.map(FlatSamples::F16)).filter(|(_, plane)| plane.len() > 0));
        let to_text = |text: String| AttributeValue::Text(Text::from_slice_unchecked(text.as_bytes()));
        let to_number =
            |value: u64| i32::try_from(value).map_or_else(|_| to_text(value.to_string()), AttributeValue::I32);
        let mut attributes = LayerAttributes::default();
        attributes.other.extend([
            ("Iterations".into(), to_number(iterations)),
            ("IterationsBias".into(), to_number(BIAS.into())),
            (SCENE_ATTRIBUTE.into(), to_text(scene.to_string())),
        ]);
        let channels =
            AnyChannels::sort(channels.into_iter().map(|(name, plane)| AnyChannel::new(name, plane)).collect());
        let dimensions = (size.width() as usize, size.height() as usize);
        let image = Image::from_layer(Layer::new(dimensions, attributes, Encoding::SMALL_LOSSLESS, channels));
        let mut file = BufWriter::new(file);
        image.write().to_buffered(&mut file).map_err(io::Error::other)?;
        file.flush()
    }
}

pub(super) fn save(renderer: &mut Renderer, scene: &Scene, size: Size, path: &Path) -> Result<()> {
    limits::check_frame(size.area(), BYTES_PER_PIXEL)?;
    let output = OutputFile::create(path)?;
    let mut raw = RawImage::default();
    let mut plan = renderer.plan(scene, size)?;
    let to_linear = |level: u16| f16::from_f32(Srgb::new(level, 0, 0).into_format::<f32>().into_linear::<f32>().red);
    let linear_lut: Vec<_> = (0..=u16::MAX).into_par_iter().map(to_linear).collect();
    let color_fraction = 1.0 - 1.0 / f64::from(1 + plan.get_max_samples_per_axis().pow(2));
    with_progress_range(renderer, 0.0..color_fraction, |renderer| {
        render_bands(renderer, &mut plan, 0..size.height(), 0, 1, |renderer, plan, band| {
            let image = renderer.render_tile(plan, band, Depth::Sixteen)?;
            for (channel, plane) in raw.color.iter_mut().enumerate() {
                let levels = image.rgba.as_chunks().0.par_chunks_exact(4).map(|pixel| pixel[channel]);
                plane.par_extend(levels.map(|level| linear_lut[usize::from(u16::from_le_bytes(level))]));
            }
            Ok(())
        })
    })?;
    // The raw channels have one sample at each pixel center, regardless of `scene.samples`.
    let pinned = plan.scene().clone();
    plan = renderer.plan(&with_distances(&pinned), size)?;
    with_progress_range(renderer, color_fraction..1.0, |renderer| {
        render_bands(renderer, &mut plan, 0..size.height(), 0, 1, |renderer, plan, band| {
            raw.push_field(&renderer.field_tile(plan, band)?, |[right, down]| [right, -down]);
            Ok(())
        })
    })?;
    output.commit(|file| raw.write(file, size, &pinned))
}
