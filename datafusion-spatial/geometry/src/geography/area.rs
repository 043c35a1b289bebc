//! Area on the globe.

use geographiclib_rs::{PolygonArea, Winding};

use super::Surface;
use crate::wkb::Path;
use crate::{Result, Role, Wkb, refuse};

/// The area of the polygons in square metres. A ring bounds the smaller of its two sides.
pub fn area(wkb: Wkb, surface: Surface) -> Result<f64> {
    let mut area = 0.0;
    wkb.for_each_path(|role, path| match role {
        Role::Shell => area += ring_area(path, surface),
        Role::Hole => area -= ring_area(path, surface),
        Role::Point | Role::Line => {}
    })?;
    if area < 0.0 {
        refuse!("the holes of a polygon are larger than its shell");
    }
    Ok(area)
}

fn ring_area(ring: Path, surface: Surface) -> f64 {
    let mut polygon = PolygonArea::new(surface.geodesic(), Winding::CounterClockwise);
    for vertex in ring.xys().take(ring.len() - 1) {
        polygon.add_point(vertex.y, vertex.x);
    }
    let (_perimeter, signed_area, _vertices) = polygon.compute(true);
    signed_area.abs()
}
