//! Finds the edges of a shape near a place: by scanning at first, and later through an index.

use std::ops::ControlFlow::{self, Continue};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::{Body, Path};
use crate::algorithm::segment::{Contact, Segment};
use crate::cancel::checkpoint;
use crate::{BoxTree, Rect, Role, Xy};

const EDGES_PER_RUN: usize = 8;
/// Up to this many vertices, a scan is as quick as a search.
const SMALL_SHAPE: usize = 32;
/// Up to this many paths, looking at each is as quick as a search.
const FEW_PATHS: usize = 8;
/// An index costs about as much as this many scans.
const SCANS_BEFORE_INDEX: u32 = 3;

#[derive(Debug, Default)]
pub(super) struct LazyIndex {
    scans: AtomicU32,
    index: OnceLock<Box<Index>>,
}

#[derive(Debug)]
pub(super) struct Index {
    /// The path of each run, and the position in that path of its first vertex.
    runs: Vec<(u32, u32)>,
    run_tree: BoxTree,
    /// Empty unless there are several polygons.
    pub polygon_tree: BoxTree,
}

impl LazyIndex {
    pub fn size_for_path(vertices: usize) -> usize {
        usize::from(vertices > SMALL_SHAPE) * Index::size_for(vertices.div_ceil(EDGES_PER_RUN), 1)
    }
}

impl Index {
    fn size_for(runs: usize, polygons: usize) -> usize {
        size_of::<Self>()
            + runs * size_of::<(u32, u32)>()
            + BoxTree::memory_size_for(runs)
            + usize::from(polygons > 1) * BoxTree::memory_size_for(polygons)
    }
}

/// A few consecutive edges of one path. A point is one edge of no length.
#[derive(Clone, Copy)]
pub(crate) struct Run<'a> {
    pub path: &'a Path,
    /// All the vertices of the path.
    vertices: &'a [Xy],
    start: usize,
}

#[derive(Clone, Copy)]
pub(crate) struct Edge<'a> {
    pub segment: Segment,
    pub path: &'a Path,
    vertices: &'a [Xy],
    position: usize,
}

impl<'a> Run<'a> {
    #[inline]
    pub fn vertices(self) -> &'a [Xy] {
        &self.vertices[self.start..self.vertices.len().min(self.start + EDGES_PER_RUN + 1)]
    }

    #[inline]
    pub fn bounds(self) -> Rect {
        if self.vertices.len() <= EDGES_PER_RUN + 1 {
            return self.path.bounds;
        }
        Rect::around(self.vertices().iter().copied())
    }

    #[inline]
    pub fn edges(self) -> impl Iterator<Item = Edge<'a>> {
        let own = self.vertices();
        let last = own.len() - 1;
        (0..last.max(1)).map(move |offset| Edge {
            segment: Segment::new(own[offset], own[last.min(offset + 1)]),
            path: self.path,
            vertices: self.vertices,
            position: self.start + offset,
        })
    }

    /// Visits each pair of an edge of this run and one of `other` that meet.
    #[inline]
    pub fn contacts<B>(
        self,
        other: Self,
        other_bounds: &Rect,
        visit: &mut impl FnMut(Edge<'a>, Edge<'a>, Contact) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        for ours in self.edges() {
            if ours.segment.bounds().intersects(other_bounds) {
                for theirs in other.edges() {
                    if let Some(contact) = ours.segment.contact(theirs.segment) {
                        visit(ours, theirs, contact)?;
                    }
                }
            }
        }
        Continue(())
    }
}

impl Edge<'_> {
    pub fn is_first(&self) -> bool {
        self.position == 0
    }

    pub fn is_last(&self) -> bool {
        self.position + 2 == self.vertices.len()
    }

    /// The vertices on either side of `vertex`, if it is an end of the edge and not of the path.
    #[inline]
    pub fn neighbours(&self, vertex: Xy) -> Option<[Xy; 2]> {
        let Segment { from, to } = self.segment;
        if vertex == from {
            Some([self.vertices[self.position.checked_sub(1)?], to])
        } else if vertex == to {
            Some([from, *self.vertices.get(self.position + 2)?])
        } else {
            None
        }
    }
}

