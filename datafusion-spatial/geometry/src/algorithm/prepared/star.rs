//! What a shape looks like very close to one point.

use std::cmp::Ordering;
use std::ops::ControlFlow::{Break, Continue};

use super::Location::{self, Boundary, Exterior, Interior};
use super::locate::LineTally;
use super::{Body, Site};
use crate::algorithm::segment::{Segment, compare_points};

/// The edges that leave a site, and the sectors between them. One value serves many sites in turn.
pub(crate) struct Star {
    pub center: Location,
    /// Counter-clockwise from east.
    pub rays: Vec<Ray>,
    /// The sector before the first ray, or all around if there is none.
    pub first_sector: Location,
    spokes: Vec<Spoke>,
    /// The polygon and `step` of each spoke of a ring.
    ring_steps: Vec<(usize, i32)>,
}

/// A direction in which one or more edges leave the site.
#[derive(Clone, Copy)]
pub(crate) struct Ray {
    /// A segment that holds the site and ends elsewhere.
    pub direction: Segment,
    pub location: Location,
    pub next_sector: Location,
}

struct Spoke {
    direction: Segment,
    polygon: usize,
    /// 1 if passing it counter-clockwise enters its polygon, -1 if that leaves it, 0 for a line.
    step: i32,
}

/// Orders the directions of two segments through one site, counter-clockwise from east.
#[inline]
pub(crate) fn compare_directions(a: Segment, b: Segment) -> Ordering {
    let points_down = |segment: Segment| compare_points(segment.to, segment.from).is_lt();
    (points_down(a).cmp(&points_down(b))).then_with(|| b.side(a.to))
}

impl Default for Star {
    fn default() -> Self {
        Self {
            center: Exterior,
            rays: Vec::new(),
            first_sector: Exterior,
            spokes: Vec::new(),
            ring_steps: Vec::new(),
        }
    }
}

impl Star {
    pub fn look_at(&mut self, body: &Body, site: impl Site) -> &Self {
        self.rays.clear();
        let on_lines = self.gather_spokes(body, site);
        let depth = self.depth_of_first_sector();
        if self.is_inside_another_polygon(body, site) {
            (self.center, self.first_sector) = (Interior, Interior);
            return self;
        }
        self.sweep(depth);
        self.center = if self.ring_steps.is_empty() {
            on_lines
        } else if self.rays.iter().all(|ray| ray.next_sector == Interior) {
            Interior
        } else {
            Boundary
        };
        self
    }

    pub fn spoke_count(&self) -> usize {
        self.spokes.len()
    }

    /// Returns the location of the site if there were no polygons.
    fn gather_spokes(&mut self, body: &Body, site: impl Site) -> Location {
        self.spokes.clear();
        let mut tally = LineTally::default();
        body.for_each_edge_at(site, |edge| {
            tally.add(&edge, site);
            let step = match edge.path.role.is_ring() {
                true if body.has_interior_on_left(edge.path) => 1,
                true => -1,
                false => 0,
            };
            for (direction, step) in [(edge.segment, step), (edge.segment.reversed(), -step)] {
                if site.compare(direction.to).is_ne() {
                    self.spokes.push(Spoke {
                        direction,
                        polygon: edge.path.polygon,
                        step,
                    });
                }
            }
        });
        // Entering before leaving keeps the count of polygons from dipping within one ray.
        self.spokes.sort_unstable_by(|a, b| {
            compare_directions(a.direction, b.direction).then(b.step.cmp(&a.step))
        });
        tally.location(body.boundary_rule)
    }

    /// How many polygons with a spoke cover the first sector: those left before they are entered.
    fn depth_of_first_sector(&mut self) -> i32 {
        let rings = self.spokes.iter().filter(|spoke| spoke.step != 0);
        self.ring_steps.clear();
        self.ring_steps
            .extend(rings.map(|spoke| (spoke.polygon, spoke.step)));
        self.ring_steps.sort_by_key(|&(polygon, _)| polygon);
        let mut depth = 0;
        for steps in self.ring_steps.chunk_by(|a, b| a.0 == b.0) {
            let (mut sum, mut least) = (0, 0);
            for (_, step) in steps {
                sum += step;
                least = least.min(sum);
            }
            depth -= least;
        }
        depth
    }

    fn is_inside_another_polygon(&self, body: &Body, site: impl Site) -> bool {
        let found = body.find_polygons(site, |index, polygon| {
            let spoke = self.ring_steps.binary_search_by_key(&polygon, |s| s.0);
            if spoke.is_err() && body.locate_in_polygon(index, polygon, site) == Interior {
                return Break(());
            }
            Continue(())
        });
        found.is_break()
    }

    fn sweep(&mut self, mut depth: i32) {
        let sector = |depth: i32| if depth > 0 { Interior } else { Exterior };
        self.first_sector = sector(depth);
        let same_way = |a: &Spoke, b: &Spoke| compare_directions(a.direction, b.direction).is_eq();
        for spokes in self.spokes.chunk_by(same_way) {
            let before = depth;
            depth += spokes.iter().map(|spoke| spoke.step).sum::<i32>();
            let is_covered = before > 0 && depth > 0;
            let on_ring = spokes.iter().any(|spoke| spoke.step != 0);
            self.rays.push(Ray {
                direction: spokes[0].direction,
                location: if on_ring && !is_covered {
                    Boundary
                } else {
                    Interior
                },
                next_sector: sector(depth),
            });
        }
    }
}
