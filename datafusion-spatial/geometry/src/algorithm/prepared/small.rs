//! A value that is one short line or ring, tested in its WKB bytes.
//!
//! Most buildings, parcels and stretches of road are such values. Building a [`Body`] for one costs
//! more than several tests, and a test through it waits for four reads from memory in a row. Here,
//! one pass over the vertices, with no branch, marks the edges whose boxes meet a window. Only those
//! edges are then looked at.

use std::hint::select_unpredictable;
use std::ops::ControlFlow::{Break, Continue};
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use wide::{CmpLt, f64x2};

use super::locate::count_crossings;
use super::{Body, Location, Prepared};
use crate::algorithm::segment::{Segment, rounded_area};
use crate::limits::MAX_ORDINATE;
use crate::{Rect, Result, Role, Wkb, Xy};

/// One more than there are bits for edges in [`Small::edges_meeting`].
const MAX_VERTICES: usize = 65;

/// X and Y, little-endian.
type Vertex = [u8; 16];

/// Bytes that hold many values. Small ones are prepared without a copy, and keep the page alive.
#[derive(Debug, Clone)]
pub struct Page(Arc<Bytes>);

impl Page {
    /// No longer value is left in its page.
    pub const MAX_VALUE_LEN: usize = MAX_VERTICES * size_of::<Vertex>() + 32;

    pub fn new(owner: impl AsRef<[u8]> + Send + 'static) -> Self {
        Self(Arc::new(Bytes::from_owner(owner)))
    }

    /// Where `part` starts, if it is a part of this very page.
    fn offset_of(&self, part: &[u8]) -> Option<u32> {
        let offset = part.as_ptr().addr().checked_sub(self.0.as_ptr().addr())?;
        u32::try_from(offset)
            .ok()
            .filter(|_| offset + part.len() <= self.0.len())
    }
}

/// Where the vertices of a small shape are. They are in range, none repeats the one before it, and a
/// ring is closed.
#[derive(Debug)]
pub(super) struct Stored {
    page: Page,
    offset: u32,
    pub len: u8,
    pub role: Role,
    is_copy: bool,
    /// For what cannot be answered in place.
    body: OnceLock<Box<Body>>,
}

/// A small shape, ready for tests.
#[derive(Clone, Copy)]
pub(crate) struct Small<'a> {
    vertices: &'a [Vertex],
    pub bounds: &'a Rect,
    pub is_ring: bool,
}

#[inline]
fn xy(vertex: &Vertex) -> Xy {
    let (ordinates, _) = vertex.as_chunks();
    Xy {
        x: f64::from_le_bytes(ordinates[0]),
        y: f64::from_le_bytes(ordinates[1]),
    }
}

impl Stored {
    /// The value and its box, if it is small. It is copied unless it lies in the `page`.
    #[inline]
    pub fn read<'p>(
        wkb: Wkb,
        page: impl FnOnce() -> Option<&'p Page>,
    ) -> Result<Option<(Self, Rect)>> {
        if wkb.bytes().len() > Page::MAX_VALUE_LEN {
            return Ok(None);
        }
        let (mut paths, mut last) = (0, None);
        wkb.for_each_path(|role, path| {
            paths += 1;
            last = path.plain_bytes().map(|bytes| (role, bytes));
        })?;
        let Some((role, bytes)) = last.filter(|_| paths == 1) else {
            return Ok(None);
        };
        let (vertices, _) = bytes.as_chunks();
        Ok(bounds_if_tidy(role, vertices).map(|bounds| {
            let shared = page().and_then(|page| Some((page.offset_of(bytes)?, page.clone())));
            let is_copy = shared.is_none();
            let copy = || (0, Page(Arc::new(Bytes::copy_from_slice(bytes))));
            let (offset, page) = shared.unwrap_or_else(copy);
            let stored = Self {
                page,
                offset,
                len: vertices.len() as u8,
                role,
                is_copy,
                body: OnceLock::new(),
            };
            (stored, bounds)
        }))
    }

    #[inline]
    fn vertices(&self) -> &[Vertex] {
        &self.page.0[self.offset as usize..].as_chunks().0[..self.len.into()]
    }

    #[inline]
    pub fn view<'a>(&'a self, bounds: &'a Rect) -> Small<'a> {
        Small {
            vertices: self.vertices(),
            bounds,
            is_ring: self.role.is_ring(),
        }
    }

    #[inline]
    pub fn body(&self) -> &Body {
        let build = || Box::new(Body::of_path(self.role, self.vertices().iter().map(xy)));
        self.body.get_or_init(build)
    }

    /// Bytes on the heap, without a shared page but with the body, whether or not it is built yet.
    pub fn memory_size(&self) -> usize {
        let copy = size_of::<(usize, usize, Bytes)>() + usize::from(self.len) * size_of::<Vertex>();
        usize::from(self.is_copy) * copy + Body::size_of_path(self.len.into())
    }
}

