//! How the rings of a polygon or multipolygon lie to one another.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::ops::ControlFlow::{self, Break, Continue};

use super::pairs::for_each_close_edge_pair;
use super::simple::is_star_shaped;
use super::{Fault, Flaw, SelfTouch, distinct_positions};
use crate::algorithm::edge_pairs::{Edge, for_each_edge_pair};
use crate::algorithm::measure::signed_ring_area;
use crate::algorithm::prepared::is_counter_clockwise;
use crate::algorithm::segment::{
    Contact, Segment, compare_points, is_left_of_corner, rounded_area,
};
use crate::{BoxTree, Location, Prepared, Rect, Ring, Role, Shape, Xy};

pub(super) fn find_flaw<'a>(
    polygons: impl IntoIterator<Item = &'a [Ring]>,
    self_touch: SelfTouch,
) -> Option<Flaw> {
    let mut rings = Rings::new(self_touch);
    for polygon in polygons {
        let mut role = Role::Shell;
        for ring in polygon.iter().filter(|ring| !ring.is_empty()) {
            rings.push(
                std::mem::replace(&mut role, Role::Hole),
                distinct_positions(ring),
            );
        }
    }
    rings.find_flaw()
}

/// Rings that are closed and in range, and have three edges or more and no repeated vertex.
pub(super) struct Rings {
    self_touch: SelfTouch,
    paths: Vec<Vec<Xy>>,
    /// The position of the shell of each ring's polygon.
    shell_of: Vec<usize>,
}

/// A point where `ring` meets `other` without crossing it. Each is recorded from both sides.
struct Touch {
    point: Xy,
    ring: usize,
    other: usize,
    is_left_of_other: bool,
}

impl Rings {
    pub fn new(self_touch: SelfTouch) -> Self {
        Self {
            self_touch,
            paths: Vec::new(),
            shell_of: Vec::new(),
        }
    }

    pub fn push(&mut self, role: Role, ring: Vec<Xy>) {
        let shell = self.shell_of.last().filter(|_| role == Role::Hole);
        self.shell_of
            .push(shell.copied().unwrap_or(self.paths.len()));
        self.paths.push(ring);
    }

    pub fn find_flaw(&self) -> Option<Flaw> {
        if matches!(&self.paths[..], [ring] if is_star_shaped(ring)) {
            return None;
        }
        let quickly = self.touches(|visit| for_each_edge_pair(&self.paths, visit));
        match quickly
            .or_else(|_| self.touches(|visit| for_each_close_edge_pair(&self.paths, visit)))
        {
            Err(flaw) => Some(flaw),
            Ok(touches) if self.paths.len() < 2 => self.pinch(&touches),
            Ok(touches) => (self.nesting_flaw(&touches))
                .or_else(|| self.pinch(&touches))
                .or_else(|| self.disconnection(touches)),
        }
    }

    /// Where rings touch, unless they meet in a way that is not allowed.
    fn touches(
        &self,
        search: impl FnOnce(&mut dyn FnMut(Edge, Edge) -> ControlFlow<Xy>) -> ControlFlow<Xy>,
    ) -> Result<Vec<Touch>, Flaw> {
        let mut touches = Vec::new();
        let mut self_touch = None;
        let outcome = search(&mut |a, b| match a.segment.contact(b.segment) {
            None => Continue(()),
            Some(Contact::Cross) => Break(crossing_point(a.segment, b.segment)),
            Some(Contact::Overlap(_, end)) => Break(end),
            // The edge that starts at the point stands for the one that ends there.
            Some(Contact::Touch(point)) if point == a.segment.to || point == b.segment.to => {
                Continue(())
            }
            Some(Contact::Touch(point))
                if a.path == b.path && self.self_touch == SelfTouch::Invalid =>
            {
                self_touch.get_or_insert(point);
                Continue(())
            }
            Some(Contact::Touch(point)) => {
                touches.extend([self.touch(a, b, point)?, self.touch(b, a, point)?]);
                Continue(())
            }
        });
        match (outcome, self_touch) {
            (Break(point), _) => Err(Fault::SelfIntersection.at(point)),
            (_, Some(point)) => Err(Fault::RingSelfIntersection.at(point)),
            _ => Ok(touches),
        }
    }

    /// Breaks if the ring of `edge` passes to the other side of that of `other` at `point`.
    fn touch(&self, edge: Edge, other: Edge, point: Xy) -> ControlFlow<Xy, Touch> {
        let [before, after] = self.neighbours(other, point);
        let [arrives_left, leaves_left] = (self.neighbours(edge, point))
            .map(|end| is_left_of_corner([before, point, after], end));
        if arrives_left != leaves_left {
            return Break(point);
        }
        Continue(Touch {
            point,
            ring: edge.path,
            other: other.path,
            is_left_of_other: leaves_left,
        })
    }

