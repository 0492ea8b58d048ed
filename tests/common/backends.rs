//! The backends and seeds of a generated test, which environment variables may choose.

use std::ops::Range;

use infinity_engine::{Backend, Options, Renderer};

/// The range in `variable`, such as `0..1000`, or else `default`.
pub fn get_seeds(variable: &str, default: Range<u32>) -> Range<u32> {
    let Ok(text) = std::env::var(variable) else { return default };
    let (start, end) = text.split_once("..").unwrap();
    let seeds = start.parse().unwrap()..end.parse().unwrap();
    assert!(!Range::is_empty(&seeds), "{variable} = {text}");
    seeds
}

/// The CPU, and the GPU with and without `portable`. `INFINITY_BACKEND=cpu` or `gpu` selects among them.
pub fn create_selected_renderers() -> Vec<Renderer> {
    let selection = std::env::var("INFINITY_BACKEND").ok();
    let renderers: Vec<_> = [("cpu", Backend::Cpu, true), ("gpu", Backend::Gpu, true), ("gpu", Backend::Gpu, false)]
        .into_iter()
        .filter(|(name, ..)| selection.as_deref().is_none_or(|selection| selection == *name))
        .map(|(_, backend, portable)| Renderer::new(Options { backend, portable, ..Options::default() }).unwrap())
        .collect();
    assert!(!renderers.is_empty(), "INFINITY_BACKEND = {selection:?}");
    renderers
}
