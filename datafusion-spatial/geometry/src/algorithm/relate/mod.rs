//! The exact [DE-9IM](https://en.wikipedia.org/wiki/DE-9IM) matrix of two shapes.
//!
//! The edges of both cut the plane into nodes, pieces of edge and faces. Every piece ends at a
//! node and every face borders a piece, so a close look at each node finds every entry. The nodes
//! are the ends of paths and the places where edges meet. Only those in both shapes' boxes are
//! visited: what lies outside the other's box is known to be in its exterior.
//!
//! No intersection point is ever rounded. For invalid polygons the matrix has no defined meaning.

mod matrix;

#[cfg(test)]
mod tests;

use std::cmp::Ordering;
use std::collections::HashSet;
use std::ops::ControlFlow::{self, Break, Continue};

use super::prepared::{Body, Crossing, Edge, Site, Star, compare_directions};
use super::segment::{Contact, Segment};
use crate::Location::{self, Boundary, Exterior, Interior};
use crate::{Prepared, Rect, Xy};

pub use matrix::{Matrix, Pattern};

/// How two shapes relate in the plane.
pub fn relate(a: &Prepared, b: &Prepared) -> Matrix {
    relate_until(a, b, |_| false)
}

/// Stops as soon as `is_enough` holds for the entries so far, which only ever rise.
pub(crate) fn relate_until(
    a: &Prepared,
    b: &Prepared,
    is_enough: impl Fn(&Matrix) -> bool,
) -> Matrix {
    let mut matrix = Matrix::default();
    matrix.raise(Exterior, Exterior, 2);
    find_outlying_parts(a, b, |part, size| matrix.raise(part, Exterior, size));
    find_outlying_parts(b, a, |part, size| matrix.raise(Exterior, part, size));
    if let Some(point) = a.as_point() {
        matrix.raise(Interior, b.locate(point), 0);
    } else if let Some(point) = b.as_point() {
        matrix.raise(a.locate(point), Interior, 0);
    } else if let (Some(first), Some(second)) = (a.body(), b.body())
        && a.bounds().intersects(&b.bounds())
        && !is_enough(&matrix)
    {
        let mut survey = Survey {
            bodies: [first, second],
            stars: Default::default(),
            crowded_vertices: HashSet::new(),
            last_vertex: None,
            crowded_crossing: None,
            matrix: &mut matrix,
            is_enough: &is_enough,
        };
        let _ = survey.visit_nodes(overlap(a.bounds(), b.bounds()));
    }
    matrix
}

/// Reports the parts of `shape` that boxes or dimensions alone place outside `other`.
fn find_outlying_parts(shape: &Prepared, other: &Prepared, mut report: impl FnMut(Location, u8)) {
    let sticks_out = |bounds: Rect| !bounds.is_empty() && !other.bounds().covers(&bounds);
    if sticks_out(shape.bounds()) {
        report(Interior, 0);
    }
    let Some(body) = shape.body() else { return };
    if body.has_area() && other.dimension() < 2 {
        report(Interior, 2);
    }
    if sticks_out(body.area_bounds) || (body.has_area() && other.dimension() == 0) {
        report(Interior, 2);
        report(Boundary, 1);
    } else if sticks_out(body.line_bounds) {
        report(Interior, 1);
        if sticks_out(body.line_boundary_bounds()) {
            report(Boundary, 0);
        }
    }
}

struct Survey<'a> {
    bodies: [&'a Body; 2],
    stars: [Star; 2],
    /// Visited vertices where many edges meet. Each pair of those edges leads there again.
    crowded_vertices: HashSet<[u64; 2]>,
    last_vertex: Option<Xy>,
    /// The latest crossing where many edges meet.
    crowded_crossing: Option<Crossing>,
    matrix: &'a mut Matrix,
    is_enough: &'a dyn Fn(&Matrix) -> bool,
}

