//! The raw curve that runs at a distance to the right of a path, loops and all. This is Chen and
//! McMains's [offsetting by winding numbers](https://doi.org/10.1115/DETC2005-85513).
//!
//! Closed, it winds once more than the path does around the rectangle beside each edge, and around
//! the wedge outside each left turn. The buffer is therefore where it winds a positive number of
//! times. Nothing here may change the sign of that number, but every loop saved is work saved.

use std::cmp::Ordering;
use std::f64::consts::PI;

use super::style::{BufferStyle, Cap, Join};
use crate::algorithm::segment::{Segment, orientation, rounded_area};
use crate::limits::{check_position, check_result_size};
use crate::{Result, Xy, point_distance};

/// Only discs hide a small dent: its turns reach past a flat end, and have mitres of their own. So
/// this many edges at each end are then followed exactly. All of them would make too many loops.
const EXACT_EDGES: usize = 32;

#[derive(Clone, Copy)]
struct Edge {
    from: Xy,
    to: Xy,
    /// Of length 1.
    direction: Xy,
    length: f64,
}

impl Edge {
    fn new(from: Xy, to: Xy) -> Self {
        let length = point_distance(from, to);
        Self {
            from,
            to,
            direction: (to - from) / length,
            length,
        }
    }
}

pub(super) struct Curve<'a> {
    pub points: Vec<Xy>,
    /// Positive.
    distance: f64,
    style: &'a BufferStyle,
}

impl<'a> Curve<'a> {
    pub fn new(distance: f64, style: &'a BufferStyle) -> Self {
        Self {
            points: Vec::with_capacity(256),
            distance,
            style,
        }
    }

    pub fn close(mut self) -> Result<Vec<Xy>> {
        self.points.extend(self.points.first().copied());
        self.points.dedup();
        self.points
            .iter()
            .try_for_each(|&point| check_position(point))?;
        Ok(self.points)
    }

    /// Follows a path of two or more vertices, none repeated, from its start to its end.
    pub fn follow_line(&mut self, line: &[Xy]) -> Result<()> {
        // The end edges stay as they are, as they give the caps their direction.
        let kept = if self.style.is_round() {
            1
        } else {
            EXACT_EDGES
        };
        let last = line.len() - 1;
        let edges = if last > 2 * kept {
            let inner = self.bridge_dents(&line[kept..=last - kept]);
            edges(&[&line[..kept], &inner, &line[last - kept + 1..]].concat())
        } else {
            edges(line)
        };
        self.points.push(line[0] + self.offset(&edges[0]));
        for [before, after] in edges.array_windows() {
            self.turn(before, after)?;
        }
        self.points
            .push(line[last] + self.offset(&edges[edges.len() - 1]));
        Ok(())
    }

    /// Follows a closed path of two or more edges, with no vertex repeated, all the way round.
    pub fn follow_ring(&mut self, ring: &[Xy]) -> Result<()> {
        let edges = edges(&self.bridge_dents(ring));
        let (first, last) = (&edges[0], &edges[edges.len() - 1]);
        if self.turns_inside_out(&edges) {
            self.detour(last, first);
        } else {
            self.turn(last, first)?;
        }
        edges
            .array_windows()
            .try_for_each(|[before, after]| self.turn(before, after))
    }

    /// Goes round the end of a line whose last edge is given, from its right to its left.
    pub fn cap(&mut self, from: Xy, end: Xy, cap: Cap) -> Result<()> {
        let edge = Edge::new(from, end);
        let (offset, ahead) = (self.offset(&edge), edge.direction * self.distance);
        match cap {
            Cap::Round => self.arc(end, offset, PI)?,
            Cap::Square => self
                .points
                .extend([end + offset + ahead, end - offset + ahead]),
            Cap::Flat => {}
        }
        Ok(())
    }

    fn offset(&self, edge: &Edge) -> Xy {
        Xy {
            x: edge.direction.y,
            y: -edge.direction.x,
        } * self.distance
    }

    /// Leaves out the right turns between vertices so close that the buffer cannot tell.
    ///
    /// Between two discs a chord `c` apart the outline dips by about `c² / 8d`, which is held to
    /// less than half the error of an arc. A detailed path would else make loops by the million.
    fn bridge_dents(&self, path: &[Xy]) -> Vec<Xy> {
        let longest_chord = self.distance * (0.6 * self.style.arc_step()).min(0.12);
        let is_needless =
            |before: Xy, vertex: Xy, after: Xy| match orientation(before, vertex, after) {
                Ordering::Greater => false,
                Ordering::Equal => Segment::new(before, after).covers(vertex),
                Ordering::Less => {
                    let chord = point_distance(before, after);
                    let is_shallow =
                        || -rounded_area(before, vertex, after).0 <= chord * self.distance / 100.0;
                    chord <= longest_chord && (self.style.join == Join::Round || is_shallow())
                }
            };
        let mut kept = Vec::with_capacity(path.len());
        for &after in path {
            while let [.., before, vertex] = kept[..]
                && is_needless(before, vertex, after)
            {
                kept.pop();
            }
            kept.push(after);
        }
        kept
    }