#[inline]
fn bounds_if_tidy(role: Role, vertices: &[Vertex]) -> Option<Rect> {
    if !(2..=MAX_VERTICES).contains(&vertices.len()) {
        return None;
    }
    let first = xy(&vertices[0]);
    let (mut bounds, mut previous) = (Rect::around([first]), first);
    // The shortest step is 0 after a repeat, and the sum of the steps is NaN after a NaN.
    let (mut shortest, mut sum) = (f64::INFINITY, 0.0);
    for vertex in vertices[1..].iter().map(xy) {
        let step = (vertex.x - previous.x).abs() + (vertex.y - previous.y).abs();
        shortest = if step < shortest { step } else { shortest };
        (sum, previous) = (sum + step, vertex);
        bounds.add(vertex);
    }
    let range = Rect::new(-MAX_ORDINATE, -MAX_ORDINATE, MAX_ORDINATE, MAX_ORDINATE);
    let is_closed = !role.is_ring() || previous == first;
    (shortest > 0.0 && !sum.is_nan() && is_closed && range.covers(&bounds)).then_some(bounds)
}

impl<'a> Small<'a> {
    #[inline]
    pub fn vertex(self, position: usize) -> Xy {
        xy(&self.vertices[position])
    }

    #[inline]
    pub fn vertices(self) -> impl ExactSizeIterator<Item = Xy> {
        self.vertices.iter().map(xy)
    }

    #[inline]
    pub fn edge(self, position: usize) -> Segment {
        Segment::new(self.vertex(position), self.vertex(position + 1))
    }

