use crate::{Dims, Geometry, GeometryType, MAX_NESTING, Result, Shape, Wkb, refuse};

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

/// [`collect`] for values in their stored form. Plain points are not decoded one by one.
pub fn collect_stored(members: &[Wkb]) -> Result<Geometry> {
    let mut points = Vec::with_capacity(members.len());
    let positions = members
        .iter()
        .map_while(|member| member.as_plain_point().filter(|xy| !xy.x.is_nan()));
    points.extend(positions.map(|xy| Some(xy.into())));
    if !points.is_empty() && points.len() == members.len() {
        return Ok(Geometry::flat(Shape::MultiPoint(points)));
    }
    collect(
        members
            .iter()
            .map(|member| member.to_geometry())
            .collect::<Result<_>>()?,
    )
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Lattice;

    #[test]
    fn stored_values_are_collected_as_owned_ones_are() {
        let mut lattice = Lattice::new(1);
        for round in 0..300 {
            let member = |_| match lattice.rng.u8(..8) {
                0 => Geometry::flat(lattice.shape()),
                _ => Geometry::flat(lattice.shape_of(GeometryType::Point)),
            };
            let members = Vec::from_iter((0..round % 5).map(member));
            let bytes = Vec::from_iter(members.iter().map(Geometry::to_wkb));
            let stored = Vec::from_iter(bytes.iter().map(|bytes| Wkb::new(bytes)));
            assert_eq!(collect_stored(&stored), collect(members));
        }
    }
}
