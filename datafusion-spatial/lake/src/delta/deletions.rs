//! Deletion vectors.

use datafusion::common::runtime::SpawnedTask;
use datafusion::common::{DataFusionError, Result, exec_datafusion_err, exec_err};
use datafusion::datasource::physical_plan::parquet::ParquetRowSelection;
use delta_kernel::actions::deletion_vector::DeletionVectorDescriptor as KernelDescriptor;
use deltalake_core::DeltaTableError;
use deltalake_core::kernel::DeletionVectorDescriptor;
use parquet::arrow::arrow_reader::RowSelection;

use super::Log;

/// An extension of a file, some of whose rows are deleted.
pub(crate) struct Deletions {
    pub log: Log,
    pub vector: DeletionVectorDescriptor,
    /// With the deleted ones.
    pub rows: Option<usize>,
}

impl Deletions {
    /// Differs for each deletion vector of a file.
    pub fn id(&self) -> String {
        let (own, offset) = (&self.vector, self.vector.offset.unwrap_or(0));
        format!("{}{}@{offset}", own.storage_type, own.path_or_inline_dv)
    }

    /// The rows that are left.
    pub async fn read(&self) -> Result<ParquetRowSelection> {
        let (vector, root) = (self.vector.clone(), self.log.url.get_url().clone());
        let storage = self.log.store.engine(None).storage_handler();
        let read = move || KernelDescriptor::try_from(vector)?.row_indexes(storage, &root);
        let deleted = (SpawnedTask::spawn_blocking(read).join_unwind().await)
            .map_err(|cause| exec_datafusion_err!("{cause}"))?
            .map_err(|cause| {
                let error = DataFusionError::from(DeltaTableError::from(cause));
                error.context(format!("cannot read a deletion vector of {}", self.log.url))
            })?;
        let deleted: Vec<_> = deleted.into_iter().map(|row| row as usize).collect();
        let fits = |&rows: &usize| deleted.last().is_none_or(|&last| last < rows);
        let is_complete = deleted.len() as i64 == self.vector.cardinality;
        let Some(rows) = self.rows.filter(|rows| is_complete && fits(rows)) else {
            return exec_err!(
                "a deletion vector of {} does not fit the row counts in the log",
                self.log.url
            );
        };
        let starts = [0].into_iter().chain(deleted.iter().map(|row| row + 1));
        let ends = deleted.iter().copied().chain([rows]);
        let kept = starts.zip(ends).map(|(start, end)| start..end);
        Ok(RowSelection::from_consecutive_ranges(kept, rows).into())
    }
}
