//! Planar measures, read from the stored bytes.

use crate::{Result, Role, Wkb, Xy};

/// The area of the shells less that of the holes, whichever way the rings run.
pub fn area(wkb: Wkb) -> Result<f64> {
    let mut area = 0.0;
    wkb.for_each_path(|role, path| match role {
        Role::Shell => area += signed_ring_area(path.xys()).abs(),
        Role::Hole => area -= signed_ring_area(path.xys()).abs(),
        Role::Point | Role::Line => {}
    })?;
    Ok(area)
}

/// The area of a closed ring, positive if it runs anticlockwise.
#[inline]
pub fn signed_ring_area(mut ring: impl Iterator<Item = Xy>) -> f64 {
    let (Some(first), Some(mut current)) = (ring.next(), ring.next()) else {
        return 0.0;
    };
    // Only differences are multiplied, so the distance from the origin costs no digits.
    let (mut previous_y, mut doubled) = (first.y, 0.0);
    for next in ring {
        doubled += (current.x - first.x) * (next.y - previous_y);
        (previous_y, current) = (current.y, next);
    }
    doubled / 2.0
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Geometry;

    fn area_of(wkt: &str) -> f64 {
        area(Wkb::new(&wkt.parse::<Geometry>().unwrap().to_wkb())).unwrap()
    }

    #[test]
    fn holes_are_subtracted_in_either_direction() {
        assert_eq!(
            area_of("POLYGON((0 0,4 0,4 4,0 4,0 0),(1 1,2 1,2 2,1 1))"),
            15.5
        );
        assert_eq!(
            area_of("POLYGON((0 0,0 4,4 4,4 0,0 0),(1 1,2 1,2 2,1 1))"),
            15.5
        );
    }

    #[test]
    fn only_polygons_have_area() {
        let mixed = "GEOMETRYCOLLECTION(LINESTRING(0 0,4 0,4 4,0 0),POLYGON((0 0,4 0,0 3,0 0)))";
        assert_eq!(area_of(mixed), 6.0);
        assert_eq!(area_of("POLYGON EMPTY"), 0.0);
    }

    #[test]
    fn keeps_its_digits_far_from_the_origin() {
        let far = "POLYGON((1e12 1e12,1000000000001 1e12,1e12 1000000000001,1e12 1e12))";
        assert_eq!(area_of(far), 0.5);
    }
}
