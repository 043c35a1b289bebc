//! The centre of mass of a shape on the sphere, raised to the surface.

use super::area::signed_ring_area;
use crate::geography::sphere::edge::{Edge, TOUCHING};
use crate::geography::sphere::vector::Vector;
use crate::geography::{PreparedGeography, Surface};
use crate::{Geometry, GeometryType, Result, Role, Shape, Wkb, Xy, refuse};

/// A ring within this chord of its start, some 600 m, is taken as flat.
const FLAT: f64 = 1e-4;

/// The centroid of the parts of the highest dimension. A POINT keeps its Z and M.
pub fn centroid(wkb: Wkb) -> Result<Geometry> {
    if wkb.header()?.geometry_type == GeometryType::Point {
        return wkb.to_geometry();
    }
    Ok(match center_of_mass(&PreparedGeography::from_wkb(wkb)?)? {
        Some(center) => Geometry::point(center.x, center.y),
        None => Geometry::flat(Shape::Collection(Vec::new())),
    })
}

/// The SRID of the UTM zone on WGS 84 that holds the centroid, or of UPS near a pole.
pub fn local_srid(shape: &PreparedGeography) -> Result<Option<i32>> {
    Ok(center_of_mass(shape)?.map(|Xy { x, y }| {
        let zone = if (-80.0..=84.0).contains(&y) {
            (((x + 180.0) / 6.0) as i32 + 1).min(60)
        } else {
            61
        };
        zone + if y < 0.0 { 32700 } else { 32600 }
    }))
}

fn center_of_mass(shape: &PreparedGeography) -> Result<Option<Xy>> {
    let Some(body) = shape.body() else {
        return Ok(shape.as_point());
    };
    let [mut points, mut lines, mut areas] = [Vector::ZERO; 3];
    let (mut count, mut length) = (0.0, 0.0);
    for path in &body.paths {
        let edges = &body.edges[path.edges.clone()];
        match path.role {
            Role::Point => (points, count) = (points + edges[0].from, count + 1.0),
            Role::Line => {}
            Role::Shell => areas = areas + ring_moment(edges),
            Role::Hole => areas = areas - ring_moment(edges),
        }
        for edge in edges {
            let chord = edge.from.chord_to(edge.to);
            let middle = (edge.from + edge.to).normalized().unwrap_or(Vector::ZERO);
            (lines, length) = (lines + middle * chord, length + chord);
        }
    }
    // A ring without width counts as a line.
    let (moment, weight) = match length {
        0.0 => (points, count),
        _ if areas.length() > TOUCHING * length => (areas, length),
        _ => (lines, length),
    };
    if moment.length() <= TOUCHING * weight {
        refuse!("the shape is spread evenly around the globe, so it has no centroid");
    }
    Ok(Some(moment.to_degrees()))
}

/// The integral of position over the smaller side of a ring.
fn ring_moment(ring: &[Edge]) -> Vector {
    let start = ring[0].from;
    if ring.iter().all(|edge| edge.to.chord_to(start) < FLAT) {
        // The exact sum below would lose its digits, since its terms all but cancel.
        let moment = ring.iter().fold(Vector::ZERO, |sum, edge| {
            let area = (edge.from - start).cross(edge.to - start).dot(start) / 2.0;
            sum + (start + edge.from + edge.to) * (area / 3.0)
        });
        return moment * moment.dot(start).signum();
    }
    let left_side = ring.iter().fold(Vector::ZERO, |sum, edge| {
        sum + edge.normal * (edge.from.angle_with(edge.to) / 2.0)
    });
    // A ring that stays within 60 degrees of its start has its smaller side there too.
    if ring.iter().all(|edge| edge.to.chord_to(start) < 1.0) {
        return left_side * left_side.dot(start).signum();
    }
    left_side * signed_ring_area(ring, Surface::Sphere).signum()
}
