//! Maps: `COPY .. TO 'x.html'` and `'x.svg'`.
//!
//! [`layer`] gathers the rows, and [`bins`] counts the points once they are too many to draw.
//! [`frame`] places coordinates, [`palette`] gives colours, and [`drawing`] makes the SVG of both
//! formats.

mod bins;
mod drawing;
mod frame;
mod layer;
mod palette;
mod sink;

use std::sync::Arc;

use arrow_schema::Field;
use datafusion::common::{Result, config_datafusion_err};
use datafusion::datasource::physical_plan::FileSinkConfig;
use datafusion::execution::SessionStateBuilder;

use crate::cause::{Outcome, fail};
use crate::read::factory;
use crate::read::factory::Options;
use crate::read::file::File;
use crate::read::output::Output;
use crate::read::reader::Reader;
use crate::write::{Target, Writer};

const ONLY_WRITTEN: &str = "a map can be written but not read";

const SECONDS_IN_DAY: f64 = 86_400.0;

pub fn install(builder: &mut SessionStateBuilder) {
    factory::install(builder, &["html"], |own| Map::configure(true, own));
    factory::install(builder, &["svg"], |own| Map::configure(false, own));
}

pub fn is_only_written(extension: &str) -> bool {
    matches!(extension, "html" | "svg")
}

#[derive(Debug, Clone)]
struct Map {
    is_page: bool,
    title: Option<String>,
    /// The names of columns.
    geometry: Option<String>,
    color: Option<String>,
    reload_seconds: Option<f64>,
}

impl Map {
    fn configure(is_page: bool, options: &mut Options) -> Result<Arc<dyn Reader>> {
        let seconds = |text: String| {
            let seconds = text.trim_end_matches('s').parse().ok();
            (seconds.filter(|own| (0.1..=SECONDS_IN_DAY).contains(own))).ok_or_else(|| {
                config_datafusion_err!("reload takes seconds, from 0.1 to a day, not '{text}'")
            })
        };
        let reload = is_page.then(|| options.take("reload")).flatten();
        Ok(Arc::new(Self {
            is_page,
            title: options.take("title"),
            geometry: options.take("geometry"),
            color: options.take("color"),
            reload_seconds: reload.map(seconds).transpose()?,
        }))
    }
}

impl Reader for Map {
    fn extension(&self) -> &'static str {
        if self.is_page { "html" } else { "svg" }
    }

    fn describe(&self, _: &File) -> Outcome<Vec<Field>> {
        fail!("{ONLY_WRITTEN}")
    }

    fn read(&self, _: &File, _: &Output) -> Outcome {
        fail!("{ONLY_WRITTEN}")
    }

    fn writer(&self, config: &FileSinkConfig, target: &Target) -> Result<Arc<dyn Writer>> {
        Ok(Arc::new(sink::MapSink::new(self.clone(), config, target)?))
    }
}
