//! From pairs of row numbers to output batches.

use datafusion::arrow::array::{ArrayRef, AsArray, RecordBatch, RecordBatchOptions, UInt32Array};
use datafusion::arrow::compute::{FilterBuilder, take};
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::cast::as_boolean_array;
use datafusion::common::{JoinSide, Result};
use datafusion::physical_plan::joins::utils::{ColumnIndex, JoinFilter};

/// Rows of the indexed side, each with a row of one probe batch.
pub(crate) struct Pairs {
    pub indexed: UInt32Array,
    pub probe: UInt32Array,
}

/// The columns that [`Pairs`] point into.
#[derive(Clone, Copy)]
pub(crate) struct Sources<'a> {
    pub indexed: &'a [ArrayRef],
    pub probe: &'a [ArrayRef],
}

/// What a join does with the pairs that meet its spatial condition.
#[derive(Debug)]
pub(crate) struct Output {
    pub residual: Option<JoinFilter>,
    pub columns: Vec<ColumnIndex>,
    pub schema: SchemaRef,
}

impl Output {
    /// Whether a column of the indexed side must be kept after its operand has been evaluated.
    pub fn reads_indexed(&self, index: usize) -> bool {
        let filtered = self.residual.iter().flat_map(JoinFilter::column_indices);
        let mut columns = self.columns.iter().chain(filtered);
        columns.any(|column| column.side == JoinSide::Left && column.index == index)
    }

    /// The pairs that meet the rest of the join's condition too.
    pub fn filter(&self, pairs: Pairs, sources: Sources) -> Result<Pairs> {
        let Some(residual) = &self.residual else {
            return Ok(pairs);
        };
        let rows = gather(
            &pairs,
            sources,
            residual.column_indices(),
            residual.schema(),
        )?;
        let verdicts = residual
            .expression()
            .evaluate(&rows)?
            .into_array(rows.num_rows())?;
        let passed = FilterBuilder::new(as_boolean_array(&verdicts)?)
            .optimize()
            .build();
        Ok(Pairs {
            indexed: passed.filter(&pairs.indexed)?.as_primitive().clone(),
            probe: passed.filter(&pairs.probe)?.as_primitive().clone(),
        })
    }

    pub fn batch(&self, pairs: &Pairs, sources: Sources) -> Result<RecordBatch> {
        gather(pairs, sources, &self.columns, &self.schema)
    }
}

fn gather(
    pairs: &Pairs,
    sources: Sources,
    columns: &[ColumnIndex],
    schema: &SchemaRef,
) -> Result<RecordBatch> {
    let arrays = columns.iter().map(|column| match column.side {
        JoinSide::Left => take(&sources.indexed[column.index], &pairs.indexed, None),
        _ => take(&sources.probe[column.index], &pairs.probe, None),
    });
    let arrays = arrays.collect::<Result<_, _>>()?;
    let options = RecordBatchOptions::new().with_row_count(Some(pairs.probe.len()));
    Ok(RecordBatch::try_new_with_options(
        schema.clone(),
        arrays,
        &options,
    )?)
}
