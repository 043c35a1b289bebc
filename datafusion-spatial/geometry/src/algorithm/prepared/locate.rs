//! Locates a point in a shape, by counting the edges that a ray to its right crosses.
//!
//! This is the [even-odd rule](https://en.wikipedia.org/wiki/Point_in_polygon#Ray_casting_algorithm),
//! with exact orientation tests.

use std::ops::ControlFlow::{self, Break, Continue};

use super::edges::Index;
use super::{Body, BoundaryRule, Edge, Form, Location, Prepared, Site, Star};
use crate::algorithm::segment::Segment;
use crate::{Role, Xy};

impl Prepared {
    /// Exact. A point with a NaN or infinite ordinate is in the exterior.
    #[inline]
    pub fn locate(&self, point: Xy) -> Location {
        if !self.bounds.covers_point(point) {
            return Location::Exterior;
        }
        match &self.form {
            Form::Bounds => Location::Interior,
            Form::Small(stored) => stored.view(&self.bounds).locate(point),
            Form::Body(body) => body.locate(point),
        }
    }
}

impl Body {
    fn locate(&self, point: Xy) -> Location {
        let mut boundaries = 0;
        let inside = self.find_polygons(point, |index, polygon| {
            match self.locate_in_polygon(index, polygon, point) {
                Location::Interior => return Break(()),
                Location::Boundary => boundaries += 1,
                Location::Exterior => {}
            }
            Continue(())
        });
        if inside.is_break() {
            return Location::Interior;
        }
        match boundaries {
            0 => self.locate_on_lines_and_points(point),
            1 => Location::Boundary,
            _ => Star::default().look_at(self, point).center,
        }
    }

    fn locate_on_lines_and_points(&self, point: Xy) -> Location {
        let mut tally = LineTally::default();
        if self.line_bounds.covers_point(point) || self.point_bounds.covers_point(point) {
            self.for_each_edge_at(point, |edge| tally.add(&edge, point));
        }
        tally.location(self.boundary_rule)
    }

    #[inline]
    pub(super) fn for_each_edge_at<'a>(&'a self, site: impl Site, mut visit: impl FnMut(Edge<'a>)) {
        let window = site.bounds();
        let _ = self.find_runs_in::<()>(&window, |run, _| {
            let through = run.edges().filter(|edge| site.is_on(edge.segment));
            through.for_each(&mut visit);
            Continue(())
        });
    }

    /// Visits each polygon whose box may hold the site.
    #[inline]
    pub(super) fn find_polygons(
        &self,
        site: impl Site,
        mut visit: impl FnMut(Option<&Index>, usize) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let window = site.bounds();
        if !self.area_bounds.intersects(&window) {
            return Continue(());
        }
        match self.index() {
            Some(index) if self.polygons.len() > 1 => {
                let tree = &index.polygon_tree;
                tree.search(&window, |polygon| visit(Some(index), polygon))
            }
            index => (0..self.polygons.len())
                .filter(|&polygon| self.polygons[polygon].bounds.intersects(&window))
                .try_for_each(|polygon| visit(index, polygon)),
        }
    }

    pub(super) fn locate_in_polygon(
        &self,
        index: Option<&Index>,
        polygon: usize,
        site: impl Site,
    ) -> Location {
        let mut inside = false;
        let mut cross = |vertices: &[Xy]| count_crossings(vertices, site, &mut inside);
        let on_boundary = if let Some(index) = index {
            let mut ray = site.bounds();
            ray.max.x = self.polygons[polygon].bounds.max.x;
            self.find_polygon_runs(index, polygon, &ray, cross)
        } else {
            let rings = self.paths[self.polygons[polygon].rings.clone()].iter();
            rings
                .filter(|ring| ring.bounds.intersects(&site.bounds()))
                .try_for_each(|ring| cross(self.vertices_of(ring)))
        };
        match (on_boundary, inside) {
            (Break(()), _) => Location::Boundary,
            (_, true) => Location::Interior,
            (_, false) => Location::Exterior,
        }
    }
}

/// Flips `inside` for each edge that crosses the ray, and breaks if the site is on one.
#[inline]
pub(super) fn count_crossings(
    vertices: &[Xy],
    site: impl Site,
    inside: &mut bool,
) -> ControlFlow<()> {
    let (low, high) = (site.bounds().min.y, site.bounds().max.y);
    for &[from, to] in vertices.array_windows() {
        if ((from.y > high) & (to.y > high)) | ((from.y < low) & (to.y < low)) {
            continue;
        }
        let edge = Segment::new(from, to);
        let ends_above = site.compare_y(to.y).is_lt();
        if site.compare_y(from.y).is_lt() != ends_above {
            let side = site.side_of(edge);
            if side.is_eq() {
                return Break(());
            }
            *inside ^= side.is_gt() == ends_above;
        } else if site.is_on(edge) {
            return Break(());
        }
    }
    Continue(())
}

/// Counts the lines that end at a site, among the edges through it.
#[derive(Default)]
pub(super) struct LineTally {
    is_met: bool,
    ends: usize,
}

impl LineTally {
    pub fn add(&mut self, edge: &Edge<'_>, site: impl Site) {
        self.is_met = true;
        if edge.path.role == Role::Line {
            self.ends += usize::from(edge.is_first() && site.compare(edge.segment.from).is_eq());
            self.ends += usize::from(edge.is_last() && site.compare(edge.segment.to).is_eq());
        }
    }

    pub fn location(&self, rule: BoundaryRule) -> Location {
        match (self.is_met, rule.holds_for(self.ends)) {
            (false, _) => Location::Exterior,
            (true, true) => Location::Boundary,
            (true, false) => Location::Interior,
        }
    }
}
