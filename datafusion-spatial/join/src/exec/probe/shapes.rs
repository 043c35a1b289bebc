//! Looking up probe rows without the cell grid: shapes, and points that it cannot serve.

use std::mem::take;
use std::ops::ControlFlow::{Break, Continue};

use datafusion::common::Result;
use datafusion_spatial_geometry::Rect;
use datafusion_spatial_geometry::index::{Figure, ShapeIndex};

use super::{ProbeBatch, Prober};
use crate::exec::build::index::{Index, Probe};
use crate::plan::condition::{INDEXED, PROBE};
use crate::plan::output::Pairs;

/// The work in one step: well under a millisecond on usual data.
const CANDIDATES_PER_STEP: usize = 4096;
const TESTS_PER_STEP: usize = 64;

/// So many rows go down the R-tree together.
const ROWS_PER_SEARCH: usize = 128;

impl ProbeBatch<'_> {
    /// Replaces `figures` with those of a row.
    #[inline]
    fn read(&self, row: usize, figures: &mut [Figure]) -> Result<()> {
        let terms = self
            .prober
            .plan
            .condition
            .terms
            .iter()
            .zip(&self.values.terms);
        for (figure, (term, own)) in figures.iter_mut().zip(terms) {
            *figure = own.figure(term, row)?;
        }
        Ok(())
    }

    pub(super) fn find_one_match_each(&mut self, index: &Index) -> Result<()> {
        let terms = &self.prober.plan.condition.terms;
        let mut figures = null_figures(terms.len());
        let (mut tests, mut matches) = (0, 0);
        while tests < TESTS_PER_STEP
            && let Some(row) = self.split.shapes.next()
        {
            let row = row as usize;
            self.read(row, &mut figures)?;
            let probe = Probe {
                values: &self.values,
                row,
                figures: &figures,
            };
            let mut last = None;
            let search = index.search(terms, probe, |indexed| {
                let is_new = last.replace(indexed) != Some(indexed);
                tests += usize::from(is_new);
                if is_new && index.holds(terms, indexed, probe) {
                    Break(())
                } else {
                    Continue(())
                }
            });
            self.matched[row] = search.is_break();
            matches += usize::from(search.is_break());
        }
        (self.found.candidates, self.found.exact_tests) = (tests, tests);
        self.prober.metrics.matches.add(matches);
        Ok(())
    }

    pub(super) fn find_candidates(&mut self, index: &Index) -> Result<()> {
        let terms = &self.prober.plan.condition.terms;
        let width = terms.len();
        let mut kept = take(&mut self.figures);
        kept.resize_with(self.rows.num_rows() * width, Figure::default);
        for row in self.rows_with_figures.drain(..) {
            kept[row * width..][..width].fill_with(Figure::default);
        }
        let mut figures = null_figures(width);
        let (mut indexed_rows, mut probe_rows, mut nearby) = (Vec::new(), Vec::new(), Vec::new());
        while let Index::Grid(grid) = index
            && self.searches_in_bulk
            && probe_rows.len() < CANDIDATES_PER_STEP
            && self.split.shapes.len() > 0
        {
            self.search_in_bulk(grid, &mut kept, &mut indexed_rows, &mut probe_rows)?;
        }
        while probe_rows.len() < CANDIDATES_PER_STEP
            && let Some(number) = self.split.shapes.next()
        {
            let row = number as usize;
            self.read(row, &mut figures)?;
            let probe = Probe {
                values: &self.values,
                row,
                figures: &figures,
            };
            let _ = index.search(terms, probe, |indexed| {
                nearby.push(indexed);
                Continue(())
            });
            if !nearby.is_empty() {
                nearby.sort_unstable();
                nearby.dedup();
                indexed_rows.append(&mut nearby);
                probe_rows.resize(indexed_rows.len(), number);
                kept[row * width..][..width].swap_with_slice(&mut figures);
                self.rows_with_figures.push(row);
            }
        }
        self.figures = kept;
        self.found.candidates += probe_rows.len();
        (self.untested, self.tested) = (self.screen(Pairs::new(indexed_rows, probe_rows))?, 0);
        Ok(())
    }

    /// Adds the candidates of the next rows, and keeps the figures of those that have some.
    fn search_in_bulk(
        &mut self,
        index: &ShapeIndex,
        kept: &mut [Figure],
        indexed_rows: &mut Vec<u32>,
        probe_rows: &mut Vec<u32>,
    ) -> Result<()> {
        let rows = self.split.shapes.as_slice();
        let rows = &rows[..rows.len().min(ROWS_PER_SEARCH)];
        let mut figures = null_figures(rows.len());
        for (&row, figure) in rows.iter().zip(figures.chunks_mut(1)) {
            self.read(row as usize, figure)?;
        }
        let window = |own: &Figure| own.as_plane().map_or(Rect::EMPTY, |own| index.window(own));
        let windows: Vec<_> = figures.iter().map(window).collect();
        let Some(pairs) = index.search_windows(&windows, &mut self.meetings) else {
            self.searches_in_bulk = false;
            return Ok(());
        };
        indexed_rows.extend(pairs.iter().map(|&[_, indexed]| indexed));
        probe_rows.extend(pairs.iter().map(|&[window, _]| rows[window as usize]));
        for own in pairs.chunk_by(|a, b| a[0] == b[0]) {
            let window = own[0][0] as usize;
            kept[rows[window] as usize] = take(&mut figures[window]);
            self.rows_with_figures.push(rows[window] as usize);
        }
        self.split.shapes.nth(figures.len() - 1);
        Ok(())
    }

    pub(super) fn test(&mut self, index: &Index) {
        let Prober {
            plan,
            indexed: side,
            ..
        } = self.prober;
        let terms = &plan.condition.terms;
        let [settles_indexed, settles_probe] = [INDEXED, PROBE].map(|own| plan.output.settles(own));
        let is_final = plan.output.costly_filter.is_none();
        let next = &self.untested.indexed.values()[self.tested..];
        index.warm(&next[..next.len().min(TESTS_PER_STEP)]);
        while self.found.exact_tests < TESTS_PER_STEP && self.tested < self.untested.len() {
            let indexed = self.untested.indexed.value(self.tested);
            let row = self.untested.probe.value(self.tested) as usize;
            self.tested += 1;
            if (settles_probe && self.matched[row])
                || (settles_indexed && side.matched.get(indexed as usize))
            {
                continue;
            }
            self.found.exact_tests += 1;
            let figures = &self.figures[row * terms.len()..][..terms.len()];
            if index.holds(
                terms,
                indexed,
                Probe {
                    values: &self.values,
                    row,
                    figures,
                },
            ) {
                self.found.shapes.push(indexed);
                self.found.probes.push(row as u32);
                if is_final && settles_probe {
                    self.matched[row] = true;
                } else if is_final && settles_indexed {
                    side.matched.set(indexed as usize);
                }
            }
        }
        if self.tested == self.untested.len() {
            self.release_found(true);
        }
    }
}

fn null_figures(count: usize) -> Vec<Figure> {
    (0..count).map(|_| Figure::Null).collect()
}
