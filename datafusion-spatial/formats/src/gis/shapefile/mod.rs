//! Esri's shapefile: shapes in `.shp`, their places in `.shx`, attributes in `.dbf`, the CRS in
//! `.prj` and the encoding in `.cpg`.

mod dbf;
mod encoding;
mod parts;
mod records;
mod rings;
mod shapes;
mod write;

use std::sync::Arc;

use arrow_schema::Field;
use datafusion::common::{Result, config_datafusion_err, config_err};
use datafusion::datasource::physical_plan::FileSinkConfig;
use datafusion_spatial_types::Crs;
use object_store::path::Path;

use self::dbf::Dbf;
use self::encoding::Encoding;
use self::parts::{Part, Parts};
use self::records::{Piece, Records, Shapes};
use super::pieces::threads_for;
use super::plain_wkb::PlainWkb;
use super::rows::{Rows, Slots};
use super::values::SURVEYED_BYTES;
use super::{GEOMETRY, geometry_field};
use crate::cause::{Outcome, fail, located};
use crate::location::kind::SHAPEFILE_PARTS;
use crate::read::factory::Options;
use crate::read::file::File;
use crate::read::output::Output;
use crate::read::reader::{Layers, Reader};
use crate::write::{Target, Writer};

#[derive(Debug, Clone)]
pub struct Shapefile {
    /// Which of the shapefiles in a zip file.
    pub layer: Option<String>,
    encoding: Option<Encoding>,
}

impl Shapefile {
    pub fn configure(options: &mut Options) -> Result<Self> {
        let encoding = options.take("encoding").map(|name| {
            Encoding::named(&name)
                .ok_or_else(|| config_datafusion_err!("the encoding '{name}' is not known"))
        });
        Ok(Self {
            encoding: encoding.transpose()?,
            layer: options.take("layer"),
        })
    }

    /// Reads the head of the `.dbf`, if there is one. No more bytes than `limit` can be read of it.
    fn attributes(&self, parts: &mut Parts, limit: u64) -> Outcome<Option<(Dbf, Part)>> {
        let (mut encoding, mut usual) = (self.encoding, Encoding::UTF_8);
        if encoding.is_none()
            && let Some(name) = parts.text("cpg")?.filter(|name| !name.is_empty())
        {
            match (Encoding::named(&name), Encoding::of_machine(&name)) {
                (None, None) => fail!(
                    "its .cpg names the unknown encoding '{name:.40}'; {}",
                    encoding::ADVICE
                ),
                (named, of_machine) => (encoding, usual) = (named, of_machine.unwrap_or(usual)),
            }
        }
        let Some(mut part) = parts.find("dbf", limit)? else {
            return Ok(None);
        };
        let head =
            Dbf::new(&mut part, encoding, usual).map_err(|cause| located("its .dbf", cause))?;
        Ok(Some((head, part)))
    }
}

impl Reader for Shapefile {
    fn extension(&self) -> &'static str {
        "shp"
    }

    fn is_companion(&self, path: &Path) -> bool {
        let extension = path.extension().unwrap_or_default();
        (SHAPEFILE_PARTS.iter().chain(&["xml"])).any(|own| own.eq_ignore_ascii_case(extension))
    }

    fn layers(&self, file: &File) -> Outcome<Option<Layers>> {
        let layer = |name: String| {
            let layer = Some(name.clone());
            (name, Arc::new(Self { layer, ..*self }) as _)
        };
        Ok(Parts::layers(file)?.map(|names| names.into_iter().map(layer).collect()))
    }

    fn writer(&self, config: &FileSinkConfig, target: &Target) -> Result<Arc<dyn Writer>> {
        if self.encoding.is_some() || self.layer.is_some() {
            return config_err!(
                "a shapefile is written in UTF-8 under its file's name, so COPY takes neither encoding nor layer"
            );
        }
        write::writer(config, target)
    }

    fn describe(&self, file: &File) -> Outcome<Vec<Field>> {
        let mut parts = Parts::open(file, self.layer.as_deref())?;
        let mut fields = match self.attributes(&mut parts, dbf::MAX_HEAD_BYTES + SURVEYED_BYTES)? {
            Some((dbf, mut part)) => dbf
                .surveyed_fields(&mut part)
                .map_err(|cause| located("its .dbf", cause))?,
            None => Vec::new(),
        };
        fields.push(geometry_field(GEOMETRY, crs(&mut parts)?));
        Ok(fields)
    }

    fn read(&self, file: &File, output: &Output) -> Outcome {
        let mut parts = Parts::open(file, self.layer.as_deref())?;
        let slots = Slots::new(output, geometry_field(GEOMETRY, crs(&mut parts)?));
        let (dbf, part) = match self.attributes(&mut parts, u64::MAX)? {
            Some(found) => found,
            None => Dbf::without_columns(file, Shapes::open(&mut parts, None)?.count),
        };
        let columns: Vec<_> = dbf
            .fields
            .iter()
            .map(|own| slots.find(own.name()))
            .collect();
        let shapes = (slots.wants_geometry()).then(|| Shapes::open(&mut parts, Some(dbf.count)));
        let mut records = Records::new(file, &dbf, part, shapes.transpose()?);
        let decode = |piece: &Piece, rows: &mut Rows| {
            piece.records().try_for_each(|(number, attributes, shape)| {
                rows.add(format_args!("record {number}"), |rows| {
                    if slots.wants_geometry()
                        && !rows
                            .try_write_wkb(|out| shapes::copy(shape, PlainWkb(out)).is_some())?
                        && let Some(geometry) = shapes::read(shape)?
                    {
                        rows.set_geometry(&geometry)?;
                    }
                    dbf.fill(attributes, &columns, rows)
                })
            })
        };
        let bytes = file.size() + u64::from(dbf.count) * dbf.record_bytes as u64;
        slots.read_in_pieces(
            file,
            threads_for(file, bytes),
            || Ok(Piece::new(file)),
            |piece| records.refill(piece),
            decode,
            output.send,
        )
    }
}

fn crs(parts: &mut Parts) -> Outcome<Crs> {
    Ok(Crs::from_text(&parts.text("prj")?.unwrap_or_default()))
}
