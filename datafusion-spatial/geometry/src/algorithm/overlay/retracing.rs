//! Leaves out what paths draw more than once. Nothing is rounded.

use std::collections::HashSet;
use std::ops::ControlFlow::Continue;

use super::pieces::{key, never_moves};
use crate::algorithm::segment::{Contact, Segment, compare_points};
use crate::algorithm::validity::{distinct_positions, for_each_meeting_pair};
use crate::{Coord, Shape, Xy};

/// The segments that have been drawn, in either direction.
#[derive(Default)]
pub(super) struct Drawn(HashSet<[[u64; 2]; 2]>);

impl Drawn {
    /// Draws a path, and gives its stretches of new segments.
    pub fn add<'a>(&mut self, path: &'a [Coord]) -> impl Iterator<Item = &'a [Coord]> {
        let stretches = path.chunk_by(|from, to| {
            let (from, to) = (key(from.xy()), key(to.xy()));
            from == to || self.0.insert([from.min(to), from.max(to)])
        });
        stretches.filter(|stretch| !never_moves(stretch))
    }
}

/// Lines that cover the paths of a shape, and of which no two segments overlap.
pub(super) fn drawn_once(shape: &Shape) -> Vec<Vec<Coord>> {
    let mut paths = Vec::new();
    shape.for_each_path(&mut |_, path| paths.push(distinct_positions(path)));
    let segments: Vec<_> = paths.iter().flat_map(|path| segments_of(path)).collect();
    let boxes: Vec<_> = segments.iter().map(|segment| segment.bounds()).collect();
    let mut cuts = vec![Vec::new(); segments.len()];
    let _ = for_each_meeting_pair::<()>(&boxes, |i, j| {
        if let Some(Contact::Overlap(from, to)) = segments[i].contact(segments[j]) {
            cuts[i].extend([from, to]);
            cuts[j].extend([from, to]);
        }
        Continue(())
    });

    let (mut drawn, mut lines, mut cuts) = (Drawn::default(), Vec::new(), cuts.into_iter());
    for path in &paths {
        let mut cut_path = vec![Coord::from(path[0])];
        for (segment, mut cuts) in segments_of(path).zip(&mut cuts) {
            cuts.sort_unstable_by(|a, b| compare_points(*a, *b));
            if compare_points(segment.from, segment.to).is_gt() {
                cuts.reverse();
            }
            cut_path.extend(cuts.into_iter().chain([segment.to]).map(Coord::from));
        }
        lines.extend(drawn.add(&cut_path).map(<[Coord]>::to_vec));
    }
    lines
}

fn segments_of(path: &[Xy]) -> impl Iterator<Item = Segment> {
    path.array_windows()
        .map(|&[from, to]| Segment::new(from, to))
}
