//! The automatic color range.

use web_time::Instant;

use crate::scene::ColorRange;

/// The samples from which a view's range is estimated.
pub(crate) const RANGE_PROBE_COUNT: u32 = 96;

/// A range that spreads the bulk of `counts` over the palette.
pub(crate) fn estimate_range(counts: impl Iterator<Item = f64>) -> ColorRange {
    const DEFAULT_UNIT: f64 = 16.0;
    const MIN_UNIT: f64 = 0.25;
    let mut counts: Vec<_> = counts.collect();
    counts.sort_by(f64::total_cmp);
    let get_quantile = |fraction: f64| counts[(fraction * counts.len() as f64) as usize];
    match counts[..] {
        [] => ColorRange { start: 0.0, unit: DEFAULT_UNIT },
        [start] | [start, _] => ColorRange { start, unit: start.max(1.0) },
        [min_count, ..] => {
            // In deep views most counts often cluster far above the minimum.
            let start = min_count.max(get_quantile(0.3) - (get_quantile(0.85) - get_quantile(0.3)) / 3.0);
            ColorRange { start, unit: ((get_quantile(0.5) - start) / 2.0).max(MIN_UNIT) }
        }
    }
}

/// Smooths a live view's range over time, since the estimate from few probes is noisy.
#[derive(Debug, Default)]
pub(crate) struct ColorRangeSmoother {
    current: Option<ColorRange>,
    /// The time of the last update that changed `current`. `None` outside a transition.
    move_time: Option<Instant>,
    is_lagging: bool,
}

impl ColorRangeSmoother {
    /// Lags, of the start in units and of the unit in octaves, that are ignored: always, and while the image is
    /// incomplete. A change of range invalidates the reprojected pixels, which leaves only the preview.
    const MAX_LAG: f64 = 0.5;
    const MAX_LAG_WHILE_INCOMPLETE: f64 = 2.0;
    const TIME_CONSTANT_SECONDS: f64 = 0.2;

    pub fn is_settled(&self) -> bool {
        !self.is_lagging
    }

    /// The range to show at `now`, on the way to `target`.
    pub fn update(&mut self, target: ColorRange, now: Instant, is_image_complete: bool) -> ColorRange {
        let current = self.current.get_or_insert(target);
        let lags = [(current.start - target.start) / target.unit, (current.unit / target.unit).log2()];
        let max_lag = lags[0].abs().max(lags[1].abs());
        let move_time = self.move_time.take();
        self.is_lagging = max_lag > Self::MAX_LAG;
        if self.is_lagging && (is_image_complete || move_time.is_some() || max_lag > Self::MAX_LAG_WHILE_INCOMPLETE) {
            let decay = (-(now - move_time.unwrap_or(now)).as_secs_f64() / Self::TIME_CONSTANT_SECONDS).exp();
            // Colors follow the logarithm of the distance from the start, so that is what decays.
            let [start_lag, unit_lag] = lags.map(|lag| (lag.asinh() * decay).sinh());
            *current =
                ColorRange { start: target.start + start_lag * target.unit, unit: target.unit * unit_lag.exp2() };
            self.move_time = Some(now);
        }
        *current
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn smoother_ignores_noise_and_follows_a_change_in_small_steps() {
        let mut smoother = ColorRangeSmoother::default();
        let start_time = Instant::now();
        let mut update = |start, unit, frame: u32, is_image_complete| {
            smoother.update(
                ColorRange { start, unit },
                start_time + Duration::from_millis(16) * frame,
                is_image_complete,
            )
        };
        let first = update(1000.0, 100.0, 0, true);
        assert_eq!(update(1030.0, 120.0, 1, true), first);
        assert!((2..9).all(|frame| update(1150.0, 100.0, frame, false) == first));
        let starts: Vec<_> = (9..107).map(|frame| update(1250.0, 100.0, frame, true).start).collect();
        assert!(starts.windows(2).all(|pair| (0.0..35.0).contains(&(pair[1] - pair[0]))));
        assert!(starts[0] == 1000.0 && starts[97] >= 1200.0 && smoother.is_settled());
    }
}
