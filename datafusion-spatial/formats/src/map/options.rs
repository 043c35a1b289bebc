//! What a statement says of its map.

use datafusion::common::{Result, config_datafusion_err, config_err};

use super::palette::{Classes, Ramp};
use crate::read::factory::Options;

const SECONDS_IN_DAY: f64 = 86_400.0;
const POINT_PIXELS: f64 = 7.0;

#[derive(Debug, Clone)]
pub struct Map {
    pub is_page: bool,
    pub title: Option<String>,
    /// The names of columns.
    pub geometry: Option<String>,
    pub color: Option<String>,
    pub label: Option<String>,
    pub layer: Option<String>,
    pub ramp: Option<Ramp>,
    pub classes: Classes,
    pub point_pixels: f64,
    pub attribution: Option<String>,
    /// The URL of a tile, with `{z}`, `{x}` and `{y}`.
    pub basemap: Option<String>,
    pub reload_seconds: Option<f64>,
}

impl Map {
    pub fn new(is_page: bool, options: &mut Options) -> Result<Self> {
        let number = |text: String, unit: &str, [least, most]: [f64; 2], rule: &str| {
            let number = text.trim_end_matches(unit).parse().ok();
            (number.filter(|own| (least..=most).contains(own)))
                .ok_or_else(|| config_datafusion_err!("{rule}, not '{text}'"))
        };
        let seconds = |own| {
            number(
                own,
                "s",
                [0.1, SECONDS_IN_DAY],
                "reload takes seconds, from 0.1 to a day",
            )
        };
        let pixels = |own| {
            number(
                own,
                "px",
                [1.0, 100.0],
                "point_size takes pixels, from 1 to 100",
            )
        };
        let map = Self {
            is_page,
            title: options.take("title"),
            geometry: options.take("geometry"),
            color: options.take("color"),
            label: options.take("label"),
            layer: options.take("layer"),
            ramp: options
                .take("palette")
                .as_deref()
                .map(Ramp::parse)
                .transpose()?,
            classes: Classes::parse(
                options.take("classes").as_deref(),
                options.take("classify").as_deref(),
            )?,
            point_pixels: options
                .take("point_size")
                .map_or(Ok(POINT_PIXELS), pixels)?,
            attribution: options.take("attribution"),
            basemap: is_page.then(|| options.take("basemap")).flatten(),
            reload_seconds: is_page
                .then(|| options.take("reload"))
                .flatten()
                .map(seconds)
                .transpose()?,
        };
        if let Some(url) = &map.basemap {
            let has_places = ["{z}", "{x}", "y}"].iter().all(|own| url.contains(own));
            if !(has_places
                && ["https://", "http://"]
                    .iter()
                    .any(|own| url.starts_with(own)))
            {
                return config_err!(
                    "basemap takes the URL of a tile, as in 'https://tiles.example/{{z}}/{{x}}/{{y}}.png'"
                );
            }
            if map.attribution.is_none() {
                return config_err!(
                    "a basemap needs the option attribution, with the credit that its provider asks for"
                );
            }
        }
        Ok(map)
    }
}
