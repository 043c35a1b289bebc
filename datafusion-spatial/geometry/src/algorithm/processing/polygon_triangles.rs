//! The [constrained Delaunay triangulation](https://en.wikipedia.org/wiki/Constrained_Delaunay_triangulation)
//! of polygons.

use spade::Triangulation;

use super::delaunay::{coord, fix_rings, triangulate};
use crate::algorithm::convex_hull::{sort_distinct, without_m};
use crate::limits::check_positions;
use crate::{Coord, Geometry, Part, Prepared, Result, Ring, Shape};

/// A collection of clockwise triangles that fill the polygons of a value. Z is kept.
pub fn triangulate_polygons(geometry: &Geometry) -> Result<Geometry> {
    check_positions(&geometry.shape)?;
    let mut members = Vec::new();
    for part in geometry.shape.parts() {
        if let Part::Polygon(rings) = part {
            let polygon = |[a, b, c]: [Coord; 3]| Shape::Polygon(vec![vec![a, c, b, a]]);
            members.extend(triangles_of(rings)?.into_iter().map(polygon));
        }
    }
    Ok(match members.is_empty() {
        true => Geometry::flat(Shape::Collection(members)),
        false => without_m(geometry.dims, Shape::Collection(members)),
    })
}

/// The triangles that are reached from outside by crossing an odd number of rings, anticlockwise.
pub(super) fn triangles_of(rings: &[Ring]) -> Result<Vec<[Coord; 3]>> {
    let mut sites = rings.concat();
    sort_distinct(&mut sites);
    let Some(mut mesh) = triangulate(&sites)? else {
        return Ok(Vec::new());
    };
    let solid = Prepared::from_shape(&Shape::Polygon(rings.to_vec()))?;
    fix_rings(&mut mesh, &solid)?;
    let (mut triangles, mut is_reached) = (Vec::new(), vec![false; mesh.num_all_faces()]);
    // An edge to cross, and whether the face that it leaves is inside.
    let mut pending = Vec::from_iter(mesh.convex_hull().map(|edge| (edge, false)));
    while let Some((edge, was_inside)) = pending.pop() {
        let entry = edge.rev();
        if let Some(face) = entry.face().as_inner()
            && !std::mem::replace(&mut is_reached[face.index()], true)
        {
            let is_inside = was_inside != edge.is_constraint_edge();
            triangles.extend(is_inside.then(|| face.vertices().map(coord)));
            pending.extend([(entry.next(), is_inside), (entry.prev(), is_inside)]);
        }
    }
    Ok(triangles)
}
