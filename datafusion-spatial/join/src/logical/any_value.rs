//! An aggregate for a column that has one value in each group.
//!
//! Grouping by such a column would hash a polygon again for each point in it, and DataFusion's
//! `first_value` keeps an accumulator for each group. This one reads only a group's first batch.

use std::sync::{Arc, LazyLock};

use datafusion::arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, UInt64Array, new_empty_array,
};
use datafusion::arrow::compute::{concat, take};
use datafusion::arrow::datatypes::{DataType, FieldRef};
use datafusion::common::{Result, internal_err};
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::{
    Accumulator, AggregateUDF, AggregateUDFImpl, EmitTo, Expr, GroupsAccumulator, Signature,
    Volatility,
};

pub(super) fn carry(column: Expr) -> Expr {
    AggregateUDF::from(AnyValue).call(vec![column])
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct AnyValue;

impl AggregateUDFImpl for AnyValue {
    fn name(&self) -> &str {
        "carry"
    }

    fn signature(&self) -> &Signature {
        static ANY: LazyLock<Signature> =
            LazyLock::new(|| Signature::any(1, Volatility::Immutable));
        &ANY
    }

    fn return_type(&self, args: &[DataType]) -> Result<DataType> {
        Ok(args[0].clone())
    }

    fn return_field(&self, args: &[FieldRef]) -> Result<FieldRef> {
        Ok(Arc::new(args[0].as_ref().clone().with_nullable(true)))
    }

    fn state_fields(&self, args: StateFieldsArgs) -> Result<Vec<FieldRef>> {
        let value = args.return_field.as_ref().clone();
        Ok(vec![Arc::new(
            value.with_name(format!("{}[value]", args.name)),
        )])
    }

    fn accumulator(&self, _: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        internal_err!("a column is only carried through a GROUP BY")
    }

    fn groups_accumulator_supported(&self, _: AccumulatorArgs) -> bool {
        true
    }

    fn create_groups_accumulator(
        &self,
        args: AccumulatorArgs,
    ) -> Result<Box<dyn GroupsAccumulator>> {
        let mut values = Values::default();
        values.push(new_empty_array(args.return_field.data_type()));
        Ok(Box::new(values))
    }
}

/// The value of each group, in order. There is at least one chunk.
#[derive(Default)]
struct Values {
    chunks: Vec<ArrayRef>,
    len: usize,
    bytes: usize,
}

impl Values {
    fn push(&mut self, chunk: ArrayRef) {
        self.len += chunk.len();
        self.bytes += chunk.get_array_memory_size();
        self.chunks.push(chunk);
    }
}

impl GroupsAccumulator for Values {
    fn update_batch(
        &mut self,
        values: &[ArrayRef],
        groups: &[usize],
        _: Option<&BooleanArray>,
        group_count: usize,
    ) -> Result<()> {
        self.merge_batch(values, groups, group_count)
    }

    fn merge_batch(
        &mut self,
        values: &[ArrayRef],
        groups: &[usize],
        group_count: usize,
    ) -> Result<()> {
        if group_count <= self.len {
            return Ok(());
        }
        let mut rows = vec![0; group_count - self.len];
        for (row, group) in (0..).zip(groups) {
            if let Some(new) = group.checked_sub(self.len) {
                rows[new] = row;
            }
        }
        let chunk = take(&values[0], &UInt64Array::from(rows), None)?;
        // Views would keep all the bytes of their batch.
        self.push(match chunk.data_type() {
            DataType::BinaryView => Arc::new(chunk.as_binary_view().gc()),
            DataType::Utf8View => Arc::new(chunk.as_string_view().gc()),
            _ => chunk,
        });
        Ok(())
    }

    fn evaluate(&mut self, emit_to: EmitTo) -> Result<ArrayRef> {
        let mut wanted = match emit_to {
            EmitTo::All => self.len,
            EmitTo::First(count) => count,
        };
        let chunks = std::mem::take(self).chunks;
        let mut emitted = vec![new_empty_array(chunks[0].data_type())];
        self.push(Arc::clone(&emitted[0]));
        for chunk in chunks {
            let count = wanted.min(chunk.len());
            wanted -= count;
            emitted.extend((count > 0).then(|| chunk.slice(0, count)));
            if count < chunk.len() {
                self.push(chunk.slice(count, chunk.len() - count));
            }
        }
        Ok(concat(
            &emitted.iter().map(AsRef::as_ref).collect::<Vec<_>>(),
        )?)
    }

    fn state(&mut self, emit_to: EmitTo) -> Result<Vec<ArrayRef>> {
        Ok(vec![self.evaluate(emit_to)?])
    }

    fn convert_to_state(
        &self,
        values: &[ArrayRef],
        _: Option<&BooleanArray>,
    ) -> Result<Vec<ArrayRef>> {
        Ok(values.to_vec())
    }

    fn size(&self) -> usize {
        self.bytes
    }
}