impl Survey<'_> {
    fn visit_nodes(&mut self, window: Rect) -> ControlFlow<()> {
        let [a, b] = self.bodies;
        for body in [b, a] {
            body.find_path_ends(&window, |end| self.visit_vertex(end))?;
        }
        a.find_contacts(b, &window, |ours, theirs, contact| {
            self.visit_contact(ours, theirs, contact)
        })?;
        // Where its polygons meet, a collection's boundary can begin far from the other's edges.
        for (body, other) in [(a, b), (b, a)] {
            if body.polygons_may_overlap && (other.has_area() || !other.line_bounds.is_empty()) {
                body.find_contacts(body, &window, |one, two, contact| {
                    let are_rings = one.path.role.is_ring() && two.path.role.is_ring();
                    if are_rings && one.path.polygon < two.path.polygon {
                        self.visit_contact(one, two, contact)?;
                    }
                    Continue(())
                })?;
            }
        }
        Continue(())
    }

    fn visit_contact(&mut self, one: Edge<'_>, two: Edge<'_>, contact: Contact) -> ControlFlow<()> {
        let ends = match contact {
            Contact::Cross => return self.visit_crossing(one.segment, two.segment),
            Contact::Touch(vertex) => [Some(vertex), None],
            Contact::Overlap(from, to) => [Some(from), Some(to)],
        };
        for vertex in ends.into_iter().flatten() {
            // Nothing changes along a shared border. Any third edge here has contacts of its own.
            let run_together = (one.neighbours(vertex).zip(two.neighbours(vertex)))
                .is_some_and(|(ours, [back, on])| ours == [back, on] || ours == [on, back]);
            if !run_together {
                self.visit_vertex(vertex)?;
            }
        }
        Continue(())
    }

    fn visit_vertex(&mut self, vertex: Xy) -> ControlFlow<()> {
        let key = [vertex.x.to_bits(), vertex.y.to_bits()];
        if self.last_vertex.replace(vertex) == Some(vertex) || self.crowded_vertices.contains(&key)
        {
            return Continue(());
        }
        self.visit(vertex)?;
        if self.was_crowded() {
            self.crowded_vertices.insert(key);
        }
        Continue(())
    }

    fn visit_crossing(&mut self, one: Segment, two: Segment) -> ControlFlow<()> {
        if (self.crowded_crossing).is_some_and(|seen| seen.is_on(one) && seen.is_on(two)) {
            return Continue(());
        }
        let crossing = Crossing::new(one, two);
        self.visit(crossing)?;
        if self.was_crowded() {
            self.crowded_crossing = Some(crossing);
        }
        Continue(())
    }

    fn was_crowded(&self) -> bool {
        self.stars.iter().map(Star::spoke_count).sum::<usize>() > 8
    }

    /// Turns once around the site, through the rays of both shapes.
    fn visit(&mut self, site: impl Site) -> ControlFlow<()> {
        let [a, b] = &mut self.stars;
        let stars = [
            a.look_at(self.bodies[0], site),
            b.look_at(self.bodies[1], site),
        ];
        let mut raise = |[a, b]: [Location; 2], dimension| self.matrix.raise(a, b, dimension);
        raise(stars.map(|star| star.center), 0);
        let mut sectors = stars.map(|star| star.first_sector);
        let mut rays = stars.map(|star| star.rays.as_slice());
        loop {
            raise(sectors, 2);
            let order = match rays {
                [[], []] => break,
                [_, []] => Ordering::Less,
                [[], _] => Ordering::Greater,
                [[a, ..], [b, ..]] => compare_directions(a.direction, b.direction),
            };
            let mut along = sectors;
            for (shape, has_ray) in [order.is_le(), order.is_ge()].into_iter().enumerate() {
                if has_ray && let Some(ray) = rays[shape].split_off_first() {
                    along[shape] = ray.location;
                    sectors[shape] = ray.next_sector;
                }
            }
            raise(along, 1);
        }
        if (self.is_enough)(self.matrix) {
            return Break(());
        }
        Continue(())
    }
}

/// A point of both shapes, if they meet. It is rounded if it is where two edges cross.
pub(crate) fn common_point(a: &Prepared, b: &Prepared) -> Option<Xy> {
    if !a.bounds().intersects(&b.bounds()) {
        return None;
    }
    let (first, second) = match (a.body(), b.body()) {
        (None, _) => return a.as_point().filter(|&point| b.locate(point) != Exterior),
        (_, None) => return b.as_point().filter(|&point| a.locate(point) != Exterior),
        (Some(first), Some(second)) => (first, second),
    };
    // A path that meets no edge of a polygon is wholly inside it or wholly outside.
    for (body, other) in [(first, b), (second, a)] {
        if other.dimension() == 2 {
            let inside = body.find_path_ends(&other.bounds(), |end| match other.locate(end) {
                Exterior => Continue(()),
                _ => Break(end),
            });
            if let Break(end) = inside {
                return Some(end);
            }
        }
    }
    let window = overlap(a.bounds(), b.bounds());
    let contact = first.find_contacts(second, &window, |one, two, contact| match contact {
        Contact::Cross => Break(Crossing::new(one.segment, two.segment).rounded()),
        Contact::Touch(vertex) | Contact::Overlap(vertex, _) => Break(vertex),
    });
    contact.break_value()
}

fn overlap(a: Rect, b: Rect) -> Rect {
    Rect::new(
        a.min.x.max(b.min.x),
        a.min.y.max(b.min.y),
        a.max.x.min(b.max.x),
        a.max.y.min(b.max.y),
    )
}
