//! The low-level API: a reference orbit, extended precision and the scheduler, under a perturbation loop of
//! your own that draws in the terminal. `cargo run --release --example low_level`.

use std::time::{Duration, Instant};

use infinity_engine::number::{DD, QS};
use infinity_engine::orbit::ReferenceOrbit;
use infinity_engine::schedule::{Policy, Scheduler};
use infinity_engine::{Progress, Scene, Size};
use num_complex::Complex64;

const ITERATIONS: u32 = 20_000;

/// The escape count of the point `offset` from the orbit's own.
fn compute_escape_count(orbit: &[Complex64], offset: Complex64) -> Option<u32> {
    let mut delta = Complex64::ZERO;
    let mut index = 0;
    (1..=ITERATIONS).find(|_| {
        delta = (2.0 * orbit[index] + delta) * delta + offset;
        index += 1;
        let z = orbit[index] + delta;
        if z.norm_sqr() < delta.norm_sqr() || index + 1 == orbit.len() {
            // Rebase to the start of the reference orbit.
            delta = z;
            index = 0;
        }
        z.norm_sqr() > 4.0
    })
}

fn main() -> infinity_engine::Result<()> {
    let viewport = Scene::place("ceiling-e25")?.viewport;
    let re = DD::from(&viewport.center().re);
    println!("re as a double-double: {re}\nre as four f32 limbs:  {}", QS::from(re));

    let orbit = ReferenceOrbit::compute(viewport.center(), None, ITERATIONS, 120, &Progress::new())?;
    println!("{} iterates, {} bytes for a GPU", orbit.points().len(), orbit.limbs().len() * size_of::<[QS; 2]>());
    let orbit: Vec<_> = orbit.points().iter().map(|z| z.narrow().to_complex()).collect();

    let size = Size::new(100, 40)?;
    let step = 4.0 / viewport.zoom().to_f64() / 40.0;
    let mut rows = vec![[' '; 100]; 40];
    let mut scheduler = Scheduler::new(Policy::Adaptive);
    scheduler.restart(size);
    while let Some(batch) = scheduler.next_batch(Duration::from_millis(10)) {
        for tile in batch.tiles {
            let start_time = Instant::now();
            for (x, y) in
                (tile.y..tile.y + tile.height).flat_map(|y| (tile.x..tile.x + tile.width).map(move |x| (x, y)))
            {
                // A character is half as wide as it is high.
                let offset = Complex64::new((f64::from(x) - 49.5) / 2.0, 19.5 - f64::from(y)) * step;
                let shade = |count: u32| b" .:-=+*"[(count as usize / 60) % 7].into();
                rows[y as usize][x as usize] = compute_escape_count(&orbit, offset).map_or('@', shade);
            }
            scheduler.record(tile.area(), start_time.elapsed());
        }
    }
    rows.iter().for_each(|row| println!("{}", String::from_iter(row)));
    Ok(())
}
