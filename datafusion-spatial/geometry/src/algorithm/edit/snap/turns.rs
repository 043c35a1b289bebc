use std::collections::BTreeSet;
use std::ops::ControlFlow;

use super::Targets;
use crate::cancel::checkpoint;
use crate::{Coord, Rect, Xy};

/// The targets that may be within the tolerance of one path, in order.
///
/// A path that snaps outwards comes within reach of more, so the set grows as it is walked.
pub struct Turns<'a> {
    targets: &'a Targets,
    window: Rect,
    found: BTreeSet<usize>,
    next: usize,
}

impl<'a> Turns<'a> {
    pub fn new(targets: &'a Targets, path: &[Coord]) -> Self {
        let mut turns = Self {
            targets,
            window: Rect::EMPTY,
            found: BTreeSet::new(),
            next: 0,
        };
        turns.reach_from(path);
        turns
    }

    pub fn is_empty(&self) -> bool {
        self.found.is_empty()
    }

    /// `None` ends a round, and the next call starts another.
    pub fn take(&mut self) -> Option<Coord> {
        checkpoint();
        let index = self.found.range(self.next..).next().copied();
        self.next = index.map_or(0, |index| index + 1);
        index.map(|index| self.targets.vertices[index])
    }

    /// Tells it that the path now has these vertices.
    pub fn reach_from(&mut self, vertices: &[Coord]) {
        let margin = Xy::from([self.targets.tolerance; 2]);
        let bounds = Rect::around(vertices.iter().map(|vertex| vertex.xy()));
        let old = self.window;
        let new = old.union(&Rect {
            min: bounds.min - margin,
            max: bounds.max + margin,
        });
        if new != old {
            self.window = new;
            let is_new = |other: &Rect| new.intersects(other) && !old.covers(other);
            let _ = self.targets.tree.descend(is_new, |index, _| {
                self.found.insert(index);
                ControlFlow::<()>::Continue(())
            });
        }
    }
}
