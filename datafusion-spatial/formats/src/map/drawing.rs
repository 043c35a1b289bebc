//! The SVG of a map, alone or in a page.

use std::fmt::Write;

use datafusion::common::{Result, exec_err};
use datafusion_spatial_geometry::{Rect, Role};

use super::Map;
use super::bins::{Bin, Bins, extent_without_strays};
use super::frame::{Frame, UNITS_PER_PIXEL};
use super::layer::{Feature, Layer, Value};
use super::palette::{BLUES, Palette, REDS, rounded};

/// Past this, vertices are merged on ever coarser grids.
const MAX_DRAWN_VERTICES: usize = 1_000_000;

// In pixels.
const MARGIN: i64 = 20;
const PANEL_WIDTH: i64 = 280;
const LINE_HEIGHT: i64 = 20;
const LEAST_SIDE: i64 = 200;

const PANEL_CHARS: usize = 36;

/// The class of each kind of part, with the attribute that takes its colour, from the bottom up.
const PARTS: [(&str, &str, &[Role]); 3] = [
    ("areas", "fill", &[Role::Shell, Role::Hole]),
    ("lines", "stroke", &[Role::Line]),
    ("points", "stroke", &[Role::Point]),
];

pub fn draw(map: &Map, layer: &Layer) -> Result<String> {
    let drawing = Drawing::new(layer);
    let (shapes, is_simplified) = drawing.shapes()?;
    let (panel, panel_height) = drawing.panel(map, is_simplified)?;
    let [width, height] = drawing
        .frame
        .size
        .map(|own| own.max(LEAST_SIDE) + 2 * MARGIN);
    let [left, top] = [0, 1].map(|own| (drawing.frame.size[own] - [width, height][own]) / 2);
    let view = [left, top, width, height].map(|own| (own * UNITS_PER_PIXEL).to_string());
    let view = view.join(" ");
    if map.is_page {
        return Ok(format!(
            include_str!("page.html"),
            title = escaped(map.title.as_deref().unwrap_or("Map")),
            style = include_str!("page.css"),
            script = include_str!("page.js"),
            reload = map.reload_seconds.unwrap_or(0.0),
            view = view,
            shapes = shapes,
            panel = panel,
            panel_width = PANEL_WIDTH,
            panel_height = panel_height,
        ));
    }
    let (all_width, all_height) = (width + PANEL_WIDTH, height.max(panel_height));
    Ok(format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{all_width}' height='{all_height}' \
         viewBox='0 0 {all_width} {all_height}'>\n\
         <rect width='100%' height='100%' fill='white'/>\n\
         <svg width='{width}' height='{height}' viewBox='{view}'>\n{shapes}</svg>\n\
         <g transform='translate({width})'>{panel}</g>\n</svg>\n"
    ))
}

struct Drawing<'a> {
    layer: &'a Layer,
    /// The largest first, so that none hides a smaller one.
    features: Vec<&'a Feature>,
    squares: Vec<(Rect, Bin)>,
    /// What gives each square its colour.
    square_values: Vec<Value>,
    extent: Rect,
    frame: Frame,
    palette: Palette,
    square_palette: Palette,
}

impl<'a> Drawing<'a> {
    fn new(layer: &'a Layer) -> Self {
        let mut features: Vec<_> = layer.shapes.iter().chain(&layer.points).collect();
        let size = |own: &Feature| own.bounds.width() + own.bounds.height();
        features.sort_by(|a, b| size(b).total_cmp(&size(a)));
        let squares = layer.bins.as_ref().map(Bins::squares).unwrap_or_default();
        let value = |(_, bin): &(Rect, Bin)| match layer.roles.colors_by_number() {
            true => bin.mean().map_or(Value::Missing, Value::Number),
            false => Value::Number(bin.count as f64),
        };
        let square_values: Vec<_> = squares.iter().map(value).collect();
        let extent = (features.iter()).fold(extent_without_strays(&squares), |all, own| {
            all.union(&own.bounds)
        });
        Self {
            palette: match layer.roles.color_name() {
                Some(_) => Palette::of(features.iter().map(|own| &own.value), &BLUES),
                None => Palette::Plain,
            },
            square_palette: Palette::of(square_values.iter(), &REDS),
            frame: Frame::new(extent, layer.crs()),
            layer,
            features,
            squares,
            square_values,
            extent,
        }
    }

    /// Also gives whether vertices had to be merged.
    fn shapes(&self) -> Result<(String, bool)> {
        for step in [1, 10, 30, 100, 300, UNITS_PER_PIXEL] {
            if let Some(shapes) = self.shapes_on_grid(step)? {
                return Ok((shapes, step > 1));
            }
        }
        exec_err!(
            "a map draws at most {MAX_DRAWN_VERTICES} vertices that are a pixel apart; \
             filter the rows, or use ST_Simplify"
        )
    }

