//! A value in the form that predicates and distances need.

mod build;
mod edges;
mod locate;
mod site;
mod small;
mod star;

#[cfg(test)]
mod tests;

use std::hint::black_box;
use std::ops::Range;
use std::sync::OnceLock;

use super::segment::{compare_points, lowest_vertex, orientation};
use crate::{Rect, Role, Xy};

use edges::LazyIndex;
pub(crate) use edges::{Edge, Run};
pub(crate) use site::{Crossing, Site};
pub use small::Page;
pub(crate) use small::Small;
use small::Stored;
pub(crate) use star::{Star, compare_directions};

/// Where a point lies with respect to a shape.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Location {
    Interior,
    Boundary,
    Exterior,
}

/// Which of the points where lines end are their boundary.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BoundaryRule {
    /// The OGC's rule.
    OddEnds,
    AnyEnd,
    SeveralEnds,
    OneEnd,
}

impl BoundaryRule {
    #[inline]
    fn holds_for(self, ends: usize) -> bool {
        match self {
            Self::OddEnds => ends % 2 == 1,
            Self::AnyEnd => ends > 0,
            Self::SeveralEnds => ends > 1,
            Self::OneEnd => ends == 1,
        }
    }
}

/// The point set of one value, ready for many exact tests from any number of threads.
///
/// - A polygon is what its own rings enclose an odd number of times.
/// - The boundary of lines is the points where an odd number of them end, unless another
///   [`BoundaryRule`] is asked for.
/// - Members count as their union: an edge between two adjacent polygons is interior, and a
///   polygon hides the lines and points that it covers.
/// - A point with a NaN or infinite ordinate is empty. A line or ring with one, or with one beyond
///   ±1e150, is refused.
///
/// Repeated vertices are dropped, open rings are closed, and a path that never moves is a point.
/// One short line or ring is left in its WKB bytes, and anything else is copied to a flat 2D form.
/// A large shape builds an index of its edges once it has been searched a few times.
#[derive(Debug)]
pub struct Prepared {
    bounds: Rect,
    form: Form,
}

#[derive(Debug)]
enum Form {
    /// An empty shape or a single point, which the bounds describe in full.
    Bounds,
    Small(Stored),
    Body(Box<Body>),
}

/// The paths of a shape that is more than one point.
#[derive(Debug)]
pub(crate) struct Body {
    vertices: Vec<Xy>,
    paths: Vec<Path>,
    polygons: Vec<Polygon>,
    pub point_bounds: Rect,
    pub line_bounds: Rect,
    pub area_bounds: Rect,
    /// Whether polygons may overlap although the value is valid.
    pub polygons_may_overlap: bool,
    boundary_rule: BoundaryRule,
    line_boundary_bounds: OnceLock<Rect>,
    index: LazyIndex,
}

#[derive(Debug)]
pub(crate) struct Path {
    pub role: Role,
    /// For a ring, the position of its polygon.
    pub polygon: usize,
    vertices: Range<usize>,
    bounds: Rect,
    is_counter_clockwise: OnceLock<bool>,
}

#[derive(Debug)]
struct Polygon {
    rings: Range<usize>,
    bounds: Rect,
}

impl Prepared {
    #[inline]
    pub fn bounds(&self) -> Rect {
        self.bounds
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.bounds.is_empty()
    }

    /// 2 if there is a polygon, else 1 if there is a line, else 0. Empty members do not count.
    #[inline]
    pub fn dimension(&self) -> u8 {
        match &self.form {
            Form::Small(stored) => 1 + u8::from(stored.role.is_ring()),
            Form::Body(body) if body.has_area() => 2,
            Form::Body(body) if !body.line_bounds.is_empty() => 1,
            _ => 0,
        }
    }

    /// The position of a shape that is one point, whatever its type.
    #[inline]
    pub fn as_point(&self) -> Option<Xy> {
        (self.bounds.min == self.bounds.max).then_some(self.bounds.min)
    }

    /// Each point, line and closed ring in order.
    pub fn paths(&self) -> impl Iterator<Item = (Role, &[Xy])> {
        let point = self
            .as_point()
            .map(|_| (Role::Point, std::slice::from_ref(&self.bounds.min)));
        let paths = self.body().into_iter().flat_map(|body| {
            let paths = body.paths.iter();
            paths.map(|path| (path.role, body.vertices_of(path)))
        });
        point.into_iter().chain(paths)
    }

    /// The vertices of all [`Self::paths`], end to end.
    #[inline]
    pub(crate) fn vertices(&self) -> &[Xy] {
        match self.body() {
            Some(body) => &body.vertices,
            None => &std::slice::from_ref(&self.bounds.min)[..self.vertex_count()],
        }
    }

