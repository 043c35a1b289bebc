//! The changes to one stretch of a table.

use std::collections::BTreeSet;
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use datafusion::arrow::compute::{cast, interleave};
use datafusion::arrow::datatypes::{Int16Type, SchemaRef};
use datafusion::common::{Result, internal_datafusion_err};

use super::ordered::addresses_of;
use super::{Change, Clause};

/// The address and the clause come before the values.
const FIRST_VALUE: usize = 2;

pub struct Patch {
    rows: RecordBatch,
    change: Arc<Change>,
    table: SchemaRef,
}

/// A row of a result: its place among the old rows, and that of its change.
type Origin = (usize, Option<usize>);

impl Patch {
    pub(super) fn new(rows: RecordBatch, change: &Arc<Change>, table: &SchemaRef) -> Self {
        Self {
            rows,
            change: Arc::clone(change),
            table: Arc::clone(table),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.rows.num_rows() == 0
    }

    fn clauses(&self) -> &[i16] {
        self.rows.column(1).as_primitive::<Int16Type>().values()
    }

    fn clause(&self, number: i16) -> &Clause {
        &self.change.clauses[number as usize]
    }

    /// How many rows it deletes.
    pub fn deleted(&self) -> usize {
        let deletes = |number: &&i16| *self.clause(**number) == Clause::Delete;
        self.clauses().iter().filter(deletes).count()
    }

    /// The columns that it sets in some row.
    pub fn set_columns(&self) -> BTreeSet<usize> {
        let mut values = self.change.values(self.table.fields().len());
        values.retain(|&(clause, _)| self.clauses().contains(&(clause as i16)));
        values.into_iter().map(|(_, column)| column).collect()
    }

    /// What becomes of rows that have these `columns` of the table first, and these rising addresses.
    pub fn apply(
        &self,
        rows: &RecordBatch,
        columns: &[usize],
        addresses: impl IntoIterator<Item = i64>,
    ) -> Result<RecordBatch> {
        let (changed, clauses) = (addresses_of(&self.rows), self.clauses());
        let mut addresses = addresses.into_iter().peekable();
        let first = addresses.peek().copied().unwrap_or(0);
        let mut next = changed.partition_point(|&own| own < first);
        let mut origins = Vec::with_capacity(rows.num_rows());
        for (row, address) in addresses.take(rows.num_rows()).enumerate() {
            if changed.get(next) != Some(&address) {
                origins.push((row, None));
                continue;
            }
            if *self.clause(clauses[next]) != Clause::Delete {
                origins.push((row, Some(next)));
            }
            next += 1;
        }
        let old = columns.iter().zip(rows.columns());
        self.batch(
            old.map(|(&column, values)| (column, Some(values))),
            &origins,
        )
    }

    pub(super) fn inserted(&self) -> Result<RecordBatch> {
        let origins = Vec::from_iter((0..self.rows.num_rows()).map(|own| (own, Some(own))));
        let columns = (0..self.table.fields().len()).map(|column| (column, None));
        self.batch(columns, &origins)
    }

    /// Every column may hold NULL. It is for the table to refuse that.
    fn batch<'a>(
        &self,
        columns: impl Iterator<Item = (usize, Option<&'a ArrayRef>)>,
        origins: &[Origin],
    ) -> Result<RecordBatch> {
        let mut named = Vec::new();
        for (column, old) in columns {
            let values = self.column(column, old, origins)?;
            named.push((self.table.field(column).name(), values, true));
        }
        Ok(RecordBatch::try_from_iter_with_nullable(named)?)
    }

    fn column(
        &self,
        column: usize,
        old: Option<&ArrayRef>,
        origins: &[Origin],
    ) -> Result<ArrayRef> {
        let data_type = old.map_or(self.table.field(column).data_type(), |own| own.data_type());
        let mut sources = Vec::from_iter(old.cloned());
        let mut source_of_clause = vec![None; self.change.clauses.len()];
        let values = self.change.values(self.table.fields().len());
        for (&(clause, set), values) in values.iter().zip(&self.rows.columns()[FIRST_VALUE..]) {
            if set == column && (old.is_none() || self.change.clauses[clause] != Clause::Insert) {
                source_of_clause[clause] = Some(sources.len());
                sources.push(cast(values, data_type)?);
            }
        }
        if let Some(old) = old.filter(|own| sources.len() == 1 && own.len() == origins.len()) {
            return Ok(Arc::clone(old));
        }
        let clauses = self.clauses();
        let place = |&(row, change): &Origin| {
            let new = change.and_then(|own| Some((source_of_clause[clauses[own] as usize]?, own)));
            new.or(old.map(|_| (0, row)))
        };
        let places = origins.iter().map(place).collect::<Option<Vec<_>>>();
        let places = places.ok_or_else(|| internal_datafusion_err!("a new row lacks a value"))?;
        let sources = Vec::from_iter(sources.iter().map(AsRef::as_ref));
        Ok(interleave(&sources, &places)?)
    }
}
