//! Reads the raw channels that `exr.rs` writes, a few rows at a time.

use std::fs::File;
use std::io::BufReader;
use std::ops::Range;
use std::path::Path;

use exr::block::reader::{ChunksReader, Reader};
use exr::meta::attribute::{SampleType, Text};
use glam::Vec2;
use rayon::prelude::*;

use super::exr::{BIAS, COUNT_SHIFT, SCENE_ATTRIBUTE};
use crate::error::{Error, Result};
use crate::geometry::Size;
use crate::samples::layout::SampleLayout;
use crate::samples::texel::{DistanceTexel, Texel};

/// The channels of a sample. The low word of the count is `N0` if there is a high word.
const CHANNELS: [&[&str]; 6] = [&["N", "N0"], &["N1"], &["NF"], &["T"], &["DEX"], &["DEY"]];
const HIGH_WORD: usize = 1;

pub(super) struct RawReader<'a> {
    path: &'a Path,
    pub size: Size,
    /// The index in the file of each of [`CHANNELS`].
    indices: [Option<usize>; CHANNELS.len()],
}

impl<'a> RawReader<'a> {
    pub const LAYOUT: SampleLayout = SampleLayout { has_distance: true };

    pub fn open(path: &'a Path) -> Result<Self> {
        let reader = open_file(path)?;
        let unsupported =
            || Error::Syntax("expected an EXR with raw channels, as `render` writes".into()).in_file(path);
        let [header] = reader.headers() else { return Err(unsupported()) };
        let indices = CHANNELS.map(|names| {
            let is_named = |name: &Text| names.iter().any(|known| name.eq(known));
            header
                .channels
                .list
                .iter()
                .position(|channel| is_named(&channel.name) && channel.sample_type != SampleType::F16)
        });
        let has_channels = indices.iter().enumerate().all(|(channel, index)| index.is_some() || channel == HIGH_WORD);
        if !has_channels || !header.own_attributes.other.contains_key(&Text::from(SCENE_ATTRIBUTE)) {
            return Err(unsupported());
        }
        let [width, height] =
            [header.layer_size.0, header.layer_size.1].map(|side| side.try_into().unwrap_or(u32::MAX));
        Ok(Self { path, size: Size::new(width, height).map_err(|error| error.in_file(path))?, indices })
    }

    /// The texels of `rows`, in [`LAYOUT`](Self::LAYOUT).
    pub fn read_rows(&self, rows: Range<u32>) -> Result<Vec<Texel>> {
        let rows = rows.start as usize..rows.end as usize;
        let width = self.size.width() as usize;
        let mut samples = vec![[0; CHANNELS.len()]; rows.len() * width];
        let chunks = open_file(self.path)?.filter_chunks(false, |_, _, block| {
            let top = block.pixel_position.y();
            block.level == exr::math::Vec2(0, 0) && top < rows.end && rows.start < top + block.pixel_size.y()
        });
        let result = chunks.and_then(|chunks| {
            chunks.decompress_parallel(false, |meta_data, block| {
                for line in block.lines(&meta_data.headers[0].channels) {
                    let (x, y) = line.location.position.into();
                    let channel = self.indices.iter().position(|&index| index == Some(line.location.channel));
                    let Some(channel) = channel.filter(|_| rows.contains(&y)) else { continue };
                    for (sample, word) in
                        samples.iter_mut().skip((y - rows.start) * width + x).zip(line.read_samples::<u32>())
                    {
                        sample[channel] = word?;
                    }
                }
                Ok(())
            })
        });
        result.map_err(|cause| to_damage_error(self.path, cause))?;
        let has_high_word = self.indices[HIGH_WORD].is_some();
        Ok(samples
            .into_par_iter()
            .map(|words| decode_sample(words, has_high_word))
            .collect::<Vec<_>>()
            .into_flattened())
    }
}

fn open_file(path: &Path) -> Result<Reader<BufReader<File>>> {
    let file = File::open(path).map_err(|cause| Error::Read { path: path.into(), cause })?;
    exr::block::read(BufReader::new(file), false).map_err(|cause| to_damage_error(path, cause))
}

fn to_damage_error(path: &Path, cause: exr::error::Error) -> Error {
    Error::Syntax(format!("expected an intact EXR image: {cause}")).in_file(path)
}

fn decode_sample([low, high, floats @ ..]: [u32; CHANNELS.len()], has_high_word: bool) -> [Texel; 2] {
    if low == u32::MAX && (high == u32::MAX || !has_high_word) {
        return [Texel { count: 0, state: Texel::INTERIOR }, Texel::default()];
    }
    let [fraction, angle, right, up] = floats.map(f32::from_bits);
    // A smooth count can be negative, and the fraction of a texel can too.
    let shifted = u64::from(high) << u32::BITS | u64::from(low);
    let origin = u64::from(BIAS) + COUNT_SHIFT as u64;
    let remainder = shifted.min(origin) as f64 - origin as f64 + f64::from(fraction.clamp(0.0, 1.0));
    let texel = Texel::escaped(shifted.saturating_sub(origin), remainder.max(1.0 - Texel::FRACTION_BIAS));
    let direction = Vec2::new(right, -up).to_angle() / std::f32::consts::TAU;
    let angles = [direction, angle].map(|turns| (turns * DistanceTexel::FULL_TURN).round() as i32 as u16);
    [texel, bytemuck::cast(DistanceTexel { distance: right.hypot(up).max(0.0), angles })]
}
