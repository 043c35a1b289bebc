//! How unlike two shapes are, judged at their vertices: the
//! [Hausdorff distance](https://en.wikipedia.org/wiki/Hausdorff_distance), and the
//! [discrete Fréchet distance](https://en.wikipedia.org/wiki/Fr%C3%A9chet_distance) by Eiter and
//! Mannila's dynamic programme.
//!
//! A `fraction` also judges points along each edge, about that share of its length apart.

use crate::cancel::checkpoint;
use crate::limits::{Comparisons, check_positions, check_result_size};
use crate::{Prepared, Result, Shape, Xy, distance_to_point, is_within_distance_of_point, refuse};

/// The farthest that a vertex of either shape is from the other's outline.
///
/// `None` if either is empty.
pub fn hausdorff_distance(a: &Shape, b: &Shape, fraction: Option<f64>) -> Result<Option<f64>> {
    if a.is_empty() || b.is_empty() {
        return Ok(None);
    }
    let mut farthest = 0.0;
    for (from, to) in [(a, b), (b, a)] {
        let outline = outline(to)?;
        let mut points = samples(from, fraction)?;
        // In random order few points set a record, and the others need only find one near edge.
        fastrand::Rng::with_seed(0).shuffle(&mut points);
        for point in points {
            if !is_within_distance_of_point(&outline, point, farthest) {
                farthest = distance_to_point(&outline, point).unwrap_or(farthest);
            }
        }
    }
    Ok(Some(farthest))
}

/// The shortest leash with which two walkers can each step through a shape's vertices in order.
///
/// `None` if either is empty. The work is the product of the numbers of vertices.
pub fn frechet_distance(a: &Shape, b: &Shape, fraction: Option<f64>) -> Result<Option<f64>> {
    if a.is_empty() || b.is_empty() {
        return Ok(None);
    }
    let (ours, theirs) = (samples(a, fraction)?, samples(b, fraction)?);
    Comparisons::default().spend(ours.len().saturating_mul(theirs.len()))?;
    // The squared leash that reaches each of theirs, with the latest of ours.
    let mut leashes = vec![f64::INFINITY; theirs.len()];
    let mut start = 0.0;
    for point in ours {
        checkpoint();
        let (mut diagonal, mut left) = (start, f64::INFINITY);
        for (leash, &other) in leashes.iter_mut().zip(&theirs) {
            let gap = point - other;
            left = (gap.x * gap.x + gap.y * gap.y).max(leash.min(diagonal).min(left));
            diagonal = std::mem::replace(leash, left);
        }
        start = f64::INFINITY;
    }
    Ok(leashes.pop().map(f64::sqrt))
}

/// The shape with its rings as lines.
fn outline(shape: &Shape) -> Result<Prepared> {
    let mut paths = Vec::new();
    shape.for_each_path(&mut |_, path| paths.push(path.to_vec()));
    Prepared::from_shape(&Shape::MultiLineString(paths))
}

fn samples(shape: &Shape, fraction: Option<f64>) -> Result<Vec<Xy>> {
    check_positions(shape)?;
    let fraction = fraction.unwrap_or(1.0);
    if !(fraction > 0.0 && fraction <= 1.0) {
        refuse!("the fraction must be above 0 and at most 1, but is {fraction}");
    }
    let steps = fraction.recip().round();
    if steps > 1.0 {
        check_result_size(steps * shape.vertex_count() as f64, "points to compare")?;
    }
    let mut points = Vec::new();
    shape.for_each_path(&mut |_, path| {
        points.push(path[0].xy());
        for &[from, to] in path.array_windows() {
            let along = |step: u32| from.towards(to, f64::from(step) / steps).xy();
            points.extend((1..=steps as u32).map(along));
        }
    });
    Ok(points)
}
