//! The union and the differences of shapes on the globe.
//!
//! Lines and polygons that meet are laid over each other on a chart, so they must lie within one
//! hemisphere together. Points are only located, since a chart would move them off an edge.

use std::ops::ControlFlow::Continue;

use super::chart::{Cap, Chart};
use crate::algorithm::convex_hull::{sort_distinct, without_m};
use crate::algorithm::edit::snap_together;
use crate::algorithm::overlay::{self, NO_GRID, Operation};
use crate::geography::{PreparedGeography, intersects, wrap_coordinates};
use crate::{BoxTree, Coord, Dims, Geometry, GeometryType, Location, Part, Result, Shape};

const MEETING: &str = "GEOGRAPHY values that meet";

/// How far from its edge the chart may draw a vertex that lies on it: about 60 nanometres.
const ROUNDING: f64 = 1e-14;

/// All that is in any of the values.
pub fn union_all(mut values: Vec<Geometry>) -> Result<Geometry> {
    (values.iter_mut()).try_for_each(|value| wrap_coordinates(&mut value.shape))?;
    if values.iter().all(|value| value.shape.is_empty()) {
        return overlay::union_all(&values);
    }
    let dims = dims_of(&values);
    let (mut points, mut solids) = (Vec::new(), Vec::new());
    for value in &values {
        for part in value.shape.parts() {
            match part {
                Part::Point(point) => points.push(point),
                _ => solids.push(Geometry::new(value.dims, part.to_shape())),
            }
        }
    }
    let mut members = Vec::new();
    for group in chart_groups(solids)? {
        members.extend(on_chart(group, overlay::union_all)?);
    }
    assembled(members, points, dims, GeometryType::Point)
}

/// What is in `a` and not in `b`.
pub fn difference(a: Geometry, b: Geometry) -> Result<Geometry> {
    remainder(Operation::Difference, [a, b])
}

/// What is in one of the two and not in both.
pub fn sym_difference(a: Geometry, b: Geometry) -> Result<Geometry> {
    remainder(Operation::SymDifference, [a, b])
}

fn remainder(operation: Operation, mut values: [Geometry; 2]) -> Result<Geometry> {
    (values.iter_mut()).try_for_each(|value| wrap_coordinates(&mut value.shape))?;
    let [a, b] = &values;
    if a.shape.is_empty() || b.shape.is_empty() {
        return operation.apply(a, b, NO_GRID);
    }
    let kept = &values[..1 + usize::from(operation == Operation::SymDifference)];
    let mut points = Vec::new();
    for (own, other) in kept.iter().zip([b, a]) {
        let other = PreparedGeography::from_shape(&other.shape)?;
        points.extend(own.shape.parts().into_iter().filter_map(|part| match part {
            Part::Point(point) if other.locate(point.xy()) == Location::Exterior => Some(point),
            _ => None,
        }));
    }
    let solids = values.each_ref().map(|value| {
        let parts = value.shape.parts().into_iter();
        let members = parts
            .filter(|part| part.dimension() > 0)
            .map(Part::to_shape);
        Geometry::new(value.dims, Shape::from_members(members.collect()))
    });
    let [first, second] = solids
        .each_ref()
        .map(|own| PreparedGeography::from_shape(&own.shape));
    let members = match intersects(&first?, &second?) {
        true => on_chart(solids.into(), |drawn| {
            operation.apply(&drawn[0], &drawn[1], NO_GRID)
        })?,
        false => Vec::from_iter(
            (solids.into_iter().take(kept.len())).flat_map(|own| own.shape.into_members()),
        ),
    };
    let parts = kept.iter().flat_map(|own| own.shape.parts());
    let dimension = parts.map(Part::dimension).max().unwrap_or(0);
    let if_none = GeometryType::ALL[usize::from(dimension)];
    assembled(members, points, dims_of(&values), if_none)
}

fn dims_of(values: &[Geometry]) -> Dims {
    Dims {
        z: values.iter().any(|value| value.dims.z),
        m: values.iter().any(|value| value.dims.m),
    }
}

fn cap_around(values: &[Geometry]) -> Cap {
    let vertices = values.iter().flat_map(|value| value.shape.vertices());
    Cap::around(&Vec::from_iter(vertices))
}

/// The members of what `compute` makes of the values on a chart. A lone value that fits on none
/// stays as it is.
fn on_chart(
    mut values: Vec<Geometry>,
    compute: impl FnOnce(&[Geometry]) -> Result<Geometry>,
) -> Result<Vec<Shape>> {
    let cap = cap_around(&values);
    if values.len() == 1 && !cap.is_in_hemisphere() {
        return Ok(values.remove(0).shape.into_members());
    }
    cap.check_hemisphere(MEETING)?;
    let mut chart = Chart::new(cap.center);
    let mut drawn = Vec::from_iter(values.into_iter().map(|value| chart.draw(value)));
    snap_together(&mut drawn, ROUNDING);
    Ok(chart.read(compute(&drawn)?).shape.into_members())
}

/// All values as one group if they fit on one chart, and else each chain of values that meet.
fn chart_groups(values: Vec<Geometry>) -> Result<Vec<Vec<Geometry>>> {
    if values.is_empty() {
        return Ok(Vec::new());
    }
    if cap_around(&values).is_in_hemisphere() {
        return Ok(vec![values]);
    }
    let shapes = (values.iter()).map(|own| PreparedGeography::from_shape(&own.shape));
    let shapes = shapes.collect::<Result<Vec<_>>>()?;
    let rects = |own: usize| shapes[own].bounds().rects();
    let boxes = (0..shapes.len()).flat_map(|own| rects(own).map(move |rect| (rect, own as u32)));
    let (boxes, owners): (Vec<_>, Vec<_>) = boxes.unzip();
    let mut tree = BoxTree::sorted(&boxes);
    tree.renumber(&owners);
    let mut left = Vec::from_iter(values.into_iter().map(Some));
    let mut groups = Vec::new();
    for seed in 0..left.len() {
        let Some(first) = left[seed].take() else {
            continue;
        };
        let (mut group, mut pending) = (vec![first], vec![seed]);
        while let Some(own) = pending.pop() {
            for window in rects(own) {
                let _ = tree.search::<()>(&window, |other| {
                    if left[other].is_some() && intersects(&shapes[own], &shapes[other]) {
                        group.extend(left[other].take());
                        pending.push(other);
                    }
                    Continue(())
                });
            }
        }
        groups.push(group);
    }
    Ok(groups)
}

/// The members, and each of the points that none of them has.
fn assembled(
    mut members: Vec<Shape>,
    mut points: Vec<Coord>,
    dims: Dims,
    if_none: GeometryType,
) -> Result<Geometry> {
    members.retain(|member| !member.is_empty());
    if !points.is_empty() {
        let solid = PreparedGeography::from_shape(&Shape::Collection(members.clone()))?;
        points.retain(|point| solid.locate(point.xy()) == Location::Exterior);
        sort_distinct(&mut points);
        members.extend(points.into_iter().map(Some).map(Shape::Point));
    }
    Ok(without_m(dims, Shape::narrowest(members, if_none)))
}
