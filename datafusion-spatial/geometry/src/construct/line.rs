use crate::{Coord, Dims, Geometry, GeometryType, Result, Role, Shape};

/// A line through the vertices of points, lines and their multi forms, in order.
///
/// Other types are passed over, and `None` means that nothing else was given. A line that starts
/// where the result so far ends does not repeat that vertex. Z and M are kept if any part has them.
pub fn make_line(mut parts: Vec<Geometry>) -> Result<Option<Geometry>> {
    use GeometryType::{Collection, MultiPolygon, Polygon};
    parts.retain(|part| {
        !matches!(
            part.shape.geometry_type(),
            Polygon | MultiPolygon | Collection
        )
    });
    let mut dims = Dims::XY;
    let mut line: Vec<Coord> = Vec::new();
    for part in &parts {
        dims.z |= part.dims.z;
        dims.m |= part.dims.m;
        part.shape.for_each_path(&mut |role, path| {
            let continues =
                role == Role::Line && line.last().is_some_and(|end| end.xy() == path[0].xy());
            line.extend_from_slice(&path[usize::from(continues)..]);
        });
    }
    Ok((!parts.is_empty()).then(|| Geometry::new(dims, Shape::LineString(line))))
}
