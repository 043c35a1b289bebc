//! Maps: `COPY .. TO 'x.html'` and `'x.svg'`.
//!
//! [`layer`] gathers the rows, and [`bins`] counts the points once they are too many to draw.
//! [`frame`] places coordinates, [`palette`] gives colours, and [`drawing`] makes the SVG of both
//! formats, with its [`labels`], [`scale`] and [`panel`].

mod bins;
mod drawing;
mod frame;
mod labels;
mod layer;
mod options;
mod palette;
mod panel;
mod scale;
mod sink;

use std::sync::Arc;

use arrow_schema::Field;
use datafusion::common::Result;
use datafusion::datasource::physical_plan::FileSinkConfig;
use datafusion::execution::SessionStateBuilder;

use self::options::Map;
use crate::cause::{Outcome, fail};
use crate::read::factory;
use crate::read::file::File;
use crate::read::output::Output;
use crate::read::reader::Reader;
use crate::write::{Target, Writer};

const ONLY_WRITTEN: &str = "a map can be written but not read";

pub fn install(builder: &mut SessionStateBuilder) {
    factory::install(builder, &["html"], |own| Ok(Arc::new(Map::new(true, own)?)));
    factory::install(builder, &["svg"], |own| Ok(Arc::new(Map::new(false, own)?)));
}

pub fn is_only_written(extension: &str) -> bool {
    matches!(extension, "html" | "svg" | "pmtiles")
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