    fn shapes_on_grid(&self, step: i64) -> Result<Option<String>> {
        let (mut svg, mut vertices, mut data) = (String::new(), 0, String::new());
        svg.push_str("<g stroke-linecap='round' stroke-linejoin='round' fill-rule='evenodd'>\n");
        for (class, paint, roles) in PARTS {
            let (style, pixels) = match class {
                "areas" => ("fill-opacity='.75' stroke='#334'", 0.5),
                "lines" => ("fill='none'", 1.5),
                _ => ("fill='none'", 7.0),
            };
            let width = pixels * UNITS_PER_PIXEL as f64;
            writeln!(svg, "<g class='{class}' {style} stroke-width='{width}'>")?;
            for feature in &self.features {
                data.clear();
                vertices += self.frame.trace(&feature.shape, roles, step, &mut data)?;
                if vertices > MAX_DRAWN_VERTICES {
                    return Ok(None);
                }
                if !data.is_empty() {
                    let color = self.palette.color(&feature.value);
                    write_path(&mut svg, &data, paint, color, &feature.text)?;
                }
            }
            svg.push_str("</g>\n");
            if class == "areas" {
                self.write_squares(&mut svg)?;
            }
        }
        Ok(Some(svg + "</g>\n"))
    }

    fn write_squares(&self, svg: &mut String) -> Result<()> {
        // The outline keeps a square in sight that is smaller than a pixel.
        writeln!(svg, "<g class='bins' stroke-width='{UNITS_PER_PIXEL}'>")?;
        for ((square, bin), value) in self.squares.iter().zip(&self.square_values) {
            let [[left, bottom], [right, top]] =
                [square.min, square.max].map(|own| self.frame.place(own, 1));
            let data = format!("M{left} {top}H{right}V{bottom}H{left}z");
            let mut text = format!("points: {}\n", bin.count);
            if let (Some(name), Some(mean)) = (self.layer.roles.color_name(), bin.mean()) {
                writeln!(text, "mean {name}: {}", rounded(mean))?;
            }
            let color = self.square_palette.color(value);
            write_path(svg, &data, &format!("stroke='{color}' fill"), color, &text)?;
        }
        svg.push_str("</g>\n");
        Ok(())
    }

    /// The title, the legends and what was left out, with the height that they take.
    fn panel(&self, map: &Map, is_simplified: bool) -> Result<(String, i64)> {
        let mut panel = Panel::default();
        if let Some(title) = &map.title {
            panel.paragraph(title, "font-weight='bold'")?;
        }
        let color_name = self.layer.roles.color_name();
        if let Some(name) = color_name.filter(|_| !self.features.is_empty()) {
            let values = self.features.iter().map(|own| &own.value);
            panel.legend(name, &self.palette, values)?;
        }
        if !self.squares.is_empty() {
            let heading = match color_name.filter(|_| self.layer.roles.colors_by_number()) {
                Some(name) => format!("mean {name} of the points in a bin"),
                None => "points in a bin".to_owned(),
            };
            panel.legend(&heading, &self.square_palette, self.square_values.iter())?;
        }
        let strays = self
            .squares
            .iter()
            .filter(|(own, _)| !own.intersects(&self.extent));
        let strays = strays.map(|(_, bin)| bin.count).sum();
        let mut notes = vec![format!("Rows: {}", self.layer.rows)];
        for (count, label) in [
            (self.layer.undrawn, "Without a place"),
            (strays, "Points out of view"),
        ] {
            notes.extend((count > 0).then(|| format!("{label}: {count}")));
        }
        notes.extend(is_simplified.then(|| "Outlines are simplified.".to_owned()));
        panel.paragraph(&notes.join("\n"), "fill='#666'")?;
        let svg = format!(
            "<g font-family='sans-serif' font-size='12'>\n{}</g>",
            panel.svg
        );
        Ok((svg, panel.bottom + MARGIN / 2))
    }
}

fn write_path(svg: &mut String, data: &str, paint: &str, color: &str, text: &str) -> Result<()> {
    let text = escaped(text.trim_end());
    Ok(writeln!(
        svg,
        "<path d='{data}' {paint}='{color}'><title>{text}</title></path>"
    )?)
}

#[derive(Default)]
struct Panel {
    svg: String,
    bottom: i64,
}

impl Panel {
    fn paragraph(&mut self, text: &str, style: &str) -> Result<()> {
        self.bottom += LINE_HEIGHT / 2;
        for line in textwrap::wrap(text, PANEL_CHARS - 4) {
            self.line(&line, MARGIN / 2, style)?;
        }
        Ok(())
    }

    fn legend<'a>(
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
                "<rect x='{x}' y='{y}' width='14' height='14' fill='{color}' fill-opacity='.75'/>"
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
fn escaped(text: &str) -> String {
    let is_unwritable = |c| matches!(c, '\0'..='\x08' | '\x0b'..='\x1f' | '\u{fffe}' | '\u{ffff}');
    html_escape::encode_text(&text.replace(is_unwritable, "\u{fffd}")).into_owned()
}
