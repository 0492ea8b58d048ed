//! Fractint's `.map`: one color per line.

use super::text;
use crate::error::{Error, Result};
use crate::scene::{Color, Palette, Scene, Stop};

/// Fractint ignores further colors.
const MAX_COLOR_COUNT: usize = 256;

/// The three numbers that start a line. The rest is a comment.
pub(super) fn parse_color(line: &str) -> Option<[u32; 3]> {
    let mut words = line.split([' ', '\t', ',']).filter(|word| !word.is_empty());
    let mut channel = || words.next()?.parse().ok();
    Some([channel()?, channel()?, channel()?])
}

/// One cycle of the scene's palette, at the center of each color's band.
pub(super) fn write(scene: &Scene, _: u32, _: &mut Vec<String>) -> Result<String> {
    let format_color = |index: usize| {
        let position = (index as f64 + 0.5) / MAX_COLOR_COUNT as f64;
        let Color([red, green, blue]) =
            Color::from_linear(scene.appearance.palette.linear_at(position, scene.appearance.contrast));
        format!("{red} {green} {blue}\n")
    };
    Ok((0..MAX_COLOR_COUNT).map(format_color).collect())
}

pub(super) fn read(text: &str, warnings: &mut Vec<String>) -> Result<Palette> {
    let mut lines = text::parse_lines(text).skip_while(|line| line.key.starts_with(char::is_alphabetic));
    let read = |line: text::Line<'_>| {
        let reason = || format!("line {} (`{:.48}`): expected three numbers from 0 to 255", line.number, line.key);
        let channels = parse_color(line.key).ok_or_else(|| Error::Syntax(reason()))?;
        if channels.iter().any(|&channel| channel > 255) {
            warnings.push(format!("line {}: a value above 255 is read modulo 256, as in Fractint", line.number));
        }
        Ok(Color(channels.map(|channel| channel as u8)))
    };
    let mut colors = lines.by_ref().take(MAX_COLOR_COUNT).map(read).collect::<Result<Vec<_>>>()?;
    if let Some(extra) = lines.next() {
        warnings.push(format!(
            "line {}: colors after the first {MAX_COLOR_COUNT} are unused, as in Fractint",
            extra.number
        ));
    }
    // A map made for six-bit VGA color has 252 as its white.
    if colors.iter().flat_map(|color| color.0).all(|channel| channel % 4 == 0) {
        colors.iter_mut().for_each(|color| color.0 = color.0.map(|channel| channel | channel >> 6));
    }
    let band = |(index, &color)| {
        [index, index + 1].map(|edge: usize| Stop { position: edge as f64 / colors.len() as f64, color })
    };
    Palette::new(colors.iter().enumerate().flat_map(band).collect())
}
