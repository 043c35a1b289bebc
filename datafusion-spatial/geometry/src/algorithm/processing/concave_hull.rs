//! A concave hull, the [χ-shape of Duckham and others](https://doi.org/10.1016/j.patcog.2008.03.023):
//! the Delaunay triangulation, worn away from outside, longest edge first.

use std::collections::BinaryHeap;

use spade::Triangulation;
use spade::handles::{FixedDirectedEdgeHandle, FixedVertexHandle};

use super::delaunay::{Edge, Mesh, coord, fix_rings, sites, triangulate};
use crate::algorithm::convex_hull::{hull_shape, hull_vertices, without_m};
use crate::algorithm::segment::compare_points;
use crate::cancel::checkpoint;
use crate::{Coord, Geometry, Location, Prepared, Result, Ring, Shape, Wkb, Xy, refuse};

/// One polygon around all the vertices and polygons of a value, or their convex hull if that is a
/// point or a line. Z is kept.
///
/// `ratio` places the longest edge to keep between the triangulation's shortest, at 0, and its
/// longest, at 1.
pub fn concave_hull(wkb: Wkb, ratio: f64, allow_holes: bool) -> Result<Geometry> {
    if !(0.0..=1.0).contains(&ratio) {
        refuse!("the ratio must be from 0 to 1, but is {ratio}");
    }
    let (sites, dims) = (sites(wkb, 0.0)?, wkb.header()?.dims);
    if sites.is_empty() {
        return Ok(without_m(dims, Shape::Polygon(Vec::new())));
    }
    let mesh = if ratio < 1.0 {
        triangulate(&sites)?
    } else {
        None
    };
    let Some(mut mesh) = mesh else {
        return Ok(without_m(dims, hull_shape(hull_vertices(sites))));
    };
    let solid = Prepared::from_wkb(wkb)?;
    fix_rings(&mut mesh, &solid)?;
    let mut outline = Outline::new(&mesh, ratio);
    outline.erode(mesh.convex_hull().map(|edge| edge.rev()));
    if allow_holes {
        outline.open_holes(&solid);
    }
    Ok(without_m(dims, Shape::Polygon(outline.into_rings())))
}

/// The border of the triangles that remain. It never passes through a vertex twice.
struct Outline<'a> {
    mesh: &'a Mesh,
    /// Edges at least this long are worn away.
    threshold: f64,
    /// For each vertex on the border, the one after it, with the triangles on the left.
    next: Vec<Option<FixedVertexHandle>>,
}

impl<'a> Outline<'a> {
    fn new(mesh: &'a Mesh, ratio: f64) -> Self {
        let lengths = || mesh.directed_edges().map(length);
        let shortest = lengths().fold(f64::INFINITY, f64::min);
        Self {
            mesh,
            threshold: shortest + ratio * (lengths().fold(0.0, f64::max) - shortest),
            next: vec![None; mesh.num_vertices()],
        }
    }

    /// Adds a ring to the border, and removes the triangles behind it that can go.
    fn erode(&mut self, ring: impl Iterator<Item = Edge<'a>>) {
        let mut queue = BinaryHeap::new();
        ring.for_each(|edge| self.expose(edge, &mut queue));
        while let Some((_, edge)) = queue.pop() {
            checkpoint();
            let edge = self.mesh.directed_edge(edge);
            if self.next[edge.next().to().index()].is_none() {
                self.expose(edge.prev().rev(), &mut queue);
                self.expose(edge.next().rev(), &mut queue);
            }
        }
    }

    fn expose(&mut self, edge: Edge, queue: &mut BinaryHeap<(u64, FixedDirectedEdgeHandle)>) {
        self.next[edge.from().index()] = Some(edge.to().fix());
        if self.can_cross(edge) {
            // The bits of positive floats sort as they do.
            queue.push((length(edge).to_bits(), edge.fix()));
        }
    }

    fn can_cross(&self, edge: Edge) -> bool {
        length(edge) >= self.threshold && !edge.is_constraint_edge()
    }

    /// Starts a hole at each large triangle that touches no border and is not part of `solid`.
    fn open_holes(&mut self, solid: &Prepared) {
        let edges = self.mesh.directed_edges();
        let mut seeds: Vec<_> = edges.filter(|&edge| self.can_cross(edge)).collect();
        seeds.sort_by(|&a, &b| length(b).total_cmp(&length(a)));
        for face in seeds.into_iter().filter_map(|edge| edge.face().as_inner()) {
            let (corners, centre) = (face.vertices(), face.center());
            if corners
                .iter()
                .all(|corner| self.next[corner.index()].is_none())
                && (solid.dimension() < 2
                    || solid.locate(Xy::from((centre.x, centre.y))) == Location::Exterior)
            {
                self.erode(face.adjacent_edges().into_iter().map(|edge| edge.rev()));
            }
        }
    }

    /// The shell, clockwise from its lowest vertex, and then the holes.
    fn into_rings(mut self) -> Vec<Ring> {
        let corners = self.mesh.convex_hull().map(|edge| edge.from());
        let lowest = corners.min_by(|&a, &b| compare_points(coord(a).xy(), coord(b).xy()));
        let on_shell = lowest.map(|vertex| vertex.fix()).into_iter();
        let mut rings = Vec::new();
        for mut vertex in on_shell.chain(self.mesh.fixed_vertices()) {
            let mut ring: Vec<Coord> = Vec::new();
            while let Some(next) = self.next[vertex.index()].take() {
                ring.push(coord(self.mesh.vertex(vertex)));
                vertex = next;
            }
            if let Some(&first) = ring.first() {
                ring.push(first);
                ring.reverse();
                rings.push(ring);
            }
        }
        rings
    }
}

fn length(edge: Edge) -> f64 {
    edge.length_2().sqrt()
}
