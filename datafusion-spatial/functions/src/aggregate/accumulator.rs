//! The one accumulator behind every aggregate, for one group or for millions.

use std::collections::HashSet;
use std::sync::Arc;

use datafusion::arrow::array::{
    Array, ArrayRef, AsArray, BinaryViewArray, BooleanArray, LargeBinaryArray,
};
use datafusion::arrow::buffer::OffsetBuffer;
use datafusion::arrow::row::{RowConverter, SortField};
use datafusion::common::{Result, ScalarValue, exec_datafusion_err, resources_err};
use datafusion::logical_expr::function::AccumulatorArgs;
use datafusion::logical_expr::{Accumulator, EmitTo, GroupsAccumulator};
use datafusion_spatial_geometry::io::wkb::{ByteOrder, Flavor};
use datafusion_spatial_geometry::{self as geometry, Wkb};
use datafusion_spatial_types::{Crs, GeometryColumn, SpatialType, WkbBuilder};

use super::Aggregate;
use super::gathered::{Gathered, Record};
use crate::memory::SessionPool;
use datafusion_spatial_common::panics::catch_in_kernel;

/// Reducible groups are combined when they hold this much, or twice what the last time left.
const REDUCE_AT_BYTES: usize = 16 << 20;
/// Under a low memory limit it is this part of the limit instead.
const REDUCE_AT_PARTS: usize = 64;

/// What the lists of a group's records and values take for each, and then a decoded point.
const WORKING_BYTES_A_VALUE: usize = 64;

const MAX_BATCH_BYTES: usize = 2 << 30;

/// The size of a column's values once they are copied, if they may share their bytes.
fn value_bytes(values: &ArrayRef) -> usize {
    let views = values.as_binary_view_opt();
    views.map_or(0, |own| own.lengths().map(|length| length as usize).sum())
}

#[derive(Debug)]
pub(super) struct ShapeAccumulator {
    aggregate: &'static Aggregate,
    has_srid_per_value: bool,
    is_distinct: bool,
    /// Turns the ORDER BY values into bytes that sort alike.
    keys: Option<RowConverter>,
    gathered: Gathered,
    groups: usize,
    least_to_reduce: usize,
    reduce_at: usize,
    pool: SessionPool,
}

impl ShapeAccumulator {
    pub fn try_new(
        aggregate: &'static Aggregate,
        bound_type: &SpatialType,
        pool: SessionPool,
        args: &AccumulatorArgs,
    ) -> Result<Self> {
        let sort_fields = (args.order_bys.iter().filter(|_| !aggregate.is_reducible))
            .map(|order| {
                Ok(SortField::new_with_options(
                    order.expr.data_type(args.schema)?,
                    order.options,
                ))
            })
            .collect::<Result<Vec<_>>>()?;
        let least_to_reduce = (pool.limit() / REDUCE_AT_PARTS).clamp(1, REDUCE_AT_BYTES);
        Ok(Self {
            aggregate,
            has_srid_per_value: bound_type.crs == Crs::PerValue,
            is_distinct: args.is_distinct,
            keys: (!sort_fields.is_empty())
                .then(|| RowConverter::new(sort_fields))
                .transpose()?,
            gathered: Gathered::default(),
            groups: 0,
            least_to_reduce,
            reduce_at: least_to_reduce,
            pool,
        })
    }

    /// Visits the rows that pass the filter and are not NULL.
    fn for_each_record(
        &self,
        columns: &[ArrayRef],
        filter: Option<&BooleanArray>,
        mut visit: impl FnMut(usize, Record),
    ) -> Result<()> {
        let keys = self
            .keys
            .as_ref()
            .map(|keys| keys.convert_columns(&columns[1..]))
            .transpose()?;
        let values = GeometryColumn::try_new(&columns[0])?.into_wkb();
        let shrink_above = self
            .aggregate
            .shrink_above
            .filter(|_| !self.has_srid_per_value);
        let mut shrunk = Vec::new();
        for (row, value) in values.iter().enumerate() {
            if let Some(mut wkb) = value
                .filter(|_| filter.is_none_or(|filter| filter.is_valid(row) && filter.value(row)))
            {
                if shrink_above.is_some_and(|bytes| wkb.len() > bytes) {
                    self.combine(&[Wkb::new(wkb)], &mut shrunk)?;
                    wkb = if shrunk.is_empty() { wkb } else { &shrunk };
                }
                visit(
                    row,
                    Record {
                        key: keys.as_ref().map_or(&[], |keys| keys.row(row).data()),
                        wkb,
                    },
                );
            }
        }
        Ok(())
    }

