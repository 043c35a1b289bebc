//! The polygons that lines enclose.

use std::collections::HashMap;

use super::cascade::unite;
use super::combine::{fill, linework};
use super::elevation::with_heights;
use super::line_merge;
use super::pieces::{Pieces, Polygon, key, never_moves, parts_of, path_bounds};
use crate::algorithm::measure::signed_ring_area;
use crate::{Coord, Geometry, GeometryType, Result, Ring, Shape};

/// A collection with a polygon for each area that the lines and rings enclose.
pub fn polygonize(geometries: &[Geometry]) -> Result<Geometry> {
    let members = Pieces::of_polygons(enclosed(geometries)?).into_members();
    Ok(with_heights(Shape::Collection(members), geometries, None))
}

/// The area that the lines and rings enclose, where a ring within another is a hole.
/// `None` if they enclose nothing.
pub fn build_area(geometry: &Geometry) -> Result<Option<Geometry>> {
    if geometry.shape.is_empty() {
        return Ok(Some(Geometry::flat(Shape::Polygon(Vec::new()))));
    }
    let faces = enclosed(std::slice::from_ref(geometry))?;
    if faces.is_empty() {
        return Ok(None);
    }
    let is_solid = solid_faces(&faces);
    let face_count = faces.len();
    let solid = faces
        .into_iter()
        .zip(is_solid)
        .filter_map(|(face, is_solid)| is_solid.then_some(face));
    let polygons = match bounded_by_touching_rings(geometry, face_count)? {
        Some(polygons) => polygons,
        None => unite(solid)?,
    };
    let shape = Pieces::of_polygons(polygons).into_shape(GeometryType::Polygon);
    Ok(Some(with_heights(shape, [geometry], None)))
}

/// Rings that touch enclose more faces than there are rings. If they are just the rings of some
/// valid polygons, this gives those, and the faces between them are not filled.
fn bounded_by_touching_rings(
    geometry: &Geometry,
    face_count: usize,
) -> Result<Option<Vec<Polygon>>> {
    let (mut rings, mut open) = (Vec::new(), Vec::new());
    let is_closed = |path: &[Coord]| path[0].xy() == path[path.len() - 1].xy();
    geometry
        .shape
        .for_each_path(&mut |_, path| match is_closed(path) {
            true => rings.push(path.to_vec()),
            false => open.push(path.to_vec()),
        });
    let merged = line_merge(&Geometry::flat(Shape::MultiLineString(open)), false)?;
    merged
        .shape
        .for_each_path(&mut |_, path| rings.extend(is_closed(path).then(|| path.to_vec())));
    rings.retain(|ring| !never_moves(ring));
    if rings.len() >= face_count
        || enclosed(&[Geometry::flat(Shape::MultiLineString(rings.clone()))])?.len() != face_count
    {
        return Ok(None);
    }
    let polygons = fill(&rings, |winding| winding % 2 != 0)?;
    let (given, found) = (outlines(&rings), outlines(polygons.iter().flatten()));
    let is_same = |(a, b): (&Outline, &Outline)| a.0 == b.0 && (a.1 - b.1).abs() <= 1e-9 * a.1;
    Ok((given.len() == found.len() && given.iter().zip(&found).all(is_same)).then_some(polygons))
}

/// The box and the area of a ring, which stay the same if it gains a vertex where another touches it.
type Outline = ([[u64; 2]; 2], f64);

fn outlines<'a>(rings: impl IntoIterator<Item = &'a Ring>) -> Vec<Outline> {
    let outline = |ring: &Ring| {
        let bounds = path_bounds(ring);
        let area = signed_ring_area(ring.iter().map(|vertex| vertex.xy()));
        ([bounds.min, bounds.max].map(key), area.abs())
    };
    let mut outlines: Vec<_> = rings.into_iter().map(outline).collect();
    outlines.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
    outlines
}

fn enclosed(geometries: &[Geometry]) -> Result<Vec<Polygon>> {
    let mut parts = Vec::new();
    for geometry in geometries {
        parts.extend(parts_of(&geometry.shape)?);
    }
    Ok(linework(&parts)?.tiles(|_| true))
}

/// A face is solid unless it fills a whole hole of a solid face.
fn solid_faces(faces: &[Polygon]) -> Vec<bool> {
    let vertex_set = |ring: &Ring| {
        let mut keys: Vec<_> = ring[1..].iter().map(|vertex| key(vertex.xy())).collect();
        keys.sort_unstable();
        keys
    };
    let by_shell: HashMap<_, _> = faces
        .iter()
        .map(|face| vertex_set(&face[0]))
        .zip(0..)
        .collect();
    let fillings = |face: &Polygon| -> Vec<usize> {
        let holes = face[1..].iter();
        holes
            .filter_map(|hole| by_shell.get(&vertex_set(hole)).copied())
            .collect()
    };
    let children: Vec<_> = faces.iter().map(fillings).collect();
    let mut is_solid = vec![true; faces.len()];
    children
        .iter()
        .flatten()
        .for_each(|&child| is_solid[child] = false);
    let mut pending: Vec<_> = (0..faces.len()).filter(|&face| is_solid[face]).collect();
    while let Some(parent) = pending.pop() {
        for &child in &children[parent] {
            is_solid[child] = !is_solid[parent];
            pending.push(child);
        }
    }
    is_solid
}
