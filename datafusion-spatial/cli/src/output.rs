//! Printing results, with geometry as WKT. Only the table format shortens values or drops rows.

use std::io::{IsTerminal, Write, stdout};
use std::sync::Arc;
use std::time::Instant;

use datafusion::arrow::array::{ArrayRef, AsArray, RecordBatch, StringBuilder, UInt32Array};
use datafusion::arrow::compute::take_record_batch;
use datafusion::arrow::datatypes::{DataType, Schema, SchemaRef};
use datafusion::arrow::json::ArrayWriter;
use datafusion::arrow::util::display::ArrayFormatter;
use datafusion::common::plan_datafusion_err;
use datafusion::config::FormatOptions;
use datafusion::error::Result;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::physical_plan::spill::get_record_batch_memory_size;
use datafusion::prelude::SessionContext;
use datafusion_cli::print_format::PrintFormat;
use datafusion_cli::print_options::{MaxRows, PrintOptions};
use datafusion_spatial::{SpatialType, engine, with_geometry_as_text};
use datafusion_spatial_geometry::cancel::checkpoint;
use futures::stream::{self, BoxStream};
use futures::{Stream, StreamExt, TryStreamExt};

use crate::error::Stop;
use crate::progress;

/// The most characters of a geometry that a table shows.
const TABLE_GEOMETRY_WIDTH: usize = 80;

/// Prints the rows of a statement, and then their count and the time.
pub async fn print(
    result: engine::Rows,
    ctx: &SessionContext,
    print: &PrintOptions,
    is_expanded: bool,
    started: Instant,
) -> Result<(), Stop> {
    let endless = result.is_endless();
    let format = match print.format {
        PrintFormat::Table if endless => Err(plan_datafusion_err!(
            "the table format cannot print a result that never ends"
        ))?,
        PrintFormat::Automatic if endless => PrintFormat::Csv,
        PrintFormat::Automatic => PrintFormat::Table,
        format => format,
    };

    let task = ctx.task_ctx();
    let options = &task.session_config().options().format;
    let rows = Rows {
        schema: Arc::clone(result.schema()),
        stream: (result
            .err_into::<Stop>()
            .map_ok(printable_pieces)
            .try_flatten())
        .boxed(),
        options,
    };
    let count = match format {
        PrintFormat::Table if is_expanded => rows.print_records(print.maxrows).await?,
        PrintFormat::Table => {
            let memory = MemoryConsumer::new("table output").register(task.memory_pool());
            rows.print_table(print.maxrows, memory).await?
        }
        _ => rows.print_stream(format).await?,
    };

    progress::end();
    let footer = PrintOptions {
        format,
        ..print.clone()
    };
    footer
        .print_batches(Arc::new(Schema::empty()), &[], started, count, options)
        .map_err(Stop::from_printing)
}

pub fn line(text: &str) -> Result<(), Stop> {
    write(format!("{text}\n").as_bytes())
}

fn write(bytes: &[u8]) -> Result<(), Stop> {
    const BYTES_PER_CHECKPOINT: usize = 16 << 10;
    let mut out = stdout().lock();
    if out.is_terminal() {
        progress::end();
    }
    for part in bytes.chunks(BYTES_PER_CHECKPOINT) {
        checkpoint();
        out.write_all(part).map_err(Stop::from_output)?;
    }
    out.flush().map_err(Stop::from_output)
}

/// Cuts up a batch whose text would be huge, as when a join repeats a large value in each row.
fn printable_pieces(batch: RecordBatch) -> impl Stream<Item = Result<RecordBatch, Stop>> {
    const PIECE_BYTES: usize = 16 << 20;
    let bytes: usize = batch.columns().iter().map(viewed_bytes).sum();
    let rows = batch.num_rows();
    let piece_rows = rows.div_ceil(1 + bytes / PIECE_BYTES).max(1);
    stream::iter((0..rows).step_by(piece_rows).map(move |first| {
        if piece_rows == rows {
            return Ok(batch.clone());
        }
        // A slice of a list would keep all its items.
        let wanted =
            UInt32Array::from_iter_values(first as u32..rows.min(first + piece_rows) as u32);
        Ok(take_record_batch(&batch, &wanted)?)
    }))
}

fn viewed_bytes(column: &ArrayRef) -> usize {
    match column.data_type() {
        DataType::BinaryView => column.as_binary_view().total_buffer_bytes_used(),
        DataType::Utf8View => column.as_string_view().total_buffer_bytes_used(),
        DataType::List(_) => viewed_bytes(column.as_list::<i32>().values()),
        DataType::Struct(_) => column.as_struct().columns().iter().map(viewed_bytes).sum(),
        _ => 0,
    }
}

struct Rows<'a> {
    /// Has no empty batches.
    stream: BoxStream<'static, Result<RecordBatch, Stop>>,
    /// Batches can lose the tags that mark geometry.
    schema: SchemaRef,
    options: &'a FormatOptions,
}