#[cfg(test)]
impl super::Prepared {
    /// Builds the index now, however small the shape is.
    pub fn build_index(&self) {
        if let Some(body) = self.body() {
            body.built_index();
        }
    }
}

impl Body {
    /// The index, if it has become worth having. Each call counts as one search.
    #[inline]
    pub(super) fn index(&self) -> Option<&Index> {
        if let Some(index) = self.index.index.get() {
            return Some(index);
        }
        let pays = self.vertices.len() > SMALL_SHAPE
            && self.index.scans.fetch_add(1, Relaxed) >= SCANS_BEFORE_INDEX;
        pays.then(|| self.built_index())
    }

    #[cold]
    fn built_index(&self) -> &Index {
        self.index.index.get_or_init(|| {
            let mut runs = Vec::with_capacity(self.run_count());
            let mut boxes = Vec::with_capacity(runs.capacity());
            for (position, path) in self.paths.iter().enumerate() {
                for run in self.runs_of(path) {
                    runs.push((position as u32, run.start as u32));
                    boxes.push(run.bounds());
                }
            }
            let polygons = self.polygons.iter().filter(|_| self.polygons.len() > 1);
            let polygons: Vec<_> = polygons.map(|polygon| polygon.bounds).collect();
            Box::new(Index {
                runs,
                run_tree: if self.paths.len() <= FEW_PATHS {
                    BoxTree::in_order(&boxes)
                } else {
                    BoxTree::sorted(&boxes)
                },
                polygon_tree: BoxTree::sorted(&polygons),
            })
        })
    }

    pub(super) fn index_size(&self) -> usize {
        if self.vertices.len() <= SMALL_SHAPE && self.index.index.get().is_none() {
            return 0;
        }
        Index::size_for(self.run_count(), self.polygons.len())
    }

    fn run_count(&self) -> usize {
        self.paths.iter().map(|path| self.runs_of(path).len()).sum()
    }

    #[inline]
    fn runs_of<'a>(&'a self, path: &'a Path) -> impl ExactSizeIterator<Item = Run<'a>> {
        let vertices = self.vertices_of(path);
        let starts = (0..(vertices.len() - 1).max(1)).step_by(EDGES_PER_RUN);
        starts.map(move |start| Run {
            path,
            vertices,
            start,
        })
    }

