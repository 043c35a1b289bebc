//! Arrow IPC files and streams whose columns are in any GeoArrow layout.
//!
//! Arrow's own `FileReader` and `StreamReader` allocate whatever length a file names, so the
//! decoders below them are fed instead.

pub mod write;

use std::io::BufRead;
use std::ops::ControlFlow;
use std::sync::Arc;

use arrow_schema::extension::{EXTENSION_TYPE_METADATA_KEY, EXTENSION_TYPE_NAME_KEY};
use arrow_schema::{Field, Schema, SchemaRef};
use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::buffer::Buffer;
use datafusion::arrow::ipc::convert::fb_to_schema;
use datafusion::arrow::ipc::reader::{FileDecoder, StreamDecoder, read_footer_length};
use datafusion::arrow::ipc::{Block, root_as_footer};
use datafusion_spatial_types::{Crs, Kind, SpatialType};
use serde_json::Value;

use crate::cause::{Outcome, fail, located};
use crate::read::file::{CUT_SHORT, File, reserve};
use crate::read::output::{Output, conform, mismatch};
use crate::read::reader::Reader;

const FILE_MAGIC: &[u8] = b"ARROW1";

#[derive(Debug)]
pub struct GeoArrow;

impl Reader for GeoArrow {
    fn extension(&self) -> &'static str {
        "arrows"
    }

    fn describe(&self, file: &File) -> Outcome<Vec<Field>> {
        let mut fields = Vec::new();
        decode(file, &mut |schema, _| {
            fields = typed_fields(schema)?;
            Ok(ControlFlow::Break(()))
        })?;
        let in_table = |field: Field| {
            Ok(SpatialType::of(&field)?.map_or(field.clone(), |own| own.field(field.name())))
        };
        fields.into_iter().map(in_table).collect()
    }

    fn read(&self, file: &File, output: &Output) -> Outcome {
        let (wanted, batch_size) = (&output.request.wanted, output.request.batch_size);
        let mut columns = Vec::new();
        decode(file, &mut |schema, batch| {
            let Some(batch) = batch else {
                columns = find_columns(&typed_fields(schema)?, wanted)?;
                return Ok(ControlFlow::Continue(()));
            };
            for start in (0..batch.num_rows()).step_by(batch_size) {
                let rows = batch_size.min(batch.num_rows() - start);
                let stored = columns.iter().map(|column| {
                    let (index, field) = column.as_ref()?;
                    Some((batch.column(*index).slice(start, rows), field))
                });
                (output.send)(conform(wanted, rows, stored)?)?;
            }
            Ok(ControlFlow::Continue(()))
        })
    }
}

/// The position and field in the file of each wanted column.
fn find_columns(stored: &[Field], wanted: &Schema) -> Outcome<Vec<Option<(usize, Field)>>> {
    let find = |wanted: &Field| {
        let Some(index) = stored.iter().position(|own| own.name() == wanted.name()) else {
            return Ok(None);
        };
        let field = &stored[index];
        // Unlike the GIS formats, GeoArrow says when edges are straight.
        match (SpatialType::of(field)?, SpatialType::of(wanted)?) {
            (Some(from), Some(to)) if from.kind != to.kind => Err(mismatch(field, wanted)),
            _ => Ok(Some((index, field.clone()))),
        }
    };
    wanted.fields().iter().map(|field| find(field)).collect()
}

/// The fields, each spatial one with a tag that says all that the file does.
fn typed_fields(schema: &Schema) -> Outcome<Vec<Field>> {
    let geo = match schema.metadata().get("geo") {
        Some(text) => serde_json::from_str(text)
            .map_err(|cause| located("its 'geo' metadata is not JSON", cause.into()))?,
        None => Value::Null,
    };
    let typed = |field: &Field| {
        let mut field = with_geo_key(field.clone(), &geo["columns"][field.name()])?;
        // A box may wrap around the antimeridian, which no polygon could. It stays a struct.
        if field.extension_type_name() == Some("geoarrow.box") {
            field.metadata_mut().clear();
        }
        if let Some(own) = SpatialType::of(&field)? {
            own.check()?;
        }
        Ok(field)
    };
    schema.fields().iter().map(|field| typed(field)).collect()
}

