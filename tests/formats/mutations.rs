//! Randomly corrupted files of every format.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::images::{encode_exr, encode_jpeg, encode_png};
use crate::{
    BOOKMARK, METAL_PALETTE, RED_THEN_BLUE, create_deep_drill, create_f3, create_kfr, create_native_scene,
    create_rust_fractal, open_palette, open_scene,
};

fn create_fixtures() -> Vec<Vec<u8>> {
    let keys = "Rotate: 1\nRatio: 90\nStretchAmount: 2\nIterDiv: 3\nColorMethod: 3\nSlopes: 1\nInfinityZoom: 5e533";
    let texts = [
        create_native_scene(),
        create_kfr(&format!("{RED_THEN_BLUE}{keys}")),
        create_f3("transform.stretch_amount = 50\n[[formula]]\npower = 2"),
        create_rust_fractal("rotate = 5\npalette = [1, 2, 3]"),
        create_deep_drill(),
        BOOKMARK.into(),
        METAL_PALETTE.into(),
        "0 0 0\n1 2 3\n".into(),
        "Center: (-0.75, 0.1i) at zoom x2.5 × 10²⁵\nMax iterations: 1,000".into(),
        "a { type=julia params=0.3/0.1 center-mag=0/0/2/1/5 }".into(),
    ];
    let images = [
        encode_png("zTXt", &create_native_scene()),
        encode_png("iTXt", &create_native_scene()),
        encode_jpeg(&create_kfr("")),
        encode_exr("Fraktaler3", &create_f3("")),
    ];
    texts.into_iter().map(String::into_bytes).chain(images).collect()
}

fn generate_insertion() -> impl Strategy<Value = Vec<u8>> {
    let tokens = vec!["", "\n", "-", "0", "e999", "e-999", "\"", "[", ".", ",", "nan", "99999999999999999999", "é"];
    prop_oneof![prop::sample::select(tokens).prop_map(Vec::from), prop::collection::vec(any::<u8>(), 1..4)]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn mutated_files_never_panic(
        mut bytes in prop::sample::select(create_fixtures()),
        edits in prop::collection::vec((any::<prop::sample::Index>(), 0..4usize, generate_insertion()), 1..4),
    ) {
        for (index, removed, inserted) in edits {
            let index = index.index(bytes.len());
            bytes.splice(index..bytes.len().min(index + removed), inserted);
        }
        let errors = [open_scene(&bytes).err(), open_palette(&bytes).err()];
        prop_assert!(errors.iter().flatten().all(|error| error.is_bad_input()));
    }
}