    fn add(
        &mut self,
        columns: &[ArrayRef],
        filter: Option<&BooleanArray>,
        group_of: impl Fn(usize) -> usize,
    ) -> Result<()> {
        // A join may repeat one large value in every row, which costs nothing until it is copied.
        let rows = columns[0].len();
        let step = match self.aggregate.is_reducible {
            true => {
                rows * self.least_to_reduce / value_bytes(&columns[0]).max(self.least_to_reduce)
            }
            false => self.check_size(&columns[0]).map(|()| rows)?,
        };
        for first in (0..rows).step_by(step.max(1)) {
            let count = step.clamp(1, rows - first);
            let part = Vec::from_iter(columns.iter().map(|own| own.slice(first, count)));
            let filter = filter.map(|own| own.slice(first, count));
            let mut gathered = std::mem::take(&mut self.gathered);
            self.for_each_record(&part, filter.as_ref(), |row, record| {
                gathered.push(group_of(first + row), record)
            })?;
            self.gathered = gathered;
            self.reduce_above(self.reduce_at)?;
        }
        Ok(())
    }

    /// The pool hears of a batch only after it has been copied.
    fn check_size(&self, values: &ArrayRef) -> Result<()> {
        match value_bytes(values) {
            ..=MAX_BATCH_BYTES => Ok(()),
            bytes => resources_err!(
                "{}: the values in one batch of rows take {} MB, and the most is {} MB; \
                 lower datafusion.execution.batch_size",
                self.aggregate.name,
                bytes >> 20,
                MAX_BATCH_BYTES >> 20
            ),
        }
    }

    fn add_states(&mut self, states: &ArrayRef, group_of: impl Fn(usize) -> usize) -> Result<()> {
        for (row, state) in states.as_binary::<i64>().iter().enumerate() {
            self.gathered
                .push_state(group_of(row), state.unwrap_or_default())?;
        }
        self.reduce_above(self.reduce_at)
    }

    fn reduce_above(&mut self, bytes: usize) -> Result<()> {
        if self.aggregate.is_reducible && self.gathered.byte_len() > bytes {
            let results = self.results(self.groups)?;
            self.gathered = Gathered::default();
            for (group, result) in results.iter().enumerate() {
                result
                    .into_iter()
                    .for_each(|wkb| self.gathered.push(group, Record { key: &[], wkb }));
            }
            self.reduce_at = self.least_to_reduce.max(2 * self.gathered.byte_len());
        }
        Ok(())
    }

    fn states(&self, count: usize) -> LargeBinaryArray {
        let groups = self.gathered.groups(count);
        let all_bytes = if count == self.groups {
            self.gathered.byte_len()
        } else {
            0
        };
        let mut bytes = Vec::with_capacity(all_bytes);
        let offsets = OffsetBuffer::from_lengths((0..count).map(|group| {
            let start = bytes.len();
            (groups.records(group)).for_each(|record| record.write(&mut bytes));
            bytes.len() - start
        }));
        LargeBinaryArray::new(offsets, bytes.into(), None)
    }

    fn results(&self, count: usize) -> Result<BinaryViewArray> {
        let Aggregate {
            name,
            working_bytes,
            ..
        } = self.aggregate;
        let groups = self.gathered.groups(count);
        let mut results = WkbBuilder::with_capacity(count);
        let (mut records, mut values, mut result) = (Vec::new(), Vec::new(), Vec::new());
        for group in 0..count {
            records.clear();
            records.extend(groups.records(group));
            let work = |own: &Record| WORKING_BYTES_A_VALUE + working_bytes * own.wkb.len();
            let _work = self
                .pool
                .reserve_work(name, records.iter().map(work).sum())?;
            if self.keys.is_some() {
                records.sort_by_key(|record| record.key);
            }
            if self.is_distinct {
                let mut seen = HashSet::new();
                records.retain(|record| seen.insert(record.wkb));
            }
            values.clear();
            values.extend(records.iter().map(|record| Wkb::new(record.wkb)));
            self.combine(&values, &mut result)?;
            match result.is_empty() {
                true => results.push_null(),
                false => results.push_wkb(Wkb::new(&result)),
            }
        }
        Ok(results.finish())
    }

