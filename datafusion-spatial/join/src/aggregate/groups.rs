//! The states of aggregates, one for each indexed row that has been seen.

use std::mem::take;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch, UInt32Array};
use datafusion::arrow::compute::take_arrays;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::Result;
use datafusion::common::cast::as_boolean_array;
use datafusion::logical_expr::{EmitTo, GroupsAccumulator};
use datafusion::physical_expr::PhysicalExprRef;
use datafusion::physical_expr::aggregate::AggregateFunctionExpr;

const UNSEEN: u32 = u32::MAX;

#[derive(Debug)]
pub(super) struct Aggregation {
    /// The indexed columns that the keys read.
    pub key_columns: SchemaRef,
    pub keys: Vec<PhysicalExprRef>,
    pub aggregates: Vec<Aggregate>,
    /// The keys, and then the states.
    pub output: SchemaRef,
}

/// Its arguments and filter read the join's output.
#[derive(Debug)]
pub(super) struct Aggregate {
    pub call: Arc<AggregateFunctionExpr>,
    pub arguments: Vec<PhysicalExprRef>,
    pub filter: Option<PhysicalExprRef>,
}

pub(super) struct Groups<'a> {
    aggregation: &'a Aggregation,
    key_columns: Vec<ArrayRef>,
    group_of_row: Vec<u32>,
    row_of_group: Vec<u32>,
    /// Empty while there is no group.
    accumulators: Vec<Box<dyn GroupsAccumulator>>,
    /// Scratch space.
    group_of_pair: Vec<usize>,
}

impl<'a> Groups<'a> {
    pub fn new(aggregation: &'a Aggregation, key_columns: Vec<ArrayRef>) -> Self {
        Self {
            aggregation,
            group_of_row: vec![UNSEEN; key_columns[0].len()],
            key_columns,
            row_of_group: Vec::new(),
            accumulators: Vec::new(),
            group_of_pair: Vec::new(),
        }
    }

    /// A partitioned join has other indexed rows for each partition.
    pub fn are_of(&self, key_columns: &[ArrayRef]) -> bool {
        let mut pairs = self.key_columns.iter().zip(key_columns);
        pairs.all(|(own, other)| Arc::ptr_eq(own, other))
    }

    /// `rows` has the indexed row of each of the `pairs`.
    pub fn add(&mut self, pairs: &RecordBatch, rows: &[u32]) -> Result<()> {
        let aggregates = &self.aggregation.aggregates;
        if self.accumulators.is_empty() {
            let fresh = aggregates
                .iter()
                .map(|own| own.call.create_groups_accumulator());
            self.accumulators = fresh.collect::<Result<_>>()?;
        }
        self.group_of_pair.resize(rows.len(), 0);
        let group_of_row = &mut self.group_of_row[..];
        for (&row, group) in rows.iter().zip(&mut self.group_of_pair) {
            let known = &mut group_of_row[row as usize];
            if *known == UNSEEN {
                *known = self.row_of_group.len() as u32;
                self.row_of_group.push(row);
            }
            *group = *known as usize;
        }
        let evaluate = |expr: &PhysicalExprRef| expr.evaluate(pairs)?.into_array(rows.len());
        for (aggregate, accumulator) in aggregates.iter().zip(&mut self.accumulators) {
            let filter = aggregate.filter.as_ref().map(evaluate).transpose()?;
            let filter = filter.as_deref().map(as_boolean_array).transpose()?;
            let arguments = aggregate.arguments.iter().map(evaluate);
            let arguments = arguments.collect::<Result<Vec<_>>>()?;
            let groups = self.row_of_group.len();
            accumulator.update_batch(&arguments, &self.group_of_pair, filter, groups)?;
        }
        Ok(())
    }

    /// Gives a row for each group, and starts again with none.
    pub fn drain(&mut self) -> Result<RecordBatch> {
        let Aggregation { keys, output, .. } = self.aggregation;
        let rows = UInt32Array::from(take(&mut self.row_of_group));
        if rows.is_empty() {
            return Ok(RecordBatch::new_empty(Arc::clone(output)));
        }
        for &row in rows.values() {
            self.group_of_row[row as usize] = UNSEEN;
        }
        let seen = take_arrays(&self.key_columns, &rows, None)?;
        let seen = RecordBatch::try_new(Arc::clone(&self.aggregation.key_columns), seen)?;
        let keys = keys
            .iter()
            .map(|key| key.evaluate(&seen)?.into_array(rows.len()));
        let mut columns = keys.collect::<Result<Vec<_>>>()?;
        for mut accumulator in take(&mut self.accumulators) {
            columns.extend(accumulator.state(EmitTo::All)?);
        }
        Ok(RecordBatch::try_new(Arc::clone(output), columns)?)
    }

    pub fn memory_size(&self) -> usize {
        let states: usize = self.accumulators.iter().map(|own| own.size()).sum();
        states + size_of::<u32>() * (self.group_of_row.len() + self.row_of_group.capacity())
    }
}
