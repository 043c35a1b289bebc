//! The area within so many metres of a shape.
//!
//! A small shape is buffered on a map that keeps distances and headings from its centre. A large
//! one is cut into small stretches, whose buffers are put together on a [`Chart`].

use super::chart::{Cap, Chart};
use crate::algorithm::buffer::BufferStyle;
use crate::algorithm::{buffer as planar, overlay};
use crate::geography::measure::course::Course;
use crate::geography::sphere::vector::Vector;
use crate::geography::{Surface, segmentize, wrap_coordinates};
use crate::{Coord, Geometry, Part, Result, Shape, Xy, refuse};

const RADIUS: f64 = Surface::Sphere.radii().0;

/// Within these radians of its centre, about 500 km, the map stretches by 0.1% at most.
const SMALL: f64 = 0.08;

/// A POLYGON or MULTIPOLYGON, in 2D. A negative distance shrinks polygons.
pub fn buffer(mut geometry: Geometry, metres: f64, style: &BufferStyle) -> Result<Geometry> {
    if !metres.is_finite() {
        refuse!("the distance must be finite, but is {metres}");
    }
    wrap_coordinates(&mut geometry.shape)?;
    let has_area = (geometry.shape.parts().iter()).any(|part| part.dimension() == 2);
    if geometry.shape.is_empty() || (metres <= 0.0 && !has_area && style.is_round()) {
        return Ok(Geometry::flat(Shape::Polygon(Vec::new())));
    }
    let cap = Cap::around(&geometry.shape.vertices());
    let growth = if has_area { metres } else { metres.abs() };
    let radius = cap.radius + growth.max(0.0) / RADIUS;
    Cap { radius, ..cap }.check_hemisphere("the buffer of a GEOGRAPHY")?;
    if metres == 0.0 {
        let mut chart = Chart::new(cap.center);
        let repaired = planar::buffer(&chart.draw(geometry), 0.0, style)?;
        Ok(chart.read(repaired))
    } else if cap.radius <= SMALL {
        buffer_small(geometry, cap, metres, style)
    } else if style.is_round() {
        buffer_large(geometry, cap, metres, style)
    } else {
        refuse!(
            "a GEOGRAPHY more than 1,000 km across takes only round ends and joins, on both sides"
        )
    }
}

fn buffer_small(
    geometry: Geometry,
    cap: Cap,
    metres: f64,
    style: &BufferStyle,
) -> Result<Geometry> {
    // Arcs bend on the map, the more the farther out. These bend by 0.1% of the distance at most.
    let reach = (cap.radius + 0.02) * RADIUS + metres.abs();
    let longest = RADIUS * (0.01 * metres.abs() / reach).sqrt();
    let mut flat = segmentize(geometry, longest.max(100.0))?;
    let center = cap.center.to_degrees();
    flat.shape.for_each_coord_mut(&mut |vertex| {
        let course = Course::between(center, vertex.xy(), Surface::Spheroid);
        let (sin, cos) = course.heading.to_radians().sin_cos();
        *vertex = Coord::new(course.metres * sin, course.metres * cos);
    });
    let mut area = planar::buffer(&flat, metres, style)?;
    area.shape.for_each_coord_mut(&mut |vertex| {
        let Xy { x, y } = vertex.xy();
        let course = Course {
            heading: x.atan2(y).to_degrees(),
            metres: x.hypot(y),
        };
        *vertex = course.follow(center, Surface::Spheroid).into();
    });
    Ok(area)
}

fn buffer_large(
    geometry: Geometry,
    cap: Cap,
    metres: f64,
    style: &BufferStyle,
) -> Result<Geometry> {
    let mut chart = Chart::new(cap.center);
    let parts = geometry.shape.parts().into_iter();
    let polygons = parts.filter(|part| part.dimension() == 2);
    let polygons = Geometry::flat(Shape::Collection(polygons.map(Part::to_shape).collect()));
    let source = if metres > 0.0 {
        geometry
    } else {
        let radius = cap.radius - metres / RADIUS;
        Cap { radius, ..cap }.check_hemisphere("a GEOGRAPHY and the distance around it")?;
        // Only the outline of the whole recedes, not the edges that its polygons share.
        buffer(polygons.clone(), 0.0, style)?
    };
    let mut pieces = Vec::new();
    for stretch in stretches(&segmentize(source, SMALL * RADIUS / 2.0)?.shape) {
        let cap = Cap::around(&stretch);
        let line = Geometry::flat(Shape::LineString(stretch));
        let band = buffer_small(line, cap, metres.abs(), style)?;
        pieces.push(chart.draw(band).shape);
    }
    let unite = |pieces| planar::buffer(&Geometry::flat(Shape::Collection(pieces)), 0.0, style);
    let polygons = chart.draw(polygons).shape;
    let area = if metres > 0.0 {
        pieces.push(polygons);
        unite(pieces)?
    } else {
        overlay::difference(&unite(vec![polygons])?, &unite(pieces)?)?
    };
    Ok(chart.read(area))
}

/// The paths of a shape with short edges, cut so that each piece is [`SMALL`].
fn stretches(shape: &Shape) -> Vec<Vec<Coord>> {
    let mut stretches = Vec::new();
    shape.for_each_path(&mut |_, path| {
        let (mut start, mut anchor) = (0, Vector::from_degrees(path[0].xy()));
        for (index, vertex) in path.iter().enumerate() {
            let unit = Vector::from_degrees(vertex.xy());
            if unit.chord_to(anchor) > SMALL / 2.0 || index + 1 == path.len() {
                stretches.push(path[start..=index].to_vec());
                (start, anchor) = (index, unit);
            }
        }
    });
    stretches
}
