//! GeoJSON: a FeatureCollection, a feature a line, or an RFC 8142 sequence.
//!
//! `serde_json` may get the last digit of a number wrong, so [`split`] cuts a file into the text of
//! its values, and each goes to the parser that suits it.

mod feature;
mod sink;
mod split;

use std::collections::HashMap;
use std::io::BufReader;
use std::ops::ControlFlow;
use std::sync::Arc;

use arrow_schema::{DataType, Field};
use datafusion::common::Result;
use datafusion::datasource::file_format::file_compression_type::FileCompressionType;
use datafusion::datasource::physical_plan::FileSinkConfig;
use datafusion_spatial_geometry::io::geojson;
use datafusion_spatial_types::{Crs, SpatialType};

use self::feature::{Feature, crs_of, text_of, type_of};
use self::split::{Item, Visit};
use super::rows::{Cell, Rows, geometry_column};
use super::{GEOMETRY, geometry_field};
use crate::cause::{Outcome, fail, located};
use crate::read::factory::Options;
use crate::read::file::File;
use crate::read::output::Output;
use crate::read::reader::Reader;
use crate::read::schema::common_type;
use crate::write::{Target, Writer};

/// What surrounds the features that are written. Any of these is read under any name.
#[derive(Debug, Clone, Copy)]
pub enum Framing {
    Collection,
    Lines,
    Sequence,
}

#[derive(Debug, Clone, Copy)]
pub struct GeoJson {
    framing: Framing,
    compression: FileCompressionType,
}

impl GeoJson {
    pub fn configure(framing: Framing, options: &mut Options) -> Result<Arc<dyn Reader>> {
        let compression = options.take("compression").unwrap_or_default().parse()?;
        Ok(Arc::new(Self {
            framing,
            compression,
        }))
    }

    fn split(&self, file: &File, visit: &mut Visit) -> Outcome {
        let input = self
            .compression
            .convert_read(file.stream(0..file.size())?)?;
        split::split(&mut BufReader::new(input), file.reservation(), visit)
    }

    /// The CRS in the first `crs` member, which may come after all the features.
    fn find_crs(&self, file: &File) -> Outcome<Crs> {
        let mut found = None;
        self.split(file, &mut |item| {
            found = match item {
                Item::Crs(text) => crs_of(text)?,
                Item::Feature(number, text) => parse(number, text)?.crs,
            };
            Ok(match found {
                Some(_) => ControlFlow::Break(()),
                None => ControlFlow::Continue(()),
            })
        })?;
        Ok(found.unwrap_or(Crs::WGS84))
    }
}

impl Reader for GeoJson {
    fn extension(&self) -> &'static str {
        match self.framing {
            Framing::Collection => "geojson",
            Framing::Lines => "geojsonl",
            Framing::Sequence => "geojsons",
        }
    }

    fn compression(&self) -> FileCompressionType {
        self.compression
    }

    /// Any feature may bring a new property or a wider value, so the whole file is read.
    fn describe(&self, file: &File) -> Outcome<Vec<Field>> {
        let (mut fields, mut positions) = (Vec::<Field>::new(), HashMap::<String, _>::new());
        let mut note = |name: &str, value: &str| -> Outcome {
            let position = positions.get(name).copied().unwrap_or_else(|| {
                positions.insert(name.to_owned(), fields.len());
                fields.push(Field::new(name, DataType::Null, true));
                fields.len() - 1
            });
            let common = common_type(fields[position].data_type(), &type_of(value)?);
            fields[position].set_data_type(common.unwrap_or(DataType::Utf8View));
            Ok(())
        };
        let mut crs = None;
        self.split(file, &mut |item| {
            let own = match item {
                Item::Crs(text) => crs_of(text)?,
                Item::Feature(number, text) => {
                    let feature = parse(number, text)?;
                    (feature.for_each_attribute(&mut note))
                        .map_err(|cause| located(format_args!("feature {number}"), cause))?;
                    feature.crs
                }
            };
            crs = crs.take().or(own);
            Ok(ControlFlow::Continue(()))
        })?;
        fields.push(geometry_field(GEOMETRY, crs.unwrap_or(Crs::WGS84)));
        Ok(fields)
    }

    fn read(&self, file: &File, output: &Output) -> Outcome {
        let column = geometry_column(output, GEOMETRY).map(SpatialType::of);
        // The usual CRS needs no search: a file that names another fails when it does so.
        let crs = match column.transpose()?.flatten() {
            Some(column) if column.crs != Crs::WGS84 => self.find_crs(file)?,
            _ => Crs::WGS84,
        };
        let mut rows = Rows::new(file, output, geometry_field(GEOMETRY, crs.clone()));
        let wants_geometry = rows.wants_geometry();
        let check = |named: Option<Crs>| match named {
            Some(named) if wants_geometry && named != crs => {
                fail!("a \"crs\" member names {named}, but the table has {crs}")
            }
            _ => Outcome::Ok(()),
        };
        let fill = |rows: &mut Rows, text: &str| {
            let feature = Feature::parse(text)?;
            check(feature.crs.clone())?;
            if let Some(text) = feature.geometry.filter(|_| wants_geometry) {
                let (geometry, crs_name) = geojson::parse(text)?;
                check(crs_name.as_deref().map(Crs::from_text))?;
                rows.set_geometry(&geometry)?;
            }
            if !rows.wants_attributes() {
                return Ok(());
            }
            feature.for_each_attribute(&mut |name, value| match rows.slot(name) {
                Some(slot) => rows.set(
                    slot,
                    text_of(value)?.as_deref().map_or(Cell::Null, Cell::Text),
                ),
                None => Ok(()),
            })
        };
        self.split(file, &mut |item| {
            match item {
                Item::Crs(text) => check(crs_of(text)?)?,
                Item::Feature(number, text) => {
                    rows.add(format_args!("feature {number}"), |rows| fill(rows, text))?;
                }
            }
            Ok(ControlFlow::Continue(()))
        })?;
        rows.flush()
    }

    fn writer(&self, config: &FileSinkConfig, target: &Target) -> Result<Arc<dyn Writer>> {
        Ok(Arc::new(sink::writer(*self, config, target)?))
    }
}

fn parse(number: u64, text: &str) -> Outcome<Feature<'_>> {
    Feature::parse(text).map_err(|cause| located(format_args!("feature {number}"), cause))
}
