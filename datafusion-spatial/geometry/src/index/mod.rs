//! An index over many shapes that finds all those that meet a condition with a probe.
//!
//! **Answers** are always those of testing every pair with [`Condition::holds`].
//!
//! **Threads** share one index through `&self` and never wait for each other.
//!
//! **Cost.** Building sorts the boxes of the shapes' parts into an R-tree. Point probes then pay
//! for a cell grid, a piece at a time, in which most of them are answered by reading one or two
//! numbers. The grid takes at most 32 MB and twice the size of the shapes.
//!
//! `docs/join-index.md` explains it with pictures.

mod candidates;
mod condition;
mod filter;
mod grid;
mod keyed_boxes;
mod matches;
pub mod nearest;
mod pair_test;
pub mod partitioning;
mod reach;
pub mod region;
mod selection;
mod shapes;
#[cfg(test)]
mod tests;
pub mod visiting_order;

pub use condition::Condition;
pub use filter::PointFilter;
pub use keyed_boxes::{KeyedBox, KeyedBoxes};
pub use matches::Matches;
pub use pair_test::{Figure, PairTest};
pub use visiting_order::visiting_order;

use crate::{Prepared, Result, Xy};
use grid::Grid;
use selection::CHUNK;
use shapes::Shapes;

/// Asked before the grid grows by so many bytes. After a refusal the grid stays as it is.
pub type Reserve = Box<dyn Fn(usize) -> bool + Send + Sync>;

/// The candidates that one call of [`ShapeIndex::match_points`] may meet before it takes smaller
/// steps.
const MAX_CANDIDATES: usize = 1 << 16;

/// ```
/// use datafusion_spatial_geometry::index::{Condition, Matches, Progress, ShapeIndex};
/// use datafusion_spatial_geometry::{Geometry, Predicate, Prepared, Wkb};
///
/// let zone = "POLYGON((0 0,4 0,0 4,0 0))".parse::<Geometry>()?.to_wkb();
/// let zones = vec![None, Some(Prepared::from_wkb(Wkb::new(&zone))?)];
/// let contains = Condition::ShapeFirst(Predicate::Contains);
/// let index = ShapeIndex::new(zones, contains, Box::new(|_| true))?;
///
/// let (xs, ys) = ([3.0, 1.0], [3.0, 1.0]);
/// let (mut progress, mut matches) = (Progress::default(), Matches::default());
/// while progress.done() < xs.len() {
///     index.match_points(&xs, &ys, &mut progress, &mut matches);
/// }
/// assert_eq!((matches.probes, matches.shapes), (vec![1], vec![1]));
/// # Ok::<(), datafusion_spatial_geometry::Error>(())
/// ```
pub struct ShapeIndex {
    shapes: Shapes,
    grid: Grid,
}

/// How far the lookup of a batch of points has come.
#[derive(Debug, Clone, Copy)]
pub struct Progress {
    done: usize,
    step: usize,
}

impl Progress {
    /// The number of leading points whose matches have all been reported.
    pub fn done(&self) -> usize {
        self.done
    }
}

impl Default for Progress {
    fn default() -> Self {
        Self {
            done: 0,
            step: CHUNK,
        }
    }
}

impl ShapeIndex {
    /// Indexes `shapes`, numbered in order. A `None` keeps its number and matches nothing.
    ///
    /// A condition that shapes far apart can meet, such as disjointness, is refused.
    pub fn new(
        shapes: Vec<Option<Prepared>>,
        condition: Condition,
        reserve: Reserve,
    ) -> Result<Self> {
        Self::new_on(1, shapes, condition, reserve)
    }

    /// As [`Self::new`], on up to so many `threads`.
    pub fn new_on(
        threads: usize,
        shapes: Vec<Option<Prepared>>,
        condition: Condition,
        reserve: Reserve,
    ) -> Result<Self> {
        let shapes = Shapes::new(shapes, condition, threads)?;
        let grid = Grid::new(shapes.memory_size(), reserve);
        Ok(Self { shapes, grid })
    }

    /// The bytes held from the start, the shapes included.
    pub fn memory_size(&self) -> usize {
        self.shapes.memory_size()
    }

    /// The bytes that the grid has reserved so far.
    pub fn grid_size(&self) -> usize {
        self.grid.memory_size()
    }

    /// Adds the matches of the next few hundred points, in no particular order. Probes are numbered
    /// by their place in `xs`. A point with an ordinate that is not finite is EMPTY.
    ///
    /// One call's work is bounded: about 65,000 candidates, or those of a single point.
    pub fn match_points(
        &self,
        xs: &[f64],
        ys: &[f64],
        progress: &mut Progress,
        matches: &mut Matches,
    ) {
        if progress.done == 0 {
            self.grid.expect(&self.shapes, xs.len());
        }
        let before = matches.mark();
        loop {
            let step = progress.done..xs.len().min(progress.done + progress.step);
            let max_candidates = match step.len() {
                0 | 1 => usize::MAX,
                _ => before.candidates + MAX_CANDIDATES,
            };
            let points = Chunk {
                xs: &xs[step.clone()],
                ys: &ys[step.clone()],
                first: step.start as u32,
                max_candidates,
            };
            if self.try_match(&points, matches) {
                progress.done = step.end;
                if matches.candidates - before.candidates < MAX_CANDIDATES / 4 {
                    progress.step = CHUNK.min(2 * progress.step);
                }
                return;
            }
            matches.rewind(before);
            progress.step = step.len().div_ceil(8);
        }
    }

    /// Returns false, with only some of the matches, if the points have too many candidates.
    fn try_match(&self, points: &Chunk, matches: &mut Matches) -> bool {
        let shapes = &self.shapes;
        let root = self.grid.root();
        if let Some(root) = root
            && !self.grid.look_up(root, shapes, points, matches)
        {
            return false;
        }
        if root.is_some_and(|root| !root.has_strays) && shapes.empties.is_empty() {
            return true;
        }
        let xys = points.xs.iter().zip(points.ys).map(|(&x, &y)| Xy { x, y });
        let all = (points.first..).zip(xys);
        let is_finite = |point: Xy| point.x.is_finite() && point.y.is_finite();
        for (probe, _) in all.clone().filter(|&(_, point)| !is_finite(point)) {
            matches.accept_all(probe, &shapes.empties);
            if matches.candidates > points.max_candidates {
                return false;
            }
        }
        let rest = all.filter(|&(_, at)| is_finite(at) && !root.is_some_and(|root| root.holds(at)));
        let max_pairs = points.max_candidates.saturating_sub(matches.candidates);
        shapes.search_points(rest, max_pairs, matches)
    }
}

/// Up to [`CHUNK`] points, numbered from `first`.
struct Chunk<'a> {
    xs: &'a [f64],
    ys: &'a [f64],
    first: u32,
    /// The value of [`Matches::candidates`] past which their lookup is given up.
    max_candidates: usize,
}
