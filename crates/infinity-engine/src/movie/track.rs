//! One parameter's value over time.

#[derive(Clone, Copy, Debug)]
pub(super) struct TrackKey {
    pub time: f64,
    /// The time spent changing speed on each side of the key. At most half of a segment is used.
    pub ease: f64,
    pub value: f64,
}

/// A curve through keys, which is monotone between each pair of them.
///
/// Its speed is zero at the first and last key, and where it holds or reverses. At any other key it is the harmonic
/// mean of the adjacent slopes. Within `ease` of a key, it changes by smoothstep to the segment's constant speed.
#[derive(Clone, Debug)]
pub(super) struct Track(Vec<TrackKey>);

impl Track {
    /// `keys` must be sorted by time, and not be empty.
    pub fn new(keys: Vec<TrackKey>) -> Self {
        Self(keys)
    }

    fn get_key_speed(&self, index: usize) -> f64 {
        let Some([previous, key, next]) = self.0.get(index.wrapping_sub(1)..index + 2) else { return 0.0 };
        let [before, after] = [(previous, key), (key, next)].map(|(a, b)| (b.time - a.time) / (b.value - a.value));
        if before * after > 0.0 { 2.0 / (before + after) } else { 0.0 }
    }

    pub fn evaluate(&self, time: f64) -> f64 {
        let next_index = self.0.partition_point(|key| key.time <= time);
        let start = self.0[next_index.saturating_sub(1)];
        let Some(end) = self.0.get(next_index).filter(|_| next_index > 0) else { return start.value };
        let duration = end.time - start.time;
        let [start_ease, end_ease] = [start.ease, end.ease].map(|ease| ease.min(duration / 2.0));
        let [start_speed, end_speed] = [next_index - 1, next_index].map(|index| self.get_key_speed(index));
        let speed = (end.value - start.value - (start_speed * start_ease + end_speed * end_ease) / 2.0)
            / (duration - (start_ease + end_ease) / 2.0);
        let integrate_speed = |elapsed: f64, ease: f64, key_speed: f64| {
            let fraction = if elapsed < ease { elapsed / ease } else { 1.0 };
            speed * elapsed + (key_speed - speed) * ease * (fraction - fraction.powi(3) * (1.0 - fraction / 2.0))
        };
        let value = if time - start.time < duration / 2.0 {
            start.value + integrate_speed(time - start.time, start_ease, start_speed)
        } else {
            end.value - integrate_speed(end.time - time, end_ease, end_speed)
        };
        value.clamp(start.value.min(end.value), start.value.max(end.value))
    }
}

#[test]
fn track_passes_through_keys_monotonically_with_continuous_speed() {
    const STEP: f64 = 1e-3;
    let mut rng = fastrand::Rng::with_seed(17);
    for _ in 0..100 {
        let create_key = |index: u32| TrackKey {
            time: f64::from(3 * index + rng.u32(0..3)),
            ease: 0.5 + 3.0 * rng.f64(),
            value: f64::from(rng.i32(-2..3)),
        };
        let keys: Vec<_> = (0..6).map(create_key).collect();
        let track = Track::new(keys.clone());
        let get_speed = |time: f64| (track.evaluate(time + STEP) - track.evaluate(time)) / STEP;
        for [start, end] in keys.array_windows() {
            assert_eq!([track.evaluate(start.time), track.evaluate(end.time)], [start.value, end.value]);
            for time in (0..((end.time - start.time) / STEP) as u32).map(|step| start.time + f64::from(step) * STEP) {
                assert!(get_speed(time) * (end.value - start.value) > -1e-9, "{keys:?} at {time}");
                assert!((get_speed(time) - get_speed(time - STEP)).abs() < 0.03, "{keys:?} at {time}");
            }
        }
    }
}