/// GDAL and older versions of GeoPandas put the CRS only in the `geo` key of GeoParquet.
fn with_geo_key(mut field: Field, described: &Value) -> Outcome<Field> {
    let Some(encoding) = described["encoding"].as_str().map(str::to_lowercase) else {
        return Ok(field);
    };
    let layout = match SpatialType::of(&field)? {
        Some(tagged) if tagged.crs != Crs::Unknown => return Ok(field),
        Some(_) => field.metadata()[EXTENSION_TYPE_NAME_KEY].clone(),
        None => format!("geoarrow.{}", encoding.trim_start_matches("geoarrow.")),
    };
    let edges = described["edges"].as_str().unwrap_or("planar");
    let Some(kind) = Kind::from_edges(edges) else {
        fail!("its 'geo' metadata has edges of the unknown kind '{edges}'");
    };
    let crs = described.get("crs").map_or(Crs::WGS84, Crs::from_json);
    let typed = SpatialType::new(kind, crs).field("");
    field.metadata_mut().extend([
        (EXTENSION_TYPE_NAME_KEY.to_owned(), layout),
        (
            EXTENSION_TYPE_METADATA_KEY.to_owned(),
            typed.metadata()[EXTENSION_TYPE_METADATA_KEY].clone(),
        ),
    ]);
    Ok(field)
}

/// Is given the schema alone, and then with each batch.
type Visit<'a> = dyn FnMut(&SchemaRef, Option<RecordBatch>) -> Outcome<ControlFlow<()>> + 'a;

fn decode(file: &File, visit: &mut Visit) -> Outcome {
    if file.bytes(0, FILE_MAGIC.len() as u64, &file.reservation())? == FILE_MAGIC {
        decode_file(file, visit)
    } else {
        decode_stream(file, visit)
    }
}

fn decode_file(file: &File, visit: &mut Visit) -> Outcome {
    const TAIL_BYTES: u64 = 10;
    let (footer_memory, memory) = (file.reservation(), file.reservation());
    let tail_start = file.size().saturating_sub(TAIL_BYTES);
    let tail = file.bytes(tail_start, TAIL_BYTES, &memory)?;
    let len = read_footer_length(tail[..].try_into()?)? as u64;
    let footer = file.bytes(
        tail_start.checked_sub(len).ok_or(CUT_SHORT)?,
        len,
        &footer_memory,
    )?;
    let footer =
        root_as_footer(&footer).map_err(|cause| format!("its footer is damaged: {cause}"))?;
    let schema = Arc::new(fb_to_schema(footer.schema().ok_or("it has no schema")?));
    if visit(&schema, None)?.is_break() {
        return Ok(());
    }

    let bytes_of = |block: &Block| {
        let len = block
            .bodyLength()
            .saturating_add(block.metaDataLength().into());
        (file.bytes(block.offset() as u64, len as u64, &memory)).map(Buffer::from_vec)
    };
    let mut decoder = FileDecoder::new(Arc::clone(&schema), footer.version());
    for block in footer.dictionaries().iter().flatten() {
        decoder.read_dictionary(block, &bytes_of(block)?)?;
    }
    for block in footer.recordBatches().iter().flatten() {
        if let Some(batch) = decoder.read_record_batch(block, &bytes_of(block)?)?
            && visit(&schema, Some(batch))?.is_break()
        {
            break;
        }
    }
    Ok(())
}

fn decode_stream(file: &File, visit: &mut Visit) -> Outcome {
    let (mut input, memory) = (file.stream(0..file.size())?, file.reservation());
    let mut decoder = StreamDecoder::new();
    let (mut has_schema, mut held) = (false, 0);
    loop {
        let mut chunk = Buffer::from(input.fill_buf()?);
        if chunk.is_empty() {
            break;
        }
        input.consume(chunk.len());
        held += chunk.len();
        reserve(&memory, held)?;
        while !chunk.is_empty() {
            let batch = decoder.decode(&mut chunk)?;
            let Some(schema) = decoder.schema() else {
                continue;
            };
            if !std::mem::replace(&mut has_schema, true) && visit(&schema, None)?.is_break() {
                return Ok(());
            }
            if batch.is_some() {
                held = 0;
                if visit(&schema, batch)?.is_break() {
                    return Ok(());
                }
            }
        }
    }
    if !has_schema {
        fail!("it is neither an Arrow file nor an Arrow stream");
    }
    Ok(decoder.finish().map_err(|_| CUT_SHORT)?)
}
