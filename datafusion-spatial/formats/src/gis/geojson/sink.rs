//! Writing GeoJSON.

use std::sync::Arc;

use arrow_schema::{Schema, SchemaRef};
use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::json::writer::{LineDelimited, WriterBuilder};
use datafusion::common::{Result, plan_err};
use datafusion::datasource::physical_plan::FileSinkConfig;
use datafusion_spatial_geometry::Wkb;
use datafusion_spatial_geometry::io::geojson;
use datafusion_spatial_types::{Crs, SpatialType, to_wkb_array};

use super::split::RECORD_SEPARATOR;
use super::{Framing, GeoJson};
use crate::cause::{Outcome, fail};
use crate::gis::GEOMETRY;
use crate::write::route::{Files, Kept, Routed};
use crate::write::wkt::with_wkt;
use crate::write::{Encoded, FileEncoder, Target};

const NEEDS_WGS84: &str = "GeoJSON is in longitude and latitude on WGS 84";

const COLLECTION_HEAD: &str = r#"{"type":"FeatureCollection","features":["#;

pub fn writer(format: GeoJson, config: &FileSinkConfig, target: &Target) -> Result<Routed> {
    let kept = Kept::without_coverings(config)?;
    let features = Features::new(format.framing, Arc::clone(&kept.schema))?;
    let files = Files::Own(Encoded {
        label: format!("GeoJsonSink({})", target.url()),
        compression: format.compression,
        start: Box::new(move || Ok(Box::new(features.clone()))),
    });
    Ok(Routed { kept, files })
}

/// Those of one file.
#[derive(Clone)]
struct Features {
    framing: Framing,
    /// The columns that go in the file, and which of them is the geometry.
    schema: SchemaRef,
    geometry: usize,
    /// The others.
    properties: Vec<usize>,
    is_first: bool,
}

impl Features {
    fn new(framing: Framing, schema: SchemaRef) -> Result<Self> {
        let is_spatial = |index: &usize| SpatialType::is_spatial(schema.field(*index));
        let mut properties: Vec<_> = (0..schema.fields().len()).collect();
        let named = schema.index_of(GEOMETRY).ok().filter(is_spatial);
        let Some(geometry) = named.or_else(|| properties.iter().copied().find(is_spatial)) else {
            return plan_err!("GeoJSON needs a GEOMETRY or GEOGRAPHY column");
        };
        properties.remove(geometry);
        let field = schema.field(geometry);
        if let Some(SpatialType { crs, .. }) = SpatialType::of(field)?
            && !matches!(crs, Crs::Unknown | Crs::PerValue | Crs::Srid(4326))
        {
            return plan_err!(
                "{NEEDS_WGS84}, but column '{}' has {crs}; use ST_Transform(.., 4326)",
                field.name()
            );
        }
        Ok(Self {
            framing,
            schema,
            geometry,
            properties,
            is_first: true,
        })
    }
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
                Some(bytes) => write_geometry(Wkb::new(bytes), &mut text)?,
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

fn write_geometry(value: Wkb, text: &mut Vec<u8>) -> Outcome {
    if let Some(srid) = value
        .header()?
        .srid
        .filter(|srid| ![0, 4326].contains(srid))
    {
        fail!("{NEEDS_WGS84}, but a value has SRID {srid}; use ST_Transform(.., 4326)");
    }
    let exact = geojson::Options {
        decimals: usize::MAX,
        ..geojson::Options::default()
    };
    Ok(geojson::write(&value.to_geometry()?, exact, text)?)
}
