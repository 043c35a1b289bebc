//! The polygons that lines enclose.

use std::collections::HashMap;

use super::cascade::unite;
use super::combine::linework;
use super::elevation::with_heights;
use super::pieces::{Pieces, Polygon, key, parts_of};
use crate::{Geometry, GeometryType, Result, Ring, Shape};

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
    let solid = faces
        .into_iter()
        .zip(is_solid)
        .filter_map(|(face, is_solid)| is_solid.then_some(face));
    let shape = Pieces::of_polygons(unite(solid)?).into_shape(GeometryType::Polygon);
    Ok(Some(with_heights(shape, [geometry], None)))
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
