//! Writing GeoJSON.

use std::fmt;
use std::sync::Arc;

use arrow_schema::{Schema, SchemaRef};
use async_trait::async_trait;
use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::json::writer::{LineDelimited, WriterBuilder};
use datafusion::common::runtime::SpawnedTask;
use datafusion::common::{DataFusionError, Result, exec_datafusion_err, plan_err};
use datafusion::datasource::file_format::write::demux::DemuxedStreamReceiver;
use datafusion::datasource::file_format::write::{ObjectWriterBuilder, get_writer_schema};
use datafusion::datasource::physical_plan::{FileSink, FileSinkConfig};
use datafusion::datasource::sink::DataSink;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::{DisplayAs, DisplayFormatType};
use datafusion_spatial_geometry::{Wkb, geojson};
use datafusion_spatial_types::{Crs, SpatialType, to_wkb_array};
use futures::{StreamExt, TryStreamExt, stream};
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt};
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc::Receiver;

use super::split::RECORD_SEPARATOR;
use super::{Framing, GeoJson};
use crate::formats::gis::GEOMETRY;
use crate::formats::reader::{Outcome, fail};
use crate::formats::stock::with_wkt;

const NEEDS_WGS84: &str = "GeoJSON is in longitude and latitude on WGS 84";

#[derive(Debug)]
pub struct GeoJsonSink {
    format: GeoJson,
    config: FileSinkConfig,
    /// The columns that go in the files, and which of them is the geometry.
    schema: SchemaRef,
    geometry: usize,
    /// The others.
    properties: Vec<usize>,
}

/// A file that has all its bytes, but does not exist until its writer is shut down.
struct Unpublished {
    path: Path,
    writer: Box<dyn AsyncWrite + Send + Unpin>,
    rows: u64,
}

impl GeoJsonSink {
    pub fn new(format: GeoJson, config: FileSinkConfig) -> Result<Self> {
        let schema = get_writer_schema(&config);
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
            format,
            config,
            schema,
            geometry,
            properties,
        })
    }

    async fn write_file(
        &self,
        path: Path,
        mut batches: Receiver<RecordBatch>,
        store: &Arc<dyn ObjectStore>,
        context: &TaskContext,
    ) -> Result<Unpublished> {
        let execution = &context.session_config().options().execution;
        let mut writer =
            ObjectWriterBuilder::new(self.format.compression, &path, Arc::clone(store))
                .with_buffer_size(Some(execution.objectstore_writer_buffer_size))
                .build()?;
        let [head, tail] = match self.format.framing {
            Framing::Collection => [r#"{"type":"FeatureCollection","features":["#, "\n]}\n"],
            Framing::Lines | Framing::Sequence => [""; 2],
        };
        writer.write_all(head.as_bytes()).await?;
        let mut rows = 0;
        while let Some(batch) = batches.recv().await {
            let text = (self.encode(&batch, rows == 0))
                .map_err(|cause| exec_datafusion_err!("cannot write '{path}': {cause}"))?;
            writer.write_all(&text).await?;
            rows += batch.num_rows() as u64;
        }
        writer.write_all(tail.as_bytes()).await?;
        Ok(Unpublished { path, writer, rows })
    }

    fn encode(&self, batch: &RecordBatch, mut is_first: bool) -> Outcome<Vec<u8>> {
        let typed = self.schema.project(&self.properties)?;
        let properties = json_lines(&batch.project(&self.properties)?, &typed)?;
        let values = to_wkb_array(
            batch.column(self.geometry),
            self.schema.field(self.geometry),
        )?;
        let mut text = Vec::new();
        for (value, properties) in values.iter().zip(properties.split(|byte| *byte == b'\n')) {
            let [before, after]: [&[u8]; 2] = match self.format.framing {
                Framing::Collection if std::mem::take(&mut is_first) => [b"\n", b""],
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

#[async_trait]
impl FileSink for GeoJsonSink {
    fn config(&self) -> &FileSinkConfig {
        &self.config
    }

    async fn spawn_writer_tasks_and_join(
        &self,
        context: &Arc<TaskContext>,
        demux: SpawnedTask<Result<()>>,
        mut files: DemuxedStreamReceiver,
        store: Arc<dyn ObjectStore>,
    ) -> Result<u64> {
        let mut files: Vec<_> = stream::poll_fn(|context| files.poll_recv(context))
            .map(|(path, batches)| self.write_file(path, batches, &store, context))
            .buffer_unordered(usize::MAX)
            .try_collect()
            .await?;
        // The batches also end when the query fails, which only the demuxer knows.
        let verdict = demux.join_unwind().await;
        verdict.map_err(|error| DataFusionError::ExecutionJoin(Box::new(error)))??;
        for published in 0..files.len() {
            if let Err(error) = files[published].writer.shutdown().await {
                let paths: Vec<_> = files.drain(..published).map(|file| file.path).collect();
                for path in paths {
                    // The first error is the one to report.
                    store.delete(&path).await.ok();
                }
                return Err(error.into());
            }
        }
        Ok(files.iter().map(|file| file.rows).sum())
    }
}

#[async_trait]
impl DataSink for GeoJsonSink {
    fn schema(&self) -> &SchemaRef {
        self.config.output_schema()
    }

    async fn write_all(
        &self,
        data: SendableRecordBatchStream,
        context: &Arc<TaskContext>,
    ) -> Result<u64> {
        FileSink::write_all(self, data, context).await
    }
}

impl DisplayAs for GeoJsonSink {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "GeoJsonSink({})", self.config.table_paths[0])
    }
}
