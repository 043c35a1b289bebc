//! From row numbers to output batches.

use std::sync::Arc;

use datafusion::arrow::array::{
    ArrayRef, AsArray, BooleanArray, DictionaryArray, RecordBatch, RecordBatchOptions, UInt32Array,
    new_null_array,
};
use datafusion::arrow::buffer::BooleanBuffer;
use datafusion::arrow::compute::{FilterBuilder, take};
use datafusion::arrow::datatypes::{SchemaRef, UInt32Type};
use datafusion::common::cast::as_boolean_array;
use datafusion::common::{JoinSide, JoinType, Result};
use datafusion::physical_plan::joins::utils::{ColumnIndex, JoinFilter};

use super::condition::INDEXED;

const SIDES: [JoinSide; 2] = [JoinSide::Left, JoinSide::Right];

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
#[derive(Debug, Clone)]
pub(crate) struct Output {
    pub join_type: JoinType,
    /// Comparisons of plain columns, which cost less than a test of shapes.
    pub cheap_filter: Option<JoinFilter>,
    pub costly_filter: Option<JoinFilter>,
    /// A mark is on neither side.
    pub columns: Vec<ColumnIndex>,
    /// So many of the last columns, all indexed ones, are not copied but numbered by row.
    pub dictionaries: usize,
    pub schema: SchemaRef,
}

/// The rows of one side that are output without a partner.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Singles {
    Matched,
    Unmatched,
    All,
}

impl Pairs {
    pub fn new(indexed: Vec<u32>, probe: Vec<u32>) -> Self {
        Self {
            indexed: indexed.into(),
            probe: probe.into(),
        }
    }

    pub fn len(&self) -> usize {
        self.probe.len()
    }

    pub fn is_empty(&self) -> bool {
        self.probe.is_empty()
    }

    /// Removes up to `count` pairs from the front.
    pub fn take_front(&mut self, count: usize) -> Self {
        let count = count.min(self.len());
        let slice = |start, len| Self {
            indexed: self.indexed.slice(start, len),
            probe: self.probe.slice(start, len),
        };
        let (front, rest) = (slice(0, count), slice(count, self.len() - count));
        *self = rest;
        front
    }

    pub fn keep(self, verdicts: &BooleanArray) -> Result<Self> {
        let passed = FilterBuilder::new(verdicts).optimize().build();
        Ok(Self {
            indexed: passed.filter(&self.indexed)?.as_primitive().clone(),
            probe: passed.filter(&self.probe)?.as_primitive().clone(),
        })
    }

    pub fn filter(self, filter: Option<&JoinFilter>, sources: Sources) -> Result<Self> {
        let Some(filter) = filter.filter(|_| !self.is_empty()) else {
            return Ok(self);
        };
        let arrays = gather(&self, sources, filter.column_indices())?;
        let rows = batch(filter.schema(), arrays, self.len())?;
        let verdicts = filter
            .expression()
            .evaluate(&rows)?
            .into_array(rows.num_rows())?;
        self.keep(as_boolean_array(&verdicts)?)
    }
}

impl Output {
    pub fn project(&self, kept: &[usize]) -> Result<Self> {
        Ok(Self {
            schema: Arc::new(self.schema.project(kept)?),
            columns: kept.iter().map(|&own| self.columns[own].clone()).collect(),
            ..self.clone()
        })
    }

    pub fn filters(&self) -> impl Iterator<Item = &JoinFilter> {
        self.cheap_filter.iter().chain(&self.costly_filter)
    }

    /// Whether a column of an input must be kept after the operands have been evaluated.
    pub fn reads(&self, side: usize, index: usize) -> bool {
        let filtered = self.filters().flat_map(JoinFilter::column_indices);
        let mut columns = self.columns.iter().chain(filtered);
        columns.any(|column| column.side == SIDES[side] && column.index == index)
    }

    pub fn has_pairs(&self) -> bool {
        use JoinType::{Full, Inner, Left, Right};
        matches!(self.join_type, Inner | Left | Right | Full)
    }

