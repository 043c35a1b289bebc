//! GeoJSON: a FeatureCollection, a feature a line, or an RFC 8142 sequence.
//!
//! `serde_json` may get the last digit of a number wrong, so [`split`] cuts a file into the text of
//! its values, and each goes to the parser that suits it.

mod feature;
mod members;
mod properties;
mod sink;
mod split;

use std::cell::RefCell;
use std::io::BufReader;
use std::sync::Arc;

use arrow_schema::Field;
use datafusion::common::Result;
use datafusion::datasource::file_format::file_compression_type::FileCompressionType;
use datafusion::datasource::physical_plan::FileSinkConfig;
use datafusion_spatial_geometry::io::geojson;
use datafusion_spatial_types::{Crs, SpatialType};

use self::feature::{Feature, crs_of, has_no_place, text_of};
use self::properties::Properties;
use self::split::{Item, Piece, Splitter};
use super::pieces::{Sink, decode_in_order, threads_for};
use super::rows::{Cell, Rows, Slots, geometry_column};
use super::{GEOMETRY, geometry_field};
use crate::cause::{Outcome, fail, located};
use crate::read::factory::Options;
use crate::read::file::File;
use crate::read::output::Output;
use crate::read::reader::Reader;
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

    fn splitter(&self, file: &File) -> Outcome<Splitter> {
        let mut input = file.stream(0..file.size())?;
        if self.compression.is_compressed() {
            input = Box::new(BufReader::new(self.compression.convert_read(input)?));
        }
        Splitter::new(file, input)
    }

    /// The CRS in the first `crs` member, which may come after all the features.
    fn find_crs(&self, file: &File) -> Outcome<Crs> {
        let (mut splitter, mut piece) = (self.splitter(file)?, Piece::new(file));
        loop {
            let has_more = splitter.refill(&mut piece);
            for item in piece.items() {
                let found = match item? {
                    Item::Crs(text) => crs_of(text)?,
                    Item::Feature(number, text) => parse(number, text)?.crs,
                };
                if let Some(crs) = found {
                    return Ok(crs);
                }
            }
            if !has_more? {
                return Ok(Crs::WGS84);
            }
        }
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
        let survey = |piece: &Piece, send: Sink<(Properties, Option<Crs>)>| {
            let (mut properties, mut crs) = (Properties::default(), None);
            for item in piece.items() {
                let own = match item? {
                    Item::Crs(text) => crs_of(text)?,
                    Item::Feature(number, text) => {
                        let feature = parse(number, text)?;
                        (feature
                            .for_each_attribute(&mut |name, value| properties.note(name, value)))
                        .map_err(|cause| located(format_args!("feature {number}"), cause))?;
                        feature.crs
                    }
                };
                crs = crs.or(own);
            }
            send((properties, crs))
        };
        let (mut splitter, found) = (
            self.splitter(file)?,
            RefCell::new((Properties::default(), None)),
        );
        decode_in_order(
            threads_for(file, file.size()),
            || Ok(Piece::new(file)),
            |piece| splitter.refill(piece),
            survey,
            &|(more, named)| {
                let (properties, crs) = &mut *found.borrow_mut();
                properties.merge(more);
                *crs = crs.take().or(named);
                Ok(())
            },
        )?;
        let (properties, crs) = found.into_inner();
        let mut fields = properties.into_fields();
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
        let slots = Slots::new(output, geometry_field(GEOMETRY, crs.clone()));
        let wants_geometry = slots.wants_geometry();
        let check = |named: Option<Crs>| match named {
            Some(named) if wants_geometry && named != crs => {
                fail!("a \"crs\" member names {named}, but the table has {crs}")
            }
            _ => Outcome::Ok(()),
        };
        let fill = |rows: &mut Rows, text: &str| {
            let feature = Feature::parse(text)?;
            check(feature.crs.clone())?;
            if let Some(text) = feature.geometry.filter(|_| wants_geometry)
                && !rows.try_write_wkb(|out| geojson::plain_to_wkb(text, out))?
            {
                match geojson::parse(text) {
                    Ok((geometry, crs_name)) => {
                        check(crs_name.as_deref().map(Crs::from_text))?;
                        rows.set_geometry(&geometry)?;
                    }
                    Err(_) if has_no_place(text) => {}
                    Err(cause) => return Err(cause.into()),
                }
            }
            if !slots.wants_attributes() {
                return Ok(());
            }
            feature.for_each_attribute(&mut |name, value| match slots.find(name) {
                Some(slot) => rows.set(
                    slot,
                    text_of(value)?.as_deref().map_or(Cell::Null, Cell::Text),
                ),
                None => Ok(()),
            })
        };
        let decode = |piece: &Piece, rows: &mut Rows| {
            piece.items().try_for_each(|item| match item? {
                Item::Crs(text) => check(crs_of(text)?),
                Item::Feature(number, text) => {
                    rows.add(format_args!("feature {number}"), |rows| fill(rows, text))
                }
            })
        };
        let mut splitter = self.splitter(file)?;
        slots.read_in_pieces(
            file,
            threads_for(file, file.size()),
            || Ok(Piece::new(file)),
            |piece| splitter.refill(piece),
            decode,
            output.send,
        )
    }

    fn writer(&self, config: &FileSinkConfig, target: &Target) -> Result<Arc<dyn Writer>> {
        Ok(Arc::new(sink::writer(*self, config, target)?))
    }
}

fn parse(number: u64, text: &str) -> Outcome<Feature<'_>> {
    Feature::parse(text).map_err(|cause| located(format_args!("feature {number}"), cause))
}
