//! From RGB to planar YUV on the CPU. `shaders/movie/yuv_kernel.wesl` computes the same on the GPU.

use glam::{U16Vec4, Vec4};
use rayon::prelude::*;

use super::frame::PixelFormat;
use crate::cpu::colorize::get_dither_threshold;
use crate::geometry::Size;

/// For Y, Cb and Cr in 8-bit levels: the weights of red, green and blue by BT.709 in limited range, and the offset.
pub(super) const YUV_MATRIX: [[f32; 4]; 3] = {
    const RED: f32 = 0.2126;
    const GREEN: f32 = 0.7152;
    const BLUE: f32 = 0.0722;
    [
        [219.0 * RED, 219.0 * GREEN, 219.0 * BLUE, 16.0],
        [-112.0 * RED / (1.0 - BLUE), -112.0 * GREEN / (1.0 - BLUE), 112.0, 128.0],
        [112.0, -112.0 * GREEN / (1.0 - RED), -112.0 * BLUE / (1.0 - RED), 128.0],
    ]
};

/// Converts opaque little-endian `rgba` to one of the YUV formats.
pub(super) fn convert_to_yuv(rgba: &[[u16; 4]], size: Size, format: PixelFormat, mut output: &mut [u8]) {
    let [width, height] = [size.width(), size.height()];
    let row_step = format.chroma_row_step().unwrap_or(1);
    let sample_bytes = format.bytes_per_sample();
    let load_pixel = |x: u32, y: u32| {
        let index = y.min(height - 1) as usize * width as usize + x.min(width - 1) as usize;
        U16Vec4::from(rgba[index].map(u16::from_le)).as_ivec4().as_vec4()
    };
    let filter_row = |x: u32, y| load_pixel(x.saturating_sub(1), y) + 2.0 * load_pixel(x, y) + load_pixel(x + 1, y);
    for (plane, weights) in YUV_MATRIX.into_iter().enumerate() {
        let weights = Vec4::from(weights) * sample_bytes.pow(2) as f32 / f32::from(u16::MAX);
        let [plane_width, plane_height] =
            if plane == 0 { [width, height] } else { [width.div_ceil(2), height.div_ceil(row_step)] };
        let row_bytes = plane_width as usize * sample_bytes;
        let rows =
            output.split_off_mut(..row_bytes * plane_height as usize).unwrap_or_default().par_chunks_mut(row_bytes);
        rows.zip(0..plane_height).for_each(|(row, y)| {
            let get_level = |x: u32| {
                let color = match plane {
                    0 => load_pixel(x, y),
                    _ => (filter_row(2 * x, y * row_step) + filter_row(2 * x, (y + 1) * row_step - 1)) / 8.0,
                };
                (color.dot(weights) + get_dither_threshold(x, y) * 0.98 + 0.01) as u16
            };
            match sample_bytes {
                1 => row.iter_mut().zip(0..).for_each(|(sample, x)| *sample = get_level(x) as u8),
                _ => row
                    .as_chunks_mut()
                    .0
                    .iter_mut()
                    .zip(0..)
                    .for_each(|(sample, x)| *sample = get_level(x).to_le_bytes()),
            }
        });
    }
}