    pub fn singles(&self, side: usize) -> Option<Singles> {
        let as_left = if side == INDEXED {
            self.join_type
        } else {
            self.join_type.swap()
        };
        match as_left {
            JoinType::Left | JoinType::Full | JoinType::LeftAnti => Some(Singles::Unmatched),
            JoinType::LeftSemi => Some(Singles::Matched),
            JoinType::LeftMark => Some(Singles::All),
            _ => None,
        }
    }

    /// Whether a side's rows are settled by one match, as in a semi, anti or mark join.
    pub fn settles(&self, side: usize) -> bool {
        !self.has_pairs() && self.singles(side).is_some()
    }

    pub fn pair_rows(&self, pairs: &Pairs, sources: Sources) -> Result<RecordBatch> {
        let (copied, numbered) = self.split_columns();
        let mut arrays = gather(pairs, sources, copied)?;
        arrays.extend(dictionaries(&pairs.indexed, sources.indexed, numbered)?);
        batch(&self.schema, arrays, pairs.len())
    }

    fn split_columns(&self) -> (&[ColumnIndex], &[ColumnIndex]) {
        self.columns
            .split_at(self.columns.len() - self.dictionaries)
    }

    /// The [`Self::singles`] among the rows from `start` on, once it is known which have a match.
    pub fn single_rows(
        &self,
        side: usize,
        columns: &[ArrayRef],
        start: usize,
        matched: BooleanBuffer,
    ) -> Result<RecordBatch> {
        let len = matched.len();
        let wanted = match self.singles(side) {
            Some(Singles::Matched) => matched.clone(),
            Some(Singles::Unmatched) => !&matched,
            Some(Singles::All) => BooleanBuffer::new_set(len),
            None => BooleanBuffer::new_unset(len),
        };
        let (copied, numbered) = match side {
            INDEXED => self.split_columns(),
            _ => (&self.columns[..], &[][..]),
        };
        let filter = FilterBuilder::new(&wanted.clone().into()).build();
        let arrays = copied.iter().zip(self.schema.fields());
        let arrays = arrays.map(|(column, field)| match column.side {
            JoinSide::None => filter.filter(&BooleanArray::from(matched.clone())),
            own if own == SIDES[side] => filter.filter(&columns[column.index].slice(start, len)),
            _ => Ok(new_null_array(field.data_type(), filter.count())),
        });
        let mut arrays = arrays.collect::<Result<Vec<_>, _>>()?;
        if !numbered.is_empty() {
            let rows = wanted.set_indices().map(|row| (start + row) as u32);
            arrays.extend(dictionaries(&rows.collect(), columns, numbered)?);
        }
        batch(&self.schema, arrays, filter.count())
    }
}

fn gather(pairs: &Pairs, sources: Sources, columns: &[ColumnIndex]) -> Result<Vec<ArrayRef>> {
    let arrays = columns.iter().map(|column| match column.side {
        JoinSide::Left => take(&sources.indexed[column.index], &pairs.indexed, None),
        _ => take(&sources.probe[column.index], &pairs.probe, None),
    });
    Ok(arrays.collect::<Result<_, _>>()?)
}

fn dictionaries(
    rows: &UInt32Array,
    indexed: &[ArrayRef],
    columns: &[ColumnIndex],
) -> Result<Vec<ArrayRef>> {
    let mut arrays = Vec::<ArrayRef>::new();
    for column in columns {
        let values = Arc::clone(&indexed[column.index]);
        // `with_values` does not check each row number again.
        arrays.push(Arc::new(match arrays.first() {
            Some(first) => first.as_dictionary::<UInt32Type>().with_values(values),
            None => DictionaryArray::try_new(rows.clone(), values)?,
        }));
    }
    Ok(arrays)
}

fn batch(schema: &SchemaRef, arrays: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    Ok(RecordBatch::try_new_with_options(
        schema.clone(),
        arrays,
        &options,
    )?)
}
