//! Writing a shapefile, as its parts or as a zip file of them.
//!
//! The `shapefile` crate writes no NULL shape, and `dbase` cuts text that is too long.

mod dbf;
mod shp;

use std::io::Write;
use std::sync::Arc;

use datafusion::arrow::array::{BinaryViewArray, RecordBatch};
use datafusion::common::{Result, plan_err};
use datafusion::datasource::physical_plan::FileSinkConfig;
use datafusion::execution::TaskContext;
use datafusion_spatial_common::spill::{SpillBuffer, SpillSpace};
use datafusion_spatial_geometry::Wkb;
use object_store::path::Path;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use self::dbf::Dbf;
use self::shp::Shp;
use crate::cause::{Outcome, fail};
use crate::gis::writing::{Features, Layout};
use crate::write::built::{FileBuilder, Outlet};
use crate::write::{Target, Writer};

/// Esri's limit for each part.
const MAX_BYTES: u64 = i32::MAX as u64;

/// Higher ones take several times as long, and save a tenth.
const ZIP_LEVEL: i64 = 2;

type Fill<'a> = &'a mut dyn FnMut(&mut dyn Write) -> Outcome;

pub fn writer(config: &FileSinkConfig, target: &Target) -> Result<Arc<dyn Writer>> {
    let name = target
        .root()
        .filename()
        .unwrap_or_default()
        .to_ascii_lowercase();
    if target.is_one_file && name.ends_with(".gpkg.zip") {
        return plan_err!("a zip file is written with a shapefile in it; write a .gpkg instead");
    }
    let start = |layout: Arc<Layout>, context: &Arc<TaskContext>| {
        Box::new(Builder {
            shp: Shp::new(&layout, context),
            dbf: Dbf::new(Arc::clone(&layout)),
            rows: SpillSpace::memory_then_disk(context, "ShapefileSink").buffer(),
            layout,
        }) as _
    };
    Layout::writer(
        "Shapefile",
        config,
        target,
        |layout| dbf::check(layout),
        start,
    )
}

struct Builder {
    layout: Arc<Layout>,
    shp: Shp,
    dbf: Dbf,
    /// They wait until the width of each column is known.
    rows: SpillBuffer,
}

impl FileBuilder for Builder {
    fn add(&mut self, batch: &RecordBatch) -> Outcome {
        let mut features = self.layout.features(batch)?;
        for value in &features.shapes {
            (self.shp.add(value.map(Wkb::new))).map_err(|cause| self.layout.in_geometry(cause))?;
        }
        self.dbf.measure(&features)?;
        if self.shp.bytes().max(self.dbf.bytes()) > MAX_BYTES {
            fail!("a part of a shapefile ends at 2 GB; write a GeoPackage or FlatGeobuf");
        }
        features.shapes = BinaryViewArray::new_null(batch.num_rows());
        Ok(self.rows.push(features.into_batch()?)?)
    }

    fn finish(self: Box<Self>, out: &Outlet) -> Outcome {
        let (stem, extension) = out.path.as_ref().rsplit_once('.').unwrap_or_default();
        if !["zip", "shz"]
            .iter()
            .any(|own| own.eq_ignore_ascii_case(extension))
        {
            if !extension.eq_ignore_ascii_case("shp") {
                fail!("the name of a shapefile ends in .shp, .zip or .shz");
            }
            return self.write_parts(out, &mut |extension, fill| match extension {
                "shp" => out.write(&out.path, fill),
                _ => out.write(&Path::parse(format!("{stem}.{extension}"))?, fill),
            });
        }
        out.write(&out.path, |file| {
            let mut zip = ZipWriter::new_stream(file);
            self.write_parts(out, &mut |extension, fill| {
                let options = SimpleFileOptions::default().compression_level(Some(ZIP_LEVEL));
                zip.start_file(format!("{}.{extension}", out.stem()), options)?;
                fill(&mut zip)
            })?;
            Ok(zip.finish().map(drop)?)
        })
    }
}

impl Builder {
    /// The `.shp` comes last, so that it appears only once the others have.
    fn write_parts(self, out: &Outlet, part: &mut dyn FnMut(&str, Fill) -> Outcome) -> Outcome {
        let Self {
            layout,
            shp,
            dbf,
            rows,
        } = self;
        if let Some(system) = shp.shapes.crs().system() {
            let wkt = system.to_prj().map_err(|cause| {
                layout
                    .in_geometry(format!("{cause}; use ST_Transform, or write a GeoPackage").into())
            })?;
            part("prj", &mut |file| Ok(file.write_all(wkt.as_bytes())?))?;
        }
        part("cpg", &mut |file| Ok(file.write_all(b"UTF-8")?))?;
        let mut rows = Some(rows.finish()?);
        part("dbf", &mut |file| {
            file.write_all(&dbf.head())?;
            let mut written = 0;
            out.replay(rows.take().unwrap_or_default(), |batch| {
                dbf.write_records(&Features::of_batch(&batch), written, file)?;
                written += batch.num_rows();
                Ok(())
            })?;
            Ok(file.write_all(&[dbf::END_OF_FILE])?)
        })?;
        part("shx", &mut |file| shp.write_index(file))?;
        part("shp", &mut |file| shp.write(file))?;
        dbf.notices().into_iter().for_each(|own| out.notify(own));
        Ok(())
    }
}
