//! The order, coverage and generations of the scheduler's tiles.

use std::time::Duration;

use infinity_engine::Size;
use infinity_engine::schedule::{Policy, Scheduler, Tile};
use proptest::prelude::*;

mod exact;

proptest! {
    #![proptest_config(exact::create_seeded_config(100))]

    #[test]
    fn tiles_cover_each_pixel_once_from_center_outward(
        (width, height) in (prop_oneof![Just(1), 1..1500u32], prop_oneof![Just(1), 1..1000u32]),
        policy in prop::sample::select(&[Policy::Adaptive, Policy::Published][..]),
        budget in prop::sample::select(vec![Duration::ZERO, Duration::from_millis(8), Duration::MAX]),
        (pixels, elapsed) in (prop_oneof![Just(0), any::<u64>()], prop_oneof![Just(Duration::ZERO), any::<Duration>()]),
    ) {
        let mut scheduler = Scheduler::new(policy);
        scheduler.restart(Size::new(width, height).unwrap());
        let mut covered = vec![0u8; (width * height) as usize];
        let mut max_distance = 0;
        while let Some(batch) = scheduler.next_batch(budget) {
            prop_assert!(!batch.tiles.is_empty());
            for tile in batch.tiles {
                prop_assert!(tile.area() > 0 && tile.x + tile.width <= width);
                // A tile that is too large for the budget comes in bands, one after another.
                let top = tile.y - tile.y % 128;
                let distance = (2 * tile.x + tile.width).abs_diff(width).pow(2) + (top + (top + 128).min(height)).abs_diff(height).pow(2);
                prop_assert!(distance >= max_distance);
                max_distance = distance;
                for y in tile.y..tile.y + tile.height {
                    covered[(y * width + tile.x) as usize..][..tile.width as usize].iter_mut().for_each(|count| *count += 1);
                }
            }
            scheduler.record(pixels, elapsed);
        }
        prop_assert!(scheduler.remaining() == 0 && covered.iter().all(|&count| count == 1));
    }
}

#[test]
fn fixed_strips_have_three_columns_and_short_last_row() {
    let mut scheduler = Scheduler::new(Policy::Published);
    scheduler.restart(Size::new(1320, 2868).unwrap());
    let tiles: Vec<_> =
        std::iter::from_fn(|| scheduler.next_batch(Duration::ZERO)).flat_map(|batch| batch.tiles).collect();
    assert_eq!(tiles.len(), 69);
    assert_eq!(tiles[0], Tile { x: 440, y: 1408, width: 440, height: 128 });
    assert!(tiles.iter().all(|tile| tile.height == if tile.y == 2816 { 52 } else { 128 }));
}

#[test]
fn restart_invalidates_older_generation() {
    let mut scheduler = Scheduler::default();
    scheduler.restart(Size::new(1000, 1000).unwrap());
    let old = scheduler.next_batch(Duration::ZERO).unwrap();
    assert!(scheduler.is_current(old.generation));
    let size = Size::new(10, 10).unwrap();
    let newer = scheduler.restart(size);
    assert!(newer > old.generation && !scheduler.is_current(old.generation));
    let batch = scheduler.next_batch(Duration::MAX).unwrap();
    assert_eq!(batch.generation, newer);
    assert_eq!(batch.tiles, [size.into()]);
}

#[test]
fn batch_size_follows_recorded_throughput() {
    let mut scheduler = Scheduler::default();
    scheduler.restart(Size::new(3840, 2160).unwrap());
    scheduler.record(128 * 128 * 10, Duration::from_secs(1));
    assert_eq!(scheduler.next_batch(Duration::from_secs(2)).unwrap().tiles.len(), 20);
}
