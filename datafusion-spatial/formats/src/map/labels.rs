//! Labels, each of which shows from the zoom on at which it covers no other.

use std::fmt::Write;

use datafusion::common::Result;
use datafusion_spatial_geometry::algorithm::processing::point_on_surface;
use datafusion_spatial_geometry::{Geometry, Part, Shape, Wkb, Xy};

use super::frame::{Frame, UNITS_PER_PIXEL};
use super::layer::Feature;
use super::panel::escaped;

/// Each is compared with all before it.
pub const MAX_LABELS: usize = 5_000;
pub const MAX_LABEL_CHARS: usize = 40;

// In pixels, with room between two labels.
const LETTER_WIDTH: f64 = 6.6;
const HEIGHT: f64 = 17.0;

fn anchor(shape: &Shape) -> Option<Xy> {
    let size = |own: &Part| {
        let bounds = own.to_shape().bounds();
        bounds.width() + bounds.height()
    };
    let parts = shape.parts().into_iter().map(|own| (size(&own), own));
    match parts.max_by(|a, b| a.0.total_cmp(&b.0))?.1 {
        Part::Point(point) => Some(point.xy()),
        Part::Line(line) => Some(
            line[(line.len() - 1) / 2]
                .towards(line[line.len() / 2], 0.5)
                .xy(),
        ),
        polygon => {
            let inside = point_on_surface(Wkb::new(&Geometry::flat(polygon.to_shape()).to_wkb()));
            Some(inside.ok()?.shape.vertices().first()?.xy())
        }
    }
}

/// Earlier features win. A picture has only the labels that show in it.
pub fn draw(
    features: &[&Feature],
    frame: &Frame,
    point_pixels: f64,
    is_page: bool,
    layer_of: impl Fn(&Feature) -> usize,
) -> Result<String> {
    let mut svg = String::from(
        "<g class='labels' font-family='sans-serif' font-size='12' text-anchor='middle' fill='#111' \
         stroke='white' stroke-width='3.5' stroke-linejoin='round' paint-order='stroke'>\n",
    );
    // The place, the width, and the most units in a pixel at which each shows.
    let mut placed = Vec::<([f64; 2], f64, f64)>::new();
    let labelled = features
        .iter()
        .filter_map(|own| Some((own, own.label.as_ref()?, anchor(&own.shape)?)));
    for (feature, text, anchor) in labelled.take(MAX_LABELS) {
        let [x, y] = frame.place(anchor, 1).map(|own| own as f64);
        let width = (text.chars().count() + 2) as f64 * LETTER_WIDTH;
        let clashes = placed.iter().filter_map(|&([left, top], other, shows)| {
            let clears = ((x - left).abs() * 2.0 / (width + other)).max((y - top).abs() / HEIGHT);
            (clears < shows).then_some(clears)
        });
        let shows = clashes.fold(f64::from(f32::MAX), f64::min);
        placed.push(([x, y], width, shows));
        if is_page || shows >= UNITS_PER_PIXEL as f64 {
            let is_point = matches!(feature.shape, Shape::Point(_) | Shape::MultiPoint(_));
            let lift = if is_point {
                -4.0 - point_pixels / 2.0
            } else {
                4.0
            };
            writeln!(
                svg,
                "<g transform='translate({x} {y})' data-layer='{}'><text y='{lift}' \
                 transform='scale({UNITS_PER_PIXEL})' data-until='{shows:.3e}'>{}</text></g>",
                layer_of(feature),
                escaped(text)
            )?;
        }
    }
    Ok(svg + "</g>\n")
}
