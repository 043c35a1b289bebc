//! KML and GPX, whose files are read whole.

mod gpx;
mod kml;

use std::borrow::Cow;
use std::collections::HashMap;
use std::io::Read;
use std::sync::Arc;

use arrow_schema::{DataType, Field};
use datafusion_spatial_geometry::Geometry;
use datafusion_spatial_types::Crs;
use encoding_rs::{Encoding, UTF_8};

use super::archive::Archive;
use super::rows::{Cell, Rows, Slots};
use super::values::widened;
use super::{GEOMETRY, attribute_fields, choose_layer, geometry_field};
use crate::cause::{Outcome, fail};
use crate::read::file::{File, append_up_to, reserve};
use crate::read::output::Output;
use crate::read::reader::{Layers, Reader};

/// The text, its tree and the features take up to so many times the size of a file.
const MEMORY_PER_BYTE: usize = 8;

#[derive(Debug, Clone, Copy)]
pub enum Dialect {
    Kml,
    Gpx,
}

#[derive(Debug)]
pub struct Xml {
    pub dialect: Dialect,
    pub layer: Option<String>,
}

/// The features that were asked for.
#[derive(Default)]
struct Document {
    /// All that the file has.
    layers: Vec<String>,
    columns: Vec<(String, DataType)>,
    positions: HashMap<String, usize>,
    features: Vec<Feature>,
}

#[derive(Default)]
struct Feature {
    /// Each with its column.
    values: Vec<(usize, String)>,
    geometry: Option<Geometry>,
}

impl Document {
    fn column(&mut self, name: &str, data_type: &DataType) -> usize {
        if let Some(known) = self.positions.get(name) {
            return *known;
        }
        self.positions.insert(name.to_owned(), self.columns.len());
        self.columns.push((name.to_owned(), data_type.clone()));
        self.columns.len() - 1
    }

    fn set(&mut self, feature: &mut Feature, name: &str, data_type: &DataType, text: &str) {
        let (column, text) = (self.column(name, data_type), text.trim());
        let own = &mut self.columns[column].1;
        *own = widened(own, Cell::Text(text));
        feature.values.push((column, text.to_owned()));
    }
}

impl Xml {
    fn with_document<T>(
        &self,
        file: &File,
        work: impl FnOnce(Document) -> Outcome<T>,
    ) -> Outcome<T> {
        let (mut bytes, memory) = (Vec::new(), file.reservation());
        let mut read_all =
            |input: &mut dyn Read| append_up_to(input, u64::MAX, &mut bytes, &memory);
        if Archive::is_named_so(file) {
            let mut archive = Archive::open(file)?;
            // In a KMZ file, the first is the main one.
            let Some(name) = archive.names_with("kml").next().map(str::to_owned) else {
                fail!("it holds no .kml file");
            };
            read_all(&mut archive.entry(&name)?)?;
        } else {
            read_all(&mut file.stream(0..file.size())?)?;
        }
        reserve(&memory, bytes.len() * MEMORY_PER_BYTE)?;
        let (text, layer) = (decoded(&bytes)?, self.layer.as_deref());
        let document = match self.dialect {
            Dialect::Kml => kml::read(text.trim_start(), layer)?,
            Dialect::Gpx => gpx::read(text.trim_start(), layer)?,
        };
        if layer.is_some() {
            choose_layer(
                &Vec::from_iter(document.layers.iter().map(String::as_str)),
                layer,
            )?;
        }
        work(document)
    }
}

/// By its byte-order mark, or else by its declaration.
fn decoded(bytes: &[u8]) -> Outcome<Cow<'_, str>> {
    let head = String::from_utf8_lossy(&bytes[..bytes.len().min(200)]);
    let declaration = head
        .trim_start()
        .strip_prefix("<?xml")
        .and_then(|own| own.split("?>").next());
    let label = declaration.and_then(|own| own.split_once("encoding")?.1.split(['"', '\'']).nth(1));
    let Some(encoding) = label.map_or(Some(UTF_8), |own| {
        Encoding::for_label_no_replacement(own.as_bytes())
    }) else {
        fail!(
            "it declares the unknown encoding '{}'",
            label.unwrap_or_default()
        );
    };
    // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
    match encoding.output_encoding().decode(bytes) {
        (_, used, true) => fail!(
            "its text is not {}; correct the encoding in its first line",
            used.name()
        ),
        (text, ..) => Ok(text),
    }
}

impl Reader for Xml {
    fn extension(&self) -> &'static str {
        match self.dialect {
            Dialect::Kml => "kml",
            Dialect::Gpx => "gpx",
        }
    }

    fn describe(&self, file: &File) -> Outcome<Vec<Field>> {
        let mut fields = self.with_document(file, |own| Ok(attribute_fields(own.columns)))?;
        fields.push(geometry_field(GEOMETRY, Crs::WGS84));
        Ok(fields)
    }

    fn layers(&self, file: &File) -> Outcome<Option<Layers>> {
        let layer = |name: String| {
            let layer = Some(name.clone());
            (name, Arc::new(Self { layer, ..*self }) as _)
        };
        self.with_document(file, |own| {
            Ok(Some(own.layers.into_iter().map(layer).collect()))
        })
    }

    fn read(&self, file: &File, output: &Output) -> Outcome {
        let slots = Slots::new(output, geometry_field(GEOMETRY, Crs::WGS84));
        self.with_document(file, |document| {
            let columns = Vec::from_iter(
                attribute_fields(document.columns)
                    .iter()
                    .map(|own| slots.find(own.name())),
            );
            let mut rows = Rows::new(file, &slots, output.send);
            for (feature, number) in document.features.iter().zip(1..) {
                rows.add(format_args!("feature {number}"), |rows| {
                    for (column, text) in &feature.values {
                        columns[*column].map_or(Ok(()), |slot| rows.set(slot, Cell::Text(text)))?;
                    }
                    (feature.geometry.as_ref()).map_or(Ok(()), |own| rows.set_geometry(own))
                })?;
            }
            rows.flush()
        })
    }
}
