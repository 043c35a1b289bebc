//! The two indexes behind one face: the cell grid where it applies, and boxes for everything else.

use std::ops::ControlFlow;

use datafusion::common::Result;
use datafusion_spatial_geometry::index::region::Region;
use datafusion_spatial_geometry::index::{
    Figure, KeyedBox, KeyedBoxes, PairTest, Reserve, ShapeIndex,
};
use datafusion_spatial_geometry::{Predicate, Prepared};

use crate::plan::Values;
use crate::plan::condition::{INDEXED, PROBE, SpatialCondition, Term};

/// About the bytes that either index takes for a row, besides its figure.
const INDEX_BYTES_PER_ROW: usize = 88;

pub(crate) enum Index {
    Grid(Box<ShapeIndex>),
    /// One for each term.
    Boxes(Vec<TermIndex>),
}

pub(crate) struct TermIndex {
    figures: Vec<Figure>,
    limits: Vec<f64>,
    boxes: KeyedBoxes,
}

/// The operands of one term in some rows of the indexed side, ready to be indexed.
#[derive(Default)]
pub(crate) struct TermRows {
    figures: Vec<Figure>,
    limits: Vec<f64>,
    boxes: Vec<KeyedBox>,
}

/// One row of the probe side, with its figure for each term.
#[derive(Clone, Copy)]
pub(crate) struct Probe<'a> {
    pub values: &'a Values,
    pub row: usize,
    pub figures: &'a [Figure],
}

impl TermRows {
    pub fn prepare(condition: &SpatialCondition, values: &Values) -> Result<Vec<Self>> {
        let needs_boxes = condition.grid_term().is_none();
        let terms = condition.terms.iter().zip(&values.terms);
        let terms = terms.map(|(term, own)| {
            let mut rows = Self::default();
            rows.figures.reserve(own.column.len());
            rows.limits.clone_from(&own.limits);
            for row in 0..own.column.len() {
                let figure = own.figure(term, row)?;
                if needs_boxes {
                    let rects = own.boxes(term, INDEXED, row, &figure).into_iter();
                    let (key, row) = (values.key(row), row as u32);
                    let rects = rects.filter(|rect| !rect.is_empty());
                    rows.boxes
                        .extend(rects.map(|rect| KeyedBox { key, rect, row }));
                }
                rows.figures.push(figure);
            }
            Ok(rows)
        });
        terms.collect()
    }

    /// The bytes that these rows will take in an index.
    pub fn memory_size(&self) -> usize {
        let figures: usize = self.figures.iter().map(Figure::memory_size).sum();
        figures + size_of_val(&*self.limits) + INDEX_BYTES_PER_ROW * self.figures.len()
    }

    /// What a probe must meet to match one of these rows, or `None` if it may be anywhere.
    pub fn region(&self, term: &Term) -> Option<Region> {
        let is_empty = |figure: &Figure| matches!(figure, Figure::Plane(shape) if shape.is_empty());
        // Empty values equal each other, and lie in no box.
        if term.test == PairTest::Plane(Predicate::Equals) && self.figures.iter().any(is_empty) {
            return None;
        }
        let boxes: Vec<_> = (self.figures.iter().enumerate())
            .flat_map(|(row, figure)| {
                let limit = self.limits.get(row).copied().unwrap_or(0.0);
                term.test.boxes(figure, Some(limit))
            })
            .filter(|rect| !rect.is_empty())
            .collect();
        Some(Region::of_boxes(&boxes, term.test.is_on_globe()))
    }

    pub fn append(&mut self, more: Self) {
        let before = self.figures.len() as u32;
        let renumbered = |entry: KeyedBox| KeyedBox {
            row: before + entry.row,
            ..entry
        };
        self.boxes.extend(more.boxes.into_iter().map(renumbered));
        self.figures.extend(more.figures);
        self.limits.extend(more.limits);
    }
}

impl Index {
    /// Gives `None` if no row can match.
    pub fn new(
        condition: &SpatialCondition,
        mut terms: Vec<TermRows>,
        reserve: Reserve,
        threads: usize,
    ) -> Result<Option<Self>> {
        let mut figures = terms.iter().flat_map(|rows| &rows.figures);
        if figures.all(|figure| matches!(figure, Figure::Null)) {
            return Ok(None);
        }
        if let Some(term) = condition.grid_term() {
            let rows = terms.remove(0);
            let limit = rows.limits.into_iter().find(|limit| !limit.is_nan());
            let shapes = rows.figures.into_iter().map(|figure| match figure {
                Figure::Plane(shape) => Some(shape),
                _ => None,
            });
            let condition = term.grid_condition(limit.unwrap_or(0.0));
            let index = ShapeIndex::new_on(threads, shapes.collect(), condition, reserve)
                .map_err(|cause| term.error(cause))?;
            return Ok(Some(Self::Grid(Box::new(index))));
        }
        let terms = terms.into_iter().map(|rows| TermIndex {
            figures: rows.figures,
            limits: rows.limits,
            boxes: KeyedBoxes::new(rows.boxes, threads),
        });
        Ok(Some(Self::Boxes(terms.collect())))
    }

    pub fn memory_size(&self) -> usize {
        let term_size = |term: &TermIndex| {
            let figures: usize = term.figures.iter().map(Figure::memory_size).sum();
            figures + size_of_val(&*term.limits) + term.boxes.memory_size()
        };
        match self {
            Self::Grid(index) => index.memory_size(),
            Self::Boxes(terms) => terms.iter().map(term_size).sum(),
        }
    }

    /// Visits each row that may match, perhaps more than once.
    #[inline]
    pub fn search(
        &self,
        terms: &[Term],
        probe: Probe,
        mut visit: impl FnMut(u32) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let indexes = match (self, probe.figures) {
            (Self::Grid(index), [Figure::Plane(shape)]) => {
                return index.search_candidates(shape, visit);
            }
            (Self::Grid(_), _) => return ControlFlow::Continue(()),
            (Self::Boxes(indexes), _) => indexes,
        };
        let key = probe.values.key(probe.row);
        for (number, (term, index)) in terms.iter().zip(indexes).enumerate() {
            let windows =
                probe.values.terms[number].boxes(term, PROBE, probe.row, &probe.figures[number]);
            for window in windows.iter().filter(|window| !window.is_empty()) {
                index.boxes.search(key, window, &mut visit)?;
            }
        }
        ControlFlow::Continue(())
    }

    /// Brings some rows into the cache, before they are tested.
    pub fn warm(&self, rows: &[u32]) {
        match self {
            Self::Grid(index) => Prepared::warm(rows.iter().map(|&row| index.shape(row))),
            Self::Boxes(terms) => {
                let figures = rows.iter().map(|&row| &terms[0].figures[row as usize]);
                Prepared::warm(figures.filter_map(Figure::as_plane));
            }
        }
    }

    /// Whether any of the terms holds for a candidate.
    #[inline]
    pub fn holds(&self, terms: &[Term], indexed: u32, probe: Probe) -> bool {
        let indexes = match (self, probe.figures) {
            (Self::Grid(index), [Figure::Plane(shape)]) => return index.holds(indexed, shape),
            (Self::Grid(_), _) => return false,
            (Self::Boxes(indexes), _) => indexes,
        };
        terms
            .iter()
            .zip(indexes)
            .enumerate()
            .any(|(number, (term, index))| {
                let limit = (index.limits.get(indexed as usize).copied())
                    .unwrap_or_else(|| probe.values.terms[number].limit(probe.row));
                let [a, b] =
                    term.in_order(&index.figures[indexed as usize], &probe.figures[number]);
                term.test.holds(a, b, limit)
            })
    }
}
