//! [Voronoi cells](https://en.wikipedia.org/wiki/Voronoi_diagram), from the Delaunay triangulation.
//!
//! Each border is cut to the frame once and given to both its cells, so they fit together.

use spade::Triangulation;

use super::delaunay::{Edge, coord, sites, triangulate};
use super::{circumcentre_offset, dot, left_of};
use crate::algorithm::access::vertex_count;
use crate::algorithm::convex_hull::{hull_shape, hull_vertices};
use crate::algorithm::segment::compare_points;
use crate::limits::check_position;
use crate::{Coord, Geometry, Rect, Result, Shape, Wkb, Xy};

/// For each vertex, the polygon of the places nearest to it; none if there is only one.
///
/// They fill the vertices' box, widened on every side by its longer side, and `extend_to`.
pub fn voronoi_polygons(wkb: Wkb, tolerance: f64, extend_to: Rect) -> Result<Geometry> {
    let sites = sites(wkb, tolerance)?;
    if sites.len() < 2 {
        return Ok(Geometry::flat(Shape::Collection(Vec::new())));
    }
    let frame = frame_around(wkb, extend_to)?;
    let mut cells = vec![Vec::new(); sites.len()];
    let cell_of =
        |site: Xy| sites.partition_point(|other| compare_points(other.xy(), site).is_lt());
    for_each_border(&sites, &frame, |neighbours, ends| {
        for site in neighbours {
            cells[cell_of(site)].extend(ends.map(Coord::from));
        }
    })?;
    for &corner in &frame.to_ring()[1..] {
        let is_nearer = |new: Xy, old: Xy| dot(new - old, corner.xy() - (new + old) / 2.0) > 0.0;
        let positions = sites.iter().map(|site| site.xy());
        let nearest = positions.reduce(|old, new| if is_nearer(new, old) { new } else { old });
        cells[nearest.map_or(0, cell_of)].push(corner);
    }
    let cells = cells.into_iter().map(hull_vertices);
    let polygons = cells.filter(|corners| corners.len() > 2).map(hull_shape);
    Ok(Geometry::flat(Shape::Collection(polygons.collect())))
}

/// The borders between the [`voronoi_polygons`]. An empty collection for fewer than two vertices.
pub fn voronoi_lines(wkb: Wkb, tolerance: f64, extend_to: Rect) -> Result<Geometry> {
    let (sites, mut lines) = (sites(wkb, tolerance)?, Vec::new());
    if vertex_count(wkb)? < 2 {
        return Ok(Geometry::flat(Shape::Collection(Vec::new())));
    }
    for_each_border(&sites, &frame_around(wkb, extend_to)?, |_, [from, to]| {
        lines.extend((from != to).then(|| vec![from.into(), to.into()]));
    })?;
    Ok(Geometry::flat(Shape::MultiLineString(lines)))
}

fn frame_around(wkb: Wkb, extend_to: Rect) -> Result<Rect> {
    let bounds = wkb.bounds()?;
    let margin = Xy::from([bounds.width().max(bounds.height()); 2]);
    let frame = Rect::around([bounds.min - margin, bounds.max + margin]).union(&extend_to);
    check_position(frame.min).and(check_position(frame.max))?;
    Ok(frame)
}

/// Visits the two sites and the two ends of each border in `frame`.
fn for_each_border(
    sites: &[Coord],
    frame: &Rect,
    mut visit: impl FnMut([Xy; 2], [Xy; 2]),
) -> Result<()> {
    let mut add_border = |from: Xy, to: Xy, ends: [Option<End>; 2]| {
        if let Some(ends) = cut_border(from, to, ends, frame) {
            visit([from, to], ends);
        }
    };
    match triangulate(sites)? {
        Some(mesh) => {
            for edge in mesh.undirected_edges().map(|edge| edge.as_directed()) {
                let [from, to] = edge.vertices().map(|vertex| coord(vertex).xy());
                let right = End::left_of(edge.rev()).map(|end| End {
                    offset: -end.offset,
                    ..end
                });
                add_border(from, to, [right, End::left_of(edge)]);
            }
        }
        None => {
            for [from, to] in sites.array_windows() {
                add_border(from.xy(), to.xy(), [None; 2]);
            }
        }
    }
    Ok(())
}

/// An end of the border between two sites.
#[derive(Clone, Copy)]
struct End {
    /// As [`circumcentre_offset`] counts it.
    offset: f64,
    point: Xy,
}

impl End {
    /// The centre of the circle around the edge's triangle. `None` if it has no triangle.
    fn left_of(edge: Edge) -> Option<Self> {
        let [from, to] = edge.vertices().map(|vertex| coord(vertex).xy());
        let offset = circumcentre_offset(from, to, coord(edge.opposite_vertex()?).xy());
        let centre = edge.face().as_inner()?.circumcenter();
        Some(Self {
            offset,
            point: Xy::from((centre.x, centre.y)),
        })
    }
}

/// The part in `frame` of the bisector of two sites, from its right end to its left.
fn cut_border(from: Xy, to: Xy, ends: [Option<End>; 2], frame: &Rect) -> Option<[Xy; 2]> {
    let (middle, direction) = ((from + to) / 2.0, left_of(to - from));
    let exit = |sign: f64| {
        let side = |step: f64, low: f64, high: f64| if step * sign > 0.0 { high } else { low };
        let x = side(direction.x, frame.min.x, frame.max.x);
        let y = side(direction.y, frame.min.y, frame.max.y);
        let (to_x, to_y) = (
            ((x - middle.x) / direction.x).abs(),
            ((y - middle.y) / direction.y).abs(),
        );
        let offset = sign * to_x.min(to_y);
        let along = middle + direction * offset;
        let point = if to_x <= to_y {
            Xy { x, ..along }
        } else {
            Xy { y, ..along }
        };
        End { offset, point }
    };
    let (first, last) = (exit(-1.0), exit(1.0));
    let start = ends[0]
        .filter(|end| end.offset > first.offset)
        .unwrap_or(first);
    let end = ends[1]
        .filter(|end| end.offset < last.offset)
        .unwrap_or(last);
    (start.offset <= last.offset && end.offset >= first.offset).then_some([start.point, end.point])
}
