//! `infinity-bindgen MODULE.wasm OUTPUT_DIRECTORY`: the part of `wasm-bindgen-cli` that the web build needs.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, input, output_directory] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("expected a .wasm file and an output directory".into());
    };
    let mut bindgen = wasm_bindgen_cli_support::Bindgen::new();
    bindgen.input_path(input).web(true)?.remove_name_section(true).omit_default_module_path(false);
    Ok(bindgen.generate(output_directory)?)
}
