//! NOT NULL, VARCHAR(n), PRIMARY KEY and UNIQUE.

use std::collections::HashSet;
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, RecordBatch, RecordBatchOptions};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::arrow::row::{RowConverter, SortField};
use datafusion::arrow::util::display::array_value_to_string;
use datafusion::common::{Constraint, Result, exec_err};
use datafusion_spatial_common::columns::check_length;

#[derive(Debug, Clone, Default)]
pub(crate) struct Rules {
    pub keys: Vec<Constraint>,
    /// Columns, each with its greatest number of characters.
    pub max_lengths: Vec<(usize, usize)>,
}

pub(crate) fn columns_of(key: &Constraint) -> &[usize] {
    let (Constraint::PrimaryKey(columns) | Constraint::Unique(columns)) = key;
    columns
}

impl Rules {
    pub fn is_in_primary_key(&self, column: usize) -> bool {
        (self.keys.iter())
            .any(|key| matches!(key, Constraint::PrimaryKey(own) if own.contains(&column)))
    }

    /// Checks each row by itself, and gives the batches the table's schema. Further columns are dropped.
    pub fn admit(&self, schema: &SchemaRef, batches: &[RecordBatch]) -> Result<Vec<RecordBatch>> {
        let filled = batches.iter().filter(|batch| batch.num_rows() > 0);
        filled
            .map(|batch| self.admit_batch(schema, batch))
            .collect()
    }

    fn admit_batch(&self, schema: &SchemaRef, batch: &RecordBatch) -> Result<RecordBatch> {
        let mut columns = Vec::new();
        for (index, (field, values)) in schema.fields().iter().zip(batch.columns()).enumerate() {
            if (!field.is_nullable() || self.is_in_primary_key(index)) && values.null_count() > 0 {
                return exec_err!("column '{}' cannot be NULL", field.name());
            }
            columns.push(match values.data_type() == field.data_type() {
                true => Arc::clone(values),
                false => cast(values, field.data_type())?,
            });
        }
        for &(column, most) in &self.max_lengths {
            check_length(schema.field(column).name(), &columns[column], most)?;
        }
        let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
        Ok(RecordBatch::try_new_with_options(
            Arc::clone(schema),
            columns,
            &options,
        )?)
    }

    /// Refuses a key that is twice in `added`, or in both. A key with a NULL equals no other.
    pub fn check_keys(&self, added: &[RecordBatch], stored: &[RecordBatch]) -> Result<()> {
        let Some(schema) = added.first().map(RecordBatch::schema) else {
            return Ok(());
        };
        for key in &self.keys {
            let fields = || columns_of(key).iter().map(|&column| schema.field(column));
            let converter = RowConverter::new(
                fields()
                    .map(|own| SortField::new(own.data_type().clone()))
                    .collect(),
            )?;
            let mut seen = HashSet::<Box<[u8]>>::new();
            for (index, batch) in added.iter().chain(stored).enumerate() {
                let columns: Vec<ArrayRef> = batch.project(columns_of(key))?.into_parts().1;
                let rows = converter.convert_columns(&columns)?;
                let is_complete = |row: &usize| columns.iter().all(|column| column.is_valid(*row));
                let repeated = (0..batch.num_rows()).filter(is_complete).find(|&row| {
                    match index < added.len() {
                        true => !seen.insert(rows.row(row).data().into()),
                        false => seen.contains(rows.row(row).data()),
                    }
                });
                if let Some(row) = repeated {
                    let kind = match key {
                        Constraint::PrimaryKey(_) => "PRIMARY KEY",
                        Constraint::Unique(_) => "UNIQUE",
                    };
                    let names: Vec<_> = fields().map(|field| field.name().as_str()).collect();
                    let values = columns
                        .iter()
                        .map(|column| array_value_to_string(column, row));
                    return exec_err!(
                        "duplicate key: {kind} ({}) would hold ({}) twice",
                        names.join(", "),
                        values.collect::<Result<Vec<_>, _>>()?.join(", ")
                    );
                }
            }
        }
        Ok(())
    }
}
