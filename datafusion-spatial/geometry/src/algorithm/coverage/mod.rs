//! Polygonal coverages: polygons that do not overlap, and share their borders vertex for vertex.
//!
//! Each function has an answer for each value. It is `None` for one that is empty, or is neither a
//! POLYGON nor a MULTIPOLYGON. Z is kept and M is dropped.

mod clean;
mod invalid_edges;
mod simplify;
#[cfg(test)]
mod tests;

pub use clean::{Cleaning, OverlapGoesTo, clean};
pub use invalid_edges::invalid_edges;
pub use simplify::simplify;

use std::collections::HashMap;

use foldhash::fast::RandomState;

use crate::limits::check_positions;
use crate::{Coord, Geometry, Result, Role, Shape};

type Map<Key, Value> = HashMap<Key, Value, RandomState>;

/// Whether a value takes part in a coverage.
pub fn is_member(value: &Geometry) -> bool {
    matches!(value.shape, Shape::Polygon(_) | Shape::MultiPolygon(_)) && !value.shape.is_empty()
}

/// A closed ring of a member, with no vertex twice in a row.
struct MemberRing {
    member: usize,
    role: Role,
    vertices: Vec<Coord>,
}

impl MemberRing {
    fn edge_count(&self) -> usize {
        self.vertices.len() - 1
    }

    /// The position of the vertex or edge before `index`.
    fn before(&self, index: usize) -> usize {
        index.checked_sub(1).unwrap_or(self.edge_count() - 1)
    }
}

/// Every ring of every member, in order.
fn rings_of(values: &[Geometry]) -> Result<Vec<MemberRing>> {
    let mut rings = Vec::new();
    for (member, value) in values.iter().enumerate().filter(|(_, own)| is_member(own)) {
        check_positions(&value.shape)?;
        value.shape.for_each_path(&mut |role, path| {
            let mut vertices = [path, &path[..1]].concat();
            vertices.dedup_by_key(|vertex| vertex.xy());
            rings.push(MemberRing {
                member,
                role,
                vertices,
            });
        });
    }
    Ok(rings)
}
