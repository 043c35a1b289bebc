//! The one accumulator behind every aggregate, for one group or for millions.

use std::collections::HashSet;
use std::sync::Arc;

use datafusion::arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, LargeBinaryArray, ListArray,
};
use datafusion::arrow::buffer::{NullBuffer, OffsetBuffer};
use datafusion::arrow::datatypes::Field;
use datafusion::arrow::row::{RowConverter, SortField};
use datafusion::common::{Result, ScalarValue, exec_datafusion_err, exec_err, resources_err};
use datafusion::logical_expr::function::AccumulatorArgs;
use datafusion::logical_expr::{Accumulator, EmitTo, GroupsAccumulator};
use datafusion_spatial_geometry::io::wkb::{ByteOrder, Flavor};
use datafusion_spatial_geometry::{self as geometry, Geometry, Wkb};
use datafusion_spatial_types::nested::only_value;
use datafusion_spatial_types::{Crs, GeometryColumn, SpatialType, WkbBuilder};

use super::gathered::{Gathered, Record};
use super::{Aggregate, Combine, Group, setting};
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
    bound_type: SpatialType,
    /// How many settings the call gives. Their values end the key of each record.
    setting_count: usize,
    pub is_reducible: bool,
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
        let setting_count = args.exprs.len() - 1;
        let least_to_reduce = (pool.limit() / REDUCE_AT_PARTS).clamp(1, REDUCE_AT_BYTES);
        Ok(Self {
            aggregate,
            bound_type: bound_type.clone(),
            setting_count,
            is_reducible: aggregate.is_reducible && setting_count == 0,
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
    pub fn for_each_record(
        &self,
        columns: &[ArrayRef],
        filter: Option<&BooleanArray>,
        mut visit: impl FnMut(usize, Record),
    ) -> Result<()> {
        let keys = self
            .keys
            .as_ref()
            .map(|keys| keys.convert_columns(&columns[1 + self.setting_count..]))
            .transpose()?;
        let settings = (self
            .aggregate
            .settings
            .iter()
            .zip(&columns[1..1 + self.setting_count]))
        .map(|(setting, column)| setting.read(self.aggregate.name, column))
        .collect::<Result<Vec<_>>>()?;
        let values = GeometryColumn::try_new(&columns[0])?.into_wkb();
        let shrink_above = self
            .aggregate
            .shrink_above
            .filter(|_| self.bound_type.crs != Crs::PerValue);
        let (mut shrunk, mut long_key) = (Vec::new(), Vec::new());
        for (row, value) in values.iter().enumerate() {
            if let Some(mut wkb) = value
                .filter(|_| filter.is_none_or(|filter| filter.is_valid(row) && filter.value(row)))
                && settings.iter().all(|own| own.is_valid(row))
            {
                if shrink_above.is_some_and(|bytes| wkb.len() > bytes) {
                    self.combine(&[Wkb::new(wkb)], &[], &mut shrunk, &mut Vec::new())?;
                    wkb = if shrunk.is_empty() { wkb } else { &shrunk };
                }
                let mut key = keys.as_ref().map_or(&[][..], |keys| keys.row(row).data());
                if !settings.is_empty() {
                    long_key.clear();
                    long_key.extend_from_slice(key);
                    long_key.extend(settings.iter().flat_map(|own| own.value(row).to_le_bytes()));
                    key = &long_key;
                }
                visit(row, Record { key, wkb });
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
        let step = match self.is_reducible {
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
    pub fn check_size(&self, values: &ArrayRef) -> Result<()> {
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
        if self.is_reducible && self.gathered.byte_len() > bytes {
            let results = self.results(self.groups)?;
            self.gathered = Gathered::default();
            for (group, result) in results.as_binary_view().iter().enumerate() {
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

    fn results(&self, count: usize) -> Result<ArrayRef> {
        let groups = self.gathered.groups(count);
        self.results_of((0..count).map(|group| groups.records(group)))
    }

    pub fn results_of<'a>(
        &self,
        groups: impl ExactSizeIterator<Item = impl Iterator<Item = Record<'a>>>,
    ) -> Result<ArrayRef> {
        let Aggregate {
            name,
            working_bytes,
            ..
        } = self.aggregate;
        let mut results = WkbBuilder::with_capacity(groups.len());
        let (mut records, mut values, mut result) = (Vec::new(), Vec::new(), Vec::new());
        let (mut items, mut lengths) = (Vec::new(), Vec::new());
        for group in groups {
            records.clear();
            records.extend(group);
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
            let settings = self.settings_of(&records)?;
            let srid = self.combine(&values, &settings, &mut result, &mut items)?;
            match self.aggregate.combine {
                Combine::Shape(_) if result.is_empty() => results.push_null(),
                Combine::Shape(_) => results.push_wkb(Wkb::new(&result)),
                Combine::List(_) => {
                    lengths.push(items.len());
                    (items.drain(..)).for_each(|item| results.push_with_srid(&item, srid));
                }
            }
        }
        let results = Arc::new(results.finish());
        Ok(match self.aggregate.combine {
            Combine::Shape(_) => results,
            Combine::List(_) => {
                let item = Arc::new(self.bound_type.field(Field::LIST_FIELD_DEFAULT_NAME));
                let nulls = NullBuffer::from_iter(lengths.iter().map(|&length| length > 0));
                let offsets = OffsetBuffer::from_lengths(lengths);
                Arc::new(ListArray::try_new(item, offsets, results, Some(nulls))?)
            }
        })
    }

    fn settings_of(&self, records: &[Record]) -> Result<Vec<f64>> {
        let Aggregate { name, settings, .. } = self.aggregate;
        let mut given = Vec::new();
        for (index, setting) in settings[..self.setting_count].iter().enumerate() {
            let mut values = records.iter().map(|record| {
                let start = record.key.len() - (self.setting_count - index) * size_of::<f64>();
                record.key[start..].first_chunk().copied()
            });
            let first = values.next().flatten();
            if values.any(|value| value != first) {
                return exec_err!(
                    "{name}: {} must be one value for the whole group",
                    setting.name
                );
            }
            given.extend(first.map(f64::from_le_bytes));
        }
        Ok(setting::with_defaults(settings, given))
    }

    /// Replaces the bytes of `result`, and leaves none for NULL, or else sets `items`. Returns the
    /// SRID that those are to carry.
    fn combine(
        &self,
        values: &[Wkb],
        settings: &[f64],
        result: &mut Vec<u8>,
        items: &mut Vec<Geometry>,
    ) -> Result<i32> {
        result.clear();
        if values.is_empty() {
            return Ok(0);
        }
        let combine = || -> geometry::Result<i32> {
            let srid = match self.bound_type.crs {
                Crs::PerValue => Crs::common_of_values(values.iter().copied())?.srid(),
                _ => 0,
            };
            let group = Group {
                values,
                kind: self.bound_type.kind,
                settings,
            };
            match self.aggregate.combine {
                Combine::Shape(write) => write(group, result)?,
                Combine::List(make) => *items = make(group)?,
            }
            if srid > 0 && !result.is_empty() {
                let plain = std::mem::take(result);
                Wkb::new(&plain).copy_as(Flavor::Extended { srid }, ByteOrder::Little, result)?;
            }
            Ok(srid)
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
        self.emit(emit_to, Self::results)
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
        if self.is_reducible {
            self.gathered = Gathered::default();
            result
                .as_binary_view()
                .iter()
                .flatten()
                .for_each(|wkb| self.gathered.push(0, Record { key: &[], wkb }));
        }
        only_value(&result)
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
