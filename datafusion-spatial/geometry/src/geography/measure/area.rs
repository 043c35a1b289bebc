//! Area on the globe.

use geographiclib_rs::{PolygonArea, Winding};

use crate::cancel::checkpoint;
use crate::geography::sphere::edge::Edge;
use crate::geography::{PreparedGeography, Surface, geodesic};
use crate::{Result, Role, Wkb, refuse};

/// The area of the polygons in square metres. A ring bounds the smaller of its two sides.
pub fn area(wkb: Wkb, surface: Surface) -> Result<f64> {
    let mut total = Some(0.0);
    wkb.for_each_path(|role, path| {
        total = total.filter(|_| role.is_ring()).and_then(|total| {
            let area = geodesic::signed_ring_area(path.xys(), surface)?.abs();
            Some(if role == Role::Shell {
                total + area
            } else {
                total - area
            })
            .filter(|&rest| rest > 1e-6 * area)
        });
    })?;
    total.map_or_else(|| general_area(wkb, surface), Ok)
}

/// Also for what is out of range, holds a pole, or is filled by its holes.
fn general_area(wkb: Wkb, surface: Surface) -> Result<f64> {
    let shape = PreparedGeography::from_wkb(wkb)?;
    let Some(body) = shape.body() else {
        return Ok(0.0);
    };
    let mut area = 0.0;
    for path in &body.paths {
        let edges = &body.edges[path.edges.clone()];
        match path.role {
            Role::Shell => area += signed_ring_area(edges, surface).abs(),
            Role::Hole => area -= signed_ring_area(edges, surface).abs(),
            Role::Point | Role::Line => {}
        }
    }
    if area < 0.0 {
        refuse!("the holes of a polygon are larger than its shell");
    }
    Ok(area)
}

/// Positive if the smaller side is on the left.
pub(crate) fn signed_ring_area(ring: &[Edge], surface: Surface) -> f64 {
    let mut polygon = PolygonArea::new(surface.geodesic(), Winding::CounterClockwise);
    for vertex in ring.iter().map(|edge| edge.ends()[0].degrees()) {
        checkpoint();
        polygon.add_point(vertex.y, vertex.x);
    }
    let (_perimeter, signed_area, _vertices) = polygon.compute(true);
    signed_area
}