    /// Replaces the bytes of `result`, and leaves none for NULL.
    fn combine(&self, values: &[Wkb], result: &mut Vec<u8>) -> Result<()> {
        result.clear();
        if values.is_empty() {
            return Ok(());
        }
        let combine = || -> geometry::Result<()> {
            let srid = match self.has_srid_per_value {
                true => Crs::common_of_values(values.iter().copied())?.srid(),
                false => 0,
            };
            (self.aggregate.combine)(values, result)?;
            if srid > 0 && !result.is_empty() {
                let plain = std::mem::take(result);
                Wkb::new(&plain).copy_as(Flavor::Extended { srid }, ByteOrder::Little, result)?;
            }
            Ok(())
        };
        catch_in_kernel(combine)
            .map_err(|cause| exec_datafusion_err!("{}: {cause}", self.aggregate.name))
    }

    fn emit<T>(&mut self, emit_to: EmitTo, output: impl FnOnce(&Self, usize) -> T) -> T {
        let count = match emit_to {
            EmitTo::All => self.groups,
            EmitTo::First(count) => count,
        };
        let output = output(self, count);
        self.gathered = match count == self.groups {
            true => Gathered::default(),
            false => self.gathered.without_first(count),
        };
        self.groups -= count;
        output
    }
}

impl GroupsAccumulator for ShapeAccumulator {
    fn update_batch(
        &mut self,
        columns: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        group_count: usize,
    ) -> Result<()> {
        self.groups = group_count;
        self.add(columns, filter, |row| groups[row])
    }

    fn merge_batch(
        &mut self,
        states: &[ArrayRef],
        groups: &[usize],
        group_count: usize,
    ) -> Result<()> {
        self.groups = group_count;
        self.add_states(&states[0], |row| groups[row])
    }

    fn evaluate(&mut self, emit_to: EmitTo) -> Result<ArrayRef> {
        Ok(Arc::new(self.emit(emit_to, Self::results)?))
    }

    fn state(&mut self, emit_to: EmitTo) -> Result<Vec<ArrayRef>> {
        Ok(vec![Arc::new(self.emit(emit_to, Self::states))])
    }

    fn convert_to_state(
        &self,
        columns: &[ArrayRef],
        filter: Option<&BooleanArray>,
    ) -> Result<Vec<ArrayRef>> {
        self.check_size(&columns[0])?;
        let (mut bytes, mut lengths) = (Vec::new(), vec![0; columns[0].len()]);
        self.for_each_record(columns, filter, |row, record| {
            let start = bytes.len();
            record.write(&mut bytes);
            lengths[row] = bytes.len() - start;
        })?;
        Ok(vec![Arc::new(LargeBinaryArray::new(
            OffsetBuffer::from_lengths(lengths),
            bytes.into(),
            None,
        ))])
    }

    fn size(&self) -> usize {
        size_of::<Self>()
            + self.gathered.memory_size()
            + self.keys.as_ref().map_or(0, RowConverter::size)
    }
}

impl Accumulator for ShapeAccumulator {
    fn update_batch(&mut self, columns: &[ArrayRef]) -> Result<()> {
        self.groups = 1;
        self.add(columns, None, |_| 0)
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        self.groups = 1;
        self.add_states(&states[0], |_| 0)
    }

    /// Keeps the state, since a window asks again after each row.
    fn evaluate(&mut self) -> Result<ScalarValue> {
        let result = self.results(1)?;
        if self.aggregate.is_reducible {
            self.gathered = Gathered::default();
            result
                .iter()
                .flatten()
                .for_each(|wkb| self.gathered.push(0, Record { key: &[], wkb }));
        }
        ScalarValue::try_from_array(&result, 0)
    }

    /// Combines what it can here, because the final step runs on one thread.
    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        self.reduce_above(0)?;
        let mut state = Vec::with_capacity(self.gathered.byte_len());
        (self.gathered.groups(1).records(0)).for_each(|record| record.write(&mut state));
        Ok(vec![ScalarValue::LargeBinary(Some(state))])
    }

    fn size(&self) -> usize {
        GroupsAccumulator::size(self)
    }
}
