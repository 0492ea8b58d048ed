//! The CPU backend: packets of eight samples in SIMD lanes, on all cores.

mod baseline;
pub(crate) mod colorize;
mod delta;
mod direct;
mod escape;
mod kernels;
mod lanes;
mod line;
mod orbit_source;
mod packet;
mod perturbation;
#[cfg(test)]
mod tests;
mod unscaled;

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use glam::{DVec2, UVec2};

pub(crate) use crate::cpu::escape::SampleResult;
use crate::cpu::lanes::LANES;
use crate::diagnostics::Counts;
use crate::error::{Error, Result};
use crate::geometry::Tile;
use crate::orbit::reference::Reference;
use crate::parallel;
use crate::progress::{Progress, Stage};
use crate::samples::params::{IterationParams, PrecisionStrategy};
use crate::samples::texel::Texel;

/// A packet's shape. Packets are aligned to the image, so no sample depends on the tiling.
const PACKET_COLUMNS: u32 = 4;
const PACKET_ROWS: u32 = 2;

/// Iterates `positions` by `f64` perturbation, or in double-double for exact precision.
pub(crate) async fn probe(
    params: &IterationParams,
    positions: &[DVec2],
    progress: &Progress,
) -> Result<(Vec<SampleResult>, Counts)> {
    let run_packet = |first: usize| {
        let mut counts = Counts::default();
        let length = LANES.min(positions.len() - first);
        let padded = std::array::from_fn(|lane| positions[first + lane % length]);
        progress.check_cancelled()?;
        let results = match &params.strategy {
            PrecisionStrategy::Exact(reference) => {
                padded.map(|position| kernels::run_double_double(params, reference, position, &mut counts))
            }
            PrecisionStrategy::Perturbation { reference, .. } | PrecisionStrategy::Baseline(reference, _) => {
                get_f64_kernel(params)(params, reference, &padded, &mut counts)
            }
        };
        Ok::<_, Error>((results, counts))
    };
    let starts = (0..positions.len()).step_by(LANES);
    let packets = if progress.is_time_sliced() {
        progress.map(starts.collect(), 1, run_packet).await?
    } else {
        parallel::map_adaptive(starts, run_packet)
    };
    let mut results = Vec::new();
    let mut counts = Counts::default();
    for packet in packets {
        let (packet_results, packet_counts) = packet?;
        results.extend(packet_results);
        counts += packet_counts;
    }
    results.truncate(positions.len());
    Ok((results, counts))
}

/// Whether the sample at `x`, `y` is needed.
pub(crate) type SampleMask<'a> = &'a (dyn Fn(u32, u32) -> bool + Sync);

/// The texels of `tile`, row by row.
pub(crate) async fn iterate(params: &IterationParams, tile: Tile, progress: &Progress) -> Result<(Vec<Texel>, Counts)> {
    iterate_masked(params, tile, &|_, _| true, progress).await
}

/// [`iterate`], but a packet stays pending if `mask` rejects all its samples.
pub(crate) async fn iterate_masked(
    params: &IterationParams,
    tile: Tile,
    mask: SampleMask<'_>,
    progress: &Progress,
) -> Result<(Vec<Texel>, Counts)> {
    /// A whole row of packets takes too long for a time slice.
    const SLICED_BAND_WIDTH: u32 = 4 * PACKET_COLUMNS;
    let mut texels: Vec<Texel> = bytemuck::zeroed_vec(tile.area() as usize * params.layout.texel_count());
    let band_width = if progress.is_time_sliced() { SLICED_BAND_WIDTH } else { tile.width };
    let bands = split_into_bands(&mut texels, params.layout.texel_count(), tile, band_width);
    let mut counts = Counts::default();
    let started_count = AtomicU32::new(0);
    let band_count = bands.len() as f64;
    let run_band = |band| {
        progress.report(Stage::Pixels, f64::from(started_count.fetch_add(1, Relaxed)) / band_count)?;
        iterate_band(params, band, mask, progress)
    };
    for band_counts in progress.map(bands, 1, run_band).await? {
        counts += band_counts?;
    }
    Ok((texels, counts))
}

