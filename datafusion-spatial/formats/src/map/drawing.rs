//! The SVG of a map, alone or in a page.

use std::collections::BTreeSet;
use std::fmt::Write;

use datafusion::common::{Result, exec_err};
use datafusion_spatial_geometry::cells::web_tiles::WEB_MERCATOR;
use datafusion_spatial_geometry::{Rect, Role, Shape};
use serde_json::json;

use super::bins::{Bin, Bins, extent_without_strays};
use super::frame::{Frame, UNITS_PER_PIXEL};
use super::labels::{self, MAX_LABELS};
use super::layer::{Feature, Layer, Value};
use super::options::Map;
use super::palette::{Color, Palette, Ramp, rounded};
use super::panel::{MARGIN, PANEL_WIDTH, Panel, escaped};
use super::scale::Scale;

/// Past this, vertices are merged on ever coarser grids.
const MAX_DRAWN_VERTICES: usize = 1_000_000;

/// In pixels.
const LEAST_SIDE: i64 = 200;

/// A basemap is shown at least so wide, in metres.
const LEAST_GROUND: f64 = 1500.0;

const POINTS: &str = "Points";

/// The class of each kind of part, with the attribute that takes its colour, from the bottom up.
const PARTS: [(&str, &str, &[Role]); 3] = [
    ("areas", "fill", &[Role::Shell, Role::Hole]),
    ("lines", "stroke", &[Role::Line]),
    ("points", "stroke", &[Role::Point]),
];

