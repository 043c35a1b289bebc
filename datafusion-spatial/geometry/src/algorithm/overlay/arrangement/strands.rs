//! The lines and rings that go into an arrangement.

use std::ops::Range;

use crate::algorithm::prepared::is_counter_clockwise;
use crate::algorithm::segment::{Segment, winding_number};
use crate::{Coord, Rect, Ring, Xy};

/// What a path is to each of the two operands.
#[derive(Debug, Clone, Copy, Default)]
pub(in crate::algorithm::overlay) struct Label {
    /// How many more polygons cover its left side than its right.
    pub winding: [i32; 2],
    /// Whether it belongs to the operand even with no area on either side.
    pub is_line: [bool; 2],
}

impl Label {
    pub(super) fn absorb(&mut self, other: Self, is_same_direction: bool) {
        for operand in 0..2 {
            self.winding[operand] +=
                other.winding[operand] * if is_same_direction { 1 } else { -1 };
            self.is_line[operand] |= other.is_line[operand];
        }
    }
}

#[derive(Debug, Clone)]
pub(super) struct Strand {
    pub vertices: Range<usize>,
    pub label: Label,
    /// For a ring, the caller's number for its polygon.
    pub polygon: Option<usize>,
}

/// Paths of at least two vertices, none of which repeats the one before it.
#[derive(Debug, Default)]
pub(in crate::algorithm::overlay) struct Strands {
    pub(super) vertices: Vec<Xy>,
    pub(super) strands: Vec<Strand>,
    /// What is added is exact only within this box, and loses most of its vertices outside it.
    pub window: Option<Rect>,
    /// Whether a ring that is flattened on a grid lives on as a line.
    pub keeps_collapses: bool,
}

impl Strands {
    pub(super) fn path(&self, strand: usize) -> &[Xy] {
        &self.vertices[self.strands[strand].vertices.clone()]
    }

    pub fn add_line(&mut self, operand: usize, line: &[Coord]) {
        let start = self.push_distinct(line.iter());
        let mut label = Label::default();
        label.is_line[operand] = true;
        self.finish(start, label, None);
    }

    pub fn add_polygon(&mut self, operand: usize, number: usize, rings: &[Ring]) {
        for (index, ring) in rings.iter().enumerate() {
            let start = self.push_distinct(ring.iter().chain(ring.first()));
            let ring = &self.vertices[start..];
            let has_area_on_left = ring.len() > 2 && is_counter_clockwise(ring) == (index == 0);
            let mut label = Label::default();
            label.winding[operand] = if has_area_on_left { 1 } else { -1 };
            label.is_line[operand] = self.keeps_collapses;
            self.finish(start, label, Some(number));
        }
    }

    /// For a path with no repeated vertex.
    pub fn add_path(&mut self, path: &[Xy], label: Label, polygon: Option<usize>) {
        let start = self.vertices.len();
        self.vertices.extend_from_slice(path);
        self.finish(start, label, polygon);
    }

    /// How many polygons of an operand cover `window`, unless one of its strands meets that.
    pub fn winding_throughout(&self, operand: usize, window: &Rect) -> Option<i32> {
        let (min, max) = (window.min, window.max);
        let mut winding = 0;
        for (strand, &Strand { label, .. }) in self.strands.iter().enumerate() {
            if label.winding[operand] == 0 && !label.is_line[operand] {
                continue;
            }
            for &[from, to] in self.path(strand).array_windows() {
                let segment = Segment::new(from, to);
                if segment.bounds().intersects(window) {
                    let corners = [min, Xy { x: max.x, ..min }, max, Xy { x: min.x, ..max }];
                    let sides = corners.map(|corner| segment.side(corner));
                    if sides[0].is_eq() || sides != [sides[0]; 4] {
                        return None;
                    }
                }
            }
            winding += label.winding[operand] * winding_number(self.path(strand), min);
        }
        Some(winding)
    }

    fn push_distinct<'a>(&mut self, path: impl Iterator<Item = &'a Coord>) -> usize {
        let start = self.vertices.len();
        self.vertices.reserve(path.size_hint().0);
        let mut previous = None;
        let positions = path.map(|vertex| vertex.xy());
        self.vertices
            .extend(positions.filter(|&xy| previous.replace(xy) != Some(xy)));
        start
    }

    /// Makes a strand of the vertices from `start` on.
    pub(super) fn finish(&mut self, start: usize, label: Label, polygon: Option<usize>) {
        if let Some(window) = &self.window {
            let kept = cut_corners_outside(window, &mut self.vertices[start..]);
            self.vertices.truncate(start + kept);
        }
        if self.vertices.len() < start + 2 {
            self.vertices.truncate(start);
            return;
        }
        self.strands.push(Strand {
            vertices: start..self.vertices.len(),
            label,
            polygon,
        });
    }
}

/// Drops each vertex that lies, with both its neighbours, beyond one side of the window. That
/// changes no winding number inside it. Returns how many vertices are left at the front of `path`.
fn cut_corners_outside(window: &Rect, path: &mut [Xy]) -> usize {
    let sides_passed = |xy: Xy| {
        u8::from(xy.x < window.min.x)
            | u8::from(xy.x > window.max.x) << 1
            | u8::from(xy.y < window.min.y) << 2
            | u8::from(xy.y > window.max.y) << 3
    };
    let (mut kept, mut before_last, mut last) = (0, 0, 0);
    for index in 0..path.len() {
        let (vertex, sides) = (path[index], sides_passed(path[index]));
        if before_last & last & sides == 0 {
            before_last = last;
        } else if path[kept - 2] == vertex {
            (kept, before_last, last) = (kept - 1, 0, sides);
            continue;
        } else {
            kept -= 1;
        }
        (path[kept], last) = (vertex, sides);
        kept += 1;
    }
    kept
}