fn get_f64_kernel(
    params: &IterationParams,
) -> fn(&IterationParams, &Reference, &[DVec2; LANES], &mut Counts) -> [SampleResult; LANES] {
    match (params.formula.is_quadratic(), params.layout.has_distance) {
        (true, false) => kernels::run_f64::<0, false>,
        (true, true) => kernels::run_f64::<1, false>,
        (false, false) => kernels::run_f64::<0, true>,
        (false, true) => kernels::run_f64::<2, true>,
    }
}

/// The output of one task: texels within one row of packets. The second row may be empty.
struct Band<'a> {
    origin: UVec2,
    rows: [&'a mut [Texel]; PACKET_ROWS as usize],
}

fn split_into_bands(texels: &mut [Texel], texel_count: usize, tile: Tile, width: u32) -> Vec<Band<'_>> {
    let length = width as usize * texel_count;
    let mut rows = texels.chunks_mut(tile.width as usize * texel_count).zip(tile.y..).peekable();
    let mut bands = Vec::new();
    while let Some((row, y)) = rows.next() {
        let second_row = rows.next_if(|(_, y)| !y.is_multiple_of(PACKET_ROWS)).map_or_default(|(row, _)| row);
        let mut second_parts = second_row.chunks_mut(length);
        for (part, x) in row.chunks_mut(length).zip((tile.x..).step_by(width as usize)) {
            bands.push(Band { origin: UVec2::new(x, y), rows: [part, second_parts.next().unwrap_or_default()] });
        }
    }
    bands
}

fn iterate_band(
    params: &IterationParams,
    Band { origin, mut rows }: Band,
    mask: SampleMask,
    progress: &Progress,
) -> Result<Counts> {
    let mut counts = Counts::default();
    let texel_count = params.layout.texel_count();
    let right = origin.x + (rows[0].len() / texel_count) as u32;
    let top = origin.y - origin.y % PACKET_ROWS;
    for left in (origin.x - origin.x % PACKET_COLUMNS..right).step_by(PACKET_COLUMNS as usize) {
        progress.check_cancelled()?;
        let samples: [_; LANES] = std::array::from_fn(|lane| {
            UVec2::new(left + lane as u32 % PACKET_COLUMNS, top + lane as u32 / PACKET_COLUMNS)
        });
        if !samples.iter().any(|sample| mask(sample.x, sample.y)) {
            continue;
        }
        let positions = samples.map(|sample| sample.as_dvec2() + 0.5);
        let results = if params.allow_direct_f64 {
            Some(kernels::run_direct(params, &positions, &mut counts))
        } else {
            let kernel = get_f64_kernel(params);
            params.strategy.reference().map(|reference| kernel(params, reference, &positions, &mut counts))
        };
        for (lane, sample) in samples.into_iter().enumerate() {
            let UVec2 { x, y } = sample.wrapping_sub(origin);
            let Some(row) = rows.get_mut(y as usize).filter(|row| x < right - origin.x && !row.is_empty()) else {
                continue;
            };
            let mut result = results.map_or_default(|results| results[lane]);
            let needs_exact_pass = results.is_none() || result.texel.state == Texel::GLITCHED;
            match params.strategy.exact_reference().filter(|_| needs_exact_pass) {
                Some(reference) => {
                    result = kernels::run_double_double(params, reference, positions[lane], &mut counts);
                    counts.wide += 1;
                }
                None if params.allow_direct_f64 => counts.direct += 1,
                None => counts.float += 1,
            }
            row[x as usize * texel_count] = result.texel;
            if params.layout.has_distance {
                row[x as usize * texel_count + 1] = bytemuck::cast(result.distance);
            }
        }
    }
    Ok(counts)
}
