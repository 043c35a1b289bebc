//! The geometric median, by
//! [Weiszfeld's iteration](https://en.wikipedia.org/wiki/Geometric_median#Computation) with
//! [Vardi and Zhang's step](https://doi.org/10.1073/pnas.97.4.1423) at a given point.

use crate::algorithm::convex_hull::checked_vertices;
use crate::limits::Comparisons;
use crate::model::xyz::Xyz;
use crate::{Coord, Dims, Geometry, GeometryType, Rect, Result, Shape, Wkb, refuse};

/// When the search for a median ends.
#[derive(Debug, Clone, Copy)]
pub struct Convergence {
    /// A step no longer than this is the last. By default a millionth of the points' box.
    pub tolerance: Option<f64>,
    pub max_iterations: i64,
    /// Whether running out of iterations is an error.
    pub is_required: bool,
}

/// The point with the least sum of distances to some points, in 3D if they have Z. M is a weight.
pub fn geometric_median(wkb: Wkb, convergence: Convergence) -> Result<Geometry> {
    let Convergence {
        tolerance,
        max_iterations,
        is_required,
    } = convergence;
    if let Some(tolerance) = tolerance.filter(|tolerance| !(0.0..).contains(tolerance)) {
        refuse!("the tolerance must be 0 or more, but is {tolerance}");
    }
    if max_iterations < 0 {
        refuse!("max_iter must be 0 or more, but is {max_iterations}");
    }
    let header = wkb.header()?;
    match header.geometry_type {
        GeometryType::Point => return wkb.to_geometry(),
        GeometryType::MultiPoint => {}
        other => refuse!(
            "expected a POINT or a MULTIPOINT, but got a {}",
            other.name()
        ),
    }
    let dims = Dims {
        m: false,
        ..header.dims
    };
    let vertices = checked_vertices(wkb)?;
    if vertices.is_empty() {
        return Ok(Geometry::new(dims, Shape::Point(None)));
    }
    let tolerance = tolerance.unwrap_or_else(|| {
        let bounds = Rect::around(vertices.iter().map(|vertex| vertex.xy()));
        (1e-6 * bounds.width().min(bounds.height())).max(1e-8)
    });
    let (origin, points) = (Xyz::of(vertices[0]), weighted(&vertices, header.dims)?);
    let total: f64 = points.iter().map(|(_, weight)| weight).sum();
    let mut median = (points.iter()).fold(Xyz::ZERO, |mean, &(point, weight)| {
        mean + point * (weight / total)
    });
    let (mut work, mut iterations) = (Comparisons::default(), 0..max_iterations);
    let mut has_converged = false;
    while !has_converged && iterations.next().is_some() {
        work.spend(points.len())?;
        let step = step_from(median, &points);
        median = median + step;
        if !median.norm().is_finite() {
            refuse!("Z or M is not finite, or too large to compute a median from");
        }
        has_converged = step.norm() <= tolerance;
    }
    if is_required && !has_converged {
        refuse!("the median is not within {tolerance:?} after {max_iterations} iterations");
    }
    let Xyz { x, y, z } = origin + median;
    Ok(Geometry::new(
        dims,
        Shape::Point(Some(Coord { x, y, z, m: 0.0 })),
    ))
}

/// The points that weigh something, measured from the first vertex.
fn weighted(vertices: &[Coord], dims: Dims) -> Result<Vec<(Xyz, f64)>> {
    let mut points = Vec::with_capacity(vertices.len());
    for vertex in vertices {
        let weight = if dims.m { vertex.m } else { 1.0 };
        if !(0.0..).contains(&weight) {
            refuse!("M is a point's weight and must be 0 or more, but one is {weight}");
        }
        if weight > 0.0 {
            points.push((Xyz::of(*vertex) - Xyz::of(vertices[0]), weight));
        }
    }
    if points.is_empty() {
        refuse!("M is a point's weight, and is 0 for all of them");
    }
    Ok(points)
}

fn step_from(here: Xyz, points: &[(Xyz, f64)]) -> Xyz {
    let (mut pull, mut stiffness, mut weight_here) = (Xyz::ZERO, 0.0, 0.0);
    for &(point, weight) in points {
        let distance = (point - here).norm();
        if distance == 0.0 {
            weight_here += weight;
        } else {
            pull = pull + (point - here) * (weight / distance);
            stiffness += weight / distance;
        }
    }
    // A point holds the median in place unless the others pull harder than it weighs.
    if pull.norm() <= weight_here {
        return Xyz::ZERO;
    }
    pull * ((1.0 - weight_here / pull.norm()) / stiffness)
}
