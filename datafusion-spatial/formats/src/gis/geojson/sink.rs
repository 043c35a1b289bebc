//! Writing GeoJSON.

use std::sync::Arc;

use arrow_schema::{Schema, SchemaRef};
use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::json::writer::{LineDelimited, WriterBuilder};
use datafusion::common::Result;
use datafusion::datasource::physical_plan::FileSinkConfig;
use datafusion_spatial_geometry::Wkb;
use datafusion_spatial_geometry::io::geojson;
use datafusion_spatial_types::{SpatialType, to_wkb_array};

use super::split::RECORD_SEPARATOR;
use super::{Framing, GeoJson};
use crate::cause::Outcome;
use crate::gis::writing::geometry_of;
use crate::write::lon_lat::ToLonLat;
use crate::write::route::{Files, Kept, Routed};
use crate::write::wkt::with_wkt;
use crate::write::{Encoded, FileEncoder, Target};

const COLLECTION_HEAD: &str = r#"{"type":"FeatureCollection","features":["#;

pub fn writer(format: GeoJson, config: &FileSinkConfig, target: &Target) -> Result<Routed> {
    let kept = Kept::without_coverings(config)?;
    let (geometry, SpatialType { crs, .. }) = geometry_of(&kept.schema, "GeoJSON")?;
    let schema = Arc::clone(&kept.schema);
    let files = Files::Own(Encoded {
        label: format!("GeoJsonSink({})", target.url()),
        compression: format.compression,
        start: Box::new(move |context| {
            Ok(Box::new(Features {
                framing: format.framing,
                properties: (0..schema.fields().len())
                    .filter(|own| *own != geometry)
                    .collect(),
                schema: Arc::clone(&schema),
                geometry,
                to_lon_lat: ToLonLat::new(crs.clone(), context),
                is_first: true,
            }))
        }),
    });
    Ok(Routed { kept, files })
}

/// Those of one file.
struct Features {
    framing: Framing,
    /// The columns that go in the file, and which of them is the geometry.
    schema: SchemaRef,
    geometry: usize,
    /// The others.
    properties: Vec<usize>,
    to_lon_lat: ToLonLat,
    is_first: bool,
}

impl FileEncoder for Features {
    fn encode(&mut self, batch: &RecordBatch) -> Outcome<Vec<u8>> {
        let typed = self.schema.project(&self.properties)?;
        let properties = json_lines(&batch.project(&self.properties)?, &typed)?;
        let values = to_wkb_array(
            batch.column(self.geometry),
            self.schema.field(self.geometry),
        )?;
        let mut text = Vec::new();
        let exact = geojson::Options {
            decimals: usize::MAX,
            ..geojson::Options::default()
        };
        for (value, properties) in values.iter().zip(properties.split(|byte| *byte == b'\n')) {
            let [before, after]: [&[u8]; 2] = match self.framing {
                Framing::Collection if std::mem::take(&mut self.is_first) => {
                    text.extend(COLLECTION_HEAD.as_bytes());
                    [b"\n", b""]
                }
                Framing::Collection => [b",\n", b""],
                Framing::Lines => [b"", b"\n"],
                Framing::Sequence => [&[RECORD_SEPARATOR], b"\n"],
            };
            text.extend([before, br#"{"type":"Feature","properties":"#].concat());
            text.extend([properties, br#","geometry":"#].concat());
            match value {
                Some(bytes) => {
                    geojson::write(&self.to_lon_lat.read(Wkb::new(bytes))?, exact, &mut text)?
                }
                None => text.extend(b"null"),
            }
            text.extend([b"}", after].concat());
        }
        Ok(text)
    }

    fn finish(&mut self) -> Outcome<Vec<u8>> {
        let head = if self.is_first { COLLECTION_HEAD } else { "" };
        Ok(match self.framing {
            Framing::Collection => format!("{head}\n]}}\n").into(),
            Framing::Lines | Framing::Sequence => Vec::new(),
        })
    }
}

fn json_lines(batch: &RecordBatch, typed: &Schema) -> Outcome<Vec<u8>> {
    let builder = WriterBuilder::new().with_explicit_nulls(true);
    let mut writer = builder.build::<_, LineDelimited>(Vec::new());
    writer.write(&with_wkt(batch, typed)?)?;
    Ok(writer.into_inner())
}
