//! What two shapes on the globe have in common.

use super::chart::{Cap, Chart};
use crate::algorithm::overlay;
use crate::geography::{PreparedGeography, intersects, wrap_coordinates};
use crate::{Geometry, GeometryType, Location, Part, Result, Shape};

/// Shapes that meet must lie within one hemisphere together, unless one is only points.
pub fn intersection(mut a: Geometry, mut b: Geometry) -> Result<Geometry> {
    wrap_coordinates(&mut a.shape)?;
    wrap_coordinates(&mut b.shape)?;
    let dimension = |shape: &Shape| shape.parts().into_iter().map(Part::dimension).max();
    let (least, lower, higher) = match (dimension(&a.shape), dimension(&b.shape)) {
        (_, None) => return Ok(b),
        (None, _) => return Ok(a),
        (Some(own), Some(other)) if own <= other => (own, &a, &b),
        (_, Some(other)) => (other, &b, &a),
    };
    let higher = PreparedGeography::from_shape(&higher.shape)?;
    if least == 0 {
        return Ok(points_on(lower, &higher));
    }
    if !intersects(&PreparedGeography::from_shape(&lower.shape)?, &higher) {
        let kind = GeometryType::ALL[usize::from(least)];
        return Ok(Geometry::flat(Shape::empty(kind)));
    }
    let cap = Cap::around(&[a.shape.vertices(), b.shape.vertices()].concat());
    cap.check_hemisphere("two GEOGRAPHY values that meet")?;
    let mut chart = Chart::new(cap.center);
    let (a, b) = (chart.draw(a), chart.draw(b));
    Ok(chart.read(overlay::intersection(&a, &b)?))
}

/// On a chart, rounding would move a point off the edge that it touches.
fn points_on(points: &Geometry, shape: &PreparedGeography) -> Geometry {
    let mut kept = points.shape.vertices();
    kept.retain(|point| shape.locate(point.xy()) != Location::Exterior);
    kept.sort_by(|a, b| a.x.total_cmp(&b.x).then(a.y.total_cmp(&b.y)));
    kept.dedup_by_key(|point| point.xy());
    let members = kept.into_iter().map(|point| Shape::Point(Some(point)));
    let shape = Shape::narrowest(members.collect(), GeometryType::Point);
    Geometry::new(points.dims, shape)
}
