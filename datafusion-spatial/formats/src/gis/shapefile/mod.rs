//! Esri's shapefile: shapes in `.shp`, their places in `.shx`, attributes in `.dbf`, the CRS in
//! `.prj` and the encoding in `.cpg`.

mod dbf;
mod encoding;
mod parts;
mod rings;
mod shapes;

use std::sync::Arc;

use arrow_schema::Field;
use datafusion::common::{Result, config_datafusion_err};
use datafusion_spatial_types::Crs;
use encoding_rs::Encoding;
use object_store::path::Path;

use self::dbf::Dbf;
use self::parts::Parts;
use self::shapes::Shapes;
use super::rows::Rows;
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
    fn attributes(&self, parts: &mut Parts, limit: u64) -> Outcome<Dbf> {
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
        Dbf::new(parts.require("dbf", limit)?, encoding).map_err(|cause| located("its .dbf", cause))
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
        let mut fields = self.attributes(&mut parts, dbf::MAX_HEAD_BYTES)?.fields;
        fields.push(geometry_field(GEOMETRY, crs(&mut parts)?));
        Ok(fields)
    }

    fn read(&self, file: &File, output: &Output) -> Outcome {
        let mut parts = Parts::open(file, self.layer.as_deref())?;
        let mut rows = Rows::new(file, output, geometry_field(GEOMETRY, crs(&mut parts)?));
        let mut dbf = self.attributes(&mut parts, u64::MAX)?;
        let slots: Vec<_> = dbf.fields.iter().map(|own| rows.slot(own.name())).collect();
        let mut shapes = (rows.wants_geometry())
            .then(|| Shapes::open(&mut parts, dbf.count))
            .transpose()?;
        for number in 1..=dbf.count {
            let is_live = dbf.advance().map_err(|cause| located("its .dbf", cause))?;
            if let Some(shapes) = &mut shapes {
                shapes
                    .advance()
                    .map_err(|cause| located("its .shx", cause))?;
            }
            if !is_live {
                continue;
            }
            rows.add(format_args!("record {number}"), |rows| {
                if let Some(shapes) = &mut shapes
                    && let Some(geometry) = shapes.geometry()?
                {
                    rows.set_geometry(&geometry)?;
                }
                dbf.fill(&slots, rows)
            })?;
        }
        rows.flush()
    }
}

fn crs(parts: &mut Parts) -> Outcome<Crs> {
    Ok(Crs::from_text(&parts.text("prj")?.unwrap_or_default()))
}
