//! Data parallelism: on all cores with the `threads` feature, and sequential without it.

use std::time::Duration;

#[cfg(feature = "threads")]
use rayon::prelude::*;
use web_time::Instant;

/// Maps `items` in parallel, keeping their order. A task takes at least `grain` items.
pub(crate) fn map<T: Send, U: Send>(items: Vec<T>, grain: usize, f: impl Fn(T) -> U + Sync + Send) -> Vec<U> {
    #[cfg(feature = "threads")]
    if items.len() > grain {
        return items.into_par_iter().with_min_len(grain).with_max_len(2 * grain).map(f).collect();
    }
    let _ = grain;
    items.into_iter().map(f).collect()
}

/// [`map`] for items of unknown cost. It is sequential while the remainder takes less time than waking the pool.
pub(crate) fn map_adaptive<T: Send, U: Send>(
    mut items: impl ExactSizeIterator<Item = T>,
    f: impl Fn(T) -> U + Sync + Send,
) -> Vec<U> {
    const WAKE_LATENCY: Duration = Duration::from_micros(150);
    let mut results = Vec::new();
    let start_time = Instant::now();
    while let Some(item) = items.next() {
        results.push(f(item));
        if start_time.elapsed().mul_f64(items.len() as f64 / results.len() as f64) > WAKE_LATENCY {
            break;
        }
    }
    results.extend(map(items.collect(), 1, f));
    results
}

/// The number of tasks that [`map`] runs at once.
pub(crate) fn thread_count() -> usize {
    cfg_select! { feature = "threads" => rayon::current_num_threads(), _ => 1 }
}

/// Runs a `job` that calls [`map`] often on one of the pool's threads, where those calls need not sleep.
pub(crate) fn run_in_pool<R: Send>(job: impl FnOnce() -> R + Send) -> R {
    cfg_select! { feature = "threads" => rayon::scope(|_| job()), _ => job() }
}

/// Runs `produce`, which passes items to its argument, while other cores run `consume` on them.
pub(crate) fn run_pipeline<T: Send, R>(consume: impl Fn(T) + Sync, produce: impl FnOnce(&dyn Fn(T)) -> R) -> R {
    #[cfg(feature = "threads")]
    {
        use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
        // Beyond this the producer consumes items itself, which bounds the memory of the queue.
        const MAX_QUEUE_LENGTH: usize = 64;
        let queue_length = &AtomicUsize::new(0);
        let consume = &consume;
        rayon::in_place_scope(|scope| {
            produce(&|item| {
                if queue_length.load(Relaxed) >= MAX_QUEUE_LENGTH {
                    return consume(item);
                }
                queue_length.fetch_add(1, Relaxed);
                scope.spawn(move |_| {
                    consume(item);
                    queue_length.fetch_sub(1, Relaxed);
                });
            })
        })
    }
    #[cfg(not(feature = "threads"))]
    produce(&consume)
}

/// Locks a mutex whose data stays valid even if a holder panicked.
pub(crate) fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
