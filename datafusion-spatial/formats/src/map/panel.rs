//! The title, the legends and the notes beside a map.

use std::fmt::Write;

use datafusion::common::Result;

use super::layer::Value;
use super::palette::Palette;

// In pixels.
pub const MARGIN: i64 = 20;
pub const PANEL_WIDTH: i64 = 280;
const LINE_HEIGHT: i64 = 20;

const PANEL_CHARS: usize = 36;

#[derive(Default)]
pub struct Panel {
    svg: String,
    bottom: i64,
}

impl Panel {
    /// With its height.
    pub fn finish(self) -> (String, i64) {
        let svg = format!(
            "<g font-family='sans-serif' font-size='12'>\n{}</g>",
            self.svg
        );
        (svg, self.bottom + MARGIN / 2)
    }

    pub fn paragraph(&mut self, text: &str, style: &str) -> Result<()> {
        self.bottom += LINE_HEIGHT / 2;
        for line in textwrap::wrap(text, PANEL_CHARS - 4) {
            self.line(&line, MARGIN / 2, style)?;
        }
        Ok(())
    }

    pub fn legend<'a>(
        &mut self,
        heading: &str,
        palette: &Palette,
        mut values: impl Iterator<Item = &'a Value>,
    ) -> Result<()> {
        self.paragraph(heading, "font-style='italic'")?;
        for (color, label) in palette.legend(values.any(|own| matches!(own, Value::Missing))) {
            let (x, y) = (MARGIN / 2, self.bottom + 3);
            writeln!(
                self.svg,
                "<rect x='{x}' y='{y}' width='14' height='14' fill='{color}'/>"
            )?;
            let label: String = label.chars().take(PANEL_CHARS).collect();
            self.line(&label, x + 20, "")?;
        }
        Ok(())
    }

    fn line(&mut self, text: &str, x: i64, style: &str) -> Result<()> {
        self.bottom += LINE_HEIGHT;
        let (y, text) = (self.bottom - 6, escaped(text));
        Ok(writeln!(
            self.svg,
            "<text x='{x}' y='{y}' {style}>{text}</text>"
        )?)
    }
}

/// For the text of an element. XML has no way to write most control characters.
pub fn escaped(text: &str) -> String {
    let is_unwritable = |c| matches!(c, '\0'..='\x08' | '\x0b'..='\x1f' | '\u{fffe}' | '\u{ffff}');
    html_escape::encode_text(&text.replace(is_unwritable, "\u{fffd}")).into_owned()
}
