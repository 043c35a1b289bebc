//! Cuts strands until they meet only at vertices.
//!
//! A crossing has to be rounded, which bends both segments a little and may push them over a
//! neighbour. So the bent ones are tested again, until exact tests find nothing left to cut.
//! Every cut lies in the box of its segment: boxes only shrink, and the rounds come to an end.

use std::cmp::Ordering;

use super::crossing::crossing_point;
use super::runs::{Runs, segment_at};
use super::strands::Strands;
use crate::algorithm::edge_pairs::may_double_back;
use crate::algorithm::segment::{Contact, Segment, compare, rounded_area};
use crate::limits::check_result_size;
use crate::{Result, Xy, refuse};

/// Two rounds are usual, and a sheaf of segments within a rounding error takes about six.
const MAX_ROUNDS: usize = 200;

/// Strands whose segments are the same, or else share at most an end.
pub(in crate::algorithm::overlay) struct Noded {
    pub(super) strands: Strands,
    /// For each vertex, whether something other than its two neighbours leads to it.
    pub(super) is_node: Vec<bool>,
    pub(super) runs: Runs,
    /// The polygons whose own rings met, in order. They may be invalid.
    pub self_touching: Vec<usize>,
}

impl Strands {
    pub fn node(mut self) -> Result<Noded> {
        let mut is_node = vec![false; self.vertices.len()];
        let mut is_new = vec![true; self.vertices.len()];
        let mut self_touching = Vec::new();
        for round in 0..MAX_ROUNDS {
            let runs = Runs::new(&self);
            let mut cutter = Cutter {
                input: &self,
                is_first_round: round == 0,
                is_node: &mut is_node,
                self_touching: &mut self_touching,
                cuts: Vec::new(),
            };
            runs.for_each_close_pair(
                &self,
                |run| is_new[run.start..=run.end].contains(&true),
                |segments, strands| cutter.meet(segments, strands),
            )?;
            let cuts = cutter.cuts;
            if cuts.is_empty() {
                self_touching.sort_unstable();
                self_touching.dedup();
                return Ok(Noded {
                    strands: self,
                    is_node,
                    runs,
                    self_touching,
                });
            }
            (is_node, is_new) = self.insert(cuts, &is_node);
        }
        refuse!("too many edges lie within a rounding error of each other; give a grid size")
    }

    /// Returns, for each vertex after the cuts, whether it is a node and whether it is new.
    fn insert(&mut self, mut cuts: Vec<(usize, Xy)>, was_node: &[bool]) -> (Vec<bool>, Vec<bool>) {
        let old = std::mem::take(&mut self.vertices);
        cuts.sort_unstable_by(|a, b| {
            (a.0.cmp(&b.0)).then_with(|| compare_along(segment_at(&old, a.0), a.1, b.1))
        });
        cuts.dedup();
        let len = old.len() + cuts.len();
        let (mut is_node, mut is_new) = (Vec::with_capacity(len), vec![false; len]);
        self.vertices.reserve(len);
        let mut copied = 0;
        for &(segment, point) in &cuts {
            self.vertices.extend_from_slice(&old[copied..segment + 1]);
            is_node.extend_from_slice(&was_node[copied..segment + 1]);
            copied = segment + 1;
            is_new[self.vertices.len()] = true;
            self.vertices.push(point);
            is_node.push(true);
        }
        self.vertices.extend_from_slice(&old[copied..]);
        is_node.extend_from_slice(&was_node[copied..]);
        let moved = |vertex: usize| vertex + cuts.partition_point(|cut| cut.0 < vertex);
        for strand in &mut self.strands {
            strand.vertices = moved(strand.vertices.start)..moved(strand.vertices.end);
        }
        (is_node, is_new)
    }
}

/// Orders points that lie on a segment, or were rounded from it, from its start to its end.
pub(super) fn compare_along(segment: Segment, a: Xy, b: Xy) -> Ordering {
    let step = segment.to - segment.from;
    let by_x = compare(a.x * step.x.signum(), b.x * step.x.signum());
    let by_y = compare(a.y * step.y.signum(), b.y * step.y.signum());
    if step.x.abs() >= step.y.abs() {
        by_x.then(by_y)
    } else {
        by_y.then(by_x)
    }
}

/// One round's findings.
struct Cutter<'a> {
    input: &'a Strands,
    is_first_round: bool,
    is_node: &'a mut [bool],
    self_touching: &'a mut Vec<usize>,
    cuts: Vec<(usize, Xy)>,
}

impl Cutter<'_> {
    #[inline]
    fn meet(&mut self, pair: [usize; 2], strands: [usize; 2]) -> Result<()> {
        let [a, b] = pair.map(|index| segment_at(&self.input.vertices, index));
        let [first, second] = strands.map(|strand| &self.input.strands[strand]);
        let closes_strand =
            || pair == [first.vertices.start, first.vertices.end - 2] && a.from == b.to;
        if closes_strand() && !may_double_back(a.to - a.from, b.to - b.from) {
            return Ok(());
        }
        match a.contact(b) {
            None => return Ok(()),
            Some(Contact::Touch(_)) if pair[0] + 1 == pair[1] => return Ok(()),
            Some(Contact::Touch(point)) => self.cut(pair, point),
            Some(Contact::Overlap(from, to)) => {
                self.cut(pair, from);
                self.cut(pair, to);
            }
            Some(Contact::Cross) => {
                let grazed = (!self.is_first_round).then(|| grazed_end(a, b)).flatten();
                self.cut(pair, grazed.unwrap_or_else(|| crossing_point(a, b)));
            }
        }
        let matters = |segment: Segment| {
            (self.input.window).is_none_or(|window| window.intersects(&segment.bounds()))
        };
        if self.is_first_round && first.polygon == second.polygon && matters(a) && matters(b) {
            self.self_touching.extend(first.polygon);
        }
        check_result_size(self.cuts.len() as f64, "crossings")
    }

    fn cut(&mut self, pair: [usize; 2], point: Xy) {
        for segment in pair {
            match (segment..segment + 2).find(|&end| self.input.vertices[end] == point) {
                Some(end) => self.is_node[end] = true,
                None => self.cuts.push((segment, point)),
            }
        }
    }
}

/// An end of one segment that is within a rounding error of the other. Bending the other through
/// it undoes their crossing with no new vertex, which could start another.
fn grazed_end(a: Segment, b: Segment) -> Option<Xy> {
    let ends = [(a.from, b), (a.to, b), (b.from, a), (b.to, a)].into_iter();
    ends.filter(|(end, other)| other.bounds().covers_point(*end))
        .map(|(end, other)| {
            let step = other.to - other.from;
            let gap = rounded_area(other.from, other.to, end).0.abs() / step.x.hypot(step.y);
            (gap, end)
        })
        .filter(|&(gap, end)| gap < 4.0 * f64::EPSILON * end.x.abs().max(end.y.abs()))
        .min_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, end)| end)
}
