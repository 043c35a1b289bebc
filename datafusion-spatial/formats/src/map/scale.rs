//! How much ground a drawing's units cover, for the scale bar.

use datafusion_spatial_crs::{Run, System, Transformer};
use datafusion_spatial_geometry::cells::web_tiles::WEB_MERCATOR;
use datafusion_spatial_geometry::{Rect, Xy};
use datafusion_spatial_types::Crs;
use serde::Serialize;

use super::frame::{Frame, UNITS_PER_PIXEL};

const SAMPLES: usize = 181;
const METRES_PER_DEGREE: f64 = 111_320.0;
const MAX_BAR_PIXELS: f64 = 120.0;

#[derive(Serialize)]
pub struct Scale {
    /// Of the first and the last sample, in the drawing.
    rows: [f64; 2],
    /// What a unit covers from west to east, at even steps between those rows.
    samples: Vec<f64>,
    /// Otherwise they are the units of coordinates that have no place on the globe.
    is_metres: bool,
    #[serde(skip)]
    in_middle: f64,
}

impl Scale {
    pub fn new(frame: &Frame, crs: &Crs) -> Self {
        let system = crs
            .system()
            .or(frame.is_lon_lat.then_some(System::Code(4326)));
        let way = system.and_then(|own| Transformer::new(own, System::Code(4326), None).ok());
        let (middle, unit) = (frame.extent.center(), frame.unit_width());
        let metres = |y: f64| {
            let step = unit * UNITS_PER_PIXEL as f64;
            let place = |x| way.as_ref()?.apply([x, y, 0.0], &mut Run::default()).ok();
            let (a, b) = (place(middle.x)?, place(middle.x + step)?);
            let degrees = ((a[0] - b[0]) * a[1].to_radians().cos()).hypot(a[1] - b[1]);
            Some(degrees * METRES_PER_DEGREE / UNITS_PER_PIXEL as f64)
        };
        // A page may be moved to anywhere on these maps.
        let Rect { min, max } = match crs {
            Crs::Srid(3857) => WEB_MERCATOR,
            _ if *crs == Crs::WGS84 => Rect::new(-180.0, -89.0, 180.0, 89.0),
            _ => frame.extent,
        };
        let in_middle = metres(middle.y);
        let sample = |own| {
            let y = max.y - (max.y - min.y) * own as f64 / (SAMPLES - 1) as f64;
            in_middle.map_or(unit, |usual| metres(y).unwrap_or(usual))
        };
        Self {
            rows: [max.y, min.y].map(|y| frame.exact_place(Xy { x: middle.x, y }).y),
            samples: (0..SAMPLES).map(sample).collect(),
            is_metres: in_middle.is_some(),
            in_middle: in_middle.unwrap_or(unit),
        }
    }

    /// The bar of a picture. A page draws its own, as it zooms.
    pub fn bar(&self, left: i64, bottom: i64) -> String {
        let per_pixel = self.in_middle * UNITS_PER_PIXEL as f64;
        let power = (per_pixel * MAX_BAR_PIXELS).log10().floor();
        let lengths = [5, 2, 1].map(|own| format!("{own}e{power}").parse().unwrap_or(f64::NAN));
        let Some(length) = lengths
            .into_iter()
            .find(|own| *own <= per_pixel * MAX_BAR_PIXELS)
        else {
            return String::new();
        };
        let text = match length {
            _ if !self.is_metres => format!("{length} units"),
            1000.0.. => format!("{} km", length / 1000.0),
            _ => format!("{length} m"),
        };
        format!(
            "<g transform='translate({left} {bottom})' font-family='sans-serif' font-size='11'>\
             <polyline points='0,-5 0,0 {0:.1},0 {0:.1},-5' fill='none' stroke='#333' stroke-width='1.5'/>\
             <text x='4' y='-4'>{text}</text></g>\n",
            length / per_pixel
        )
    }
}
