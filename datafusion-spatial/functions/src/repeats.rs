//! Computing a function once for all the rows that have the same large arguments.
//!
//! A join repeats a value by repeating its view. The result is repeated in the same way, so its bytes
//! are there once.

use std::hash::{Hash, Hasher};

use datafusion::arrow::array::{Array, ArrayRef, AsArray, UInt32Array};
use datafusion::arrow::compute::take;
use datafusion::arrow::datatypes::{DataType, Float64Type, Int64Type};
use datafusion::common::{HashMap, Result, exec_datafusion_err};

use crate::memory::ResultMemory;

/// Below this mean length, looking for repeats would cost a good part of what the function does.
const LARGE_VALUE_BYTES: usize = 512;

/// So many rows show whether a batch has large values.
const SAMPLE_ROWS: usize = 32;

pub(crate) struct Repeats {
    /// The first row that has each set of arguments.
    firsts: UInt32Array,
    /// For each row, which of those it repeats.
    sources: UInt32Array,
}

impl Repeats {
    /// `None` unless the values are large, and some rows are the same in all `columns`.
    pub fn find<'a>(
        columns: impl Iterator<Item = &'a ArrayRef> + Clone,
        rows: usize,
    ) -> Option<Self> {
        if rows < 2 || !columns.clone().any(has_large_values) {
            return None;
        }
        let columns = columns.map(identities).collect::<Option<Vec<_>>>()?;
        let (mut firsts, mut source_of) = (Vec::new(), HashMap::<Row, u32>::new());
        let sources = UInt32Array::from_iter_values((0..rows).map(|row| {
            *source_of.entry(Row(&columns, row)).or_insert_with(|| {
                firsts.push(row as u32);
                firsts.len() as u32 - 1
            })
        }));
        (firsts.len() < rows).then(|| Self {
            firsts: firsts.into(),
            sources,
        })
    }

    pub fn distinct_rows(&self) -> usize {
        self.firsts.len()
    }

    pub fn distinct(&self, column: &ArrayRef) -> Result<ArrayRef> {
        Ok(take(column, &self.firsts, None)?)
    }

    /// Gives each row the result of the one that it repeats.
    pub fn spread(&self, results: &ArrayRef, memory: &ResultMemory) -> Result<ArrayRef> {
        // The bytes of a list's items are shared, but each needs a view of its own.
        if let Some(lists) = results.as_list_opt::<i32>() {
            let lengths = (self.sources.values().iter())
                .map(|&source| lists.value_length(source as usize) as usize);
            memory.begin_part();
            (memory.cover(lengths.sum::<usize>() * size_of::<u128>()))
                .map_err(|cause| exec_datafusion_err!("{cause}"))?;
        }
        Ok(take(results, &self.sources, None)?)
    }
}

fn views(column: &ArrayRef) -> Option<&[u128]> {
    match column.data_type() {
        DataType::BinaryView => Some(column.as_binary_view().views()),
        DataType::Utf8View => Some(column.as_string_view().views()),
        _ => None,
    }
}

fn has_large_values(column: &ArrayRef) -> bool {
    views(column).is_some_and(|views| {
        // An odd step does not fall in with rows that alternate.
        let sample = views.iter().step_by((views.len() / SAMPLE_ROWS) | 1);
        let wanted = sample.len() * LARGE_VALUE_BYTES;
        // The low bits of a view are its length.
        sample.map(|&view| view as u32 as usize).sum::<usize>() >= wanted
    })
}

/// Numbers that are equal only for equal values.
fn identities(column: &ArrayRef) -> Option<Vec<Option<u128>>> {
    let identity: Box<dyn Fn(usize) -> u128> = match column.data_type() {
        DataType::Float64 => {
            let values = column.as_primitive::<Float64Type>().values();
            Box::new(|row| values[row].to_bits().into())
        }
        DataType::Int64 => {
            let values = column.as_primitive::<Int64Type>().values();
            Box::new(|row| values[row].cast_unsigned().into())
        }
        DataType::Boolean => Box::new(|row| column.as_boolean().value(row).into()),
        _ => {
            let views = views(column)?;
            Box::new(|row| views[row])
        }
    };
    let rows = 0..column.len();
    Some(
        rows.map(|row| column.is_valid(row).then(|| identity(row)))
            .collect(),
    )
}

struct Row<'a>(&'a [Vec<Option<u128>>], usize);

impl Hash for Row<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.iter().for_each(|column| column[self.1].hash(state));
    }
}

impl PartialEq for Row<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.0
            .iter()
            .all(|column| column[self.1] == column[other.1])
    }
}

impl Eq for Row<'_> {}
