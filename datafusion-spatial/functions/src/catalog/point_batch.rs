//! Shortcuts for a predicate between a constant and a whole batch of 2D points.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, BooleanArray};
use datafusion::arrow::buffer::{BooleanBuffer, Buffer};
use datafusion_spatial_geometry::index::{Condition, PointFilter};
use datafusion_spatial_geometry::io::wkb::POINT_LEN;
use datafusion_spatial_geometry::{Predicate, Prepared, Result, Wkb, Xy, point_distance};

use crate::declare::{Arg, Call};

/// Answers from a cell grid over the constant, which is kept while the constant stays the same.
pub fn topological(predicate: Predicate, call: &Call) -> Result<Option<ArrayRef>> {
    let Some(constant) = only_constant(call) else {
        return Ok(None);
    };
    let Some(points) = call.columns[1 - constant].shapes()?.into_points() else {
        return Ok(None);
    };
    let condition = match constant {
        0 => Condition::ShapeFirst(predicate),
        _ => Condition::ProbeFirst(predicate),
    };
    let (shapes, mut scratch) = (call.columns[constant].shapes()?, [0; POINT_LEN]);
    let shape = shapes.wkb(0, &mut scratch);
    let make = || PointFilter::new(Prepared::from_wkb(shape)?, condition);
    let filter = call.cache.get_or_make(constant, Some(&shapes), make)?;
    let bits = Buffer::from_vec(filter.evaluate(&points.x, &points.y));
    Ok(Some(booleans(call, BooleanBuffer::new(bits, 0, call.rows))))
}

/// `ST_DWithin` with a constant point and a constant distance.
pub fn within_distance(call: &Call) -> Result<Option<ArrayRef>> {
    let Some(constant) = only_constant(call).filter(|_| call.columns[2].is_constant) else {
        return Ok(None);
    };
    let limit = f64::read(&mut f64::reader(call, 2)?, 0)?;
    let centre = Wkb::read(&mut Wkb::reader(call, constant)?, 0)?.as_plain_point();
    // A point that is not finite is beyond any finite distance, as an empty one must be.
    let Some(centre) = centre.filter(|_| (0.0..f64::INFINITY).contains(&limit)) else {
        return Ok(None);
    };
    let points = call.columns[1 - constant].shapes()?.into_points();
    Ok(points.map(|points| {
        let (xs, ys) = (&points.x[..call.rows], &points.y[..call.rows]);
        // Most points are too far along one axis alone, and that takes no root.
        let is_near = |row: usize| {
            let point = Xy::from((xs[row], ys[row]));
            let gap = point - centre;
            ((gap.x.abs() <= limit) & (gap.y.abs() <= limit))
                && point_distance(point, centre) <= limit
        };
        booleans(call, BooleanBuffer::collect_bool(call.rows, is_near))
    }))
}

/// Which of the first two arguments is a constant, if the other is not.
fn only_constant(call: &Call) -> Option<usize> {
    let (first, second) = (call.columns[0].is_constant, call.columns[1].is_constant);
    (first != second).then_some(usize::from(second))
}

fn booleans(call: &Call, values: BooleanBuffer) -> ArrayRef {
    Arc::new(BooleanArray::new(values, call.nulls.clone()))
}
