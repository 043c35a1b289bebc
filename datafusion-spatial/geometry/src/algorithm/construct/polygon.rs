use super::collect::common_dims;
use crate::{Geometry, Rect, Result, Ring, Role, Shape, refuse};

/// A polygon whose rings are closed lines. Whether the holes lie in the shell is not checked.
pub fn make_polygon(shell: Geometry, mut holes: Vec<Geometry>) -> Result<Geometry> {
    holes.insert(0, shell);
    let dims = common_dims(&holes)?;
    let rings = holes.into_iter().map(into_ring).collect::<Result<_>>()?;
    Ok(Geometry::new(dims, Shape::Polygon(rings)))
}

/// A rectangle, which is a polygon even if it has no area.
pub fn make_envelope(corners: Rect) -> Geometry {
    Geometry::flat(Shape::Polygon(vec![corners.to_ring()]))
}

fn into_ring(line: Geometry) -> Result<Ring> {
    let Shape::LineString(ring) = line.shape else {
        let name = line.shape.geometry_type().name();
        refuse!("a ring must be a LINESTRING, not a {name}");
    };
    let [first, last] = [ring.first(), ring.last()].map(|end| end.copied().unwrap_or_default());
    Role::Shell.check(ring.len(), first, last)?;
    Ok(ring)
}
