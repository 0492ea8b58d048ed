//! The timeline parser. Whatever it accepts must read back unchanged from its own text.
#![no_main]

use infinity_engine::export::Timeline;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(timeline) = text.parse::<Timeline>() {
        assert_eq!(timeline.to_string().parse::<Timeline>().unwrap(), timeline);
    }
});