impl Rows<'_> {
    /// Prints each batch as it arrives, and gives the number of rows.
    async fn print_stream(mut self, format: PrintFormat) -> Result<usize, Stop> {
        // Arrow's writers hide the kind of an I/O error, so they write to a buffer.
        let mut json = ArrayWriter::new(Vec::new());
        let mut count = 0;
        while let Some(batch) = self.stream.try_next().await? {
            let mut batch = with_geometry_as_text(&batch, &self.schema)?;
            if matches!(format, PrintFormat::Csv | PrintFormat::Tsv) {
                // The CSV writer refuses lists and structs.
                let nested = |index: usize| batch.column(index).data_type().is_nested();
                batch = self.format_columns(&batch, nested, usize::MAX)?;
            }
            let rows = batch.num_rows();
            if format == PrintFormat::Json {
                json.write(&batch)?;
                write(&std::mem::take(json.get_mut()))?;
            } else {
                let (mut text, all, header) = (Vec::new(), MaxRows::Unlimited, count == 0);
                let schema = batch.schema();
                format.print_batches(&mut text, schema, &[batch], all, header, self.options)?;
                write(&text)?;
            }
            count += rows;
        }
        if format == PrintFormat::Json && count > 0 {
            json.finish()?;
            json.get_mut().push(b'\n');
            write(json.get_ref())?;
        }
        Ok(count)
    }

    /// Prints the first rows as a table, and gives the number of all rows.
    async fn print_table(
        mut self,
        maxrows: MaxRows,
        memory: MemoryReservation,
    ) -> Result<usize, Stop> {
        // One row more than is shown makes the table end in dots.
        let wanted = match maxrows {
            _ if self.schema.fields().is_empty() => 0,
            MaxRows::Limited(rows) => rows.saturating_add(1),
            MaxRows::Unlimited => usize::MAX,
        };
        let mut kept = Vec::new();
        let mut count = 0;
        while let Some(batch) = self.stream.try_next().await? {
            if count < wanted {
                let shown =
                    self.shortened(&batch.slice(0, batch.num_rows().min(wanted - count)))?;
                memory.try_grow(get_record_batch_memory_size(&shown))?;
                kept.push(shown);
            }
            count += batch.num_rows();
        }
        let (mut text, schema) = (Vec::new(), self.schema);
        PrintFormat::Table.print_batches(&mut text, schema, &kept, maxrows, true, self.options)?;
        write(&text)?;
        Ok(count)
    }

    /// Prints the first rows with a line for each column, and gives the number of all rows.
    async fn print_records(mut self, maxrows: MaxRows) -> Result<usize, Stop> {
        let wanted = match maxrows {
            MaxRows::Limited(rows) => rows,
            MaxRows::Unlimited => usize::MAX,
        };
        let names = Vec::from_iter(self.schema.fields().iter().map(|own| own.name().clone()));
        let width = names
            .iter()
            .map(|own| own.chars().count())
            .max()
            .unwrap_or(0);
        let (options, mut count) = (self.options.try_into()?, 0);
        while let Some(batch) = self.stream.try_next().await? {
            let shown = batch.slice(0, batch.num_rows().min(wanted.saturating_sub(count)));
            let shown = with_geometry_as_text(&shown, &self.schema)?;
            let cells = shown
                .columns()
                .iter()
                .map(|own| ArrayFormatter::try_new(own, &options));
            let cells = cells.collect::<Result<Vec<_>, _>>()?;
            for row in 0..shown.num_rows() {
                let mut text = format!("-[ RECORD {} ]-", count + row + 1);
                for (name, cell) in names.iter().zip(&cells) {
                    text += &format!("\n{name:width$} | {}", cell.value(row).try_to_string()?);
                }
                line(&text)?;
            }
            count += batch.num_rows();
        }
        Ok(count)
    }

    fn shortened(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        let text = with_geometry_as_text(batch, &self.schema)?;
        let holds_geometry = |index: usize| {
            let (before, after) = (batch.column(index), text.column(index));
            matches!(SpatialType::of(self.schema.field(index)), Ok(Some(_)))
                || !DataType::equals_datatype(before.data_type(), after.data_type())
        };
        self.format_columns(&text, holds_geometry, TABLE_GEOMETRY_WIDTH)
    }

    /// Turns the chosen columns into text of at most `width` characters.
    fn format_columns(
        &self,
        batch: &RecordBatch,
        chosen: impl Fn(usize) -> bool,
        width: usize,
    ) -> Result<RecordBatch> {
        if !(0..batch.num_columns()).any(&chosen) {
            return Ok(batch.clone());
        }
        let mut columns = Vec::new();
        for (index, column) in batch.columns().iter().enumerate() {
            let column = match chosen(index) {
                true => self.format_column(column, width)?,
                false => Arc::clone(column),
            };
            columns.push((self.schema.field(index).name(), column, true));
        }
        Ok(RecordBatch::try_from_iter_with_nullable(columns)?)
    }

    fn format_column(&self, column: &ArrayRef, width: usize) -> Result<ArrayRef> {
        const ELLIPSIS: &str = "...";
        let options = self.options.try_into()?;
        let formatter = ArrayFormatter::try_new(column, &options)?;
        let mut cells = StringBuilder::new();
        for row in 0..column.len() {
            if column.is_null(row) {
                cells.append_null();
                continue;
            }
            let mut text = formatter.value(row).try_to_string()?;
            if text.chars().nth(width).is_some() {
                let kept = text.chars().take(width - ELLIPSIS.len());
                text = kept.chain(ELLIPSIS.chars()).collect();
            }
            cells.append_value(text);
        }
        Ok(Arc::new(cells.finish()))
    }
}
