//! Images to compare, and the flat renders that they are compared with.

use bevy::prelude::*;
use bevy_infinity::infinity_engine::{ColorRange, Curve, Renderer, Scene, Size};

/// The Misiurewicz point i at a zoom of 1e25, with a fixed color range. It has detail at every scale, and low counts.
pub fn create_deep_scene() -> Scene {
    let mut scene: Scene = "version = 1\nre = 0\nim = 1\nzoom = 1e25\niterations = 500".parse().unwrap();
    scene.appearance.range = Some(ColorRange { start: 66.0, unit: 1.0 });
    scene.appearance.curve = Curve::Linear;
    scene.appearance.cycle = 8.0;
    scene
}

/// 8-bit sRGB pixels, row by row.
#[derive(Clone)]
pub struct Pixels {
    pub size: UVec2,
    pub rgba: Vec<u8>,
}

impl Pixels {
    pub fn render_flat(scene: &Scene, size: UVec2) -> Self {
        let scene = &scene.clone().with_samples(1);
        Self { size, rgba: Renderer::cpu().render(scene, Size::new(size.x, size.y).unwrap()).unwrap().rgba }
    }

    pub fn crop(&self, x: u32, y: u32, size: UVec2) -> Self {
        let rows = self.rgba.chunks(4 * self.size.x as usize).skip(y as usize).take(size.y as usize);
        Self { size, rgba: rows.flat_map(|row| &row[4 * x as usize..][..4 * size.x as usize]).copied().collect() }
    }

    /// The mean of the color channels.
    pub fn get_brightness(&self) -> f64 {
        let sum: f64 = self.rgba.chunks(4).flat_map(|pixel| &pixel[..3]).map(|&level| f64::from(level)).sum();
        sum / f64::from(3 * self.size.element_product())
    }

    /// The fraction of the pixels in which a color channel differs by more than dithering and rounding explain.
    pub fn get_mismatch_fraction(&self, other: &Self) -> f64 {
        const TOLERANCE: u8 = 3;
        assert_eq!(self.size, other.size);
        let is_mismatch = |(a, b): &(&[u8], &[u8])| (0..3).any(|channel| a[channel].abs_diff(b[channel]) > TOLERANCE);
        let mismatch_count = self.rgba.chunks(4).zip(other.rgba.chunks(4)).filter(is_mismatch).count();
        mismatch_count as f64 / f64::from(self.size.element_product())
    }

    /// Allows for 1% of the pixels, since counts are chaotic next to the set.
    #[track_caller]
    pub fn assert_matches(&self, expected: &Self) {
        let fraction = self.get_mismatch_fraction(expected);
        assert!(fraction < 0.01, "{:.1}% of the pixels differ", 100.0 * fraction);
        let size = expected.size - 1;
        let detail = expected.crop(0, 0, size).get_mismatch_fraction(&expected.crop(1, 1, size));
        assert!(detail > 0.2, "only {:.1}% of the pixels would reveal a shift by one pixel", 100.0 * detail);
    }
}
