//! Writes an appearance as Kalles Fraktaler's color keys.

use super::automatic_settings::AutomaticSettings;
use super::kalles_colors::{
    ANALYTIC_DIFFERENCES, DISTANCE_METHODS, HIGH_RADIUS, METHODS, MODERN_VERSION, TABLE_ENTRIES, TABLE_LENGTH,
    UNIT_HEIGHT, UNIT_PHASE_STRENGTH, UNSUPPORTED_SETTINGS, get_count_origin,
};
use crate::error::Result;
use crate::scene::{Appearance, Blend, Color, ColorInput, ColorRange, Curve, Scene};

/// The color keys, one per line.
pub(super) fn write(scene: &Scene, warnings: &mut Vec<String>) -> Result<String> {
    let appearance = &scene.appearance;
    let gradient = match Gradient::from_appearance(appearance) {
        None if appearance.input == ColorInput::Count => {
            Some(Gradient::from_samples(appearance, &AutomaticSettings::new(scene)?))
        }
        gradient => gradient,
    };
    Ok(format_keys(appearance, gradient, warnings))
}

/// A `.kfp`: one cycle of the palette, on the program's own start location.
pub(super) fn write_palette(scene: &Scene, _: u32, warnings: &mut Vec<String>) -> Result<String> {
    let keys = format_keys(&scene.appearance, Gradient::from_appearance(&scene.appearance), warnings);
    Ok(format!("Re: 0\nIm: 0\nZoom: 1\nIterations: 1000\n{keys}\nVersion: {MODERN_VERSION}\n").replace('\n', "\r\n"))
}

/// Without a `gradient`, the palette is laid over the logarithm of the count.
fn format_keys(appearance: &Appearance, gradient: Option<Gradient>, warnings: &mut Vec<String>) -> String {
    let Gradient { method, divisor, offset, positions } = gradient.unwrap_or_else(|| {
        warnings.push(format!("the mapping from the {} to the palette does not carry over", appearance.input));
        Gradient::from_cycle(&Appearance::default(), find_method(&METHODS, Curve::Log).unwrap_or_default(), 1.0, 0.0)
    });
    if appearance.slope_shift != 0.0 {
        warnings.push(format!("slope_shift = {} does not carry over", appearance.slope_shift));
    }
    if appearance.relief > 0.0 {
        warnings.push("relief is written as Slopes, which shades differently".into());
    }
    if appearance.distance > 0.0 {
        warnings.push(format!("distance = {} does not carry over", appearance.distance));
    }
    let color_at = |position| Color::from_linear(appearance.palette.linear_at(position, appearance.contrast));
    let stops = appearance.palette.stops();
    let is_even = stops.iter().enumerate().all(|(index, stop)| stop.position == index as f64 / stops.len() as f64);
    let is_unshifted =
        positions.iter().zip(0..).all(|(position, index)| (position * TABLE_LENGTH - f64::from(index)).abs() < 1e-3);
    let is_native =
        appearance.palette.blend() == Blend::Cosine && appearance.contrast == 1.0 && stops.len() <= TABLE_ENTRIES;
    let keys: Vec<_> = if is_native && is_even && is_unshifted {
        stops.iter().map(|stop| stop.color).collect()
    } else {
        positions.into_iter().map(color_at).collect()
    };
    let format_color = |Color([red, green, blue])| format!("{blue},{green},{red},");
    let slope_angle = (180.0 - appearance.light_angle).rem_euclid(360.0);
    let lines = [
        format!("IterDiv: {divisor}\nColorMethod: {method}\nColorOffset: {offset}"),
        format!("Colors: {}", keys.into_iter().map(format_color).collect::<String>()),
        format!("InteriorColor: {}", format_color(appearance.interior)),
        format!("Differences: {ANALYTIC_DIFFERENCES}\nColorPhaseStrength: {}", appearance.phase * UNIT_PHASE_STRENGTH),
        "SmoothMethod: 0\nSmoothingMethod: 0\nBailoutRadiusPreset: 0".into(),
        format!("Slopes: {}\nSlopePower: 50", u8::from(appearance.relief > 0.0)),
        format!("SlopeRatio: {:.0}\nSlopeAngle: {slope_angle:.0}", appearance.relief * 100.0),
        UNSUPPORTED_SETTINGS.map(|(key, default, _)| format!("{key}: {default}")).join("\n"),
    ];
    lines.join("\n")
}

/// A color table, indexed by `method(sample) / divisor + offset`.
struct Gradient {
    method: f64,
    divisor: f64,
    offset: u32,
    /// The palette position of each table entry.
    positions: Vec<f64>,
}

