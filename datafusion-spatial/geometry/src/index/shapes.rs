//! The indexed shapes under an R-tree of their parts. It can answer any probe without the grid.

use std::ops::ControlFlow;

use super::node::{Run, Slot};
use super::{Condition, Matches};
use crate::{BoxTree, Prepared, Rect, Result, Role, Xy, refuse};

/// One polygon with its holes, one line or one point.
#[derive(Debug, Clone, Copy)]
pub(super) struct Part {
    pub shape: u32,
    pub bounds: Rect,
}

pub(super) struct Shapes {
    pub condition: Condition,
    pub prepared: Vec<Prepared>,
    pub parts: Vec<Part>,
    pub vertices: usize,
    /// The shapes that an empty probe matches.
    pub empties: Vec<u32>,
    pub tree: BoxTree,
}

impl Shapes {
    pub fn new(shapes: Vec<Option<Prepared>>, condition: Condition) -> Result<Self> {
        if !condition.is_indexable() {
            refuse!("an index cannot find the pairs for {condition:?}");
        }
        let present = shapes.iter().flatten();
        let vertices: usize = present.map(Prepared::vertex_count).sum();
        if vertices.max(shapes.len()) > Slot::CAPACITY {
            refuse!(
                "an index holds at most {} shapes or vertices",
                Slot::CAPACITY
            );
        }
        let empty = || Prepared::from_point(Xy::from((f64::NAN, f64::NAN)));
        let mut empties = Vec::new();
        if condition.holds(&empty(), &empty()) {
            let is_empty = |&shape: &u32| {
                shapes[shape as usize]
                    .as_ref()
                    .is_some_and(Prepared::is_empty)
            };
            empties.extend((0..shapes.len() as u32).filter(is_empty));
        }
        let prepared: Vec<_> = shapes
            .into_iter()
            .map(|shape| shape.unwrap_or_else(empty))
            .collect();
        let parts = parts_of(&prepared);
        let boxes: Vec<_> = parts
            .iter()
            .map(|part| condition.reach(part.bounds))
            .collect();
        Ok(Self {
            condition,
            prepared,
            parts,
            vertices,
            empties,
            tree: BoxTree::sorted(&boxes),
        })
    }

    pub fn memory_size(&self) -> usize {
        self.prepared
            .iter()
            .map(Prepared::memory_size)
            .sum::<usize>()
            + size_of_val(&*self.parts)
            + size_of_val(&*self.empties)
            + self.tree.memory_size()
    }

    /// A run for each path, or only for each part if the condition is a distance.
    pub fn runs(&self) -> Vec<Run> {
        let mut runs = Vec::with_capacity(self.parts.len());
        let mut parts = 0;
        for (shape, prepared) in (0..).zip(&self.prepared) {
            let mut end = 0;
            for (role, path) in prepared.paths() {
                let first = end;
                end += path.len() as u32;
                parts += u32::from(role != Role::Hole);
                let last = match self.condition {
                    Condition::Distance(_) if role == Role::Hole => continue,
                    Condition::Distance(_) => first,
                    _ => end - 1,
                };
                runs.push(Run {
                    shape,
                    part: parts - 1,
                    first,
                    last,
                    is_area: role.is_ring(),
                    flips: false,
                });
            }
        }
        runs
    }

    /// Adds the matches of a finite point among the shapes that are `wanted`.
    #[inline]
    pub fn search_point(
        &self,
        point: Xy,
        probe: u32,
        wanted: impl Fn(u32) -> bool,
        matches: &mut Matches,
    ) {
        let window = Rect::around([point]);
        let mut nearby = std::mem::take(&mut matches.nearby);
        let _ = self.tree.search(&window, |part| {
            nearby.push(self.parts[part].shape);
            ControlFlow::<()>::Continue(())
        });
        nearby.sort_unstable();
        nearby.dedup();
        for shape in nearby.drain(..).filter(|&shape| wanted(shape)) {
            let holds = self
                .condition
                .holds_at(&self.prepared[shape as usize], point);
            matches.record_test(probe, shape, holds);
        }
        matches.nearby = nearby;
    }
}

fn parts_of(shapes: &[Prepared]) -> Vec<Part> {
    let mut parts: Vec<Part> = Vec::with_capacity(shapes.len());
    for (shape, prepared) in (0..).zip(shapes) {
        let is_one_path = prepared.paths().nth(1).is_none();
        for (role, path) in prepared.paths() {
            let bounds = if is_one_path {
                prepared.bounds()
            } else {
                Rect::around(path.iter().copied())
            };
            match parts.last_mut() {
                // The hole of an invalid polygon may reach out of its shell.
                Some(part) if role == Role::Hole => part.bounds = part.bounds.union(&bounds),
                _ => parts.push(Part { shape, bounds }),
            }
        }
    }
    parts
}
