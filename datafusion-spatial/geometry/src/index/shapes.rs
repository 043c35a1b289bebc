//! The indexed shapes under an R-tree of their parts. It can answer any probe without the grid.

use std::ops::ControlFlow;
use std::sync::OnceLock;

use super::grid::node::{Run, Slot};
use super::{Condition, Matches};
use crate::algorithm::box_tree::Meetings;
use crate::{BoxTree, Prepared, Rect, Result, Role, Xy, refuse};

/// So many shapes are brought into the first cache together, and then tested.
const WARMED: usize = 32;

pub(super) struct Shapes {
    pub condition: Condition,
    pub prepared: Vec<Prepared>,
    /// The box of each part: a polygon with its holes, a line or a point. Only the grid needs them.
    parts: OnceLock<Vec<Rect>>,
    has_several_parts: bool,
    pub vertices: usize,
    /// How many shapes are tested in place.
    pub small: usize,
    bytes: usize,
    /// The shapes that an empty probe matches.
    pub empties: Vec<u32>,
    /// The box of each part, with the number of its shape.
    pub tree: BoxTree,
}

impl Shapes {
    pub fn new(
        shapes: Vec<Option<Prepared>>,
        condition: Condition,
        threads: usize,
    ) -> Result<Self> {
        if !condition.is_indexable() {
            refuse!("an index cannot find the pairs for {condition:?}");
        }
        let empty = || Prepared::from_point(Xy::from((f64::NAN, f64::NAN)));
        let do_empties_match = condition.holds(&empty(), &empty());
        let (mut vertices, mut small, mut bytes, mut empties) = (0, 0, 0, Vec::new());
        let mut boxes = Vec::with_capacity(shapes.len());
        let mut owners = Vec::with_capacity(shapes.len());
        let enter = |(number, shape): (usize, Option<Prepared>)| {
            if do_empties_match && shape.as_ref().is_some_and(Prepared::is_empty) {
                empties.push(number as u32);
            }
            let shape = shape.unwrap_or_else(empty);
            vertices += shape.vertex_count();
            small += usize::from(shape.small().is_some());
            bytes += shape.memory_size();
            shape.part_bounds().for_each(|bounds| {
                boxes.push(condition.reach(bounds));
                owners.push(number as u32);
            });
            shape
        };
        let prepared: Vec<_> = shapes.into_iter().enumerate().map(enter).collect();
        if vertices.max(prepared.len()) > Slot::CAPACITY {
            refuse!(
                "an index holds at most {} shapes or vertices",
                Slot::CAPACITY
            );
        }
        let mut tree = BoxTree::sorted_on(threads, &boxes);
        tree.renumber(&owners);
        bytes += boxes.len() * size_of::<Rect>() + size_of_val(&*empties) + tree.memory_size();
        Ok(Self {
            condition,
            prepared,
            parts: OnceLock::new(),
            has_several_parts: owners.array_windows().any(|[a, b]| a == b),
            vertices,
            small,
            bytes,
            empties,
            tree,
        })
    }

    /// Bytes in all, with those of the list of parts, whether or not it is made yet.
    pub fn memory_size(&self) -> usize {
        self.bytes
    }

    pub fn parts(&self) -> &[Rect] {
        self.parts.get_or_init(|| {
            let mut parts = Vec::with_capacity(self.tree.len());
            parts.extend(self.prepared.iter().flat_map(Prepared::part_bounds));
            parts
        })
    }

    /// A run for each path, or only for each part if the condition is a distance.
    pub fn runs(&self) -> Vec<Run> {
        let mut runs = Vec::with_capacity(self.tree.len());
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
        let _ = self.tree.search(&window, |shape| {
            nearby.push(shape as u32);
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

    /// Each shape that has a part near a window, once, after the window's number. `None` if there
    /// are more than `max_pairs`.
    pub fn search_all<'m>(
        &self,
        windows: &[Rect],
        max_pairs: usize,
        meetings: &'m mut Meetings,
    ) -> Option<&'m [[u32; 2]]> {
        self.tree
            .search_all(windows, max_pairs, meetings)
            .then_some(())?;
        if self.has_several_parts {
            meetings.remove_repeats();
        }
        Some(meetings.pairs())
    }

    /// Adds the matches of some finite points, unless they have more than `max_pairs` candidates.
    pub fn search_points(
        &self,
        points: impl Iterator<Item = (u32, Xy)>,
        max_pairs: usize,
        matches: &mut Matches,
    ) -> bool {
        let windows = points.map(|(probe, point)| (probe, Rect::around([point])));
        let (probes, windows): (Vec<_>, Vec<_>) = windows.unzip();
        let mut meetings = std::mem::take(&mut matches.meetings);
        let Some(pairs) = self.search_all(&windows, max_pairs, &mut meetings) else {
            return false;
        };
        for pairs in pairs.chunks(WARMED) {
            let shapes = pairs
                .iter()
                .map(|&[_, shape]| &self.prepared[shape as usize]);
            Prepared::warm(shapes.clone());
            for (&[window, shape], prepared) in pairs.iter().zip(shapes) {
                let holds = (self.condition).holds_at(prepared, windows[window as usize].min);
                matches.record_test(probes[window as usize], shape, holds);
            }
        }
        matches.meetings = meetings;
        true
    }
}