    /// The box of each point, line and polygon in order.
    pub(crate) fn part_bounds(&self) -> impl Iterator<Item = Rect> {
        let (whole, body) = match &self.form {
            Form::Body(body) => (None, Some(body)),
            _ => ((!self.is_empty()).then_some(self.bounds), None),
        };
        let parts = body.into_iter().flat_map(|body| {
            body.paths.iter().filter_map(|path| match path.role {
                Role::Hole => None,
                // The hole of an invalid polygon may reach out of its shell.
                Role::Shell => Some(body.polygons[path.polygon].bounds),
                _ => Some(path.bounds),
            })
        });
        whole.into_iter().chain(parts)
    }

    pub fn vertex_count(&self) -> usize {
        match &self.form {
            Form::Bounds => usize::from(!self.is_empty()),
            Form::Small(stored) => stored.len.into(),
            Form::Body(body) => body.vertex_count(),
        }
    }

    /// Bytes in all, with those of what is built on first use. A shared [`Page`] is not counted.
    pub fn memory_size(&self) -> usize {
        let heap = match &self.form {
            Form::Bounds => 0,
            Form::Small(stored) => stored.memory_size(),
            Form::Body(body) => {
                size_of::<Body>()
                    + body.vertices.capacity() * size_of::<Xy>()
                    + body.paths.capacity() * size_of::<Path>()
                    + body.polygons.capacity() * size_of::<Polygon>()
                    + body.index_size()
            }
        };
        size_of::<Self>() + heap
    }

    /// Brings into the cache what tests of some shapes start with.
    ///
    /// A test's branches make each read from memory wait for the one before. Here they overlap.
    #[inline]
    pub fn warm<'a>(shapes: impl Iterator<Item = &'a Self> + Clone) {
        let own = |shape: &Self| shape.bounds.min.x.to_bits() ^ shape.bounds.max.y.to_bits();
        black_box(shapes.clone().fold(0, |all, shape| all ^ own(shape)));
        black_box(shapes.fold(0, |all, shape| match &shape.form {
            Form::Bounds => all,
            Form::Small(stored) => all ^ stored.view(&shape.bounds).touch(),
            Form::Body(body) => all ^ body.vertices[0].x.to_bits() as u8,
        }));
    }

    #[inline]
    pub(crate) fn small(&self) -> Option<Small<'_>> {
        match &self.form {
            Form::Small(stored) => Some(stored.view(&self.bounds)),
            _ => None,
        }
    }

    /// `None` for an empty shape and for a single point. A small shape builds it on first use.
    #[inline]
    pub(crate) fn body(&self) -> Option<&Body> {
        match &self.form {
            Form::Bounds => None,
            Form::Small(stored) => Some(stored.body()),
            Form::Body(body) => Some(body),
        }
    }
}

impl Body {
    #[inline]
    pub fn has_area(&self) -> bool {
        !self.polygons.is_empty()
    }

    #[inline]
    pub fn vertex_count(&self) -> usize {
        self.vertices.len()
    }

    #[inline]
    fn vertices_of(&self, path: &Path) -> &[Xy] {
        &self.vertices[path.vertices.clone()]
    }

    /// The box around the boundary of the lines.
    pub fn line_boundary_bounds(&self) -> Rect {
        *self.line_boundary_bounds.get_or_init(|| {
            let lines = self.paths.iter().filter(|path| path.role == Role::Line);
            let mut ends: Vec<_> = lines
                .flat_map(|line| [line.vertices.start, line.vertices.end - 1])
                .map(|end| self.vertices[end])
                .collect();
            ends.sort_unstable_by(|a, b| compare_points(*a, *b));
            let meetings = ends.chunk_by(Xy::eq);
            let boundary = meetings.filter(|same| self.boundary_rule.holds_for(same.len()));
            Rect::around(boundary.map(|same| same[0]))
        })
    }

    /// Whether the polygon lies to the left of this ring of it.
    fn has_interior_on_left(&self, ring: &Path) -> bool {
        let turns_left = || is_counter_clockwise(self.vertices_of(ring));
        *ring.is_counter_clockwise.get_or_init(turns_left) == (ring.role == Role::Shell)
    }
}

/// A ring turns, at its lowest vertex, the way that it runs. Where a spike ends there, area decides.
pub(crate) fn is_counter_clockwise(ring: &[Xy]) -> bool {
    let len = ring.len() - 1;
    let lowest = lowest_vertex(ring);
    let origin = ring[lowest];
    let turn = orientation(ring[(lowest + len - 1) % len], origin, ring[lowest + 1]);
    if turn.is_ne() {
        return turn.is_gt();
    }
    let area = |edge: &[Xy]| super::segment::rounded_area(edge[0], edge[1], origin).0;
    ring.windows(2).map(area).sum::<f64>() > 0.0
}
