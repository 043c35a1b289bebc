//! Douglas-Peucker that takes a shortcut only if nothing is in the way, after
//! [Saalfeld](https://doi.org/10.1559/152304099782424901).
//!
//! A chord may replace a section if it meets no other edge, and no other vertex lies between the
//! two. Earlier chords need no index: to cross this one, they would have to end in that region.

use std::cell::LazyCell;
use std::ops::ControlFlow::Continue;
use std::ops::{Range, RangeInclusive};

use super::check_input;
use super::douglas_peucker::farthest_beyond;
use crate::algorithm::segment::{Contact, Segment};
use crate::cancel::checkpoint;
use crate::{BoxTree, Coord, Geometry, Location, Prepared, Rect, Result, Role, Shape, refuse};

const RUN_LENGTH: usize = 8;
/// One search serves all the parts of a section with no more edges.
const SHORT_SECTION: usize = 48;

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
    /// A few vertices in a row, each with the last vertex of its path.
    runs: Vec<(Range<usize>, usize)>,
    /// The box of each run, with the edge that leads on from it.
    tree: BoxTree,
    /// For the vertex where a chord starts, the one where it ends. 0 for any other.
    chord_ends: Vec<usize>,
    /// The runs whose boxes meet that of the section `searched`, and so that of any part of it.
    near: Vec<(usize, Rect)>,
    searched: Range<usize>,
}

impl Paths {
    fn new(shape: &Shape) -> Self {
        let (mut vertices, mut runs) = (Vec::with_capacity(shape.vertex_count()), Vec::new());
        shape.for_each_path(&mut |role, path| {
            if role != Role::Point {
                let (first, end) = (vertices.len(), vertices.len() + path.len());
                let starts = (first..end).step_by(RUN_LENGTH);
                runs.extend(starts.map(|start| (start..end.min(start + RUN_LENGTH), end - 1)));
                vertices.extend_from_slice(path);
            }
        });
        let run_box = |(run, last): &(Range<usize>, usize)| {
            Rect::around(
                vertices[run.start..=run.end.min(*last)]
                    .iter()
                    .map(|vertex| vertex.xy()),
            )
        };
        Self {
            is_kept: vec![true; vertices.len()],
            tree: BoxTree::sorted(&Vec::from_iter(runs.iter().map(run_box))),
            chord_ends: vec![0; vertices.len()],
            near: Vec::new(),
            searched: 0..0,
            vertices,
            runs,
        }
    }

    fn thin(&mut self, path: RangeInclusive<usize>, tolerance: f64) {
        let (first, last) = path.into_inner();
        let is_closed = self.vertices[first].xy() == self.vertices[last].xy();
        let mut sections = vec![(first, last, 0)];
        let mut edges_kept = 0;
        while let Some((start, end, depth)) = sections.pop() {
            checkpoint();
            let is_searched = self.searched.start <= start && end <= self.searched.end;
            if !is_searched && (2..=SHORT_SECTION).contains(&(end - start)) {
                let mut near = std::mem::take(&mut self.near);
                near.clear();
                self.find_runs(&self.bounds(start, end), &mut near);
                (self.near, self.searched) = (near, start..end);
            }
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
                self.chord_ends[start] = end;
            }
        }
    }

    fn segment(&self, from: usize, to: usize) -> Segment {
        Segment::new(self.vertices[from].xy(), self.vertices[to].xy())
    }

    fn bounds(&self, start: usize, end: usize) -> Rect {
        Rect::around(self.vertices[start..=end].iter().map(|vertex| vertex.xy()))
    }

    fn find_runs(&self, window: &Rect, found: &mut Vec<(usize, Rect)>) {
        let _ = self.tree.descend::<()>(
            |bounds| bounds.intersects(window),
            |run, &bounds| {
                found.push((run, bounds));
                Continue(())
            },
        );
    }

    fn is_blocked(&self, start: usize, end: usize) -> bool {
        let (section, chord) = (&self.vertices[start..=end], self.segment(start, end));
        if chord.from == chord.to {
            return true;
        }
        let bounds = self.bounds(start, end);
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
        let repeats_chord = |index: usize| {
            self.chord_ends[index] != 0
                && is_end(self.vertices[index].xy())
                && is_end(self.vertices[self.chord_ends[index]].xy())
        };
        let is_in_the_way = |run: usize| {
            let (ref run, last) = self.runs[run];
            [run.start..run.end.min(start), run.start.max(end)..run.end]
                .into_iter()
                .any(|mut outside| {
                    outside.any(|index| {
                        let next = last.min(index + 1);
                        let edge = self.segment(index, next);
                        self.is_kept[index] & edge.bounds().intersects(&bounds)
                            && (is_swept(edge.from)
                                || repeats_chord(index)
                                || (self.is_kept[next] && meets_chord(edge)))
                    })
                })
        };
        let mut own = Vec::new();
        let near = if end - start <= SHORT_SECTION {
            &self.near
        } else {
            self.find_runs(&bounds, &mut own);
            &own
        };
        near.iter()
            .any(|(run, around)| around.intersects(&bounds) && is_in_the_way(*run))
    }
}
