//! Douglas-Peucker that takes a shortcut only if nothing is in the way, after
//! [Saalfeld](https://doi.org/10.1559/152304099782424901).
//!
//! A chord may replace a section if it meets no other edge, and no other vertex lies between the
//! two. Earlier chords need no index: to cross this one, they would have to end in that region.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::ops::ControlFlow::{Break, Continue};
use std::ops::RangeInclusive;

use super::check_input;
use super::douglas_peucker::farthest_beyond;
use crate::algorithm::segment::{Contact, Segment};
use crate::cancel::checkpoint;
use crate::{BoxTree, Coord, Geometry, Location, Prepared, Rect, Result, Role, Shape, refuse};

/// Simplifies to within `tolerance`, so that no path collapses, crosses or jumps over another.
///
/// Z is kept and M is dropped, as in PostGIS.
pub fn preserve_topology(mut geometry: Geometry, tolerance: f64) -> Result<Geometry> {
    check_input(&geometry.shape, tolerance)?;
    if tolerance < 0.0 {
        refuse!("the tolerance must not be negative, but is {tolerance}");
    }
    if geometry.shape.is_empty() {
        return Ok(geometry);
    }
    geometry.dims.m = false;
    geometry
        .shape
        .for_each_coord_mut(&mut |vertex| vertex.m = 0.0);
    let mut paths = Paths::new(&geometry.shape);
    let mut start = 0;
    geometry.shape.for_each_path_mut(&mut |_, path| {
        let range = start..=start + path.len() - 1;
        start += path.len();
        paths.thin(range.clone(), tolerance);
        path.clear();
        path.extend(
            range
                .filter(|&index| paths.is_kept[index])
                .map(|index| paths.vertices[index]),
        );
    });
    Ok(geometry)
}

struct Paths {
    /// All lines and rings, end to end.
    vertices: Vec<Coord>,
    is_kept: Vec<bool>,
    /// The vertex after each in the input. The last of a path is its own.
    next: Vec<usize>,
    /// The box from each vertex to its `next`.
    edges: BoxTree,
    chords: HashSet<[[u64; 2]; 2]>,
}

impl Paths {
    fn new(shape: &Shape) -> Self {
        let (mut vertices, mut next) = (Vec::new(), Vec::new());
        shape.for_each_path(&mut |role, path| {
            if role != Role::Point {
                vertices.extend_from_slice(path);
                next.extend((next.len() + 1..vertices.len()).chain([vertices.len() - 1]));
            }
        });
        let edge_box = |(from, &to): (&Coord, &usize)| Rect::around([from.xy(), vertices[to].xy()]);
        let boxes: Vec<_> = vertices.iter().zip(&next).map(edge_box).collect();
        Self {
            is_kept: vec![true; vertices.len()],
            edges: BoxTree::sorted(&boxes),
            chords: HashSet::new(),
            vertices,
            next,
        }
    }

    fn thin(&mut self, path: RangeInclusive<usize>, tolerance: f64) {
        let (first, last) = path.into_inner();
        let is_closed = self.vertices[first].xy() == self.vertices[last].xy();
        let mut sections = vec![(first, last, 0)];
        let mut edges_kept = 0;
        while let Some((start, end, depth)) = sections.pop() {
            checkpoint();
            let section = &self.vertices[start..=end];
            let could_collapse = is_closed && depth < 2 && edges_kept < 3;
            let split = farthest_beyond(section, Some(tolerance)).or_else(|| {
                let must_split =
                    section.len() > 2 && (could_collapse || self.is_blocked(start, end));
                must_split.then(|| farthest_beyond(section, None))?
            });
            if let Some(offset) = split {
                sections.extend([
                    (start + offset, end, depth + 1),
                    (start, start + offset, depth + 1),
                ]);
                continue;
            }
            edges_kept += 1;
            if end > start + 1 {
                self.is_kept[start + 1..end].fill(false);
                self.chords.insert(key(self.segment(start, end)));
            }
        }
    }

    fn segment(&self, from: usize, to: usize) -> Segment {
        Segment::new(self.vertices[from].xy(), self.vertices[to].xy())
    }

    fn is_blocked(&self, start: usize, end: usize) -> bool {
        let (section, chord) = (&self.vertices[start..=end], self.segment(start, end));
        if chord.from == chord.to || self.chords.contains(&key(chord)) {
            return true;
        }
        let bounds = Rect::around(section.iter().map(|vertex| vertex.xy()));
        let swept = LazyCell::new(|| Prepared::from_shape(&Shape::Polygon(vec![section.to_vec()])));
        let is_end = |point| point == chord.from || point == chord.to;
        let is_swept = |point| {
            !is_end(point)
                && bounds.covers_point(point)
                && swept
                    .as_ref()
                    .is_ok_and(|swept| swept.locate(point) != Location::Exterior)
        };
        let meets_chord = |edge| match chord.contact(edge) {
            None => false,
            Some(Contact::Touch(point)) => !is_end(point),
            Some(_) => true,
        };
        let search = self.edges.search(&bounds, |index| {
            if (start..end).contains(&index) || !self.is_kept[index] {
                return Continue(());
            }
            let edge = self.segment(index, self.next[index]);
            match is_swept(edge.from) || (self.is_kept[self.next[index]] && meets_chord(edge)) {
                true => Break(()),
                false => Continue(()),
            }
        });
        search.is_break()
    }
}

/// The same for both directions, and for both zeros.
fn key(chord: Segment) -> [[u64; 2]; 2] {
    let [a, b] =
        [chord.from, chord.to].map(|end| [end.x, end.y].map(|ordinate| (ordinate + 0.0).to_bits()));
    [a.min(b), a.max(b)]
}
