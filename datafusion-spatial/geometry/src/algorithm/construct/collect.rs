use crate::{Dims, Geometry, GeometryType, MAX_NESTING, Result, Shape, refuse};

/// A multi shape if `members` are all points, all lines or all polygons, else a collection.
///
/// Empty members stay. No members give an empty collection, where SQL gives NULL.
pub fn collect(members: Vec<Geometry>) -> Result<Geometry> {
    let dims = common_dims(&members)?;
    if members
        .iter()
        .any(|member| nesting(&member.shape) >= MAX_NESTING)
    {
        refuse!("collections would be nested more than {MAX_NESTING} deep");
    }
    let shapes = members.into_iter().map(|member| member.shape).collect();
    Ok(Geometry::new(dims, Shape::from_members(shapes)))
}

pub(super) fn common_dims(parts: &[Geometry]) -> Result<Dims> {
    let dims = parts.first().map_or(Dims::XY, |first| first.dims);
    if let Some(other) = parts.iter().find(|other| other.dims != dims) {
        refuse!(
            "values of different dimensions are mixed: XY{} and XY{}",
            dims.suffix(),
            other.dims.suffix()
        );
    }
    Ok(dims)
}

/// How many levels of members lie below `shape`.
fn nesting(shape: &Shape) -> usize {
    match shape {
        Shape::Collection(members) => members.iter().map(nesting).max().map_or(0, |n| n + 1),
        other => usize::from(other.geometry_type() >= GeometryType::MultiPoint),
    }
}
