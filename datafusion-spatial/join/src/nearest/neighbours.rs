//! The neighbour side, indexed, and the order in which it ranks for a query.

use std::cmp::Ordering;
use std::sync::OnceLock;

use datafusion::arrow::array::{DynComparator, RecordBatch, make_comparator};
use datafusion::arrow::compute::SortOptions;
use datafusion::common::{HashMap, Result};
use datafusion::execution::memory_pool::MemoryReservation;
use datafusion::physical_expr::PhysicalSortExpr;
use datafusion_spatial_geometry::index::nearest::{Metric, NearestIndex, Search, Site};
use datafusion_spatial_types::Crs;

use super::Unmeasured;
use super::pairs::Pair;

pub(super) struct Neighbours {
    pub rows: RecordBatch,
    pub metric: Metric,
    pub systems: Vec<Crs>,
    /// By the hash of their keys.
    pub groups: HashMap<u64, Group>,
    pub ties: Ties,
    pub _reservation: MemoryReservation,
}

/// The rows whose keys hash alike.
pub(super) struct Group {
    index: NearestIndex,
    /// The rows that are NULL or EMPTY, in the order of ties.
    blanks: Vec<u32>,
    /// All rows in the order of ties, for a query that is NULL or EMPTY.
    all: OnceLock<Vec<u32>>,
}

/// What one query asks for.
#[derive(Clone, Copy)]
pub(super) struct Ranking<'a> {
    pub row: u32,
    /// `None` if it is NULL.
    pub query: Option<&'a Site>,
    pub key: u64,
    pub count: usize,
    pub reach: f64,
    pub unmeasured: Unmeasured,
}

/// Orders rows by their values, since the order in which they arrive differs from run to run.
pub(super) struct Ties(Vec<DynComparator>);

impl Neighbours {
    /// Appends the `count` first rows in the order of their distance from the query.
    pub fn rank(&self, wanted: Ranking, search: &mut Search, pairs: &mut Vec<Pair>) {
        let Some(group) = self.groups.get(&wanted.key) else {
            return;
        };
        let unmeasured = |&neighbour: &u32| Pair {
            query: wanted.row,
            neighbour,
            distance: f64::NAN,
        };
        let Some(query) = wanted.query.filter(|query| !query.is_empty()) else {
            if wanted.unmeasured != Unmeasured::Never {
                let all = group.all_rows(&self.ties);
                pairs.extend(all.iter().take(wanted.count).map(unmeasured));
            }
            return;
        };
        let start = pairs.len();
        let missing = |pairs: &[Pair]| wanted.count - (pairs.len() - start);
        if wanted.unmeasured == Unmeasured::First {
            pairs.extend(group.blanks.iter().take(wanted.count).map(unmeasured));
        }
        let ties = |a, b| self.ties.compare(a, b);
        let found = (group.index).nearest(query, missing(pairs), wanted.reach, &ties, search);
        pairs.extend(found.iter().map(|neighbour| Pair {
            query: wanted.row,
            neighbour: neighbour.row,
            distance: neighbour.distance,
        }));
        if wanted.unmeasured == Unmeasured::Last {
            pairs.extend(group.blanks.iter().take(missing(pairs)).map(unmeasured));
        }
    }
}

impl Group {
    pub fn new(index: NearestIndex, blanks: Vec<u32>, ties: &Ties) -> Self {
        Self {
            index,
            blanks: ties.sorted(blanks),
            all: OnceLock::new(),
        }
    }

    /// Bytes in all, with those of the list of all rows, whether or not it is made yet.
    pub fn memory_size(&self) -> usize {
        let listed = 2 * self.blanks.len() + self.index.rows().len();
        size_of::<Self>() + self.index.memory_size() + listed * size_of::<u32>()
    }

    fn all_rows(&self, ties: &Ties) -> &[u32] {
        let all = || ties.sorted([self.index.rows(), &self.blanks].concat());
        self.all.get_or_init(all)
    }
}

impl Ties {
    pub fn new(keys: &[PhysicalSortExpr], rows: &RecordBatch) -> Result<Self> {
        let mut comparators = Vec::new();
        for key in keys {
            let values = key.expr.evaluate(rows)?.into_array(rows.num_rows())?;
            comparators.push(make_comparator(&values, &values, key.options)?);
        }
        let rising = SortOptions::new(false, false);
        for values in rows.columns() {
            // A type that has no order cannot break a tie.
            comparators.extend(make_comparator(values, values, rising).ok());
        }
        Ok(Self(comparators))
    }

    pub fn compare(&self, a: u32, b: u32) -> Ordering {
        let mut orders = self.0.iter().map(|compare| compare(a as usize, b as usize));
        orders
            .find(|order| order.is_ne())
            .unwrap_or(Ordering::Equal)
    }

    fn sorted(&self, mut rows: Vec<u32>) -> Vec<u32> {
        rows.sort_unstable_by(|&a, &b| self.compare(a, b));
        rows
    }
}
