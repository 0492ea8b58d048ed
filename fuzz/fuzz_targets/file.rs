//! Every reader of files: locations, palettes and images, in any encoding.
#![no_main]

use std::io::Write;

use infinity_engine::{Scene, formats};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    let mut scene = formats::open(file.path()).map_or_default(|imported| imported.value);
    let before = scene.clone();
    if formats::open_palette(file.path(), &mut scene.appearance).is_err() {
        assert_eq!(scene, before);
    }
    assert_eq!(scene.to_string().parse::<Scene>().unwrap(), scene);
});
