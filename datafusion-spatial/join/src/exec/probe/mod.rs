//! Joining one batch of the probe side with the indexed rows, a bounded step at a time.
//!
//! ```text
//! points ──► cell grid ─────────────► screen ──┐
//!                                              ├──► costly filter ──► marks, output
//! others ──► candidates ──► screen ──► test ───┘
//! ```
//!
//! The screen drops the pairs that another partition reports, and runs the cheap filter.

mod points;
mod shapes;

use std::mem::take;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::buffer::BooleanBuffer;
use datafusion::common::Result;
use datafusion_spatial_geometry::Predicate;
use datafusion_spatial_geometry::algorithm::box_tree::Meetings;
use datafusion_spatial_geometry::index::{Figure, Matches, PairTest, Progress, ShapeIndex};

use super::build::IndexedSide;
use super::build::index::Index;
use super::metrics::ProbeMetrics;
use crate::plan::condition::{INDEXED, PROBE};
use crate::plan::output::{Pairs, Sources};
use crate::plan::{JoinPlan, Values};
use points::Split;

/// A partition of a join whose rows may be in several.
pub(crate) trait OwnPairs: Sync {
    /// Which of the pairs belong here, and not to another partition that has both their rows.
    fn reports(&self, pairs: &Pairs, sources: Sources) -> datafusion::arrow::array::BooleanArray;
}

/// The work in one step: well under a millisecond on usual data.
const POINT_CANDIDATES_PER_STEP: usize = 8192;

/// If a point needs only one match and the grid finds more than this many, the R-tree is quicker.
const MAX_SPARE_CANDIDATES: usize = 16;

/// What stays the same from one batch to the next.
#[derive(Clone, Copy)]
pub(crate) struct Prober<'a> {
    pub plan: &'a JoinPlan,
    pub indexed: &'a IndexedSide,
    pub partition: Option<&'a dyn OwnPairs>,
    pub batch_size: usize,
    pub metrics: &'a ProbeMetrics,
}

pub(crate) struct ProbeBatch<'a> {
    prober: Prober<'a>,
    rows: &'a RecordBatch,
    values: Values,
    split: Split,
    progress: Progress,
    /// The figures of the rows that have untested candidates, one for each term.
    figures: Vec<Figure>,
    rows_with_figures: Vec<usize>,
    /// Whether rows are searched for many at a time, which ends if they have too many candidates.
    searches_in_bulk: bool,
    meetings: Meetings,
    untested: Pairs,
    tested: usize,
    /// Pairs that meet the spatial condition, first while they gather and then as they leave.
    found: Matches,
    ready: Pairs,
    is_ready_screened: bool,
    /// Empty unless the join outputs single rows of the probe side.
    matched: Vec<bool>,
}

impl<'a> ProbeBatch<'a> {
    pub fn new(prober: Prober<'a>, rows: &'a RecordBatch) -> Result<Self> {
        let (plan, len) = (prober.plan, rows.num_rows());
        let values = plan.values(PROBE, rows)?;
        plan.check_systems(&prober.indexed.systems, &values)?;
        // The grid takes NaN for a row that is no point, but an empty point equals an empty shape.
        let is_equality = plan.condition.terms[0].test == PairTest::Plane(Predicate::Equals);
        let split = match &prober.indexed.index {
            None => Split::default(),
            Some(Index::Grid(_)) if !is_equality => Split::new(&values.terms[0].column),
            Some(_) => Split::of_shapes((0..len as u32).collect()),
        };
        Ok(Self {
            prober,
            rows,
            values,
            split,
            progress: Progress::default(),
            figures: Vec::new(),
            rows_with_figures: Vec::new(),
            searches_in_bulk: true,
            meetings: Meetings::default(),
            untested: Pairs::new(Vec::new(), Vec::new()),
            tested: 0,
            found: Matches::default(),
            ready: Pairs::new(Vec::new(), Vec::new()),
            is_ready_screened: false,
            matched: vec![false; plan.output.singles(PROBE).map_or(0, |_| len)],
        })
    }