impl Gradient {
    fn from_appearance(appearance: &Appearance) -> Option<Self> {
        match appearance.input {
            ColorInput::Count => Self::from_pinned_range(appearance),
            ColorInput::Distance => Self::from_distance(appearance),
            _ => None,
        }
    }

    /// One palette cycle, if `divisor` and `offset` can express the range. The format's curves have a fixed origin.
    fn from_pinned_range(appearance: &Appearance) -> Option<Self> {
        const TOLERANCE: f64 = 1e-6;
        let ColorRange { start, unit } = appearance.range?;
        let start = start - get_count_origin(HIGH_RADIUS);
        let (scale, shift, error) = match appearance.curve {
            Curve::Linear => (unit, -start / unit, 0.0),
            Curve::SquareRoot | Curve::CubeRoot => (appearance.curve.apply(unit), 0.0, start),
            Curve::Log => (1.0, -unit.ln(), start - unit),
            Curve::LogLog | Curve::Atan => (1.0, 0.0, start.hypot(unit - 1.0)),
            // Kalles Fraktaler 2.15.5 opens `ColorMethod: 11` as linear.
            Curve::FourthRoot => return None,
        };
        let method = find_method(&METHODS, appearance.curve)?;
        (error.abs() <= TOLERANCE).then(|| Self::from_cycle(appearance, method, scale, shift))
    }

    /// One palette cycle, if a distance method can express the input.
    fn from_distance(appearance: &Appearance) -> Option<Self> {
        let method = find_method(&DISTANCE_METHODS, appearance.curve)?;
        let factor = appearance.input_scale * UNIT_HEIGHT;
        Some(match appearance.curve {
            // Exact for a factor of one, and otherwise near the set.
            Curve::Log => Self::from_cycle(appearance, method, 1.0, factor.ln()),
            curve => Self::from_cycle(appearance, method, curve.apply(factor).recip(), 0.0),
        })
    }

    /// One palette cycle, where the appearance's curve is `method(sample) / scale + shift`.
    fn from_cycle(appearance: &Appearance, method: f64, scale: f64, shift: f64) -> Self {
        // `ColorOffset` is an integer, so the table itself is shifted by the remainder.
        let offset = (appearance.offset + shift / appearance.cycle).rem_euclid(1.0) * TABLE_LENGTH;
        Self {
            method,
            divisor: appearance.cycle * scale / TABLE_LENGTH,
            offset: offset.round().rem_euclid(TABLE_LENGTH) as u32,
            positions: Vec::from_fn(TABLE_ENTRIES, |index| (index as f64 + offset - offset.round()) / TABLE_LENGTH),
        }
    }

    /// The appearance's colors at 1,024 counts around those in view. The table repeats for other counts.
    fn from_samples(appearance: &Appearance, settings: &AutomaticSettings) -> Self {
        /// The table's resolution at the start of the automatic range.
        const CYCLES_PER_ENTRY: f64 = 0.04;
        const ENTRIES_BELOW_START: f64 = 192.0;
        let ColorRange { start, unit } = settings.range;
        let position_at = |count| appearance.position_at(count, appearance.range.unwrap_or(settings.range));
        let step = unit * (CYCLES_PER_ENTRY / (position_at(start + unit) - position_at(start)).abs()).min(1.0);
        let origin = get_count_origin(HIGH_RADIUS);
        let start = (start - origin).max(1.0);
        // Logarithmic spacing covers more counts, unless they are all close to `start`.
        let is_linear = step * TABLE_LENGTH < start;
        let log_step = (step / start).ln_1p().min((settings.iterations as f64 - origin).ln() / TABLE_LENGTH);
        let divisor = if is_linear { step.max(1e-9) } else { log_step };
        let first = (if is_linear { start } else { start.ln() } / divisor - ENTRIES_BELOW_START).max(0.0).floor();
        let positions = Vec::from_fn(TABLE_ENTRIES, |index| {
            let transferred = (first + (index as f64 - first).rem_euclid(TABLE_LENGTH)) * divisor;
            position_at(origin + if is_linear { transferred } else { transferred.exp() })
        });
        let method = find_method(&METHODS, if is_linear { Curve::Linear } else { Curve::Log }).unwrap_or_default();
        Self { method, divisor, offset: 0, positions }
    }
}

fn find_method(methods: &[(f64, Curve)], curve: Curve) -> Option<f64> {
    methods.iter().find(|method| method.1 == curve).map(|method| method.0)
}