    /// How much of each offset edge is cut off where the two cross, inside a right turn.
    ///
    /// `None` unless what is cut off lies in the rectangles of both edges, and so stays covered.
    fn overlap(&self, before: &Edge, after: &Edge) -> Option<f64> {
        let (sin, cos) = sin_cos(before, after);
        let cut = self.distance * sin / (1.0 + cos);
        let room = before.length.min(after.length);
        (cos > -0.999_999 && cut <= room && self.distance * sin <= room).then_some(cut)
    }

    /// Whether cutting every corner of a ring would uncover the points that all the cuts share.
    fn turns_inside_out(&self, edges: &[Edge]) -> bool {
        let befores = edges.iter().cycle().skip(edges.len() - 1);
        let cuts = befores.zip(edges).map(|(before, after)| {
            orientation(before.from, before.to, after.to)
                .is_le()
                .then(|| self.overlap(before, after))?
        });
        cuts.collect::<Option<Vec<_>>>().is_some_and(|cuts| {
            (0..cuts.len())
                .any(|index| cuts[index] + cuts[(index + 1) % cuts.len()] >= edges[index].length)
        })
    }

    fn turn(&mut self, before: &Edge, after: &Edge) -> Result<()> {
        let (sin, cos) = sin_cos(before, after);
        let side = orientation(before.from, before.to, after.to);
        if side.is_gt() || (side.is_eq() && cos < 0.0) {
            return self.join(before, after, sin, cos);
        }
        match self.overlap(before, after) {
            Some(cut) => self
                .points
                .push(before.to + self.offset(before) - before.direction * cut),
            None => self.detour(before, after),
        }
        Ok(())
    }

    fn detour(&mut self, before: &Edge, after: &Edge) {
        let vertex = before.to;
        self.points.extend([
            vertex + self.offset(before),
            vertex,
            vertex + self.offset(after),
        ]);
    }

    fn join(&mut self, before: &Edge, after: &Edge, sin: f64, cos: f64) -> Result<()> {
        let vertex = before.to;
        let (start, end) = (self.offset(before), self.offset(after));
        let (half_sin, half_cos) = (
            ((1.0 - cos) / 2.0).max(0.0).sqrt(),
            ((1.0 + cos) / 2.0).max(0.0).sqrt(),
        );
        let (join, limit) = (self.style.join, self.style.mitre_limit);
        // A join this slight would only add an edge too short to have a direction.
        let is_slight = cos > 0.0 && sin < self.style.arc_step() / 200.0;
        if is_slight || (join == Join::Mitre && sin > 0.0 && half_cos * limit >= 1.0) {
            self.points.push(vertex + (start + end) / (1.0 + cos));
        } else if join == Join::Mitre && sin > 0.0 && half_cos < limit {
            let reach = self.distance * (limit - half_cos) / half_sin;
            self.points.extend([
                vertex + start + before.direction * reach,
                vertex + end - after.direction * reach,
            ]);
        } else {
            self.points.push(vertex + start);
            // An angle is less than its tangent, and an arc of one step has no inner vertex.
            if join == Join::Round && sin >= 1.49 * self.style.arc_step() * cos {
                self.arc(vertex, start, sin.atan2(cos))?;
            }
            self.points.push(vertex + end);
        }
        Ok(())
    }

    /// The vertices between the ends of an anticlockwise arc.
    fn arc(&mut self, center: Xy, mut radius: Xy, angle: f64) -> Result<()> {
        let count = (angle / self.style.arc_step() + 0.5) as usize;
        check_result_size((self.points.len() + count) as f64, "vertices")?;
        let (sin, cos) = (angle / count.max(1) as f64).sin_cos();
        self.points.extend((1..count).map(|_| {
            radius = Xy {
                x: radius.x * cos - radius.y * sin,
                y: radius.x * sin + radius.y * cos,
            };
            center + radius
        }));
        Ok(())
    }

    /// Goes round a point, starting due east.
    pub fn surround(&mut self, center: Xy) -> Result<()> {
        let east = Xy {
            x: self.distance,
            y: 0.0,
        };
        let quarter = match self.style.cap {
            Cap::Flat => return Ok(()),
            Cap::Square => Xy {
                y: self.distance,
                ..east
            },
            Cap::Round => east,
        };
        self.points.push(quarter);
        if self.style.cap == Cap::Round {
            self.arc(Xy::zero(), east, PI / 2.0)?;
        }
        // Quarter turns are exact, so the figure is symmetric.
        for index in 0..3 * self.points.len() {
            let Xy { x, y } = self.points[index];
            self.points.push(Xy { x: -y, y: x });
        }
        self.points
            .iter_mut()
            .for_each(|point| *point = center + *point);
        Ok(())
    }
}

fn edges(path: &[Xy]) -> Vec<Edge> {
    path.array_windows()
        .map(|&[from, to]| Edge::new(from, to))
        .collect()
}

/// Of the angle through which a path turns, to whichever side.
fn sin_cos(before: &Edge, after: &Edge) -> (f64, f64) {
    let (a, b) = (before.direction, after.direction);
    ((a.x * b.y - a.y * b.x).abs(), a.x * b.x + a.y * b.y)
}
