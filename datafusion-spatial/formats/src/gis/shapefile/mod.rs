//! Esri's shapefile: shapes in `.shp`, their places in `.shx`, attributes in `.dbf`, the CRS in
//! `.prj` and the encoding in `.cpg`.

mod dbf;
mod encoding;
mod parts;
mod records;
mod rings;
mod shapes;

use std::sync::Arc;

use arrow_schema::Field;
use datafusion::common::{Result, config_datafusion_err};
use datafusion_spatial_types::Crs;
use encoding_rs::Encoding;
use object_store::path::Path;

use self::dbf::Dbf;
use self::parts::{Part, Parts};
use self::records::{Piece, Records, Shapes};
use super::pieces::threads_for;
use super::plain_wkb::PlainWkb;
use super::rows::{Rows, Slots};
use super::{GEOMETRY, geometry_field};
use crate::cause::{Outcome, fail, located};
use crate::read::factory::Options;
use crate::read::file::File;
use crate::read::output::Output;
use crate::read::reader::Reader;

#[derive(Debug)]
pub struct Shapefile {
    /// Of the files that a folder is searched for.
    extension: &'static str,
    /// Which of the shapefiles in a zip file.
    layer: Option<String>,
    encoding: Option<&'static Encoding>,
}

impl Shapefile {
    pub fn configure(extension: &'static str, options: &mut Options) -> Result<Arc<dyn Reader>> {
        let encoding = options.take("encoding").map(|name| {
            encoding::named(&name)
                .ok_or_else(|| config_datafusion_err!("the encoding '{name}' is not known"))
        });
        Ok(Arc::new(Self {
            extension,
            encoding: encoding.transpose()?,
            layer: options.take("layer"),
        }))
    }

    /// Reads the head of the `.dbf`. With `limit`, no more bytes than that can be read of it.
    fn attributes(&self, parts: &mut Parts, limit: u64) -> Outcome<(Dbf, Part)> {
        let mut encoding = self.encoding;
        if encoding.is_none()
            && let Some(name) = parts.text("cpg")?.filter(|name| !name.is_empty())
        {
            encoding = encoding::named(&name);
            if encoding.is_none() {
                fail!(
                    "its .cpg names the unknown encoding '{name:.40}'; {}",
                    encoding::ADVICE
                );
            }
        }
        let mut part = parts.require("dbf", limit)?;
        let head = Dbf::new(&mut part, encoding).map_err(|cause| located("its .dbf", cause))?;
        Ok((head, part))
    }
}

impl Reader for Shapefile {
    fn extension(&self) -> &'static str {
        self.extension
    }

    fn is_companion(&self, path: &Path) -> bool {
        const COMPANIONS: [&str; 11] = [
            "shx", "dbf", "prj", "cpg", "qpj", "qix", "qmd", "sbn", "sbx", "fix", "xml",
        ];
        let extension = path.extension().unwrap_or_default();
        COMPANIONS
            .iter()
            .any(|own| own.eq_ignore_ascii_case(extension))
    }

    fn describe(&self, file: &File) -> Outcome<Vec<Field>> {
        let mut parts = Parts::open(file, self.layer.as_deref())?;
        let mut fields = self.attributes(&mut parts, dbf::MAX_HEAD_BYTES)?.0.fields;
        fields.push(geometry_field(GEOMETRY, crs(&mut parts)?));
        Ok(fields)
    }

    fn read(&self, file: &File, output: &Output) -> Outcome {
        let mut parts = Parts::open(file, self.layer.as_deref())?;
        let slots = Slots::new(output, geometry_field(GEOMETRY, crs(&mut parts)?));
        let (dbf, part) = self.attributes(&mut parts, u64::MAX)?;
        let columns: Vec<_> = dbf
            .fields
            .iter()
            .map(|own| slots.find(own.name()))
            .collect();
        let shapes = (slots.wants_geometry()).then(|| Shapes::open(&mut parts, dbf.count));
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