    /// The edges whose boxes meet `window`, in order.
    #[inline]
    pub fn edges_meeting(self, window: &Rect) -> impl Iterator<Item = Segment> + use<'a> {
        let mut edges = mark_edges(self.vertices, window);
        std::iter::from_fn(move || {
            let edge = (edges != 0).then(|| self.edge(edges.trailing_zeros() as usize))?;
            edges &= edges - 1;
            Some(edge)
        })
    }

    /// For a finite point.
    #[inline]
    pub fn locate(self, point: Xy) -> Location {
        let mut window = Rect::around([point]);
        if !self.is_ring {
            let ends = [0, self.vertices.len() - 1].map(|end| self.vertex(end) == point);
            return match self.edges_meeting(&window).any(|edge| edge.covers(point)) {
                false => Location::Exterior,
                true if ends[0] != ends[1] => Location::Boundary,
                true => Location::Interior,
            };
        }
        window.max.x = f64::INFINITY;
        // Which edges cross the ray is unpredictable, so the usual case has no branch for each.
        let (mut inside, mut is_clear) = (false, true);
        for Segment { from, to } in self.edges_meeting(&window) {
            let (area, error) = rounded_area(from, to, point);
            let ends_above = to.y > point.y;
            inside ^= ((from.y > point.y) != ends_above) & ((area > 0.0) == ends_above);
            is_clear &= area.abs() > error;
        }
        match is_clear {
            true => select_unpredictable(inside, Location::Interior, Location::Exterior),
            false => self.locate_near_edge(point, &window),
        }
    }

    #[cold]
    fn locate_near_edge(self, point: Xy, ray: &Rect) -> Location {
        let mut inside = false;
        let cross = |edge: Segment| count_crossings(&[edge.from, edge.to], point, &mut inside);
        match self.edges_meeting(ray).try_for_each(cross) {
            Break(()) => Location::Boundary,
            Continue(()) if inside => Location::Interior,
            Continue(()) => Location::Exterior,
        }
    }

    #[inline]
    fn meets_edge(self, other: Segment) -> bool {
        let (mut crosses, mut is_clear) = (false, true);
        for edge in self.edges_meeting(&other.bounds()) {
            let mut parts = |line: Segment, ends: Segment| {
                let [from, to] =
                    [ends.from, ends.to].map(|end| rounded_area(line.from, line.to, end));
                is_clear &= (from.0.abs() > from.1) & (to.0.abs() > to.1);
                (from.0 > 0.0) != (to.0 > 0.0)
            };
            crosses |= parts(edge, other) & parts(other, edge);
        }
        if is_clear {
            return crosses;
        }
        let mut near = self.edges_meeting(&other.bounds());
        near.any(|edge| other.contact(edge).is_some())
    }

    /// Whether the two share a point.
    pub fn intersects(self, other: &Prepared) -> bool {
        let is_inside = || {
            other.dimension() == 2
                && other.bounds.covers(self.bounds)
                && other.locate(self.vertex(0)) != Location::Exterior
        };
        // A path that meets no edge of a polygon is wholly inside it or wholly outside.
        is_inside() || self.meets_edges_of(other) || self.surrounds_a_path_of(other)
    }

    /// Whether `outer` covers this shape, unless that takes a look at where their edges meet.
    /// If so, this shape is wholly in the interior.
    pub fn is_clearly_inside(self, outer: &Prepared) -> Option<bool> {
        match outer.locate(self.vertex(0)) {
            Location::Exterior => Some(false),
            _ if self.meets_edges_of(outer) || self.surrounds_a_path_of(outer) => None,
            _ => Some(true),
        }
    }

    /// `other` is more than a point.
    fn meets_edges_of(self, other: &Prepared) -> bool {
        if let Some(other) = other.small() {
            // Few edges of the wider shape come near the other.
            let size = |shape: Small| shape.bounds.width() + shape.bounds.height();
            let (wide, narrow) = match size(self) > size(other) {
                true => (self, other),
                false => (other, self),
            };
            return (wide.edges_meeting(narrow.bounds)).any(|edge| narrow.meets_edge(edge));
        }
        let meets = |edge: Segment| edge.bounds().intersects(self.bounds) && self.meets_edge(edge);
        other.body().is_some_and(|body| {
            let search = body.find_runs_in(self.bounds, |run, _| {
                match run.edges().any(|edge| meets(edge.segment)) {
                    true => Break(()),
                    false => Continue(()),
                }
            });
            search.is_break()
        })
    }

    /// For a shape none of whose edges meet these.
    fn surrounds_a_path_of(self, other: &Prepared) -> bool {
        let holds = |point| self.locate(point) != Location::Exterior;
        match other.small() {
            _ if !self.is_ring => false,
            Some(other) => self.bounds.covers(other.bounds) && holds(other.vertex(0)),
            None => other.body().is_some_and(|body| {
                let visit = |end| if holds(end) { Break(()) } else { Continue(()) };
                body.find_path_ends(self.bounds, visit).is_break()
            }),
        }
    }

    /// Reads at both ends and in the middle. The processor fetches the lines beside those.
    #[inline]
    pub(super) fn touch(self) -> u8 {
        let last = self.vertices.len() - 1;
        self.vertices[0][0] ^ self.vertices[last / 2][0] ^ self.vertices[last][15]
    }
}

/// A bit for each edge, the first lowest, unless both its ends are beyond one side of `window`.
/// That is the trivial reject of [Cohen and Sutherland].
///
/// [Cohen and Sutherland]: https://en.wikipedia.org/wiki/Cohen%E2%80%93Sutherland_algorithm
#[inline]
fn mark_edges(vertices: &[Vertex], window: &Rect) -> u64 {
    let both = |at: Xy| f64x2::new([at.x, at.y]);
    let (min, max) = (both(window.min), both(window.max));
    let sides = |vertex: &Vertex| (both(xy(vertex)).simd_lt(min), max.simd_lt(both(xy(vertex))));
    let Some((last, others)) = vertices.split_last() else {
        return 0;
    };
    let (mut next, mut edges) = (sides(last), 0);
    for own in others.iter().rev().map(sides) {
        let beyond = (own.0 & next.0) | (own.1 & next.1);
        (next, edges) = (own, 2 * edges + u64::from(beyond.to_bitmask() == 0));
    }
    edges
}
