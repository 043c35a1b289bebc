//! Pairs of a query and a neighbour, and the rows that they stand for.

use std::cell::LazyCell;
use std::sync::Arc;

use datafusion::arrow::array::{
    ArrayRef, PrimitiveArray, RecordBatch, RecordBatchOptions, UInt32Array, new_null_array,
};
use datafusion::arrow::buffer::{BooleanBuffer, NullBuffer};
use datafusion::arrow::compute::take;
use datafusion::arrow::datatypes::{
    ArrowPrimitiveType, Float64Type, Schema, SchemaRef, UInt32Type,
};
use datafusion::common::Result;
use datafusion::common::cast::as_boolean_array;
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_expr::utils::collect_columns;

use crate::planner::stock_join::renumber;

#[derive(Clone, Copy)]
pub(crate) struct Pair {
    pub query: u32,
    /// [`NO_ROW`] in the row that an outer join gives a query without neighbours.
    pub neighbour: u32,
    /// NaN stands for NULL.
    pub distance: f64,
}

pub(crate) const NO_ROW: u32 = u32::MAX;

/// Where a column comes from.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Source {
    Query(usize),
    Neighbour(usize),
    Distance,
}

/// The rows that pairs point into.
#[derive(Clone, Copy)]
pub(crate) struct Tables<'a> {
    pub queries: &'a RecordBatch,
    pub neighbours: &'a RecordBatch,
}

impl Tables<'_> {
    pub fn gather(
        self,
        pairs: &[Pair],
        sources: &[Source],
        schema: &SchemaRef,
    ) -> Result<RecordBatch> {
        let queries =
            LazyCell::new(|| UInt32Array::from_iter_values(pairs.iter().map(|pair| pair.query)));
        let neighbours = LazyCell::new(|| {
            column::<UInt32Type>(pairs, |pair| {
                (pair.neighbour != NO_ROW).then_some(pair.neighbour)
            })
        });
        let gather = |source: &Source| -> Result<ArrayRef> {
            Ok(match *source {
                Source::Query(index) => take(self.queries.column(index), &*queries, None)?,
                Source::Neighbour(index) if self.neighbours.num_rows() == 0 => {
                    new_null_array(self.neighbours.column(index).data_type(), pairs.len())
                }
                Source::Neighbour(index) => {
                    take(self.neighbours.column(index), &*neighbours, None)?
                }
                Source::Distance => Arc::new(column::<Float64Type>(pairs, |pair| {
                    (!pair.distance.is_nan()).then_some(pair.distance)
                })),
            })
        };
        let columns = sources.iter().map(gather).collect::<Result<_>>()?;
        let options = RecordBatchOptions::new().with_row_count(Some(pairs.len()));
        Ok(RecordBatch::try_new_with_options(
            Arc::clone(schema),
            columns,
            &options,
        )?)
    }
}

fn column<T: ArrowPrimitiveType>(
    pairs: &[Pair],
    value: impl Fn(&Pair) -> Option<T::Native>,
) -> PrimitiveArray<T> {
    let valid = BooleanBuffer::collect_bool(pairs.len(), |row| value(&pairs[row]).is_some());
    let nulls = Some(NullBuffer::new(valid)).filter(|nulls| nulls.null_count() > 0);
    let values = pairs.iter().map(|pair| value(pair).unwrap_or_default());
    PrimitiveArray::new(values.collect(), nulls)
}

/// A condition on pairs, over just the columns that it reads.
#[derive(Debug)]
pub(crate) struct PairFilter {
    pub expr: Arc<dyn PhysicalExpr>,
    sources: Vec<Source>,
    schema: SchemaRef,
}

impl PairFilter {
    /// `expr` is over `schema`, whose columns come from `sources`.
    pub fn try_new(
        expr: &Arc<dyn PhysicalExpr>,
        sources: &[Source],
        schema: &Schema,
    ) -> Result<Self> {
        let mut read: Vec<_> = collect_columns(expr).iter().map(Column::index).collect();
        read.sort_unstable();
        Ok(Self {
            expr: renumber(expr, |column| read.partition_point(|&other| other < column))?,
            sources: read.iter().map(|&column| sources[column]).collect(),
            schema: Arc::new(schema.project(&read)?),
        })
    }

    /// Drops the pairs that do not meet the condition, looking at `batch_size` of them at a time.
    pub fn retain(&self, pairs: &mut Vec<Pair>, tables: Tables, batch_size: usize) -> Result<()> {
        let mut passed = Vec::with_capacity(pairs.len());
        for chunk in pairs.chunks(batch_size) {
            let rows = tables.gather(chunk, &self.sources, &self.schema)?;
            let verdicts = self.expr.evaluate(&rows)?.into_array(chunk.len())?;
            passed.extend(
                as_boolean_array(&verdicts)?
                    .iter()
                    .map(|verdict| verdict == Some(true)),
            );
        }
        let mut passed = passed.into_iter();
        pairs.retain(|_| passed.next() == Some(true));
        Ok(())
    }
}