    pub fn is_done(&self) -> bool {
        self.ready.is_empty()
            && self.tested == self.untested.len()
            && !self.has_points()
            && self.split.shapes.len() == 0
    }

    /// Which rows have a match, if the join needs to know.
    pub fn into_matched(self) -> BooleanBuffer {
        BooleanBuffer::collect_bool(self.matched.len(), |row| self.matched[row])
    }

    pub fn step(&mut self) -> Result<Option<RecordBatch>> {
        if !self.ready.is_empty() {
            return self.output();
        }
        match &self.prober.indexed.index {
            Some(index) if self.tested < self.untested.len() => self.test(index),
            Some(Index::Grid(grid)) if self.has_points() => self.look_up_points(grid),
            Some(index) if self.needs_one_match() => self.find_one_match_each(index)?,
            Some(index) => self.find_candidates(index)?,
            None => {}
        }
        let metrics = self.prober.metrics;
        metrics.candidates.add(take(&mut self.found.candidates));
        metrics.exact_tests.add(take(&mut self.found.exact_tests));
        Ok(None)
    }

    fn has_points(&self) -> bool {
        self.progress.done() < self.split.xs.len()
    }

    fn needs_one_match(&self) -> bool {
        let output = &self.prober.plan.output;
        output.settles(PROBE) && output.filters().next().is_none()
    }

    fn look_up_points(&mut self, grid: &ShapeIndex) {
        let (batch_size, start) = (self.prober.batch_size, self.progress.done());
        self.found.probes.reserve(self.split.xs.len() - start);
        self.found.shapes.reserve(self.split.xs.len() - start);
        while self.has_points() && self.found.candidates < POINT_CANDIDATES_PER_STEP {
            grid.match_points(
                &self.split.xs,
                &self.split.ys,
                &mut self.progress,
                &mut self.found,
            );
        }
        let done = self.progress.done();
        if self.needs_one_match() && self.found.candidates > MAX_SPARE_CANDIDATES * (done - start) {
            let points = (done..self.split.xs.len()).filter(|&row| !self.split.xs[row].is_nan());
            let rows = points
                .map(|row| row as u32)
                .chain(self.split.shapes.clone());
            self.split = Split::of_shapes(rows.collect());
        }
        if self.found.len() >= batch_size || !self.has_points() {
            self.release_found(false);
        }
    }

    fn release_found(&mut self, is_screened: bool) {
        self.prober.metrics.matches.add(self.found.len());
        self.ready = Pairs::new(take(&mut self.found.shapes), take(&mut self.found.probes));
        self.is_ready_screened = is_screened;
    }

    fn sources(&self) -> Sources<'a> {
        Sources {
            indexed: &self.prober.indexed.columns,
            probe: self.rows.columns(),
        }
    }

    fn screen(&self, mut pairs: Pairs) -> Result<Pairs> {
        let output = &self.prober.plan.output;
        if let Some(partition) = self.prober.partition.filter(|_| output.has_pairs()) {
            let is_reported = partition.reports(&pairs, self.sources());
            pairs = pairs.keep(&is_reported)?;
        }
        pairs.filter(output.cheap_filter.as_ref(), self.sources())
    }

    fn output(&mut self) -> Result<Option<RecordBatch>> {
        let output = &self.prober.plan.output;
        let mut pairs = self.ready.take_front(self.prober.batch_size);
        if !self.is_ready_screened {
            pairs = self.screen(pairs)?;
        }
        let pairs = pairs.filter(output.costly_filter.as_ref(), self.sources())?;
        if output.singles(INDEXED).is_some() {
            let marks = &self.prober.indexed.matched;
            (pairs.indexed.values().iter()).for_each(|&row| marks.set(row as usize));
        }
        if output.singles(PROBE).is_some() {
            (pairs.probe.values().iter()).for_each(|&row| self.matched[row as usize] = true);
        }
        (output.has_pairs() && !pairs.is_empty())
            .then(|| output.pair_rows(&pairs, self.sources()))
            .transpose()
    }
}
