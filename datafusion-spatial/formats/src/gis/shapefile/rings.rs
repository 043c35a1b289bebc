//! Sorting the rings of a shapefile's polygon, which come in any order, into shells and holes.

use std::cell::OnceCell;
use std::ops::ControlFlow;

use datafusion_spatial_geometry::algorithm::measure::signed_ring_area;
use datafusion_spatial_geometry::{BoxTree, Location, Prepared, Rect, Ring, Shape};

use crate::cause::Outcome;

struct Outline {
    ring: Ring,
    /// Its sign is the direction of the ring.
    area: f64,
    prepared: OnceCell<datafusion_spatial_geometry::Result<Prepared>>,
}

impl Outline {
    /// Goes by the first vertex that is not on this ring, as rings may touch but not cross.
    fn encloses(&self, other: &Ring) -> Outcome<bool> {
        let prepare = || Prepared::from_shape(&Shape::Polygon(vec![self.ring.clone()]));
        let prepared = self
            .prepared
            .get_or_init(prepare)
            .as_ref()
            .map_err(Clone::clone)?;
        let mut locations = other.iter().map(|coord| prepared.locate(coord.xy()));
        Ok(locations.find(|own| *own != Location::Boundary) != Some(Location::Exterior))
    }
}

/// A ring is a hole where it runs against the smallest ring around it, and that is a shell.
///
/// Shells should run clockwise, but some writers have them the other way.
pub fn into_polygons(rings: impl Iterator<Item = Ring>) -> Outcome<Vec<Vec<Ring>>> {
    let outline = |mut ring: Ring| {
        let first = *ring.first()?;
        if ring.last()?.xy() != first.xy() {
            ring.push(first);
        }
        Some(Outline {
            area: signed_ring_area(ring.iter().map(|coord| coord.xy())),
            ring,
            prepared: OnceCell::new(),
        })
    };
    let outlines: Vec<_> = rings.filter_map(outline).collect();
    let shells = if outlines.len() > 1 {
        shells_of(&outlines)?
    } else {
        vec![0]
    };
    let mut polygons = vec![Vec::new(); outlines.len()];
    for (index, (outline, shell)) in outlines.into_iter().zip(shells).enumerate() {
        let rings = &mut polygons[shell];
        rings.insert(if shell == index { 0 } else { rings.len() }, outline.ring);
    }
    polygons.retain(|rings| !rings.is_empty());
    Ok(polygons)
}

/// For each ring, the shell of its polygon, which may be itself.
fn shells_of(outlines: &[Outline]) -> Outcome<Vec<usize>> {
    let size = |index: usize| outlines[index].area.abs();
    let boxes: Vec<_> = (outlines.iter())
        .map(|outline| Rect::around(outline.ring.iter().map(|coord| coord.xy())))
        .collect();
    let tree = BoxTree::sorted(&boxes);
    let mut shells: Vec<_> = (0..outlines.len()).collect();
    let mut largest_first = shells.clone();
    largest_first.sort_by(|a, b| size(*b).total_cmp(&size(*a)));
    for index in largest_first {
        let mut around = Vec::new();
        let _: ControlFlow<()> = tree.search(&boxes[index], |other| {
            if size(other) > size(index) && boxes[other].covers(&boxes[index]) {
                around.push(other);
            }
            ControlFlow::Continue(())
        });
        around.sort_by(|a, b| size(*a).total_cmp(&size(*b)));
        for parent in around {
            if outlines[parent].encloses(&outlines[index].ring)? {
                let runs_against = (outlines[parent].area < 0.0) != (outlines[index].area < 0.0);
                if runs_against == (shells[parent] == parent) {
                    shells[index] = shells[parent];
                }
                break;
            }
        }
    }
    Ok(shells)
}
