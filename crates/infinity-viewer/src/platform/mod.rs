//! What differs between a desktop and a browser. Both modules export the same names.

cfg_select! {
    target_family = "wasm" => {
        mod web;
        pub use web::*;
    }
    _ => {
        mod desktop;
        pub use desktop::*;
    }
}
