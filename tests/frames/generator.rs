//! Seeded frames where perturbation is hardest: slow, nearly periodic orbits that differ from the reference's.

use std::f64::consts::TAU;
use std::ops::Range;

use fastrand::Rng;
use infinity_engine::number::{Decimal, Point};
use infinity_engine::orbit::find_minibrot;
use infinity_engine::{Offset, Progress, Renderer, Scene, Screen, Size, Transform, Viewport};
use num_complex::Complex64;

/// Bounds the time that direct iteration of a frame takes.
const MAX_ITERATIONS: u64 = 60_000;
/// The deepest zoom that the oracle resolves, as a power of ten.
const MAX_DEPTH: f64 = 17.0;

#[derive(Clone, Copy, Debug)]
pub enum FrameKind {
    BulbNeck,
    MinibrotEdge,
    Cusp,
    SiegelDisk,
    ThinStrip,
    /// The center escapes after a fraction of the iterations that other pixels take.
    ShortReference,
    NearlyParabolicJulia,
}

const KINDS: [FrameKind; 7] = {
    use FrameKind::*;
    [BulbNeck, MinibrotEdge, Cusp, SiegelDisk, ThinStrip, ShortReference, NearlyParabolicJulia]
};

pub struct Frame {
    pub kind: FrameKind,
    pub scene: Scene,
    pub size: Size,
}

fn sample_uniform(rng: &mut Rng, range: Range<f64>) -> f64 {
    range.start + (range.end - range.start) * rng.f64()
}

fn to_point(c: Complex64) -> Point {
    Point { re: Decimal::from_f64(c.re).unwrap(), im: Decimal::from_f64(c.im).unwrap() }
}

fn create_scene(center: Complex64, height: f64) -> Scene {
    Scene::new(Viewport::new(to_point(center), Decimal::from_f64(4.0 / height).unwrap()).unwrap())
}

/// The parameter whose fixed point has the multiplier `radius * exp(i TAU turns)`.
fn get_cardioid_point(radius: f64, turns: f64) -> Complex64 {
    let multiplier = Complex64::from_polar(radius, TAU * turns);
    multiplier / 2.0 - multiplier * multiplier / 4.0
}

/// A point in the gap beside the root of a bulb, and about the width of that gap.
fn choose_neck(rng: &mut Rng) -> (Complex64, f64) {
    let denominator = if rng.bool() { 2 } else { rng.u32(3..14) };
    let turns = f64::from(rng.u32(1..denominator)) / f64::from(denominator);
    let angle =
        10f64.powf(sample_uniform(rng, -3.9..-1.7)) * if rng.bool() { 1.0 } else { -1.0 } / f64::from(denominator);
    let gap = (angle * f64::from(denominator)).powi(2) / 2.0;
    let radius = 1.0 + gap * sample_uniform(rng, 0.1..0.6);
    match denominator {
        2 if rng.u32(0..3) == 0 => (Complex64::from_polar(radius / 4.0, TAU / 2.0 + angle) - 1.0, gap / 4.0),
        _ => (get_cardioid_point(radius, turns + angle / TAU), gap),
    }
}

/// Zooms by `decades` toward the boundary, at pixels of about the given quantile of counts.
fn zoom_to_boundary(mut scene: Scene, decades: f64, quantile: f64, rng: &mut Rng) -> Scene {
    let size = Size::new(24, 24).unwrap();
    let get_depth = |scene: &Scene| scene.viewport.zoom().log2() * 2f64.log10();
    let depth = (get_depth(&scene) + decades).min(MAX_DEPTH);
    while get_depth(&scene) < depth {
        let mut probe = scene.clone();
        probe.iterations = Some(MAX_ITERATIONS / 2);
        probe.appearance.distance = 1.0;
        let field = Renderer::cpu().field(&probe, size).unwrap();
        let get_candidate = |(x, y)| {
            let [right, down] = field.distance(x, y)?.vector;
            (right.hypot(down) < 1.0).then_some((field.smooth(x, y)?, x, y))
        };
        let pixels = (0..size.height()).flat_map(|y| (0..size.width()).map(move |x| (x, y)));
        let mut candidates: Vec<_> = pixels.filter_map(get_candidate).collect();
        candidates.sort_by(|a, b| a.0.total_cmp(&b.0));
        let index = (quantile * sample_uniform(rng, 0.5..1.0) * candidates.len() as f64) as usize;
        let Some(&(_, x, y)) = candidates.get(index) else { break };
        let target = Screen::from(size).at_pixel(f64::from(x) + 0.5, f64::from(y) + 0.5);
        scene.viewport.pan(Offset { x: -target.x, y: -target.y }).unwrap();
        scene.viewport.zoom_about(Offset::CENTER, sample_uniform(rng, 2.0..7.0)).unwrap();
    }
    scene
}

