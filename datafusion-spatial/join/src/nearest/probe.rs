//! Finding the neighbours of one batch of queries, a bounded step at a time.
//!
//! A condition on which rows count as neighbours is evaluated on whole batches of the nearest. A
//! query for which too few of them pass is searched again, for several times as many.

use std::collections::VecDeque;
use std::ops::Range;

use datafusion::arrow::array::{Array, AsArray, Float64Array, RecordBatch, UInt64Array};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::DataType;
use datafusion::common::{JoinType, Result};
use datafusion_spatial_geometry::index::nearest::Search;
use datafusion_spatial_geometry::io::wkb::POINT_LEN;
use datafusion_spatial_types::GeometryColumn;

use super::NearestSearch;
use super::neighbours::{Neighbours, Ranking};
use super::pairs::{NO_ROW, Pair, Tables};
use crate::exec::metrics::ProbeMetrics;

/// The work in one step, in distances measured or pairs found: under a millisecond on usual data.
const STEP: usize = 512;

/// How many times more rows a repeated search asks for.
const WIDENING: usize = 4;

pub(super) struct Queries<'a> {
    pub tables: Tables<'a>,
    search: &'a NearestSearch,
    neighbours: &'a Neighbours,
    ranks: Range<usize>,
    column: GeometryColumn,
    /// A row has no neighbours if either of these is NULL.
    keys: UInt64Array,
    reach: Float64Array,
    /// The rows that are still to be searched, each with how many neighbours to look at.
    waiting: VecDeque<(u32, usize)>,
}

/// The memory that one step leaves to the next.
#[derive(Default)]
pub(super) struct Scratch {
    search: Search,
    /// The rows of this step, each with how many to look at next time if there may be more.
    searched: Vec<(u32, Option<usize>)>,
    candidates: Vec<Pair>,
    chosen: Vec<Pair>,
    /// Pairs that are not yet output.
    pub ready: VecDeque<Pair>,
}

impl Scratch {
    pub fn memory_size(&self) -> usize {
        // The search itself holds up to twice as many as it finds.
        let pairs = 3 * self.candidates.capacity() + self.chosen.capacity() + self.ready.capacity();
        pairs * size_of::<Pair>()
    }
}

impl<'a> Queries<'a> {
    /// The last column of `rows` has the shapes to search from.
    pub fn new(
        search: &'a NearestSearch,
        neighbours: &'a Neighbours,
        rows: &'a RecordBatch,
        ranks: Range<usize>,
    ) -> Result<Self> {
        let shapes = rows.column(rows.num_columns() - 1);
        let (column, systems) = search.read(&search.query, shapes)?;
        for own in systems {
            for other in &neighbours.systems {
                own.common(other).map_err(|cause| search.error(cause))?;
            }
        }
        let reach = search.reach.evaluate(rows)?.into_array(rows.num_rows())?;
        // One to spare answers the usual `b.id <> a.id` at the first try.
        let count = (ranks.end).saturating_add(usize::from(search.before.is_some()));
        let waiting = (0..rows.num_rows() as u32).map(|row| (row, count));
        Ok(Self {
            tables: Tables {
                queries: rows,
                neighbours: &neighbours.rows,
            },
            search,
            neighbours,
            ranks,
            column,
            keys: search.query_keys.hashes(rows)?,
            reach: cast(&reach, &DataType::Float64)?.as_primitive().clone(),
            waiting: waiting.collect(),
        })
    }

    pub fn is_done(&self) -> bool {
        self.waiting.is_empty()
    }

    /// Adds the pairs of some queries to [`Scratch::ready`].
    pub fn step(
        &mut self,
        scratch: &mut Scratch,
        batch_size: usize,
        metrics: &ProbeMetrics,
    ) -> Result<()> {
        self.find_candidates(scratch)?;
        let measured = std::mem::take(&mut scratch.search.measured);
        metrics.exact_tests.add(measured);
        metrics.candidates.add(scratch.candidates.len());
        if let Some(before) = &self.search.before {
            before.retain(&mut scratch.candidates, self.tables, batch_size)?;
        }
        self.choose(scratch);
        metrics.matches.add(scratch.chosen.len());
        if let Some(after) = &self.search.after {
            after.retain(&mut scratch.chosen, self.tables, batch_size)?;
        }

        let mut rest = &scratch.chosen[..];
        for &(query, _) in &scratch.searched {
            match take_pairs_of(query, &mut rest) {
                [] if self.search.join_type == JoinType::Left => scratch.ready.push_back(Pair {
                    query,
                    neighbour: NO_ROW,
                    distance: f64::NAN,
                }),
                own => scratch.ready.extend(own),
            }
        }
        Ok(())
    }

    fn find_candidates(&mut self, scratch: &mut Scratch) -> Result<()> {
        scratch.searched.clear();
        scratch.candidates.clear();
        while scratch.search.measured.max(scratch.candidates.len()) < STEP
            && let Some((row, count)) = self.waiting.pop_front()
        {
            let start = scratch.candidates.len();
            self.search_for(row, count, scratch)?;
            let may_have_more = scratch.candidates.len() - start == count;
            let next_count = may_have_more.then(|| count.saturating_mul(WIDENING));
            scratch.searched.push((row, next_count));
        }
        Ok(())
    }

    #[inline]
    fn search_for(&self, row: u32, count: usize, scratch: &mut Scratch) -> Result<()> {
        let at = row as usize;
        if self.keys.is_null(at) || self.reach.is_null(at) {
            return Ok(());
        }
        let is_valid = self.column.nulls().is_none_or(|nulls| nulls.is_valid(at));
        let (metric, mut point) = (self.neighbours.metric, [0; POINT_LEN]);
        let query = is_valid.then(|| metric.read(self.column.wkb(at, &mut point)));
        let query = (query.transpose()).map_err(|cause| self.search.error(cause))?;
        let reach = self.reach.value(at);
        let wanted = Ranking {
            row,
            query: query.as_ref(),
            key: self.keys.value(at),
            count,
            // In SQL, NaN is greater than any distance.
            reach: if reach.is_nan() { f64::INFINITY } else { reach },
            unmeasured: self.search.unmeasured,
        };
        (self.neighbours).rank(wanted, &mut scratch.search, &mut scratch.candidates);
        Ok(())
    }

    /// Takes the wanted ranks of each query's candidates, or puts it back if too few are left.
    fn choose(&mut self, scratch: &mut Scratch) {
        let mut rest = &scratch.candidates[..];
        scratch.chosen.clear();
        scratch.searched.retain(|&(row, next_count)| {
            let own = take_pairs_of(row, &mut rest);
            if let Some(count) = next_count.filter(|_| own.len() < self.ranks.end) {
                self.waiting.push_back((row, count));
                return false;
            }
            let wanted = own.iter().take(self.ranks.end).skip(self.ranks.start);
            scratch.chosen.extend(wanted);
            true
        });
    }
}

/// Splits off the pairs of one query, which come first if there are any.
fn take_pairs_of<'a>(query: u32, pairs: &mut &'a [Pair]) -> &'a [Pair] {
    let count = pairs.iter().take_while(|pair| pair.query == query).count();
    let (own, rest) = pairs.split_at(count);
    *pairs = rest;
    own
}