    /// The vertices before and after a point of `edge` that is not its end.
    fn neighbours(&self, edge: Edge, point: Xy) -> [Xy; 2] {
        let ring = &self.paths[edge.path];
        let before = match point == edge.segment.from {
            true => ring[edge.index.checked_sub(1).unwrap_or(ring.len() - 2)],
            false => edge.segment.from,
        };
        [before, edge.segment.to]
    }

    /// No rings cross, so one point tells whether a ring is inside another.
    fn nesting_flaw(&self, touches: &[Touch]) -> Option<Flaw> {
        let is_left: HashMap<_, _> = touches
            .iter()
            .map(|touch| ((touch.ring, touch.other), touch.is_left_of_other))
            .collect();
        let turns_left = vec![OnceCell::new(); self.paths.len()];
        let turns_left =
            |ring: usize| *turns_left[ring].get_or_init(|| is_counter_clockwise(&self.paths[ring]));
        let areas: Vec<OnceCell<Option<Prepared>>> =
            self.paths.iter().map(|_| OnceCell::new()).collect();
        let is_inside = |ring: usize, other: usize| match is_left.get(&(ring, other)) {
            Some(&is_left) => is_left == turns_left(other),
            None => areas[other]
                .get_or_init(|| {
                    let shell = self.paths[other].iter().map(|&xy| xy.into()).collect();
                    Prepared::from_shape(&Shape::Polygon(vec![shell])).ok()
                })
                .as_ref()
                .is_some_and(|area| area.locate(self.paths[ring][0]) == Location::Interior),
        };
        let boxes: Vec<_> = self
            .paths
            .iter()
            .map(|ring| Rect::around(ring.iter().copied()))
            .collect();
        let tree = BoxTree::sorted(&boxes);
        let mut around = Vec::new();
        let flaws = (0..boxes.len()).filter_map(|ring| {
            around.clear();
            let _ = tree.descend::<()>(
                |bounds| bounds.covers(&boxes[ring]),
                |other, _| {
                    around.extend((other != ring && is_inside(ring, other)).then_some(other));
                    Continue(())
                },
            );
            around.sort_unstable();
            Some(self.nesting_fault(ring, &around)?.at(self.paths[ring][0]))
        });
        flaws.min_by_key(|flaw| flaw.fault)
    }

    /// `around` lists the rings that enclose `ring`, in order.
    fn nesting_fault(&self, ring: usize, around: &[usize]) -> Option<Fault> {
        let shell = self.shell_of[ring];
        let mut by_polygon = around.chunk_by(|&a, &b| self.shell_of[a] == self.shell_of[b]);
        if ring == shell {
            let is_bare_shell = |rings: &[usize]| rings == [self.shell_of[rings[0]]];
            return by_polygon.any(is_bare_shell).then_some(Fault::NestedShells);
        }
        match by_polygon.find(|rings| rings[0] == shell) {
            None => Some(Fault::HoleOutsideShell),
            Some([_]) => None,
            Some(_) => Some(Fault::NestedHoles),
        }
    }

    /// A ring that touches itself across its polygon's interior cuts that in two.
    fn pinch(&self, touches: &[Touch]) -> Option<Flaw> {
        let mut has_area_on_left = HashMap::new();
        let mut own = touches.iter().filter(|touch| touch.ring == touch.other);
        let pinch = own.find(
            |&&Touch {
                 ring,
                 is_left_of_other,
                 ..
             }| {
                let turns_left = || signed_ring_area(self.paths[ring].iter().copied()) > 0.0;
                let side = has_area_on_left
                    .entry(ring)
                    .or_insert_with(|| turns_left() == (self.shell_of[ring] == ring));
                is_left_of_other == *side
            },
        )?;
        Some(Fault::DisconnectedInterior.at(pinch.point))
    }

    /// A chain of touching rings that closes on itself cuts a piece off their polygon.
    fn disconnection(&self, mut touches: Vec<Touch>) -> Option<Flaw> {
        touches.retain(|touch| {
            touch.ring != touch.other && self.shell_of[touch.ring] == self.shell_of[touch.other]
        });
        touches.sort_unstable_by(|a, b| compare_points(a.point, b.point).then(a.ring.cmp(&b.ring)));
        touches.dedup_by_key(|touch| (touch.point, touch.ring));
        let mut parents: Vec<_> = (0..self.paths.len()).collect();
        for [a, b] in touches.array_windows() {
            if a.point != b.point || self.shell_of[a.ring] != self.shell_of[b.ring] {
                continue;
            }
            let [first, second] = [a.ring, b.ring].map(|mut ring| {
                while parents[ring] != ring {
                    parents[ring] = parents[parents[ring]];
                    ring = parents[ring];
                }
                ring
            });
            if first == second {
                return Some(Fault::DisconnectedInterior.at(a.point));
            }
            parents[second] = first;
        }
        None
    }
}

/// About where two segments cross.
fn crossing_point(a: Segment, b: Segment) -> Xy {
    let [before, after] = [a.from, a.to].map(|end| rounded_area(b.from, b.to, end).0.abs());
    a.from + (a.to - a.from) * (before / (before + after).max(f64::MIN_POSITIVE))
}