pub fn draw(map: &Map, layer: &Layer) -> Result<String> {
    let drawing = Drawing::new(map, layer);
    let scale = Scale::new(&drawing.frame, layer.crs());
    let (shapes, is_simplified) = drawing.shapes()?;
    let (panel, panel_height) = drawing.panel(is_simplified)?;
    let [width, height] = drawing
        .frame
        .size
        .map(|own| own.max(LEAST_SIDE) + 2 * MARGIN);
    let [left, top] = [0, 1].map(|own| (drawing.frame.size[own] - [width, height][own]) / 2);
    let view = [left, top, width, height].map(|own| (own * UNITS_PER_PIXEL).to_string());
    let view = view.join(" ");
    if map.is_page {
        let corners = [
            (WEB_MERCATOR.min.x, WEB_MERCATOR.max.y),
            (WEB_MERCATOR.max.x, WEB_MERCATOR.min.y),
        ];
        let [first, last] = corners.map(|own| drawing.frame.exact_place(own.into()));
        let basemap = (map.basemap.as_ref()).map(
            |url| json!({"url": url, "left": first.x, "top": first.y, "size": last.x - first.x}),
        );
        let settings = json!({"reload": map.reload_seconds, "scale": scale, "basemap": basemap, "layers": drawing.layers});
        return Ok(format!(
            include_str!("page.html"),
            title = escaped(map.title.as_deref().unwrap_or("Map")),
            style = include_str!("page.css"),
            script = include_str!("page.js"),
            settings = html_escape::encode_double_quoted_attribute(&settings.to_string()),
            images = if map.basemap.is_some() {
                "; img-src https: http:"
            } else {
                ""
            },
            point = map.point_pixels,
            attribution = escaped(map.attribution.as_deref().unwrap_or_default()),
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
         {}<g transform='translate({width})'>{panel}</g>\n</svg>\n",
        scale.bar(MARGIN / 2, height - MARGIN / 4)
    ))
}

struct Drawing<'a> {
    map: &'a Map,
    layer: &'a Layer,
    /// The names of what a page can switch on and off.
    layers: Vec<&'a str>,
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
    fn new(map: &'a Map, layer: &'a Layer) -> Self {
        let mut features: Vec<_> = layer.shapes.iter().chain(&layer.points).collect();
        let size = |own: &Feature| own.bounds.width() + own.bounds.height();
        features.sort_by(|a, b| size(b).total_cmp(&size(a)));
        let squares = layer.bins.as_ref().map(Bins::squares).unwrap_or_default();
        let value = |(_, bin): &(Rect, Bin)| match layer.roles.colors_by_number() {
            true => bin.mean().map_or(Value::Missing, Value::Number),
            false => Value::Number(bin.count as f64),
        };
        let square_values: Vec<_> = squares.iter().map(value).collect();
        let mut extent = (features.iter()).fold(extent_without_strays(&squares), |all, own| {
            all.union(&own.bounds)
        });
        if map.basemap.is_some() {
            let (middle, half) = (extent.center(), LEAST_GROUND / 2.0);
            extent = match extent.is_empty() {
                true => WEB_MERCATOR,
                false => extent.union(&Rect::new(
                    middle.x - half,
                    middle.y - half,
                    middle.x + half,
                    middle.y + half,
                )),
            };
        }
        let layers = features.iter().map(|own| layer_name(own));
        let layers = BTreeSet::from_iter(layers.chain((!squares.is_empty()).then_some(POINTS)));
        // Squares beside coloured shapes keep a ramp of their own.
        let (classes, ramp) = (&map.classes, map.ramp.as_ref());
        let is_colored = features
            .iter()
            .any(|own| !matches!(own.value, Value::Missing));
        Self {
            palette: match is_colored {
                true => Palette::of(
                    features.iter().map(|own| &own.value),
                    classes,
                    ramp,
                    &Ramp::of_shapes(),
                ),
                false => Palette::Plain,
            },
            square_palette: Palette::of(
                square_values.iter(),
                classes,
                ramp.filter(|_| !is_colored),
                &Ramp::of_bins(),
            ),
            frame: Frame::new(extent, layer.crs()),
            layers: Vec::from_iter(layers),
            map,
            layer,
            features,
            squares,
            square_values,
            extent,
        }
    }

    fn layer_number(&self, name: &str) -> usize {
        self.layers.partition_point(|own| *own < name)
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
            // Colours that have a legend are opaque, so that they are the legend's.
            let (style, pixels) = match class {
                "areas" if matches!(self.palette, Palette::Plain) => {
                    ("fill-opacity='.22' stroke='#2b5c8f'", 0.8)
                }
                "areas" => ("stroke='#fff'", 0.5),
                "lines" => ("fill='none'", 2.0),
                _ => {
                    self.write_halos(step, &mut svg)?;
                    ("fill='none'", self.map.point_pixels)
                }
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
                    write_path(
                        &mut svg,
                        &data,
                        paint,
                        color,
                        self.layer_number(layer_name(feature)),
                        &feature.text,
                    )?;
                }
            }
            svg.push_str("</g>\n");
            if class == "areas" {
                self.write_squares(&mut svg)?;
            }
        }
        let layer_of = |own: &Feature| self.layer_number(layer_name(own));
        svg += &labels::draw(
            &self.features,
            &self.frame,
            self.map.point_pixels,
            self.map.is_page,
            layer_of,
        )?;
        Ok(Some(svg + "</g>\n"))
    }

    /// A rim keeps a point in sight on any colour.
    fn write_halos(&self, step: i64, svg: &mut String) -> Result<()> {
        let mut halos = vec![String::new(); self.layers.len()];
        for feature in &self.features {
            let data = &mut halos[self.layer_number(layer_name(feature))];
            self.frame
                .trace(&feature.shape, &[Role::Point], step, data)?;
        }
        let width = (self.map.point_pixels + 1.6) * UNITS_PER_PIXEL as f64;
        writeln!(
            svg,
            "<g class='halos' fill='none' stroke='#233' stroke-width='{width}'>"
        )?;
        for (layer, data) in halos.iter().enumerate().filter(|own| !own.1.is_empty()) {
            writeln!(svg, "<path d='{data}' data-layer='{layer}'/>")?;
        }
        Ok(writeln!(svg, "</g>")?)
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
            write_path(
                svg,
                &data,
                &format!("stroke='{color}' fill"),
                color,
                self.layer_number(POINTS),
                &text,
            )?;
        }
        svg.push_str("</g>\n");
        Ok(())
    }

    /// The title, the legends and what was left out, with the height that they take.
    fn panel(&self, is_simplified: bool) -> Result<(String, i64)> {
        let mut panel = Panel::default();
        if let Some(title) = &self.map.title {
            panel.paragraph(title, "font-weight='bold' font-size='14'")?;
        }
        let color_name = self.layer.roles.color_name();
        if let Some(name) = color_name.filter(|_| !matches!(self.palette, Palette::Plain)) {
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
        let labels = self
            .features
            .iter()
            .filter(|own| own.label.is_some())
            .count();
        let mut notes = vec![format!("Rows: {}", self.layer.rows)];
        for (count, label) in [
            (self.layer.undrawn, "Without a place"),
            (strays, "Points out of view"),
            (labels.saturating_sub(MAX_LABELS) as u64, "Labels left out"),
        ] {
            notes.extend((count > 0).then(|| format!("{label}: {count}")));
        }
        notes.extend(is_simplified.then(|| "Outlines are simplified.".to_owned()));
        notes.extend(self.map.attribution.clone().filter(|_| !self.map.is_page));
        panel.paragraph(&notes.join("\n"), "fill='#666'")?;
        Ok(panel.finish())
    }
}

/// Without a column of layers, each kind of shape is one.
fn layer_name(feature: &Feature) -> &str {
    feature.layer.as_deref().unwrap_or(match feature.shape {
        Shape::Point(_) | Shape::MultiPoint(_) => POINTS,
        Shape::LineString(_) | Shape::MultiLineString(_) => "Lines",
        Shape::Polygon(_) | Shape::MultiPolygon(_) => "Areas",
        Shape::Collection(_) => "Collections",
    })
}

fn write_path(
    svg: &mut String,
    data: &str,
    paint: &str,
    color: Color,
    layer: usize,
    text: &str,
) -> Result<()> {
    let text = escaped(text.trim_end());
    Ok(writeln!(
        svg,
        "<path d='{data}' {paint}='{color}' data-layer='{layer}'><title>{text}</title></path>"
    )?)
}
