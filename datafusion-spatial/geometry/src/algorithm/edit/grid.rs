use crate::{Coord, Dims, Geometry, Result, Ring, Shape, refuse};

/// A lattice in all four ordinates. One whose size is not above 0 is left as it is.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Grid {
    pub origin: Coord,
    pub size: Coord,
}

impl Grid {
    /// Rounds each vertex to the grid, and drops repeats and the parts that collapse.
    pub fn snap(mut self, mut geometry: Geometry) -> Result<Geometry> {
        let given = [self.origin, self.size];
        if !given
            .iter()
            .flat_map(|coord| coord.ordinates(Dims::XYZM))
            .all(f64::is_finite)
        {
            refuse!("the origin and the size of the grid must be finite");
        }
        if self.size == Coord::default() || geometry.shape.is_empty() {
            return Ok(geometry);
        }
        self.size.z *= f64::from(geometry.dims.z);
        self.size.m *= f64::from(geometry.dims.m);
        geometry.shape.for_each_coord_mut(&mut |coord| {
            *coord = Coord {
                x: round(coord.x, self.origin.x, self.size.x),
                y: round(coord.y, self.origin.y, self.size.y),
                z: round(coord.z, self.origin.z, self.size.z),
                m: round(coord.m, self.origin.m, self.size.m),
            };
        });
        geometry.shape.for_each_path_mut(&mut |role, path| {
            path.dedup();
            if path.len() < super::least_len(role) {
                path.clear();
            }
        });
        drop_empty_parts(&mut geometry.shape);
        Ok(geometry)
    }
}

/// Halves go to the even line.
fn round(value: f64, origin: f64, size: f64) -> f64 {
    if size <= 0.0 {
        return value;
    }
    let rounded = if size < 1.0 {
        // Dividing by 10 gives 0.3, where multiplying by 0.1 gives 0.30000000000000004.
        let (inverse, whole) = (1.0 / size, (1.0 / size).round());
        let scale = if (inverse - whole).abs() < whole * 1e-15 {
            whole
        } else {
            inverse
        };
        ((value - origin) * scale).round_ties_even() / scale
    } else {
        ((value - origin) / size).round_ties_even() * size
    };
    // A grid so fine that the count of its cells overflows holds every number already.
    if rounded.is_finite() {
        rounded + origin
    } else {
        value
    }
}

pub(crate) fn drop_empty_parts(shape: &mut Shape) {
    match shape {
        Shape::Point(_) | Shape::LineString(_) => {}
        Shape::Polygon(rings) => drop_empty_rings(rings),
        Shape::MultiPoint(points) => points.retain(Option::is_some),
        Shape::MultiLineString(lines) => lines.retain(|line| !line.is_empty()),
        Shape::MultiPolygon(polygons) => polygons.retain_mut(|rings| {
            drop_empty_rings(rings);
            !rings.is_empty()
        }),
        Shape::Collection(members) => members.retain_mut(|member| {
            drop_empty_parts(member);
            !member.is_empty()
        }),
    }
}

fn drop_empty_rings(rings: &mut Vec<Ring>) {
    let has_shell = rings.first().is_some_and(|shell| !shell.is_empty());
    rings.retain(|ring| has_shell && !ring.is_empty());
}
