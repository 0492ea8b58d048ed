//! The labels that name coordinates in free-form text.

/// Each canonical key, with the labels that stand for it.
pub(super) const ALIASES: [(&str, &[&str]); 8] = [
    ("re", &["re", "real", "x", "cx", "cr"]),
    ("im", &["im", "imag", "imaginary", "y", "cy", "ci"]),
    ("center", &["c", "center", "centre", "centered", "centred", "location", "position", "coordinates", "point"]),
    ("zoom", &["zoom"]),
    ("magnification", &["magnification", "mag", "magn", "depth"]),
    ("radius", &["radius"]),
    ("diameter", &["diameter"]),
    ("iterations", &["iterations", "iteration", "iter", "iters"]),
];
/// Words that do not change a label's meaning, as in `Real part`, `centerX` or `zoomFactor`.
#[rustfmt::skip]
const QUALIFIERS: &[&str] = &[
    "center", "centre", "part", "coordinate", "axis", "value", "number", "level", "factor", "depth", "limit", "count",
    "of", "at",
];
/// Words that make a label name another quantity, as in `Min iterations` or `Escape radius`.
const EXCLUSIONS: [&str; 8] = ["min", "minimum", "average", "skipped", "escape", "bailout", "start", "speed"];

/// The canonical key for the last words of `label`.
pub(super) fn find_key(label: &str) -> Option<&'static str> {
    let label = label.to_lowercase().replace("(c)", "");
    let mut words = label.rsplit(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
    if words.clone().take(2).any(|word| EXCLUSIONS.contains(&word)) {
        return None;
    }
    let lookup = |word: &str| ALIASES.iter().find(|(_, labels)| labels.contains(&word)).map(|&(key, _)| key);
    let Some(word) = words.clone().find(|word| !QUALIFIERS.contains(word)) else { return words.find_map(lookup) };
    let stem = QUALIFIERS.iter().fold(word, |stem, qualifier| stem.trim_prefix(qualifier).trim_suffix(qualifier));
    let center = || words.take_while(|later| *later != word).find_map(lookup).filter(|&key| key == "center");
    lookup(word)
        .or_else(|| lookup(stem))
        .or_else(|| lookup(word.strip_prefix("max")?).filter(|&key| key == "iterations"))
        .or_else(center)
}
