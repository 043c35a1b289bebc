//! Cutting batches into pieces that hold only their own bytes.
//!
//! A sort fails on one batch that is too large for the pool, and it counts every buffer that a
//! batch points into.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, RecordBatch, UInt32Array};
use datafusion::arrow::compute::take;
use datafusion::arrow::datatypes::DataType;
use datafusion::common::Result;
use datafusion::common::utils::memory::get_record_batch_memory_size;

/// How many of a batch's rows, and at least one, take up about this many bytes.
pub fn rows_within(batch: &RecordBatch, bytes: usize) -> Result<usize> {
    Ok((bytes / bytes_used(batch)?.div_ceil(batch.num_rows()).max(1)).max(1))
}

/// The size of a batch's own rows, whatever else its buffers hold.
pub fn bytes_used(batch: &RecordBatch) -> Result<usize> {
    let mut total = 0;
    for column in batch.columns() {
        let views = column.len() * size_of::<u128>();
        total += match column.data_type() {
            DataType::BinaryView => views + column.as_binary_view().total_buffer_bytes_used(),
            DataType::Utf8View => views + column.as_string_view().total_buffer_bytes_used(),
            _ => column.to_data().get_slice_memory_size()?,
        };
    }
    Ok(total)
}

pub fn pieces(batch: &RecordBatch, rows: usize) -> impl Iterator<Item = Result<RecordBatch>> {
    (0..batch.num_rows()).step_by(rows).map(move |start| {
        let end = batch.num_rows().min(start + rows);
        let indices = UInt32Array::from_iter_values(start as u32..end as u32);
        let columns = batch.columns().iter().map(|column| -> Result<ArrayRef> {
            let piece = take(column, &indices, None)?;
            Ok(match piece.data_type() {
                DataType::BinaryView => Arc::new(piece.as_binary_view().gc()),
                DataType::Utf8View => Arc::new(piece.as_string_view().gc()),
                _ => piece,
            })
        });
        let columns = columns.collect::<Result<_>>()?;
        Ok(RecordBatch::try_new(batch.schema(), columns)?)
    })
}

/// A batch and the memory that it holds. It is copied if most of that is not its own, as after a filter.
pub fn for_keeping(batch: RecordBatch) -> Result<(RecordBatch, usize)> {
    let is_sparse = get_record_batch_memory_size(&batch) > 2 * bytes_used(&batch)?;
    let copy = pieces(&batch, batch.num_rows().max(1))
        .take(is_sparse.into())
        .next();
    let batch = copy.transpose()?.unwrap_or(batch);
    let bytes = get_record_batch_memory_size(&batch);
    Ok((batch, bytes))
}