    #[inline]
    fn run(&self, index: &Index, item: usize) -> Run<'_> {
        let (path, start) = index.runs[item];
        let path = &self.paths[path as usize];
        Run {
            path,
            vertices: self.vertices_of(path),
            start: start as usize,
        }
    }

    /// Visits each run whose box passes `test`, which must pass any box around one that does.
    #[inline]
    pub fn find_runs<'a, B>(
        &'a self,
        test: impl Fn(&Rect) -> bool,
        mut visit: impl FnMut(Run<'a>, &Rect) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        if let Some(index) = self.index() {
            let visit_item = |item, bounds: &Rect| visit(self.run(index, item), bounds);
            return index.run_tree.descend(test, visit_item);
        }
        self.scan_runs(test, visit)
    }

    /// Visits each run whose box meets `window`.
    #[inline]
    pub fn find_runs_in<'a, B>(
        &'a self,
        window: &Rect,
        mut visit: impl FnMut(Run<'a>, &Rect) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        if let Some(index) = self.index() {
            let visit_item = |item, bounds: &Rect| visit(self.run(index, item), bounds);
            return index.run_tree.search_boxes(window, visit_item);
        }
        self.scan_runs(|bounds| bounds.intersects(window), visit)
    }

    #[inline]
    fn scan_runs<'a, B>(
        &'a self,
        test: impl Fn(&Rect) -> bool,
        mut visit: impl FnMut(Run<'a>, &Rect) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        checkpoint();
        for path in self.paths.iter().filter(|path| test(&path.bounds)) {
            for run in self.runs_of(path) {
                let bounds = run.bounds();
                if test(&bounds) {
                    visit(run, &bounds)?;
                }
            }
        }
        Continue(())
    }

    /// Visits the runs that may beat `best`. `visit` returns the best so far, and so does this.
    pub fn nearest_runs<'a>(
        &'a self,
        lower_bound: impl Fn(&Rect) -> f64,
        mut best: f64,
        mut visit: impl FnMut(Run<'a>, f64) -> f64,
    ) -> f64 {
        let Some(index) = self.index() else {
            let runs = || self.paths.iter().flat_map(|path| self.runs_of(path));
            // Along a path that draws near, every edge would be the best so far.
            if self.vertices.len() > SMALL_SHAPE {
                let gap = |run: &Run| lower_bound(&Rect::around([run.vertices()[0]]));
                let gaps = runs().map(|run| (gap(&run), run));
                if let Some((_, run)) = gaps.min_by(|a, b| a.0.total_cmp(&b.0))
                    && lower_bound(&run.bounds()) < best
                {
                    best = visit(run, best);
                }
            }
            for run in runs() {
                if lower_bound(&run.bounds()) < best {
                    best = visit(run, best);
                }
            }
            return best;
        };
        for (item, bound) in index.run_tree.nearest(lower_bound) {
            if bound >= best {
                break;
            }
            best = visit(self.run(index, item), best);
        }
        best
    }

    /// Visits the points, the first vertices of rings and both ends of lines that lie in `window`.
    pub fn find_path_ends<B>(
        &self,
        window: &Rect,
        mut visit: impl FnMut(Xy) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        let mut visit_ends = |path: &Path| {
            let vertices = self.vertices_of(path);
            let last = (path.role == Role::Line).then(|| vertices[vertices.len() - 1]);
            let ends = std::iter::once(vertices[0]).chain(last);
            ends.filter(|&end| window.covers_point(end))
                .try_for_each(&mut visit)
        };
        if self.paths.len() <= FEW_PATHS {
            return self.paths.iter().try_for_each(visit_ends);
        }
        self.find_runs_in(window, |run, _| {
            if run.start == 0 || run.start + EDGES_PER_RUN + 1 >= run.vertices.len() {
                visit_ends(run.path)?;
            }
            Continue(())
        })
    }

    /// Visits the pairs of an edge of each shape that meet in `window`, and perhaps others that meet.
    pub fn find_contacts<'a, B>(
        &'a self,
        other: &'a Self,
        window: &Rect,
        mut visit: impl FnMut(Edge<'a>, Edge<'a>, Contact) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        let (small, large) = self.by_size(other);
        small.find_runs_in(window, |run, run_bounds| {
            large.find_runs_in(run_bounds, |near, near_bounds| {
                run.contacts(near, near_bounds, &mut visit)
            })
        })
    }

    /// The shape with fewer vertices, then the other.
    #[inline]
    pub fn by_size<'a>(&'a self, other: &'a Self) -> (&'a Self, &'a Self) {
        if self.vertex_count() <= other.vertex_count() {
            (self, other)
        } else {
            (other, self)
        }
    }

    /// Visits the vertices of each run of one polygon whose box meets `window`.
    #[inline]
    pub(super) fn find_polygon_runs<B>(
        &self,
        index: &Index,
        polygon: usize,
        window: &Rect,
        mut visit: impl FnMut(&[Xy]) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        index.run_tree.search(window, |item| {
            let run = self.run(index, item);
            if run.path.role.is_ring() && run.path.polygon == polygon {
                visit(run.vertices())?;
            }
            Continue(())
        })
    }
}
