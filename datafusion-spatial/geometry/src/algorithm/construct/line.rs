use crate::GeometryType::{LineString, MultiPoint, Point};
use crate::{Coord, Dims, Geometry, Result, Role, Shape, Wkb, refuse};

/// The length of a 2D line of two vertices in WKB.
pub const SEGMENT_LEN: usize = 41;

/// A line through the vertices of points, multipoints and lines, in order.
///
/// Other types are passed over, and `None` means that nothing else was given. A line that starts
/// where the result so far ends does not repeat that vertex. Z and M are kept if any part has them.
pub fn make_line(mut parts: Vec<Geometry>) -> Result<Option<Geometry>> {
    parts.retain(|part| matches!(part.shape.geometry_type(), Point | MultiPoint | LineString));
    Ok((!parts.is_empty()).then(|| line_through(&parts)))
}

/// As [`make_line`], but only points and lines are taken, and any other type is refused.
pub fn join_two(start: Geometry, end: Geometry) -> Result<Geometry> {
    let parts = [start, end];
    let mut types = parts.iter().map(|part| part.shape.geometry_type());
    if let Some(other) = types.find(|own| !matches!(own, Point | LineString)) {
        refuse!(
            "expected a POINT or a LINESTRING, but got a {}",
            other.name()
        );
    }
    Ok(line_through(&parts))
}

/// [`join_two`] in the stored form, if both are plain 2D points, with no allocation.
#[inline]
pub fn segment_between(start: Wkb, end: Wkb) -> Option<[u8; SEGMENT_LEN]> {
    const HEADER: [u8; 9] = [1, LineString as u8, 0, 0, 0, 2, 0, 0, 0];
    let (start, end) = (start.as_plain_point()?, end.as_plain_point()?);
    if start.x.is_nan() || end.x.is_nan() {
        return None;
    }
    let ordinates = [start.x, start.y, end.x, end.y].map(f64::to_le_bytes);
    let mut bytes = [0; SEGMENT_LEN];
    bytes[..HEADER.len()].copy_from_slice(&HEADER);
    bytes[HEADER.len()..].copy_from_slice(ordinates.as_flattened());
    Some(bytes)
}

pub fn line_from_multipoint(points: Geometry) -> Result<Geometry> {
    match points.shape.geometry_type() {
        MultiPoint if points.shape.is_empty() => Ok(Geometry::flat(Shape::empty(LineString))),
        MultiPoint => Ok(line_through(&[points])),
        other => refuse!("expected a MULTIPOINT, but got a {}", other.name()),
    }
}

fn line_through(parts: &[Geometry]) -> Geometry {
    let mut dims = Dims::XY;
    let mut line: Vec<Coord> = Vec::new();
    for part in parts {
        dims.z |= part.dims.z;
        dims.m |= part.dims.m;
        part.shape.for_each_path(&mut |role, path| {
            let continues =
                role == Role::Line && line.last().is_some_and(|end| end.xy() == path[0].xy());
            line.extend_from_slice(&path[usize::from(continues)..]);
        });
    }
    Geometry::new(dims, Shape::LineString(line))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_points_multipoints_and_lines_count() {
        let line = |parts: &[&str]| {
            let parts = parts.iter().map(|text| text.parse().unwrap()).collect();
            make_line(parts).unwrap().map(|line| line.to_string())
        };
        let parts = [
            "MULTIPOINT(0 0,1 1)",
            "MULTILINESTRING((5 5,6 6))",
            "LINESTRING Z (1 1 1,2 2 2)",
        ];
        assert_eq!(line(&parts).unwrap(), "LINESTRING Z (0 0 0,1 1 0,2 2 2)");
        assert_eq!(line(&parts[1..2]), None);
    }

    #[test]
    fn a_segment_is_the_line_that_joins_its_ends() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut ordinate = || [f64::NAN, f64::INFINITY, 0.0, rng.f64()][rng.usize(..4)];
        let mut segments = 0;
        for _ in 0..1000 {
            let ends = [(); 2].map(|()| Geometry::point(ordinate(), ordinate()).to_wkb());
            let [start, end] = ends.each_ref().map(|bytes| Wkb::new(bytes));
            let plain = join_two(start.to_geometry().unwrap(), end.to_geometry().unwrap());
            if let Some(segment) = segment_between(start, end) {
                assert_eq!(plain.unwrap().to_wkb(), segment);
                segments += 1;
            }
        }
        assert!(segments > 400);
    }
}