/// A view of a minibrot's counterpart of the square of `height` about `center`.
fn choose_minibrot_view(rng: &mut Rng, center: Complex64, height: f64) -> Scene {
    loop {
        let scene = zoom_to_boundary(Scene::default(), sample_uniform(rng, 0.5..6.0), rng.f64(), rng);
        let Ok(minibrot) = find_minibrot(&scene, Size::new(64, 64).unwrap(), &Progress::new()) else { continue };
        let scale = minibrot.size.to_complex();
        if minibrot.period < 1200 && scale.norm() * height > 10f64.powf(-MAX_DEPTH) {
            let zoom = Decimal::from_f64(4.0 / (scale.norm() * height)).unwrap();
            return Scene::new(Viewport::new(&minibrot.nucleus + &to_point(scale * center), zoom).unwrap());
        }
    }
}

fn choose_scene(kind: FrameKind, rng: &mut Rng) -> Scene {
    let scale = 10f64.powf(sample_uniform(rng, -1.5..1.5));
    match kind {
        FrameKind::BulbNeck => {
            let (center, gap) = choose_neck(rng);
            zoom_to_boundary(create_scene(center, gap * scale), sample_uniform(rng, -3.0..4.0), rng.f64(), rng)
        }
        FrameKind::MinibrotEdge | FrameKind::ThinStrip => {
            let center = get_cardioid_point(sample_uniform(rng, 1.0..1.3), rng.f64());
            let scene = choose_minibrot_view(rng, center, scale);
            zoom_to_boundary(scene, sample_uniform(rng, -2.0..3.0), rng.f64(), rng)
        }
        FrameKind::Cusp => {
            let is_minibrot = rng.bool();
            let distance = 10f64.powf(sample_uniform(rng, if is_minibrot { -3.0..-1.0 } else { -7.5..-3.0 }));
            let center = Complex64::new(0.25 + distance, 0.0);
            let height = 4.0 * distance.powf(1.5) * scale;
            let scene =
                if is_minibrot { choose_minibrot_view(rng, center, height) } else { create_scene(center, height) };
            zoom_to_boundary(scene, sample_uniform(rng, -3.0..5.0), rng.f64(), rng)
        }
        FrameKind::SiegelDisk => {
            // A continued fraction with small terms.
            let turns = (0..24).fold(0.0, |tail, _| 1.0 / (f64::from(rng.u32(1..4)) + tail));
            let center = get_cardioid_point(1.0, turns);
            if rng.bool() {
                return create_scene(center, 10f64.powf(sample_uniform(rng, -7.0..-2.0)));
            }
            let mut scene = create_scene(Complex64::ZERO, 10f64.powf(sample_uniform(rng, -3.0..0.5)));
            scene.julia = Some(to_point(center));
            zoom_to_boundary(scene, sample_uniform(rng, -3.0..9.0), rng.f64(), rng)
        }
        FrameKind::ShortReference => {
            let (center, gap) = choose_neck(rng);
            let mut scene = zoom_to_boundary(create_scene(center, gap), sample_uniform(rng, 0.0..6.0), 0.3, rng);
            scene
                .viewport
                .pan(Offset { x: sample_uniform(rng, -0.8..0.8), y: sample_uniform(rng, -0.4..0.4) })
                .unwrap();
            scene
        }
        FrameKind::NearlyParabolicJulia => {
            let mut scene = create_scene(Complex64::ZERO, 2.5);
            scene.julia = Some(to_point(choose_neck(rng).0));
            zoom_to_boundary(scene, sample_uniform(rng, -2.0..12.0), rng.f64(), rng)
        }
    }
}

/// Four times the highest count on a coarse grid, up to [`MAX_ITERATIONS`]. The automatic limit would take as long
/// as the rest of the test, on counts far above that.
fn choose_iteration_limit(scene: &Scene, size: Size) -> u64 {
    const MIN_ITERATIONS: u64 = 1024;
    let mut probe = scene.clone();
    probe.iterations = Some(MAX_ITERATIONS);
    let height = (size.height() / 6).max(1);
    let grid = Size::new((size.width() * height / size.height()).min(1024), height).unwrap();
    let counts = Renderer::cpu().field(&probe, grid).unwrap().smooth_counts().flatten().reduce(f64::max);
    counts.map_or(MAX_ITERATIONS, |count| ((4.0 * count) as u64).clamp(MIN_ITERATIONS, MAX_ITERATIONS))
}

/// The frames of one seed, all of one kind. A caller takes the first that has enough resolved pixels.
pub fn generate_frames(seed: u64) -> impl Iterator<Item = Frame> {
    let kind = KINDS[seed as usize % KINDS.len()];
    let mut rng = Rng::with_seed(seed);
    std::iter::repeat_with(move || {
        let mut scene = choose_scene(kind, &mut rng);
        let size = match kind {
            FrameKind::ThinStrip if rng.bool() => Size::new(8000, 3),
            FrameKind::ThinStrip => Size::new(3456, 6),
            _ => Size::new(192, 108),
        };
        let size = size.unwrap();
        if matches!(kind, FrameKind::ThinStrip) {
            let factor = 10f64.powf(sample_uniform(&mut rng, 1.0..3.0));
            scene.viewport.zoom_about(Offset::CENTER, factor).unwrap();
        }
        if rng.bool() {
            scene.viewport = scene.viewport.with_transform(Transform::rotation(360.0 * rng.f64()).unwrap());
        }
        scene.iterations = Some(choose_iteration_limit(&scene, size));
        Frame { kind, scene, size }
    })
}
