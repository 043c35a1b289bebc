//! Testing each row's box, so that only the shapes that may match are read.

use datafusion::arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Float64Array, RecordBatch};
use datafusion::arrow::buffer::{BooleanBuffer, NullBuffer};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, Float64Type};
use datafusion::common::{Result, internal_datafusion_err};
use datafusion_spatial_geometry::index::region::Extent;
use futures::TryStreamExt;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, RowSelection};
use parquet::arrow::async_reader::AsyncFileReader;
use parquet::arrow::{ParquetRecordBatchStreamBuilder, ProjectionMask};

use super::boxes::CheapCovering;
use super::leaf::Leaf;
use datafusion_spatial_pruning::Constraint;

const BATCH_ROWS: usize = 8192;

pub struct BoxFilter {
    pub covering: CheapCovering,
    pub footer: ArrowReaderMetadata,
    pub origin_count: usize,
}

impl BoxFilter {
    /// Those of some rows of a row group whose boxes `constraint` admits.
    pub async fn narrow(
        &self,
        reader: Box<dyn AsyncFileReader>,
        group: usize,
        rows: RowSelection,
        constraint: &Constraint,
    ) -> Result<RowSelection> {
        let leaves = self.covering.sides.each_ref().map(|leaf| leaf.index);
        let mut batches =
            ParquetRecordBatchStreamBuilder::new_with_metadata(reader, self.footer.clone())
                .with_projection(ProjectionMask::leaves(self.footer.parquet_schema(), leaves))
                .with_row_groups(vec![group])
                .with_row_selection(rows.clone())
                .with_batch_size(BATCH_ROWS)
                .build()?;
        let mut verdicts = Vec::new();
        while let Some(batch) = batches.try_next().await? {
            verdicts.push(self.test(&batch, constraint)?);
        }
        Ok(rows.and_then(&RowSelection::from_filters(&verdicts)))
    }

    fn test(&self, batch: &RecordBatch, constraint: &Constraint) -> Result<BooleanArray> {
        let [xmin, ymin, xmax, ymax] = self
            .covering
            .sides
            .each_ref()
            .map(|leaf| numbers(batch, leaf));
        let sides = [xmin?, ymin?, xmax?, ymax?];
        let mut extents = vec![Extent::UNKNOWN; self.origin_count];
        let verdicts = BooleanBuffer::collect_bool(batch.num_rows(), |row| {
            let known = |side: &Float64Array| {
                if side.is_valid(row) {
                    side.value(row)
                } else {
                    f64::NAN
                }
            };
            extents[self.covering.origin] =
                Extent::new(sides.each_ref().map(known), self.covering.only_points);
            constraint.admits_by_box(&extents)
        });
        Ok(verdicts.into())
    }
}

/// The values of a leaf, NULL wherever a struct around it is.
fn numbers(batch: &RecordBatch, leaf: &Leaf) -> Result<Float64Array> {
    let missing = || internal_datafusion_err!("the box column {} was not read", leaf.column.path());
    let (mut array, mut nulls) = (None::<&ArrayRef>, None);
    for name in leaf.column.path().parts() {
        let child = match array {
            None => batch.column_by_name(name),
            Some(parent) => parent
                .as_struct_opt()
                .and_then(|parent| parent.column_by_name(name)),
        };
        let child = child.ok_or_else(missing)?;
        nulls = NullBuffer::union(nulls.as_ref(), child.logical_nulls().as_ref());
        array = Some(child);
    }
    let numbers = cast(array.ok_or_else(missing)?, &DataType::Float64)?;
    Ok(Float64Array::new(
        numbers.as_primitive::<Float64Type>().values().clone(),
        nulls,
    ))
}
