//! Normalizes text from editors and forums, and splits it into `key: value` or `key = value` lines.

use super::labels::find_key;
use crate::error::Result;
use crate::limits;
use crate::number::normalize_minus;

/// Converts line ends and punctuation to ASCII, and joins wrapped numbers. Line numbers are preserved.
pub(super) fn normalize(text: &str) -> Result<String> {
    limits::check_file_size(text.len() as u64)?;
    // In a text that has ASCII quotes, typographic quotes are string content.
    let has_no_ascii_quotes = !text.contains('"');
    let to_ascii = |character| match character {
        '\r' => Some('\n'),
        '\u{a0}' => Some(' '),
        '\u{201c}' | '\u{201d}' if has_no_ascii_quotes => Some('"'),
        // Byte-order marks, zero-width spaces, soft hyphens, and the terminators of C strings and DOS files.
        '\u{feff}' | '\u{200b}' | '\u{ad}' | '\0' | '\u{1a}' => None,
        other => Some(normalize_minus(other)),
    };
    let text: String = text.replace("\r\n", "\n").chars().filter_map(to_ascii).collect();
    Ok(rejoin_numbers(&text))
}

/// Removes Markdown and BBCode code delimiters.
fn strip_code_fence(line: &str) -> &str {
    let is_fence = line.trim_start().starts_with("```");
    if is_fence { "" } else { line.trim_start_matches("[code]").trim_end_matches("[/code]") }
}

fn is_part_of_number(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit() || b".,+-eE \t".contains(&byte))
}

/// Whether `line` ends in a number with no closing quote, and its key is one whose value can wrap.
fn may_continue(line: &str) -> bool {
    line.split_once([':', '=']).is_some_and(|(key, value)| {
        let is_long = find_key(key).is_some_and(|key| key != "iterations");
        (is_long || key.trim().eq_ignore_ascii_case("colors")) && is_part_of_number(value.trim().trim_prefix('"'))
    })
}

fn rejoin_numbers(text: &str) -> String {
    let mut joined = String::with_capacity(text.len() + 1);
    let mut lines = text.lines().map(strip_code_fence).peekable();
    while let Some(line) = lines.next() {
        let mut is_open = may_continue(line);
        joined.push_str(if is_open { line.trim_end() } else { line });
        let mut line_ends = 1;
        let is_unrelated = |next: &str| is_short_zoom(line) && next.starts_with(|first: char| first.is_ascii_digit());
        while is_open
            && let Some(remainder) = lines.next_if(|next| continues_number(next.trim()) && !is_unrelated(next.trim()))
        {
            joined.push_str(remainder.trim());
            is_open = !remainder.contains('"');
            line_ends += 1;
        }
        joined.extend(std::iter::repeat_n('\n', line_ends));
    }
    joined
}

/// Whether the line is a complete zoom, too short to have been wrapped. Another digit would change its exponent.
fn is_short_zoom(line: &str) -> bool {
    const MIN_WRAP_WIDTH: usize = 24;
    let is_zoom = || ["zoom", "mag"].iter().any(|key| line.to_ascii_lowercase().contains(key));
    let is_complete = !line.contains('"') && line.trim_end().ends_with(|last: char| last.is_ascii_digit());
    line.len() < MIN_WRAP_WIDTH && is_complete && is_zoom()
}

fn continues_number(line: &str) -> bool {
    let is_rule = line.starts_with("--") || line.starts_with("..");
    !is_rule && is_part_of_number(line.trim_suffix('"').trim_suffix('i'))
}

/// A line that is not blank, a comment or a section's heading.
pub(super) struct Line<'a> {
    /// Counted from one.
    pub number: usize,
    /// The last `[heading]` above it, if any.
    pub section: &'a str,
    /// The whole line if it has no separator.
    pub key: &'a str,
    pub separator: Option<char>,
    pub value: &'a str,
}

pub(super) fn parse_lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    let mut section = "";
    text.lines().zip(1..).filter_map(move |(line, number)| {
        let line = strip_comment(line);
        if let Some(heading) = line.strip_circumfix('[', ']') {
            section = strip_quotes(heading.trim_matches(['[', ']']));
            return None;
        }
        let (key, value) = line.split_once([':', '=']).unwrap_or((line, ""));
        let separator = line[key.len()..].chars().next();
        (!line.is_empty()).then(|| Line { number, section, key: strip_quotes(key), separator, value: value.trim() })
    })
}

/// A semicolon starts a comment only at the start of a word, because `HybridFormula` values contain semicolons.
fn strip_comment(line: &str) -> &str {
    let starts_comment =
        |&(index, mark): &(usize, &str)| mark == "#" || index == 0 || line[..index].ends_with([' ', '\t']);
    line[..line.match_indices(['#', ';']).find(starts_comment).map_or(line.len(), |(index, _)| index)].trim()
}

pub(super) fn strip_quotes(text: &str) -> &str {
    text.trim().trim_matches(['"', '\''])
}
